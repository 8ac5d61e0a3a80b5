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
	if statement.Cluster == "" {
		return r.databaseLogOf(ctx, statement.Table.Database)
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

func (r *Reader) databaseLogOf(ctx context.Context, name string) (*Log, error) {
	if name == "" {
		return nil, nil
	}
	databases, err := r.client.ReplicatedDatabases(ctx)
	where, replicated := databases[name]
	if !replicated {
		return nil, err
	}
	source, err := r.databaseSource(name, where)
	if err != nil {
		return nil, err
	}
	return &Log{Database: name, reader: r, source: source}, nil
}

// Position returns the number of the newest entry, or -1 if there is none.
func (l *Log) Position(ctx context.Context) (int64, error) {
	entries, err := l.source.entries(ctx)
	return newest(entries), err
}

// Seen is Position as of the reader's last look, such as a Check. It reads only if there has been none.
func (l *Log) Seen(ctx context.Context) (int64, error) {
	if entries, ok := l.source.lastRead(); ok {
		return newest(entries), nil
	}
	return l.Position(ctx)
}

func newest(entries []*Entry) int64 {
	if len(entries) == 0 {
		return -1
	}
	return entries[len(entries)-1].Number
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

// Status reads an entry's state on each host, usually in one round trip.
func (l *Log) Status(ctx context.Context, entry Entry) (Status, error) {
	status, err := l.source.status(ctx, entry)
	for i, host := range status.Hosts {
		status.Hosts[i].Skipped = l.reader.skips(host.Host)
	}
	if l.Database != "" && err == nil {
		l.addFailures(ctx, entry, status)
	}
	return status, err
}

// addFailures asks the replicas that are slow to follow a database's initiator whether they fail.
func (l *Log) addFailures(ctx context.Context, entry Entry, status Status) {
	const slow = 2 * time.Second
	r := l.reader
	committed := slices.ContainsFunc(status.Hosts, func(h HostStatus) bool { return h.State == Finished && r.now().Sub(h.Since) > slow })
	if !committed || status.Done() {
		return
	}
	clusters, _ := r.readClusters(ctx, true) // without it they only seem to wait
	hosts := slices.DeleteFunc(slices.Clone(clusters[l.Database]), func(host cluster.Host) bool {
		i := status.index(host.Address())
		return i < 0 || status.Hosts[i].State != Waiting
	})
	for _, answer := range r.client.EntryFailures(ctx, hosts, l.Database, entry.Name, entry.Created) {
		for _, failure := range answer.Items {
			host := &status.Hosts[status.index(answer.Host.Address())]
			host.State, host.Retrying, host.Code, host.Message = Finished, true, failure.Code, failure.Message
		}
	}
}
