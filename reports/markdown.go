package reports

import (
	"fmt"
	"io"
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
	markdownLimit      = 65_000
	markdownQueueShare = 10_000
	markdownTableShare = 20_000
	markdownListShare  = 5_000
	markdownTextLimit  = 2_000
	markdownNameLimit  = 200
)

// markdownMark lets a job find its earlier comment, and replace it.
const markdownMark = "<!-- ddlgate -->\n"

// markdownSentence returns the start of any text as one line of prose.
func markdownSentence(text string) string {
	return markdownProse(strings.Join(strings.Fields(clip(text, markdownTextLimit)), " "))
}

type markdownWriter struct {
	strings.Builder
	paths   paths
	verbose bool
	// masked holds the sources with their passwords hidden.
	masked map[*parser.File]string
}

// writeMarkdown opens with the verdict and a row for each statement, and folds the rest.
func writeMarkdown(w io.Writer, r *Report, options Options) error {
	m := &markdownWriter{paths: newPaths(options), verbose: options.Verbose, masked: map[*parser.File]string{}}
	m.WriteString(markdownMark + "## ddlgate\n\n")
	if r.Verdict != "" {
		fmt.Fprintf(m, "**Verdict:** %s\n\n", markdownSentence(r.Verdict))
	}
	summary := markdownSentence(r.summary())
	if q := r.Queue; q != nil && len(r.Statements) > 0 {
		summary += ". The DDL queue is " + string(q.State)
	}
	m.WriteString(summary + ".\n\n")
	m.table(r)

	if q := r.Queue; q != nil && !q.quiet() {
		m.fold("Queue: "+string(q.State), func() { m.WriteString(markdownBlock("text", clip(queueRemark(q).text, markdownQueueShare))) })
	}
	stopped := slices.DeleteFunc(slices.Clone(r.Statements), func(s *Statement) bool { return s.Run == nil || s.Run.Message == "" })
	m.foldList("Why the run stopped", "statement", len(stopped), markdownListShare, func(i int) string {
		return m.placeOf(stopped[i].Step) + ": " + string(stopped[i].Outcome) + "\n\n" + markdownBlock("text", clip(runMessage(stopped[i]), markdownTextLimit))
	})
	m.foldList("Notes", "note", len(r.Notices), markdownListShare, func(i int) string { return "- Note: " + markdownSentence(r.Notices[i]) + "\n" })
	sized := slices.DeleteFunc(slices.Clone(r.Statements), func(s *Statement) bool {
		e := s.Step.Estimate
		return e == nil || s.Step.Empty() || !m.verbose && e.Reason == "" && oddHosts(e) == nil
	})
	m.foldList("Cost in detail", "statement", len(sized), 2*markdownListShare, func(i int) string { return m.cost(sized[i].Step) })
	groups := groupFindings(worstStatementsFirst(r.Findings), m.verbose)
	m.foldList("Findings and advice", "statement", len(groups), markdownLimit-m.Len(), func(i int) string { return m.findings(groups[i]) })
	_, err := io.WriteString(w, strings.TrimRight(m.String(), "\n")+"\n")
	return err
}

func (m *markdownWriter) fold(title string, write func()) {
	m.WriteString("<details><summary>" + title + "</summary>\n\n")
	write()
	m.WriteString("</details>\n\n")
}

func (m *markdownWriter) foldList(title, noun string, n, share int, item func(int) string) {
	if n > 0 {
		m.fold(title, func() { m.list(noun, n, share, item) })
	}
}

// list writes as many of n items as fit in the share, and counts the rest.
func (m *markdownWriter) list(noun string, n, share int, item func(int) string) {
	end := m.Len() + share
	for i := range n {
		text := item(i)
		if m.Len()+len(text) > end {
			fmt.Fprintf(m, "\nNot shown, for want of room: %s. `--format json` lists all.\n", amount.Of(n-i, noun))
			break
		}
		m.WriteString(text)
	}
	if !strings.HasSuffix(m.String(), "\n\n") {
		m.WriteString("\n")
	}
}

func (m *markdownWriter) lineOf(file *parser.File, span parser.Span) string {
	line, _ := file.Position(span.Start)
	return fmt.Sprintf("%s:%d", clip(m.paths.of(file), markdownNameLimit), line)
}

func (m *markdownWriter) placeOf(step *estimator.Step) string {
	return markdownCode(m.lineOf(step.Written().File, step.Written().Statement.Span))
}

// cost has what is too long for the table: why a figure is not exact, and which hosts differ.
func (m *markdownWriter) cost(step *estimator.Step) string {
	text := m.placeOf(step) + ": " + markdownSentence(costAndHosts(step)) + "\n\n"
	if !m.verbose {
		return text
	}
	text += markdownRow(costHeader...) + "|---" + strings.Repeat("|--:", len(costHeader)-1) + "|\n"
	for _, row := range costRows(step.Estimate) {
		row[0] = markdownSentence(row[0])
		text += markdownRow(row...)
	}
	return text + "\n"
}

// worstStatementsFirst keeps each statement's findings together, in a comment that may not have room for all.
func worstStatementsFirst(findings []rules.Finding) []rules.Finding {
	bySeverity := map[rules.Severity][]rules.Finding{}
	var worst rules.Severity
	for i, f := range findings {
		if i == 0 || f.Step == nil || f.Step != findings[i-1].Step {
			worst = f.Severity
		}
		bySeverity[worst] = append(bySeverity[worst], f)
	}
	return slices.Concat(bySeverity[rules.Error], bySeverity[rules.Warning], bySeverity[rules.Note])
}

func (m *markdownWriter) findings(group findingGroup) string {
	first := &group.findings[0]
	var text strings.Builder
	fmt.Fprintf(&text, "#### %s\n", markdownCode(m.lineOf(first.File, first.Span)))
	for i := range group.findings {
		f := &group.findings[i]
		fmt.Fprintf(&text, "- **%s** %s: %s\n", level(f), markdownCode(f.Rule), markdownSentence(f.Message))
	}
	text.WriteString("\n")
	// The table shows the start of each statement.
	if first.Step == nil || m.verbose {
		text.WriteString(m.excerpt(group.findings))
	}
	for _, h := range group.help {
		a := h.advice(first.File, m.paths.of)
		text.WriteString("Help: " + markdownSentence(a.Text) + "\n")
		switch {
		case a.SQL == "":
			text.WriteString("\n")
		case len(a.SQL) > 2*markdownTextLimit:
			// Half of a statement must never be offered for pasting.
			text.WriteString("\nThe SQL is too long to show here; `ddlgate lint` prints it.\n\n")
		default:
			text.WriteString(markdownBlock("sql", a.SQL))
		}
	}
	return text.String()
}

func (m *markdownWriter) excerpt(findings []rules.Finding) string {
	file := findings[0].File
	if _, ok := m.masked[file]; !ok {
		m.masked[file] = secret.Source(file)
	}
	var sql strings.Builder
	lines := excerpt(file, m.masked[file], findings, maxLineBytes)
	for i, line := range lines {
		if i > 0 && line.number > lines[i-1].number+1 {
			sql.WriteString("...\n")
		}
		sql.WriteString(line.text + "\n")
	}
	if sql.Len() == 0 {
		return ""
	}
	return markdownBlock("sql", sql.String())
}
