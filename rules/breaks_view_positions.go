package rules

import (
	"fmt"
	"slices"

	"ddlgate/parser"
	"ddlgate/schema"
)

// This file finds a view that names a column by its number. A server that gets its rows from a Distributed table takes the number for a constant.

func forwardedPositions(p *pass) {
	t := p.Result
	switch {
	case t.Distributed() && creates(p.Step):
		for _, view := range p.After.Reached(t.Target) {
			if view.Fed() && !p.madeInRun(view) {
				reportPositions(p, view, t, p.Statement.TargetSpan)
			}
		}
	case t.Fed() && t.Query != p.Table.Query && len(t.Sources) > 0 && numberedClause(t.Query.Text) != "":
		if front := distributedBefore(p.endOf(p.steps), t); front != nil {
			reportPositions(p, t, front, t.Query.Span)
		}
	}
}

// distributedBefore returns a Distributed table whose inserts reach the view on another server, or nil.
func distributedBefore(snapshot schema.Snapshot, view *schema.Table) *schema.Table {
	seen := map[int]bool{view.ID: true}
	for names := []parser.Name{view.Sources[0]}; len(names) > 0; names = names[1:] {
		for _, writer := range snapshot.Writers(names[0]) {
			switch {
			case writer.Distributed():
				return writer
			case writer.Fed() && !seen[writer.ID]:
				seen[writer.ID], names = true, append(names, writer.Sources[0])
			}
		}
	}
	return nil
}

func reportPositions(p *pass, view, front *schema.Table, span parser.Span) {
	clause := numberedClause(view.Query.Text)
	if clause == "" {
		return
	}
	outcome := "gives other rows"
	if clause == "GROUP BY" {
		outcome = "fails, and each retry stores the source's rows again"
	}
	p.reportOnce(Finding{
		Span: span, Severity: Warning, Advice: []Advice{{Text: "in the view's " + clause + ", write the columns' names"}},
		Message: fmt.Sprintf("in an insert that %s forwards, a number in %s is a constant, so the view %s %s", front.Name, clause, view.Name, outcome),
	})
}

// numberedClause names the first clause, at any depth, that has a number in a column's place. The order of the rows that a view stores does not matter.
func numberedClause(query string) string {
	tokens := slices.AppendSeq(make([]parser.Token, 0, len(query)/2), parser.Tokens(query))
	tokens = slices.DeleteFunc(tokens, func(t parser.Token) bool { return t.Kind == parser.TokenComment })
	is := func(i int, words ...string) bool {
		return 0 <= i && i < len(tokens) && slices.ContainsFunc(words, tokens[i].Is)
	}
	limited := slices.ContainsFunc(tokens, func(t parser.Token) bool { return t.Is("LIMIT") })
	clauses := []string{""}
	for i, token := range tokens {
		depth := len(clauses) - 1
		switch {
		case is(i, "(", "["):
			clauses = append(clauses, "")
		case is(i, ")", "]") && depth > 0:
			clauses = clauses[:depth]
		case is(i, "BY") && is(i-1, "GROUP"):
			clauses[depth] = "GROUP BY"
		case is(i, "BY") && is(i-1, "ORDER") && (limited || depth > 0):
			clauses[depth] = "ORDER BY"
		case is(i, "BY") && i > 0 && tokens[i-1].Kind == parser.TokenNumber:
			clauses[depth] = "LIMIT BY"
		case is(i, "BY", "LIMIT", "SETTINGS", "SELECT", "HAVING"):
			clauses[depth] = ""
		case token.Kind == parser.TokenNumber && clauses[depth] != "" && is(i-1, "BY", ",") &&
			(i+1 == len(tokens) || is(i+1, ",", ")") || tokens[i+1].Kind == parser.TokenWord):
			return clauses[depth]
		}
	}
	return ""
}
