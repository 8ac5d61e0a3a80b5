package runner_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"ddlgate/internal/chtest"
)

// killMutations starts a run on a table whose merges are stopped, and kills its mutation in every shard.
func killMutations(t *testing.T, p *project, nodes []*chtest.Node) *process {
	t.Helper()
	where := " WHERE NOT is_done AND database = '" + p.database + "'"
	for _, n := range nodes {
		n.Exec(t, "SYSTEM STOP MERGES "+p.database+".t")
	}
	r := p.start("apply", "m")
	for _, n := range nodes {
		r.until("the mutation shows", func() bool { return n.Int(t, "SELECT count() FROM system.mutations"+where) > 0 })
	}
	for _, n := range nodes {
		n.Exec(t, "KILL MUTATION"+where)
	}
	for _, n := range nodes {
		n.Exec(t, "SYSTEM START MERGES "+p.database+".t")
	}
	return r
}

func TestKilledTTLChangeIsNotDone(t *testing.T) {
	t.Parallel()
	eachKindOfTable(t, "(ts DateTime) ENGINE = %s ORDER BY ts TTL ts + INTERVAL 1 HOUR", "SELECT now()", func(t *testing.T, p *project, nodes []*chtest.Node, on string) {
		deadline := nodes[0].Value(t, "SELECT formatDateTime(min(delete_ttl_info_max), '%F %H', 'UTC') FROM system.parts WHERE database = '"+p.database+"'")
		p.write("1.sql", "ALTER TABLE t"+on+" MODIFY TTL ts + INTERVAL 1 YEAR")
		p.flags = []string{"--allow", "ttl-materialize"}
		killMutations(t, p, nodes).exits(5).says("will be dropped at " + deadline)
		// The ALTER changes nothing the second time, and that must not pass for its end.
		p.apply(5, "m", "--resolve", "retry")
		r := p.apply(5, "m", "--resolve", "done").says("before their rows have expired")
		followAdvice(t, r.stdout.String(), nodes)
		if on != "" {
			p.flags = append(p.flags, "--resolve", "done")
		}
		p.apply(0, "m", asJSON).outcomes("already-done")
		each(t, nodes, "SELECT min(delete_ttl_info_min > now() + INTERVAL 300 DAY) FROM system.parts WHERE active AND database = '"+p.database+"'", "1")
	})
}

func TestKilledConversionIsNotDone(t *testing.T) {
	t.Parallel()
	eachKindOfTable(t, "(id UInt8, s String) ENGINE = %s ORDER BY id", "VALUES (1, '7'), (2, 'bad')", func(t *testing.T, p *project, nodes []*chtest.Node, on string) {
		p.write("1.sql", "ALTER TABLE t"+on+" MODIFY COLUMN s UInt32")
		p.flags = []string{"--no-probe", "--allow", "column-rewrite"}
		killMutations(t, p, nodes).exits(5)
		followAdvice(t, p.apply(5, "m").stdout.String(), nodes)
		for _, n := range nodes {
			chtest.Eventually(t, "the old type", func() bool {
				rows, _ := n.Query(t.Context(), "SELECT max(s) FROM "+p.database+".t")
				return len(rows) == 1 && rows[0][0] == "bad"
			})
		}
		for _, n := range nodes {
			n.Exec(t, "ALTER TABLE "+p.database+".t UPDATE s = '8' WHERE id = 2 SETTINGS mutations_sync = 2")
		}
		p.apply(0, "m", asJSON).outcomes("done")
		each(t, nodes, "SELECT sum(s) FROM "+p.database+".t", "15")
	})
}

// The hosts report success once the mutation that they wait for is killed. The conversion is then undone, and must run again.
func TestUndoneConversionRunsAgain(t *testing.T) {
	t.Parallel()
	c := chtest.NewCluster(t, chtest.Options{})
	first, db := c.Nodes[0], c.NewDatabase(t)
	c.ExecEach(t, "CREATE TABLE "+db+".t (id UInt8, s String) ENGINE = "+chtest.ReplicatedEngine(db+".t")+" ORDER BY id")
	first.Exec(t, "INSERT INTO "+db+".t VALUES (1, '7'), (2, 'bad')")
	p := newProject(t, first, db)
	p.write("1.sql", "ALTER TABLE t ON CLUSTER main MODIFY COLUMN s UInt32")
	p.write("2.sql", "ALTER TABLE t ON CLUSTER main ADD COLUMN later UInt8")
	p.flags = []string{"--allow", "column-rewrite"}
	p.apply(4, "m", "--no-probe").says("keeps failing")
	chtest.Eventually(t, "the entry to end", func() bool {
		first.Exec(t, "KILL MUTATION WHERE database = '"+db+"'")
		return first.Int(t, "SELECT count() FROM system.distributed_ddl_queue WHERE status != 'Finished'") == 0
	})
	first.Exec(t, "ALTER TABLE "+db+".t MODIFY COLUMN s String SETTINGS alter_sync = 2")
	p.apply(1, "m").says("failing-conversion")
	each(t, c.Nodes, "SELECT count() FROM system.columns WHERE name = 'later'", "0")
	first.Exec(t, "ALTER TABLE "+db+".t UPDATE s = '8' WHERE id = 2 SETTINGS mutations_sync = 2")
	p.apply(0, "m", asJSON).outcomes("done done")
	each(t, c.Nodes, "SELECT sum(s) FROM "+db+".t", "15")
}

// No edit, rename or removal may turn a killed mutation into a success, or run it a second time.
func TestEditAfterAKilledMutation(t *testing.T) {
	t.Parallel()
	n := chtest.SharedModern(t)
	for _, k := range []struct{ killed, edited, says string }{
		{"MODIFY COLUMN s UInt32", "MODIFY COLUMN s UInt32 DEFAULT 0", "Go back"},
		{"MODIFY TTL ts + INTERVAL 60 YEAR", "MODIFY TTL ts + INTERVAL 60 YEAR SETTINGS materialize_ttl_after_modify = 0", "MATERIALIZE TTL"},
		{"RENAME COLUMN s TO memo", "RENAME COLUMN IF EXISTS s TO memo", "So does renaming the column back"},
		{"DROP COLUMN s", "DROP COLUMN IF EXISTS s", "which return if a column of that name is added"},
		{"UPDATE c = c * 100 WHERE 1", "UPDATE c = c * 100 WHERE id > 0", "--resolve retry"},
	} {
		t.Run(k.killed, func(t *testing.T) {
			t.Parallel()
			db := n.NewDatabase(t)
			n.Exec(t, "CREATE TABLE "+db+".t (id UInt8, c UInt32, s String, ts DateTime) ENGINE = MergeTree ORDER BY id TTL ts + INTERVAL 50 YEAR")
			n.Exec(t, "INSERT INTO "+db+".t VALUES (1, 1, '7', now())")
			p := newProject(t, n, db)
			p.flags = append(p.flags, "--allow", "column-rewrite,ttl-materialize,unbounded-mutation")
			p.write("1_first.sql", "ALTER TABLE t "+k.killed)
			killMutations(t, p, []*chtest.Node{n}).exits(5).says(k.says)
			p.write("1_first.sql", "ALTER TABLE t "+k.edited)
			p.apply(5, "m").says("an earlier version")
			if !strings.HasPrefix(k.killed, "UPDATE") {
				p.apply(5, "m", "--resolve", "retry").says("--resolve abandon")
			}
			if err := os.Rename(filepath.Join(p.dir, "m", "1_first.sql"), filepath.Join(p.dir, "m", "1_mended.sql")); err != nil {
				t.Fatal(err)
			}
			p.apply(5, "m").says("an earlier version")
			p.write("1_mended.sql", "SET max_threads = 1")
			p.apply(2, "m").says("has run in part")
			if err := os.Rename(filepath.Join(p.dir, "m", "1_mended.sql"), filepath.Join(p.dir, "m", "2_moved.sql")); err != nil {
				t.Fatal(err)
			}
			p.write("2_moved.sql", "ALTER TABLE t "+k.edited)
			p.apply(2, "m").says("is gone", "has run in part")
			p.write("1_first.sql", "ALTER TABLE t "+k.killed)
			p.write("2_moved.sql", "SELECT 1")
			if strings.HasPrefix(k.killed, "RENAME") || strings.HasPrefix(k.killed, "MODIFY TTL") {
				followAdvice(t, p.apply(5, "m", "--resolve", "done").says("does not apply yet").stdout.String(), []*chtest.Node{n})
			}
			damaged := strings.HasPrefix(k.killed, "DROP") || strings.HasPrefix(k.killed, "MODIFY COLUMN")
			p.apply(map[bool]int{true: 5}[damaged], "m", "--resolve", "done")
			if k.killed == "DROP COLUMN s" {
				for _, want := range []string{"7", ""} {
					n.Exec(t, "ALTER TABLE "+db+".t ADD COLUMN s String")
					each(t, []*chtest.Node{n}, "SELECT s FROM "+db+".t", want)
					n.Exec(t, "ALTER TABLE "+db+".t DROP COLUMN s")
				}
			}
		})
	}
}

func TestKilledTTLChangeOrDropIsNoticedWithoutItsJournal(t *testing.T) {
	t.Parallel()
	c := chtest.SharedCluster(t)
	for command, check := range map[string]string{
		"MODIFY TTL d + INTERVAL 1 DAY": "SELECT count() FROM t",
		"DROP COLUMN IF EXISTS s":       "SELECT count() FROM system.parts_columns WHERE active AND database = currentDatabase() AND column = 's'",
	} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, c.Nodes[0], c.NewDatabase(t))
			c.ExecEach(t, "CREATE TABLE "+p.database+".t (d Date, s String) ENGINE = MergeTree ORDER BY d TTL d + INTERVAL 1 YEAR")
			c.ExecEach(t, "INSERT INTO "+p.database+".t VALUES (today() - 30, 'x')")
			p.flags = []string{"--allow", "ttl-materialize,ttl-expires-data"}
			p.write("1.sql", "ALTER TABLE t ON CLUSTER main "+command+" SETTINGS alter_sync = 0")
			killMutations(t, p, c.Nodes[3:]).exits(5)
			p.loseJournal()
			followAdvice(t, p.apply(5, "m").says("had this definition already").stdout.String(), c.Nodes)
			for _, n := range c.Nodes {
				chtest.Eventually(t, "the cure on "+n.Name, func() bool { return n.Int(t, check, chtest.With("database", p.database)) == 0 })
			}
			p.apply(0, "m")
		})
	}
}

func TestKilledAlterIsNoticedWithoutItsJournal(t *testing.T) {
	t.Parallel()
	nodes := []*chtest.Node{chtest.SharedModern(t)}
	for sql, last := range map[string]string{"MODIFY COLUMN s UInt32": "s", "RENAME COLUMN IF EXISTS s TO memo": "memo"} {
		t.Run(sql, func(t *testing.T) {
			t.Parallel()
			db := nodes[0].NewDatabase(t)
			nodes[0].Exec(t, "CREATE TABLE "+db+".t (id UInt8, s String) ENGINE = MergeTree ORDER BY id")
			nodes[0].Exec(t, "INSERT INTO "+db+".t VALUES (1, '7')")
			p := newProject(t, nodes[0], db)
			p.flags = []string{"--allow", "column-rewrite"}
			p.write("1.sql", "ALTER TABLE t "+sql)
			killMutations(t, p, nodes).exits(5)
			p.loseJournal()
			followAdvice(t, p.apply(5, "m").says("had this definition already").stdout.String(), nodes)
			if last == "memo" {
				nodes[0].Exec(t, "ALTER TABLE "+db+".t MODIFY COLUMN memo REMOVE DEFAULT")
				nodes[0].Exec(t, "ALTER TABLE "+db+".t DROP COLUMN s")
			}
			p.apply(0, "m")
			each(t, nodes, "SELECT "+last+" FROM "+db+".t", "7")
		})
	}
}

// After a restart, a table that is not replicated gives a killed mutation's id to the next one.
func TestLaterMutationDoesNotPassForAKilledOne(t *testing.T) {
	t.Parallel()
	n := chtest.NewModern(t, chtest.Options{}).Nodes[0]
	db := modernTable(t, n)
	newest := "SELECT max(mutation_id) FROM system.mutations WHERE database = '" + db + "'"
	p := newProject(t, n, db)
	p.write("1.sql", "ALTER TABLE t "+increment)
	n.Exec(t, "SYSTEM STOP MERGES "+db+".t")
	r := p.start("apply", "m")
	p.untilRecorded(r, isMutating)
	r.interrupt().exits(5)
	killed, second := n.Value(t, newest), n.Value(t, "SELECT now()")
	n.Exec(t, "KILL MUTATION WHERE database = '"+db+"'")
	n.Restart(t)
	chtest.Eventually(t, "the next second", func() bool { return n.Value(t, "SELECT now()") != second })
	n.Exec(t, "ALTER TABLE "+db+".t UPDATE c = 0 WHERE id < 1000 SETTINGS mutations_sync = 1")
	each(t, []*chtest.Node{n}, newest, killed)
	p.apply(5, "m").says("was not seen to finish")
}

// A host that restarts while it waits for its mutation runs the entry again.
func TestUpdateThatARestartRepeatsIsReported(t *testing.T) {
	t.Parallel()
	c := chtest.NewCluster(t, chtest.Options{Replicas: 1, Shards: 2, SessionTimeout: 6 * time.Second})
	db, stalled := counter(t, c, 10), c.Nodes[1]
	p := newProject(t, c.Nodes[0], db)
	p.write("1.sql", "ALTER TABLE t ON CLUSTER main "+increment+" SETTINGS mutations_sync = 2")
	p.start("plan", "m").exits(0).says("a host that restarts meanwhile, or on which it fails, changes the rows again")
	c.ExecEach(t, "SYSTEM STOP MERGES "+db+".t")
	r := p.start("apply", "m")
	r.until("both shards have the mutation", func() bool {
		return strings.Count(p.journal(), `["0000000000"]`) > 1 && stalled.Int(t, "SELECT count() FROM system.mutations") > 0
	})
	for _, n := range c.Nodes {
		n.Kill()
		n.Start(t)
	}
	r.exits(5).says("has had this mutation 2 times")
	for _, n := range c.Nodes {
		chtest.Eventually(t, "the repeat to end", func() bool { return n.Value(t, "SELECT sum(c) FROM "+db+".t") == "20" })
	}
	p.apply(5, "m", "--resolve", "retry").says(c.Nodes[0].Addr()+" has had", stalled.Addr()+" has had")
	each(t, c.Nodes, "SELECT sum(c) FROM "+db+".t", "20")
}

// The cure takes only the failing shard back, so the connected host has nothing left to convert.
func TestConversionIsJudgedByTheShardThatLacksIt(t *testing.T) {
	t.Parallel()
	c := chtest.SharedCluster(t)
	db, shards := counter(t, c, 1), c.Shards()
	shards[0][0].Exec(t, "ALTER TABLE "+db+".t UPDATE s = '1' WHERE 1 SETTINGS mutations_sync = 2")
	shards[0][0].Exec(t, "ALTER TABLE "+db+".t MODIFY COLUMN s UInt32 SETTINGS alter_sync = 2")
	p := newProject(t, c.Nodes[0], db)
	p.write("1.sql", "ALTER TABLE t ON CLUSTER main MODIFY COLUMN s UInt32")
	p.apply(1, "m").says("failing-conversion", "is judged as "+shards[1][0].Addr()+" defines it")
	shards[1][0].Exec(t, "ALTER TABLE "+db+".t UPDATE s = '1' WHERE 1 SETTINGS mutations_sync = 2")
	p.apply(0, "m")
	each(t, c.Nodes, "SELECT groupUniqArray(type) FROM system.parts_columns WHERE active AND column = 's' AND database = '"+db+"'", "['UInt32']")
}

func TestDriftDoesNotUndoAStatementThatStoppedHalfWay(t *testing.T) {
	t.Parallel()
	c := chtest.NewCluster(t, chtest.Options{})
	p := newProject(t, c.Nodes[0], c.NewDatabase(t))
	p.write("1.sql", "CREATE TABLE t ON CLUSTER main (id UInt8, s String) ENGINE = MergeTree ORDER BY id")
	p.apply(0, "m")
	c.ExecEach(t, "INSERT INTO "+p.database+".t VALUES (1, '7')")
	p.write("2.sql", "ALTER TABLE t ON CLUSTER main RENAME COLUMN s TO memo")
	if killMutations(t, p, c.Nodes).wait() == 0 {
		t.Fatal("the killed rename was a success")
	}
	p.apply(5, "m")
	for range 2 {
		if r := p.start("drift", "m").exits(1).says("has stopped half way"); r.offers("ALTER TABLE") {
			t.Errorf("it offers a fix: %s", r)
		}
		p.write("2.sql", "SELECT 1")
	}
}

// The table looks as it did before, which must not pass for a way back: a second run would drop the new values.
func TestColumnThatIsDroppedAndAddedIsNotDroppedAgain(t *testing.T) {
	t.Parallel()
	n := chtest.SharedModern(t)
	db := modernTable(t, n)
	p := newProject(t, n, db)
	p.write("1.sql", "ALTER TABLE t DROP COLUMN s, ADD COLUMN s String SETTINGS alter_sync = 0")
	n.Exec(t, "SYSTEM STOP MERGES "+db+".t")
	r := p.start("apply", "m", "--baseline", "none")
	p.untilRecorded(r, isMutating)
	r.interrupt().exits(5)
	p.start("plan", "m").exits(0).says("pending: m/1.sql", "unfinished: m/1.sql:1")
	n.Exec(t, "INSERT INTO "+db+".t (s) VALUES ('new')")
	n.Exec(t, "SYSTEM START MERGES "+db+".t")
	p.apply(0, "m", asJSON).outcomes("already-done")
	each(t, []*chtest.Node{n}, "SELECT groupArrayIf(s, s != '') FROM "+db+".t", "['new']")
}

// An operator may add the old column back, on some shards or on all, before or in place of the printed cure.
func TestCureAfterTheOldColumnIsAddedBack(t *testing.T) {
	t.Parallel()
	c := chtest.SharedCluster(t)
	for _, k := range []struct{ command, check, want string }{
		{"RENAME COLUMN s TO memo", "SELECT min(memo) FROM t", "x"},
		{"DROP COLUMN s, ADD COLUMN memo UInt8", "SELECT count() FROM system.parts_columns WHERE active AND database = currentDatabase() AND column = 's'", "0"},
	} {
		t.Run(k.command, func(t *testing.T) {
			t.Parallel()
			db := c.NewReplicatedDatabase(t)
			c.Nodes[0].Exec(t, "CREATE TABLE "+db+".t (id UInt8, s String) ENGINE = ReplicatedMergeTree ORDER BY id")
			for _, shard := range c.Shards() {
				shard[0].Exec(t, "INSERT INTO "+db+".t VALUES (1, 'x')")
			}
			c.ExecEach(t, "SYSTEM SYNC REPLICA "+db+".t")
			p := newProject(t, c.Nodes[0], db)
			p.write("1.sql", "ALTER TABLE t "+k.command)
			killMutations(t, p, c.Shards()[1]).exits(5)
			c.Nodes[0].Exec(t, "ALTER TABLE "+db+".t ADD COLUMN s String")
			r := p.apply(5, "m")
			if followAdvice(t, r.stdout.String(), c.Nodes); k.want == "x" {
				if r.said("DROP COLUMN") {
					t.Errorf("it drops the old column before the copy has finished: %s", r)
				}
				for _, n := range c.Nodes {
					chtest.Eventually(t, "the copy", func() bool {
						return n.Int(t, "SELECT count() FROM system.mutations WHERE NOT is_done AND database = '"+db+"'") == 0
					})
				}
				followAdvice(t, p.apply(5, "m").says("DROP COLUMN").stdout.String(), c.Nodes)
			}
			p.apply(0, "m", "--resolve", "done")
			for _, n := range c.Nodes {
				chtest.Eventually(t, "the cure on "+n.Name, func() bool { return n.Value(t, k.check, chtest.With("database", db)) == k.want })
			}
		})
	}
}

func TestRetryOfAKilledClearIsNoRepeat(t *testing.T) {
	t.Parallel()
	c := chtest.SharedCluster(t)
	db := counter(t, c, 1)
	p := newProject(t, c.Nodes[0], db)
	p.write("1.sql", "ALTER TABLE t ON CLUSTER main CLEAR COLUMN s SETTINGS alter_sync = 0")
	killMutations(t, p, c.Shards()[1]).exits(5)
	p.apply(0, "m", "--resolve", "retry")
	each(t, c.Nodes, "SELECT max(s) = '' FROM "+db+".t", "1")
}

// The files do not show that the database is Replicated, and the connected shard has finished.
func TestExpiryIsThatOfTheShardAtRisk(t *testing.T) {
	t.Parallel()
	c := chtest.SharedCluster(t)
	p, behind := newProject(t, c.Nodes[0], c.NewReplicatedDatabase(t)), c.Shards()[1]
	c.Nodes[0].Exec(t, "CREATE TABLE "+p.database+".t (ts DateTime) ENGINE = ReplicatedMergeTree ORDER BY ts TTL ts + INTERVAL 1 HOUR")
	for _, shard := range c.Shards() {
		shard[0].Exec(t, "INSERT INTO "+p.database+".t VALUES (now())")
	}
	c.ExecEach(t, "SYSTEM SYNC REPLICA "+p.database+".t")
	deadline := behind[0].Value(t, "SELECT formatDateTime(min(delete_ttl_info_max), '%F %H', 'UTC') FROM system.parts WHERE database = '"+p.database+"'")
	p.write("1.sql", "ALTER TABLE t MODIFY TTL ts + INTERVAL 1 YEAR SETTINGS materialize_ttl_after_modify = 0; ALTER TABLE t MATERIALIZE TTL")
	killMutations(t, p, behind).exits(5)
	p.start("status", "m").exits(0).says("m/1.sql:1 has begun and not finished")
	p.apply(5, "m").says("urgent: ", "will be dropped at "+deadline, "settle the statement as said above")
}

func TestSkippedShardOfAReplicatedDatabaseOwesItsMutation(t *testing.T) {
	t.Parallel()
	c := chtest.NewCluster(t, chtest.Options{Replicas: 1, Shards: 2})
	p, late := newProject(t, c.Nodes[0], c.NewReplicatedDatabase(t)), c.Nodes[1]
	c.Nodes[0].Exec(t, "CREATE TABLE "+p.database+".t (id UInt8, s String) ENGINE = ReplicatedMergeTree ORDER BY id")
	late.Exec(t, "INSERT INTO "+p.database+".t VALUES (1, '1'), (2, '2'), (3, 'x')")
	late.Stop(t)
	p.flags = []string{"--allow", "delete-mutation,unbounded-mutation"}
	p.write("1.sql", "ALTER TABLE t DELETE WHERE id = 1")
	p.write("2.sql", "ALTER TABLE t DELETE WHERE toUInt8(s) = 2")
	p.apply(0, "m", "--skip-host", late.Addr())
	late.Start(t)
	r := p.apply(4, "m", "--wait", "2m").says("was left out by --skip-host", "keeps failing")
	followAdvice(t, r.stdout.String(), c.Nodes)
	p.apply(5, "m").says("does not list the statement's mutation")
	p.flags = nil
	p.start("status", "m").exits(0).says("partial")
}

func TestClearOfOnePartitionDoesNotPassForAKilledOne(t *testing.T) {
	t.Parallel()
	n := chtest.SharedModern(t)
	for _, where := range []string{"", " IN PARTITION 1", " IN PARTITION ID '1'"} {
		t.Run(where, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, n, n.NewDatabase(t))
			n.Exec(t, "CREATE TABLE "+p.database+".t (id UInt8, s String) ENGINE = MergeTree PARTITION BY id ORDER BY id")
			n.Exec(t, "INSERT INTO "+p.database+".t VALUES (1, 'x'), (2, 'x')")
			p.file, p.flags = "journal", []string{"--allow", "data-loss,unbounded-mutation"}
			p.write("1.sql", "ALTER TABLE t CLEAR COLUMN s"+where)
			killMutations(t, p, []*chtest.Node{n}).exits(5)
			// As if the run had never seen its mutation.
			journal := regexp.MustCompile(`"(mutations|created)":\{[^}]*\},?`).ReplaceAllString(p.journal(), "")
			if err := os.WriteFile(filepath.Join(p.dir, p.file), []byte(strings.ReplaceAll(journal, ",}", "}")), 0o600); err != nil {
				t.Fatal(err)
			}
			n.Exec(t, "ALTER TABLE "+p.database+".t CLEAR COLUMN s IN PARTITION 2 SETTINGS mutations_sync = 2")
			p.apply(5, "m")
			p.apply(0, "m", "--resolve", "retry")
			each(t, []*chtest.Node{n}, "SELECT countIf(s != '') FROM "+p.database+".t", "0")
		})
	}
}

func TestHalfTheCureOfAKilledDropIsStillDamage(t *testing.T) {
	t.Parallel()
	eachKindOfTable(t, "(id UInt8, v UInt8) ENGINE = %s ORDER BY id", "SELECT 1, 7", func(t *testing.T, p *project, nodes []*chtest.Node, on string) {
		p.write("1.sql", "ALTER TABLE t"+on+" DROP COLUMN IF EXISTS v", "ALTER TABLE t"+on+" ADD COLUMN IF NOT EXISTS v UInt8")
		p.flags = []string{"--baseline", "none"}
		killMutations(t, p, nodes).exits(5)
		first, _, _ := strings.Cut(p.apply(5, "m", "--resolve", "done").stdout.String(), "This removes the old column")
		followAdvice(t, first, nodes)
		followAdvice(t, p.apply(5, "m").says("damage[dropped-column]").stdout.String(), nodes)
		p.apply(0, "m")
		each(t, nodes, "SELECT sum(v) FROM "+p.database+".t", "0")
	})
}
