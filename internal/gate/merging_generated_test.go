package gate

import (
	"flag"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"ddlgate/parser"
	"ddlgate/rules"
)

var mergingCases = flag.Int("merging-cases", 4, "how many cases of each kind TestGeneratedMerging makes up")

// upshot is a made-up statement, with a query for the rows that it plainly asks for and one for those that there are after it.
type upshot struct {
	setup, after   []string
	sql, want, got string
	// insert runs last, and a view may fail it.
	insert string
	// columns are compared one by one too, and a warning must name each that differs.
	columns []string
	// harmless says that no rule may object.
	harmless bool
	// asWritten says that its query is not of the form that the spellings take.
	asWritten bool
}

// TestGeneratedMerging holds the findings against what engines, TTLs and computed columns make of the rows afterwards.
func TestGeneratedMerging(t *testing.T) {
	var seen tally
	t.Cleanup(func() { t.Logf("checked: %v", seen.counts) })
	for kind, k := range map[string]struct {
		make  func(*dice) upshot
		rules []string
	}{
		"copy":     {madeUpCopy, []string{"lossy-copy"}},
		"types":    {madeUpTypes, []string{"lossy-copy"}},
		"formula":  {madeUpFormula, []string{"lossy-conversion"}},
		"sums":     {madeUpSums, []string{"merged-away"}},
		"views":    {madeUpViews, []string{"duplicate-backfill"}},
		"totals":   {madeUpTotals, []string{"merged-away"}},
		"viewed":   {madeUpViewed, []string{"breaks-view", "server-refuses"}},
		"twin":     {madeUpTwin, []string{"lossy-copy", "shadowed-column", "positional-insert"}},
		"versions": {madeUpVersions, []string{"lossy-copy"}},
		"moves":    {madeUpMoves, []string{"lossy-copy"}},
		"inserts":  {madeUpInserts, []string{"merged-away"}},
		"routes":   {madeUpRoutes, []string{"duplicate-backfill"}},
		"joins":    {madeUpJoins, []string{"lossy-copy"}},
		"feeds":    {madeUpFeeds, []string{"breaks-view"}},
		"gaps":     {madeUpGaps, []string{"lossy-copy"}},
		"minimums": {madeUpMinimums, []string{"merged-away"}},
		"bounds":   {madeUpBounds, []string{"shadowed-column"}},
		"tuples":   {madeUpTuples, []string{"breaks-view"}},
		"columns":  {madeUpColumns, []string{"merged-away", "lossy-copy"}},
		"parsed":   {madeUpParsed, []string{"lossy-conversion", "lossy-copy"}},
		"later":    {madeUpLater, []string{"lossy-conversion"}},
		"rebuild":  {madeUpRebuild, []string{"lossy-copy"}},
		"nulls":    {madeUpNulls, []string{"lossy-copy", "breaks-view"}},
		"stored":   {madeUpStored, []string{"recomputed-column"}},
		"ranges":   {madeUpRanges, []string{"duplicate-backfill"}},
		"mutation": {madeUpMutation, []string{"recomputed-column", "unstable-default", "lossy-conversion"}},
	} {
		for seed := *firstSeed; seed < *firstSeed+*mergingCases; seed++ {
			t.Run(kind+strconv.Itoa(seed), func(t *testing.T) {
				t.Parallel()
				d := newDice(uint64(seed))
				u, how := k.make(&d), "plain"
				if d.chance(75) && !u.asWritten {
					u, how = u.respelt(&d)
				}
				t.Log("spelling:", how)
				// The server ignores a FINAL after a view.
				u.harmless = u.harmless && (how != "view" || !strings.Contains(u.sql, "all_rows FINAL"))
				seen.add(kind + " " + u.check(t, k.rules))
			})
		}
	}
}

func (u upshot) check(t *testing.T, ids []string) (outcome string) {
	s := newSite(t, u.setup)
	result := s.plan(u.sql)
	warnsOf := func(word string) bool {
		return slices.ContainsFunc(result.Report.Findings, func(f rules.Finding) bool {
			return slices.Contains(ids, f.Rule) && f.Severity.AtLeast(rules.Warning) && strings.Contains(f.Message, word)
		})
	}
	warned := warnsOf("")
	rows := func(sql string) []string {
		all, err := s.query("SELECT toString(tuple(*)) FROM (" + sql + ") ORDER BY 1")
		if err != nil {
			t.Fatal(err)
		}
		return slices.Concat(all...)
	}
	for _, st := range parser.ParseSQL(u.sql).Statements {
		if _, err := s.query(st.SQL); err != nil {
			return "refused"
		}
	}
	for _, sql := range u.after {
		s.exec(sql)
	}
	if u.insert != "" {
		if _, err := s.query(u.insert); err != nil {
			t.Log(err)
		}
	}
	want, got := rows(u.want), rows(u.got)
	if differs := !slices.Equal(want, got); differs && !warned || warned && u.harmless {
		t.Errorf("want %v\n got %v\nsetup:\n  %s\n%s", want, got, strings.Join(append(u.setup, u.sql), ";\n  "), result)
	}
	for _, column := range u.columns {
		of := func(sql string) []string { return rows("SELECT " + column + " FROM (" + sql + ")") }
		if !slices.Equal(of(u.want), of(u.got)) && !warnsOf(column) {
			t.Errorf("no warning names %s\nsetup:\n  %s\n%s", column, strings.Join(append(u.setup, u.sql), ";\n  "), result)
		}
	}
	return fmt.Sprintf("differs=%v warned=%v", !slices.Equal(want, got), warned)
}

// treatment is how a table of the copy's columns treats its rows.
type treatment struct{ engine, key, ttl, note, amount string }

func (d *dice) treatment() treatment {
	return treatment{
		engine: pick(d, "MergeTree", "ReplacingMergeTree", "ReplacingMergeTree(ver)", "ReplacingMergeTree(n)", "ReplacingMergeTree(ver, gone)", "CollapsingMergeTree(sign)",
			"VersionedCollapsingMergeTree(sign, ver)", "SummingMergeTree", "SummingMergeTree(n)", "SummingMergeTree((n, ver))", "CoalescingMergeTree"),
		key:    pick(d, "k", "k", "(k, j)", "(k, intDiv(j, 2))", "(j, k)"),
		ttl:    pick(d, "", "", " TTL dt + INTERVAL 50 DAY", " TTL dt + INTERVAL 9 YEAR", " TTL dt + INTERVAL 9 YEAR, dt + INTERVAL 50 DAY WHERE k = 1"),
		note:   pick(d, "String", "String", "UInt8", "String TTL dt + INTERVAL 50 DAY"),
		amount: pick(d, "UInt32", "UInt32", "UInt64", "UInt8"),
	}
}

func (s treatment) create(name string) string {
	return fmt.Sprintf("CREATE TABLE %s (k UInt32, j UInt32, dt Date, ver UInt32, sign Int8, gone UInt8, n %s, note %s) ENGINE = %s ORDER BY %s%s", name, s.amount, s.note, s.engine, s.key, s.ttl)
}

// read gives the rows that count, without the columns of which the engine keeps any one value.
func (s treatment) read(name string, like treatment) string {
	if s.engine != "MergeTree" {
		name += " FINAL"
	}
	if strings.HasPrefix(like.engine, "Summing") {
		return "SELECT " + like.key + " AS key, sum(n) FROM " + name + " GROUP BY key"
	}
	return "SELECT k, j, dt, ver, sign, gone, toUInt64(n), toString(note) FROM " + name
}

func madeUpCopy(d *dice) upshot {
	from, other := d.treatment(), d.treatment()
	to := from
	for _, field := range [][2]*string{{&to.engine, &other.engine}, {&to.key, &other.key}, {&to.ttl, &other.ttl}, {&to.note, &other.note}, {&to.amount, &other.amount}} {
		if d.chance(30) {
			*field[0] = *field[1]
		}
	}
	// Rows that have expired in the source may go from the copy too.
	age := 100
	if strings.Contains(from.ttl+from.note, "50 DAY") {
		age = 10
	}
	u := upshot{setup: []string{from.create("t"), "SYSTEM STOP MERGES t"}, want: "SELECT * FROM asked", got: to.read("next", from), after: []string{"OPTIMIZE TABLE next FINAL"}}
	for part := range 3 {
		u.setup = append(u.setup, fmt.Sprintf("INSERT INTO t SELECT number %% 4, (number + %[1]d) %% 3, today() - number %% 4 * %[2]d, %[1]d * 10 + number, 1, %[1]d = 2 AND number = 1, 300 - %[1]d * 20 - number, toString(%[1]d + 1) FROM numbers(6)", part, age))
	}
	u.setup = append(u.setup, "CREATE TABLE asked ENGINE = Memory AS "+from.read("t", from))
	final := ""
	if from.engine != "MergeTree" && d.chance(40) {
		final = " FINAL"
	}
	switch d.IntN(5) {
	case 0:
		if u.sql = to.create("next") + " AS SELECT * FROM t" + final; from.note == to.note && !strings.Contains(to.note, "TTL") && d.chance(50) {
			_, storage, _ := strings.Cut(u.sql, " ENGINE")
			u.sql = "CREATE TABLE next ENGINE" + storage
		}
	case 1:
		u.setup, final = append(u.setup, to.create("next")), ""
		u.sql = pick(d, "ALTER TABLE next ATTACH PARTITION tuple() FROM t", "ALTER TABLE next REPLACE PARTITION tuple() FROM t", "ALTER TABLE t MOVE PARTITION tuple() TO TABLE next")
	default:
		u.setup, u.sql = append(u.setup, to.create("next")), "INSERT INTO next SELECT * FROM t"+final
	}
	u.harmless = from == to && (final != "" || from.engine == "MergeTree")
	return u
}

func madeUpFormula(d *dice) upshot {
	kind, value := pick(d, "UInt8", "UInt16", "Int16", "UInt32", "Int64", "Nullable(UInt16)"), pick(d, "n + 1", "n * 100", "n * 10000000", "n - 200", "length(s) * n", "toUInt64(s) * 300")
	where := pick(d, "", " WHERE id < 2", " WHERE id > 1")
	u := upshot{want: "SELECT id, toInt64(" + value + ") FROM t" + where, got: "SELECT id, toInt64(m) FROM next", setup: []string{
		"CREATE TABLE t (id UInt64, n UInt32, s String) ENGINE = MergeTree ORDER BY id PARTITION BY id % 2",
		"INSERT INTO t SELECT number, number * 100, toString(number * 70) FROM numbers(6)",
	}}
	if !strings.HasPrefix(kind, "Nullable") && d.chance(30) {
		value = "to" + kind + "(" + value + ")"
	}
	create := "CREATE TABLE next (id UInt64, m " + kind + ") ENGINE = MergeTree ORDER BY id"
	u.harmless = kind == "Int64"
	switch d.IntN(4) {
	case 3:
		u.sql = "ALTER TABLE t ADD COLUMN m " + kind + " DEFAULT " + value + "; ALTER TABLE t MATERIALIZE COLUMN m SETTINGS mutations_sync = 1"
		u.got = "SELECT id, toInt64(m) FROM t" + where
	case 0:
		u.sql = create + " AS SELECT id, " + value + " AS m FROM t" + where
	case 1:
		u.setup, u.sql = append(u.setup, create), "INSERT INTO next (m, id) SELECT "+value+", id FROM t"+where
	default:
		u.setup, u.sql = append(u.setup, create), "INSERT INTO next SELECT * EXCEPT s REPLACE ("+value+" AS n) FROM t"+where
	}
	return u
}

func madeUpTypes(d *dice) upshot {
	types := []string{"Int64", "UInt16", "Decimal(18, 4)", "Decimal(18, 2)", "Nullable(Int64)", "Nullable(Decimal(18, 4))", "Float32"}
	from, to := pick(d, types[:len(types)-1]...), pick(d, types...)
	value := pick(d, "v", "v", "sum(v)", "max(v)", "argMax(v, id)", "sumIf(v, id < 9)", "ifNull(v, 0)", "sum(ifNull(v, 0))")
	if strings.Contains(from, "Decimal") && d.chance(30) {
		value = pick(d, "v * 2", "v + 1", "sum(v * 2)")
	}
	query := "SELECT id, " + value + " AS m FROM t"
	if strings.Contains(value, "um") || strings.Contains(value, "ax") {
		query += " GROUP BY id"
	}
	fill := "INSERT INTO t SELECT number, if(number = 0, NULL, CAST(toDecimal64('1234.8912', 4) * number AS " + from + ")) FROM numbers(40)"
	if strings.Contains(from, "Int64") {
		fill = strings.Replace(fill, "1234.", "12345678.", 1)
	}
	text := "SELECT id, toString(toDecimal128(toString(m), 4)) FROM "
	u := upshot{want: text + "(" + query + ")", got: text + "next", harmless: from == to, setup: []string{
		"CREATE TABLE t (id UInt64, v " + from + ") ENGINE = MergeTree ORDER BY id",
		"CREATE TABLE next (id UInt64, m " + to + ") ENGINE = MergeTree ORDER BY id",
	}}
	if d.chance(50) {
		u.setup, u.sql = append(u.setup, fill), "INSERT INTO next "+query
	} else {
		u.sql, u.insert = "CREATE MATERIALIZED VIEW mv TO next AS "+query, fill
	}
	return u
}

func madeUpTotals(d *dice) upshot {
	engine := pick(d, "SummingMergeTree", "SummingMergeTree", "SummingMergeTree(hits)", "SummingMergeTree(m)", "ReplacingMergeTree", "AggregatingMergeTree")
	key, names := pick(d, "(k, j, s)", "(k, j, s)", "(k, j)", "(k, s)", "(j, s)"), "k, j, s"
	measure, hits, kind := pick(d, "sum(n)", "sum(n)", "count()", "min(n)", "uniqExact(n)", "toUInt64(avg(n))"), pick(d, "count()", "count()", "0"), pick(d, "UInt64", "UInt64", "UInt64", "UInt8")
	counter := "UInt64"
	if engine == "AggregatingMergeTree" && d.chance(70) {
		key, counter, kind = "(k, j, s)", "SimpleAggregateFunction(sum, UInt64)", pick(d, "SimpleAggregateFunction(sum, UInt64)", "SimpleAggregateFunction(max, UInt64)")
	}
	query := fmt.Sprintf("SELECT %s, %s AS hits, %s AS m FROM t GROUP BY %[1]s", names, hits, measure)
	fill := func(part int) string {
		return fmt.Sprintf("INSERT INTO t SELECT number %% 2, 1 + number %% 3, toString(number %% 5), 100 + number %% 60 + %d, %[1]d FROM numbers(120)", part)
	}
	u := upshot{want: query, got: "SELECT * FROM totals FINAL", setup: []string{
		"CREATE TABLE t (k UInt8, j UInt8, s String, n UInt32, part UInt8) ENGINE = MergeTree ORDER BY k", fill(0), fill(1),
		fmt.Sprintf("CREATE TABLE totals (k UInt8, j UInt8, s String, hits %s, m %s) ENGINE = %s ORDER BY %s", counter, kind, engine, key),
	}}
	adds := measure == "sum(n)" || measure == "count()"
	u.harmless = engine == "SummingMergeTree" && key == "(k, j, s)" && adds && kind == "UInt64"
	if d.chance(50) {
		if u.sql = "INSERT INTO totals " + query; adds {
			u.sql += pick(d, "", ", part")
		}
		return u
	}
	u.sql, u.after = "CREATE MATERIALIZED VIEW mv TO totals AS "+query, []string{"TRUNCATE TABLE t", fill(0), fill(1)}
	// The view keeps the rows itself, in the columns that its query gives.
	if hits != "0" && d.chance(40) {
		u.setup, u.sql = u.setup[:3], fmt.Sprintf("CREATE MATERIALIZED VIEW totals ENGINE = %s ORDER BY %s AS %s", engine, key, query)
	}
	return u
}

// madeUpSums changes a table whose totals are in several rows, and its twin in which they are merged.
func madeUpSums(d *dice) upshot {
	const create = "CREATE TABLE %s (k UInt8, day Date, n Int64, m Int64) ENGINE = SummingMergeTree ORDER BY (k, day) SETTINGS max_bytes_to_merge_at_max_space_in_pool = 0"
	const fill = "INSERT INTO %s (k, day, n, m) SELECT number %% 3, toDate('2020-01-01') + number, %d + number, 1 FROM numbers(9)"
	u := upshot{want: "SELECT * FROM merged FINAL", got: "SELECT * FROM t FINAL", setup: []string{
		fmt.Sprintf(create, "t"), fmt.Sprintf(create, "merged"), fmt.Sprintf(fill, "t", 1), fmt.Sprintf(fill, "t", 2000), "INSERT INTO merged SELECT * FROM t FINAL",
	}}
	switch where, value := pick(d, "k = 1", "k = 1", "k = 1 AND n < 10", "m = 1"), pick(d, "0", "n * 2", "n + m", "n - 100", "5", "greatest(n, 9)"); d.IntN(4) {
	case 0:
		formula := pick(d, "DEFAULT toYear(day)", "MATERIALIZED k + 1", "DEFAULT 5", "ALIAS toYear(day)")
		u.sql, u.after = "ALTER TABLE t ADD COLUMN label UInt16 "+formula, []string{fmt.Sprintf(fill, "t", 7), "OPTIMIZE TABLE t FINAL"}
		if formula == "DEFAULT 5" && d.chance(50) {
			formula, u.sql = "DEFAULT 1", "ALTER TABLE t ADD COLUMN zone_id UInt16 DEFAULT 1; ALTER TABLE t ADD COLUMN label UInt16 ALIAS zone_id"
		}
		u.want, u.got, u.harmless = "SELECT "+strings.SplitN(formula, " ", 2)[1]+" FROM t", "SELECT label FROM t", strings.HasPrefix(formula, "ALIAS")
	case 1:
		set := pick(d, "", " SET n = sum(n)", " SET n = sum(n), m = sum(m)")
		u.sql, u.after = "ALTER TABLE t MODIFY TTL day + INTERVAL 1 DAY GROUP BY k"+set, []string{"OPTIMIZE TABLE t FINAL"}
		u.want, u.got, u.harmless = "SELECT sum(n), sum(m) FROM merged", "SELECT sum(n), sum(m) FROM t", strings.Contains(set, "sum(m)")
	default:
		command := pick(d, "DELETE", "UPDATE n = "+value) + " WHERE " + where + " SETTINGS mutations_sync = 1"
		u.setup, u.sql = append(u.setup, "ALTER TABLE merged "+command), "ALTER TABLE t "+command
		u.harmless = where == "k = 1" && (value == "0" || value == "n * 2" || value == "n + m")
	}
	return u
}

// madeUpViews adds rows to the totals that a view keeps, which must then equal those of its source.
func madeUpViews(d *dice) upshot {
	const query = " SELECT day, count() AS n FROM t WHERE %s GROUP BY day"
	const fill = "INSERT INTO t SELECT toDate('2026-01-01') + number % 9 FROM numbers(90)"
	from := "day " + pick(d, ">=", ">") + " '2026-01-05'"
	u := upshot{want: fmt.Sprintf(query, "day IN (SELECT day FROM totals)"), got: "SELECT * FROM totals FINAL", setup: []string{
		"CREATE TABLE t (day Date) ENGINE = MergeTree PARTITION BY day ORDER BY day", "CREATE TABLE totals (day Date, n UInt64) ENGINE = SummingMergeTree ORDER BY day",
		"CREATE MATERIALIZED VIEW mv TO totals AS" + fmt.Sprintf(query, from), fill, "CREATE TABLE staged ENGINE = MergeTree ORDER BY day AS SELECT * FROM t",
	}}
	switch d.IntN(3) {
	case 0:
		until := pick(d, "day < '2026-01-05'", "day <= '2026-01-05'", "day < '2026-01-06'", "day <= '2026-01-06'", "day BETWEEN '2026-01-02' AND toDate('2026-01-08')")
		u.sql, u.harmless = "INSERT INTO totals"+fmt.Sprintf(query, until), until == "day < '2026-01-05'"
	case 1:
		where := pick(d, from, "NOT ("+from+")")
		u.sql, u.harmless = "CREATE MATERIALIZED VIEW second TO totals AS"+fmt.Sprintf(query, where), where != from
		u.after = []string{"TRUNCATE TABLE t", "TRUNCATE TABLE totals", fill}
	default:
		const day = " WHERE day = '2026-01-07'"
		u.harmless = d.chance(40)
		u.sql = pick(d, "DELETE FROM t"+day, "ALTER TABLE t DROP PARTITION '2026-01-07'") + "; INSERT INTO t SELECT * FROM staged" + day
		if u.harmless {
			u.sql = "DELETE FROM totals" + day + "; " + u.sql
		}
	}
	return u
}

// madeUpViewed changes a view or its source, after which the view must still pass on what is inserted.
func madeUpViewed(d *dice) upshot {
	const view = " SELECT id, %s AS m, s FROM t"
	value, kept := pick(d, "n", "n", "max(n)"), pick(d, "UInt16", "UInt64")
	query := fmt.Sprintf(view, value)
	if value != "n" {
		query += " GROUP BY id, s"
	}
	u := upshot{want: "SELECT id, toUInt64(n), s FROM t", got: "SELECT id, toUInt64(m), s FROM next", insert: "INSERT INTO t SELECT number, number * 30000, 'x' FROM numbers(5)", setup: []string{
		"CREATE TABLE t (id UInt64, n UInt16, s String) ENGINE = MergeTree ORDER BY id",
		"CREATE TABLE next (id UInt64, m " + kept + ", s String) ENGINE = MergeTree ORDER BY id", "CREATE MATERIALIZED VIEW mv TO next AS" + query,
	}}
	switch d.IntN(6) {
	case 4:
		u.sql, u.harmless = "ALTER TABLE next ADD COLUMN j UInt8; ALTER TABLE t ADD COLUMN j UInt8", d.chance(40)
		if u.harmless {
			u.sql += "; ALTER TABLE mv MODIFY QUERY SELECT id, n AS m, s, j FROM t"
		}
		u.want, u.got, u.insert = "SELECT id, j FROM t", "SELECT id, j FROM next", strings.Replace(u.insert, "'x'", "'x', 7", 1)
	case 5:
		source := pick(d, "t", "shown", "merged", "kept", "passed")
		u.setup = append(u.setup[:2], "CREATE VIEW shown AS SELECT * FROM t", "CREATE TABLE merged AS t ENGINE = Merge(currentDatabase(), '^t$')",
			"CREATE MATERIALIZED VIEW kept ENGINE = Memory AS SELECT * FROM t", "CREATE TABLE copy AS t", "CREATE MATERIALIZED VIEW passed TO copy AS SELECT * FROM t")
		u.sql, u.harmless = "CREATE MATERIALIZED VIEW mv TO next AS SELECT id, n AS m, s FROM "+source, source == "t"
	case 0:
		u.sql, u.harmless = "ALTER TABLE t MODIFY COLUMN n UInt32", kept == "UInt64"
	case 1:
		next := pick(d, query, strings.Replace(query, " AS m,", " AS total,", 1), strings.Replace(query, ", s FROM", " FROM", 1))
		u.sql, u.harmless = "ALTER TABLE mv MODIFY QUERY"+next, next == query
	case 2:
		u.sql, u.got = "ALTER TABLE next RENAME COLUMN m TO total", "SELECT id, toUInt64(total), s FROM next"
	default:
		u.sql, u.want = "ALTER TABLE t RENAME COLUMN n TO total", "SELECT id, toUInt64(total), s FROM t"
	}
	return u
}

// madeUpTwin copies a table into one that is made AS it.
func madeUpTwin(d *dice) upshot {
	engine, key := pick(d, "", " ENGINE = ReplacingMergeTree(v)", " ENGINE = ReplacingMergeTree(v)", " ENGINE = MergeTree"), pick(d, "", " ORDER BY (k, j)", " ORDER BY k", " ORDER BY (j, k)")
	list, where := pick(d, "*", "*", "k, j, v, day", "j, k, v, day", "7 AS k, j, v, day"), ""
	u := upshot{want: "SELECT * FROM t FINAL", got: "SELECT * FROM next", after: []string{"OPTIMIZE TABLE next FINAL"}, setup: []string{
		"CREATE TABLE t (k UInt8, j UInt8, v UInt8, day Date) ENGINE = ReplacingMergeTree(v) ORDER BY (k, j)" + pick(d, "", " PARTITION BY k"),
		"INSERT INTO t SELECT number % 2, number % 5, number, today() FROM numbers(30)",
	}}
	if strings.HasPrefix(list, "7") {
		where, u.want = " WHERE k = 1", "SELECT 7, j, v, day FROM t FINAL WHERE k = 1"
	}
	u.sql = "CREATE TABLE next AS t" + engine + key + "; INSERT INTO next SELECT " + list + " FROM t FINAL" + where
	u.harmless = key != " ORDER BY k" && (list == "*" || list[0] == 'k')
	return u
}

func madeUpMutation(d *dice) upshot {
	formula := pick(d, "a + 1", "a + 1", "a + rand() % 1000", "a + extra", "toUInt64(twice) + 1")
	u := upshot{setup: []string{
		"CREATE TABLE t (id UInt64, dt Date, a UInt8, b UInt8, extra UInt8 EPHEMERAL, twice UInt64 MATERIALIZED a * 2, m UInt64 " + pick(d, "MATERIALIZED ", "MATERIALIZED ", "DEFAULT ") + formula +
			") ENGINE = MergeTree ORDER BY id SETTINGS enable_block_number_column = 1, enable_block_offset_column = 1" + pick(d, "", ", min_bytes_for_wide_part = 0"),
		"INSERT INTO t (id, dt, a, b, extra) SELECT number, today() - 100, 1 + number, 1, 7 FROM numbers(40)",
	}}
	history := pick(d, "", "", "MODIFY COLUMN m UInt64 MATERIALIZED a + 2", "MODIFY COLUMN b UInt8 MATERIALIZED a", "ADD COLUMN late UInt64 DEFAULT a + 3")
	columns := "id, b, twice, m"
	if history != "" {
		u.setup = append(u.setup, "ALTER TABLE t "+history)
	}
	if strings.Contains(history, "late") {
		columns += ", late"
	}
	value, others := pick(d, "1", "a + 1", "a * 100"), " FROM t WHERE id >= 5"
	u.sql = pick(d, "ALTER TABLE t UPDATE a = "+value+" WHERE id < 5", "ALTER TABLE t UPDATE a = "+value+" WHERE id < 5", "UPDATE t SET a = "+value+" WHERE id < 5",
		"ALTER TABLE t CLEAR COLUMN a", "ALTER TABLE t MODIFY COLUMN a UInt8 TTL dt + INTERVAL 1 DAY")
	u.setup = append(u.setup, "CREATE TABLE asked ENGINE = Memory AS SELECT "+columns+", (SELECT sum("+value+") FROM t WHERE id < 5)"+others)
	u.want, u.got = "SELECT * FROM asked", "SELECT "+columns+", (SELECT sum(a) FROM t WHERE id < 5)"+others
	if !strings.Contains(u.sql, "UPDATE") {
		u.want, u.got = "SELECT "+columns+" FROM asked", "SELECT "+columns+others
	}
	u.harmless = strings.Contains(u.sql, "UPDATE") && value != "a * 100" && !strings.Contains(history, "late") &&
		(strings.HasPrefix(u.sql, "UPDATE") || history == "" && !strings.Contains(formula, "rand"))
	return u
}
