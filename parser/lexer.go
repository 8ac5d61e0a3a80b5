package parser

import (
	"strings"
	"unicode/utf8"
)

type tokenKind uint8

const (
	tokenEnd tokenKind = iota
	tokenWord
	tokenName // quoted
	tokenString
	tokenNumber
	tokenSymbol
	tokenHole // an unfilled placeholder, or a name that holds one
	tokenComment
	tokenData     // the rows of an INSERT in a format other than Values
	tokenUnclosed // a string, name or comment that runs to the end of the text
	tokenInvalid
)

type token struct {
	start, end int32
	kind       tokenKind
	// lineStart says that only white space stands before the token on its line.
	lineStart bool
}

type lexer struct {
	*filled
	at int
	heredocs
	// noComments reads the inside of comments, whose marks are then symbols.
	noComments bool
	// rewound counts the bytes read twice.
	rewound int
}

// rewind moves back to an offset. It refuses once that would make reading more than linear.
func (l *lexer) rewind(to int) bool {
	if l.rewound += l.at - to; l.rewound > 8*l.at+1<<16 {
		return false
	}
	l.at = to
	return true
}

const minusSign = "−"

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isWordByte(c byte) bool { return wordBytes[c] }

var wordBytes = func() (table [256]bool) {
	for c := range byte(utf8.RuneSelf) {
		table[c] = 'a' <= c|0x20 && c|0x20 <= 'z' || isDigit(c) || c == '_' || c == '$'
	}
	return table
}()

// isWideSpace lists what the server skips beyond ASCII.
func isWideSpace(r rune) bool {
	switch r {
	case 0x85, 0xA0, 0x180E, 0x2028, 0x2029, 0x202F, 0x205F, 0x2060, 0x3000, 0xFEFF:
		return true
	}
	return 0x2000 <= r && r <= 0x200D
}

// skipSpace reports whether it passed the start of a line.
func (l *lexer) skipSpace() bool {
	lineStart := l.at == 0 || l.text[l.at-1] == '\n'
	for l.at < len(l.text) {
		c, size := l.text[l.at], 1
		switch {
		case c == '\n':
			lineStart = true
		case c == ' ' || '\t' <= c && c <= '\r':
		case c < utf8.RuneSelf:
			return lineStart
		default:
			var r rune
			if r, size = utf8.DecodeRuneInString(l.text[l.at:]); !isWideSpace(r) {
				return lineStart
			}
		}
		l.at += size
	}
	return lineStart
}

func (l *lexer) next() token {
	lineStart := l.skipSpace()
	start := l.at
	if start == len(l.text) {
		return token{int32(start), int32(start), tokenEnd, lineStart}
	}
	kind, n := l.scan(l.text[start:])
	l.at += n
	return token{int32(start), int32(l.at), kind, lineStart}
}

func (l *lexer) scan(s string) (tokenKind, int) {
	c := s[0]
	if c == ',' || c == '(' || c == ')' {
		return tokenSymbol, 1
	}
	if _, ok := l.holeAt(l.at); ok {
		return l.word()
	}
	switch {
	case isDigit(c):
		// Most of a huge statement is a list of whole numbers.
		if n := digits(s); n < len(s) && s[n] == ',' {
			return tokenNumber, n
		}
		return l.number(s)
	case c == '.' && len(s) > 1 && isDigit(s[1]) && !l.afterOperand():
		return l.number(s)
	case c == '$':
		if n := l.heredocLength(l.text, l.at); n > 0 {
			return tokenString, n
		}
		return l.word()
	case len(s) > 1 && s[1] == '\'' && (c|0x20 == 'x' || c|0x20 == 'b'):
		kind, n := quoted(s[1:], tokenString)
		return kind, n + 1
	case isWordByte(c):
		return l.word()
	case c == '\'':
		return quoted(s, tokenString)
	case c == '"' || c == '`':
		return quoted(s, tokenName)
	case c >= utf8.RuneSelf:
		return wide(s)
	case l.noComments:
		return symbol(s)
	}
	if n, closed := commentLength(s); !closed {
		return tokenUnclosed, n
	} else if n > 0 {
		return tokenComment, n
	}
	return symbol(s)
}

// afterOperand tells the dot of t.1 from that of .1.
func (l *lexer) afterOperand() bool {
	return l.at > 0 && (isWordByte(l.text[l.at-1]) || strings.IndexByte(")]`\"}", l.text[l.at-1]) >= 0)
}

func (l *lexer) holeAt(at int) (hole, bool) {
	if len(l.holes) > 0 && strings.IndexByte("${?<", l.text[at]) >= 0 {
		if found := l.holesIn(at, at+1); len(found) > 0 {
			return found[0], true
		}
	}
	return hole{}, false
}

// word joins placeholders to the name around them, as in ${PREFIX}_events.
func (l *lexer) word() (tokenKind, int) {
	kind, i := tokenWord, l.at
	for len(l.holes) == 0 && i < len(l.text) && isWordByte(l.text[i]) {
		i++
	}
	for i < len(l.text) {
		if h, ok := l.holeAt(i); ok {
			if i > l.at && standsForOnCluster(h.name) {
				break
			}
			kind, i = tokenHole, h.end
		} else if isWordByte(l.text[i]) {
			i++
		} else {
			break
		}
	}
	return kind, i - l.at
}

func standsForOnCluster(name string) bool {
	name = strings.ToLower(name)
	return strings.Contains(strings.ReplaceAll(name, "_", ""), "oncluster") ||
		strings.Contains(name, "cluster") && strings.Contains(name, "clause")
}

func (l *lexer) number(s string) (tokenKind, int) {
	alphabet, exponent, i := "0123456789_", byte('e'), 0
	if len(s) > 2 && s[0] == '0' && (s[1]|0x20 == 'x' || s[1]|0x20 == 'b') && strings.IndexByte(hexDigits, s[2]) >= 0 {
		alphabet, exponent, i = hexDigits+"_", 'p', 2
	}
	run := func() {
		for i < len(s) && strings.IndexByte(alphabet, s[i]) >= 0 {
			i++
		}
	}
	run()
	// In t.1.2 each number is an index of its own.
	if index := i > 0 && l.at > 0 && l.text[l.at-1] == '.'; !index && i < len(s) && s[i] == '.' {
		i++
		run()
	}
	if i+1 < len(s) && s[i]|0x20 == exponent {
		sign := len(s[i+1:]) - len(strings.TrimLeft(s[i+1:], "+-"))
		if n := digits(s[i+1+sign:]); sign <= 1 && n > 0 {
			i += 1 + sign + n
		}
	}
	// A name may start with digits.
	if i < len(s) && isWordByte(s[i]) && (s[i] != '$' || s[i-1] == '_') && !strings.ContainsAny(s[:i], ".+-") {
		return l.word()
	}
	return tokenNumber, i
}

const hexDigits = "0123456789abcdefABCDEF"

func quoted(s string, kind tokenKind) (tokenKind, int) {
	for i := 1; i < len(s); i++ {
		switch {
		case s[i] == '\\', s[i] == s[0] && i+1 < len(s) && s[i+1] == s[0]:
			i++
		case s[i] == s[0]:
			return kind, i + 1
		}
	}
	return tokenUnclosed, len(s)
}

// wide reads curly quotes, which have no escapes, and the minus sign.
func wide(s string) (tokenKind, int) {
	kind, closer := tokenString, "’"
	switch r, size := utf8.DecodeRuneInString(s); r {
	case '‘':
	case '“':
		kind, closer = tokenName, "”"
	case '−':
		return tokenSymbol, size
	default:
		return tokenInvalid, size
	}
	if i := strings.Index(s, closer); i >= 0 {
		return kind, i + len(closer)
	}
	return tokenUnclosed, len(s)
}

// heredocs finds the ends of $tag$ strings.
type heredocs struct {
	// last holds each tag's last offset. It is built when one is not closed, so that no other costs a scan.
	last map[string]int
}

// heredocLength returns 0 where the tag is never closed: the server then reads a name.
func (h *heredocs) heredocLength(text string, at int) int {
	tag := tagAt(text[at:])
	if tag == "" || h.last != nil && h.last[tag] < at+len(tag) {
		return 0
	}
	if end := strings.Index(text[at+len(tag):], tag); end >= 0 {
		return end + 2*len(tag)
	}
	h.last = map[string]int{}
	for i := range len(text) {
		if text[i] == '$' {
			h.last[tagAt(text[i:])] = i
		}
	}
	return 0
}

// tagAt returns the $tag$ that s starts with, or "".
func tagAt(s string) string {
	for i := 1; i < len(s) && isWordByte(s[i]); i++ {
		if s[i] == '$' {
			return s[:i+1]
		}
	}
	return ""
}

// commentLength returns 0 where s starts with no comment.
func commentLength(s string) (n int, closed bool) {
	if len(s) < 2 {
		return 0, true
	}
	switch s[:2] {
	// The server refuses ##, but never sees one that stands between statements.
	case "--", "//", "# ", "#!", "##":
		if end := strings.IndexByte(s, '\n'); end >= 0 {
			return end, true
		}
		return len(s), true
	case "/*":
		depth := 0
		for i := 0; i+1 < len(s); i++ {
			switch s[i : i+2] {
			case "/*":
				depth++
				i++
			case "*/":
				if i, depth = i+1, depth-1; depth == 0 {
					return i + 1, true
				}
			}
		}
		return len(s), false
	}
	return 0, true
}

func symbol(s string) (tokenKind, int) {
	if strings.HasPrefix(s, "<=>") {
		return tokenSymbol, 3
	}
	if len(s) > 1 {
		switch s[:2] {
		case "->", "::", "||", "==", "!=", "<>", "<=", ">=", "@@", `\G`:
			return tokenSymbol, 2
		}
	}
	if strings.IndexByte("()[]{},;.*+-/%=<>?:@^|", s[0]) >= 0 {
		return tokenSymbol, 1
	}
	return tokenInvalid, 1
}
