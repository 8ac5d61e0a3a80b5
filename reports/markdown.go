package reports

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"ddlgate/estimator"
	"ddlgate/internal/amount"
	"ddlgate/internal/secret"
	"ddlgate/parser"
	"ddlgate/rules"
)

// GitHub refuses a comment of over 65,536 characters. The parts' shares are in bytes, and the findings get what is left.
const (
	markdownLimit        = 65_000
	markdownQueueShare   = 10_000
	markdownTableShare   = 10_000
	markdownNoticesShare = 5_000
	markdownTextLimit    = 2_000
	markdownNameLimit    = 200
)

// markdownMark lets a job find its earlier comment, and replace it.
const markdownMark = "<!-- ddlgate -->\n"

// markdownSentence returns the start of any text as one line of prose.
func markdownSentence(text string) string {
	return markdownProse(strings.Join(strings.Fields(clip(text, markdownTextLimit)), " "))
}

type markdownWriter struct {
	strings.Builder
	paths paths
	// masked holds the sources with their passwords hidden.
	masked map[*parser.File]string
}

func writeMarkdown(w io.Writer, r *Report, options Options) error {
	m := &markdownWriter{paths: newPaths(options), masked: map[*parser.File]string{}}
	fmt.Fprintf(m, "%s## ddlgate\n\n%s\n\n", markdownMark, markdownSentence(r.summary()))
	if r.Verdict != "" {
		fmt.Fprintf(m, "**Verdict:** %s\n\n", markdownSentence(r.Verdict))
	}
	if r.Queue != nil {
		fmt.Fprintf(m, "### Queue: %s\n\n%s", r.Queue.State, markdownBlock("text", clip(queueRemark(r.Queue).text, markdownQueueShare)))
	}
	m.outcomes(r.Statements)
	m.costs(r.Statements)
	m.list("", "note", len(r.Notices), markdownNoticesShare, func(i int) string {
		return "- Note: " + markdownSentence(r.Notices[i]) + "\n"
	})
	findings := worstFirst(r.Findings)
	m.list("### Findings\n\n", "finding", len(findings), markdownLimit-m.Len(), func(i int) string { return m.finding(findings[i]) })
	_, err := io.WriteString(w, strings.TrimRight(m.String(), "\n")+"\n")
	return err
}

// list writes as many of n items as fit in the share, and counts the rest.
func (m *markdownWriter) list(head, noun string, n, share int, item func(int) string) {
	if n == 0 {
		return
	}
	end := m.Len() + share
	m.WriteString(head)
	for i := range n {
		text := item(i)
		if m.Len()+len(text) > end {
			fmt.Fprintf(m, "\nNot shown, for want of room: %s. `--format json` lists all.\n", amount.Of(n-i, noun))
			break
		}
		m.WriteString(text)
	}
	m.WriteString("\n")
}

func (m *markdownWriter) place(file *parser.File, span parser.Span) string {
	line, _ := file.Position(span.Start)
	return markdownCode(fmt.Sprintf("%s:%d", clip(m.paths.of(file), markdownNameLimit), line))
}

func (m *markdownWriter) placeOf(s *Statement) string {
	return m.place(s.Step.Written().File, s.Step.Written().Statement.Span)
}

func (m *markdownWriter) outcomes(statements []*Statement) {
	// Those that need attention come first, so that a long run does not crowd them out.
	var rows, routine []string
	for _, s := range statements {
		if s.Outcome == "" {
			continue
		}
		row := markdownRow(m.placeOf(s), string(s.Outcome), markdownSentence(runMessage(s)))
		if outcomeSeverity(s.Outcome) == rules.Note {
			routine = append(routine, row)
		} else {
			rows = append(rows, row)
		}
	}
	rows = append(rows, routine...)
	m.list("### Outcomes\n\n| Statement | Outcome | Why |\n|---|---|---|\n", "statement", len(rows), markdownTableShare, func(i int) string { return rows[i] })
}

// costs gives each statement that changes data a row of totals, the dearest first.
func (m *markdownWriter) costs(statements []*Statement) {
	sized := slices.DeleteFunc(slices.Clone(statements), func(s *Statement) bool { return s.Step.Estimate == nil || s.Step.Empty() })
	writes := func(s *Statement) uint64 {
		if total := s.Step.Estimate.Total; total != nil {
			return total.WriteBytes
		}
		return math.MaxUint64
	}
	slices.SortStableFunc(sized, func(a, b *Statement) int { return cmp.Compare(writes(b), writes(a)) })
	const head = "### Cost\n\nEach shard counts once. `~` marks a rough figure, `<=` an upper bound and `?` one that is not known.\n\n" +
		"| Statement | Table | Parts | Rows | Writes | Rows removed | Time | Remark |\n|---|---|--:|--:|--:|--:|--:|---|\n"
	m.list(head, "statement", len(sized), markdownTableShare, func(i int) string {
		step, e := sized[i].Step, sized[i].Step.Estimate
		names := []string{m.placeOf(sized[i]), markdownCode(clip(secret.Of(step.File).Hide(e.Table.String()), markdownNameLimit))}
		remark := markdownSentence(costRemark(step))
		return markdownRow(slices.Concat(names, costCells(e, e.Total, e.Duration()), []string{remark})...)
	})
}

func (m *markdownWriter) finding(f rules.Finding) string {
	head := string(f.Severity)
	if f.Allowed {
		head = "allowed"
	}
	text := fmt.Sprintf("**%s** %s at %s: %s\n\n", head, markdownCode(f.Rule), m.place(f.File, f.Span), markdownSentence(f.Message))
	if _, ok := m.masked[f.File]; !ok {
		m.masked[f.File] = secret.Source(f.File)
	}
	var sql strings.Builder
	lines := excerpt(f.File, m.masked[f.File], []rules.Finding{f})
	for i, line := range lines {
		if i > 0 && line.number > lines[i-1].number+1 {
			sql.WriteString("...\n")
		}
		sql.WriteString(line.text + "\n")
	}
	if sql.Len() > 0 {
		text += markdownBlock("sql", sql.String())
	}
	if cost := costOf(f); cost != "" {
		text += "Cost: " + markdownSentence(cost) + "\n\n"
	}
	if f.Allowed {
		return text
	}
	for _, a := range f.Advice {
		text += "Help: " + markdownSentence(a.Text) + "\n\n"
		// Half of a statement must never be offered for pasting.
		if len(a.SQL) > 2*markdownTextLimit {
			text += "The SQL is too long to show here; `ddlgate lint` prints it.\n\n"
		} else if a.SQL != "" {
			text += markdownBlock("sql", a.SQL)
		}
	}
	return text
}

// costRemark says why a statement's figures are not exact.
func costRemark(step *estimator.Step) string {
	reason := secret.Of(step.File).Hide(step.Estimate.Reason)
	return strings.Trim(unreadClause(step.Estimate)+"; "+reason, "; ")
}
