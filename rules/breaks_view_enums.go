package rules

import (
	"fmt"
	"slices"
	"strings"

	"ddlgate/parser"
)

// renamedMembers finds what still compares a column with a name that its enum no longer has.
func renamedMembers(p *pass, cmd *parser.Command) {
	if cmd.Column.Type == nil {
		return
	}
	old, end := p.Table.Column(cmd.Name), p.endOf(p.steps)
	to, _ := cmd.Column.Type.Plain()
	if old == nil || old.Type == nil || !to.IsEnum() {
		return
	}
	from, _ := old.Type.Plain()
	// Members that are only added at the end need no search.
	if !from.IsEnum() || len(to.Args) >= len(from.Args) && slices.EqualFunc(from.Args, to.Args[:len(from.Args)], func(a, b *parser.Type) bool { return a.Name == b.Name }) {
		return
	}
	olds, news := survivors(from, to)
	for i, name := range olds {
		if name == news[i] {
			continue
		}
		names := func(e *parser.Expr) bool { return e.Reads(cmd.Name) && strings.Contains(e.Text, name) }
		var users []string
		for _, view := range end.Readers(p.Table.Name) {
			if p.unchanged(view) && view.Query.Mentions(cmd.Name) && strings.Contains(view.Query.Text, name) {
				users = append(users, "the view "+view.Name.String())
			}
		}
		last := orUnknown(end.Table(p.Table.Name))
		for _, c := range last.ColumnsReading(cmd.Name) {
			if names(c.Default) {
				users = append(users, "the formula of "+c.Name)
			}
		}
		if slices.ContainsFunc(last.TTL, func(rule parser.TTLRule) bool { return names(rule.Expr) || names(rule.Where) }) {
			users = append(users, "the TTL")
		}
		if users != nil {
			p.report(Finding{
				Span: cmd.Span, Severity: Warning, Message: fmt.Sprintf("the member %s becomes %s, so its old name matches no row in %s", name, news[i], listHosts(users)),
				Advice: []Advice{{Text: "in the same file, give that the new name"}},
			})
		}
	}
}
