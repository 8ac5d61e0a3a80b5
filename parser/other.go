package parser

// This file reads the statements of which only the class and the cluster matter.

func (g *grammar) other() {
	switch {
	case g.accept("EXPLAIN"):
		g.explain()
	case g.accept("DESCRIBE", "DESC"):
		if g.accept("TABLE"); g.sees("SELECT", "WITH") && g.kindOf(g.at+1) != tokenEnd {
			g.query()
			g.st.Kind = Show
		} else {
			g.rest(Show, !g.done() || !g.matches(g.at-1, "TABLE"))
		}
	case g.accept("CHECK GRANT"):
		g.privileges()
		g.rest(Show, false)
	case g.accept("SHOW", "EXISTS", "CHECK", "WATCH"):
		g.rest(Show, true)
	case g.accept("SYSTEM"):
		g.rest(System, true)
	case g.accept("KILL MUTATION", "KILL QUERY", "KILL TRANSACTION", "KILL PART_MOVE_TO_SHARD"):
		g.rest(Kill, true)
	case g.accept("GRANT", "REVOKE"):
		if g.sees("ON CLUSTER") || g.kind() == tokenHole {
			g.onCluster()
		}
		g.privileges()
		g.rest(Access, false)
	case g.accept("MOVE"):
		if !g.serverObject() {
			g.expected("USER, ROLE, QUOTA, POLICY or PROFILE")
		}
	case g.accept("BACKUP", "SNAPSHOT"):
		g.rest(Backup, true)
	case g.accept("RESTORE"):
		g.rest(Restore, true)
	case g.accept("BEGIN TRANSACTION", "BEGIN", "START TRANSACTION", "COMMIT", "ROLLBACK"):
		g.st.Kind = Session
	case g.accept("COPY"):
		g.rest(Session, true)
	default:
		g.expected("a statement")
	}
}

// explain reads the statement that is explained, and forgets it: it is not run.
func (g *grammar) explain() {
	switch {
	case g.accept("CURRENT TRANSACTION"):
	case g.accept("TABLE OVERRIDE"):
		g.rest(Show, true)
	default:
		g.accept("AST", "SYNTAX", "QUERY TREE", "PLAN", "PIPELINE", "ESTIMATE", "WHATIF", "ANALYZE")
		if g.matches(g.at+1, "=") {
			g.settings()
		}
		g.statement()
	}
	g.st = &Statement{Kind: Show, Partial: g.st.Partial}
}

// privileges skips the first of a GRANT's privileges, which read like statements. A comma shields the others.
func (g *grammar) privileges() {
	if g.done() {
		g.expected("a privilege or a role")
	}
	for first := true; !g.done() && (first || !g.sees("ON", "TO", "FROM")); first = false {
		g.skip()
	}
}

// rest skips to the end of the statement, and keeps its ON CLUSTER and FORMAT.
func (g *grammar) rest(kind Kind, required bool) {
	g.st.Kind = kind
	if required && g.done() {
		g.expected("more")
	}
	for first := required; !g.done() && (first || !g.endsRest()); first = false {
		if kind != Show && g.sees("ON CLUSTER") && g.kindOf(g.at+2) != tokenEnd && g.kindOf(g.at+2) != tokenSymbol && !g.matches(g.at+2, "TO") {
			g.onCluster()
		} else {
			g.skip()
		}
	}
}

func (g *grammar) endsRest() bool {
	// Users, roles and named collections are altered with a SET of their own.
	ownSet := g.matches(0, "ALTER") && g.sees("SET") && g.matches(g.at+2, "=")
	return g.ends(g.at) && !ownSet || g.seesFinalFormat()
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
