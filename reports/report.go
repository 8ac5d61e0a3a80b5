// Package reports holds the result of a run, and writes it in every format.
package reports

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"ddlgate/estimator"
	"ddlgate/internal/amount"
	"ddlgate/internal/nearest"
	"ddlgate/internal/plain"
	"ddlgate/internal/secret"
	"ddlgate/rules"
)

// Report is the result of a run.
type Report struct {
	// Files counts those that were judged.
	Files int
	// Since is the git revision, where only what changed since then was judged.
	Since      string
	Statements []*Statement
	Findings   []rules.Finding
	// Unjudged says that the run stopped before it looked at the statements that are left.
	Unjudged bool
	// Fold has the findings that share a cause written as one, unless the report is verbose or JSON.
	Fold bool
	// Pending names the files that have statements to run. It is nil unless the run is a plan.
	Pending []string
	// Queue is nil offline.
	Queue *Queue
	// Notices say what was skipped, left out or changed.
	Notices []string
	// Damage is what apply has found afterwards in the tables that it has changed.
	Damage []Damage
	// Verdict is the closing line: what was decided, and what was done.
	Verdict string
}

// Statement is a judged statement, and what became of it.
type Statement struct {
	Step *estimator.Step
	// Outcome is empty unless the run was to apply it.
	Outcome Outcome
	// Run is nil unless the run gave it to a server, or tried to.
	Run *Run
}

// Outcome is what became of a statement that was to be applied.
type Outcome string

// The outcomes.
const (
	Done         Outcome = "done"
	AlreadyDone  Outcome = "already-done"
	Failed       Outcome = "failed"
	Running      Outcome = "running"
	Unknown      Outcome = "unknown"
	NotSubmitted Outcome = "not-submitted"
)

// Format names a way to write a report.
type Format string

// The formats.
const (
	Text     Format = "text"
	JSON     Format = "json"
	SARIF    Format = "sarif"    // 2.1.0
	GitHub   Format = "github"   // workflow commands, which become annotations
	GitLab   Format = "gitlab"   // a Code Quality report
	Markdown Format = "markdown" // a comment on a pull request
)

// Options says how to write a report.
type Options struct {
	Format Format
	// Color lets the text format use a terminal's colours.
	Color bool
	// Verbose adds every alternative to the recommended advice, and the table of hosts to each cost. It folds no findings.
	Verbose bool
	// Width is that of the terminal, which the text format then fits. It is 0 for a file or a pipe.
	Width int
	// AfterPlan has the text format leave out what [Report.WritePlan] has written.
	AfterPlan bool
	// Version is the tool's, for the formats that name it.
	Version string
	// Path spells a file's name from the root of its repository, for the formats of CI services. It may be nil.
	Path func(name string) string
}

var writers = map[Format]func(io.Writer, *Report, Options) error{
	Text:     writeText,
	JSON:     writeJSON,
	SARIF:    writeSARIF,
	GitHub:   writeGitHub,
	GitLab:   writeGitLab,
	Markdown: writeMarkdown,
}

// ParseFormat checks a format's name. The error suggests the nearest one.
func ParseFormat(name string) (Format, error) {
	if writers[Format(name)] != nil {
		return Format(name), nil
	}
	var names []string
	for _, format := range slices.Sorted(maps.Keys(writers)) {
		names = append(names, string(format))
	}
	return "", fmt.Errorf("there is no format %q (only %s)%s", name, strings.Join(names, ", "), nearest.Hint(name, names))
}

// Write writes the report.
func (r *Report) Write(w io.Writer, options Options) error {
	format, err := ParseFormat(string(options.Format))
	if err != nil {
		return err
	}
	shown := r.withoutSecrets()
	// A script that reads JSON may rely on a finding for each statement.
	if r.Fold && !options.Verbose && format != JSON {
		shown.Findings = rules.Fold(r.Findings)
	}
	return writers[format](w, shown, options)
}

// WritePlan writes, as text, what was found and what is about to run.
func (r *Report) WritePlan(w io.Writer, options Options) error {
	t := newTextWriter(w, options)
	t.plan(r.withoutSecrets(), false)
	return t.Flush()
}

// withoutSecrets hides the free text. Findings come hidden from the rules, and the writers hide what they take from a step.
func (r *Report) withoutSecrets() *Report {
	var known secret.Known
	known.Files = slices.Grow(known.Files, r.Files)
	own := *r
	own.Statements = slices.Clone(r.Statements)
	for i, s := range r.Statements {
		if file := s.Step.Written().File; len(known.Files) == 0 || known.Files[len(known.Files)-1] != file {
			known.Files = append(known.Files, file)
		}
		if s.Run != nil {
			own.Statements[i] = &Statement{s.Step, s.Outcome, secret.Without(secret.Of(s.Step.Written().File), s.Run)}
		}
	}
	own.Queue, own.Notices, own.Verdict = secret.Without(known, r.Queue), secret.Without(known, r.Notices), known.Hide(r.Verdict)
	own.Damage = secret.Without(known, r.Damage)
	return &own
}

// summary counts what was judged and what was found.
func (r *Report) summary() string {
	if r.Queue != nil && r.Files == 0 && r.Verdict == "" {
		return "the DDL queue is " + string(r.Queue.State)
	}
	var found []string
	for _, severity := range []rules.Severity{rules.Error, rules.Warning, rules.Note} {
		n := 0
		for i := range r.Findings {
			if r.Findings[i].Severity == severity {
				n++
			}
		}
		if n > 0 {
			found = append(found, amount.Of(n, string(severity)))
		}
	}
	if r.Unjudged {
		found = []string{"not judged"}
	} else if found == nil {
		found = []string{"no findings"}
	}
	files := amount.Of(r.Files, "file")
	if r.Since != "" {
		files += " changed since " + plain.Line(r.Since)
	}
	written := 0
	for i, s := range r.Statements {
		// The steps of a statement count as one.
		if i == 0 || s.Step.Written().Statement != r.Statements[i-1].Step.Written().Statement {
			written++
		}
	}
	return fmt.Sprintf("%s in %s: %s", amount.Of(written, "statement"), files, strings.Join(found, ", "))
}
