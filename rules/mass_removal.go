package rules

import (
	"fmt"
	"slices"

	"ddlgate/estimator"
	"ddlgate/internal/amount"
	"ddlgate/parser"
)

// fewRows is the size below which emptying a table is routine, as for a staging or lookup table.
const fewRows = 1_000_000

var massRemoval = &Rule{
	ID: "mass-removal", Group: Live, Severity: Error, Limit: "--max-removed", ofAllSteps: true,
	Summary: "A statement that removes more than --max-removed of a table's rows, and over a million",
	Problem: `A wrong predicate, unit or table name looks like any other statement until the rows are gone. This counts them for every
kind of statement: a delete, a DROP or TRUNCATE, a detached partition, DEDUPLICATE BY, and a TTL, also one whose rows go only in later
merges. The limit is 50% by default; the examples suppose millions of rows. REPLACE PARTITION is judged by its net loss.

Where the rows could not be counted, and may be over the limit, the statement is not approved either. That holds for a
predicate that no probe may run, a table whose rows lie elsewhere, and one that the run has filled from a source of unknown size.`,
	Given: eventsTable,
	Bad:   "DELETE FROM events WHERE user_id > 42;",
	Good:  "DELETE FROM events WHERE user_id = 42;",
	check: func(p *pass) {
		for _, e := range p.tables() {
			checkRemoval(p, e)
		}
	},
}

// answered adds up the shards that gave figures, so that a silent one hides nothing of the others.
func answered(s *estimator.Step, e *estimator.Estimate) (counted, bound, rows uint64) {
	best := map[int]*estimator.Figures{}
	for _, h := range e.Hosts {
		if f := h.Least(); f != nil && (best[h.Shard] == nil || f.TableRows > best[h.Shard].TableRows) {
			best[h.Shard] = f
		}
	}
	for _, f := range best {
		counted, bound, rows = counted+f.RowsCounted-min(f.RowsAdded, f.RowsCounted), bound+f.RowsRemoved-min(f.RowsAdded, f.RowsRemoved), rows+f.TableRows
		// Too few columns after DEDUPLICATE BY make any row a duplicate.
		if s.Statement.Kind == parser.Optimize && s.Statement.Commands[0].DeduplicateBy {
			bound += f.Rows - f.RowsRemoved
		}
	}
	return counted, bound, rows
}

// removedBySteps gives the first step of a divided statement the rows of them all: dividing spreads the cost, not the loss.
func removedBySteps(p *pass) (counted, bound uint64) {
	if !p.firstStep() {
		return 0, 0
	}
	for _, step := range p.steps[p.index:] {
		if step.Written().Statement != p.Replaces.Statement {
			break
		}
		if step.Estimate != nil {
			more, most, _ := answered(step, step.Estimate)
			counted, bound = counted+more, bound+most
		}
	}
	return counted, bound
}

func checkRemoval(p *pass, e *estimator.Estimate) {
	counted, bound, rows := answered(p.Step, e)
	if p.Replaces != nil {
		counted, bound = removedBySteps(p)
	}
	reason, verb := e.Reason, "removes"
	if c := e.ExpiringRows(); c != nil && c.Counted > counted {
		counted, bound, verb = c.Counted, max(bound, c.Rows), "expires"
	} else if c != nil && c.Rows > bound {
		bound, reason = c.Rows, c.Reason
	}
	limit := valueOr(p.config.Limits.MaxRemoved, DefaultMaxRemoved)
	over := func(n uint64) bool { return n > fewRows && float64(n)*100 > limit*float64(rows) }
	if counted < bound || e.Precision == estimator.Unknown {
		verb += " at least"
	}
	accept := Advice{Text: "if that is meant, raise --max-removed, or say why above it: -- ddlgate:ignore mass-removal REASON"}
	var look []Advice
	if cmd := p.mainChange().Command; cmd != nil && cmd.Op == parser.OpDelete && (!inPartition(cmd) || p.Replaces != nil) {
		look = p.countAdvice(p.text(cmd.Where.Span))
	}
	switch {
	case over(counted):
		p.report(Finding{
			Span:    p.mainSpan(),
			Message: fmt.Sprintf("this %s %s of %s, over the limit of %v%%", verb, amount.Rows(counted, rows), e.Table, limit),
			Advice:  append(look, p.keepCopy(e.Table), accept),
		})
	case over(bound):
		why := fmt.Sprintf("%s; up to %s of %s may go", reason, amount.Rows(bound, rows), e.Table)
		for step := range p.earlier(p.storage(e.Table)) {
			if step.Statement.Kind == parser.Insert && step.Written().Statement != p.Written().Statement {
				look = slices.Insert(look, 0, Advice{Text: "move this to a later run, when the rows that this run inserts are there to be counted"})
				break
			}
		}
		p.report(notChecked(p.mainSpan(), Error, "--max-removed", why, append(look, accept)...))
	case e.Precision == estimator.Unknown && e.Removal == estimator.Unknown && limit < 100 && p.firstStep() && !p.New(p.storage(e.Table)) &&
		(slices.ContainsFunc(p.Effect.Changes, removesRows) || e.ExpiringRows() != nil):
		p.report(notChecked(p.mainSpan(), Error, "--max-removed", e.Reason, append(look, accept)...))
	}
}

func removesRows(c estimator.Change) bool {
	return c.Work == estimator.DeleteRows || c.Work == estimator.MaskRows || c.Work == estimator.DropParts || c.Work == estimator.ApplyTTL
}

func (p *pass) keepCopy(name parser.Name) Advice {
	t := p.target()
	if name != p.Target {
		t.name = nameSQL(name)
	}
	return p.freeze(t, p.Before.Table(name))
}
