package rehearse

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"ddlgate/estimator"
	"ddlgate/internal/cluster"
	"ddlgate/parser"
)

// This file sends made-up rows through the materialized views. It does so before and after the statements,
// and only what the statements broke is reported.

// trial is one kind of row in one view.
type trial struct {
	view  object
	nulls bool
}

// trials is what became of the rows.
type trials struct {
	failed map[trial]*cluster.Error
	// uses lists the objects that each view names, itself included.
	uses map[object][]object
}

func (r *rehearsal) tryViews(ctx context.Context, steps []*estimator.Step) (trials, error) {
	t := trials{map[trial]*cluster.Error{}, map[object][]object{}}
	rows, err := r.client.Query(ctx, "SELECT database, name, create_table_query FROM system.tables WHERE engine = 'MaterializedView' AND database != 'system'")
	if err != nil {
		return t, err
	}
	touched := map[object]bool{}
	for _, step := range steps {
		for _, o := range r.changed(step) {
			touched[o] = touched[o] || changesDefinition(step.Statement)
		}
	}
	var sources []object
	for _, row := range rows {
		view := object{Database: ownName(row.String("database")), Table: row.String("name")}
		original := r.originalOf(cluster.Definition{Name: view, SQL: strings.ReplaceAll(row.String("create_table_query"), ownDefault, "default")})
		if original == nil || !original.Result.Fed() {
			continue
		}
		t.uses[view] = r.needs(original)
		source := original.Result.Sources[0]
		if slices.ContainsFunc(t.uses[view], func(o object) bool { return touched[o] }) && !slices.Contains(sources, source) && !ownedByServer(source.Database) {
			sources = append(sources, source)
		}
	}
	for _, source := range sources {
		if err := r.trySource(ctx, source, t); err != nil {
			return t, err
		}
	}
	if sources == nil {
		return t, nil
	}
	// The made-up rows must not meet a later statement.
	filled, err := r.objects(ctx, "SELECT database AS db, name AS object FROM system.tables WHERE total_rows > 0 AND database NOT IN ('system', '"+reserved+"')")
	for _, table := range filled {
		if err := r.sendPlain(ctx, "TRUNCATE TABLE "+scratchSQL(table)); err != nil && cluster.Code(err) == 0 {
			return t, err
		}
	}
	return t, err
}

func ownName(database string) string {
	if database == ownDefault {
		return "default"
	}
	return database
}

func (r *rehearsal) sendPlain(ctx context.Context, sql string) error {
	return r.send(ctx, []string{r.set(r.profile, pinned)}, sql)
}

// trySource inserts each kind of row. A view that fails is detached, so that it cannot hide another.
func (r *rehearsal) trySource(ctx context.Context, source object, t trials) error {
	columns, err := r.client.Query(ctx, "SELECT name, type FROM system.columns WHERE default_kind IN ('', 'DEFAULT') AND database = "+
		parser.QuoteString(scratchName(source.Database))+" AND table = "+parser.QuoteString(source.Table)+" ORDER BY position")
	if err != nil || len(columns) == 0 {
		return err
	}
	var detached []object
	for _, nulls := range []bool{false, true} {
		insert := madeUpInsert(source, columns, nulls)
		for more := !nulls || insert != madeUpInsert(source, columns, false); more; {
			err := r.sendPlain(ctx, insert)
			if err != nil && cluster.Code(err) == 0 {
				return err
			}
			view, failure := failedView(err, t)
			if more = failure != nil && !slices.Contains(detached, view); more {
				t.failed[trial{view, nulls}], detached = failure, append(detached, view)
				more = r.sendPlain(ctx, "DETACH TABLE "+scratchSQL(view)+" SYNC") == nil
			}
		}
	}
	for _, view := range detached {
		if err := r.sendPlain(ctx, "ATTACH TABLE IF NOT EXISTS "+scratchSQL(view)); cluster.Code(err) != 0 {
			r.unsure[view] = "which is broken"
		} else if err != nil {
			return err
		}
	}
	return nil
}

// failedView finds the view that an insert's error is about. Of a chain, the server names the one that failed first.
func failedView(err error, t trials) (view object, _ *cluster.Error) {
	failure, ok := errors.AsType[*cluster.Error](err)
	if !ok {
		return view, nil
	}
	message, first := strings.ReplaceAll(strings.ReplaceAll(failure.Message, ownDefault, "default"), "`", "")+" ", -1
	for candidate := range t.uses {
		for _, form := range []string{"view " + candidate.String() + " ", "view " + candidate.String() + ":", "view '" + candidate.String() + "'", "view '" + candidate.String() + " "} {
			if at := strings.Index(message, form); at >= 0 && (first < 0 || at < first) {
				view, first = candidate, at
			}
		}
	}
	if first < 0 {
		return view, nil
	}
	return view, failure
}

func madeUpInsert(table object, columns []cluster.Row, nulls bool) string {
	names, values := make([]string, len(columns)), make([]string, len(columns))
	for i, column := range columns {
		names[i] = backticked(column.String("name"))
		values[i] = "defaultValueOfTypeName(" + parser.QuoteString(column.String("type")) + ")"
		if value := madeUp(parser.ParseType(column.String("type")), nulls); value != "" {
			values[i] = "CAST(" + value + ", " + parser.QuoteString(column.String("type")) + ")"
		}
		values[i] += " AS c" + strconv.Itoa(i)
	}
	return "INSERT INTO " + scratchSQL(table) + " (" + strings.Join(names, ", ") + ") SELECT " + strings.Join(values, ", ")
}

// madeUp returns a value that most expressions take: no zero, nothing empty, and a text that is also a number.
// It returns "" where the type's default has to do.
func madeUp(t *parser.Type, nulls bool) string {
	if t == nil {
		return ""
	}
	t, nullable := t.Plain()
	switch {
	case nullable && nulls:
		return "NULL"
	case t.IsText():
		return "'1'"
	case t.IsEnum():
		return t.Args[0].Name
	case hasPrefix(t.Name, "UInt", "Float", "Decimal", "Bool") || hasPrefix(t.Name, "Int") && !hasPrefix(t.Name, "Interval"):
		return "1"
	case hasPrefix(t.Name, "Date"):
		return "now()"
	case t.Name == "UUID":
		return "'00000000-0000-0000-0000-000000000001'"
	case t.Name == "Array" && len(t.Args) == 1:
		// The arrays of a Nested column must be of one length, so every array has an element.
		if element := madeUp(t.Args[0], nulls); element != "" {
			return "[" + element + "]"
		}
		return "[defaultValueOfTypeName(" + parser.QuoteString(t.Args[0].String()) + ")]"
	}
	return ""
}

// valueCodes are the errors of a value that cannot be parsed or is out of range, which a real row may never meet.
var valueCodes = []int{6, 25, 26, 27, 32, 36, 38, 41, 69, 70, 72, 117, 130, 131, 153, 190, 376, 395, 407, 441, 469, 675, 676, 691}

// blame gives each view that newly fails to the last statement that changed it, or something that it uses.
func (r *rehearsal) blame(steps []*estimator.Step, before, after trials) {
	for _, failed := range slices.SortedFunc(maps.Keys(after.failed), func(a, b trial) int { return strings.Compare(a.view.String(), b.view.String()) }) {
		failure, uses := after.failed[failed], after.uses[failed.view]
		failedBefore := func(nulls bool) bool {
			old := before.failed[trial{failed.view, nulls}]
			return old != nil && (old.Code == failure.Code || failed.nulls)
		}
		inDoubt := slices.ContainsFunc(uses, func(o object) bool {
			return r.unsure[o] != "" || r.unmade[o] != nil || r.live == nil && o.Database != "" && !r.made[o]
		})
		if failedBefore(false) || failedBefore(failed.nulls) || inDoubt {
			continue
		}
		for _, step := range slices.Backward(steps) {
			ran := step.Rehearsal != nil && step.Rehearsal.Skipped == "" && step.Rehearsal.Refusal == nil
			if ran && changesDefinition(step.Statement) && slices.ContainsFunc(r.changed(step), func(o object) bool { return slices.Contains(uses, o) }) {
				step.Rehearsal.Views = append(step.Rehearsal.Views, estimator.BrokenView{
					Name: failed.view, Nulls: failed.nulls, ByValue: slices.Contains(valueCodes, failure.Code) && !strings.Contains(failure.Message, "is not supported"),
					Refusal: estimator.Refusal{Code: failure.Code, Message: readable(failure.Message)},
				})
				break
			}
		}
	}
}
