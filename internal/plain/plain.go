// Package plain makes untrusted text safe to print: it cannot move the cursor,
// recolour a terminal, reorder a line, start a new one or give a CI runner a command.
package plain

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Line returns s on one line, with control characters written as escapes.
func Line(s string) string { return inlineCommands(clean(s, false)) }

// Block is like [Line], but keeps line breaks.
func Block(s string) string {
	return lineCommands(inlineCommands(clean(strings.ReplaceAll(s, "\r\n", "\n"), true)))
}

// Shorten returns s on one line, with runs of white space folded, in at most limit characters.
func Shorten(s string, limit int) string {
	// Only the start of a huge text is looked at.
	cut := min(len(s), 64*limit)
	runes := []rune(Line(strings.Join(strings.Fields(s[:cut]), " ")))
	if len(runes) <= limit && cut == len(s) {
		return string(runes)
	}
	return string(runes[:min(len(runes), max(limit-1, 0))]) + "…"
}

// Brief is a text that a precision, as in %.60s, cuts with [Shorten].
type Brief string

// Format implements [fmt.Formatter].
func (b Brief) Format(f fmt.State, _ rune) {
	text := string(b)
	if most, limited := f.Precision(); limited {
		text = Shorten(text, most)
	}
	_, _ = io.WriteString(f, text) // fmt reports a writer's error itself
}

func clean(s string, keepLines bool) string {
	var out strings.Builder
	copied := 0
	for i := 0; i < len(s); {
		if c := s[i]; ' ' <= c && c < 0x7f || c == '\n' && keepLines {
			i++
			continue
		}
		r, size := utf8.DecodeRuneInString(s[i:])
		if invalid := r == utf8.RuneError && size == 1; invalid || isControl(r) {
			out.WriteString(s[copied:i])
			if r == '\t' {
				out.WriteByte(' ')
			} else {
				out.WriteString(strings.Trim(strconv.QuoteToASCII(s[i:i+size]), `"`))
			}
			copied = i + size
		}
		i += size
	}
	if copied == 0 {
		return s
	}
	return out.String() + s[copied:]
}
