package rules

import (
	"slices"
	"strings"

	"ddlgate/internal/lazy"
	"ddlgate/parser"
)

// This file copies the table and cluster of an ALTER with all their placeholders.
// The parser's spans will not do: they leave out a placeholder that was filled with nothing, and a template's other branch.

var (
	placeholderStart = lazy.Regexp(`^\s*(?:\$[{A-Z_]|\{\{|\?[A-Z(]|<<)`)
	placeholderEnd   = lazy.Regexp(`(?:\}|>>|[$?][A-Z_][A-Z0-9_]*|\?\(\w+\))\s*$`)
	blockStart       = lazy.Regexp(`\{\{-?\s*(?:if|with|range)\b`)
	blockEnd         = lazy.Regexp(`\{\{-?\s*end\b`)
	// nameRest matches the placeholders that go on after the last character of a name.
	nameRest = lazy.Regexp(`^(?:\$\{[^}]*\}|\{\{[^}]*\}\}|[^\s{])*`)
)

func hasPlaceholder(text string) bool {
	return strings.ContainsAny(text, "$?") || strings.Contains(text, "{{") || strings.Contains(text, "<<")
}

// head returns the text of an ALTER before its first command.
func (p *pass) head() string {
	st := p.Statement
	if st.Kind != parser.AlterTable || len(st.Commands) == 0 {
		return ""
	}
	return strings.TrimRight(p.File.Source[st.Span.Start:max(st.Span.Start, st.Commands[0].Span.Start)], "( \t\r\n")
}

// rawTarget is false where the head has no placeholder, or cannot be repeated as it stands.
func (p *pass) rawTarget() (target, bool) {
	head := p.head()
	if !hasPlaceholder(head) {
		return target{}, false
	}
	start, end := 0, p.Statement.TargetSpan.End-p.Statement.Span.Start
	if words := slices.Collect(parser.Tokens(head)); len(words) > 2 && words[0].Is("ALTER") && words[1].Is("TABLE") && words[2].Span.Start > words[1].Span.End {
		start = words[2].Span.Start
	}
	commented := strings.Contains(head, "--") || strings.Contains(head, "//") || strings.Contains(head, "#")
	if start == 0 || end < start || end > len(head) || commented || len(blockStart().FindAllString(head, -1)) != len(blockEnd().FindAllString(head, -1)) {
		return target{}, false
	}
	// A condition that follows the name wraps ON CLUSTER.
	rest := nameRest().FindString(head[end:])
	if at := blockStart().FindStringIndex(rest); at != nil {
		rest = rest[:at[0]]
	}
	end += len(rest)
	return target{name: head[start:end], cluster: head[end:]}, true
}
