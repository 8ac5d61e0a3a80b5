package rules

import (
	"strings"

	"ddlgate/internal/classify"
	"ddlgate/parser"
	"ddlgate/schema"
)

// This file makes the queries and copies of advice cover every shard. Neither a SELECT nor an INSERT takes ON CLUSTER.

// spread is a table function that reaches the hosts of a cluster. Without a cluster, it leaves a table as it is.
type spread struct {
	function string
	// cluster is SQL.
	cluster string
}

const eachShard, eachReplica = "cluster", "clusterAllReplicas"

// clusterOf names, in SQL, the cluster whose hosts the target stands for, or is empty.
func (p *pass) clusterOf(t target) string {
	switch words := strings.Fields(t.cluster); {
	case p.Session.EachHost != "":
		return parser.QuoteString(p.Session.EachHost)
	case len(words) == 3 && strings.EqualFold(words[0]+" "+words[1], "ON CLUSTER"):
		return words[2]
	case p.Statement.Cluster != "":
		return clusterSQL(p.Statement.Cluster)
	case p.Before.DatabaseEngine(p.Target.Database) == "Replicated" && (p.Facts == nil || p.Facts.DatabaseShards > 1):
		return parser.QuoteString(p.Target.Database)
	}
	return ""
}

// onEachShard is the target of advice that must reach as far as the statement, and that no Replicated database
// carries to other shards: FREEZE, DROP PARTITION and OPTIMIZE. The server takes the database's own cluster for those.
func (p *pass) onEachShard(t target) target {
	if name := p.clusterOf(t); t.cluster == "" && name != "" && p.Route().Log != classify.NoLog {
		t.cluster = " ON CLUSTER " + name
	}
	return t
}

// clusterSQL quotes a cluster's name. An unfilled placeholder may stand for a whole clause, so the usual macro takes its place.
func clusterSQL(name string) string {
	if hasPlaceholder(name) {
		name = "{cluster}"
	}
	return parser.QuoteString(name)
}

// everyHost reads each host of the target's cluster. It suits a query to which a row that is read twice does not matter.
func (p *pass) everyHost(t target) spread { return spread{eachReplica, p.clusterOf(t)} }

// everyRow reads each row of a table once, over the cluster of the statement.
func (p *pass) everyRow(table *schema.Table) spread {
	s := spread{eachShard, p.clusterOf(p.target())}
	switch {
	case onePath(table):
		s.cluster = ""
	case unreplicated(table):
		s.function = eachReplica
	}
	return s
}

func unreplicated(t *schema.Table) bool {
	return t.Engine.Name != "" && !t.Engine.Unfilled && !t.Replicated() && t.MayStoreData()
}

var commonMacros = strings.NewReplacer("{cluster}", "", "{installation}", "", "{database}", "")

// onePath reports whether all hosts are replicas of one another for this table, whatever their shard.
func onePath(t *schema.Table) bool {
	return strings.HasPrefix(t.Engine.Name, "Shared") || t.KeeperPath != "" && !strings.ContainsAny(commonMacros.Replace(t.KeeperPath), "{$?<")
}

// of takes a table's name as SQL.
func (s spread) of(table string) string {
	switch {
	case s.cluster == "":
		return table
	case !strings.Contains(table, "."):
		table = "currentDatabase(), " + table
	}
	return s.function + "(" + s.cluster + ", " + table + ")"
}

// copyOnShards rewrites the INSERT ... SELECT of some advice so that each shard runs it on its own rows, or returns "".
// Should the server not pass it on to the shards, it fails for want of a sharding key, and does not move rows.
func (p *pass) copyOnShards(sql string, s spread) string {
	return p.spreadCopy(sql, s, func(st *parser.Statement, name string) []Edit {
		return []Edit{{st.TargetSpan, "FUNCTION " + s.of(name)}, parallelInsert(st, "2")}
	})
}

// copyFromShards rewrites it to read every shard, and leaves its target to place the rows.
func (p *pass) copyFromShards(sql string, s spread) string {
	// The server would otherwise keep each row on its shard, whatever the sharding key of a Distributed target says.
	return p.spreadCopy(sql, s, func(st *parser.Statement, _ string) []Edit { return []Edit{parallelInsert(st, "0")} })
}

// queryOnShards rewrites a SELECT to give the rows that it gives on each of the hosts, or returns "".
func (p *pass) queryOnShards(sql string, s spread) string {
	const head = "INSERT INTO t "
	return strings.TrimPrefix(p.spreadCopy(head+sql, s, func(*parser.Statement, string) []Edit { return nil }), head)
}

func parallelInsert(st *parser.Statement, value string) Edit {
	if len(st.Settings) > 0 {
		return setting(st, classify.ParallelInsert, value)
	}
	return insert(st.Query.Span.Start, "SETTINGS "+classify.ParallelInsert+" = "+value+" ")
}

// spreadCopy makes an INSERT read on every shard, and has the caller edit its target.
// It returns "" where the other shards could not tell which tables the query means.
func (p *pass) spreadCopy(sql string, s spread, retarget func(st *parser.Statement, name string) []Edit) string {
	if s.cluster == "" {
		return sql
	}
	file := parser.Parse("", []byte(sql), parser.Options{})
	if len(file.Statements) != 1 || file.Statements[0].Query == nil || file.Statements[0].Target.Table == "" {
		return ""
	}
	st := file.Statements[0]
	q, edits := st.Query, retarget(st, file.Text(st.TargetSpan))
	if into := strings.TrimRight(file.Source[:st.TargetSpan.Start], " \t\r\n"); strings.HasSuffix(strings.ToUpper(into), " TABLE") {
		edits = append(edits, Edit{Span: parser.Span{Start: len(into) - len("TABLE"), End: st.TargetSpan.Start}})
	}
	others := q.Sources
	if outline := q.Select(); outline != nil && outline.From.Table != "" && len(q.Sources) == 1 && q.Sources[0].Table == outline.From &&
		!outline.Has("JOIN", "ARRAY JOIN") && !qualifiesBy(q, outline.From.Table) {
		edits, others = append(edits, Edit{q.Sources[0].Span, s.of(file.Text(q.Sources[0].Span))}), nil
	} else {
		edits = append(edits, insert(q.Span.Start, "SELECT * FROM "+s.function+"("+s.cluster+", view("), insert(q.Span.End, "))"))
	}
	for _, source := range others {
		if source.Function == nil && source.Table.Database == "" {
			name := p.Session.Resolve(source.Table)
			if name.Database == "" || name.Database == schema.TemporaryDatabase {
				return ""
			}
			edits = append(edits, Edit{source.Span, nameSQL(name)})
		}
	}
	if text := edited(file, st.Span, edits...); text != "" {
		return text + ";"
	}
	return ""
}

// qualifiesBy reports whether a query writes a column as table.column, which a table function in its place would break.
func qualifiesBy(q *parser.Query, table string) bool {
	last := ""
	for token := range parser.Tokens(q.Text) {
		if token.Is(".") && last == table {
			return true
		}
		last = token.Value()
	}
	return false
}

// shardsText ends the text of advice whose copy could, or could not, be written for every shard.
func (s spread) shardsText(sql string) string {
	switch {
	case s.cluster == "":
		return ""
	case sql == "":
		return "; so that each shard copies its rows, write INSERT INTO FUNCTION " + s.of("db.target") + " SELECT * FROM " + s.function + "(" + s.cluster + ", view(...)), with the database of each table written out"
	}
	return "; each shard runs the query on its own rows"
}
