package reports

import (
	"bytes"
	"encoding/json"
	"io"

	"ddlgate/internal/plain"
	"ddlgate/internal/secret"
	"ddlgate/parser"
	"ddlgate/rules"
)

const jsonVersion = 1

type jsonReport struct {
	Version    int             `json:"version"`
	Statements []jsonStatement `json:"statements"`
	Findings   []jsonFinding   `json:"findings"`
	Pending    []string        `json:"pending,omitzero"`
	Queue      *Queue          `json:"queue,omitempty"`
	Notices    []string        `json:"notices"`
	Damage     []Damage        `json:"damage,omitempty"`
	Verdict    string          `json:"verdict,omitempty"`
	Since      string          `json:"since,omitempty"`
}

type jsonStatement struct {
	File     string      `json:"file"`
	Line     int         `json:"line"`
	Kind     parser.Kind `json:"kind"`
	Commands []parser.Op `json:"commands"`
	Database string      `json:"database"`
	Table    string      `json:"table"`
	Cluster  string      `json:"cluster"`
	Rollback bool        `json:"rollback,omitempty"`
	// Effect is absent where the statement is unparsed.
	Effect   *jsonEffect   `json:"effect,omitempty"`
	Estimate *jsonEstimate `json:"estimate,omitempty"`
	Outcome  Outcome       `json:"outcome,omitempty"`
	// Step is the SQL of a step of --by-partition. File and Line are then those of the statement as written.
	Step string   `json:"step,omitempty"`
	Run  *jsonRun `json:"run,omitempty"`
}

type jsonEffect struct {
	Mutation   bool `json:"mutation"`
	HoldsQueue bool `json:"holds_queue"`
}

type jsonFinding struct {
	Rule     string         `json:"rule"`
	Severity rules.Severity `json:"severity"`
	File     string         `json:"file"`
	Line     int            `json:"line"`
	Column   int            `json:"column"`
	Message  string         `json:"message"`
	Help     string         `json:"help"`
	Allowed  bool           `json:"allowed,omitempty"`
	Fixable  bool           `json:"fixable,omitempty"`
	// Folded says that the reports for people name it under another finding.
	Folded bool `json:"folded,omitempty"`
}

func writeJSON(w io.Writer, r *Report, _ Options) error {
	out := jsonReport{
		Version: jsonVersion, Pending: r.Pending, Queue: r.Queue, Notices: append([]string{}, r.Notices...), Damage: r.Damage, Verdict: r.Verdict, Since: r.Since,
		Statements: make([]jsonStatement, len(r.Statements)), Findings: make([]jsonFinding, len(r.Findings)),
	}
	for i, s := range r.Statements {
		out.Statements[i] = statementJSON(s)
	}
	folded := foldedFindings(r)
	for i := range r.Findings {
		f := &r.Findings[i]
		line, column := f.File.Position(f.Span.Start)
		out.Findings[i] = jsonFinding{f.Rule, f.Severity, f.File.Name, line, column, f.Message, f.Help(), f.Allowed, f.Fix != nil, folded[f]}
	}
	return encodeJSON(w, out)
}

func foldedFindings(r *Report) map[*rules.Finding]bool {
	folded := map[*rules.Finding]bool{}
	if r.Fold {
		for _, f := range rules.Fold(r.Findings) {
			for _, other := range f.Also {
				folded[other] = true
			}
		}
	}
	return folded
}

func statementJSON(s *Statement) jsonStatement {
	step, st, file := s.Step, s.Step.Statement, s.Step.File
	out := jsonStatement{
		Kind: st.Kind, Commands: []parser.Op{}, Rollback: st.Rollback, Outcome: s.Outcome,
		Database: secret.Of(file).Hide(step.Target.Database), Table: secret.Of(file).Hide(step.Target.Table), Cluster: secret.Of(file).Hide(st.Cluster),
	}
	out.Estimate = estimateJSON(step)
	out.File, out.Line = s.Place()
	if out.Run = runJSON(s.Run); step.Replaces != nil {
		out.Step = s.SQL()
	}
	for _, cmd := range st.Commands {
		out.Commands = append(out.Commands, cmd.Op)
	}
	if st.Kind != parser.Unparsed {
		out.Effect = &jsonEffect{step.Effect.Mutation, step.Effect.HoldsQueue}
	}
	return out
}

func encodeJSON[T any](w io.Writer, document T) error {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(document); err != nil {
		return err
	}
	_, err := w.Write(plain.JSON(out.Bytes()))
	return err
}
