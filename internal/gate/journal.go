package gate

import (
	"context"
	"errors"

	"ddlgate/internal/cluster"
	"ddlgate/internal/journal"
	"ddlgate/internal/pending"
	"ddlgate/internal/runner"
)

// openJournal returns the journal, tied to the connected cluster: held for apply, and only read for the other commands.
func openJournal(ctx context.Context, c command, client *cluster.Client, scope journal.Scope, notes *pending.Notes) (*journal.Journal, error) {
	writes := c.execution != nil
	if c.live.Journal == "" || c.console != nil || !writes && c.options.Rollbacks {
		return &journal.Journal{}, nil
	}
	identified := make(chan error, 1)
	run := journal.Run{Address: client.Options().Address()}
	go func() {
		var err error
		run.Cluster, err = client.Fingerprint(ctx)
		identified <- err
	}()
	j, err := openStore(ctx, c, client, scope, notes)
	unidentified := <-identified
	if err != nil || !writes && !j.InTable() && len(j.Files()) == 0 {
		return j, err
	}
	if err = unidentified; err == nil {
		err = j.Bind(run)
	}
	if err == nil && j.InTable() {
		err = takeOverFile(j, c.live.Journal, notes)
	}
	if err == nil {
		return j, nil
	}
	if j.Close(); writes || j.InTable() {
		return nil, err
	}
	notes.Notice("the journal was not used: %v", err)
	return &journal.Journal{}, nil
}

// openStore opens the table, or the file where that was asked for or where there can be no table.
func openStore(ctx context.Context, c command, client *cluster.Client, scope journal.Scope, notes *pending.Notes) (j *journal.Journal, err error) {
	location := journal.Location{Table: c.live.JournalTable, Project: c.live.Project, Scope: scope}
	switch {
	case location.Table.Table == "":
		err = journal.ErrNoTable
	case c.execution == nil:
		j, err = journal.ReadTable(ctx, client, location)
	default:
		j, err = journal.OpenTable(ctx, client, location, journal.Lease{
			Wait:    c.live.Wait,
			Waiting: func(text string) { c.execution.Events.Emit(runner.Event{Kind: runner.Waiting, Text: text}) },
			Warn:    func(text string) { notes.Notice("%s", text) },
		})
	}
	switch {
	case !errors.Is(err, journal.ErrNoTable):
		return j, err
	case c.execution == nil:
		return journal.Read(c.live.Journal)
	case location.Table.Table != "":
		notes.Notice("warning: the journal is the file %s, which other machines do not see, so deploy only from this one: %v", c.live.Journal, err)
	}
	return journal.Open(c.live.Journal)
}

func takeOverFile(j *journal.Journal, path string, notes *pending.Notes) error {
	switch taken, err := j.TakeOver(path); {
	case errors.Is(err, journal.ErrOtherCluster):
		notes.Notice("%s was not read, since it is another cluster's", path)
	case taken && j.Lasts():
		notes.Notice("the journal %s has taken over %s, which is no longer needed", j.Name, path)
	default:
		return err
	}
	return nil
}
