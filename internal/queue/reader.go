// Package queue reads ClickHouse's distributed DDL queue, and says whether it
// is blocked, why, and what the cure is. It never writes: neither to Keeper
// nor to ClickHouse.
//
// A Reader takes a snapshot, and judge, a pure function, turns that into the verdict.
package queue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"ddlgate/internal/cluster"
)

// Reader reads the queues of one server. Keep it for a whole run: it
// remembers what cannot change. It is safe for concurrent use.
type Reader struct {
	client  *cluster.Client // nil where only Keeper is read
	keeper  *keeperTree     // nil where only SQL is read
	options Options

	locateMu sync.Mutex
	queue    located
	// keeperFailed is set once SQL has taken over from a Keeper that could not be read.
	keeperFailed atomic.Bool

	mu        sync.Mutex
	databases map[string]*databaseLog
	recent    recent
}

// Open returns a reader. It fails only on bad options: a queue that cannot be
// read is the verdict unknown. The client may be nil if options name a ZooKeeper.
func Open(client *cluster.Client, options Options) (*Reader, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	options.BlockedAfter = cmp.Or(options.BlockedAfter, DefaultBlockedAfter)
	if client != nil {
		options.SkipHosts = slices.Concat(options.SkipHosts, client.Options().SkipHosts)
	}
	r := &Reader{client: client, options: options, databases: make(map[string]*databaseLog)}
	if options.ZooKeeper.Address == "" {
		if client == nil {
			return nil, errors.New("the queue can be read through ClickHouse or with --zookeeper, and there is neither")
		}
		return r, nil
	}
	var err error
	if r.keeper, err = openKeeper(options.ZooKeeper); err != nil {
		return nil, err
	}
	return r, nil
}

// Close ends the Keeper session. The client stays open.
func (r *Reader) Close() {
	if r.keeper != nil {
		r.keeper.close()
	}
}

func (r *Reader) tree() tree {
	if r.keeper != nil && !r.keeperFailed.Load() {
		return r.keeper
	}
	return sqlTree{r.client}
}

func (r *Reader) skips(host string) bool {
	return cluster.Options{SkipHosts: r.options.SkipHosts}.Skips(host)
}

func (r *Reader) now() time.Time {
	if r.client == nil {
		return time.Now()
	}
	return r.client.Server.Now()
}

func (r *Reader) setting(name string) string {
	if r.client == nil {
		return ""
	}
	value, _ := r.client.Server.Setting(name)
	return value
}

func (r *Reader) serverSetting(name string) string {
	if r.client == nil {
		return ""
	}
	value, _ := r.client.Server.ServerSetting(name)
	return value
}

// Log is one queue, in which a runner finds and follows its entries.
type Log struct {
	// Database names the Replicated database whose log this is. It is empty for the ON CLUSTER queue.
	Database string

	reader *Reader
	source source
}

// LogOf returns the log that a statement would enter, or nil if it would enter none.
func (r *Reader) LogOf(ctx context.Context, statement Statement) (*Log, error) {
	if statement.Table.Database != "" {
		databases, err := r.replicatedDatabases(ctx)
		if err != nil {
			return nil, err
		}
		name := statement.Table.Database
		if root, ok := databases[name]; ok && r.staysInDatabase(statement) {
			source, err := r.databaseSource(name, root)
			if err != nil {
				return nil, err
			}
			return &Log{Database: name, reader: r, source: source}, nil
		}
	}
	if statement.Cluster == "" {
		return nil, nil
	}
	found, err := r.locate(ctx)
	if errors.Is(err, errNoQueue) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the DDL queue: %w", err)
	}
	return &Log{reader: r, source: found.source}, nil
}

// staysInDatabase reports whether a Replicated database ignores the statement's ON CLUSTER, if it has one.
func (r *Reader) staysInDatabase(statement Statement) bool {
	name, _ := r.client.Server.Expand(statement.Cluster)
	ignored := r.setting("ignore_on_cluster_for_replicated_database")
	return statement.Cluster == "" || name == statement.Table.Database || ignored == "1"
}

// Position returns the number of the newest entry, or -1 if there is none.
func (l *Log) Position(ctx context.Context) (int64, error) {
	entries, err := l.source.entries(ctx)
	if err != nil || len(entries) == 0 {
		return -1, err
	}
	return entries[len(entries)-1].Number, nil
}

// After returns the entries beyond a position, oldest first. While nothing is
// added it costs one small read.
func (l *Log) After(ctx context.Context, position int64) ([]Entry, error) {
	entries, err := l.source.entries(ctx)
	first, _ := search(entries, position+1)
	var after []Entry
	for _, entry := range entries[first:] {
		after = append(after, *entry)
	}
	return after, err
}

// Unfinished returns the entries that one of the hosts has yet to finish,
// oldest first. With no hosts, any host counts that is not skipped, even one
// that has left its cluster.
func (l *Log) Unfinished(ctx context.Context, hosts ...string) ([]Entry, error) {
	state, err := l.source.progress(ctx, func(host string) bool {
		return !l.reader.skips(host) && (len(hosts) == 0 || slices.Contains(hosts, host))
	})
	if err != nil {
		return nil, err
	}
	var entries []Entry
	for _, open := range state.open {
		entries = append(entries, *open.Entry)
	}
	return entries, nil
}

// Status reads an entry's state on each host, in one round trip where Keeper can be read.
func (l *Log) Status(ctx context.Context, entry Entry) (Status, error) {
	status, err := l.source.status(ctx, entry)
	for i, host := range status.Hosts {
		status.Hosts[i].Skipped = l.reader.skips(host.Host)
	}
	return status, err
}
