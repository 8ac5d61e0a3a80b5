package estimator

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"ddlgate/parser"
	"ddlgate/schema"
)

const keyedTable = `CREATE TABLE t (dt DateTime, region String, id UInt64, c UInt8)
ENGINE = MergeTree PARTITION BY toYYYYMM(dt) ORDER BY (region, id)`

func tableOf(t *testing.T, create string) *schema.Table {
	t.Helper()
	steps := Replay(schema.New(), parser.ParseSQL(create), schema.NewSession("", nil)).Steps
	if table := steps[len(steps)-1].Result; table.Defined {
		return table
	}
	t.Fatalf("no table in %s", create)
	return nil
}

func describeBounds(b Bounds) string {
	var words []string
	for word, set := range map[string]bool{"all": b.All, "partition": b.Partition, "key": b.PrimaryKey, "whole": b.WholePartitions} {
		if set {
			words = append(words, word)
		}
	}
	slices.Sort(words)
	return strings.Join(append(words, b.Partitions...), " ")
}

func TestAnalyze(t *testing.T) {
	byKey := func(key string) string {
		return fmt.Sprintf("CREATE TABLE t (d Date, id UInt64, s String) ENGINE = MergeTree PARTITION BY %s ORDER BY tuple()", key)
	}
	for create, cases := range map[string]map[string]string{
		keyedTable: {
			"dt >= '2026-01-02'":                             "partition",
			"'2026-01-02' > dt AND c = 1":                    "partition",
			"NOT (dt < '2026-01-02' OR c = 1)":               "partition",
			"toDate(dt) = today()":                           "partition",
			"dt + INTERVAL 1 DAY < now()":                    "partition",
			"dt BETWEEN '2026-01-02' AND '2026-01-05'":       "partition",
			"dt >= '2026-01-01' AND dt < '2026-03-01'":       "partition whole",
			"toDate(dt) <= '2026-01-31'":                     "partition whole",
			"toYear(dt) = 2025":                              "partition whole",
			"toYYYYMM(dt) = 202601 OR 202602 = toYYYYMM(dt)": "partition whole 202601 202602",
			"_partition_id IN ('202601')":                    "partition whole ID '202601'",
			"toYYYYMM(dt) != 202601":                         "whole",
			"region = 'eu'":                                  "key",
			"region LIKE 'e%' OR startsWith(region, 'u')":    "key",
			"(id, region) IN ((1, 'eu'), (2, 'us'))":         "key",
			"region = 'eu' AND dt > '2026-01-02'":            "key partition",
			"1":                                              "all",
			"1 = 1 OR c = 2":                                 "all",
			"dt < CURRENT_DATE":                              "partition",
			"EXTRACT(YEAR FROM dt) < 2025":                   "partition",
			"t.region = 'eu' AND db.t.dt > '2026-01-02'":     "key partition",
			"0": "key partition",

			"dt != '2026-01-02'":                  "",
			"dt IS NOT NULL":                      "",
			"EXTRACT(DAY FROM dt) = 1":            "",
			"u.region = 'eu'":                     "",
			"dt = dt":                             "",
			"toDayOfWeek(dt) = 1":                 "",
			"dt > '2026-01-02' OR c = 1":          "",
			"dt > '2026-01-02' OR region = 'eu'":  "",
			"NOT (dt > '2026-01-02' AND c = 1)":   "",
			"NOT region = 'eu'":                   "",
			"id = 5":                              "",
			"'region' = 'dt' OR c = 1":            "",
			"region IN (SELECT region FROM u)":    "",
			"c IN (SELECT 1 WHERE region = 'eu')": "",
			"region IN other":                     "",
			"region LIKE '%u'":                    "",
			"lower(region) = 'eu'":                "",
			"region = toString(rand())":           "",
			"(id, region) > (1, 'eu')":            "",
		},
		byKey("id % 4"): {"id = 5": "partition", "id > 5": "", "id % 4 = 1": "partition whole 1"},
		byKey("(s, toMonday(d))"): {
			"s = 'it''s'": "partition whole", "d < '2026-01-05'": "partition whole", "d < '2026-01-01'": "partition",
			"toYear(d) = 2025":                           "partition",
			"(s, toMonday(d)) = ('it''s', '2026-01-05')": `partition whole ('it\'s', '2026-01-05')`,
		},
		byKey("tuple()"): {"id = 5": ""},
	} {
		table := tableOf(t, create)
		for where, want := range cases {
			if got := describeBounds(Analyze(parser.ParseExpr(where), table)); got != want {
				t.Errorf("%s under %s: got %q, want %q", where, table.PartitionBy.Text, got, want)
			}
		}
	}
}
