package reports

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/fatih/color"
	"github.com/olekukonko/tablewriter/pkg/twwidth"

	"ddlgate/internal/parallel"
	"ddlgate/internal/plain"
	"ddlgate/internal/secret"
	"ddlgate/parser"
	"ddlgate/rules"
)

// proseWidth is where sentences are wrapped, unless a terminal is narrower.
const proseWidth = 80

type textWriter struct {
	*bufio.Writer
	options Options
	// masked is the source of file, with its passwords hidden.
	file   *parser.File
	masked string
}

func newTextWriter(w io.Writer, options Options) *textWriter {
	return &textWriter{Writer: bufio.NewWriterSize(w, 64<<10), options: options}
}

func writeText(w io.Writer, r *Report, options Options) error {
	t, summary := newTextWriter(w, options), r.summary()
	if !options.AfterPlan {
		t.plan(r, true)
		if !options.Verbose && withholdsAdvice(r.Findings) {
			summary += " (more advice with --verbose)"
		}
	} else if q := r.Queue; q != nil && q.stops() {
		writeQueueText(t, q)
		t.put("\n")
	}
	t.outcomes(r.Statements)
	t.damage(r.Damage)
	for _, notice := range r.Notices {
		t.sentence("note:", notice)
	}
	for _, file := range r.Pending {
		fmt.Fprintf(t, "pending: %s\n", plain.Line(file))
	}
	t.sentence(cutWord(summary))
	for line := range strings.Lines(plain.Block(r.Verdict)) {
		word, rest := cutWord(strings.TrimSpace(line))
		t.sentence(t.paint(word, color.Bold), rest)
	}
	return t.Flush()
}

func cutWord(text string) (word, rest string) {
	word, rest, _ = strings.Cut(text, " ")
	return word, rest
}

// plan writes the findings, the costs, the steps and the queue.
func (t *textWriter) plan(r *Report, withOutcomes bool) {
	t.allFindings(r.Findings)
	writeCosts(t, r)
	t.steps(r.Statements, withOutcomes)
	if r.Queue != nil {
		if writeQueueText(t, r.Queue); t.options.Verbose || !r.Queue.quiet() {
			t.put("\n")
		}
	}
}

func (t *textWriter) paint(text string, attributes ...color.Attribute) string {
	if !t.options.Color {
		return text
	}
	c := color.New(attributes...)
	c.EnableColor()
	return c.Sprint(text)
}

var severityColors = map[rules.Severity]color.Attribute{rules.Error: color.FgRed, rules.Warning: color.FgYellow, rules.Note: color.FgCyan}

// allFindings renders on every core, so many statements at a time that the text never fills memory.
func (t *textWriter) allFindings(findings []rules.Finding) {
	groups := groupFindings(findings, t.options.Verbose)
	workers := make([]*textWorker, runtime.GOMAXPROCS(0))
	for i := range workers {
		workers[i] = &textWorker{}
		workers[i].textWriter = textWriter{Writer: bufio.NewWriter(&workers[i].out), options: t.options}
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

func (w *textWorker) render(groups []findingGroup) []byte {
	w.out.Reset()
	for _, group := range groups {
		w.findings(group)
	}
	_ = w.Flush() // a Buffer takes every write
	return w.out.Bytes()
}

// findings writes those of one statement, under one excerpt.
func (t *textWriter) findings(group findingGroup) {
	for i := range group.findings {
		f := &group.findings[i]
		t.sentence(t.paint(level(f)+"["+f.Rule+"]", severityColors[f.Severity], color.Bold)+":", f.Message)
	}
	first := &group.findings[0]
	if t.file != first.File {
		t.file, t.masked = first.File, secret.Source(first.File)
	}
	room := maxLineBytes
	if t.options.Width > 0 {
		// An underline that wraps points at nothing. This leaves room for the margin and the dots.
		room = min(max(t.options.Width-13, 30), maxLineBytes)
	}
	lines := excerpt(t.file, t.masked, group.findings, room)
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
	// The list of steps has the cost of them all. One step's matters only where it is refused.
	if step := first.Step; step != nil && step.Estimate != nil && (step.Replaces == nil || first.Severity == rules.Error) {
		t.cost(margin, step)
	}
	for _, h := range group.help {
		t.advice(margin, h.advice(first.File, func(file *parser.File) string { return file.Name }))
	}
	for i := range group.findings {
		if f := &group.findings[i]; f.Fix != nil && !f.Allowed {
			t.aside(margin, "fix", "`ddlgate lint --fix` mends "+f.Rule)
		}
	}
	t.put("\n")
}

func (t *textWriter) advice(margin string, a rules.Advice) {
	t.aside(margin, "help", a.Text)
	for line := range strings.Lines(plain.Block(a.SQL)) {
		// The bar keeps a line of the user's SQL from starting a line of a CI log.
		t.put(margin, " | ", t.paint(strings.TrimSuffix(line, "\n"), color.FgGreen), "\n")
	}
}

// sentence writes a line that starts with a label. Only a terminal has it wrapped, so that a search of a log finds it whole.
func (t *textWriter) sentence(label, text string) {
	if t.options.Width == 0 {
		t.put(strings.TrimSpace(label+" "+plain.Line(text)), "\n")
		return
	}
	t.put(label)
	t.wrap(text, twwidth.Width(label), 3, t.options.Width)
}

// aside writes a labelled sentence under an excerpt.
func (t *textWriter) aside(margin, label, text string) {
	t.put(margin, " = ", t.paint(label+":", color.Bold))
	indent := len(margin) + len(label) + 4
	t.wrap(text, indent, indent, min(cmp.Or(t.options.Width, proseWidth), proseWidth))
}

// wrap goes on with a line of which some columns are used, and ends it.
func (t *textWriter) wrap(text string, used, indent, width int) {
	for rest := plain.Line(text); rest != ""; {
		var word string
		if word, rest = nextWord(rest); strings.TrimSpace(word) == "" {
			continue
		}
		if used > indent && used+len(word)+1 > width && !strings.HasPrefix(strings.TrimSpace(word), "::") {
			t.put("\n", strings.Repeat(" ", indent))
			used = indent
		}
		used += len(word) + 1
		t.put(" ", word)
	}
	t.put("\n")
}

// nextWord keeps a short phrase in backticks whole, so that it can be copied.
func nextWord(text string) (word, rest string) {
	const longestPhrase = 64
	from := 0
	if strings.HasPrefix(text, "`") {
		from = 1 + strings.IndexByte(text[1:min(len(text), longestPhrase)], '`')
	}
	end, rest, _ := strings.Cut(text[from:], " ")
	return text[:from+len(end)], rest
}

// put is a faster Fprint. A failed write shows in Flush.
func (t *textWriter) put(texts ...string) {
	for _, text := range texts {
		_, _ = t.WriteString(text)
	}
}
