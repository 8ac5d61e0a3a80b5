package rules

import (
	"iter"
	"slices"
	"sort"
	"sync"

	"ddlgate/estimator"
	"ddlgate/schema"
)

// mostLookedAt bounds a search for a reason to be quiet, so that a long history stays cheap. Beyond it, the finding stands.
const mostLookedAt = 32

// question is something that rules ask of the steps on a table.
type question struct {
	table int
	name  string
}

// laterWhere is like later, for the steps that pass a test. The test may look only at its step, and the name stands for it:
// a long history is searched once, and not again for each of its statements.
func (p *pass) laterWhere(t *schema.Table, name string, test func(*estimator.Step) bool) iter.Seq[*estimator.Step] {
	return func(yield func(*estimator.Step) bool) {
		list := p.candidates(t, name, test)
		for _, i := range list[sort.SearchInts(list, p.index+1):] {
			if step := p.steps[i]; sameTrack(p.Step, step) && test(step) && !yield(step) {
				return
			}
		}
	}
}

// candidates lists the indexes of steps on the table, among which are all that pass the test.
func (p *pass) candidates(t *schema.Table, name string, test func(*estimator.Step) bool) []int {
	const short = 32
	all := p.byTable[t.ID]
	if len(all) > short {
		answer, _ := p.answers.LoadOrStore(question{t.ID, name}, sync.OnceValue(func() []int {
			return slices.DeleteFunc(slices.Clone(all), func(i int) bool { return !test(p.steps[i]) })
		}))
		if passing, ok := answer.(func() []int); ok {
			return passing()
		}
	}
	return all
}

// anyLater reports whether laterWhere yields a step.
func (p *pass) anyLater(t *schema.Table, name string, test func(*estimator.Step) bool) bool {
	for range p.laterWhere(t, name, test) {
		return true
	}
	return false
}
