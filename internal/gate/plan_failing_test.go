package gate

import (
	"strings"
	"testing"

	"ddlgate/internal/chtest"
	"ddlgate/rules"
)

// The server says whether the mutation ends.
func TestUpdateThatFailsOnAStoredRow(t *testing.T) {
	p := modernPlanner(t)
	for _, value := range []string{"n = toUInt8(s)", "n = s", "n = intDiv(9, id)", "n = maybe", "n = toUInt8OrZero(s)", "s = toString(id)", "day = toDate(concat('2020-01-0', s))"} {
		for _, where := range []string{"1", "id > 0", "s != 'x'", "id < 2"} {
			p.exec("CREATE OR REPLACE TABLE t (id UInt8, s String, maybe Nullable(UInt8), n UInt8, day Date) ENGINE = MergeTree ORDER BY id")
			p.exec("INSERT INTO t (id, s, maybe) VALUES (0, 'x', NULL), (1, '1', 1), (2, '2', 2)")
			update := "ALTER TABLE t UPDATE " + value + " WHERE " + where
			planned := p.plan(update)
			_, err := p.node.Query(t.Context(), update, chtest.With("database", p.database), chtest.With("mutations_sync", "1"))
			if err == nil {
				planned.finds("failing-conversion", rules.Off)
				continue
			}
			if planned.finds("failing-conversion", rules.Error, "never end"); t.Failed() {
				return
			}
			advice := planned.finding("failing-conversion").Advice[0].SQL
			if _, err := p.node.Query(t.Context(), advice, chtest.With("database", p.database)); err == nil {
				t.Errorf("%s shows no error", advice)
			}
		}
	}
	p.plan("ALTER TABLE t UPDATE n = n + 1 WHERE toUInt8(s) = 1").finds("failing-conversion", rules.Off)
	p.exec("KILL MUTATION WHERE database = currentDatabase()")
	p.plan("ALTER TABLE t MODIFY COLUMN day DateTime64(3); ALTER TABLE t UPDATE n = toHour(day) WHERE id = 1").finds("failing-conversion", rules.Warning, "before this run")
}

func TestTTLThatRemovesEveryRowIsQuestionedBeforeItIsAdvised(t *testing.T) {
	p := modernPlanner(t)
	p.exec("CREATE TABLE t (day Date) ENGINE = MergeTree ORDER BY day; INSERT INTO t VALUES ('2001-01-01')")
	text := p.plan("ALTER TABLE t MODIFY TTL day + INTERVAL 1 DAY").render("text")
	before, _, advised := strings.Cut(text, "MATERIALIZE TTL")
	if !advised || !strings.Contains(before, "FREEZE") || !strings.Contains(before, "check the interval's unit") {
		t.Error(text)
	}
}
