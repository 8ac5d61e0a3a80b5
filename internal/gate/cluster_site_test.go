package gate

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"ddlgate/internal/chtest"
)

// This file puts a made-up world on the cluster and in the model, and reads their rows. It uses nothing of ddlgate.

type clusterSite struct {
	t               *testing.T
	world           *clusterWorld
	nodes           []*chtest.Node
	database, model string
	// lags says that the world's lagging hosts fetch nothing.
	lags bool
}

func newClusterSite(t *testing.T, c *chtest.Cluster, w *clusterWorld) *clusterSite {
	s := &clusterSite{t: t, world: w, nodes: c.Nodes, model: c.Nodes[3].NewDatabase(t)}
	if w.replicatedDatabase {
		s.database = c.NewReplicatedDatabase(t)
	} else {
		s.database = c.NewDatabase(t)
	}
	t.Cleanup(func() {
		s.lag(false)
		s.onEach(func(host int) error { return s.exec(host, "DROP DATABASE DB_NAME SYNC") })
		s.nodes[3].Exec(t, "DROP DATABASE "+s.model+" SYNC")
	})
	s.onEach(func(host int) (err error) {
		for _, table := range w.tables {
			if err == nil && (host == 0 || !w.replicatedDatabase) {
				err = s.exec(host, table.sql)
			}
		}
		return err
	})
	for _, table := range w.tables {
		s.must(s.inModel(table.model))
	}
	s.syncDatabase()
	s.insert(w.early)
	s.converge()
	s.lag(true)
	s.insert(w.late)
	if w.lagging == nil {
		s.converge()
	}
	return s
}

func (s *clusterSite) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatalf("%v\n%s", err, s.world)
	}
}

func (s *clusterSite) fillIn(sql string) string {
	return strings.ReplaceAll(sql, "DB_NAME", s.database)
}

func (s *clusterSite) queryIn(host int, database, sql string) ([][]string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), hang)
	defer cancel()
	return s.nodes[host].Query(ctx, s.fillIn(sql), chtest.With("database", database), chtest.With("mutations_sync", "1"), chtest.With("async_insert", "0"),
		chtest.With("deduplicate_insert", "disable"), chtest.With("deduplicate_insert_select", "disable"), chtest.With("deduplicate_blocks_in_dependent_materialized_views", "0"),
		chtest.With("fsync_metadata", "0"), chtest.With("max_threads", "1"), chtest.With("log_queries", "0"), chtest.With("asterisk_include_materialized_columns", strconv.FormatBool(strings.Contains(sql, "formatRow"))))
}

func (s *clusterSite) query(host int, sql string) ([][]string, error) {
	return s.queryIn(host, s.database, sql)
}

func (s *clusterSite) exec(host int, sql string) error {
	_, err := s.query(host, sql)
	return err
}

func (s *clusterSite) inModel(sql string) (err error) {
	if sql != "" {
		_, err = s.queryIn(3, s.model, sql)
	}
	return err
}

// modelCount is 0 for a table that is not there.
func (s *clusterSite) modelCount(table string) (n int) {
	if rows, err := s.queryIn(3, s.model, "SELECT count() FROM "+table); err == nil {
		n, _ = strconv.Atoi(rows[0][0])
	}
	return n
}

func (s *clusterSite) onEach(work func(host int) error) {
	s.t.Helper()
	errs := make([]error, len(s.nodes))
	var all sync.WaitGroup
	for host := range s.nodes {
		all.Go(func() { errs[host] = work(host) })
	}
	all.Wait()
	s.must(errors.Join(errs...))
}

func (s *clusterSite) syncDatabase() {
	if s.world.replicatedDatabase {
		s.onEach(func(host int) error { return s.exec(host, "SYSTEM SYNC DATABASE REPLICA DB_NAME") })
	}
}

func (s *clusterSite) insert(batches []batch) {
	for _, b := range batches {
		s.must(cmp.Or(s.exec(b.host, b.sql), s.inModel(b.sql)))
	}
}

// onReplicated runs a SYSTEM command on each replicated table of a host.
func (s *clusterSite) onReplicated(host int, command string) error {
	tables, err := s.query(host, "SELECT name FROM system.tables WHERE database = currentDatabase() AND engine LIKE 'Replicated%'")
	for _, table := range tables {
		err = cmp.Or(err, s.exec(host, "SYSTEM "+command+" DB_NAME."+table[0]))
	}
	return err
}

// lag stops or starts the fetches of the lagging hosts, for the tables that they have by now.
func (s *clusterSite) lag(on bool) {
	if !on && !s.lags {
		return
	}
	s.lags = on
	for _, host := range s.world.lagging {
		if on {
			_ = s.onReplicated(host, "STOP FETCHES") // the migration may be dropping a table
		} else {
			// With no table named, this also reaches one that is being renamed.
			s.must(s.exec(host, "SYSTEM START FETCHES"))
		}
	}
}

// converge waits until no replica has anything left to do.
func (s *clusterSite) converge() {
	s.lag(false)
	if s.world.skipped != nil {
		// Nothing has waited for that host to run its entries.
		s.must(s.exec(0, "DROP TABLE IF EXISTS default.nothing ON CLUSTER main"))
	}
	s.syncDatabase()
	chtest.Eventually(s.t, "the replicas to start", func() bool {
		return s.nodes[0].Int(s.t, s.fillIn("SELECT count() FROM clusterAllReplicas(main, system.replicas) WHERE database = 'DB_NAME' AND is_readonly")) == 0
	})
	s.onEach(func(host int) error { return s.onReplicated(host, "SYNC REPLICA") })
	chtest.Eventually(s.t, "the mutations", func() bool {
		return s.nodes[0].Int(s.t, s.fillIn("SELECT count() FROM clusterAllReplicas(main, system.mutations) WHERE database = 'DB_NAME' AND NOT is_done AND latest_fail_reason = ''")) == 0
	})
}

// stored is a table as one host has it.
type stored struct {
	engine, columns string
	// path is the table's in Keeper, or empty.
	path string
	// rows are JSON, sorted.
	rows []string
}

// read returns the tables of a database that keep rows.
func (s *clusterSite) read(host int, database string) (map[string]*stored, error) {
	listed, err := s.queryIn(host, database, `SELECT name, engine, columns, zookeeper_path FROM (SELECT name, engine FROM system.tables WHERE database = currentDatabase() AND engine LIKE '%MergeTree') AS t
LEFT JOIN (SELECT table AS name, toString(arraySort(groupArray((c.name, type)))) AS columns FROM system.columns AS c WHERE database = currentDatabase() GROUP BY table) AS c USING name
LEFT JOIN (SELECT table AS name, zookeeper_path FROM system.replicas WHERE database = currentDatabase()) AS r USING name`)
	if err != nil {
		return nil, err
	}
	tables := map[string]*stored{}
	var selects []string
	for _, row := range listed {
		tables[row[0]] = &stored{engine: row[1], columns: row[2], path: row[3]}
		query := fmt.Sprintf("SELECT '%s', formatRowNoNewline('JSONStringsEachRow', *) FROM %[1]s", row[0])
		if row[0] == "t" && s.world.expired != "" {
			query += " WHERE NOT " + s.world.expired
		}
		selects = append(selects, query)
	}
	rows, err := s.queryIn(host, database, strings.Join(selects, " UNION ALL "))
	for _, row := range rows {
		tables[row[0]].rows = append(tables[row[0]].rows, row[1])
	}
	for _, table := range tables {
		slices.Sort(table.rows)
	}
	return tables, err
}

// hostTables has each host's.
type hostTables []map[string]*stored

func (s *clusterSite) readHosts(except ...int) hostTables {
	all := make(hostTables, len(s.nodes))
	s.onEach(func(host int) (err error) {
		if !slices.Contains(except, host) {
			all[host], err = s.read(host, s.database)
		}
		return err
	})
	return all
}

func (all hostTables) names() (names []string) {
	for _, tables := range all {
		names = slices.AppendSeq(names, maps.Keys(tables))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// whole puts a table together from one host of each Keeper path, and from each host that has it without one.
func (all hostTables) whole(name string) (whole stored, fault string) {
	byPath := map[string]*stored{}
	for host, tables := range all {
		own := tables[name]
		switch {
		case own == nil:
			return whole, fmt.Sprintf("host %d lacks the table", host)
		case host > 0 && own.columns != whole.columns:
			return whole, fmt.Sprintf("host %d has the columns %s, and host 0 %s", host, own.columns, whole.columns)
		case own.path == "" || byPath[own.path] == nil:
			byPath[own.path], whole = own, stored{engine: own.engine, columns: own.columns, rows: append(whole.rows, own.rows...)}
		case !slices.Equal(own.rows, byPath[own.path].rows):
			return whole, fmt.Sprintf("host %d differs from its replica: %s", host, rowDifference(byPath[own.path].rows, own.rows))
		}
	}
	return whole, ""
}

// merged returns the rows that would stay if all were merged, with their columns in one order.
func (t stored) merged() (rows []string) {
	number := func(text string) int { n, _ := strconv.Atoi(text); return n }
	kept := map[string]map[string]string{}
	for i, line := range t.rows {
		var row map[string]string
		_ = json.Unmarshal([]byte(line), &row) // the server wrote it
		key := row["id"] + " " + row["dt"]
		switch other := kept[key]; {
		case strings.Contains(t.engine, "Summing"):
			delete(row, "v")
			row["c"] = strconv.Itoa(number(row["c"]) + number(other["c"]))
		case !strings.Contains(t.engine, "Replacing"):
			key = strconv.Itoa(i)
		case number(other["v"]) > number(row["v"]):
			row = other
		}
		kept[key] = row
	}
	for _, row := range kept {
		rows = append(rows, strings.TrimPrefix(fmt.Sprint(row), "map"))
	}
	slices.Sort(rows)
	return rows
}

// without takes each of the others out of the rows, once.
func without(rows, others []string) []string {
	rows = slices.Clone(rows)
	for _, other := range others {
		if i := slices.Index(rows, other); i >= 0 {
			rows = slices.Delete(rows, i, i+1)
		}
	}
	return rows
}

// rowDifference is empty where there is none.
func rowDifference(want, got []string) string {
	lost, extra := without(want, got), without(got, want)
	if len(lost)+len(extra) == 0 {
		return ""
	}
	return fmt.Sprintf("of %d rows, %d are missing %v, and %d are too many %v", len(want), len(lost), lost[:min(len(lost), 2)], len(extra), extra[:min(len(extra), 2)])
}
