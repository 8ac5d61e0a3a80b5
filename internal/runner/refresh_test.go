package runner_test

import (
	"fmt"
	"testing"

	"ddlgate/internal/chtest"
)

// slowRefresh makes a table whose view takes over a second for each refresh.
func slowRefresh(t *testing.T, n *chtest.Node, schedule string) (db string) {
	t.Helper()
	db = n.NewDatabase(t)
	n.Exec(t, "CREATE TABLE "+db+".top (n UInt64) ENGINE = MergeTree ORDER BY n")
	n.Exec(t, "CREATE MATERIALIZED VIEW "+db+".top_mv REFRESH "+schedule+" TO "+db+".top AS SELECT number + sleepEachRow(0.5) AS n FROM numbers(3) SETTINGS max_block_size = 1")
	return db
}

func TestAlterWaitsForARefresh(t *testing.T) {
	t.Parallel()
	n := chtest.SharedModern(t)
	db := slowRefresh(t, n, "EVERY 1 YEAR")
	newProject(t, n, db).apply(0, "--query", "ALTER TABLE top ADD COLUMN note String")
	n.Exec(t, "SYSTEM WAIT VIEW "+db+".top_mv")
	each(t, []*chtest.Node{n}, "SELECT count(note) FROM "+db+".top", "3")
}

func TestAlterThatARefreshUndoesIsNotDone(t *testing.T) {
	t.Parallel()
	n := chtest.SharedModern(t)
	// Each refresh begins as the last one ends.
	db := slowRefresh(t, n, "EVERY 1 SECOND")
	p := newProject(t, n, db)
	var run *process
	tries := 0
	// An ALTER may by luck come between two.
	chtest.Eventually(t, "an ALTER to meet a refresh", func() bool {
		tries++
		p.write(fmt.Sprint(tries, ".sql"), fmt.Sprintf("ALTER TABLE top MODIFY COMMENT '%d'", tries))
		run = p.start("apply", "m")
		return run.wait() != 0
	})
	stop := "SYSTEM STOP VIEW " + db + ".top_mv"
	run.exits(4).says("has put back the old definition", stop)
	n.Exec(t, stop)
	p.apply(0, "m")
	each(t, []*chtest.Node{n}, "SELECT comment FROM system.tables WHERE database = '"+db+"' AND name = 'top'", fmt.Sprint(tries))
}
