package classify_test

import (
	"fmt"
	"testing"

	"ddlgate/internal/chtest"
	"ddlgate/internal/classify"
	"ddlgate/parser"
	"ddlgate/schema"
)

func TestMain(m *testing.M) { chtest.Main(m) }

func parse(sql string) *parser.Statement { return parser.ParseSQL(sql).Statements[0] }

func TestSafeToRepeat(t *testing.T) {
	table := &schema.Table{}
	table = table.After(parse("ALTER TABLE t ADD COLUMN c UInt8, ADD COLUMN twice UInt8 ALIAS c * 2, ADD COLUMN luck UInt8 ALIAS rand()").Commands...)
	for sql, want := range map[string]classify.Repeat{
		"ALTER TABLE t ADD COLUMN a UInt8":                                                  classify.Always,
		"CREATE TABLE IF NOT EXISTS u (a UInt8) ENGINE = Log":                               classify.Always,
		"ALTER TABLE t UPDATE c = 1 WHERE c = 0":                                            classify.AtOnce,
		"ALTER TABLE t DELETE WHERE c IN (1, 2) AND c IN (c)":                               classify.AtOnce,
		"ALTER TABLE t MODIFY COLUMN c UInt16":                                              classify.AtOnce,
		"DROP TABLE t":                                                                      classify.AtOnce,
		"ALTER TABLE t UPDATE c = c + 1 WHERE 1":                                            classify.Never,
		"UPDATE t SET c = twice WHERE 1":                                                    classify.Never,
		"ALTER TABLE t UPDATE c = 2 WHERE c = 1, UPDATE c = 1 WHERE c = 0":                  classify.Never,
		"ALTER TABLE t DELETE WHERE c IN other":                                             classify.Never,
		"ALTER TABLE t DELETE WHERE luck = 1":                                               classify.Never,
		"ALTER TABLE t DELETE WHERE arrayShuffle([1, 2])[1] = 1":                            classify.Never,
		"ALTER TABLE t ATTACH PARTITION 1 FROM u":                                           classify.Never,
		"CREATE MATERIALIZED VIEW IF NOT EXISTS v ENGINE = Log POPULATE AS SELECT c FROM t": classify.Never,
		"RENAME TABLE a TO b, c TO a":                                                       classify.Never,
		"INSERT INTO t VALUES (1)":                                                          classify.Never,
		"NO SUCH STATEMENT":                                                                 classify.Never,
	} {
		if got := classify.SafeToRepeat(parse(sql), table); got != want {
			t.Errorf("%s: %d, want %d", sql, got, want)
		}
	}
}

// The server is the judge: each statement is sent, and the two logs and the hosts' reports are read.
func TestRouteIsTheOneThatTheServerTakes(t *testing.T) {
	c := chtest.SharedCluster(t)
	n, db := c.Nodes[0], c.NewReplicatedDatabase(t)
	root := n.Value(t, "SELECT extract(engine_full, '\\'([^\\']*)') FROM system.databases WHERE name = '"+db+"'")
	length := func(path string) int64 {
		return int64(n.Int(t, "SELECT count() FROM system.zookeeper WHERE path = '"+path+"'"))
	}
	known, session := schema.New(), schema.NewSession(db, nil)
	known.Apply(parse("CREATE DATABASE "+db+" ENGINE = Replicated('/a', 'b', 'c')"), &session)
	for _, name := range []string{"t", "u"} {
		sql := "CREATE TABLE " + db + "." + name + " (id UInt64, c UInt32) ENGINE = ReplicatedMergeTree PARTITION BY id ORDER BY id " +
			"SETTINGS enable_block_number_column = 1, enable_block_offset_column = 1"
		n.Exec(t, sql)
		known.Apply(parse(sql), &session)
	}
	for _, clause := range []string{"", "ON CLUSTER " + db, "ON CLUSTER main"} {
		for _, form := range []string{
			"CREATE TABLE IF NOT EXISTS %[1]s.v %[2]s (a UInt8) ENGINE = Memory", "DROP TABLE IF EXISTS %[1]s.u2 %[2]s", "EXCHANGE TABLES %[1]s.t AND %[1]s.u %[2]s",
			"ALTER TABLE %[1]s.t %[2]s ADD COLUMN IF NOT EXISTS d UInt8", "CREATE INDEX IF NOT EXISTS i ON %[1]s.t %[2]s (c) TYPE minmax",
			"UPDATE %[1]s.t %[2]s SET c = 1 WHERE 1", "DELETE FROM %[1]s.t %[2]s WHERE id = 9", "ALTER TABLE %[1]s.t %[2]s DELETE WHERE id = 9",
			"TRUNCATE TABLE %[1]s.t %[2]s", "OPTIMIZE TABLE %[1]s.t %[2]s", "ALTER TABLE %[1]s.t %[2]s DROP PARTITION 1", "ALTER TABLE %[1]s.t %[2]s FREEZE",
		} {
			sql := fmt.Sprintf(form, db, clause)
			queued, logged := length(c.DDLPath()), length(root+"/log")
			_, err := n.Query(t.Context(), sql)
			got := classify.Route{Refused: err != nil}
			switch {
			case length(c.DDLPath()) > queued:
				got.Log = classify.ClusterQueue
			case length(root+"/log") > logged:
				got.Log = classify.DatabaseLog
			}
			if want := classify.RouteOf(parse(sql), known.Now(), session, 2); got != want {
				t.Errorf("%s: the server takes %+v (%v), and RouteOf gives %+v", sql, got, err, want)
			}
		}
	}
}
