package gate

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"ddlgate/estimator"
	"ddlgate/internal/chtest"
	"ddlgate/internal/cluster"
	"ddlgate/internal/runner"
	"ddlgate/parser"
	"ddlgate/reports"
	"ddlgate/rules"
)

var clusterCases = flag.Int("cluster-migrations", 8, "how many migrations TestGeneratedOnCluster makes up")

const (
	// hang is how long a run of a few statements on a few rows may take.
	hang = 2 * time.Minute
	// lagFor is how long a statement waits before the lagging hosts fetch again. It only decides which faults can show.
	lagFor = 150 * time.Millisecond
)

// TestGeneratedOnCluster applies made-up migrations to a cluster, and holds the rows against those of the same statements on one plain table.
// The cases run in turn, since they share the DDL queue.
func TestGeneratedOnCluster(t *testing.T) {
	c := chtest.SharedCluster(t)
	journal := parser.Name{Database: c.NewDatabase(t), Table: "journal"}
	var seen tally
	for seed := *firstSeed; seed < *firstSeed+*clusterCases; seed++ {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			w := newClusterWorld(uint64(seed))
			migration := w.migration()
			trial := &clusterTrial{clusterSite: newClusterSite(t, c, w), migration: migration, seen: &seen}
			trial.planner = plannerOn(t, c.Nodes[w.host], trial.database).withFolder().withJournal()
			live := &trial.planner.live
			live.JournalTable, live.Project, live.ByPartition = journal, trial.database, w.byPartition
			if w.eachHost {
				live.EachHost = "main"
			}
			for _, host := range w.skipped {
				live.Connection.SkipHosts = append(live.Connection.SkipHosts, c.Nodes[host].Addr())
			}
			trial.check()
		})
	}
	if t.Logf("checked: %v", seen.counts); seen.counts["cases"] >= 8 && seen.counts["equal to the model"] < seen.counts["cases"]/4 {
		t.Error("too few migrations ran to their end for this to show anything")
	}
}

// clusterTrial is one case.
type clusterTrial struct {
	*clusterSite
	planner   planner
	migration []statement
	// ends has the offset in the file at which each statement's text ends.
	ends []int
	seen *tally
	// judged is the plan of the migration as it is applied, and log has what each run printed.
	judged *reports.Report
	log    []string
}

func (c *clusterTrial) failf(format string, args ...any) {
	c.t.Helper()
	c.t.Errorf("%s\nsetup: %s\nmigration:\n%s\n%s", fmt.Sprintf(format, args...), c.world, c.text(), strings.Join(c.log, "\n"))
}

func (c *clusterTrial) text() string {
	var text strings.Builder
	c.ends = nil
	for _, s := range c.migration {
		text.WriteString(c.fillIn(s.sql) + ";\n")
		c.ends = append(c.ends, text.Len())
	}
	return text.String()
}

// at returns the place in the migration of the statement that a step is part of.
func (c *clusterTrial) at(step *estimator.Step) int {
	return slices.IndexFunc(c.ends, func(end int) bool { return step.Written().Statement.Span.Start < end })
}

func (c *clusterTrial) check() {
	c.seen.add("cases")
	c.nameAPart()
	atReturn := c.applyAndRerun()
	if atReturn == nil {
		return
	}
	c.converge()
	hosts := c.readHosts()
	went, err := c.runModel()
	if err != nil {
		// The statement that is made to fail has met no such row on the cluster.
		if len(c.excused()) == 0 {
			c.failf("a. apply has succeeded, but the model fails: %v", err)
		}
		return
	}
	model, err := c.read(3, c.model)
	c.must(err)
	excused, equal := c.excused(), true
	for _, name := range append(hosts, model).names() {
		holders := hosts
		if slices.Contains(c.world.local, name) && !c.world.eachHost {
			holders = hosts[c.world.host:][:1]
		}
		whole, fault := holders.whole(name)
		switch want := model[name]; {
		case fault != "":
		case want == nil:
			fault = "the model has no such table"
		case want.columns != whole.columns:
			fault = fmt.Sprintf("the columns are %s, and not %s", whole.columns, want.columns)
		default:
			fault = cmp.Or(rowDifference(want.merged(), whole.merged()), c.late(name, atReturn, hosts))
		}
		if equal = equal && fault == ""; fault != "" && !excused[name] {
			c.failf("a. apply has succeeded, and no finding says that in %s, %s", name, fault)
			return
		}
	}
	c.seen.add(map[bool]string{true: "equal to the model", false: "different, as a finding says"}[equal])
	if len(excused) == 0 && c.world.skipped == nil {
		c.checkFigures(went)
	} else if len(excused) > 0 && equal {
		c.t.Log("a finding was not borne out:", c.text(), c.log[len(c.log)-1])
	}
}

func (c *clusterTrial) nameAPart() {
	if !strings.Contains(c.migration[0].sql, partName) {
		return
	}
	rows, err := c.query(c.world.host, "SELECT _part, concat('v = ', toString(v), ' AND toYYYYMM(dt) = ', _partition_id) FROM t WHERE toYYYYMM(dt) = 202002 ORDER BY v, _part LIMIT 1")
	c.must(err)
	for i := range c.migration {
		s := &c.migration[i]
		s.sql, s.model = strings.ReplaceAll(s.sql, partName, rows[0][0]), strings.ReplaceAll(s.model, partRows, rows[0][1])
	}
}

// begin runs apply for the first time. A careful operator reads the findings, and starts again with advice in the place of its statement.
func (c *clusterTrial) begin() (result Result, interrupted bool) {
	c.planner.options.FailOn = rules.Warning
	for {
		c.planner.write("1.sql", c.text())
		c.judged = nil
		result, interrupted = c.apply(c.world.interrupt, func(plan *reports.Report) bool {
			return !c.world.careful || !slices.ContainsFunc(plan.Findings, c.follow)
		})
		switch live := &c.planner.live; {
		case result.Exit == Refused:
		case result.Exit == Unchecked && c.judged == nil && live.ByPartition:
			live.ByPartition = false // some statements are refused that way
		default:
			return result, interrupted
		}
	}
}

// clusterAdvice lists the rules whose advice promises the rows that the model has.
var clusterAdvice = append([]string{"sharded-copy", "on-cluster", "repeats-on-replicas", "empty-clone", "blocking-backfill"}, replacing...)

// follow reports whether it has taken the finding's advice.
func (c *clusterTrial) follow(f rules.Finding) bool {
	if f.Step == nil || f.Step.Replaces != nil && f.Rule != "sharded-copy" || !f.Severity.AtLeast(rules.Warning) || !slices.Contains(clusterAdvice, f.Rule) || len(f.Advice) == 0 || f.Advice[0].SQL == "" {
		return false
	}
	at := c.at(f.Step)
	s := &c.migration[at]
	if slices.Contains(s.followed, f.Rule) {
		return false
	}
	var advice, ids []string
	for _, a := range f.Recommended() {
		for _, st := range parser.ParseSQL(a.SQL).Statements {
			switch {
			case strings.HasPrefix(st.SQL, "SELECT DISTINCT _partition_id"):
				if at > 0 || s.followed != nil {
					return false // the list would have to be made in the middle of the run
				}
				rows, err := c.query(c.world.host, st.SQL)
				c.must(err)
				ids = slices.Concat(rows...)
			case strings.Contains(st.SQL, "{id:String}"):
				for _, id := range ids {
					advice = append(advice, strings.ReplaceAll(st.SQL, "{id:String}", "'"+id+"'"))
				}
			default:
				advice = append(advice, st.SQL)
			}
		}
	}
	if advice == nil {
		return false
	}
	start, span := append([]int{0}, c.ends...)[at], f.Step.Written().Statement.Span
	text := c.fillIn(s.sql)
	s.sql, s.followed = text[:span.Start-start]+strings.Join(advice, ";\n")+text[span.End-start:], append(slices.Clip(s.followed), f.Rule)
	// What a rule has advised, it cannot excuse.
	if !strings.Contains(text, ";") {
		s.excuses = without(s.excuses, []string{f.Rule})
	}
	c.seen.add("advice of " + f.Rule)
	return true
}

// apply runs the command once. The lagging hosts fetch only while a statement waits.
func (c *clusterTrial) apply(interrupt int, confirm func(*reports.Report) bool) (result Result, interrupted bool) {
	limited, stop := context.WithTimeout(c.t.Context(), hang)
	defer stop()
	ctx, cancel := context.WithCancel(limited)
	defer cancel()
	began := time.Now()
	keep := func(plan *reports.Report) {
		if c.judged == nil {
			c.judged = new(*plan)
		}
	}
	result, err := Apply(ctx, &c.planner.options, &c.planner.live, &Execution{Confirm: confirm, Approved: keep, Events: func(e runner.Event) {
		switch e.Kind {
		case runner.Started:
			c.lag(true)
			began = time.Now()
		case runner.Waiting:
			if time.Since(began) > lagFor {
				c.lag(false)
			}
		case runner.Reached:
			if interrupt--; interrupt == 0 {
				cancel()
			}
		}
	}})
	if err != nil {
		result, c.log = Result{Exit: Unchecked, Report: &reports.Report{}}, append(c.log, err.Error())
	} else {
		c.log = append(c.log, planned{c.t, result}.String())
	}
	if errors.Is(limited.Err(), context.DeadlineExceeded) {
		c.failf("e. apply hangs")
		c.t.FailNow()
	}
	return result, ctx.Err() != nil
}

// applyAndRerun returns what the hosts have at the moment at which apply succeeds, or nil if it never does.
func (c *clusterTrial) applyAndRerun() hostTables {
	allow := func(*reports.Report) bool { return true }
	result, interrupted := c.begin()
	if c.judged == nil {
		c.seen.add("not begun")
		c.t.Log(c.log[len(c.log)-1])
		return nil
	}
	if interrupted && result.Exit != Approved {
		c.seen.add("interrupted")
		result, _ = c.apply(0, allow)
	}
	if result.Exit == Approved {
		return c.readHosts(c.world.skipped...)
	}
	c.converge()
	before := c.readHosts()
	again, _ := c.apply(0, allow)
	if again.Exit == Approved {
		c.seen.add("done by a rerun")
		c.t.Log(c.text(), c.log[len(c.log)-2])
		return c.readHosts(c.world.skipped...)
	}
	c.seen.add("stopped twice")
	c.t.Log(c.text(), c.log[len(c.log)-2])
	for _, s := range result.Report.Statements {
		if s.Run != nil && s.Run.Code == cluster.CodeUnknownTable && c.migration[c.at(s.Step)].followed != nil {
			c.failf("c. the advice names a table that does not exist")
		}
	}
	if done(again) > done(result) {
		return nil
	}
	c.converge()
	for host, tables := range c.readHosts() {
		for name, now := range tables {
			if fault := rowDifference(cmp.Or(before[host][name], now).merged(), now.merged()); fault != "" {
				c.failf("d. a rerun has stopped at the same statement, but in %s on host %d, %s", name, host, fault)
				return nil
			}
		}
	}
	return nil
}

// done counts the statements and steps that have run to their end.
func done(r Result) (n int) {
	for _, s := range r.Report.Statements {
		if s.Outcome == reports.Done || s.Outcome == reports.AlreadyDone {
			n++
		}
	}
	return n
}

// runModel returns, for each statement, how many rows fewer its first table has afterwards.
func (c *clusterTrial) runModel() (went []int, err error) {
	for _, s := range c.migration {
		was := c.modelCount(s.writes[0])
		if err := c.inModel(s.model); err != nil {
			return nil, err
		}
		went = append(went, was-c.modelCount(s.writes[0]))
	}
	return went, nil
}

// keepsRows matches the warnings of those rules that are only about where rows go, or about a failure.
var keepsRows = regexp.MustCompile("on the one connected shard|may fail on")

// excused has the tables that a statement writes of which a warning says that it misses or repeats rows, and those that their rows then reach.
func (c *clusterTrial) excused() map[string]bool {
	tables := map[string]bool{}
	for at, s := range c.migration {
		if slices.ContainsFunc(s.reads, func(name string) bool { return tables[name] }) || slices.ContainsFunc(c.judged.Findings, func(f rules.Finding) bool {
			return f.Step != nil && c.at(f.Step) == at && f.Severity.AtLeast(rules.Warning) && slices.Contains(s.excuses, f.Rule) && !keepsRows.MatchString(f.Message)
		}) {
			for _, name := range s.writes {
				tables[name] = true
			}
		}
	}
	return tables
}

// late names a host that lacked the effect when apply returned. Only inserted rows may still be on their way to a replica.
func (c *clusterTrial) late(name string, atReturn, converged hostTables) string {
	inserts := c.world.lagging != nil || strings.Contains(c.text(), "SELECT")
	for host, tables := range converged {
		if slices.Contains(c.world.skipped, host) {
			continue
		}
		then, now := cmp.Or(atReturn[host][name], &stored{}), cmp.Or(tables[name], &stored{})
		if then.columns != now.columns || len(without(then.rows, now.rows)) > 0 || !inserts && len(then.rows) != len(now.rows) {
			return fmt.Sprintf("host %d lacked the effect at that moment: it had the columns %s, and %s", host, then.columns, rowDifference(now.rows, then.rows))
		}
	}
	return ""
}

// checkFigures holds the plan's counts against the model's. Other engines than the plain one merge rows as they store them.
func (c *clusterTrial) checkFigures(went []int) {
	for at, s := range c.migration {
		var first *estimator.Step
		sum := &estimator.Estimate{Total: &estimator.Figures{}}
		for _, row := range c.judged.Statements {
			e := row.Step.Estimate
			if c.at(row.Step) != at || e == nil {
				continue
			}
			if first = cmp.Or(first, row.Step); e.Total == nil || e.Table.Table != s.writes[0] || row.Step.Statement.Kind == parser.Insert && e.Precision == estimator.Rough {
				first = nil
				break
			}
			sum.Removal, sum.Total.Rows, sum.Total.RowsAdded = max(sum.Removal, e.Removal), sum.Total.Rows+e.Total.Rows, sum.Total.RowsAdded+e.Total.RowsAdded
			sum.Total.RowsRemoved, sum.Total.RowsCounted = sum.Total.RowsRemoved+e.Total.RowsRemoved, sum.Total.RowsCounted+e.Total.RowsCounted
			if row.Step.Replaces == nil {
				sum = e
			}
		}
		ttl := strings.Contains(s.model, "TTL")
		if first == nil || c.world.engine != "" || s.model == "" || strings.Contains(s.sql, ";") || ttl && first.Replaces != nil {
			continue
		}
		// Where the statement adds rows by other means than an INSERT, it has no figure of them.
		if went[at] < 0 && first.Statement.Kind != parser.Insert && !strings.Contains(s.model, "REPLACE") {
			continue
		}
		if c.seen.add("figures"); wrongRows(first, sum, went[at]) {
			c.failf("b. %q took %d rows, but the estimate has %+v, with precision %d", s.sql, went[at], *sum.Total, sum.Removal)
		}
	}
}
