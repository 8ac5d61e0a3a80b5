package parser

import (
	"slices"
	"strings"
)

// grammar reads one statement into st.
type grammar struct {
	cursor
	st *Statement
	// inKey lets the members of a tuple have ASC or DESC.
	inKey bool
	// types is nil unless columns may share theirs.
	types map[string]*Type
}

// parse reads the first statement of tokens. It returns how many it used, or the token at fault.
//
// An unfilled placeholder where no name or value fits stands for a clause, or for nothing,
// so the statement is read again without it.
func (g *grammar) parse(text *filled, tokens []token) (st *Statement, used, faultAt int) {
	const maxClauses, maxRereading = 250, 1 << 20
	var fault *Fault
	for dropped, reread := 0, 0; dropped <= maxClauses && reread <= maxRereading; dropped++ {
		rest := tokens[dropped:]
		*g = grammar{cursor: cursor{filled: text, tokens: rest}, st: &Statement{Partial: dropped > 0}, types: g.types}
		if g.whole(); g.fault == "" {
			return g.st, dropped + g.at, 0
		}
		if fault == nil || g.faultAt < len(rest) && dropped+g.faultAt > faultAt {
			fault, faultAt = &Fault{Message: g.fault, Span: g.spanOf(g.faultAt, g.faultAt+1)}, dropped+g.faultAt
		}
		hole := g.faultAt
		if g.kindOf(hole) != tokenHole {
			hole--
		}
		if hole < 0 || g.kindOf(hole) != tokenHole || len(rest) == 1 {
			break
		}
		// Closing the gap from the left costs nothing for the statements that follow.
		defer copy(rest, slices.Clone(rest[:hole+1]))
		copy(rest[1:], rest[:hole])
		reread += hole
	}
	return &Statement{Kind: Unparsed, Fault: fault}, 0, faultAt
}

func (g *grammar) whole() {
	g.statement()
	g.tail()
	// Each side of PARALLEL WITH is a statement of its own: running them in turn gives the same result.
	if g.sees("PARALLEL WITH") && g.kindOf(g.at+2) != tokenEnd {
		return
	}
	if !g.done() {
		g.expected("the end of the statement")
	}
}

func (g *grammar) statement() {
	g.descend()
	switch {
	case g.sees("CREATE", "ATTACH", "REPLACE"):
		g.create()
	case g.accept("ALTER"):
		g.alter()
	case g.sees("DROP", "DETACH", "UNDROP"):
		g.drop()
	case g.accept("TRUNCATE"):
		g.truncate()
	case g.sees("RENAME", "EXCHANGE"):
		g.rename()
	case g.accept("DELETE"):
		g.deleteFrom()
	case g.accept("UPDATE"):
		g.update()
	case g.accept("OPTIMIZE"):
		g.optimize()
	case g.accept("INSERT"):
		g.insert()
	case g.seesQuery(g.at):
		g.selectOrInsert()
	case g.accept("SET"):
		g.set()
	case g.accept("USE"):
		g.st.Kind = Use
		if g.kindOf(g.at+1) != tokenEnd && !g.ends(g.at+1) {
			g.accept("DATABASE")
		}
		g.database()
	case g.accept("EXECUTE AS"):
		g.st.Kind = Session
		if g.nameOrString("a user"); !g.done() && !g.sees("EXECUTE AS", "PARALLEL WITH") {
			g.statement()
		}
	default:
		g.other()
	}
}

// tail reads INTO OUTFILE, FORMAT and SETTINGS.
func (g *grammar) tail() {
	g.st.BodyEnd = g.since(0).End
	for {
		switch {
		case g.accept("SETTINGS"):
			g.st.Settings = append(g.st.Settings, g.settings()...)
		case g.accept("FORMAT"):
			g.st.Format = g.name("a format")
		case g.accept("INTO OUTFILE"):
			g.st.Outfile = true
			g.str("a file name")
			for g.accept("AND STDOUT", "APPEND", "TRUNCATE") {
			}
			if g.accept("COMPRESSION") {
				g.str("a method")
			}
			if g.accept("LEVEL") {
				g.take()
			}
		case g.accept(`\G`):
			g.st.Format = "Vertical"
		default:
			return
		}
	}
}

func (g *grammar) set() {
	g.st.Kind = Set
	switch {
	case g.matches(g.at+1, "="):
		g.st.Settings = g.settings()
	case g.accept("DEFAULT ROLE"):
		g.rest(Access, true)
	case g.accept("ROLE", "TRANSACTION SNAPSHOT"):
		g.rest(Session, true)
	case g.accept("TIME ZONE"):
		g.accept("=")
		g.st.Settings = []Setting{g.settingValue("session_timezone")}
	default:
		g.st.Settings = g.settings()
	}
}

func (g *grammar) settings() []Setting {
	var list []Setting
	for {
		name := g.dottedName("a setting")
		if g.accept("=") {
			list = append(list, g.settingValue(name))
		} else {
			list = append(list, Setting{name, "1", g.since(g.at)})
		}
		if g.endOfList() {
			return list
		}
	}
}

func (g *grammar) settingValue(name string) Setting {
	from := g.at
	if g.sees("{") {
		g.skip()
		return Setting{name, g.textSince(from), g.since(from)}
	}
	value := g.unary()
	if value.Kind == String {
		return Setting{name, value.Name, value.Span}
	}
	return Setting{name, value.Text, value.Span}
}

// endOfList moves past a comma that leads to another element.
func (g *grammar) endOfList() bool {
	if g.st.Kind == AlterTable && g.sees(",") && g.startsCommand(g.at+1) {
		g.take()
		g.fail("ClickHouse reads this command as part of the list before it; put each command in round brackets, or in an ALTER of its own")
	}
	return !g.accept(",")
}

func (g *grammar) tableName() Name {
	name := Name{Table: g.name("a table name")}
	if g.accept(".") {
		name = Name{name.Table, g.name("a table name")}
	}
	return name
}

func (g *grammar) table() {
	from := g.at
	g.st.Target = g.tableName()
	g.st.TargetSpan = g.since(from)
}

func (g *grammar) database() {
	from := g.at
	g.st.Target = Name{Database: g.name("a database name")}
	g.st.TargetSpan = g.since(from)
}

func (g *grammar) uuid() {
	if g.sees("UUID") && g.kindOf(g.at+1) == tokenString {
		g.at += 2
	}
}

func (g *grammar) onCluster() {
	from := g.at
	switch {
	case g.accept("ON"):
		g.expect("CLUSTER")
		g.st.Cluster = g.nameOrString("a cluster name")
	case g.kind() == tokenHole && strings.Contains(strings.ToLower(g.textOf(g.at)), "cluster"):
		g.st.Cluster = g.take()
	default:
		return
	}
	g.st.ClusterSpan = g.since(from)
}

const (
	ifExists    = "IF EXISTS"
	ifNotExists = "IF NOT EXISTS"
)

func (g *grammar) guard(clause string) Guard {
	present := g.accept(clause)
	return Guard{clause, present, g.spanOf(g.at, g.at+1).Start}
}
