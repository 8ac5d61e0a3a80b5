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

// attachments returns the statement's ATTACH PARTITION commands.
func (e *execution) attachments() []*parser.Command {
	return slices.DeleteFunc(slices.Clone(e.st.Commands), func(c *parser.Command) bool {
		return c.Op != parser.OpAttachPartition || c.Partition == nil || c.Partition.Part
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
		if e.st.Cluster == "" && e.mayMakeNoEntry() {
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
	for _, r := range replicas {
		part, err := e.client.AttachedBefore(ctx, e.each, r.host, source, id, r.Path)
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

// detached sorts the replicas by whether they have detached parts of a command's partition.
func (e *execution) detached(ctx context.Context, c *parser.Command, replicas []replica) (with, without map[string][]string, err error) {
	with, without = map[string][]string{}, map[string][]string{}
	if !e.client.Server.Has("detached_parts") {
		return with, without, nil // an old release does not list them
	}
	for i, answer := range cluster.Detached(ctx, e.each, hostsOf(replicas), e.table.name, e.partitionID(ctx, c)) {
		into, shard := with, replicas[i].shard
		if answer.Err != nil {
			return nil, nil, answer.Err
		} else if answer.Items == nil {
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
			outcome: reports.NotSubmitted, message: fmt.Sprintf("only %s of its shard has detached parts of the partition, so this host would attach nothing", some(with[own.shard])),
			advice: []rules.Advice{{Text: "Connect to that host, and run it without --each-host."}},
		}
	}
	return err
}

// checkAttached finds parts that are still detached on every replica of a shard. One replica alone may keep those that it had merged otherwise.
func (e *execution) checkAttached(ctx context.Context, replicas []replica) error {
	for _, c := range e.attachments() {
		if c.Table.Table != "" || !e.table.replicated() {
			continue
		}
		var with, without map[string][]string
		if err := e.watch(ctx, func() (_ bool, err error) { with, without, err = e.detached(ctx, c, replicas); return true, err }); err != nil {
			return err
		}
		for shard, hosts := range with {
			if without[shard] == nil {
				h := e.doubt("parts of the partition are still detached on %s: the server passes over a part that equals one which it has attached", some(hosts))
				h.advice[0].Text = "See system.detached_parts. Attach them to a table without replication and copy their rows from there, or leave them. Then run the same command with --resolve done."
				return h
			}
		}
	}
	return nil
}
