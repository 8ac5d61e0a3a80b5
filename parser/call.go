package parser

import "strings"

var (
	// wordyCalls separate their arguments with words, as in trim(BOTH 'x' FROM s).
	wordyCalls = wordSet("extract substring substr trim ltrim rtrim overlay overlayutf8 position")
	// unitCalls take a unit of time, written as a word, first.
	unitCalls = wordSet("extract dateadd date_add timestampadd timestamp_add datesub date_sub timestampsub timestamp_sub " +
		"datediff date_diff timestampdiff timestamp_diff")
)

// call reads the arguments after the opening bracket.
func (g *grammar) call(from int, name string) *Expr {
	if g.sees("SELECT", "WITH") {
		g.at--
		return g.node(from, Call, name, g.bracketed())
	}
	var args []*Expr
	switch lower := strings.ToLower(name); {
	case lower == "cast":
		name, args = "CAST", g.castArguments()
	case wordyCalls[lower] || unitCalls[lower]:
		args = g.wordyArguments(lower)
	default:
		args = g.arguments()
	}
	if len(args) == 1 && strings.HasPrefix(name, "toInterval") {
		countAsNumber(args[0])
	}
	if g.accept("(") {
		args = append(args, g.arguments()...)
	}
	if g.callSuffix() || g.matches(from, "COLUMNS") && g.transformers() {
		return g.node(from, Unknown, g.textSince(from), args...)
	}
	return g.node(from, Call, name, args...)
}

func (g *grammar) arguments() []*Expr {
	if g.sees("DISTINCT", "ALL") {
		// Either may also be a column.
		var args []*Expr
		if !g.matchesAny(g.at+1, ",", ")") && g.try(func() { g.take(); args = g.list(")") }) {
			return args
		}
	}
	return g.list(")")
}

func (g *grammar) castArguments() []*Expr {
	value := g.expr()
	g.argumentAlias()
	var to *Expr
	if g.accept("AS") {
		to = g.typeOperand()
	} else {
		g.expect(",")
		to = g.expr()
		g.argumentAlias()
	}
	g.expect(")")
	return []*Expr{value, to}
}

// argumentAlias skips an alias, which in the calls with a syntax of their own needs no AS.
func (g *grammar) argumentAlias() {
	switch {
	case g.sees("AS") && (g.matchesAny(g.at+2, "AS", ",") || g.matches(g.at+2, ")") && g.kindOf(g.at-1) == tokenString && g.matches(g.at-2, ",")):
		g.at += 2
	case !g.sees("AS") && (g.kind() == tokenWord || g.kind() == tokenName):
		g.take()
	}
}

// callSuffix skips what may follow an aggregate or window function.
func (g *grammar) callSuffix() bool {
	from := g.at
	if g.sees("FILTER (") {
		g.take()
		g.group()
	}
	if g.accept("RESPECT NULLS", "IGNORE NULLS"); g.accept("OVER") {
		g.skip()
	}
	return g.at > from
}

// transformers skips the EXCEPT, REPLACE and APPLY after a star.
func (g *grammar) transformers() bool {
	from := g.at
	for !g.startsStatement(g.at) && g.accept("EXCEPT", "REPLACE", "APPLY") {
		if g.accept("STRICT"); g.sees("(") {
			g.skip()
		} else {
			g.element()
		}
	}
	return g.at > from
}

func (g *grammar) wordyArguments(function string) []*Expr {
	var args []*Expr
	// With a comma, extract takes a text and a pattern: its s is a column, not seconds.
	at := g.at
	isUnit := g.matches(at+1, "FROM") || function != "extract" && g.matches(at+1, ",") && intervalUnit(g.textOf(at)) != ""
	if unitCalls[function] && g.kind() == tokenWord && isUnit {
		args = append(args, g.node(at, String, g.take()))
	}
	for !g.done() && !g.sees(")") {
		if !g.accept(",", "FROM", "FOR", "PLACING", "BOTH", "LEADING", "TRAILING") {
			args = append(args, g.element())
		}
	}
	g.expect(")")
	return args
}
