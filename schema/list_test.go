package schema

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"ddlgate/internal/chtest"
	"ddlgate/parser"
)

// The names are few, so that they meet: repeated, nested in each other, and alike in more than their keys hold.
var listNames = []string{"a", "b", "c", "d", "e", "ab", "a.x", "a.x.y", "b.x", strings.Repeat("n", 200), strings.Repeat("n", 201), strings.Repeat("n", 200) + ".x"}

var listCommands = []string{
	"ADD COLUMN $1 UInt8", "ADD COLUMN $1 UInt8 DEFAULT $2 + $3 FIRST", "ADD COLUMN $1 UInt8 ALIAS arrayMap(a -> a + $2, $3) AFTER $3",
	"ADD COLUMN $1 Nested(x UInt8, y UInt8) AFTER $2", "ADD COLUMN $1 UInt8 TTL $2 AFTER $3", "DROP COLUMN $1", "RENAME COLUMN $1 TO $2",
	"MODIFY COLUMN $1 UInt16 DEFAULT $2", "MODIFY COLUMN $1 UInt32 FIRST", "MODIFY COLUMN $1 UInt64 AFTER $2", "MODIFY COLUMN $1 REMOVE DEFAULT",
	"MODIFY COLUMN $1 REMOVE TTL", "COMMENT COLUMN $1 'a'", "ADD INDEX $1 $2 + $3 TYPE minmax", "DROP INDEX $1",
	"ADD PROJECTION $1 (SELECT $2 ORDER BY $3)", "DROP PROJECTION $1", "ADD CONSTRAINT $1 CHECK $2 < $3", "DROP CONSTRAINT $1",
}

func drawCommand(t *rapid.T) string {
	name := func() string { return "`" + rapid.SampledFrom(listNames).Draw(t, "name") + "`" }
	return strings.NewReplacer("$1", name(), "$2", name(), "$3", name()).Replace(rapid.SampledFrom(listCommands).Draw(t, "command"))
}

func parseOne(t rapid.TB, sql string) *parser.Statement {
	st := parser.ParseSQL(sql).Statements[0]
	if st.Kind == parser.Unparsed || st.Partial {
		t.Fatalf("cannot read %s", sql)
	}
	return st
}

func sameItems[T any](t *rapid.T, what string, got, want []*T) {
	if !slices.EqualFunc(got, want, func(a, b *T) bool { return reflect.DeepEqual(a, b) }) {
		t.Fatalf("%s: %d items are not the %d of the plain table", what, len(got), len(want))
	}
}

// sameLists holds each answer of a table to a search through the fields of a plain one.
func sameLists(t *rapid.T, got, plain *Table) {
	sameItems(t, "columns", got.AllColumns(), plain.Columns)
	sameItems(t, "indexes", got.AllIndexes(), plain.Indexes)
	sameItems(t, "projections", got.AllProjections(), plain.Projections)
	sameItems(t, "constraints", got.AllConstraints(), plain.Constraints)
	sameItems(t, "computed", got.ComputedColumns(), only(plain.Columns, computed))
	sameItems(t, "quoted", got.QuotedColumns(), only(plain.Columns, quoted))
	many := map[string]*parser.Expr{}
	for _, name := range listNames[1:] {
		many[name] = &parser.Expr{}
	}
	sameItems(t, "many given", got.ColumnsGiven(many), only(plain.Columns, func(c *parser.Column) bool { return many[c.Name] != nil }))
	if got.ColumnCount() != len(plain.Columns) {
		t.Fatalf("%d columns are counted, of %d", got.ColumnCount(), len(plain.Columns))
	}
	for i, name := range listNames {
		other := listNames[(i+5)%len(listNames)]
		sum := &parser.Expr{Kind: parser.Call, Name: "plus", Args: []*parser.Expr{{Kind: parser.Ident, Name: name}, {Kind: parser.Ident, Name: other}}}
		reads := func(e *parser.Expr) bool { return e.Reads(name) || e.Reads(other) }
		sameItems(t, name, []*parser.Column{got.Column(name)}, append(only(plain.Columns, func(c *parser.Column) bool { return c.Name == name }), nil)[:1])
		sameItems(t, "within", got.ColumnsWithin(name), only(plain.Columns, func(c *parser.Column) bool { return strings.HasPrefix(c.Name+".", name+".") }))
		sameItems(t, "read", got.ColumnsReadBy(sum), only(plain.Columns, func(c *parser.Column) bool { return sum.Reads(c.Name) }))
		sameItems(t, "given", got.ColumnsGiven(map[string]*parser.Expr{name: sum, other: sum}), only(plain.Columns, func(c *parser.Column) bool { return c.Name == name || c.Name == other }))
		sameItems(t, "readers", got.ColumnsReading(name, other), only(plain.Columns, func(c *parser.Column) bool { return reads(c.Default) || reads(c.TTL) }))
		sameItems(t, "reading indexes", got.IndexesReading(name), only(plain.Indexes, func(i *parser.Index) bool { return i.Expr.Reads(name) }))
		sameItems(t, "reading constraints", got.ConstraintsReading(name), only(plain.Constraints, func(c *parser.Constraint) bool { return c.Expr.Reads(name) }))
		if got.HasIndex(name) != plain.HasIndex(name) || got.HasProjection(name) != plain.HasProjection(name) || got.HasConstraint(name) != plain.HasConstraint(name) {
			t.Fatalf("the tables differ in whether they have %s", name)
		}
	}
}

func only[T any](items []*T, keep func(*T) bool) []*T {
	return slices.DeleteFunc(slices.Clone(items), func(item *T) bool { return !keep(item) })
}

// Each version is compared only once all are made, so a change that wrote to an earlier one shows too.
func TestLongListsAnswerAsPlainOnesDo(t *testing.T) {
	starts := []string{"SELECT 1", "CREATE TABLE t (c UInt8, a Nested(x UInt8, z UInt8), d UInt8 DEFAULT c, INDEX a c TYPE minmax) ENGINE = MergeTree ORDER BY c"}
	chtest.SeedRapid(t, 100)
	rapid.Check(t, func(t *rapid.T) {
		schemas := []*Schema{New(), NewLean(rapid.Uint16Range(1, 6).Draw(t, "length"))}
		versions := make([][]Snapshot, len(schemas))
		for i := range 40 {
			sql := "ALTER TABLE t " + strings.Join(rapid.SliceOfN(rapid.Custom(drawCommand), 1, 3).Draw(t, "commands"), ", ")
			if i == 0 {
				sql = rapid.SampledFrom(starts).Draw(t, "start")
			}
			st, undo := parseOne(t, sql), i > 2 && rapid.IntRange(0, 9).Draw(t, "undo") == 9
			for j, s := range schemas {
				if undo {
					s.Restore(versions[j][i-2])
				}
				s.Apply(st, &Session{})
				versions[j] = append(versions[j], s.Now())
			}
		}
		for i := 1; i < len(versions[0]); i++ {
			plain, lean := versions[0][i].Tables()[0], versions[1][i].Tables()[0]
			tried := parseOne(t, "ALTER TABLE t "+drawCommand(t)).Commands
			sameLists(t, lean.After(tried...), plain.After(tried...))
			sameLists(t, lean, plain)
			sameLists(t, plain, plain)
		}
	})
}

func TestOnlyALeanSchemaLeavesAFieldEmpty(t *testing.T) {
	plain, lean := New(), NewLean(10)
	for i := range 300 {
		st := parseOne(t, fmt.Sprintf("ALTER TABLE t ADD COLUMN c%d UInt8 FIRST", i))
		plain.Apply(st, &Session{})
		lean.Apply(st, &Session{})
		if columns := plain.Now().Tables()[0].Columns; len(columns) != i+1 || columns[0].Name != fmt.Sprint("c", i) {
			t.Fatalf("%d columns after %s", len(columns), st.SQL)
		}
		if table := lean.Now().Tables()[0]; (table.Columns == nil) != (i >= 9) || len(table.AllColumns()) != i+1 {
			t.Fatalf("%d columns in the field and %d in all after %s", len(table.Columns), len(table.AllColumns()), st.SQL)
		}
	}
}

func TestATableKeepsTheLastValueOfEachSetting(t *testing.T) {
	s := New()
	s.Apply(parseOne(t, "CREATE TABLE t (c UInt8) ENGINE = MergeTree ORDER BY c SETTINGS a = 1, b = 2, c = 3, a = 4"), &Session{})
	before := s.Now().Tables()[0]
	s.Apply(parseOne(t, "ALTER TABLE t MODIFY SETTING b = 5"), &Session{})
	s.Apply(parseOne(t, "ALTER TABLE t RESET SETTING c"), &Session{})
	for table, want := range map[*Table]string{before: "b=2 c=3 a=4 ", s.Now().Tables()[0]: "a=4 b=5 "} {
		got := ""
		for _, set := range table.Settings() {
			got += set.Name + "=" + table.Setting(set.Name) + " "
		}
		if got != want {
			t.Errorf("%q, want %q", got, want)
		}
	}
}

func TestThereIsAlwaysAPositionBetweenTwo(t *testing.T) {
	chtest.SeedRapid(t, 100)
	rapid.Check(t, func(t *rapid.T) {
		// The empty positions stand for the two ends.
		positions := []position{nil, nil}
		for range 100 {
			i := rapid.IntRange(1, len(positions)-1).Draw(t, "place")
			a, b := positions[i-1], positions[i]
			at := between(a, b)
			if slices.Compare(a, at) >= 0 || b != nil && slices.Compare(at, b) >= 0 {
				t.Fatalf("%v is not between %v and %v", at, a, b)
			}
			positions = slices.Insert(positions, i, at)
		}
	})
}

func TestEachVersionOfAnEnumKeepsItsOwnMembers(t *testing.T) {
	s := New()
	add := func(table, member string) Snapshot {
		s.Apply(parseOne(t, "ALTER TABLE "+table+" MODIFY COLUMN e ADD ENUM VALUES ('"+member+"')"), &Session{})
		return s.Now()
	}
	s.Apply(parseOne(t, "CREATE TABLE t (e Enum8('a' = 5)) ENGINE = Log"), &Session{})
	add("t", "b")
	add("t", "c")
	s.Apply(parseOne(t, "CREATE TABLE u AS t"), &Session{})
	fork := s.Now()
	undone := add("t", "d")
	s.Restore(fork)
	add("t", "e")
	last := add("u", "f")
	for _, c := range []struct {
		in         Snapshot
		table, end string
	}{{fork, "t", ""}, {undone, "t", ", 'd' = 8"}, {last, "t", ", 'e' = 8"}, {last, "u", ", 'f' = 8"}} {
		if got, want := c.in.Table(parser.Name{Table: c.table}).Column("e").Type.String(), "Enum8('a' = 5, 'b' = 6, 'c' = 7"+c.end+")"; got != want {
			t.Errorf("%s, want %s", got, want)
		}
	}
}
