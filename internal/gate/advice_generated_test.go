package gate

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"ddlgate/estimator"
	"ddlgate/internal/chtest"
	"ddlgate/parser"
	"ddlgate/reports"
	"ddlgate/rules"
	"ddlgate/schema"
)

var adviceCases = flag.Int("advice", 0, "how many statements TestGeneratedAdvice makes up, in place of the suite's share")

// TestGeneratedAdvice follows every piece of advice on made-up statements, and holds the result against what the statement asks for.
func TestGeneratedAdvice(t *testing.T) {
	var seen tally
	t.Cleanup(func() {
		if t.Logf("checked: %v", seen.counts); *adviceCases == 0 && seen.counts["cases"] == len(adviceShare()) {
			wantEveryRule(t, seen.counts)
		}
	})
	seeds := adviceShare()
	if *adviceCases > 0 {
		seeds = nil
		for i := range *adviceCases {
			seeds = append(seeds, *firstSeed+i)
		}
	}
	for _, seed := range seeds {
		at, e, partition := crossing(seed)
		t.Run(fmt.Sprint(seed, "-", requests[at].name), func(t *testing.T) {
			t.Parallel()
			w := newStock(uint64(seed), e, partition)
			c := &hearing{t: t, stock: w, request: requests[at].make(w), seen: &seen}
			c.check()
		})
	}
}

// crossing takes seeds in a row through every combination of a request, an engine and a partition key.
func crossing(seed int) (request int, e engine, partition string) {
	round, at := seed/len(requests), seed%len(requests)
	return at, engines[(round+at)%len(engines)], partitionKeys[(round/len(engines)+round+2*at)%len(partitionKeys)]
}

// adviceShare has a seed for each request. It also rebuilds a table of each engine with versions in several partitions, for a new type or a new key.
func adviceShare() (seeds []int) {
	for seed := range len(requests) * len(engines) * len(partitionKeys) {
		at, e, partition := crossing(seed)
		rebuild := map[bool]string{true: "key-order", false: "key-type"}[e.is("Replacing") && !strings.Contains(e.clause, "gone")]
		if seed < len(requests) || requests[at].name == rebuild && partition == byMonth {
			seeds = append(seeds, seed)
		}
	}
	return seeds
}

// outOfReach has the rules whose advice no case follows.
var outOfReach = []string{
	// These need a cluster. TestGeneratedOnCluster follows the first four.
	"sharded-copy", "repeats-on-replicas", "empty-clone", "on-cluster",
	"holds-queue", "stalls-queue", "consecutive-alters", "distributed-target", "distributed-drift", "unreplicated-engine", "shared-keeper-path", "unsent-inserts",
	// These need a large table or a server in trouble, and have tests of their own.
	"mass-removal", "disk-space", "drop-size-limit", "mutation-backlog", "unfinished-alter",
	// This one keeps what the statement would change, and has a test of its own.
	"recomputed-column",
	// These print SQL that reads and writes no rows.
	"server-refuses", "schema-mismatch", "breaks-view", "not-idempotent",
}

// wantEveryRule fails for a rule that may print more than a query, and whose advice was never followed.
// The fixtures show what the rules print that need no server.
func wantEveryRule(t *testing.T, followed map[string]int) {
	for _, rule := range rules.All() {
		prints := rule.Group == rules.Live
		fixture, _ := os.ReadFile("../../testdata/rules/" + rule.ID + ".sql") // a rule on folders has none
		for _, history := range append(strings.Split(string(fixture), "\n-- history"), rule.Given+"\n-- file\n"+rule.Bad) {
			for _, f := range lintTexts(rules.Config{Severity: map[string]rules.Severity{rule.ID: rules.Warning}}, strings.Split("--"+history, "\n-- file")...) {
				prints = prints || f.Rule == rule.ID && slices.ContainsFunc(f.Advice, func(a rules.Advice) bool { return !onlyReads(a.SQL) })
			}
		}
		if prints && followed[rule.ID] == 0 && !slices.Contains(outOfReach, rule.ID) {
			t.Errorf("no case follows the advice of %s", rule.ID)
		}
	}
}

func onlyReads(sql string) bool {
	return !slices.ContainsFunc(parser.ParseSQL(sql).Statements, func(st *parser.Statement) bool { return st.Kind != parser.Select })
}

func lintTexts(config rules.Config, files ...string) []rules.Finding {
	s := schema.New()
	var scripts []*estimator.Script
	for i, text := range files {
		scripts = append(scripts, estimator.Replay(s, parser.Parse(fmt.Sprint(i+1, ".sql"), []byte(text), parser.Options{}), schema.NewSession("", nil)))
	}
	return rules.Check(nil, scripts, config)
}

// hearing is one case.
type hearing struct {
	t *testing.T
	*stock
	request
	seen     *tally
	findings []rules.Finding
	// database is the one that the plan saw, which advice may name.
	database string
	// outcomes keeps what the statement gives, by the SQL that was run.
	outcomes map[string]readings
}

// course is one thing that a finding offers: a piece of advice, and those that go on from it.
type course struct {
	rule, text, sql string
	// before and after are the ALTER's other commands, where the advice says to keep them.
	before, after string
}

func (c course) says(phrase string) bool { return strings.Contains(c.text, phrase) }

func coursesOf(f rules.Finding) (all []course) {
	for i, a := range f.Advice {
		if n := len(all) - 1; i > 0 && (i < len(f.Recommended()) || strings.HasPrefix(a.Text, "once ")) {
			all[n].text, all[n].sql = all[n].text+"\n"+a.Text, all[n].sql+"\n"+a.SQL
		} else {
			all = append(all, course{rule: f.Rule, text: a.Text, sql: a.SQL})
		}
	}
	for i := range all {
		if !all[i].says("replaces only that command") {
			continue
		}
		for _, cmd := range f.Step.Statement.Commands {
			if sql := "ALTER TABLE t " + f.File.Text(cmd.Span) + ";\n"; cmd.Span.End <= f.Span.Start {
				all[i].before += sql
			} else if cmd.Span.Start >= f.Span.End {
				all[i].after += sql
			}
		}
	}
	return all
}

// prepares reports whether the statement is to run after the advice, and not in its place.
func (c course) prepares() bool {
	return slices.Contains([]string{"revives-rows", "projection-delete", "ttl-drop-parts", "unstable-default"}, c.rule) || c.says("store them first")
}

func (c *hearing) newSite() *site {
	s := newSite(c.t, c.setup())
	s.lastID = arrivals
	return s
}

func (c *hearing) check() {
	c.seen.add("cases")
	first := c.newSite()
	planner := first.planner
	planner.live.Limits.MaxRewrite = new(uint64(1)) // so that rewrite-budget gives its advice too
	c.database, c.outcomes = first.database, map[string]readings{}
	offline := slices.DeleteFunc(lintTexts(rules.Config{}, strings.Join(c.setup(), ";\n"), c.sql), func(f rules.Finding) bool { return f.File.Name != "2.sql" })
	c.findings = slices.Concat(planner.plan(c.sql).Report.Findings, offline)

	var courses []course
	divides := strings.Contains(c.sql, " TTL ")
	for _, f := range c.findings {
		if f.Rule == "recomputed-column" {
			continue // its advice is meant to give other values than the statement
		}
		for _, next := range coursesOf(f) {
			if divides = divides || next.says("--by-partition"); strings.TrimSpace(next.sql) == "" || c.intent != nil && next.before+next.after != "" {
				continue
			}
			if c.seen.add(f.Rule); !slices.ContainsFunc(courses, func(o course) bool { return o.sql == next.sql }) {
				courses = append(courses, next)
			}
		}
	}
	// What changes no row needs no database of its own.
	courses = slices.DeleteFunc(courses, func(next course) bool {
		harmless := onlyReads(next.sql) || strings.Contains(next.sql, " FREEZE ")
		if harmless {
			if err := first.follow(strings.Replace(next.sql, "before_", first.database, 1), c.database, nil); err != nil {
				c.failf(next, "it fails: %v", err)
			}
		}
		return harmless
	})
	if divides && c.means == "" && c.intent == nil {
		courses = append(courses, course{rule: inSteps, text: "expired rows may stay until a merge"})
	}
	for i, next := range courses {
		if i > 0 {
			first = c.newSite()
		}
		c.try(next, first)
	}
}

// inSteps stands for the advice to pass the flag. Its text is what the manual says, and the notices of the run.
const inSteps = "--by-partition"

func (c *hearing) failf(advice course, format string, args ...any) {
	c.t.Helper()
	c.t.Errorf("%s: %s\nstatement: %s\nadvice: %s\n%s\nsetup:\n  %s", advice.rule, fmt.Sprintf(format, args...), c.sql, advice.text, advice.sql, strings.Join(c.setup(), ";\n  "))
}

// try follows a course, and compares what it leaves with what was asked for.
func (c *hearing) try(advice course, s *site) {
	in := c.intent
	if advice.rule == "revives-rows" {
		_, where, _ := strings.Cut(c.sql, " WHERE ")
		if c.means != "" || strings.Contains(c.sql, "UPDATE") {
			return // the statement is refused, or does more
		}
		in = &intent{next: c.shape, kept: "NOT ifNull(" + where + ", 0)"}
	}
	var want readings
	if in != nil {
		s.exec("SYSTEM STOP TTL MERGES t")
		want = c.intended(s, in, advice)
	}
	if advice.says("create t_new") {
		s.exec(in.next.create("t_new") + "; SYSTEM STOP TTL MERGES t_new")
	}
	if !c.carryOut(&advice, s) {
		return
	}
	if in == nil {
		want = c.outcome(advice)
	}
	c.seen.add("followed")
	if n, rest := len(s.arrived), fmt.Sprint(" FROM t WHERE id = ", arrivals, " SETTINGS final = 1"); n > 0 &&
		(s.count("SELECT sum(n)"+rest) != n || c.is("Aggregating") && s.count("SELECT max(s)"+rest) != s.lastID) {
		c.failf(advice, "it loses, doubles or overwrites the rows that arrive meanwhile")
	}
	got := c.read(s, in, advice)
	for _, name := range slices.Sorted(maps.Keys(want)) {
		if !slices.Equal(got[name], want[name]) && !c.stated(advice, name) {
			only := func(a, b []string) string {
				return strings.Join(slices.DeleteFunc(slices.Clone(a), func(row string) bool { return slices.Contains(b, row) }), "\n  ")
			}
			c.failf(advice, "%s has %d rows for %d, and differs by\n  %s\nin place of\n  %s", name, len(got[name]), len(want[name]), only(got[name], want[name]), only(want[name], got[name]))
			return
		}
	}
}

// carryOut puts advice before the gate and runs it. It is false where there is nothing to compare.
func (c *hearing) carryOut(given *course, s *site) bool {
	advice := *given
	if advice.rule == inSteps {
		p := s.planner
		p.live.ByPartition, p.options.Texts = true, []Text{{Name: "<query>", SQL: []byte(c.sql)}}
		result, err := Apply(c.t.Context(), &p.options, &p.live, &Execution{Confirm: func(*reports.Report) bool { return true }})
		if err != nil && !strings.Contains(err.Error(), "cannot run --by-partition") || err == nil && result.Exit != Approved {
			c.failf(advice, "it ends with %d: %v", result.Exit, err)
		}
		if err == nil {
			given.text += "\n" + strings.Join(result.Report.Notices, "\n")
		}
		return err == nil && result.Exit == Approved
	}
	script := advice.before + strings.ReplaceAll(advice.sql, c.database+".", "") + "\n" + advice.after
	if advice.prepares() {
		script += "\n" + c.sql
	}
	for _, f := range s.plan(strings.ReplaceAll(script, "{id:String}", "'"+strings.Replace(c.onePartition(), "tuple()", "all", 1)+"'")).Report.Findings {
		// The statement's other faults have their own findings, and their own advice.
		// Nor does a mutation race with the next statement, since each is waited for, as apply does.
		inherited := f.Rule == "mutation-race" || (f.Rule != advice.rule || advice.before+advice.after != "") && slices.ContainsFunc(c.findings, func(o rules.Finding) bool { return o.Rule == f.Rule && o.Severity == rules.Error })
		if f.Severity == rules.Error && !inherited && !advice.says("--allow "+f.Rule) {
			c.failf(advice, "%s refuses it: %s", f.Rule, f.Message)
		}
	}
	var meanwhile func()
	// A view that is filled anew is said to need a limit, and a table that is made of a query has no inserts yet.
	if copies := regexp.MustCompile(`INSERT INTO t\b|EXCHANGE|RENAME COLUMN`); copies.MatchString(script) && !advice.says("pause") {
		meanwhile = func() {
			s.lastID++
			if s.run(fmt.Sprintf("INSERT INTO t (id, at, n, sign, s) VALUES (%d, '%s', 1, 1, '%d')", arrivals, day(0), s.lastID)) == nil {
				s.arrived = append(s.arrived, fmt.Sprint(s.lastID))
			}
		}
	}
	if err := s.follow(script, c.database, meanwhile); err != nil {
		c.failf(advice, "it fails: %v", err)
		return false
	}
	return true
}

// readings has the sorted rows that each way of looking at a database gives.
type readings map[string][]string

// The ways of reading t. Each is read again once the table is merged.
const (
	asStored     = "t"
	byPartitions = "t FINAL within partitions"
	asShown      = "t FINAL"
	onceMerged   = ", once merged"
)

const laterInsert = "what the view makes of a later insert"

// sources gives the FROM clause of each. The subquery keeps a condition from being applied before FINAL.
func (c *hearing) sources() map[string]string {
	const all = "asterisk_include_materialized_columns = 1, asterisk_include_alias_columns = 1"
	from := map[string]string{asStored: "(SELECT * FROM t SETTINGS " + all + ")"}
	if !c.is("MergeTree") && !strings.Contains(c.sql, "OR REPLACE") {
		const final = "(SELECT * FROM t FINAL LIMIT 1000 SETTINGS " + all + ", do_not_merge_across_partitions_select_final = "
		from[byPartitions], from[asShown] = final+"1)", final+"0)"
	}
	return from
}

func (c *hearing) rows(s *site, columns, from, where string) []string {
	rows, err := s.query(fmt.Sprintf("SELECT toString(tuple(%s)) FROM %s WHERE id < %d AND %s", columns, from, arrivals, cmp.Or(where, "1")))
	if err != nil {
		return []string{err.Error()}
	}
	return slices.Sorted(slices.Values(slices.Concat(rows...)))
}

var ownSettings = regexp.MustCompile(`, (ttl_only_drop_parts|lightweight_mutation_projection_mode) = [^,]*`)

// definitions leaves out the settings that some advice is about.
func (c *hearing) definitions(s *site, names string) (all []string) {
	for _, create := range s.column("SELECT create_table_query FROM system.tables WHERE database = currentDatabase() AND name IN (" + names + ") ORDER BY name") {
		all = append(all, ownSettings.ReplaceAllString(strings.NewReplacer(s.database+".", "", "t_intended", "t").Replace(create), ""))
	}
	return all
}

// read looks at a database in every way. With an intent, it takes only the columns that that speaks of.
func (c *hearing) read(s *site, in *intent, advice course) readings {
	got, columns := readings{"the definition": c.definitions(s, "'t', 'u', 'mv'")}, "*"
	if in != nil {
		got["the definition"], columns = c.definitions(s, "'t'"), strings.Join(c.compared(in, advice), ", ")
	}
	if c.view {
		got["the view's target"] = c.rows(s, "*", "totals FINAL", "")
	}
	if strings.Contains(c.sql, " u ") {
		got["u"] = s.column(fmt.Sprintf("SELECT toString(tuple(*)) AS row FROM u WHERE id < %d ORDER BY row SETTINGS final = 1, asterisk_include_materialized_columns = 1", arrivals))
	}
	if c.parts {
		got["the parts"] = s.column(`SELECT toString((partition_id, rows, arraySort(projections), secondary_indices_marks_bytes, has_lightweight_delete)) AS part
FROM system.parts WHERE database = currentDatabase() AND table = 't' AND active AND rows > 0 ORDER BY part`)
	}
	for name, from := range c.sources() {
		got[name] = c.rows(s, columns, from, "")
	}
	s.exec("OPTIMIZE TABLE t FINAL")
	for name, from := range c.sources() {
		got[name+onceMerged] = c.rows(s, columns, from, "")
	}
	if c.view {
		s.exec("INSERT INTO t (id, at, n, sign) VALUES (800, now(), 1, 1)")
		got[laterInsert] = c.rows(s, "id, inserts", "totals", "id = 800")
	}
	return got
}

// outcome runs the statement, or what it means, on a twin.
func (c *hearing) outcome(advice course) readings {
	sql := cmp.Or(c.means, c.sql)
	// A TTL with GROUP BY joins the rows of one part, whenever it acts.
	if advice.says("first joins the versions") || advice.says("may stay until a merge") && strings.Contains(sql, "DAY GROUP BY") {
		sql = "SYSTEM STOP TTL MERGES t; OPTIMIZE TABLE t FINAL; SYSTEM START TTL MERGES t;" + sql
	}
	if c.outcomes[sql] == nil {
		twin := c.newSite()
		if err := twin.follow(sql, c.database, nil); err != nil {
			c.failf(advice, "the statement itself fails: %v", err)
			return nil
		}
		c.outcomes[sql] = c.read(twin, nil, advice)
	}
	return c.outcomes[sql]
}

// compared returns the columns whose values an intent decides.
func (c *hearing) compared(in *intent, advice course) []string {
	return slices.DeleteFunc(in.next.stored(), func(column string) bool {
		return column == "tag" && c.reformulated && regexp.MustCompile(`\btag\b[^;]* will be worked out anew`).MatchString(advice.text)
	})
}

// intended works out the rows from those that the table shows now.
func (c *hearing) intended(s *site, in *intent, advice course) readings {
	s.exec(in.next.create("t_intended"))
	want := readings{"the definition": c.definitions(s, "'t_intended'")}
	if advice.says("with a DEFAULT") {
		delete(want, "the definition")
	}
	if c.view {
		want["the view's target"], want[laterInsert] = c.rows(s, "*", "totals FINAL", ""), []string{"(800,1)"}
	}
	var values []string
	for _, column := range c.compared(in, advice) {
		values = append(values, cmp.Or(in.values[column], column))
	}
	for name, from := range c.sources() {
		want[name] = c.rows(s, strings.Join(values, ", "), from, in.kept)
	}
	// Totals count by partition: the row into which FINAL adds up several partitions is nowhere stored, so no change can go by its values.
	if c.totals && in.regroups {
		delete(want, asShown)
	}
	for _, name := range []string{asShown, byPartitions} {
		if rows, ok := want[name]; ok {
			want[name+onceMerged] = rows
		}
	}
	if c.is("MergeTree") {
		want[asStored+onceMerged] = want[asStored]
	}
	return want
}

// stated reports whether the advice says that this reading will differ.
func (c *hearing) stated(advice course, reading string) bool {
	rows := strings.HasPrefix(reading, asStored) && !strings.HasPrefix(reading, "the ")
	for phrase, differs := range map[string]bool{
		"expired rows may stay until a merge": rows && !strings.HasSuffix(reading, onceMerged) && strings.Contains(c.sql, " TTL "),
		"rows may outlive their TTL":          rows,
		"merge the versions first":            reading == asStored,
		"as FINAL shows them":                 reading == asStored,
		"in several partitions":               strings.HasPrefix(reading, byPartitions),
		"POPULATE takes them by position":     reading == "u" && strings.Contains(c.sql, "total UInt64, inserts UInt64"),
		"view again":                          reading == "the view's target",
	} {
		if differs && advice.says(phrase) {
			return true
		}
	}
	return false
}

// follow runs advice as a person would: a statement with a parameter once for each partition that the advice has listed.
// Before each statement, meanwhile may do what an application would.
func (s *site) follow(sql, writtenFor string, meanwhile func()) error {
	var ids []string
	for _, st := range parser.ParseSQL(strings.ReplaceAll(sql, writtenFor+".", "")).Statements {
		each := []string{""}
		if st.Kind == parser.Select {
			rows, err := s.query(st.SQL)
			// One check is there to be left out by whoever means to lose those values.
			if ids = slices.Concat(rows...); err != nil && !strings.Contains(st.SQL, "to give their values up") {
				return err
			}
			continue
		} else if strings.Contains(st.SQL, "{id:String}") {
			each = ids
		}
		for _, id := range each {
			if meanwhile != nil {
				meanwhile()
			}
			if _, err := s.query(st.SQL, chtest.With("param_id", id)); err != nil {
				return err
			}
			chtest.Eventually(s.t, "the mutations", func() bool {
				return s.count("SELECT count() FROM system.mutations WHERE database = currentDatabase() AND NOT is_done") == 0
			})
		}
	}
	return nil
}
