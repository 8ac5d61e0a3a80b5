package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// nearTimeout is how long a host may take to answer directly before it is asked through the server.
	nearTimeout = 2 * time.Second
	// approachWait is how long reads wait to learn whether a host can be asked directly.
	approachWait = 300 * time.Millisecond
)

// nearHost is the direct way to a host. Its pool is nil until that is known to work, and once it has failed.
type nearHost struct {
	tried context.Context
	pool  atomic.Pointer[pool]
}

// PreferDirect has Each ask a host itself, once that has been shown to be the same server at its own address.
// It is for a run of many reads: each then costs the servers a tenth of a read through one of them.
func (c *Client) PreferDirect() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.near == nil && c.Server.hasUUID() {
		c.near = map[string]*nearHost{}
	}
}

// readNear fills in the results of the hosts that answer directly, and returns the others.
// A read with limits of its own may be heavy, and is not tried twice.
func (c *Client) readNear(ctx context.Context, results []*Result, read Read) []*Result {
	if read.Timeout != 0 {
		return results
	}
	near := c.approach(ctx, results)
	read.Timeout = nearTimeout
	answered := make([]bool, len(results))
	var reads sync.WaitGroup
	for i, n := range near {
		reads.Go(func() {
			<-n.tried.Done()
			if p := n.pool.Load(); p != nil {
				rows, err := c.run(ctx, p, read.sql(read.From), read)
				if results[i].Rows, answered[i] = rows, err == nil; err != nil && ctx.Err() == nil && (Code(err) == 0 || Denied(err)) {
					n.pool.Store(nil)
				}
			}
		})
	}
	reads.Wait()
	var far []*Result
	for i, result := range results {
		if !answered[i] {
			result.Rows, far = nil, append(far, result)
		}
	}
	return far
}

// approach returns the direct way to each host, and starts to try those that are new.
// It does not trust an address: from here that may lead to another machine than from the server.
func (c *Client) approach(ctx context.Context, results []*Result) (near []*nearHost) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.near == nil {
		return nil
	}
	var through []*Result
	untried := map[*Result]*nearHost{}
	for _, result := range results {
		address := result.Host.Address()
		if c.near[address] == nil {
			c.near[address], through = &nearHost{}, append(through, &Result{Host: result.Host})
			untried[through[len(through)-1]] = c.near[address]
		}
		near = append(near, c.near[address])
	}
	if through == nil {
		return near
	}
	tried, done := context.WithTimeout(ctx, approachWait)
	for _, n := range untried {
		n.tried = tried
	}
	go func(ctx context.Context) {
		defer done()
		c.readFar(ctx, through, c.instanceRead())
		inParallel(through, func(far *Result) {
			for _, options := range c.directOptions(far.Host) {
				if len(far.Rows) == 0 {
					return
				}
				if rows, _ := c.readDirect(ctx, options, c.instanceRead(), false); len(rows) == 1 && instanceOf(rows[0]) == instanceOf(far.Rows[0]) {
					p, _ := c.directPool(options)
					untried[far].pool.Store(p)
					return
				}
			}
		})
	}(context.WithoutCancel(ctx))
	return near
}

// ConnectTo opens a client on a host itself, with this client's credentials, and checks that the address leads to that host.
func (c *Client) ConnectTo(ctx context.Context, host Host) (*Client, error) {
	through := c.Instances(ctx, []Host{host})[0]
	if through.Err != nil {
		return nil, through.Err
	}
	err := fmt.Errorf("%s cannot be reached from this machine", host.Address())
	for _, options := range c.directOptions(host) {
		var there *Client
		if there, err = Connect(ctx, options); err != nil {
			continue
		}
		own := there.Instances(ctx, []Host{there.Self()})[0]
		if err = own.Err; err == nil && slices.Equal(own.Items, through.Items) {
			return there, nil
		}
		there.Close()
		err = cmp.Or(err, fmt.Errorf("from this machine, %s leads to another server than the cluster's", options.Address()))
	}
	return nil, err
}
