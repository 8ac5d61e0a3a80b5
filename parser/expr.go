package parser

import (
	"iter"
	"slices"
	"strings"
)

// ExprKind is the class of an expression's node.
type ExprKind uint8

// The kinds of node.
const (
	// Ident is a column. The parts of a compound name are joined by dots.
	Ident ExprKind = iota + 1
	// Number is a numeric literal, with its sign. TRUE is 1 and FALSE is 0.
	Number
	// String is a string literal, unquoted.
	String
	// Null is the literal NULL.
	Null
	// Call is a function. Operators have the server's names: a = 1 is equals(a, 1),
	// INTERVAL 1 DAY is toIntervalDay(1), and (a, b) is tuple(a, b).
	// BETWEEN, which has no function there, is between(a, low, high).
	Call
	// Subquery is a SELECT in brackets.
	Subquery
	// Unknown is what has no value yet or no meaning here: a placeholder, a query parameter, a star.
	Unknown
)

// Expr is a node of an expression.
type Expr struct {
	Kind ExprKind
	// Name is the column, the function, or the literal's value.
	Name string
	Args []*Expr
	// Text is the expression as the server receives it.
	Text string
	Span Span
}

// ParseExpr reads one expression, or a list of them as a tuple, such as a key in system.tables.
// It returns nil for anything else.
func ParseExpr(text string) *Expr {
	s := borrowScratch()
	defer s.release()
	g := &s.grammar
	*g = grammar{cursor: s.lex("(" + text + "\n)"), st: &s.noStatement, inKey: true}
	if e := g.bracketed(); g.done() && g.fault == "" {
		return e
	}
	return nil
}

// Is reports whether e is a call of one of the functions. It is false for nil.
func (e *Expr) Is(functions ...string) bool {
	return e != nil && e.Kind == Call && slices.Contains(functions, e.Name)
}

// Members returns the elements of a tuple, or e alone. It returns none for nil.
func (e *Expr) Members() []*Expr {
	switch {
	case e == nil:
		return nil
	case e.Is("tuple"):
		return e.Args
	}
	return []*Expr{e}
}

// Nodes yields e and every node below it. It yields none for nil.
func (e *Expr) Nodes() iter.Seq[*Expr] {
	return func(yield func(*Expr) bool) { e.walk(yield) }
}

func (e *Expr) walk(yield func(*Expr) bool) bool {
	if e == nil {
		return true
	}
	if !yield(e) {
		return false
	}
	for _, arg := range e.Args {
		if !arg.walk(yield) {
			return false
		}
	}
	return true
}

// Reads reports whether e uses the column, or a subcolumn of it, outside any subquery.
func (e *Expr) Reads(column string) bool {
	switch {
	case e == nil:
		return false
	case e.Kind == Ident:
		rest, ok := strings.CutPrefix(e.Name, column)
		return ok && (rest == "" || rest[0] == '.')
	case e.Is("lambda") && len(e.Args) == 2 && e.Args[0].Reads(column):
		return false
	}
	return slices.ContainsFunc(e.Args, func(arg *Expr) bool { return arg.Reads(column) })
}

// Equal reports whether two expressions are the same but for spelling. Two nils are equal.
func (e *Expr) Equal(other *Expr) bool {
	if e == nil || other == nil {
		return e == other
	}
	return e.Kind == other.Kind && e.Name == other.Name && slices.EqualFunc(e.Args, other.Args, (*Expr).Equal)
}

// String returns e with every operator as a function. Equal expressions give the same text.
func (e *Expr) String() string {
	var out strings.Builder
	e.write(&out)
	return out.String()
}

func (e *Expr) write(out *strings.Builder) {
	switch e.Kind {
	case Ident:
		out.WriteString(QuoteName(e.Name))
	case String:
		out.WriteString(QuoteString(e.Name))
	case Call:
		out.WriteString(e.Name + "(")
		for i, arg := range e.Args {
			if i > 0 {
				out.WriteString(", ")
			}
			arg.write(out)
		}
		out.WriteByte(')')
	default:
		out.WriteString(e.Name)
	}
}
