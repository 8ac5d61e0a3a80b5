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

// PartitionsVia lists those in which any of the hosts has rows, the soonest to expire first.
// A mutation of an empty part may wait for ever, if the server removes that part meanwhile.
func (c *Client) PartitionsVia(ctx context.Context, each Route, hosts []Host, table parser.Name) ([]Partition, error) {
	found := map[string]Partition{}
	for _, answer := range c.readParts(ctx, each, hosts, "active AND "+tableFilter([]parser.Name{table})) {
		if answer.Err != nil {
			return nil, fmt.Errorf("cannot list the partitions of %s on %w", table, answer.Err)
		}
		for _, part := range answer.Items {
			p := Partition{part.PartitionID, part.expires}
			if known, seen := found[p.ID]; (!seen || sooner(p, known) < 0) && !part.isPatch() && part.Rows > 0 {
				found[p.ID] = p
			}
		}
	}
	return slices.SortedFunc(maps.Values(found), sooner), nil
}

// ExpiresEarly reports whether a part is shown to expire before the last of its rows does, by the given SQL. It reads the TTL's columns whole.
func ExpiresEarly(ctx context.Context, each Route, host Host, table parser.Name, expiry string) bool {
	if expiry == "" {
		return false
	}
	return len(each(ctx, []Host{host}, Read{
		Columns: "_probed_part", Where: "toUInt32(noted) > 0 AND noted < due", Rest: "LIMIT 1", Timeout: time.Hour,
		From: fmt.Sprintf("(SELECT _part AS _probed_part, max(%s) AS due FROM %s GROUP BY _probed_part) AS held "+
			"INNER JOIN (SELECT name AS _probed_part, delete_ttl_info_max AS noted FROM system.parts WHERE active AND %s) AS listed USING _probed_part",
			expiry, table.SQL(), tableFilter([]parser.Name{table})),
	})[0].Rows) > 0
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
	for i, parts := range c.readParts(ctx, each, hosts, "active AND "+inPartition(table, partition)) {
		if err := cmp.Or(parts.Err, disks[i].Err); err != nil {
			return nil, err
		}
		for _, disk := range disks[i].Rows {
			room := Room{Host: parts.Host, Disk: disk.String("name"), Free: disk.Uint("unreserved_space")}
			for _, p := range parts.Items {
				if p.Disk == room.Disk {
					room.Largest, room.Total = max(room.Largest, p.Bytes), room.Total+p.Bytes
				}
			}
			if room.Total > 0 {
				rooms = append(rooms, room)
			}
		}
	}
	return rooms, nil
}

var disksRead = Read{Columns: "name, unreserved_space", From: "system.disks"}

// PartitionID returns the id of the partition that a clause names. It is empty for ALL, and where the server cannot tell.
func (c *Client) PartitionID(ctx context.Context, table parser.Name, key []*parser.Expr, clause *parser.Partition) string {
	if clause.ID {
		return clause.Value.Name
	}
	values := clause.Value.Members()
	if len(values) != len(key) || len(key) == 0 {
		return ""
	}
	var cast []string
	for i, member := range key {
		cast = append(cast, "CAST("+values[i].Text+", assumeNotNull((SELECT toTypeName(any("+member.Text+")) FROM "+table.SQL()+" WHERE 0)))")
	}
	row, _ := c.queryRow(ctx, "SELECT partitionId("+strings.Join(cast, ", ")+") AS id")
	return row.String("id")
}

func inPartition(table parser.Name, id string) string {
	if id == "" {
		return tableFilter([]parser.Name{table})
	}
	return "partition_id = " + parser.QuoteString(id) + " AND " + tableFilter([]parser.Name{table})
}

// Detached lists the parts that an ATTACH PARTITION would take on each host. With no id, it lists those of every partition.
func Detached(ctx context.Context, each Route, hosts []Host, table parser.Name, id string) []Answer[string] {
	return readDetached(ctx, each, hosts, "ifNull(reason, '?') = '' AND "+inPartition(table, id))
}

// AttachedBefore names a part of the source whose like the table under a Keeper path remembers from an ATTACH PARTITION ... FROM, if there is one.
func (c *Client) AttachedBefore(ctx context.Context, each Route, hosts []Host, source parser.Name, id, keeperPath string) (string, error) {
	if !strings.HasPrefix(keeperPath, "/") {
		return "", nil
	}
	listed, err := c.Nodes(ctx, []string{keeperPath + "/blocks"}, NamesOnly)
	seen := map[string]bool{}
	for _, node := range listed[keeperPath+"/blocks"] {
		seen[node.Name] = true
	}
	for _, parts := range c.readParts(ctx, each, hosts, "active AND "+inPartition(source, id), "hash_of_all_files") {
		for _, p := range parts.Items {
			if seen[p.PartitionID+"_replace_from_"+strings.ToUpper(p.hash)] {
				return p.Name, nil
			}
		}
		err = cmp.Or(err, parts.Err)
	}
	return "", err
}
