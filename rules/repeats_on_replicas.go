package rules

import (
	"fmt"
	"slices"
	"strings"

	"ddlgate/estimator"
	"ddlgate/internal/classify"
	"ddlgate/parser"
	"ddlgate/schema"
)

var repeatsOnReplicas = &Rule{
	ID: "repeats-on-replicas", Group: Correctness, Severity: Error,
	Summary: "A statement that takes effect more than once on a replicated table",
	Problem: `One replica of each shard runs an ALTER for all of them. But every replica runs UPDATE ... SET, POPULATE and AS SELECT
ON CLUSTER, and the table then replicates what each has written: ` + "`c = c + 1`" + ` adds 2, and rows are copied twice. Every replica also runs
an ALTER ON CLUSTER of a materialized view that has a replicated engine of its own, and refreshes a view with APPEND, which is a warning. In a
Replicated database of several shards, they all run UPDATE and DELETE FROM without the clause. This is quiet where a second
run changes nothing, and where the servers show one replica in each shard. It is a warning where the table or its shards are unknown.
It also fires on an ALTER ON CLUSTER that joins such a change of rows to one of the definition: the DDL worker runs it up to four times if that has trouble.

With a server, this fires on an ALTER ... UPDATE ON CLUSTER where several shards have the table under one Keeper path, since each runs it.
There it warns of an ADD, DROP, RENAME, CLEAR COLUMN or REMOVE TTL, which may fail on the later shards.
It also fires on a statement that waits for all replicas while one is down or skipped. DELETE FROM does so by
default, and others under ` + "`mutations_sync = 2` or `alter_sync = 2`" + `. It takes effect, and then fails with code 341. ON CLUSTER,
the worker runs it four times, and then holds the DDL queue in a retry loop that outlasts the replica's return.

A replica that ` + "`--skip-host`" + ` leaves out runs such statements when it is back, on the rows that have arrived since. So with that flag, this fires on all that
every replica runs, even if a prompt repeat would change nothing: also on a TRUNCATE of a view, of an Alias or of all tables.`,
	Given: clusteredTable,
	Bad:   "UPDATE shop.events ON CLUSTER main SET status = concat(status, '!') WHERE id = 7;",
	Good:  "ALTER TABLE shop.events ON CLUSTER main UPDATE status = concat(status, '!') WHERE id = 7;",
	check: func(p *pass) {
		switch st := p.Statement; {
		case st.Kind == parser.Update || st.Kind == parser.Delete:
			checkRepeatedChange(p)
		case st.Kind == parser.AlterTable && p.Route().Log == classify.ClusterQueue:
			checkRepeatedAlter(p)
			checkRepeatedInView(p)
			checkRetriedAlter(p)
		case p.Cluster() != "" && st.Query != nil && classify.Fills(st):
			checkRepeatedFill(p)
		}
		checkAbsentReplica(p)
		checkLateRepeat(p)
		checkRepeatedRefresh(p)
	},
}

// mayShareData reports whether two hosts that run the statement may be replicas of one another.
func (p *pass) mayShareData(t *schema.Table) bool {
	if t.Defined && !t.Engine.Unfilled && !strings.HasPrefix(t.Engine.Name, "Replicated") {
		return false
	}
	if p.Facts == nil {
		return true
	}
	// A path without macros is the same on every shard.
	onePath := t.KeeperPath != "" && !strings.Contains(t.KeeperPath, "{")
	return len(p.Facts.Hosts) > 1 && (p.Facts.Replicas > 1 || p.Facts.Replicas == 0 && (p.Facts.HasReplicas || onePath))
}

// shardsShare reports whether the servers show several shards in the statement's cluster, for a table with one Keeper path.
func (p *pass) shardsShare(t *schema.Table) bool {
	hosts := p.hosts()
	return t.Replicated() && onePath(t) && slices.ContainsFunc(hosts, func(h *estimator.Host) bool { return h.Shard != hosts[0].Shard })
}

func checkRepeatedAlter(p *pass) {
	if harm, severity := harmOnOnePath(p); harm != "" && p.shardsShare(p.Table) {
		p.report(Finding{
			Span: p.mainSpan(), Severity: severity, Advice: []Advice{p.withoutCluster()},
			Message: fmt.Sprintf("each shard runs this, and all have %s under one Keeper path, so %s", p.Target, harm),
		})
	}
}

// checkRetriedAlter finds a change of rows beside one of the definition. The DDL worker submits the first at once, and runs both again if the second has trouble.
func checkRetriedAlter(p *pass) {
	st := p.Statement
	changesRows := slices.ContainsFunc(st.Commands, func(cmd *parser.Command) bool { return cmd.Where != nil })
	if changesRows && p.Effect.Metadata && p.Table.Replicated() && !p.Empty() && !onePath(p.Table) && classify.SafeToRepeat(st, p.Table) == classify.Never {
		p.report(Finding{
			Span: p.mainSpan(), Advice: []Advice{{Text: "give the change of rows an ALTER of its own"}},
			Message: fmt.Sprintf("if the change of definition has trouble, the server runs all of this again, and changes the same rows of %s twice", p.Target),
		})
	}
}

// harmOnOnePath says why an ALTER is better off without ON CLUSTER, if replication alone takes it to all shards.
func harmOnOnePath(p *pass) (string, Severity) {
	switch st := p.Statement; {
	case st.Kind != parser.AlterTable || !p.Table.Replicated() || !onePath(p.Table):
	case !p.Empty() && slices.ContainsFunc(st.Commands, classify.IsMutation) && classify.SafeToRepeat(st, p.Table) == classify.Never:
		return "it changes the same rows more than once", Error
	case slices.ContainsFunc(st.Commands, failsAgain):
		return "it may fail on those that come later", Warning
	}
	return "", Warning
}

// checkRepeatedInView is for a view with a replicated engine of its own. The DDL worker does not see that engine, and picks no replica.
func checkRepeatedInView(p *pass) {
	if p.Table.Kind != schema.MaterializedView || !p.Table.Replicated() || !p.costly() || !p.mayShareData(p.Table) || p.shardsShare(p.Table) ||
		classify.SafeToRepeat(p.Statement, p.Table) != classify.Never {
		return
	}
	// A second run of any other finds nothing left to do.
	adds := func(cmd *parser.Command) bool {
		return cmd.Where != nil || cmd.Op == parser.OpAttachPartition && cmd.Table.Table != ""
	}
	if slices.ContainsFunc(p.Statement.Commands, adds) {
		p.report(Finding{
			Span: p.mainSpan(), Message: fmt.Sprintf("%s is a view, so every replica runs this, and each run changes the rows of them all", p.Target),
			Advice: []Advice{{Text: "aim it at " + p.Holder()}},
		})
	}
}

// failsAgain reports whether the server refuses a command once the same has been submitted.
func failsAgain(cmd *parser.Command) bool {
	return cmd.Op == parser.OpClearColumn || !cmd.Guard.Present && slices.Contains([]parser.Op{
		parser.OpAddColumn, parser.OpDropColumn, parser.OpRenameColumn, parser.OpAddIndex, parser.OpDropIndex, parser.OpAddProjection, parser.OpDropProjection,
		parser.OpAddConstraint, parser.OpDropConstraint, parser.OpRemoveTTL,
	}, cmd.Op)
}

// changesOnEveryReplica reports whether the statement is an UPDATE or a DELETE FROM for which the DDL worker picks no replica.
func changesOnEveryReplica(p *pass) bool {
	kind, route := p.Statement.Kind, p.Route()
	// The cluster's queue takes DELETE FROM as an ALTER, unless it writes patch parts.
	asAlter := kind == parser.Delete && route.Log == classify.ClusterQueue && !strings.HasPrefix(p.Setting("lightweight_delete_mode"), "lightweight_update")
	return (kind == parser.Update || kind == parser.Delete) && route.Log != classify.NoLog && route.Log != classify.EachHost && !route.Refused && !asAlter
}

func checkRepeatedChange(p *pass) {
	st, route := p.Statement, p.Route()
	if !changesOnEveryReplica(p) || p.Empty() || !p.mayShareData(p.Table) || classify.SafeToRepeat(st, p.Table) != classify.Never {
		return
	}
	cmd, t := st.Commands[0], p.target()
	f := Finding{Span: cmd.Span, Message: fmt.Sprintf("every replica of %s runs this, and each run changes the rows of them all", p.Target)}
	switch {
	case !p.Table.Replicated():
		f.Severity, f.Message = Warning, "if the table is replicated, "+f.Message
	case route.Log == classify.DatabaseLog && (p.Facts == nil || p.Facts.DatabaseShards == 0):
		f.Severity, f.Message = Warning, "if the database has several shards, "+f.Message
	}
	f.Advice = []Advice{{Text: "work out the rows first, and name them by their key, so that a second run changes nothing"}}
	if st.Kind == parser.Update {
		tail := " WHERE " + p.text(cmd.Where.Span)
		if inPartition(cmd) {
			tail = " IN " + p.text(cmd.Partition.Span) + tail
		}
		f.Advice = []Advice{{"use ALTER, which one replica of each shard runs", t.alter("UPDATE " + p.assignments(cmd) + tail)}}
	}
	p.report(f)
}

// checkRepeatedRefresh finds a view that every replica refreshes by itself. Only a Replicated database lets them take turns.
func checkRepeatedRefresh(p *pass) {
	if !creates(p.Step) || !p.Result.Append || p.Cluster() == "" || p.Before.DatabaseEngine(p.Target.Database) == "Replicated" {
		return
	}
	target := orUnknown(p.After.Table(p.After.Storage(p.Target)))
	shared := target.Replicated() && p.mayShareData(target) || orUnknown(p.Before.Table(p.Result.Target)).Distributed()
	if !shared || p.countsTwice(target) == nil {
		return
	}
	advice := "create the view on one replica of each shard, without ON CLUSTER, or in a Replicated database"
	if reads := p.Before.Reads(p.Statement.Query, p.Session); len(reads) > 0 && (reads[0].Reach != schema.OneHost || onePath(p.storage(reads[0].Name))) {
		advice = "its query gives the same rows on every shard, so create the view on a single host, without ON CLUSTER"
	}
	p.report(Finding{
		Span: p.Statement.TargetSpan, Severity: Warning, Message: fmt.Sprintf("every replica refreshes this view by itself, so %s gets its rows more than once", target.Name),
		Advice: []Advice{{Text: advice + "; `ddlgate drift` then needs --ignore for it"}},
	})
}

func checkRepeatedFill(p *pass) {
	if route := p.Route(); route.Log == classify.DatabaseLog || route.Refused || !creates(p.Step) || !p.Result.Replicated() || !p.mayShareData(p.Result) {
		return
	}
	for _, name := range p.Statement.Query.Tables {
		if t := p.Before.Table(p.Session.Resolve(name)); t != nil && p.Session.Empty(t) && !t.Distributed() && len(p.Statement.Query.Tables) == 1 {
			return
		}
	}
	f := judgeBackfill(p, "")
	f.Message = fmt.Sprintf("every replica runs this query, and %s then replicates the rows of each: it gets them more than once", p.Target)
	p.report(f)
}

func checkAbsentReplica(p *pass) {
	if p.Facts == nil || len(p.Facts.Down) == 0 {
		return
	}
	name, written := p.WaitsForAllReplicas(), p.Written()
	if name == "" {
		return
	}
	for step := range p.earlier(p.Table) {
		if step.Written() == written && step.WaitsForAllReplicas() != "" {
			return // an earlier step has said it
		}
		break
	}
	outcome := "it takes effect, and then fails with code 341"
	if p.Route().Log == classify.ClusterQueue {
		outcome = "it runs up to four times, and then holds the DDL queue in a retry loop"
	}
	advice := Advice{"start the replica, or submit this with " + name + " = 0; `ddlgate apply` then waits for those that run", rewritten(written, setting(written.Statement, name, "0"))}
	if p.Statement.Kind == parser.Delete && !p.config.Server.atLeast(24, 4) {
		advice = Advice{Text: "start the replica first; this release always waits for DELETE FROM"}
	}
	p.report(Finding{
		Span: p.mainSpan(), Advice: []Advice{advice},
		Message: fmt.Sprintf("this waits for every replica of %s, but not all are running (%s): %s", p.Target, listHosts(p.Facts.Down), outcome),
	})
}
