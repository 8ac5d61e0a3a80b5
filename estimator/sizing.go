package estimator

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"ddlgate/parser"
	"ddlgate/schema"
)

// sizing is the estimate of one step on one table, in the making.
type sizing struct {
	*Ledger
	step  *Step
	table *schema.Table
	// holdings and shards follow the step's hosts. A holding is nil where its host did not tell.
	holdings []*holding
	shards   []int
	estimate *Estimate

	// partitions gives the key's values by partition id.
	partitions map[string][]string
	answers    map[string][]Answer
	// final is set while the counts are of merged rows.
	final bool
}

func (l *Ledger) newSizing(s *Step, t *schema.Table) *sizing {
	z := &sizing{Ledger: l, step: s, table: t, estimate: &Estimate{Table: t.Name}, answers: map[string][]Answer{}}
	for _, host := range s.Facts.Hosts {
		var h *holding
		if stock := l.stock(t, host); stock != nil {
			h = &holding{stock: stock, history: l.history(t.ID), rowBytes: map[string]float64{}}
		}
		z.holdings = append(z.holdings, h)
	}
	z.numberShards()
	z.completeShards()
	return z
}

// cover gives the holdings the parts of one partition or, for "", of all.
func (z *sizing) cover(partition string) {
	for _, h := range z.holdings {
		if h != nil {
			h.cover(partition)
		}
	}
}

func (l *Ledger) sizeTable(s *Step, t *schema.Table, arriving *arrival) *Estimate {
	z := l.newSizing(s, t)
	if t == s.Table && len(s.Statement.Commands) > 0 {
		z.table = withAddedColumns(s)
	}
	e := z.estimate
	for i, host := range s.Facts.Hosts {
		e.Hosts = append(e.Hosts, HostEstimate{Host: host, Shard: z.shards[i]})
	}
	changes := slices.DeleteFunc(slices.Clone(s.Effect.Changes), func(c Change) bool {
		return c.Work == Backfill || c.Command == nil && c.Table.Table != "" && s.Before.Table(c.Table) != t
	})
	switch {
	case t == s.Result && s.backfills():
		z.backfill(arriving)
	case !t.MayHaveParts():
		z.countWhole(changes)
	default:
		// The steps of a statement share one count of the hidden rows.
		if s.Replaces == nil || s.Replaces != l.divided {
			l.divided = s.Replaces
			z.countVisible()
		}
		z.cover(s.Partition())
		z.noteHidden()
		z.count(changes)
		had := z.numberedPartitions()
		z.run(changes)
		z.noteOlder(had)
		z.countReplacements()
		z.doubtLag()
		if unknown := l.history(t.ID).unknown; unknown != "" {
			e.doubt(Unknown, Unknown, unknown)
		}
		if slices.ContainsFunc(changes, func(c Change) bool { return c.Work == DropParts && c.Command == nil }) && !s.StartsReplacing() {
			l.history(t.ID).unknown = ""
		}
	}
	for i := range e.Hosts {
		if h := &e.Hosts[i]; e.Precision == Unknown {
			h.Figures, h.Known = nil, h.Figures
		}
	}
	if e.sum(); e.Precision == Exact && e.Removal == Exact {
		e.Reason = ""
	}
	return e
}

// doubtLag weakens an estimate where the replica that stands for a shard lacks rows that no other has shown. Not even a bound holds then.
func (z *sizing) doubtLag() {
	for i, h := range z.holdings {
		if e := z.estimate; h != nil && h.store.Behind && !h.gained && z.fullest(z.shards[i]) == i && e.Precision != Unknown && e.Removal != Unknown {
			e.Precision, e.Removal = Rough, Rough
			e.Reason = strings.TrimPrefix(e.Reason+"; ", "; ") + z.step.Facts.Hosts[i].Address + " has yet to fetch some parts"
			return
		}
	}
}

// withAddedColumns is the table before the statement, with the columns that the statement adds.
func withAddedColumns(s *Step) *schema.Table {
	t := s.Table
	for _, cmd := range s.Statement.Commands {
		if c := s.Result.Column(cmd.Name); cmd.Op == parser.OpAddColumn && c != nil && t.Column(c.Name) == nil {
			t = t.After(&parser.Command{Op: parser.OpAddColumn, Name: c.Name, Column: c})
		}
	}
	return t
}

// numberShards gives one number to the hosts that hold the same data. Keeper paths tell that,
// and a cluster's definition does not: a table may be replicated across its shards, or not at all.
func (z *sizing) numberShards() {
	hosts := z.step.Facts.Hosts
	_, live := z.origins[z.table.ID]
	shared := strings.HasPrefix(z.table.Engine.Name, "Shared")
	var keys []string
	for i, host := range hosts {
		key := "host " + host.Address
		switch h := z.holdings[i]; {
		case h != nil && h.store.Path != "":
			key = h.store.Path
		case shared:
			key = "shared"
		case z.table.Replicated() && (h == nil || !live):
			key = z.pathOfShard(host.Shard)
		}
		if !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
		z.shards = append(z.shards, slices.Index(keys, key)+1)
	}
	if shared && slices.Contains(keys, "shared") {
		z.shards = slices.Repeat([]int{1}, len(hosts))
	}
}

// pathOfShard guesses the path of a host that did not tell it, from another host of its shard.
func (z *sizing) pathOfShard(shard int) string {
	for i, host := range z.step.Facts.Hosts {
		if h := z.holdings[i]; host.Shard == shard && h != nil && h.store.Path != "" {
			return h.store.Path
		}
	}
	return fmt.Sprint("shard ", shard)
}

// certain reports whether the rows that a count finds in a part will be there, and no others.
func (h *holding) certain(p *Part) bool {
	return !p.foreseen() && !h.thinned[p.PartitionID] && !h.hides(p)
}

// counted returns the rows that a selection has at least.
func (h *holding) counted(s *selection) (rows uint64) {
	for at, p := range h.parts {
		if s.doubt == "" && h.certain(p) {
			rows += s.rows[at]
		}
	}
	return rows
}

// doubtOn says why a selection is only an upper bound, if it is.
func (h *holding) doubtOn(s *selection) string {
	if s.doubt != "" {
		return s.doubt
	}
	for at, p := range h.parts {
		switch {
		case s.rows[at] == 0:
		case p.foreseen() && !p.anywhere():
			return "each replica has yet to fetch some parts of another"
		case p.foreseen():
			return "an earlier statement of the run fills the table"
		case h.thinned[p.PartitionID]:
			return "an earlier statement of the run removes rows"
		case h.hides(p):
			return "some parts still hold rows that a lightweight delete hides"
		}
	}
	return ""
}

// run applies the changes to every holding, and keeps the outcome for the run's later statements.
func (z *sizing) run(changes []Change) {
	e := z.estimate
	tallies := make([]*tally, len(z.holdings))
	oldRelease := false
	for i, h := range z.holdings {
		if h != nil {
			tallies[i], oldRelease = newTally(h), oldRelease || e.Hosts[i].Host.Server.RewritesWhenDroppingParts
		}
	}
	for _, j := range jobsOf(z.step, changes, oldRelease) {
		if j.Mutation && j.fate != patched && (!j.whole || j.Command.Op == parser.OpApplyPatches) &&
			slices.ContainsFunc(z.holdings, func(h *holding) bool { return h != nil && h.store.Patched }) {
			j.whole = true
			e.doubt(Bound, Exact, "the mutation also writes the columns of pending patch parts")
		}
		selections := z.selectRows(j.where, nil, j.partition)
		if slices.ContainsFunc(selections, func(s *selection) bool { return s != nil && s.count() > 0 }) {
			z.weighNewValues(j, selections)
		}
		for i, s := range selections {
			if s != nil {
				e.SplitsPartition = e.SplitsPartition || s.splitsPartition(z.holdings[i])
				z.weighColumns(j, z.holdings[i], s)
				z.judgePrecision(j, z.holdings[i], s, tallies[i].apply(j, s))
			}
		}
		z.noteChanges(j, selections)
		z.noteWritten(j, selections)
	}
	for i, t := range tallies {
		if t != nil {
			t.joinFilters()
			t.report(&e.Hosts[i])
			if t.overstates(e.Hosts[i].Figures) {
				e.doubt(Rough, Exact, "the new values are smaller than the old, by which they are sized")
			}
		}
	}
	// Only now, since two hosts may be one server.
	for _, t := range tallies {
		if t != nil {
			t.settle()
		}
	}
	if slices.ContainsFunc(changes, func(c Change) bool { return c.Work == ApplyTTL }) &&
		slices.ContainsFunc(z.step.Result.TTL, func(r parser.TTLRule) bool { return r.Action == parser.TTLGroupBy }) {
		e.doubt(Bound, Unknown, "how many rows a TTL with GROUP BY leaves is not known")
	}
}

// judgePrecision records how far a job's figures on one host can be trusted.
func (z *sizing) judgePrecision(j *job, h *holding, s *selection, o outcome) {
	if !o.touched {
		return
	}
	removal := Exact
	if j.removes() {
		removal = Bound
	}
	switch doubt := h.doubtOn(s); {
	case doubt != "":
		z.estimate.doubt(Bound, removal, doubt)
	case j.everyPart && slices.ContainsFunc(h.parts, func(p *Part) bool { return p.foreseen() || h.thinned[p.PartitionID] }):
		z.estimate.doubt(Bound, Exact, "an earlier statement of the run changes the table's rows")
	case o.overlaps:
		z.estimate.doubt(Exact, removal, "two commands may remove the same rows")
	}
	if o.masked && (j.whole || j.clears != nil || j.fate == blanked) {
		z.estimate.doubt(Bound, Exact, "the rows that a lightweight delete hides may not be written again")
	}
	if o.resized && j.fate != dropped {
		z.estimate.doubt(Rough, Exact, "an earlier statement of the run changes the size of the values")
	}
	if j.doubt != "" {
		z.estimate.doubt(Rough, Exact, j.doubt)
	}
	if j.Work != Merge {
		return
	}
	if engine := z.table.Engine.Name; j.Command.Deduplicate || len(z.table.TTL) > 0 || !slices.Contains(plainEngines, engine) {
		z.estimate.doubt(Bound, Unknown, "how many rows a merge leaves is not known")
	} else if !j.Command.Final {
		z.estimate.doubt(Bound, Exact, "the server chooses the parts to merge")
	}
}

// plainEngines keep every row in a merge.
var plainEngines = []string{"MergeTree", "ReplicatedMergeTree", "SharedMergeTree"}

// noteChanges records whose stored values no longer tell what a later condition will match.
func (z *sizing) noteChanges(j *job, selections []*selection) {
	columns := j.clears
	switch j.Work {
	case UpdateColumns, PatchRows, MaterializeColumn:
		columns = j.columns
	case ConvertColumn:
		// A wider type keeps every value, and every comparison with it.
		from, _ := cmp.Or(j.Conversion.From, &parser.Type{}).Plain()
		if to, _ := j.Conversion.To.Plain(); j.Conversion.Loss != "" || from.Name != to.Name && (to.Name == "String" || from.Name == "") {
			columns = j.columns
		}
	}
	if j.fate == blanked {
		columns = j.columns
	}
	for i, s := range selections {
		for at, p := range cmp.Or(z.holdings[i], &holding{}).parts {
			for _, column := range columns {
				if s.rows[at] > 0 {
					z.holdings[i].history.changed.add(column, p.PartitionID)
				}
			}
		}
	}
}

// noteWritten records the partitions in which every part now stores a column.
func (z *sizing) noteWritten(j *job, selections []*selection) {
	if j.Work != MaterializeColumn && j.Work != UpdateColumns {
		return
	}
	whole := map[string]bool{}
	for i, s := range selections {
		for at, p := range cmp.Or(z.holdings[i], &holding{}).parts {
			soFar, seen := whole[p.PartitionID]
			whole[p.PartitionID] = (soFar || !seen) && s.rows[at] > 0 && s.doubt == ""
		}
	}
	for id, written := range whole {
		for _, column := range j.Columns {
			if written {
				z.history(z.table.ID).written.add(column, id)
			}
		}
	}
}
