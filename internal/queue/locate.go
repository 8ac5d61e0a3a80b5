package queue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"ddlgate/internal/cluster"
	"ddlgate/internal/distinct"
)

const (
	defaultPath     = "/clickhouse/task_queue/ddl"
	defaultLivePath = "/clickhouse/task_queue/replicas"
)

// errNoQueue is wrapped by the error of a server that has no DDL queue to enter.
var errNoQueue = errors.New("the server has no DDL queue")

// located is where the ON CLUSTER queue was found.
type located struct {
	source source
	// notes say which better source failed.
	notes []string
	// absent wraps errNoQueue where there is nothing to find.
	absent error
}

// locate finds the ON CLUSTER queue. A failure to read is not remembered.
func (r *Reader) locate(ctx context.Context) (located, error) {
	r.locateMu.Lock()
	defer r.locateMu.Unlock()
	if r.queue.source != nil || r.queue.absent != nil {
		return r.queue, r.queue.absent
	}
	found, err := r.search(ctx)
	if err == nil {
		r.queue = found
	} else if errors.Is(err, errNoQueue) {
		r.queue.absent = err
	}
	return found, err
}

func (r *Reader) search(ctx context.Context) (located, error) {
	if r.keeper != nil {
		source, err := r.searchTree(ctx, r.keeper)
		if _, wrongPath := errors.AsType[*pathError](err); err == nil || wrongPath || r.client == nil || ctx.Err() != nil {
			return located{source: source}, err
		}
		source, sqlErr := r.searchSQL(ctx)
		if sqlErr != nil {
			return located{}, err
		}
		r.keeperFailed.Store(true)
		return located{source: source, notes: []string{"the queue was read through SQL, because: " + err.Error()}}, nil
	}
	source, err := r.searchSQL(ctx)
	return located{source: source}, err
}

func (r *Reader) searchSQL(ctx context.Context) (source, error) {
	if r.client != nil && r.client.Server.IsCloud() {
		return nil, fmt.Errorf("%w: ClickHouse Cloud replicates DDL by its own catalog", errNoQueue)
	}
	source, err := r.searchTree(ctx, sqlTree{r.client})
	_, wrongPath := errors.AsType[*pathError](err)
	absent := cluster.LacksKeeper(err)
	if !absent && !cluster.Denied(err) && (!wrongPath || r.options.Path != "") {
		return source, err
	}
	// The table needs no path, since the server reads its own.
	table := tableLog{r.client}
	_, tableErr := table.entries(ctx)
	switch {
	case tableErr == nil:
		return table, nil
	case cluster.LacksKeeper(tableErr) && (absent || r.client.Server.Has("distributed_ddl_queue")):
		return nil, fmt.Errorf("%w: it has no <zookeeper> or no <distributed_ddl> in its config", errNoQueue)
	case absent:
		return nil, tableErr
	}
	return nil, err
}

// searchTree opens the queue at the path that the user or the server names,
// else at the one among the usual paths that is this server's.
func (r *Reader) searchTree(ctx context.Context, t tree) (source, error) {
	configured := r.serverSetting("distributed_ddl.path")
	if named := cmp.Or(r.options.Path, configured); named != "" {
		log := r.newClusterLog(t, named)
		if _, direct := t.(*keeperTree); !direct && configured != "" && log.path != path.Clean(configured) {
			return nil, &pathError{log.path, "is not the server's queue, which is " + path.Clean(configured)}
		}
		if configured != "" && r.options.Path == "" && r.keeper == nil {
			_, err := log.entries(ctx)
			return log, err
		}
		ours, err := r.isOurs(ctx, log)
		if err == nil && !ours {
			err = r.checkUnclaimed(ctx, log)
		}
		if err == nil && !ours && configured == "" {
			err = r.checkNotElsewhere(ctx, t, log)
		}
		return log, err
	}

	usual := r.newClusterLog(t, defaultPath)
	ours, usualErr := r.isOurs(ctx, usual)
	if _, wrongPath := errors.AsType[*pathError](usualErr); ours || usualErr != nil && !wrongPath {
		return usual, usualErr
	}
	others, err := r.operatorLogs(ctx, t)
	switch {
	case err != nil:
		return nil, err
	case len(others) == 1:
		return others[0], nil
	case len(others) > 1:
		return nil, &pathError{others[0].path, "and " + others[1].path + " are both queues"}
	case usualErr != nil:
		return nil, usualErr
	}
	return usual, r.checkUnclaimed(ctx, usual)
}

// operatorLogs finds our queues where the Kubernetes operator puts them: /clickhouse/NAME/task_queue/ddl.
func (r *Reader) operatorLogs(ctx context.Context, t tree) ([]*clusterLog, error) {
	const root = "/clickhouse"
	children, err := t.Nodes(ctx, []string{root}, cluster.NamesOnly)
	var logs []*clusterLog
	for _, n := range children[root] {
		log := r.newClusterLog(t, path.Join(root, n.Name, "task_queue/ddl"))
		// Another installation's nodes may well be closed to us.
		if ours, _ := r.isOurs(ctx, log); ours {
			logs = append(logs, log)
		}
	}
	slices.SortFunc(logs, func(a, b *clusterLog) int { return cmp.Compare(a.path, b.path) })
	return logs, err
}

// isOurs reports whether a queue has an entry for a host of the server's clusters.
func (r *Reader) isOurs(ctx context.Context, log *clusterLog) (bool, error) {
	entries, err := log.entries(ctx)
	if err != nil || len(entries) == 0 || r.client == nil {
		return len(entries) > 0, err
	}
	clusters, err := r.client.Clusters(ctx)
	known := make(map[string]bool)
	for _, hosts := range clusters {
		for _, host := range hosts {
			known[host.Address()] = true
		}
	}
	return slices.ContainsFunc(entries, func(entry *Entry) bool {
		return slices.ContainsFunc(entry.Hosts, func(host string) bool { return known[host] })
	}), err
}

// checkUnclaimed accepts a queue with no entry of ours, unless the server has
// run entries beyond those: then its own queue is somewhere else.
func (r *Reader) checkUnclaimed(ctx context.Context, log *clusterLog) error {
	if r.client == nil || !r.client.Server.Has("distributed_ddl_queue") {
		return nil
	}
	rows, err := r.client.QueueEntries(ctx, "")
	if err != nil || len(rows) == 0 {
		return nil //nolint:nilerr // nothing speaks against the usual path
	}
	entries, err := log.entries(ctx)
	number, _ := entryNumber(rows[len(rows)-1].Name)
	if _, listed := search(entries, number); err == nil && !listed {
		return &pathError{log.path, "is not this server's queue"}
	}
	return err
}

// checkNotElsewhere refuses an empty node while the usual path has entries of ours. Any empty node looks like a
// clear queue, and a server without the queue's table has no other way to say which is its own.
func (r *Reader) checkNotElsewhere(ctx context.Context, t tree, log *clusterLog) error {
	entries, err := log.entries(ctx)
	if err != nil || len(entries) > 0 || r.client != nil && r.client.Server.Has("distributed_ddl_queue") {
		return err
	}
	if ours, _ := r.isOurs(ctx, r.newClusterLog(t, defaultPath)); ours {
		return &pathError{log.path, "is empty, while " + defaultPath + " has entries for these hosts"}
	}
	return nil
}

func (r *Reader) newClusterLog(t tree, dir string) *clusterLog {
	dir = path.Clean(dir)
	// A config that moves the queue often leaves replicas_path at its default.
	livePaths := distinct.Append([]string{path.Join(path.Dir(dir), "replicas")}, defaultLivePath)
	if configured := r.serverSetting("distributed_ddl.replicas_path"); configured != "" {
		livePaths = []string{path.Clean(configured)}
	}
	return &clusterLog{directory: &directory{tree: t, path: dir}, livePaths: livePaths, concurrent: r.limits().poolSize > 1}
}

// databaseSource returns the log of a Replicated database.
func (r *Reader) databaseSource(database string, where cluster.ReplicatedDatabase) (source, error) {
	if where.Path == "" {
		return nil, fmt.Errorf("cannot tell where Keeper holds the log of the database %s", database)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if log, ok := r.databases[database]; ok && log.ReplicatedDatabase == where {
		return log, nil
	}
	log := &databaseLog{directory: &directory{tree: r.tree(), path: path.Join(where.Path, "log")}, database: database, ReplicatedDatabase: where}
	r.databases[database] = log
	return log, nil
}
