package rules

import (
	"fmt"
	"strings"

	"ddlgate/parser"
)

var sharedKeeperPath = &Rule{
	ID: "shared-keeper-path", Group: Correctness, Severity: Error,
	Summary: "Two tables, or two hosts, with one Keeper path and replica name",
	Problem: `A path and a replica name stand for one copy of one table, so the second CREATE fails with code 253. It happens when a
CREATE is copied, when CREATE TABLE ... AS copies the engine, and when a renamed table still has its old path. ON CLUSTER,
the replica name must be a macro that differs from host to host.`,
	Given: clusteredTable,
	Bad: `CREATE TABLE shop.events_v2 ON CLUSTER main (id UInt64)
ENGINE = ReplicatedMergeTree('/tables/{shard}/shop/events', '{replica}') ORDER BY id;`,
	Good: `CREATE TABLE shop.events_v2 ON CLUSTER main (id UInt64)
ENGINE = ReplicatedMergeTree('/tables/{shard}/shop/events_v2', '{replica}') ORDER BY id;`,
	check: checkSharedKeeperPath,
}

func checkSharedKeeperPath(p *pass) {
	st, t := p.Statement, p.Result
	if !creates(p.Step) || t.KeeperPath == "" || st.Kind == parser.Attach {
		return
	}
	// argument reports a fault in one of the engine's arguments, which AS may have copied from elsewhere.
	argument := func(i int, value, message, text string) {
		f := Finding{Span: st.TargetSpan, Message: message, Advice: []Advice{{Text: text + ", such as " + parser.QuoteString(value)}}}
		if args := st.Definition.Engine.Args; len(args) > i {
			f.Span = args[i].Span
			f.Advice[0] = Advice{text, p.amended(Edit{f.Span, parser.QuoteString(value)})}
		}
		p.report(f)
	}
	for _, other := range p.Before.AtKeeperPath(t.KeeperPath) {
		// An unexpanded {database} may stand for two different ones.
		if other.Replica == t.Replica && (other.Name.Database == t.Name.Database || !strings.Contains(t.KeeperPath, "{database}")) {
			argument(0, t.KeeperPath+"_2", fmt.Sprintf("%s already has this Keeper path and replica name", other.Name), "give the table a path of its own")
			return
		}
	}
	if p.Cluster() != "" && !strings.ContainsAny(t.Replica, "{$?<") && !strings.Contains(t.KeeperPath, "{replica}") {
		argument(1, "{replica}", fmt.Sprintf("every replica of a shard of %s would be called %s", p.Target, t.Replica), "name the replica by its macro")
	}
}
