package gate

import (
	"context"
	"fmt"
	"slices"

	"ddlgate/estimator"
	"ddlgate/internal/classify"
	"ddlgate/internal/runner"
	"ddlgate/parser"
)

// checkEachHost refuses what cannot run host by host. overtaken is set where a statement would pass an entry on its own object.
func checkEachHost(ctx context.Context, c command, conn *connection, steps []*estimator.Step) (overtaken, err error) {
	if c.live.EachHost == "" {
		return nil, nil
	}
	hosts, err := conn.client.Hosts(ctx, c.live.EachHost)
	if err != nil {
		return nil, fmt.Errorf("--each-host: %w", err)
	}
	var addresses []string
	for _, host := range hosts {
		addresses = append(addresses, host.Address())
	}
	entries, err := runner.Unfinished(ctx, conn.queue, c.live.EachHost, addresses)
	if err != nil {
		return nil, fmt.Errorf("--each-host cannot tell whether it would overtake an entry of the DDL queue: %w", err)
	}
	for _, step := range steps {
		line, _ := step.Written().File.Position(step.Written().Statement.Span.Start)
		place := fmt.Sprintf("%s:%d", step.Written().File.Name, line)
		if why := notByHost(step, hosts[0].Cluster, conn); why != "" {
			return nil, fmt.Errorf("%s cannot run --each-host: %s", place, why)
		}
		if step.Route().Log != classify.EachHost || overtaken != nil {
			continue
		}
		if found := runner.Overtakes(step, entries); found != nil {
			overtaken = fmt.Errorf("%s: %w", place, found)
		}
	}
	return overtaken, nil
}

func notByHost(step *estimator.Step, cluster string, conn *connection) string {
	st := step.Statement
	switch named, _ := conn.client.Server.Expand(st.Cluster); {
	case st.Cluster != "" && named != cluster && step.Route().Log == classify.EachHost:
		return fmt.Sprintf("it is for the cluster %s, and not for %s", st.Cluster, cluster)
	case st.Cluster != "" && (st.Kind == parser.Backup || st.Kind == parser.Restore):
		return "the server coordinates a backup ON CLUSTER through the DDL queue"
	case slices.ContainsFunc(st.Commands, func(c *parser.Command) bool { return c.Partition != nil && c.Partition.Part }):
		return "it names a part, and a part of that name holds other rows on each shard"
	case st.Kind == parser.Session:
		return "a role or a transaction holds in one host's session only"
	case step.Table.Replicated() && classify.OncePerShard(st) && classify.SetsOwnSettings(st):
		return "the table replicates some of its commands, but not its settings; give those an ALTER of their own"
	}
	return ""
}
