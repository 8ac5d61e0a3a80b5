package rules

import (
	"fmt"
	"slices"

	"ddlgate/estimator"
	"ddlgate/internal/classify"
	"ddlgate/parser"
)

var holdsQueue = &Rule{
	ID: "holds-queue", Group: Cost, Severity: Warning,
	Summary: "An ON CLUSTER statement that waits for a mutation",
	Problem: `Each host runs ON CLUSTER statements one at a time, so while one waits, all later DDL waits too. A statement waits for its
own mutation with ` + "`mutations_sync`" + ` above 0, and DELETE FROM does by default. An ALTER that starts a mutation, such as DROP
COLUMN, also waits for the table's earlier ones. Submit without waiting: ` + "`ddlgate apply`" + ` polls to the end, outside the queue.

A Replicated database has a log of its own, which is held only where the database has several shards. That takes a server to tell.
Without a server, this is left out where ` + "`materialize-all`" + ` says the same of the statement, since its advice ends the wait too.`,
	Given: clusteredTable,
	Bad:   "ALTER TABLE shop.events ON CLUSTER main UPDATE status = '' WHERE id = 7 SETTINGS mutations_sync = 2;",
	Good:  "ALTER TABLE shop.events ON CLUSTER main UPDATE status = '' WHERE id = 7;",
	check: checkHoldsQueue,
}

func checkHoldsQueue(p *pass) {
	st, e := p.Statement, p.Effect
	if p.held() == "" || len(st.Commands) == 0 || !p.costly() {
		return
	}
	if e.Mutation && e.Waits && !e.Metadata {
		name := "mutations_sync"
		if st.Kind == parser.Delete && p.config.Server.atLeast(24, 4) {
			name = "lightweight_deletes_sync"
		}
		advice := Advice{"submit it with " + name + " = 0; `ddlgate apply` then waits outside the queue", p.amended(setting(st, name, "0"))}
		if st.Kind == parser.Delete && name == "mutations_sync" {
			advice = Advice{Text: "this release always waits for DELETE FROM; run it without ON CLUSTER, on one replica of each shard"}
		}
		message := fmt.Sprintf("this waits for its mutation of %s, and holds %s until it ends", p.Target, p.held())
		if p.Route().Log == classify.ClusterQueue && classify.SafeToRepeat(st, p.Table) == classify.Never {
			message += "; a host that restarts meanwhile, or on which it fails, changes the rows again"
		}
		p.report(Finding{Span: st.Commands[0].Span, Message: message, Advice: []Advice{advice}})
		return
	}
	if !e.Metadata || p.AlterSync() == "0" {
		return
	}
	for step := range p.running() {
		// A plain mutation delays only other mutations. An ALTER's delays every later ALTER.
		if step.Table.ID == p.Table.ID && (e.Mutation || step.Effect.Metadata) {
			p.report(Finding{
				Span:    st.Commands[0].Span,
				Message: fmt.Sprintf("this waits behind the mutation of %s, and holds %s until that ends", p.where(step), p.held()),
				Advice:  []Advice{waitAdvice(p, step)},
			})
			return
		}
	}
}

// dropRepeatedHolds runs after the ignores, so that to accept a whole MATERIALIZE is not to accept its wait.
func (p *pass) dropRepeatedHolds() {
	if p.config.Live || !slices.ContainsFunc(p.findings, func(f Finding) bool { return f.Rule == holdsQueue.ID }) {
		return
	}
	said := map[*estimator.Step]Severity{}
	for _, f := range p.findings {
		if f.Rule == materializeAll.ID && f.Step.Effect.Waits && !f.Step.Effect.Metadata {
			said[f.Step] = f.Severity
		}
	}
	p.findings = slices.DeleteFunc(p.findings, func(f Finding) bool {
		severity, repeated := said[f.Step]
		return f.Rule == holdsQueue.ID && repeated && severity.AtLeast(f.Severity)
	})
}
