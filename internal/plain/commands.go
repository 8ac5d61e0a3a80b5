package plain

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// inlineCommands breaks those that GitHub's and Azure's runners obey anywhere in a line.
// In a ClickHouse string the escape means the same as the bracket.
func inlineCommands(s string) string { return escapeBrackets(s, `\x5b`) }

func escapeBrackets(s, escape string) string {
	if !strings.Contains(s, "##") {
		return s
	}
	return strings.NewReplacer("##[", "##"+escape, "##vso[", "##vso"+escape).Replace(s)
}

// lineCommands breaks GitHub's ::name::value, which counts at the start of a line, after any white space.
func lineCommands(s string) string {
	if !strings.Contains(s, "::") {
		return s
	}
	var out strings.Builder
	for line := range strings.Lines(s) {
		if rest, ok := strings.CutPrefix(strings.TrimSpace(line), "::"); ok && strings.Contains(rest, "::") {
			line = strings.Replace(line, ":", `\x3a`, 1)
		}
		out.WriteString(line)
	}
	return out.String()
}

// JSON returns an encoded document that is as safe to print as a [Block], and decodes to the same values.
func JSON(document []byte) []byte {
	out := make([]byte, 0, len(document))
	for _, r := range escapeBrackets(string(document), `\u005b`) {
		if r >= unicode.MaxASCII && isControl(r) {
			out = fmt.Appendf(out, `\u%04x`, r)
		} else {
			out = utf8.AppendRune(out, r)
		}
	}
	return out
}

func isControl(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}
