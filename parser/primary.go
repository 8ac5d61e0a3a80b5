package parser

import "strings"

func (g *grammar) primary() *Expr {
	from := g.at
	switch g.kind() {
	case tokenNumber:
		return g.node(from, Number, g.take())
	case tokenString:
		return g.stringLiteral()
	case tokenHole:
		if g.take(); g.sees("(") {
			g.group()
		}
		return g.node(from, Unknown, g.textSince(from))
	case tokenWord:
		if e := g.keywordForm(); e != nil {
			return e
		}
		fallthrough
	case tokenName:
		name := g.name("a name")
		if g.accept("(") {
			return g.call(from, name)
		}
		return g.node(from, Ident, name)
	}
	switch {
	case g.sees("("):
		return g.bracketed()
	case g.accept("["):
		return g.node(from, Call, "array", g.list("]")...)
	case g.sees("{"):
		g.skip()
	case g.accept("*"):
		g.transformers()
	case g.accept("@@"):
		g.dottedName("a variable")
	default:
		g.expected("an expression")
	}
	return g.node(from, Unknown, g.textSince(from))
}

func (g *grammar) stringLiteral() *Expr {
	from := g.at
	text := g.take()
	e := g.node(from, String, unquote(text))
	if text[0]|0x20 == 'x' || text[0]|0x20 == 'b' {
		e.Kind, e.Name, e.Args = Call, "unhex", []*Expr{g.node(from, String, strings.Trim(text[1:], "'"))}
		if text[0]|0x20 == 'b' {
			e.Name = "unbin"
		}
	}
	return e
}

func (g *grammar) bracketed() *Expr {
	from := g.at
	if g.matchesAny(from+1, "SELECT", "WITH", "FROM", "EXPLAIN") {
		g.skip()
		return g.node(from, Subquery, g.squeezed(from))
	}
	g.take()
	if g.accept(")") {
		return g.node(from, Call, "tuple")
	}
	first := g.element()
	switch {
	case first.Kind == Subquery && g.sees("UNION", "INTERSECT", "EXCEPT"):
		g.at = from
		g.skip()
		return g.node(from, Subquery, g.squeezed(from))
	case g.accept(","):
		return g.node(from, Call, "tuple", append([]*Expr{first}, g.list(")")...)...)
	}
	g.expect(")")
	first.Text, first.Span = g.textSince(from), g.since(from)
	return first
}

// list reads expressions up to and including the closing bracket.
func (g *grammar) list(closer string) []*Expr {
	var list []*Expr
	for more := true; more && !g.sees(closer); more = g.accept(",") {
		list = append(list, g.element())
	}
	if !g.accept(closer) {
		g.expected("a comma or " + closer)
	}
	return list
}

func (g *grammar) element() *Expr {
	e := g.expr()
	if g.accept("AS") {
		g.name("an alias")
	}
	if g.inKey {
		g.accept(directions...)
	}
	return e
}

// keywordForms start an expression of their own. No word is reserved: a column may be named from.
var keywordForms = wordSet("null true false inf nan infinity case interval date timestamp current_date current_timestamp")

func (g *grammar) keywordForm() *Expr {
	from := g.at
	if !g.seesWordOf(keywordForms) {
		return nil
	}
	var e *Expr
	switch word := g.lower(from); word {
	case "null":
		g.take()
		return g.node(from, Null, "NULL")
	case "true", "false":
		g.take()
		return g.node(from, Number, map[string]string{"true": "1", "false": "0"}[word])
	case "date", "timestamp":
		if g.kindOf(from+1) == tokenString {
			g.take()
			return g.node(from, Call, map[string]string{"date": "toDate", "timestamp": "toDateTime"}[word], g.stringLiteral())
		}
	case "current_date", "current_timestamp":
		if !g.matchesAny(from+1, "(", ".") {
			return g.node(from, Call, g.take())
		}
	case "case", "interval":
		// Either may also be a column.
		read := g.caseExpr
		if word == "interval" {
			read = g.interval
		}
		if g.try(func() { e = read() }) {
			return e
		}
	default:
		g.take()
		return g.node(from, Number, word)
	}
	return nil
}

func (g *grammar) caseExpr() *Expr {
	from := g.at
	g.take()
	function := "multiIf"
	var args []*Expr
	if !g.sees("WHEN") {
		function, args = "caseWithExpression", []*Expr{g.expr()}
	}
	for g.expect("WHEN"); ; {
		args = append(args, g.element())
		g.expect("THEN")
		if args = append(args, g.element()); !g.accept("WHEN") {
			break
		}
	}
	if g.accept("ELSE") {
		args = append(args, g.element())
	} else {
		args = append(args, &Expr{Kind: Null, Name: "NULL", Text: "NULL", Span: g.since(g.at)})
	}
	g.expect("END")
	return g.node(from, Call, function, args...)
}

func (g *grammar) interval() *Expr {
	from := g.at
	g.take()
	if kind := g.kind(); intervalUnit(g.lower(g.at+1)) == "" && (kind == tokenString || kind == tokenHole && g.kindOf(g.at+1) != tokenSymbol ||
		kind == tokenHole && g.matchesAny(g.at+1, ",", ")")) {
		// The unit is inside the string or the placeholder.
		value := g.primary()
		if words := strings.Fields(value.Name); value.Kind == String && len(words) == 2 && intervalUnit(words[1]) != "" {
			return g.node(from, Call, "toInterval"+intervalUnit(words[1]), &Expr{Kind: Number, Name: words[0], Text: words[0], Span: value.Span})
		}
		return g.node(from, Unknown, g.textSince(from))
	}
	count := g.element()
	countAsNumber(count)
	if g.kind() == tokenHole {
		g.take()
		return g.node(from, Unknown, g.textSince(from))
	}
	unit := intervalUnit(g.lower(g.at))
	if unit == "" {
		g.expected("a unit of time")
	}
	if g.take(); g.sees("TO") && intervalUnit(g.lower(g.at+1)) != "" {
		g.at += 2
		return g.node(from, Unknown, g.textSince(from))
	}
	return g.node(from, Call, "toInterval"+unit, count)
}

// countAsNumber makes INTERVAL '2' DAY equal to INTERVAL 2 DAY.
func countAsNumber(count *Expr) {
	if count.Kind == String && count.Name != "" && digits(count.Name) == len(count.Name) {
		count.Kind = Number
	}
}

var intervalUnits = func() map[string]string {
	units := map[string]string{}
	for unit, short := range map[string]string{
		"Nanosecond": "ns", "Microsecond": "mcs", "Millisecond": "ms", "Second": "ss s", "Minute": "mi n", "Hour": "hh h",
		"Day": "dd d", "Week": "wk ww", "Month": "mm m", "Quarter": "qq q", "Year": "yyyy yy",
	} {
		name := strings.ToLower(unit)
		for word := range strings.FieldsSeq(short + " " + name + " " + name + "s sql_tsi_" + name) {
			units[word] = unit
		}
	}
	return units
}()

func intervalUnit(word string) string { return intervalUnits[strings.ToLower(word)] }
