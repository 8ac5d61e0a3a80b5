package rules

import (
	"fmt"
	"slices"
	"strings"

	"ddlgate/internal/names"
	"ddlgate/parser"
	"ddlgate/schema"
)

// This file checks the SELECT of a view or an INSERT against the tables that it reads and writes.

func checkQuery(r *review) {
	st, query, target := r.Statement, r.Statement.Query, r.table
	switch {
	case st.Kind == parser.Insert:
		r.need(r.tableOf(parser.Name{}, st.Function), codeNoTable)
		r.checkColumnList()
		r.checkShardChoice()
	case st.Kind == parser.AlterTable && len(st.Commands) == 1 && r.table.Kind == schema.MaterializedView:
		query, target = st.Commands[0].Query, r.lookUp(r.table.Target)
		r.checkInnerColumns(query)
	case st.Kind == parser.CreateMaterializedView && r.makesAnew():
		if target = r.lookUp(st.Definition.To); st.Definition.To.Table != "" && r.gone(st.Definition.To) {
			r.gated(badSelect, nil, objection{
				span: r.wordSpan(st.Definition.To.Table), code: codeNoTable, why: fmt.Sprintf("the view's target %s does not exist at this point", r.Session.Resolve(st.Definition.To)),
				advice: Advice{Text: "create it before the view"},
			})
		}
	case (st.Kind == parser.CreateView || st.Kind == parser.CreateTable) && r.makesAnew() && names.Analysed(st):
		target = nil
	default:
		return
	}
	if query == nil {
		return
	}
	outline := query.Select()
	if outline == nil {
		return
	}
	if outline.Has("WITH") || outline.Inner != nil {
		// Only the outputs of such a query are checked.
		if branches := r.branches(query); known(target) && branches != nil && branches[0].Names() != nil && namesItsOutputs(&branches[0].Outline) {
			r.checkOutputs(query.Span, &parser.Outline{Outputs: branches[0].Outputs}, target)
		}
		return
	}
	// With columns of its own, a materialized view is analysed only by the releases that check it against its target.
	if st.Definition == nil || st.Definition.Columns == nil || r.config.Server.atLeast(badSelect.major, badSelect.minor) && r.value(badSelect.setting, nil) != "1" {
		r.checkSource(query, outline)
	}
	ownRows := st.Kind == parser.Insert && target.Kind == schema.MaterializedView && target.Target.Table == "" && target.ColumnsKnown && r.host != nil
	if (known(target) || ownRows) && namesItsOutputs(outline) {
		r.checkOutputs(query.Span, outline, target)
	}
}

var badSelect = gate{names.BadSelect, 25, 4, false}

func (r *review) checkSource(query *parser.Query, outline *parser.Outline) {
	r.need(r.tableOf(outline.From, outline.Function), codeNoTable)
	if source := r.onlySource(outline); source != nil && !namesItself(query, outline) {
		r.checkOutline(query.Span, outline, scope{source, source})
	}
}

// tableOf gives the table in cluster() in place of the name. Only the servers can tell whether that is one of their own.
func (r *review) tableOf(name parser.Name, function *parser.Expr) parser.Name {
	if r.host != nil && function.Is(eachShard, eachReplica) {
		return schema.Named(function)
	}
	return name
}

// onlySource returns the table of a SELECT that reads one, and that one known.
func (r *review) onlySource(outline *parser.Outline) *schema.Table {
	if source := r.lookUp(r.tableOf(outline.From, outline.Function)); known(source) && !outline.Has("JOIN", "ARRAY JOIN", "WINDOW") {
		return source
	}
	return nil
}

// namesItself reports whether a query has more aliases than its outputs account for.
func namesItself(query *parser.Query, outline *parser.Outline) bool {
	count := 0
	for token := range parser.Tokens(query.Text) {
		if token.Is("AS") {
			count++
		}
	}
	for _, out := range outline.Outputs {
		if out.Name != "" && out.Name != out.Expr.Name {
			count--
		}
	}
	return count > 0
}

func (r *review) checkOutline(span parser.Span, outline *parser.Outline, s scope) {
	bound := []string{"ALL", "all"}
	hides := false
	for _, out := range outline.Outputs {
		if out.Name != "" && (out.Expr.Kind != parser.Ident || out.Name != out.Expr.Name) {
			bound, hides = append(bound, out.Name), hides || s[1].Column(out.Name) != nil
		}
	}
	all := append([]*parser.Expr{outline.Where}, outline.GroupBy...)
	for _, out := range outline.Outputs {
		all = append(all, out.Expr)
	}
	for _, e := range all {
		// An alias may hide a column with a value of another type.
		if r.checkExprWith(span, e, s, bound); e != nil && (!hides || !slices.ContainsFunc(bound, e.Reads)) {
			r.checkArguments(span, e, s)
		}
	}
	plainKeys := len(outline.GroupBy) > 0 && !slices.ContainsFunc(outline.GroupBy, func(e *parser.Expr) bool { return e.Kind != parser.Ident || slices.Contains(bound, e.Name) })
	for _, out := range outline.Outputs {
		c := s[1].Column(out.Expr.Name)
		if plainKeys && out.Expr.Kind == parser.Ident && c != nil && c.Stored() && !slices.Contains(bound, c.Name) && !slices.ContainsFunc(outline.GroupBy, func(key *parser.Expr) bool {
			return key.Name == c.Name || strings.Contains(key.Name, ".") || s[1].Column(key.Name) == nil || !s[1].Column(key.Name).Stored()
		}) {
			r.refuse(span, codeNotAggregate, c.Name+" is neither in GROUP BY nor in an aggregate function", "add it to GROUP BY, or wrap it in any()")
		}
	}
}

// checkInnerColumns finds a new query that gives a column which the view's own table lacks.
func (r *review) checkInnerColumns(query *parser.Query) {
	inner, unless := r.table, "that has been added to it"
	if r.Facts != nil && known(r.Before.Table(r.Facts.Inner)) {
		inner, unless = r.Before.Table(r.Facts.Inner), ""
	}
	if query == nil || !r.table.Fed() || inner.Target.Table != "" || !inner.ColumnsKnown {
		return
	}
	if branches := r.branches(query); branches != nil && branches[0].Names() != nil && namesItsOutputs(&branches[0].Outline) {
		for _, name := range homelessOutputs(&branches[0].Outline, inner) {
			r.object(objection{
				span: query.Span, code: codeNoSuchColumn, why: "the view's inner table has no column " + name, unless: unless,
				advice: Advice{Text: "give each value the name of a column of the inner table"},
			})
		}
	}
}

// checkShardChoice finds an INSERT through a table over several shards that has no sharding key, and that the shards do not run themselves.
func (r *review) checkShardChoice() {
	st, writes := r.Statement, r.Writes()
	keyless := r.Table.Distributed() && r.Table.ShardingKey() == nil || st.Function.Is(eachShard) && len(st.Function.Args) == 2
	if layout, seen := r.layoutOf(r.storage(writes.Name)); !keyless || !seen || !layout.Sharded || strings.Contains(st.SQL, "shard") ||
		r.Setting("insert_shard_id")+r.Setting("insert_distributed_one_random_shard") != "" {
		return
	}
	if reads := r.Reads(); len(reads) == 0 || reads[0].Reach == schema.OneHost || !r.namesItsSource() {
		r.object(objection{
			span: st.TargetSpan, code: codeNeedsParameter, why: "the target has several shards, and no sharding key to choose one by", unless: "its cluster has one shard",
			advice: Advice{Text: "insert through a Distributed table that has a sharding key; or, to keep each row on its shard, use one SELECT that names a table over the same cluster"},
		})
	}
}

func (r *review) checkColumnList() {
	if t := r.table; known(t) {
		for _, name := range r.Statement.Columns {
			switch c := t.Column(name); {
			case name != "" && !hasPlaceholder(name) && !hasColumn(t, name) && !strings.Contains(name, "."):
				r.noColumn(r.wordSpan(name), codeNoSuchColumn, t, name)
			case c != nil && c.DefaultKind == "ALIAS":
				r.refuse(r.wordSpan(name), codeNoSuchColumn, name+" is an ALIAS, and takes no values", "leave it out")
			}
		}
	}
}

// checkOutputs compares what a SELECT gives with what its target takes: by place for an INSERT, and by name for a view.
func (r *review) checkOutputs(span parser.Span, outline *parser.Outline, target *schema.Table) {
	stars := slices.ContainsFunc(outline.Outputs, func(out parser.Output) bool { return out.Star })
	if r.Statement.Kind == parser.Insert {
		if given, taken := r.outputCount(outline, stars), r.inputCount(target); given > 0 && taken > 0 && given != taken {
			r.refuse(span, codeColumnCount, fmt.Sprintf("the SELECT gives %d columns, and the INSERT takes %d", given, taken), "list the columns on both sides")
		} else if list := r.Statement.Columns; !stars && len(list) == given {
			for i, out := range outline.Outputs {
				r.checkOutputType(span, outline, out, target.Column(list[i]))
			}
		}
		return
	}
	// MODIFY QUERY is not held against the target.
	if r.Statement.Kind == parser.AlterTable {
		return
	}
	for _, name := range homelessOutputs(outline, target) {
		r.gated(badSelect, nil, objection{
			span: span, code: codeNoColumnInTarget, why: fmt.Sprintf("the view gives the column %s, which its target %s does not have", name, target.Name),
			advice: Advice{Text: homelessText},
		})
	}
}

const homelessText = "name it with AS like a column of the target, or add the column there"

// homelessOutputs returns the columns of a view's query that its target lacks.
func homelessOutputs(outline *parser.Outline, target *schema.Table) (names []string) {
	for _, out := range outline.Outputs {
		// The name of t.a is a or t.a, as the server sees fit.
		if name := out.Name; !out.Star && !strings.Contains(name, ".") && !hasPlaceholder(name+out.Expr.Text) && (name == "" && !hasOddColumn(target) || name != "" && !hasColumn(target, name)) {
			if name == "" {
				name = shown(out.Expr)
			}
			names = append(names, name)
		}
	}
	return names
}

// namesItsOutputs is false where a query's columns cannot be told from its text.
func namesItsOutputs(outline *parser.Outline) bool {
	return !slices.ContainsFunc(outline.Outputs, func(out parser.Output) bool {
		return out.Open || out.Expr.Is("untuple") || out.Expr.Kind == parser.Unknown
	})
}

func (r *review) checkOutputType(span parser.Span, outline *parser.Outline, out parser.Output, c *parser.Column) {
	hidden := slices.ContainsFunc(outline.Outputs, func(other parser.Output) bool { return other.Name == out.Expr.Name && other.Expr.Name != other.Name })
	// An INSERT turns a NULL into the column's default.
	if source := r.onlySource(outline); source != nil && c != nil && !out.Star && !hidden && out.Expr.Kind != parser.Null && !outline.Has("UNION") {
		r.checkCast(span, out.Expr, c, scope{source, source})
	}
}

// hasOddColumn reports whether a column is named like an expression, as that of a view without an alias is.
func hasOddColumn(t *schema.Table) bool {
	return t.QuotedColumns() != nil
}

// ordinaryCount is the number of columns that a star stands for. It is 0 where a setting may have changed that.
func (r *review) ordinaryCount(t *schema.Table) (n int) {
	for _, c := range t.AllColumns() {
		if strings.Contains(c.Name, ".") && t.Created != nil && r.host == nil && r.Setting(names.FlattenNested) != "" || hasPlaceholder(c.Name) {
			return 0
		}
		if c.DefaultKind == "" || c.DefaultKind == "DEFAULT" {
			n++
		}
	}
	return n
}

func (r *review) outputCount(outline *parser.Outline, stars bool) int {
	if !stars {
		return len(outline.Outputs)
	}
	source := r.onlySource(outline)
	if t := r.Before.Table(r.Session.Resolve(schema.Named(outline.Function))); outline.Function.Is(eachShard, eachReplica) && known(t) && !outline.Has("JOIN", "ARRAY JOIN") {
		source = t
	}
	widened := strings.Contains(r.Statement.SQL, "asterisk_include") || r.Setting("asterisk_include_alias_columns")+r.Setting("asterisk_include_materialized_columns") != ""
	if len(outline.Outputs) > 1 || source == nil || outline.Outputs[0].Except != nil || widened {
		return 0
	}
	return r.ordinaryCount(source)
}

func (r *review) inputCount(target *schema.Table) int {
	list := r.Statement.Columns
	if list == nil {
		return r.ordinaryCount(target)
	}
	if slices.ContainsFunc(list, func(name string) bool { return target.Column(name) == nil }) {
		return 0
	}
	return len(list)
}
