package rules

import (
	"fmt"
	"slices"

	"ddlgate/estimator"
	"ddlgate/parser"
)

var ttlShortened = &Rule{
	ID: "ttl-shortened", Group: Correctness, Severity: Warning,
	Summary: "A new or shorter TTL that deletes",
	Problem: `The rows that are past the new TTL go, now or in later merges, however gently it is applied, so ` + "`--fix`" + ` leaves this finding.
It is a note where the old TTL is unknown or cannot be compared. A column that the file has just added counts as its default.
With a server, ` + "`ttl-expires-data`" + ` counts the rows instead.`,
	Given: "CREATE TABLE events (id UInt64, dt DateTime) ENGINE = MergeTree ORDER BY id TTL dt + INTERVAL 7 YEAR;",
	Bad:   "ALTER TABLE events MODIFY TTL dt + INTERVAL 7 DAY SETTINGS materialize_ttl_after_modify = 0;",
	Good: `-- ddlgate:ignore ttl-shortened the policy now allows a week
ALTER TABLE events MODIFY TTL dt + INTERVAL 7 DAY SETTINGS materialize_ttl_after_modify = 0;`,
	check: func(p *pass) {
		for _, cmd := range p.Statement.Commands {
			counted := func(c estimator.Count) bool { return c.Command == cmd && c.Precision == estimator.Exact }
			if estimator.ChangesTTL(p.Step, cmd) && p.costly() && !p.New(p.Table) && (p.Estimate == nil || !slices.ContainsFunc(p.Estimate.Expiring, counted)) {
				checkShortened(p, cmd)
			}
		}
	},
}

const acceptShorter = "if that is meant, say why above it: -- ddlgate:ignore ttl-shortened REASON"

// rollsUp reports whether a TTL groups rows, and deletes none.
func rollsUp(rules []parser.TTLRule) bool {
	does := func(action parser.TTLAction) bool {
		return slices.ContainsFunc(rules, func(r parser.TTLRule) bool { return r.Action == action })
	}
	return does(parser.TTLGroupBy) && !does(parser.TTLDelete)
}

func checkShortened(p *pass, cmd *parser.Command) {
	forOldRows := *cmd
	forOldRows.TTL = slices.Clone(cmd.TTL)
	for i, rule := range cmd.TTL {
		forOldRows.TTL[i].Expr = withNewDefaults(p, rule.Expr)
	}
	answer, from, to := estimator.ShortensTTL(p.Step, &forOldRows)
	what := "the rows of " + p.Target.String()
	if cmd.Op == parser.OpModifyColumn {
		what = fmt.Sprintf("the values of %s in %s", cmd.Name, p.Target)
	}
	f := Finding{Span: cmd.Span, Advice: []Advice{
		{Text: "count what expires with `ddlgate plan`; " + acceptShorter},
	}}
	switch {
	case answer == estimator.NotExtended:
		return
	case answer == estimator.MaybeExtended:
		f.Severity, f.Message = Note, fmt.Sprintf("if this TTL is shorter than the old one, it deletes %s that have passed it", what)
	case rollsUp(cmd.TTL):
		f.Message = fmt.Sprintf("this TTL groups %s that have passed it, and keeps only one row for each group", what)
	case from == "for ever" && to != "":
		f.Message = fmt.Sprintf("%s were kept for ever; this deletes them after %.60s", what, brief(to))
	case from == "" || to == "" || from == to:
		f.Message = fmt.Sprintf("this TTL deletes some of %s sooner than before", what)
	default:
		f.Message = fmt.Sprintf("this shortens the life of %s from %.60s to %.60s, and deletes the older ones", what, brief(from), brief(to))
	}
	if p.config.Live {
		f.Advice[0].Text = acceptShorter
	}
	if answer == estimator.Extended && !rollsUp(cmd.TTL) {
		f.like = likeness{cause: "shorter", subject: what}
		if to != "" {
			f.like.subject = fmt.Sprintf("%s after %.60s", what, brief(to))
		}
	}
	p.report(f)
}

// withNewDefaults puts its default in the place of a column that the file has just added, which is what every stored row has.
func withNewDefaults(p *pass, e *parser.Expr) *parser.Expr {
	if c := p.Result.Column(e.Name); e.Kind == parser.Ident && c != nil && c.Default != nil && c.Default.Kind == parser.Number &&
		p.Table.ColumnsKnown && (p.Table.Column(c.Name) == nil && p.Result.Unstored(c.Name) || p.addedHere(c.Name)) {
		return c.Default
	}
	next := *e
	next.Args = nil
	for _, arg := range e.Args {
		next.Args = append(next.Args, withNewDefaults(p, arg))
	}
	return &next
}
