package parser

import "sync"

// scratch is what reading needs and no result keeps. It serves one file, query or expression after another.
type scratch struct {
	text     filled
	splitter splitter
	grammar  grammar
	// noStatement stands in where only an expression is read.
	noStatement Statement
	tokens      [512]token
	statements  [16]*Statement
	// types holds those of columns by their text, for [Options.ReadOnly].
	types map[string]*Type
}

var scratches = sync.Pool{New: func() any { return &scratch{types: map[string]*Type{}} }}

func borrowScratch() *scratch { return scratches.Get().(*scratch) }

func (s *scratch) release() { scratches.Put(s) }

// lex returns a cursor that lasts until the scratch is released.
func (s *scratch) lex(text string) cursor {
	s.text = filled{text: text}
	return tokenize(&s.text, s.tokens[:0])
}

func lex(text string) cursor { return tokenize(&filled{text: text}, nil) }

func tokenize(text *filled, tokens []token) cursor {
	l := lexer{filled: text}
	for t := l.next(); t.kind != tokenEnd; t = l.next() {
		if t.kind != tokenComment {
			tokens = append(tokens, t)
		}
	}
	return cursor{filled: text, tokens: tokens}
}

// columnType is dataType, but gives the columns that spell a type alike one value. A history has many columns and few types.
func (g *grammar) columnType() *Type {
	const mostTypes, mostTokens = 1024, 32
	if g.types == nil || len(g.holes) > 0 {
		return g.dataType()
	}
	end := g.at + 1
	for depth := g.bracket(end); depth > 0 && end-g.at < mostTokens; depth += g.bracket(end) {
		end++
	}
	if end > g.at+1 {
		end++
	}
	if end-g.at > mostTokens || end > len(g.tokens) || g.wordIn(end, typeSuffixes) || g.matchesAny(end, "SIGNED", "UNSIGNED") {
		return g.dataType()
	}
	from, to := g.bounds(g.at, end)
	t := g.types[g.text[from:to]]
	if t != nil {
		g.at = end
		return t
	}
	if t = g.dataType(); g.at == end && g.fault == "" {
		if len(g.types) == mostTypes {
			clear(g.types)
		}
		g.types[g.text[from:to]] = t
	}
	return t
}
