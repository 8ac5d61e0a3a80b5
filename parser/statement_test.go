package parser

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
)

// describe prints the fields of a value that are set, leaving out positions and texts.
func describe(v reflect.Value) string {
	if v.Kind() == reflect.Pointer && v.IsNil() {
		return ""
	}
	switch value := v.Interface().(type) {
	case Span:
		return ""
	case Guard:
		if value.Present {
			return "yes"
		}
		return ""
	case Setting:
		return value.Name + "=" + value.Value
	case *Query:
		return "<" + value.Text + ">"
	case fmt.Stringer:
		return value.String()
	}
	var parts []string
	switch v = reflect.Indirect(v); v.Kind() {
	case reflect.Slice:
		for i := range v.Len() {
			parts = append(parts, describe(v.Index(i)))
		}
		return strings.Join(parts, ", ")
	case reflect.Struct:
		for field, value := range v.Fields() {
			if text := describe(value); text != "" && field.Name != "SQL" {
				parts = append(parts, strings.TrimSuffix(field.Name+":"+text, ":true"))
			}
		}
		if len(parts) == 0 {
			return ""
		}
		return "{" + strings.Join(parts, " ") + "}"
	}
	if v.IsZero() || v.Kind() == reflect.Int {
		return ""
	}
	return fmt.Sprint(v)
}

func TestStatements(t *testing.T) {
	for sql, want := range map[string]string{
		"DROP TABLE IF EXISTS `a b`.\"c\", d ON CLUSTER '{cluster}' SYNC": "Kind:drop_table Target:a b.c Others:d Cluster:{cluster} Guard:yes Sync",
		"DROP TABLE IF EMPTY t NO DELAY SETTINGS a = 0, b = 'x', c":       "Kind:drop_table Target:t IfEmpty Sync Settings:a=0, b=x, c=1",
		"DROP TEMPORARY TABLE 2024_q1":                                    "Kind:drop_table Target:2024_q1 Temporary",
		"DROP TABLE “t” ON\u00a0CLUSTER ‘c’":                              "Kind:drop_table Target:t Cluster:c",
		"DROP DATABASE d":                             "Kind:drop_database Target:d",
		"TRUNCATE ALL TABLES FROM d":                  "Kind:truncate_database Target:d",
		"TRUNCATE view":                               "Kind:truncate Target:view",
		"RENAME TABLE a TO d.b, c TO a ON CLUSTER k":  "Kind:rename_table Target:a Renames:{From:a To:d.b}, {From:c To:a} Cluster:k",
		"EXCHANGE TABLES a AND b":                     "Kind:exchange Target:a Renames:{From:a To:b}",
		"RENAME DATABASE a TO b":                      "Kind:rename_database Target:a Renames:{From:a To:b}",
		"USE DATABASE d":                              "Kind:use Target:d",
		"SET a = -1, b.c = 'it''s'":                   "Kind:set Settings:a=-1, b.c=it's",
		"SET TIME ZONE 'UTC'":                         "Kind:set Settings:session_timezone=UTC",
		"SYSTEM STOP MERGES ON CLUSTER k t":           "Kind:system Cluster:k",
		"GRANT ON CLUSTER k SELECT ON d.* TO u":       "Kind:access Cluster:k",
		"GRANT SELECT ON cluster TO u":                "Kind:access",
		"GRANT CLUSTER ON *.* TO u ON CLUSTER k":      "Kind:access Cluster:k",
		"EXPLAIN AST DROP TABLE t ON CLUSTER k":       "Kind:show",
		"SHOW TABLES FORMAT JSON":                     "Kind:show Format:JSON",
		"SELECT 1 FORMAT CSV SETTINGS a = 1":          "Kind:select Query:<SELECT 1> Settings:a=1 Format:CSV",
		`SELECT 1\G`:                                  "Kind:select Query:<SELECT 1> Format:Vertical",
		"INSERT INTO d.t (a) SETTINGS b = 1 SELECT 2": "Kind:insert Target:d.t Columns:a Query:<SELECT 2> Settings:b=1",
		"DELETE FROM t ON CLUSTER k WHERE a":          "Kind:delete Target:t Cluster:k Commands:{Op:delete Where:a}",
		"UPDATE t SET a = 1 WHERE b":                  "Kind:update Target:t Commands:{Op:update Where:b Assignments:{Column:a Value:1}}",
		"OPTIMIZE TABLE t PARTITION 1 FINAL DEDUPLICATE BY a SETTINGS b = 1": "Kind:optimize Target:t " +
			"Commands:{Op:optimize Partition:{Value:1} Final Deduplicate DeduplicateBy DeduplicateColumns:a} Settings:b=1",
		"CREATE INDEX i ON t (a, b) TYPE minmax": "Kind:create_index Target:t Commands:{Op:add_index Name:i Index:{Name:i Expr:tuple(a, b) Type:minmax}}",
		"DROP INDEX IF EXISTS i ON t":            "Kind:drop_index Target:t Commands:{Op:drop_index Guard:yes Name:i}",
		"ATTACH TABLE t":                         "Kind:attach Target:t",
		"CREATE OR REPLACE TABLE t CLONE AS d.u": "Kind:create_table Target:t Replace Definition:{As:d.u Clone}",
		"CREATE TABLE t AS s3('u')":              "Kind:create_table Target:t Definition:{Engine:{Name:TableFunction}}",
		"CREATE TABLE t (a Int8 PRIMARY KEY, b ALIAS a, INDEX i b TYPE minmax, PROJECTION p (SELECT a))": "Kind:create_table Target:t " +
			"Definition:{Columns:{Name:a Type:Int8}, {Name:b DefaultKind:ALIAS Default:a} Indexes:{Name:i Expr:b Type:minmax} " +
			"Projections:{Name:p Query:<SELECT a>} PrimaryKey:tuple(a)}",
		"CREATE TABLE t ENGINE = E('p', v) PARTITION BY p ORDER BY (a, b DESC) SAMPLE BY a TTL d SETTINGS s = 1 EMPTY AS SELECT 1": "Kind:create_table " +
			"Target:t Definition:{Engine:{Name:E Args:'p', v} PartitionBy:p OrderBy:tuple(a, b) SampleBy:a TTL:{Expr:d Action:delete} " +
			"Settings:s=1 Empty} Query:<SELECT 1>",
		"CREATE TABLE t AS u SETTINGS a = 1 SETTINGS b = 2": "Kind:create_table Target:t Definition:{Settings:a=1 As:u} Settings:b=2",
		"CREATE MATERIALIZED VIEW v REFRESH EVERY 1 DAY TO d.t AS SELECT 1 COMMENT 'x'": "Kind:create_materialized_view Target:v " +
			"Definition:{To:d.t Refresh} Query:<SELECT 1>",
		"CREATE MATERIALIZED VIEW v ENGINE = Log POPULATE AS SELECT 1": "Kind:create_materialized_view Target:v " +
			"Definition:{Engine:{Name:Log} Populate} Query:<SELECT 1>",
		"CREATE LIVE VIEW v AS SELECT 1": "Kind:create_view Target:v Query:<SELECT 1>",
	} {
		if got := describe(reflect.ValueOf(one(t, sql))); got != "{"+want+"}" {
			t.Errorf("%s\n got %s\nwant {%s}", sql, got, want)
		}
	}
}

func TestCommands(t *testing.T) {
	for command, want := range map[string]string{
		"ADD COLUMN IF NOT EXISTS n.a INT NULL DEFAULT 1 TTL d AFTER b": "Op:add_column Guard:yes Name:n.a " +
			"Column:{Name:n.a Type:Nullable(Int32) DefaultKind:DEFAULT Default:1 TTL:d} After:b",
		"ADD COLUMN a String EPHEMERAL COMMENT 'x'":  "Op:add_column Name:a Column:{Name:a Type:String DefaultKind:EPHEMERAL Comment:COMMENT 'x'}",
		"MODIFY COLUMN a CODEC(ZSTD)":                "Op:modify_column Name:a Column:{Name:a Codec:CODEC(ZSTD)}",
		"MODIFY COLUMN a remove default":             "Op:modify_column Name:a Column:{Name:a} Remove:DEFAULT",
		"MODIFY COLUMN a ADD ENUM VALUES ('x' = -2)": "Op:modify_column Name:a Column:{Name:a} AddedValues:'x' = -2",
		"ALTER COLUMN IF EXISTS a TYPE Date":         "Op:modify_column Guard:yes Name:a Column:{Name:a Type:Date}",
		"RENAME COLUMN a TO `b c`":                   "Op:rename_column Name:a NewName:b c",
		"CLEAR COLUMN a IN PARTITION ID '7'":         "Op:clear_column Name:a Partition:{Value:'7' ID}",
		"ADD INDEX i lower(s) TYPE set(0)":           "Op:add_index Name:i Index:{Name:i Expr:lower(s) Type:set}",
		"ADD PROJECTION p (SELECT a ORDER BY b)":     "Op:add_projection Name:p Projection:{Name:p Query:<SELECT a ORDER BY b>}",
		"DELETE IN PARTITION (1, 'a') WHERE a > 1":   "Op:delete Partition:{Value:tuple(1, 'a')} Where:greater(a, 1)",
		"UPDATE a = b IN (1), n.c = 2 IN PARTITION 3 WHERE d": "Op:update Partition:{Value:3} Where:d " +
			"Assignments:{Column:a Value:in(b, 1)}, {Column:n.c Value:2}",
		"MODIFY TTL a TO DISK 'x', b RECOMPRESS CODEC( ZSTD(1) ), c DELETE WHERE w": "Op:modify_ttl TTL:{Expr:a Action:move Detail:TO DISK 'x'}, " +
			"{Expr:b Action:recompress Detail:RECOMPRESS CODEC(ZSTD(1))}, {Expr:c Action:delete Where:w}",
		"MODIFY TTL a GROUP BY k SET n = sum(n), b": "Op:modify_ttl TTL:{Expr:a Action:group_by Detail:GROUP BY k SET n=sum(n)}, {Expr:b Action:delete}",
		"MODIFY ORDER BY (a, b)":                    "Op:modify_order_by Key:tuple(a, b)",
		"MODIFY SETTING a = 1, b = 'x'":             "Op:modify_setting Settings:a=1, b=x",
		"MODIFY QUERY SELECT a, b FROM u":           "Op:modify_query Query:<SELECT a, b FROM u>",
		"DROP PARTITION ALL":                        "Op:drop_partition",
		"DROP PART 'p'":                             "Op:drop_partition Partition:{Value:'p' Part}",
		"REPLACE PARTITION 1 FROM d.u":              "Op:replace_partition Partition:{Value:1} Table:d.u",
		"MOVE PARTITION 1 TO TABLE u":               "Op:move_partition Partition:{Value:1} Table:u",
	} {
		cmd := one(t, "ALTER TABLE t "+command).Commands[0]
		if got := describe(reflect.ValueOf(cmd)); got != "{"+want+"}" {
			t.Errorf("%s\n got %s\nwant {%s}", command, got, want)
		}
		if strings.Contains(command, "PART") != (cmd.Partition != nil) {
			t.Errorf("%s: partition %v", command, cmd.Partition)
		}
	}
}

func TestSpansPointIntoTheFileAsWritten(t *testing.T) {
	const source = "-- é\nUSE ${DB};\n  ALTER TABLE ${DB}.t {{.OnCluster}} /* é */ DROP COLUMN ${COL}_old,\n" +
		"\tDELETE WHERE a = '${DB}' SETTINGS x = ${N};"
	f := Parse("1_a.sql", []byte(source), Options{Vars: map[string]string{
		"DB": "a_very_long_database_name", "OnCluster": "ON\nCLUSTER k", "COL": "", "N": "1",
	}})
	st := f.Statements[1]
	drop, del := st.Commands[0], st.Commands[1]
	for want, span := range map[string]Span{
		"${DB}.t": st.TargetSpan, "{{.OnCluster}}": st.ClusterSpan, "DROP COLUMN ${COL}_old": drop.Span, "a = '${DB}'": del.Where.Span,
		"${N}": st.Settings[0].Span, "_old": {drop.Guard.At, drop.Span.End}, " WHERE": {del.PartitionAt, del.Where.Span.Start - 1},
		" SETTINGS x = ${N}": {st.BodyEnd, st.Span.End},
	} {
		if got := f.Text(span); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	for offset, want := range map[int][2]int{0: {1, 1}, st.Span.Start: {3, 3}, drop.Span.Start: {3, 46}, del.Span.Start: {4, 2}, 1 << 20: {4, 45}} {
		if line, column := f.Position(offset); [2]int{line, column} != want {
			t.Errorf("offset %d is at %d:%d, want %v", offset, line, column, want)
		}
	}
}
