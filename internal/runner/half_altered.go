package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"ddlgate/estimator"
	"ddlgate/internal/cluster"
	"ddlgate/internal/journal"
	"ddlgate/parser"
	"ddlgate/reports"
	"ddlgate/schema"
)

// An ALTER changes the definition first. If its mutation is then given up, the parts stay as they were, and an edited statement finds nothing to do.

// noteUnaltered records the target's shape before such a statement. A retry keeps that of the first try.
func (e *execution) noteUnaltered(ctx context.Context, before journal.Attempt) error {
	if before.Mutates && !e.Edited {
		e.attempt.Unaltered = before.Unaltered
	}
	if !e.attempt.Mutates || !e.Step.Effect.Metadata || !e.owesMutation && !startsMutation(e.Step) || e.attempt.Unaltered.Digest != "" {
		return nil
	}
	name := e.Step.Target
	all, err := e.catalogues(ctx, e.runsOn(), name)
	if shapes := e.shapesOf(all, name); shapes != "" {
		if shapeOf(e.Step.Table) == shapeOf(e.Step.Result) {
			shapes += " unchanged" // so that the table never counts as put back
		}
		e.attempt.Unaltered = journal.Shape{Database: name.Database, Table: name.Table, Digest: shapes}
	}
	if cluster.Down(err) {
		return nil // the queue's verdict is against that host, or has been forced
	}
	return err
}

// shapesOf joins the shapes that a table has on the hosts. There are several where one of them has the statement's definition already.
func (e *execution) shapesOf(hosts []cluster.Catalogue, name parser.Name) string {
	var shapes []string
	for _, host := range hosts {
		if d := host.Table(name); d != nil {
			shapes = append(shapes, e.shapeDigest(d))
		}
	}
	slices.Sort(shapes)
	return strings.Join(slices.Compact(shapes), " ")
}

func (e *execution) shapeDigest(d *cluster.Definition) string {
	return journal.DefinitionDigest(e.Step.File, []string{d.Name.String(), "", shapeOf(parsed(d))})
}

// shapeOf lists what a table's parts depend on. The way back need not restore a default, or the order of the columns.
func shapeOf(t *schema.Table) string {
	var shape []string
	for _, c := range t.AllColumns() {
		shape = append(shape, fmt.Sprintln("column", c.Name, c.Type, c.TTL))
	}
	for _, index := range t.AllIndexes() {
		shape = append(shape, fmt.Sprintln("index", index.Name))
	}
	for _, projection := range t.AllProjections() {
		shape = append(shape, fmt.Sprintln("projection", projection.Name))
	}
	for _, rule := range t.TTL {
		shape = append(shape, fmt.Sprintln("TTL", rule.Expr, rule.Action, rule.Where))
	}
	slices.Sort(shape)
	return strings.Join(shape, "")
}

// alteredAllTheSame reports whether a statement that failed has changed the definition on every host, so that only its mutation is in question.
// A host fails when its wait for the mutation is ended, and when it runs the entry a second time, as it does after a restart.
func (e *execution) alteredAllTheSame(ctx context.Context) (bool, error) {
	if e.attempt.Unaltered.Digest == "" {
		return false, nil
	}
	left, err := e.awaitLeftovers(ctx)
	switch code := e.attempt.Code; {
	case err != nil || !left.altered:
		return false, err
	case code == cluster.CodeUnfinished, code == cluster.CodeCancelled, cluster.AlreadySo(code) && e.attempt.Mutations != nil:
		return true, nil
	}
	want := e.expectation()
	lacking, err := e.hostsLacking(ctx, want)
	return want.conclusive && lacking == nil, err
}

// checkUndone returns errNotRun for a statement of an earlier run that has been undone, as the cure says.
func (e *execution) checkUndone(ctx context.Context) error {
	a := &e.attempt
	if !e.resumed || e.sent || !e.harmless() || !a.Mutates || a.Unaltered.Digest == "" && a.State != journal.Killed && a.Code == 0 {
		return nil
	}
	left, err := e.awaitLeftovers(ctx)
	if err != nil || !left.undone(e.st.Commands) {
		return err
	}
	if slices.ContainsFunc(e.st.Commands, func(c *parser.Command) bool { return c.Op == parser.OpRenameColumn }) {
		h := e.doubt("the column has its old name again, and to rename it back after a kill can destroy its values")
		h.advice[0].Text = "Check on each shard that they are there, and restore any that are not. Then run the same command with --resolve retry."
		if e.Options.Resolve != ResolveRetry {
			return h
		}
		e.resolved = true
	}
	if a.Partial = !left.restored; left.restored {
		a.Unaltered = journal.Shape{}
	}
	return cmp.Or(e.record(journal.NotRun), errNotRun)
}

// definitionsOf reads a table on the statement's hosts, also where those have yet to be found.
func (e *execution) definitionsOf(ctx context.Context, name parser.Name) (all []cluster.Catalogue, err error) {
	err = e.retry(ctx, func() (err error) {
		if err = e.findDeliveries(ctx); err == nil {
			all, err = e.catalogues(ctx, e.runsOn(), name)
		}
		return err
	})
	return all, err
}

// checkUnaltered lets an edited statement run only once the table is as it was before the earlier text.
func (e *execution) checkUnaltered(ctx context.Context) error {
	before := e.attempt.Unaltered
	name := parser.Name{Database: before.Database, Table: before.Table}
	all, err := e.definitionsOf(ctx, name)
	if err != nil {
		return err
	}
	var altered []string
	for _, host := range all {
		if d := host.Table(name); d != nil && e.shapeDigest(d) != before.Digest {
			altered = append(altered, host.Host.Address())
		}
	}
	if altered == nil || e.shapesOf(all, name) == before.Digest {
		return nil
	}
	e.noRetry = true
	h := e.doubt("an earlier version of the statement changed the definition of %s on %s, and its mutation was not seen to finish, so some parts may not have the change", name, some(altered))
	h.advice[0].Text = "Put the earlier text back and run the same command, which says what is left to do. " +
		"Or bring the parts in line yourself, and use --resolve abandon to run the new text."
	return h
}

// checkWord holds --resolve done against the parts. The word stands, unless a later merge or statement would destroy a renamed column's values, or rows that the TTL keeps.
func (e *execution) checkWord(ctx context.Context) *halt {
	left := e.knownLeftovers(ctx)
	if left.converts {
		e.run.Message = fmt.Sprintf("it counts as done on your word, but on some hosts %s does not have the new type; `ddlgate drift` shows which", e.Step.Target)
	}
	if left.uncopied(e.st.Commands) {
		return &halt{
			outcome: reports.Unknown, advice: e.leftToDo(ctx, left, e.runsOn()),
			message: fmt.Sprintf("--resolve done does not apply yet: some parts of %s hold the renamed column only under its old name", e.Step.Target),
		}
	}
	if early := e.expiringEarly(ctx, left); early != nil {
		return &halt{
			outcome: reports.Unknown, advice: e.leftToDo(ctx, left, early),
			message: fmt.Sprintf("--resolve done does not apply yet: some parts of %s on %s will be dropped before their rows have expired", e.Step.Target, some(addresses(early))),
		}
	}
	return nil
}

// expiringEarly returns the hosts on which a part still has the expiry time of a shorter TTL than the statement's. One that does not answer is left out.
func (e *execution) expiringEarly(ctx context.Context, left leftovers) (early []cluster.Host) {
	if !slices.ContainsFunc(e.st.Commands, func(c *parser.Command) bool { return c.Op == parser.OpModifyTTL }) || left.hosts == nil {
		return nil
	}
	all, _ := e.catalogues(ctx, slices.Concat(left.hosts...), e.table.name)
	for _, host := range all {
		if d := host.Table(e.table.name); d != nil && cluster.ExpiresEarly(ctx, e.each, host.Host, e.table.name, estimator.Expiry(parsed(d))) {
			early = append(early, host.Host)
		}
	}
	return early
}

// knownLeftovers gives none where they cannot be read, since the operator's word must also work while a host is down.
func (e *execution) knownLeftovers(ctx context.Context) leftovers {
	if !e.Edited && e.attempt.Unaltered.Digest != "" && e.findDeliveries(ctx) == nil {
		if left, err := e.readLeftovers(ctx); err == nil {
			return left
		}
	}
	return leftovers{}
}
