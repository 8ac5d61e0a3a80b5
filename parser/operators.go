package parser

import "strings"

// Precedence, loosest first, as on the server.
const (
	precLambda = iota + 1
	precTernary
	precOr
	precAnd
	precNot
	precIs
	precBetween
	precCompare
	precConcat
	precSum
	precProduct
	precUnary
)

type operator struct {
	phrase, function string
	precedence       int
}

// operators is indexed by the first byte, in lower case. A longer phrase comes before its prefix.
var operators = func() (index [256][]operator) {
	for _, op := range []operator{
		{"->", "lambda", precLambda}, {"?", "if", precTernary}, {"OR", "or", precOr}, {"AND", "and", precAnd},
		{"IS NOT DISTINCT FROM", "isNotDistinctFrom", precIs}, {"IS DISTINCT FROM", "isDistinctFrom", precIs},
		{"IS NULL", "isNull", precIs}, {"IS UNKNOWN", "isNull", precIs},
		{"IS NOT NULL", "isNotNull", precIs}, {"IS NOT UNKNOWN", "isNotNull", precIs},
		{"IS TRUE", "isTrue", precIs}, {"IS NOT TRUE", "isNotTrue", precIs},
		{"IS FALSE", "isFalse", precIs}, {"IS NOT FALSE", "isNotFalse", precIs},
		{"BETWEEN", "between", precBetween}, {"NOT BETWEEN", "notBetween", precBetween},
		{"=", "equals", precCompare}, {"==", "equals", precCompare}, {"<=>", "isNotDistinctFrom", precCompare},
		{"!=", "notEquals", precCompare}, {"<>", "notEquals", precCompare},
		{"<", "less", precCompare}, {"<=", "lessOrEquals", precCompare},
		{">", "greater", precCompare}, {">=", "greaterOrEquals", precCompare},
		{"LIKE", "like", precCompare}, {"NOT LIKE", "notLike", precCompare},
		{"ILIKE", "ilike", precCompare}, {"NOT ILIKE", "notILike", precCompare}, {"REGEXP", "match", precCompare},
		{"IN", "in", precCompare}, {"NOT IN", "notIn", precCompare},
		{"GLOBAL IN", "globalIn", precCompare}, {"GLOBAL NOT IN", "globalNotIn", precCompare},
		{"||", "concat", precConcat}, {"+", "plus", precSum}, {"-", "minus", precSum}, {minusSign, "minus", precSum},
		{"*", "multiply", precProduct}, {"/", "divide", precProduct}, {"%", "modulo", precProduct},
		{"MOD", "modulo", precProduct}, {"DIV", "intDiv", precProduct},
		{"AT TIME ZONE", "toTimeZone", precUnary}, {"AT LOCAL", "toLocalTime", precUnary},
	} {
		index[op.phrase[0]|0x20] = append(index[op.phrase[0]|0x20], op)
	}
	return index
}()

func (g *grammar) operator(minimum int) (operator, bool) {
	if !g.done() && !g.sees("IN PARTITION") {
		for _, op := range operators[g.text[g.tokens[g.at].start]|0x20] {
			if op.precedence >= minimum && g.accept(op.phrase) {
				return op, true
			}
		}
	}
	return operator{}, false
}

func (g *grammar) node(from int, kind ExprKind, name string, args ...*Expr) *Expr {
	return &Expr{kind, name, args, g.textSince(from), g.since(from)}
}

func (g *grammar) expr() *Expr { return g.binary(precLambda) }

func (g *grammar) binary(minimum int) *Expr {
	from, depth := g.at, g.depth
	g.descend()
	var left *Expr
	if g.sees("NOT") && !g.matchesAny(g.at+1, ",", ")") {
		g.take()
		left = g.node(from, Call, "not", g.binary(precNot))
	} else {
		left = g.unary()
	}
	chain := ""
	for op, ok := g.operator(minimum); ok; op, ok = g.operator(minimum) {
		if op.function == chain {
			// A long run of ORs is one flat call, not a deep tree.
			left.Args = append(left.Args, g.binary(op.precedence+1))
			left.Text, left.Span = g.textSince(from), g.since(from)
			continue
		}
		if chain = ""; op.function == "or" || op.function == "and" || op.function == "concat" {
			chain = op.function
		}
		g.descend()
		left = g.operands(from, op, left)
	}
	g.depth = depth
	return left
}

func (g *grammar) operands(from int, op operator, left *Expr) *Expr {
	args := []*Expr{left}
	switch {
	case op.precedence == precBetween:
		args = append(args, g.binary(precCompare))
		g.expect("AND")
		args = append(args, g.binary(precCompare))
	case op.precedence == precLambda:
		args = append(args, g.expr())
	case op.precedence == precTernary:
		args = append(args, g.expr())
		g.expect(":")
		args = append(args, g.binary(precTernary))
	case op.phrase == "AT LOCAL", op.precedence == precIs && !strings.HasSuffix(op.phrase, "FROM"):
		if test := g.node(from, Call, op.function, left); g.accept("::") {
			return g.node(from, Call, "CAST", test, g.typeOperand())
		}
	default:
		args = append(args, g.binary(op.precedence+1))
		if strings.HasSuffix(op.phrase, "LIKE") && g.accept("ESCAPE") {
			args = append(args, g.unary())
		}
	}
	return g.node(from, Call, op.function, args...)
}

func (g *grammar) unary() *Expr {
	from, depth := g.at, g.depth
	defer func() { g.depth = depth }()
	if negative := g.sees("-", minusSign); negative || g.sees("+") {
		g.take()
		g.descend()
		operand := g.unary()
		switch {
		case !negative:
			return g.node(from, operand.Kind, operand.Name, operand.Args...)
		case operand.Kind == Number && operand.Name[0] != '-':
			return g.node(from, Number, "-"+operand.Name)
		}
		return g.node(from, Call, "negate", operand)
	}
	e := g.primary()
	for g.kind() == tokenSymbol {
		switch {
		case g.accept("::"):
			e = g.node(from, Call, "CAST", e, g.typeOperand())
		case g.accept("["):
			e = g.node(from, Call, "arrayElement", append([]*Expr{e}, g.list("]")...)...)
		case g.accept("."):
			e = g.member(from, e)
		default:
			return e
		}
		g.descend()
	}
	return e
}

func (g *grammar) typeOperand() *Expr {
	from := g.at
	return g.node(from, String, g.dataType().String())
}

// member reads what follows a dot: a tuple's element, a subcolumn, or a typed JSON path.
func (g *grammar) member(from int, of *Expr) *Expr {
	at := g.at
	switch {
	case g.kind() == tokenNumber:
		return g.node(from, Call, "tupleElement", of, g.node(at, Number, g.take()))
	case g.accept("*"):
		g.transformers()
		return g.node(from, Unknown, g.textSince(from))
	}
	g.accept(":", "^", "@")
	name := g.name("a name")
	switch {
	case g.sees("("):
		if g.group(); strings.EqualFold(name, "COLUMNS") {
			g.transformers()
		}
		return g.node(from, Unknown, g.textSince(from), of)
	case of.Kind == Ident:
		return g.node(from, Ident, of.Name+"."+name)
	}
	return g.node(from, Call, "tupleElement", of, g.node(at, String, name))
}
