package reports

import (
	"fmt"
	"io"
	"strings"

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

type markdownWriter struct {
	strings.Builder
	paths paths
	// masked holds the sources with their passwords hidden.
	masked map[*parser.File]string
}

func writeMarkdown(w io.Writer, r *Report, options Options) error {
	m := &markdownWriter{paths: newPaths(options), masked: map[*parser.File]string{}}
	fmt.Fprintf(m, "%s## ddlgate\n\n%s\n\n", markdownMark, markdownProse(clip(r.summary(), markdownTextLimit)))
	if r.Verdict != "" {
		fmt.Fprintf(m, "**Verdict:** %s\n\n", markdownProse(clip(strings.Join(strings.Fields(r.Verdict), " "), markdownTextLimit)))
	}
	if r.Queue != nil {
		fmt.Fprintf(m, "### Queue: %s\n\n%s", r.Queue.State, markdownBlock("text", clip(queueRemark(r.Queue).text, markdownQueueShare)))
	}
	m.outcomes(r.Statements)
	m.list("", "note", len(r.Notices), markdownNoticesShare, func(i int) string {
		return "- Note: " + markdownProse(clip(r.Notices[i], markdownTextLimit)) + "\n"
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
			fmt.Fprintf(m, "\nNot shown, for want of room: %s. `--format json` lists all.\n", count(n-i, noun))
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

func (m *markdownWriter) outcomes(statements []*Statement) {
	// Those that need attention come first, so that a long run does not crowd them out.
	var rows, routine []string
	for _, s := range statements {
		if s.Outcome == "" {
			continue
		}
		row := markdownRow(m.place(asWritten(s.Step).File, asWritten(s.Step).Statement.Span), string(s.Outcome))
		if outcomeSeverity(s.Outcome) == rules.Note {
			routine = append(routine, row)
		} else {
			rows = append(rows, row)
		}
	}
	rows = append(rows, routine...)
	m.list("### Outcomes\n\n| Statement | Outcome |\n|---|---|\n", "statement", len(rows), markdownTableShare, func(i int) string { return rows[i] })
}

func (m *markdownWriter) finding(f rules.Finding) string {
	head := string(f.Severity)
	if f.Allowed {
		head = "allowed"
	}
	text := fmt.Sprintf("**%s** %s at %s: %s\n\n", head, markdownCode(f.Rule), m.place(f.File, f.Span), markdownProse(clip(f.Message, markdownTextLimit)))
	if _, ok := m.masked[f.File]; !ok {
		m.masked[f.File] = parser.Mask(f.File.Source)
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
	if f.Allowed {
		return text
	}
	for _, a := range f.Advice {
		text += "Help: " + markdownProse(clip(a.Text, markdownTextLimit)) + "\n\n"
		// Half of a statement must never be offered for pasting.
		if len(a.SQL) > 2*markdownTextLimit {
			text += "The SQL is too long to show here; `ddlgate lint` prints it.\n\n"
		} else if a.SQL != "" {
			text += markdownBlock("sql", a.SQL)
		}
	}
	return text
}
