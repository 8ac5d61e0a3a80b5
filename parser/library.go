package parser

import (
	"strings"

	library "github.com/AfterShip/clickhouse-sql-parser/parser"
)

// This file is the one adapter to clickhouse-sql-parser, which resolves the names in a SELECT.

// The library's time grows with the square of the nesting: 4,000 levels of CASE, INTERVAL or calls take a tenth
// of a second. No real view comes near either bound.
const (
	maxLibraryNesting = 250
	maxLibraryTokens  = 20_000
)

// Reads reports whether the query reads a column of that name, rather than only defining an alias.
// Where the query cannot be analysed, certain is false and reads says whether the name appears at all.
func (q *Query) Reads(column string) (reads, certain bool) {
	if !q.Mentions(column) {
		return false, true
	}
	q.treeOnce.Do(func() { q.tree = &queryTree{libraryParse(q.Text)} })
	root := q.tree.root
	if root == nil {
		return true, false
	}
	u := nameUses{column: column, skip: map[*library.Ident]bool{}}
	library.Walk(root, u.visit)
	if u.qualified || u.inOwnAlias || !u.aliased {
		return u.qualified || u.inOwnAlias || u.used, true
	}
	// An alias hides the column in the rest of its own SELECT. Which SELECT a use belongs to is not followed.
	return u.used && u.selects > 1, !u.used || u.selects == 1
}

// queryTree has no root where the library cannot read the query.
type queryTree struct{ root library.Expr }

type nameUses struct {
	column                               string
	skip                                 map[*library.Ident]bool
	used, qualified, aliased, inOwnAlias bool
	selects                              int
}

func (u *nameUses) visit(node library.Expr) bool {
	switch n := node.(type) {
	case *library.SelectQuery:
		u.selects++
	case *library.SelectItem:
		u.alias(n.Alias, n.Expr)
		for _, modifier := range n.Modifiers {
			if strings.EqualFold(modifier.Name.Name, "EXCEPT") {
				for _, name := range u.named(modifier) {
					u.skip[name] = true // it need not exist
				}
			}
		}
	case *library.ColumnExpr:
		u.alias(n.Alias, n.Expr)
	case *library.CTEStmt:
		if name, ok := n.Alias.(*library.Ident); ok {
			u.alias(name, n.Expr)
		}
	case *library.BinaryOperation:
		if n.Operation == library.TokenKindArrow && len(u.named(n.LeftExpr)) > 0 {
			// A lambda's parameter hides the column in its body.
			for _, name := range u.named(n) {
				u.skip[name] = true
			}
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
		u.qualified = u.qualified || strings.Contains("."+strings.Join(parts, ".")+".", "."+u.column+".")
	case *library.Ident:
		u.used = u.used || n.Name == u.column && !u.skip[n]
	}
	return true
}

// named returns the identifiers that are spelled like the column.
func (u *nameUses) named(root library.Expr) (found []*library.Ident) {
	library.Walk(root, func(node library.Expr) bool {
		if name, ok := node.(*library.Ident); ok && name.Name == u.column {
			found = append(found, name)
		}
		return true
	})
	return found
}

func (u *nameUses) alias(name *library.Ident, of library.Expr) {
	if u.skip[name] = true; name == nil || name.Name != u.column {
		return
	}
	inner := nameUses{column: u.column, skip: u.skip}
	library.Walk(of, inner.visit)
	u.aliased, u.inOwnAlias = true, u.inOwnAlias || inner.used || inner.qualified
}

// libraryParse returns nil where the library refuses the query, or could hang on it.
func libraryParse(sql string) (root library.Expr) {
	if !suitsLibrary(lex(sql)) {
		return nil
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

func suitsLibrary(c cursor) bool {
	depth := 0
	for i := 0; i < len(c.tokens) && depth <= maxLibraryNesting; i++ {
		depth += c.bracket(i)
		switch {
		// An INTERVAL of a literal holds nothing. Any other counts to the end, since its unit may be a name.
		case c.matches(i, "CASE"), c.matches(i, "INTERVAL") && c.kindOf(i+1) != tokenNumber && c.kindOf(i+1) != tokenString:
			depth++
		case c.matches(i, "END"):
			depth = max(depth-1, 0)
		}
	}
	return depth <= maxLibraryNesting && len(c.tokens) <= maxLibraryTokens
}
