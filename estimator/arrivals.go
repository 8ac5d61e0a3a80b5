package estimator

import (
	"cmp"
	"slices"
	"strings"

	"ddlgate/internal/classify"
	"ddlgate/parser"
	"ddlgate/schema"
)

// This file foresees the rows that a statement brings into a table.

// arrival is the most that a step copies, by host, as its sources are before it.
type arrival struct {
	parts map[*Host][]*Part
	// unknown says why there may be more.
	unknown string
	// old says that some rows do not come from the run's own text.
	old bool
}

// foreseen reports whether the part stands for rows that the run itself adds, or that the replica has yet to fetch.
func (p *Part) foreseen() bool { return p.Name == "" }

// anywhere reports whether the part's rows may fall into any partition.
func (p *Part) anywhere() bool { return p.foreseen() && p.PartitionID == "" }

func (s *Step) backfills() bool {
	return slices.ContainsFunc(s.Effect.Changes, func(c Change) bool { return c.Work == Backfill })
}

// Reads returns the tables from which the step's query fills another, and the hosts on which it reads them.
func (s *Step) Reads() []schema.Access {
	if s.Statement.Query == nil || !s.backfills() {
		return nil
	}
	return s.Before.Reads(s.Statement.Query, s.Session)
}

// Writes returns the table that keeps an INSERT's rows, and the hosts on which it writes them.
func (s *Step) Writes() schema.Access { return s.Before.Writes(s.Statement, s.Session) }

// ShardCopy returns the cluster of an INSERT that each shard runs on its own rows, as it is written, or "".
// That is one from cluster() into cluster() under parallel_distributed_insert_select = 2.
func (s *Step) ShardCopy() string {
	st, into := s.Statement, s.Statement.Function
	if !s.backfills() || !into.Is("cluster") || into.Args[0].Kind == parser.Call || s.Setting(classify.ParallelInsert) != "2" || st.Query.Mentions(classify.ParallelInsert) || s.Table.Distributed() {
		return ""
	}
	outline := st.Query.Select()
	at := slices.IndexFunc(st.Query.Sources, func(source parser.Source) bool { return source.Function.Is("cluster") && len(source.Function.Args) > 1 })
	if at < 0 || outline == nil || outline.Inner != nil || len(outline.Subqueries) > 0 {
		return ""
	}
	from := st.Query.Sources[at]
	for i, source := range st.Query.Sources {
		name := source.Table
		if i == at {
			name = schema.Named(source.Function)
		}
		within := from.Span.Start <= source.Span.Start && source.Span.End <= from.Span.End
		if !within || i != at && source.Function != nil && !source.Function.Is("view") || orNothing(s.Before.Table(s.Session.Resolve(name))).Distributed() {
			return ""
		}
	}
	if from.Function.Args[0].Name != into.Args[0].Name {
		return ""
	}
	return into.Args[0].Name
}

// Sources returns the tables whose rows the step copies into another: those that it [Step.Reads], clones, or takes partitions from.
func (s *Step) Sources() (tables []*schema.Table) {
	var names []parser.Name
	for _, read := range s.Reads() {
		names = append(names, read.Name)
	}
	if d := s.Statement.Definition; d != nil && d.Clone {
		names = append(names, d.As)
	}
	for _, cmd := range s.Statement.Commands {
		if cmd.Table.Table != "" && cmd.Op != parser.OpMovePartition {
			names = append(names, cmd.Table)
		}
	}
	for _, name := range names {
		if t := orNothing(s.Before.Table(s.Before.Behind(s.Session.Resolve(name)))); !slices.Contains(tables, t) {
			tables = append(tables, t)
		}
	}
	return tables
}

// generators are the table functions that read nothing.
var generators = strings.Fields("numbers numbers_mt zeros zeros_mt values generaterandom generate_series generateseries null format view")

// Generates reports whether a table function, or a table of the database system, makes up its rows.
func Generates(name string) bool { return slices.Contains(generators, strings.ToLower(name)) }

// multiplies reports whether a query may give more rows than its tables have, but for the one of an aggregate.
func multiplies(q *parser.Query) bool {
	if q == nil {
		return false
	}
	for token := range parser.Tokens(q.Text) {
		if slices.ContainsFunc([]string{"JOIN", "arrayJoin", "unnest", "FILL", "ROLLUP", "CUBE", "GROUPING", "RECURSIVE", "UNION"}, token.Is) {
			return true
		}
	}
	outline := q.Select()
	return outline == nil || outline.Has("JOIN") || outline.Inner != nil && multiplies(outline.Inner)
}

// generatedRows reads the N of a query whose one source is numbers(N).
func generatedRows(q *parser.Query) (rows uint64, known bool) {
	if len(q.Functions) != 1 || len(q.Tables) > 0 {
		return 0, false
	}
	tokens := slices.Collect(parser.Tokens(q.Text))
	for i := 0; i+3 < len(tokens); i++ {
		if tokens[i].Is("numbers") && tokens[i+1].Is("(") && tokens[i+3].Is(")") {
			n, ok := number(integer(tokens[i+2].Text))
			return uint64(n), ok && n < 1e18
		}
	}
	return 0, false
}

// copiesBetweenHosts reports whether a step may write on one host what it reads on another.
func (s *Step) copiesBetweenHosts() bool {
	return !s.Facts.ShardCopy && (s.Statement.Function != nil || slices.ContainsFunc(s.Reads(), func(read schema.Access) bool { return read.Reach != schema.OneHost }))
}

// foresee returns what the step brings into a table, or nil.
func (l *Ledger) foresee(s *Step) *arrival {
	st, sources := s.Statement, s.Sources()
	moves := slices.ContainsFunc(st.Commands, classify.MovesToTable)
	if moves {
		sources = append(sources, s.Table)
	}
	if st.Kind != parser.Insert && len(sources) == 0 && !s.backfills() {
		return nil
	}
	a := &arrival{parts: map[*Host][]*Part{}}
	// The rows may stand in the statement's own text. An aggregate gives one even of none.
	own := &Part{Rows: 1, Compact: true}
	if len(sources) == 0 {
		own.Rows, own.Bytes = uint64(max(strings.Count(st.SQL, "("), strings.Count(st.SQL, "\n"), 1)), uint64(len(st.SQL))
	}
	if q := st.Query; q != nil && len(q.Functions) > 0 && (!s.Facts.ShardCopy || len(sources) == 0) {
		const fewRows = 1000
		a.old = slices.ContainsFunc(q.Sources, func(source parser.Source) bool {
			f := source.Function
			return f != nil && !Generates(f.Name) && (!f.Is("cluster", "clusterAllReplicas") || schema.Named(f).Table == "")
		})
		// Nothing tells the width of made-up rows, so only a few can be sized.
		if rows, known := generatedRows(q); known && rows <= fewRows {
			own.Rows, own.Bytes = rows, rows*own.Bytes
		} else {
			a.unknown = "what a table function gives is not known"
		}
	}
	if s.copiesBetweenHosts() {
		a.unknown = "it copies on other hosts too"
	}
	if st.Query != nil && slices.ContainsFunc(st.Query.Tables, func(name parser.Name) bool {
		return orNothing(s.Before.Table(s.Session.Resolve(name))).Engine.Name == "Buffer"
	}) {
		a.unknown = "a Buffer table has rows of its own"
	}
	if st.Rows != nil && (!st.Rows.Inline || st.Rows.Infile) {
		a.unknown, a.old = "its rows are not in its text", true
	}
	for _, source := range sources {
		l.addSource(a, s, source)
	}
	multiplying := multiplies(st.Query) || slices.ContainsFunc(sources, func(t *schema.Table) bool { return t.Kind == schema.View && multiplies(t.Query) })
	if multiplying && (len(a.parts) > 0 || len(sources) == 0) {
		a.unknown = cmp.Or(a.unknown, "the query may give more rows than it reads")
	}
	for _, host := range s.Facts.Hosts {
		if len(a.parts[host]) == 0 && len(st.Commands) == 0 {
			a.parts[host] = []*Part{own}
		}
	}
	return a
}

func (l *Ledger) addSource(a *arrival, s *Step, source *schema.Table) {
	const unsized = "the size of its source is not known"
	if source.Kind == schema.View && source.Query != nil && len(source.Query.Functions) == 0 {
		return
	}
	if !source.Defined || !source.MayHaveParts() {
		// A table that only passes rows on is as new as the one behind it.
		a.unknown, a.old = unsized, a.old || source.External() || !l.isNew(orNothing(s.Before.Table(s.Before.Storage(source.Name))))
		return
	}
	z := l.newSizing(s, source)
	z.cover(s.Partition())
	selections := z.copied()
	for i, host := range s.Facts.Hosts {
		h := z.holdings[i]
		if h == nil && host.Fault != "" {
			continue
		} else if h != nil {
			// A copy waits until the replicas have caught up.
			i = z.fullest(z.shards[i])
			h = z.holdings[i]
		}
		if h == nil || h.history.unknown != "" {
			a.unknown, a.old = unsized, a.old || !l.isNew(source)
		}
		for at, p := range cmp.Or(h, &holding{}).parts {
			if selections[i].rows[at] > 0 {
				a.parts[host], a.old = append(a.parts[host], &Part{Rows: p.Rows, Bytes: p.ownBytes(), Compact: true}), a.old || !l.isNew(source)
			}
		}
	}
}

// copied selects the parts of a source that the step can read, by the partitions that it names.
func (z *sizing) copied() []*selection {
	st := z.step.Statement
	if len(st.Commands) == 1 {
		return z.selectRows(nil, nil, st.Commands[0].Partition)
	}
	selections := z.selectRows(nil, nil, nil)
	if st.Query != nil && len(st.Query.Tables) == 1 {
		if outline := st.Query.Select(); outline != nil && outline.Where != nil && z.step.Session.Resolve(outline.From) == z.table.Name {
			if !shadows(outline.Outputs, z.table.PartitionBy) {
				z.narrowByName(selections, outline.Where)
			}
		}
	}
	return selections
}

// shadows reports whether an alias may have taken the name of a column that the expression reads.
func shadows(outputs []parser.Output, e *parser.Expr) bool {
	return slices.ContainsFunc(outputs, func(out parser.Output) bool {
		return out.Name != "" && out.Expr.Name != out.Name && e.Reads(out.Name) || out.Star && len(out.Expr.Args) > 0
	})
}

// isNew reports whether the run made the table, and gave it no rows but those of its own text.
func (l *Ledger) isNew(t *schema.Table) bool {
	_, live := l.origins[t.ID]
	return t.Defined && !live && !l.history(t.ID).old
}

func (l *Ledger) loseTrack(t *schema.Table, why string, old bool) {
	h := l.history(t.ID)
	h.unknown, h.old = why, h.old || old
}

func (l *Ledger) noteArrivals(s *Step, a *arrival) {
	st := s.Statement
	for _, cmd := range st.Commands {
		switch target := orNothing(s.After.Table(s.Session.Resolve(cmd.Table))); {
		case cmd.Op == parser.OpMovePartition && target.Defined:
			l.fill(s, target, a)
		case classify.AttachesDetached(cmd):
			l.loseTrack(s.Table, "an earlier statement attaches parts to the table", true)
		case cmd.Table.Table != "" && cmd.Op != parser.OpMovePartition && s.Result.Defined:
			l.fill(s, s.Result, a)
		}
	}
	// A table that takes the name of an older one gets its inserts too.
	for _, pair := range st.Renames {
		for _, name := range []parser.Name{s.Session.Resolve(pair.From), s.Session.Resolve(pair.To)} {
			if former, heir := cmp.Or(s.Before.Table(name), s.Before.Dropped(name)), s.After.Table(name); former != nil && heir != nil && former.Defined && !l.isNew(former) {
				l.history(heir.ID).old = true
			}
		}
	}
	switch {
	case (st.Kind == parser.Attach || st.Kind == parser.Undrop) && s.Result != s.Table:
		l.loseTrack(s.Result, "an earlier statement attaches the table", true)
	case s.Result.Refresh && s.Result != s.Table && st.Definition != nil:
		old := slices.ContainsFunc(s.Result.Sources, func(name parser.Name) bool { return !l.isNew(orNothing(s.After.Table(s.After.Storage(name)))) })
		l.loseTrack(orNothing(s.After.Table(s.After.Storage(s.Target))), "a refreshable view of the run fills the table", old)
	case a != nil && len(st.Commands) == 0:
		l.insert(s, a)
	}
}

// insert follows rows through the tables and views that pass them on.
func (l *Ledger) insert(s *Step, a *arrival) {
	reached := s.After.Reached(s.Target)
	// Behind a Distributed table the rows may go to any shard, and two views may fill one table.
	plain, targets := true, map[parser.Name]bool{}
	for _, t := range reached {
		plain = plain && !t.Distributed() && !multiplies(t.Query) && (t.Target.Table == "" || !targets[t.Target])
		targets[t.Target] = true
	}
	for i, t := range reached {
		if l.fill(s, t, a); i > 0 && !plain {
			l.loseTrack(t, "an earlier statement fills the table through "+s.Target.String(), a.old)
		}
	}
}

func (l *Ledger) fill(s *Step, t *schema.Table, a *arrival) {
	if a.unknown != "" {
		l.loseTrack(t, "an earlier statement fills the table, and "+a.unknown, a.old)
		return
	}
	if a.old {
		l.history(t.ID).old = true
	}
	for _, host := range s.Facts.Hosts {
		if stock := l.stock(t, host); stock != nil {
			stock.add(a.parts[host])
		}
	}
}

func (z *sizing) backfill(a *arrival) {
	e := z.estimate
	for i, h := range z.holdings {
		if h == nil {
			continue
		}
		f := &Figures{TableRows: h.tableRows}
		for _, p := range a.parts[e.Hosts[i].Host] {
			f.add(&Figures{Parts: 1, Rows: p.Rows, WriteBytes: p.Bytes})
		}
		e.Hosts[i].Figures, e.Hosts[i].Duration = f, duration(f.WriteBytes, e.Hosts[i].Host)
	}
	if a.unknown != "" {
		e.doubt(Unknown, Exact, a.unknown)
	}
	e.doubt(Bound, Exact, "the query is not run: it is sized as a copy of all that it reads from")
}

// countReplacements finds the rows that REPLACE PARTITION is sure to put in the place of those that it removes.
func (z *sizing) countReplacements() {
	for _, cmd := range z.step.Statement.Commands {
		source := orNothing(z.step.Before.Table(z.step.Session.Resolve(cmd.Table)))
		if cmd.Op != parser.OpReplacePartition || !source.MergeTree() {
			continue
		}
		from := z.newSizing(z.step, source)
		from.countVisible()
		for i, s := range from.selectRows(nil, nil, cmd.Partition) {
			if f := z.estimate.Hosts[i].Figures; s != nil && f != nil {
				f.RowsAdded += from.holdings[i].counted(s)
			}
		}
	}
}
