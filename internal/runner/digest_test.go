package runner_test

import (
	"testing"

	"ddlgate/internal/journal"
	"ddlgate/internal/runner"
	"ddlgate/parser"
)

// A digest that changed would make every applied statement look edited.
func TestDigestsOfAVersion1JournalStillMatch(t *testing.T) {
	j, err := journal.Read("../journal/testdata/v1-server.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	file := parser.ParseSQL(`ALTER TABLE t /* all rows */ UPDATE c = c + 1 WHERE k < 9;
		CREATE DICTIONARY d (a UInt64, b String) PRIMARY KEY a SOURCE(CLICKHOUSE(TABLE 't' USER 'u' PASSWORD 'hunter2')) LAYOUT(FLAT()) LIFETIME(0);
		CREATE TABLE u (a UInt8) ENGINE = Nonesuch`)
	for i, st := range file.Statements {
		digest := j.Attempt(journal.Key{File: "m/2_count.sql", Statement: i + 1}).Digest
		if !runner.Matches(digest, file, st, "shop") || runner.Matches(digest, file, st, "other") {
			t.Errorf("%q is not the digest of %s in shop alone", digest, st.SQL)
		}
	}
}
