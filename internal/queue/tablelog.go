package queue

import (
	"context"
	"time"

	"ddlgate/internal/cluster"
)

// tableLog reads system.distributed_ddl_queue, the source of last resort: the
// server reads the whole queue for every SELECT, and shows no locks, tries or query ids.
type tableLog struct{ client *cluster.Client }

// tableEntry is an entry with its hosts' rows.
type tableEntry struct {
	*Entry
	reported []HostStatus
}

func (l tableLog) read(ctx context.Context, name string) ([]tableEntry, error) {
	rows, err := l.client.QueueEntries(ctx, name)
	entries := make([]tableEntry, len(rows))
	for i, row := range rows {
		number, _ := entryNumber(row.Name)
		entry := tableEntry{Entry: &Entry{
			Name: row.Name, Number: number, Created: row.Created, Version: row.Version, Query: row.Query, Initiator: row.Initiator, Settings: row.Settings,
		}}
		for _, host := range row.Hosts {
			report := HostStatus{Host: host.Host}
			if host.Active {
				report.State = Active
			} else if host.Finished {
				report.State, report.Code, report.Message, report.Since = Finished, host.Code, host.Message, host.Ended
			}
			entry.Hosts, entry.reported = append(entry.Hosts, host.Host), append(entry.reported, report)
		}
		entries[i] = entry
	}
	return entries, err
}

func (tableLog) lastRead() ([]*Entry, bool) { return nil, false }

func (l tableLog) entries(ctx context.Context) ([]*Entry, error) {
	read, err := l.read(ctx, "")
	entries := make([]*Entry, len(read))
	for i, entry := range read {
		entries[i] = entry.Entry
	}
	return entries, err
}

func (l tableLog) status(ctx context.Context, entry Entry) (Status, error) {
	read, err := l.read(ctx, entry.Name)
	if err != nil || len(read) == 0 {
		return Status{Vanished: err == nil}, err
	}
	return statusOf(entry.Hosts, read[0].reported), nil
}

func (l tableLog) progress(ctx context.Context, matters func(string) bool) (*logState, error) {
	read, err := l.read(ctx, "")
	if err != nil {
		return nil, err
	}
	reached, all := make(frontier), make([]marks, len(read))
	for i, entry := range read {
		all[i] = marks{finished: make(map[string]bool), active: make(map[string]time.Time)}
		for _, report := range entry.reported {
			switch report.State {
			case Waiting:
				continue
			case Active:
				all[i].active[report.Host] = time.Time{}
			case Finished:
				all[i].finished[report.Host] = true
			}
			reached.advance(report.Host, entry.Number)
		}
	}
	state := &logState{source: cluster.QueueTable, outcomes: make(map[*Entry][]HostStatus)}
	for i, entry := range read {
		state.entries, state.outcomes[entry.Entry] = append(state.entries, entry.Entry), entry.reported
		if open := reached.open(entry.Entry, entry.Hosts, all[i], matters); open != nil {
			state.open = append(state.open, open)
		}
	}
	return state, nil
}
