package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"ddlgate/internal/cluster"
	"ddlgate/internal/cure"
	"ddlgate/internal/journal"
	"ddlgate/parser"
	"ddlgate/reports"
	"ddlgate/rules"
)

// failure is a mutation of the statement's table that fails.
type failure struct {
	// mutation is as the first of hosts has it, in shard.
	mutation cluster.Mutation
	shard    string
	hosts    []reports.HostRun
	cure     []rules.Advice
}

func (f *failure) String() string {
	return fmt.Sprintf("the mutation %s of %s keeps failing: %s", f.mutation.ID, f.mutation.Table, f.mutation.FailReason)
}

// findFailure looks for each replica's oldest failing mutation among those that matter. It returns nil if there is none.
func (e *execution) findFailure(ctx context.Context, replicas []replica, matters func(shard string, m cluster.Mutation) bool) (found *failure) {
	var targets []cure.Target
	for i, h := range e.client.MutationsVia(ctx, e.each, hostsOf(replicas), e.table.name) {
		shard := replicas[i].shard
		at := slices.IndexFunc(h.Mutations, func(m cluster.Mutation) bool { return m.Fails() && matters(shard, m) })
		if at < 0 {
			continue
		}
		m := h.Mutations[at]
		found = cmp.Or(found, &failure{mutation: m, shard: shard})
		found.hosts = append(found.hosts, reports.HostRun{Host: h.Host.Address(), State: reports.HostFailed, Code: cluster.CodeIn(m.FailReason), Message: m.FailReason})
		// Without them the way back starts with a query that shows them.
		held, _ := e.heldBy(ctx, []cluster.Host{h.Host}, cure.Commands(m.Command))
		// In a Replicated database, each replica adds a copy of a DELETE FROM.
		for _, same := range h.Mutations[at:] {
			if same.Command == m.Command {
				targets = append(targets, cure.Target{Table: m.Table, ID: same.ID, Command: m.Command, Host: h.Host.Address(), Shard: shard, Leftovers: held})
			}
		}
	}
	if found != nil {
		found.cure = append([]rules.Advice{{
			Text: "The server retries it for ever, and later mutations of the table wait behind it. If you can remove the cause, it finishes by itself. Else give it up as follows.",
		}}, adviceOf(cure.KillMutation(targets))...)
	}
	return found
}

func adviceOf(steps []cure.Step) (advice []rules.Advice) {
	for _, step := range steps {
		advice = append(advice, rules.Advice{Text: step.Instruction(), SQL: step.SQL + ";"})
	}
	return advice
}

// blameMutation adds the reason and the cure where a host gave up waiting for a failing mutation.
// The host itself may say no more than that its retries are used up.
func (e *execution) blameMutation(ctx context.Context, h *halt) {
	if found := e.anyFailure(ctx); found != nil {
		h.message, h.advice = found.String(), found.cure
	}
}

// anyFailure returns a failing mutation of the table that the statement mutates, or nil.
func (e *execution) anyFailure(ctx context.Context) *failure {
	if e.attempt.Marks == nil || e.findStorage(ctx) != nil {
		return nil
	}
	replicas, _ := e.readReplicas(ctx, e.runsOn())
	return e.findFailure(ctx, replicas, func(string, cluster.Mutation) bool { return true })
}

// killed ends a statement whose mutation is gone from some hosts unfinished, and says what that leaves.
func (e *execution) killed(ctx context.Context, hosts []cluster.Host) error {
	return e.givenUp(ctx, hosts, "is not in system.mutations on "+some(addresses(hosts)))
}

// givenUp is killed for any sign that the hosts may lack a part of the mutation's work.
func (e *execution) givenUp(ctx context.Context, hosts []cluster.Host, sign string) error {
	e.attempt.Partial = true
	if e.attempt.Code != 0 && e.harmless() && !e.Step.Effect.Metadata && e.resumed {
		// It kept failing, and was killed as the cure says. A second run does all of it anew.
		return errNotRun
	}
	h := e.doubt("the statement's mutation of %s %s, and was not seen to finish; "+
		"if it was killed, it has changed some parts and not others", e.Step.Target, sign)
	if slices.ContainsFunc(e.st.Commands, changesDefinition) {
		left, err := e.awaitLeftovers(ctx)
		if err != nil {
			return err
		}
		if left.restored && !e.harmless() {
			return e.stop(journal.Killed, h)
		}
		h.advice, e.noRetry = e.leftToDo(ctx, left, hosts), true
	}
	return e.stop(journal.Killed, h)
}

// ExpiryWarning says when a table whose parts have not been given its new TTL will first lose rows. The partitions come soonest first.
func ExpiryWarning(table parser.Name, partitions []cluster.Partition, now time.Time) string {
	warning := fmt.Sprintf("%s has its new TTL, but the parts that it has not reached expire as they did before. ", table)
	if len(partitions) == 0 || partitions[0].Expires.IsZero() {
		return warning + "When the first of them expires is not known: see delete_ttl_info_max in system.parts."
	}
	first, in := partitions[0], "that is any moment now"
	const day = 24 * time.Hour
	if wait := first.Expires.Sub(now); wait > 3*day {
		in = fmt.Sprintf("in %d days", wait/day)
	} else if wait > time.Minute {
		in = "in " + strings.TrimSuffix(wait.Round(time.Minute).String(), "0s")
	}
	return warning + fmt.Sprintf("The first part will be dropped at %s (%s), in the partition %s.", first.Expires.Format("2006-01-02 15:04:05 UTC"), in, first.ID)
}
