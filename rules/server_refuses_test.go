package rules

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"ddlgate/internal/chtest"
	"ddlgate/parser"
)

// testdata/refusals.sql has sections. Each starts with a schema, and after `-- cases` has one case on a line:
// statements of which the last is refused, with its code in a comment, or is accepted.
type refusalCase struct {
	line        int
	schema, sql string
	code        string
	cluster     bool
}

func refusalCases(t *testing.T) (cases []refusalCase) {
	data, err := os.ReadFile("../testdata/refusals.sql")
	if err != nil {
		t.Fatal(err)
	}
	var section refusalCase
	inCases := false
	for i, line := range strings.Split(string(data), "\n") {
		switch {
		case strings.HasPrefix(line, "-- schema"):
			section, inCases = refusalCase{cluster: strings.HasSuffix(line, "on a cluster")}, false
		case line == "-- cases":
			inCases = true
		case line == "" || strings.HasPrefix(line, "--"):
		case inCases:
			c := section
			c.line = i + 1
			c.sql, c.code, _ = strings.Cut(line, " -- ")
			cases = append(cases, c)
		default:
			section.schema += line + "\n"
		}
	}
	return cases
}

var codeInFinding = regexp.MustCompile(`with code (\d+)`)

// TestRefusalsAreTheServers holds each check, loud and quiet, against a real server.
func TestRefusalsAreTheServers(t *testing.T) {
	for _, c := range refusalCases(t) {
		t.Run(fmt.Sprint("line", c.line), func(t *testing.T) {
			found := ""
			for _, f := range lintFiles(Config{Server: Version{26, 7}}, c.schema, c.sql) {
				if f.Rule == serverRefuses.ID {
					found += codeInFinding.FindStringSubmatch(f.Message)[1]
				}
			}
			if found != c.code {
				t.Errorf("lint gives the code %q, want %q: %s", found, c.code, c.sql)
			}
			if given := serverCode(t, c); given != c.code {
				t.Errorf("the server gives the code %q, want %q: %s", given, c.code, c.sql)
			}
		})
	}
}

func serverCode(t *testing.T, c refusalCase) string {
	s := newSandbox(t)
	script := c.schema + c.sql
	if c.cluster {
		cluster := chtest.SharedCluster(t)
		database := cluster.NewDatabase(t)
		s = sandbox{t: t, node: cluster.Nodes[0]}
		script = strings.NewReplacer("shop", database+"_own", "plain", database).Replace(script)
	}
	s.params = append(s.params, chtest.With("fsync_metadata", "0"))
	statements := parser.ParseSQL(script).Statements
	last := len(statements) - 1
	// Only the objects that the case names are made, which keeps hundreds of cases quick.
	for i, st := range statements[:last] {
		if name := st.Target.Table; name == "" || i >= last-strings.Count(c.sql, ";")+1 || name == "t" || regexp.MustCompile(`\b`+strings.Split(name, "_of_")[0]+`\b`).MatchString(c.sql) {
			s.node.Exec(t, st.SQL, s.params...)
		}
	}
	_, err := s.node.Query(t.Context(), statements[last].SQL, s.params...)
	if refusal, ok := errors.AsType[*chtest.ServerError](err); ok {
		return fmt.Sprint(refusal.Code)
	} else if err != nil {
		t.Fatal(err)
	}
	return ""
}

func TestNothingIsSaidOfATableAfterAnUnparsedStatement(t *testing.T) {
	for _, f := range lintFiles(Config{}, eventsTable, "ALTER TABLE events INVENT COLUMN a UInt8;", "ALTER TABLE events DROP COLUMN a;") {
		if f.Rule == serverRefuses.ID {
			t.Error(f.Message)
		}
	}
}

func TestOfflineSeverityFollowsWhatIsKnown(t *testing.T) {
	const view = "CREATE TABLE a (id UInt64) ENGINE = Null; CREATE MATERIALIZED VIEW v TO a AS SELECT id, hits FROM events;"
	for _, c := range []struct {
		sql    string
		server Version
		want   Severity
		says   string
	}{
		{"ALTER TABLE events ADD COLUMN b Strng;", Version{}, Warning, "did you mean String?"},
		{"ALTER TABLE events ADD COLUMN b UInt8 AFTER stauts;", Version{}, Error, "did you mean status?"},
		{view, Version{}, Warning, "older than 25.4"},
		{view, Version{25, 8}, Error, "hits"},
		{view, Version{24, 8}, "", ""},
	} {
		var found Finding
		for _, f := range lintFiles(Config{Server: c.server}, eventsTable, c.sql) {
			if f.Rule == serverRefuses.ID {
				found = f
			}
		}
		if found.Severity != c.want || !strings.Contains(found.Message, c.says) {
			t.Errorf("%s on %v: got %s %q", c.sql, c.server, found.Severity, found.Message)
		}
	}
}
