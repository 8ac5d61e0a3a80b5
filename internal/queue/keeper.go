package queue

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-zookeeper/zk"

	"ddlgate/internal/cluster"
)

// requestsInFlight is where pipelining stops paying on one connection.
const requestsInFlight = 64

// keeperTree reads ZooKeeper or Keeper directly. It polls and sets no watch,
// since Keeper may drop watches with a session, unannounced.
type keeperTree struct {
	conn    *zk.Conn
	options ZooKeeper
	servers []string
	chroot  string
	tls     *tls.Config

	authenticated atomic.Bool
	dialErr       atomic.Pointer[error]
}

// openKeeper fails only on bad options. The library connects in the background.
func openKeeper(options ZooKeeper) (*keeperTree, error) {
	t := &keeperTree{options: options}
	var err error
	if t.servers, t.chroot, err = options.servers(); err != nil {
		return nil, err
	}
	if options.Secure || options.TLS.CAFile != "" || options.TLS.CertFile != "" {
		if t.tls, err = options.TLS.Config(); err != nil {
			return nil, fmt.Errorf("ZooKeeper's TLS: %w", err)
		}
	}
	const sessionTimeout = 10 * time.Second
	t.conn, _, err = zk.Connect(t.servers, sessionTimeout,
		zk.WithDialer(t.dial), zk.WithHostProvider(new(hostsByName)), zk.WithLogger(silent{}))
	return t, err
}

func (t *keeperTree) close() { t.conn.Close() }

func (*keeperTree) source() string { return "zookeeper" }

func (t *keeperTree) dial(network, address string, _ time.Duration) (conn net.Conn, err error) {
	// The library's own second is too short for TLS across regions.
	dialer := &net.Dialer{Timeout: t.options.timeout() / 3}
	if t.tls != nil {
		conn, err = (&tls.Dialer{NetDialer: dialer, Config: t.tls}).Dial(network, address)
	} else {
		conn, err = dialer.Dial(network, address)
	}
	t.dialErr.Store(&err)
	return conn, err
}

// hostsByName hands out the addresses as written. The library's own provider
// resolves them first, which fails for all if one is gone and defeats TLS names.
type hostsByName struct {
	mu       sync.Mutex
	servers  []string
	next     int
	failures int
}

func (h *hostsByName) Init(servers []string) error {
	h.servers = servers
	return nil
}

func (h *hostsByName) Len() int { return len(h.servers) }

func (h *hostsByName) Next() (server string, triedAll bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	triedAll = h.failures > 0 && h.failures%len(h.servers) == 0
	h.failures++
	h.next = (h.next + 1) % len(h.servers)
	return h.servers[h.next], triedAll
}

func (h *hostsByName) Connected() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.failures = 0
}

type silent struct{}

func (silent) Printf(string, ...any) {}

// bounded runs reads that the library cannot interrupt, and stops waiting for them in time.
func bounded[T any](ctx context.Context, t *keeperTree, read func(context.Context) (T, error)) (T, error) {
	type outcome struct {
		value T
		err   error
	}
	limited, cancel := context.WithTimeout(ctx, t.options.timeout())
	defer cancel()
	done := make(chan outcome, 1)
	go func() {
		var o outcome
		if o.err = t.authenticate(); o.err == nil {
			o.value, o.err = read(limited)
		}
		done <- o
	}()
	var o outcome
	select {
	case o = <-done:
	case <-limited.Done():
		o.err = limited.Err()
	}
	if ctx.Err() != nil {
		return o.value, ctx.Err()
	}
	return o.value, t.explain(o.err)
}

// authenticate need succeed only once: the library repeats it after a reconnection.
func (t *keeperTree) authenticate() error {
	if t.options.Identity == "" || t.authenticated.Load() {
		return nil
	}
	err := t.conn.AddAuth("digest", []byte(t.options.Identity))
	t.authenticated.Store(err == nil)
	return err
}

func (t *keeperTree) explain(err error) error {
	if err == nil {
		return nil
	}
	where := "ZooKeeper at " + strings.Join(t.servers, ",")
	if errors.Is(err, zk.ErrNoAuth) || errors.Is(err, zk.ErrAuthFailed) {
		return fmt.Errorf("%s refused the read; give the identity of <zookeeper><identity> in the server's config", where)
	}
	if dial := t.dialErr.Load(); dial != nil && *dial != nil {
		return fmt.Errorf("cannot connect to %s: %w; check --zookeeper and its TLS options", where, *dial)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("no answer in %s", t.options.timeout())
	}
	return fmt.Errorf("%s: %w; check that it has a quorum, and whether the port needs TLS", where, err)
}

func (t *keeperTree) Node(ctx context.Context, name string) (*cluster.Node, error) {
	return bounded(ctx, t, func(context.Context) (*cluster.Node, error) {
		// A follower may lag behind the node that took the newest entry. Sync
		// changes nothing; where it fails, so does the read, with a better reason.
		_, _ = t.conn.Sync(path.Join(t.chroot, name))
		node, err := t.get(name)
		if errors.Is(err, zk.ErrNoNode) {
			err = nil
		}
		return node, err
	})
}

func (t *keeperTree) get(name string) (*cluster.Node, error) {
	data, stat, err := t.conn.Get(path.Join(t.chroot, name))
	if err != nil {
		return nil, err
	}
	return &cluster.Node{
		Name: path.Base(name), Data: string(data), Created: time.UnixMilli(stat.Ctime).UTC(), Version: int64(stat.Version), Session: stat.EphemeralOwner,
		Stamp: cluster.Stamp{Born: stat.Czxid, Changes: int64(stat.Cversion), Children: int64(stat.NumChildren)},
	}, nil
}

func (t *keeperTree) Nodes(ctx context.Context, paths []string, detailAfter string) (map[string][]cluster.Node, error) {
	return bounded(ctx, t, func(ctx context.Context) (map[string][]cluster.Node, error) {
		names := make([][]string, len(paths))
		err := pipeline(ctx, len(paths), func(i int) (err error) {
			names[i], _, err = t.conn.Children(path.Join(t.chroot, paths[i]))
			return err
		})
		if err != nil {
			return nil, err
		}
		return t.describe(ctx, paths, names, detailAfter)
	})
}

// describe turns names into nodes, and leaves out those that vanish meanwhile.
func (t *keeperTree) describe(ctx context.Context, paths []string, names [][]string, detailAfter string) (map[string][]cluster.Node, error) {
	children := make(map[string][]cluster.Node, len(paths))
	var wanted []string
	for i, dir := range paths {
		for _, name := range names[i] {
			if name > detailAfter {
				wanted = append(wanted, path.Join(dir, name))
			} else {
				children[dir] = append(children[dir], cluster.Node{Name: name})
			}
		}
	}
	nodes := make([]*cluster.Node, len(wanted))
	err := pipeline(ctx, len(wanted), func(i int) (err error) {
		nodes[i], err = t.get(wanted[i])
		return err
	})
	for i, node := range nodes {
		if node != nil {
			children[path.Dir(wanted[i])] = append(children[path.Dir(wanted[i])], *node)
		}
	}
	return children, err
}

// pipeline keeps many requests in flight. A node that does not exist is no error.
func pipeline(ctx context.Context, count int, request func(i int) error) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(count, requestsInFlight) {
		workers.Go(func() {
			for i := int(next.Add(1)) - 1; i < count && ctx.Err() == nil; i = int(next.Add(1)) - 1 {
				if err := request(i); err != nil && !errors.Is(err, zk.ErrNoNode) {
					fail(err)
				}
			}
		})
	}
	workers.Wait()
	return context.Cause(ctx)
}
