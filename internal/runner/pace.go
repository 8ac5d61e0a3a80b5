package runner

import (
	"context"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"ddlgate/internal/classify"
	"ddlgate/internal/cluster"
	"ddlgate/internal/journal"
	"ddlgate/parser"
	"ddlgate/reports"
	"ddlgate/rules"
	"ddlgate/schema"
)

// copies returns an execution that only reads, and every copy of the statement's table.
func (r *Runner) copies(ctx context.Context, t Task) (*execution, []replica, error) {
	e := r.execution(t)
	// A log that cannot be read is the verdict's business.
	e.attempt, e.verdict = journal.Attempt{}, &reports.Queue{Forced: "only reading"}
	if err := e.findDeliveries(ctx); err != nil {
		return nil, nil, err
	}
	if t.Step.Route().Log == classify.EachHost {
		hosts, err := r.client.Hosts(ctx, t.Step.Cluster())
		if e.delivery = (direct{hosts}); err != nil {
			return nil, nil, err
		}
	} else if e.runsDirectly() {
		if e.chooseDirect(); e.attempt.Local {
			if err := e.openSession(ctx); err != nil {
				return nil, nil, err
			}
			e.session.pin()
		}
	}
	replicas, err := e.listReplicas(ctx)
	return e, replicas, err
}

// runsDirectly reports whether the server will run the statement itself, and put it in no log.
func (e *execution) runsDirectly() bool {
	return len(e.logs()) == 0 || e.st.Cluster == "" && e.mayMakeNoEntry()
}

// Partitions lists those of the statement's table, the soonest to expire first. An INSERT goes by those of its source.
func (r *Runner) Partitions(ctx context.Context, t Task) ([]cluster.Partition, error) {
	if source, over := t.Step.CopiedFrom(); over != "" {
		hosts, err := r.client.Hosts(ctx, over)
		if err != nil {
			return nil, err
		}
		return r.client.PartitionsVia(ctx, r.client.Each, r.execution(t).unskipped(hosts), source)
	} else if source.Table != "" {
		reading := *t.Step
		reading.Target, reading.Table = source, &schema.Table{}
		t.Step = &reading
	}
	e, replicas, err := r.copies(ctx, t)
	// A host that is left out may be the only one yet to have a partition.
	if err == nil && len(r.client.Options().SkipHosts) > 0 {
		err = e.awaitReplication(ctx, replicas, []string{"GET_PART", "ATTACH_PART"})
	}
	if err != nil {
		return nil, err
	}
	return r.client.PartitionsVia(ctx, e.each, hostsOf(replicas), e.table.name)
}

// maxDelay is how far a replica may lag before the next step waits for it.
const maxDelay = time.Minute

// Pace returns when the hosts can bear a step on a partition: the replicas have caught up, and the disks have room.
// Its outcome is not-submitted if they cannot, and else done.
func (r *Runner) Pace(ctx context.Context, t Task, partition string) Result {
	defer r.Options.Events.Emit(Event{Kind: Idle})
	began := time.Now()
	err := r.poll(ctx, func() (bool, error) {
		e, replicas, err := r.copies(ctx, t)
		if err != nil {
			return false, err
		}
		for _, replica := range replicas {
			if replica.Delay > maxDelay || replica.ReadOnly {
				e.wait(0, 0, "waiting for %s to catch up on %s", replica.host.Address(), t.Step.Target)
				return false, nil
			}
		}
		rooms, err := r.client.RoomVia(ctx, e.each, hostsOf(replicas), e.table.name, partition)
		full := fullDisk(rooms, e.st, partition)
		if full != "" && time.Since(began) >= r.Options.Wait {
			return false, &halt{outcome: reports.NotSubmitted, message: full, advice: []rules.Advice{{
				Text: "Free some space, and run the same command again. The parts that earlier steps replaced go within about ten minutes: --wait 15m waits for that.",
			}}}
		}
		if full != "" {
			e.wait(0, 0, "%s", full)
		}
		return full == "", err
	})
	e := r.execution(t)
	e.attempt = journal.Attempt{}
	return e.result(ctx, err)
}

// fullDisk names a disk that lacks room for a step. The server would put the work off, for ever and without a word.
func fullDisk(rooms []cluster.Room, st *parser.Statement, partition string) string {
	for _, room := range rooms {
		// A mutation takes a part at a time, and a merge the whole partition.
		size := room.Largest
		if st.Kind == parser.Optimize {
			size = room.Total
		}
		if needed := size + size/10; room.Free < needed {
			return fmt.Sprintf("the partition %s needs %s on the disk %s of %s, which has %s free",
				partition, humanize.IBytes(needed), room.Disk, room.Host.Address(), humanize.IBytes(room.Free))
		}
	}
	return ""
}
