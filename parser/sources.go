package parser

import (
	"slices"
	"strings"
)

// Source is a table, or a table function, where a query reads it.
type Source struct {
	// Table is empty for a function.
	Table    Name
	Function *Expr
	Span     Span
	// Alias is empty if it has none.
	Alias string
}

// namingFunctions are the table functions that stand for other tables. Only their arguments are read.
var namingFunctions = []string{"cluster", "clusterAllReplicas", "remote", "remoteSecure", "merge"}

// tableFunction reads the call whose name is the token at from, and does not move on.
func (c *cursor) tableFunction(from int) *Expr {
	end := c.closing(from + 1)
	call := &Expr{Kind: Call, Name: c.nameAt(from), Span: c.spanOf(from, end+1)}
	if slices.Contains(namingFunctions, call.Name) {
		for _, item := range c.items(from+2, end) {
			call.Args = append(call.Args, c.exprOf(item[0], item[1]))
		}
	}
	return call
}

// sourceFinder lists the tables that a query reads.
type sourceFinder struct {
	grammar
	query *Query
	// with gives, for each WITH name, where in query.Tables its own tables start.
	with map[string]int
	// feeder is the index in query.Tables of the outermost SELECT's leftmost table, or -1.
	feeder int
	// led says that the first of query.Sources is settled.
	led bool
}

// scope is an open bracket of a query.
type scope struct {
	// selects says that it holds a SELECT: FROM also stands in extract().
	selects bool
	// main says that it is the whole query, or what that selects from.
	main bool
}

// sources finds the tables of the query that starts at from.
func (g *grammar) sources(q *Query, from int) {
	f := sourceFinder{grammar: grammar{cursor: cursor{filled: g.filled, tokens: g.tokens[from:g.at]}}, query: q, feeder: -1}
	scopes := []scope{{true, true}}
	for i := range f.tokens {
		inner := &scopes[len(scopes)-1]
		f.at, f.fault = i, ""
		switch step := f.bracket(i); {
		case step > 0:
			scopes = append(scopes, scope{main: inner.main && (i == 0 || f.matchesAny(i-1, "FROM", "("))})
		case step < 0 && len(scopes) > 1:
			scopes = scopes[:len(scopes)-1]
		case f.kind() != tokenWord && f.kind() != tokenName:
		case f.sees("SELECT"):
			inner.selects = true
		case f.matchesAny(i+1, "AS (", "AS MATERIALIZED ("):
			if f.with == nil {
				f.with = map[string]int{}
			}
			f.with[f.name("")] = len(q.Tables)
		case inner.selects && f.seesSources():
			f.take()
			f.sourceList(inner.main)
		default:
			f.lookup()
		}
	}
	if 0 < f.feeder && f.feeder < len(q.Tables) {
		first := q.Tables[f.feeder]
		q.Tables = slices.Insert(slices.Delete(q.Tables, f.feeder, f.feeder+1), 0, first)
	}
}

// lookup notes the table of a dictGet, a joinGet or an IN that starts here.
func (f *sourceFinder) lookup() {
	word := f.textOf(f.at)
	switch {
	case (strings.HasPrefix(word, "dict") || strings.HasPrefix(word, "joinGet")) && f.matches(f.at+1, "("):
		f.at += 2
	case len(word) == 2 && f.sees("IN"):
		// A server stores the name in brackets.
		if f.at++; f.sees("(") && (f.matches(f.at+2, ")") || f.matches(f.at+2, ".") && f.matches(f.at+4, ")")) {
			f.at++
		}
	default:
		return
	}
	var name Name
	if f.kind() == tokenString && len(word) > 2 {
		name.Table = f.str("")
		if database, table, qualified := strings.Cut(name.Table, "."); qualified {
			name = Name{database, table}
		}
	} else if f.isName(f.at) {
		name = f.tableName()
	}
	if name.Table != "" && !f.sees("(") {
		f.query.Lookups = append(f.query.Lookups, name)
	}
}

// seesSources tells FROM and JOIN from their other uses, of which one is as a column's name.
func (f *sourceFinder) seesSources() bool {
	return f.sees("FROM", "JOIN") && !f.matchesAny(f.at+1, "FROM", "AS", "IN", "IS") &&
		!f.matchesAny(max(f.at-1, 0), "ARRAY", "DISTINCT", "FILL", ".", "=", "SELECT", "WHERE", "AND", "OR", "NOT", "BY", "AS", "THEN", "ELSE")
}

// sourceList reads the tables after a FROM or JOIN, as far as only aliases and commas stand between them.
func (f *sourceFinder) sourceList(main bool) {
	for more := true; more; more = f.accept(",") {
		if f.sees("(") {
			main = false
		} else {
			f.source(main)
		}
		if f.sees("(") {
			f.skip()
		}
		if f.accept("AS") || f.kind() != tokenSymbol && !f.sees("SELECT") && !f.seesWordOf(joiningWords) {
			f.take()
		}
		f.accept("FINAL")
	}
}

func (f *sourceFinder) source(main bool) {
	from := f.at
	name := f.tableName()
	index, isWith := f.with[name.Table]
	switch {
	case f.fault != "":
		return
	case f.sees("("):
		f.query.Functions = append(f.query.Functions, name.Table)
		call := f.tableFunction(f.at - 1)
		f.add(Source{Function: call, Span: call.Span}, main)
		return
	case !isWith || name.Database != "":
		index = len(f.query.Tables)
		f.query.Tables = append(f.query.Tables, name)
		f.add(Source{Table: name, Span: f.since(from), Alias: f.alias()}, main)
	}
	f.led = f.led || main
	if main && f.feeder < 0 {
		f.feeder = index
	}
}

// alias returns the one that stands here, and does not move on.
func (f *sourceFinder) alias() string {
	switch {
	case f.sees("AS") && f.isName(f.at+1):
		return f.nameAt(f.at + 1)
	case f.isName(f.at) && !f.sees("SELECT") && !f.seesWordOf(joiningWords):
		return f.nameAt(f.at)
	}
	return ""
}

func (f *sourceFinder) add(source Source, main bool) {
	at := len(f.query.Sources)
	if main && !f.led {
		at, f.led = 0, true
	}
	f.query.Sources = slices.Insert(f.query.Sources, at, source)
}
