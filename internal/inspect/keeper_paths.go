package inspect

import (
	"context"
	"slices"
	"strings"

	"ddlgate/estimator"
	"ddlgate/internal/cluster"
	"ddlgate/parser"
)

// findUsedPaths looks at the Keeper path of each new table, where a host is left out. That host keeps a dropped table's path alive.
func (v *View) findUsedPaths(ctx context.Context) {
	for _, step := range v.Steps {
		path := v.newPath(step)
		if path == "" {
			continue
		}
		var peers []cluster.Host
		for i, host := range v.reach[step] {
			if step.Facts.Hosts[i].Fault == "" && slices.ContainsFunc(step.Facts.Hosts, func(h *estimator.Host) bool { return h.Skipped && (h.Shard == host.Shard || !step.Result.ShardPath()) }) {
				peers = append(peers, host)
			}
		}
		if peers == nil {
			continue
		}
		var err error
		if step.Facts.PathInUse, err = v.client.HasReplicas(ctx, peers, path); err != nil {
			v.CannotCheck("cannot tell whether a host that is left out has a table under %s: %v", path, err)
		}
	}
}

// newPath returns the Keeper path of the table that a step creates, or "" if no other table can have had it.
func (v *View) newPath(step *estimator.Step) string {
	t := step.Result
	if step.Statement.Definition == nil || step.Statement.Kind == parser.Attach || t.ID == step.Table.ID || !t.Replicated() {
		return ""
	}
	if len(t.Engine.Args) > 0 && t.Engine.Args[0].Kind == parser.String {
		return t.KeeperPath
	}
	path, known := v.client.Server.ServerSetting("default_replica_path")
	if old := step.Before.Dropped(step.Target); !known && old != nil {
		return old.KeeperPath // it may be the default one
	}
	if strings.Contains(path, "{uuid}") {
		return ""
	}
	return strings.NewReplacer("{database}", t.Name.Database, "{table}", t.Name.Table).Replace(path)
}
