package rules

import (
	"slices"
	"sort"
	"strings"

	"ddlgate/parser"
)

// This file copies the table and cluster of an ALTER with all their placeholders.
// The parser's spans will not do: they leave out a placeholder that was filled with nothing, and a template's other branch.

const blanks = " \t\r\n"

// templating returns the placeholders and template actions that a span of the source touches.
func (p *pass) templating(span parser.Span) []parser.Span {
	all := p.File.Templating
	from := sort.Search(len(all), func(i int) bool { return all[i].End > span.Start })
	return all[from:max(from, sort.Search(len(all), func(i int) bool { return all[i].Start >= span.End }))]
}

func (p *pass) templated(span parser.Span) bool { return len(p.templating(span)) > 0 }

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
	if start == 0 || end < start || end > len(head) || commented {
		return target{}, false
	}
	// The name goes on to the next blank outside a placeholder. A condition that follows it wraps ON CLUSTER.
	at, open := p.Statement.Span.Start, 0
	wordEnd := func(from int) int { return from + strings.IndexAny(head[from:]+" ", blanks+"{") }
	end = wordEnd(end)
	for _, span := range p.templating(parser.Span{Start: at, End: at + len(head)}) {
		switch verb, _, _ := strings.Cut(strings.Trim(p.File.Text(span), "{}-"+blanks), " "); verb {
		case "if", "with", "range":
			open++
			continue
		case "end":
			open--
		}
		if span.Start-at <= end && end < span.End-at {
			end = wordEnd(min(span.End-at, len(head)))
		}
	}
	if open != 0 {
		return target{}, false
	}
	return target{name: head[start:end], cluster: head[end:]}, true
}
