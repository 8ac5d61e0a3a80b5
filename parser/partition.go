package parser

// This file reads the commands on partitions and parts.

func (g *grammar) inPartition(cmd *Command) {
	cmd.PartitionAt = g.since(0).End
	if g.accept("IN PARTITION") {
		g.partition(cmd)
	}
}

// partition reads what follows the word PARTITION.
func (g *grammar) partition(cmd *Command) {
	from := g.at - 1
	p := &Partition{ID: g.accept("ID")}
	if p.ID || !g.accept("ALL") {
		if g.kind() == tokenWord && g.matches(g.at+1, "(") && !g.sees("TUPLE", "CAST", "_CAST") {
			g.fail("ClickHouse takes no function call as a partition; write its value, or put the call inside tuple()")
		}
		p.Value = g.unary()
	}
	p.Span, cmd.Partition = g.since(from), p
}

func (g *grammar) partOrPartition(cmd *Command) {
	from := g.at
	switch {
	case g.accept("PARTITION"):
		g.partition(cmd)
	case g.accept("PART"):
		cmd.Partition = &Partition{Part: true, Value: g.unary()}
		cmd.Partition.Span = g.since(from)
	default:
		g.at--
		g.expected("an ALTER command")
	}
}

func (g *grammar) partitionFrom(cmd *Command) {
	g.partOrPartition(cmd)
	switch {
	case cmd.Op == OpAttachPartition && !g.sees("FROM"):
	case g.matches(g.at, "FROM") && g.kindOf(g.at+1) == tokenString:
		g.at += 2
	default:
		g.expect("FROM")
		cmd.Table = g.tableName()
	}
}

func (g *grammar) movePartition(cmd *Command) {
	if g.partOrPartition(cmd); g.accept("TO TABLE") {
		cmd.Table = g.tableName()
		return
	}
	g.expect("TO DISK", "TO VOLUME", "TO SHARD")
	g.str("a destination")
}

func (g *grammar) freeze(cmd *Command) {
	if g.accept("PARTITION") {
		g.partition(cmd)
	}
	if g.accept("WITH NAME") {
		g.str("a name")
	}
}

func (g *grammar) unlockSnapshot(*Command) {
	if g.str("a snapshot"); g.accept("FROM") {
		g.unary()
	}
}
