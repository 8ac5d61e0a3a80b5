package reports

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"ddlgate/estimator"
	"ddlgate/internal/amount"
)

// oddHosts describes the hosts that a total would hide, a line for each way in which some differ from the rest.
// Those that could not be read are in the cost line.
func oddHosts(e *estimator.Estimate) (lines []string) {
	var read []*estimator.Figures
	fullest := map[int]uint64{}
	for _, h := range e.Hosts {
		if h.Figures != nil {
			read, fullest[h.Shard] = append(read, h.Figures), max(fullest[h.Shard], h.Figures.TableRows)
		}
	}
	median := func(figure func(*estimator.Figures) uint64) uint64 {
		if len(read) == 0 {
			return 0
		}
		slices.SortFunc(read, func(a, b *estimator.Figures) int { return cmp.Compare(figure(a), figure(b)) })
		return figure(read[(len(read)-1)/2])
	}
	writes := median(func(f *estimator.Figures) uint64 { return f.WriteBytes })
	removes := median(func(f *estimator.Figures) uint64 { return f.RowsRemoved })
	// Replicas merge at their own pace and shards are never even, so small differences say nothing.
	far := func(a, b uint64) bool { return max(a, b) > 2*min(a, b) }

	hosts := map[string][]string{}
	for _, h := range e.Hosts {
		var how string
		switch f := h.Figures; {
		case h.Host.Skipped:
			how = "skipped"
		case f == nil && h.Host.Fault == "" && len(read) > 0:
			how = "no figures"
		case f == nil:
			continue
		case f.TableRows < fullest[h.Shard]-fullest[h.Shard]/10:
			how = "only " + amount.Rows(f.TableRows, fullest[h.Shard]) + " of its shard"
		case far(f.WriteBytes, writes):
			how = fmt.Sprintf("writes %s%s, against %s on a typical host", qualifiers[e.Precision], humanize.IBytes(f.WriteBytes), humanize.IBytes(writes))
		case far(f.RowsRemoved, removes) && e.Removal != estimator.Unknown:
			how = fmt.Sprintf("removes %s%s, against %s on a typical host", qualifiers[e.Removal], amount.Rows(f.RowsRemoved, f.TableRows), humanize.Comma(int64(removes)))
		default:
			continue
		}
		if hosts[how] == nil {
			lines = append(lines, how)
		}
		hosts[how] = append(hosts[how], h.Host.Address)
	}
	for i, how := range lines {
		lines[i] = strings.Join(hosts[how], ", ") + ": " + how
	}
	return lines
}
