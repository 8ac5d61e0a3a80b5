package queue

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"ddlgate/internal/chtest"
	"ddlgate/parser"
	"ddlgate/reports"
)

// incident is a table of 100 rows in each shard, on a cluster whose queue a test blocks and then cures.
type incident struct {
	*testing.T
	c     *chtest.Cluster
	r     *Reader
	table parser.Name
}

const plainEngine = "MergeTree"

// lenient lets a statement sleep, which stands for much data.
var lenient = []chtest.Param{noWait, chtest.With("allow_nondeterministic_mutations", "1"), chtest.With("allow_suspicious_ttl_expressions", "1")}

// newIncident makes a replicated table unless engine is given. Its blocks have one row, so that a kill takes effect soon.
func newIncident(t *testing.T, c *chtest.Cluster, engine ...string) incident {
	t.Helper()
	in := incident{t, c, open(t, c.Nodes[0], Options{BlockedAfter: atOnce}), parser.Name{Database: c.NewDatabase(t), Table: "parcels"}}
	engine = append(engine, chtest.ReplicatedEngine(in.table.String()))
	c.ExecEach(t, in.sql("CREATE TABLE %s (id UInt64, n UInt8, s String, dt DateTime) ENGINE = "+engine[0]+
		" ORDER BY id SETTINGS index_granularity = 1, merge_max_block_size = 1"))
	in.insert("SELECT number, 0, if(number = 7, 'x', toString(number)), now() FROM numbers(100)")
	return in
}

func (in incident) sql(format string) string {
	return strings.ReplaceAll(format, "%s", in.table.String())
}

func (in incident) insert(rows string) {
	in.Helper()
	replicated := strings.HasPrefix(in.c.Nodes[0].Value(in, "SELECT engine FROM system.tables WHERE database = '"+in.table.Database+"'"), "Replicated")
	for _, n := range in.c.Nodes {
		if n.Replica == 1 || !replicated {
			n.Exec(in, in.sql("INSERT INTO %s ")+rows)
		}
	}
	if replicated {
		in.c.ExecEach(in, in.sql("SYSTEM SYNC REPLICA %s"))
	}
}

func (in incident) submit(format string, params ...chtest.Param) {
	in.Helper()
	in.c.Nodes[0].Exec(in, in.sql(format), append(params, lenient...)...)
}

// blockedBy waits until the cause holds every node.
func (in incident) blockedBy(cause reports.Cause, mentions ...string) Verdict {
	in.Helper()
	return await(in.T, in.r, blocked(cause, in.c.Nodes...), mentions...)
}

// cured wants a clear queue that takes new entries, and a value of the table on every node.
func (in incident) cured(expression, want string) {
	in.Helper()
	await(in.T, in.r, "clear")
	in.c.Nodes[0].Exec(in, in.sql("CREATE OR REPLACE TABLE %s_next ON CLUSTER main (n UInt8) ENGINE = Memory"))
	for _, n := range in.c.Nodes {
		var got string
		defer func() {
			if got != want {
				in.Logf("%s has %s", n.Name, got)
			}
		}()
		chtest.Eventually(in, expression+" to be "+want, func() bool {
			rows, err := n.Query(in.Context(), in.sql("SELECT "+expression+" FROM %s"))
			if got = fmt.Sprint(err); err == nil {
				got = strings.Join(rows[0], " ")
			}
			return got == want
		})
	}
}

// printedStep is a statement or a Keeper command, as the text report shows it.
type printedStep struct{ where, text string }

func printedSteps(t *testing.T, v Verdict) (steps []printedStep) {
	t.Helper()
	var report strings.Builder
	if err := v.Queue.Write(&report, reports.Options{Format: reports.Text}); err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(report.String(), "\n")
	for i, line := range lines {
		if where, ok := strings.CutPrefix(strings.TrimSpace(line), "-- "); ok && !strings.HasPrefix(where, "step") {
			steps = append(steps, printedStep{where + ",", strings.TrimSpace(lines[i+1])})
		}
	}
	return steps
}

// runCure runs the printed steps, which must begin with these texts, on the hosts that they name. It leaves out any further ones.
func runCure(t *testing.T, c *chtest.Cluster, v Verdict, beginnings ...string) {
	t.Helper()
	steps := printedSteps(t, v)
	for _, beginning := range beginnings {
		count := slices.IndexFunc(append(steps, printedStep{}), func(s printedStep) bool { return !strings.HasPrefix(s.text, beginning) })
		if count == 0 {
			t.Fatalf("the next step is not %s:\n%s", beginning, dump(v))
		}
		for _, step := range steps[:count] {
			if entry, ok := strings.CutPrefix(step.text, "rmr "); ok {
				removeTree(t, c.ZooKeeper.Connect(t), strings.Trim(entry, "'"))
			}
			for _, n := range c.Nodes {
				if strings.Contains(step.where, n.Addr()+",") {
					n.Exec(t, step.text)
				}
			}
		}
		steps = steps[count:]
	}
}

const slowTTL = "ALTER TABLE %s ON CLUSTER main MODIFY TTL dt + toIntervalDay(7 + sleepEachRow(0.9))"

func TestCureSlowTTLChange(t *testing.T) {
	in := newIncident(t, chtest.SharedCluster(t))
	in.submit(slowTTL)
	runCure(t, in.c, in.blockedBy(reports.CauseMutation, "KILL QUERY", "This can lose rows"), "KILL QUERY")
	in.cured("count()", "100")
	if v := in.r.Survey(t.Context(), Survey{}); !strings.Contains(dump(v), "MATERIALIZE TTL") {
		t.Errorf("the first step ended the mutation:\n%s", dump(v))
	}

	// The table's next ALTER waits in the table's own log, where KILL QUERY does not reach it.
	in.submit("ALTER TABLE %s ON CLUSTER main ADD COLUMN z UInt8 DEFAULT 1")
	chtest.Eventually(t, "every replica to postpone the ALTER", func() bool {
		return !slices.ContainsFunc(in.c.Nodes, func(n *chtest.Node) bool {
			return n.Int(t, "SELECT count() FROM system.replication_queue WHERE type = 'ALTER_METADATA'") == 0
		})
	})
	runCure(t, in.c, in.blockedBy(reports.CauseMutation), "KILL MUTATION")
	in.cured("count()", "100")
	in.drop()
}

// drop ends the work that a replica still does for a mutation that was killed on another.
func (in incident) drop() { in.c.ExecEach(in, in.sql("DROP TABLE %s SYNC")) }

func TestCureSlowDeleteWithAnAlterBehindIt(t *testing.T) {
	in := newIncident(t, chtest.SharedCluster(t))
	in.submit("ALTER TABLE %s ON CLUSTER main DELETE WHERE " + chtest.SlowCondition)
	in.c.AwaitMutation(t, in.table.Database, in.table.Table)
	in.submit("ALTER TABLE %s ON CLUSTER main MODIFY COLUMN n UInt32")
	runCure(t, in.c, in.blockedBy(reports.CauseMutation, "KILL QUERY", "mutation_id = '0000000000'"), "KILL QUERY", "KILL MUTATION")
	in.cured("count(), any(toTypeName(n))", "100 UInt32")
	in.drop()
}

func TestMutationBehindAKilledOneIsMoving(t *testing.T) {
	c := chtest.SharedCluster(t)
	blockage := c.BlockQueue(t)
	in := incident{t, c, open(t, c.Nodes[0], Options{BlockedAfter: atOnce}), parser.Name{Database: blockage.Database, Table: blockage.Table}}
	// A kill interrupts the current part only on the replica that receives it.
	for _, n := range c.Nodes {
		if !slices.Contains(blockage.Held, n) {
			n.Exec(t, "KILL MUTATION WHERE database = '"+blockage.Database+"' AND mutation_id = '0000000000'")
		}
	}
	v := in.blockedBy(reports.CauseMutation, "0000000001 is moving", "still finishing a part")
	if strings.Contains(dump(v), "KILL") {
		t.Errorf("a kill is advised:\n%s", dump(v))
	}
	runCure(t, c, v, "SYSTEM STOP MERGES", "SELECT sleep", "SYSTEM START MERGES")
	in.cured("count(), any(toTypeName(c1))", "10 UInt32")
	in.drop()
}

func TestNoSecondKillIsAdvised(t *testing.T) {
	in := newIncident(t, chtest.SharedCluster(t))
	in.submit("ALTER TABLE %s ON CLUSTER main UPDATE n = 1 + throwIf(id = 5) WHERE 1")
	in.submit("ALTER TABLE %s ON CLUSTER main MODIFY COLUMN dt DateTime64(3)")
	in.blockedBy(reports.CauseFailingMutation, "KILL QUERY")
	// Under a second, a mutation is not told from one that never waited.
	for _, n := range in.c.Nodes {
		chtest.Eventually(t, "the second mutation to have waited", func() bool {
			return n.Int(t, "SELECT count() FROM system.mutations WHERE database = '"+in.table.Database+"' AND mutation_id = '0000000001' AND create_time < now() - 2") > 0
		})
	}
	in.c.ExecEach(t, "KILL MUTATION WHERE database = '"+in.table.Database+"' AND mutation_id = '0000000000'")
	chtest.Eventually(t, "the queue to clear", func() bool {
		v := in.r.Survey(t.Context(), Survey{})
		if strings.Contains(dump(v), "mutation_id = '0000000001'") {
			t.Errorf("the healthy mutation is to be killed:\n%s", dump(v))
		}
		return v.Clear()
	})
	in.cured("count(), any(toTypeName(dt))", "100 DateTime64(3)")
}

func TestCureInAReplicatedDatabase(t *testing.T) {
	c := chtest.SharedCluster(t)
	in := incident{t, c, open(t, c.Nodes[0], Options{BlockedAfter: atOnce}), parser.Name{Database: c.NewReplicatedDatabase(t), Table: "parcels"}}
	c.Nodes[0].Exec(t, in.sql("CREATE TABLE %s (id UInt64) ENGINE = ReplicatedMergeTree ORDER BY id"))
	in.insert("SELECT number FROM numbers(100)")
	// The initiator runs the statement in its client's query.
	var client sync.WaitGroup
	client.Go(func() {
		_, _ = c.Nodes[0].Query(t.Context(), in.sql("DELETE FROM %s WHERE ")+chtest.SlowCondition, lenient...)
	})
	for _, n := range c.Nodes {
		chtest.Eventually(t, "each replica to add its mutation", func() bool {
			return n.Int(t, "SELECT count() FROM system.mutations WHERE database = '"+in.table.Database+"'") == 2
		})
	}
	in.submit("CREATE TABLE %s_later (id UInt64) ENGINE = Memory")
	runCure(t, c, await(t, in.r, blocked(reports.CauseMutation, c.Nodes[1:]...), "is still in"), "KILL QUERY", "KILL MUTATION")
	await(t, in.r, "clear", `"mutations": []`)
	client.Wait()
	if rows := c.Nodes[3].Int(t, in.sql("SELECT count() FROM %s")); rows != 100 {
		t.Errorf("%d rows are left", rows)
	}
	c.ExecEach(t, "DROP DATABASE "+in.table.Database+" SYNC")
}

func TestCureDeleteFrom(t *testing.T) {
	in := newIncident(t, chtest.SharedCluster(t))
	in.submit("DELETE FROM %s ON CLUSTER main WHERE " + chtest.SlowCondition)
	runCure(t, in.c, in.blockedBy(reports.CauseMutation, "KILL QUERY"), "KILL QUERY", "KILL MUTATION")
	in.cured("count()", "100")
	for _, n := range in.c.Nodes {
		chtest.Eventually(t, "no mutation to be left, or submitted anew", func() bool {
			return n.Int(t, "SELECT count() FROM system.mutations WHERE database = '"+in.table.Database+"'") == 0
		})
	}
	in.drop()
}

func TestCureOptimizeFinal(t *testing.T) {
	for name, test := range map[string]struct{ engine, steps []string }{
		"replicated": {nil, []string{"SYSTEM RESTART REPLICA"}},
		"plain":      {[]string{plainEngine}, []string{"SYSTEM STOP MERGES", "KILL QUERY", "SYSTEM START MERGES"}},
	} {
		t.Run(name, func(t *testing.T) {
			in := newIncident(t, chtest.SharedCluster(t), test.engine...)
			in.submit(slowTTL, chtest.With("materialize_ttl_after_modify", "0"))
			await(t, in.r, "clear")
			in.submit("OPTIMIZE TABLE %s ON CLUSTER main FINAL")
			for _, n := range in.c.Nodes {
				chtest.Eventually(t, "the merge", func() bool {
					return n.Int(t, "SELECT count() FROM system.merges WHERE database = '"+in.table.Database+"'") > 0
				})
			}
			runCure(t, in.c, in.blockedBy(reports.CauseLongStatement, "waits for a merge"), test.steps...)
			in.cured("count()", "100")
			in.drop()
		})
	}
}

func TestCureFailingMutation(t *testing.T) {
	in := newIncident(t, chtest.SharedCluster(t))
	in.submit("ALTER TABLE %s ON CLUSTER main UPDATE n = 1 + throwIf(id = 5) WHERE 1")
	in.submit("ALTER TABLE %s ON CLUSTER main MODIFY COLUMN dt DateTime64(3)")
	runCure(t, in.c, in.blockedBy(reports.CauseFailingMutation, "throwIf", "KILL QUERY"), "KILL QUERY", "KILL MUTATION")
	in.cured("count(), sum(n), any(toTypeName(dt))", "100 0 DateTime64(3)")
	await(t, in.r, "clear", `"mutations": []`)
}

func TestCureFailingConversion(t *testing.T) {
	in := newIncident(t, chtest.SharedCluster(t))
	in.submit("ALTER TABLE %s ON CLUSTER main MODIFY COLUMN s UInt32")
	v := in.blockedBy(reports.CauseFailingMutation, "Cannot parse", "MODIFY COLUMN s String")
	runCure(t, in.c, v, "KILL QUERY", "KILL MUTATION", "ALTER TABLE")
	in.cured("count(), max(s)", "100 x")
	await(t, in.r, "clear", `"mutations": []`)
}

// The two mutations have one id, and the entry that waits for the first is too young to block.
func TestCureFailingMutationsThatAreNoBlockers(t *testing.T) {
	in := newIncident(t, chtest.SharedCluster(t))
	other := newIncident(t, in.c)
	in.submit("ALTER TABLE %s ON CLUSTER main MODIFY COLUMN s UInt32")
	other.submit("ALTER TABLE %s UPDATE n = 1 + throwIf(id = 5) WHERE 1")
	patient := open(t, in.c.Nodes[0], Options{BlockedAfter: time.Hour})
	var v Verdict
	chtest.Eventually(t, "a cure for every shard", func() bool {
		v = await(t, patient, "busy", "KILL QUERY", "KILL MUTATION WHERE database = '"+other.table.Database+"'", "MODIFY COLUMN s String")
		return len(v.Queue.Cure[0].Hosts) >= len(in.c.Shards())
	})
	runCure(t, in.c, v, "KILL QUERY", "KILL MUTATION", "ALTER TABLE")
	in.cured("count(), max(s)", "100 x")
	await(t, in.r, "clear", `"mutations": []`)
}

func TestCureMutationThatLacksAPart(t *testing.T) {
	in := newIncident(t, chtest.SharedCluster(t))
	shard := in.c.Shards()[0]
	shard[1].Exec(t, in.sql("SYSTEM STOP FETCHES %s"))
	shard[0].Exec(t, in.sql("INSERT INTO %s (id) VALUES (1000)"))
	shard[0].Exec(t, in.sql("ALTER TABLE %s DELETE WHERE id = 1000"))
	await(t, in.r, "clear", "Do not kill it", "SYSTEM START FETCHES")
	in.submit("ALTER TABLE %s ON CLUSTER main UPDATE n = 1 WHERE 1 SETTINGS mutations_sync = 2")
	v := await(t, in.r, blocked(reports.CauseFailingMutation, shard...), "Do not kill it")
	if strings.Contains(dump(v), "KILL") {
		t.Errorf("a kill is advised:\n%s", dump(v))
	}
	runCure(t, in.c, v, "SYSTEM START FETCHES")
	in.cured("count()", "100")
}

func TestCureWhatWasStopped(t *testing.T) {
	for name, test := range map[string]struct {
		stop, statement string
		engine          []string
		cause           reports.Cause
	}{
		"merges":              {"MERGES", "ALTER TABLE %s ON CLUSTER main MODIFY COLUMN n UInt32", nil, reports.CauseMergesStopped},
		"merges of a plain":   {"MERGES", "ALTER TABLE %s ON CLUSTER main MODIFY COLUMN n UInt32", []string{plainEngine}, reports.CauseMergesStopped},
		"merges, by OPTIMIZE": {"MERGES", "OPTIMIZE TABLE %s ON CLUSTER main FINAL", nil, reports.CauseMergesStopped},
		"queues":              {"REPLICATION QUEUES", "ALTER TABLE %s ON CLUSTER main ADD COLUMN z UInt8", nil, reports.CauseReplicationStopped},
		"pulling":             {"PULLING REPLICATION LOG", "ALTER TABLE %s ON CLUSTER main ADD COLUMN z UInt8", nil, reports.CauseReplicationStopped},
	} {
		t.Run(name, func(t *testing.T) {
			in := newIncident(t, chtest.SharedCluster(t), test.engine...)
			in.c.ExecEach(t, in.sql("SYSTEM STOP "+test.stop+" %s"))
			in.submit(test.statement)
			v := in.blockedBy(test.cause)
			if strings.Contains(dump(v), "KILL") {
				t.Errorf("a kill is advised:\n%s", dump(v))
			}
			if test.stop == "MERGES" {
				chtest.Eventually(t, "the cure to name every stopped replica", func() bool {
					v = in.blockedBy(test.cause)
					return len(v.Queue.Blockers[0].Cure[0].Hosts) == len(in.c.Nodes)
				})
			}
			runCure(t, in.c, v, "SYSTEM START "+test.stop)
			in.cured("count()", "100")
			in.drop()
		})
	}
}

func TestCureLongStatement(t *testing.T) {
	for name, start := range map[string]func(chtest.T) *chtest.Cluster{"current": chtest.SharedCluster, "18.16": chtest.Shared1816} {
		t.Run(name, func(t *testing.T) {
			c := start(t)
			c.HoldQueue(t)
			r := open(t, c.Nodes[0], Options{BlockedAfter: atOnce})
			runCure(t, c, await(t, r, blocked(reports.CauseLongStatement, c.Nodes...)), "KILL QUERY")
			await(t, r, "clear") // a finished failure blocks nothing
		})
	}
}

func TestCureHostDownAndTheRetryLoopThatItStarts(t *testing.T) {
	t.Parallel()
	in := newIncident(t, chtest.NewCluster(t, chtest.Options{}))
	up, down := in.c.Nodes[0], in.c.Nodes[1]
	down.Stop(t)
	in.submit("ALTER TABLE %s ON CLUSTER main DELETE WHERE id = 1")
	await(t, in.r, blocked(reports.CauseHostDown, down), "Start the host")
	down.Start(t)
	in.cured("count()", "99")

	down.Stop(t)
	in.submit("DELETE FROM %s ON CLUSTER main WHERE id = 2")
	await(t, in.r, blocked(reports.CauseRetryLoop, up)+" host-down@"+down.Addr())
	down.Start(t)
	up.Exec(t, "SYSTEM FLUSH LOGS")
	v := in.blockedBy(reports.CauseRetryLoop, "has failed 4 times", "inactive right now")
	runCure(t, in.c, v, "rmr")
	in.cured("count()", "98")
}

func TestCureFailingDeleteFrom(t *testing.T) {
	in := newIncident(t, chtest.SharedCluster(t))
	in.submit("DELETE FROM %s ON CLUSTER main WHERE throwIf(id = 5)")
	runCure(t, in.c, in.blockedBy(reports.CauseFailingMutation), "KILL QUERY", "KILL MUTATION")
	in.cured("count()", "100")
	await(t, in.r, "clear", `"mutations": []`)
}
