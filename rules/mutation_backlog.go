package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"ddlgate/estimator"
	"ddlgate/internal/cure"
	"ddlgate/internal/plain"
	"ddlgate/parser"
)

var mutationBacklog = &Rule{
	ID: "mutation-backlog", Group: Live, Severity: Warning,
	Summary: "A change to a table that has unfinished mutations",
	Problem: `A table's mutations run in order, so a new one ends only after all that are listed. For a statement that starts a mutation,
this is an error where one of them is failing, since that is retried for ever, and where the table has as many as
` + "`number_of_mutations_to_throw`" + ` allows (code 692). ` + "`--wait`" + ` waits for them. The examples suppose a failing mutation.`,
	Given: eventsTable,
	Bad:   "ALTER TABLE events UPDATE hits = 0 WHERE user_id = 42;",
	Good:  "SELECT mutation_id, command, latest_fail_reason FROM system.mutations WHERE table = 'events' AND NOT is_done;",
	check: checkMutationBacklog,
}

// unfinished is a mutation, with the hosts on which it is.
type unfinished struct {
	estimator.Mutation
	hosts   []string
	targets []cure.Target
}

// backlog returns the target's unfinished mutations that the run did not start: the failing first, then the oldest.
func (p *pass) backlog() []*unfinished {
	var all []*unfinished
	// Ids are per shard, so only with its command does an id name a mutation.
	known := map[[2]string]*unfinished{}
	for _, host := range p.hosts() {
		for _, m := range host.Mutations {
			u := known[[2]string{m.ID, m.Command}]
			if u == nil {
				u = &unfinished{Mutation: m}
				known[[2]string{m.ID, m.Command}], all = u, append(all, u)
			}
			u.targets = append(u.targets, cure.Target{Table: p.Target, ID: m.ID, Command: m.Command, Host: host.Address, Shard: strconv.Itoa(host.Shard)})
			u.hosts, u.FailReason, u.PartsToDo = append(u.hosts, host.Address), cmp.Or(u.FailReason, m.FailReason), max(u.PartsToDo, m.PartsToDo)
		}
	}
	slices.SortStableFunc(all, func(a, b *unfinished) int {
		return cmp.Or(cmp.Compare(min(len(b.FailReason), 1), min(len(a.FailReason), 1)), cmp.Compare(b.Age.Round(time.Second), a.Age.Round(time.Second)))
	})
	return all
}

func checkMutationBacklog(p *pass) {
	if !p.Effect.Mutation && !p.Effect.Metadata {
		return
	}
	backlog := p.backlog()
	if len(backlog) == 0 || p.backlogSaid() {
		return
	}
	f := Finding{Span: p.mainSpan(), Message: fmt.Sprintf("%s has %d unfinished mutations", p.Target, len(backlog))}
	if len(backlog) == 1 {
		f.Message = p.Target.String() + " has an unfinished mutation"
	}
	f.Message += ": " + listMutations(backlog)
	f.Advice = []Advice{p.backlogAdvice()}
	refuses := false
	if first := backlog[0]; first.FailReason != "" {
		refuses, f.Advice = true, append([]Advice{{Text: first.ID + " fails with: " + plain.Shorten(first.FailReason, 300)}}, p.killAdvice(first)...)
		f.Steps = len(f.Advice)
	} else if limit, host := p.atMutationLimit(); host != "" {
		refuses, f.Message = true, fmt.Sprintf("%s; the limit of %d is reached on %s", f.Message, limit, host)
	}
	killsFirst := slices.ContainsFunc(p.steps[p.first:p.index], func(s *estimator.Step) bool { return s.Statement.Kind == parser.Kill })
	if refuses && p.Effect.Mutation && !killsFirst {
		f.Severity = Error
	}
	p.report(f)
}

// backlogSaid reports whether an earlier step for the same statement has the same finding.
func (p *pass) backlogSaid() bool {
	for step := range p.earlier(p.Table) {
		if step.Written() != p.Written() {
			break
		}
		if step.Effect.Mutation {
			return true
		}
	}
	return false
}

func listMutations(backlog []*unfinished) string {
	const most = 3
	var items []string
	for _, m := range backlog[:min(len(backlog), most)] {
		state := fmt.Sprintf("%s old, parts to do: %d", m.Age.Round(time.Second), m.PartsToDo)
		if m.FailReason != "" {
			state = "failing"
		}
		items = append(items, fmt.Sprintf("%s (%s; %s)", m.ID, plain.Shorten(m.Command, 60), state))
	}
	if len(backlog) > most {
		items = append(items, fmt.Sprintf("and %d more", len(backlog)-most))
	}
	return strings.Join(items, ", ")
}

func (p *pass) atMutationLimit() (limit int, host string) {
	// The query setting counts only where it is not 0; the table's is off at 0.
	own := strings.TrimPrefix(p.Setting("number_of_mutations_to_throw"), "0")
	limit, _ = strconv.Atoi(cmp.Or(own, p.Table.Setting("number_of_mutations_to_throw"), "1000"))
	for _, h := range p.hosts() {
		if limit > 0 && len(h.Mutations) >= limit {
			return limit, h.Address
		}
	}
	return limit, ""
}

func (p *pass) mutationsOfTarget() string {
	return fmt.Sprintf("database = %s AND table = %s", parser.QuoteString(p.Target.Database), parser.QuoteString(p.Target.Table))
}

func (p *pass) backlogAdvice() Advice {
	return Advice{
		Text: "let the table's mutations end first: --wait DURATION does, and this shows how far they are",
		SQL:  "SELECT hostName(), mutation_id, command, parts_to_do FROM " + p.everyHost(p.target()).of("system.mutations") + " WHERE " + p.mutationsOfTarget() + " AND NOT is_done;",
	}
}

func (p *pass) killAdvice(m *unfinished) []Advice {
	if cure.LacksPart(m.FailReason) {
		start := cure.StartFetches(p.Target, m.hosts)
		return []Advice{{fmt.Sprintf("%s %s Run it on %s, without ON CLUSTER", cure.NoKill, start.Consequence, listHosts(start.Hosts)), start.SQL + ";"}}
	}
	if !p.config.Server.atLeast(19, 4) {
		return []Advice{{Text: "mend what makes it fail; this release cannot kill a mutation"}}
	}
	return stepsAdvice("mend the cause, or kill it", cure.KillMutation(m.targets))
}

// stepsAdvice words the steps of a cure. The first begins with lead.
func stepsAdvice(lead string, steps []cure.Step) (advice []Advice) {
	for _, step := range steps {
		advice = append(advice, Advice{fmt.Sprintf("%s on %s, without ON CLUSTER. %s", lead, listHosts(step.Hosts), step.Consequence), step.SQL + ";"})
		lead = "then run this"
	}
	return advice
}
