package rules

import (
	"slices"
	"strings"
	"testing"
)

const (
	parcels = `CREATE TABLE shop.parcels ON CLUSTER main
(id UInt64, sent_at DateTime, depot String, weight String, note Nullable(String))
ENGINE = ReplicatedMergeTree('/ch/{shard}/shop/parcels', '{replica}')
PARTITION BY toYYYYMM(sent_at) ORDER BY (depot, id);`
	parcelsAll   = `CREATE TABLE shop.parcels_all ON CLUSTER main AS shop.parcels ENGINE = Distributed(main, shop, parcels, id);`
	alterParcels = "ALTER TABLE shop.parcels ON CLUSTER main "
)

// TestIncidents holds the whole answer to failures of the kinds that operators have reported.
func TestIncidents(t *testing.T) {
	zone, byZone := alterParcels+"ADD COLUMN zone UInt8;", alterParcels+"ADD INDEX by_zone zone TYPE minmax GRANULARITY 2;"
	for _, c := range []struct {
		name, want, says string
		files            []string
	}{
		{"a retention change", "ttl-materialize ttl-shortened ttl-drop-parts", "MATERIALIZE TTL", []string{alterParcels + "MODIFY TTL sent_at + INTERVAL 45 DAY"}},
		{"a lagging replica", "distributed-drift consecutive-alters", "517", []string{zone + byZone}},
		{"the same across files", "distributed-drift consecutive-alters", "517", []string{zone, byZone}},
		{"a full disk", "delete-mutation prefer-drop-partition", "DROP PARTITION 202401", []string{alterParcels + "DELETE WHERE toYYYYMM(sent_at) = 202401"}},
		{"old NULLs", "server-refuses column-rewrite lossy-conversion distributed-drift", "isNull(note)", []string{alterParcels + "MODIFY COLUMN note String"}},
		{"the wrong table", "distributed-target", "is in shop.parcels", []string{"ALTER TABLE shop.parcels_all ON CLUSTER main UPDATE weight = '0' WHERE id = 2"}},
		{"one shard only", "on-cluster distributed-drift", "ON CLUSTER 'main'", []string{"ALTER TABLE shop.parcels ADD COLUMN fragile UInt8"}},
		{"totals that differ", "unreplicated-engine", "ReplicatedSummingMergeTree",
			[]string{"CREATE TABLE shop.totals ON CLUSTER main (depot String, n UInt64) ENGINE = SummingMergeTree ORDER BY depot"}},
		{"code 253", "drop-without-sync data-loss", "main SYNC", []string{"DROP TABLE shop.parcels ON CLUSTER main;\n" + parcels}},
		{"a quoted semicolon", "", "", []string{"CREATE TABLE shop.labels (sep String DEFAULT 'a;b') ENGINE = Memory; -- one; two", "-- only; comments"}},
	} {
		var ids []string
		text := ""
		for _, f := range lintFiles(Config{}, append([]string{parcels + parcelsAll}, c.files...)...) {
			ids, text = append(ids, f.Rule), text+f.Message+f.Help()
		}
		if !slices.Equal(ids, strings.Fields(c.want)) || !strings.Contains(text, c.says) {
			t.Errorf("%s: got %v, want %s saying %q\n%s", c.name, ids, c.want, c.says, text)
		}
	}
}
