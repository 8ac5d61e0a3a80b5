package inspect

import (
	"cmp"
	"context"
	"slices"

	"ddlgate/estimator"
	"ddlgate/internal/classify"
	"ddlgate/internal/cluster"
	"ddlgate/internal/cure"
)

// readMissed finds the mutations that have passed over the parts which a step attaches. No system table
// shows the columns of a detached part, but its name has the number of the last mutation that it got.
func (v *View) readMissed(ctx context.Context, step *estimator.Step) {
	name, live := v.storageOf(step.Table)
	for _, c := range step.Statement.Commands {
		if !live || !classify.AttachesDetached(c) || c.Partition == nil || !v.client.Server.Has("detached_parts") {
			continue
		}
		hosts, id := v.hostsRead(step), ""
		if !c.Partition.Part {
			id = v.client.PartitionID(ctx, name, step.Table.PartitionBy.Members(), c.Partition)
		}
		mutations := v.client.AllMutations(ctx, v.client.Each, hosts, name, -1)
		for i, parts := range cluster.Detached(ctx, v.client.Each, hosts, name, id) {
			if err := cmp.Or(parts.Err, mutations[i].Err); err != nil {
				v.Notice("what the detached parts of %s have missed was not checked on %v", name, err)
			}
			if c.Partition.Part {
				parts.Items = slices.DeleteFunc(parts.Items, func(part string) bool { return part != c.Partition.Value.Name })
			}
			for _, m := range mutations[i].Mutations {
				if slices.ContainsFunc(parts.Items, m.Follows) {
					step.Facts.Missed = append(step.Facts.Missed, cure.Commands(m.Command)...)
				}
			}
		}
	}
}
