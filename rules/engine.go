package rules

import (
	"cmp"
	"slices"
	"sync"

	"ddlgate/estimator"
	"ddlgate/internal/names"
	"ddlgate/internal/parallel"
	"ddlgate/internal/secret"
	"ddlgate/parser"
	"ddlgate/schema"
)

// Check judges the scripts, which were replayed in this order on one schema.
// earlier is the script before them, if there is one: it is not judged.
func Check(earlier *estimator.Script, scripts []*estimator.Script, config Config) []Finding {
	r := newRun(earlier, scripts, config)
	var active []*Rule
	for _, rule := range catalogue {
		if rule.check != nil && r.enabled(rule) {
			active = append(active, rule)
		}
	}
	// starts holds the index in run.steps of each script's first step.
	starts, next := make([]int, len(scripts)), r.first
	for i, script := range scripts {
		starts[i], next = next, next+len(script.Steps)
	}
	const batchSize = 64
	return slices.Concat(parallel.Batches(len(scripts), batchSize, func(from, to int) []Finding {
		p := &pass{run: r, index: starts[from] - 1, seen: map[string]bool{}}
		// Most batches fit, and are then allocated once.
		findings := make([]Finding, 0, 2*batchSize)
		for _, script := range scripts[from:to] {
			findings = append(findings, p.checkScript(script, active)...)
		}
		return append([]Finding(nil), findings...)
	})...)
}

// checkScript returns the script's findings, which last until the next call.
func (p *pass) checkScript(script *estimator.Script, active []*Rule) []Finding {
	p.findings, p.script = p.findings[:0], script
	for _, p.Step = range script.Steps {
		p.index++
		for _, p.rule = range active {
			p.rule.check(p)
		}
	}
	p.applyIgnores()
	// An ignore comment that plan needs is in use, so these go only now.
	p.findings = slices.DeleteFunc(p.findings, func(f Finding) bool { return f.slight && !p.config.Live && f.Severity != Error })
	p.dropRepeatedHolds()
	slices.SortStableFunc(p.findings, compareFindings)
	return foldSteps(p.findings)
}

// compareFindings keeps a statement's findings together, the worst first.
func compareFindings(a, b Finding) int {
	start := func(f Finding) int {
		if f.Step == nil {
			return f.Span.Start
		}
		return f.Step.Written().Statement.Span.Start
	}
	if a.Step != nil && b.Step != nil && a.Step != b.Step && start(a) == start(b) {
		return a.Step.Statement.Span.Start - b.Step.Statement.Span.Start
	}
	return cmp.Or(start(a)-start(b), slices.Index(severities, b.Severity)-slices.Index(severities, a.Severity), a.Span.Start-b.Span.Start)
}

// run is what all passes share. They run at the same time, so none may change it.
type run struct {
	config Config
	// steps holds those of every script; the judged ones start at first.
	steps []*estimator.Step
	first int
	// answers keeps what laterWhere has found, by question. It is the one field that passes write to.
	answers sync.Map
	// byTable lists the indexes of the steps on each table, by its id.
	byTable map[int][]int
	// namings is findNamings, run once.
	namings func() map[question][]int
	// unawaited lists the indexes of the steps that leave a mutation running.
	unawaited []int
	// lookingOut lists those of them whose mutation reads a table.
	lookingOut []int
	// awaitedBy holds, for each of those, the index of the first step that waits for it.
	awaitedBy map[*estimator.Step]int
	// newDatabases lists the indexes of the steps that create each database, without IF NOT EXISTS.
	newDatabases map[string][]int
	// lastCreate holds the index of the last step that creates a table at each Keeper path.
	lastCreate map[string]int
	// viewsOn lists the indexes of the steps that make or attach a materialized view, by the bare name of its source.
	viewsOn map[string][]int
	// copiesOf lists the indexes of the forward steps that insert from one table alone, by the id of the table that stores those rows.
	copiesOf map[int][]int
	// copiesIn lists the indexes of the forward steps of each file that insert from a table, whatever else they read.
	copiesIn map[copying][]int
	// lastDrop holds the index of the last forward DROP IF EXISTS of each name in each file.
	lastDrop map[dropping]int
	// newestAtRename holds, by the id of a table, the highest id that had been given when it was last renamed.
	newestAtRename map[int]int
	// deletesFrom has the ids of the tables from which some step removes rows, other than by a TTL.
	deletesFrom map[int]bool
	// history is findHistory, run once.
	history func() (first, stranger int)
}

func newRun(earlier *estimator.Script, scripts []*estimator.Script, config Config) *run {
	r := &run{config: config, newDatabases: map[string][]int{}, byTable: make(map[int][]int, len(scripts)), lastCreate: map[string]int{}, viewsOn: map[string][]int{}, copiesOf: map[int][]int{}, copiesIn: map[copying][]int{}, deletesFrom: map[int]bool{}}
	if earlier != nil {
		r.steps = slices.Clone(earlier.Steps)
	}
	r.first = len(r.steps)
	count := 0
	for _, script := range scripts {
		count += len(script.Steps)
	}
	r.steps = slices.Grow(r.steps, count)
	for _, script := range scripts {
		r.steps = append(r.steps, script.Steps...)
	}
	for i, step := range r.steps {
		r.fileByTable(i, step)
		r.fileBySource(i, step)
		if step.Effect.Mutation && !step.Effect.Waits && !step.Empty() {
			r.fileUnawaited(i, step)
		}
		if step.Result.Fed() && !step.Table.Fed() && step.Statement.Renames == nil {
			r.viewsOn[step.Result.Sources[0].Table] = append(r.viewsOn[step.Result.Sources[0].Table], i)
		}
		if slices.ContainsFunc(step.Effect.Changes, func(c estimator.Change) bool { return removesRows(c) && c.Work != estimator.ApplyTTL }) && !aside(step) {
			r.deletesFrom[step.Table.ID] = true
		}
		if st := step.Statement; st.Kind == parser.CreateDatabase && !st.Guard.Present {
			r.newDatabases[step.Target.Database] = append(r.newDatabases[step.Target.Database], i)
		}
		if creates(step) && step.Result.KeeperPath != "" && !step.Statement.Rollback {
			r.lastCreate[step.Result.KeeperPath] = i
		}
	}
	r.findWaits()
	r.findNames()
	r.history, r.namings = sync.OnceValues(r.findHistory), sync.OnceValue(r.findNamings)
	return r
}

// findNamings lists the indexes of the steps that add a column, or rename one, by its table and its new name.
func (r *run) findNamings() map[question][]int {
	namings := make(map[question][]int, len(r.steps)/2)
	for i, step := range r.steps {
		for _, cmd := range step.Statement.Commands {
			if name := cmp.Or(cmd.NewName, cmd.Name); (cmd.Op == parser.OpAddColumn || cmd.Op == parser.OpRenameColumn) && step.Table.Column(name) == nil && step.Result.Column(name) != nil {
				namings[question{step.Table.ID, name}] = append(namings[question{step.Table.ID, name}], i)
			}
		}
	}
	return namings
}

// fileByTable counts an INSERT through a Distributed table as a step on the local one too.
func (r *run) fileByTable(i int, step *estimator.Step) {
	if id := step.Table.ID; id != 0 {
		r.byTable[id] = append(r.byTable[id], i)
	}
	if step.Statement.Kind == parser.Insert && step.Table.Distributed() {
		if kept := step.Before.Table(step.Writes().Name); kept != nil && kept.ID != step.Table.ID {
			r.byTable[kept.ID] = append(r.byTable[kept.ID], i)
		}
	}
}

func (r *run) fileUnawaited(i int, step *estimator.Step) {
	if r.unawaited = append(r.unawaited, i); hasQuery(step, func(*parser.Query) bool { return true }) {
		r.lookingOut = append(r.lookingOut, i)
	}
}

func (r *run) fileBySource(i int, step *estimator.Step) {
	if step.Statement.Kind != parser.Insert || step.Statement.Query == nil || aside(step) {
		return
	}
	storesNothing := func(read schema.Access) bool {
		t := orUnknown(step.Before.Table(read.Name))
		return t.Kind == schema.View || t.Engine.Name == "Merge"
	}
	if reads := slices.DeleteFunc(step.Reads(), storesNothing); len(reads) > 0 {
		// Only after the step is a table known that no earlier one named.
		if source := step.After.Table(step.After.Storage(reads[0].Name)); source != nil {
			key := copying{step.File, source.ID}
			r.copiesIn[key] = append(r.copiesIn[key], i)
			if len(reads) == 1 {
				r.copiesOf[source.ID] = append(r.copiesOf[source.ID], i)
			}
		}
	}
}

// findNames notes where the forward steps free a name, and where they give one to another table.
func (r *run) findNames() {
	r.lastDrop, r.newestAtRename = map[dropping]int{}, map[int]int{}
	newest := 0
	for i, step := range r.steps {
		if aside(step) {
			continue
		}
		st := step.Statement
		if newest = max(newest, step.Result.ID); (st.Kind == parser.DropTable || st.Kind == parser.DropView) && st.Guard.Present {
			r.lastDrop[dropping{step.File, step.Target}] = i
		}
		for _, pair := range st.Renames {
			for _, name := range []parser.Name{pair.From, pair.To} {
				if t := step.After.Table(step.Session.Resolve(name)); t != nil {
					r.newestAtRename[t.ID] = newest
				}
			}
		}
	}
}

// findWaits relies on a table's mutations running in order: waiting for a later one waits for all.
func (r *run) findWaits() {
	r.awaitedBy = map[*estimator.Step]int{}
	// The forward statements share one track, under nil. Each file's rollbacks have their own.
	open := map[*parser.File][]*estimator.Step{}
	for _, list := range r.byTable {
		clear(open)
		for _, i := range list {
			step := r.steps[i]
			var track *parser.File
			if aside(step) {
				track = step.File
			}
			switch {
			case step.Effect.Mutation && step.Effect.Waits, step.Result.ID == 0 && step.Statement.Kind == parser.DropTable:
				for _, mutation := range open[track] {
					r.awaitedBy[mutation] = i
				}
				delete(open, track)
			case step.Effect.Mutation:
				open[track] = append(open[track], step)
			}
		}
	}
}

func (r *run) enabled(rule *Rule) bool {
	return cmp.Or(r.config.Severity[rule.ID], rule.Severity) != Off && (rule.Group != Live || r.config.Live)
}

// pass is one rule's look at one statement.
type pass struct {
	*estimator.Step
	*run
	rule   *Rule
	script *estimator.Script
	// index is the step's in run.steps.
	index    int
	findings []Finding
	// lastFixed is that of the last file that had a fix.
	lastFixed *layout
	// seen is a set that one check after another clears and uses.
	seen map[string]bool
	// One statement after another fills these.
	uses   []names.Use
	review review
	// flowing has the flows of the step flowsOf.
	flowsOf *estimator.Step
	flowing []flow
}

// report adds a finding. A severity that is left out is the rule's own.
func (p *pass) report(f Finding) {
	f.Rule, f.File, f.Step = p.rule.ID, p.script.File, p.Step
	if p.Step != nil {
		f.File = p.File
	}
	f.Severity = cmp.Or(p.config.Severity[f.Rule], f.Severity, p.rule.Severity)
	if p.rule.Group == Cost && f.Severity != Note && p.cheap() {
		f.Severity, f.Message = Note, f.Message+" (below --allow-rewrite-below)"
	}
	if p.rule.Group == Cost && f.Severity != Note && p.firstInstallation() {
		f.Severity, f.Message = Note, f.Message+" (the run has just made the table)"
	}
	if p.rule.bySize && f.Severity != Error && p.onSmallTable() {
		return
	}
	f.slight = f.slight || p.rule.bySize && p.followsBackfill()
	if slices.Contains(p.config.Allow, f.Rule) {
		f.Severity, f.Allowed = Note, true
	}
	known := secret.Of(f.File)
	f.Message = known.Hide(f.Message)
	for i, a := range f.Advice {
		f.Advice[i] = Advice{known.Hide(a.Text), known.Hide(p.withOwnSettings(a.SQL))}
	}
	p.findings = append(p.findings, f)
}

// reportOnce is for a finding that each branch of a query may give.
func (p *pass) reportOnce(f Finding) {
	for _, other := range slices.Backward(p.findings) {
		if other.Step != p.Step || other.Rule != p.rule.ID {
			break
		} else if other.Message == f.Message {
			return
		}
	}
	p.report(f)
}
