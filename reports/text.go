package reports

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/fatih/color"

	"ddlgate/internal/parallel"
	"ddlgate/internal/plain"
	"ddlgate/internal/secret"
	"ddlgate/parser"
	"ddlgate/rules"
)

type textWriter struct {
	*bufio.Writer
	color bool
	// masked is the source of file, with its passwords hidden.
	file   *parser.File
	masked string
}

func writeText(w io.Writer, r *Report, options Options) error {
	t := &textWriter{Writer: bufio.NewWriterSize(w, 64<<10), color: options.Color}
	t.allFindings(r.Findings)
	writeCosts(t, r)
	if r.Queue != nil {
		writeQueueText(t, r.Queue)
		fmt.Fprintln(t)
	}
	t.steps(r.Statements)
	t.outcomes(r.Statements)
	for _, notice := range r.Notices {
		fmt.Fprintf(t, "note: %s\n", plain.Line(notice))
	}
	for _, file := range r.Pending {
		fmt.Fprintf(t, "pending: %s\n", plain.Line(file))
	}
	fmt.Fprintln(t, r.summary())
	if r.Verdict != "" {
		fmt.Fprintln(t, t.paint(plain.Block(r.Verdict), color.Bold))
	}
	return t.Flush()
}

func (t *textWriter) paint(text string, attributes ...color.Attribute) string {
	if !t.color {
		return text
	}
	c := color.New(attributes...)
	c.EnableColor()
	return c.Sprint(text)
}

var severityColors = map[rules.Severity]color.Attribute{rules.Error: color.FgRed, rules.Warning: color.FgYellow, rules.Note: color.FgCyan}

// allFindings renders on every core, so many statements at a time that the text never fills memory.
func (t *textWriter) allFindings(findings []rules.Finding) {
	var groups [][]rules.Finding
	for rest := findings; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[0].Step != nil && rest[n].Step == rest[0].Step {
			n++
		}
		groups, rest = append(groups, rest[:n]), rest[n:]
	}
	workers := make([]*textWorker, runtime.GOMAXPROCS(0))
	for i := range workers {
		workers[i] = &textWorker{}
		workers[i].textWriter = textWriter{Writer: bufio.NewWriter(&workers[i].out), color: t.color}
	}
	const batchSize = 256
	for round := range slices.Chunk(groups, batchSize*len(workers)) {
		for _, text := range parallel.Batches(len(round), batchSize, func(from, to int) []byte { return workers[from/batchSize].render(round[from:to]) }) {
			_, _ = t.Write(text) // a failed write shows in Flush
		}
	}
}

// textWorker renders into a buffer of its own.
type textWorker struct {
	textWriter
	out bytes.Buffer
}

func (w *textWorker) render(groups [][]rules.Finding) []byte {
	w.out.Reset()
	for _, group := range groups {
		w.findings(group)
	}
	_ = w.Flush() // a Buffer takes every write
	return w.out.Bytes()
}

// findings writes those of one statement, under one excerpt.
func (t *textWriter) findings(group []rules.Finding) {
	for _, f := range group {
		head := string(f.Severity) + "[" + f.Rule + "]"
		if f.Allowed {
			head = "allowed[" + f.Rule + "]"
		}
		fmt.Fprintf(t, "%s: %s\n", t.paint(head, severityColors[f.Severity], color.Bold), t.paint(plain.Line(f.Message), color.Bold))
	}
	first := group[0]
	if t.file != first.File {
		t.file, t.masked = first.File, secret.Source(first.File)
	}
	lines := excerpt(t.file, t.masked, group)
	width := 2
	if len(lines) > 0 {
		width = max(width, len(strconv.Itoa(lines[len(lines)-1].number)))
	}
	margin := strings.Repeat(" ", width)
	line, column := first.File.Position(first.Span.Start)
	fmt.Fprintf(t, "%s--> %s:%d:%d\n%s |\n", margin, plain.Line(first.File.Name), line, column, margin)
	for i, l := range lines {
		if i > 0 && l.number > lines[i-1].number+1 {
			fmt.Fprintf(t, "%s :\n", margin)
		}
		fmt.Fprintf(t, "%*d | %s\n", width, l.number, l.text)
		if l.underline != "" {
			fmt.Fprintf(t, "%s | %s\n", margin, t.paint(l.underline, severityColors[first.Severity], color.Bold))
		}
	}
	if step := first.Step; step != nil && step.Estimate != nil {
		t.aside(margin, "cost", costLine(step))
	}
	t.advice(margin, group)
	fmt.Fprintln(t)
}

func (t *textWriter) advice(margin string, group []rules.Finding) {
	said := map[rules.Advice]bool{}
	for _, f := range group {
		if f.Allowed {
			continue
		}
		for _, a := range f.Advice {
			if said[a] {
				continue
			}
			said[a] = true
			t.aside(margin, "help", a.Text)
			for line := range strings.Lines(plain.Block(a.SQL)) {
				// The bar keeps a line of the user's SQL from starting a line of a CI log.
				fmt.Fprintf(t, "%s |     %s\n", margin, t.paint(strings.TrimSuffix(line, "\n"), color.FgGreen))
			}
		}
		if f.Fix != nil {
			t.aside(margin, "fix", "`ddlgate lint --fix` mends "+f.Rule)
		}
	}
}

// aside writes a labelled sentence under an excerpt, wrapped to a common terminal's width.
func (t *textWriter) aside(margin, label, text string) {
	const width = 100
	t.put(margin, " = ", t.paint(label+":", color.Bold))
	indent := len(margin) + len(label) + 4
	used := indent
	for word := range strings.FieldsSeq(plain.Line(text)) {
		if used += len(word) + 1; used > width && !strings.HasPrefix(word, "::") {
			t.put("\n", strings.Repeat(" ", indent))
			used = indent + len(word) + 1
		}
		t.put(" ", word)
	}
	t.put("\n")
}

// put is a faster Fprint. A failed write shows in Flush.
func (t *textWriter) put(texts ...string) {
	for _, text := range texts {
		_, _ = t.WriteString(text)
	}
}
