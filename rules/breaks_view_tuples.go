package rules

import (
	"fmt"
	"slices"
	"strconv"

	"ddlgate/internal/flat"
	"ddlgate/parser"
)

// This file finds what takes the elements of a tuple by their place, where a new type moves them.

// shiftedTuple finds the views and the formulas that then take one element for another.
func shiftedTuple(p *pass, cmd *parser.Command) {
	old, next := p.Table.Column(cmd.Name), p.Result.Column(cmd.Name)
	if old == nil || next == nil || old.Type == nil || next.Type == nil {
		return
	}
	place := firstMoved(old.Type, next.Type)
	if place == 0 {
		return
	}
	report := func(who, verb, advice string) {
		p.report(Finding{
			Span: cmd.Span, Severity: Warning, Advice: []Advice{{Text: "keep each element in its place, and put new ones at the end; or " + advice}},
			Message: fmt.Sprintf("this moves the elements of %s from number %d on, but %s %s them by place, so their values get mixed up", cmd.Name, place, who, verb),
		})
	}
	byPlace := func(e *parser.Expr) bool {
		if !e.Is("tupleElement") || len(e.Args) < 2 {
			return false
		}
		taken, _ := strconv.Atoi(e.Args[1].Name)
		return taken >= place
	}
	end := p.endOf(p.steps)
	for _, view := range end.Readers(p.Table.Name) {
		if view.Query.Mentions(cmd.Name) && p.unchanged(view) && slices.ContainsFunc(valuesOf(p.selectOf(view)), func(e *parser.Expr) bool { return hasNode(e, byPlace) }) {
			report("the view "+view.Name.String(), "takes", "first have the view take them by name")
		}
	}
	for _, c := range p.Result.ColumnsReading(cmd.Name) {
		if last := orUnknown(end.Table(p.Table.Name)).Column(c.Name); last != nil && last.Default.Equal(c.Default) && hasNode(c.Default, byPlace) {
			report("the formula of "+c.Name, "takes", "first have the formula take them by name")
		}
	}
	for _, view := range viewsInto(end, p.Table) {
		value := p.selectOf(view).Values(&parser.Statement{}, p.Table)[cmd.Name]
		if p.unchanged(view) && hasNode(value, func(e *parser.Expr) bool { return e.Is("tuple", "arrayZip") }) {
			report("the view "+view.Name.String(), "gives", "change the view in the same file, with inserts paused")
		}
	}
}

func valuesOf(s *flat.Select) []*parser.Expr {
	all := append([]*parser.Expr{s.Where, s.Having}, s.GroupBy...)
	for _, out := range s.Outputs {
		all = append(all, out.Expr)
	}
	return all
}

// firstMoved returns the first place, from 1, at which a tuple within the type has another element than before. It is 0 for none.
func firstMoved(from, to *parser.Type) (first int) {
	if from.Name != to.Name || from.IsEnum() {
		return 0
	}
	for i, old := range from.Args[:min(len(from.Args), len(to.Args))] {
		next := to.Args[i]
		labelled := func(label string) func(*parser.Type) bool {
			return func(t *parser.Type) bool { return t.Label == label }
		}
		place := firstMoved(old, next)
		switch {
		case from.Name != "Tuple":
		// Without names, only a new length with another type in this place tells that the new element is not the last.
		case old.Label == "" && len(from.Args) != len(to.Args) && old.Name != next.Name,
			old.Label != next.Label && (slices.ContainsFunc(to.Args, labelled(old.Label)) || slices.ContainsFunc(from.Args, labelled(next.Label))):
			place = i + 1
		}
		if place > 0 && (first == 0 || place < first) {
			first = place
		}
	}
	return first
}
