package estimator

import (
	"cmp"
	"slices"
	"time"

	"ddlgate/parser"
)

// Precision says how far a figure can be trusted. A later one is the weaker.
type Precision uint8

// The precisions.
const (
	// Exact figures come from counting the matching rows of each part.
	Exact Precision = iota
	// Rough figures may be off either way, as when a column's size in a new type is not known.
	Rough
	// Bound marks an upper bound from metadata.
	Bound
	// Unknown says that there is no figure.
	Unknown
)

// Figures is what a statement does to the data of a host, or of all shards.
type Figures struct {
	// Parts and Rows are those of the parts that it changes.
	Parts int
	Rows  uint64
	// WriteBytes is what it writes to disk. Hard links count 0.
	WriteBytes  uint64
	RowsRemoved uint64
	// RowsCounted are those of RowsRemoved that were counted, where the rest is only a bound.
	RowsCounted uint64
	// RowsAdded are those that are sure to take their place, as by REPLACE PARTITION.
	RowsAdded uint64
	// TableRows and TableBytes are the table's before the statement.
	TableRows, TableBytes uint64
}

func (f *Figures) add(other *Figures) {
	f.Parts += other.Parts
	f.Rows += other.Rows
	f.WriteBytes += other.WriteBytes
	f.RowsRemoved += other.RowsRemoved
	f.RowsCounted += other.RowsCounted
	f.RowsAdded += other.RowsAdded
	f.TableRows += other.TableRows
	f.TableBytes += other.TableBytes
}

// Estimate is what a statement will cost.
type Estimate struct {
	// Table has no table name where there are several.
	Table parser.Name
	// Hosts lists every replica, in the order of [Facts.Hosts].
	Hosts []HostEstimate
	// Total counts each shard once. It is nil where no replica of some shard gave figures.
	Total  *Figures
	Shards int
	// Precision is that of the parts, rows and bytes, and Removal that of the rows removed.
	Precision, Removal Precision
	// Reason says why either is not Exact.
	Reason string

	// Expiring counts, for each command that sets a TTL or updates what one reads, the existing rows whose time has then passed.
	Expiring []Count
	// ZeroExpiry counts, for each command that sets a TTL which may give the time 0, the existing rows for which it does.
	ZeroExpiry []Count
	// SplitsPartition says that the statement was counted to match some rows of a partition, and not all.
	SplitsPartition bool
	// LeavesOlder says that the statement takes a partition from a table that merges rows, while an earlier one stays.
	LeavesOlder bool
	// Masked says that some part holds rows that a lightweight delete hides, and Patched that the table has patch parts, which may hide some.
	Masked, Patched bool
	// ExpiredPartitions has the ids of those in which the table's new TTL has expired every row.
	ExpiredPartitions []string
	// Unconvertible counts, for each change of type that may lose values, those that do not convert.
	Unconvertible []Count
	// Unstored counts, for each of [Step.Shifts], the rows that have their value from the default.
	Unstored []Count
	// Outdated counts, for each of an UPDATE's [Step.Recomputed], the rows outside its WHERE whose stored value differs from the formula.
	// For a copy, it counts such rows of the source, in each MATERIALIZED column.
	Outdated []Count
	// Wrapped counts, for each integer column that an UPDATE or a copy computes, the rows whose value does not fit.
	Wrapped []Count
	// Failing has the columns whose new value an UPDATE or a MATERIALIZE COLUMN fails to work out for some stored row.
	Failing []Count
	// Misdated counts the rows that the source of a copy keeps, and that have expired with the values that the copy computes. A count with a Column is for that one's TTL.
	Misdated []Count
	// Rounded counts, for each change of type that may cut digits, the values that lose some.
	Rounded []Count

	tables []*Estimate
}

// HostEstimate is one replica's share of an estimate.
type HostEstimate struct {
	Host *Host
	// Shard counts from 1, and is the same for hosts that hold the same data.
	Shard int
	// Figures is nil where the host gave none.
	Figures *Figures
	// Known stands in its place where the precision is Unknown: it is what the statement does to the rows that are known.
	Known *Figures
	// CompactBytes gives the size of the compact parts that it changes, by partition id. Any mutation writes those whole.
	CompactBytes map[string]uint64
	// Duration is how long the writing takes, one part after another. It is 0 where the host's pace is not known.
	Duration time.Duration
	// Room is the most that the work needs at one time, on each disk.
	Room map[string]uint64
	// DroppedTable is the size of a table that goes whole, and DroppedPartition the most that one command drops.
	DroppedTable, DroppedPartition uint64
}

// Least returns the host's figures or, where they are unknown, their known share. It is nil where there is neither.
func (h *HostEstimate) Least() *Figures { return cmp.Or(h.Figures, h.Known) }

// Count is the number of rows that a command has trouble with, over the shards that answered.
type Count struct {
	Command *parser.Command
	// Column is set for [Estimate.Unstored], [Estimate.Outdated] and [Estimate.Wrapped].
	Column string
	// Rows of Of match, and at least Counted. Reason explains a Precision other than Exact. At Unknown, there may be more than Rows.
	Rows, Counted, Of uint64
	Precision         Precision
	Reason            string
	// Where is the condition, as SQL. It is empty where there is none to run.
	Where string
	// Nulls says that the rows are those with a NULL, and Nulled that they get one where others would fail.
	Nulls, Nulled bool
	// Fails says that the server could not evaluate it for some row.
	Fails bool
}

// Tables returns an estimate for each table whose data changes. Nearly always that is e alone.
func (e *Estimate) Tables() []*Estimate {
	if e.tables != nil {
		return e.tables
	}
	return []*Estimate{e}
}

// ExpiringRows returns the count for the TTL of the table, as opposed to one of a column, or nil.
func (e *Estimate) ExpiringRows() *Count {
	for i := range e.Expiring {
		if e.Expiring[i].Command.Op != parser.OpModifyColumn {
			return &e.Expiring[i]
		}
	}
	return nil
}

// Busiest returns the host that writes the most, or nil if none gave figures.
func (e *Estimate) Busiest() *HostEstimate {
	if h := e.BusiestKnown(); h != nil && h.Figures != nil {
		return h
	}
	return nil
}

// BusiestKnown is [Estimate.Busiest] by [HostEstimate.Least], so that it also serves where the figures are unknown.
func (e *Estimate) BusiestKnown() *HostEstimate {
	var busiest *HostEstimate
	for i := range e.Hosts {
		if h := &e.Hosts[i]; h.Least() != nil && (busiest == nil || h.Least().WriteBytes > busiest.Least().WriteBytes) {
			busiest = h
		}
	}
	return busiest
}

// Duration is that of the slowest host whose pace is known, or 0.
func (e *Estimate) Duration() (longest time.Duration) {
	for _, h := range e.Hosts {
		longest = max(longest, h.Duration)
	}
	return longest
}

// doubt weakens the estimate, and keeps the reason for the weakest point.
func (e *Estimate) doubt(precision, removal Precision, reason string) {
	if e.Reason == "" || max(precision, removal) > max(e.Precision, e.Removal) {
		e.Reason = reason
	}
	e.Precision, e.Removal = max(e.Precision, precision), max(e.Removal, removal)
}

// sum counts each shard once, by the replica that has the most to do.
func (e *Estimate) sum() {
	byShard := map[int]*Figures{}
	for _, h := range e.Hosts {
		f, best := h.Figures, byShard[h.Shard]
		if best == nil || f != nil && (f.TableRows > best.TableRows || f.TableRows == best.TableRows && f.WriteBytes > best.WriteBytes) {
			byShard[h.Shard] = f
		}
	}
	e.Shards, e.Total = len(byShard), &Figures{}
	for _, f := range byShard {
		if f == nil {
			e.Total = nil
			return
		}
		e.Total.add(f)
	}
}

// combine adds up the estimates of a statement that drops several tables.
func combine(tables []*Estimate) *Estimate {
	if len(tables) == 1 {
		return tables[0]
	}
	all := &Estimate{tables: tables, Total: &Figures{}}
	// A table of unknown size must not hide the size of the others.
	known := slices.DeleteFunc(slices.Clone(tables), func(e *Estimate) bool { return e.Precision == Unknown })
	if len(known) == 0 {
		first := *tables[0]
		first.Table, first.tables = parser.Name{}, tables
		return &first
	}
	for _, e := range tables {
		if e.Precision == Unknown {
			all.doubt(Rough, Rough, "the size of "+e.Table.String()+" is not known, and is left out")
		}
	}
	for _, h := range known[0].Hosts {
		all.Hosts = append(all.Hosts, HostEstimate{Host: h.Host, Shard: h.Host.Shard, Figures: &Figures{}})
	}
	for _, e := range known {
		all.Shards = max(all.Shards, e.Shards)
		all.doubt(e.Precision, e.Removal, e.Reason)
		all.Total = plus(all.Total, e.Total)
		for i, h := range e.Hosts {
			all.Hosts[i].Figures = plus(all.Hosts[i].Figures, h.Figures)
			all.Hosts[i].Duration += h.Duration
		}
	}
	return all
}

func plus(sum, more *Figures) *Figures {
	if sum == nil || more == nil {
		return nil
	}
	sum.add(more)
	return sum
}
