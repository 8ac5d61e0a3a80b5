package gate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"ddlgate/internal/cluster"
	"ddlgate/internal/input"
	"ddlgate/internal/inspect"
	"ddlgate/internal/pending"
	"ddlgate/internal/runner"
)

// findPending sets the folders beside the journal and other tools' tables. The caller closes the journal.
func findPending(ctx context.Context, c command, client *cluster.Client, folders []*input.Folder) (_ *pending.Work, err error) {
	o := pending.Options{Baseline: c.live.Baseline, HistoryTable: c.live.HistoryTable, Start: inspect.Session(&client.Server, c.options)}
	o.Start.EachHost = c.live.EachHost
	readHistory := pending.ReadHistory
	if c.execution != nil {
		o.Abandon = c.execution.Resolve == runner.ResolveAbandon
		if err := refuseSeveralHistories(folders); err != nil {
			return nil, err
		}
		if readHistory = pending.RefuseTracked; c.live.UpdateHistory {
			readHistory = pending.UpdateHistory
		}
	}
	read := sync.OnceValues(func() (*pending.History, error) { return readHistory(ctx, client, folders, o) })
	// Under --update-history the journal comes first: the run that holds it may be writing the tool's table.
	var early sync.WaitGroup
	defer early.Wait()
	if !c.live.UpdateHistory {
		early.Go(func() { _, _ = read() })
	}
	notes := &pending.Notes{}
	j, err := openJournal(ctx, c, client, pending.ScopeOf(folders, o.Start.Database), notes)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			j.Close()
		}
	}()
	history, err := read()
	if err != nil {
		return nil, err
	}
	history.Notices = append(notes.Notices, history.Notices...)
	work, err := pending.Find(ctx, folders, history, j, o)
	if err != nil || c.status || c.comparison != nil {
		return work, err
	}
	if err = work.RefuseRewritten(ctx); err == nil && work.Recorder != nil {
		err = work.Recorder.Check(work)
	}
	if err != nil {
		return nil, err
	}
	return work, cmp.Or(j.Commit(), work.Abandon())
}

// refuseSeveralHistories keeps apply from running an archive, or both variants of a schema, because they lie in one folder.
func refuseSeveralHistories(folders []*input.Folder) error {
	within := map[string][]string{}
	for _, folder := range folders {
		if folder.Within != "" && slices.ContainsFunc(folder.Files, func(file *input.File) bool { return file.Judged }) {
			within[folder.Within] = append(within[folder.Within], folder.Dir)
		}
	}
	for _, folder := range folders {
		if dirs := within[folder.Within]; len(dirs) > 1 {
			return fmt.Errorf("%s holds %d histories: %s. Which are to run? Name those folders or their files, or list the others under exclude in .ddlgate.yml",
				folder.Within, len(dirs), strings.Join(dirs, ", "))
		}
	}
	return nil
}
