package rules

import (
	"cmp"
	"fmt"
	"slices"

	"ddlgate/estimator"
	"ddlgate/internal/classify"
	"ddlgate/parser"
	"ddlgate/schema"
)

var shardedCopy = &Rule{
	ID: "sharded-copy", Group: Correctness, Severity: Warning,
	Summary: "INSERT ... SELECT that misses shards, moves all rows to one, or reads each replica",
	Problem: `An INSERT takes no ON CLUSTER. From a local table it copies the rows of the one shard that you connect to, and ` + "`apply`" + ` runs
it once. A swap or a DROP that follows ON CLUSTER then loses the other shards' rows, and a backfill leaves their totals short. The same
holds for each host of a table without replication. With ` + "`cluster()`" + ` on both sides, each shard copies its own rows. A GROUP BY, a
JOIN or a LIMIT then works within each shard, as it does in a materialized view. For such a query, the advice reads all shards together and inserts
through a Distributed table, unless a view already feeds the target from that source.

This is an error where the servers show that other shards have the source. Without their word, it is a warning where the source has a
{shard} in its Keeper path, or a Distributed table over it. It is quiet where the run has just made or emptied the source. A table that an
earlier run made counts as holding rows, since it may take inserts at any time.

Two more forms are reported. Reading all shards into a local table that is itself sharded puts every row on one shard, which is a warning.
` + "`clusterAllReplicas()`" + ` over a replicated table gives each row once for each replica, which is an error where the servers show replicas.
So is ` + "`cluster()`" + ` where they show that several of its shards have the table under one Keeper path.

From 25.7, a copy between two Distributed tables or ` + "`cluster()`" + ` functions runs on each shard by default. A GROUP BY, DISTINCT, LIMIT or window there draws
a warning, unless the statement sets ` + "`parallel_distributed_insert_select`" + ` itself, or the target's engine makes the whole of the pieces, as it does of sums and states and not of distinct counts. So does a target
with another sharding key, since each row stays on its shard. A UNION, or a query that reads a subquery or a view, does not run on each shard.

A JOIN or a subquery on a local table sees one shard of it, in a view and beside a source that is read on every shard. That draws a warning, unless
the query matches the two tables by their sharding keys. Where a key is not known, this is quiet on a view, and on a copy that sets
` + "`parallel_distributed_insert_select = 2`" + `. Such a copy draws a warning if it changes the column by which its rows were sharded,
if it groups the rows by other columns for a table whose merges do not join the pieces, or if it writes to a ReplacingMergeTree with another sharding key.

Rows that come from no shard, such as those of VALUES, all stay on the connected shard of a local table. That draws a warning where the table merges rows and
a Distributed table places them by their values, since the other versions of a row may then lie elsewhere. It does too where the servers show other shards, and no Distributed table reads them.

An INSERT or a view draws a warning where it writes through a Distributed table with a random key to a table that replaces rows, since no merge joins the versions on two shards.

A table without replication has other rows on each replica, and ` + "`cluster()`" + ` reads only one replica of each shard. That is an error
where the servers show such replicas.

ATTACH, REPLACE and MOVE PARTITION, CLONE AS and CREATE ... AS SELECT copy on each host that runs them. This is an error where the servers show
that some rows of the source are then copied by no host, or by several, and where each shard replaces the same rows of the target with its own.
So is a REPLACE PARTITION ON CLUSTER from a table that the run has made, and filled on one shard only.`,
	Given: clusteredTable + `
CREATE TABLE shop.closed ON CLUSTER main (id UInt64, dt DateTime, status String)
ENGINE = ReplicatedMergeTree('/tables/{shard}/shop/closed', '{replica}') ORDER BY id;`,
	Bad: "INSERT INTO shop.closed SELECT * FROM shop.events WHERE status = 'closed';",
	Good: `INSERT INTO FUNCTION cluster(main, shop.closed) SETTINGS parallel_distributed_insert_select = 2
SELECT * FROM cluster(main, shop.events) WHERE status = 'closed';`,
	check: checkShardedCopy,
}

// layoutOf says how a table lies on the hosts, by the servers' word if seen, and else by the migrations.
func (p *pass) layoutOf(t *schema.Table) (_ estimator.Layout, seen bool) {
	if p.Facts != nil {
		if layout, told := p.Facts.Layouts[t.ID]; told {
			return layout, true
		}
	}
	layout := estimator.Layout{Replicas: t.Replicated(), Cluster: cmp.Or(t.Created, &parser.Statement{}).Cluster}
	// The default path names the shard even where there is only one.
	layout.Sharded = t.ShardPath() && len(t.Engine.Args) > 1
	for _, writer := range slices.Concat(p.Before.Writers(t.Name), p.Before.Writers(t.Former)) {
		if writer.Distributed() && writer.Target.Table != "" && t.MayStoreData() && !onePath(t) {
			layout.Sharded = true
			if cluster := writer.Engine.Args[0]; cluster.Kind != parser.Call {
				layout.Cluster = cluster.Name
			}
		}
	}
	if layout.Cluster == "" {
		layout.Cluster = "{cluster}"
	}
	return layout, false
}

func checkShardedCopy(p *pass) {
	checkCarriedRows(p)
	checkLookups(p)
	checkRewrittenKey(p)
	defer checkScatteredVersions(p)
	if p.Statement.Kind != parser.Insert || !p.firstStep() {
		return
	}
	reads := slices.DeleteFunc(p.Written().Reads(), func(read schema.Access) bool {
		t := p.Before.Table(read.Name)
		return read.Name.Database == "system" || t != nil && t.Kind != schema.Ordinary && !t.MayStoreData()
	})
	// Beside a main source that is read on every shard, a local table is left to checkLookups.
	spreads := reaches(p.Written(), schema.EachShard, schema.EachReplica, schema.Addressed)
	for i, read := range reads {
		source := p.storage(read.Name)
		if source.ID == 0 || !p.mayHoldRows(source) || p.New(source) || i > 0 && spreads && read.Reach == schema.OneHost {
			continue
		}
		if f := judgeShardedCopy(p, source, read.Reach, i == 0); f.Message != "" {
			f.Span = p.Statement.Query.Span
			p.report(f)
			return
		}
	}
	if !spreads && !slices.ContainsFunc(reads, func(read schema.Access) bool {
		source := p.storage(read.Name)
		layout, _ := p.layoutOf(source)
		return layout.Sharded || source.ID == 0
	}) {
		checkNewRows(p)
	}
}

var readOnce = Advice{Text: "read one replica for each Keeper path: use cluster() with a cluster whose shards are the table's, or the table itself if it has one path"}

func judgeShardedCopy(p *pass, source *schema.Table, reach schema.Reach, main bool) (f Finding) {
	from, seen := p.layoutOf(source)
	writes := p.Writes()
	target := p.storage(writes.Name)
	to, _ := p.layoutOf(target)
	switch read := judgeRead(p, source, from, reach); {
	case reach == schema.OneHost && from.Sharded:
		f.Message = fmt.Sprintf("this copies only the rows that %s has on the connected shard; those of any other shard are left out", source.Name)
		if seen {
			f.Severity, f.Message = Error, fmt.Sprintf("other shards have %s too, but this copies the rows of only one", source.Name)
		}
		if seen && unreplicated(source) {
			f.Message = fmt.Sprintf("other hosts have rows of their own in %s, but this copies those of only one", source.Name)
		}
		f.like = likeness{cause: "one shard", subject: source.Name.String()}
		f.Advice = readEveryShard(p, source, target, from.Cluster)
	case !main:
	// A table that each host has for itself may be meant to get the same rows on each.
	case read.Message != "" && (writes.Reach != schema.EachReplica || !unreplicated(target)):
		return read
	case reach != schema.OneHost && writes.Reach == reach && from.Sharded && p.runsOnEachShard() && p.acrossRows(target) != "":
		f.Message = fmt.Sprintf("the server lets each shard run this on its own rows, so its %s works within each, and not over all of %s", p.acrossRows(target), source.Name)
		f.Advice = []Advice{{"run the query over all shards; if it is meant for each, set this to 2", rewritten(p.Written(), parallelInsert(p.Written().Statement, "0"))}}
	case reach != schema.OneHost && writes.Reach == reach && from.Sharded && p.runsOnEachShard() && p.reshards():
		f.Message = fmt.Sprintf("the server lets each shard copy its own rows, so they are not placed by %.60s, the sharding key of %s", brief(p.Table.ShardingKey().Text), p.Target)
		f.Advice = []Advice{{"have the target place the rows", rewritten(p.Written(), parallelInsert(p.Written().Statement, "0"))}}
	case (reach == schema.EachShard || reach == schema.EachReplica) && from.Sharded && writes.Reach == schema.OneHost && to.Sharded:
		f.Message = fmt.Sprintf("this reads %s on every shard, and puts all those rows on the one connected shard of %s", source.Name, target.Name)
		f.Advice = []Advice{{Text: "insert into a Distributed table over it; or into FUNCTION " + spread{eachShard, clusterSQL(cmp.Or(to.Cluster, "{cluster}"))}.of(nameSQL(target.Name)) +
			", to keep each row on its shard"}}
	}
	return f
}

// runsOnEachShard reports whether a copy between two tables over the shards does so without saying it.
func (p *pass) runsOnEachShard() bool {
	st := p.Statement
	if st.Query.Mentions(classify.ParallelInsert) || slices.ContainsFunc(st.Settings, func(s parser.Setting) bool { return s.Name == classify.ParallelInsert }) {
		return false
	}
	value := p.Setting(classify.ParallelInsert)
	return p.namesItsSource() && value != "0" && (value != "" || p.config.Server.atLeast(25, 7))
}

// namesItsSource reports whether the query is a single SELECT that names its table itself. The server lets the shards run no other.
func (p *pass) namesItsSource() bool {
	outline := p.Statement.Query.Select()
	return outline != nil && !outline.Has("UNION") && outline.Inner == nil && outline.Subqueries[outline.From.Table] == nil &&
		orUnknown(p.Before.Table(p.Session.Resolve(outline.From))).Kind != schema.View
}

// reshards reports whether the target has a sharding key, and the rows are not known to lie by it already.
func (p *pass) reshards() bool {
	key, name := p.Table.ShardingKey(), p.Reads()[0].Name
	if key == nil || classify.Unsteady(key, p.Table) != nil {
		return false
	}
	f := p.flows()[0]
	if rehashed(key, f.source, p.Table) != "" {
		return true
	}
	key = f.inSource(key)
	return !slices.ContainsFunc(p.Before.Writers(name), func(over *schema.Table) bool { return key.Equal(over.ShardingKey()) })
}

// judgeRead finds a query that reads its main source on other hosts, and does not meet each row once.
func judgeRead(p *pass, source *schema.Table, from estimator.Layout, reach schema.Reach) (f Finding) {
	_, seen := p.layoutOf(source)
	switch outline, over := p.Statement.Query.Select(), p.readOver(); {
	case reach == schema.EachReplica && from.Replicas && (outline == nil || !outline.Has("DISTINCT")):
		f.Message = fmt.Sprintf("clusterAllReplicas() reads each row of %s once for each replica, so this copies it more than once", source.Name)
		if seen {
			f.Severity = Error
		}
		f.Advice = []Advice{readOnce}
	case reach == schema.EachShard && slices.Contains(from.Repeating, over):
		f.Severity, f.Message = Error, fmt.Sprintf("several shards of %s have %s under one Keeper path, so this copies each row more than once", over, source.Name)
		f.Advice = []Advice{readOnce}
	case reach == schema.EachShard && slices.Contains(from.Uneven, over):
		f.Severity, f.Message = Error, fmt.Sprintf("this reads one replica of each shard of %s, but each has rows of its own in %s", over, source.Name)
		f.Advice = []Advice{{Text: "read every host, with clusterAllReplicas() in place of cluster(); if the replicas were given the same rows, " +
			"as by a Distributed table without internal_replication, say so in an ignore comment"}}
	}
	return f
}

// readOver names the cluster over which the query reads its first source, or is empty.
func (p *pass) readOver() string {
	if sources := p.Statement.Query.Sources; len(sources) > 0 {
		if f := sources[0].Function; f.Is(eachShard, eachReplica) && len(f.Args) > 0 {
			return f.Args[0].Name
		}
		if t := p.Before.Table(p.Session.Resolve(sources[0].Table)); t != nil && t.Distributed() && len(t.Engine.Args) > 0 {
			return t.Engine.Args[0].Name
		}
	}
	return ""
}

// reaches reports whether a step reads some table in one of these ways.
func reaches(step *estimator.Step, ways ...schema.Reach) bool {
	return slices.ContainsFunc(step.Reads(), func(read schema.Access) bool { return slices.Contains(ways, read.Reach) })
}
