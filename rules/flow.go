package rules

import (
	"ddlgate/internal/flat"
	"ddlgate/parser"
	"ddlgate/schema"
)

// flow is the rows that a statement brings from one table into another, now or, as a view, from now on.
type flow struct {
	source, target *schema.Table
	span           parser.Span
	// query is nil where whole parts go over. outline is the branch of it that reads the source, in the source's terms.
	query   *parser.Query
	outline *flat.Select
	// values has what the query gives for each column of the target. It is nil where that cannot be told.
	values map[string]*parser.Expr
	// view says that the query runs on each inserted block by itself.
	view bool
	// own says that the target's columns were worked out from a query, so that only the kind of each type is known.
	own bool
	// final says that the source's rows are read as its merges would leave them.
	final bool
}

// flows returns those of the statement as it was written.
func (p *pass) flows() []flow {
	if p.flowsOf != p.Step {
		p.flowsOf, p.flowing = p.Step, p.findFlows()
	}
	return p.flowing
}

func (p *pass) findFlows() []flow {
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
			target, derived := p.innerTable(made())
			all = append(all, p.queryFlow(cmd.Query, flow{target: target, own: derived, view: step.Result.Fed()})...)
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

// queryFlow returns one for each table that a branch of the query reads first.
func (p *pass) queryFlow(q *parser.Query, f flow) (all []flow) {
	step := p.Written()
	f.query, f.span = q, q.Span
	branches := p.branches(q)
	if branches == nil {
		branches = []*flat.Select{flat.Opaque(q, step.Before)}
	}
	for _, f.outline = range branches {
		f.final = step.Setting("final") == "1" || q.Mentions("final") || f.outline.Has("FINAL")
		f.values = f.outline.Values(step.Statement, step.Table)
		sources := f.outline.Sources()
		// Only the statement's own reading knows a name that has a placeholder.
		if reads := step.Before.Reads(q, step.Session); sources == nil && len(branches) == 1 && len(reads) > 0 {
			sources = []*schema.Table{p.storage(reads[0].Name)}
		} else if sources == nil {
			sources = []*schema.Table{unknownTable}
		}
		for _, f.source = range sources {
			if t := f.target; all == nil && t.Created == step.Statement && !t.ColumnsKnown && t.ColumnCount() == 0 {
				f.target, f.own = f.ownColumns(), true
			}
			all = append(all, f)
		}
	}
	return all
}

// branches takes apart a query of the statement.
func (p *pass) branches(q *parser.Query) []*flat.Select {
	return flat.Selects(q, p.Written().Before, p.Written().Session)
}

// selectOf takes apart the query of a view. Of a UNION it gives the first branch, and of what is not understood an empty one.
func (p *pass) selectOf(view *schema.Table) *flat.Select { return selectIn(p.Written().Before, view) }

func selectIn(snapshot schema.Snapshot, view *schema.Table) *flat.Select {
	if branches := flat.Selects(view.Query, snapshot, schema.Session{Database: view.Name.Database}); branches != nil {
		return branches[0]
	}
	return flat.Opaque(view.Query, snapshot)
}

// gaveItsName reports whether another table now has the name that one had before its last rename.
func gaveItsName(from, to *schema.Table) bool {
	return from.Former.Table != "" && from.ID != to.ID && schema.SameName(from.Former, to.Name)
}

// groups reports whether the query, or one that it reads, makes one row of several.
func (f flow) groups() bool { return f.outline != nil && f.outline.Has("GROUP BY") }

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

// hasNode reports whether any part of an expression passes the test.
func hasNode(e *parser.Expr, test func(*parser.Expr) bool) bool {
	for node := range e.Nodes() {
		if test(node) {
			return true
		}
	}
	return false
}
