package estimator

import "ddlgate/parser"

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
