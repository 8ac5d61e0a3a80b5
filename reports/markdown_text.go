package reports

import (
	"strings"

	"ddlgate/internal/lazy"
	"ddlgate/internal/plain"
)

var (
	// A token is a phrase in backticks or a word.
	markdownToken = lazy.Regexp("`[^`]+`[.,;:]?|\\S+")
	// An inert word is no markup, link, mention, reference or emoji.
	inertWord = lazy.Regexp(`^\(?([\pL\pN'"=%]+([-_.,/][\pL\pN'"=%]+)*)?\)?[.,;:]?$`)
)

// markdownProse returns a sentence in which every word that could be more than text is code.
// Backslashes would not do: GitHub finds mentions and addresses after it has removed them.
func markdownProse(text string) string {
	var words []string
	inCode := false
	// raw is the text of the last code span, which the next word joins if it is code too.
	raw := ""
	for _, word := range markdownToken().FindAllString(plain.Line(text), -1) {
		if inertWord().MatchString(word) && !strings.Contains(strings.ToLower(word), "www.") {
			words, inCode = append(words, word), false
			continue
		}
		body := strings.TrimRight(word, ".,;:")
		if body == "" {
			body = word
		}
		end := word[len(body):]
		if len(body) > 2 && body[0] == '`' && strings.IndexByte(body[1:], '`') == len(body)-2 {
			body = body[1 : len(body)-1]
		}
		if inCode {
			words, body = words[:len(words)-1], raw+" "+body
		}
		words, raw, inCode = append(words, markdownCode(body)+end), body, end == ""
	}
	return strings.Join(words, " ")
}

// markdownCode returns a code span.
func markdownCode(text string) string {
	text = plain.Line(text)
	if strings.TrimSpace(text) == "" {
		return ""
	}
	if !strings.Contains(text, "`") {
		return "`" + text + "`"
	}
	fence := strings.Repeat("`", longestBackticks(text)+1)
	return fence + " " + text + " " + fence
}

// markdownBlock returns a code block that the text cannot close.
func markdownBlock(language, text string) string {
	text = plain.Block(strings.TrimRight(text, "\r\n"))
	fence := strings.Repeat("`", max(3, longestBackticks(text)+1))
	return fence + language + "\n" + text + "\n" + fence + "\n\n"
}

func longestBackticks(text string) int {
	longest, run := 0, 0
	for i := range len(text) {
		if run++; text[i] != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	return longest
}

// markdownRow returns a row of a table. A bar ends a cell even inside code, and renderers differ on \|,
// so a sign that looks the same takes its place.
func markdownRow(cells ...string) string {
	row := "|"
	for _, cell := range cells {
		row += " " + strings.ReplaceAll(cell, "|", "∣") + " |"
	}
	return row + "\n"
}

// clip returns the start of a long text.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return text[:runeStart(text, limit)] + "…"
}
