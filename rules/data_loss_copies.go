package rules

import (
	"cmp"
	"fmt"
	"slices"
	"sort"

	"ddlgate/estimator"
	"ddlgate/parser"
	"ddlgate/schema"
)

// This file tells, for data-loss, what is left to lose of data that was moved or rebuilt.

// lackedByCopy says what is lost of a table whose rows went to one of another name. It is empty where they did not.
func (p *pass) lackedByCopy(name parser.Name, t *schema.Table) string {
	if t == nil {
		return ""
	}
	for _, i := range slices.Backward(p.copiesOf[t.ID]) {
		step := p.steps[i]
		into := p.Before.Table(step.Before.Storage(step.Target))
		if i >= p.index || into == nil || into.ID == t.ID || into.ID != cmp.Or(step.After.Table(into.Name), unknownTable).ID ||
			p.lostRowsSince(into, i) || !keepsEveryRow(step, t) || p.dropsOtherShards(step) {
			continue
		}
		what := fmt.Sprintf("%s; its copy in %s lacks the rows that arrived after %s", name, into.Name, p.where(step))
		query := step.Statement.Query
		if left := slices.DeleteFunc(estimator.InsertedColumns(t), query.Mentions); len(left) > 0 && !query.SelectsAll() {
			what += ", and the values of " + listHosts(left)
		}
		return what
	}
	if list := p.copiesIn[copying{p.File, t.ID}]; list != nil && list[len(list)-1] < p.index {
		i := list[len(list)-1]
		step := p.steps[i]
		if into := p.Before.Table(step.Before.Storage(step.Target)); into != nil && into.ID != t.ID && into.ID == cmp.Or(step.After.Table(into.Name), unknownTable).ID && !p.lostRowsSince(into, i) {
			return fmt.Sprintf("all rows of %s, except for what %s has selected into %s", name, p.where(step), into.Name)
		}
	}
	return ""
}

// lostRowsSince reports whether a step between the one at that index and this one removes rows of the table.
func (p *pass) lostRowsSince(t *schema.Table, index int) bool {
	return slices.ContainsFunc(p.candidates(t, "removes rows", removesForward), func(i int) bool { return index < i && i < p.index && removesForward(p.steps[i]) })
}

func removesForward(s *estimator.Step) bool {
	return !aside(s) && slices.ContainsFunc(s.Effect.Changes, removesRows)
}

// lossAfterRebuild judges the old table of a swap, where the new one was filled from elsewhere.
func lossAfterRebuild(p *pass, name parser.Name, old *schema.Table) {
	what := fmt.Sprintf("the rows that %s had before its swap; no statement was found that copies them to the table in its place", old.Former)
	switch source := p.rebuiltFrom(p.Before.Table(old.Former)); {
	case source == nil:
	case len(source.TTL) > 0 || p.lostRowsSince(source, -1):
		what = fmt.Sprintf("what %s had from rows that have expired or were deleted in %s; its rebuild has only the rest", old.Former, source.Name)
	case !p.config.Live:
		return
	}
	p.reportLoss(p.Statement.TargetSpan, what, p.keepCopy(name))
}

// rebuiltFrom returns the source of the one view that feeds a table, if the file has filled the table with all that the view selects there.
func (p *pass) rebuiltFrom(t *schema.Table) *schema.Table {
	views := p.Before.Writers(t.Name)
	if len(views) != 1 || !views[0].Fed() || len(views[0].Sources) != 1 {
		return nil
	}
	source := p.Before.Table(views[0].Sources[0])
	if source == nil || !source.Defined || !source.MergeTree() {
		return nil
	}
	for step := range p.earlier(t) {
		if slices.ContainsFunc(step.Effect.Changes, removesRows) {
			break
		}
		if p.fillsLike(step, views[0]) && step.Sources()[0].ID == source.ID {
			return source
		}
	}
	return nil
}

// movedColumn reports whether a column that stays has this one as its DEFAULT, or had, and was materialized in an earlier file.
func (p *pass) movedColumn(name string) bool {
	old, end := p.Table.Column(name), p.endOf(p.script.Steps).Table(p.Target)
	if p.config.Live || old == nil || old.Type == nil || end == nil || aside(p.Step) {
		return false
	}
	mutates := func(s *estimator.Step) bool { return s.Effect.Mutation && !aside(s) }
	list := p.candidates(p.Table, "mutates", mutates)
	for _, i := range slices.Backward(list[:sort.SearchInts(list, p.index)]) {
		step := p.steps[i]
		if !mutates(step) {
			continue
		}
		// Any later mutation may have changed either column.
		return step.File != p.File && slices.ContainsFunc(step.Statement.Commands, func(cmd *parser.Command) bool {
			heir := step.Table.Column(cmd.Name)
			if cmd.Op != parser.OpMaterializeColumn || inPartition(cmd) || heir == nil || heir.Default == nil || heir.Type == nil {
				return false
			}
			kept := end.Column(cmd.Name)
			return heir.Default.Kind == parser.Ident && heir.Default.Name == name && lossless(old.Type, heir.Type) && kept != nil && kept.Stored() && kept.TTL == nil
		})
	}
	return false
}

// stagedFilter returns a condition on other columns than the partition's, with which the run's one copy of the table filled the source of a REPLACE PARTITION.
func (p *pass) stagedFilter(cmd *parser.Command) *parser.Expr {
	if cmd.Op != parser.OpReplacePartition {
		return nil
	}
	var fill *estimator.Step
	for step := range p.earlier(p.storage(p.Session.Resolve(cmd.Table))) {
		if fill != nil && step.Written() != fill && backfills(step) {
			return nil
		} else if backfills(step) {
			fill = step.Written()
		}
	}
	if fill == nil || fill.Statement.Query.Select() == nil || len(fill.Sources()) == 0 || fill.Sources()[0].ID != p.Table.ID {
		return nil
	}
	for _, condition := range conjuncts(fill.Statement.Query.Select().Where) {
		if slices.ContainsFunc(p.Table.ColumnsReadBy(condition), func(c *parser.Column) bool { return !p.Table.PartitionBy.Reads(c.Name) }) {
			return condition
		}
	}
	return nil
}
