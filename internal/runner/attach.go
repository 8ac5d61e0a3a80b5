package runner

import (
	"context"
	"fmt"
	"slices"

	"ddlgate/internal/cluster"
	"ddlgate/parser"
	"ddlgate/reports"
	"ddlgate/rules"
)

// A replicated table passes over a part that equals one which it has attached lately, even if those rows have
// been deleted. And one replica attaches for its shard, from what it has itself. Neither gives an error.

// attachments returns the statement's ATTACH PARTITION and ATTACH PART commands.
func (e *execution) attachments() []*parser.Command {
	return slices.DeleteFunc(slices.Clone(e.st.Commands), func(c *parser.Command) bool {
		return c.Op != parser.OpAttachPartition || c.Partition == nil
	})
}

// checkAttachments keeps back a statement that would attach less than it says. One that has run on some shards is expected to.
func (e *execution) checkAttachments(ctx context.Context) error {
	if len(e.attachments()) == 0 || !e.Step.Table.Replicated() || e.attempt.Succeeded != nil {
		return nil
	}
	return e.retry(ctx, func() error {
		if err := e.findDeliveries(ctx); err != nil {
			return err
		}
		if e.runsDirectly() {
			e.chooseDirect()
		}
		replicas, err := e.listReplicas(ctx)
		for _, c := range e.attachments() {
			switch {
			case err != nil:
			case c.Table.Table != "":
				err = e.checkNotSeen(ctx, c, replicas)
			default:
				err = e.checkDetached(ctx, c, replicas)
			}
		}
		return err
	})
}

func (e *execution) partitionID(ctx context.Context, c *parser.Command) string {
	return e.client.PartitionID(ctx, e.Step.Target, e.Step.Table.PartitionBy.Members(), c.Partition)
}

func (e *execution) checkNotSeen(ctx context.Context, c *parser.Command, replicas []replica) error {
	source, id := e.Step.Session.Resolve(c.Table), e.partitionID(ctx, c)
	for path, shard := range byPath(replicas) {
		part, err := e.client.AttachedBefore(ctx, e.each, shard, source, id, path)
		if err != nil {
			return err
		}
		if part != "" {
			return &halt{
				outcome: reports.NotSubmitted,
				message: fmt.Sprintf("%s has attached a part like %s of %s before, and would pass over it even if its rows are gone", e.Step.Target, part, source),
				advice:  []rules.Advice{{Text: "Copy the rows with INSERT ... SELECT instead. If they are still there, take this statement out."}},
			}
		}
	}
	return nil
}

func byPath(replicas []replica) map[string][]cluster.Host {
	hosts := map[string][]cluster.Host{}
	for _, r := range replicas {
		hosts[r.Path] = append(hosts[r.Path], r.host)
	}
	return hosts
}

// detached sorts the replicas by whether they have detached parts that a command would attach.
func (e *execution) detached(ctx context.Context, c *parser.Command, replicas []replica) (with, without map[string][]string, err error) {
	with, without = map[string][]string{}, map[string][]string{}
	if !e.client.Server.Has("detached_parts") {
		return with, without, nil // an old release does not list them
	}
	id := ""
	if !c.Partition.Part {
		id = e.partitionID(ctx, c)
	}
	for i, answer := range cluster.Detached(ctx, e.each, hostsOf(replicas), e.table.name, id) {
		into, shard := with, replicas[i].shard
		if answer.Err != nil {
			return nil, nil, answer.Err
		} else if answer.Items == nil || c.Partition.Part && !slices.Contains(answer.Items, c.Partition.Value.Name) {
			into = without
		}
		into[shard] = append(into[shard], answer.Host.Address())
	}
	return with, without, nil
}

func (e *execution) checkDetached(ctx context.Context, c *parser.Command, replicas []replica) error {
	with, without, err := e.detached(ctx, c, replicas)
	if own := replicas[0]; with[own.shard] != nil && slices.Contains(without[own.shard], own.host.Address()) {
		return &halt{
			outcome: reports.NotSubmitted, message: fmt.Sprintf("only %s of its shard has the detached parts, so this host would attach nothing", some(with[own.shard])),
			advice: []rules.Advice{{Text: "Connect to that host, and run it without --each-host."}},
		}
	}
	return err
}

// checkAttached finds parts that are still detached on the server that ran the statement, which takes no ON CLUSTER.
// Another replica may keep those that it had merged otherwise.
func (e *execution) checkAttached(ctx context.Context, replicas []replica) error {
	for _, c := range e.attachments() {
		if c.Table.Table != "" || !e.table.replicated() {
			continue
		}
		var with map[string][]string
		if err := e.watch(ctx, func() (_ bool, err error) { with, _, err = e.detached(ctx, c, replicas[:1]); return true, err }); err != nil {
			return err
		}
		if len(with) > 0 {
			h := e.doubt("parts are still detached on %s: the server passes over a part that equals one which it has attached", replicas[0].host.Address())
			h.advice[0].Text = "See system.detached_parts. Attach them to a table without replication and copy their rows from there, or leave them. Then run the same command with --resolve done."
			return h
		}
	}
	return nil
}
