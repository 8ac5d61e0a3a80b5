package rules

import (
	"cmp"
	"slices"
	"strings"

	"ddlgate/internal/classify"
	"ddlgate/internal/flat"
	"ddlgate/parser"
	"ddlgate/schema"
)

// This file rewrites a copy from one shard as one that gives what it would give on a single server.

// readEveryShard keeps each row on its shard, unless the target places the rows itself or has no shards, or the query needs all rows together.
func readEveryShard(p *pass, source, target *schema.Table, cluster string) []Advice {
	if cluster == "" {
		return []Advice{{Text: "no cluster of this server has the shards of " + source.Name.String() + "; run the statement on each of them with `ddlgate client --allow sharded-copy`"}}
	}
	s, written := spread{eachShard, clusterSQL(cluster)}, rewritten(p.Written())
	joined := p.acrossTables()
	together, every := cmp.Or(p.acrossRows(target), joined), "read every shard, through "+s.of(nameSQL(source.Name))
	if joined != "" {
		every += ", and each other sharded table likewise"
	}
	to, seen := p.layoutOf(target)
	onEachHost := !seen && target.Created != nil && target.Created.Cluster != "" && !onePath(target)
	switch {
	case p.Writes().Reach == schema.OneHost && (to.Sharded || onEachHost || !target.Defined):
	case together == "":
		return []Advice{p.unlessUneven(Advice{every, p.copyFromShards(written, s)})}
	default:
		return []Advice{p.unlessUneven(Advice{every, p.copyTogether(s, nil)})}
	}
	each := s
	if unreplicated(source) && unreplicated(target) {
		each.function = eachReplica
	}
	sql := p.copyOnShards(written, each)
	apart := Advice{"copy on every shard" + each.shardsText(sql), sql}
	// A view works within each shard too.
	if together == "" || p.feeds(source, target) {
		return []Advice{apart}
	}
	whole := Advice{Text: "its " + together + " needs the rows of all shards: " + every + ", and insert through a Distributed table over " + target.Name.String() +
		", with " + classify.ParallelInsert + " = 0"}
	twins := twinsIn(p.Before, target)
	if at := slices.IndexFunc(twins, func(t *schema.Table) bool { return t.ShardingKey() != nil }); at >= 0 {
		whole.SQL = p.copyTogether(s, twins[at])
	}
	apart.Text = "or, if the rows that belong together lie on one shard, " + apart.Text
	return []Advice{p.unlessUneven(whole), apart}
}

// unlessUneven holds back a query on cluster() where the replicas of a shard are not one another's. Only the author knows whether they were given the same rows.
func (p *pass) unlessUneven(a Advice) Advice {
	for _, read := range p.Written().Reads() {
		if layout, _ := p.layoutOf(p.storage(read.Name)); slices.Contains(layout.Uneven, layout.Cluster) {
			return Advice{Text: a.Text + "; " + read.Name.String() + " has no replication, so use clusterAllReplicas() if each replica has other rows"}
		}
	}
	return a
}

// acrossRows names what makes a query give other rows in pieces than whole, unless the target adds the pieces up.
func (p *pass) acrossRows(target *schema.Table) string {
	clauses := []string{"LIMIT", "HAVING", "WINDOW", "QUALIFY"}
	adds := strings.Contains(target.Engine.Name, "Summing") || strings.Contains(target.Engine.Name, "Aggregating")
	if !adds {
		clauses = append(clauses, "GROUP BY")
	}
	if !adds && !strings.Contains(target.Engine.Name, "Replacing") {
		clauses = append(clauses, "DISTINCT")
	}
	for _, f := range p.flows() {
		if at := slices.IndexFunc(clauses, func(clause string) bool { return f.outline.Has(clause) }); at >= 0 {
			return clauses[at]
		}
		for _, out := range f.outline.Outputs {
			if node := flat.Aggregate(out.Expr); node != nil && !adds {
				return node.Name + "()"
			}
		}
		if !adds {
			continue
		}
		if what := unjoinedPieces(f); what != "" {
			return what
		}
	}
	return ""
}

// unjoinedPieces names a total of which the target does not make the whole out of the shards' pieces, as it adds up two distinct counts.
func unjoinedPieces(f flow) string {
	for _, out := range f.outline.Outputs {
		if piecesBy(out.Expr) == noPieces {
			return flat.Aggregate(out.Expr).Name + "()"
		}
	}
	for _, c := range f.target.AllColumns() {
		value := f.values[c.Name]
		if value == nil || c.Type == nil {
			continue
		}
		given, by := piecesBy(value), totalledBy(f.target, c)
		switch total := flat.Aggregate(value); {
		case total == nil && by == "sum" && c.Type.Name != "AggregateFunction" && f.groups():
			return "GROUP BY"
		case total == nil && by == "sum" && f.outline.Has("DISTINCT"):
			return "DISTINCT"
		case total == nil, given == by, given == statePieces && by != "", given == listPieces && by != "" && !strings.HasPrefix(by, "any"):
		case given != anyPiece || by == "sum" || strings.HasPrefix(total.Name, "arg"):
			return total.Name + "()"
		}
	}
	return ""
}

// acrossTables names what holds the query's rows against those of a sharded table, which may lie on another shard.
func (p *pass) acrossTables() string {
	named := 0
	for _, source := range p.Written().Statement.Query.Sources {
		if p.isLocalPiece(p.Before.Table(p.Session.Resolve(source.Table))) {
			named++
		}
	}
	for _, f := range p.flows() {
		if slices.ContainsFunc(f.outline.Joins, func(j parser.Join) bool { return p.isLocalPiece(p.Before.Table(j.Table)) }) {
			return "JOIN"
		}
	}
	if named > len(p.flows()) {
		return "subquery"
	}
	return ""
}

// isLocalPiece reports whether a name gives only the connected shard's rows.
func (p *pass) isLocalPiece(t *schema.Table) bool {
	if t == nil || t.Distributed() {
		return false
	}
	layout, _ := p.layoutOf(p.storage(t.Name))
	return layout.Sharded
}

// copyTogether has the statement read each sharded table on every shard, and run its query over all those rows. into, if set, is its new target.
// It returns "" where the query hides such a table, or needs it under its name.
func (p *pass) copyTogether(s spread, into *schema.Table) string {
	st := p.Written().Statement
	edits := []Edit{parallelInsert(st, "0")}
	if into != nil {
		edits = append(edits, Edit{st.TargetSpan, nameSQL(into.Name)})
	}
	for _, source := range st.Query.Sources {
		name := p.Session.Resolve(source.Table)
		t := orUnknown(p.Before.Table(name))
		switch local := p.isLocalPiece(t); {
		case source.Function.Is(eachShard, eachReplica) && schema.Named(source.Function).Database != "":
		case source.Function != nil, t.Kind == schema.View, t.Engine.Name == "Merge", local && qualifiesBy(st.Query, name.Table):
			return ""
		// The other shards have another current database.
		case len(st.Query.Sources) > 1 && (name.Database == "" || name.Database == schema.TemporaryDatabase):
			return ""
		case local:
			edits = append(edits, Edit{source.Span, s.of(nameSQL(name))})
		default:
			edits = append(edits, Edit{source.Span, nameSQL(name)})
		}
	}
	return rewritten(p.Written(), edits...)
}
