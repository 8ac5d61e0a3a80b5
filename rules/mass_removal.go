package rules

import (
	"fmt"

	"ddlgate/estimator"
	"ddlgate/internal/amount"
	"ddlgate/parser"
)

// fewRows is the size below which emptying a table is routine, as for a staging or lookup table.
const fewRows = 1_000_000

var massRemoval = &Rule{
	ID: "mass-removal", Group: Live, Severity: Error, Limit: "--max-removed",
	Summary: "A statement that removes more than --max-removed of a table's rows, and over a million",
	Problem: `A wrong predicate, unit or table name looks like any other statement until the rows are gone. This counts them for every
kind of statement: a delete, a DROP or TRUNCATE, a detached partition, DEDUPLICATE BY, and a TTL, also one whose rows go only in later
merges. The limit is 50% by default; the examples suppose millions of rows. Where the rows could not be counted and their
upper bound is over the limit, this is a warning that says so.`,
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
		if f := h.Figures; f != nil && (best[h.Shard] == nil || f.TableRows > best[h.Shard].TableRows) {
			best[h.Shard] = f
		}
	}
	for _, f := range best {
		counted, bound, rows = counted+f.RowsCounted, bound+f.RowsRemoved, rows+f.TableRows
		// Too few columns after DEDUPLICATE BY make any row a duplicate.
		if s.Statement.Kind == parser.Optimize && s.Statement.Commands[0].DeduplicateBy {
			bound += f.Rows - f.RowsRemoved
		}
	}
	return counted, bound, rows
}

// removedBySteps gives the first step of a divided statement the rows of them all: dividing spreads the cost, not the loss.
func removedBySteps(p *pass) (counted, bound uint64) {
	fellow := func(s *estimator.Step) bool { return s.Written().Statement == p.Replaces.Statement }
	if p.index > 0 && fellow(p.steps[p.index-1]) {
		return 0, 0
	}
	for _, step := range p.steps[p.index:] {
		if !fellow(step) {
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
	if c := e.ExpiringRows(); c != nil && c.Precision == estimator.Exact && c.Rows > counted {
		counted, verb = c.Rows, "expires"
	} else if c != nil && c.Rows > bound {
		bound, reason = c.Rows, c.Reason
	}
	limit := valueOr(p.config.Limits.MaxRemoved, DefaultMaxRemoved)
	over := func(n uint64) bool { return n > fewRows && float64(n)*100 > limit*float64(rows) }
	var look []Advice
	if cmd := p.mainChange().Command; cmd != nil && cmd.Op == parser.OpDelete && (!inPartition(cmd) || p.Replaces != nil) {
		look = p.countAdvice(p.text(cmd.Where.Span))
	}
	switch {
	case over(counted):
		p.report(Finding{
			Span:    p.mainSpan(),
			Message: fmt.Sprintf("this %s %s of %s, over the limit of %v%%", verb, amount.Rows(counted, rows), e.Table, limit),
			Advice: append(look, p.keepCopy(e.Table),
				Advice{Text: "if that is meant, raise --max-removed, or say why above it: -- ddlgate:ignore mass-removal REASON"}),
		})
	case over(bound):
		why := fmt.Sprintf("%s; up to %s of %s may go", reason, amount.Rows(bound, rows), e.Table)
		p.report(notChecked(p.mainSpan(), Warning, "--max-removed", why, look...))
	case e.Precision == estimator.Unknown && e.Removal == estimator.Unknown && p.Before.Table(e.Table) != nil && removesRows(p.mainChange()):
		p.report(notChecked(p.mainSpan(), Note, "--max-removed", e.Reason))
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
	return freeze(t, p.Before.Table(name))
}
