package client

import (
	"strings"
	"testing"

	"ddlgate/parser"
)

func FuzzArguments(f *testing.F) {
	f.Add("-nq\x00SELECT 1\x00--port\x009000\x00--param_a=1\x00--max_threads\x00-1")
	f.Add("clickhouse://u:p%40@a:1,[::1]:2/db?secure\x00--allow\x00=\x00x\x00--password")
	f.Fuzz(func(t *testing.T, line string) {
		args, err := Parse(strings.Split(line, "\x00"), map[string]bool{"allow": true, "no-probe": false})
		if err != nil {
			return
		}
		for _, own := range args.Own {
			if !strings.HasPrefix(own, "--allow=") && !strings.HasPrefix(own, "--no-probe=") {
				t.Errorf("%q is taken for ddlgate's own flag", own)
			}
		}
		if args.address != "" && args.useAddress(options{}) == nil && len(args.hosts) != len(args.ports) {
			t.Errorf("the hosts %q have the ports %q", args.hosts, args.ports)
		}
	})
}

func TestMayHideDDL(t *testing.T) {
	for sql, want := range map[string]bool{
		"SELECT 1 /* /* */ ;drop table t */": true, "INSERT INTO t FORMAT CSV\n1\n\n\u200bALTER\tTABLE t": true, "SELECT /**/DROP/**/TABLE t": true,
		"DROP TABLE t": false, "SELECT\nreplace(a), $$;\nupdate_time$$,\nsystem.one": false,
	} {
		if mayHideDDL(sql) != want {
			t.Errorf("%q: want %v", sql, want)
		}
	}
}

// A parameter's value stays one value, whatever it holds.
func FuzzParameters(f *testing.F) {
	f.Add(`'; DROP TABLE t; --`)
	f.Add("a`b\\")
	f.Fuzz(func(t *testing.T, value string) {
		file := parser.ParseSQL("ALTER TABLE {v:Identifier} DELETE WHERE s = {v:String} AND a IN {v:Array(String)}")
		filled := parser.ParseSQL(fillParameters(file, map[string]string{"v": value}, false))
		if st := filled.Statements; len(st) != 1 || st[0].Fault == nil && (len(st[0].Commands) != 1 || len(st[0].Commands[0].Where.Args) != 2) {
			t.Errorf("%q gives %s", value, filled.Source)
		}
	})
}

func FuzzStatementText(f *testing.F) {
	f.Add("INSERT INTO t FORMAT CSV\n1,'\n\nSELECT $a$ ' $a$ /* x */ SETTINGS a = 1 INTO OUTFILE 'f'")
	f.Fuzz(func(t *testing.T, sql string) {
		for _, p := range parametersIn(sql) {
			if text := sql[p.span.Start:p.span.End]; text[0] != '{' || text[len(text)-1] != '}' {
				t.Errorf("%q is taken for a parameter", text)
			}
		}
		if _, start := findRows(sql, sql); start > len(sql) {
			t.Errorf("the rows of %q begin at %d", sql, start)
		}
		for _, st := range parser.ParseSQL(sql).Statements {
			if _, start := rowsOf(st); start > len(st.SQL) {
				t.Errorf("the rows of %q begin at %d", st.SQL, start)
			}
			_, _, _ = readsStdin(st), mayHideDDL(st.SQL), ownSettings(st)
		}
	})
}
