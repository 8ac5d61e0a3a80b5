package parser

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"ddlgate/internal/chtest"
)

// kindsOfRoot gives the kinds that each root of the server's syntax tree may have.
var kindsOfRoot = map[string][]Kind{
	"AlterQuery":           {AlterTable, AlterDatabase},
	"CreateQuery":          {CreateTable, CreateView, CreateMaterializedView, CreateDictionary, CreateDatabase},
	"AttachQuery":          {Attach},
	"DropQuery":            {DropTable, DropView, DropDictionary, DropDatabase},
	"DetachQuery":          {Detach},
	"TruncateQuery":        {Truncate, TruncateDatabase},
	"UndropQuery":          {Undrop},
	"Rename":               {RenameTable, RenameDatabase, Exchange},
	"DeleteQuery":          {Delete},
	"UpdateQuery":          {Update},
	"OptimizeQuery":        {Optimize, Show},
	"InsertQuery":          {Insert},
	"CreateIndexQuery":     {CreateIndex},
	"DropIndexQuery":       {DropIndex},
	"SelectWithUnionQuery": {Select},
	"Set":                  {Set},
	"UseQuery":             {Use},
	"SYSTEM":               {System},
	"KillQueryQuery":       {Kill},
}

// serverOps gives the server's name for a command where that is not the Op in upper case.
var serverOps = map[Op]string{
	OpClearColumn: "DROP_COLUMN", OpClearIndex: "DROP_INDEX", OpClearProjection: "DROP_PROJECTION", OpClearStatistics: "DROP_STATISTICS",
	OpDetachPartition: "DROP_PARTITION", OpAttachPartition: "(ATTACH|REPLACE)_PARTITION", OpFreeze: "FREEZE_.*", OpUnfreeze: "UNFREEZE_.*",
	OpModifySetting: "MODIFY(_DATABASE)?_SETTING", OpModifyComment: "MODIFY(_DATABASE)?_COMMENT", OpExecute: "EXECUTE.*",
}

// compareWithTree holds a statement's kind and commands against EXPLAIN AST.
func compareWithTree(t *testing.T, sql string) {
	t.Helper()
	f := ParseSQL(sql)
	if problem := misread(f); problem != "" {
		t.Errorf("%s: %s", sql, problem)
		return
	}
	st := f.Statements[0]
	if strings.HasPrefix(sql, "EXECUTE AS") {
		return // it has the kind of the statement inside
	}
	tree := chtest.SharedModern(t).Rows(t, "EXPLAIN AST "+sql)
	root := strings.Fields(tree[0][0])[0]
	for name, kinds := range kindsOfRoot {
		if slices.Contains(kinds, st.Kind) != (name == root) && (name == root || st.Kind != Show) {
			t.Errorf("%s: kind %s, but the server has %s", sql, st.Kind, root)
		}
	}
	if root != "AlterQuery" {
		return
	}
	var got, want []string
	for _, row := range tree {
		if fields := strings.Fields(row[0]); fields[0] == "AlterCommand" {
			want = append(want, fields[1])
		}
	}
	for _, cmd := range st.Commands {
		name, ok := serverOps[cmd.Op]
		if !ok {
			name = strings.ToUpper(string(cmd.Op))
		}
		got = append(got, name)
	}
	if !regexp.MustCompile("^" + strings.Join(got, " ") + "$").MatchString(strings.Join(want, " ")) {
		t.Errorf("%s: commands %v, but the server has %v", sql, got, want)
	}
}

func TestFormsMatchTheServersTree(t *testing.T) {
	for _, sql := range formTexts(t) {
		compareWithTree(t, sql)
	}
}

func TestEveryCommandOfTheServerHasAForm(t *testing.T) {
	message := chtest.SharedModern(t).Refusal(t, "EXPLAIN AST ALTER TABLE t nonsense").Message
	_, list, _ := strings.Cut(message, "ALTER command, ")
	list, _, _ = strings.Cut(list, ", end of query")
	phrases := strings.Split(list, ", ")
	if len(phrases) < 50 {
		t.Fatalf("no list of commands in %s", message)
	}
	forms := strings.Join(formTexts(t), "\n")
	for _, phrase := range phrases {
		if !regexp.MustCompile(`(?m)^ALTER TABLE \S+ `+phrase+`\b`).MatchString(forms) && !strings.Contains(forms, " "+phrase+" ") {
			t.Errorf("no form has %s", phrase)
		}
	}
}

// template draws statements from text in which [a|b] is a choice, [a|] an option, and <name> another template.
type template struct {
	*rand.Rand
	parts map[string]string
}

var (
	choice    = regexp.MustCompile(`\[([^\[\]]*)\]`)
	reference = regexp.MustCompile(`<([a-z]+)>`)
)

func (g template) draw(name string) string {
	text := g.parts[name]
	for choice.MatchString(text) {
		text = choice.ReplaceAllStringFunc(text, func(found string) string {
			options := strings.Split(found[1:len(found)-1], "|")
			return options[g.IntN(len(options))]
		})
	}
	return reference.ReplaceAllStringFunc(text, func(found string) string { return g.draw(found[1 : len(found)-1]) })
}

var clauses = map[string]string{
	"statement": `[<alter>|<alter>|<alter>|<create>|<view>|<other>]`,
	"table":     "[t|db.t|`a b`.\"c\"|db.1st]",
	"on":        `[ON CLUSTER [c|'{cluster}'|"c"]||]`,
	"tail":      `[FORMAT Null||] [SETTINGS mutations_sync = 1[, alter_sync = '2'|]||]`,
	"value":     `[a|n.x|1|-1.5e3|'s'|NULL|(1, 2)|f(a, 1)|a::UInt8|now() - INTERVAL 2 DAY|CASE a WHEN 1 THEN 2 END|(SELECT 1)]`,
	"expr":      `[<value>|<value> [+|*|=|!=|AND|OR|LIKE|NOT IN] <value>|NOT <value>|<value> IS NOT NULL|<value> BETWEEN 1 AND <value>|a ? 1 : <value>]`,
	"partition": `PARTITION [1|'x'|ID '1'|(1, 'x')|tuple()|ALL]`,
	"in":        `[IN <partition>|]`,
	"type":      `[UInt8|Nullable(String)|Map(String, Array(Int8))|Tuple(a Int8, b Date)|Enum8('a' = 1)|DateTime64(3, 'UTC')|DOUBLE PRECISION]`,
	"column":    `c [<type>|<type>|] [NULL|NOT NULL|||] [[DEFAULT|MATERIALIZED|ALIAS|EPHEMERAL] <expr>|] [COMMENT 'x'|] [CODEC(ZSTD(1))|] [TTL <expr>||]`,
	"ttl":       `<expr> [DELETE|TO DISK 'd'|TO VOLUME IF EXISTS 'v'|RECOMPRESS CODEC(LZ4)|GROUP BY a [SET b = max(b)|]|DELETE WHERE <expr>|][, <ttl>|||]`,
	"query":     `[WITH 1 AS w|] SELECT [*|a, b AS c|<expr>] [FROM <table> [FINAL|x|] [WHERE <expr>|] [ORDER BY a DESC|]|] [UNION ALL <query>||||]`,
	"command": `[ADD COLUMN [IF NOT EXISTS|] <column> [FIRST|AFTER a|]|MODIFY COLUMN [IF EXISTS|] <column> [REMOVE TTL|AFTER a||]|` +
		`[DROP|CLEAR|MATERIALIZE] [COLUMN|INDEX|PROJECTION|STATISTICS] [IF EXISTS|] x <in>|DELETE <in> WHERE <expr>|` +
		`UPDATE a = <expr>[, b = <expr>|] <in> WHERE <expr>|MODIFY TTL <ttl>|[MATERIALIZE TTL|APPLY PATCHES|REWRITE PARTS] <in>|` +
		`[DROP|DETACH|ATTACH|FREEZE|FORGET] <partition>|MODIFY SETTING a = 1|RESET SETTING a|MODIFY ORDER BY <expr>|MODIFY QUERY <query>|` +
		`ADD INDEX i <expr> TYPE minmax [GRANULARITY 1|]|ADD CONSTRAINT k CHECK <expr>|REMOVE TTL|FREEZE]`,
	"alter": `ALTER TABLE <table> <on> [<command>|<command>, <command>|(<command>), (<command>)] <tail>`,
	"storage": `[ENGINE [=|] MergeTree[()|]|] [PARTITION BY <expr>|] ORDER BY <expr> [PRIMARY KEY a|] [SAMPLE BY a|] [TTL <ttl>|] ` +
		`[SETTINGS index_granularity = 1|]`,
	"create": `[CREATE|CREATE OR REPLACE|REPLACE] TABLE [IF NOT EXISTS|||] <table> <on> ` +
		`[(<column>[, <column>|][, INDEX i a TYPE minmax|][,|]) <storage>|[CLONE|] AS <table> [<storage>|]|<storage> [EMPTY|] AS <query>] [COMMENT 'x'|] <tail>`,
	"view": `CREATE [MATERIALIZED VIEW [IF NOT EXISTS|] <table> <on> [REFRESH EVERY 1 HOUR [APPEND|]||] [TO <table>|<storage> [POPULATE|]]|` +
		`[OR REPLACE|] VIEW <table> <on>] [SQL SECURITY NONE||] AS [<query>|(<query>)] [COMMENT 'x'|]`,
	"other": `[[DROP|DETACH|TRUNCATE] [TABLE|VIEW|DATABASE] [IF EXISTS|] <table> <on> [SYNC|]|DELETE FROM <table> <on> <in> WHERE <expr>|` +
		`UPDATE <table> <on> SET a = <expr> <in> WHERE <expr>|OPTIMIZE TABLE <table> <on> [<partition>|] [FINAL|] [DEDUPLICATE [BY a, b|]|]|` +
		`RENAME TABLE <table> TO <table> <on>|INSERT INTO <table> [(a, b)|] <query>] <tail>`,
}

// commandAsColumn matches where the server takes a command's first word for a column or a type, and fails only later.
// Nobody means that, so the parser does not follow it.
var commandAsColumn = regexp.MustCompile(`MODIFY TTL .*, DELETE WHERE|MODIFY QUERY .*, (MODIFY ORDER BY|DELETE WHERE|FREEZE)|(MODIFY TTL|STATISTICS|RESET SETTING) .*, FREEZE| c FIRST`)

func TestGeneratedClausesMatchTheServersTree(t *testing.T) {
	g := template{rand.New(rand.NewPCG(1, 2)), clauses}
	statements := make([]string, 2000)
	for i := range statements {
		statements[i] = strings.Join(strings.Fields(g.draw("statement")), " ")
	}
	accepted := 0
	for i, printed := range reprint(t, statements) {
		if printed != "" && !commandAsColumn.MatchString(statements[i]) {
			accepted++
			compareWithTree(t, statements[i])
		}
	}
	if accepted < len(statements)/2 {
		t.Errorf("the server accepts only %d of %d statements", accepted, len(statements))
	}
}

// A statement must mean what the server's own print of it means, where every awkward name is quoted.
func TestKeywordsAsNames(t *testing.T) {
	keywords := chtest.SharedModern(t).Rows(t, "SELECT DISTINCT lower(arrayJoin(splitByChar(' ', keyword))) AS w FROM system.keywords ORDER BY w")
	var statements []string
	for _, row := range keywords {
		for _, shape := range []string{
			"ALTER TABLE @ DELETE WHERE @ = 1", "ALTER TABLE @.@ ON CLUSTER @ DROP COLUMN @", "ALTER TABLE t DELETE WHERE a AND @",
			"ALTER TABLE t DELETE WHERE @ IN (1) OR @ IS NULL OR f(@, @) OR @ NOT LIKE 'x'", "ALTER TABLE t UPDATE @ = @ + 1, b = @ WHERE @ > 0",
			"ALTER TABLE t ADD COLUMN @ Int8 DEFAULT @ AFTER @, RENAME COLUMN @ TO @", "ALTER TABLE t MODIFY COLUMN @ Int8",
			"ALTER TABLE t MODIFY TTL @ + INTERVAL 1 DAY, @ + INTERVAL 2 DAY", "ALTER TABLE t ADD INDEX @ @ TYPE minmax",
			"ALTER TABLE t DROP STATISTICS a, @", "ALTER TABLE t MODIFY QUERY SELECT a, @ FROM @",
			"CREATE TABLE @ (@ Int8, b Tuple(@ Int8)) ENGINE = MergeTree PARTITION BY @ ORDER BY (a, @)",
			"CREATE TABLE t (a Int8, @ Nullable(Int8) DEFAULT 1) ENGINE = MergeTree ORDER BY @ SETTINGS a = 1",
			"CREATE TABLE t AS @", "CREATE TABLE t AS db.@ ENGINE = Distributed(c, db, @)", "CREATE MATERIALIZED VIEW @ TO @ AS SELECT @ FROM @",
			"CREATE VIEW v AS SELECT a AS @, t.@ FROM t WHERE @ = 1 GROUP BY a, @ ORDER BY @ DESC", "CREATE VIEW v AS SELECT a AS @",
			"CREATE VIEW v AS SELECT 1 FROM @ AS a JOIN @ b USING @", "CREATE DATABASE @", "CREATE USER @ IDENTIFIED BY 'x'",
			"CREATE DICTIONARY @ (@ UInt64) PRIMARY KEY @ SOURCE(NULL()) LAYOUT(FLAT()) LIFETIME(0)",
			"DROP TABLE @", "DROP TABLE IF EXISTS @ SYNC", "DROP DATABASE @", "TRUNCATE TABLE @", "RENAME TABLE @ TO @", "USE @", "DESCRIBE @",
			"OPTIMIZE TABLE @ DEDUPLICATE BY @", "DELETE FROM @ WHERE @", "UPDATE @ SET @ = 1 WHERE 1", "INSERT INTO @ (@) VALUES (1)",
			"INSERT INTO db.@ SELECT @ FROM t", "GRANT SELECT ON @.* TO @", "GRANT @ TO u", "SYSTEM SYNC REPLICA @",
		} {
			statements = append(statements, strings.ReplaceAll(strings.ReplaceAll(shape, "@", row[0]), " ", "\n"))
		}
	}
	for i, printed := range reprint(t, statements) {
		if printed == "" {
			continue
		}
		sql := strings.ReplaceAll(statements[i], "\n", " ")
		f, same := ParseSQL(statements[i]), ParseSQL(printed)
		if problem := misread(f) + misread(same); problem != "" {
			t.Errorf("%s: %q", sql, problem)
		} else if a, b := f.Statements[0], same.Statements[0]; classOf(a) != classOf(b) || a.Target != b.Target || a.Cluster != b.Cluster {
			t.Errorf("%s: read as %s on %s, but the server prints %s", sql, classOf(a), a.Target, printed)
		}
	}
}

// Each of these would otherwise fail at deploy time, or pass for something harmless.
var refused = []struct{ sql, message, at string }{
	{"ALTER TABLE t SHRINK COLUMN a", "expected an ALTER command, found SHRINK", "SHRINK"},
	{"ALTER TABLE t DROP a", "expected an ALTER command", "DROP"},
	{"ALTER TABLE t DROP COLUMN a,", "but the statement ends here", ""},
	{"ALTER TABLE t ADD COLUMN a Int8\nDROP COLUMN b", "expected the end of the statement", "DROP"},
	{"ALTER TABLE t ADD COLUMN a Int8\nRENAME COLUMN b TO c", "expected the end of the statement", "RENAME"},
	{"ALTER TABLE t ADD COLUMN a", "expected a type", ""},
	{"ALTER TABLE t ADD INDEX i a", "expected TYPE", ""},
	{"ALTER TABLE IF EXISTS t DROP COLUMN a", "no ALTER TABLE IF EXISTS", "IF"},
	{"ALTER TABLE t DROP COLUMN a ON CLUSTER c", "expected the end of the statement", "ON"},
	{"ALTER TABLE t MODIFY SETTING a = 1, ADD COLUMN b Int8", "put each command in round brackets", "ADD"},
	{"ALTER TABLE t RESET SETTING a, DELETE WHERE b", "put each command in round brackets", "DELETE"},
	{"ALTER TABLE t MODIFY TTL d + 1, MODIFY SETTING a = 1", "put each command in round brackets", "MODIFY"},
	{"ALTER TABLE t DROP STATISTICS a, UPDATE b = 1 WHERE 1", "put each command in round brackets", "UPDATE"},
	{"ALTER TABLE t (DROP COLUMN a), DROP COLUMN b", "either every command", "DROP"},
	{"ALTER TABLE t DROP COLUMN a, (DROP COLUMN b)", "either every command", "("},
	{"ALTER TABLE t DROP PARTITION toYYYYMM(now())", "inside tuple()", "toYYYYMM"},
	{"ALTER TABLE t DELETE", "expected WHERE", ""},
	{"ALTER TABLE t DELETE WHERE a = 1 IN PARTITION 2", "expected the end of the statement", "IN"},
	{"ALTER TABLE t UPDATE SET a = 1 WHERE 1", "expected =", "a"},
	{"ALTER TABLE t DELETE WHERE (a = 1", "expected )", ""},
	{"ALTER DATABASE d DROP COLUMN a", "expected MODIFY SETTING or MODIFY COMMENT", "DROP"},
	{"DELETE FROM t", "expected WHERE", ""},
	{"UPDATE t SET a = 1", "expected WHERE", ""},
	{"DROP MATERIALIZED VIEW v", "write DROP VIEW", "MATERIALIZED"},
	{"DROP TABLE t CASCADE", "expected the end of the statement", "CASCADE"},
	{"OPTIMIZE t FINAL", "expected TABLE", "t"},
	{"CREATE TABLE t (a Int8 b Int8) ENGINE = Log", "expected a comma or a closing bracket", "b"},
	{"CREATE MATERIALIZED VIEW v TO t\nSELECT 1", "expected AS SELECT", "SELECT"},
	{"CREATE VIEW v AS SELECT a FROM t WHERE", "expected the rest of the query", ""},
	{"CREATE VIEW v AS SELECT f(a FROM t", "expected a closing bracket", ""},
	{"CREATE SEQUENCE s", "another kind of object", "SEQUENCE"},
	{"INSERT INTO t", "expected VALUES, FORMAT or SELECT", ""},
	{"VACUUM t", "expected a statement", "VACUUM"},
	{"ALTER TABLE t DELETE WHERE a ≥ 1", "U+2265", "≥"},
	{"ALTER TABLE t DROP COLUMN caf\xe9", "byte 0xE9", "\xe9"},
}

func TestTheServerRefusesWhatIsUnparsed(t *testing.T) {
	var statements []string
	for _, c := range refused {
		statements = append(statements, c.sql)
	}
	for i, printed := range reprint(t, statements) {
		if printed != "" {
			t.Errorf("the server accepts %s", statements[i])
		}
	}
}

// Leaving a word out must never turn a statement that changes rows into a harmless one that the server refuses.
func TestWordsLeftOut(t *testing.T) {
	changes := regexp.MustCompile(`^(alter|drop|delete|update|truncate|optimize)`)
	var broken, classes []string
	for _, form := range readForms(t) {
		if !changes.MatchString(form.class) || strings.Contains(form.class, string(OpModifyQuery)) {
			continue
		}
		list := words(form.sql)
		for i := range list {
			broken = append(broken, strings.Join(slices.Delete(slices.Clone(list), i, i+1), " "))
			classes = append(classes, form.class)
		}
	}
	for i, printed := range reprint(t, broken) {
		f := ParseSQL(broken[i])
		if printed == "" && misread(f) == "" && classOf(f.Statements[0]) != classes[i] {
			t.Errorf("%s: read as %s, though it was %s and the server refuses it", broken[i], classOf(f.Statements[0]), classes[i])
		}
	}
}
