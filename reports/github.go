package reports

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"strconv"
	"strings"

	"ddlgate/internal/parallel"
	"ddlgate/internal/plain"
	"ddlgate/parser"
	"ddlgate/rules"
)

var (
	githubLevels = map[rules.Severity]string{rules.Error: "error", rules.Warning: "warning", rules.Note: "notice"}

	githubMessage  = strings.NewReplacer("%", "%25", "\n", "%0A")
	githubProperty = strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C")
)

// writeGitHub writes workflow commands. GitHub shows only ten annotations of each level for a step,
// so the queue comes before the findings, and each message says in the log where it belongs.
func writeGitHub(w io.Writer, r *Report, options Options) error {
	out, paths := bufio.NewWriterSize(w, 64<<10), newPaths(options)
	var last []string
	for _, m := range r.remarks() {
		var at githubPlace
		if s := m.statement; s != nil {
			at = githubPlaceOf(paths, s.Step.Written().File, s.Step.Written().Statement.Span)
		}
		if m.routine || m.statement != nil && m.severity == rules.Note {
			last = append(last, plain.Block(at.label()+m.text))
		} else {
			at.annotate(out, m.severity, m.kind, m.text)
		}
	}
	for i := range r.Findings {
		paths.of(r.Findings[i].File) // from here on they are only read
	}
	const batchSize = 128
	parallel.Pipeline(len(r.Findings), batchSize, func(from, to int) *bytes.Buffer {
		text := bytes.NewBuffer(make([]byte, 0, 400*(to-from)))
		for _, f := range r.Findings[from:to] {
			githubPlaceOf(paths, f.File, f.Span).annotate(text, f.Severity, f.Rule, explanation(f, options.Verbose))
		}
		return text
	}, func(_, _ int, text *bytes.Buffer) {
		_, _ = text.WriteTo(out) // a failed write shows in Flush
	})
	for _, line := range append(last, r.summary()) {
		fmt.Fprintln(out, line)
	}
	return out.Flush()
}

// githubPlace is where an annotation belongs. The zero value is the whole run.
type githubPlace struct {
	path string
	region
}

func githubPlaceOf(paths paths, file *parser.File, span parser.Span) githubPlace {
	return githubPlace{plain.Line(paths.of(file)), regionOf(file, span)}
}

func (p githubPlace) label() string {
	if p.StartLine == 0 {
		return ""
	}
	return p.path + ":" + strconv.Itoa(p.StartLine) + ":" + strconv.Itoa(p.StartColumn) + ": "
}

// annotate writes piece by piece, since a large report spends much of its time here. A failed write shows in Flush.
func (p githubPlace) annotate(w io.StringWriter, severity rules.Severity, title, text string) {
	write := func(pieces ...string) {
		for _, piece := range pieces {
			_, _ = w.WriteString(piece)
		}
	}
	write("::", githubLevels[severity], " ")
	if p.StartLine > 0 {
		write("file=", githubProperty.Replace(p.path), ",line=", strconv.Itoa(p.StartLine), ",endLine=", strconv.Itoa(p.EndLine), ",")
	}
	// GitHub takes columns only within one line.
	if p.StartLine > 0 && p.StartLine == p.EndLine {
		write("col=", strconv.Itoa(p.StartColumn), ",endColumn=", strconv.Itoa(max(p.EndColumn-1, p.StartColumn)), ",")
	}
	write("title=ddlgate ", githubProperty.Replace(title), "::", githubMessage.Replace(p.label()), githubMessage.Replace(text), "\n")
}
