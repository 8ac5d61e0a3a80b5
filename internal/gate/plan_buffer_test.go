package gate

import (
	"testing"

	"ddlgate/rules"
)

// TestBufferLosesWhatIsWarnedOf runs each statement as it is, and after the advice.
func TestBufferLosesWhatIsWarnedOf(t *testing.T) {
	t.Parallel()
	for sql, count := range map[string]string{
		"ALTER TABLE t RENAME COLUMN s TO label": "SELECT countIf(label = 'kept') FROM t",
		"RENAME TABLE t TO moved":                "SELECT count() FROM moved",
	} {
		for _, careful := range []bool{false, true} {
			s := newSite(t, []string{
				"CREATE TABLE t (id UInt64, s String) ENGINE = MergeTree ORDER BY id",
				"CREATE TABLE front AS t ENGINE = Buffer(currentDatabase(), t, 1, 1000, 1000, 1000, 1000, 1000000, 1000000)",
				"INSERT INTO front VALUES (1, 'kept')",
			})
			f, want := s.plan(sql).finds("distributed-drift", rules.Warning, "the Buffer table"), "0"
			if careful {
				s.exec(f.advice("distributed-drift"))
				want = "1"
			}
			s.exec(sql)
			s.exec("DROP TABLE IF EXISTS front SYNC")
			if rows, err := s.query(count); err != nil || rows[0][0] != want {
				t.Errorf("%s: got %v and %v, want %s", sql, rows, err, want)
			}
		}
	}
}

func TestErasureBehindABuffer(t *testing.T) {
	t.Parallel()
	const erase = "DELETE FROM t WHERE id = 1"
	s := newSite(t, []string{
		"CREATE TABLE t (id UInt64) ENGINE = MergeTree ORDER BY id", "CREATE TABLE front AS t ENGINE = Buffer(currentDatabase(), t, 1, 1000, 1000, 1000, 1000, 1000000, 1000000)",
		"INSERT INTO front VALUES (1)",
	})
	careful := s.plan(erase).finds("unsent-inserts", rules.Warning, "the Buffer table").advice("unsent-inserts") + erase
	s.plan(careful).finds("unsent-inserts", rules.Off)
	if s.exec(careful); s.number("SELECT count() FROM front") != 0 {
		t.Error("the row is left")
	}
}

func TestTablesThatPassRowsOnRenameNoColumn(t *testing.T) {
	t.Parallel()
	for _, engine := range []string{"Buffer(currentDatabase(), t, 1, 1, 1, 1, 1, 1, 1)", "Merge(currentDatabase(), '^t$')"} {
		s := newSite(t, []string{"CREATE TABLE t (id UInt64, s String) ENGINE = MergeTree ORDER BY id", "CREATE TABLE front AS t ENGINE = " + engine})
		for _, command := range []string{
			"RENAME COLUMN s TO label", "ADD COLUMN n UInt8", "MODIFY COLUMN n UInt16", "COMMENT COLUMN n 'a'", "DROP COLUMN n", "MODIFY COMMENT 'a'", "DELETE WHERE id = 1",
			"UPDATE s = '' WHERE id = 1", "ADD INDEX i s TYPE minmax", "MODIFY SETTING a = 1", "DROP PARTITION 1", "MATERIALIZE COLUMN s",
		} {
			sql := "ALTER TABLE front " + command
			foreseen := s.plan(sql).finding("server-refuses") != nil
			if _, err := s.query(sql); foreseen != (err != nil) {
				t.Errorf("%s on %s: a refusal is foreseen: %t; the server says %v", command, engine, foreseen, err)
			}
		}
	}
}
