package classify

import "ddlgate/parser"

// LookedUp returns the tables that a subquery, or the right side of an IN, reads.
func LookedUp(node *parser.Expr) []parser.Name {
	if !ReadsTable(node) {
		return nil
	}
	if node.Kind != parser.Subquery {
		node = node.Args[1]
	}
	if statements := parser.ParseSQL("SELECT * FROM " + node.Text).Statements; len(statements) == 1 && statements[0].Query != nil {
		return statements[0].Query.Tables
	}
	return nil
}

// Lookups returns the tables that the conditions and values of a mutation read.
func Lookups(st *parser.Statement) (names []parser.Name) {
	for _, cmd := range st.Commands {
		for _, e := range Evaluated(cmd) {
			for node := range e.Nodes() {
				names = append(names, LookedUp(node)...)
			}
		}
	}
	return names
}

// Evaluated returns the expressions that a command works out for each row.
func Evaluated(cmd *parser.Command) []*parser.Expr {
	var list []*parser.Expr
	for _, a := range cmd.Assignments {
		list = append(list, a.Value)
	}
	if cmd.Where != nil {
		list = append(list, cmd.Where)
	}
	return list
}
