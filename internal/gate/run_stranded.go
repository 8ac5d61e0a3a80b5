package gate

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"ddlgate/internal/cluster"
	"ddlgate/internal/cure"
	"ddlgate/parser"
	"ddlgate/reports"
	"ddlgate/rules"
	"ddlgate/schema"
)

// An insert that a Distributed table has yet to send fails for ever once its column or table is gone, and later ones wait behind it.

const (
	// strandedFor is how long such files must stay without one being sent. A swap takes a name away only for a moment.
	strandedFor = 5 * time.Second
	sendPoll    = 150 * time.Millisecond
)

// sender is one Distributed table's queue for one shard.
type sender struct{ host, path string }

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
	stranded, err := r.findStranded(ctx, fresh)
	if err != nil && fresh {
		r.report.Notices = append(r.report.Notices, fmt.Sprintf("whether Distributed tables can still send their inserts was not checked on %v", r.secrets.Error(err)))
	}
	for _, table := range tables {
		own := maps.Clone(stranded)
		maps.DeleteFunc(own, func(_ sender, u cluster.Unsent) bool {
			return !strings.Contains(strings.ReplaceAll(u.Failure, "`", ""), " "+table.String()+" ")
		})
		if len(own) > 0 {
			r.reportStranded(byTable[table], own)
			found = true
		}
	}
	return found
}

// findStranded watches each queue that has files, until it sends one or the time is up. After a fresh change, one may have yet to fail.
func (r *run) findStranded(ctx context.Context, fresh bool) (map[sender]cluster.Unsent, error) {
	hosts, err := r.client.Attended(ctx)
	var still map[sender]cluster.Unsent
	for began := time.Now(); ctx.Err() == nil; time.Sleep(sendPoll) {
		now := map[sender]cluster.Unsent{}
		for _, answer := range r.client.UnsentInserts(ctx, hosts) {
			if answer.Err != nil {
				err = answer.Err
			}
			for _, u := range answer.Items {
				key := sender{answer.Host.Address(), u.Path}
				if earlier, watched := still[key]; u.Files > 0 && (still == nil && (fresh || u.Stranded()) || watched && u.Files >= earlier.Files) {
					now[key] = u
				}
			}
		}
		if still = now; len(still) == 0 || time.Since(began) > strandedFor {
			maps.DeleteFunc(still, func(_ sender, u cluster.Unsent) bool { return !u.Stranded() })
			return still, err
		}
	}
	return nil, context.Cause(ctx)
}

// reportStranded puts the cure under the last of the statements that took names from one table.
func (r *run) reportStranded(statements []*reports.Statement, stranded map[sender]cluster.Unsent) {
	var hosts, flushes []string
	for key, u := range stranded {
		hosts, flushes = append(hosts, key.host), append(flushes, "SYSTEM FLUSH DISTRIBUTED "+u.Table.SQL()+";")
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
