package estimator

import (
	"cmp"
	"slices"

	"ddlgate/internal/classify"
	"ddlgate/parser"
)

// This file looks at the partitions that a statement carries from one table to another.

// MovesBusyPartition reports whether the step moves one of [Facts.BusyPartitions] to another table.
func (s *Step) MovesBusyPartition() bool { return s.movesBusy }

func (l *Ledger) movesBusy(s *Step) bool {
	at := slices.IndexFunc(s.Statement.Commands, classify.MovesToTable)
	if at < 0 || !s.Facts.Busy {
		return false
	}
	z := l.newSizing(s, s.Table)
	z.cover("")
	for i, moved := range z.selectRows(nil, nil, s.Statement.Commands[at].Partition) {
		for at := range cmp.Or(moved, &selection{}).rows {
			if moved.rows[at] > 0 && slices.Contains(s.Facts.BusyPartitions, z.holdings[i].parts[at].PartitionID) {
				return true
			}
		}
	}
	return false
}

// Overlaid counts, for each ATTACH PARTITION ... FROM, the rows that the table has in those partitions already.
// Its Counted are those in parts of the very size of an attached one. It is empty without a server.
func (s *Step) Overlaid() []Count { return s.overlaid }

func (l *Ledger) countOverlaid(s *Step) {
	s.overlaid = nil
	for _, cmd := range s.Statement.Commands {
		source := orNothing(s.Before.Table(s.Session.Resolve(cmd.Table)))
		if cmd.Op != parser.OpAttachPartition || !source.MergeTree() {
			continue
		}
		into, from, count := l.newSizing(s, s.Table), l.newSizing(s, source), Count{Command: cmd}
		into.cover("")
		from.cover("")
		for i, attached := range from.selectRows(nil, nil, cmd.Partition) {
			if attached != nil && into.holdings[i] != nil && into.fullest(into.shards[i]) == i {
				count.addOverlaid(into.holdings[i].parts, from.holdings[i].parts, attached)
			}
		}
		if count.Rows > 0 {
			s.overlaid = append(s.overlaid, count)
		}
	}
}

func (c *Count) addOverlaid(own, theirs []*Part, attached *selection) {
	type size struct {
		partition   string
		rows, bytes uint64
	}
	partitions, sizes := map[string]bool{}, map[size]bool{}
	for at, p := range theirs {
		if attached.rows[at] > 0 && !p.anywhere() {
			partitions[p.PartitionID], sizes[size{p.PartitionID, p.Rows, p.Bytes}] = true, true
		}
	}
	for _, p := range own {
		if partitions[p.PartitionID] {
			c.Rows += p.Rows
		}
		if sizes[size{p.PartitionID, p.Rows, p.Bytes}] {
			c.Counted += p.Rows
		}
	}
}
