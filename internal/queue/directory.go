package queue

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// directory is a Keeper directory of entries. An entry's data never changes, so each is read once.
type directory struct {
	tree tree
	path string

	mu    sync.Mutex
	stamp stamp
	known []*Entry
}

// pathError says that a path is not a queue's.
type pathError struct{ path, problem string }

func (e *pathError) Error() string {
	return fmt.Sprintf("%s %s; set --ddl-path to <distributed_ddl><path> of the server's config, "+
		"and add any <zookeeper><root> to the end of --zookeeper", e.path, e.problem)
}

func (d *directory) entries(ctx context.Context) ([]*Entry, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	now, err := d.tree.stamp(ctx, d.path)
	switch {
	case err != nil:
		return nil, err
	case !now.exists:
		return nil, &pathError{d.path, "does not exist"}
	case now == d.stamp:
		return d.known, nil
	case now.born != d.stamp.born:
		d.known = nil
	}
	newest := withDetail
	if len(d.known) > 0 {
		newest = d.known[len(d.known)-1].Name
	}
	children, err := d.tree.list(ctx, []string{d.path}, newest)
	if err != nil {
		return nil, err
	}
	entries := d.merge(children[d.path])
	if len(entries) == 0 && slices.ContainsFunc(children[d.path], func(n node) bool { return n.name != "lock" }) {
		return nil, &pathError{d.path, "holds other nodes than queue entries"}
	}
	d.stamp, d.known = now, entries
	return entries, nil
}

// merge keeps the known entries that are still listed, and decodes the new ones.
func (d *directory) merge(nodes []node) []*Entry {
	var entries []*Entry
	for _, n := range nodes {
		number, ok := entryNumber(n.name)
		if !ok {
			continue
		}
		if i, known := search(d.known, number); known {
			entries = append(entries, d.known[i])
			continue
		}
		entry, err := decodeEntry(n.data)
		entry.Name, entry.Number, entry.Created, entry.Err = n.name, number, n.created, err
		entries = append(entries, &entry)
	}
	slices.SortFunc(entries, func(a, b *Entry) int { return cmp.Compare(a.Number, b.Number) })
	return entries
}

func search(entries []*Entry, number int64) (int, bool) {
	return slices.BinarySearchFunc(entries, number, func(e *Entry, number int64) int { return cmp.Compare(e.Number, number) })
}

func (d *directory) born() int64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.stamp.born
}

func (d *directory) below(entry *Entry, name string) string {
	return path.Join(d.path, entry.Name, name)
}

// listEach lists the same child of each entry.
func (d *directory) listEach(ctx context.Context, entries []*Entry, name, detailAfter string) (map[*Entry][]node, error) {
	paths := make([]string, len(entries))
	for i, entry := range entries {
		paths[i] = d.below(entry, name)
	}
	children, err := d.tree.list(ctx, paths, detailAfter)
	byEntry := make(map[*Entry][]node, len(entries))
	for i, entry := range entries {
		byEntry[entry] = children[paths[i]]
	}
	return byEntry, err
}

// readMarks reads who runs and who has finished each entry. A host swaps its
// active node for a finished one, so in this order it is seen in at least one.
func (d *directory) readMarks(ctx context.Context, entries []*Entry, address func(id string) string) (map[*Entry]marks, error) {
	active, err := d.listEach(ctx, entries, "active", withDetail)
	if err != nil {
		return nil, err
	}
	all, err := d.readFinished(ctx, entries, address)
	for entry, m := range all {
		for _, n := range active[entry] {
			m.active[address(n.name)] = n.created
		}
	}
	return all, err
}

func (d *directory) readFinished(ctx context.Context, entries []*Entry, address func(id string) string) (map[*Entry]marks, error) {
	finished, err := d.listEach(ctx, entries, "finished", namesOnly)
	all := make(map[*Entry]marks, len(entries))
	for entry, nodes := range finished {
		all[entry] = marks{finished: make(map[string]bool), active: make(map[string]time.Time)}
		for _, n := range nodes {
			all[entry].finished[address(n.name)] = true
		}
	}
	return all, err
}

// readShards reads the locks and tries of an entry that one replica of each shard runs.
func (d *directory) readShards(ctx context.Context, entry *Entry) ([]shardState, error) {
	dir := d.below(entry, "shards")
	listed, err := d.tree.list(ctx, []string{dir}, namesOnly)
	if err != nil {
		return nil, err
	}
	paths := make([]string, len(listed[dir]))
	for i, shard := range listed[dir] {
		paths[i] = path.Join(dir, shard.name)
	}
	slices.Sort(paths)
	children, err := d.tree.list(ctx, paths, withDetail)
	shards := make([]shardState, len(paths))
	for i, shard := range paths {
		for id := range strings.SplitSeq(path.Base(shard), ",") {
			shards[i].hosts = append(shards[i].hosts, hostAddress(id))
		}
		tries, _ := child(children[shard], "tries_to_execute")
		shards[i].tries, _ = strconv.Atoi(tries.data)
		_, shards[i].executed = child(children[shard], "executed")
		if lock, ok := child(children[shard], "lock"); ok {
			shards[i].executor, shards[i].locked = hostAddress(lock.data), lock.created
		}
	}
	return shards, err
}

// readStatus reads one entry's reports in one round.
func (d *directory) readStatus(ctx context.Context, entry *Entry, hosts []string, address func(id string) string) (Status, error) {
	active, finished := d.below(entry, "active"), d.below(entry, "finished")
	children, err := d.tree.list(ctx, []string{active, finished}, withDetail)
	if err != nil {
		return Status{}, err
	}
	var reported []HostStatus
	for _, n := range children[active] {
		reported = append(reported, HostStatus{Host: address(n.name), State: Active, Since: n.created})
	}
	for _, n := range children[finished] {
		code, message := decodeOutcome(n.data)
		reported = append(reported, HostStatus{Host: address(n.name), State: Finished, Code: code, Message: message, Since: n.created})
	}
	if len(reported) == 0 {
		entries, err := d.entries(ctx)
		if _, listed := search(entries, entry.Number); err != nil || !listed {
			return Status{Vanished: err == nil}, err
		}
	}
	return statusOf(hosts, reported), nil
}
