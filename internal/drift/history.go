package drift

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"ddlgate/internal/classify"
	"ddlgate/internal/cluster"
	"ddlgate/internal/queue"
	"ddlgate/parser"
)

// history is what the queues say of the objects that differ.
type history struct {
	log     *queue.Log
	entries []parsedEntry
	// underWay has the objects that are being changed, and by what.
	underWay map[parser.Name]string
	statuses map[string]queue.Status
}

type parsedEntry struct {
	queue.Entry
	changes  []parser.Name
	commands []*parser.Command
}

func parseEntry(entry queue.Entry, database string) parsedEntry {
	parsed := parsedEntry{Entry: entry}
	for _, st := range parser.ParseSQL(entry.Query).Statements {
		parsed.commands = append(parsed.commands, st.Commands...)
		for _, name := range classify.Changed(st) {
			if name.Database == "" {
				name.Database = database
			}
			parsed.changes = append(parsed.changes, name)
		}
	}
	return parsed
}

func (e parsedEntry) touches(object parser.Name) bool {
	object.Table = strings.TrimPrefix(object.Table, innerPrefix)
	return slices.ContainsFunc(e.changes, func(name parser.Name) bool {
		return classify.Overlap(name, object) && (object.Table != "" || name.Table == "")
	})
}

// readHistory returns what it could read beside any error.
func (c *check) readHistory(ctx context.Context, objects []parser.Name) (*history, error) {
	h := &history{underWay: map[parser.Name]string{}, statuses: map[string]queue.Status{}}
	var addresses []string
	for _, host := range c.hosts {
		addresses = append(addresses, host.Address())
	}
	statements := []queue.Statement{{Cluster: c.hosts[0].Cluster}}
	for _, object := range objects {
		if s := (queue.Statement{Table: parser.Name{Database: object.Database}}); !slices.Contains(statements, s) {
			statements = append(statements, s)
		}
	}
	for _, statement := range statements {
		log, err := c.reader.LogOf(ctx, statement)
		if err != nil {
			return h, err
		}
		if log == nil {
			continue
		}
		if err := h.readLog(ctx, log, addresses, objects); err != nil {
			return h, err
		}
	}
	h.readReplicas(ctx, c.client, c.hosts, objects)
	return h, nil
}

func (h *history) readLog(ctx context.Context, log *queue.Log, addresses []string, objects []parser.Name) error {
	unfinished, err := log.Unfinished(ctx, addresses...)
	for _, entry := range unfinished {
		parsed := parseEntry(entry, log.Database)
		for _, object := range objects {
			if parsed.touches(object) {
				h.underWay[object] = entry.Name + " is unfinished"
			}
		}
	}
	if err != nil || log.Database != "" {
		return err
	}
	all, err := log.After(ctx, -1)
	for _, entry := range slices.Backward(all) {
		h.entries = append(h.entries, parseEntry(entry, ""))
	}
	h.log = log
	return err
}

// readReplicas finds the ALTERs that reach a replica through its table's own log.
func (h *history) readReplicas(ctx context.Context, client *cluster.Client, hosts []cluster.Host, objects []parser.Name) {
	const most = 500 // beyond these, a lag shows as drift, and the names fit one query
	tables := slices.DeleteFunc(slices.Clone(objects), func(name parser.Name) bool { return name.Table == "" })
	if tables = tables[:min(len(tables), most)]; len(tables) == 0 {
		return
	}
	for _, answer := range cluster.ReplicationQueue(ctx, client.Each, hosts, tables...) {
		for _, task := range answer.Items {
			if task.Type == cluster.TaskAlterMetadata {
				h.underWay[task.Table] = answer.Host.Address() + " has an ALTER in the table's replication queue"
			}
		}
	}
}

// explain returns the newest entry that would have made the difference, and why each host did not run it.
func (h *history) explain(ctx context.Context, d *dispute) (entry string, missed map[string]string) {
	for _, e := range h.entries {
		if !e.touches(d.object) || !d.changedBy(e.Query) {
			continue
		}
		for _, c := range e.commands {
			if c.Op == parser.OpRenameColumn && (c.Name == d.name || c.NewName == d.name) {
				d.renaming = c
			}
		}
		status, read := h.statuses[e.Name]
		if !read {
			status, _ = h.log.Status(ctx, e.Entry) // an explanation that cannot be read is left out
			h.statuses[e.Name] = status
		}
		missed = map[string]string{}
		for _, v := range d.variants {
			for _, host := range v.hosts {
				switch i := slices.IndexFunc(status.Hosts, func(s queue.HostStatus) bool { return s.Host == host.Address() }); {
				case len(status.Hosts) == 0:
				case i < 0:
					missed[host.Address()] = "was not addressed to it"
				case status.Hosts[i].State != queue.Finished:
					missed[host.Address()] = "never ran there"
				case status.Hosts[i].Code != 0:
					missed[host.Address()] = fmt.Sprintf("failed there with code %d", status.Hosts[i].Code)
				}
			}
		}
		return e.Name, missed
	}
	return "", nil
}

// changedBy reports whether a statement on the object could have changed this part of it.
func (d *dispute) changedBy(sql string) bool {
	statements := parser.ParseSQL(sql).Statements
	if d.kind == feed {
		return false
	}
	if d.kind == tableName {
		return len(statements) > 0 && statements[0].Renames != nil
	}
	if len(statements) == 0 || statements[0].Kind != parser.AlterTable && len(statements[0].Commands) == 0 {
		return len(statements) > 0 && statements[0].Kind != parser.Truncate && statements[0].Kind != parser.System
	}
	word, _, _ := strings.Cut(d.kind, " ")
	for t := range parser.Tokens(sql) {
		if d.name == "" && t.Is(word) || d.name != "" && t.Value() == d.name {
			return true
		}
	}
	return false
}
