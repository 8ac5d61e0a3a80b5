package config

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestSyntaxErrorsNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"rules:\n\tdata-loss: off\n":                         "line 2: YAML is indented with spaces",
		"rules:\n  data-loss:\u00a0off\n  unparsed: error\n": "line 2: this line has a no-break space",
		"```yaml\nfail-on: error\n```\n":                     "line 1: a Markdown fence",
		"fail-on: error\n---\nfail-on: warning\n":            "more than one YAML document",
		"rules: [data-loss]\n":                               "line 1: expected lines of the form",
		"exclude: ['a[']\n":                                  "line 1: the pattern",
		"server-version: latest\n":                           "write it like 24.8",
	} {
		if err := new(File).parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestExcludes(t *testing.T) {
	root := t.TempDir()
	file := &File{Path: filepath.Join(root, ".ddlgate.yml"), exclude: []string{"legacy/", "/db/0*.sql", "*.seed.sql", "!new.sql"}}
	for path, want := range map[string]bool{
		"legacy/1.sql": true, "db/legacy/deep/1.sql": true, "db/01.sql": true, "db/x/a.seed.sql": true,
		"db/10.sql": false, "other/db/01.sql": false, "legacy.sql": false, "legacy/new.sql": false,
	} {
		if got := file.Excludes(filepath.Join(root, path)); got != want {
			t.Errorf("%s: got %v, want %v", path, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("rules: {data-loss: off}\nvars: &a {DB: x}\nexclude: [a]\nmax-rewrite: 1GiB\n---\n")
	f.Fuzz(func(t *testing.T, text string) {
		if err := new(File).parse([]byte(text)); err != nil && err.Error() == "" {
			t.Error("an error without a message")
		}
	})
}
