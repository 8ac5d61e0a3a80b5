package schema

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"ddlgate/parser"
)

// This file finds what dictionaries and Merge tables read.

// loadFrom gives a dictionary with a CLICKHOUSE source its attributes, and the query by which it loads them.
func (t *Table) loadFrom(sql string) {
	tokens := slices.DeleteFunc(slices.Collect(parser.Tokens(sql)), func(token parser.Token) bool { return token.Kind == parser.TokenComment })
	text := func(list []parser.Token) string { return sql[list[0].Span.Start:list[len(list)-1].Span.End] }
	attributes, rest := bracketed(tokens)
	source := map[string]string{}
	for i := 0; i+3 < len(rest); i++ {
		if rest[i].Is("SOURCE") && rest[i+2].Is("CLICKHOUSE") {
			items, _ := bracketed(rest[i+2:])
			for pairs := slices.Concat(items...); len(pairs) > 1; pairs = pairs[2:] {
				// What is no plain pair, such as a call, puts those after it out of step.
				if pairs[0].Is("(") {
					return
				}
				source[strings.ToLower(pairs[0].Value())] = pairs[1].Value()
			}
			break
		}
	}
	var selected []string
	for _, words := range attributes {
		end := func(from int) int {
			for from < len(words) && !slices.ContainsFunc(attributeWords, words[from].Is) {
				from++
			}
			return from
		}
		if len(words) < 2 || end(1) == 1 {
			return
		}
		t.setColumns(t.columns().add(&parser.Column{Name: words[0].Value(), Type: parser.ParseType(text(words[1:end(1)]))}))
		value := words[:1]
		if at := 2 + slices.IndexFunc(words[1:], func(word parser.Token) bool { return word.Is("EXPRESSION") }); at > 1 && end(at) > at {
			value = words[at:end(at)]
		}
		selected = append(selected, text(value))
	}
	// A query of its own runs in the default database, whatever DB says.
	query, session := source["query"], Session{Database: "default"}
	if source["table"] != "" {
		query = "SELECT " + strings.Join(selected, ", ") + " FROM " + parser.QuoteName(source["table"]) + " WHERE " + cmp.Or(source["where"], "1")
		session.Database = cmp.Or(source["db"], t.Name.Database)
	}
	if statements := parser.ParseSQL(query).Statements; len(statements) == 1 {
		t.setQuery(statements[0].Query, session)
		t.Remote = source["name"] != "" || !slices.Contains([]string{"", "localhost", "127.0.0.1", "::1"}, source["host"])
	}
}

var attributeWords = []string{"DEFAULT", "EXPRESSION", "HIERARCHICAL", "BIDIRECTIONAL", "INJECTIVE", "IS_OBJECT_ID"}

// bracketed returns the items of the first list in brackets, and the tokens after it.
func bracketed(tokens []parser.Token) (items [][]parser.Token, rest []parser.Token) {
	depth, start := 0, 0
	for i, token := range tokens {
		switch opens, closes := token.Is("(") || token.Is("["), token.Is(")") || token.Is("]"); {
		case opens && depth == 0:
			depth, start = 1, i+1
		case opens:
			depth++
		case depth == 1 && (closes || token.Is(",")):
			if i > start {
				items = append(items, tokens[start:i])
			}
			if start = i + 1; closes {
				return items, tokens[start:]
			}
		case closes:
			depth--
		}
	}
	return nil, nil
}

// mergePattern is the arguments of Merge([database,] tables). Without a pattern for it, the database is a name.
type mergePattern struct {
	database          string
	databases, tables *regexp.Regexp
}

// readMerge returns nil where the pattern cannot be read. The server's syntax is RE2, as Go's is.
func readMerge(args []*parser.Expr, session Session) *mergePattern {
	compile := func(e *parser.Expr) *regexp.Regexp {
		if re, err := regexp.Compile(e.Name); err == nil && e.Kind == parser.String {
			return re
		}
		return nil
	}
	if len(args) == 0 {
		return nil
	}
	m := &mergePattern{database: session.Database, tables: compile(args[len(args)-1])}
	switch first := args[0]; {
	case m.tables == nil:
		return nil
	case first.Is("REGEXP") && len(first.Args) == 1:
		m.database, m.databases = "", compile(first.Args[0])
	case len(args) > 1 && first.Kind != parser.Call:
		m.database = first.Name
	}
	return m
}

// Merges reports whether the table is a Merge table that reads whichever table has the name.
func (t *Table) Merges(name parser.Name) bool {
	m := t.merged
	return m != nil && !SameName(t.Name, name) && m.tables.MatchString(name.Table) && SameName(parser.Name{Database: m.database, Table: name.Table}, name) &&
		(m.databases == nil || name.Database == "" || m.databases.MatchString(name.Database))
}

// Mergers returns the Merge tables that read the name.
func (v Snapshot) Mergers(name parser.Name) []*Table {
	return slices.DeleteFunc(v.living(nil, v.schema.mergers), func(t *Table) bool { return !t.Merges(name) })
}
