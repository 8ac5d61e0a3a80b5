package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// dialect is the SQL of a generated history.
type dialect struct {
	name string
	// create takes the table, its columns and a number; the others take the table, a column and a type or a number.
	create, add, retype string
	types               []string
	// rest holds the statements that leave the columns as they are. Each takes the table, a column and a number.
	rest []string
}

// common is valid in both ClickHouse and PostgreSQL, so that Squawk has as much to do as ddlgate.
var common = dialect{
	name:   "common",
	create: "CREATE TABLE IF NOT EXISTS %[1]s (\n    id BIGINT NOT NULL,\n    created_at TIMESTAMP NOT NULL DEFAULT now(),\n%[2]s,\n    PRIMARY KEY (id)\n);",
	add:    "ALTER TABLE %[1]s ADD COLUMN IF NOT EXISTS %[2]s %[3]s;",
	retype: "ALTER TABLE %[1]s ALTER COLUMN %[2]s TYPE %[3]s;",
	types:  []string{"BIGINT", "BIGINT DEFAULT 0", "TEXT", "TEXT DEFAULT ''", "VARCHAR(255)", "BOOLEAN DEFAULT false", "DECIMAL(18, 4)", "DATE", "UUID"},
	rest: []string{
		"CREATE INDEX IF NOT EXISTS by_%[2]s_%[3]d ON %[1]s (%[2]s);",
		"CREATE VIEW %[1]s_by_%[3]d AS\nSELECT %[2]s, count(*) AS total, max(created_at) AS latest\nFROM %[1]s\nWHERE id > %[3]d AND %[2]s IS NOT NULL\nGROUP BY %[2]s;",
		"INSERT INTO %[1]s (id, created_at) VALUES (%[3]d, '2025-01-01 00:00:00'), (1, '2025-06-01 12:00:00');",
		"DELETE FROM %[1]s WHERE id IN (%[3]d, 7, 11) AND %[2]s IS NULL;",
		"UPDATE %[1]s SET %[2]s = NULL WHERE created_at < '2024-01-01' OR id = %[3]d;",
	},
}

// native is what ClickHouse's users write. Squawk cannot parse it.
var native = dialect{
	name: "native",
	create: "CREATE TABLE IF NOT EXISTS %[1]s ON CLUSTER '{cluster}' (\n    id UInt64,\n    created_at DateTime CODEC(Delta, ZSTD(1)),\n%[2]s\n)\n" +
		"ENGINE = ReplicatedMergeTree('/clickhouse/tables/{shard}/%[1]s', '{replica}')\nPARTITION BY toYYYYMM(created_at)\nORDER BY (id, created_at)\n" +
		"TTL created_at + INTERVAL %[3]d DAY\nSETTINGS index_granularity = 8192;",
	add:    "ALTER TABLE %[1]s ON CLUSTER '{cluster}' ADD COLUMN IF NOT EXISTS %[2]s %[3]s;",
	retype: "ALTER TABLE %[1]s ON CLUSTER '{cluster}' MODIFY COLUMN %[2]s %[3]s;",
	types: []string{
		"UInt64", "UInt32 DEFAULT 0", "String CODEC(ZSTD(3))", "LowCardinality(String)", "Nullable(Float64)", "Array(String)",
		"Map(LowCardinality(String), String)", "DateTime64(3, 'UTC')", "Enum8('new' = 1, 'done' = 2)",
	},
	rest: []string{
		"ALTER TABLE %[1]s ON CLUSTER '{cluster}' ADD INDEX by_%[2]s_%[3]d %[2]s TYPE bloom_filter(0.01) GRANULARITY 4;",
		"CREATE VIEW %[1]s_by_%[3]d ON CLUSTER '{cluster}' AS\nSELECT %[2]s, count() AS total, max(created_at) AS latest\nFROM %[1]s\nWHERE id > %[3]d\nGROUP BY %[2]s;",
		"ALTER TABLE %[1]s ON CLUSTER '{cluster}' MODIFY TTL created_at + INTERVAL %[3]d DAY;",
		"ALTER TABLE %[1]s ON CLUSTER '{cluster}' DELETE WHERE id IN (%[3]d, 7, 11) AND isNull(%[2]s);",
		"ALTER TABLE %[1]s ON CLUSTER '{cluster}' UPDATE %[2]s = defaultValueOfArgumentType(%[2]s) WHERE created_at < '2024-01-01' OR id = %[3]d;",
	},
}

var nouns = strings.Fields("account order event session invoice payment device visit campaign message region product")

type table struct {
	name    string
	columns []string
}

type generator struct {
	dialect
	*rand.Rand
	tables []*table
	names  int
}

// generateLossy writes n files that each draw a finding, from ddlgate and from Squawk.
func generateLossy(dir string, n int) error {
	err := os.MkdirAll(dir, 0o755)
	var columns strings.Builder
	for i := range 19 {
		fmt.Fprintf(&columns, "    c%d %s,\n", i, common.types[i%len(common.types)])
	}
	for i := 0; i < n && err == nil; i++ {
		// A table that the same file creates has no rows to lose, so each file drops a column of the one before.
		text := fmt.Sprintf("CREATE TABLE t%[1]d (\n    id BIGINT NOT NULL,\n%[3]s    PRIMARY KEY (id)\n);\n"+
			"ALTER TABLE t%[1]d ADD COLUMN extra TEXT;\nALTER TABLE t%[2]d DROP COLUMN c1;\n", i+1, i, &columns)
		err = os.WriteFile(filepath.Join(dir, fmt.Sprintf("%06d_table.up.sql", i+1)), []byte(text), 0o644)
	}
	return err
}

// generate writes a history of n files, the same one every time, and returns their paths.
func generate(dir string, d dialect, n int) ([]string, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	g := &generator{dialect: d, Rand: rand.New(rand.NewPCG(1, 2))}
	paths := make([]string, n)
	for i := range paths {
		text := fmt.Sprintf("-- Migration %d: keep the %s reports in step with the application.\n", i+1, pick(g, nouns))
		for range 1 + g.IntN(4) {
			text += "\n" + g.statement() + "\n"
		}
		paths[i] = filepath.Join(dir, fmt.Sprintf("%06d_%s.up.sql", i+1, pick(g, nouns)))
		if err := os.WriteFile(paths[i], []byte(text), 0o644); err != nil {
			return nil, err
		}
	}
	return paths, nil
}

func pick[T any](g *generator, list []T) T { return list[g.IntN(len(list))] }

func (g *generator) newName() string {
	g.names++
	return fmt.Sprintf("%s_%d", pick(g, nouns), g.names)
}

func (g *generator) statement() string {
	roll := g.IntN(100)
	if roll < 20 || len(g.tables) == 0 {
		return g.createTable()
	}
	// Most changes are to young tables.
	at := len(g.tables) - 1 - g.IntN(min(len(g.tables), 50))
	t := g.tables[at]
	i := g.IntN(len(t.columns))
	column := t.columns[i]
	cluster := ""
	if g.name == native.name {
		cluster = " ON CLUSTER '{cluster}'"
	}
	switch {
	case roll < 55 || len(t.columns) < 3:
		t.columns = append(t.columns, g.newName())
		return fmt.Sprintf(g.add, t.name, t.columns[len(t.columns)-1], pick(g, g.types))
	case roll < 61:
		t.columns = slices.Delete(t.columns, i, i+1)
		return fmt.Sprintf("ALTER TABLE %s%s DROP COLUMN IF EXISTS %s;", t.name, cluster, column)
	case roll < 64:
		t.columns[i] = g.newName()
		return fmt.Sprintf("ALTER TABLE %s%s RENAME COLUMN %s TO %s;", t.name, cluster, column, t.columns[i])
	case roll < 70:
		return fmt.Sprintf(g.retype, t.name, column, g.types[0])
	case roll < 73:
		g.tables = slices.Delete(g.tables, at, at+1)
		return fmt.Sprintf("DROP TABLE IF EXISTS %s%s;", t.name, cluster)
	}
	return fmt.Sprintf(pick(g, g.rest), t.name, column, 30+g.IntN(3000))
}

func (g *generator) createTable() string {
	t := &table{name: g.newName()}
	var lines []string
	for range 4 + g.IntN(12) {
		t.columns = append(t.columns, g.newName())
		lines = append(lines, "    "+t.columns[len(t.columns)-1]+" "+pick(g, g.types))
	}
	g.tables = append(g.tables, t)
	return fmt.Sprintf(g.create, t.name, strings.Join(lines, ",\n"), 30+g.IntN(700))
}
