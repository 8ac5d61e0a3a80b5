package parser

import "strings"

// elements reads the bracketed list of a CREATE: columns, indexes, projections and constraints.
func (g *grammar) elements(d *Definition) {
	g.expect("(")
	var key []*Expr
	// Most lists fit, and are then allocated once.
	columns := append(make([]*Column, 0, 64), d.Columns...)
	for more := true; more && !g.sees(")"); more = g.accept(",") {
		if g.declaration(d) {
			continue
		}
		from := g.at
		column, primary := g.column(g.st.Kind == CreateTable)
		columns = append(columns, column)
		if primary {
			key = append(key, &Expr{Kind: Ident, Name: column.Name, Text: g.textOf(from), Span: g.spanOf(from, from+1)})
		}
	}
	d.Columns = append([]*Column(nil), columns...)
	if !g.accept(")") {
		g.expected("a comma or a closing bracket")
	}
	if key != nil {
		d.PrimaryKey = &Expr{Kind: Call, Name: "tuple", Args: key}
		d.PrimaryKey.Text = d.PrimaryKey.String()
	}
}

// declaration reads an element that is not a column.
func (g *grammar) declaration(d *Definition) bool {
	switch {
	case g.accept("INDEX"):
		d.Indexes = append(d.Indexes, g.index())
	case g.accept("PROJECTION"):
		d.Projections = append(d.Projections, g.projection())
	case g.accept("CONSTRAINT"):
		d.Constraints = append(d.Constraints, g.constraint())
	case g.accept("PRIMARY KEY"):
		d.PrimaryKey = g.key()
	case g.accept("FOREIGN KEY"):
		for !g.done() && !g.sees(",", ")") {
			g.skip()
		}
	default:
		return false
	}
	return true
}

func (g *grammar) column(typed bool) (c *Column, primary bool) {
	c = &Column{Name: g.dottedName("a column")}
	return c, g.columnBody(c, typed)
}

// notTypes may follow a column's name where the type is left out.
var notTypes = wordSet(`default materialized alias ephemeral comment codec statistics ttl settings remove modify reset add
	first after null not primary auto_increment collate format parallel`)

func (g *grammar) columnBody(c *Column, typed bool) (primary bool) {
	if kind := g.kind(); kind == tokenName || kind == tokenHole || kind == tokenWord && !g.seesWordOf(notTypes) {
		c.Type = g.columnType()
	}
	for g.kind() == tokenWord {
		switch {
		case g.accept("NOT NULL", "AUTO_INCREMENT"):
		case g.accept("NULL"):
			if c.Type != nil {
				c.Type = &Type{Name: "Nullable", Args: []*Type{c.Type}}
			}
		case g.sees("DEFAULT", "MATERIALIZED", "ALIAS", "EPHEMERAL"):
			c.DefaultKind = strings.ToUpper(g.take())
			if c.DefaultKind != "EPHEMERAL" || g.seesValue() {
				c.Default = g.expr()
			}
		case g.accept("COMMENT"):
			c.Comment = "COMMENT " + QuoteString(g.str("a comment"))
		case g.accept("COLLATE"):
			g.nameOrString("a collation")
		case g.accept("CODEC"):
			from := g.at - 1
			g.group()
			c.Codec = g.textSince(from)
		case g.accept("STATISTICS"):
			g.group()
			c.Tuned = true
		case g.accept("TTL"):
			c.TTL = g.expr()
		case g.accept("PRIMARY KEY"):
			primary = true
		case g.sees("SETTINGS ("):
			g.take()
			g.group()
			c.Tuned = true
		default:
			return g.checkTyped(c, typed) && primary
		}
	}
	return g.checkTyped(c, typed) && primary
}

// seesValue reports whether EPHEMERAL is followed by a value, which it need not be.
func (g *grammar) seesValue() bool {
	if g.done() || g.sees(",", ")", "NOT NULL") || g.ends(g.at) {
		return false
	}
	return !g.seesWordOf(notTypes) || g.sees("NULL", "NOT")
}

func (g *grammar) checkTyped(c *Column, typed bool) bool {
	if typed && c.Type == nil && c.DefaultKind == "" && !g.matches(g.at-1, "AUTO_INCREMENT") {
		g.expected("a type")
	}
	return g.fault == ""
}

func (g *grammar) index() *Index {
	index := &Index{Name: g.dottedName("an index name")}
	if index.Expr = g.expr(); !g.sees("TYPE") {
		g.expected("TYPE")
	}
	g.indexOptions(index)
	return index
}

func (g *grammar) indexOptions(index *Index) {
	if g.accept("TYPE") {
		if index.Type = g.name("an index type"); g.sees("(") {
			from := g.at
			g.group()
			index.Arguments = len(g.items(from+1, max(g.at-1, from+1)))
		}
	}
	if g.accept("GRANULARITY") {
		g.unary()
	}
}

func (g *grammar) projection() *Projection {
	p := &Projection{Name: g.name("a projection name")}
	if g.accept("INDEX") {
		from := g.at
		for more := true; more; more = g.accept(",") {
			g.expr()
		}
		p.Query = &Query{Text: "SELECT " + g.textSince(from), Span: g.since(from)}
		g.indexOptions(&Index{})
	} else {
		g.expect("(")
		p.Query = g.query()
		g.expect(")")
	}
	if g.accept("WITH SETTINGS") {
		g.group()
	}
	return p
}

func (g *grammar) constraint() *Constraint {
	name := g.name("a constraint name")
	g.expect("CHECK", "ASSUME")
	return &Constraint{name, g.expr()}
}
