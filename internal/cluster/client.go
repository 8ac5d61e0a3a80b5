// Package cluster reads ClickHouse: one server, and through it every host of
// its clusters.
//
// No read changes a setting that the user may not change, and none outlasts
// its time limit. A host that does not answer is an error, never an empty result.
package cluster

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
)

// Client is a connection pool to one address. It is safe for concurrent use.
type Client struct {
	// Server is what the server has, as read by Connect.
	Server Server

	own *pool

	mu     sync.Mutex
	direct map[string]*pool // by the address dialled
	// near is by the host's address. It is nil without PreferDirect.
	near   map[string]*nearHost
	routes routeMemory
}

// Connect opens a client and reads what the server has.
func Connect(ctx context.Context, options Options) (*Client, error) {
	options, err := options.Resolve()
	if err != nil {
		return nil, err
	}
	own, err := openPool(options)
	if err != nil {
		return nil, err
	}
	c := &Client{own: own, direct: make(map[string]*pool)}
	c.routes.noLogin, c.routes.silent = make(map[string]error), make(map[string]silence)
	if err := c.readServer(ctx); err != nil {
		c.Close()
		return nil, fmt.Errorf("cannot connect to %w", err)
	}
	return c, nil
}

// Options returns the client's options, resolved.
func (c *Client) Options() Options { return c.own.options }

// Close closes every connection.
func (c *Client) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.own.close()
	for _, p := range c.direct {
		p.close()
	}
}

// Query runs a read on the server at the client's address. Behind a load
// balancer that may be another server each time: use On to choose one.
func (c *Client) Query(ctx context.Context, sql string) ([]Row, error) {
	return c.own.query(ctx, sql, 0)
}

// pool is the connections to one address.
type pool struct {
	options Options
	conn    clickhouse.Conn
	slots   chan struct{}
}

func openPool(options Options) (*pool, error) {
	driver, err := options.Driver()
	if err != nil {
		return nil, err
	}
	conn, err := clickhouse.Open(driver)
	if err != nil {
		return nil, options.Explain(err)
	}
	return &pool{options: options, conn: conn, slots: make(chan struct{}, maxReads)}, nil
}

func (p *pool) close() { _ = p.conn.Close() }

func (p *pool) query(ctx context.Context, sql string, timeout time.Duration) ([]Row, error) {
	select {
	case p.slots <- struct{}{}:
		defer func() { <-p.slots }()
	case <-ctx.Done():
		return nil, p.options.Explain(ctx.Err())
	}

	// The driver turns a deadline into max_execution_time, which a read-only
	// user may not set. So it gets a context that is only ever cancelled.
	driverCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	timeout = cmp.Or(timeout, p.options.ReadTimeout)
	timer := time.NewTimer(timeout)
	defer timer.Stop()

	// The driver does not watch its context while it connects.
	done := make(chan Result, 1)
	go func() {
		rows, err := p.conn.Query(driverCtx, sql)
		if err != nil {
			done <- Result{Err: err}
			return
		}
		collected, err := Collect(rows)
		done <- Result{Rows: collected, Err: err}
	}()
	select {
	case result := <-done:
		return result.Rows, p.options.explainOf(sql, result.Err)
	case <-timer.C:
		return nil, p.options.Explain(fmt.Errorf("%w (%s)", errTimeout, timeout))
	case <-ctx.Done():
		return nil, p.options.Explain(ctx.Err())
	}
}
