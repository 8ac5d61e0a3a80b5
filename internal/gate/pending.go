package gate

import (
	"context"

	"ddlgate/internal/cluster"
	"ddlgate/internal/input"
	"ddlgate/internal/inspect"
	"ddlgate/internal/journal"
	"ddlgate/internal/pending"
)

// findPending sets the folders beside other tools' tables and the journal. The caller closes the journal.
func findPending(ctx context.Context, c command, client *cluster.Client, folders []*input.Folder) (*pending.Work, error) {
	o := pending.Options{Baseline: c.live.Baseline, HistoryTable: c.live.HistoryTable, Start: inspect.Session(&client.Server, c.options)}
	readHistory := pending.ReadHistory
	if c.execution != nil {
		readHistory = pending.RefuseTracked
	}
	history, err := readHistory(ctx, client, folders, o)
	if err != nil {
		return nil, err
	}
	j, err := openJournal(ctx, c, client, &history.Notes)
	if err != nil {
		return nil, err
	}
	work, err := pending.Find(ctx, folders, history, j, o)
	if err != nil {
		j.Close()
	}
	return work, err
}

// openJournal returns the journal, tied to the connected cluster: locked for apply, and only read for plan.
func openJournal(ctx context.Context, c command, client *cluster.Client, notes *pending.Notes) (*journal.Journal, error) {
	writes := c.execution != nil
	if c.live.Journal == "" || c.console != nil || !writes && c.options.Rollbacks {
		return &journal.Journal{}, nil
	}
	open := journal.Read
	if writes {
		open = journal.Open
	}
	j, err := open(c.live.Journal)
	if err != nil || !writes && len(j.Files()) == 0 {
		return j, err
	}
	ids, err := client.Fingerprint(ctx)
	if err == nil {
		err = j.Bind(journal.Run{Cluster: ids, Address: client.Options().Address()})
	}
	if err == nil {
		return j, nil
	}
	j.Close()
	if writes {
		return nil, err
	}
	notes.Notice("the journal was not used: %v", err)
	return &journal.Journal{}, nil
}
