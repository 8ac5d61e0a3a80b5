package rules

import (
	"fmt"
	"strings"

	"ddlgate/estimator"
	"ddlgate/internal/classify"
	"ddlgate/internal/names"
	"ddlgate/parser"
)

var mutationSubquery = &Rule{
	ID: "mutation-subquery", Group: Correctness, Severity: Warning,
	Summary: "A mutation that reads another table, or calls a function such as now()",
	Problem: `The expression is evaluated later, again for each part, and by each replica for itself. Parts and replicas can then
disagree, and the mutation fails for ever if the other table goes. Of a local table, each shard sees only its own rows, so a NOT IN matches too many. A replicated table refuses most such mutations unless
` + "`allow_nondeterministic_mutations`" + ` is on.`,
	Given: eventsTable,
	Bad:   "ALTER TABLE events UPDATE status = 'old' WHERE dt < now() - INTERVAL 1 YEAR;",
	Good:  "ALTER TABLE events UPDATE status = 'old' WHERE dt < '2025-06-15 00:00:00';",
	check: func(p *pass) {
		for c := range p.changes(estimator.DeleteRows, estimator.MaskRows, estimator.UpdateColumns) {
			if node := firstUnrepeatable(p, c.Command); node != nil && p.costly() {
				p.report(judgeUnrepeatable(p, node))
			}
		}
	},
}

func firstUnrepeatable(p *pass, cmd *parser.Command) *parser.Expr {
	// With this setting the server itself replaces a constant such as now() by its value.
	folded := p.Setting(names.FoldFunctions) == "1"
	for _, e := range classify.Evaluated(cmd) {
		for node := range e.Nodes() {
			if classify.ReadsTable(node) || node.Kind == parser.Call && classify.Volatile(node.Name) && (!folded || !isClock(node)) {
				return node
			}
		}
	}
	return nil
}

func isClock(node *parser.Expr) bool {
	return node.Is("now", "now64", "today", "yesterday", "NOW", "current_date", "current_timestamp")
}

func judgeUnrepeatable(p *pass, node *parser.Expr) Finding {
	f := Finding{
		Span:    node.Span,
		Message: fmt.Sprintf("%s() is evaluated later, and by each replica of %s for itself", node.Name, p.Target),
		Advice:  []Advice{{Text: "work the values out first, and write them into the statement as literals"}},
	}
	switch {
	case node.Kind == parser.Subquery:
		f.Advice[0] = p.listValues(f.Advice[0].Text, p.text(node.Span))
	case classify.ReadsTable(node):
		f.Advice[0] = p.listValues(f.Advice[0].Text, p.text(node.Args[1].Span))
	case isClock(node):
		f.Advice[0].SQL = "SELECT " + p.text(node.Span) + ";"
	}
	if classify.ReadsTable(node) {
		f.Message = fmt.Sprintf("this query is run later, for each part, and by each replica of %s for itself", p.Target)
		if piece := shardedIn(p, node); piece != "" {
			f.Message = fmt.Sprintf("this query sees only one shard's rows of %s, so an IN matches too few rows and a NOT IN too many; it is also run later, and by each replica of %s for itself", piece, p.Target)
		}
	}
	return f
}

// shardedIn names a local table with other shards that a subquery, or the right side of an IN, reads. It may be empty.
func shardedIn(p *pass, node *parser.Expr) string {
	for _, name := range classify.LookedUp(node) {
		if name = p.Session.Resolve(name); p.isLocalPiece(p.Before.Table(name)) {
			return name.String()
		}
	}
	return ""
}

// listValues reads a table or a subquery on every host that would run it, since each may find other values.
func (p *pass) listValues(text, source string) Advice {
	hosts := p.everyHost(p.target())
	if hosts.cluster == "" {
		return Advice{text, "SELECT * FROM " + source + ";"}
	}
	text += "; ask every host, and note that each shard then goes by the values of all"
	if sql := p.queryOnShards("SELECT * FROM "+source+";", hosts); sql != "" {
		return Advice{text, "SELECT DISTINCT" + strings.TrimPrefix(sql, "SELECT")}
	}
	return Advice{Text: text}
}
