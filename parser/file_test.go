package parser

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

// listing gives each statement's text after its flags: - for a rollback, ~ for an alternative, ! for a fault.
func listing(f *File) string {
	var list []string
	for _, st := range f.Statements {
		text := strings.Join(strings.Fields(st.SQL), " ")
		for flag, set := range map[string]bool{"-": st.Rollback, "~": st.Alternative, "!": st.Fault != nil} {
			if set {
				text = flag + text
			}
		}
		if st.Changeset != "" {
			text += " @" + st.Changeset
		}
		list = append(list, text)
	}
	return strings.Join(list, "; ")
}

func TestMarks(t *testing.T) {
	for _, c := range []struct{ name, text, up, all string }{
		{"1_a.up.sql", "USE a; USE b", "USE a; USE b", "USE a; USE b"},
		{"1_a.DOWN.SQL", "USE a", "", "-USE a"},
		{"U1__a.sql", "USE a", "", "-USE a"},
		{"goose.sql", "-- +goose NO TRANSACTION\n-- +goose Up\n-- +goose StatementBegin\nUSE a\n-- +goose StatementEnd\nUSE b\n--+goose down\nUSE c;",
			"USE a; USE b", "USE a; USE b; -USE c"},
		{"bad_down.sql", "-- +goose Up\nUSE a;\n-- +goose Down\nnothing to do", "USE a", ""},
		{"dbmate.sql", "-- migrate:up transaction:false\nUSE a\n-- migrate:down\nUSE b\n-- migrate:up\nUSE c\n-- migrate:down\n",
			"USE a; USE c", "USE a; -USE b; USE c"},
		{"bun.up.sql", "USE a\n\n--bun:split\n\nUSE b\n--migration:split\nUSE c", "USE a; USE b; USE c", "USE a; USE b; USE c"},
		{"prose.sql", "USE a; -- migrate:down\n-- changeset of the week\n-- rollback is by hand\nSELECT '\n-- +goose Down\n'",
			"USE a; SELECT ' -- +goose Down '", "USE a; SELECT ' -- +goose Down '"},
		{"liquibase.sql", "--liquibase formatted sql\n--changeset me:1\nUSE a\n--rollback DROP TABLE\n--rollback t;\n" +
			"--changeset me:2 runOnChange:true\nUSE b;\n--rollback empty\n--changeset me:3\nUSE c;\n/* liquibase rollback\nUSE d\n*/",
			"USE a @me:1; USE b @me:2; USE c @me:3", "USE a @me:1; -DROP TABLE t; USE b @me:2; USE c @me:3; -USE d"},
		{"delimiter.sql", "--liquibase formatted sql\n--changeset me:1 endDelimiter:GO\nUSE a\nGO\nUSE b\ngo\n",
			"USE a @me:1; USE b @me:1", "USE a @me:1; USE b @me:1"},
		{"rows.sql", "-- migrate:up\nINSERT INTO t FORMAT CSV 1\n-- migrate:down\nUSE a",
			"INSERT INTO t FORMAT CSV 1", "INSERT INTO t FORMAT CSV 1; -USE a"},
	} {
		for _, text := range []string{c.text, strings.ReplaceAll(c.text, "\n", "\r\n")} {
			if got := listing(Parse(c.name, []byte(text), Options{})); got != c.up {
				t.Errorf("%s: got %q, want %q", c.name, got, c.up)
			}
			if got := listing(Parse(c.name, []byte(text), Options{Rollbacks: true})); got != c.all && c.all != "" {
				t.Errorf("%s with rollbacks: got %q, want %q", c.name, got, c.all)
			}
		}
	}
}

func TestFileOrder(t *testing.T) {
	for _, want := range [][]string{
		{"1_a.up.sql", "1_a.down.sql", "002_b.up.sql", "9_x.SQL", "10_x.sql", "20240101120000123456789_y.sql", "seed.sql"},
		{"V1__a.sql", "U1__a.sql", "V1.2__b.sql", "V1_10__c.sql", "V2__d.sql", "V10__e.sql", "R__a.sql", "R__b.sql"},
		{"step2.sql", "step10.sql"},
	} {
		got := slices.Clone(want)
		slices.Reverse(got)
		if slices.SortFunc(got, CompareFiles); !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestFileNames(t *testing.T) {
	for path, want := range map[string]FileName{
		"my dir/007_a.up.sql": {Version: "7", Tool: GolangMigrate}, "000_a.down.sql": {Version: "0", Rollback: true}, "3/down.sql": {Rollback: true},
		"V01_2__a.sql": {Version: "1.2", Tool: Flyway}, "U3__a.sql": {Version: "3", Rollback: true}, "R__a.sql": {Repeatable: true, Tool: Flyway},
		"4_shut_down.sql": {Version: "4"}, "users__v2.sql": {}, "": {},
	} {
		got := ParseFileName(path)
		if got.stem = ""; got != want {
			t.Errorf("%s: got %+v, want %+v", path, got, want)
		}
	}
}

func TestEncodings(t *testing.T) {
	const clean = "-- größe; 表\nUSE a;\nALTER TABLE t MODIFY COMMENT 'é😀';\n"
	want := listing(ParseSQL(clean))
	utf16 := func(order unicode.Endianness, bom unicode.BOMPolicy) string {
		text, err := unicode.UTF16(order, bom).NewEncoder().String(clean)
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	for name, data := range map[string]string{
		"BOM": "\ufeff" + clean, "CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "CR": strings.ReplaceAll(clean, "\n", "\r"),
		"UTF-16LE": utf16(unicode.LittleEndian, unicode.UseBOM), "UTF-16BE": utf16(unicode.BigEndian, unicode.UseBOM),
		"bare UTF-16LE": utf16(unicode.LittleEndian, unicode.IgnoreBOM), "bare UTF-16BE": utf16(unicode.BigEndian, unicode.IgnoreBOM),
		"files joined": "\ufeff" + strings.Replace(clean, "ALTER", "\ufeffALTER", 1),
	} {
		f := Parse("1_a.sql", []byte(data), Options{})
		if got := listing(f); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		} else if line, _ := f.Position(f.Statements[1].Span.Start); line != 3 {
			t.Errorf("%s: line %d, want 3", name, line)
		}
		if !bytes.Equal(f.Encode(f.Source), []byte(data)) {
			t.Errorf("%s: Encode does not give the file back", name)
		}
	}
}

func TestOtherEncodingsPassUnchanged(t *testing.T) {
	for name, text := range map[string]string{"Latin-1": "gr\xf6\xdfe", "GBK": "\xb6\xa9\xb5\xa5"} {
		sql := "ALTER TABLE t /* " + text + " */ MODIFY COMMENT '" + text + "'"
		if got := one(t, "-- "+text+"\n"+sql).SQL; got != sql {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestUndecodableFiles(t *testing.T) {
	for _, data := range []string{"\xff\xfeU\x00S", "\xff\xfe\x00\xd8a\x00", "\xff\xfe\x00\x00U\x00\x00\x00"} {
		if problem := misread(Parse("1_a.sql", []byte(data), Options{})); !strings.Contains(problem, "save it as UTF-8") {
			t.Errorf("%q: %q", data, problem)
		}
	}
}

func TestCommentsToTheTool(t *testing.T) {
	f := Parse("1_a.sql", []byte("-- ddlgate:ignore a why \r\nUSE a /* ddlgate: ignore b */; # ddlgate:c\n"+
		"-- about ddlgate:d\nSELECT '-- ddlgate:e';\n-- +goose Down\n-- ddlgate:f"), Options{})
	var got []string
	for _, c := range f.Comments {
		got = append(got, c.Text, f.Text(c.Span))
	}
	want := []string{"ignore a why", "-- ddlgate:ignore a why", "ignore b", "/* ddlgate: ignore b */", "c", "# ddlgate:c"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRemarksAndTemplating(t *testing.T) {
	f := Parse("1.sql", []byte("-- +goose Up\nSELECT '\n-- +goose StatementBegin\n', ${A}; -- trailing\n  /* own */\n{{if .B}}SELECT 1{{end}}"), Options{Vars: map[string]string{"A": ""}})
	var got []string
	for _, r := range f.Remarks {
		got = append(got, fmt.Sprint(f.Text(r.Span), " ", r.Mark))
	}
	for _, span := range f.Templating {
		got = append(got, f.Text(span))
	}
	if want := []string{"-- +goose Up true", "/* own */ false", "${A}", "{{if .B}}", "{{end}}"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
