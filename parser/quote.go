package parser

import (
	"strconv"
	"strings"
)

var escaper = strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\r", `\r`, "\t", `\t`, "\x00", `\0`)

// QuoteString returns s as an SQL string literal.
func QuoteString(s string) string {
	return "'" + strings.ReplaceAll(escaper.Replace(s), "'", `\'`) + "'"
}

// QuoteName returns a name as an SQL identifier, in backticks only where it needs them.
func QuoteName(name string) string {
	plain := name != "" && !isDigit(name[0]) && !misreadAsName[strings.ToLower(name)]
	for i := 0; plain && i < len(name); i++ {
		plain = isWordByte(name[i]) && name[i] != '$'
	}
	if plain {
		return name
	}
	return "`" + strings.ReplaceAll(escaper.Replace(name), "`", "\\`") + "`"
}

// misreadAsName holds the words that mean something else where a name may stand.
var misreadAsName = wordSet(`null true false inf infinity nan not all any distinct select from with top case interval
	exists if table index projection constraint values using array left right cube rollup`)

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// unquote returns the value of a string or quoted name that the lexer accepted.
func unquote(s string) string {
	switch s[0] {
	case '\'', '"', '`':
	case '$':
		tag := strings.IndexByte(s[1:], '$') + 2
		return s[tag : len(s)-tag]
	case "‘"[0]:
		return s[len("‘") : len(s)-len("’")]
	default:
		return s // x'..' and b'..' stay as written: nothing here needs their bytes
	}
	quote, body := s[0], s[1:len(s)-1]
	if strings.IndexByte(body, '\\') < 0 && strings.IndexByte(body, quote) < 0 {
		return body
	}
	var out strings.Builder
	for i := 0; i < len(body); i++ {
		switch c := body[i]; {
		case c == quote:
			out.WriteByte(c)
			i++
		case c == '\\' && i+1 < len(body):
			i += unescape(&out, body[i+1:])
		default:
			out.WriteByte(c)
		}
	}
	return out.String()
}

// unescape writes what a backslash followed by s stands for, and returns how much of s it used.
func unescape(out *strings.Builder, s string) int {
	if i := strings.IndexByte("abefnrtv0", s[0]); i >= 0 {
		out.WriteByte("\a\b\x1b\f\n\r\t\v\x00"[i])
		return 1
	}
	if s[0] == 'N' {
		return 1 // NULL in a text format, and nothing in a literal
	}
	if s[0] == 'x' && len(s) >= 3 {
		if n, err := strconv.ParseUint(s[1:3], 16, 8); err == nil {
			out.WriteByte(byte(n))
			return 3
		}
	}
	// The server keeps the backslash of an unknown escape, so that LIKE '100\%' works.
	if strings.IndexByte("\\'\"`/=", s[0]) < 0 && s[0] >= ' ' {
		out.WriteByte('\\')
	}
	out.WriteByte(s[0])
	return 1
}
