package rules

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"ddlgate/estimator"
	"ddlgate/internal/flat"
	"ddlgate/parser"
	"ddlgate/schema"
)

// This file compares the period that a backfill copies with those that a view writes, or that the run has emptied.

// checkBoundedBackfill doubts a time bound that reaches into the view's period, and any where an earlier run has made a view that takes rows of any time.
func checkBoundedBackfill(p *pass, view, target *schema.Table) {
	if p.countsTwice(target) == nil {
		return
	}
	for _, f := range p.flows() {
		if !hasNode(f.outline.Where, estimator.ReadsTable) {
			checkPeriod(p, f.outline, view, target)
		}
	}
}

func checkPeriod(p *pass, own *flat.Select, view, target *schema.Table) {
	outline := p.selectOf(view)
	from, until := since(outline.Where), upTo(own.Where)
	overlap := from.of != nil && from.of.Equal(until.of) && overlaps(from, until)
	// A view that begins long before may only be leaving out old rows.
	near := overlap && until.at.Sub(from.at) <= 24*time.Hour
	if numbers := seamOf(own.Where, outline.Where); numbers.shared && from.of == nil {
		near, from.text = true, numbers.from
	}
	if near {
		p.reportOnce(Finding{
			Span:    p.Statement.Query.Span,
			Message: fmt.Sprintf("the view %s also writes the rows with %.80s, so those that both take count twice in %s", view.Name, brief(from.text), target.Name),
			Advice:  []Advice{{Text: "end the query where the view begins: WHERE NOT (" + from.text + ")"}},
		})
		return
	}
	source := p.storage(view.Sources[0])
	bounds := func(e *parser.Expr) bool {
		return e.Is("greater", "greaterOrEquals", "less", "lessOrEquals", "between") && readsTime(e, []*schema.Table{source})
	}
	if p.config.Live && (p.madeInRun(view) || p.New(target)) || !overlap && hasNode(outline.Where, bounds) {
		return
	}
	p.reportOnce(Finding{
		Span:    p.Statement.Query.Span,
		Message: fmt.Sprintf("the view %s has no time bound that keeps it out of this period, so any rows of it that it has written to %s count twice", view.Name, target.Name),
		Advice:  []Advice{{Text: "see that " + target.Name.String() + " has no rows of that period, and say so above it: -- ddlgate:ignore duplicate-backfill REASON"}},
		slight:  true,
	})
}

// readsTime reports whether an expression reads a column that may hold a time.
func readsTime(e *parser.Expr, sources []*schema.Table) bool {
	return hasNode(e, func(node *parser.Expr) bool {
		name := node.Name[strings.LastIndexByte(node.Name, '.')+1:]
		return node.Kind == parser.Ident && !slices.ContainsFunc(sources, func(t *schema.Table) bool {
			c := t.Column(name)
			return c != nil && c.Type != nil && !strings.Contains(c.Type.String(), "Date") && !t.PartitionBy.Reads(name) && !strings.Contains(c.Type.Name, "Int64")
		})
	})
}

// timeBound reports whether every row of the statement's query must lie before some moment, or in some period.
func (p *pass) timeBound(sources []*schema.Table) bool {
	var bounded func(*parser.Expr) bool
	bounded = func(e *parser.Expr) bool {
		switch {
		case e.Is("and"):
			return slices.ContainsFunc(e.Args, bounded)
		case e.Is("or"):
			return !slices.ContainsFunc(e.Args, func(arg *parser.Expr) bool { return !bounded(arg) })
		case e.Is("less", "lessOrEquals", "between"), e.Is("equals", "in") && e.Args[0].Kind == parser.Call:
			return readsTime(e.Args[0], sources)
		case e.Is("greater", "greaterOrEquals"):
			return readsTime(e.Args[1], sources)
		}
		// A subquery may leave out what the target has.
		return e != nil && (e.Kind == parser.Unknown || e.Is("notIn", "globalNotIn") && estimator.ReadsTable(e.Args[1]))
	}
	return !slices.ContainsFunc(p.flows(), func(f flow) bool { return !bounded(f.outline.Where) })
}

// periodEmptied reports whether the run has deleted all of the table's rows from some date on, and the query starts no earlier.
func periodEmptied(p *pass, t *schema.Table) bool {
	for step := range p.earlier(t) {
		for _, c := range step.Effect.Changes {
			if c.Command != nil && c.Command.Op == parser.OpDropPartition && c.Command.Partition != nil && p.copiesOnly(c.Command.Partition.Value) {
				return true
			}
			if (c.Work == estimator.DeleteRows || c.Work == estimator.MaskRows) && !inPartition(c.Command) && c.Command.Where.Is("greaterOrEquals") {
				from := since(c.Command.Where)
				if from.of != nil && !slices.ContainsFunc(p.flows(), func(f flow) bool { return since(f.outline.Where).at.Before(from.at) }) {
					return true
				}
			}
		}
	}
	return false
}

// moment is one end of the period whose rows a predicate takes. It is zero where no date is written out.
type moment struct {
	// of is what the date is compared with, and text the whole comparison.
	of       *parser.Expr
	text     string
	at       time.Time
	included bool
}

func overlaps(from, until moment) bool {
	return until.at.After(from.at) || until.at.Equal(from.at) && from.included && until.included
}

func since(e *parser.Expr) (m moment) {
	switch {
	case e.Is("and"):
		for _, arg := range e.Args {
			if next := since(arg); next.at.After(m.at) {
				m = next
			}
		}
	case e.Is("greater", "greaterOrEquals", "between"):
		m = momentOf(e, e.Args[1], !e.Is("greater"))
	}
	return m
}

func upTo(e *parser.Expr) (m moment) {
	switch {
	case e.Is("and"):
		for _, arg := range e.Args {
			if next := upTo(arg); next.of != nil && (m.of == nil || next.at.Before(m.at)) {
				m = next
			}
		}
	case e.Is("less", "lessOrEquals", "between"):
		m = momentOf(e, e.Args[len(e.Args)-1], !e.Is("less"))
	}
	return m
}

func momentOf(comparison, value *parser.Expr, included bool) moment {
	if value.Is("toDate", "toDateTime", "toDateTime64") && len(value.Args) > 0 {
		value = value.Args[0]
	}
	at, err := time.Parse(time.DateTime, fmt.Sprintf("%.19s", strings.Replace(value.Name, "T", " ", 1)+" 00:00:00"))
	if err != nil || value.Kind != parser.String {
		return moment{}
	}
	return moment{comparison.Args[0], comparison.Text, at, included}
}

// copiesOnly reports whether every branch of the query asks for just this value of a partition.
func (p *pass) copiesOnly(value *parser.Expr) bool {
	return value != nil && len(p.flows()) > 0 && !slices.ContainsFunc(p.flows(), func(f flow) bool {
		return !slices.ContainsFunc(conjuncts(f.outline.Where), func(e *parser.Expr) bool { return e.Is("equals") && len(e.Args) == 2 && e.Args[1].Name == value.Name })
	})
}

// upToNow reports whether a copy may take the rows that arrive while the run goes on.
func upToNow(p *pass) bool {
	return slices.ContainsFunc(p.flows(), func(f flow) bool {
		return p.sinceNow(upTo(p.dated(f.outline.Where)), f.source) >= 0 && !slices.ContainsFunc(conjuncts(f.outline.Where), func(e *parser.Expr) bool {
			return e.Is("equals", "less", "lessOrEquals") && upTo(e).of == nil && readsTime(e, []*schema.Table{f.source})
		})
	})
}

// checkLackingRows finds a query that leaves out what the target has, while the view writes more. The target is read first, and the source after.
func checkLackingRows(p *pass, sources []*schema.Table, target *schema.Table) {
	if p.Facts == nil || !p.Facts.Busy {
		return
	}
	if view, feeding := viewBetween(p, sources, target); feeding && upToNow(p) && p.countsTwice(target) != nil {
		p.reportOnce(Finding{
			Span:    p.Statement.Query.Span,
			Message: fmt.Sprintf("the source took inserts in the last hour; a row that arrives as this starts also reaches %s through the view %s, and counts twice", target.Name, view.Name),
			Advice:  []Advice{{Text: "pause the inserts; or end the query at a time after the view was made, and run it once no row of that time or before can arrive"}},
		})
	}
}
