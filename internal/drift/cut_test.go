package drift

import (
	"testing"

	"ddlgate/internal/cluster"
	"ddlgate/parser"
)

// FuzzCut wants any two definitions to be compared and mended without a panic, and none to differ from itself.
func FuzzCut(f *testing.F) {
	f.Add("CREATE TABLE d.t UUID 'x' (`a` UInt8 DEFAULT 1, INDEX i a TYPE minmax) ENGINE = ReplicatedMergeTree('/p/{uuid}', 'r') ORDER BY a SETTINGS x = 1",
		"CREATE TABLE d.t (`b` String, `a` UInt8) ENGINE = Distributed('c', 'd', 'l') COMMENT 'x'")
	f.Add("CREATE MATERIALIZED VIEW d.t TO INNER UUID 'x' (`a` UInt8) ENGINE = Log AS SELECT 1 COMMENT 'c'", "CREATE MATERIALIZED VIEW d.t TO d.u AS SELECT (2")
	f.Fuzz(func(t *testing.T, a, b string) {
		name := parser.Name{Database: "d", Table: "t"}
		on := func(sql string) *host {
			return newHost(cluster.Schema{Catalogue: cluster.Catalogue{Tables: []cluster.Definition{{Name: name, SQL: sql, Engine: "ReplicatedMergeTree"}}}})
		}
		for _, d := range disputes(name, []*host{on(a), on(b)}, files{}) {
			if len(d.differences("", nil, "")) == 0 {
				t.Errorf("%v is disputed, and no host is named", d.partID)
			}
		}
		for _, d := range partDisputes(name, []*host{on(a), on(a)}, files{}) {
			if !d.settled() {
				t.Errorf("%v differs from itself", d.partID)
			}
		}
	})
}
