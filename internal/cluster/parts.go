package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"ddlgate/estimator"
	"ddlgate/internal/distinct"
	"ddlgate/parser"
)

// Inventory says what to read of some tables' storage.
type Inventory struct {
	Tables []parser.Name
	// Columns are those whose size in each part is needed.
	Columns []string
	// Projections and Indexes say whether any of the tables has some.
	Projections, Indexes bool
}

// Storage is what one host holds of an inventory's tables.
type Storage struct {
	Host Host
	// Server has a store for each of the tables, also for one that the host lacks. Their paths are left empty.
	Server *estimator.Server
	Err    error
}

// defaultDropLimit is ClickHouse's, for a server that does not show its own.
const defaultDropLimit = 50_000_000_000

// Storage reads each host's parts, once, with its disks, its limits and its pace.
func (c *Client) Storage(ctx context.Context, hosts []Host, inventory Inventory) []Storage {
	filter := nameFilter("table", inventory.Tables)
	var parts []Answer[part]
	var columns, projections, indexes, disks, limits, paces []Result
	var reads sync.WaitGroup
	read := func(into *[]Result, wanted bool, r Read) {
		if *into = make([]Result, len(hosts)); wanted {
			reads.Go(func() { *into = c.Each(ctx, hosts, r) })
		}
	}
	reads.Go(func() { parts = c.readParts(ctx, c.Each, hosts, "active AND "+filter) })
	read(&columns, len(inventory.Columns) > 0, columnsRead(filter, inventory.Columns))
	read(&projections, inventory.Projections, Read{
		Columns: "database, table, parent_name, name, bytes_on_disk", From: "system.projection_parts", Where: "active AND " + filter,
	})
	read(&indexes, inventory.Indexes, Read{
		Columns: "database, table, name, data_compressed_bytes + marks_bytes AS size", From: "system.data_skipping_indices", Where: filter,
	})
	read(&disks, c.Server.allReplicas, disksRead)
	read(&limits, c.Server.Has("server_settings"), serverSettingsRead.and("name IN ('max_table_size_to_drop', 'max_partition_size_to_drop')"))
	read(&paces, c.Server.Has("part_log", "ProfileEvents"), paceRead)
	reads.Wait()

	all := make([]Storage, len(hosts))
	for i, host := range hosts {
		server := &estimator.Server{Stores: storesOf(inventory, parts[i].Items), MaxTableDrop: defaultDropLimit, MaxPartitionDrop: defaultDropLimit}
		addSizes(server.Stores, columns[i].Rows, projections[i].Rows, indexes[i].Rows)
		addLimits(server, disks[i], limits[i].Rows, paces[i].Rows)
		all[i] = Storage{Host: host, Server: server, Err: cmp.Or(parts[i].Err, columns[i].Err, projections[i].Err, indexes[i].Err)}
	}
	return all
}

// part is a row of system.parts.
type part struct {
	estimator.Part
	table        parser.Name
	uncompressed uint64
	hash         string
	// expires is when it will be dropped whole, by the TTL that it was written under. It may be zero.
	expires time.Time
}

// isPatch reports whether it holds a lightweight update, and stands beside the partition that it belongs to.
func (p part) isPatch() bool { return strings.HasPrefix(p.PartitionID, "patch-") }

// readParts reads a part's hash only on request, since that loads its checksums.
func (c *Client) readParts(ctx context.Context, each Route, hosts []Host, where string, more ...string) []Answer[part] {
	columns := c.columns("parts", "database, table, name, partition, partition_id, rows, bytes_on_disk", append(more, "data_uncompressed_bytes", "part_type", "disk_name", "has_lightweight_delete")...)
	if c.Server.Has("parts", "delete_ttl_info_max") {
		columns += ", arrayMax(arrayMap(x -> toUnixTimestamp(x), arrayConcat([delete_ttl_info_max], `rows_where_ttl_info.max`))) AS expires"
	}
	return readEach(ctx, each, hosts, Read{Columns: columns, From: "system.parts", Where: where}, func(row Row) part {
		return part{estimator.Part{
			Name: row.String("name"), Partition: row.String("partition"), PartitionID: row.String("partition_id"), Disk: row.String("disk_name"),
			Rows: row.Uint("rows"), Bytes: row.Uint("bytes_on_disk"),
			Compact: row.Has("part_type") && row.String("part_type") != "Wide", Masked: row.Bool("has_lightweight_delete"),
		}, row.Table(), row.Uint("data_uncompressed_bytes"), row.String("hash_of_all_files"), row.Time("expires")}
	})
}

// columnsRead gives one row for each part, so that the answer stays small however many columns there are.
func columnsRead(filter string, columns []string) Read {
	quoted := make([]string, len(columns))
	for i, column := range columns {
		quoted[i] = parser.QuoteString(column)
	}
	place := "indexOf([" + strings.Join(quoted, ", ") + "], column)"
	return Read{
		Columns: fmt.Sprintf("database, table, name, groupArrayIf(toUInt32(%s) AS _place, _place > 0) AS places, groupArrayIf(column_bytes_on_disk, _place > 0) AS sizes", place),
		From:    "system.parts_columns", Where: "active AND " + filter, Rest: "GROUP BY database, table, name",
	}
}

// paceRead leaves out small parts, whose time is all overhead. A mutation's part counts only
// with what was written, since its size includes the files that were linked.
var paceRead = Read{
	Columns: "sum(written) AS bytes, sum(duration_ms) AS milliseconds",
	From: "(SELECT duration_ms, if(event_type = 'MergeParts', size_in_bytes, least(size_in_bytes, " +
		"ProfileEvents['WriteBufferFromFileDescriptorWriteBytes'] + ProfileEvents['WriteBufferFromS3Bytes'])) AS written " +
		"FROM system.part_log WHERE event_date >= today() - 7 AND event_type IN ('MergeParts', 'MutatePart') AND error = 0 " +
		"AND size_in_bytes >= 1048576 AND database != 'system' LIMIT 100000)",
	Where:    "written >= 1048576",
	Settings: map[string]string{"max_execution_time": "3"},
	Timeout:  4 * time.Second,
}

func storesOf(inventory Inventory, parts []part) map[parser.Name]*estimator.Store {
	places := make(map[string]int, len(inventory.Columns))
	for i, column := range inventory.Columns {
		places[column] = i
	}
	stores := make(map[parser.Name]*estimator.Store, len(inventory.Tables))
	for _, name := range inventory.Tables {
		stores[name] = &estimator.Store{Columns: places, Indexes: map[string]uint64{}}
	}
	for i, p := range parts {
		switch store := stores[p.table]; {
		case store == nil || p.Rows == 0:
		case p.isPatch():
			store.Patched = true
		default:
			store.Parts = append(store.Parts, &parts[i].Part)
		}
	}
	for _, store := range stores {
		slices.SortFunc(store.Parts, func(a, b *estimator.Part) int { return cmp.Compare(a.Name, b.Name) })
	}
	return stores
}

func addSizes(stores map[parser.Name]*estimator.Store, columns, projections, indexes []Row) {
	// A part that was merged between two reads is in only one of them.
	find := func(row Row, nameColumn string) (*estimator.Store, *estimator.Part) {
		store := cmp.Or(stores[row.Table()], &estimator.Store{})
		at, found := slices.BinarySearchFunc(store.Parts, row.String(nameColumn), func(p *estimator.Part, name string) int { return cmp.Compare(p.Name, name) })
		if !found {
			return nil, nil
		}
		return store, store.Parts[at]
	}
	for _, row := range columns {
		store, part := find(row, "name")
		if part == nil {
			continue
		}
		part.Columns = make([]uint64, len(store.Columns))
		places, sizes := row.Strings("places"), row.Strings("sizes")
		for i := range min(len(places), len(sizes)) {
			if place, _ := strconv.Atoi(places[i]); place > 0 && place <= len(part.Columns) {
				size, _ := strconv.ParseUint(sizes[i], 10, 64) // the column is a UInt64
				part.Columns[place-1] = max(size, 1)
			}
		}
	}
	for _, row := range projections {
		if _, part := find(row, "parent_name"); part != nil {
			if part.Projections == nil {
				part.Projections = map[string]uint64{}
			}
			part.Projections[row.String("name")] = row.Uint("bytes_on_disk")
		}
	}
	for _, row := range indexes {
		if store := stores[row.Table()]; store != nil {
			store.Indexes[row.String("name")] = row.Uint("size")
		}
	}
}

func addLimits(server *estimator.Server, disks Result, limits, pace []Row) {
	if disks.Err != nil && Code(disks.Err) != CodeUnknownTable {
		server.DiskFault = disks.Err.Error()
	}
	if len(disks.Rows) > 0 {
		server.Unreserved = map[string]uint64{}
	}
	for _, row := range disks.Rows {
		server.Unreserved[row.String("name")] = row.Uint("unreserved_space")
	}
	for _, row := range limits {
		if row.String("name") == "max_table_size_to_drop" {
			server.MaxTableDrop = row.Uint("value")
		} else {
			server.MaxPartitionDrop = row.Uint("value")
		}
	}
	if len(pace) == 1 && pace[0].Uint("milliseconds") > 0 {
		server.Pace = 1000 * pace[0].Float("bytes") / pace[0].Float("milliseconds")
	}
}

// BusyPartitions returns the ids of those into which any of the hosts shows an insert in the last hour.
// A merged part soon leaves system.parts, so system.part_log is asked too, where there is one.
func (c *Client) BusyPartitions(ctx context.Context, hosts []Host, table parser.Name) (ids []string) {
	filter := nameFilter("table", []parser.Name{table})
	// A part's name starts with its partition's id, which the log of an old release lacks.
	reads := []Read{{Columns: "DISTINCT partition_id AS id", From: "system.parts", Where: "level = 0 AND data_version = min_block_number AND modification_time > now() - 3600 AND " + filter}}
	if c.Server.Has("part_log") {
		reads = append(reads, Read{
			Columns: "DISTINCT splitByChar('_', part_name)[1] AS id", From: "system.part_log",
			Where: "event_date >= yesterday() AND event_time > now() - 3600 AND toString(event_type) = 'NewPart' AND " + filter,
		})
	}
	for _, read := range reads {
		for _, result := range c.Each(ctx, hosts, read) {
			for _, row := range result.Rows {
				ids = append(ids, row.String("id"))
			}
		}
	}
	return distinct.Of(ids)
}

// DetachedParts counts those of a table, on the host that has the most.
func (c *Client) DetachedParts(ctx context.Context, hosts []Host, table parser.Name) (most int) {
	if !c.Server.Has("detached_parts") {
		return 0
	}
	for _, answer := range readDetached(ctx, c.Each, hosts, nameFilter("table", []parser.Name{table})) {
		most = max(most, len(answer.Items))
	}
	return most
}

func readDetached(ctx context.Context, each Route, hosts []Host, where string) []Answer[string] {
	return readEach(ctx, each, hosts, Read{Columns: "name", From: "system.detached_parts", Where: where}, func(row Row) string { return row.String("name") })
}
