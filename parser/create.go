package parser

// create reads CREATE, REPLACE and ATTACH.
func (g *grammar) create() {
	attach := g.sees("ATTACH")
	g.st.Replace = g.sees("REPLACE")
	g.take()
	g.st.Replace = g.accept("OR REPLACE") || g.st.Replace
	g.security()
	g.st.Temporary = g.accept("TEMPORARY")
	switch {
	case g.accept("TABLE"):
		g.definition(CreateTable)
	case g.accept("MATERIALIZED VIEW", "WINDOW VIEW"):
		g.definition(CreateMaterializedView)
	case g.accept("VIEW", "LIVE VIEW"): // the latter is gone from 26.7, but not from old migrations
		g.definition(CreateView)
	case g.accept("DICTIONARY"):
		g.dictionary()
	case g.accept("DATABASE"):
		g.definition(CreateDatabase)
	case g.accept("FUNCTION"):
		g.st.Guard = g.guard(ifNotExists)
		g.rest(CreateFunction, true)
	case g.accept("INDEX", "UNIQUE INDEX"):
		g.createIndex()
	case g.serverObject():
		return
	default:
		g.expected("TABLE, VIEW, DICTIONARY, DATABASE or another kind of object")
	}
	if attach {
		g.st.Kind = Attach
		if d := g.st.Definition; d != nil && d.Engine.Name == "" && d.Columns == nil && g.st.Query == nil {
			g.st.Definition = nil
		}
	} else if g.st.Query == nil && (g.st.Kind == CreateView || g.st.Kind == CreateMaterializedView) {
		g.expected("AS SELECT")
	}
}

func (g *grammar) head(kind Kind) {
	g.st.Kind, g.st.Guard, g.st.Definition = kind, g.guard(ifNotExists), &Definition{}
	if kind == CreateDatabase {
		g.database()
	} else {
		g.table()
	}
	g.uuid()
}

func (g *grammar) dictionary() {
	g.head(CreateDictionary)
	g.onCluster()
	g.rest(CreateDictionary, false)
}

// definition takes its clauses in any order, which is more than the server does.
func (g *grammar) definition(kind Kind) {
	g.head(kind)
	for d, more := g.st.Definition, true; more; {
		more = g.storageClause(d) || g.viewClause(d) || g.tableClause(d)
	}
}

func (g *grammar) storageClause(d *Definition) bool {
	switch {
	case g.sees("ENGINE"):
		d.Engine = g.engine()
	case g.accept("PARTITION BY"):
		d.PartitionBy = g.expr()
	case g.accept("ORDER BY"):
		d.OrderBy = g.key()
	case g.accept("PRIMARY KEY"):
		d.PrimaryKey = g.key()
	case g.accept("SAMPLE BY"):
		d.SampleBy = g.expr()
	case g.accept("UNIQUE KEY"):
		g.expr()
	case g.accept("TTL"):
		d.TTL = g.ttl()
	case d.Settings == nil && g.st.Query == nil && g.accept("SETTINGS"):
		d.Settings = g.settings()
	default:
		return false
	}
	return true
}

func (g *grammar) viewClause(d *Definition) bool {
	switch {
	case g.accept("TO INNER UUID"):
		g.str("a UUID")
	case g.accept("TO"):
		d.To = g.tableName()
		g.uuid()
	case g.accept("REFRESH"):
		d.Refresh, d.Append = true, g.refresh()
	case g.accept("POPULATE"):
		d.Populate = true
	case g.accept("WATERMARK", "ALLOWED_LATENESS"):
		g.accept("=")
		g.expr()
	case g.sees("INNER ENGINE"):
		g.take()
	default:
		return g.security()
	}
	return true
}

func (g *grammar) tableClause(d *Definition) bool {
	switch {
	case g.st.Cluster == "" && (g.sees("ON") || g.kind() == tokenHole):
		g.onCluster()
		return g.st.Cluster != ""
	case d.Columns == nil && g.sees("("):
		g.elements(d)
	case g.accept("COMMENT", "FROM"):
		g.str("text")
	case g.accept("EMPTY"):
		d.Empty = true
	case g.accept("CLONE"):
		d.Clone = true
	case g.accept("AS REPLICATED", "AS NOT REPLICATED"):
	case g.accept("AS"):
		g.source(d)
	case g.accept("TABLE OVERRIDE"):
		g.name("a table name")
		g.group()
		g.accept(",")
	case g.accept("DATA", "SAMPLES", "TAGS", "METRICS"):
		g.timeSeriesTarget()
	default:
		return false
	}
	return true
}

// timeSeriesTarget reads the inner tables of the TimeSeries engine, whose clauses are not the outer table's.
func (g *grammar) timeSeriesTarget() {
	switch {
	case g.accept("INNER UUID"):
		g.str("a UUID")
	case g.accept("INNER COLUMNS"):
		g.group()
	case g.sees("ENGINE", "INNER ENGINE", "ORDER BY", "PARTITION BY", "PRIMARY KEY"):
		g.accept("INNER")
		for inner, more := new(Definition), true; more; {
			more = g.storageClause(inner)
		}
	default:
		g.tableName()
	}
}

func (g *grammar) source(d *Definition) {
	switch {
	case g.seesQuery(g.at) && g.kindOf(g.at+1) != tokenEnd || g.st.Kind != CreateTable:
		g.st.Query = g.query()
	case g.matches(g.at+1, "("):
		d.Engine = Engine{Name: "TableFunction", Span: g.unary().Span}
	default:
		d.As = g.tableName()
	}
}

func (g *grammar) engine() Engine {
	from := g.at
	g.take()
	g.accept("=")
	e := Engine{Unfilled: g.kind() == tokenHole}
	e.Name = g.name("an engine")
	if g.accept("(") {
		e.Args = g.list(")")
	}
	e.Span = g.since(from)
	return e
}

func (g *grammar) security() bool {
	from := g.at
	for {
		switch {
		case g.accept("SQL SECURITY"):
			g.expect("DEFINER", "INVOKER", "NONE")
		case g.accept("DEFINER"):
			g.accept("=")
			if g.nameOrString("a user"); g.accept("@") {
				g.nameOrString("a host")
			}
		default:
			return g.at > from
		}
	}
}

func (g *grammar) refresh() (appends bool) {
	from := g.at
	for g.accept("EVERY", "AFTER", "OFFSET", "RANDOMIZE FOR") {
		if g.kind() != tokenNumber && g.kind() != tokenHole {
			g.expected("an interval")
		}
		for g.kind() == tokenNumber || g.kind() == tokenHole {
			if g.take(); intervalUnit(g.lower(g.at)) != "" {
				g.take()
			}
		}
	}
	if g.accept("DEPENDS ON") {
		for more := true; more; more = !g.endOfList() {
			g.tableName()
		}
	}
	if g.at == from {
		g.expected("EVERY or AFTER")
	}
	if g.accept("SETTINGS") {
		g.settings()
	}
	return g.accept("APPEND")
}

func (g *grammar) key() *Expr {
	g.inKey = true
	key := g.expr()
	g.inKey = false
	g.accept(directions...)
	return key
}

var directions = []string{"ASC", "DESC", "ASCENDING", "DESCENDING"}
