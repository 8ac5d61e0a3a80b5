package reports

import (
	"fmt"
	"time"

	"github.com/fatih/color"

	"ddlgate/estimator"
	"ddlgate/internal/plain"
)

// steps lists what runs in place of each statement that goes by partition.
func (t *textWriter) steps(statements []*Statement, withOutcomes bool) {
	for rest := statements; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].Step.Written().Statement == rest[0].Step.Written().Statement {
			n++
		}
		if rest[0].Step.Replaces != nil {
			t.stepsOfOne(rest[:n], withOutcomes)
		}
		rest = rest[n:]
	}
}

func (t *textWriter) stepsOfOne(steps []*Statement, withOutcomes bool) {
	file, line := steps[0].Place()
	fmt.Fprintf(t, "%s %s:%d runs as\n", t.paint("steps:", color.Bold), plain.Line(file), line)
	for _, s := range steps {
		t.put("   | ", plain.Shorten(s.SQL(), 400), ";")
		if withOutcomes && s.Outcome != "" {
			t.put(" -- ", string(s.Outcome), "\n")
			continue
		}
		t.put("\n")
		if s.Step.Estimate != nil && !t.options.Verbose && !s.Step.Empty() {
			t.cost("  ", s.Step)
		}
	}
	if total := totalOf(steps); total != nil {
		t.aside("  ", "cost of all steps", costLine(&estimator.Step{File: steps[0].Step.File, Estimate: total}))
	}
	t.put("\n")
}

// totalOf adds up the steps' estimates. It is nil where one has no total, or there is nothing to add up.
func totalOf(steps []*Statement) *estimator.Estimate {
	sum, sized := &estimator.Estimate{Total: &estimator.Figures{}}, 0
	var duration time.Duration
	for _, s := range steps {
		e := s.Step.Estimate
		if e == nil {
			continue
		}
		if sized++; e.Total == nil || e.Precision == estimator.Unknown {
			return nil
		}
		f := sum.Total
		f.Parts, f.WriteBytes, f.RowsRemoved = f.Parts+e.Total.Parts, f.WriteBytes+e.Total.WriteBytes, f.RowsRemoved+e.Total.RowsRemoved
		f.TableRows, duration = max(f.TableRows, e.Total.TableRows), duration+e.Duration()
		sum.Shards, sum.Precision, sum.Removal = max(sum.Shards, e.Shards), max(sum.Precision, e.Precision), max(sum.Removal, e.Removal)
	}
	if sized < 2 {
		return nil
	}
	sum.Hosts = []estimator.HostEstimate{{Host: &estimator.Host{}, Duration: duration}}
	return sum
}
