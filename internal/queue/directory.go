package queue

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"sync"
	"time"

	"ddlgate/internal/cluster"
)

// directory is a Keeper directory of entries. An entry's data never changes, so each is read once.
type directory struct {
	tree tree
	path string

	mu    sync.Mutex
	stamp cluster.Stamp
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
	now, err := d.tree.Node(ctx, d.path)
	switch {
	case err != nil:
		return nil, err
	case now == nil:
		return nil, &pathError{d.path, "does not exist"}
	case now.Stamp == d.stamp:
		return d.known, nil
	case now.Stamp.Born != d.stamp.Born:
		d.known = nil
	}
	newest := cluster.WithDetail
	if len(d.known) > 0 {
		newest = d.known[len(d.known)-1].Name
	}
	children, err := d.tree.Nodes(ctx, []string{d.path}, newest)
	if err != nil {
		return nil, err
	}
	entries := d.merge(children[d.path])
	if len(entries) == 0 && slices.ContainsFunc(children[d.path], func(n cluster.Node) bool { return n.Name != "lock" }) {
		return nil, &pathError{d.path, "holds other nodes than queue entries"}
	}
	d.stamp, d.known = now.Stamp, entries
	return entries, nil
}

// merge keeps the known entries that are still listed, and decodes the new ones.
func (d *directory) merge(nodes []cluster.Node) []*Entry {
	var entries []*Entry
	for _, n := range nodes {
		number, ok := entryNumber(n.Name)
		if !ok {
			continue
		}
		if i, known := search(d.known, number); known {
			entries = append(entries, d.known[i])
			continue
		}
		entry, err := decodeEntry(n.Data)
		entry.Name, entry.Number, entry.Created, entry.Err = n.Name, number, n.Created, err
		entries = append(entries, &entry)
	}
	slices.SortFunc(entries, func(a, b *Entry) int { return cmp.Compare(a.Number, b.Number) })
	return entries
}

func search(entries []*Entry, number int64) (int, bool) {
	return slices.BinarySearchFunc(entries, number, func(e *Entry, number int64) int { return cmp.Compare(e.Number, number) })
}

func (d *directory) lastStamp() cluster.Stamp {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.stamp
}

func (d *directory) lastRead() ([]*Entry, bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.known, d.stamp != cluster.Stamp{}
}

func (d *directory) below(entry *Entry, name string) string {
	return path.Join(d.path, entry.Name, name)
}

// listEach lists the same child of each entry.
func (d *directory) listEach(ctx context.Context, entries []*Entry, name, detailAfter string) (map[*Entry][]cluster.Node, error) {
	paths := make([]string, len(entries))
	for i, entry := range entries {
		paths[i] = d.below(entry, name)
	}
	children, err := d.tree.Nodes(ctx, paths, detailAfter)
	byEntry := make(map[*Entry][]cluster.Node, len(entries))
	for i, entry := range entries {
		byEntry[entry] = children[paths[i]]
	}
	return byEntry, err
}

// readMarks reads who runs and who has finished each entry. A host swaps its
// active node for a finished one, so in this order it is seen in at least one.
func (d *directory) readMarks(ctx context.Context, entries []*Entry, address func(id string) string) (map[*Entry]marks, error) {
	active, err := d.listEach(ctx, entries, "active", cluster.WithDetail)
	if err != nil {
		return nil, err
	}
	all, err := d.readFinished(ctx, entries, address)
	for entry, m := range all {
		for _, n := range active[entry] {
			m.active[address(n.Name)] = n.Created
		}
	}
	return all, err
}

func (d *directory) readFinished(ctx context.Context, entries []*Entry, address func(id string) string) (map[*Entry]marks, error) {
	finished, err := d.listEach(ctx, entries, "finished", cluster.NamesOnly)
	all := make(map[*Entry]marks, len(entries))
	for entry, nodes := range finished {
		all[entry] = marks{finished: make(map[string]bool), active: make(map[string]time.Time)}
		for _, n := range nodes {
			all[entry].finished[address(n.Name)] = true
		}
	}
	return all, err
}

// statusFrom reads an entry's reports out of the listings of its nodes active and finished.
func (d *directory) statusFrom(ctx context.Context, entry *Entry, listed map[string][]cluster.Node, hosts []string, address func(id string) string) (Status, error) {
	var reported []HostStatus
	for _, n := range listed[d.below(entry, "active")] {
		reported = append(reported, HostStatus{Host: address(n.Name), State: Active, Since: n.Created})
	}
	for _, n := range listed[d.below(entry, "finished")] {
		reported = append(reported, finishedAt(address(n.Name), n))
	}
	if len(reported) == 0 {
		entries, err := d.entries(ctx)
		if _, listed := search(entries, entry.Number); err != nil || !listed {
			return Status{Vanished: err == nil}, err
		}
	}
	return statusOf(hosts, reported), nil
}

func finishedAt(host string, n cluster.Node) HostStatus {
	code, message := decodeOutcome(n.Data)
	return HostStatus{Host: host, State: Finished, Code: code, Message: message, Since: n.Created}
}
