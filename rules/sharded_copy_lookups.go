package rules

import (
	"fmt"
	"slices"

	"ddlgate/internal/classify"
	"ddlgate/parser"
	"ddlgate/schema"
)

// This file finds rows that a query on each shard expects on that shard, while they lie on another.

// checkLookups finds a JOIN or a subquery that sees one shard of its table, in a view or beside a source that is read on every shard.
func checkLookups(p *pass) {
	flows := p.flows()
	if len(flows) == 0 || flows[0].query == nil || len(flows[0].query.Sources) <= len(flows) {
		return
	}
	f := flows[0]
	if reads := p.Written().Reads(); !f.view && (p.Statement.Kind != parser.Insert || len(reads) == 0 || reads[0].Reach == schema.OneHost || !p.mayHoldRows(f.source)) {
		return
	}
	for _, source := range f.query.Sources[1:] {
		other := p.Before.Table(p.Session.Resolve(source.Table))
		// Of its own source, a view sees only the inserted rows, which breaks-view reports.
		if !p.isLocalPiece(other) || sentAlong(f.query, source) || f.view && other.ID == f.source.ID || !f.view && !p.mayHoldRows(other) || p.liesBeside(f, p.storage(other.Name)) {
			continue
		}
		layout, _ := p.layoutOf(p.storage(other.Name))
		s := spread{eachShard, clusterSQL(layout.Cluster)}
		advice := Advice{Text: "read " + s.of(nameSQL(other.Name)) + " in its place, or keep a full copy of that table on every shard"}
		if !f.view {
			advice = p.unlessUneven(Advice{advice.Text, p.copyTogether(s, nil)})
		}
		p.report(Finding{
			Span: source.Span, Advice: []Advice{advice}, like: likeness{cause: "lookup", subject: other.Name.String()},
			Message: fmt.Sprintf("this sees only one shard's rows of %s, so a row of %s misses those that lie on another", other.Name, f.source.Name),
		})
		return
	}
}

// sentAlong reports whether a table is named inside cluster(..., view(...)), which asks for each shard's own rows.
func sentAlong(q *parser.Query, source parser.Source) bool {
	return slices.ContainsFunc(q.Sources, func(outer parser.Source) bool {
		return outer.Function != nil && outer.Span.Start <= source.Span.Start && source.Span.End <= outer.Span.End
	})
}

// liesBeside reports whether each row of the source finds its matches on its own shard, or the author has said so.
func (p *pass) liesBeside(f flow, other *schema.Table) bool {
	words := wordsOf(f.query)
	// Such a query reads the other table on the connected host alone.
	if !f.view && !p.asksForEachShard() && (!p.namesItsSource() || slices.ContainsFunc(words, func(t parser.Token) bool { return t.Is("GLOBAL") })) {
		return false
	}
	ours, theirs := p.shardingKeys(f.source), p.shardingKeys(other)
	if ours == nil || theirs == nil {
		return f.view || p.asksForEachShard() || p.feeds(f.source, other) || p.feeds(other, f.source)
	}
	return slices.ContainsFunc(ours, func(a *parser.Expr) bool {
		return classify.Unsteady(a, f.source) == nil && slices.ContainsFunc(theirs, func(b *parser.Expr) bool { return agree(a, b, words) })
	})
}

func (p *pass) asksForEachShard() bool {
	return slices.ContainsFunc(p.Written().Statement.Settings, func(s parser.Setting) bool { return s.Name == classify.ParallelInsert && s.Value == "2" })
}

// shardingKeys returns those of the Distributed tables over a local one.
func (p *pass) shardingKeys(t *schema.Table) (keys []*parser.Expr) {
	for _, over := range twinsIn(p.Before, t) {
		if key := over.ShardingKey(); key != nil {
			keys = append(keys, key)
		}
	}
	return keys
}

// wordsOf returns a query's tokens, without the names of tables before their columns.
func wordsOf(q *parser.Query) (words []parser.Token) {
	for t := range parser.Tokens(q.Text) {
		if t.Is(".") && len(words) > 0 {
			words = words[:len(words)-1]
		} else if t.Kind != parser.TokenComment {
			words = append(words, t)
		}
	}
	return words
}

// agree reports whether two keys are one formula, of columns that the query matches with each other.
func agree(a, b *parser.Expr, words []parser.Token) bool {
	if a.Kind == parser.Ident && b.Kind == parser.Ident {
		return matched(a.Name, b.Name, words)
	}
	return a.Kind == b.Kind && a.Name == b.Name && slices.EqualFunc(a.Args, b.Args, func(x, y *parser.Expr) bool { return agree(x, y, words) })
}

func matched(a, b string, words []parser.Token) bool {
	// plain is the word at a place, unless it is part of a sum or a product.
	plain := func(at int) string {
		if slices.ContainsFunc(words[max(at-1, 0):min(at+2, len(words))], func(t parser.Token) bool { return slices.ContainsFunc([]string{"+", "-", "*", "/", "%"}, t.Is) }) {
			return ""
		}
		return words[at].Value()
	}
	// within reports whether the list that starts at a word has the name.
	within := func(at, step int, name string) bool {
		for ; 0 <= at && at < len(words); at += step {
			switch t := words[at]; {
			case plain(at) == name:
				return true
			case slices.ContainsFunc([]string{"FROM", "WHERE", "AND", "OR", "JOIN", "GROUP", "ON"}, t.Is):
				return false
			}
		}
		return false
	}
	for i := 1; i+1 < len(words); i++ {
		left, right := plain(i-1), plain(i+1)
		if t := words[i]; t.Is("=") && (left == a && right == b || left == b && right == a) ||
			t.Is("USING") && a == b && within(i+1, 1, a) || t.Is("IN") && within(i-1, -1, a) && within(i+1, 1, b) {
			return true
		}
	}
	return false
}

// checkRewrittenKey finds a copy that leaves each row on its shard, and changes the column by which it was put there.
func checkRewrittenKey(p *pass) {
	if p.Statement.Kind != parser.Insert || p.Statement.Query == nil || !p.asksForEachShard() ||
		p.Statement.Function == nil && (!p.Table.Distributed() || !reaches(p.Written(), schema.EachShard) || !p.namesItsSource()) {
		return
	}
	for _, f := range p.flows() {
		if checkSplitGroups(p, f) {
			continue
		}
		checkOtherKey(p, f)
		for _, key := range p.shardingKeys(f.source) {
			for _, c := range f.source.ColumnsReadBy(key) {
				if value := f.values[c.Name]; value != nil && !plainly(value).Equal(&parser.Expr{Kind: parser.Ident, Name: c.Name}) {
					p.reportOnce(leftOnShard(f, fmt.Sprintf("the sharding key %.60s gives another for their new %s", brief(key.Text), c.Name)))
				}
			}
		}
	}
}

// checkSplitGroups finds groups that each shard works out for itself, in a table that has one row for each key, and does not join those pieces.
func checkSplitGroups(p *pass, f flow) (found bool) {
	together := func(key *parser.Expr) bool {
		return classify.Unsteady(key, f.source) == nil && fixedBy(f.outline.GroupBy, key)
	}
	keys := p.shardingKeys(f.source)
	if !f.groups() || !mergesRows(f.target) || keys == nil || slices.ContainsFunc(keys, together) || p.feeds(f.source, f.target) {
		return false
	}
	harm := "takes those for versions of one row"
	if !replacesRows(f.target) {
		what := unjoinedPieces(f)
		if what == "" {
			return false
		}
		harm = "cannot make the whole of its " + what + " out of those"
	}
	p.reportOnce(leftOnShard(f, fmt.Sprintf("%s is sharded by %.60s, so each shard writes its own piece of a group, and %s %s", f.source.Name, brief(keys[0].Text), f.target.Name, harm)))
	return true
}

// checkOtherKey finds a target that replaces rows, and whose later inserts are placed by another key than the copied rows lie by.
func checkOtherKey(p *pass, f flow) {
	ours, theirs := p.shardingKeys(f.source), p.shardingKeys(f.target)
	if f.values == nil || f.source.ID == f.target.ID || ours == nil || theirs == nil || !replacesRows(f.target) || p.feeds(f.source, f.target) {
		return
	}
	if !slices.ContainsFunc(theirs, func(key *parser.Expr) bool {
		return classify.Unsteady(key, f.target) != nil || slices.ContainsFunc(ours, key.Equal) || slices.ContainsFunc(ours, f.inSource(key).Equal)
	}) {
		p.reportOnce(leftOnShard(f, fmt.Sprintf("%s is sharded by %.60s, so their next versions go to another, and never replace them", f.target.Name, brief(theirs[0].Text))))
	}
}

// leftOnShard is the finding for a copy whose rows belong on another shard than they lie on.
func leftOnShard(f flow, why string) Finding {
	return Finding{
		Span: f.span, Message: "these rows stay on their shard, but " + why,
		Advice: []Advice{{Text: "copy the rows through a Distributed table over " + f.target.Name.String() + ", with " + classify.ParallelInsert + " = 0"}},
	}
}
