package parser

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// cursor walks the tokens of one statement. After a fault it stands at the
// end, so that every loop of the grammar stops without checking for one.
type cursor struct {
	*filled
	tokens []token
	at     int

	fault   string
	faultAt int
	depth   int
	// retreats counts the tokens read twice, which bounds the cost of guessing.
	retreats int
	// abandoned is the fault of the guess that got furthest. If nothing else gets as far, it is the real one.
	abandoned   string
	abandonedAt int
}

func (c *cursor) done() bool { return c.at >= len(c.tokens) }

func (c *cursor) kindOf(i int) tokenKind {
	if i >= len(c.tokens) {
		return tokenEnd
	}
	return c.tokens[i].kind
}

func (c *cursor) kind() tokenKind { return c.kindOf(c.at) }

func (c *cursor) textOf(i int) string {
	if i >= len(c.tokens) {
		return ""
	}
	return c.text[c.tokens[i].start:c.tokens[i].end]
}

// take returns the present token's text and moves past it.
func (c *cursor) take() string {
	text := c.textOf(c.at)
	c.at = min(c.at+1, len(c.tokens))
	return text
}

// bounds returns the offsets of tokens[from:to], which may lie past the end.
func (c *cursor) bounds(from, to int) (start, end int) {
	if len(c.tokens) == 0 {
		return 0, 0
	}
	last := c.tokens[max(min(to, len(c.tokens)), 1)-1]
	if from >= min(to, len(c.tokens)) {
		return int(last.end), int(last.end)
	}
	return int(c.tokens[from].start), int(last.end)
}

func (c *cursor) spanOf(from, to int) Span { return c.span(c.bounds(from, to)) }

// since returns the span from a token to the last one read.
func (c *cursor) since(from int) Span { return c.spanOf(from, c.at) }

func (c *cursor) textSince(from int) string {
	start, end := c.bounds(from, c.at)
	return c.text[start:end]
}

// length returns how many tokens from i on spell the phrase, or 0. Its words are in upper case.
func (c *cursor) length(i int, phrase string) int {
	for n, at := 0, 0; i+n < len(c.tokens); n++ {
		t := c.tokens[i+n]
		end := at + int(t.end-t.start)
		if end > len(phrase) || end < len(phrase) && phrase[end] != ' ' || t.kind != tokenWord && t.kind != tokenSymbol ||
			!strings.EqualFold(c.text[t.start:t.end], phrase[at:end]) {
			return 0
		}
		if end == len(phrase) {
			return n + 1
		}
		at = end + 1
	}
	return 0
}

// firstLength is the length of the first of the phrases that stands at i. Most differ in their first letter.
func (c *cursor) firstLength(i int, phrases []string) int {
	if i >= len(c.tokens) || c.tokens[i].start == c.tokens[i].end {
		return 0
	}
	letter := c.text[c.tokens[i].start] | 0x20
	for _, phrase := range phrases {
		if phrase[0]|0x20 != letter {
			continue
		}
		if n := c.length(i, phrase); n > 0 {
			return n
		}
	}
	return 0
}

func (c *cursor) matches(i int, phrase string) bool { return c.length(i, phrase) > 0 }

func (c *cursor) matchesAny(i int, phrases ...string) bool { return c.firstLength(i, phrases) > 0 }

func (c *cursor) seesWordOf(set map[string]bool) bool { return c.wordIn(c.at, set) }

func (c *cursor) sees(phrases ...string) bool { return c.matchesAny(c.at, phrases...) }

// accept moves past the first of the phrases that stands here.
func (c *cursor) accept(phrases ...string) bool {
	n := c.firstLength(c.at, phrases)
	c.at += n
	return n > 0
}

func (c *cursor) expect(phrases ...string) {
	if !c.accept(phrases...) {
		c.expected(strings.Join(phrases, " or "))
	}
}

func (c *cursor) fail(message string) {
	if c.fault == "" {
		c.fault, c.faultAt = message, c.at
		if c.abandonedAt > c.at && message != tooDeep {
			c.fault, c.faultAt = c.abandoned, c.abandonedAt
		}
	}
	c.at = len(c.tokens)
}

func (c *cursor) expected(what string) {
	if c.fault != "" {
		c.at = len(c.tokens)
		return
	}
	// A stray character inside a phrase is a likelier fault than the phrase's first word.
	const longestPhrase = 5
	for i := c.at; i < c.at+longestPhrase && (c.kindOf(i) == tokenWord || c.matches(i, "(")); i++ {
		if c.kindOf(i+1) == tokenInvalid && !c.tokens[i+1].lineStart {
			c.at = i + 1
			break
		}
	}
	text := c.textOf(c.at)
	switch c.kind() {
	case tokenEnd:
		c.fail("expected " + what + ", but the statement ends here")
	case tokenUnclosed:
		c.fail(neverClosed)
	case tokenInvalid:
		if r, size := utf8.DecodeRuneInString(text); r != utf8.RuneError || size > 1 {
			c.fail(fmt.Sprintf("ClickHouse does not accept the character %#U here", r))
		} else {
			c.fail(fmt.Sprintf("ClickHouse does not accept the byte 0x%X outside strings and comments", text[0]))
		}
	case tokenString, tokenName, tokenData:
		// It may be a password.
		c.fail("expected " + what + ", found quoted text")
	case tokenHole:
		c.fail("expected " + what + ", found a placeholder without a value")
	default:
		c.fail(fmt.Sprintf("expected %s, found %.40s", what, text))
	}
}

// try runs read, and undoes it if that fails.
func (c *cursor) try(read func()) bool {
	if c.fault != "" {
		return false
	}
	at := c.at
	if read(); c.fault == "" {
		return true
	}
	if c.retreats += c.faultAt - at + 1; c.retreats > 8*c.faultAt+1024 || c.fault == tooDeep {
		return false
	}
	c.abandoned, c.abandonedAt = c.fault, c.faultAt
	c.at, c.fault = at, ""
	return false
}

const neverClosed = "this quote or comment is never closed"

var tooDeep = fmt.Sprintf("the statement is over the nesting limit of %d levels", maxNesting)

// descend counts a level of nesting. The caller restores c.depth.
func (c *cursor) descend() {
	if c.depth++; c.depth > maxNesting {
		c.fail(tooDeep)
	}
}

// bracket returns 1 for an opening bracket and -1 for a closing one.
func (c *cursor) bracket(i int) int {
	if c.kindOf(i) == tokenSymbol {
		switch c.text[c.tokens[i].start] {
		case '(', '[', '{':
			return 1
		case ')', ']', '}':
			return -1
		}
	}
	return 0
}

// skip moves past one token, or one pair of brackets with all that is inside.
func (c *cursor) skip() {
	for depth := 0; ; {
		depth += c.bracket(c.at)
		switch kind := c.kind(); {
		case depth < 0:
			c.fail("this bracket closes nothing")
		case kind == tokenEnd || kind == tokenInvalid || kind == tokenUnclosed || depth > 0 && c.interrupts(c.at):
			c.expected("a closing bracket")
		case c.depth+depth > maxNesting:
			c.fail(tooDeep)
		default:
			if c.at++; depth > 0 {
				continue
			}
		}
		return
	}
}

// group skips a pair of round brackets.
func (c *cursor) group() {
	if !c.sees("(") {
		c.expected("(")
	}
	c.skip()
}

// name reads an identifier. A query parameter, {name:Identifier}, stays as written.
func (c *cursor) name(what string) string {
	switch c.kind() {
	case tokenWord, tokenHole:
		return c.take()
	case tokenName:
		return unquote(c.take())
	}
	if c.seesParameter() {
		from := c.at
		c.skip()
		return c.textSince(from)
	}
	c.expected(what)
	return ""
}

func (c *cursor) seesParameter() bool { return c.sees("{") && c.matches(c.at+2, ":") }

// dottedName reads the name of a column, which in a Nested one has several parts.
func (c *cursor) dottedName(what string) string {
	name := c.name(what)
	if !c.sees(".") {
		return name
	}
	parts := []string{name}
	for c.accept(".") {
		parts = append(parts, c.name(what))
	}
	return strings.Join(parts, ".")
}

// str reads a string literal.
func (c *cursor) str(what string) string {
	switch {
	case c.kind() == tokenString:
		return unquote(c.take())
	case c.kind() == tokenHole, c.seesParameter():
		return c.name(what)
	}
	c.expected(what + " in single quotes")
	return ""
}

func (c *cursor) nameOrString(what string) string {
	if c.kind() == tokenString {
		return c.str(what)
	}
	return c.name(what)
}

// squeezed returns the tokens since from, spaced as the server prints a list.
func (c *cursor) squeezed(from int) string {
	var out strings.Builder
	for i := from; i < c.at && c.fault == ""; i++ {
		if i > from && (c.matches(i-1, ",") || c.kindOf(i) != tokenSymbol && c.kindOf(i-1) != tokenSymbol) {
			out.WriteByte(' ')
		}
		out.WriteString(c.textOf(i))
	}
	return out.String()
}
