package result

import (
	"bytes"
	"fmt"
	"math"
)

const prettyNull = "ᴺᵁᴸᴸ"

func (t *dataType) isComposite() bool { return t.kind >= array }

// plain appends a value as Pretty and Vertical show it.
func (d *Dialect) plain(out []byte, c *column, row int) []byte {
	switch c, row = c.resolve(row); {
	case c == nil:
		return append(out, prettyNull...)
	case c.isComposite():
		return d.quoted(out, c, row)
	}
	return d.scalar(out, c, row)
}

// escaped appends a field of TabSeparated.
func (d *Dialect) escaped(out []byte, c *column, row int) []byte {
	switch c, row = c.resolve(row); {
	case c == nil:
		return append(out, d.tsvNull...)
	case c.kind == text, c.kind == fixedText:
		return appendEscaped(out, c.bytes(row))
	case c.kind == enum:
		return appendEscaped(out, d.scalar(nil, c, row))
	}
	return d.plain(out, c, row)
}

// raw appends a field of TabSeparatedRaw.
func (d *Dialect) raw(out []byte, c *column, row int) []byte {
	if value, _ := c.resolve(row); value == nil && !d.Old {
		return append(out, d.tsvNull...)
	}
	return d.plain(out, c, row)
}

// quoted appends a value as a literal, which is how it stands inside an array.
func (d *Dialect) quoted(out []byte, c *column, row int) []byte {
	switch c, row = c.resolve(row); {
	case c == nil:
		return append(out, "NULL"...)
	case c.isComposite():
		return composite(out, c, row, "()", d.quoted, d.quoted)
	case c.isNumber():
		return d.scalar(out, c, row)
	}
	return append(appendEscaped(append(out, '\''), d.scalar(nil, c, row)), '\'')
}

type appender func(out []byte, c *column, row int) []byte

// composite appends an array, a map, or a tuple in the given brackets.
func composite(out []byte, c *column, row int, tupleBrackets string, key, value appender) []byte {
	brackets, from, to := tupleBrackets, 0, len(c.parts)
	if c.kind != tuple {
		from, to = c.span(row)
		if brackets = "[]"; c.kind == dictionary {
			brackets = "{}"
		}
	}
	out = append(out, brackets[0])
	for i := from; i < to; i++ {
		if i > from {
			out = append(out, ',')
		}
		switch c.kind {
		case array:
			out = value(out, c.parts[0], i)
		case dictionary:
			out = value(append(key(out, c.parts[0], i), ':'), c.parts[1], i)
		default:
			if brackets == "{}" {
				out = append(appendJSONString(out, []byte(c.labels[i]), false), ':')
			}
			out = value(out, c.parts[i], row)
		}
	}
	return append(out, brackets[1])
}

// csv appends a field of CSV, or one for each element of a tuple.
func (d *Dialect) csv(out []byte, c *column, row int) []byte {
	splits := c.kind == tuple && d.csvSplitsTuples
	switch c, row = c.resolve(row); {
	case c == nil:
		return append(out, d.csvNull...)
	case c.isNumber():
		return d.scalar(out, c, row)
	case splits:
		for i, part := range c.parts {
			if i > 0 {
				out = append(out, d.csvDelimiter...)
			}
			out = d.csv(out, part, row)
		}
		return out
	}
	return appendCSVString(out, d.plain(nil, c, row))
}

func (d *Dialect) json(out []byte, c *column, row int) []byte {
	switch c, row = c.resolve(row); {
	case c == nil:
		return append(out, "null"...)
	case c.kind == tuple && c.labels != nil && d.jsonObjects:
		return composite(out, c, row, "{}", nil, d.json)
	case c.isComposite():
		return composite(out, c, row, "[]", d.jsonKey, d.json)
	case c.kind == boolean:
		return fmt.Append(out, c.bytes(row)[0] != 0)
	case c.kind == float:
		if f := floatOf(c.bytes(row)); math.IsNaN(f) || math.IsInf(f, 0) {
			return append(out, "null"...)
		}
	case !c.isNumber(), c.kind != decimal && c.size >= 8 && d.jsonQuotesWide:
		return appendJSONString(out, d.scalar(nil, c, row), d.jsonEscapesSlash)
	}
	return d.scalar(out, c, row)
}

func (d *Dialect) jsonKey(out []byte, c *column, row int) []byte {
	return appendJSONString(out, d.plain(nil, c, row), d.jsonEscapesSlash)
}

var escapes = [256]byte{'\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't', 0: '0', '\\': '\\', '\'': '\''}

func appendEscaped(out, s []byte) []byte {
	for _, c := range s {
		if escapes[c] != 0 {
			out = append(out, '\\', escapes[c])
		} else {
			out = append(out, c)
		}
	}
	return out
}

func appendCSVString(out, s []byte) []byte {
	return append(append(append(out, '"'), bytes.ReplaceAll(s, []byte(`"`), []byte(`""`))...), '"')
}

// appendJSONString leaves invalid UTF-8 as it is, as the real client does.
func appendJSONString(out, s []byte, escapeSlash bool) []byte {
	out = append(out, '"')
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case c == '"', c == '/' && escapeSlash:
			out = append(out, '\\', c)
		case escapes[c] != 0 && c != 0 && c != '\'':
			out = append(out, '\\', escapes[c])
		case c < ' ':
			out = fmt.Appendf(out, `\u%04X`, c)
		case c == 0xE2 && i+2 < len(s) && s[i+1] == 0x80 && s[i+2]|1 == 0xA9: // the line and paragraph separators
			out, i = fmt.Appendf(out, `\u202%d`, s[i+2]&0xF), i+2
		default:
			out = append(out, c)
		}
	}
	return append(out, '"')
}
