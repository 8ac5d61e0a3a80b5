package estimator

import (
	"fmt"
	"maps"
	"slices"
)

// countedForAllSteps answers a step's probe from one count of the whole table, since the server looks at every part
// for each query. It returns nil where that count fails, as over its limits. The step then counts its own partition.
func (z *sizing) countedForAllSteps(request Probe) []Answer {
	if z.step.Replaces == nil || request.Where == "" || len(request.Partitions) == 0 {
		return nil
	}
	key := func(host *Host) sample {
		return sample{request.Table, host.Server, fmt.Sprint(request.Where, request.Final), z.step.zone()}
	}
	whole := request
	whole.Partitions, whole.Narrow, whole.Zone = nil, "", z.step.zone()
	whole.Hosts = slices.DeleteFunc(slices.Clone(request.Hosts), func(host *Host) bool {
		_, asked := z.matches[key(host)]
		return asked
	})
	if len(whole.Hosts) > 0 {
		for i, answer := range z.prober(whole) {
			z.matches[key(whole.Hosts[i])] = matchesByPartition(answer.Matches)
		}
	}
	answers := make([]Answer, len(request.Hosts))
	for i, host := range request.Hosts {
		all := z.matches[key(host)]
		if all == nil {
			return nil
		}
		answers[i].Matches = map[string]uint64{}
		for _, id := range request.Partitions {
			maps.Copy(answers[i].Matches, all[id])
		}
	}
	return answers
}

func matchesByPartition(matches map[string]uint64) map[string]map[string]uint64 {
	if matches == nil {
		return nil
	}
	all := map[string]map[string]uint64{}
	for part, rows := range matches {
		r, ok := rangeOf(part)
		if !ok {
			return nil
		}
		if all[r.partition] == nil {
			all[r.partition] = map[string]uint64{}
		}
		all[r.partition][part] = rows
	}
	return all
}
