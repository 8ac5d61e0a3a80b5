package rules

import (
	"fmt"
	"strings"

	"ddlgate/parser"
)

var unreplicatedEngine = &Rule{
	ID: "unreplicated-engine", Group: Correctness, Severity: Warning,
	Summary: "A plain MergeTree table on a cluster that has replicas",
	Problem: `ON CLUSTER creates the table on every replica, but each then keeps only the rows that were inserted on it, and a query's
answer depends on the replica that it reaches. This fires where other tables are replicated, or the live cluster has
replicas.`,
	Given: clusteredTable,
	Bad:   "CREATE TABLE shop.totals ON CLUSTER main (status String, n UInt64) ENGINE = SummingMergeTree ORDER BY status;",
	Good: `CREATE TABLE shop.totals ON CLUSTER main (status String, n UInt64)
ENGINE = ReplicatedSummingMergeTree('/tables/{shard}/shop/totals', '{replica}') ORDER BY status;`,
	check: checkUnreplicatedEngine,
}

func checkUnreplicatedEngine(p *pass) {
	st, t := p.Statement, p.Result
	if p.Cluster() == "" || !creates(p.Step) || !t.MergeTree() || t.Replicated() || t.Engine.Unfilled || st.Definition.Engine.Name == "" {
		return
	}
	if (p.Facts == nil || !p.Facts.HasReplicas) && !p.Before.HasReplicated() {
		return
	}
	args := []string{"'/clickhouse/tables/{shard}/{database}/{table}'", "'{replica}'"}
	for _, arg := range t.Engine.Args {
		args = append(args, arg.Text)
	}
	engine := fmt.Sprintf("ENGINE = Replicated%s(%s)", t.Engine.Name, strings.Join(args, ", "))
	advice := Advice{"use the replicated engine", p.amended(Edit{t.Engine.Span, engine})}
	if advice.SQL == "" || st.Kind == parser.CreateMaterializedView {
		advice = Advice{Text: "use Replicated" + t.Engine.Name}
	}
	p.report(Finding{
		Span:    t.Engine.Span,
		Message: fmt.Sprintf("%s is not replicated, so each replica will hold different rows", p.Target),
		Advice:  []Advice{advice},
	})
}
