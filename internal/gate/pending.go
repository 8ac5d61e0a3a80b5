package gate

import (
	"context"

	"ddlgate/internal/cluster"
	"ddlgate/internal/input"
	"ddlgate/internal/inspect"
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
	j, err := openJournal(ctx, c, client, pending.ScopeOf(folders, o.Start.Database), &history.Notes)
	if err != nil {
		return nil, err
	}
	work, err := pending.Find(ctx, folders, history, j, o)
	if err == nil {
		err = j.Commit()
	}
	if err != nil {
		j.Close()
	}
	return work, err
}
