package parser

import (
	"slices"
	"strings"
)

// Outline is the outermost SELECT of a query, or the first of a UNION, as far as its tokens tell.
type Outline struct {
	Outputs []Output
	// From is the first table, where that is named. Inner is the query that stands in its place, and Function the table function.
	From     Name
	Inner    *Query
	Function *Expr
	// Alias is the name that the query gives to that.
	Alias string
	// With has the values that its WITH names, and Subqueries the queries.
	With       []Output
	Subqueries map[string]*Query
	// Clauses lists the keywords of the clauses that it has, such as "GROUP BY". A comma between tables is "JOIN".
	Clauses []string
	// Joins has the tables that follow a JOIN by name. Their FINAL is not among the Clauses.
	Joins []Join
	// Where joins PREWHERE and WHERE. What cannot be read there, or in GroupBy, is an Unknown node.
	Where, Having *Expr
	GroupBy       []*Expr
	// Condition is the place in [Query.Text] of WHERE's condition. Without one it is empty, and marks where the clause would go.
	Condition Span
}

// Join is a table that a SELECT joins.
type Join struct {
	Table Name
	Alias string
	Final bool
	// Filters says that it is a SEMI or an ANTI join, which only asks whether there is a row.
	Filters bool
}

// Output is one item of a SELECT's list.
type Output struct {
	// Name is its alias, or the column that it is. It is empty for any other expression.
	Name string
	Expr *Expr
	// Star stands for all columns but those in Except. Open stands for columns that cannot be told.
	Star, Open bool
	Except     []string
	// Of is the name before a star, as in events.*.
	Of string
	// Replaced names the columns that a star's REPLACE gives other values. Those are the Args of Expr.
	Replaced []string
}

// Has reports whether the SELECT has any of these clauses.
func (s *Outline) Has(clauses ...string) bool {
	return slices.ContainsFunc(s.Clauses, func(clause string) bool { return slices.Contains(clauses, clause) })
}

// lateClauses follow the place of WHERE.
var (
	lateClauses   = []string{"GROUP BY", "HAVING", "WINDOW", "QUALIFY", "ORDER BY", "LIMIT", "OFFSET", "FETCH", "SETTINGS", "UNION", "INTERSECT", "EXCEPT"}
	selectClauses = append([]string{"FROM", "FINAL", "SAMPLE", "ARRAY JOIN", "JOIN", "PREWHERE", "WHERE"}, lateClauses...)
)

// Select takes the query apart. It returns nil for one that starts with FROM or with a bracket that ends early.
// Every call gives the same outline, which must not be changed.
func (q *Query) Select() *Outline {
	q.outlineOnce.Do(func() { q.outline = outlineOf(q.Text) })
	return q.outline
}

func outlineOf(query string) *Outline {
	room := borrowScratch()
	defer room.release()
	c := room.lex(query)
	from, to := c.unbracketed()
	s := &Outline{}
	if start := from + 1; c.matches(from, "WITH") {
		for s.Clauses = []string{"WITH"}; from < to && !c.matches(from, "SELECT"); {
			from = c.closing(from) + 1
		}
		s.with(&c, start, min(from, to))
	}
	if from >= to || !c.matches(from, "SELECT") {
		return nil
	}
	clause, start := "SELECT", from+1
	for i := start; i <= to; i = c.closing(i) + 1 {
		next := c.clauseAt(i, clause)
		if i < to && (next == "" || i == start && (clause != "FINAL" || next == "FINAL")) {
			continue
		}
		s.take(&c, clause, start, i)
		if s.Condition.End == 0 && (i == to || slices.Contains(lateClauses, next)) {
			_, end := c.bounds(i-1, i)
			s.Condition = Span{end, end}
		}
		if i == to {
			break
		}
		if next != "FINAL" || clause != "JOIN" {
			s.Clauses = append(s.Clauses, next)
		}
		if next == "UNION" || next == "INTERSECT" || next == "EXCEPT" {
			break
		}
		clause, start = next, min(i+c.length(i, next), to)
		i = start - 1
	}
	return s
}

// Branches returns the queries that its outermost UNIONs join, or else the query itself. Only their Text is set.
func (q *Query) Branches() (branches []*Query) {
	if outline := q.Select(); outline != nil && !outline.Has("UNION", "INTERSECT", "EXCEPT") {
		return []*Query{q}
	}
	room := borrowScratch()
	defer room.release()
	c := room.lex(q.Text)
	from, to := c.unbracketed()
	for i := from; i <= to; i = c.closing(i) + 1 {
		if i > from && (i == to || c.clauseAt(i, "") == "UNION") {
			branches = append(branches, c.queryOf(from, i))
			if from = i + 1; c.matchesAny(from, "ALL", "DISTINCT") {
				from++
			}
		}
	}
	if len(branches) < 2 {
		return []*Query{q}
	}
	return branches
}

// unbracketed returns the tokens inside any brackets around them all.
func (c *cursor) unbracketed() (from, to int) {
	for to = len(c.tokens); c.matches(from, "(") && c.closing(from) == to-1; {
		from, to = from+1, to-1
	}
	return from, to
}

func (c *cursor) queryOf(from, to int) *Query {
	start, end := c.bounds(from, to)
	return &Query{Text: c.text[start:end]}
}

func (s *Outline) with(c *cursor, from, to int) {
	for _, item := range c.items(from, to) {
		at := item[0]
		if c.matches(at, "RECURSIVE") {
			at++
		}
		if !c.isName(at) || !c.matchesAny(at+1, "AS (", "AS MATERIALIZED (") {
			s.With = append(s.With, c.output(item[0], item[1]))
			continue
		}
		open := at + 2
		if !c.matches(open, "(") {
			open++
		}
		if s.Subqueries == nil {
			s.Subqueries = map[string]*Query{}
		}
		s.Subqueries[c.nameAt(at)] = c.queryOf(open, c.closing(open)+1)
	}
}

// closing returns the last token of the bracket that opens at i, or i itself.
func (c *cursor) closing(i int) int {
	for at, depth := i, 0; at < len(c.tokens); at++ {
		if depth += c.bracket(at); depth <= 0 {
			return at
		}
	}
	return max(i, len(c.tokens)-1)
}

// clauseAt names the clause that starts at token i, where the word is no column's name.
func (c *cursor) clauseAt(i int, within string) string {
	at := slices.IndexFunc(selectClauses, func(clause string) bool { return c.matches(i, clause) })
	switch {
	// The list may end with a comma. A column called from has no table's name after it.
	case within == "SELECT" && c.matches(i-1, ", FROM") && (c.isName(i+1) || c.matches(i+1, "(")) && !c.wordIn(i+1, operandWords):
	case at < 0, c.matchesAny(i-1, ",", ".", "AS", "AND", "OR", "NOT", "=", "<", ">", "<=", ">=", "!=", "+", "-", "/", "DISTINCT", "FILL", "WHEN", "THEN", "ELSE"):
		return ""
	case within == "SELECT" && c.matches(i, "EXCEPT") && !c.matchesAny(i+1, "SELECT", "( SELECT"):
		return ""
	}
	return selectClauses[at]
}

// items splits the tokens at their outermost commas.
func (c *cursor) items(from, to int) (items [][2]int) {
	for i := from; i <= to; i = c.closing(i) + 1 {
		if i == to || c.matches(i, ",") {
			if i > from {
				items = append(items, [2]int{from, i})
			}
			from = i + 1
		}
	}
	return items
}

func (c *cursor) exprOf(from, to int) *Expr {
	start, end := c.bounds(from, to)
	if e := ParseExpr(c.text[start:end]); e != nil {
		// Its nodes have their places from the bracket that ParseExpr puts first.
		e.Text, e.Span = c.text[start:end], Span{1, 1 + end - start}
		return e
	}
	return &Expr{Kind: Unknown, Name: c.text[start:end], Text: c.text[start:end]}
}

func (s *Outline) take(c *cursor, clause string, from, to int) {
	switch clause {
	case "SELECT":
		from = s.modifiers(c, from)
		for _, item := range c.items(from, to) {
			s.Outputs = append(s.Outputs, c.output(item[0], item[1]))
		}
	case "FROM":
		s.source(c, from, to)
	case "JOIN":
		var joined Outline
		if joined.source(c, from, to); joined.From.Table != "" {
			filters := c.matchesAny(from-2, "SEMI", "ANTI") || c.matchesAny(from-3, "SEMI", "ANTI")
			s.Joins = append(s.Joins, Join{joined.From, joined.Alias, c.matches(to, "FINAL"), filters})
		}
	case "PREWHERE", "WHERE":
		if e := c.exprOf(from, to); s.Where == nil {
			s.Where = e
		} else {
			s.Where = &Expr{Kind: Call, Name: "and", Args: []*Expr{s.Where, e}}
		}
		if clause == "WHERE" {
			s.Condition.Start, s.Condition.End = c.bounds(from, to)
		}
	case "HAVING":
		s.Having = c.exprOf(from, to)
	case "GROUP BY":
		for _, item := range c.items(from, to) {
			s.GroupBy = append(s.GroupBy, c.exprOf(item[0], item[1]))
		}
	}
}

// modifiers reads what stands before the list, and returns where that starts.
func (s *Outline) modifiers(c *cursor, at int) int {
	switch {
	case c.matches(at, "DISTINCT ON ("):
		s.Clauses, at = append(s.Clauses, "DISTINCT"), c.closing(at+2)+1
	case c.matches(at, "DISTINCT"):
		s.Clauses, at = append(s.Clauses, "DISTINCT"), at+1
	case c.matches(at, "ALL") && !c.matchesAny(at+1, ",", "AS"):
		at++
	}
	if c.matches(at, "TOP") && c.kindOf(at+1) == tokenNumber {
		s.Clauses, at = append(s.Clauses, "LIMIT"), at+2
	}
	return at
}

func (s *Outline) source(c *cursor, from, to int) {
	if len(c.items(from, to)) > 1 {
		s.Clauses = append(s.Clauses, "JOIN")
	}
	g := grammar{cursor: *c, st: &Statement{}}
	if g.at = from; g.seesQuery(from) {
		s.Inner = c.queryOf(from, c.closing(from)+1)
	} else if name := g.tableName(); g.fault == "" && !g.sees("(") {
		s.From = name
	} else if g.fault == "" {
		s.Function = c.tableFunction(g.at - 1)
	}
	if g.sees("(") {
		g.at = c.closing(g.at) + 1
	}
	if named := g.accept("AS"); g.at < to && c.isName(g.at) && (named || !g.seesWordOf(joiningWords)) {
		s.Alias = c.nameAt(g.at)
	}
}

func (c *cursor) isName(i int) bool { return c.kindOf(i) == tokenWord || c.kindOf(i) == tokenName }

func (c *cursor) nameAt(i int) string {
	if c.kindOf(i) == tokenName {
		return unquote(c.textOf(i))
	}
	return c.textOf(i)
}

func (c *cursor) output(from, to int) Output {
	path := from
	for c.isName(path) && c.matches(path+1, ".") {
		path += 2
	}
	switch last := to - 1; {
	case c.matches(path, "*"):
		out := c.star(path+1, to)
		if path > from {
			out.Of = c.nameAt(path - 2)
		}
		return out
	case c.matches(path, "COLUMNS ("), c.kindOf(from) == tokenHole && from == last:
		return Output{Open: true, Expr: &Expr{Kind: Unknown}}
	case last > from+1 && c.matches(last-1, "AS"):
		return Output{Name: c.nameAt(last), Expr: c.exprOf(from, last-1)}
	case path == last && c.isName(last) && !c.matchesAny(last, "NULL", "TRUE", "FALSE"):
		e := c.exprOf(from, to)
		return Output{Name: e.Name, Expr: e}
	case last > from && c.isName(last) && !c.matches(last, "NULL") && !c.endsCase(from, last) && (last == path+1 || c.bracket(last-1) < 0):
		return Output{Name: c.nameAt(last), Expr: c.exprOf(from, last)} // an alias without AS
	}
	whole := c.exprOf(from, to)
	if last := to - 1; whole.Kind == Unknown && last > from && c.isName(last) {
		// Only a second reading tells an alias after an operand from a word of the expression, as in INTERVAL 1 DAY.
		if e := c.exprOf(from, last); e.Kind != Unknown {
			return Output{Name: c.nameAt(last), Expr: e}
		}
	}
	return Output{Expr: whole}
}

// endsCase reports whether the last token is the END of a CASE, and so no alias.
func (c *cursor) endsCase(from, last int) bool {
	open := 0
	for i := from; i < last && c.matches(last, "END"); i = c.closing(i) + 1 {
		if c.matches(i, "CASE") {
			open++
		} else if c.matches(i, "END") && open > 0 {
			open--
		}
	}
	return open > 0
}

// star reads the EXCEPT, REPLACE and APPLY that follow one. Its Expr holds the values of REPLACE.
func (c *cursor) star(from, to int) Output {
	out := Output{Star: true, Expr: &Expr{Kind: Call, Name: "tuple"}}
	for i := from; i < to; i = c.closing(i+1) + 1 {
		first, end := i+1, i+2
		if c.matches(first, "(") {
			first, end = first+1, c.closing(first)
		}
		for _, item := range c.items(first, min(end, to)) {
			switch verb := strings.ToUpper(c.textOf(i)); {
			case verb == "EXCEPT" && c.isName(item[0]):
				out.Except = append(out.Except, c.exprOf(item[0], item[1]).Name)
			case verb == "REPLACE" && first > i+1:
				value := c.output(item[0], item[1])
				out.Replaced, out.Expr.Args = append(out.Replaced, value.Name), append(out.Expr.Args, value.Expr)
			default:
				return Output{Open: true, Expr: &Expr{Kind: Unknown}}
			}
		}
	}
	return out
}

// columnList reads that of an INSERT. An item that is no name, such as * EXCEPT (a), is "".
func (g *grammar) columnList() []string {
	from := g.at
	g.group()
	return g.namesIn(from+1, max(g.at-1, from+1))
}

func (g *grammar) namesIn(from, to int) (names []string) {
	for _, item := range g.items(from, to) {
		name := g.nameAt(item[0])
		for i := item[0]; i < item[1] && name != ""; i += 2 {
			if !g.isName(i) || i+1 < item[1] && !g.matches(i+1, ".") {
				name = ""
			} else if i > item[0] {
				name += "." + g.nameAt(i)
			}
		}
		names = append(names, name)
	}
	return names
}
