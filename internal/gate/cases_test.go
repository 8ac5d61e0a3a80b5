package gate

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// A generated case is a few objects that the server holds, and one statement on them. The generator does not know which
// statements are wrong: it picks names, types and clauses without regard to each other, and misspells some.
type generated struct {
	// schema may hold statements that the server refuses. Those objects are then simply not there.
	schema    []string
	statement string
}

type generator struct {
	*rand.Rand
	// prefix starts the name of each of the case's objects.
	prefix  string
	columns []string
}

func generate(seed uint64) generated {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 15)), prefix: fmt.Sprintf("c%d_", seed)}
	c := generated{schema: g.schema(), statement: g.statement()}
	c.statement = strings.ReplaceAll(c.statement, "@", g.prefix)
	for i := range c.schema {
		c.schema[i] = strings.ReplaceAll(c.schema[i], "@", g.prefix)
	}
	return c
}

func (g *generator) chance(percent int) bool { return g.IntN(100) < percent }

func (g *generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g *generator) maybe(percent int, text string) string {
	if g.chance(percent) {
		return text
	}
	return ""
}

// slip sometimes drops a letter.
func (g *generator) slip(word string) string {
	if !g.chance(6) || len(word) < 5 {
		return word
	}
	at := 1 + g.IntN(len(word)-1)
	return word[:at] + word[at+1:]
}

var optionalColumns = []string{
	"name String", "n UInt32", "price Float64", "tags Array(String)", "note Nullable(String)", "kind Enum8('a' = 1, 'b' = 2)", "uid UUID",
	"city LowCardinality(String)", "attrs Map(String, String)", "day Date MATERIALIZED toDate(ts)", "twice UInt64 DEFAULT id * 2",
	"next UInt64 ALIAS id + 1", "items Nested(k String, v UInt8)", "body String CODEC(ZSTD(3))",
}

func (g *generator) columnList() string {
	list := []string{"id UInt64", "ts DateTime", "ver UInt32", "sign Int8"}
	for _, column := range optionalColumns {
		if g.chance(65) {
			list = append(list, column)
		}
	}
	g.columns = nil
	for _, column := range list {
		g.columns = append(g.columns, strings.Fields(column)[0])
	}
	return strings.Join(list, ", ")
}

func (g *generator) schema() []string {
	elements := g.columnList() + g.maybe(40, ", INDEX by_ver ver TYPE minmax GRANULARITY 1") + g.maybe(15, ", CONSTRAINT small CHECK ver < 1000")
	engine := g.pick("MergeTree", "MergeTree", "MergeTree", "MergeTree", "ReplacingMergeTree(ver)", "SummingMergeTree", "CollapsingMergeTree(sign)", "Memory", "Log")
	if engine == "MergeTree" {
		elements += g.maybe(30, ", PROJECTION by_sign (SELECT sign, count() GROUP BY sign)")
	}
	if strings.Contains(engine, "MergeTree") {
		engine += g.maybe(60, " PARTITION BY toYYYYMM(ts)") + " ORDER BY " + g.pick("id", "(id, ts)") + g.maybe(25, " TTL ts + INTERVAL 20 YEAR") +
			g.maybe(20, " SETTINGS enable_block_number_column = 1, enable_block_offset_column = 1")
	} else {
		elements = g.columnList()
	}
	schema := []string{"CREATE TABLE @t (" + elements + ") ENGINE = " + engine}
	for _, other := range []string{
		g.maybe(70, g.pick("CREATE TABLE @u AS @t", "CREATE TABLE @u (id UInt64, ver UInt32) ENGINE = MergeTree ORDER BY id")),
		g.maybe(25, "CREATE MATERIALIZED VIEW @mv TO @u AS SELECT id, ver FROM @t"),
		g.maybe(15, "CREATE VIEW @v AS SELECT id, sign FROM @t"),
	} {
		if other != "" {
			schema = append(schema, other)
		}
	}
	return schema
}

func (g *generator) column() string {
	if g.chance(8) {
		return g.pick("nosuch", "name", "price", "idd")
	}
	return g.pick(g.columns...)
}

func (g *generator) table() string {
	if g.chance(10) {
		return g.pick("@u", "@nosuch", "@v", "@mv")
	}
	return "@t"
}

func (g *generator) dataType() string {
	plain := g.slip(g.pick("String", "String", "UInt64", "UInt32", "Int64", "Float64", "DateTime", "Date", "UUID", "Bool"))
	switch n := g.IntN(20); {
	case n < 11:
		return plain
	case n < 16:
		return g.slip(g.pick("Nullable", "Nullable", "Array", "LowCardinality")) + "(" + g.dataType() + ")"
	}
	return g.pick("Decimal(18, 4)", "Decimal(10, 2)", "Decimal(4, 6)", "Decimal(90, 2)", "DateTime64(3)", "DateTime64(6, 'UTC')", "DateTime64(12)",
		"DateTime('Europe/Berlin')", "DateTime('Europe/Berln')", "FixedString(16)", "FixedString", "Enum8('a' = 1, 'b' = 2, 'c' = 3)", "Enum8('a' = 1, 'b' = 1)",
		"Enum8('a' = 300)", "Map(String, "+plain+")", "Map("+plain+")", "Map(Nullable(String), String)", "Tuple(a UInt8, b String)", "varchar(20)", "string",
		"AggregateFunction(uniq, UInt64)", "SimpleAggregateFunction(max, UInt32)", "SimpleAggregateFunction(avg, UInt32)")
}

func (g *generator) value() string {
	switch n := g.IntN(10); {
	case n < 3:
		return g.pick("0", "1", "''", "'new'", "now()", "NULL")
	case n < 6:
		return g.column()
	}
	return g.slip(g.pick("toString", "toString", "cityHash64", "cityHash64", "length", "lower", "toDate", "toUInt64")) + "(" + g.column() + ")"
}

func (g *generator) condition() string {
	if g.chance(60) {
		return g.pick("id = 7", "ver > 3", "ts < '2020-01-01 00:00:00'", "id IN (1, 2)", "ts < now()")
	}
	return g.column() + g.pick(" = 1", " = 'a'", " IS NOT NULL", " IS NULL")
}

func (g *generator) declaration(name string) string {
	return name + " " + g.dataType() + g.maybe(25, g.pick(" DEFAULT ", " DEFAULT ", " MATERIALIZED ", " ALIAS ")+g.value()) +
		g.maybe(15, " CODEC("+g.pick(g.slip("DoubleDelta")+", LZ4", "ZSTD(1)", "ZSTD", "Delta, ZSTD", "Gorilla, LZ4", "T64, LZ4", "ZSDT", "Delta")+")")
}

func (g *generator) index(name string) string {
	return name + " " + g.column() + " TYPE " + g.pick(g.slip("minmax"), "minmax", "set(100)", g.slip("bloom_filter")+"(0.01)", "tokenbf_v1(1024, 3, 0)", "set") + " GRANULARITY 4"
}

func (g *generator) tableSetting() string {
	return g.pick(g.slip("ttl_only_drop_parts")+" = 1", g.slip("merge_with_ttl_timeout")+" = 3600", "min_bytes_for_wide_part = 0", "index_granularity = 1024",
		"storage_policy = 'default'", "storage_policy = 'tiered'", "ttl_only_drop_parts = 'often'")
}

func (g *generator) ttl() string {
	column := "ts"
	if g.chance(35) {
		column = g.column()
	}
	return column + " + INTERVAL 30 YEAR" + g.maybe(10, " TO VOLUME 'cold'")
}

func (g *generator) command() string {
	fresh := func(usual ...string) string { return g.pick(append(usual, "fresh", "fresh", "fresh")...) }
	partition := g.pick("202601", "202601", "tuple()", "ID '202601'", "'2026-01-01'")
	return g.choose(
		func() string {
			return "ADD COLUMN " + g.maybe(30, "IF NOT EXISTS ") + g.declaration(fresh("name")) + g.maybe(25, " AFTER "+g.column())
		},
		func() string { return "ADD COLUMN " + g.declaration(fresh()) },
		func() string { return "DROP COLUMN " + g.maybe(20, "IF EXISTS ") + g.column() },
		func() string { return "MODIFY COLUMN " + g.declaration(g.column()) },
		func() string {
			return "MODIFY COLUMN " + g.column() + " REMOVE " + g.pick("DEFAULT", "CODEC", "MATERIALIZED")
		},
		func() string { return "RENAME COLUMN " + g.column() + " TO " + fresh("name") },
		func() string {
			return g.pick("CLEAR COLUMN "+g.column(), "MATERIALIZE COLUMN "+g.column(), "COMMENT COLUMN "+g.column()+" 'x'")
		},
		func() string { return "ADD INDEX " + g.index(fresh("by_ver")) },
		func() string {
			return g.pick("DROP", "DROP", "MATERIALIZE") + g.pick(" INDEX by_ver", " PROJECTION by_sign")
		},
		func() string {
			return "ADD PROJECTION " + fresh("by_sign") + " (SELECT id, " + g.column() + " ORDER BY id)"
		},
		func() string {
			return g.pick("ADD CONSTRAINT "+fresh("small")+" CHECK "+g.condition(), "DROP CONSTRAINT small")
		},
		func() string { return g.pick("MODIFY TTL "+g.ttl(), "MODIFY TTL "+g.ttl(), "REMOVE TTL") },
		func() string { return "MODIFY SETTING " + g.tableSetting() },
		func() string {
			return g.pick("MODIFY ORDER BY (id, "+g.column()+")", "MODIFY SAMPLE BY "+g.column(), "MODIFY COMMENT 'x'")
		},
		func() string { return "DELETE WHERE " + g.condition() },
		func() string { return "UPDATE " + g.column() + " = " + g.value() + " WHERE " + g.condition() },
		func() string {
			return g.pick("DROP PARTITION "+partition, "ATTACH PARTITION "+partition+" FROM @u", "REPLACE PARTITION "+partition+" FROM @u")
		},
	)
}

func (g *generator) choose(forms ...func() string) string { return forms[g.IntN(len(forms))]() }

func (g *generator) createTable() string {
	elements := g.columnList() + g.maybe(50, ", "+g.declaration(g.pick("fresh", "fresh", "fresh", "name"))) + g.maybe(20, ", INDEX i "+g.index(""))
	key := "id"
	if g.chance(35) {
		key = "(id, " + g.column() + ")"
	}
	engine := g.pick("MergeTree", "MergeTree", g.slip("MergeTree"), g.slip("ReplacingMergeTree"), "ReplacingMergeTree("+g.pick("ver", "ts", g.column())+")",
		"CollapsingMergeTree("+g.pick("sign", g.column())+")", "SummingMergeTree("+g.column()+")", "AggregatingMergeTree", "Memory")
	if engine != "Memory" || g.chance(30) {
		engine += g.maybe(40, " PARTITION BY "+g.pick("toYYYYMM(ts)", "toYYYYMM("+g.column()+")", g.column())) + g.maybe(95, " ORDER BY "+key) +
			g.maybe(10, " PRIMARY KEY "+g.pick("id", g.column())) + g.maybe(8, " SAMPLE BY "+g.pick("id", g.column())) +
			g.maybe(20, " TTL "+g.ttl()) + g.maybe(20, " SETTINGS "+g.tableSetting())
	}
	return "CREATE TABLE " + g.maybe(20, "IF NOT EXISTS ") + g.pick(append(slices.Repeat([]string{"@new"}, 9), "@u")...) + " (" + elements + ") ENGINE = " + engine
}

func (g *generator) query() string {
	if g.chance(25) {
		return "SELECT " + g.pick("id", "id", g.column()) + ", " + g.slip("count") + "() AS ver FROM " + g.table() + " GROUP BY " + g.pick("id", "id", "id", g.column())
	}
	return "SELECT id, " + g.pick("ver", "ver", g.column(), g.value()+" AS ver") + " FROM " + g.table() + g.maybe(30, " WHERE "+g.condition())
}

func (g *generator) statement() string {
	alter := func() string { return "ALTER TABLE " + g.table() + " " + g.command() }
	return g.choose(alter, alter, alter, alter, alter, alter, alter, alter, g.createTable, g.createTable, g.createTable,
		func() string { return "ALTER TABLE @t ADD COLUMN " + g.declaration("extra") + ", " + g.command() },
		func() string {
			return "CREATE MATERIALIZED VIEW " + g.pick("@new", "@new", "@mv") + " TO @u AS " + g.query()
		},
		func() string {
			return g.pick("CREATE VIEW @new AS ", "INSERT INTO @u (id, ver) ", "INSERT INTO @u ", "ALTER TABLE @mv MODIFY QUERY ") + g.query()
		},
		func() string {
			return g.pick("DELETE FROM "+g.table()+" WHERE "+g.condition(), "UPDATE @t SET "+g.column()+" = "+g.value()+" WHERE "+g.condition(),
				"INSERT INTO @t (id, "+g.column()+") VALUES (1, "+g.pick("1", "'a'")+")", "OPTIMIZE TABLE "+g.table()+" FINAL")
		},
		func() string {
			return g.pick("DROP TABLE "+g.table(), "DROP VIEW "+g.pick("@v", "@mv", "@u"), "TRUNCATE TABLE "+g.table(), "RENAME TABLE "+g.table()+" TO "+g.pick("@new", "@u"),
				"EXCHANGE TABLES @t AND @u", "CREATE TABLE @new AS "+g.table())
		},
	)
}
