package parser

import (
	"encoding/hex"
	"slices"
	"strings"
	"testing"

	"ddlgate/internal/chtest"
)

func TestMain(m *testing.M) { chtest.Main(m) }

// serverSettings make the test server parse as an ordinary one does, and keep it from running anything.
var serverSettings = []chtest.Param{
	chtest.With("implicit_select", "0"), chtest.With("max_query_size", "100000000"), chtest.With("readonly", "2"),
}

// mapOnServer evaluates an expression of the string s for each input. NULL gives "".
func mapOnServer(t *testing.T, expr string, inputs []string) []string {
	t.Helper()
	var out []string
	for batch := range slices.Chunk(inputs, 2000) {
		quoted := make([]string, len(batch))
		for i, input := range batch {
			quoted[i] = "'" + hex.EncodeToString([]byte(input)) + "'"
		}
		query := "SELECT hex(ifNull(" + expr + ", '')) FROM (SELECT unhex(arrayJoin([" + strings.Join(quoted, ",") + "])) AS s)"
		for _, row := range chtest.SharedModern(t).Rows(t, query, serverSettings...) {
			value, err := hex.DecodeString(row[0])
			if err != nil {
				t.Fatal(err)
			}
			out = append(out, string(value))
		}
	}
	if len(out) != len(inputs) {
		t.Fatalf("%d answers to %d inputs", len(out), len(inputs))
	}
	return out
}

// reprint returns each statement as the server prints its syntax tree, or "" where the server refuses it.
func reprint(t *testing.T, statements []string) []string {
	t.Helper()
	return mapOnServer(t, "formatQuerySingleLineOrNull(s)", statements)
}

// one parses text that must be exactly one statement without a fault.
func one(t *testing.T, sql string) *Statement {
	t.Helper()
	f := Parse("1_a.sql", []byte(sql), Options{})
	if problem := misread(f); problem != "" {
		t.Fatalf("%s: %s", sql, problem)
	}
	return f.Statements[0]
}

// misread says why the file is not one whole statement, or returns "".
func misread(f *File) string {
	for _, st := range f.Statements {
		if st.Fault != nil {
			return st.Fault.Message + ", at " + clip(f.Source[st.Fault.Span.Start:])
		}
	}
	if len(f.Statements) != 1 {
		return "not one statement"
	}
	return ""
}

func clip(s string) string { return s[:min(len(s), 80)] }
