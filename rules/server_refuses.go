package rules

import (
	"fmt"

	"ddlgate/internal/classify"
	"ddlgate/parser"
)

var serverRefuses = &Rule{
	ID: "server-refuses", Group: Correctness, Severity: Error,
	Summary: "A statement that the server will refuse",
	Problem: `The run would stop there, with its earlier statements already applied. The finding gives the server's error code.

` + "`lint`" + ` checks each statement against the schema that it knows: what exists and what is missing, what depends on it, the shape of
types and keys, each engine's conditions, what a view or an Alias passes on, and what a Replicated database forbids. It is quiet on a table that is not fully known.
An unknown name, and a refusal that a profile or an older release may not give, are warnings there. ` + "`plan`" + ` makes the same checks
on every host, and asks each host's parser and lists. With ` + "`--rehearse`" + `, a scratch server decides the rest.

Two statements are reported for the harm that they do to 26.7: MATERIALIZE TTL through an Alias, and TRUNCATE ALL TABLES without a pattern.

A Replicated database carries DDL to its replicas by itself. With ON CLUSTER, the statement enters the cluster's queue
instead, and every host fails it with code 80. The server drops the clause only where it names the database in so many
words, which ` + "`'{cluster}'`" + ` does not, or under ` + "`ignore_on_cluster_for_replicated_database = 1`" + `. It never drops that of a
RENAME, EXCHANGE, UPDATE or DELETE FROM. Without a server this is a warning where the user's profile may have that setting.`,
	Given: `CREATE DATABASE IF NOT EXISTS shop ON CLUSTER main ENGINE = Replicated('/databases/shop', '{shard}', '{replica}');
CREATE TABLE shop.events (id UInt64) ENGINE = ReplicatedMergeTree ORDER BY id;`,
	Bad:  "ALTER TABLE shop.events ON CLUSTER '{cluster}' ADD COLUMN city String;",
	Good: "ALTER TABLE shop.events ADD COLUMN city String;",
	check: func(p *pass) {
		checkCrash(p)
		checkShutDown(p)
		if refuseOnClusterInDatabase(p); p.own() == len(p.findings) {
			p.reviewHosts()
		}
		p.reportRehearsal()
	},
}

// reviews has a check for each kind of refusal. Each is quiet on what is not fully known.
var reviews = []func(*review){
	checkObjects,
	checkDictionaries,
	checkReplicatedDatabase,
	checkEngine,
	checkRefresh,
	checkIndirect,
	checkDefinition,
	checkCommands,
	checkQuery,
	checkInsertedPartitions,
}

// refusal words the server's answer.
func refusal(span parser.Span, code int, why string, advice ...Advice) Finding {
	return Finding{Span: span, Message: fmt.Sprintf("the server refuses this with code %d: %s", code, why), Advice: advice}
}

func refuseOnClusterInDatabase(p *pass) {
	st := p.Statement
	if st.Cluster == "" || !p.Route().Refused || hasPlaceholder(st.Cluster) {
		return
	}
	f := refusal(st.ClusterSpan, 80, p.Target.Database+" is a Replicated database, which takes no ON CLUSTER", p.withoutCluster())
	ignoring := p.Session.With([]parser.Setting{{Name: classify.IgnoreOnCluster, Value: "1"}})
	if p.Facts == nil && !classify.RouteOf(st, p.Before, ignoring, 0).Refused {
		f.Severity, f.Message = Warning, "unless the profile has "+classify.IgnoreOnCluster+", "+f.Message
	}
	p.report(f)
}

// checkShutDown finds the TRUNCATE of all tables that stops them first, as a DROP DATABASE would. With a pattern it does not.
func checkShutDown(p *pass) {
	st := p.Statement
	if st.Kind != parser.TruncateDatabase || p.lastWord(st.Span, "TABLES").End == 0 || p.lastWord(st.Span, "LIKE", "ILIKE").End > 0 {
		return
	}
	p.report(Finding{
		Span: st.Span, Advice: []Advice{{"name the tables by a pattern", p.amended(p.words(st.TargetSpan.End, " LIKE '%'"))}},
		Message: "ClickHouse 26.7 shuts the tables down for this: they stop merging, and a replicated one turns read-only, and fails it with code 242" +
			map[bool]string{true: ", which holds the DDL queue in a retry loop"}[st.Cluster != ""],
	})
}
