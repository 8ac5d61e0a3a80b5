package client

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"ddlgate/internal/classify"
	"ddlgate/internal/gate"
	"ddlgate/parser"
)

// maxInput is the longest text that a server takes in one packet.
const maxInput = 1 << 30

const largeRowsAdvice = `give the rows apart from the statement, as in --query "INSERT INTO t FORMAT CSV" < rows.csv`

// script is all the statements of one run, or of one entry at the prompt.
type script struct {
	name, text string
	file       *parser.File
	// largeRows has the rows of large INSERTs, by the stub that stands for them in text.
	largeRows map[string]string
}

// readInput joins the queries or the files, or else reads standard input.
func (c *client) readInput() (name, text string, err error) {
	if len(c.args.queries) > 0 {
		return "<query>", joinTexts(c.args.queries), nil
	}
	files, texts := c.args.files, []string{}
	if len(files) == 0 {
		files = []string{"-"}
	}
	for _, path := range files {
		text, err := c.readFile(path)
		if err != nil {
			return "", "", err
		}
		texts = append(texts, text)
	}
	if name = strings.Join(files, "+"); name == "-" {
		name = "<stdin>"
	}
	return name, joinTexts(texts), nil
}

// joinTexts keeps each text's last statement from running on into the next text. The blank line ends an INSERT's rows.
func joinTexts(texts []string) string {
	joined := texts[0]
	for _, text := range texts[1:] {
		joined += "\n\n;\n" + strings.TrimPrefix(text, "\ufeff")
	}
	if strings.Contains(joined, "\r") && !strings.Contains(joined, "\n") && utf8.ValidString(joined) {
		joined += "\n" // or the parser would take each for a line end, also inside a string
	}
	return joined
}

func (c *client) readFile(path string) (_ string, err error) {
	file := c.Stdin
	if path == "-" {
		c.stdinRead = true
	} else if file, err = os.Open(path); err != nil {
		return "", fmt.Errorf("--queries-file: %w", err)
	} else {
		defer file.Close()
	}
	var text strings.Builder
	if n, err := io.Copy(&text, io.LimitReader(file, maxInput+1)); err != nil {
		return "", fmt.Errorf("cannot read the statements: %w", err)
	} else if n > maxInput {
		return "", fmt.Errorf("%s holds over 1 GiB; %s", file.Name(), largeRowsAdvice)
	}
	return text.String(), nil
}

// parse reads a text as the gate will, with its parameters filled.
func (c *client) parse(name, text string) (*script, error) {
	s := &script{name: name}
	s.text, s.largeRows = setRowsAside(text)
	var err error
	if s.file, err = gate.ParseText(c.gateOptions(s)); err != nil {
		return nil, err
	}
	if filled := fillParameters(s.file, c.parameters, c.old()); filled != s.file.Source {
		s.text = filled
		if s.file, err = gate.ParseText(c.gateOptions(s)); err != nil {
			return nil, err
		}
	}
	if len(s.file.Unfilled) > 0 {
		return nil, fmt.Errorf("%s has no value; give it with --var", s.file.Unfilled[0].Name)
	}
	stubs := 0
	for _, st := range s.file.Statements {
		if st.Fault != nil && st.Fault.Code == parser.FaultTooLarge {
			return nil, fmt.Errorf("%s: %s, so nothing was run; for an INSERT, %s", s.place(st), st.Fault.Message, largeRowsAdvice)
		}
		if _, start := rowsOf(st); s.largeRows[strings.TrimSpace(st.SQL[start:])] != "" && start > 0 && !isGated(st) {
			stubs++
		}
	}
	if stubs != len(s.largeRows) {
		return nil, errors.New("cannot tell where the rows of a large INSERT end, so nothing was run; " + largeRowsAdvice)
	}
	return s, nil
}

// part returns the statements between two offsets as a script, with their line numbers kept.
func (c *client) part(s *script, from, to int) (_ *script, err error) {
	skippedLines := strings.Repeat("\n", strings.Count(s.file.Source[:from], "\n"))
	part := &script{name: s.name, text: skippedLines + s.file.Source[from:to], largeRows: s.largeRows}
	part.file, err = gate.ParseText(c.gateOptions(part))
	return part, err
}

func (s *script) place(st *parser.Statement) string {
	line, _ := s.file.Position(st.Span.Start)
	return fmt.Sprintf("%s:%d", s.name, line)
}

// sql returns what the server gets for a statement that passes through.
func (s *script) sql(st *parser.Statement) string {
	format, start := rowsOf(st)
	if format == "" {
		return strings.TrimSuffix(st.SQL, `\G`)
	}
	rows := cmp.Or(s.largeRows[strings.TrimSpace(st.SQL[start:])], st.SQL[start:])
	if format != "values" && strings.TrimSpace(rows) != "" && !strings.HasSuffix(rows, "\n") {
		return st.SQL[:start] + rows + "\n" // or an empty last field would be missed
	}
	return st.SQL[:start] + rows
}

// isGated reports whether the gate judges a statement: whether it is DDL, may be, or enters the queue.
func isGated(st *parser.Statement) bool {
	return !gate.Passes(st) && (st.Fault != nil || !classify.ChangesSession(st))
}

// setRowsAside takes the rows out of the INSERTs of a text that is too large for the parser.
// They go back into the same statement, of which a server never runs more than the one.
func setRowsAside(text string) (string, map[string]string) {
	const large, largeInsert = 8 << 20, 1 << 12
	if len(text) < large {
		return text, nil
	}
	var out strings.Builder
	largeRows := map[string]string{}
	for text != "" {
		line, _, _ := strings.Cut(text, "\n")
		taken := min(len(line)+1, len(text))
		if format, start := findRows(text, line); format != "" {
			end := start + rowsLength(text[start:], format)
			if taken = end; end-start > largeInsert {
				stub := fmt.Sprintf("(ddlgate_rows_%d)", len(largeRows))
				largeRows[stub] = text[start:end]
				out.WriteString(text[:start] + " " + stub)
				text = text[end:]
				continue
			}
		}
		out.WriteString(text[:taken])
		text = text[taken:]
	}
	return out.String(), largeRows
}

// findRows is rowsOf for an INSERT without a query that begins on a text's first line. It reads no row.
func findRows(text, line string) (format string, start int) {
	const longestHead = 1 << 18 // more than the server takes of a statement before its rows
	if first := slices.Collect(parser.Tokens(line[:min(len(line), 100)])); len(first) == 0 || !first[0].Is("INSERT") {
		return "", 0
	}
	var previous parser.Token
	for t := range code(text[:min(len(text), longestHead)]) {
		if t.Is(";") || t.Is("SELECT") {
			break
		}
		if t.Is("VALUES") || previous.Is("FORMAT") {
			// Only the parser can tell the keyword from a table or a column of that name.
			if st := parser.ParseSQL(text[:t.Span.End]).Statements[0]; st.Rows != nil && st.Fault == nil {
				return st.Rows.Format, t.Span.End
			}
		}
		previous = t
	}
	return "", 0
}

// rowsLength finds the semicolon after Values, and the blank line after any other format.
func rowsLength(text, format string) int {
	if format != "values" {
		rows, _, _ := strings.Cut(text, "\n\n")
		return len(rows)
	}
	if end := firstSemicolon(text); end >= 0 {
		return end
	}
	return len(text)
}
