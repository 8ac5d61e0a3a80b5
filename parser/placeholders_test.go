package parser

import (
	"reflect"
	"strings"
	"testing"
)

func unfilledNames(f *File) string {
	var names []string
	for _, p := range f.Unfilled {
		names = append(names, p.Name)
	}
	return strings.Join(names, " ")
}

func TestPlaceholders(t *testing.T) {
	opts := Options{
		Vars: map[string]string{"DB": "d", "NONE": "", "ON_CLUSTER": "ON CLUSTER k", "R": "Replicated", "REPL": "Replicated", "off": "false", "host": "h"},
		Env: func(name string) (string, bool) {
			value, ok := map[string]string{"DB": "shadowed", "HOME": "e"}[name]
			return value, ok
		},
	}
	for _, c := range []struct{ text, want, unfilled string }{
		{"USE ${DB}; USE $DB; USE ${HOME}; USE x_${DB}_y", "USE d; USE d; USE e; USE x_d_y", ""},
		{"SELECT ${X:-1}, ${NONE:-2}, 3${NONE-4}, ${DB:+5}, 6${X:+7}, ${X:=8}", "SELECT 1, 2, 3, 5, 6, 8", ""},
		{"CREATE TABLE t ENGINE = ${E:-Log(})", "CREATE TABLE t ENGINE = Log()", ""},
		{"USE ${X:?set it}; USE $Y; SELECT '${Z}'", "USE ${X:?set it}; USE $Y; SELECT '${Z}'", "X Y Z"},
		{"USE {{.DB}}; USE {{ DB }}; USE x {{- .DB -}} y; USE {{/* c */}}a", "USE d; USE d; USE xdy; USE a", ""},
		{"USE {{.HOME}}; USE ?HOME", "USE {{.HOME}}; USE ?HOME", "HOME HOME"},
		{"CREATE TABLE ?DB.t ?ON_CLUSTER ENGINE = ?(REPL)Log", "CREATE TABLE d.t ON CLUSTER k ENGINE = ReplicatedLog", ""},
		{"SELECT '<<host>>:1', '<<port>>', '<DB>', '<PROJECT_ID>'", "SELECT 'h:1', '<<port>>', 'd', '<PROJECT_ID>'", "port PROJECT_ID"},
		{"USE ${flyway:defaultSchema}; USE ${db.name}", "USE ${flyway:defaultSchema}; USE ${db.name}", "flyway:defaultSchema db.name"},
		{"DROP TABLE <<DB>>.t_<<n>>", "DROP TABLE d.t_<<n>>", "n"},
		{"SELECT $$it's -- ${DB}$$, ‘it's’, ?DB", "SELECT $$it's -- d$$, ‘it's’, d", ""},
		{"-- +goose ENVSUB ON\nSELECT '$HOME';\n-- +goose ENVSUB OFF\nSELECT '${DB}'", "SELECT 'e'; SELECT '${DB}'", ""},
		{"-- +goose Up\nUSE a;\n-- +goose Down\n{{if .C}}USE ${X}{{end}}", "USE a", ""},

		{"{{if .DB}}USE a;{{else}}USE b;{{end}}", "USE a", ""},
		{"{{if .off}}USE a;{{else if eq .DB \"d\"}}USE b;{{else}}USE ${X};{{end}}", "USE b", ""},
		{"{{if not .NONE}}{{if ne .DB \"d\"}}USE a{{else}}USE b{{end}}{{end}}", "USE b", ""},
		{"-- {{if .off}}\nUSE a;\n-- {{end}}\nUSE b", "USE b", ""},
		{"{{if .DB}}USE a", "USE a", "end"},
		{"USE a;{{if .C}}USE b;{{else}}USE c;{{end}}", "USE a; USE b; ~USE c", "C"},
		{"{{if .A}}{{if .B}}USE a{{else}}USE b{{end}}{{else if .C}}USE c{{else}}USE d{{end}}", "USE a; ~USE b; ~USE c; ~USE d", "A B"},
		{"DROP TABLE t {{if .C}}ON CLUSTER k{{end}}", "DROP TABLE t ON CLUSTER k", "C"},
		{"ALTER TABLE t {{if .C}}FREEZE{{else}}DELETE WHERE 1{{end}}", "ALTER TABLE t FREEZE; ~ALTER TABLE t DELETE WHERE 1", "C"},
	} {
		f := Parse("1_a.sql", []byte(c.text), opts)
		if got := listing(f); got != c.want || unfilledNames(f) != c.unfilled {
			t.Errorf("%s\n got %s, without %q\nwant %s, without %q", c.text, got, unfilledNames(f), c.want, c.unfilled)
		}
		for _, p := range f.Unfilled {
			if !strings.Contains(f.Text(p.Span), p.Name) && p.Name != "end" {
				t.Errorf("%s: %s is at %q", c.text, p.Name, f.Text(p.Span))
			}
		}
	}
}

func TestWhatIsNoPlaceholder(t *testing.T) {
	for _, sql := range []string{
		"SELECT '{cluster}', '/t/{shard}/{uuid}', {id:UUID}", "SELECT a ? B_1 : c, a ?BIG : c, 'u?ID=1'", "SELECT '$.a', '$USD', a$B, $TAG$ $X $TAG$",
		"SELECT '<NONE>', '<b>', 'a <B_C> d', a<B_C>d", `SELECT '{{"a": 1}}', format('{{}}')`, "SELECT /* ${X} {{.Y}} ?ZZ */ 1",
	} {
		if f := Parse("1_a.sql", []byte(sql), Options{}); listing(f) != sql || len(f.Unfilled) > 0 {
			t.Errorf("%s: read as %s, without %q", sql, listing(f), unfilledNames(f))
		}
	}
	if f := ParseSQL("SELECT '${X}'"); len(f.Unfilled) > 0 {
		t.Error("plain SQL has placeholders")
	}
}

func TestUnfilledStatementsAreStillRead(t *testing.T) {
	for sql, want := range map[string]string{
		"DROP TABLE ${DB}.{{.P}}_t ON CLUSTER {{ .C }}": "Kind:drop_table Target:${DB}.{{.P}}_t Cluster:{{ .C }}",
		"DROP TABLE ?DB.2024_${Q} ?ON_CLUSTER":          "Kind:drop_table Target:?DB.2024_${Q} Cluster:?ON_CLUSTER",
		"DROP TABLE t{{.OnCluster}} SYNC":               "Kind:drop_table Target:t Cluster:{{.OnCluster}} Sync",
		"ALTER TABLE t ${WHERE} DELETE WHERE ${P}":      "Kind:alter_table Partial Target:t Commands:{Op:delete Where:${P}}",
		"ALTER TABLE t MODIFY TTL d + INTERVAL ?TTL DELETE": "Kind:alter_table Target:t " +
			"Commands:{Op:modify_ttl TTL:{Expr:plus(d, INTERVAL ?TTL) Action:delete}}",
		"CREATE TABLE t ENGINE = {{.R}}Log SETTINGS a = 1${MORE}": "Kind:create_table Partial Target:t " +
			"Definition:{Engine:{Name:{{.R}}Log Unfilled} Settings:a=1}",
	} {
		st := one(t, sql)
		if got := describe(reflect.ValueOf(st)); got != "{"+want+"}" || st.SQL != sql {
			t.Errorf("%s\n got %s\nwant {%s}", sql, got, want)
		}
	}
	wide := one(t, "CREATE TABLE t ("+strings.Repeat("c Int8 ${CODEC}, ", 200)+") ENGINE = Log")
	if len(wide.Definition.Columns) != 200 {
		t.Errorf("%d columns, want 200", len(wide.Definition.Columns))
	}
	for _, sql := range []string{"${STATEMENT}", "ALTER TABLE t ${COMMAND}"} {
		if problem := misread(Parse("1_a.sql", []byte(sql), Options{})); !strings.Contains(problem, "a placeholder without a value") {
			t.Errorf("%s: %q", sql, problem)
		}
	}
}

func TestRedact(t *testing.T) {
	f := Parse("1_a.sql", []byte("SELECT '${DB_PASS}', '{{.ApiKey}}', '${TOKEN:-fallback}', '${PWD}', '${DB}', '${ORDER_KEY}'"), Options{
		Vars: map[string]string{"DB_PASS": "open", "ApiKey": "opensesame", "PWD": "a", "DB": "shop", "ORDER_KEY": "user"},
	})
	const want = "SELECT '${DB_PASS}', '{{.ApiKey}}', '${TOKEN}', 'a', 'shop', 'user'"
	if got := f.Redact(f.Statements[0].SQL); got != want {
		t.Errorf("got %s", got)
	}
}
