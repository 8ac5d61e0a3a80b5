package parser

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// plausibleValue guesses from its name what a project gives a placeholder.
func plausibleValue(name string) string {
	for _, guess := range [][2]string{
		{"ONCLUSTER", "ON CLUSTER main"}, {"REPLICATED", "Replicated"}, {"CODEC", "ZSTD(1)"}, {"TTL", "30 DAY"},
		{"POLICYSETTING", ", storage_policy = 'tiers'"}, {"STORAGE", "'tiers'"}, {"PORT", "5432"},
	} {
		if strings.HasSuffix(strings.ToUpper(strings.ReplaceAll(name, "_", "")), guess[0]) {
			return guess[1]
		}
	}
	return "main"
}

// TestCorpus reads every .sql file below $DDLGATE_CORPUS, or else the fixtures. With -v it prints the counts.
func TestCorpus(t *testing.T) {
	var files int
	var statements []*Statement
	var texts, paths []string
	err := filepath.WalkDir(cmp.Or(os.Getenv("DDLGATE_CORPUS"), "testdata/migrations"), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !strings.EqualFold(filepath.Ext(path), ".sql") {
			return err
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		files++
		for _, st := range readFilled(t, path, data).Statements {
			statements, texts, paths = append(statements, st), append(texts, st.SQL), append(paths, path)
		}
		return nil
	})
	if err != nil || len(statements) == 0 {
		t.Fatalf("no statements: %v", err)
	}
	var accepted, classified, refusedByBoth int
	for i, printed := range reprint(t, texts) {
		switch st := statements[i]; {
		case printed == "":
			t.Logf("%s: the server refuses %q, read as %s", paths[i], clip(st.SQL), st.Kind)
			if st.Kind == Unparsed {
				refusedByBoth++
			}
			continue
		case st.Kind == Unparsed:
			t.Errorf("%s: %s: %s", paths[i], clip(st.SQL), st.Fault.Message)
		case st.Kind != Insert && classes(ParseSQL(printed)) != classOf(st):
			t.Errorf("%s: %s: read as %s, but the server prints %s", paths[i], clip(st.SQL), classOf(st), clip(printed))
		default:
			if classified++; st.Fault != nil {
				t.Logf("%s: after %q, %s", paths[i], clip(st.SQL), st.Fault.Message)
			}
		}
		accepted++
	}
	t.Logf("%d files, %d statements; the server accepts %d, and %d of those are classified; %d of the other %d are unparsed",
		files, len(statements), accepted, classified, refusedByBoth, len(statements)-accepted)
}

// readFilled also requires that the file reads as well without values, as lint reads it.
func readFilled(t *testing.T, path string, data []byte) *File {
	t.Helper()
	opts := Options{Rollbacks: true, Vars: map[string]string{}}
	bare := Parse(path, data, opts)
	for _, p := range bare.Unfilled {
		opts.Vars[p.Name] = plausibleValue(p.Name)
	}
	f := Parse(path, data, opts)
	if strings.Count(classes(bare), "!") > strings.Count(classes(f), "!") {
		t.Errorf("%s, without values: %s", path, misread(bare))
	}
	return f
}
