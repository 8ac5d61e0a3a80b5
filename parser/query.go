package parser

// Query is a SELECT. Its own grammar is not checked here: only its end is found.
type Query struct {
	// Text is the query as the server receives it.
	Text string
	Span Span
	// Tables lists what follows FROM and JOIN at any depth, without table functions and WITH names.
	// The first is the table whose inserts feed a materialized view.
	Tables []Name
	// Functions lists the table functions that it reads from.
	Functions []string

	selects bool
}

func (g *grammar) seesQuery(i int) bool {
	for g.matches(i, "(") {
		i++
	}
	return g.matchesAny(i, "SELECT", "WITH") || g.matches(i, "FROM") && !g.matches(i, "FROM INFILE")
}

func (g *grammar) query() *Query {
	from := g.at
	if !g.seesQuery(from) {
		g.expected("SELECT")
	}
	q := &Query{}
	for !g.done() && g.bracket(g.at) >= 0 && (g.at == from || !g.endsQuery(q)) {
		q.selects = q.selects || g.sees("SELECT")
		g.skip()
	}
	if g.fault == "" && g.expectsOperand(g.at-1) && !g.matchesAny(g.at-1, ",", `\G`, "TABLE", "TO") {
		g.expected("the rest of the query")
	}
	q.Text, q.Span = g.textSince(from), g.since(from)
	g.sources(q, from)
	return q
}

func (g *grammar) endsQuery(q *Query) bool {
	switch t := g.tokens[g.at]; {
	case t.kind == tokenSymbol:
		if g.st.Kind != AlterTable || !g.sees(",") {
			return g.sees(`\G`)
		}
		form := g.commandAt(g.at + 1)
		return form != nil && g.length(g.at+1, form.phrase) > 1
	case t.kind != tokenWord:
		return false
	case g.interrupts(g.at), g.seesFinalFormat(), g.sees("INTO OUTFILE"):
		return true
	case !t.lineStart || g.expectsOperand(g.at-1):
		return false
	case g.sees("SELECT"):
		return q.selects && !g.matchesAny(g.at-1, "UNION", "ALL", "EXCEPT", "INTERSECT")
	}
	return g.sees("SET") && g.matches(g.at+2, "=") || g.sees("USE") && g.kindOf(g.at+2) == tokenEnd
}

// sources finds the tables of the query that starts at from.
func (g *grammar) sources(q *Query, from int) {
	var with map[string]bool
	// selecting says, for each open bracket, whether it holds a SELECT: FROM also stands in extract().
	selecting := []bool{true}
	sub := grammar{cursor: cursor{filled: g.filled, tokens: g.tokens[:g.at]}}
	for i := from; i < g.at; i++ {
		last := len(selecting) - 1
		switch step := g.bracket(i); {
		case step > 0:
			selecting = append(selecting, false)
		case step < 0 && last > 0:
			selecting = selecting[:last]
		case g.matches(i, "SELECT"):
			selecting[last] = true
		case g.matches(i+1, "AS (") && g.kindOf(i) == tokenWord:
			if with == nil {
				with = map[string]bool{}
			}
			with[g.textOf(i)] = true
		case selecting[last] && g.matchesAny(i, "FROM", "JOIN") && !g.matchesAny(max(i-1, 0), "ARRAY", "DISTINCT", "FILL", "."):
			sub.at, sub.fault = i+1, ""
			switch name := sub.tableName(); {
			case sub.fault != "", name.Database == "" && with[name.Table]:
			case sub.sees("("):
				q.Functions = append(q.Functions, name.Table)
			default:
				q.Tables = append(q.Tables, name)
			}
		}
	}
}

// Mentions reports whether the name stands anywhere in the query, other than as a function.
func (q *Query) Mentions(name string) bool {
	c := lex(q.Text)
	for !c.done() {
		if kind := c.kind(); kind != tokenWord && kind != tokenName {
			c.take()
			continue
		}
		// A name may be qualified by a table, and may have subcolumns.
		from := c.at
		for found := c.name(""); len(found) <= len(name); found += "." + c.name("") {
			if found == name && !c.sees("(") {
				return true
			}
			if next := c.kindOf(c.at + 1); next != tokenWord && next != tokenName || !c.accept(".") {
				break
			}
		}
		c.at = from + 1
	}
	return false
}

// SelectsAll reports whether a star or COLUMNS() stands for columns that the query does not name.
func (q *Query) SelectsAll() bool {
	c := lex(q.Text)
	for i := 1; i < len(c.tokens); i++ {
		if c.matches(i, "*") && c.matchesAny(i-1, "SELECT", "DISTINCT", ",", ".") || c.matches(i, "COLUMNS (") {
			return true
		}
	}
	return false
}
