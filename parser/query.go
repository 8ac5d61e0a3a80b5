package parser

import "sync"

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
	// Sources has both, with their places. The first is what the outermost SELECT reads first, where that is told.
	Sources []Source
	// Lookups lists the dictionaries and tables that dictGet, joinGet and their like name, and the names that follow IN.
	Lookups []Name

	selects bool
	// What follows is worked out when it is first asked for: each change of a table asks about all its views.
	namesOnce, treeOnce, outlineOnce sync.Once
	outline                          *Outline
	names                            *queryNames
	tree                             *queryTree
}

type queryNames struct {
	all  map[string]bool
	star bool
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
	q := &Query{selects: g.sees("(")}
	for !g.done() && g.bracket(g.at) >= 0 && (g.at == from || !g.endsQuery(q)) {
		// After UNION WITH, a SELECT is due again.
		q.selects = g.sees("SELECT") || q.selects && (!g.sees("WITH") || !g.afterSetOperator())
		g.skip()
	}
	if g.fault == "" && g.cutShort(q, from) {
		g.expected("the rest of the query")
	}
	q.Text, q.Span = g.textSince(from), g.since(from)
	g.sources(q, from)
	return q
}

// cutShort reports whether the query ends in an operator or a keyword, other than one used as a name.
func (g *grammar) cutShort(q *Query, from int) bool {
	last := g.at - 1
	switch {
	case last == from, !q.selects && g.matches(from, "FROM"):
		return true
	case g.matchesAny(last, ",", "TABLE", "TO", "FOR", "EXISTS", "DISTINCT"):
		return false
	}
	return g.expectsOperand(last) && (g.kindOf(last) == tokenSymbol || !g.expectsOperand(last-1) && !g.matches(last-1, "FROM"))
}

func (g *grammar) endsQuery(q *Query) bool {
	switch {
	case g.kind() == tokenSymbol:
		return g.sees(`\G`) || g.st.Kind == AlterTable && g.sees(",") && g.startsCommand(g.at+1)
	case g.kind() != tokenWord:
		return false
	case g.sees("SELECT", "WITH") && (!q.selects || g.afterSetOperator()):
		return false
	case g.st.Kind == AlterTable && g.startsCommand(g.at) && !g.expectsOperand(g.at-1):
		return true
	case g.sees("COMMENT") && g.st.Definition != nil:
		return g.kindOf(g.at+1) == tokenString
	}
	return g.ends(g.at) || g.seesFinalFormat() || g.sees("INTO OUTFILE")
}

func (g *grammar) afterSetOperator() bool {
	return g.at > 1 && (g.matchesAny(g.at-1, "UNION", "EXCEPT", "INTERSECT") ||
		g.matchesAny(g.at-1, "ALL", "DISTINCT") && g.matchesAny(g.at-2, "UNION", "EXCEPT", "INTERSECT"))
}

// Mentions reports whether the name stands anywhere in the query, other than as a function.
func (q *Query) Mentions(name string) bool {
	q.namesOnce.Do(q.readNames)
	return q.names.all[name]
}

// SelectsAll reports whether a star or COLUMNS() stands for columns that the query does not name.
func (q *Query) SelectsAll() bool {
	q.namesOnce.Do(q.readNames)
	return q.names.star
}

func (q *Query) readNames() {
	const mostParts = 16
	s := borrowScratch()
	defer s.release()
	c := s.lex(q.Text)
	q.names = &queryNames{map[string]bool{}, hasStar(c)}
	for !c.done() {
		if kind := c.kind(); kind != tokenWord && kind != tokenName {
			c.take()
			continue
		}
		// A name may be qualified by a table, and may have subcolumns.
		from := c.at
		for found := c.name(""); c.at-from < 2*mostParts; found += "." + c.name("") {
			if !c.sees("(") {
				q.names.all[found] = true
			}
			if next := c.kindOf(c.at + 1); next != tokenWord && next != tokenName || !c.accept(".") {
				break
			}
		}
		c.at = from + 1
	}
}

func hasStar(c cursor) bool {
	for i := 1; i < len(c.tokens); i++ {
		if c.matches(i, "*") && c.matchesAny(i-1, "SELECT", "DISTINCT", "ALL", ",", ".") ||
			i > 1 && c.matches(i-1, "( *") && !c.matchesAny(i-2, "COUNT", "COUNTSTATE", "COUNTIF") || c.matches(i, "COLUMNS (") {
			return true
		}
	}
	return false
}
