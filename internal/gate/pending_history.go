package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"ddlgate/internal/cluster"
	"ddlgate/parser"
)

// readHistory skips what a migration tool has applied of a folder, if the folder is one of theirs.
func (l *liveRun) readHistory(ctx context.Context, h *history) error {
	at := slices.IndexFunc(tools, func(t *tool) bool { return slices.ContainsFunc(h.files, t.owns) })
	// A file that is named is judged whatever the table says, but apply must still not run it behind the tool's back.
	if at < 0 || h.dir == "" || !h.whole && !l.waits {
		return nil
	}
	t, table := tools[at], l.historyTable(h, tools[at].table)
	hosts, required, err := l.historyHosts(ctx, h)
	if err != nil {
		return err
	}
	copies := l.answeredCopies(l.client.History(ctx, hosts, table), required, t)
	if len(copies) == 0 {
		// Liquibase also has one for its lock.
		l.toolTables = append(l.toolTables, table.Name, table.Name+"LOCK")
		if l.live.Baseline == "" && !l.waits {
			l.notice("no host has %s's table %s in %s, so all files in %s count as pending; "+
				"if it exists, name it with --history-table, and let the user read it",
				t.name, table.Name, strings.Join(table.Databases, " or "), h.dir)
		}
		return nil
	}
	where := fmt.Sprintf("%s's %s", t.name, copies[0].Table)
	l.trackers[h] = fmt.Sprintf("%s (%s on %s)", t.name, copies[0].Table, copies[0].Host.Address())
	// A baseline is the operator's word on what is applied, and the way past copies that disagree.
	if l.live.Baseline != "" || !h.whole {
		return nil
	}
	r, host, err := l.agreedRecord(t, copies, where)
	if err == nil {
		l.skipApplied(h, r, where+" on "+host)
	}
	return err
}

// historyTable says where to look: in the current database, and then in those that the folder fills.
// Another service's table would pass pending files for applied, so a database that was chosen is the only one.
// apply only refuses what it finds there, and so looks further.
func (l *liveRun) historyTable(h *history, table cluster.HistoryTable) cluster.HistoryTable {
	if database, name, qualified := strings.Cut(l.live.HistoryTable, "."); qualified {
		table.Name, table.Databases = name, []string{database}
		return table
	}
	table.Name, table.Databases = cmp.Or(l.live.HistoryTable, table.Name), []string{l.session().Database}
	chosen := l.session().Database != "default"
	for _, in := range h.files {
		for _, st := range in.parsed.Statements {
			if st.Target.Database != "" && (l.waits && st.Kind != parser.Select || !chosen && st.Definition != nil) {
				table.Databases = appendNew(table.Databases, st.Target.Database)
			}
		}
	}
	return table
}

// historyHosts returns the hosts on which a tool may have kept its table. The first so many are
// required: the connected server, and the clusters that the folder or the {cluster} macro names.
func (l *liveRun) historyHosts(ctx context.Context, h *history) (hosts []cluster.Host, required int, err error) {
	clusters, err := l.client.Clusters(ctx)
	if err != nil {
		return nil, 0, err
	}
	hosts, seen := []cluster.Host{l.client.Self()}, map[string]bool{ownKey: true}
	add := func(name string) {
		for _, host := range clusters[name] {
			if !seen[hostKey(host)] {
				seen[hostKey(host)], hosts = true, append(hosts, host)
			}
		}
	}
	names := []string{"{cluster}"}
	for _, in := range h.files {
		for _, st := range in.parsed.Statements {
			names = appendNew(names, st.Cluster)
		}
	}
	for _, name := range names {
		if name, err := l.client.Server.Expand(name); err == nil {
			add(name)
		}
	}
	if required = len(hosts); required > 1 {
		return hosts, required, nil
	}
	for _, name := range slices.Sorted(maps.Keys(clusters)) {
		if slices.ContainsFunc(clusters[name], func(host cluster.Host) bool { return host.Local }) {
			add(name)
		}
	}
	return hosts, required, nil
}

// answeredCopies returns the copies that were read, and records the hosts that may hold another.
func (l *liveRun) answeredCopies(all []cluster.HistoryCopy, required int, t *tool) (copies []cluster.HistoryCopy) {
	for i, c := range all {
		switch {
		case errors.Is(c.Err, cluster.ErrSkipped):
			l.notice("%s was left out by --skip-host: it is neither checked nor counted", c.Host.Address())
		case c.Err != nil && (i < required || c.Table.Table != "") && l.live.Baseline == "":
			l.unchecked = appendNew(l.unchecked, fmt.Sprintf("cannot look for %s's history on %v", t.name, c.Err))
		case c.Err != nil:
			l.notice("%s's history was not looked for on %v", t.name, c.Err)
		case c.Table.Table != "":
			copies = append(copies, c)
		}
	}
	return copies
}

// agreedRecord returns what the copies say. One without rows says nothing: a table created
// ON CLUSTER stays so on the shards that the tool never connects to.
func (l *liveRun) agreedRecord(t *tool, copies []cluster.HistoryCopy, where string) (r record, host string, err error) {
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
		l.notice("%s is empty on %s: pointed there, the tool would run every file again", where, strings.Join(empty, ", "))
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

func (l *liveRun) skipApplied(h *history, r record, where string) {
	if r.failed != "" {
		l.notice("by %s, version %s was left half done: it is judged again, but the tool will not go on until that is repaired", where, r.failed)
	}
	known := func(in *input) bool { return versionOf(parser.ParseFileName(in.path).Version) == r.upTo }
	if r.applied == nil && r.upTo != "" && !slices.ContainsFunc(h.files, known) {
		l.notice("%s has version %s, which is no file in %s: check that this is the folder's own table", where, r.upTo, h.dir)
	}
	applied := map[*input]bool{}
	for _, in := range h.files {
		done := r.changesets(in)
		applied[in] = len(done) > 0 && len(done) == len(in.parsed.Statements) || r.hasFile(in) && !hasChangesets(in)
		for _, st := range done {
			l.applied[st] = true
		}
		if in.judged && !applied[in] && len(done) > 0 {
			l.notice("skipped %d of the %d statements of %s, whose changesets are applied by %s", len(done), len(in.parsed.Statements), in.path, where)
		}
		for _, st := range in.parsed.Statements {
			if !applied[in] && !l.applied[st] && (!in.judged || h.untouched.statements[st]) && !st.Rollback && len(in.parsed.Unfilled) == 0 {
				l.unreported[st] = true
			}
		}
	}
	l.skip(h, "by "+where, func(in *input) bool { return applied[in] })
}

func hasChangesets(in *input) bool {
	return slices.ContainsFunc(in.parsed.Statements, func(st *parser.Statement) bool { return st.Changeset != "" })
}
