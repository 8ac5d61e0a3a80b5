package gate

import (
	"slices"
	"strings"
	"testing"

	"ddlgate/rules"
)

// The server says whether a merge then drops rows.
func TestColumnChangeThatLeavesSumsOfZero(t *testing.T) {
	const counters, names = "toUInt64(1) AS calls, toUInt64(number = 0) AS errors", "'a' AS name"
	for _, test := range [][2]string{
		{counters, "DROP COLUMN calls"}, {counters, "CLEAR COLUMN calls"}, {counters, "ADD COLUMN hits UInt64"}, {counters, "DROP COLUMN calls, DROP COLUMN errors"},
		{counters, "UPDATE calls = 0 WHERE id < 5 SETTINGS mutations_sync = 2"}, {counters, "UPDATE calls = 2 WHERE id < 5 SETTINGS mutations_sync = 2"},
		{names, "ADD COLUMN hits UInt64"}, {names, "ADD COLUMN hits UInt64 DEFAULT 1"}, {names, "ADD COLUMN city String"},
	} {
		p := modernPlanner(t)
		p.exec("CREATE TABLE t ENGINE = SummingMergeTree ORDER BY id AS SELECT number AS id, " + test[0] + " FROM numbers(10)")
		planned := p.plan("ALTER TABLE t " + test[1])
		warned := slices.ContainsFunc(planned.Report.Findings, func(f rules.Finding) bool {
			return f.Rule == "merged-away" && f.Severity == rules.Warning && strings.Contains(f.Message, " drop ")
		})
		p.exec("ALTER TABLE t " + test[1] + "; OPTIMIZE TABLE t FINAL")
		if left := p.number("SELECT count() FROM t"); warned != (left < 10) {
			t.Errorf("%s leaves %d of 10 rows:\n%s", test[1], left, planned)
		}
	}
}
