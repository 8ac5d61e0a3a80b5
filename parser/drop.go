package parser

// drop reads DROP, DETACH and UNDROP.
func (g *grammar) drop() {
	verb := g.lower(g.at)
	g.take()
	switch {
	case verb == "drop" && g.serverObject():
		return
	case verb == "drop" && g.accept("INDEX"):
		g.dropIndex()
		return
	case verb == "drop" && g.accept("FUNCTION"):
		g.st.Guard = g.guard(ifExists)
		g.rest(DropFunction, true)
		return
	case g.accept("ALL TABLES FROM", "TABLES FROM"):
		g.truncateDatabase()
		return
	case g.accept("DATABASE"):
		g.st.Kind, g.st.Guard = DropDatabase, g.guard(ifExists)
		g.st.IfEmpty = g.accept("IF EMPTY")
		g.database()
	default:
		g.droppedTables()
	}
	switch verb {
	case "detach":
		g.st.Kind = Detach
	case "undrop":
		g.st.Kind, g.st.Guard = Undrop, Guard{}
	}
	g.dropOptions()
}

func (g *grammar) droppedTables() {
	g.st.Temporary = g.accept("TEMPORARY")
	switch {
	case g.accept("TABLE"):
		g.st.Kind = DropTable
	case g.accept("VIEW"):
		g.st.Kind = DropView
	case g.accept("DICTIONARY"):
		g.st.Kind = DropDictionary
	case g.sees("MATERIALIZED VIEW"):
		g.fail("ClickHouse has no DROP MATERIALIZED VIEW; write DROP VIEW")
	default:
		g.expected("TABLE, VIEW, DICTIONARY, DATABASE or another kind of object")
	}
	g.tables()
}

func (g *grammar) tables() {
	g.st.Guard = g.guard(ifExists)
	g.st.IfEmpty = g.accept("IF EMPTY")
	g.table()
	for g.uuid(); g.accept(","); g.uuid() {
		g.st.Others = append(g.st.Others, g.tableName())
	}
}

func (g *grammar) dropOptions() {
	g.onCluster()
	g.accept("PERMANENTLY")
	g.st.Sync = g.accept("SYNC", "NO DELAY")
}

func (g *grammar) truncate() {
	if g.accept("DATABASE", "ALL TABLES FROM", "TABLES FROM") {
		g.truncateDatabase()
		return
	}
	g.st.Kind, g.st.Temporary = Truncate, g.accept("TEMPORARY")
	if !g.accept("TABLE") && g.kindOf(g.at+1) != tokenSymbol && g.kindOf(g.at+1) != tokenEnd && !g.matchesAny(g.at+1, "ON", "SYNC") {
		g.accept("VIEW", "DICTIONARY")
	}
	g.tables()
	g.dropOptions()
}

func (g *grammar) truncateDatabase() {
	g.st.Kind, g.st.Guard = TruncateDatabase, g.guard(ifExists)
	g.database()
	if g.accept("LIKE", "ILIKE", "NOT LIKE", "NOT ILIKE") {
		g.str("a pattern")
	}
	g.dropOptions()
}

// rename reads RENAME and EXCHANGE.
func (g *grammar) rename() {
	link := "TO"
	if g.st.Kind = RenameTable; g.accept("EXCHANGE") {
		g.st.Kind, link = Exchange, "AND"
		g.expect("TABLES", "DICTIONARIES")
	} else if g.take(); g.accept("DATABASE") {
		g.st.Kind, g.st.Guard.Present = RenameDatabase, g.accept(ifExists)
		g.database()
		g.expect("TO")
		g.st.Renames = []Rename{{g.st.Target, Name{Database: g.name("a database name")}}}
		g.onCluster()
		return
	} else {
		g.accept("TABLE", "DICTIONARY")
	}
	for more := true; more; more = g.accept(",") {
		g.st.Guard.Present = g.accept(ifExists) || g.st.Guard.Present
		at := g.at
		from := g.tableName()
		if len(g.st.Renames) == 0 {
			g.st.Target, g.st.TargetSpan = from, g.since(at)
		}
		g.expect(link)
		g.st.Renames = append(g.st.Renames, Rename{from, g.tableName()})
	}
	g.onCluster()
}
