package cluster

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"ddlgate/parser"
)

// Partition is one partition of a table, on whichever hosts have it.
type Partition struct {
	ID string
	// Expires is when the first of its parts will be dropped whole, by the TTL that it was written under. It may be zero.
	Expires time.Time
}

// PartitionsVia lists those that any of the hosts has, the soonest to expire first.
func (c *Client) PartitionsVia(ctx context.Context, each Route, hosts []Host, table parser.Name) ([]Partition, error) {
	expires := "0"
	if c.Server.Has("parts", "delete_ttl_info_max") {
		expires = "arrayFilter(x -> x > 0, arrayMap(x -> toUnixTimestamp(x), arrayConcat([delete_ttl_info_max], `rows_where_ttl_info.max`)))"
		expires = "minIf(arrayMax(" + expires + ") AS last, last > 0)"
	}
	read := Read{
		Columns: "partition_id, " + expires + " AS expires", From: "system.parts",
		Where: "active AND " + tableFilter([]parser.Name{table}), Rest: "GROUP BY partition_id",
	}
	found := map[string]Partition{}
	for _, result := range each(ctx, hosts, read) {
		if result.Err != nil {
			return nil, fmt.Errorf("cannot list the partitions of %s on %w", table, result.Err)
		}
		for _, row := range result.Rows {
			p := Partition{row.String("partition_id"), row.Time("expires")}
			// The patches of lightweight updates stand beside the partition that they belong to.
			if known, seen := found[p.ID]; (!seen || sooner(p, known) < 0) && !strings.HasPrefix(p.ID, "patch-") {
				found[p.ID] = p
			}
		}
	}
	return slices.SortedFunc(maps.Values(found), sooner), nil
}

func sooner(a, b Partition) int {
	if a.Expires.IsZero() != b.Expires.IsZero() {
		return b.Expires.Compare(a.Expires)
	}
	return cmp.Or(a.Expires.Compare(b.Expires), len(a.ID)-len(b.ID), cmp.Compare(a.ID, b.ID))
}

// Room is what one partition takes on one disk of a host, and what that disk has left.
type Room struct {
	Host Host
	Disk string
	// Largest is the size of the partition's largest part, and Total that of all its parts.
	Largest, Total, Free uint64
}

// RoomVia returns the disks that hold a partition. A release without system.disks gives none.
func (c *Client) RoomVia(ctx context.Context, each Route, hosts []Host, table parser.Name, partition string) (rooms []Room, err error) {
	if !c.Server.Has("disks", "unreserved_space") {
		return nil, nil
	}
	disks := each(ctx, hosts, disksRead)
	for i, parts := range each(ctx, hosts, Read{
		Columns: "disk_name, max(bytes_on_disk) AS largest, sum(bytes_on_disk) AS total", From: "system.parts", Rest: "GROUP BY disk_name",
		Where: "active AND partition_id = " + parser.QuoteString(partition) + " AND " + tableFilter([]parser.Name{table}),
	}) {
		if err := cmp.Or(parts.Err, disks[i].Err); err != nil {
			return nil, err
		}
		for _, row := range parts.Rows {
			for _, disk := range disks[i].Rows {
				if disk.String("name") == row.String("disk_name") {
					rooms = append(rooms, Room{parts.Host, disk.String("name"), row.Uint("largest"), row.Uint("total"), disk.Uint("unreserved_space")})
				}
			}
		}
	}
	return rooms, nil
}

var disksRead = Read{Columns: "name, unreserved_space", From: "system.disks"}
