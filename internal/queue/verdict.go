package queue

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"ddlgate/internal/cluster"
	"ddlgate/internal/distinct"
	"ddlgate/reports"
)

// judgement is a verdict in the making.
type judgement struct {
	*snapshot
	question
	queue    *reports.Queue
	findings []finding
	// reasons explain the states unknown and not-applicable.
	reasons map[reports.QueueState][]string
}

// judge gives the verdict on a snapshot. It reads nothing, not even the clock.
func judge(s *snapshot, q question) Verdict {
	j := &judgement{snapshot: s, question: q, queue: newQueue(), reasons: make(map[reports.QueueState][]string)}
	j.queue.SkippedHosts = append(j.queue.SkippedHosts, s.skipped...)
	verdict := Verdict{Queue: j.queue}
	if s.err != nil {
		j.queue.State = j.because(reports.QueueUnknown, s.err.Error())
		for _, statement := range q.Statements {
			state := reports.QueueUnknown
			if statement == (Statement{}) {
				state = reports.QueueNotApplicable
			}
			verdict.States = append(verdict.States, state)
		}
	} else {
		verdict.States = j.judgeAll()
		verdict.Unchecked, verdict.Hosts = j.describe(), slices.Sorted(maps.Keys(s.hosts))
	}

	j.queue.Reason = strings.Join(j.reasons[j.queue.State], "; ")
	if j.queue.State == reports.QueueBlocked {
		j.queue.Warnings = append(j.queue.Warnings, j.reasons[reports.QueueUnknown]...)
	}
	if j.queue.State == reports.QueueNotApplicable && j.queue.Reason == "" {
		j.queue.Reason = "no statement enters a DDL queue"
	}
	if holds(j.queue.State) {
		j.queue.Forced = q.force
	}
	return verdict
}

func newQueue() *reports.Queue {
	return &reports.Queue{
		State: reports.QueueNotApplicable, Clusters: []string{}, Blockers: []reports.Blocker{}, Entries: []reports.QueueEntry{},
		Mutations: []reports.Mutation{}, Merges: []reports.Merge{}, Warnings: []string{}, SkippedHosts: []string{},
	}
}

// bySeverity orders the states. Blocked outranks unknown, since it is certain.
var bySeverity = []reports.QueueState{
	reports.QueueNotApplicable, reports.QueueClear, reports.QueueBusy, reports.QueueUnknown, reports.QueueBlocked,
}

func worse(a, b reports.QueueState) reports.QueueState {
	return bySeverity[max(slices.Index(bySeverity, a), slices.Index(bySeverity, b))]
}

func (j *judgement) because(state reports.QueueState, reason string) reports.QueueState {
	j.reasons[state] = distinct.Append(j.reasons[state], reason)
	return state
}

func (j *judgement) warn(format string, args ...any) {
	j.queue.Warnings = distinct.Append(j.queue.Warnings, fmt.Sprintf(format, args...))
}

func (j *judgement) judgeAll() []reports.QueueState {
	for _, note := range j.notes {
		j.warn("%s", note)
	}
	byScope := make(map[*scope]reports.QueueState)
	for _, sc := range j.scopes {
		byScope[sc] = j.judgeScope(sc)
		j.queue.State = worse(j.queue.State, byScope[sc])
	}
	states := make([]reports.QueueState, len(j.routes))
	for i, route := range j.routes {
		states[i] = worse(cmp.Or(byScope[route.scope], reports.QueueNotApplicable), j.judgeTable(route))
		j.queue.State = worse(j.queue.State, states[i])
	}
	j.queue.Blockers = append(j.queue.Blockers, j.blockers()...)
	return states
}

func (j *judgement) judgeScope(sc *scope) reports.QueueState {
	if sc.name != "" {
		j.queue.Clusters = distinct.Append(j.queue.Clusters, sc.name)
	}
	switch {
	case errors.Is(sc.err, errNoQueue):
		return j.because(reports.QueueNotApplicable, sc.err.Error())
	case sc.err != nil && sc.database:
		return j.because(reports.QueueUnknown, fmt.Sprintf("cannot read the log of the database %s: %v", sc.name, sc.err))
	case sc.err != nil:
		return j.because(reports.QueueUnknown, "cannot read the DDL queue: "+sc.err.Error())
	}
	if len(sc.members) == 0 && !j.keeperOnly {
		j.warn("no host was checked, as there is no {cluster} macro and no cluster has entries; name one with --cluster")
	}
	state := reports.QueueClear
	for _, entry := range sc.log.open {
		if len(entry.active)+len(entry.waiting) == 0 {
			problem := cmp.Or(entry.Err, errors.New("it lists no hosts"))
			state = j.because(reports.QueueUnknown, fmt.Sprintf("no host has finished %s, and it cannot be decoded: %v", entry.Name, problem))
		}
	}
	for _, m := range sc.members {
		if !m.skipped {
			state = worse(state, j.judgeHost(sc, m))
		}
	}
	return state
}

func (j *judgement) block(f finding) reports.QueueState {
	j.findings = append(j.findings, f)
	return reports.QueueBlocked
}

// judgeHost decides for one host: first whether it takes tasks at all, then whether its oldest one is stuck.
func (j *judgement) judgeHost(sc *scope, m member) reports.QueueState {
	facts := cmp.Or(j.hosts[m.address], &hostFacts{})
	entry, name := j.headOf(sc, m, facts)
	h := hold{scope: sc, member: m, entry: entry, active: entry != nil && entry.isActive(name)}
	live, recorded := sc.log.live[m.address]
	// A liveness node proves that the worker knows its name. It outlasts a killed or frozen server.
	state := reports.QueueClear
	switch {
	case cluster.Down(facts.err):
		return j.block(finding{cause: reports.CauseHostDown, hold: h, evidence: "does not answer"})
	case live && facts.err != nil && !cluster.TimedOut(facts.err):
		j.warn("%s has a Keeper session, but its mutations and replicas were not checked: %v", m.address, facts.err)
	case live && facts.err == nil:
	case recorded && !live && (sc.database || j.keeperOnly) && !h.active:
		return j.block(finding{cause: reports.CauseHostDown, hold: h, evidence: "has no Keeper session"})
	case facts.err != nil:
		state = j.because(reports.QueueUnknown, "cannot check "+facts.err.Error())
	case facts.membership[sc.name] == unrecognised && !h.active:
		return j.block(finding{cause: reports.CauseHostNotTakingTasks, hold: h, unrecognised: true})
	}
	if facts.membership[sc.name] == undefined {
		j.warn("%s does not define the cluster %s, so ON CLUSTER statements will fail there", m.address, sc.name)
	}

	switch {
	case entry == nil:
		return state
	case j.age(entry.Created) <= j.blockedAfter, slices.Contains(j.Own.Entries, OwnEntry{sc.log.database, entry.Name}):
		return worse(state, reports.QueueBusy)
	}
	f := j.diagnose(h, facts, live)
	if f.mutation != nil && j.ownsMutation(f) {
		return worse(state, reports.QueueBusy)
	}
	return j.block(f)
}

// headOf returns the host's oldest unfinished entry, leaving out those that its worker has skipped.
func (j *judgement) headOf(sc *scope, m member, facts *hostFacts) (*openEntry, string) {
	rest := *sc.log
	for {
		entry, name := rest.head(m)
		skipped := entry != nil && !sc.database && facts.processed > 0 && entry.Number <= facts.processed && !entry.isActive(name) &&
			facts.failures[entry.Entry].Code == 0
		if !skipped || sc.log.outrunBy(facts) || facts.membership[sc.name] == unrecognised || (hold{member: m, entry: entry}).shard().givenUp() {
			return entry, name
		}
		j.warn("%s skipped %s and will never run it", m.address, entry.Name)
		rest.open = rest.open[slices.Index(rest.open, entry)+1:]
	}
}

func (j *judgement) ownsMutation(f finding) bool {
	return slices.ContainsFunc(j.Own.Mutations, func(own OwnMutation) bool {
		return own.Table == f.mutation.Table && own.ID == f.mutation.ID && (own.Host == "" || own.Host == f.mutationHost)
	})
}

func wholeSeconds(d time.Duration) int64 { return int64(d / time.Second) }
