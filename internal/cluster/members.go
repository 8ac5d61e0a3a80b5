package cluster

import (
	"context"
	"fmt"
	"slices"
)

// HasMember reports whether the other client's server is this one, or a host of any of its clusters.
// A host that does not answer is known by its address alone.
func (c *Client) HasMember(ctx context.Context, other *Client) (bool, error) {
	row, err := other.queryRow(ctx, other.instanceSQL())
	if err != nil {
		return false, fmt.Errorf("cannot identify %w", err)
	}
	clusters, err := c.Clusters(ctx)
	if err != nil {
		return false, err
	}
	hosts := []Host{c.Self()}
	for _, members := range clusters {
		for _, host := range members {
			if !slices.ContainsFunc(hosts, host.SameServer) {
				hosts = append(hosts, host)
			}
		}
	}
	sought, address := instanceOf(row), other.Self()
	address.IP = address.Name
	for i, result := range c.Each(ctx, hosts, c.instanceRead()) {
		switch {
		case i == 0 && result.Err != nil:
			return false, fmt.Errorf("cannot identify %w", result.Err)
		case len(result.Rows) == 0 && result.Host.SameServer(address), len(result.Rows) > 0 && instanceOf(result.Rows[0]).ID == sought.ID:
			return true, nil
		}
	}
	return false, nil
}
