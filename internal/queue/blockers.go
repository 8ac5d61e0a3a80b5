package queue

import (
	"fmt"
	"slices"
	"strings"

	"ddlgate/internal/secret"
	"ddlgate/parser"
	"ddlgate/reports"
)

// blockers joins the findings of the hosts that share a root cause.
func (j *judgement) blockers() []reports.Blocker {
	var groups [][]finding
	for _, f := range j.findings {
		i := slices.IndexFunc(groups, func(group []finding) bool { return sameRoot(group[0], f) })
		switch {
		case i < 0:
			groups = append(groups, []finding{f})
		case !slices.ContainsFunc(groups[i], func(g finding) bool { return g.member.address == f.member.address }):
			groups[i] = append(groups[i], f)
		}
	}
	var blockers []reports.Blocker
	for _, group := range groups {
		// The entry that is stuck on a replica says more than the bare table.
		stuck := func(other []finding) bool {
			return other[0].entry != nil && other[0].missing != nil && other[0].table == group[0].table
		}
		if group[0].entry != nil || group[0].missing == nil || !slices.ContainsFunc(groups, stuck) {
			blockers = append(blockers, j.blocker(group))
		}
	}
	return blockers
}

func sameRoot(a, b finding) bool {
	command := func(f finding) string {
		if f.mutation == nil {
			return ""
		}
		return f.mutation.Command
	}
	return a.cause == b.cause && a.entry == b.entry && a.table == b.table && a.evidence == b.evidence && a.earlier() == b.earlier() &&
		a.stop == b.stop && (a.pace == slow) == (b.pace == slow) &&
		a.unrecognised == b.unrecognised && a.beyond == b.beyond && command(a) == command(b) && (a.missing == nil || a.missing.readOnly == b.missing.readOnly)
}

// earlier names the entry that the worker is in, if that is not the one that it has yet to finish.
func (f finding) earlier() string {
	if f.current == nil || f.current.Name == f.entry.Name {
		return ""
	}
	return f.current.Name
}

func (j *judgement) blocker(group []finding) reports.Blocker {
	f := group[0]
	b := reports.Blocker{Cause: f.cause, Hosts: hostsWhere(group, func(f finding) string { return f.member.address }), Chain: []string{}, Cure: []reports.Cure{}}
	if f.table.Table != "" {
		b.Table = f.table.String()
	}
	if f.entry != nil {
		age := wholeSeconds(j.age(f.entry.Created))
		b.Entry, b.Query, b.AgeSeconds = f.entry.Name, secret.Hide(f.entry.Query), &age
		if link := behind(group); link != "" {
			b.Chain = append(b.Chain, link)
		}
		if f.earlier() != "" {
			b.Chain = append(b.Chain, fmt.Sprintf("%s has not begun: the worker is still in %s, which the queue no longer shows as running: %s",
				label(f.entry.Entry), f.earlier(), secret.Hide(f.current.Query)))
		}
	}
	switch f.cause {
	case reports.CauseMutation, reports.CauseFailingMutation:
		j.cureMutation(&b, group)
	case reports.CauseMergesStopped, reports.CauseReplicationStopped:
		cureStop(&b, group)
	case reports.CauseFailingEntry:
		cureFailingEntry(&b, group)
	case reports.CauseLongStatement:
		j.cureLongStatement(&b, group)
	case reports.CauseHostDown:
		cureHostDown(&b, f)
	case reports.CauseHostNotTakingTasks:
		cureIdleHost(&b, f)
	case reports.CauseInactiveReplica:
		cureInactiveReplica(&b, group)
	case reports.CauseRetryLoop:
		j.cureRetryLoop(&b, group)
	}
	return b
}

// behind names what waits for the group's entry.
func behind(group []finding) string {
	head := group[0].entry
	later := slices.DeleteFunc(slices.Clone(group[0].scope.log.open), func(entry *openEntry) bool {
		return entry.Number <= head.Number || !slices.ContainsFunc(group, func(f finding) bool { return slices.ContainsFunc(f.member.names, entry.holds) })
	})
	switch len(later) {
	case 0:
		return ""
	case 1:
		return fmt.Sprintf("%s waits for %s", label(later[0].Entry), head.Name)
	}
	return fmt.Sprintf("%s and %d more wait for %s", label(later[0].Entry), len(later)-1, head.Name)
}

// label is an entry's name with the kind and target of its statement.
func label(entry *Entry) string {
	statement := entry.statement()
	if statement.Kind == parser.Unparsed {
		return entry.Name
	}
	kind := strings.ToUpper(strings.ReplaceAll(string(statement.Kind), "_", " "))
	return fmt.Sprintf("%s (%s)", entry.Name, strings.TrimSpace(kind+" "+statement.Target.String()))
}
