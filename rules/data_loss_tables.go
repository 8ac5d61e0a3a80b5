package rules

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"strings"

	"ddlgate/estimator"
	"ddlgate/internal/flat"
	"ddlgate/parser"
	"ddlgate/schema"
)

// This file tells, for data-loss, a table whose rows are lost from an old or a working copy.

func lossOfTable(p *pass, name parser.Name) {
	table := p.Before.Table(name)
	// A server's schema is whole, so a table that it lacks does not exist.
	if table != nil && p.Session.Empty(table) || p.config.Live && (table == nil || !table.Defined) {
		return
	}
	span := p.Statement.TargetSpan
	switch {
	case p.StartsReplacing() && name != p.Target:
		p.reportLoss(span, fmt.Sprintf("all rows of %s, which each refresh replaces", name),
			Advice{Text: "give the view a table of its own; or put APPEND after its schedule, to add each result to the rows instead"})
	case p.Statement.Kind == parser.Truncate:
		p.reportLikelyLoss(span, "all rows of "+name.String(), p.keepCopy(name), !p.redundant(table))
	case table != nil && p.undoes(table, ""), (table == nil || !table.Defined) && p.remadeAsView(name):
	case p.scratch(name, table):
	case table != nil && p.heir(table) != nil:
		lossAfterSwap(p, name, table, p.doubtCopy(table, p.heir(table), p.index, p.doubtStep))
	case table != nil && p.Before.Table(table.Former) != nil:
		if doubt, copied := p.doubtCopies(table, p.Before.Table(table.Former)); copied {
			lossAfterSwap(p, name, table, doubt)
		} else {
			lossAfterRebuild(p, name, table)
		}
	case (table == nil || !table.Defined) && p.lackedByCopy(name, table) == "":
		lossOfUnknown(p, name)
	default:
		p.reportLikelyLoss(span, cmp.Or(p.lackedByCopy(name, table), "all rows of "+name.String()), p.keepCopy(name), !p.redundant(table))
	}
}

// lossOfUnknown judges a name that no migration has made. It may be a view, or nothing.
func lossOfUnknown(p *pass, name parser.Name) {
	what := "all rows of " + name.String() + ", if it keeps any"
	if p.Statement.Guard.Present || creates(p.Step) {
		what = "all rows of " + name.String() + ", if it exists"
	}
	// A view that had its own rows would have needed a new table for them.
	next := cmp.Or(p.endOf(p.script.Steps).Table(name), unknownTable)
	target := cmp.Or(p.endOf(p.script.Steps).Table(next.Target), unknownTable)
	rewritten := next.Fed() && next.Target.Table != "" && target.ID != 0 && (target.Created == nil || !p.inThisFile(target.Created))
	p.reportLikelyLoss(p.Statement.TargetSpan, what, p.keepCopy(name), !rewritten && !p.guardsRerun())
}

func lossAfterSwap(p *pass, name parser.Name, old *schema.Table, doubt string) {
	switch span := p.Statement.TargetSpan; {
	case doubt == oneShard:
		p.reportLoss(span, fmt.Sprintf("%s on every shard, but %s", name, doubt), Advice{Text: "unless the cluster has only one shard, first copy on every shard, as `ddlgate rules sharded-copy` shows"})
	case doubt != "" || p.config.Live:
		// This is where a bad copy becomes a loss, so one that looks whole draws a note where there are rows to compare.
		_, copiedHere := p.copiesIn[copying{p.File, old.ID}]
		whole, advice := p.wholeCopy(old), "first see that its copy has all that is to stay"
		if whole.Table != "" {
			advice += "; `ddlgate apply` stops here if that has fewer rows"
		}
		p.report(Finding{
			WholeCopy: whole,
			slight:    strings.HasPrefix(doubt, converted) && !copiedHere,
			Span:      span, Severity: Note, Message: fmt.Sprintf("this discards %s, the old table of a swap; %s", name, cmp.Or(doubt, "its copy looks whole, but no values were compared")),
			Advice: []Advice{{Text: advice}},
			like:   likeness{cause: "swap", subject: name.String() + ", where " + doubt, copied: old.ID},
		})
	}
}

// remadeAsView reports whether the run goes on to give the name to something that keeps no rows, as it then did before.
func (p *pass) remadeAsView(name parser.Name) bool {
	t := cmp.Or(p.endOf(p.script.Steps).Table(name), p.endOf(p.steps).Table(name))
	return t != nil && t.Defined && !t.MayStoreData() && (p.Statement.Guard.Present || creates(p.Step))
}

// heir returns a copy of the table that has the name which it had, or takes its name later in the file.
func (p *pass) heir(t *schema.Table) *schema.Table {
	for _, heir := range []*schema.Table{p.Before.Table(t.Former), p.endOf(p.script.Steps).Table(t.Name)} {
		if heir != nil && heir.CopiedFrom(t) {
			return heir
		}
	}
	return nil
}

const (
	oneShard  = "it was copied on only one"
	converted = "its copy has converted the values of "
)

// doubtCopies is doubtCopy for a table that may stem from this one through other copies. It follows only a few of them.
func (p *pass) doubtCopies(t, heir *schema.Table) (doubt string, copied bool) {
	const most = 16
	type link struct {
		table *schema.Table
		// until is the index of the step that passed its rows on, and doubt is about all the copies from there.
		until int
		doubt string
	}
	worse := func(a, b string) string {
		if a == "" || b == oneShard || b != "" && strings.HasPrefix(a, converted) {
			return b
		}
		return a
	}
	fills := func(s *estimator.Step) bool { return !aside(s) && len(s.Sources()) > 0 }
	links := []link{{table: heir, until: p.index}}
	for at := 0; at < len(links); at++ {
		into := links[at]
		for _, i := range p.candidates(into.table, "is filled", fills) {
			if i >= into.until || !fills(p.steps[i]) {
				continue
			}
			for _, name := range p.steps[i].Tables() {
				from := p.steps[i].After.Table(p.steps[i].After.Storage(name))
				switch {
				case from == nil:
				case from.ID == t.ID:
					return worse(p.doubtCopy(t, into.table, into.until, p.doubtStep), into.doubt), true
				case len(links) < most && !slices.ContainsFunc(links, func(l link) bool { return l.table.ID == from.ID }):
					links = append(links, link{from, i, worse(p.doubtCopy(from, into.table, into.until, p.doubtStep), into.doubt)})
				}
			}
		}
	}
	return "", false
}

// doubtCopy says why the heir may lack some of the table's data. It is empty where a step before that index has copied it all.
// The rows that arrive after that are left to copy-and-swap.
func (p *pass) doubtCopy(t, heir *schema.Table, until int, judge func(*estimator.Step, *schema.Table) string) string {
	doubt := "its copy was not checked"
	for _, i := range slices.Sorted(slices.Values(slices.Concat(p.byTable[t.ID], p.byTable[heir.ID]))) {
		step := p.steps[i]
		// Only after the step is a table known that no earlier one named.
		names := step.Tables()
		for _, read := range step.Reads() {
			names = append(names, read.Name)
		}
		at := slices.IndexFunc(names, func(name parser.Name) bool { return cmp.Or(step.After.Table(name), unknownTable).ID == t.ID })
		switch {
		case i >= until || aside(step):
		case step.Table.ID == heir.ID && at >= 0 && len(step.Sources()) > 0:
			if doubt != "" {
				doubt = judge(step, step.After.Table(names[at]))
			}
		case step.Table.ID == heir.ID && slices.ContainsFunc(step.Effect.Changes, removesRows):
			doubt = p.where(step) + " removes rows of its copy"
		case step.Table.ID == t.ID && (doubt == "" || strings.HasPrefix(doubt, converted)) && (step.Statement.Kind == parser.Insert || step.Effect.Mutation || len(step.Sources()) > 0):
			doubt = p.where(step) + " changes it after it was copied"
		}
	}
	return doubt
}

func (p *pass) doubtStep(step *estimator.Step, t *schema.Table) string {
	st, into := step.Statement, step.Table
	if st.Query != nil && keepsEveryRow(step, t) && t.ColumnsKnown && !p.dropsOtherShards(step) {
		given := step.OutputNames(st.Query)
		if lost := slices.DeleteFunc(estimator.InsertedColumns(t), func(name string) bool { return slices.Contains(given, name) }); len(lost) > 0 {
			return p.where(step) + " selects no column " + lost[0]
		}
	}
	converts, replaces := computed(step, t)
	narrows := func(c *parser.Column) bool {
		kept := into.Column(c.Name)
		return kept != nil && !slices.Contains(converts, c.Name) && c.Type != nil && kept.Type != nil && !lossless(c.Type, kept.Type)
	}
	switch doubt := p.doubtRows(step, t); {
	case doubt != "" || st.Query == nil:
		return doubt
	case slices.ContainsFunc(t.AllColumns(), narrows):
		return "its copy has a narrower type for " + t.AllColumns()[slices.IndexFunc(t.AllColumns(), narrows)].Name
	case replaces != nil:
		return p.where(step) + " may give other values to " + replaces[0]
	case notCarried(step, t, into) != nil:
		return p.where(step) + " works out " + notCarried(step, t, into)[0] + " anew"
	case converts != nil:
		return converted + listHosts(converts)
	}
	return ""
}

// doubtRows is doubtStep for the number of the rows alone.
func (p *pass) doubtRows(step *estimator.Step, t *schema.Table) string {
	st, into := step.Statement, step.Table
	whole := len(st.Commands) == 1 && (!inPartition(st.Commands[0]) || st.Commands[0].Partition.Value.Text == "tuple()")
	if st.Query != nil {
		whole = keepsEveryRow(step, t) && t.ColumnsKnown
	}
	switch family := engineFamily(into.Engine); {
	case p.dropsOtherShards(step):
		return oneShard
	case !whole && st.Query != nil && st.Query.Select() != nil && st.Query.Select().Where != nil:
		return p.where(step) + " may not copy all of it, since it has a WHERE"
	case !whole || reaches(step, schema.Addressed):
		return p.where(step) + " may not copy all of it"
	case len(into.TTL) > 0 && !slices.EqualFunc(into.TTL, t.TTL, sameExpiry):
		return "its copy has another TTL"
	case st.Query != nil && family != "MergeTree" && (!into.KeysKnown || !t.KeysKnown || family != engineFamily(t.Engine) || !refines(into.OrderBy, t.OrderBy) || !refines(into.PartitionBy, t.PartitionBy)):
		return "its copy merges rows in another way"
	}
	return ""
}

// wholeCopy returns the present name of the table into which the run has copied every row of the one that it drops, if there is one.
func (p *pass) wholeCopy(old *schema.Table) parser.Name {
	heir := p.heir(old)
	if !p.config.Live || heir == nil || p.Statement.Kind != parser.DropTable || old.Name != p.Target || !old.MergeTree() || !heir.MergeTree() {
		return parser.Name{}
	}
	written := func(step *estimator.Step, t *schema.Table) string { return p.doubtRows(step.Written(), t) }
	for _, name := range []parser.Name{heir.Name, heir.Former} {
		if orUnknown(p.Before.Table(name)).ID == heir.ID && p.doubtCopy(old, heir, p.index, written) == "" {
			return name
		}
	}
	return parser.Name{}
}

// computed returns the columns of the table that a query works out from their own values, and those for which it selects something else.
func computed(step *estimator.Step, t *schema.Table) (converts, replaces []string) {
	if step.Statement.Query == nil {
		return nil, nil
	}
	var outputs []parser.Output
	for _, branch := range flat.Selects(step.Statement.Query, step.Before, step.Session) {
		outputs = append(outputs, branch.Outputs...)
	}
	for _, out := range outputs {
		switch {
		case t.Column(out.Name) == nil || out.Expr.Kind == parser.Ident && out.Expr.Name == out.Name:
		case out.Expr.Reads(out.Name):
			converts = append(converts, out.Name)
		default:
			replaces = append(replaces, out.Name)
		}
	}
	return converts, replaces
}

// refines reports whether a key tells apart all the rows that the old one did.
func refines(key, old *parser.Expr) bool { return lackedMembers(key, old) == nil }

// lackedMembers returns the members of the old key that a new one lacks.
func lackedMembers(key, old *parser.Expr) (gone []string) {
	for _, member := range old.Members() {
		if !slices.ContainsFunc(key.Members(), member.Equal) {
			gone = append(gone, member.Text)
		}
	}
	return gone
}

// dropsOtherShards reports whether the statement reaches hosts that an earlier copy did not.
func (p *pass) dropsOtherShards(copying *estimator.Step) bool {
	return p.Cluster() != "" && copying.Cluster() == "" && !reaches(copying, schema.EachShard, schema.EachReplica)
}

func sameExpiry(a, b parser.TTLRule) bool {
	return a.Action == b.Action && a.Expr.Equal(b.Expr) && a.Where.Equal(b.Where)
}

// keepsEveryRow allows for a FINAL that leaves out only what the table's merges would.
func keepsEveryRow(step *estimator.Step, t *schema.Table) bool {
	onePartition := t.KeysKnown && len(t.PartitionBy.Members()) == 0
	if onePartition || strings.Contains(step.Statement.Query.Text, finalSetting(t)) {
		return copiesEveryRow(step, "FINAL")
	}
	return copiesEveryRow(step)
}

// copiesEveryRow reports whether a query reads one table, with no clause that picks rows but those allowed.
func copiesEveryRow(step *estimator.Step, allowed ...string) bool {
	outline := step.Statement.Query.Select()
	return outline != nil && outline.Inner == nil && len(step.Sources()) == 1 && step.Setting("limit") == "" && !step.Statement.Query.Mentions("limit") &&
		!slices.ContainsFunc(outline.Clauses, func(clause string) bool {
			return clause != "FROM" && clause != "SETTINGS" && !slices.Contains(allowed, clause)
		})
}

// passedOn reports whether the last that the file did with the table's rows was to copy them all to one that stays.
func (p *pass) passedOn(t *schema.Table) bool {
	end := p.endOf(p.script.Steps)
	for _, step := range slices.Backward(p.steps[:p.index]) {
		stores := func(other *schema.Table) bool { return schema.SameName(step.Before.Storage(other.Name), t.Name) }
		switch st := step.Statement; {
		case step.File != p.File || stores(step.Table) && (st.Kind == parser.Insert || len(st.Commands) > 0):
			return false
		case st.Kind == parser.Insert && st.Query != nil && slices.ContainsFunc(step.Sources(), stores):
			return copiesEveryRow(step) && !p.dropsOtherShards(step) && end.Table(step.Before.Storage(step.Target)) != nil
		}
	}
	return false
}

// scratch reports whether the file makes a table only to work in: its rows come from tables that stay, or go on to one.
// A DROP IF EXISTS before that only clears up after an attempt that failed.
func (p *pass) scratch(name parser.Name, t *schema.Table) bool {
	end := p.endOf(p.script.Steps)
	if last := end.Dropped(name); t == nil || !t.Defined {
		return p.Statement.Guard.Present && last != nil && last.Defined && !p.config.Live
	}
	if t.Former.Table != "" || t.Created == nil || !p.inThisFile(t.Created) || t.Created.Query != nil || len(p.Before.Writers(name)) > 0 {
		return false
	}
	if p.passedOn(t) {
		return true
	}
	// What came through a Distributed table is in no step on this one.
	filled := false
	for step := range p.earlier(t) {
		sources := step.Sources()
		stays := func(source *schema.Table) bool {
			return end.Table(source.Name) != nil && !slices.ContainsFunc(p.candidates(source, "removes rows", removesForward), func(i int) bool {
				return p.steps[i].Written().File == p.script.File && removesForward(p.steps[i])
			})
		}
		if step.Statement.Kind == parser.Truncate {
			continue
		}
		if step.Statement.Kind != parser.Insert || len(sources) == 0 || slices.ContainsFunc(sources, func(source *schema.Table) bool { return !stays(source) }) {
			return false
		}
		filled = true
	}
	return filled
}

func (p *pass) inThisFile(st *parser.Statement) bool {
	all := p.File.Statements
	at := sort.Search(len(all), func(i int) bool { return all[i].Span.Start >= st.Span.Start })
	// The branches of a template may start at one place.
	for ; at < len(all) && all[at].Span.Start == st.Span.Start; at++ {
		if all[at] == st {
			return true
		}
	}
	return false
}
