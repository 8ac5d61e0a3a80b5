package parser

import (
	"slices"
	"strings"
)

// This file reads the statements that change rows without saying ALTER.

// only makes cmd the statement's one command.
func (g *grammar) only(cmd *Command) {
	cmd.Span = g.since(0)
	g.st.Commands = []*Command{cmd}
}

func (g *grammar) deleteFrom() {
	g.st.Kind = Delete
	g.expect("FROM")
	g.table()
	g.onCluster()
	cmd := &Command{Op: OpDelete}
	g.predicate(cmd)
	g.only(cmd)
}

func (g *grammar) update() {
	g.st.Kind = Update
	g.table()
	g.onCluster()
	g.expect("SET")
	cmd := &Command{Op: OpUpdate}
	g.assignments(cmd)
	g.only(cmd)
}

func (g *grammar) assignments(cmd *Command) {
	for more := true; more; more = g.accept(",") {
		column := g.dottedName("a column")
		g.expect("=")
		cmd.Assignments = append(cmd.Assignments, Assignment{column, g.expr()})
	}
	g.predicate(cmd)
}

func (g *grammar) predicate(cmd *Command) {
	g.inPartition(cmd)
	g.expect("WHERE")
	cmd.Where = g.expr()
}

func (g *grammar) optimize() {
	g.st.Kind = Optimize
	g.expect("TABLE")
	g.table()
	g.onCluster()
	cmd := &Command{Op: OpOptimize, PartitionAt: g.since(0).End}
	if g.accept("PARTITION") {
		g.partition(cmd)
	}
	if g.accept("DRY RUN") {
		g.rest(Show, true)
		return
	}
	cmd.Final = g.accept("FINAL", "FORCE")
	cmd.Deduplicate = g.accept("DEDUPLICATE")
	g.accept("CLEANUP")
	g.accept("MANIFEST")
	if cmd.Deduplicate && g.accept("BY") {
		from := g.at
		cmd.DeduplicateBy = true
		for !g.done() && (g.expectsOperand(g.at-1) || !g.sees("SETTINGS", "FORMAT") && !g.ends(g.at)) {
			g.skip()
		}
		if names := g.namesIn(from, g.at); !slices.Contains(names, "") {
			cmd.DeduplicateColumns = names
		}
	}
	g.only(cmd)
}

func (g *grammar) insert() {
	g.st.Kind = Insert
	g.expect("INTO")
	if g.accept("TABLE FUNCTION", "FUNCTION") {
		from := g.at
		g.name("a table function")
		if g.group(); g.fault == "" {
			g.st.Function, g.st.TargetSpan = g.tableFunction(from), g.since(from)
		}
		if g.accept("PARTITION BY") {
			g.element()
		}
	} else {
		g.accept("TABLE")
		g.table()
	}
	if g.sees("(") && !g.seesQuery(g.at) {
		g.st.Columns = g.columnList()
	}
	fromFile := g.accept("FROM INFILE")
	if fromFile {
		if g.str("a file name"); g.accept("COMPRESSION") {
			g.str("a method")
		}
	}
	if g.accept("SETTINGS") {
		g.st.Settings = g.settings()
	}
	switch from := g.at; {
	case g.seesQuery(g.at):
		if g.st.Query = g.query(); slices.Contains(g.st.Query.Functions, "input") {
			g.rowsAt(g.formatOfInput(from), fromFile)
		}
	case g.accept("VALUES", "FORMAT"):
		g.rowsAt(from, fromFile)
		for !g.done() && !g.ends(g.at) {
			g.skip()
		}
	case !fromFile:
		g.expected("VALUES, FORMAT or SELECT")
	default:
		g.rowsAt(len(g.tokens), fromFile)
	}
}

// rowsAt notes the VALUES or FORMAT clause at token i, which may lie past the end.
func (g *grammar) rowsAt(i int, fromFile bool) {
	name := i
	if g.matches(i, "FORMAT") {
		name++
	}
	g.st.Rows = &Rows{Format: strings.ToLower(g.textOf(name)), Infile: fromFile}
	g.st.Rows.Clause, g.st.Rows.Start = g.bounds(i, name+1)
}

// formatOfInput finds the FORMAT clause that follows a query on input().
func (g *grammar) formatOfInput(from int) int {
	for i, depth := from, 0; i <= g.at; i++ {
		if depth += g.bracket(i); depth == 0 && g.matches(i, "FORMAT") && g.kindOf(i+1) == tokenWord && !g.expectsOperand(i-1) {
			return i
		}
	}
	return len(g.tokens)
}

// selectOrInsert tells a query from WITH ... INSERT INTO.
func (g *grammar) selectOrInsert() {
	g.st.Kind = Select
	with := g.sees("WITH")
	if g.st.Query = g.query(); with && !g.st.Query.selects && g.accept("INSERT") {
		g.insert()
	}
}

func (g *grammar) createIndex() {
	g.st.Kind = CreateIndex
	cmd := &Command{Op: OpAddIndex, Guard: g.guard(ifNotExists)}
	g.indexHead(cmd)
	g.inKey = true
	cmd.Index = &Index{Name: cmd.Name, Expr: g.expr()}
	g.accept("ASC", "DESC")
	g.indexOptions(cmd.Index)
	g.only(cmd)
}

func (g *grammar) dropIndex() {
	g.st.Kind = DropIndex
	cmd := &Command{Op: OpDropIndex, Guard: g.guard(ifExists)}
	g.indexHead(cmd)
	g.only(cmd)
}

func (g *grammar) indexHead(cmd *Command) {
	cmd.Name = g.name("an index name")
	g.expect("ON")
	g.table()
	g.onCluster()
}
