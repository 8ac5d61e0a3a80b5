package rules

import (
	"fmt"
	"slices"
	"strings"

	"ddlgate/estimator"
	"ddlgate/internal/secret"
	"ddlgate/parser"
)

// This file reports what a scratch server said.

// rehearsal returns that of the written statement, on the first of its steps. It is nil where none took place.
func (p *pass) rehearsal() *estimator.Rehearsal {
	if r := p.Written().Rehearsal; r != nil && r.Skipped == "" && (p.index == 0 || p.steps[p.index-1].Written() != p.Written()) {
		return r
	}
	return nil
}

// own returns the place in p.findings from which they are this rule's, on this step.
func (p *pass) own() int {
	from := len(p.findings)
	for from > 0 && p.findings[from-1].Step == p.Step && p.findings[from-1].Rule == p.rule.ID {
		from--
	}
	return from
}

// quoted hides the statement's secrets in a server's message about it.
func (p *pass) quoted(message string) string {
	return secret.Known{SQL: p.Statement.SQL}.Hide(message)
}

func (p *pass) reportRehearsal() {
	r := p.rehearsal()
	if r == nil || r.Refusal == nil || p.own() < len(p.findings) || slices.ContainsFunc(p.hosts(), func(h *estimator.Host) bool { return h.Done }) {
		return
	}
	f := refusal(p.placeOf(r.Refusal.Message), r.Refusal.Code, p.quoted(r.Refusal.Message),
		Advice{Text: "a scratch server gave this error on an empty copy of the tables; mend the statement, and rehearse again"})
	if r.Uncertain {
		f.Severity, f.Message = Warning, "unless something outside this history makes what it lacks, "+f.Message
		f.Advice = []Advice{{Text: "check the name, or give the missing definition with --schema"}}
	}
	p.report(f)
}

// placeOf finds what a server's message is about: the one command whose name it has, or else the statement's target.
func (p *pass) placeOf(message string) parser.Span {
	st := p.Statement
	said := strings.FieldsFunc(message, func(r rune) bool { return strings.ContainsRune(" '`\",:()", r) })
	named := slices.DeleteFunc(slices.Clone(st.Commands), func(cmd *parser.Command) bool { return !slices.Contains(said, cmd.Name) })
	switch {
	case len(st.Commands) == 1:
		return st.Commands[0].Span
	case len(named) == 1:
		return named[0].Span
	case st.TargetSpan.End > 0:
		return st.TargetSpan
	}
	return st.Span
}

// reportRehearsedViews adds the views that failed a made-up row, unless the text has already shown them to be broken.
func (p *pass) reportRehearsedViews() {
	r := p.rehearsal()
	if r == nil || slices.ContainsFunc(p.findings[p.own():], func(f Finding) bool { return f.Severity == Error || f.Allowed }) {
		return
	}
	for _, view := range r.Views {
		f := Finding{
			Span:    p.placeOf(view.Message),
			Message: fmt.Sprintf("the materialized view %s fails the next insert, with code %d: %s", view.Name, view.Code, p.quoted(view.Message)),
			Advice:  []Advice{{Text: "change the view with MODIFY QUERY in the same file, or keep the columns and types that it relies on"}},
		}
		switch {
		case view.Nulls:
			f.Message = strings.Replace(f.Message, "the next insert", "an insert with NULLs", 1)
			f.Advice = []Advice{{Text: "give the NULLs a value in the view, with ifNull(), or make the target's column Nullable"}}
		case view.ByValue:
			f.Severity, f.Message = Warning, strings.Replace(f.Message, "fails the next insert", "failed on a made-up row", 1)
			f.Advice = []Advice{{Text: "one such row fails the whole insert; unless none can come, use a function that does not throw, such as toUInt32OrZero()"}}
		}
		p.report(f)
	}
}
