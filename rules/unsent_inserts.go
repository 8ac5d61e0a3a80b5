package rules

import (
	"fmt"

	"ddlgate/internal/amount"
	"ddlgate/internal/distinct"
)

var unsentInserts = &Rule{
	ID: "unsent-inserts", Group: Live, Severity: Error, ofAllSteps: true,
	Summary: "A change of a table for which a Distributed table still holds inserts",
	Problem: `A Distributed table keeps inserts in files until it has sent them to their shards. Once a column or the table is renamed or
dropped, those inserts fail for ever. Replacing or truncating the Distributed table discards them. A DELETE, an UPDATE or a copy misses their rows, which is a warning.

This fires only where the sends are stopped or failing, or over 100 files wait. The examples suppose that.`,
	Given: distributedPair,
	Bad:   "ALTER TABLE shop.events ON CLUSTER main RENAME COLUMN status TO state;",
	Good:  "ALTER TABLE shop.events ON CLUSTER main ADD COLUMN state String;",
	check: func(p *pass) {
		if p.Facts == nil || p.Facts.Unsent == nil || !p.firstStep() {
			return
		}
		var files int64
		var tables, hosts, flush []string
		for _, u := range p.Facts.Unsent {
			files, tables, hosts = files+u.Files, distinct.Append(tables, u.Table.String()), distinct.Append(hosts, u.Host)
			flush = distinct.Append(flush, lines("SYSTEM START DISTRIBUTED SENDS "+nameSQL(u.Table)+";", "SYSTEM FLUSH DISTRIBUTED "+nameSQL(u.Table)+";"))
		}
		f := Finding{
			Span:    p.mainSpan(),
			Message: fmt.Sprintf("%s has yet to send %s of inserts, which would fail or be gone after this", listHosts(tables), amount.Of(int(files), "file")),
			Advice:  []Advice{{"send them first, from " + listHosts(hosts) + "; system.distribution_queue says why they wait", lines(flush...)}},
		}
		if !p.StrandsInserts() {
			f.Severity, f.Message = Warning, fmt.Sprintf("%s has yet to send %s of inserts, whose rows this would miss", listHosts(tables), amount.Of(int(files), "file"))
		}
		p.report(f)
	},
}
