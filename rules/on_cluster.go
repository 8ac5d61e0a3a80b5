package rules

import (
	"cmp"
	"fmt"
	"slices"
	"sort"

	"ddlgate/internal/classify"
	"ddlgate/parser"
	"ddlgate/schema"
)

var onCluster = &Rule{
	ID: "on-cluster", Group: Correctness, Severity: Warning,
	Summary: "ON CLUSTER is missing, or present, against the policy",
	Problem: `Without ON CLUSTER a change reaches one host, or one shard of a replicated table, and the shards drift apart. With it, a
statement fails on the hosts that lack the table.

The config key ` + "`on-cluster`" + ` sets the policy. ` + "`consistent`" + `, the default, wants the clause exactly on the tables that were
created with it, and on the materialized views that such a table feeds; ` + "`require` and `forbid`" + ` apply to all DDL. A replicated table that was created without it is taken
to have been made on each host. A Replicated database needs no clause, and nor does an ALTER that must not run twice on a table with one Keeper path for all shards.

With a server, this also fires where other hosts have the table or a new view's source, and neither the statement nor replication reaches them. That holds
for OPTIMIZE ... DEDUPLICATE, for ATTACH PARTITION, which takes no ON CLUSTER, and in a Replicated database for OPTIMIZE and for DROP and DETACH PARTITION,
which stay in their shard. A statement that names a part ON CLUSTER is reported too: each shard has other rows under that name.`,
	Given: clusteredTable,
	Bad:   "ALTER TABLE shop.events ADD COLUMN city String;",
	Good:  "ALTER TABLE shop.events ON CLUSTER main ADD COLUMN city String;",
	check: checkOnCluster,
}

// clusterKinds should reach every host. OPTIMIZE is not among them: it is better run on each shard in turn.
var clusterKinds = []parser.Kind{
	parser.AlterTable, parser.AlterDatabase, parser.CreateTable, parser.CreateView, parser.CreateMaterializedView,
	parser.CreateDictionary, parser.CreateDatabase, parser.CreateFunction, parser.CreateIndex, parser.DropTable, parser.DropView,
	parser.DropDictionary, parser.DropDatabase, parser.DropFunction, parser.DropIndex, parser.Truncate, parser.TruncateDatabase,
	parser.RenameTable, parser.RenameDatabase, parser.Exchange, parser.Delete, parser.Update,
}

// forOneHost reports whether the server refuses the command ON CLUSTER, or it names one host's part.
func forOneHost(cmd *parser.Command) bool {
	return cmd.Op == parser.OpFetchPartition || classify.AttachesDetached(cmd) || namesPart(cmd)
}

func namesPart(cmd *parser.Command) bool { return cmd.Partition != nil && cmd.Partition.Part }

// checkReached reports whether the servers have shown that the statement leaves out hosts which have its table, or names a part on several.
func checkReached(p *pass) bool {
	if p.Facts == nil {
		return false
	}
	st := p.Statement
	has := func(is func(*parser.Command) bool) bool { return slices.ContainsFunc(st.Commands, is) }
	others := "shards"
	if !p.Table.Replicated() || !classify.ChangesTable(st) {
		others = "hosts"
	}
	message := fmt.Sprintf("other %s have %s too, but this reaches only one", others, p.Target)
	source := hostsOwnSource(p)
	if source != nil {
		message = fmt.Sprintf("other hosts have %s too, and this view misses the inserts there", source.Name)
	}
	switch created := cmp.Or(source, p.Table).Created; {
	case st.Kind == parser.CreateMaterializedView && source == nil:
		return false
	case has(namesPart) && st.Cluster != "" && p.Facts.Layouts[p.Table.ID].Reached > 1:
		p.reportCluster(fmt.Sprintf("each shard of %s numbers its parts by itself, so a part of this name holds other rows on each, and this takes them all", p.Target), "")
	case p.Facts.Unreached == "", p.config.OnCluster == Forbid, has(namesPart):
		return false
	case created != nil && created.Cluster == "" && !p.InReplicatedDatabase() && others == "hosts":
		return false // each host may run the migrations for itself
	case has(classify.AttachesDetached), has(func(cmd *parser.Command) bool { return cmd.Deduplicate }), st.Kind == parser.Optimize && p.InReplicatedDatabase():
		p.report(Finding{Span: st.TargetSpan, Message: message, Advice: []Advice{{Text: "if it is meant for them all, run it with --each-host " + p.Facts.Unreached}}})
	case !slices.Contains(clusterKinds, st.Kind), has(forOneHost), created != nil && created.Cluster != "", p.config.OnCluster == Require && !p.InReplicatedDatabase():
		return false
	default:
		p.reportCluster(message, " ON CLUSTER "+parser.QuoteString(p.Facts.Unreached))
	}
	return true
}

func checkOnCluster(p *pass) {
	st, policy := p.Statement, p.config.OnCluster
	if st.Partial || p.Session.EachHost != "" || checkReached(p) || p.InReplicatedDatabase() {
		return
	}
	if policy == Forbid {
		if st.Cluster != "" {
			p.reportCluster("the config forbids ON CLUSTER", "")
		}
		return
	}
	if !slices.Contains(clusterKinds, st.Kind) || st.Temporary || slices.ContainsFunc(st.Commands, forOneHost) {
		return
	}
	created, source := p.Table.Created, hostsOwnSource(p)
	switch {
	case policy == Require && st.Cluster == "":
		clause := " ON CLUSTER '{cluster}'"
		if created != nil && created.Cluster != "" {
			clause = clusterClause(created)
		}
		p.reportCluster("the config requires ON CLUSTER", clause)
	case st.Cluster == "" && source != nil && source.Created != nil && source.Created.Cluster != "" && !st.Alternative:
		p.reportCluster(fmt.Sprintf("%s was created ON CLUSTER, and this view misses the inserts on the other hosts", source.Name), clusterClause(source.Created))
	case policy == Require || created == nil || created.Partial && created.Cluster == "" || created.Temporary || st.Alternative:
	case created.Cluster != "" && st.Cluster == "":
		if harm, _ := harmOnOnePath(p); harm == "" || p.Facts != nil && p.Facts.Unreached != "" {
			p.reportCluster(fmt.Sprintf("%s was created ON CLUSTER, but this does not reach all of the cluster", p.Target), clusterClause(created))
		}
	// Creating a table on the other hosts, or dropping it where it exists, fails nowhere. A replicated table was made on each host in turn.
	case created.Cluster == "" && st.Cluster != "" && !st.Guard.Present && st.Definition == nil && !p.Table.Replicated() && !p.ranOnCluster():
		p.reportCluster(fmt.Sprintf("%s was created without ON CLUSTER, so the other hosts may not have it", p.Target), "")
	}
}

// hostsOwnSource returns a new view's source, if each host takes inserts of its own into that. One host's view can read a whole queue.
func hostsOwnSource(p *pass) *schema.Table {
	if source := p.ViewSource(); source != nil && !isQueue(source) {
		return source
	}
	return nil
}

// ranOnCluster reports whether an earlier migration has already met the table ON CLUSTER, and so shown that the other hosts have it.
func (p *pass) ranOnCluster() bool {
	list := p.byTable[p.Table.ID]
	for _, i := range slices.Backward(list[:sort.SearchInts(list, p.index)]) {
		if step := p.steps[i]; step.File != p.File && !aside(step) {
			return step.Statement.Cluster != ""
		}
	}
	return false
}

// clusterClause repeats a statement's ON CLUSTER, or the unfilled placeholder that stands for all of it.
func clusterClause(st *parser.Statement) string {
	if hasPlaceholder(st.Cluster) && st.ClusterSpan.End-st.ClusterSpan.Start == len(st.Cluster) {
		return " " + st.Cluster
	}
	return " ON CLUSTER " + parser.QuoteString(st.Cluster)
}

// reportCluster advises to add the clause, or with none to remove the statement's own.
func (p *pass) reportCluster(message, clause string) {
	st := p.Statement
	if clause == "" {
		p.report(Finding{Span: st.ClusterSpan, Message: message, Advice: []Advice{p.withoutCluster()}})
		return
	}
	f := Finding{Span: st.TargetSpan, Message: message, Advice: []Advice{{Text: "add" + clause}}}
	switch {
	case st.TargetSpan.End == 0:
		f.Span = st.Span
	// A backfill ON CLUSTER would be refused.
	case st.Query != nil && len(p.Effect.Changes) > 0:
	case st.Renames != nil || st.Others != nil:
		f.Advice[0].SQL = p.amended(insert(st.BodyEnd, clause))
	default:
		f.Advice[0].SQL = p.amended(insert(p.afterUUID(), clause))
	}
	p.report(f)
}

// afterUUID returns where the target's name ends, with the UUID that may follow it.
func (p *pass) afterUUID() int {
	end, isUUID := p.Statement.TargetSpan.End, false
	for token := range parser.Tokens(p.File.Source[end:p.Statement.Span.End]) {
		if isUUID && token.Kind == parser.TokenString {
			return end + token.Span.End
		}
		if isUUID = token.Is("UUID"); !isUUID {
			break
		}
	}
	return end
}

func (p *pass) withoutCluster() Advice {
	removal := Edit{Span: p.Statement.ClusterSpan}
	if removal.Span.Start > 0 && p.File.Source[removal.Span.Start-1] == ' ' {
		removal.Span.Start--
	}
	return Advice{"remove the clause", p.amended(removal)}
}
