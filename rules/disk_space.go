package rules

import (
	"fmt"
	"maps"
	"slices"

	"github.com/dustin/go-humanize"

	"ddlgate/estimator"
	"ddlgate/parser"
)

var diskSpace = &Rule{
	ID: "disk-space", Group: Live, Severity: Error,
	Summary: "A mutation or merge of a part for which its disk has no room",
	Problem: `Before it touches a part, the server reserves 1.1 times the part's whole size on the same disk, even to delete all its rows.
Without that room the mutation waits for ever, often with no fail reason, and later ones wait behind it. Dropping a
partition needs no room. The examples suppose a nearly full disk. Where ` + "`system.disks`" + ` may not be read, this is a warning that
says so.`,
	Given: eventsTable,
	Bad:   "ALTER TABLE events DELETE WHERE toYYYYMM(dt) = 202401;",
	Good:  "ALTER TABLE events DROP PARTITION 202401;",
	check: checkDiskSpace,
}

func checkDiskSpace(p *pass) {
	if p.Estimate == nil {
		return
	}
	var short []string
	var first, fault string
	for _, h := range p.Estimate.Hosts {
		for _, disk := range slices.Sorted(maps.Keys(h.Room)) {
			left, known := h.Host.Server.Unreserved[disk]
			if !known && fault == "" {
				fault = h.Host.Server.DiskFault
			}
			if !known || h.Room[disk] <= left {
				continue
			}
			if short = append(short, h.Host.Address); first == "" {
				first = fmt.Sprintf("%s on the disk %s of %s, which has %s unreserved", humanize.IBytes(h.Room[disk]), disk, h.Host.Address, humanize.IBytes(left))
			}
			break
		}
	}
	switch {
	case short != nil:
		p.report(shortage(p, first, short))
	case fault != "":
		p.report(notChecked(p.mainSpan(), Warning, "the disks", fault))
	}
}

func shortage(p *pass, first string, hosts []string) Finding {
	f := Finding{Span: p.mainSpan(), Message: "this needs " + first}
	if p.Estimate.Precision == estimator.Bound {
		f.Message = "this may need " + first
	}
	if len(hosts) > 1 {
		f.Message += "; room is also short on " + listHosts(hosts[1:])
	}
	c := p.mainChange()
	if drop, ok := dropInstead(p, &c); ok {
		f.Advice = []Advice{drop}
		return f
	}
	f.Advice = []Advice{{
		Text: "free space first; dropping or moving a partition needs no room, and this lists the largest",
		SQL: fmt.Sprintf("SELECT hostName() AS host, partition, disk_name, formatReadableSize(sum(bytes_on_disk)) FROM %s\n"+
			"WHERE active AND database = %s AND table = %s GROUP BY host, partition, disk_name ORDER BY sum(bytes_on_disk) DESC LIMIT 10;",
			p.everyHost(p.target()).of("system.parts"), parser.QuoteString(p.Target.Database), parser.QuoteString(p.Target.Table)),
	}}
	return f
}
