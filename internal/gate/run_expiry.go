package gate

import (
	"context"
	"slices"
	"strings"

	"ddlgate/internal/classify"

	"ddlgate/estimator"
	"ddlgate/internal/cluster"
	"ddlgate/internal/distinct"
	"ddlgate/internal/runner"
	"ddlgate/internal/split"
	"ddlgate/parser"
	"ddlgate/reports"
	"ddlgate/rules"
)

// outrunsParts reports whether a statement may lengthen a TTL while the parts keep their old expiry times.
func outrunsParts(step *estimator.Step) bool {
	return !step.MaterializesTTL() && slices.ContainsFunc(step.Statement.Commands, func(c *parser.Command) bool {
		return classify.SetsTTL(c) && estimator.ExtendsTTL(step, c) != estimator.NotExtended
	})
}

// noteExpiries reads the parts' expiry times while it can: a run may stop because the server is out of reach.
func (r *run) noteExpiries(ctx context.Context, t runner.Task) {
	if outrunsParts(t.Step) {
		if partitions, err := r.runner.Partitions(ctx, t); err == nil {
			r.expiries[t.Step.Target] = partitions
		}
	}
}

// warnOfExpiry says what is at stake where a run has stopped between a longer TTL and its materialization.
func (r *run) warnOfExpiry(ctx context.Context) {
	left := map[parser.Name][]*reports.Statement{}
	var tables []parser.Name
	for _, s := range r.report.Statements {
		table := s.Step.Target
		switch {
		case outrunsParts(s.Step) && s.Outcome != reports.NotSubmitted:
			// A failure on one host may have been a success on the others.
			if s.Outcome != reports.Failed || slices.ContainsFunc(s.Run.Hosts, func(h reports.HostRun) bool { return h.State != reports.HostFailed }) {
				tables = distinct.Append(tables, table)
			}
		case slices.Contains(tables, table) && (s.Outcome == reports.NotSubmitted || s.Outcome == reports.Failed || s.Outcome == reports.Unknown) &&
			slices.ContainsFunc(s.Step.Statement.Commands, func(c *parser.Command) bool { return c.Op == parser.OpMaterializeTTL }):
			left[table] = append(left[table], s)
		case left[table] != nil && split.RestoresSetting(s.Step.Name):
			left[table] = append(left[table], s)
		}
	}
	for _, table := range tables {
		if steps := left[table]; steps != nil {
			r.warnOfTable(ctx, steps)
		}
	}
}

func (r *run) warnOfTable(ctx context.Context, steps []*reports.Statement) {
	first := steps[0]
	table := first.Step.Target
	partitions, err := r.runner.Partitions(ctx, r.task(r.work.Of(first.Step), first.Step))
	if err != nil {
		partitions = r.expiries[table]
	}
	var sql []string
	for _, s := range steps {
		sql = append(sql, s.SQL()+";")
	}
	if first.Step.Statement.Target.Database == "" {
		sql = slices.Insert(sql, 0, "USE "+parser.QuoteName(table.Database)+";")
	}
	awaits := func(p cluster.Partition) bool {
		return !p.Expires.IsZero() && slices.ContainsFunc(steps, func(s *reports.Statement) bool {
			id, _ := split.PartitionOf(s.Step.Name)
			return id == "" || id == p.ID
		})
	}
	partitions = slices.DeleteFunc(slices.Clone(partitions), func(p cluster.Partition) bool { return !awaits(p) })
	warning := runner.ExpiryWarning(table, partitions, r.client.Server.Now())
	if first.Run == nil || first.Run.Message == "" {
		first.Run = &reports.Run{Message: "rows may be lost unless this runs in time"}
	}
	way := " Before then, run the same command again, or:"
	if first.Outcome == reports.Unknown {
		way = " Before then, settle the statement as said above, or run:"
	}
	first.Run.Advice = append(first.Run.Advice, rules.Advice{Text: warning + way, SQL: strings.Join(sql, "\n")})
	r.report.Verdict += "\nurgent: " + warning
}
