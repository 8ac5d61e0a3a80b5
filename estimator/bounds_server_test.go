package estimator

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"ddlgate/internal/chtest"
	"ddlgate/parser"
)

func drawAtom(t *rapid.T) string {
	pick := func(options ...string) string { return rapid.SampledFrom(options).Draw(t, "part") }
	op := pick("=", "=", "!=", "<", "<=", ">", ">=")
	day := pick("'2026-01-01'", "'2026-02-01'", "'2026-01-31'", "'2026-02-14'", "'2026-03-31'")
	month := pick("202512", "202601", "202602")
	region := pick("'eu'", "'us'")
	return pick(
		"dt "+op+" "+day, day+" "+op+" dt", "toDate(dt) "+op+" "+day, "toStartOfMonth(dt) "+op+" "+day, "toMonday(dt) "+op+" "+day,
		"toYYYYMM(dt) "+op+" "+month, "toYYYYMM(dt) "+pick("IN", "NOT IN")+" (202601, "+month+")", "toYear(dt) "+op+" 2026",
		"toDate(dt) "+pick("BETWEEN", "NOT BETWEEN")+" '2026-01-01' AND "+day, "_partition_id = '"+month+"'",
		"toDayOfWeek(dt) "+op+" 1", "region "+op+" "+region, "region "+pick("LIKE", "NOT LIKE")+" "+pick("'e%'", "'%u'"),
		"(region, id) IN (("+region+", 1), ('ap', 2))", "id "+op+" 500", "c "+op+" 1", "1 = 1", "id >= 0",
	)
}

func drawPredicate(t *rapid.T, depth int) string {
	switch rapid.IntRange(0, min(depth*3, 3)).Draw(t, "shape") {
	case 1:
		return "(" + drawPredicate(t, depth-1) + " AND " + drawPredicate(t, depth-1) + ")"
	case 2:
		return "(" + drawPredicate(t, depth-1) + " OR " + drawPredicate(t, depth-1) + ")"
	case 3:
		return "(NOT " + drawPredicate(t, depth-1) + ")"
	}
	return "(" + drawAtom(t) + ")"
}

// TestBoundsHoldOnTheServer checks each claim of Analyze against the rows, and against the server's own use of its indexes.
func TestBoundsHoldOnTheServer(t *testing.T) {
	node := chtest.SharedModern(t)
	database := chtest.With("database", node.NewDatabase(t))
	node.Exec(t, keyedTable, database)
	node.Exec(t, `INSERT INTO t SELECT toDateTime('2025-12-01 00:00:00') + number * 3600, ['ap', 'eu', 'us'][number % 3 + 1], number, number % 5
		FROM numbers(24 * 150)`, database)
	table := tableOf(t, keyedTable)
	chtest.SeedRapid(t, 250)
	rapid.Check(t, func(r *rapid.T) {
		where := drawPredicate(r, 2)
		b := Analyze(parser.ParseExpr(where), table)
		var matching []string
		for _, row := range node.Rows(t, fmt.Sprintf("SELECT _partition_id, min(%[1]s), max(%[1]s) FROM t GROUP BY 1 ORDER BY 1", where), database) {
			if b.WholePartitions && row[1] != row[2] || b.All && row[1] != "1" {
				r.Fatalf("%s is %q, but matches only part of %s", where, describeBounds(b), row[0])
			}
			if row[2] == "1" {
				matching = append(matching, row[0])
			}
		}
		named := strings.Join(b.Partitions, " ")
		for _, id := range matching {
			if named != "" && !strings.Contains(named, id) {
				r.Fatalf("%s names %s, but also matches in %s", where, named, id)
			}
		}
		if len(matching) == 0 {
			return
		}
		// The server prunes by a virtual column before it looks at any index.
		for setting, claimed := range map[string]bool{"force_primary_key": b.PrimaryKey, "force_index_by_date": b.Partition && !strings.Contains(where, "_partition_id")} {
			if _, err := node.Query(t.Context(), "SELECT sum(id) FROM t WHERE "+where, database, chtest.With(setting, "1")); claimed && err != nil {
				r.Fatalf("%s is %q, but: %v", where, describeBounds(b), err)
			}
		}
	})
}
