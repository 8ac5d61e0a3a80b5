package rules

import (
	"iter"
	"slices"
	"sort"

	"ddlgate/estimator"
	"ddlgate/parser"
	"ddlgate/schema"
)

// This file answers what a rule asks about the statements around its own.

// costly reports whether the target may hold parts that are worth worrying about.
func (p *pass) costly() bool { return p.Table.MayHaveParts() && !p.Empty() && !p.refusedByView() }

// mayHoldRows is false for a table that the run has made, unless it has filled it too.
func (p *pass) mayHoldRows(t *schema.Table) bool { return !p.Session.Empty(p.storage(t.Name)) }

// storage returns the table that keeps the rows of a name. Where that is unknown, nothing is known of the result.
func (p *pass) storage(name parser.Name) *schema.Table {
	if t := p.Before.Table(p.Before.Storage(name)); t != nil {
		return t
	}
	return unknownTable
}

var unknownTable = &schema.Table{}

// firstStep is false for the later steps of a divided statement, so that a finding on all of it is made once.
func (p *pass) firstStep() bool {
	return p.Replaces == nil || p.index == 0 || p.steps[p.index-1].Written().Statement != p.Replaces.Statement
}

func (p *pass) unpartitioned() bool {
	return p.Table.KeysKnown && len(p.Table.PartitionBy.Members()) == 0
}

// changes yields the statement's changes of these kinds.
func (p *pass) changes(works ...estimator.Work) iter.Seq[*estimator.Change] {
	return func(yield func(*estimator.Change) bool) {
		for i := range p.Effect.Changes {
			if c := &p.Effect.Changes[i]; slices.Contains(works, c.Work) && !yield(c) {
				return
			}
		}
	}
}

// inPartition reports whether the command names one partition. PARTITION ALL does not.
func inPartition(cmd *parser.Command) bool { return cmd.Partition != nil && cmd.Partition.Value != nil }

// creates reports whether a step makes a new table, which IF NOT EXISTS may not.
func creates(s *estimator.Step) bool {
	return s.Statement.Definition != nil && s.Result.Defined && s.Result.ID != s.Table.ID
}

func aside(s *estimator.Step) bool { return s.Statement.Rollback || s.Statement.Alternative }

// sameTrack reports whether two steps both run: rollbacks run only with the others of their file.
func sameTrack(a, b *estimator.Step) bool {
	return aside(a) == aside(b) && (!aside(a) || a.File == b.File)
}

// sameRun reports whether the earlier step at index i may still be at work when this one starts.
func (p *pass) sameRun(i int) bool {
	return p.steps[i].File == p.File || p.config.OneRun && i >= p.first
}

// later yields the following steps on the table, in any of the judged files.
func (p *pass) later(t *schema.Table) iter.Seq[*estimator.Step] {
	return func(yield func(*estimator.Step) bool) {
		list := p.byTable[t.ID]
		for _, i := range list[sort.SearchInts(list, p.index+1):] {
			if sameTrack(p.Step, p.steps[i]) && !yield(p.steps[i]) {
				return
			}
		}
	}
}

// earlier yields the run's preceding steps on the table, the nearest first.
func (p *pass) earlier(t *schema.Table) iter.Seq[*estimator.Step] {
	return p.backward(p.byTable[t.ID])
}

func (p *pass) backward(list []int) iter.Seq[*estimator.Step] {
	return func(yield func(*estimator.Step) bool) {
		for _, i := range slices.Backward(list[:sort.SearchInts(list, p.index)]) {
			if !p.sameRun(i) || sameTrack(p.Step, p.steps[i]) && !yield(p.steps[i]) {
				return
			}
		}
	}
}

// running yields the run's earlier steps whose mutations nothing has waited for, the nearest first.
func (p *pass) running() iter.Seq[*estimator.Step] { return p.runningAmong(p.unawaited) }

func (p *pass) runningAmong(list []int) iter.Seq[*estimator.Step] {
	return func(yield func(*estimator.Step) bool) {
		if p.config.Waits {
			return
		}
		for step := range p.backward(list) {
			if by, awaited := p.awaitedBy[step]; (!awaited || by >= p.index) && !yield(step) {
				return
			}
		}
	}
}

// endOf returns the schema after the last of the steps that runs along with this one.
func (p *pass) endOf(steps []*estimator.Step) schema.Snapshot {
	if aside(p.Step) {
		last := p.index
		for last+1 < len(p.steps) && sameTrack(p.Step, p.steps[last+1]) {
			last++
		}
		return p.steps[last].After
	}
	for _, step := range slices.Backward(steps) {
		if !aside(step) {
			return step.After
		}
	}
	return p.After
}

// refused reports whether a rule has already refused the statement. No advice may then offer it back.
func (p *pass) refused() bool {
	for _, f := range slices.Backward(p.findings) {
		if f.Step != p.Step {
			break
		}
		if f.Severity == Error {
			return true
		}
	}
	return false
}

// reported returns the last finding of a rule on this statement, or nil.
func (p *pass) reported(rule *Rule) *Finding {
	for i := len(p.findings) - 1; i >= 0 && p.findings[i].Step == p.Step; i-- {
		if p.findings[i].Rule == rule.ID {
			return &p.findings[i]
		}
	}
	return nil
}

// where names another statement's place, for a message.
func (p *pass) where(step *estimator.Step) string {
	return place(step.File, step.Statement.Span.Start, p.File)
}
