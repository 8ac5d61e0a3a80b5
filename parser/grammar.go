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
}

// parse reads the first statement of tokens. It returns how many it used, or the token at fault.
func parse(text *filled, tokens []token) (st *Statement, used, faultAt int) {
	// An unfilled placeholder where no name or value fits stands for a clause, or for nothing.
	const maxClauses = 32
	var first *grammar
	for rest := tokens; len(tokens)-len(rest) <= maxClauses; {
		g := &grammar{cursor: cursor{filled: text, tokens: rest}, st: &Statement{Partial: first != nil}}
		if g.whole(); g.fault == "" {
			used = g.at + len(tokens) - len(rest)
			if g.st.SQL == "" {
				start, end := int(tokens[0].start), int(tokens[used-1].end)
				g.st.SQL, g.st.Span = text.text[start:end], text.span(start, end)
			}
			return g.st, used, 0
		}
		if first == nil || g.offsetOf(g.faultAt) > first.offsetOf(first.faultAt) && g.faultAt < len(rest) {
			first = g
		}
		hole := g.faultAt
		if g.kindOf(hole) != tokenHole {
			hole--
		}
		if hole < 0 || g.kindOf(hole) != tokenHole || len(rest) == 1 {
			break
		}
		rest = slices.Delete(slices.Clone(rest), hole, hole+1)
	}
	span := first.spanOf(first.faultAt, first.faultAt+1)
	return &Statement{Kind: Unparsed, Fault: &Fault{first.fault, span}}, 0, first.faultAt + len(tokens) - len(first.tokens)
}

func (g *grammar) offsetOf(i int) int {
	start, _ := g.bounds(i, i+1)
	return start
}

func (g *grammar) whole() {
	g.statement()
	g.tail()
	// Each side of PARALLEL WITH is a statement of its own: running them in turn gives the same result.
	if sql, span := g.textSince(0), g.since(0); g.accept("PARALLEL WITH") && !g.done() {
		g.st.SQL, g.st.Span = sql, span
		return
	}
	if !g.done() {
		g.expected("the end of the statement")
	}
}

func (g *grammar) statement() {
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
		if g.kindOf(g.at+1) != tokenEnd {
			g.accept("DATABASE")
		}
		g.database()
	case g.accept("EXECUTE AS"):
		g.st.Kind = Session
		if g.nameOrString("a user"); !g.done() && !g.sees("EXECUTE AS") {
			g.statement()
		}
	default:
		g.other()
	}
}

// other reads the statements of which only the class and the cluster matter.
func (g *grammar) other() {
	switch {
	case g.accept("EXPLAIN"):
		g.st.Kind = Show
		// The statement that it explains is not run.
		for !g.done() && !g.startsStatement(g.at) && !g.seesQuery(g.at) {
			g.skip()
		}
		g.rest(Show, true)
	case g.accept("SHOW", "DESCRIBE", "DESC", "EXISTS", "CHECK", "WATCH"):
		g.rest(Show, true)
	case g.accept("SYSTEM"):
		g.rest(System, true)
	case g.accept("KILL MUTATION", "KILL QUERY", "KILL TRANSACTION", "KILL PART_MOVE_TO_SHARD"):
		g.rest(Kill, true)
	case g.accept("GRANT", "REVOKE"):
		g.onCluster()
		g.rest(Access, true)
	case g.accept("MOVE"):
		if !g.serverObject() {
			g.expected("USER, ROLE, QUOTA, POLICY or PROFILE")
		}
	case g.accept("BACKUP", "SNAPSHOT"):
		g.rest(Backup, true)
	case g.accept("RESTORE"):
		g.rest(Restore, true)
	case g.accept("BEGIN", "START TRANSACTION", "COMMIT", "ROLLBACK", "PREPARE", "EXECUTE", "DEALLOCATE", "COPY"):
		g.rest(Session, false)
	default:
		g.expected("a statement")
	}
}

// rest skips to the end of the statement, and keeps its ON CLUSTER and FORMAT.
func (g *grammar) rest(kind Kind, required bool) {
	g.st.Kind = kind
	if required && g.done() {
		g.expected("more")
	}
	for first := required; !g.done() && (first || !g.interrupts(g.at)) && !g.seesFinalFormat(); first = false {
		if kind != Show && g.sees("ON CLUSTER") {
			g.onCluster()
		} else {
			g.skip()
		}
	}
}

func (g *grammar) seesFinalFormat() bool {
	return g.sees("FORMAT") && g.kindOf(g.at+1) == tokenWord && !g.expectsOperand(max(g.at-1, 0)) &&
		(g.kindOf(g.at+2) == tokenEnd || g.matches(g.at+2, "SETTINGS"))
}

// serverObject reads a statement on an object that holds no table data.
func (g *grammar) serverObject() bool {
	switch {
	case g.accept("USER", "ROLE", "QUOTA", "ROW POLICY", "MASKING POLICY", "POLICY", "SETTINGS PROFILE", "PROFILE"):
		g.rest(Access, true)
	case g.accept("NAMED COLLECTION", "WORKLOAD", "RESOURCE"):
		g.rest(ServerObject, true)
	case g.accept("HYPOTHETICAL INDEX", "ALL HYPOTHETICAL INDEXES"):
		g.rest(Session, false)
	default:
		return false
	}
	return true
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

// endOfList moves past a comma, unless it leads to the next command of an ALTER.
func (g *grammar) endOfList() bool {
	return g.st.Kind == AlterTable && g.sees(",") && g.commandAt(g.at+1) != nil || !g.accept(",")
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
