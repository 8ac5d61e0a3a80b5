package rules

import (
	"sort"
	"strings"

	"ddlgate/internal/lazy"
	"ddlgate/parser"
)

// fix returns the edits, unless the statement's text is not plainly its own to change.
func (p *pass) fix(edits ...Edit) []Edit {
	st, source := p.Statement, p.File.Source
	first := source[st.Span.Start] | 0x20
	// A placeholder that is empty here lies outside every span, and may hold a clause elsewhere.
	trailed := placeholderStart().MatchString(source[st.Span.End:min(st.Span.End+maxAdviceBytes, len(source))])
	hiddenSettings := len(st.Settings) > 0 && !strings.Contains(strings.ToUpper(source[st.BodyEnd:max(st.BodyEnd, st.Span.End)]), "SETTINGS")
	if st.Fault != nil || p.Replaces != nil || first < 'a' || first > 'z' || trailed || hiddenSettings {
		return nil
	}
	for _, e := range edits {
		inside := e.Span.Start > st.Span.Start && e.Span.End < st.BodyEnd
		if hasPlaceholder(p.File.Text(e.Span)) || inside && placeholderEnd().MatchString(source[max(st.Span.Start, e.Span.Start-maxAdviceBytes):e.Span.Start]) {
			return nil
		}
	}
	return edits
}

var (
	restOfLine = lazy.Regexp(`^([ \t]*;?)[ \t]*((?:--|# |//)[^\r\n]*)?(?:\r?\n|$)`)
	marks      = lazy.Regexp(`(?im)^[ \t]*--[ \t]*(\+goose[ \t]+statement(?:begin|end)|migrate:(?:up|down)|(?:migration|bun):split|changeset\b)[^\r\n]*`)
)

// surround returns the edits that put statements before and after this one.
// It returns none where the file's tool could not run them.
func (p *pass) surround(before, after string) ([]Edit, bool) {
	source, span := p.File.Source, p.Statement.Span
	divider, ok := p.divider()
	_, copied := p.rawTarget()
	if !ok || p.Statement.Rollback || p.inParallel() || !copied && hasPlaceholder(p.head()) {
		return nil, false
	}
	newline := "\n"
	if end := p.File.Line(0).End; end > 0 && end < len(source) && source[end-1] == '\r' {
		newline = "\r\n"
	}
	line := source[p.File.Line(span.Start).Start:span.Start]
	gap := strings.ReplaceAll(divider, "\n", newline) + newline + line[:len(line)-len(strings.TrimLeft(line, " \t"))]

	var edits []Edit
	if before != "" {
		edits = append(edits, insert(p.ownStart(), before+gap))
	}
	// A trailing comment stays with its statement.
	m := restOfLine().FindStringSubmatch(source[span.End:])
	if m == nil || !strings.Contains(m[1], ";") && strings.HasPrefix(strings.TrimSpace(source[span.End+len(m[0]):]), ";") {
		return append(edits, insert(span.End, ";"+gap+strings.TrimSuffix(after, ";"))), true
	}
	if !strings.Contains(m[1], ";") {
		edits = append(edits, insert(span.End, ";"))
	}
	return append(edits, insert(span.End+len(strings.TrimRight(m[0], "\r\n")), gap+after)), true
}

// ownStart returns where the statement starts, counting the ignore comments above it.
func (p *pass) ownStart() int {
	start := p.Statement.Span.Start
	for _, c := range p.layout().comments[p.Statement] {
		if c.Span.End <= start && !marks().MatchString(p.File.Source[c.Span.End:start]) {
			return c.Span.Start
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

// layout is where a file has its migration marks, and its comments to ddlgate.
type layout struct {
	file  *parser.File
	marks []mark
	// firstSplit is the first mark that only divides statements, if there is one.
	firstSplit mark
	comments   map[*parser.Statement][]parser.Comment
}

type mark struct {
	start      int
	line, kind string
}

func (p *pass) layout() *layout {
	if p.lastFixed != nil && p.lastFixed.file == p.File {
		return p.lastFixed
	}
	l, source := &layout{file: p.File, comments: map[*parser.Statement][]parser.Comment{}}, p.File.Source
	for _, m := range marks().FindAllStringSubmatchIndex(source, -1) {
		found := mark{m[0], strings.TrimSpace(source[m[0]:m[1]]), strings.ToLower(source[m[2]:m[3]])}
		if l.marks = append(l.marks, found); l.firstSplit.kind == "" && strings.HasSuffix(found.kind, ":split") {
			l.firstSplit = found
		}
	}
	for _, c := range p.File.Comments {
		st := coveredStatement(p.File, c.Span)
		l.comments[st] = append(l.comments[st], c)
	}
	p.lastFixed = l
	return l
}

// divider returns the marks that must stand between two statements here.
// Several tools send a whole block as one query, and ClickHouse takes one statement a query.
func (p *pass) divider() (string, bool) {
	l := p.layout()
	mark := l.firstSplit
	if i := sort.Search(len(l.marks), func(i int) bool { return l.marks[i].start >= p.Statement.Span.Start }); i > 0 {
		mark = l.marks[i-1]
	}
	last, kind := mark.line, mark.kind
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
