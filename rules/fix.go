package rules

import (
	"cmp"
	"sort"
	"strings"

	"ddlgate/parser"
)

// fix returns the edits, unless the statement's text is not plainly its own to change.
func (p *pass) fix(edits ...Edit) []Edit {
	st, source := p.Statement, p.File.Source
	first := source[st.Span.Start] | 0x20
	// A placeholder that is empty here lies outside every span, and may hold a clause elsewhere.
	trailed := p.templated(parser.Span{Start: st.Span.End, End: len(source) - len(strings.TrimLeft(source[st.Span.End:], blanks)) + 1})
	hiddenSettings := len(st.Settings) > 0 && !strings.Contains(strings.ToUpper(source[st.BodyEnd:max(st.BodyEnd, st.Span.End)]), "SETTINGS")
	if st.Fault != nil || p.Replaces != nil || first < 'a' || first > 'z' || trailed || hiddenSettings {
		return nil
	}
	for _, e := range edits {
		touched := e.Span
		if e.Span.Start > st.Span.Start && e.Span.End < st.BodyEnd {
			touched.Start = len(strings.TrimRight(source[:e.Span.Start], blanks)) - 1
		}
		if p.templated(touched) {
			return nil
		}
	}
	return edits
}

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
	end, closed := span.End, false
	for t := range parser.Tokens(source[span.End:]) {
		sameLine := !strings.Contains(source[span.End:span.End+t.Span.Start], "\n")
		switch {
		case sameLine && t.Is(";") && !closed, sameLine && t.Kind == parser.TokenComment && !strings.HasPrefix(t.Text, "/*"):
			end, closed = span.End+t.Span.Start+len(strings.TrimRight(t.Text, "\r\n")), closed || t.Is(";")
			continue
		case sameLine, t.Is(";") && !closed:
			return append(edits, insert(span.End, ";"+gap+strings.TrimSuffix(after, ";"))), true
		}
		break
	}
	if !closed {
		edits = append(edits, insert(span.End, ";"))
	}
	return append(edits, insert(end, gap+after)), true
}

// ownStart returns where the statement starts, counting the ignore comments above it.
func (p *pass) ownStart() int {
	start := p.Statement.Span.Start
	for _, c := range p.layout().comments[p.Statement] {
		if c.Span.End <= start && c.Span.Start >= p.markAbove().Span.End {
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
	marks []parser.Remark
	// firstSplit is the first mark that only divides statements, if there is one.
	firstSplit string
	comments   map[*parser.Statement][]parser.Comment
}

// markAbove returns the last mark before the statement, or none.
func (p *pass) markAbove() parser.Remark {
	marks := p.layout().marks
	if i := sort.Search(len(marks), func(i int) bool { return marks[i].Span.Start >= p.Statement.Span.Start }); i > 0 {
		return marks[i-1]
	}
	return parser.Remark{}
}

// markWords gives a mark's first two words, in lower case.
func markWords(mark string) []string {
	return append(strings.Fields(strings.ToLower(strings.TrimPrefix(mark, "--"))), "", "")[:2]
}

func (p *pass) layout() *layout {
	if p.lastFixed != nil && p.lastFixed.file == p.File {
		return p.lastFixed
	}
	l := &layout{file: p.File, comments: map[*parser.Statement][]parser.Comment{}}
	for _, r := range p.File.Remarks {
		if !r.Mark {
			continue
		}
		if l.marks = append(l.marks, r); l.firstSplit == "" && strings.HasSuffix(markWords(r.Text)[0], ":split") {
			l.firstSplit = r.Text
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
	last := cmp.Or(p.markAbove().Text, p.layout().firstSplit)
	switch words := markWords(last); {
	case words[1] == "statementbegin":
		return "\n-- " + words[0] + " StatementEnd\n" + last, true
	case words[0] == "migrate:up":
		return "\n-- migrate:down\n\n" + last, true
	case strings.HasSuffix(words[0], ":split"):
		return "\n" + last, true
	}
	options := strings.ToLower(last)
	return "", !strings.Contains(options, "splitstatements:false") && !strings.Contains(options, "enddelimiter:")
}
