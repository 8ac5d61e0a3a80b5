package parser

import (
	"cmp"
	"fmt"
	"sort"
	"strings"
)

// splitter cuts a file's text into statements and follows its migration marks.
type splitter struct {
	lexer
	opts    Options
	grammar grammar

	statements []*Statement
	comments   []Comment
	remarks    []Remark
	unfilled   []Placeholder

	tokens   []token
	insert   insertHead
	rollback bool
	section  mark
	// turns holds the source offsets at which the direction changes: down, up, down and so on.
	turns []int
	// pending is the mark that ended the last statement. It applies from the next one.
	pending *mark
	// tool is that of the first mark which has one, and hasUp says that a mark opened an up section.
	tool  Tool
	hasUp bool
}

// split returns a splitter that lasts until the next call.
func split(room *scratch, text *filled, opts Options, rollback bool) *splitter {
	s := &room.splitter
	*s = splitter{lexer: lexer{filled: text}, opts: opts, tokens: room.tokens[:0], statements: room.statements[:0]}
	if opts.ReadOnly {
		s.grammar.types = room.types
	}
	for s.at < len(s.text) {
		if m := s.pending; m != nil {
			if m.direction != 0 {
				if (m.direction < 0) != (s.section.direction < 0) {
					s.turns = append(s.turns, s.span(s.at, s.at).Start)
				}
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
				Code:    FaultTooLarge,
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

// skips reports whether a source offset lies in a down section that is not read.
func (s *splitter) skips(offset int) bool {
	return !s.opts.Rollbacks && sort.SearchInts(s.turns, offset+1)%2 == 1
}

// gather reads the tokens up to the next semicolon or mark.
func (s *splitter) gather() (oversized bool) {
	s.tokens, s.insert = s.tokens[:0], insertHead{}
	for {
		t := s.next()
		switch {
		case t.kind == tokenEnd, t.kind == tokenSymbol && s.text[t.start] == ';', s.delimiter(t):
			return oversized
		case t.kind == tokenComment:
			if s.comment(t) {
				return oversized
			}
		case oversized:
		case len(s.tokens) > 0 && t.end-s.tokens[0].start > maxStatementSize, len(s.tokens) == manyTokens && s.runsOverLimit():
			oversized = true
		default:
			s.tokens = append(s.tokens, t)
			if s.seesRows() {
				ended := s.rows()
				if oversized = s.at-int(s.tokens[0].start) > maxStatementSize; ended || oversized {
					return oversized
				}
			}
		}
	}
}

// manyTokens is where a statement is worth measuring before more of it is stored.
const manyTokens = 1 << 18

// runsOverLimit looks ahead for the statement's end, and moves on to the limit if that comes first.
func (s *splitter) runsOverLimit() bool {
	ahead, limit := s.lexer, int(s.tokens[0].start)+maxStatementSize
	if limit >= len(s.text) || s.section.delimiter != "" {
		return false
	}
	for t := ahead.next(); ; t = ahead.next() {
		if t.kind == tokenEnd || t.kind == tokenComment || t.kind == tokenSymbol && s.text[t.start] == ';' {
			return false // a comment may be a mark
		}
		if int(t.end) > limit {
			s.at = int(t.start)
			return true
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
	text = strings.TrimRight(text, " \t\r\n")
	s.remarks = append(s.remarks, Remark{text, s.span(int(t.start), int(t.start)+len(text)), ok})
	if ok {
		s.pending, s.tool, s.hasUp = new(m), cmp.Or(s.tool, m.tool), s.hasUp || m.direction > 0
	}
	return ok
}

// statement reads the first statement of tokens, and returns the tokens after it.
func (s *splitter) statement(tokens []token) []token {
	st, used, faultAt := s.grammar.parse(s.filled, tokens)
	if st.Fault == nil {
		if s.strayQuote(tokens, used, -1) {
			return nil
		}
		s.add(tokens[:used], st)
		// Only PARALLEL WITH can be left over.
		return tokens[min(used+2, len(tokens)):]
	}
	c := cursor{filled: s.filled, tokens: tokens}
	cut := c.nextStatement(faultAt)
	if s.strayQuote(tokens, cut, faultAt) {
		return nil
	}
	if cut < len(tokens) {
		if whole, _, _ := s.grammar.parse(s.filled, tokens[:cut]); whole.Fault == nil {
			st = whole
			st.Fault = &Fault{"a semicolon is missing before this statement", c.spanOf(cut, cut+1), FaultSemicolon}
		} else if faultAt >= cut {
			st = whole
		}
	}
	if start := int(tokens[0].start); st.Kind == Unparsed && faultAt < cut {
		// The message may quote the token at fault.
		text, at := s.text[start:tokens[cut-1].end], int(tokens[faultAt].start)-start
		if tokens[faultAt].kind != tokenString && tokens[faultAt].kind != tokenUnclosed && Mask(text)[at] != text[at] {
			st.Fault.Message = "the fault is inside a secret; write each quote in it twice"
		}
	}
	s.add(tokens[:cut], st)
	return tokens[cut:]
}

func (s *splitter) add(tokens []token, st *Statement) {
	if s.skipped() {
		return
	}
	start, end := int(tokens[0].start), int(tokens[len(tokens)-1].end)
	st.SQL, st.Span = s.text[start:end], s.span(start, end)
	st.Rollback, st.Changeset = s.rollback, s.section.changeset
	if rows := st.Rows; rows != nil {
		rows.Clause, rows.Start = rows.Clause-start, rows.Start-start
		rows.Inline = rows.Start < len(st.SQL) && strings.TrimSpace(st.SQL[rows.Start:]) != ""
	}
	if st.Kind == Unparsed {
		st.Cluster, st.ClusterSpan = (&cursor{filled: s.filled, tokens: tokens}).findCluster()
	}
	for _, h := range s.holesIn(start, end) {
		s.unfilled = append(s.unfilled, Placeholder{h.name, s.span(h.start, h.end)})
	}
	s.statements = append(s.statements, st)
}

// findCluster finds ON CLUSTER in a statement that cannot be parsed. If that is let through, it still enters the queue.
func (c *cursor) findCluster() (string, Span) {
	for ; !c.done(); c.at++ {
		if from := c.at; c.accept("ON CLUSTER") {
			if name := c.nameOrString(""); name != "" {
				return name, c.since(from)
			}
		}
	}
	return "", Span{}
}
