package rules

import (
	"fmt"
	"strings"

	"ddlgate/estimator"
	"ddlgate/parser"
	"ddlgate/schema"
)

var unboundedMutation = &Rule{
	ID: "unbounded-mutation", Group: Cost, Severity: Error,
	Summary: "A DELETE or UPDATE whose predicate bounds neither the partition key nor the primary key",
	Problem: `The server must read every part to find the rows, and may rewrite them all.

A predicate bounds a key when each OR branch limits it by ` + "`=`, `IN (list)`" + `, a range or a prefix LIKE, directly or through
a function that keeps order: ` + "`dt >= '2026-01-01'` bounds `toYYYYMM(dt)`. `!=`, `IS NOT NULL`" + `, a subquery, and the second
column of the primary key alone do not. IN PARTITION always does. The server can skip nothing for an OR of one key and the other,
so give each its own statement. This is a warning where the keys are unknown.`,
	Given: eventsTable,
	Bad:   "ALTER TABLE events UPDATE status = 'closed' WHERE status = 'open';",
	Good:  "ALTER TABLE events UPDATE status = 'closed' WHERE status = 'open' AND dt >= '2026-01-01';",
	check: func(p *pass) {
		for c := range p.changes(estimator.DeleteRows, estimator.MaskRows, estimator.UpdateColumns, estimator.PatchRows) {
			if p.costly() && !inPartition(c.Command) && !c.Bounds.Partition && !c.Bounds.PrimaryKey {
				p.report(judgeUnbounded(p, c))
			}
		}
	},
}

func judgeUnbounded(p *pass, c *estimator.Change) Finding {
	f := Finding{Span: c.Command.Where.Span, Message: fmt.Sprintf("this predicate bounds no key of %s, so every part is read", p.Target)}
	switch {
	case c.Bounds.All:
		f.Message = fmt.Sprintf("this predicate matches every row of %s", p.Target)
	case !p.Table.KeysKnown:
		f.Severity, f.Message = Warning, fmt.Sprintf("the keys of %s are unknown, so this predicate may read every part", p.Target)
		f.Advice = []Advice{{Text: "give the table's CREATE with --schema, or let `ddlgate plan` read the keys from the server"}}
	case !c.Bounds.Known:
		f.Severity, f.Message = Warning, "a placeholder hides this predicate, so it may read every part"
		f.Advice = []Advice{{Text: "fill the placeholder with --var"}}
	}
	if drop, ok := dropInstead(p, c); ok {
		f.Advice = []Advice{drop}
		return f
	}
	if keys := keyNames(p.Table); keys != "" && c.Bounds.Known {
		text := "limit " + keys
		if hasNode(c.Command.Where, func(e *parser.Expr) bool { return e.Is("or") }) {
			text = "in every OR branch, limit the same key: " + keys
		}
		if c.Command.Op == parser.OpUpdate && !p.unpartitioned() {
			text += "; or, to reach every partition, use `ddlgate apply --by-partition`"
		}
		f.Advice = append(f.Advice, Advice{Text: text})
	}
	f.Advice = append(f.Advice, p.perPartition(c.Command))
	return f
}

func keyNames(t *schema.Table) string {
	var keys []string
	if len(t.PartitionBy.Members()) > 0 {
		keys = append(keys, "the partition key, "+t.PartitionBy.Text)
	}
	if key := t.PrimaryKey.Members(); len(key) > 0 {
		keys = append(keys, "the start of the primary key, "+key[0].Text)
	}
	return strings.Join(keys, ", or ")
}
