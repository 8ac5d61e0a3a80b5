package reports

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"

	"ddlgate/estimator"
	"ddlgate/parser"
	"ddlgate/rules"
	"ddlgate/schema"
)

// flagged returns a report with a finding on the target of each statement.
func flagged(name, sql string) *Report {
	file := parser.Parse(name, []byte(sql), parser.Options{})
	r := &Report{Files: 1}
	for _, step := range estimator.Replay(schema.New(), file, schema.NewSession("", nil)).Steps {
		r.Statements = append(r.Statements, &Statement{Step: step})
		r.Findings = append(r.Findings, rules.Finding{
			Rule: "unparsed", Severity: rules.Error, File: file, Step: step, Span: step.Statement.TargetSpan,
			Message: "this is wrong", Advice: []rules.Advice{{Text: "do this", SQL: "SELECT 1;"}},
		})
	}
	return r
}

func written(t rapid.TB, r *Report, format Format) string {
	t.Helper()
	var out strings.Builder
	if err := r.Write(&out, Options{Format: format}); err != nil {
		t.Fatalf("%s: %v", format, err)
	}
	return out.String()
}

func decoded[T any](t *testing.T, r *Report, format Format) (document T) {
	t.Helper()
	if err := json.Unmarshal([]byte(written(t, r, format)), &document); err != nil {
		t.Fatal(err)
	}
	return document
}

// saying returns a report that has the text wherever a user's or a server's can stand.
func saying(text string) *Report {
	r := flagged(text, "DROP TABLE /* "+strings.ReplaceAll(text, "/", "")+" */ t")
	f := &r.Findings[0]
	f.Span = f.Step.Statement.Span
	f.Message, f.Advice = text, []rules.Advice{{Text: text, SQL: text}}
	r.Statements[0].Outcome, r.Statements[0].Run = Failed, &Run{Message: text, Advice: f.Advice}
	f.Step.Estimate = &estimator.Estimate{
		Table: parser.Name{Table: text}, Reason: text, Hosts: []estimator.HostEstimate{{Host: &estimator.Host{Address: text, Fault: text}}},
	}
	r.Notices, r.Verdict, r.Since = []string{text}, text, text
	mutation := Mutation{ID: "1", Command: text, Database: text, Table: text, Hosts: []string{text}, FailReason: text}
	r.Queue = &Queue{
		State: QueueBlocked, Reason: text, Clusters: []string{text}, Warnings: []string{text}, Forced: text, Mutations: []Mutation{mutation},
		Entries: []QueueEntry{{Entry: text, Query: text}},
		Blockers: []Blocker{{
			Cause: CauseMutation, Query: text, Table: text, Hosts: []string{text}, Chain: []string{text, text}, Advice: text, Mutation: &mutation,
			Cure: []Cure{{Hosts: []string{text}, SQL: "KILL " + text, Consequence: text}},
		}},
	}
	return r
}

var awkwardText = rapid.Custom(func(t *rapid.T) string {
	pieces := []string{
		"\n", "\r", " ", "\u00a0", "\u0085", "\u202e", "\x1b[2J", "\xff", "%0A", ",", "word", strings.Repeat("long ", 17),
		"::stop-commands::x", "::error file=a::x", "##[error]x", "##vso[task.complete]",
		"`", "```", "~~~", "\\", "|", "<img src=x>", "<!--", "[a](http://b)", "www.b.example", "a@b.example", "@team", "#12", ":smile:",
		"*a*", "_a_", "~a~", "&amp;", "# ", "$a$",
	}
	return strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 12).Draw(t, "pieces"), "")
})

func TestNoFormatForgesACommandOrAnEscape(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := saying(awkwardText.Draw(t, "text"))
		for format := range writers {
			out := written(t, r, format)
			if !utf8.ValidString(out) || strings.ContainsFunc(out, func(c rune) bool { return c != '\n' && unicode.In(c, unicode.Cc, unicode.Bidi_Control) }) {
				t.Fatalf("%s holds a control character: %q", format, out)
			}
			var commands []string
			for line := range strings.Lines(out) {
				if strings.Contains(line, "##[") || strings.Contains(line, "##vso[") {
					t.Fatalf("%s holds a command: %q", format, line)
				}
				if rest, ok := strings.CutPrefix(strings.TrimSpace(line), "::"); ok && strings.Contains(rest, "::") {
					head, _, _ := strings.Cut(rest, "::")
					commands = append(commands, head[strings.LastIndex(head, "=")+1:])
				}
			}
			var want []string
			if format == GitHub {
				want = []string{"ddlgate queue", "ddlgate outcome", "ddlgate notice", "ddlgate unparsed"}
			}
			if !slices.Equal(commands, want) {
				t.Fatalf("%s gives the commands %q:\n%s", format, commands, out)
			}
		}
	})
}

func TestEscapedJSONKeepsItsValues(t *testing.T) {
	const name = "##[error]\u0085\u202e\x7f.sql"
	if got := decoded[jsonReport](t, flagged(name, "DROP TABLE t"), JSON).Findings[0].File; got != name {
		t.Errorf("the file is %q", got)
	}
}

func TestNoFormatShowsAPassword(t *testing.T) {
	withPassword := func(password string) *Report {
		sql := "CREATE TABLE t (a UInt8) ENGINE = MySQL('db:3306', 'shop', 't', 'app', '" + password + "')"
		r := flagged("1.sql", sql)
		r.Findings[0].Fix = []rules.Edit{{Span: r.Statements[0].Step.Statement.Span, Text: sql + " SETTINGS a = 1"}}
		return r
	}
	for format := range writers {
		// Equal reports also show that no hash depends on it.
		if one, other := written(t, withPassword("hunter2"), format), written(t, withPassword("swordfi"), format); one != other {
			t.Errorf("%s depends on the password:\n%s", format, one)
		}
	}
}

func TestEveryFormatCarriesTheWholeReport(t *testing.T) {
	r := flagged("1.sql", "DROP TABLE t")
	r.Statements[0].Outcome, r.Statements[0].Run = NotSubmitted, &Run{Message: "the host went away"}
	r.Statements[0].Step.Estimate = &estimator.Estimate{Total: &estimator.Figures{Parts: 912}}
	r.Notices = []string{"two files were skipped"}
	r.Queue = &Queue{State: QueueBlocked, SkippedHosts: []string{"ch9:9000"}, Blockers: []Blocker{{
		Cause: CauseMutation, Cure: []Cure{{SQL: "KILL MUTATION WHERE 1", Consequence: "some parts stay changed"}},
	}}}
	for _, format := range []Format{JSON, SARIF, GitHub, GitLab, Markdown} {
		out := written(t, r, format)
		for _, want := range []string{
			"this is wrong", "SELECT 1;", "912", "not-submitted", "the host went away", "two files were skipped",
			"blocked", "ch9:9000", "KILL MUTATION WHERE 1", "some parts stay changed",
		} {
			if !strings.Contains(out, want) {
				t.Errorf("%s lacks %q:\n%s", format, want, out)
			}
		}
	}
}

func TestFingerprintsAreUniqueAndOutlastMovedLines(t *testing.T) {
	prints := func(name, sql string) (list []string) {
		for _, issue := range decoded[[]gitlabIssue](t, flagged(name, sql), GitLab) {
			list = append(list, issue.Fingerprint)
		}
		return list
	}
	before := prints("1.sql", "DROP TABLE a;\nDROP TABLE a;\nDROP TABLE b;")
	after := prints("1.sql", "DROP TABLE c;\r\n\r\n-- why\r\n  DROP TABLE\r\n a;\r\nDROP TABLE a; DROP TABLE b")
	if !slices.Equal(before, after[1:]) {
		t.Errorf("%q became %q", before, after[1:])
	}
	all := slices.Concat(after, prints("2.sql", "DROP TABLE a"))
	if slices.Sort(all); len(slices.Compact(all)) != 5 {
		t.Errorf("some are alike: %q", all)
	}
}

func TestGitHubAnnotations(t *testing.T) {
	r := flagged("a,b: 100%.sql", "DROP TABLE /* é */ events;\nDROP TABLE\n  b;")
	r.Findings[1].Span, r.Findings[1].Severity, r.Findings[1].Allowed = r.Statements[1].Step.Statement.Span, rules.Note, true
	r.Queue, r.Verdict = &Queue{State: QueueClear}, "refused"
	const want = `::error file=a%2Cb%3A 100%25.sql,line=1,endLine=1,col=20,endColumn=25,title=ddlgate unparsed::a,b: 100%25.sql:1:20: this is wrong%0Ado this%0A  SELECT 1;
::notice file=a%2Cb%3A 100%25.sql,line=2,endLine=3,title=ddlgate unparsed::a,b: 100%25.sql:2:1: allowed: this is wrong
queue: clear
refused
2 statements in 1 file: 1 error, 1 note
`
	if got := written(t, r, GitHub); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestGitLabIssues(t *testing.T) {
	if got := written(t, &Report{Queue: &Queue{State: QueueClear}, Verdict: "approved"}, GitLab); got != "[]\n" {
		t.Errorf("an approval gives %s", got)
	}
	r := flagged("m/1 a.sql", "\nDROP TABLE t")
	r.Queue = &Queue{State: QueueUnknown}
	type issue struct {
		Description, Fingerprint, Severity string
		Check                              string `json:"check_name"`
		Location                           struct {
			Path  string
			Lines struct{ Begin int }
		}
	}
	issues := decoded[[]issue](t, r, GitLab)
	if len(issues) != 2 || issues[0].Check != "unparsed" || issues[0].Location.Path != "m/1 a.sql" || issues[0].Location.Lines.Begin != 2 {
		t.Fatalf("got %+v", issues)
	}
	for _, i := range issues {
		if slices.Contains([]string{i.Description, i.Fingerprint, i.Check, i.Location.Path}, "") || i.Severity != "critical" || i.Location.Lines.Begin < 1 {
			t.Errorf("incomplete: %+v", i)
		}
	}
}
