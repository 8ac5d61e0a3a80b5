package runner_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"ddlgate/internal/chtest"
	"ddlgate/reports"
)

var (
	mishapCount = flag.Int("mishaps", 6, "how many cases TestMishaps runs")
	mishapSeed  = flag.Int("seed", 1, "the first of them")
	mishapSkips = flag.Bool("skips", false, "every case that can begins with --skip-host, and not only one in seven")
)

// TestMishaps stops a statement half way, and has a hurried operator do seeded things to the servers and the files.
// No run may then end well unless the table is as it would be had nothing gone wrong. At last a careful operator follows the advice, which must lead there.
func TestMishaps(t *testing.T) {
	t.Parallel()
	const seedsPerCluster = 10
	for first, end := *mishapSeed, *mishapSeed+*mishapCount; first < end; first += seedsPerCluster {
		t.Run(fmt.Sprint("from ", first), func(t *testing.T) {
			t.Parallel()
			c := chtest.NewCluster(t, chtest.Options{Shards: 2})
			for seed := first; seed < min(end, first+seedsPerCluster); seed++ {
				t.Run(fmt.Sprint(seed), func(t *testing.T) { newMishap(t, c, seed).run() })
			}
		})
	}
}

// mishap is one seed of TestMishaps.
type mishap struct {
	*site
	*project
	t         *testing.T
	random    *rand.Rand
	statement risky
	// stalled has the hosts whose merges are stopped. failing says that the table has the bad value.
	stalled []*chtest.Node
	failing bool
	// skipped has the hosts that the first run leaves out.
	skipped []*chtest.Node
	// submitted is the history as the last run that submitted anything had it.
	history, submitted mishapFiles
	last               *process
	story              strings.Builder
}

// mishapFiles is what the operator has made of the migration.
type mishapFiles struct {
	name string
	// text is empty once the statement is removed.
	text string
	// preceded and followed put other statements into its file.
	preceded, followed bool
}

func newMishap(t *testing.T, c *chtest.Cluster, seed int) *mishap {
	m := &mishap{t: t, random: rand.New(rand.NewPCG(uint64(seed), 0)), statement: riskyStatements[(seed-1)%len(riskyStatements)]}
	layout, wide, everywhere := pick(m.random, mishapLayouts), m.random.IntN(2) == 0, m.random.IntN(3) == 0
	if layout == "database" && m.statement.mixes() {
		layout = "replicated"
	}
	struck := func(n *chtest.Node) bool {
		return everywhere || layout == "single" || m.statement.inserts() || n.Shard == 2
	}
	m.failing = m.statement.inserts() || m.statement.fails && m.random.IntN(3) > 0
	m.site = newSite(t, c, layout, wide, m.statement, func(n *chtest.Node) bool { return m.failing && struck(n) })
	if !m.failing {
		m.stalled = slices.DeleteFunc(slices.Clone(m.nodes), func(n *chtest.Node) bool { return !struck(n) })
	}
	m.project = newProject(t, c.Nodes[0], m.db)
	m.flags = []string{"m", asJSON, "--blocked-after", "1s", "--timeout", "1m", "--allow", mishapAllowed, "--no-probe"}
	switch way := m.random.IntN(5); {
	case way == 0 && m.on != "":
		m.flags = append(m.flags, "--each-host", "main")
	case way <= 1 && m.statement.splits():
		m.flags = append(m.flags, "--by-partition")
	}
	m.history = mishapFiles{name: "1_change.sql", text: m.statement.sql, followed: m.random.IntN(2) == 0}
	if m.random.IntN(3) > 0 {
		m.file = "journal"
	}
	if layout != "single" && !everywhere && !m.failing && m.random.IntN(3) == 0 {
		m.stalled = m.stalled[1:]
	}
	if layout != "single" && !everywhere && !m.statement.inserts() && (seed%7 == 5 || *mishapSkips) {
		m.skipped = slices.DeleteFunc(slices.Clone(m.nodes), func(n *chtest.Node) bool { return !struck(n) })
	}
	m.tell("%s, in the layout %s; wide parts %t, a bad value %t, on every shard %t, %v", m.statement.sql, layout, wide, m.failing, everywhere, m.flags[9:])
	return m
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

func (m *mishap) tell(format string, args ...any) { fmt.Fprintf(&m.story, format+"\n", args...) }

func (m *mishap) run() {
	defer func() {
		if m.release(); m.t.Failed() || testing.Verbose() {
			m.t.Logf("%s", &m.story)
		}
	}()
	for _, n := range m.stalled {
		n.Exec(m.t, "SYSTEM STOP MERGES "+m.db+".t")
	}
	if m.skipped != nil && m.skipShard() {
		return
	}
	if m.attempt("--baseline", "none") == 0 {
		return
	}
	if m.submitted.text == "" {
		m.t.Fatalf("the statement was not submitted: %s", m.last.reason())
	}
	for range 2 + m.random.IntN(4) {
		if m.hurry() == 0 {
			return
		}
	}
	m.history = m.submitted
	m.recover()
}

// skipShard has a run leave out the shard that is in trouble, and reports whether that run ended well. The later ones, which ask every host, may not while it lacks the change.
// What it lacks is then for the operator to work out, so no careful one takes over.
func (m *mishap) skipShard() bool {
	m.writeFiles()
	args := []string{"--baseline", "none"}
	for _, n := range m.skipped {
		args = append(args, "--skip-host", n.Addr())
	}
	m.last = m.start("apply", args...)
	exit := m.last.wait()
	if m.tell("  apply %v: exit code %d: %s", args, exit, strings.TrimSpace(m.last.reason())); exit != 0 {
		return false
	}
	for range 3 + m.random.IntN(3) {
		if m.hurry() == 0 {
			break
		}
	}
	return true
}

// attempt applies the files as they now are, and holds a run that ends well against the servers.
func (m *mishap) attempt(args ...string) (exit int) {
	m.writeFiles()
	submissions := strings.Count(m.journal(), `"state":"submitted"`)
	r := m.start("apply", args...)
	chtest.Eventually(m.t, "the run to end, or to wait for a stalled host", func() bool {
		return !r.running() || m.mutating(m.stalled...) && slices.ContainsFunc([]string{"mutating ", "waiting for ", "running on "}, r.said)
	})
	if how := m.random.IntN(4); r.running() {
		m.meanwhile(r, how)
	}
	exit, m.last = r.wait(), r
	if exit < 0 {
		exit = 5
	}
	if strings.Count(m.journal(), `"state":"submitted"`) > submissions {
		m.submitted = m.history
	}
	m.tell("  apply %v: exit code %d: %s", args, exit, strings.TrimSpace(r.reason()))
	if exit != 0 {
		return exit
	}
	differs := m.differs(m.after)
	// A statement that may be repeated may also be replaced by any other, and then leaves its rows half changed.
	if m.history.text == "" && (m.differs(m.before) == "" || m.history.preceded && m.statement.rowsOnly && m.statement.undo == "") {
		differs = ""
	}
	if differs != "" {
		m.t.Fatalf("the run ended well, but %s", differs)
	}
	return exit
}

// reason is why a run with a JSON report has stopped.
func (r *process) reason() (text string) {
	if r.stdout.String() == "" {
		return r.stderr.String()
	}
	for _, f := range r.report().Findings {
		if f.Severity == "error" {
			text += f.Rule + ": " + f.Message + "\n"
		}
	}
	return text + r.verdict()
}

func (m *mishap) writeFiles() {
	if err := os.RemoveAll(filepath.Join(m.dir, "m")); err != nil {
		m.t.Fatal(err)
	}
	create := func(name string, wanted bool) string {
		return map[bool]string{true: "CREATE TABLE " + name + "{on} (a UInt8) ENGINE = Memory"}[wanted]
	}
	for name, statements := range map[string][]string{
		m.history.name: {create("first", m.history.preceded), m.history.text, create("second", m.history.followed)},
		"9_later.sql":  {create("third", true)},
	} {
		if text := strings.Join(slices.DeleteFunc(statements, func(s string) bool { return s == "" }), ";\n"); text != "" {
			m.write(name, strings.ReplaceAll(text, "{on}", m.on))
		}
	}
}

// step is a statement that a report tells the operator to run.
type step struct {
	hosts, sql string
}

// advice returns the SQL in the last report.
func (m *mishap) advice() (steps []step) {
	if m.last.stdout.String() == "" {
		return nil
	}
	d := m.last.report()
	for _, s := range d.Statements {
		for _, found := range adviceStep.FindAllStringSubmatch(strings.Join(strings.Fields(s.Run.Help), " "), -1) {
			steps = append(steps, step{found[1], found[2]})
		}
	}
	return append(steps, cureOf(d.Queue)...)
}

func cureOf(q reports.Queue) (steps []step) {
	cures := q.Cure
	for _, b := range q.Blockers {
		cures = append(cures, b.Cure...)
	}
	for _, cure := range cures {
		if cure.SQL != "" {
			steps = append(steps, step{strings.Join(cure.Hosts, " "), cure.SQL})
		}
	}
	return steps
}

// follow returns the errors of the steps that the servers refuse.
func (m *mishap) follow(steps []step) (refusals error) {
	for _, s := range steps {
		for _, n := range m.nodes {
			if strings.Contains(s.hosts, n.Addr()) {
				err := m.try(n, s.sql)
				m.tell("  on %s: %s: %v", n.Addr(), s.sql, err)
				refusals = errors.Join(refusals, err)
			}
		}
	}
	return refusals
}
