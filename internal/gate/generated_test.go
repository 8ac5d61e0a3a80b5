package gate

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"ddlgate/estimator"
	"ddlgate/internal/chtest"
	"ddlgate/parser"
	"ddlgate/reports"
	"ddlgate/rules"
)

var (
	generatedCases = flag.Int("migrations", 40, "how many migrations TestGeneratedMigrations makes up")
	firstSeed      = flag.Int("seed", 1, "the seed of the first made-up migration")
)

// TestGeneratedMigrations plans made-up migrations, runs them, and holds the findings, figures and advice against what happened.
func TestGeneratedMigrations(t *testing.T) {
	var seen tally
	t.Cleanup(func() { t.Logf("checked: %v", seen.counts) })
	for seed := *firstSeed; seed < *firstSeed+*generatedCases; seed++ {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			t.Parallel()
			w := newWorld(uint64(seed))
			c := &trial{site: newSite(t, w.setup), world: w, moves: w.migration(), live: w.chance(40), seen: &seen}
			c.check()
		})
	}
}

// tally counts what the cases have put to the test.
type tally struct {
	sync.Mutex
	counts map[string]int
}

func (s *tally) add(what string) {
	s.Lock()
	defer s.Unlock()
	if s.counts == nil {
		s.counts = map[string]int{}
	}
	s.counts[what]++
}

// site is a world on the server, with a session for the migration.
type site struct {
	planner
	// arrived has the ids of the rows that an application has inserted since the last snapshot.
	arrived []string
	lastID  int
}

func newSite(t *testing.T, setup []string) *site {
	s := &site{planner: modernPlanner(t), lastID: 900_000}
	t.Cleanup(func() { s.node.Exec(t, "DROP DATABASE "+s.database+" SYNC") })
	for _, sql := range setup {
		if _, err := s.query(sql); err != nil {
			t.Fatal(err)
		}
	}
	return s
}

func (s *site) query(sql string, params ...chtest.Param) ([][]string, error) {
	return s.node.Query(context.Background(), strings.ReplaceAll(sql, "DATABASE.", s.database+"."), append(params,
		chtest.With("database", s.database), chtest.With("mutations_sync", "1"), chtest.With("async_insert", "0"), chtest.With("fsync_metadata", "0"), chtest.With("max_threads", "1"))...)
}

func (s *site) run(sql string) error {
	_, err := s.query(sql, chtest.With("session_id", s.database))
	return err
}

func (s *site) column(sql string) (values []string) {
	rows, _ := s.query(sql) // what fails here fails the move too
	for _, row := range rows {
		values = append(values, row[0])
	}
	return values
}

// count is -1 where the query fails.
func (s *site) count(sql string) int {
	n, err := strconv.Atoi(strings.Join(s.column(sql), ""))
	if err != nil {
		return -1
	}
	return n
}

// arrive inserts a row, as an application would.
func (s *site) arrive() error {
	s.lastID++
	_, err := s.query(fmt.Sprintf("INSERT INTO t (id, dt) VALUES (%d, now())", s.lastID))
	if err == nil {
		s.arrived = append(s.arrived, strconv.Itoa(s.lastID))
	}
	return err
}

// snapshot is the rows of t by id, each with its values by column. An id may be there more than once.
type snapshot map[string][]map[string]string

func (s *site) snapshot() (snapshot, error) {
	s.arrived = nil
	lines, err := s.query("SELECT formatRowNoNewline('JSONStringsEachRow', *) FROM t SETTINGS asterisk_include_materialized_columns = 1")
	rows := snapshot{}
	for _, line := range lines {
		var row map[string]string
		if err := json.Unmarshal([]byte(line[0]), &row); err != nil {
			return nil, err
		}
		rows[row["id"]] = append(rows[row["id"]], row)
	}
	return rows, err
}

// trial is one case.
type trial struct {
	*site
	world *world
	moves []move
	// live says that rows arrive between the statements. Once one has, or rows may go by themselves, the figures are out of date.
	live, outdated bool
	// merged says that the server has merged parts by itself, after which no figure of bytes holds.
	merged bool
	seen   *tally
	result planned
	// expired has the ids of the rows that an earlier move has left to the next merge.
	expired []string
	// done counts the statements that have run.
	done int
}

// The ways in which a move does more than it asks, each with the rules that may say so.
var surprises = map[string][]string{
	"rows lost":      {"data-loss", "mass-removal", "ttl-expires-data", "ttl-shortened", "copy-and-swap"},
	"rows doubled":   {"duplicate-backfill"},
	"values changed": {"lossy-conversion", "failing-conversion", "positional-insert", "unstable-default", "data-loss", "ttl-expires-data", "ttl-shortened"},
	"totals short":   {"view-gap", "breaks-view"},
	"totals doubled": {"duplicate-backfill"},
	"broken":         {"breaks-view", "create-ignored", "failing-conversion", "lossy-conversion"},
}

func (c *trial) failf(format string, args ...any) {
	c.t.Helper()
	var migration []string
	for _, m := range c.moves {
		migration = append(migration, m.sql...)
	}
	c.t.Errorf("%s\nsetup:\n  %s\nmigration (live inserts: %v):\n  %s\n%s", fmt.Sprintf(format, args...),
		strings.Join(c.world.setup, ";\n  "), c.live, strings.Join(migration, ";\n  "), c.result)
}

func (c *trial) check() {
	var text strings.Builder
	for _, m := range c.moves {
		text.WriteString(strings.ReplaceAll(strings.Join(m.sql, ";\n"), "DATABASE.", c.database+".") + ";\n")
	}
	c.result = c.plan(text.String())
	c.seen.add("cases")
	before, err := c.snapshot()
	if err != nil {
		c.t.Fatal(err)
	}
	for i, m := range c.moves {
		first := c.done
		after, found := c.play(m, before)
		if i == 0 {
			c.checkAdvice(m, before, after)
		}
		for _, surprise := range found {
			c.seen.add(surprise)
			// What a later move brings into the totals was only late, and a note may say so.
			late := surprise == "totals short" && slices.ContainsFunc(c.moves[i+1:], func(m move) bool { return slices.Contains(m.sql, fillTotals) })
			if !slices.ContainsFunc(c.findings(first, len(m.sql)), func(f rules.Finding) bool {
				return (late || f.Severity.AtLeast(rules.Warning)) && slices.Contains(surprises[surprise], f.Rule)
			}) {
				c.failf("1. %s by %q, and no finding says so", surprise, m.sql)
			}
		}
		if before = after; after == nil || slices.Contains(found, "broken") || slices.Contains(found, "totals short") {
			return
		}
	}
}

func (c *trial) findings(first, count int) []rules.Finding {
	return slices.DeleteFunc(slices.Clone(c.result.Report.Findings), func(f rules.Finding) bool {
		at := slices.IndexFunc(c.result.Report.Statements, func(s *reports.Statement) bool { return s.Step == f.Step })
		return at < first || at >= first+count
	})
}

// play runs a move, and says what it did beyond what it asks. The snapshot is nil where the case cannot go on.
func (c *trial) play(m move, before snapshot) (after snapshot, found []string) {
	asked := func(where string) []string {
		if where == "" {
			return nil
		}
		return c.column("SELECT id FROM t WHERE " + where)
	}
	removed, set, totals := asked(m.removes), asked(m.sets), c.totals()
	for i, sql := range m.sql {
		if c.live && i > 0 && m.removes == "" && c.arrive() == nil {
			c.outdated = true
		}
		if err := c.runAndMeasure(sql, m); err != nil {
			// A refusal changes nothing. A mutation that fails leaves the table unreadable.
			if _, err := c.snapshot(); err != nil {
				return nil, []string{"broken"}
			}
			return nil, nil
		}
	}
	if c.broken(m) {
		found = append(found, "broken")
	}
	arrived := c.arrived
	after, err := c.snapshot()
	if err != nil {
		return nil, []string{"broken"}
	}
	found = append(found, compareRows(before, after, arrived, append(removed, c.expired...), set, m)...)
	c.expired = append(c.expired, asked(m.expires)...)
	if slices.ContainsFunc(m.sql, func(sql string) bool { return strings.Contains(sql, "ADD COLUMN") }) {
		if again, _ := c.snapshot(); compareRows(after, again, nil, nil, nil, move{}) != nil {
			return nil, append(found, "values changed")
		}
	}
	switch gained := c.totals() - totals; {
	case m.resets || m.adds || !c.world.view:
	case gained < len(arrived):
		found = append(found, "totals short")
	case gained > len(arrived):
		found = append(found, "totals doubled")
	}
	return after, found
}

func (c *trial) totals() int {
	if !c.world.view {
		return 0
	}
	return c.count("SELECT sum(n) FROM totals")
}

// broken reports whether a reader or a writer that worked before the move now fails.
func (c *trial) broken(m move) bool {
	if m.needs != "" && c.count("SELECT count("+m.needs+") FROM t") < 0 {
		return true
	}
	if _, err := c.query("SELECT * FROM pv FORMAT Null"); c.world.plainView && err != nil {
		return true
	}
	if c.world.dictionary && c.run("SYSTEM RELOAD DICTIONARY dict") != nil {
		return true
	}
	if !c.live || !c.world.view {
		return false
	}
	c.outdated = true
	return c.arrive() != nil
}

func compareRows(before, after snapshot, arrived, removed, set []string, m move) (found []string) {
	note := func(surprise string, is bool) {
		if is && !slices.Contains(found, surprise) {
			found = append(found, surprise)
		}
	}
	for _, id := range arrived {
		note("rows lost", len(after[id]) == 0)
	}
	for id, rows := range before {
		note("rows lost", len(after[id]) < len(rows) && !slices.Contains(removed, id))
		if note("rows doubled", len(after[id]) > len(rows)); len(after[id]) != 1 || len(rows) != 1 {
			continue
		}
		for column, value := range rows[0] {
			now, kept := after[id][0][column]
			note("values changed", kept && now != value && (!slices.Contains(m.columns, column) || !slices.Contains(set, id)))
		}
	}
	return found
}

// runAndMeasure runs the next statement, and holds its figures against the rows that came and went, and the bytes that it wrote.
func (c *trial) runAndMeasure(sql string, m move) error {
	step := c.result.Report.Statements[c.done].Step
	c.done++
	c.outdated = c.outdated || m.drifts
	e := step.Estimate
	if e == nil || e.Total == nil || c.outdated {
		return c.run(sql)
	}
	count := "SELECT count() FROM " + e.Table.SQL()
	was, files := max(c.count(count), 0), partFiles(c.planner, "%")
	if err := c.run(sql); err != nil {
		return err
	}
	c.checkBytes(sql, e, files)
	went := was - max(c.count(count), 0)
	if c.seen.add("figures"); wrongRows(step, e, went) {
		c.failf("2. %q took %d of %d rows, but the estimate has %+v, with precision %d", sql, went, was, *e.Total, e.Removal)
	}
	return nil
}

// wrongRows reports whether an estimate rules out that the statement's table has so many rows fewer after it.
func wrongRows(step *estimator.Step, e *estimator.Estimate, went int) (wrong bool) {
	switch f, removed := e.Total, int(e.Total.RowsRemoved); {
	case step.Statement.Kind == parser.Insert:
		wrong = -went > int(f.Rows)
	case strings.Contains(step.Statement.SQL, "REPLACE PARTITION"):
		wrong = went > removed-int(f.RowsAdded)
	case e.Removal == estimator.Exact:
		wrong = went != removed
	case e.Removal == estimator.Bound:
		wrong = went > removed || went < int(f.RowsCounted)
	}
	if expiring := e.ExpiringRows(); expiring != nil && step.MaterializesNewTTL() {
		wrong = wrong || went < int(expiring.Counted) || expiring.Precision == estimator.Exact && went != int(expiring.Rows)
	}
	return wrong
}

// checkBytes allows what the test of accuracy does, and for the marks and headers of each part.
func (c *trial) checkBytes(sql string, e *estimator.Estimate, before []fs.FileInfo) {
	parts := "FROM system.parts WHERE active AND database = currentDatabase() AND table = " + parser.QuoteString(e.Table.Table)
	written := float64(bytesWritten(before, slices.DeleteFunc(partFiles(c.planner, e.Table.Table), func(file fs.FileInfo) bool {
		return strings.HasSuffix(file.Name(), ".txt") || strings.HasSuffix(file.Name(), ".json") // no size of a part counts these
	})))
	// A merge of the server's own writes too, and joins parts that were sized apart.
	if c.merged = c.merged || c.count("SELECT sum(level) "+parts) != 0; c.merged || e.Precision != estimator.Exact && e.Precision != estimator.Bound {
		return
	}
	const perPart = 1500
	excess := written - float64(e.Total.WriteBytes)
	allowed := max(written/10, float64(e.Total.TableBytes)/50) + float64(perPart*c.count("SELECT count() "+parts))
	c.seen.add(map[bool]string{true: "exact bytes", false: "bounds of bytes"}[e.Precision == estimator.Exact])
	if excess > allowed || e.Precision == estimator.Exact && -excess > allowed {
		c.failf("2. %q wrote %.0f bytes, but the estimate has %+v, with precision %d", sql, written, *e.Total, e.Precision)
	}
}

// replacing lists the rules whose advice takes the place of the statement.
var replacing = []string{"delete-mutation", "unbounded-mutation", "prefer-drop-partition", "column-rewrite", "ttl-materialize", "key-column-change", "view-gap"}

// checkAdvice follows one of the first move's recommendations in a second copy of the world.
func (c *trial) checkAdvice(m move, before, want snapshot) {
	findings := slices.DeleteFunc(c.findings(0, 1), func(f rules.Finding) bool {
		return !slices.Contains(replacing, f.Rule) || !slices.ContainsFunc(f.Advice, func(a rules.Advice) bool { return a.SQL != "" }) ||
			len(m.sql) != map[bool]int{true: 2, false: 1}[f.Rule == "view-gap"]
	})
	if len(findings) == 0 {
		return
	}
	f := pick(c.world, findings...)
	advice := f.Recommended()
	if advice[0].SQL == "" {
		advice = f.Advice[slices.IndexFunc(f.Advice, func(a rules.Advice) bool { return a.SQL != "" }):][:1]
	}
	// What does not convert is said to differ.
	differs := slices.ContainsFunc(c.findings(0, 1), func(f rules.Finding) bool { return f.Rule == "lossy-conversion" })
	keeps := f.Rule == "key-column-change" || f.Rule == "view-gap"
	if keeps {
		want = before
	} else if want == nil || differs {
		return
	}
	c.seen.add("advice of " + f.Rule)
	twin := &trial{site: newSite(c.t.(*testing.T), c.world.setup), world: c.world}
	if f.Rule == "key-column-change" {
		twin.exec("CREATE TABLE t_new AS t " + c.world.storage("(a, id)"))
	}
	totals := twin.totals()
	for _, a := range advice {
		var meanwhile func()
		if keeps && !strings.Contains(a.Text, "pause") {
			meanwhile = func() { _ = twin.arrive() } // only those that are taken count
		}
		if err := twin.follow(a.SQL, c.database, meanwhile); err != nil {
			c.failf("3. the advice of %s fails: %v", f.Rule, err)
			return
		}
	}
	if f.Rule == "ttl-materialize" {
		// Expired rows may stay until a merge.
		twin.exec("OPTIMIZE TABLE t FINAL")
	}
	arrived := twin.arrived
	got, _ := twin.snapshot()
	want = maps.Clone(want)
	maps.DeleteFunc(want, func(id string, _ []map[string]string) bool { return before[id] == nil })
	const definition = "SELECT (name, type, default_kind, default_expression, comment, compression_codec) FROM system.columns WHERE database = currentDatabase() AND table = 't'"
	found := compareRows(want, got, arrived, nil, nil, move{})
	if found != nil || len(got) != len(want)+len(arrived) || c.world.view && !m.resets && twin.totals() != totals+len(arrived) || !slices.Equal(twin.column(definition), c.column(definition)) {
		c.failf("3. the advice of %s gives %d rows for %d, %v, and the columns\n%v for\n%v", f.Rule, len(got), len(want)+len(arrived), found, twin.column(definition), c.column(definition))
	}
}
