package rules

import (
	"cmp"
	"slices"
	"sort"

	"ddlgate/estimator"
	"ddlgate/parser"
	"ddlgate/schema"
)

// This file tells, for data-loss, the tables that the migrations show to hold nothing of their own.
// An application may still have written to them, so each answer is a guess.

// feeders returns the views that fill a table, or once did: itself, if it is a view that keeps its rows.
func (p *pass) feeders(t *schema.Table) []*schema.Table {
	if t.Kind == schema.MaterializedView {
		return []*schema.Table{t}
	}
	return slices.Concat(p.Before.Writers(t.Name), p.Before.FormerViews(t.Name))
}

// onlyDerived returns the one table from which views have filled this one, if it still has every row that they took.
func (p *pass) onlyDerived(t *schema.Table) (source *schema.Table) {
	if t == nil || !t.Defined || t.Former.Table != "" || aside(p.Step) || t.Created == nil {
		return nil
	}
	for _, view := range p.feeders(t) {
		// An older view may have written to an earlier table of that name.
		if !view.Fed() || len(view.Sources) != 1 || view.ID < t.ID {
			return nil
		}
		from := p.Before.Table(view.Sources[0])
		// A source that got its name after the table was made has taken the place of another.
		if from == nil || source != nil && from.ID != source.ID || max(from.ID, p.newestAtRename[from.ID]) >= t.ID || !p.keepsRowsOf(from, t, view.Query) {
			return nil
		}
		source = from
	}
	if source == nil || t.Kind == schema.Ordinary && (t.Created.Definition.Clone || t.Created.Query != nil) {
		return nil
	}
	writes := func(s *estimator.Step) bool {
		return !aside(s) && (s.Statement.Kind == parser.Insert || len(s.Statement.Commands) > 0 && len(s.Sources()) > 0 || updates(s))
	}
	written := p.candidates(t, "writes", writes)
	if sort.SearchInts(written, p.index) > mostLookedAt {
		return nil
	}
	for _, i := range written[:sort.SearchInts(written, p.index)] {
		if step := p.steps[i]; writes(step) {
			if from := step.Sources(); len(from) != 1 || from[0].ID != source.ID {
				return nil
			}
		}
	}
	return source
}

func updates(s *estimator.Step) bool {
	return slices.ContainsFunc(s.Statement.Commands, func(cmd *parser.Command) bool { return len(cmd.Assignments) > 0 })
}

// keepsRowsOf reports whether a source keeps its rows, as they were inserted, for as long as a table that a query fills from it.
func (p *pass) keepsRowsOf(source, t *schema.Table, q *parser.Query) bool {
	if !source.Defined || source.Uncertain || engineFamily(source.Engine) != "MergeTree" || len(source.RemovedTTL("")) > 0 ||
		len(source.TTL) > 0 && !slices.EqualFunc(source.TTL, t.TTL, sameExpiry) || p.lostRowsSince(source, -1) {
		return false
	}
	uses := func(column string) bool { return q.SelectsAll() || q.Mentions(column) || t.Column(column) != nil }
	changes := func(s *estimator.Step) bool { return !aside(s) && (updates(s) || len(erasedColumns(s)) > 0) }
	return !slices.ContainsFunc(source.ComputedColumns(), func(c *parser.Column) bool { return c.TTL != nil && uses(c.Name) }) &&
		!slices.ContainsFunc(p.candidates(source, "changes values", changes), func(i int) bool {
			return i < p.index && changes(p.steps[i]) && (updates(p.steps[i]) || slices.ContainsFunc(erasedColumns(p.steps[i]), uses))
		})
}

func erasedColumns(s *estimator.Step) (names []string) {
	for _, cmd := range s.Statement.Commands {
		if cmd.Op == parser.OpDropColumn || cmd.Op == parser.OpClearColumn {
			names = append(names, cmd.Name)
		}
	}
	return names
}

// redundant reports whether the file rebuilds a derived table in full, or retires it with its views and leaves its source.
func (p *pass) redundant(t *schema.Table) bool {
	source, end := p.onlyDerived(t), p.endOf(p.script.Steps)
	if source == nil || cmp.Or(end.Table(source.Name), unknownTable).ID != source.ID {
		return false
	}
	// Whoever drops a view may not know that it keeps rows.
	if t.Kind == schema.Ordinary && end.Table(t.Name) == nil && len(end.Writers(t.Name)) == 0 {
		return true
	}
	list := p.copiesOf[source.ID]
	list = list[sort.SearchInts(list, p.index+1):]
	for _, i := range list[:min(mostLookedAt, len(list))] {
		step := p.steps[i]
		into := step.Before.Table(step.Before.Storage(step.Target))
		if step.File != p.File || into == nil || cmp.Or(end.Table(into.Name), unknownTable).ID != into.ID {
			continue
		}
		views := end.Writers(into.Name)
		if into.Fed() {
			views = []*schema.Table{into}
		}
		if len(into.TTL) > 0 && !slices.EqualFunc(into.TTL, t.TTL, sameExpiry) {
			continue
		}
		kept := columnNames(step, into)
		replaces := schema.SameName(into.Name, t.Name) || into.ID > t.ID && p.Before.Table(into.Name) == nil
		if lost := slices.DeleteFunc(columnNames(p.Step, t), func(name string) bool { return name != "" && slices.Contains(kept, name) }); replaces && len(lost) == 0 &&
			len(views) == 1 && views[0].Fed() && p.fillsLike(step, views[0]) {
			return true
		}
	}
	return false
}

// columnNames has an empty name for the columns that are not known.
func columnNames(step *estimator.Step, t *schema.Table) (names []string) {
	if !t.ColumnsKnown && t.Query != nil {
		names = step.OutputNames(t.Query)
	} else if t.ColumnsKnown {
		names = estimator.InsertedColumns(t)
	}
	if names == nil {
		return []string{""}
	}
	return names
}

// fillsLike reports whether an INSERT takes all the rows of a view's source that the view would.
func (p *pass) fillsLike(step *estimator.Step, view *schema.Table) bool {
	query, selects := step.Statement.Query, view.Query.Select()
	return step.Statement.Kind == parser.Insert && query != nil && selects != nil && !p.dropsOtherShards(step) && copiesEveryRow(step, "FINAL", "WHERE", "GROUP BY") &&
		schema.SameName(step.Sources()[0].Name, view.Sources[0]) && query.Select().Where.Equal(selects.Where)
}

// guardsRerun finds a DROP IF EXISTS that only clears up after an attempt that failed: the migrations have made every table
// that they use, none has made this one, and the file goes on to fill the name from other tables.
func (p *pass) guardsRerun() bool {
	if !p.clearsTheWay() || p.Table.ID != 0 || slices.Contains(historyTables, p.Target.Table) || !p.wholeHistory() ||
		len(p.Before.Readers(p.Target))+len(p.Before.Writers(p.Target))+len(p.Before.FormerViews(p.Target)) > 0 {
		return false
	}
	made := p.endOf(p.script.Steps).Table(p.Target)
	return made.Former.Table != "" && !p.inThisFile(cmp.Or(made.Created, p.Statement)) || p.anyLater(made, "backfills", backfills)
}

func backfills(s *estimator.Step) bool {
	return s.Statement.Kind == parser.Insert && len(s.Reads()) > 0
}

// wholeHistory reports whether earlier files have made tables, and no statement so far has used one that they did not make.
func (p *pass) wholeHistory() bool {
	first, stranger := p.history()
	return first < p.index && (first < 0 || p.steps[first].File != p.File) && p.index < stranger
}

// findHistory returns the indexes of the first step that makes a table, and of the first that uses an unknown one.
// Each is -1 where that happened before the steps.
func (r *run) findHistory() (first, stranger int) {
	unknown := func(t *schema.Table) bool { return !t.Defined }
	before := r.steps[0].Before.Tables()
	if slices.ContainsFunc(before, unknown) {
		return -1, -1
	}
	if first = -1; len(before) == 0 {
		first = slices.IndexFunc(r.steps, creates)
	}
	stranger = slices.IndexFunc(r.steps, func(s *estimator.Step) bool {
		st := s.Statement
		needs := len(st.Commands) > 0 && st.Kind != parser.AlterDatabase || st.Kind == parser.Insert || st.Kind == parser.DropTable && !st.Guard.Present
		return !aside(s) && (needs && unknown(s.Table) || backfills(s) && slices.ContainsFunc(s.Sources(), unknown))
	})
	if stranger < 0 {
		stranger = len(r.steps)
	}
	return first, stranger
}
