package rules

import (
	"ddlgate/parser"
	"ddlgate/schema"
)

// flow is the rows that a statement brings from one table into another, now or, as a view, from now on.
type flow struct {
	source, target *schema.Table
	span           parser.Span
	// query is nil where whole parts go over.
	query   *parser.Query
	outline *parser.Outline
	// values has what the query gives for each column of the target. It is nil where that cannot be told.
	values map[string]*parser.Expr
	// view says that the query runs on each inserted block by itself.
	view bool
	// final says that the source's rows are read as its merges would leave them.
	final bool
}

// flows returns those of the statement as it was written.
func (p *pass) flows() []flow {
	step := p.Written()
	st := step.Statement
	if !p.firstStep() || st.Query == nil && len(st.Commands) == 0 && (st.Definition == nil || !st.Definition.Clone) {
		return nil
	}
	made := func() *schema.Table { return orUnknown(step.After.Table(step.After.Storage(step.Target))) }
	switch {
	case st.Kind == parser.Insert && st.Query != nil:
		return p.queryFlow(st.Query, flow{target: p.storage(step.Writes().Name)})
	case st.Definition != nil && !creates(step):
		return nil
	case st.Query != nil && (st.Kind == parser.CreateTable || st.Kind == parser.CreateMaterializedView):
		return p.queryFlow(st.Query, flow{target: made(), view: step.Result.Fed()})
	case st.Kind == parser.CreateTable:
		return []flow{{source: p.storage(step.Session.Resolve(st.Definition.As)), target: step.Result, span: st.TargetSpan}}
	}
	var all []flow
	for _, cmd := range st.Commands {
		switch {
		case cmd.Query != nil && step.Result.Kind == schema.MaterializedView:
			all = append(all, p.queryFlow(cmd.Query, flow{target: made(), view: step.Result.Fed()})...)
		case cmd.Table.Table == "":
		case cmd.Op == parser.OpMovePartition:
			all = append(all, flow{source: step.Table, target: p.storage(step.Session.Resolve(cmd.Table)), span: cmd.Span})
		default:
			all = append(all, flow{source: p.storage(step.Session.Resolve(cmd.Table)), target: step.Table, span: cmd.Span})
		}
	}
	return all
}

func orUnknown(t *schema.Table) *schema.Table {
	if t == nil {
		return unknownTable
	}
	return t
}

func (p *pass) queryFlow(q *parser.Query, f flow) []flow {
	step := p.Written()
	if f.query, f.outline, f.span, f.source = q, q.Select(), q.Span, unknownTable; f.outline == nil {
		return nil
	}
	if reads := step.Before.Reads(q, step.Session); len(reads) > 0 {
		f.source = p.storage(reads[0].Name)
	}
	f.final = step.Setting("final") == "1" || q.Mentions("final") || readsFinal(f.outline)
	f.values = step.GivenValues(q)
	return []flow{f}
}

func readsFinal(outline *parser.Outline) bool {
	return outline != nil && (outline.Has("FINAL") || outline.Inner != nil && readsFinal(outline.Inner.Select()))
}

// groups reports whether the query, or the one that it reads, makes one row of several.
func (f flow) groups() bool {
	for outline := f.outline; outline != nil; outline = outline.Inner.Select() {
		if outline.Has("GROUP BY") {
			return true
		}
		if outline.Inner == nil {
			break
		}
	}
	return false
}

// copies reports whether a column of the target gets the source's column of that name, as it is.
func (f flow) copies(column string) bool {
	value := f.values[column]
	return f.source.Column(column) != nil && (f.query == nil || value != nil && value.Kind == parser.Ident && value.Name == column)
}

// inSource rewrites an expression on the target's columns as one on the source's.
func (f flow) inSource(e *parser.Expr) *parser.Expr {
	if value := f.values[e.Name]; e.Kind == parser.Ident && value != nil {
		return value
	}
	next := *e
	next.Args = nil
	for _, arg := range e.Args {
		next.Args = append(next.Args, f.inSource(arg))
	}
	return &next
}
