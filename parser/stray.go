package parser

import (
	"strings"
	"unicode/utf8"
)

// This file recovers from a quote or comment that was left open, which turns the statements after it inside out.

var swallowedWords = wordSet(`alter create drop undrop delete update insert truncate optimize rename exchange detach attach replace
	system kill set use select with show grant revoke backup restore`)

// swallowed returns the end of a statement inside what was read as a string, or -1. Another statement follows it, or a mark.
func swallowed(text string) int {
	const lookAhead = 1024
	for i := range len(text) {
		if text[i] != ';' && text[i] != '\n' {
			continue
		}
		next := text[i+1 : min(len(text), i+lookAhead)]
		if text[i] == '\n' {
			line, _, _ := strings.Cut(next, "\n")
			if _, isMark := readMark(line); isMark {
				return i
			}
			continue
		}
		for t := range Tokens(next) {
			if t.Kind == TokenWord && swallowedWords[strings.ToLower(t.Text)] && strings.IndexAny(next[t.Span.End:], " \t\r\n") == 0 {
				return i
			} else if t.Kind != TokenComment {
				break
			}
		}
	}
	return -1
}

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
		end := int(t.start) + swallowed(s.text[t.start:t.end])
		if end < int(t.start) {
			continue
		}
		if !s.rewind(end) {
			return false
		}
		tokens[i].end = int32(end)
		_, size := utf8.DecodeRuneInString(s.text[t.start:])
		s.add(tokens[:i+1], &Statement{Kind: Unparsed, Fault: &Fault{neverClosed, s.span(int(t.start), int(t.start)+size), FaultUnclosed}})
		s.pending = nil
		from := s.span(end, end).Start
		for len(s.comments) > 0 && s.comments[len(s.comments)-1].Span.Start >= from {
			s.comments = s.comments[:len(s.comments)-1]
		}
		for len(s.remarks) > 0 && s.remarks[len(s.remarks)-1].Span.Start >= from {
			s.remarks = s.remarks[:len(s.remarks)-1]
		}
		return true
	}
	return false
}
