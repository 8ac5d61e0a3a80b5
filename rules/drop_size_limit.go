package rules

import (
	"fmt"
	"strconv"

	"github.com/dustin/go-humanize"

	"ddlgate/estimator"
)

var dropSizeLimit = &Rule{
	ID: "drop-size-limit", Group: Live, Severity: Error,
	Summary: "A DROP or TRUNCATE over the server's size limit on some host",
	Problem: `A host refuses to drop a table or partition that is over ` + "`max_table_size_to_drop` or `max_partition_size_to_drop`" + `, 50 GB
by default, with code 359. ON CLUSTER, the hosts that hold less drop theirs all the same, and the cluster is left half
done. The examples suppose a table over the limit.`,
	Given: eventsTable,
	Bad:   "DROP TABLE events;",
	Good:  "DROP TABLE events SETTINGS max_table_size_to_drop = 0;",
	check: func(p *pass) {
		if p.StartsReplacing() {
			return
		}
		for _, e := range p.tables() {
			checkDropSize(p, e, "max_table_size_to_drop", func(h estimator.HostEstimate) (uint64, uint64) {
				return h.DroppedTable, h.Host.Server.MaxTableDrop
			})
			checkDropSize(p, e, "max_partition_size_to_drop", func(h estimator.HostEstimate) (uint64, uint64) {
				return h.DroppedPartition, h.Host.Server.MaxPartitionDrop
			})
		}
	},
}

func checkDropSize(p *pass, e *estimator.Estimate, name string, measure func(estimator.HostEstimate) (size, limit uint64)) {
	var hosts []string
	var largest, itsLimit uint64
	for _, h := range e.Hosts {
		if h.Least() == nil {
			continue
		}
		size, limit := measure(h)
		if own, err := strconv.ParseUint(p.Setting(name), 10, 64); err == nil {
			limit = own
		}
		if limit == 0 || size <= limit {
			continue
		}
		if hosts = append(hosts, h.Host.Address); size > largest {
			largest, itsLimit = size, limit
		}
	}
	if hosts == nil {
		return
	}
	advice := Advice{"if it is meant, lift the limit for this statement", rewritten(p.Step, setting(p.Statement, name, "0"))}
	if !p.config.Server.atLeast(23, 12) {
		advice = Advice{Text: "if it is meant, create the file flags/force_drop_table in the data folder of each of those hosts, and use --allow drop-size-limit"}
	}
	p.report(Finding{
		Span: p.mainSpan(),
		Message: fmt.Sprintf("%s will refuse to drop %s of %s, since %s is %s",
			listHosts(hosts), humanize.IBytes(largest), e.Table, name, humanize.IBytes(itsLimit)),
		Advice: []Advice{advice},
	})
}
