package cluster

import (
	"cmp"
	"context"
	"slices"

	"ddlgate/parser"
)

// StaleExpiry returns the hosts on which some part is sure to expire by another TTL than the expression. It reads the first row of each part,
// so it misses a part whose old and new times overlap there. A release that would read every row for that is not asked.
func (c *Client) StaleExpiry(ctx context.Context, each Route, hosts []Host, table parser.Name, expiry *parser.Expr) (stale []Host, err error) {
	// This setting came with 24.1, as did the index on _part_offset.
	if _, indexed := c.Server.Setting("allow_experimental_variant_type"); !indexed {
		return nil, nil
	}
	const slack = 24 * 60 * 60 // a Date is placed in the server's time zone, which the session may not share
	ranges := each(ctx, hosts, Read{
		Columns: "name, toUInt32(delete_ttl_info_min) AS first, toUInt32(delete_ttl_info_max) AS last", From: "system.parts", Where: "active AND " + tableFilter([]parser.Name{table}),
	})
	for i, samples := range each(ctx, hosts, Read{Columns: "_part AS part, toUInt32(toDateTime(" + expiry.String() + ")) AS expires", From: table.SQL(), Where: "_part_offset = 0"}) {
		if err := cmp.Or(ranges[i].Err, samples.Err); err != nil {
			return nil, err
		}
		parts := map[string]Row{}
		for _, part := range ranges[i].Rows {
			parts[part.String("name")] = part
		}
		if slices.ContainsFunc(samples.Rows, func(sample Row) bool {
			part, listed := parts[sample.String("part")]
			at := sample.Int("expires")
			return listed && at != 0 && (at < part.Int("first")-slack || at > part.Int("last")+slack)
		}) {
			stale = append(stale, hosts[i])
		}
	}
	return stale, nil
}
