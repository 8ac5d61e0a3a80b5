package rehearse

import (
	"slices"
	"strings"

	"ddlgate/internal/secret"
	"ddlgate/parser"
)

// words is a statement's tokens. The scratch server gets them printed anew, with no comments and one way of quoting,
// so that it cannot read the text otherwise than the guard did.
type words []word

type word struct {
	kind parser.TokenKind
	// value has no quotes.
	value string
	// tight says that no space came before it. depth counts the brackets around it.
	tight bool
	depth int
}

// wordsOf puts stars in place of secrets. known has those that filled the file's placeholders.
func wordsOf(sql string, known secret.Known) (w words) {
	masked := secret.Source(&parser.File{Source: sql})
	depth, end := 0, 0
	for token := range parser.Tokens(sql) {
		next := word{kind: token.Kind, value: token.Value(), tight: token.Span.Start == end}
		switch {
		case token.Kind == parser.TokenComment:
			continue
		case token.Kind == parser.TokenString && strings.ContainsAny(token.Text[:1], "xXbB"):
			next.kind = parser.TokenNumber // it is printed as it stands, if it holds only digits
		case token.Kind == parser.TokenString && (masked[token.Span.Start:token.Span.End] != token.Text || known.Hide(next.value) != next.value):
			next.value = strings.Repeat("*", len(next.value))
		case token.Is("−"):
			next.value = "-"
		case token.Is(")"), token.Is("]"), token.Is("}"):
			depth--
		}
		next.depth, end = depth, token.Span.End
		if w = append(w, next); token.Is("(") || token.Is("[") || token.Is("{") {
			depth++
		}
	}
	return w
}

// fixed makes words of the rehearsal's own text.
func fixed(sql string, depth int) words {
	w := wordsOf(sql, secret.Known{})
	for i := range w {
		w[i].depth, w[i].tight = w[i].depth+depth, w[i].tight && i > 0
	}
	return w
}

// is reports whether these keywords or symbols stand in a row from i.
func (w words) is(i int, phrase ...string) bool {
	for n, text := range phrase {
		at := i + n
		if at < 0 || at >= len(w) || w[at].kind != parser.TokenWord && w[at].kind != parser.TokenSymbol || !strings.EqualFold(w[at].value, text) {
			return false
		}
	}
	return true
}

func (w words) isAny(i int, texts ...string) bool {
	return slices.ContainsFunc(texts, func(text string) bool { return w.is(i, text) })
}

func (w words) has(i int, kind parser.TokenKind) bool {
	return 0 <= i && i < len(w) && w[i].kind == kind
}

// name returns the word at i if it may be a name, with or without quotes, and else "".
func (w words) name(i int) string {
	if w.has(i, parser.TokenWord) || w.has(i, parser.TokenName) {
		return w[i].value
	}
	return ""
}

// after returns the place after the word at i, or after its closing bracket if it opens one.
func (w words) after(i int) int {
	end := i + 1
	if w.isAny(i, "(", "[", "{") {
		for end < len(w) && w[end].depth > w[i].depth {
			end++
		}
		end++
	}
	return min(end, len(w))
}

// arguments splits what stands in the brackets that open at i.
func (w words) arguments(i int) (list []words) {
	if !w.is(i, "(") {
		return nil
	}
	for at, from, end := i+1, i+1, w.after(i)-1; at <= end; at++ {
		if at == end && at > from || w.is(at, ",") && w[at].depth == w[i].depth+1 {
			list, from = append(list, w[from:at]), at+1
		}
	}
	return list
}

// replace puts the rehearsal's own text in the place of w[from:to].
func (w words) replace(from, to int, sql string) words {
	if to < len(w) {
		w[to].tight = false
	}
	return slices.Concat(w[:from], fixed(sql, w[from].depth), w[to:])
}

// mentions returns all that may be the name of a table, column or function, also within a string.
func (w words) mentions() (all []string) {
	for i, each := range w {
		if name := w.name(i); name != "" {
			all = append(all, name)
		} else if each.kind == parser.TokenString {
			all = append(all, strings.SplitN(each.value, ".", 2)...)
		}
	}
	return all
}

const (
	wordBytes   = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
	symbolBytes = "()[]{},.:+-*/%=<>!|?^@"
)

// plain reports whether the server can read the word in one way only.
func (w word) plain() bool {
	switch w.kind {
	case parser.TokenString, parser.TokenName:
		return true
	case parser.TokenWord:
		return strings.Trim(w.value, wordBytes) == ""
	case parser.TokenNumber:
		if digits, quoted := strings.CutPrefix(w.value[1:], "'"); quoted {
			return strings.Trim(strings.TrimSuffix(digits, "'"), wordBytes) == ""
		}
		return true
	}
	return w.kind == parser.TokenSymbol && strings.Trim(w.value, symbolBytes) == ""
}

func (w words) String() string {
	var out strings.Builder
	for i, each := range w {
		// Two symbols must not join into the mark of a comment, nor two quotes into one string.
		dot := i > 0 && (w.is(i, ".") || w.is(i-1, "."))
		if i > 0 && (!each.tight || !dot && (each.kind == parser.TokenSymbol) == (w[i-1].kind == parser.TokenSymbol) && !w.isAny(i, "(", ")", ",", "^")) {
			out.WriteByte(' ')
		}
		switch each.kind {
		case parser.TokenString:
			out.WriteString(parser.QuoteString(each.value))
		case parser.TokenName:
			out.WriteString(backticked(each.value))
		default:
			out.WriteString(each.value)
		}
	}
	return out.String()
}

// backticked quotes even a name that looks plain, since it may be a keyword.
func backticked(name string) string {
	if quoted := parser.QuoteName(name); quoted != name {
		return quoted
	}
	return "`" + name + "`"
}
