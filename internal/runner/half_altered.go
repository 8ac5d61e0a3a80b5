package runner

import (
	"context"
	"fmt"
	"slices"

	"ddlgate/internal/cluster"
	"ddlgate/internal/journal"
	"ddlgate/parser"
	"ddlgate/rules"
)

// An ALTER changes the definition first. If its mutation is then given up, the parts stay as they were, and an edited statement finds nothing to do.

// noteUnaltered records the target's shape before such a statement. A retry keeps that of the first try.
func (e *execution) noteUnaltered(ctx context.Context, before journal.Attempt) error {
	if before.Mutates && !e.Edited {
		e.attempt.Unaltered = before.Unaltered
	}
	if !e.attempt.Mutates || !e.Step.Effect.Metadata || e.attempt.Unaltered.Digest != "" {
		return nil
	}
	name := e.Step.Target
	shapes, err := e.shapes(ctx, name)
	if len(shapes) > 0 {
		e.attempt.Unaltered = journal.Shape{Database: name.Database, Table: name.Table, Digest: shapes[0]}
	}
	if cluster.Down(err) {
		return nil // the queue's verdict is against that host, or has been forced
	}
	return err
}

// shapes gives a digest of a table's columns and TTLs on each host that has it. The way back from a conversion need not restore a default.
func (e *execution) shapes(ctx context.Context, name parser.Name) (digests []string, err error) {
	all, err := e.catalogues(ctx, e.runsOn(), name)
	for _, host := range all {
		d := host.Table(name)
		if d == nil {
			continue
		}
		t, shape := parsed(d), ""
		for _, c := range t.AllColumns() {
			shape += fmt.Sprintln(c.Name, c.Type, c.TTL)
		}
		for _, rule := range t.TTL {
			shape += fmt.Sprintln(rule.Expr, rule.Where)
		}
		digests = append(digests, journal.DefinitionDigest(e.Step.File, []string{d.Name.String(), "", shape}))
	}
	return digests, err
}

// checkUnaltered lets an edited statement run only once the table is as it was before the earlier text.
func (e *execution) checkUnaltered(ctx context.Context) error {
	before := e.attempt.Unaltered
	name := parser.Name{Database: before.Database, Table: before.Table}
	var shapes []string
	if err := e.retry(ctx, func() (err error) {
		if err = e.findDeliveries(ctx); err == nil {
			shapes, err = e.shapes(ctx, name)
		}
		return err
	}); err != nil {
		return err
	}
	if !slices.ContainsFunc(shapes, func(shape string) bool { return shape != before.Digest }) {
		return errNotRun
	}
	h := e.doubt("an earlier version of the statement changed the definition of %s, and its mutation was not seen to finish, so some parts may not have the change", name)
	h.advice[0].Text = "Put the earlier text back and run the same command, which says what is left to do. Or bring the parts in line yourself, and use --resolve retry."
	return h
}

// leftInParts says what the parts that a killed mutation did not reach make of a dropped or a renamed column.
func leftInParts(st *parser.Statement) (advice []rules.Advice) {
	for _, c := range st.Commands {
		switch c.Op {
		case parser.OpDropColumn:
			advice = append(advice, rules.Advice{Text: fmt.Sprintf("Those parts still hold the values of %s, which return if a column of that name is added. "+
				"A retry does not remove them: add the column with its old type, and drop it again.", c.Name)})
		case parser.OpRenameColumn:
			advice = append(advice, rules.Advice{Text: fmt.Sprintf("Those parts hold the values under the name %s, so %s reads as its default there, and a merge loses them. "+
				"A retry does not mend that.", c.Name, c.NewName)})
		}
	}
	return advice
}
