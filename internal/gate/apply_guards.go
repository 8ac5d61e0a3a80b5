package gate

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"ddlgate/estimator"
	"ddlgate/internal/cluster"
	"ddlgate/internal/journal"
	"ddlgate/internal/lazy"
	"ddlgate/internal/runner"
	"ddlgate/parser"
	"ddlgate/reports"
	"ddlgate/schema"
)

var onCluster = lazy.Regexp("(?is)\\bON(?:\\s|/\\*.*?\\*/|--[^\n]*)+CLUSTER\\b(?:\\s|/\\*.*?\\*/|--[^\n]*)*('[^']+'|`[^`]+`|\"[^\"]+\"|[\\w{}]+)")

// clusterNamed returns a statement's cluster. One that is unparsed, and let through, may still enter the queue.
func clusterNamed(st *parser.Statement) string {
	if st.Kind != parser.Unparsed || st.Cluster != "" {
		return st.Cluster
	}
	if found := onCluster().FindStringSubmatch(st.SQL); found != nil {
		return strings.Trim(found[1], "'`\"")
	}
	return ""
}

// Passes reports whether a statement is no DDL and enters no queue, so that Execution.Pass gets it.
func Passes(st *parser.Statement) bool {
	return st.Cluster == "" && st.Fault == nil && !runner.KeepsInSession(st) &&
		slices.Contains([]parser.Kind{parser.Select, parser.Show, parser.Insert, parser.Kill, parser.System, parser.Session, parser.Backup}, st.Kind)
}

// refuseTracked keeps apply off a folder whose history another tool records: each would repeat the other's work.
func (a *application) refuseTracked() error {
	for _, h := range a.histories {
		if tracker := a.trackers[h]; tracker != "" {
			return fmt.Errorf("the migrations in %s are tracked by %s, which would not learn of what apply runs; "+
				"keep running them with that tool, and gate it with `ddlgate plan %s` just before", h.dir, tracker, h.dir)
		}
	}
	return nil
}

// wantsData matches an INSERT whose rows a client would have to send after it.
var wantsData = lazy.Regexp(`(?is)^[^']*\b(VALUES|FORMAT\s+\w+)\s*$|^[^']*\bFROM\s+INFILE\b`)

// refuseUnrunnable names a statement on which the server would wait for ever.
func (a *application) refuseUnrunnable() error {
	for _, it := range a.ledger.items {
		st := it.step.Statement
		if st.Kind != parser.Insert || a.Pass != nil && Passes(st) || a.ledger.submitted(it) {
			continue
		}
		if st.Query == nil && wantsData().MatchString(st.SQL) || st.Query != nil && slices.Contains(st.Query.Functions, "input") {
			return fmt.Errorf("%s: this INSERT takes its rows from a client's input or files; write them into the statement, or load them with clickhouse-client", it.place())
		}
		if sent, err := a.client.Sendable(st.SQL); err != nil {
			return fmt.Errorf("%s: %w", it.place(), err)
		} else if sent != st.SQL {
			a.notices = appendNew(a.notices, "this release takes no rows in the text of an INSERT, so VALUES is sent as a SELECT of the same rows")
		}
	}
	return nil
}

// unrecorded returns, for each folder without a baseline, the files that come before all that the journal knows.
func (a *application) unrecorded() map[*input]bool {
	files := map[*input]bool{}
	for _, h := range a.histories {
		if h.dir == "" || a.live.Baseline == NoBaseline || a.live.Baseline != "" && h.baselineFile(a.live.Baseline) != "" {
			continue
		}
		for _, in := range h.files {
			if in.path != "" && len(a.ledger.formerNames(in.path)) > 0 {
				break
			}
			files[in] = true
		}
	}
	return files
}

// refuseReplay refuses a folder that looks applied already, if to run it again would change data.
func (a *application) refuseReplay(h *history, unrecorded map[*input]bool, statements []*reports.Statement) error {
	var sign, harm *item
	var what string
	for _, s := range statements {
		it, live := a.ledger.byStatement[s.Step.Statement], statements[0].Step.Before
		if it == nil || it.history != h || !unrecorded[it.input] {
			continue
		}
		if made := madeAlready(s.Step, live, h.whole); made != "" {
			sign, what = it, made
		}
		if harm == nil && !runner.Repeatable(s.Step.Statement) && touchesExisting(s.Step, live) {
			harm = it
		}
	}
	if sign == nil || harm == nil {
		return nil
	}
	return fmt.Errorf("%s looks applied already, and the journal lacks its start: %s makes %s, which the server has. To run %s again would change data.\n"+
		"Restore the journal (%s), or name the last file that was applied, such as --baseline %s. If none was, say --baseline %s",
		h.dir, sign.place(), sign.step.File.Redact(what), harm.place(), a.journal.Path, filepath.Base(sign.input.path), NoBaseline)
}

// madeAlready names what a statement makes, if the server has that. A single file may well
// drop a table and make it anew; a whole history that does so has made the first one too.
func madeAlready(step *estimator.Step, live schema.Snapshot, whole bool) string {
	st, table := step.Statement, live.Table(step.Target)
	if table == nil || !table.Defined {
		return ""
	}
	if st.Definition != nil && !st.Temporary && (whole || step.Table.Defined && !st.Replace) {
		return step.Target.String()
	}
	for _, c := range st.Commands {
		if c.Op == parser.OpAddColumn && table.Column(c.Name) != nil && (whole || step.Table.Column(c.Name) != nil) {
			return fmt.Sprintf("the column %s of %s", c.Name, step.Target)
		}
	}
	return ""
}

func touchesExisting(step *estimator.Step, live schema.Snapshot) bool {
	st := step.Statement
	names := append([]parser.Name{st.Target}, st.Others...)
	for _, rename := range st.Renames {
		names = append(names, rename.From, rename.To)
	}
	for _, c := range st.Commands {
		if c.Table.Table != "" {
			names = append(names, c.Table)
		}
	}
	return slices.ContainsFunc(names, func(name parser.Name) bool {
		table := live.Table(step.Session.Resolve(name))
		return name.Table == "" || table != nil && (table.Kind == schema.Ordinary || table.MayStoreData())
	})
}

// returnToServer goes back to the server that had the last statement without ON CLUSTER, which a load balancer may not offer first.
func (a *application) returnToServer(ctx context.Context) error {
	last := a.journal.LastLocal()
	inFile := func(it *item) bool { return it.key.File == last.File }
	if last.Server == "" || !slices.ContainsFunc(a.ledger.items, inFile) || !a.journal.Knows(last.File) {
		return nil
	}
	err := a.runner.Return(ctx, last)
	if !errors.Is(err, cluster.ErrOtherServer) {
		return err
	}
	ran := slices.ContainsFunc(a.journal.Attempts(last.File), func(at journal.Attempt) bool { return at.Local && at.State.Binding() })
	if ran && slices.ContainsFunc(a.ledger.items, func(it *item) bool { return inFile(it) && !a.ledger.submitted(it) }) {
		return fmt.Errorf("cannot go on: %w", err)
	}
	if ran {
		a.notices = append(a.notices, fmt.Sprintf("the journal's statements without ON CLUSTER ran on %s, which is not the server at %s; "+
			"if each server needs them, give each its own --journal", last.ServerName, a.client.Options().Address()))
	}
	return nil
}
