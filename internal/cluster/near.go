package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"
)

// nearTimeout is how long a host may take to answer directly before it is asked through the server.
const nearTimeout = 2 * time.Second

// Near is Each for small reads that are repeated often. It asks directly each host that has been shown to be
// the same server at its own address, which costs the servers a tenth of a read through one of them.
func (c *Client) Near(ctx context.Context, hosts []Host, read Read) []Result {
	results := make([]Result, len(hosts))
	var untried []Host
	var reads sync.WaitGroup
	quick := read
	quick.Timeout = nearTimeout
	c.mu.Lock()
	for i, host := range hosts {
		p, tried := c.near[host.Address()]
		if !tried && host.Cluster != "" && c.Server.hasUUID() {
			c.near[host.Address()], untried = nil, append(untried, host)
		}
		if p != nil && host.Cluster != "" {
			reads.Go(func() {
				rows, err := c.run(ctx, p, read.sql(read.From), quick)
				if err == nil {
					results[i] = Result{Host: host, Rows: rows}
				} else {
					c.setNear(host, nil)
				}
			})
		}
	}
	c.mu.Unlock()
	if untried != nil {
		go c.findNear(ctx, untried)
	}
	reads.Wait()
	var far []Host
	for i, result := range results {
		if result.Host != hosts[i] {
			far = append(far, hosts[i])
		}
	}
	for i, through := 0, c.Each(ctx, far, read); len(through) > 0; i++ {
		if results[i].Host != hosts[i] {
			results[i], through = through[0], through[1:]
		}
	}
	return results
}

// findNear does not trust an address: from here it may lead to another machine than from the server.
func (c *Client) findNear(ctx context.Context, hosts []Host) {
	for _, through := range c.Instances(ctx, hosts) {
		for _, options := range c.directOptions(through.Host) {
			if len(through.Items) == 0 {
				break
			}
			if rows, _ := c.readDirect(ctx, options, c.instanceRead(), false); len(rows) == 1 && instanceOf(rows[0]).ID == through.Items[0].ID {
				p, _ := c.directPool(options)
				c.setNear(through.Host, p)
				break
			}
		}
	}
}

func (c *Client) setNear(host Host, p *pool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.near[host.Address()] = p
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
