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
)

type excerptLine struct {
	number          int
	text, underline string
}

// excerpt returns the first line of the statement, and the first lines of each finding, cut to so many bytes each.
func excerpt(file *parser.File, masked string, group []rules.Finding, room int) []excerptLine {
	if masked == "" {
		return nil
	}
	marks := map[int][]parser.Span{}
	if step := group[0].Step; step != nil {
		marks[file.Line(step.Written().Statement.Span.Start).Start] = nil
	}
	for _, f := range group {
		start := file.Line(f.Span.Start).Start
		for range maxLinesPerSpan {
			end := file.Line(start).End
			if marks[start] = append(marks[start], f.Span); end+1 >= f.Span.End || len(marks) >= maxExcerptLines {
				break
			}
			start = end + 1
		}
	}
	var lines []excerptLine
	for start, spans := range marks {
		line := render(masked, file.Line(start), spans, room)
		line.number, _ = file.Position(start)
		lines = append(lines, line)
	}
	slices.SortFunc(lines, func(a, b excerptLine) int { return cmp.Compare(a.number, b.number) })
	return lines[:min(len(lines), maxExcerptLines)]
}

func runeStart(text string, at int) int {
	for back := 0; back < utf8.UTFMax-1 && at > 0 && at < len(text) && !utf8.RuneStart(text[at]); back++ {
		at--
	}
	return at
}

// render cuts a long line down to the part around its first span.
func render(text string, line parser.Span, spans []parser.Span, room int) excerptLine {
	start, lead := line.Start, room*7/16
	whole := strings.TrimRight(text[start:line.End], " \t\r")
	indent := start + len(whole) - len(strings.TrimLeft(whole, " \t"))
	from, to := start, start+len(whole)
	prefix, suffix := "", ""
	if len(whole) > room {
		if len(spans) > 0 && spans[0].Start-lead > from {
			from, prefix = runeStart(text, min(spans[0].Start, to)-lead), "..."
		}
		if to-from > room {
			to, suffix = runeStart(text, from+room), "..."
		}
	}
	column := func(at int) int {
		return len(prefix) + displayWidth(plain.Line(text[from:min(max(at, from), to)]))
	}
	underline := make([]byte, 0, 2*maxLineBytes)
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
