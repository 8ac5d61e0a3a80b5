package reports

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mattn/go-runewidth"

	"ddlgate/internal/plain"
	"ddlgate/parser"
	"ddlgate/rules"
)

// An excerpt stays this small however large the statement is.
const (
	maxLinesPerSpan = 3
	maxExcerptLines = 12
	maxLineBytes    = 160
	leadBytes       = 70
)

type excerptLine struct {
	number          int
	text, underline string
}

// excerpt returns the first line of the statement, and the first lines of each finding.
func excerpt(file *parser.File, masked string, group []rules.Finding) []excerptLine {
	if masked == "" {
		return nil
	}
	marks := map[int][]parser.Span{}
	if step := group[0].Step; step != nil {
		marks[lineStart(masked, step.Written().Statement.Span.Start)] = nil
	}
	for _, f := range group {
		start := lineStart(masked, f.Span.Start)
		for range maxLinesPerSpan {
			end := lineEnd(masked, start)
			if marks[start] = append(marks[start], f.Span); end+1 >= f.Span.End || len(marks) >= maxExcerptLines {
				break
			}
			start = end + 1
		}
	}
	var lines []excerptLine
	for start, spans := range marks {
		line := render(masked, start, spans)
		line.number, _ = file.Position(start)
		lines = append(lines, line)
	}
	slices.SortFunc(lines, func(a, b excerptLine) int { return cmp.Compare(a.number, b.number) })
	return lines[:min(len(lines), maxExcerptLines)]
}

func lineStart(text string, at int) int { return strings.LastIndexByte(text[:at], '\n') + 1 }

func lineEnd(text string, at int) int {
	if n := strings.IndexByte(text[at:], '\n'); n >= 0 {
		return at + n
	}
	return len(text)
}

func runeStart(text string, at int) int {
	for back := 0; back < utf8.UTFMax-1 && at > 0 && at < len(text) && !utf8.RuneStart(text[at]); back++ {
		at--
	}
	return at
}

// render cuts a long line down to the part around its first span.
func render(text string, start int, spans []parser.Span) excerptLine {
	whole := strings.TrimRight(text[start:lineEnd(text, start)], " \t\r")
	indent := start + len(whole) - len(strings.TrimLeft(whole, " \t"))
	from, to := start, start+len(whole)
	prefix, suffix := "", ""
	if len(whole) > maxLineBytes {
		if len(spans) > 0 && spans[0].Start-leadBytes > from {
			from, prefix = runeStart(text, min(spans[0].Start, to)-leadBytes), "..."
		}
		if to-from > maxLineBytes {
			to, suffix = runeStart(text, from+maxLineBytes), "..."
		}
	}
	column := func(at int) int {
		return len(prefix) + displayWidth(plain.Line(text[from:min(max(at, from), to)]))
	}
	var underline []byte
	for _, span := range spans {
		left := column(max(span.Start, indent))
		right := max(column(span.End), left+1)
		for len(underline) < right {
			underline = append(underline, ' ')
		}
		for i := left; i < right; i++ {
			underline[i] = '^'
		}
	}
	return excerptLine{text: prefix + plain.Line(text[from:to]) + suffix, underline: string(underline)}
}

// displayWidth spares ASCII the costly search for graphemes. The text has no control characters.
func displayWidth(text string) int {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return runewidth.StringWidth(text)
		}
	}
	return len(text)
}
