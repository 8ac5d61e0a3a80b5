package runner_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"ddlgate/internal/chtest"
)

var damageCount = flag.Int("damages", 12, "how many cases TestGeneratedDamage runs")

// damageColumns has a type, a value for it, and the types that it may be given. Not every one of them holds the value.
var damageColumns = []struct {
	old, value string
	next       []string
}{
	{"String", "'bad'", []string{"UInt32", "LowCardinality(String)", "Nullable(String)", "UUID", "FixedString(2)", "Enum8('a' = 1)"}},
	{"String", "'7'", []string{"UInt32", "Nullable(Int8)", "Float64"}},
	{"UInt32", "300", []string{"UInt64", "UInt8", "String", "Nullable(UInt32)", "DateTime", "Enum8('a' = 1)"}},
	{"UInt8", "1", []string{"Bool", "Int16", "Enum8('a' = 1)"}},
	{"Enum8('a' = 1, 'b' = 2)", "'b'", []string{"Enum8('a' = 1, 'b' = 2, 'c' = 3)", "Enum16('a' = 1, 'b' = 2)", "String", "Int8"}},
	{"DateTime", "1700000000", []string{"DateTime('UTC')", "DateTime64(3)", "UInt32", "Date"}},
	{"DateTime64(3)", "1700000000.5", []string{"DateTime64(3, 'UTC')", "DateTime64(6)"}},
	{"Decimal(18, 2)", "123456789012.5", []string{"Decimal(9, 2)", "Decimal(38, 4)", "Float64"}},
	{"Array(String)", "['bad']", []string{"Array(UInt8)", "Array(LowCardinality(String))"}},
	{"Map(String, UInt8)", "map('a', 1)", []string{"Map(String, UInt64)", "Map(LowCardinality(String), UInt8)"}},
	{"Tuple(a UInt8, b String)", "(1, 'bad')", []string{"Tuple(a UInt64, b String)", "Tuple(a UInt8, b UInt8)"}},
	{"Array(Enum8('a' = 1))", "['a']", []string{"Array(Enum8('a' = 1, 'b' = 2))"}},
	{"Nullable(DateTime)", "1700000000", []string{"Nullable(DateTime('UTC'))"}},
	{"SimpleAggregateFunction(sum, UInt64)", "5", []string{"UInt64"}},
	{"UInt64", "5", []string{"SimpleAggregateFunction(max, UInt64)"}},
	{"AggregateFunction(sumMap, Array(UInt8), Array(UInt8))", "initializeAggregation('sumMapState', [1], [2])", nil},
	{"JSON(a UInt8)", `'{"a": 1, "b": "x"}'`, []string{"JSON(a UInt64)"}},
	{"Variant(String, UInt8)", "'x'", []string{"Variant(String, UInt8, Date)"}},
	{"IPv4", "'1.2.3.4'", []string{"UInt32", "IPv6"}},
	{"Point", "(1, 2)", nil},
}

// TestGeneratedDamage alters a table without ddlgate, and kills the last mutation in most cases. status may find damage only after a kill,
// and must where a column does not read as it should. Its cure must then bring every value back.
func TestGeneratedDamage(t *testing.T) {
	t.Parallel()
	n := chtest.SharedModern(t)
	for seed := *mishapSeed; seed < *mishapSeed+*damageCount; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			d := newDamageCase(t, n, seed)
			for range d.random.IntN(4) {
				d.alter(false)
			}
			if r := d.status(); r.said("damage") {
				t.Fatalf("nothing was killed: %s", r)
			}
			column, before := d.alter(true)
			got, err := d.read(column)
			r := d.status()
			if err == nil && (got == before || column != "renamed") && !r.said("damage") {
				return
			}
			if !d.cure(r.stdout.String(), column) {
				return
			}
			d.exec("OPTIMIZE TABLE t FINAL")
			if got, err = d.read(column); err != nil || got != before {
				t.Errorf("after the cure, %s reads as %s (%v), and not as %s: %s", column, got, err, before, r)
			}
			if r := d.status(); r.said("damage") {
				t.Errorf("after the cure: %s", r)
			}
		})
	}
}

var untoldRename = regexp.MustCompile(`read the old one: (.*?)\. Then store the values with (.*?)\.`)

type damageCase struct {
	*project
	random *rand.Rand
	// unaltered has the numbers of the columns that are as they were made.
	unaltered []int
}

func newDamageCase(t *testing.T, n *chtest.Node, seed int) *damageCase {
	d := &damageCase{project: newProject(t, n, n.NewDatabase(t)), random: rand.New(rand.NewPCG(uint64(seed), 0))}
	d.unaltered = d.random.Perm(len(damageColumns))[:8]
	columns, values := []string{"id UInt8", "n Nested(k UInt16)"}, []string{"number", "[1]"}
	for _, i := range d.unaltered {
		columns, values = append(columns, fmt.Sprintf("c%d %s", i, damageColumns[i].old)), append(values, damageColumns[i].value)
	}
	d.exec(fmt.Sprintf("CREATE TABLE t (%s) ENGINE = MergeTree PARTITION BY id %% 2 ORDER BY id SETTINGS min_bytes_for_wide_part = %d", strings.Join(columns, ", "), d.random.IntN(2)<<30))
	d.exec("INSERT INTO t SELECT " + strings.Join(values, ", ") + " FROM numbers(4)")
	if d.random.IntN(2) == 0 {
		d.exec("DELETE FROM t WHERE id = 3")
	}
	return d
}

func (d *damageCase) exec(sql string) {
	d.t.Helper()
	d.t.Log(sql)
	d.node.Exec(d.t, sql, chtest.With("database", d.database))
}

func (d *damageCase) read(column string) (string, error) {
	rows, err := d.node.Query(d.t.Context(), "SELECT hex(toString("+column+")) FROM "+d.database+".t ORDER BY id")
	return fmt.Sprint(rows), err
}

func (d *damageCase) status() *process {
	d.write("0.sql", "OPTIMIZE TABLE t")
	return d.start("status", "m").exits(0)
}

// alter changes one column, and returns the name under which its values should then be, with what they were.
func (d *damageCase) alter(killed bool) (column, before string) {
	i := d.unaltered[0]
	d.unaltered, column = d.unaltered[1:], fmt.Sprint("c", i)
	before, _ = d.read(column)
	var command string
	switch next, way := damageColumns[i].next, d.random.IntN(4); {
	case way < 2 && next != nil:
		if command = "MODIFY COLUMN " + column + " " + pick(d.random, next); !killed && !d.converts(command) {
			return column, before
		}
	case way == 3:
		command, column = "DROP COLUMN "+column, "id"
		before, _ = d.read(column)
	case killed:
		command, column = "RENAME COLUMN "+column+" TO renamed", "renamed"
	default:
		command = fmt.Sprintf("RENAME COLUMN %s TO r%d, ADD COLUMN a%[2]d %s", column, i, damageColumns[i].old)
	}
	if !killed {
		d.exec("ALTER TABLE t " + command)
		return column, before
	}
	// No part stores these, just as none stores the new name.
	for extra := range d.random.IntN(3) {
		where := pick(d.random, []string{"", " FIRST", " AFTER id", fmt.Sprint(" AFTER c", i), fmt.Sprint(" AFTER c", pick(d.random, d.unaltered))})
		d.exec(fmt.Sprintf("ALTER TABLE t ADD COLUMN extra%d %s%s", extra, damageColumns[i].old, where))
	}
	d.exec("SYSTEM STOP MERGES t")
	d.exec("ALTER TABLE t " + command + " SETTINGS alter_sync = 0")
	d.exec("KILL MUTATION WHERE database = '" + d.database + "'")
	d.exec("SYSTEM START MERGES t")
	return column, before
}

// cure follows the advice. It reports false where that calls for nothing: the parts do not tell, and the column was dropped.
func (d *damageCase) cure(report, column string) bool {
	unsure := untoldRename.FindStringSubmatch(strings.Join(strings.Fields(report), " "))
	switch {
	case unsure == nil:
		followAdvice(d.t, report, []*chtest.Node{d.node})
	case column != "renamed":
		return false
	default:
		for _, commands := range unsure[1:] {
			d.exec("ALTER TABLE t " + strings.ReplaceAll(commands, "NEW_NAME", column) + " SETTINGS mutations_sync = 2")
		}
	}
	return true
}

// converts tries a command on a copy.
func (d *damageCase) converts(command string) bool {
	d.exec("CREATE TABLE twin CLONE AS t")
	defer d.exec("DROP TABLE twin SYNC")
	_, err := d.node.Query(d.t.Context(), "ALTER TABLE "+d.database+".twin "+command)
	return err == nil
}

func TestFailedUpdateSaysWhereItHasFinished(t *testing.T) {
	t.Parallel()
	c := chtest.SharedCluster(t)
	p := newProject(t, c.Nodes[0], c.NewReplicatedDatabase(t))
	c.Nodes[0].Exec(t, "CREATE TABLE "+p.database+".t (id UInt8, v UInt8) ENGINE = ReplicatedMergeTree ORDER BY id")
	c.Nodes[0].Exec(t, "INSERT INTO "+p.database+".t VALUES (1, 1)")
	c.Nodes[2].Exec(t, "INSERT INTO "+p.database+".t VALUES (2, 1)")
	p.write("1.sql", "ALTER TABLE t UPDATE v = v + 1 + throwIf(id = 2) WHERE id > 0")
	finished := "It has finished on " + c.Nodes[0].Addr() + ", " + c.Nodes[1].Addr() + ","
	followAdvice(t, p.apply(4, "m", "--no-probe").says(finished).stdout.String(), c.Nodes)
	p.apply(5, "m", "--no-probe").says(finished, "reaches every shard")
}

// offers reports whether a fix of drift holds the text. The cures of damage come before those, and may be for other tests' tables.
func (r *process) offers(text string) bool {
	_, differences, _ := strings.Cut("\n"+r.stdout.String(), "\ndrift: ")
	return strings.Contains(differences, text)
}

func TestNothingBuildsOnATableThatWasCalledDoneAndIsDamaged(t *testing.T) {
	t.Parallel()
	n := chtest.SharedModern(t)
	p := newProject(t, n, n.NewDatabase(t))
	n.Exec(t, "CREATE TABLE "+p.database+".t ENGINE = MergeTree ORDER BY id AS SELECT 1 AS id, 7 AS v")
	p.write("1.sql", "ALTER TABLE t DROP COLUMN v")
	killMutations(t, p, []*chtest.Node{n}).exits(5)
	p.write("2.sql", "ALTER TABLE t ADD COLUMN v UInt8")
	p.apply(5, "m", "--resolve", "done")
	followAdvice(t, p.apply(5, "m").says("damage[dropped-column]", "cure that first").stdout.String(), []*chtest.Node{n})
	p.apply(0, "m")
	each(t, []*chtest.Node{n}, "SELECT v FROM "+p.database+".t", "0")
}

// A host that has reported a failure has changed the parts that it could.
func TestUpdateThatFailedOnAShardIsNotTakenForAbsentThere(t *testing.T) {
	t.Parallel()
	c := chtest.NewCluster(t, chtest.Options{Shards: 2})
	p := newProject(t, c.Nodes[0], c.NewDatabase(t))
	c.ExecEach(t, "CREATE TABLE "+p.database+".t (id UInt8, v UInt8) ENGINE = "+chtest.ReplicatedEngine(p.database+".t")+" PARTITION BY id ORDER BY id")
	c.Nodes[0].Exec(t, "INSERT INTO "+p.database+".t VALUES (1, 1)")
	c.Nodes[2].Exec(t, "INSERT INTO "+p.database+".t VALUES (2, 1), (3, 1)")
	p.flags = []string{"--no-probe", "--blocked-after", "1s"}
	p.write("1.sql", "ALTER TABLE t ON CLUSTER main UPDATE v = v + 1 + throwIf(id = 2) WHERE id > 0 SETTINGS mutations_sync = 2")
	p.apply(4, "m").says("Run the cure at once", "change the same rows twice")
	for _, kill := range []string{"KILL QUERY WHERE query LIKE '/* ddl_entry=%' SYNC", "KILL MUTATION WHERE 1"} {
		c.Nodes[2].Exec(t, kill)
		c.Nodes[3].Exec(t, kill)
	}
	p.apply(5, "m").says("first check their rows, and undo what it has done")
}
