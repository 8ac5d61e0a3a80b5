package queue

import (
	"context"
	"fmt"
	"time"

	"ddlgate/internal/cluster"
	"ddlgate/parser"
)

const queueTable = "system.distributed_ddl_queue"

// tableLog reads system.distributed_ddl_queue, the source of last resort: the
// server reads the whole queue for every SELECT, and shows no locks, tries or query ids.
type tableLog struct{ client *cluster.Client }

// tableEntry is an entry with its hosts' rows.
type tableEntry struct {
	*Entry
	reported []HostStatus
}

func (l tableLog) read(ctx context.Context, where string) ([]tableEntry, error) {
	// One row for each entry, so that its text travels once.
	rows, err := l.client.Query(ctx, `SELECT entry, any(entry_version) AS version, any(query) AS text, any(settings) AS changed,
		any(initiator_host) AS from_host, any(initiator_port) AS from_port, toUnixTimestamp(any(query_create_time)) AS created,
		groupArray(ifNull(host, '')) AS hosts, groupArray(ifNull(port, 0)) AS ports, groupArray(ifNull(toString(status), '')) AS states,
		groupArray(ifNull(exception_code, 0)) AS codes, groupArray(ifNull(exception_text, '')) AS messages,
		groupArray(ifNull(toUnixTimestamp(query_finish_time), 0)) AS times
		FROM (SELECT * FROM `+queueTable+` WHERE `+where+` ORDER BY entry, host, port) GROUP BY entry ORDER BY entry`)
	var entries []tableEntry
	for _, row := range rows {
		if entry, ok := tableEntryOf(row); ok {
			entries = append(entries, entry)
		}
	}
	return entries, err
}

// tableEntryOf reports false for an entry that is being removed.
func tableEntryOf(row cluster.Row) (tableEntry, bool) {
	number, ok := entryNumber(row.String("entry"))
	entry := tableEntry{Entry: &Entry{
		Name: row.String("entry"), Number: number, Created: row.Time("created"),
		Version: int(row.Int("version")), Query: row.String("text"), Settings: row.Map("changed"),
	}}
	if from := row.String("from_host"); from != "" {
		entry.Initiator = cluster.JoinAddress(from, int(row.Int("from_port")))
	}
	ports, codes, times := row.Ints("ports"), row.Ints("codes"), row.Ints("times")
	states, messages := row.Strings("states"), row.Strings("messages")
	for i, name := range row.Strings("hosts") {
		report := HostStatus{Host: cluster.JoinAddress(name, int(ports[i]))}
		switch states[i] {
		case "Removing":
			return tableEntry{}, false
		case "Active":
			report.State = Active
		case "Finished":
			report.State, report.Code, report.Message, report.Since = Finished, int(codes[i]), messages[i], time.Unix(times[i], 0).UTC()
		}
		if name != "" {
			entry.Hosts, entry.reported = append(entry.Hosts, report.Host), append(entry.reported, report)
		}
	}
	return entry, ok
}

func (l tableLog) entries(ctx context.Context) ([]*Entry, error) {
	read, err := l.read(ctx, "1")
	entries := make([]*Entry, len(read))
	for i, entry := range read {
		entries[i] = entry.Entry
	}
	return entries, err
}

func (l tableLog) status(ctx context.Context, entry Entry) (Status, error) {
	read, err := l.read(ctx, fmt.Sprintf("entry = %s", parser.QuoteString(entry.Name)))
	if err != nil || len(read) == 0 {
		return Status{Vanished: err == nil}, err
	}
	return statusOf(entry.Hosts, read[0].reported), nil
}

func (l tableLog) progress(ctx context.Context, matters func(string) bool) (*logState, error) {
	read, err := l.read(ctx, "1")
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
	state := &logState{source: queueTable}
	for i, entry := range read {
		state.entries = append(state.entries, entry.Entry)
		if open := reached.open(entry.Entry, entry.Hosts, all[i], matters); open != nil {
			state.open = append(state.open, open)
		}
	}
	return state, nil
}
