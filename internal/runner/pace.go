package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"ddlgate/internal/cluster"
	"ddlgate/internal/journal"
	"ddlgate/parser"
	"ddlgate/reports"
	"ddlgate/rules"
)

// copies returns a flight that only reads, and every host with a copy of the statement's table.
func (r *Runner) copies(ctx context.Context, t Task) (*flight, []cluster.Host, error) {
	f := r.flight(t)
	// A queue that cannot be read is the verdict's business.
	f.verdict = &reports.Queue{Forced: "only reading"}
	if err := f.locate(ctx); err != nil {
		return nil, nil, err
	}
	f.attempt = journal.Attempt{Local: f.cluster == ""}
	if f.attempt.Local {
		if err := r.session.Open(ctx); err != nil {
			return nil, nil, err
		}
		r.pin()
		f.attempt.Server, f.attempt.ServerName = r.session.Server().ID, r.session.Server().Name
	}
	if err := f.findStorage(ctx); err != nil {
		return nil, nil, err
	}
	replicas, err := f.readReplicas(ctx, f.runsOn())
	return f, hostsOf(f.withPeers(ctx, replicas)), err
}

// Partitions lists those of the statement's table, the soonest to expire first.
func (r *Runner) Partitions(ctx context.Context, t Task) ([]cluster.Partition, error) {
	f, hosts, err := r.copies(ctx, t)
	if err != nil {
		return nil, err
	}
	return r.client.PartitionsVia(ctx, f.each, hosts, f.table.name)
}

// maxDelay is how far a replica may lag before the next step waits for it.
const maxDelay = time.Minute

// Pace returns when the hosts can bear a step on a partition: the replicas have caught up, and the disks have room.
// Its outcome is not-submitted if they cannot, and else done.
func (r *Runner) Pace(ctx context.Context, t Task, partition string) Result {
	r.Options.Progress.Start("")
	defer r.Options.Progress.Clear()
	began := time.Now()
	err := r.poll(ctx, func() (bool, error) {
		f, hosts, err := r.copies(ctx, t)
		if err != nil {
			return false, err
		}
		if lagging, err := f.lagging(ctx, hosts); lagging != nil || err != nil {
			f.wait(0, 0, "waiting for %s to catch up on %s", some(lagging), t.Step.Target)
			return false, err
		}
		full, err := f.fullDisk(ctx, hosts, partition)
		if full != "" && time.Since(began) >= r.Options.Wait {
			return false, &halt{outcome: reports.NotSubmitted, message: full, advice: []rules.Advice{{
				Text: "Free some space, and run the same command again. The parts that earlier steps replaced go within about ten minutes: --wait 15m waits for that.",
			}}}
		}
		if full != "" {
			f.wait(0, 0, "%s", full)
		}
		return full == "", err
	})
	f := r.flight(t)
	f.attempt = journal.Attempt{}
	return f.result(ctx, err)
}

func (f *flight) lagging(ctx context.Context, hosts []cluster.Host) (lagging []string, err error) {
	if !f.table.replicated() {
		return nil, nil
	}
	for _, h := range f.client.ReplicasVia(ctx, f.each, hosts, f.table.name) {
		if slices.ContainsFunc(h.Replicas, func(r cluster.Replica) bool { return r.Delay > maxDelay || r.ReadOnly }) {
			lagging = append(lagging, h.Host.Address())
		}
		err = cmp.Or(err, h.Err)
	}
	return lagging, err
}

// fullDisk names a disk that lacks room for the step. The server would put the work off, for ever and without a word.
func (f *flight) fullDisk(ctx context.Context, hosts []cluster.Host, partition string) (string, error) {
	free := f.client.Server.Present("disks", "unreserved_space", "free_space")
	if len(free) == 0 {
		return "", nil
	}
	// A mutation takes a part at a time, and a merge the whole partition.
	size := "max(bytes_on_disk)"
	if f.st.Kind == parser.Optimize {
		size = "sum(bytes_on_disk)"
	}
	disks := f.each(ctx, hosts, cluster.Read{Columns: "name, " + free[0] + " AS free", From: "system.disks"})
	for i, parts := range f.each(ctx, hosts, cluster.Read{
		Columns: "disk_name, " + size + " AS size", From: "system.parts", Rest: "GROUP BY disk_name",
		Where: "active AND partition_id = " + parser.QuoteString(partition) + " AND " + nameIs(f.table.name, "table"),
	}) {
		if err := cmp.Or(parts.Err, disks[i].Err); err != nil {
			return "", err
		}
		for _, row := range parts.Rows {
			needed := row.Uint("size") + row.Uint("size")/10
			for _, disk := range disks[i].Rows {
				if disk.String("name") == row.String("disk_name") && disk.Uint("free") < needed {
					return fmt.Sprintf("the partition %s needs %s on the disk %s of %s, which has %s free",
						partition, humanize.IBytes(needed), disk.String("name"), parts.Host.Address(), humanize.IBytes(disk.Uint("free"))), nil
				}
			}
		}
	}
	return "", nil
}
