package rules

import (
	"fmt"

	"ddlgate/estimator"
)

var preferDropPartition = &Rule{
	ID: "prefer-drop-partition", Group: Cost, Severity: Warning,
	Summary: "A delete that is always true, or that selects whole partitions",
	Problem: `DROP PARTITION and TRUNCATE remove parts at once. A delete reads them first, waits behind earlier mutations, and needs
free disk space for each part, which a full disk does not have.

Rows that were inserted under another time zone may lie in another partition than the key now says. ` + "`plan`" + ` counts the rows, and is quiet if it finds such.`,
	Given: eventsTable,
	Bad:   "ALTER TABLE events DELETE WHERE toYYYYMM(dt) = 202401;",
	Good:  "-- ddlgate:ignore data-loss January 2024 is archived\nALTER TABLE events DROP PARTITION 202401;",
	check: func(p *pass) {
		for c := range p.changes(estimator.DeleteRows, estimator.MaskRows) {
			if drop, ok := dropInstead(p, c); ok && p.costly() {
				what := "whole partitions of"
				if c.Bounds.All && !inPartition(c.Command) {
					what = "every row of"
				}
				p.report(Finding{Span: c.Command.Where.Span, Message: fmt.Sprintf("this deletes %s %s, which needs no mutation", what, p.Target), Advice: []Advice{drop}})
			}
		}
	},
}

// dropInstead returns the statements that remove the same rows as a delete, if there are any.
func dropInstead(p *pass, c *estimator.Change) (Advice, bool) {
	// A longer list is better made by the server.
	const maxListed = 24
	t, cmd := p.target(), c.Command
	switch {
	case c.Work != estimator.DeleteRows && c.Work != estimator.MaskRows:
	case c.Bounds.All && inPartition(cmd):
		return Advice{"drop the partition instead" + p.oneOfSeveral(), p.onEachShard(t).alter("DROP " + p.text(cmd.Partition.Span))}, true
	case c.Bounds.All:
		return Advice{"empty the table instead" + p.oneOfSeveral(), "TRUNCATE TABLE " + t.name + t.cluster + ";"}, true
	case inPartition(cmd) || !c.Bounds.WholePartitions:
	case p.Estimate != nil && p.Estimate.SplitsPartition: // its rows were placed under another time zone
	case len(c.Bounds.Partitions) == 0 || len(c.Bounds.Partitions) > maxListed:
		return Advice{
			"drop the partitions instead, with --param_id for each id that this lists" + p.oneOfSeveral(),
			lines(p.listPartitions(t, cmd.Where), p.onEachShard(t).alter("DROP "+partitionParameter)),
		}, true
	default:
		var drops []string
		for _, partition := range c.Bounds.Partitions {
			drops = append(drops, p.onEachShard(t).alter("DROP PARTITION "+partition))
		}
		return Advice{"drop the partitions instead" + p.oneOfSeveral(), lines(drops...)}, true
	}
	return Advice{}, false
}
