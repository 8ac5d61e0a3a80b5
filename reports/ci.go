package reports

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"ddlgate/estimator"
	"ddlgate/internal/plain"
	"ddlgate/internal/secret"
	"ddlgate/parser"
	"ddlgate/rules"
)

// paths spells each file's name once, as CI services want it.
type paths struct {
	spell func(string) string
	known map[*parser.File]string
}

func newPaths(options Options) paths {
	if options.Path == nil {
		options.Path = filepath.ToSlash
	}
	return paths{options.Path, map[*parser.File]string{}}
}

func (p paths) of(file *parser.File) string {
	if _, ok := p.known[file]; !ok {
		p.known[file] = p.spell(file.Name)
	}
	return p.known[file]
}

// region is a span in lines and characters, which start at 1. EndColumn is the one after the last.
type region struct {
	StartLine   int `json:"startLine"`
	StartColumn int `json:"startColumn"`
	EndLine     int `json:"endLine"`
	EndColumn   int `json:"endColumn"`
}

func regionOf(file *parser.File, span parser.Span) (r region) {
	r.StartLine, r.StartColumn = file.Position(span.Start)
	r.EndLine, r.EndColumn = file.Position(span.End)
	return r
}

// worstFirst orders the findings for a service that shows only so many.
func worstFirst(findings []rules.Finding) []rules.Finding {
	sorted := slices.Clone(findings)
	slices.SortStableFunc(sorted, func(a, b rules.Finding) int {
		switch {
		case a.Severity == b.Severity:
			return 0
		case a.Severity.AtLeast(b.Severity):
			return -1
		}
		return 1
	})
	return sorted
}

// explanation is a finding's message, cost and advice, as plain text.
func explanation(f rules.Finding, verbose bool) string {
	if !verbose {
		f.Advice = f.Recommended()
	}
	text := plain.Line(f.Message)
	if cost := costOf(f); cost != "" {
		text += "\n" + costLabel(f.Step) + ": " + plain.Line(cost)
	}
	if f.Allowed {
		return "allowed: " + text
	}
	return strings.TrimSpace(text + "\n" + plain.Block(f.Help()))
}

func costOf(f rules.Finding) string {
	if f.Step == nil || f.Step.Estimate == nil {
		return ""
	}
	return costAndHosts(f.Step)
}

func costAndHosts(step *estimator.Step) string {
	return strings.Join(append([]string{costLine(step)}, oddHosts(step.Estimate)...), "; ")
}

// runMessage says what went wrong with a statement or is still to happen, and what to do.
func runMessage(s *Statement) string {
	if s.Run == nil || s.Run.Message == "" {
		return ""
	}
	message := s.Run.Message
	if s.Run.Code != 0 {
		message = fmt.Sprintf("code %d: %s", s.Run.Code, message)
	}
	return strings.TrimSpace(message + "\n" + (&rules.Finding{Advice: s.Run.Advice}).Help())
}

// fingerprints gives out names that are unique in a report, and last while lines move or are indented anew.
type fingerprints struct {
	subjects map[subject][sha256.Size]byte
	seen     map[string]int
}

type subject struct {
	file *parser.File
	span parser.Span
}

func newFingerprints() fingerprints {
	return fingerprints{map[subject][sha256.Size]byte{}, map[string]int{}}
}

func (p fingerprints) ofFinding(path string, f rules.Finding) string {
	s := subject{f.File, f.Span}
	if f.Step != nil {
		s.span = f.Step.Written().Statement.Span
	}
	sum, ok := p.subjects[s]
	if !ok {
		// The hash of a weak password would give it away.
		sum = sha256.Sum256([]byte(strings.Join(strings.Fields(secret.Hide(f.File.Text(s.span))), " ")))
		p.subjects[s] = sum
	}
	return p.of(f.Rule, path, string(sum[:]))
}

func (p fingerprints) of(parts ...string) string {
	key := strings.Join(parts, "\x00")
	p.seen[key]++
	sum := sha256.Sum256(fmt.Appendf(nil, "%s\x00%d", key, p.seen[key]))
	return hex.EncodeToString(sum[:16])
}

// remark is what a report says besides its findings, for the formats that have only a list to put it in.
type remark struct {
	// kind is queue, outcome, notice or verdict.
	kind     string
	severity rules.Severity
	// routine marks what asks for nobody's attention.
	routine bool
	text    string
	// statement is the one that the remark is about, if there is one.
	statement *Statement
}

func (r *Report) remarks() []remark {
	var list []remark
	if r.Queue != nil {
		list = append(list, queueRemark(r.Queue))
	}
	for _, s := range r.Statements {
		if s.Outcome != "" {
			text := strings.TrimSpace("outcome: " + string(s.Outcome) + "\n" + plain.Block(runMessage(s)))
			list = append(list, remark{kind: "outcome", severity: outcomeSeverity(s.Outcome), text: text, statement: s})
		}
	}
	for _, notice := range r.Notices {
		list = append(list, remark{kind: "notice", severity: rules.Note, text: plain.Block(notice)})
	}
	if r.Verdict != "" {
		list = append(list, remark{kind: "verdict", severity: rules.Note, routine: true, text: plain.Block(r.Verdict)})
	}
	return list
}

func queueRemark(q *Queue) remark {
	var text strings.Builder
	t := newTextWriter(&text, Options{})
	writeQueueText(t, q)
	_ = t.Flush() // a Builder takes every write
	m := remark{kind: "queue", severity: rules.Note, text: plain.Block(strings.TrimSpace(text.String()))}
	switch stopped := q.State == QueueBlocked || q.State == QueueUnknown; {
	case q.stops(), slices.ContainsFunc(q.Mutations, func(m Mutation) bool { return m.Overdue }):
		m.severity = rules.Error
	case stopped, len(q.Warnings) > 0:
		m.severity = rules.Warning
	default:
		m.routine = q.State != QueueBusy && len(q.SkippedHosts) == 0
	}
	return m
}

func outcomeSeverity(o Outcome) rules.Severity {
	switch o {
	case Failed, Unknown:
		return rules.Error
	case Running:
		return rules.Warning
	}
	return rules.Note
}
