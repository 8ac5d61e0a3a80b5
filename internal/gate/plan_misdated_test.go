package gate

import (
	"fmt"
	"testing"

	"ddlgate/rules"
)

// The server says how many rows of each copy stay, and the finding must give the rest.
func TestCopyThatSetsWhatATTLReads(t *testing.T) {
	for _, definition := range []string{"expires DateTime DEFAULT t) ENGINE = MergeTree ORDER BY t TTL expires", "expires DateTime DEFAULT t, v UInt8 DEFAULT 0 TTL expires) ENGINE = MergeTree ORDER BY t"} {
		for _, insert := range []string{
			"(t, expires, v) SELECT t, expires, 1", "(t, expires, v) SELECT t, t, 1", "(t, v) SELECT t, 1", "(t, expires, v) SELECT t, t + INTERVAL 84 HOUR AS e, 1",
			"(t, expires, v) SELECT t, t + INTERVAL 1 YEAR, 1",
		} {
			p := modernPlanner(t)
			p.exec("CREATE TABLE logs (t DateTime, expires DateTime) ENGINE = MergeTree ORDER BY t TTL expires;" +
				"INSERT INTO logs SELECT now() - INTERVAL number + 1 DAY, now() + INTERVAL 1 DAY FROM numbers(10)")
			p.exec("CREATE TABLE next (t DateTime, " + definition + "; ALTER TABLE next ADD COLUMN IF NOT EXISTS v UInt8")
			sql := "INSERT INTO next " + insert + " FROM logs"
			planned := p.plan(sql)
			p.exec(sql + "; OPTIMIZE TABLE next FINAL")
			switch lost := 10 - p.number("SELECT sum(v) FROM next"); lost {
			case 0:
				planned.finds("ttl-expires-data", rules.Off)
			case 10:
				planned.finds("ttl-expires-data", rules.Error, "10 rows")
			default:
				planned.finds("ttl-expires-data", rules.Warning, fmt.Sprint(lost, " rows"))
			}
		}
	}
}
