package parser

import (
	"fmt"
	"regexp"
	"strings"
)

// splitter cuts a file's text into statements and follows its migration marks.
type splitter struct {
	lexer
	opts Options

	statements []*Statement
	comments   []Comment
	unfilled   []Placeholder

	tokens   []token
	rollback bool
	section  mark
	// pending is the mark that ended the last statement. It applies from the next one.
	pending *mark
}

func split(text *filled, opts Options, rollback bool) *splitter {
	s := &splitter{lexer: lexer{filled: text}, opts: opts, tokens: make([]token, 0, min(len(text.text)/4+1, 256))}
	for s.at < len(s.text) {
		if m := s.pending; m != nil {
			if m.direction != 0 {
				s.section.direction = m.direction
			}
			if m.changeset != "" {
				s.section.changeset, s.section.delimiter = m.changeset, m.delimiter
			}
			s.pending = nil
		}
		s.rollback = rollback || s.section.direction < 0
		if oversized := s.gather(); oversized {
			s.add(s.tokens[:1], &Statement{Kind: Unparsed, Fault: &Fault{
				Message: fmt.Sprintf("the statement is over the size limit of %d MiB", maxStatementSize>>20),
				Span:    s.span(int(s.tokens[0].start), int(s.tokens[0].end)),
			}})
			continue
		}
		for rest := s.tokens; len(rest) > 0; {
			rest = s.statement(rest)
		}
	}
	return s
}

func (s *splitter) skipped() bool { return s.rollback && !s.opts.Rollbacks }

// gather reads the tokens up to the next semicolon or mark.
func (s *splitter) gather() (oversized bool) {
	s.tokens = s.tokens[:0]
	for {
		t := s.next()
		switch {
		case t.kind == tokenEnd, t.kind == tokenSymbol && s.text[t.start] == ';', s.delimiter(t):
			return oversized
		case t.kind == tokenComment:
			if s.comment(t) {
				return oversized
			}
		case len(s.tokens) > 0 && t.end-s.tokens[0].start > maxStatementSize:
			oversized = true
		default:
			s.tokens = append(s.tokens, t)
			if s.inlineData() {
				return s.at-int(s.tokens[0].start) > maxStatementSize
			}
		}
	}
}

// delimiter skips a Liquibase endDelimiter that stands on a line of its own.
func (s *splitter) delimiter(t token) bool {
	if s.section.delimiter == "" || !t.lineStart {
		return false
	}
	line, _, _ := strings.Cut(s.text[t.start:], "\n")
	if !strings.EqualFold(strings.TrimSpace(line), s.section.delimiter) {
		return false
	}
	s.at = int(t.start) + len(line)
	return true
}

// comment reports whether the comment is a mark.
func (s *splitter) comment(t token) bool {
	text := s.text[t.start:t.end]
	if rest, ok := strings.CutPrefix(strings.TrimLeft(text, "-#/* \t"), "ddlgate:"); ok && !s.skipped() {
		rest = strings.TrimSpace(strings.TrimSuffix(rest, "*/"))
		end := int(t.start) + len(strings.TrimRight(text, " \t\r"))
		s.comments = append(s.comments, Comment{rest, s.span(int(t.start), end)})
	}
	if s.opts.Verbatim || !t.lineStart {
		return false
	}
	m, ok := readMark(text)
	if ok {
		s.pending = &m
	}
	return ok
}

// endOfData is a blank line, as in clickhouse-client, or a semicolon at the end of a line.
var endOfData = regexp.MustCompile(`\n\r?\n|;[ \t\r]*(\n|$)`)

// inlineData makes one token of the rows after INSERT ... FORMAT CSV, which are not SQL.
func (s *splitter) inlineData() bool {
	n := len(s.tokens)
	if n < 5 || s.tokens[n-1].kind != tokenWord || s.tokens[n-2].end-s.tokens[n-2].start != int32(len("FORMAT")) {
		return false
	}
	c := cursor{filled: s.filled, tokens: s.tokens}
	if !c.matches(0, "INSERT INTO") || !c.matches(n-2, "FORMAT") || c.matches(n-1, "VALUES") || c.expectsOperand(n-3) {
		return false
	}
	depth := 0
	for i := range n {
		depth += c.bracket(i)
		if depth == 0 && c.matches(i, "SELECT") && !strings.Contains(strings.ToLower(s.text[s.tokens[0].start:s.at]), "input(") {
			return false
		}
	}
	if depth != 0 {
		return false
	}
	end := len(s.text)
	if m := endOfData.FindStringIndex(s.text[s.at:]); m != nil {
		end = s.at + m[0]
	}
	s.tokens = append(s.tokens, token{start: int32(s.at), end: int32(end), kind: tokenData})
	s.at = end
	return true
}

// statement reads the first statement of tokens, and returns the tokens after it.
func (s *splitter) statement(tokens []token) []token {
	st, used, faultAt := parse(s.filled, tokens)
	if st.Fault == nil {
		s.add(tokens[:used], st)
		return tokens[used:]
	}
	if resume, ok := s.strayQuote(tokens, faultAt); ok {
		t := tokens[resume.token]
		st.Fault = &Fault{"this quote or comment is never closed", s.span(int(t.start), int(t.start)+1)}
		tokens[resume.token].end = int32(resume.end)
		s.add(tokens[:resume.token+1], st)
		s.at, s.pending = resume.end, nil
		s.forgetCommentsAfter(resume.end)
		return nil
	}
	c := cursor{filled: s.filled, tokens: tokens}
	cut := c.nextStatement(faultAt)
	if cut < len(tokens) {
		if whole, _, _ := parse(s.filled, tokens[:cut]); whole.Fault == nil {
			st = whole
			st.Fault = &Fault{"a semicolon is missing before this statement", c.spanOf(cut, cut+1)}
		}
	}
	s.add(tokens[:cut], st)
	return tokens[cut:]
}

// swallowed finds a statement or a mark inside what was read as a string.
var swallowed = regexp.MustCompile(`(?i);\s*(?:--[^\n]*\n\s*)*` + `(?:ALTER|CREATE|DROP|DELETE|UPDATE|INSERT|TRUNCATE|OPTIMIZE|` +
	`RENAME|EXCHANGE|DETACH|ATTACH|REPLACE|SYSTEM|SET|USE|SELECT|GRANT)\s|\n--\s*(?:\+goose|migrate:|changeset)`)

type resumption struct{ token, end int }

// strayQuote looks for the quote that was left open, since it turns the statements after it inside out.
func (s *splitter) strayQuote(tokens []token, faultAt int) (resumption, bool) {
	for i, t := range tokens {
		suspect := (t.kind == tokenString || t.kind == tokenName) && i <= faultAt
		if !suspect && t.kind != tokenUnclosed {
			continue
		}
		// A real string may hold statements too. A false one ends right before the fault.
		if suspect && i < faultAt-1 && !endsUnclosed(tokens) {
			continue
		}
		if m := swallowed.FindStringIndex(s.text[t.start:t.end]); m != nil {
			return resumption{i, int(t.start) + m[0]}, true
		}
	}
	return resumption{}, false
}

func endsUnclosed(tokens []token) bool { return tokens[len(tokens)-1].kind == tokenUnclosed }

func (s *splitter) forgetCommentsAfter(offset int) {
	from := s.span(offset, offset).Start
	for len(s.comments) > 0 && s.comments[len(s.comments)-1].Span.Start >= from {
		s.comments = s.comments[:len(s.comments)-1]
	}
}

func (s *splitter) add(tokens []token, st *Statement) {
	if s.skipped() {
		return
	}
	start, end := int(tokens[0].start), int(tokens[len(tokens)-1].end)
	if st.SQL == "" {
		st.SQL, st.Span = s.text[start:end], s.span(start, end)
	}
	st.Rollback, st.Changeset = s.rollback, s.section.changeset
	for _, h := range s.holesIn(start, end) {
		s.unfilled = append(s.unfilled, Placeholder{h.name, s.span(h.start, h.end)})
	}
	s.statements = append(s.statements, st)
}
