package rules

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"ddlgate/estimator"
	"ddlgate/internal/amount"
	"ddlgate/internal/distinct"
	"ddlgate/parser"
	"ddlgate/schema"
)

var copiesRemain = &Rule{
	ID: "copies-remain", Group: Correctness, Severity: Note, ofAllSteps: true,
	Summary: "A change of rows that a view's target, a detached part or a stored default does not follow",
	Problem: `A materialized view sees only inserts, and a mutation only attached parts. Where rows must be erased, as on a customer's request,
each copy needs a statement of its own. ` + "`plan`" + ` also names the tables that earlier migrations have filled from this one, and the old table of a swap.
Backups and the copies of FREEZE are not looked for.
An ALTER ... DELETE passes over the rows that DELETE FROM has hidden, which is a warning under ` + "`plan`" + ` where the table may have some.
Nor does a view see an UPDATE, or a partition that is dropped, attached, replaced or moved; ` + "`plan`" + ` notes those.
In a table without replication, a part that is detached during a RENAME COLUMN loses that column when it is attached again, which is a warning.
Under ` + "`plan`" + `, so is an ATTACH of parts that have missed a delete, an update, a new type or such a rename, for as long as system.mutations lists that.
An UPDATE leaves the stored values of a column whose DEFAULT was computed from the one that it sets. So does a MATERIALIZE COLUMN after
the file has changed that DEFAULT, which is a warning.`,
	Given: breaksView.Given,
	Bad:   "DELETE FROM events WHERE user_id = 42;",
	Good:  "-- ddlgate:ignore copies-remain the totals name no user\nDELETE FROM events WHERE user_id = 42;",
	check: func(p *pass) {
		for c := range p.changes(estimator.DeleteRows, estimator.MaskRows) {
			if !p.Empty() && p.firstStep() {
				checkHiddenRows(p, c)
				checkCopies(p, c.Command)
			}
			return
		}
		checkMissed(p)
		checkUnseenChange(p)
		checkKeptValues(p)
		for _, shift := range p.Shifts() {
			if c := p.Table.Column(shift.Column); shift.Command.Assignments != nil && c.DefaultKind == "DEFAULT" && !p.Empty() && p.firstStep() {
				p.report(Finding{
					Span:    shift.Command.Span,
					Message: fmt.Sprintf("%s keeps the values that it has stored, although its default %.60s now gives others", c.Name, brief(c.Default.Text)),
					Advice:  []Advice{{Text: "if they are to follow, or must be erased, set that column too"}},
					like:    likeness{cause: "default", subject: c.Name + " in " + p.Target.String()},
				})
			}
		}
	},
}

// checkKeptValues finds a MATERIALIZE COLUMN that is meant to bring in a new DEFAULT. From 24.2 it writes only the parts that lack the column.
func checkKeptValues(p *pass) {
	for _, cmd := range p.Written().Statement.Commands {
		if cmd.Op != parser.OpMaterializeColumn {
			continue
		}
		c := p.Result.Column(cmd.Name)
		if c == nil || c.DefaultKind != "DEFAULT" || !p.costly() || !p.firstStep() || !p.config.Server.atLeast(24, 2) || p.addedHere(c.Name) {
			continue
		}
		if old := orUnknown(p.script.Steps[0].Before.Table(p.Target)).Column(c.Name); old != nil && !old.Default.Equal(c.Default) {
			p.report(Finding{
				Span: cmd.Span, Severity: Warning,
				Message: fmt.Sprintf("the rows of %s that have stored %s keep their values, and do not get its new default", p.Target, c.Name),
				Advice:  []Advice{{Text: "to work it out anew, also where an INSERT gave the value, set it with an UPDATE"}},
			})
		}
	}
}

// checkUnseenChange finds the other changes of a table's rows that its views and its detached parts miss.
func checkUnseenChange(p *pass) {
	if !p.config.Live || !p.firstStep() {
		return
	}
	for _, cmd := range p.Written().Statement.Commands {
		changed, what := p.Table, "this change"
		switch cmd.Op {
		case parser.OpRenameColumn:
			if p.Facts != nil && p.Facts.Detached > 0 && !p.Table.Replicated() {
				p.report(Finding{
					Span: cmd.Span, Severity: Warning, Advice: []Advice{{Text: "attach those parts first, and detach them again after"}},
					Message: fmt.Sprintf("%s has %s, in which %s keeps its old name; attached again, they give only its default", p.Target, amount.Of(p.Facts.Detached, "detached part"), cmd.Name),
				})
			}
			continue
		case parser.OpAttachPartition, parser.OpReplacePartition:
			what = "rows that come as whole parts"
		case parser.OpMovePartition:
			changed, what = p.storage(p.Session.Resolve(cmd.Table)), "rows that come as whole parts"
		case parser.OpUpdate, parser.OpDropPartition:
		default:
			continue
		}
		if stale := p.staleTargets(changed, cmd); stale != nil {
			p.report(Finding{
				Span: cmd.Span, Message: fmt.Sprintf("the views of %s do not see %s, so nothing changes in %s", changed.Name, what, listHosts(stale)),
				Advice: []Advice{{Text: "if they are to follow, change their rows too"}},
			})
			return
		}
	}
}

// staleTargets names the tables that a table's views fill from what the command changes, and that the run leaves alone.
func (p *pass) staleTargets(changed *schema.Table, cmd *parser.Command) (names []string) {
	views := p.Before.Views(changed.Name)
	if len(views) == 0 {
		return nil
	}
	columns := slices.Collect(maps.Keys(changedColumns(changed, []*parser.Command{cmd})))
	for _, view := range views {
		target := p.storage(view.Name)
		if (cmd.Assignments == nil || view.Query.SelectsAll() || slices.ContainsFunc(columns, view.Query.Mentions)) && target.ID != 0 && len(p.byTable[target.ID]) == 0 {
			names = distinct.Append(names, target.Name.String())
		}
	}
	return names
}

func checkCopies(p *pass, cmd *parser.Command) {
	var places []string
	var advice []Advice
	reached := p.Before.Reached(p.Target)
	for _, writer := range p.Before.Writers(p.Target) {
		// A view may read the same inserts from a table in front of this one.
		if writer.Kind != schema.MaterializedView {
			reached = distinct.Of(append(reached, p.Before.Reached(writer.Name)...))
		}
	}
	for _, t := range reached {
		if t.ID != p.Table.ID && t.ID != p.storage(p.Target).ID && t.MayStoreData() && !p.deletesFrom[t.ID] {
			places = append(places, t.Name.String())
		} else if t.Target.Table != "" && p.Before.Table(t.Target) == nil {
			places = append(places, t.Target.String())
		}
	}
	if places != nil {
		places = []string{strings.Join(places, ", ") + ", which views have filled from it"}
	}
	if copies := p.otherCopies(); copies != nil {
		places = append(places, listHosts(copies)+", which had its name or got rows from it")
	}
	if places != nil {
		advice = []Advice{{Text: "if the rows must be erased, delete what stems from them there too"}}
	}
	if p.Facts != nil && p.Facts.Detached > 0 {
		places = append(places, "its "+amount.Of(p.Facts.Detached, "detached part"))
		advice = append(advice, Advice{"this lists the detached parts, which ALTER TABLE ... DROP DETACHED PART removes",
			"SELECT hostName(), name, reason FROM " + p.everyHost(p.target()).of("system.detached_parts") + " WHERE " + p.mutationsOfTarget() + ";"})
	}
	if places != nil {
		p.report(Finding{Span: cmd.Span, Advice: advice, Message: fmt.Sprintf("this deletes from %s alone; copies may remain in %s", p.Target, strings.Join(places, ", and in "))})
	}
}

// otherCopies names those that migrations have made. Only a server can tell that they are still there.
func (p *pass) otherCopies() (names []string) {
	if !p.config.Live {
		return nil
	}
	reached := p.Before.Reached(p.Target)
	for _, t := range p.Before.Copies(p.Target) {
		if t.Defined && t.MayStoreData() && !p.deletesFrom[t.ID] && !slices.Contains(reached, t) && p.endOf(p.steps).Table(t.Name) != nil {
			names = append(names, t.Name.String())
		}
	}
	return names
}
