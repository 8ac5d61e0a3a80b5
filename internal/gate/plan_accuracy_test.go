package gate

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"ddlgate/estimator"
	"ddlgate/internal/chtest"
)

// accuracyCase is a statement whose estimate is held against what the server then writes.
type accuracyCase struct {
	name, sql string
	// with goes among the table's columns, settings among its settings, and before runs first.
	with, settings, before string
	// exempt marks a size that no metadata can tell.
	exempt bool
}

const (
	byN      = "PROJECTION p (SELECT * ORDER BY n)"
	onS      = "INDEX i s TYPE bloom_filter GRANULARITY 1"
	lateTTL  = "MODIFY TTL dt + INTERVAL 10 YEAR"
	earlyTTL = "MODIFY TTL toStartOfMonth(dt) + INTERVAL 2 MONTH"
)

var accuracyCases = []accuracyCase{
	{name: "`DELETE`, a tenth of every part", sql: "DELETE WHERE c1 = 1"},
	{name: "`DELETE`, one row", sql: "DELETE WHERE id = 5"},
	{name: "`DELETE`, no match", sql: "DELETE WHERE c1 = 77"},
	{name: "`DELETE WHERE 1`", sql: "DELETE WHERE 1"},
	{name: "`DELETE` of whole parts", sql: "DELETE WHERE id >= 50000"},
	{name: "`DELETE IN PARTITION`", sql: "DELETE IN PARTITION ID '$P' WHERE c1 = 1"},
	{name: "`DELETE`, with a projection", sql: "DELETE WHERE c1 = 1", with: byN},
	{name: "`DELETE FROM`", sql: "DELETE FROM t WHERE c1 = 1"},
	{name: "`DELETE FROM`, projection rebuilt", sql: "DELETE FROM t WHERE c1 = 1", with: byN, settings: "lightweight_mutation_projection_mode = 'rebuild'"},
	{name: "`UPDATE`", sql: "UPDATE n = 0 WHERE c1 = 1"},
	{name: "`UPDATE`, one row", sql: "UPDATE s = '' WHERE id = 5"},
	{name: "`UPDATE`, with a `SELECT *` projection", sql: "UPDATE n = 0 WHERE c1 = 1", with: byN},
	{name: "`UPDATE`, with a narrow projection", sql: "UPDATE n = 0 WHERE c1 = 1", with: "PROJECTION p (SELECT id, n ORDER BY n)"},
	{name: "`UPDATE`, with an index", sql: "UPDATE s = reverse(s) WHERE c1 = 1", with: onS},
	{name: "`UPDATE`, with a materialized column", sql: "UPDATE n = 0 WHERE c1 = 1", with: "m UInt64 MATERIALIZED sipHash64(n)"},
	{name: "`UPDATE` of the TTL's column", sql: "UPDATE seen = dt + 1 WHERE c1 = 1", with: "seen DateTime DEFAULT dt", before: "MODIFY TTL seen + INTERVAL 10 YEAR"},
	{name: "the same, so that rows expire", sql: "UPDATE seen = dt - INTERVAL 11 YEAR WHERE c1 < 3", with: "seen DateTime DEFAULT dt", before: "MODIFY TTL seen + INTERVAL 10 YEAR"},
	{name: "`UPDATE` of a Map", sql: "UPDATE m = map() WHERE id = 5", with: "m Map(String, UInt8) DEFAULT map('k', c1)"},
	{name: "`UPDATE` that fills an empty column", sql: "UPDATE copy = s WHERE c1 < 5", with: "copy String"},
	{name: "`UPDATE _row_exists`", sql: "UPDATE _row_exists = 0 WHERE c1 = 1"},
	{name: "`UPDATE ... SET`", sql: "UPDATE t SET n = n + 1 WHERE c1 = 1", settings: "enable_block_number_column = 1, enable_block_offset_column = 1"},
	{name: "`UPDATE ... SET` that fills an empty column", sql: "UPDATE t SET copy = s WHERE c1 < 5", with: "copy String", settings: "enable_block_number_column = 1, enable_block_offset_column = 1"},
	{name: "`UPDATE` and `DELETE` in one", sql: "UPDATE n = 0 WHERE c1 = 2, DELETE WHERE id = 5"},
	{name: "two `UPDATE`s in one", sql: "UPDATE n = 0 WHERE c1 = 2, UPDATE s = '' WHERE id = 5"},
	{name: "`MODIFY TTL`, nothing expires", sql: lateTTL},
	{name: "`MODIFY TTL`, three parts expire", sql: earlyTTL},
	{name: "`MODIFY TTL ... WHERE`", sql: "MODIFY TTL dt DELETE WHERE c1 < 3"},
	{name: "`MODIFY TTL`, unchanged", sql: lateTTL, before: lateTTL},
	{name: "`REMOVE TTL`", sql: "REMOVE TTL", before: lateTTL},
	{name: "`MODIFY TTL`, not materialized", sql: lateTTL + " SETTINGS materialize_ttl_after_modify = 0"},
	{name: "`MODIFY TTL`, recalculated only", sql: lateTTL, settings: "materialize_ttl_recalculate_only = 1"},
	{name: "`MODIFY TTL`, `ttl_only_drop_parts`", sql: earlyTTL, settings: "ttl_only_drop_parts = 1"},
	{name: "the same, with a `WHERE`", sql: lateTTL + " DELETE WHERE c1 = 1", settings: "ttl_only_drop_parts = 1"},
	{name: "`MATERIALIZE TTL`", sql: "MATERIALIZE TTL", before: earlyTTL + " SETTINGS materialize_ttl_after_modify = 0"},
	{name: "column TTL", sql: "MODIFY COLUMN s String TTL dt + INTERVAL 10 YEAR"},
	{name: "column TTL, three parts expire", sql: "MODIFY COLUMN s String TTL toStartOfMonth(dt) + INTERVAL 2 MONTH"},
	{name: "column TTL, beside a table TTL", sql: "MODIFY COLUMN s String TTL dt + INTERVAL 9 YEAR", before: lateTTL},
	{name: "String to Nullable", sql: "MODIFY COLUMN s Nullable(String)"},
	{name: "UInt32 to Nullable", sql: "MODIFY COLUMN n Nullable(UInt32)"},
	{name: "UInt32 to UInt64", sql: "MODIFY COLUMN n UInt64", exempt: true},
	{name: "String to LowCardinality", sql: "MODIFY COLUMN s LowCardinality(String)", exempt: true},
	{name: "codec, default, comment", sql: "MODIFY COLUMN s CODEC(ZSTD), MODIFY COLUMN n DEFAULT 1, COMMENT COLUMN c1 'x'"},
	{name: "more enum members", sql: "MODIFY COLUMN e Enum8('a' = 1, 'b' = 2, 'c' = 3, 'd' = 4)"},
	{name: "Enum8 to Int8", sql: "MODIFY COLUMN e Int8"},
	{name: "Enum8 to Enum16", sql: "MODIFY COLUMN e Enum16('a' = 1, 'b' = 2, 'c' = 3)", exempt: true},
	{name: "Enum8 to String", sql: "MODIFY COLUMN e String", exempt: true},
	{name: "fewer enum members", sql: "MODIFY COLUMN e Enum8('a' = 1, 'b' = 2)", exempt: true},
	{name: "`DROP COLUMN`, a small one", sql: "DROP COLUMN c1"},
	{name: "`DROP COLUMN`, the largest", sql: "DROP COLUMN s"},
	{name: "`DROP COLUMN`, with a codec", sql: "DROP COLUMN z", with: "z String DEFAULT reverse(s) CODEC(ZSTD)"},
	{name: "`DROP COLUMN`, newer than the parts", sql: "DROP COLUMN z", before: "ADD COLUMN z String DEFAULT reverse(s)"},
	{name: "`CLEAR COLUMN`", sql: "CLEAR COLUMN n"},
	{name: "`RENAME COLUMN`", sql: "RENAME COLUMN s TO z"},
	{name: "`RENAME COLUMN`, a JSON", sql: "RENAME COLUMN j TO z", with: "j JSON"},
	{name: "`DROP COLUMN`, an array of Maps", sql: "DROP COLUMN m", with: "m Array(Map(String, UInt8))"},
	{name: "`DROP INDEX`", sql: "DROP INDEX i", with: onS},
	{name: "`CLEAR INDEX`", sql: "CLEAR INDEX i", with: onS},
	{name: "`DROP PROJECTION`", sql: "DROP PROJECTION p", with: byN},
	{name: "`MATERIALIZE PROJECTION`", sql: "MATERIALIZE PROJECTION p", before: "ADD " + byN},
	{name: "`MATERIALIZE COLUMN`", sql: "MATERIALIZE COLUMN z", before: "ADD COLUMN z String DEFAULT reverse(s)"},
	{name: "`MATERIALIZE INDEX`", sql: "MATERIALIZE INDEX i", before: "ADD " + onS},
	{name: "`REWRITE PARTS`", sql: "REWRITE PARTS"},
	{name: "`ADD COLUMN`, also with a TTL", sql: "ADD COLUMN y UInt8, ADD COLUMN z UInt8 TTL dt + INTERVAL 1 DAY"},
	{name: "`ADD INDEX`, `PROJECTION`, `CONSTRAINT`", sql: "ADD " + onS + ", ADD " + byN + ", ADD CONSTRAINT c CHECK n >= 0"},
	{name: "`ADD STATISTICS`", sql: "ADD STATISTICS n TYPE tdigest"},
	{name: "settings, comments", sql: "MODIFY COMMENT 'x', MODIFY SETTING merge_with_ttl_timeout = 99"},
	{name: "`DROP PARTITION`", sql: "DROP PARTITION $P"},
	{name: "`DETACH PARTITION`", sql: "DETACH PARTITION $P"},
	{name: "`TRUNCATE`", sql: "TRUNCATE TABLE t"},
	{name: "`OPTIMIZE FINAL`", sql: "OPTIMIZE TABLE t FINAL"},
}

// accuracy is one case's result. The bytes are percentages of the table's size.
type accuracy struct {
	estimated, written float64
	removed            uint64
}

// TestEstimatesMatchWhatIsWritten logs the accuracy table of docs/figures.md.
func TestEstimatesMatchWhatIsWritten(t *testing.T) {
	chtest.SharedModern(t)
	table := "\n| Statement | Wide: estimate | written | Compact: estimate | written | Rows removed |\n|---|--:|--:|--:|--:|--:|\n"
	// A case mostly waits for its mutations, so several run at once.
	rows := make([]string, len(accuracyCases))
	var cases errgroup.Group
	cases.SetLimit(6)
	for i, c := range accuracyCases {
		cases.Go(func() error {
			t.Run(c.name, func(t *testing.T) {
				p := modernPlanner(t)
				wide, compact := c.measure(p, "Wide"), c.measure(p, "Compact")
				rows[i] = fmt.Sprintf("| %s%s | %.1f | %.1f | %.1f | %.1f | %d |\n", c.name, map[bool]string{true: " (exempt)"}[c.exempt],
					wide.estimated, wide.written, compact.estimated, compact.written, wide.removed)
				p.exec("DROP TABLE t SYNC")
			})
			return nil
		})
	}
	_ = cases.Wait() // each case reports its own failures
	t.Log(table + strings.Join(rows, ""))
}

func (c accuracyCase) measure(p planner, partType string) (a accuracy) {
	settings := "min_bytes_for_wide_part = " + map[string]string{"Wide": "0", "Compact": "1000000000"}[partType]
	p.exec(fmt.Sprintf(`DROP TABLE IF EXISTS t SYNC;
CREATE TABLE t (id UInt64, dt DateTime, s String, c1 UInt8, n UInt32, e Enum8('a' = 1, 'b' = 2, 'c' = 3), %s)
ENGINE = MergeTree PARTITION BY toYYYYMM(dt) ORDER BY id SETTINGS %s, %s;
INSERT INTO t (id, dt, s, c1, n, e) SELECT number, toStartOfMonth(now()) - INTERVAL (1 + intDiv(number, 25000)) MONTH + INTERVAL (number %% 25000) SECOND,
  hex(sipHash128(number)), number %% 10, sipHash64(number), 1 + sipHash64(number, 1) %% 2 FROM numbers(100000);`,
		c.with, settings, cmp.Or(c.settings, settings)))
	params := []chtest.Param{chtest.With("database", p.database), chtest.With("mutations_sync", "2")}
	if c.before != "" {
		p.node.Exec(p.t, "ALTER TABLE t "+c.before, params...)
	}
	if p.number("SELECT count() FROM system.parts WHERE database = currentDatabase() AND active AND part_type = '"+partType+"'") != 4 {
		p.t.Fatalf("%s: the table does not have four %s parts", c.name, partType)
	}
	sql := strings.ReplaceAll(c.sql, "$P", p.node.Value(p.t, "SELECT min(_partition_id) FROM t", params...))
	if !strings.Contains(sql+" ", " t ") {
		sql = "ALTER TABLE t " + sql
	}

	var estimated, removed uint64
	if e := p.plan(sql).Report.Statements[0].Step.Estimate; e != nil {
		// A bound may well hit the true figure.
		if estimated, removed = e.Total.WriteBytes, e.Total.RowsRemoved; e.Precision > estimator.Rough || e.Removal != estimator.Exact {
			p.t.Errorf("%s: the rows were not counted: %s", partType, e.Reason)
		}
	}
	before := partFiles(p, "t")
	p.node.Exec(p.t, sql, params...)
	size, written := bytesWritten(nil, before), bytesWritten(before, partFiles(p, "t"))
	a = accuracy{100 * float64(estimated) / float64(size), 100 * float64(written) / float64(size), 100000 - p.number("SELECT count() FROM t")}
	if removed != a.removed || !c.exempt && math.Abs(a.estimated-a.written) > max(a.written/10, 2) {
		p.t.Errorf("%s, %s: estimated %.1f%% written and %d rows removed, but it was %.1f%% and %d", c.name, partType, a.estimated, removed, a.written, a.removed)
	}
	return a
}

// bytesWritten adds up the new files. A hard link is the same file as its original.
func bytesWritten(before, after []fs.FileInfo) (written int64) {
	for _, file := range after {
		if !slices.ContainsFunc(before, func(old fs.FileInfo) bool { return os.SameFile(old, file) }) {
			written += file.Size()
		}
	}
	return written
}

// partFiles returns the files of the active parts of the tables that match.
func partFiles(p planner, table string) (files []fs.FileInfo) {
	for _, row := range p.node.Rows(p.t, "SELECT path FROM system.parts WHERE active AND database = '"+p.database+"' AND table LIKE '"+table+"'") {
		err := filepath.Walk(row[0], func(_ string, info fs.FileInfo, err error) error {
			if err == nil && !info.IsDir() {
				files = append(files, info)
			}
			return err
		})
		// The server removes an empty part at any time.
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			p.t.Fatal(err)
		}
	}
	return files
}
