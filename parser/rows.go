package parser

import "strings"

// This file makes one token of the rows after INSERT ... FORMAT CSV, which are not SQL.

// insertHead is what has been read of an INSERT so far.
type insertHead struct {
	open, selects, input bool
	depth                int
}

// seesRows follows the last token read, and reports whether rows come after it.
func (s *splitter) seesRows() bool {
	c, last, head := cursor{filled: s.filled, tokens: s.tokens}, len(s.tokens)-1, &s.insert
	switch {
	case last > 0 && c.matches(last-1, "INSERT INTO"):
		*head = insertHead{open: true}
	case !head.open:
	case c.matches(last-1, "INPUT ("):
		head.input = true
		head.depth++
	case c.kindOf(last) == tokenSymbol:
		head.depth += c.bracket(last)
	case head.depth != 0:
	case c.matches(last, "SELECT"):
		head.selects = true
	case c.matches(last, "VALUES") && !head.selects && !c.matchesAny(last-1, "INTO", "TABLE", "."):
		head.open = false
	case c.matches(last-1, "FORMAT") && c.kindOf(last) == tokenWord && !c.expectsOperand(last-2) && (head.input || !head.selects):
		head.open = false
		return !c.matches(last, "VALUES")
	}
	return false
}

// rows reads up to a blank line, as clickhouse-client does, or a semicolon that ends a line or stands
// before a statement. It returns false where only the next statement showed the end.
func (s *splitter) rows() (ended bool) {
	start, end := s.at, s.at
	for ; end < len(s.text); end++ {
		c := s.text[end]
		if c != ';' && c != '\n' {
			continue
		}
		next := s.text[end+1:]
		if c == ';' {
			next = strings.TrimLeft(next, " \t")
		}
		_, isMark := readMark(next[:min(len(next), 80)])
		if next == "" || next[0] == '\n' || next[0] == '\r' || isMark || c == ';' && strings.HasPrefix(next, "-- ") {
			ended = true
			break
		}
		if opensStatement(next) {
			ended = c == ';'
			break
		}
	}
	s.tokens = append(s.tokens, token{start: int32(start), end: int32(end), kind: tokenData})
	s.at = end
	return ended
}

// opensStatement asks for more evidence than in SQL, since rows may hold any words.
func opensStatement(text string) bool {
	text = strings.TrimLeft(text[:min(len(text), 120)], " ")
	if first := strings.IndexByte(text, ' '); first < len("SET") || first > len("TRUNCATE") || strings.ContainsAny(text[:first], ",\t{[\"") {
		return false
	}
	c := lex(text)
	return c.startsStatement(0) || c.matchesAny(0, "SET", "SYSTEM") && c.likelyStatement(0)
}
