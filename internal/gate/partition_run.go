package gate

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"ddlgate/estimator"
	"ddlgate/internal/cluster"
	"ddlgate/internal/journal"
	"ddlgate/internal/runner"
	"ddlgate/parser"
	"ddlgate/reports"
	"ddlgate/rules"
)

func isPartitionStep(name string) bool { return strings.HasPrefix(name, stepPartition) }

// runSteps runs a statement by partition.
func (a *application) runSteps(ctx context.Context, it *item) {
	listed := slices.ContainsFunc(it.planned, func(name string) bool { return isPartitionStep(name) && a.ledger.attempt(it, name).State != "" })
	for i := 0; i < len(a.statements[it]) && a.stopper == nil; i++ {
		s := a.statements[it][i]
		if s.Outcome != reports.NotSubmitted {
			continue
		}
		var err error
		if isPartitionStep(a.ledger.steps[s.Step.Statement]) && !listed {
			listed, err = true, a.listAgain(ctx, it, s)
		}
		if s = a.statements[it][i]; err == nil {
			err = a.recordSteps(it)
		}
		if err != nil {
			a.stop(s, err)
			return
		}
		if id, ok := strings.CutPrefix(a.ledger.steps[s.Step.Statement], stepPartition); ok {
			if paced := a.runner.Pace(ctx, a.task(it, s), id); paced.Outcome != reports.Done {
				a.settle(s, paced)
				return
			}
		}
		a.runOne(ctx, it, s)
	}
	// The steps are on record, so a later run closes the statement if this cannot.
	_ = a.closeSteps(it)
}

// listAgain adds the partitions that have appeared since the plan, as earlier statements of the run may have made them.
// It comes just before the first partition's step, which is the moment at which the plain statement would take effect.
func (a *application) listAgain(ctx context.Context, it *item, first *reports.Statement) error {
	partitions, err := a.runner.Partitions(ctx, a.task(it, first))
	if err != nil || slices.Contains(it.planned, stepPartition) {
		return err
	}
	place := func(name string) int {
		if at := slices.Index(partitionSteps(partitions), name); at >= 0 {
			return at
		}
		return len(partitions)
	}
	start := slices.IndexFunc(it.planned, isPartitionStep)
	end := start
	for end < len(it.planned) && isPartitionStep(it.planned[end]) {
		end++
	}
	steps := slices.Clone(a.statements[it][start:end])
	for _, name := range partitionSteps(partitions) {
		if !slices.Contains(it.planned, name) {
			steps = append(steps, &reports.Statement{Step: a.ledger.makeStep(it, first.Step.Replaces, name), Outcome: reports.NotSubmitted})
			a.notices = append(a.notices, fmt.Sprintf("%s gained a step after it was judged, for the new %s", it.place(), strings.Replace(name, ":", " ", 1)))
		}
	}
	places := map[*reports.Statement]int{}
	for _, s := range steps {
		places[s] = place(a.ledger.steps[s.Step.Statement])
	}
	slices.SortStableFunc(steps, func(x, y *reports.Statement) int { return places[x] - places[y] })
	a.statements[it], it.planned = slices.Replace(a.statements[it], start, end, steps...), nil
	for _, s := range a.statements[it] {
		it.planned = append(it.planned, a.ledger.steps[s.Step.Statement])
	}
	return nil
}

func (a *application) recordSteps(it *item) error {
	if known := a.ledger.attempt(it, ""); known.State == journal.Split && slices.Equal(known.Steps, it.planned) {
		return nil
	}
	t := a.ledger.task(it, it.step)
	return a.journal.Record(journal.Attempt{Key: t.Key, State: journal.Split, Digest: t.Digest, Line: t.Line, Steps: it.planned})
}

// closeSteps records a statement as done once all its steps are.
func (a *application) closeSteps(it *item) error {
	steps := a.ledger.begunSteps(it)
	if steps == nil || slices.ContainsFunc(steps, func(name string) bool { return a.ledger.attempt(it, name).State != journal.Done }) {
		return nil
	}
	t := a.ledger.task(it, it.step)
	return a.journal.Record(journal.Attempt{Key: t.Key, State: journal.Done, Digest: t.Digest, Line: t.Line})
}

// outrunsParts reports whether a statement may lengthen a TTL while the parts keep their old expiry times.
func outrunsParts(step *estimator.Step) bool {
	return !step.MaterializesTTL() && slices.ContainsFunc(step.Statement.Commands, func(c *parser.Command) bool {
		return setsTTL(c) && estimator.ExtendsTTL(step, c) != estimator.NotExtended
	})
}

// noteExpiries reads the parts' expiry times while it can: a run may stop because the server is out of reach.
func (a *application) noteExpiries(ctx context.Context, t runner.Task) {
	if outrunsParts(t.Step) {
		if partitions, err := a.runner.Partitions(ctx, t); err == nil {
			a.expiries[t.Step.Target] = partitions
		}
	}
}

// warnOfExpiry says what is at stake where a run has stopped between a longer TTL and its materialization.
func (a *application) warnOfExpiry(ctx context.Context) {
	left := map[parser.Name][]*reports.Statement{}
	var tables []parser.Name
	for _, s := range a.report.Statements {
		table := s.Step.Target
		switch {
		case outrunsParts(s.Step) && s.Outcome != reports.NotSubmitted:
			// A failure on one host may have been a success on the others.
			if s.Outcome != reports.Failed || slices.ContainsFunc(s.Run.Hosts, func(h reports.HostRun) bool { return h.State != reports.HostFailed }) {
				tables = appendNew(tables, table)
			}
		case slices.Contains(tables, table) && (s.Outcome == reports.NotSubmitted || s.Outcome == reports.Failed || s.Outcome == reports.Unknown) &&
			slices.ContainsFunc(s.Step.Statement.Commands, func(c *parser.Command) bool { return c.Op == parser.OpMaterializeTTL }):
			left[table] = append(left[table], s)
		case left[table] != nil && slices.Contains([]string{stepReset, stepUnset}, a.ledger.steps[s.Step.Statement]):
			left[table] = append(left[table], s)
		}
	}
	for _, table := range tables {
		if steps := left[table]; steps != nil {
			a.warnOfTable(ctx, steps)
		}
	}
}

func (a *application) warnOfTable(ctx context.Context, steps []*reports.Statement) {
	first := steps[0]
	table := first.Step.Target
	partitions, err := a.runner.Partitions(ctx, a.ledger.task(a.ledger.byStatement[first.Step.Statement], first.Step))
	if err != nil {
		partitions = a.expiries[table]
	}
	var sql []string
	for _, s := range steps {
		sql = append(sql, s.SQL()+";")
	}
	if first.Step.Statement.Target.Database == "" {
		sql = slices.Insert(sql, 0, first.Step.File.Redact("USE "+parser.QuoteName(table.Database)+";"))
	}
	awaits := func(p cluster.Partition) bool {
		return !p.Expires.IsZero() && slices.ContainsFunc(steps, func(s *reports.Statement) bool {
			name := a.ledger.steps[s.Step.Statement]
			return name == "" || name == stepPartition || name == stepPartition+p.ID
		})
	}
	when := "When the first of them expires could not be read: see delete_ttl_info_max in system.parts."
	if i := slices.IndexFunc(partitions, awaits); i >= 0 {
		p := partitions[i]
		in := "that is any moment now"
		if wait := p.Expires.Sub(a.client.Server.Now()); wait > time.Minute {
			in = "in " + strings.TrimSuffix(wait.Round(time.Minute).String(), "0s")
		}
		when = fmt.Sprintf("The first part will be dropped at %s (%s), in the partition %s.", p.Expires.Format("2006-01-02 15:04:05 UTC"), in, p.ID)
	}
	warning := first.Step.File.Redact(fmt.Sprintf("%s has its new TTL, but its parts still expire by the old one. %s", table, when))
	if first.Run == nil || first.Run.Message == "" {
		first.Run = &reports.Run{Message: "rows may be lost unless this runs in time"}
	}
	first.Run.Advice = append(first.Run.Advice, rules.Advice{Text: warning + " Before then, run the same command again, or:", SQL: strings.Join(sql, "\n")})
	a.report.Verdict += "\nurgent: " + warning
}
