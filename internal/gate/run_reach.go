package gate

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"ddlgate/internal/classify"
	"ddlgate/internal/cluster"
	"ddlgate/internal/input"
	"ddlgate/internal/journal"
	"ddlgate/internal/pending"
	"ddlgate/internal/runner"
	"ddlgate/parser"
)

// checkReach keeps a statement without ON CLUSTER from counting as done on a server that it never reached.
// Behind a load balancer, the runner's session first goes back to the server that had the last of them.
func checkReach(ctx context.Context, client *cluster.Client, r *runner.Runner, work *pending.Work, notes *pending.Notes) error {
	var last journal.Attempt
	var local []*pending.Statement
	goesOnLocally := map[*input.File]bool{}
	for _, written := range work.Statements {
		if a := lastLocal(written); a.Server != "" {
			last, local = a, append(local, written)
		}
		if written.Recorded() && !written.Submitted() && written.Step.Cluster() == "" {
			goesOnLocally[written.File] = true
		}
	}
	if local == nil || client.Server.IsCloud() {
		return nil
	}
	server, err := r.Return(ctx, last)
	if err != nil {
		return err
	}
	for _, written := range slices.Backward(local) {
		a, st := lastLocal(written), written.Step.Statement
		switch {
		case a.Server == server.ID, slices.Contains(a.Reached, server.ID):
		case goesOnLocally[written.File]:
			return fmt.Errorf("cannot go on: %s ran without ON CLUSTER on %s, and the rest of its file would run on %s; connect to the first",
				written.Place(), a.ServerName, server.Name)
		case st.Kind == parser.Insert:
			// Rows are inserted once, through whichever host.
		case a.Version == 1 && classify.ChangesTable(st):
			notes.Notice("%s ran without ON CLUSTER on %s, and the journal does not say whether that reached %s", written.Place(), a.ServerName, server.Name)
		default:
			return fmt.Errorf("%s ran without ON CLUSTER on %s, and has not reached %s. Connect to the first. If this server does not need it, "+
				"say --baseline %s once. If each server needs the whole folder, give each a --project or a --journal of its own",
				written.Place(), a.ServerName, server.Name, filepath.Base(written.File.Path))
		}
	}
	return nil
}

// noteReach is checkReach for a command that only reads.
func noteReach(ctx context.Context, conn *connection, work *pending.Work) {
	for _, written := range work.Statements {
		if hosts := written.Owed(); len(hosts) > 0 {
			work.Notice("%s is not known to have run on %s, which --skip-host left out; an apply without that flag sees to it", written.Place(), strings.Join(hosts, ", "))
		}
	}
	r := runner.New(conn.client, conn.queue, work.Journal, runner.Options{})
	defer r.Close()
	if err := checkReach(ctx, conn.client, r, work, &work.Notes); err != nil {
		work.CannotCheck("%v", err)
	}
}

// lastLocal returns the attempt by which a statement, or a step of it, changed one server and not the cluster.
func lastLocal(written *pending.Statement) journal.Attempt {
	if kind := written.Step.Statement.Kind; Passes(written.Step.Statement) && kind != parser.Insert || written.Step.Statement.Temporary {
		return journal.Attempt{}
	}
	for _, step := range slices.Backward(append([]string{""}, written.Attempt("").Steps...)) {
		if a := written.Attempt(step); a.Local && a.State == journal.Done {
			return a
		}
	}
	return journal.Attempt{}
}

// withOwedFiles puts before the pending files those that are unfinished, or that some host has yet to get.
func withOwedFiles(work *pending.Work, files []string) []string {
	for _, written := range slices.Backward(work.Statements) {
		if name := written.Step.File.Name; (len(written.Owed()) > 0 || written.Unfinished()) && !slices.Contains(files, name) {
			files = slices.Insert(files, 0, name)
		}
	}
	return files
}
