package gate

import (
	"testing"

	"ddlgate/internal/chtest"
	"ddlgate/parser"
	"ddlgate/rules"
)

func TestErasureOfRowsThatAreHidden(t *testing.T) {
	for _, mode := range []string{"alter_update", "lightweight_update_force"} {
		p := modernPlanner(t)
		p.exec("CREATE TABLE t ENGINE = MergeTree ORDER BY id SETTINGS min_bytes_for_wide_part = 0, enable_block_number_column = 1, enable_block_offset_column = 1 AS SELECT number AS id FROM numbers(100)")
		const erase = "ALTER TABLE t DELETE WHERE id = 42"
		p.plan(erase).finds("copies-remain", rules.Off)
		p.plan("DELETE FROM t WHERE id = 42; "+erase).finds("copies-remain", rules.Warning, "DELETE FROM has hidden")
		p.exec("DELETE FROM t WHERE id = 42 SETTINGS lightweight_delete_mode = '" + mode + "'")
		p.plan("RENAME TABLE t TO u; ALTER TABLE u DELETE WHERE id = 42").finds("copies-remain", rules.Warning, "DELETE FROM has hidden")
		cure := p.plan(erase).finds("copies-remain", rules.Warning, "DELETE FROM has hidden").finding("copies-remain").Advice[0].SQL
		p.plan(cure).finds("copies-remain", rules.Off)
		for _, st := range parser.ParseSQL(cure).Statements {
			p.node.Exec(t, st.SQL, chtest.With("database", p.database), chtest.With("mutations_sync", "2"))
		}
		if left := p.number("SELECT countIf(id = 42) FROM t SETTINGS apply_deleted_mask = 0, apply_patch_parts = 0"); left != 0 {
			t.Errorf("with %s, %d rows are left after %s", mode, left, cure)
		}
	}
}
