package pending

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"ddlgate/internal/cluster"
	"ddlgate/internal/distinct"
	"ddlgate/internal/input"
	"ddlgate/parser"
)

// History is what other migration tools have recorded of the folders.
type History struct {
	Notes
	// Recorder is set where the run is to keep the tool's table up to date.
	Recorder *Recorder

	// tables has what was read for each folder whose tool has a table.
	tables map[*input.Folder]toolTable
	// untracked has a notice for each folder that has a tool's form, and no table of that tool.
	untracked []string
	// applied says, for each file that has run, which table says so.
	applied map[*input.File]string
	// changesets holds the statements that have run, in files that are not finished.
	changesets map[*parser.Statement]bool
	// unreported holds those that have yet to run, and that --since or the config leaves out: they are only replayed.
	unreported map[*parser.Statement]bool
	// toolTables are those that the tools make for themselves before they run a file.
	toolTables []string
}

type toolTable struct {
	record
	copies []cluster.HistoryCopy
}

// ReadHistory reads the table of the tool that each folder belongs to.
// A file that is named by itself is judged whatever such a table says.
func ReadHistory(ctx context.Context, client *cluster.Client, folders []*input.Folder, o Options) (*History, error) {
	h := &History{
		tables: map[*input.Folder]toolTable{}, applied: map[*input.File]string{},
		changesets: map[*parser.Statement]bool{}, unreported: map[*parser.Statement]bool{},
	}
	changelogs := changelogNames(folders)
	for _, folder := range folders {
		t := toolOf(folder)
		if t == nil || !folder.Whole {
			continue
		}
		table := o.ownTable(client, t, folder)
		copies, err := h.findCopies(ctx, client, folder, t, table, o)
		switch {
		case err != nil:
			return nil, err
		case o.Baseline != "":
			// It is the operator's word on what is applied, and the way past copies that disagree.
		case len(copies) == 0:
			h.untracked = append(h.untracked, fmt.Sprintf("no host has %s's table %s in %s, so all files in %s count as pending; "+
				"if it exists, name it with --history-table, and let the user read it",
				t.name, table.Name, strings.Join(table.Databases, " or "), folder.Dir))
		default:
			where := fmt.Sprintf("%s's %s", t.name, copies[0].Table)
			r, host, err := h.agreedRecord(t, copies, where)
			if err != nil {
				return nil, err
			}
			h.tables[folder] = toolTable{r, copies}
			h.markApplied(folder, r, where+" on "+host, changelogs)
		}
	}
	return h, nil
}

// ownTable looks only where the folder's own table can be. Another service's would pass
// pending files for applied, so a database that was chosen is the only one.
func (o Options) ownTable(client *cluster.Client, t *tool, folder *input.Folder) cluster.HistoryTable {
	return o.historyTable(client, t, folder, func(st *parser.Statement) bool { return o.Start.Database == "default" && st.Definition != nil })
}

// RefuseTracked keeps apply off a folder that another tool tracks: each would repeat the other's work.
// It looks in every database that the folder changes. The history that it returns has nothing as applied.
func RefuseTracked(ctx context.Context, client *cluster.Client, folders []*input.Folder, o Options) (*History, error) {
	h := &History{}
	for _, folder := range folders {
		t := toolOf(folder)
		if t == nil {
			continue
		}
		table := o.historyTable(client, t, folder, func(st *parser.Statement) bool { return st.Kind != parser.Select })
		copies, err := h.findCopies(ctx, client, folder, t, table, o)
		if err != nil {
			return nil, err
		}
		if len(copies) > 0 {
			advice := "keep running them with that tool"
			if writers[t.name] != nil {
				advice = "add --update-history to record them there, or " + advice
			}
			return nil, fmt.Errorf("the migrations in %s are tracked by %s (%s on %s), which would not learn of what apply runs; "+
				"%s, and gate it with `ddlgate plan %[1]s` just before", folder.Dir, t.name, copies[0].Table, copies[0].Host.Address(), advice)
		}
	}
	return h, nil
}

func toolOf(folder *input.Folder) *tool {
	name := folder.Tool()
	at := slices.IndexFunc(tools, func(t *tool) bool { return t.name == name })
	if at < 0 {
		return nil
	}
	return tools[at]
}

// historyTable says where to look: in the current database, and then in those of the statements that count.
func (o Options) historyTable(client *cluster.Client, t *tool, folder *input.Folder, counts func(*parser.Statement) bool) cluster.HistoryTable {
	table := t.table
	if t.name == parser.GolangMigrate {
		o.HistoryTable = cmp.Or(o.HistoryTable, client.Options().Migrate.Table)
	}
	if database, name, qualified := strings.Cut(o.HistoryTable, "."); qualified {
		table.Name, table.Databases = name, []string{database}
		return table
	}
	table.Name, table.Databases = cmp.Or(o.HistoryTable, table.Name), []string{o.Start.Database}
	for _, file := range folder.Files {
		for _, st := range file.Parsed.Statements {
			if st.Target.Database != "" && counts(st) {
				table.Databases = distinct.Append(table.Databases, st.Target.Database)
			}
		}
	}
	return table
}

// historyHosts returns the hosts on which a tool may have kept its table. The first so many are
// required: the connected server, and the clusters that the folder or the {cluster} macro names.
func historyHosts(ctx context.Context, client *cluster.Client, folder *input.Folder) (hosts []cluster.Host, required int, err error) {
	clusters, err := client.Clusters(ctx)
	if err != nil {
		return nil, 0, err
	}
	hosts = []cluster.Host{client.Self()}
	seen := map[string]bool{}
	add := func(more []cluster.Host) {
		for _, host := range more {
			if !host.Local && !seen[host.Address()] {
				seen[host.Address()], hosts = true, append(hosts, host)
			}
		}
	}
	names := []string{"{cluster}"}
	for _, file := range folder.Files {
		for _, st := range file.Parsed.Statements {
			names = distinct.Append(names, st.Cluster)
		}
	}
	for _, name := range names {
		if name, err := client.Server.Expand(name); err == nil {
			add(clusters[name])
		}
	}
	if required = len(hosts); required == 1 {
		add(client.Server.Neighbours(clusters))
	}
	return hosts, required, nil
}

// findCopies returns the copies of the table that could be read, and notes the hosts that may hold another.
func (h *History) findCopies(ctx context.Context, client *cluster.Client, folder *input.Folder, t *tool, table cluster.HistoryTable, o Options) (copies []cluster.HistoryCopy, err error) {
	hosts, required, err := historyHosts(ctx, client, folder)
	if err != nil {
		return nil, err
	}
	for i, c := range client.History(ctx, hosts, table) {
		switch {
		case errors.Is(c.Err, cluster.ErrSkipped):
			h.NoticeSkipped(c.Host.Address())
		case c.Err != nil && (i < required || c.Table.Table != "") && o.Baseline == "":
			h.CannotCheck("cannot look for %s's history on %v", t.name, c.Err)
		case c.Err != nil:
			h.Notice("%s's history was not looked for on %v", t.name, c.Err)
		case c.Table.Table != "":
			copies = append(copies, c)
		}
	}
	if len(copies) == 0 {
		// Liquibase also has one for its lock.
		h.toolTables = append(h.toolTables, table.Name, table.Name+"LOCK")
	}
	return copies, nil
}

// agreedRecord returns what the copies say. One without rows says nothing: a table created
// ON CLUSTER stays so on the shards that the tool never connects to.
func (h *History) agreedRecord(t *tool, copies []cluster.HistoryCopy, where string) (r record, host string, err error) {
	var empty []string
	for _, c := range copies {
		other := t.read(c.Rows)
		switch {
		case len(c.Rows) == 0:
			empty = append(empty, c.Host.Address())
		case host == "":
			r, host = other, c.Host.Address()
		case r.upTo != other.upTo || r.failed != other.failed || !maps.Equal(r.applied, other.applied):
			return r, host, fmt.Errorf("the copies of %s disagree: %s has %s, and %s has %s; what the tool would run depends on the host "+
				"that it reaches. Mend the wrong copy, or say what is applied with --baseline FILE",
				where, host, r.describe(other), c.Host.Address(), other.describe(r))
		}
	}
	if host == "" {
		return r, empty[0], nil
	}
	if empty != nil {
		h.Notice("%s is empty on %s: pointed there, the tool would run every file again", where, strings.Join(empty, ", "))
	}
	return r, host, nil
}

// describe words a record by what sets it apart from another.
func (r record) describe(other record) string {
	var facts []string
	if r.upTo != "" {
		facts = append(facts, "version "+r.upTo)
	}
	if len(r.applied) > 0 || r.upTo == "" {
		facts = append(facts, fmt.Sprintf("%d applied", len(r.applied)))
	}
	if own := slices.DeleteFunc(slices.Sorted(maps.Keys(r.applied)), func(key string) bool { return other.applied[key] }); len(own) > 0 {
		facts = append(facts, "(also "+strings.Join(own[:min(len(own), 3)], ", ")+")")
	}
	if r.failed != "" {
		facts = append(facts, "("+r.failed+" failed)")
	}
	return strings.Join(facts, " ")
}

func (h *History) markApplied(folder *input.Folder, r record, where string, changelogs map[*input.File][]string) {
	if r.failed != "" {
		h.Notice("by %s, version %s was left half done: it is judged again, but the tool will not go on until that is repaired", where, r.failed)
	}
	known := func(in *input.File) bool { return fileVersion(in) == r.upTo }
	if r.applied == nil && r.upTo != "" && !slices.ContainsFunc(folder.Files, known) {
		h.Notice("%s has version %s, which is no file in %s: check that this is the folder's own table", where, r.upTo, folder.Dir)
	}
	for _, in := range slices.Concat(folder.Files, folder.Unread) {
		done := r.changesets(in, changelogs[in])
		applied := len(done) > 0 && len(done) == len(in.Parsed.Statements) || r.hasFile(in) && in.Parsed.Tool != parser.Liquibase
		if applied {
			h.applied[in] = "by " + where
		}
		for _, st := range done {
			h.changesets[st] = true
		}
		if in.Judged && !applied && len(done) > 0 {
			h.Notice("skipped %d of the %d statements of %s, whose changesets are applied by %s", len(done), len(in.Parsed.Statements), in.Path, where)
		}
		for _, st := range in.Parsed.Statements {
			if !applied && !h.changesets[st] && (!in.Judged || folder.Untouched(st)) && !st.Rollback && len(in.Parsed.Unfilled) == 0 {
				h.unreported[st] = true
			}
		}
	}
}
