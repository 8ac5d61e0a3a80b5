package chtest

import (
	"bytes"
	"context"
	"crypto/tls"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Proxy forwards loopback connections, and breaks them on request. With several
// backends it takes them in turn, as a load balancer does.
type Proxy struct {
	// Host and Port are where it listens.
	Host string
	Port int

	listener net.Listener
	backends []string
	workers  sync.WaitGroup

	mu       sync.Mutex
	links    context.Context // ends when the open connections are cut
	cutLinks context.CancelFunc
	accepted int
	refusing bool
	trap     *trap
}

type trap struct {
	pattern []byte
	forward bool
	sprung  chan struct{}
	// released, if set, makes the trap a delay.
	released <-chan struct{}
}

// NewProxy listens until the test ends. backends are host:port addresses.
func NewProxy(t T, backends ...string) *Proxy {
	t.Helper()
	return newProxy(t, nil, backends)
}

func newProxy(t T, secure *tls.Config, backends []string) *Proxy {
	t.Helper()
	if len(backends) == 0 {
		t.Fatalf("chtest: a proxy needs a backend")
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.ParseIP(loopback)})
	must(t, err)
	p := &Proxy{Host: loopback, Port: listener.Addr().(*net.TCPAddr).Port, listener: listener, backends: backends}
	if secure != nil {
		p.listener = tls.NewListener(listener, secure)
	}
	p.links, p.cutLinks = context.WithCancel(context.Background())
	p.workers.Go(p.serve)
	t.Cleanup(func() {
		p.Refuse(true)
		_ = p.listener.Close()
		p.Cut()
		p.workers.Wait()
	})
	return p
}

// Addr is the host:port that clients connect to.
func (p *Proxy) Addr() string { return address(p.Port) }

// Cut closes every open connection. New ones are still served.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cutLinks()
	p.links, p.cutLinks = context.WithCancel(context.Background())
}

// Refuse sets whether new connections are closed at once.
func (p *Proxy) Refuse(refuse bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.refusing = refuse
}

// CutBefore closes the next connection whose client sends pattern, before the
// server has received it. The channel is closed when that happens. Only one cut
// is pending at a time.
func (p *Proxy) CutBefore(pattern string) <-chan struct{} { return p.arm(pattern, false, nil) }

// CutAfter is like [Proxy.CutBefore], but the server receives the request and
// runs it to its end: only the answer is lost.
func (p *Proxy) CutAfter(pattern string) <-chan struct{} { return p.arm(pattern, true, nil) }

// Hold keeps the next request with pattern from the server until release is called, or the connections are cut.
func (p *Proxy) Hold(pattern string) (held <-chan struct{}, release func()) {
	p.mu.Lock()
	ctx, release := context.WithCancel(p.links)
	p.mu.Unlock()
	return p.arm(pattern, true, ctx.Done()), release
}

func (p *Proxy) arm(pattern string, forward bool, released <-chan struct{}) <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.trap = &trap{[]byte(pattern), forward, make(chan struct{}), released}
	return p.trap.sprung
}

// spring takes the pending trap if its pattern ends within the last fresh bytes of sent.
func (p *Proxy) spring(sent []byte, fresh int) *trap {
	p.mu.Lock()
	defer p.mu.Unlock()
	found := p.trap
	if found == nil || !bytes.Contains(sent[max(0, len(sent)-fresh-max(0, len(found.pattern)-1)):], found.pattern) {
		return nil
	}
	p.trap = nil
	return found
}

func (p *Proxy) serve() {
	for {
		client, err := p.listener.Accept()
		if err != nil {
			return
		}
		p.mu.Lock()
		turn := p.accepted % len(p.backends)
		ctx, backends, refusing := p.links, slices.Concat(p.backends[turn:], p.backends[:turn]), p.refusing
		p.accepted++
		p.mu.Unlock()
		if refusing {
			_ = client.Close()
			continue
		}
		p.workers.Go(func() { p.link(ctx, client, backends) })
	}
}

// After CutAfter's pattern the rest of the request may follow in further
// packets, such as the native protocol's closing block. It is taken to be whole
// when the server answers, or when the client has been quiet for this long.
const requestEnd = 250 * time.Millisecond

// link carries one connection, to the first of the backends that is up.
func (p *Proxy) link(ctx context.Context, client net.Conn, backends []string) {
	defer client.Close()
	var server net.Conn
	for i := 0; server == nil && i < len(backends); i++ {
		server, _ = new(net.Dialer).DialContext(ctx, "tcp", backends[i])
	}
	if server == nil {
		return
	}
	defer server.Close()
	defer context.AfterFunc(ctx, func() { _, _ = client.Close(), server.Close() })()

	var muted atomic.Bool
	p.workers.Go(func() { forwardAnswers(client, server, &muted) })
	sprung := p.forwardRequests(server, client, &muted)
	if sprung == nil {
		return
	}
	_ = client.Close()
	close(sprung.sprung)
	if sprung.forward {
		<-ctx.Done() // a server cancels the query of a client that has gone
	}
}

func forwardAnswers(client, server net.Conn, muted *atomic.Bool) {
	defer client.Close()
	buffer := make([]byte, 32<<10)
	for {
		n, err := server.Read(buffer)
		if muted.Load() {
			_ = client.Close()
		} else {
			_, _ = client.Write(buffer[:n]) // a lost client shows in forwardRequests
		}
		if err != nil {
			return
		}
	}
}

// forwardRequests runs until the connection ends, or is to be cut by the trap that it returns.
func (p *Proxy) forwardRequests(server, client net.Conn, muted *atomic.Bool) (sprung *trap) {
	buffer := make([]byte, 32<<10)
	var sent []byte // the latest bytes, since a pattern may span reads
	for {
		n, err := client.Read(buffer)
		sent = append(sent[max(0, len(sent)-len(buffer)):], buffer[:n]...)
		if sprung == nil {
			sprung = p.spring(sent, n)
		}
		if sprung != nil && sprung.released != nil {
			close(sprung.sprung)
			<-sprung.released
			sprung = nil
		}
		if sprung != nil {
			muted.Store(true)
			if !sprung.forward {
				return sprung
			}
			_ = client.SetReadDeadline(time.Now().Add(requestEnd))
		}
		if _, writeErr := server.Write(buffer[:n]); writeErr != nil || err != nil {
			return sprung
		}
	}
}
