package journal

import (
	"slices"
	"testing"

	"ddlgate/parser"
)

// A digest that changed would make every applied statement look edited.
func TestDigestsOfAVersion1JournalStillMatch(t *testing.T) {
	j, err := Read(serverV1)
	if err != nil {
		t.Fatal(err)
	}
	file := parser.ParseSQL(`ALTER TABLE t /* all rows */ UPDATE c = c + 1 WHERE k < 9;
		CREATE DICTIONARY d (a UInt64, b String) PRIMARY KEY a SOURCE(CLICKHOUSE(TABLE 't' USER 'u' PASSWORD 'hunter2')) LAYOUT(FLAT()) LIFETIME(0);
		CREATE TABLE u (a UInt8) ENGINE = Nonesuch`)
	for i, st := range file.Statements {
		digest := j.Attempt(Key{File: "m/2_count.sql", Statement: i + 1}).Digest
		if !slices.Contains(Digests(file, st, "shop"), digest) || slices.Contains(Digests(file, st, "other"), digest) {
			t.Errorf("%q is not the digest of %s in shop alone", digest, st.SQL)
		}
	}
}

func TestDigestChangesWithTheMeaningAlone(t *testing.T) {
	digest := func(sql string) string {
		file := parser.ParseSQL(sql)
		return Digest(file, file.Statements[0], "shop")
	}
	for _, test := range []struct {
		a, b string
		same bool
	}{
		{"ALTER TABLE t UPDATE s = $$a--b$$ WHERE id = 1", "ALTER TABLE t UPDATE s = $$a--b$$ WHERE id = 2", false},
		{"ALTER TABLE t UPDATE s = $$a b$$ WHERE 1", "ALTER TABLE t UPDATE s = $$a  b$$ WHERE 1", false},
		{"ALTER TABLE t UPDATE s = 'a**' WHERE 1", "ALTER TABLE t UPDATE s = 'a*' WHERE 1", false},
		{"INSERT INTO t FORMAT CSV\n1,a -- b", "INSERT INTO t FORMAT CSV\n1,a -- c", false},
		{"DROP # one\nTABLE /* a /* b */ c */ t", "DROP # two\r\n  TABLE t", true},
		{"INSERT INTO t FORMAT CSV\n1,a\n2,b", "INSERT INTO t FORMAT CSV\r\n1,a\r\n2,b", true},
		{"CREATE USER u IDENTIFIED BY 'short'", "CREATE USER u IDENTIFIED BY 'much longer'", true},
	} {
		if same := digest(test.a) == digest(test.b); same != test.same {
			t.Errorf("%q and %q: the same is %v", test.a, test.b, same)
		}
	}
}
