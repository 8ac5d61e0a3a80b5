package parser

import (
	"slices"
	"testing"
)

func TestTokens(t *testing.T) {
	var kinds []TokenKind
	var values []string
	for token := range Tokens("SELECT `a b`, $$x--y$$ # note\n1.5 'open") {
		kinds, values = append(kinds, token.Kind), append(values, token.Value())
	}
	if !slices.Equal(kinds, []TokenKind{TokenWord, TokenName, TokenSymbol, TokenString, TokenComment, TokenNumber, TokenInvalid}) ||
		!slices.Equal(values, []string{"SELECT", "a b", ",", "x--y", "# note", "1.5", "'open"}) {
		t.Errorf("%v %q", kinds, values)
	}
}

func TestRowsOfAnInsert(t *testing.T) {
	for sql, want := range map[string]struct {
		format, clause, rows string
		infile               bool
	}{
		"INSERT INTO values VALUES (1)":                                    {"values", "VALUES", " (1)", false},
		"INSERT INTO t /* VALUES */ (`it's`) FORMAT Values (1)":            {"values", "FORMAT Values", " (1)", false},
		"INSERT INTO t SETTINGS a = 'b' FORMAT CSV\n1,it's":                {"csv", "FORMAT CSV", "\n1,it's", false},
		"INSERT INTO t SETTINGS a = 'b' FORMAT CSV\n":                      {"csv", "FORMAT CSV", "", false},
		"INSERT INTO t VALUES -- none":                                     {"values", "VALUES", "", false},
		"INSERT INTO t FROM INFILE 'a.csv'":                                {"", "", "", true},
		"INSERT INTO t FROM INFILE 'a' FORMAT TSV":                         {"tsv", "FORMAT TSV", "", true},
		"INSERT INTO t SELECT format FROM input('format Int8') FORMAT CSV": {"csv", "FORMAT CSV", "", false},
		"INSERT INTO t SELECT * FROM input('a Int8') FORMAT CSV 1":         {"csv", "FORMAT CSV", " 1", false},
	} {
		st := ParseSQL("SELECT 1; " + sql).Statements[1]
		if r := st.Rows; r == nil || r.Format != want.format || st.SQL[r.Clause:r.Start] != want.clause || r.Infile != want.infile ||
			r.Inline != (want.rows != "") || r.Inline && st.SQL[r.Start:] != want.rows {
			t.Errorf("%s: %+v", sql, r)
		}
	}
	if st := ParseSQL("INSERT INTO t SELECT 1 FORMAT CSV").Statements[0]; st.Rows != nil {
		t.Errorf("a query has rows: %+v", st.Rows)
	}
}

func TestAnUnparsedStatementKeepsItsCluster(t *testing.T) {
	for sql, want := range map[string]string{
		"ALTER TABLE t ON /* x */ CLUSTER '{cluster}' FROB": "{cluster}",
		"FROB 'ON CLUSTER a' -- ON CLUSTER b\n c":           "",
		"FROB ON CLUSTER": "",
	} {
		if st := ParseSQL(sql).Statements[0]; st.Kind != Unparsed || st.Cluster != want {
			t.Errorf("%s: %s on %q", sql, st.Kind, st.Cluster)
		}
	}
}
