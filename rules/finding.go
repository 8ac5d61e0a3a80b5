package rules

import (
	"strings"

	"ddlgate/estimator"
	"ddlgate/internal/plain"
	"ddlgate/parser"
)

// Finding is one thing that a rule has to say. Its text holds no password.
type Finding struct {
	Rule     string
	Severity Severity
	// Allowed marks a finding that the run accepted. Its severity is then Note.
	Allowed bool
	// Everywhere marks a refusal that every host would give before it changes anything.
	Everywhere bool

	File *parser.File
	Span parser.Span
	// Step is nil for a finding on a comment.
	Step *estimator.Step

	Message string
	// Advice starts with the recommended action. Alternatives and remarks follow.
	Advice []Advice
	// Steps counts the entries of Advice that the recommended action takes, where that is more than one.
	Steps int
	// Fix holds the edits that mend the finding safely, if there are any. They do not overlap.
	Fix []Edit
	// WholeCopy is set on the DROP of a table whose every row the run copies. It is the name that the copy has by then.
	WholeCopy parser.Name
	// Also holds the findings that [Fold] has put under this one.
	Also []*Finding

	like likeness
	// slight marks a finding that the files show to be of little weight. It is left to a run with a server, which has the facts.
	slight bool
}

// Advice is a sentence, and the statements that go with it.
type Advice struct {
	Text string
	// SQL is ready to paste, and may be empty.
	SQL string
}

// Edit replaces a span of the file's source. An empty span inserts.
type Edit struct {
	Span parser.Span
	Text string
}

// Recommended returns the advice without its alternatives and remarks.
func (f *Finding) Recommended() []Advice { return f.Advice[:min(max(f.Steps, 1), len(f.Advice))] }

// Help returns the advice as plain text, with its SQL indented.
func (f *Finding) Help() string {
	var lines []string
	for _, a := range f.Advice {
		lines = append(lines, a.Text)
		for line := range strings.Lines(a.SQL) {
			lines = append(lines, "  "+strings.TrimRight(line, "\r\n"))
		}
	}
	return strings.Join(lines, "\n")
}

// brief is a user's text in a message.
type brief = plain.Brief
