package rules

import (
	"regexp"
	"slices"
	"strings"

	"ddlgate/parser"
)

// fix returns the edits, unless the statement's text is not plainly its own to change.
func (p *pass) fix(edits ...Edit) []Edit {
	st, source := p.Statement, p.File.Source
	first := source[st.Span.Start] | 0x20
	inTemplate := strings.HasPrefix(strings.TrimLeft(source[st.Span.End:], " \t\r\n"), "{{")
	if st.Fault != nil || p.Replaces != nil || first < 'a' || first > 'z' || inTemplate {
		return nil
	}
	for _, e := range edits {
		// A placeholder is kept, whatever it was filled with.
		if strings.ContainsAny(p.File.Text(e.Span), "${?") {
			return nil
		}
	}
	return edits
}

var (
	restOfLine = regexp.MustCompile(`^([ \t]*;?)[ \t]*((?:--|# |//)[^\r\n]*)?(?:\r?\n|$)`)
	marks      = regexp.MustCompile(`(?im)^[ \t]*--[ \t]*(\+goose[ \t]+statement(?:begin|end)|migrate:(?:up|down)|(?:migration|bun):split|changeset\b)[^\r\n]*`)
)

// surround returns the edits that put statements before and after this one.
// It returns none where the file's tool could not run them.
func (p *pass) surround(before, after string) ([]Edit, bool) {
	source, span := p.File.Source, p.Statement.Span
	divider, ok := p.divider()
	if !ok || p.Statement.Rollback || p.inParallel() {
		return nil, false
	}
	newline := "\n"
	if strings.Contains(source, "\r\n") {
		newline = "\r\n"
	}
	line := source[strings.LastIndexByte(source[:span.Start], '\n')+1 : span.Start]
	gap := strings.ReplaceAll(divider, "\n", newline) + newline + line[:len(line)-len(strings.TrimLeft(line, " \t"))]

	var edits []Edit
	if before != "" {
		edits = append(edits, insert(p.ownStart(), before+gap))
	}
	// A trailing comment stays with its statement.
	m := restOfLine.FindStringSubmatch(source[span.End:])
	if m == nil || !strings.Contains(m[1], ";") && strings.HasPrefix(strings.TrimSpace(source[span.End+len(m[0]):]), ";") {
		return append(edits, insert(span.End, ";"+gap+strings.TrimSuffix(after, ";"))), true
	}
	if !strings.Contains(m[1], ";") {
		edits = append(edits, insert(span.End, ";"))
	}
	return append(edits, insert(span.End+len(strings.TrimRight(m[0], "\r\n")), gap+after)), true
}

// ownStart returns where the statement starts, counting the ignore comments right above it.
func (p *pass) ownStart() int {
	start := p.Statement.Span.Start
	for _, c := range slices.Backward(p.File.Comments) {
		if c.Span.End <= start && strings.TrimSpace(p.File.Source[c.Span.End:start]) == "" && coveredStatement(p.File, c.Span) == p.Statement {
			start = c.Span.Start
		}
	}
	return start
}

func (p *pass) inParallel() bool {
	source, span := p.File.Source, p.Statement.Span
	next, previous := strings.TrimSpace(source[span.End:]), strings.TrimSpace(source[:span.Start])
	return strings.EqualFold(next[:min(len(next), len("PARALLEL"))], "PARALLEL") ||
		strings.EqualFold(previous[max(len(previous)-len("PARALLEL WITH"), 0):], "PARALLEL WITH")
}

// divider returns the marks that must stand between two statements here.
// Several tools send a whole block as one query, and ClickHouse takes one statement a query.
func (p *pass) divider() (string, bool) {
	var last, kind string
	for _, m := range marks.FindAllStringSubmatchIndex(p.File.Source, -1) {
		found := strings.ToLower(p.File.Text(parser.Span{Start: m[2], End: m[3]}))
		if m[0] < p.Statement.Span.Start || last == "" && strings.HasSuffix(found, ":split") {
			last, kind = strings.TrimSpace(p.File.Source[m[0]:m[1]]), found
		}
	}
	switch {
	case strings.HasSuffix(kind, "statementbegin"):
		return "\n-- +goose StatementEnd\n" + last, true
	case kind == "migrate:up":
		return "\n-- migrate:down\n\n" + last, true
	case strings.HasSuffix(kind, ":split"):
		return "\n" + last, true
	}
	options := strings.ToLower(last)
	return "", !strings.Contains(options, "splitstatements:false") && !strings.Contains(options, "enddelimiter:")
}
