package reports

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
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
	// client prints this just before the steps run.
	withOutcomes = withOutcomes && slices.ContainsFunc(steps, func(s *Statement) bool { return s.Outcome != NotSubmitted })
	for at := 0; at < len(steps); at++ {
		s := steps[at]
		if t.put("   | ", plain.Shorten(s.SQL(), 400), ";"); withOutcomes && s.Outcome != "" {
			t.put(" -- ", string(s.Outcome))
		}
		t.put("\n")
		if alike := countAlike(steps[at:]); alike > 2 && !t.options.Verbose {
			fmt.Fprintf(t, "   | -- and %d more like it, which --verbose prints\n", alike-1)
			at += alike - 1
		}
	}
	if largest := largestOf(steps); largest != nil && !t.options.Verbose {
		t.aside("  ", "cost of the largest step", costLine(largest))
	}
	if total := totalOf(steps); total != nil {
		t.aside("  ", "cost of all steps", costLine(&estimator.Step{File: steps[0].Step.File, Estimate: total}))
	}
	t.put("\n")
}

// countAlike counts the steps, from the first on, that differ only in their partition, and have ended alike.
func countAlike(steps []*Statement) (n int) {
	kind, _, split := strings.Cut(steps[0].Step.Name, ":")
	for split && n < len(steps) && strings.HasPrefix(steps[n].Step.Name, kind+":") && steps[n].Outcome == steps[0].Outcome {
		n++
	}
	return n
}

// largestOf returns the step that writes the most on one host, or else removes the most, or one whose cost is not known.
func largestOf(steps []*Statement) (largest *estimator.Step) {
	var most *estimator.Figures
	for _, s := range steps {
		if s.Step.Estimate == nil || s.Step.Empty() {
			continue
		}
		busiest := s.Step.Estimate.Busiest()
		if busiest == nil {
			return s.Step
		}
		if f := busiest.Figures; largest == nil || cmp.Or(cmp.Compare(f.WriteBytes, most.WriteBytes), cmp.Compare(f.RowsRemoved, most.RowsRemoved)) > 0 {
			largest, most = s.Step, f
		}
	}
	return largest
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
		for _, h := range e.Hosts {
			if h.Figures != nil && h.Figures.Parts > 0 {
				sum.Hosts = append(sum.Hosts, estimator.HostEstimate{Host: &estimator.Host{}, Shard: h.Shard, Figures: h.Figures})
			}
		}
		f := sum.Total
		f.Parts, f.WriteBytes, f.RowsRemoved = f.Parts+e.Total.Parts, f.WriteBytes+e.Total.WriteBytes, f.RowsRemoved+e.Total.RowsRemoved
		f.TableRows, duration = max(f.TableRows, e.Total.TableRows), duration+e.Duration()
		sum.Shards, sum.Precision, sum.Removal = max(sum.Shards, e.Shards), max(sum.Precision, e.Precision), max(sum.Removal, e.Removal)
	}
	if sized < 2 {
		return nil
	}
	sum.Hosts = append(sum.Hosts, estimator.HostEstimate{Host: &estimator.Host{}, Duration: duration})
	return sum
}
