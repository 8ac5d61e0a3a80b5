package gate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"ddlgate/internal/cluster"
	"ddlgate/internal/cure"
	"ddlgate/internal/health"
	"ddlgate/parser"
	"ddlgate/reports"
	"ddlgate/rules"
	"ddlgate/schema"
)

// warnOfStranded reports whether the statements have left such inserts, and gives the cure. Of each table, it takes the last file that took a name away.
func (r *run) warnOfStranded(ctx context.Context) (found bool) {
	byTable := map[parser.Name][]*reports.Statement{}
	var tables []parser.Name
	fresh := false
	for _, s := range r.report.Statements {
		step := s.Step
		if s.Outcome != reports.Done && s.Outcome != reports.AlreadyDone || !step.StrandsInserts() || !slices.ContainsFunc(step.Before.Writers(step.Target), (*schema.Table).Distributed) {
			continue
		}
		earlier := byTable[step.Target]
		if earlier == nil {
			tables = append(tables, step.Target)
		} else if earlier[0].Step.File.Name != step.File.Name && earlier[0].Outcome != reports.Done {
			earlier = nil
		}
		byTable[step.Target], fresh = append(earlier, s), fresh || s.Outcome == reports.Done
	}
	if tables == nil {
		return false
	}
	hosts, unlisted := r.client.Attended(ctx)
	// After a fresh change, a send may have yet to fail.
	stranded, err := health.Stranded(ctx, r.client, hosts, func(u cluster.Unsent) bool { return fresh || u.Stranded() })
	if err = cmp.Or(err, unlisted); err != nil && fresh {
		r.report.Notices = append(r.report.Notices, fmt.Sprintf("whether Distributed tables can still send their inserts was not checked on %v", r.secrets.Error(err)))
	}
	for _, table := range tables {
		own := slices.DeleteFunc(slices.Clone(stranded), func(u health.Sender) bool {
			return !strings.Contains(strings.ReplaceAll(u.Failure, "`", ""), " "+table.String()+" ")
		})
		if len(own) > 0 {
			r.reportStranded(byTable[table], own)
			found = true
		}
	}
	return found
}

// reportStranded puts the cure under the last of the statements that took names from one table.
func (r *run) reportStranded(statements []*reports.Statement, stranded []health.Sender) {
	var hosts, flushes []string
	for _, u := range stranded {
		hosts, flushes = append(hosts, u.Host), append(flushes, "SYSTEM FLUSH DISTRIBUTED "+u.Table.SQL()+";")
	}
	hosts, flushes = slices.Compact(slices.Sorted(slices.Values(hosts))), slices.Compact(slices.Sorted(slices.Values(flushes)))
	first, last := statements[0].Step, statements[len(statements)-1]
	warning := fmt.Sprintf("inserts for %s are stuck on %s, since they name what is gone. Later ones wait behind them, and their clients see success.", first.Target, strings.Join(hosts, " and "))
	flush := rules.Advice{Text: "Send them. They may include rows of inserts that ended in an error, and that a client has since repeated. Run this on " + strings.Join(hosts, " and ") + ", without ON CLUSTER:", SQL: strings.Join(flushes, "\n")}
	advice := []rules.Advice{{Text: cure.BringBack}, flush}

	var changes []*parser.Command
	for _, s := range statements {
		changes = append(changes, s.Step.Statement.Commands...)
	}
	alter := func(commands string) string {
		on := ""
		if name := last.Step.Cluster(); name != "" {
			on = " ON CLUSTER " + parser.QuoteString(name)
		}
		return "ALTER TABLE " + first.Target.SQL() + on + " " + commands + ";\n"
	}
	if back, defaults, drops := cure.ColumnsBack(first.Table, last.Step.Result, changes); changes != nil && back != "" {
		undo := alter(drops)
		if defaults != "" {
			undo = alter(defaults) + undo
		}
		advice = []rules.Advice{
			{Text: "Let the table take the old names again. This stores nothing under them:", SQL: strings.TrimSpace(alter(back + " SETTINGS alter_sync = 2"))}, flush,
			{Text: "Once that has ended well on each host, take the old names away:", SQL: strings.TrimSpace(undo)},
		}
	}
	said := *cmp.Or(last.Run, &reports.Run{})
	said.Message, said.Advice = warning, advice
	last.Run = r.secrets.hideRun(last.Step, &said)
	r.report.Verdict += "\nurgent: " + warning
}
