package parser

import (
	"iter"
	"strings"
)

// TokenKind is the class of a [Token].
type TokenKind uint8

// The kinds of token.
const (
	TokenWord    TokenKind = iota + 1 // a keyword, or a name without quotes
	TokenName                         // a quoted name
	TokenString                       // also $$text$$
	TokenNumber                       // without its sign
	TokenSymbol                       // an operator or punctuation
	TokenComment                      // with its marks
	TokenInvalid                      // a stray character, or a quote or comment that is never closed
)

var tokenKinds = [...]TokenKind{
	tokenWord: TokenWord, tokenName: TokenName, tokenString: TokenString, tokenNumber: TokenNumber,
	tokenSymbol: TokenSymbol, tokenComment: TokenComment, tokenUnclosed: TokenInvalid, tokenInvalid: TokenInvalid,
}

// Token is a piece of SQL, as ClickHouse cuts it.
type Token struct {
	Kind TokenKind
	Text string
	// Span is its place in the text that was given to [Tokens].
	Span Span
}

// Is reports whether the token is this keyword, in any case, or this symbol.
func (t Token) Is(word string) bool {
	return (t.Kind == TokenWord || t.Kind == TokenSymbol) && strings.EqualFold(t.Text, word)
}

// Value returns the text of a string or a name, without its quotes and escapes.
func (t Token) Value() string {
	if t.Kind == TokenString || t.Kind == TokenName {
		return unquote(t.Text)
	}
	return t.Text
}

// Tokens yields the tokens of plain SQL, comments included. It knows nothing of an INSERT's rows: see [Rows].
func Tokens(sql string) iter.Seq[Token] {
	return func(yield func(Token) bool) {
		l := lexer{filled: &filled{text: sql}}
		for t := l.next(); t.kind != tokenEnd; t = l.next() {
			if !yield(Token{tokenKinds[t.kind], sql[t.start:t.end], Span{int(t.start), int(t.end)}}) {
				return
			}
		}
	}
}
