package rules

import (
	"fmt"
	"slices"

	"ddlgate/estimator"
	"ddlgate/internal/classify"
	"ddlgate/internal/cure"
	"ddlgate/parser"
)

// longRewrite takes minutes on good disks: longer than other ON CLUSTER statements wait by default.
const longRewrite = 10 << 30

var stallsQueue = &Rule{
	ID: "stalls-queue", Group: Live, Severity: Error,
	Summary: "An ON CLUSTER statement that would hold the DDL queue for long",
	Problem: `While a host's worker waits for one statement, every later ON CLUSTER statement waits too, and times out. This fires where the
statement would wait behind a mutation that this run did not start, or through a rewrite of over 10 GiB on a host.
The examples suppose a table with an unfinished mutation.`,
	Given: clusteredTable,
	Bad:   "ALTER TABLE shop.events ON CLUSTER main UPDATE status = '' WHERE id = 7 SETTINGS mutations_sync = 2;",
	Good:  "ALTER TABLE shop.events ON CLUSTER main UPDATE status = '' WHERE id = 7;",
	check: checkStallsQueue,
}

// fromAlter reports whether a change of metadata started the mutation.
func fromAlter(m *unfinished) bool {
	return slices.ContainsFunc(cure.Commands(m.Command), func(c *parser.Command) bool { return !classify.IsMutation(c) })
}

func checkStallsQueue(p *pass) {
	effect := p.Effect
	if p.held() == "" {
		return
	}
	// A plain mutation delays only other mutations. An ALTER's delays every later ALTER of a replicated table.
	behindAlters := effect.Metadata && p.Table.Replicated() && p.AlterSync() != "0"
	for _, m := range p.backlog() {
		if effect.Waits && effect.Mutation || behindAlters && fromAlter(m) {
			p.report(Finding{
				Span:    p.mainSpan(),
				Message: fmt.Sprintf("this waits behind mutation %s of %s on %s, and holds %s until that ends", m.ID, p.Target, listHosts(m.hosts), p.held()),
				Advice:  slices.Concat([]Advice{p.backlogAdvice()}, p.withoutWaiting()),
			})
			return
		}
	}
	if e := p.Estimate; e != nil && effect.Waits {
		if busiest := e.BusiestKnown(); busiest != nil && busiest.Least().WriteBytes > longRewrite {
			advice := p.withoutWaiting()
			if advice == nil {
				advice = p.smaller()
			}
			p.report(Finding{Span: p.mainSpan(), Message: "this holds " + p.held() + " while it " + writes(e, busiest), Advice: advice})
		}
	}
}

// withoutWaiting is the advice to let the worker go on, where a setting does that.
func (p *pass) withoutWaiting() []Advice {
	name := "mutations_sync"
	switch c := p.mainChange(); {
	case !p.Effect.Mutation || c.Work == estimator.ApplyTTL && p.Effect.Metadata || !p.config.Server.atLeast(21, 10):
		return nil
	case p.Effect.Metadata:
		name = "alter_sync"
	case p.Statement.Kind == parser.Delete && !p.config.Server.atLeast(24, 4):
		return nil
	case p.Statement.Kind == parser.Delete:
		name = "lightweight_deletes_sync"
	}
	return []Advice{{"submit it with " + name + " = 0; `ddlgate apply` then waits outside the queue", p.amended(setting(p.Statement, name, "0"))}}
}
