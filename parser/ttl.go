package parser

func (g *grammar) ttl() []TTLRule {
	var rules []TTLRule
	for more := true; more; more = !g.endOfTTL() {
		rule := TTLRule{Expr: g.expr(), Action: TTLDelete}
		from := g.at
		switch {
		case g.accept("TO DISK", "TO VOLUME"):
			g.accept(ifExists)
			rule.Action = TTLMove
			g.str("a destination")
		case g.accept("RECOMPRESS"):
			rule.Action = TTLRecompress
			g.expect("CODEC")
			g.group()
		case g.accept("GROUP BY"):
			rule.Action = TTLGroupBy
			g.grouping()
		default:
			g.accept("DELETE")
			from = g.at
		}
		rule.Detail = g.squeezed(from)
		if g.accept("WHERE") {
			rule.Where = g.expr()
		}
		rules = append(rules, rule)
	}
	return rules
}

// endOfTTL is endOfList, but the server does know a TTL command after a TTL.
func (g *grammar) endOfTTL() bool {
	return g.sees(", MATERIALIZE TTL", ", REMOVE TTL", ", MODIFY TTL") || g.endOfList()
}

func (g *grammar) grouping() {
	for more := true; more; more = !g.endOfList() {
		g.expr()
	}
	if !g.accept("SET") {
		return
	}
	for {
		g.dottedName("a column")
		g.expect("=")
		// After the comma may come another assignment, or another rule.
		if g.expr(); !g.matches(g.at+2, "=") || !g.accept(",") {
			return
		}
	}
}
