package rules

import (
	"fmt"
	"slices"
	"strings"

	"ddlgate/estimator"
	"ddlgate/internal/classify"
	"ddlgate/internal/lazy"
	"ddlgate/parser"
	"ddlgate/schema"
)

var copyAndSwap = &Rule{
	ID: "copy-and-swap", Group: Correctness, Severity: Warning,
	Summary: "A table that is copied, and then swapped for its copy",
	Problem: `A copy has the rows of the moment at which it starts. Those that arrive between then and the EXCHANGE, RENAME or REPLACE
stay in the old table, and go with it. This is an error where the table took inserts in the last hour. It is quiet where a view
feeds the copy meanwhile, and where a later INSERT fetches the rest from the old table. ` + "`lint`" + ` is also quiet on the history table
of a migration tool, which only the run itself writes to. ` + "`plan`" + ` also reports rows that are copied out, removed and put back: the removal takes the newer ones too.
It reports a MOVE PARTITION out of a replicated table where that partition takes inserts, since one replica moves the parts that it has, and the others drop theirs.

Swapping first loses nothing, once the inserts that began before the swap have ended. ` + "`apply`" + ` waits for those; with another tool, see system.processes before the copy.
Queries miss the old rows until they are copied. That does not suit a table whose views would
take those rows a second time, nor one that a view joins, nor an engine in which the last insert wins. Pause the inserts there, and say so in an ignore comment.`,
	Given: eventsTable + "\nCREATE TABLE next AS events ENGINE = MergeTree ORDER BY id;",
	Bad:   "INSERT INTO next SELECT * FROM events;\nEXCHANGE TABLES events AND next;",
	Good:  "EXCHANGE TABLES events AND next;\nINSERT INTO events SELECT * FROM next;",
	check: func(p *pass) {
		checkPutBack(p)
		if p.MovesBusyPartition() {
			p.report(Finding{
				Span: p.mainSpan(), Message: "that partition of " + p.Target.String() + " took inserts in the last hour; a row that another replica takes just as it moves is in neither table afterwards",
				Advice: []Advice{{Text: "move it once no more rows arrive in it; or pause the inserts, and say so above it: " + pausedComment}},
			})
		}
		for _, swap := range p.Swaps() {
			if !p.New(swap.Original) && (p.config.Live || !isHistoryTable(swap.Original)) && !fedMeanwhile(p, swap) && !retires(p, swap) && !caughtUp(p, swap) {
				p.report(judgeSwap(p, swap))
				return
			}
		}
	},
}

// checkPutBack finds a removal between a copy of the table's rows and their return.
func checkPutBack(p *pass) {
	at := slices.IndexFunc(p.Effect.Changes, func(c estimator.Change) bool {
		return removesRows(c) && c.Work != estimator.ApplyTTL && (c.Command == nil || c.Command.Table.Table == "")
	})
	if at < 0 || !p.config.Live || !p.firstStep() || p.New(p.Table) || p.Result.ID != p.Table.ID {
		return
	}
	filledHere := func(t *schema.Table) bool {
		for step := range p.earlier(t) {
			if step.Written().File == p.Written().File && slices.ContainsFunc(step.Sources(), func(from *schema.Table) bool { return from.ID == p.Table.ID }) {
				return true
			}
		}
		return false
	}
	for _, step := range p.script.Steps {
		if step.Written().Statement.Span.Start > p.Written().Statement.Span.Start && slices.ContainsFunc(broughtInto(step, p.Table), filledHere) {
			p.report(Finding{
				Span: p.mainSpan(), Message: fmt.Sprintf("this also removes the rows that have reached %s since its copy, and %s does not bring those back", p.Target, p.where(step)),
				Advice: []Advice{{Text: "unless no more such rows arrive, pause the inserts from before the copy until after this, and say so above it: " + pausedComment}},
			})
			return
		}
	}
}

// broughtInto returns the tables whose rows a step copies or moves into the given one.
func broughtInto(step *estimator.Step, t *schema.Table) []*schema.Table {
	is := func(name parser.Name) bool { return orUnknown(step.Before.Table(step.Before.Storage(name))).ID == t.ID }
	switch {
	case slices.ContainsFunc(step.Statement.Commands, func(c *parser.Command) bool {
		return classify.MovesToTable(c) && is(step.Session.Resolve(c.Table))
	}):
		return []*schema.Table{step.Table}
	case is(step.Target):
		return step.Sources()
	}
	return nil
}

// fedMeanwhile finds a view that gives the copy what the original gets.
func fedMeanwhile(p *pass, swap estimator.Swap) bool {
	feeds := func(name parser.Name) bool {
		return slices.ContainsFunc(p.Before.Reached(name), func(t *schema.Table) bool { return t.ID == swap.Copy.ID })
	}
	return feeds(swap.Original.Name) || slices.ContainsFunc(p.Before.Writers(swap.Original.Name), func(writer *schema.Table) bool {
		return writer.Fed() && feeds(writer.Sources[0]) && len(p.Before.Writers(swap.Original.Name)) == 1
	})
}

// retires reports whether the copy is itself put aside for a newer one, under a name that is free again.
func retires(p *pass, swap estimator.Swap) bool {
	// The name may still be that of the table which the copy once replaced, if no migration has dropped that.
	putAside := *swap.Original
	if putAside.Former = (parser.Name{}); p.Statement.Kind == parser.RenameTable && schema.SameName(swap.Original.Former, swap.Copy.Former) && !swap.Copy.CopiedFrom(&putAside) {
		return true
	}
	next := p.endOf(p.script.Steps).Table(swap.Copy.Former)
	return p.Before.Table(swap.Original.Name) == nil && next != nil && next.CopiedFrom(swap.Copy)
}

func caughtUp(p *pass, swap estimator.Swap) bool {
	for step := range p.later(swap.Copy) {
		if step.Statement.Kind == parser.Insert && slices.ContainsFunc(step.Sources(), func(t *schema.Table) bool { return t.ID == swap.Original.ID }) {
			return true
		}
	}
	return false
}

func judgeSwap(p *pass, swap estimator.Swap) Finding {
	name := swap.Original.Name
	f := Finding{Span: p.mainSpan(), Message: fmt.Sprintf("the rows that reach %s between its copy and this swap are lost", name)}
	f.like = likeness{cause: "swap", subject: name.String(), copied: swap.Original.ID}
	whole := len(p.Statement.Commands) == 0
	if p.Facts != nil && p.Facts.Busy && whole {
		f.Severity, f.Message = Error, f.Message+", and it took inserts in the last hour"
	}
	if p.Statement.Renames != nil && swapsFirst(p, swap.Original) && lastWins(swap.Copy) == lastWins(swap.Original) {
		f.Advice = []Advice{{Text: "swap the tables while the new one is empty, and then copy the old one into it; " + untilCopied}}
	}
	f.Advice = append(f.Advice, Advice{Text: "pause the inserts from before the copy until after the swap, and say so above it: " + pausedComment})
	return f
}

const (
	untilCopied   = "queries miss the old rows until the copy ends, and it must wait for the inserts that began before the swap, as `ddlgate apply` does"
	pausedComment = "-- ddlgate:ignore copy-and-swap inserts are paused"
)

// swapsFirst reports whether a table's old rows may be inserted after its new ones.
func swapsFirst(p *pass, t *schema.Table) bool {
	return t.Defined && len(p.Before.Views(t.Name)) == 0 && !lastWins(t) && p.joiner(p.Before, t.Name) == nil
}

// lastWins is false only where the order of the inserts is known not to matter.
func lastWins(t *schema.Table) bool {
	return !slices.Contains([]string{"MergeTree", "SummingMergeTree", "AggregatingMergeTree"}, engineFamily(t.Engine)) ||
		slices.ContainsFunc(t.AllColumns(), func(c *parser.Column) bool { return c.Type != nil && orderedAggregate().MatchString(c.Type.String()) })
}

// orderedAggregate matches the type of a column whose merges go by the order of the rows.
var orderedAggregate = lazy.Regexp(`AggregateFunction\((?:any|first_value|last_value|groupArray)`)

// engineFamily is an engine's name, whether or not it has replicas.
func engineFamily(engine parser.Engine) string {
	return strings.TrimPrefix(strings.TrimPrefix(engine.Name, "Replicated"), "Shared")
}
