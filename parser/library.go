package parser

import (
	"strings"

	library "github.com/AfterShip/clickhouse-sql-parser/parser"
)

// This file is the one adapter to clickhouse-sql-parser, which resolves the names in a SELECT.

// The library's time grows exponentially with nesting. Real views stay well below this depth.
const maxLibraryNesting = 14

// Reads reports whether the query reads a column of that name, rather than only defining an alias.
// Where the query cannot be analysed, certain is false and reads says whether the name appears at all.
func (q *Query) Reads(column string) (reads, certain bool) {
	if !q.Mentions(column) {
		return false, true
	}
	root := libraryParse(q.Text)
	if root == nil {
		return true, false
	}
	u := nameUses{column: column, skip: map[*library.Ident]bool{}}
	library.Walk(root, u.visit)
	// An alias hides the column everywhere but in its own definition.
	return u.inOwnAlias || u.used && !u.aliased, true
}

type nameUses struct {
	column                    string
	skip                      map[*library.Ident]bool
	used, aliased, inOwnAlias bool
}

func (u *nameUses) visit(node library.Expr) bool {
	switch n := node.(type) {
	case *library.SelectItem:
		u.alias(n.Alias, n.Expr)
	case *library.ColumnExpr:
		u.alias(n.Alias, n.Expr)
	case *library.CTEStmt:
		if name, ok := n.Alias.(*library.Ident); ok {
			u.alias(name, n.Expr)
		}
	case *library.FunctionExpr:
		u.skip[n.Name] = true
	case *library.TableIdentifier:
		u.skip[n.Database], u.skip[n.Table] = true, true
	case *library.IntervalExpr:
		u.skip[n.Unit] = true
	case *library.Path:
		parts := make([]string, len(n.Fields))
		for i, field := range n.Fields {
			parts[i] = field.Name
		}
		u.used = u.used || strings.Contains("."+strings.Join(parts, ".")+".", "."+u.column+".")
	case *library.Ident:
		u.used = u.used || n.Name == u.column && !u.skip[n]
	}
	return true
}

func (u *nameUses) alias(name *library.Ident, of library.Expr) {
	if u.skip[name] = true; name == nil || name.Name != u.column {
		return
	}
	inner := nameUses{column: u.column, skip: u.skip}
	library.Walk(of, inner.visit)
	u.aliased, u.inOwnAlias = true, u.inOwnAlias || inner.used
}

// libraryParse returns nil where the library refuses the query, or could hang on it.
func libraryParse(sql string) (root library.Expr) {
	c := lex(sql)
	depth := 0
	for i := range c.tokens {
		if depth += c.bracket(i); c.matches(i, "CASE") {
			depth++
		} else if c.matches(i, "END") {
			depth = max(depth-1, 0)
		}
		if depth > maxLibraryNesting {
			return nil
		}
	}
	defer func() {
		if recover() != nil {
			root = nil
		}
	}()
	statements, err := library.NewParser(sql).ParseStmts()
	if err != nil || len(statements) != 1 {
		return nil
	}
	return statements[0]
}
