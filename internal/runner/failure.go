package runner

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"ddlgate/internal/classify"
	"ddlgate/internal/cluster"
	"ddlgate/internal/cure"
	"ddlgate/internal/journal"
	"ddlgate/parser"
	"ddlgate/reports"
	"ddlgate/rules"
)

// fail records a failure, and says what it has left.
func (e *execution) fail(h *halt) error {
	switch h.outcome = reports.Failed; {
	case e.attempt.Succeeded != nil && slices.ContainsFunc(e.st.Commands, func(c *parser.Command) bool { return c.Partition != nil || c.Where != nil }):
		h.advice = append(h.advice, rules.Advice{Text: fmt.Sprintf("It took effect on %s, so the hosts may now differ in their rows, which `ddlgate drift` does not compare.", some(e.attempt.Succeeded))})
	case e.attempt.Succeeded != nil:
		h.advice = append(h.advice, rules.Advice{Text: fmt.Sprintf("It took effect on %s, so the hosts may now differ; `ddlgate drift` shows whether their schemas do.", some(e.attempt.Succeeded))})
	case e.attempt.MayHaveWritten():
		h.advice = append(h.advice, rules.Advice{Text: leftBehind(e.st) + " It is not submitted again until you pass --resolve."})
	}
	if e.attempt.Unaltered.Digest != "" && e.attempt.Mutations != nil {
		h.advice = append(h.advice, rules.Advice{Text: "If its mutation was killed, some parts lack the change, which drift does not show. Run the same command again now: it looks at the parts."})
	}
	return e.stop(journal.Failed, h)
}

// writesInSteps reports whether a failure half way through a statement leaves the first half done.
func writesInSteps(st *parser.Statement) bool {
	onData := func(c *parser.Command) bool { return c.Partition != nil || classify.IsMutation(c) }
	switch st.Kind {
	case parser.Insert, parser.Update, parser.Restore, parser.TruncateDatabase, parser.Unparsed:
		return true
	}
	return classify.Fills(st) || len(st.Renames) > 1 || len(st.Others) > 0 || len(st.Commands) > 1 && slices.ContainsFunc(st.Commands, onData)
}

// leftBehind says what such a failure leaves.
func leftBehind(st *parser.Statement) string {
	switch {
	case st.Kind == parser.Insert:
		return "The blocks that it wrote before it failed stay in the table, and in the targets of its views; a second run writes them again."
	case classify.Fills(st):
		return "It has left its table or view partly filled; drop that before a second run."
	case len(st.Commands) > 1, len(st.Renames) > 1:
		return "Its parts take effect one by one, and those before the failure stay done."
	}
	return "It may have changed some rows and not others."
}

// mayHaveWritten reports whether a statement that failed with a code may have left a part of its work.
func (e *execution) mayHaveWritten(ctx context.Context, code int) bool {
	switch {
	case !writesInSteps(e.st), cluster.BeforeStart(code) && len(e.st.Commands) < 2 && len(e.st.Renames) < 2:
		return false
	case classify.Fills(e.st):
		return e.targetExists(ctx)
	case e.st.Kind != parser.Insert:
		return true
	}
	logged, err := e.findInQueryLog(ctx)
	return err != nil || !logged.beforeStart
}

// targetExists is also true where that cannot be read. A table that could not be filled is dropped on most releases, and a view is not.
func (e *execution) targetExists(ctx context.Context) bool {
	all, err := e.catalogues(ctx, e.runsOn(), e.Step.Target)
	return err != nil || slices.ContainsFunc(all, func(host cluster.Catalogue) bool { return host.Table(e.Step.Target) != nil })
}

// checkUnfilled keeps IF NOT EXISTS from passing over what a failed CREATE has left partly filled.
func (e *execution) checkUnfilled(ctx context.Context) error {
	if !classify.Fills(e.st) || !e.st.Guard.Present {
		return nil
	}
	all, err := e.definitionsOf(ctx, e.Step.Target)
	if err != nil {
		return err
	}
	var left []string
	for _, host := range all {
		if address := host.Host.Address(); host.Table(e.Step.Target) != nil && (e.Edited || !slices.Contains(e.attempt.Succeeded, address)) {
			left = append(left, address)
		}
	}
	if left == nil {
		return nil
	}
	h := e.doubt("%s is still there on %s, perhaps partly filled, so IF NOT EXISTS would make a retry do nothing", e.Step.Target, some(left))
	h.advice = append(adviceOf([]cure.Step{{Hosts: left, SQL: "DROP TABLE IF EXISTS " + e.Step.Target.SQL() + " SYNC", Consequence: "This drops it, with any rows that it keeps itself."}}),
		rules.Advice{Text: "Remove what it has written to another table, if anything. Then run the same command with --resolve retry."})
	return h
}

// pathHasUUID reports whether a statement makes a replicated table whose Keeper path may hold a UUID of the server's choosing, as the default path does.
func pathHasUUID(st *parser.Statement) bool {
	if st.Definition == nil || !strings.HasPrefix(st.Definition.Engine.Name, "Replicated") || st.Kind == parser.CreateDatabase {
		return false
	}
	args := st.Definition.Engine.Args
	return len(args) == 0 || args[0].Kind != parser.String || strings.Contains(args[0].Name, "{uuid}")
}

// reconsider decides whether a statement that failed in an earlier run may be submitted again.
func (e *execution) reconsider(ctx context.Context) error {
	switch altered, err := e.alteredAllTheSame(ctx); {
	case err != nil:
		return err
	case altered:
		e.note("it failed in an earlier run, but every host has its definition")
		return e.record(journal.Ran)
	}
	// Version 1 did not record what a failed INSERT and the like had left.
	partial := e.attempt.Partial || e.attempt.Version == 1 && writesInSteps(e.st) && !cluster.BeforeStart(e.attempt.Code)
	if e.attempt.Marks != nil && (partial || e.attempt.Entries != nil) {
		// A host's report says less than the mutations do: a host may fail after it has made one.
		view, err := e.findMutations(ctx)
		if err == nil {
			err = e.checkRepeated(view)
		}
		switch {
		case err != nil:
			return err
		case e.isMutation() && view.everywhere() && view.vague == nil:
			e.note("it failed in an earlier run, but every shard has its mutation")
			return e.record(journal.Ran)
		}
		partial = partial || view.anywhere()
	}
	switch {
	case partial && classify.Fills(e.st) && !e.targetExists(ctx):
	case partial && pathHasUUID(e.st) && e.attempt.Succeeded != nil:
		h := e.doubt("the statement failed in an earlier run, but made the table on %s. A second run would give the others a new UUID, "+
			"and so a Keeper path of their own: the two would not replicate each other", some(e.attempt.Succeeded))
		h.advice[0].Text = "Drop the table where it exists, and run the same command with --resolve retry."
		return h
	case partial && !e.harmless():
		return e.doubtPartial("the statement")
	}
	return errNotRun
}

// doubtPartial keeps what has taken effect in part from being submitted again without the operator's word.
func (e *execution) doubtPartial(subject string) error {
	if e.Shifted {
		h := e.doubt("the statement that stood at line %d failed in an earlier run, but may have taken effect in part, and the file has gained, lost or moved statements since", e.attempt.Line)
		h.advice[0].Text = "Undo what it did, and run the same command with --resolve retry. Or put the file back, finish the statement by hand, and use --resolve done."
		return h
	}
	if e.editedStep() {
		h := e.doubt("the first step of %s failed in an earlier run, but may have taken effect in part, and a second run would repeat that", subject)
		h.advice[0].Text = leftBehind(e.st) + " Undo that, and run the same command with --resolve retry, which runs all of the new text."
		return h
	}
	if e.attempt.Succeeded != nil {
		h := e.doubt("%s failed in an earlier run, but took effect on %s, and a second run would repeat that", subject, some(e.attempt.Succeeded))
		h.advice[0].Text = "Finish it by hand, without ON CLUSTER, wherever it is missing, and run the same command with --resolve done. " +
			"Or use --resolve retry to submit it again everywhere."
		switch {
		case classify.Fills(e.st):
			h.advice[0].Text += " For either, first drop what it has left partly filled on the other hosts."
		case e.attempt.Marks != nil || writesInSteps(e.st):
			h.advice[0].Text = "On the other hosts, it may have done a part of its work, and more than once, even where they report a failure. " +
				"So do not simply run it there: first check their rows, and undo what it has done. " + h.advice[0].Text
		}
		return h
	}
	h := e.doubt("%s failed in an earlier run, but may have taken effect in part, and a second run would repeat that", subject)
	h.advice[0].Text = leftBehind(e.st) + " Undo that, and run the same command with --resolve retry. Or finish it by hand, and use --resolve done."
	if e.Edited {
		h.advice[0].Text += " Or use --resolve abandon, if the new text leaves out what the earlier one has changed. With the earlier text back, the report says where that has finished."
	}
	return h
}
