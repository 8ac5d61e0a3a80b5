package runner_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"ddlgate/internal/chtest"
)

var mishapLayouts = []string{"replicated", "database", "plain", "single"}

// site is the table t on its hosts, with a twin on each that shows what the statement makes of it when nothing goes wrong.
type site struct {
	t     *testing.T
	db    string
	on    string
	nodes []*chtest.Node
	// owners has one host for each copy of the rows.
	owners []*chtest.Node
	// before and after are what each host shows without the statement, and with it.
	before, after []string
	patience      time.Duration
}

func newSite(t *testing.T, c *chtest.Cluster, layout string, wide bool, statement risky, bad func(*chtest.Node) bool) *site {
	s := &site{t: t, nodes: c.Nodes, owners: c.Nodes, on: " ON CLUSTER main", patience: 10 * time.Second}
	table := func(db, engine string) string {
		return "CREATE TABLE " + db + ".t " + mishapColumns + " ENGINE = " + engine + " PARTITION BY p ORDER BY id TTL ts + INTERVAL 10 YEAR" +
			map[bool]string{true: " SETTINGS min_bytes_for_wide_part = 0"}[wide]
	}
	twin := c.NewDatabase(t)
	c.ExecEach(t, table(twin, "MergeTree"))
	switch layout {
	case "database":
		s.db, s.on = c.NewReplicatedDatabase(t), ""
		c.Nodes[0].Exec(t, table(s.db, "ReplicatedMergeTree"))
	case "replicated":
		s.db = c.NewDatabase(t)
		c.ExecEach(t, table(s.db, chtest.ReplicatedEngine(s.db+".t")))
	case "single":
		s.db, s.on, s.nodes, s.owners = c.Nodes[0].NewDatabase(t), "", c.Nodes[:1], c.Nodes[:1]
		c.Nodes[0].Exec(t, table(s.db, "MergeTree"))
	default:
		s.db = c.NewDatabase(t)
		c.ExecEach(t, table(s.db, "MergeTree"))
	}
	t.Cleanup(func() {
		s.kill()
		for _, n := range c.Nodes {
			// A host that was left out may still be making a table.
			chtest.Eventually(t, "the database to be dropped", func() bool {
				_, err := n.Query(context.Background(), "DROP DATABASE IF EXISTS "+s.db+" SYNC")
				return err == nil
			})
		}
		c.ExecEach(t, "DROP DATABASE "+twin+" SYNC")
	})
	if layout == "database" || layout == "replicated" {
		s.owners = slices.DeleteFunc(slices.Clone(c.Nodes), func(n *chtest.Node) bool { return n.Replica > 1 })
	}
	rows := func(db string, bad bool) string {
		return "INSERT INTO " + db + ".t (id, p, c, s, n, memo, ts) SELECT number, number % 3, 1, if(number = 8, '" + map[bool]string{true: "bad", false: "8"}[bad] + "', '7'), " +
			"nullIf(number, 2), concat('memo ', toString(number)), toDateTime('2026-01-01 00:00:00') FROM numbers(9)"
	}
	s.awaitReplicas()
	for _, n := range s.owners {
		n.Exec(t, rows(s.db, bad(n)))
	}
	for _, n := range s.nodes {
		if len(s.owners) < len(s.nodes) {
			n.Exec(t, "SYSTEM SYNC REPLICA "+s.db+".t")
		}
		n.Exec(t, rows(twin, false))
		s.before = append(s.before, s.show(n, twin))
		if !statement.inserts() || n == s.nodes[0] || n.Shard == 1 && len(s.owners) < len(s.nodes) {
			n.Exec(t, strings.Replace(statement.sql, "{on}", "", 1), chtest.With("database", twin), chtest.With("mutations_sync", "1"))
		}
		s.after = append(s.after, s.show(n, twin))
	}
	return s
}

// show gives a table's columns and rows, and what its parts hold. The bad value counts as mended.
func (s *site) show(n *chtest.Node, db string) (shown string) {
	where := " WHERE database = '" + db + "' AND table = 't'"
	for _, sql := range []string{
		"SELECT name, type FROM system.columns" + where + " ORDER BY name",
		"SELECT * FROM " + db + ".t ORDER BY id",
		"SELECT DISTINCT column, type FROM system.parts_columns" + where + " AND active AND (column, type) NOT IN (SELECT name, type FROM system.columns" + where + ") " +
			"AND column != '_row_exists' ORDER BY ALL",
		"SELECT DISTINCT 'expires', toYear(delete_ttl_info_min) >= 2040 FROM system.parts" + where + " AND active AND rows > 0 ORDER BY ALL",
		"SELECT name, data_uncompressed_bytes > 0 FROM system.data_skipping_indices" + where + " ORDER BY name",
		"SELECT DISTINCT projections FROM system.parts" + where + " AND active AND rows > 0 ORDER BY ALL",
		"SELECT 'unfinished', count() > 0 FROM system.mutations" + where + " AND NOT is_done AND NOT is_killed",
	} {
		rows, err := n.Query(s.t.Context(), sql)
		if shown += fmt.Sprintln(rows); err != nil {
			shown += "it cannot be read\n"
		}
	}
	return strings.ReplaceAll(shown, " bad ", " 8 ")
}

// differs says how the first host that does so differs from what is wanted of it.
func (s *site) differs(want []string) string {
	for i, n := range s.nodes {
		if got := s.show(n, s.db); got != want[i] {
			return fmt.Sprintf("%s has\n%sin place of\n%s", n.Addr(), got, want[i])
		}
	}
	return ""
}

func (s *site) count(nodes []*chtest.Node, from string) (sum int) {
	for _, n := range nodes {
		sum += n.Int(s.t, "SELECT count() FROM "+from+" AND database = '"+s.db+"'")
	}
	return sum
}

func (s *site) mutating(nodes ...*chtest.Node) bool {
	return s.count(nodes, "system.mutations WHERE NOT is_done") > 0
}

func (s *site) awaitReplicas() {
	chtest.Eventually(s.t, "the replicas to start", func() bool {
		return s.count(s.nodes, "system.replicas WHERE (is_readonly OR active_replicas < total_replicas)") == 0
	})
}

// kill gives up every mutation of the table.
func (s *site) kill() {
	chtest.Eventually(s.t, "the mutations to be gone", func() bool {
		for _, n := range s.nodes {
			n.Exec(s.t, "KILL MUTATION WHERE NOT is_done AND database = '"+s.db+"'")
		}
		return !s.mutating(s.nodes...)
	})
}

// try runs an operator's statement. A hurried one does not wait long for its answer.
func (s *site) try(n *chtest.Node, sql string) error {
	ctx, cancel := context.WithTimeout(s.t.Context(), s.patience)
	defer cancel()
	_, err := n.Query(ctx, sql, chtest.With("database", s.db))
	return err
}
