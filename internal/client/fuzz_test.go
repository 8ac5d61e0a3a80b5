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
		if blanked := code(sql); len(blanked) != len(sql) {
			t.Fatalf("%q has other offsets than %q", blanked, sql)
		}
		for _, st := range parser.ParseSQL(sql).Statements {
			if _, start := rowsOf(st); start > len(st.SQL) {
				t.Errorf("the rows of %q begin at %d", st.SQL, start)
			}
			_, _, _ = readsStdin(st), writesFile(st), ownSettings(st)
		}
	})
}
