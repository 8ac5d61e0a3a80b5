package parser

import (
	"unicode/utf8"

	"ddlgate/internal/lazy"
)

// This file recovers from a quote or comment that was left open, which turns the statements after it inside out.

// swallowed finds a statement or a mark inside what was read as a string.
var swallowed = lazy.Regexp(`(?i);\s*(?:(?:--|//|#)[^\n]*\n\s*|/\*[^*]*\*/\s*)*` +
	`(?:ALTER|CREATE|DROP|UNDROP|DELETE|UPDATE|INSERT|TRUNCATE|OPTIMIZE|RENAME|EXCHANGE|DETACH|ATTACH|REPLACE|SYSTEM|KILL|` +
	`SET|USE|SELECT|WITH|SHOW|GRANT|REVOKE|BACKUP|RESTORE)\s|\n--\s*(?:\+goose|migrate:|changeset)`)

// strayQuote looks among the first n tokens for the one left open. If it finds one,
// it adds the broken statement and moves the lexer back to that statement's real end.
func (s *splitter) strayQuote(tokens []token, n, faultAt int) bool {
	insideOut := faultAt >= 0 && tokens[len(tokens)-1].kind == tokenUnclosed
	for i, t := range tokens[:n] {
		if t.kind != tokenString && t.kind != tokenName && t.kind != tokenUnclosed {
			continue
		}
		// A real string may hold statements too. A false one ends at the fault, or in the middle of a word.
		midWord := int(t.end) < len(s.text) && isWordByte(s.text[t.end])
		if !insideOut && !midWord && i != faultAt && i != faultAt-1 {
			continue
		}
		m := swallowed().FindStringIndex(s.text[t.start:t.end])
		if m == nil {
			continue
		}
		end := int(t.start) + m[0]
		if !s.rewind(end) {
			return false
		}
		tokens[i].end = int32(end)
		_, size := utf8.DecodeRuneInString(s.text[t.start:])
		s.add(tokens[:i+1], &Statement{Kind: Unparsed, Fault: &Fault{neverClosed, s.span(int(t.start), int(t.start)+size), FaultUnclosed}})
		s.pending = nil
		for from := s.span(end, end).Start; len(s.comments) > 0 && s.comments[len(s.comments)-1].Span.Start >= from; {
			s.comments = s.comments[:len(s.comments)-1]
		}
		return true
	}
	return false
}
