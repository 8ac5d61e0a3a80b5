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

var revivesRows = &Rule{
	ID: "revives-rows", Group: Correctness, Severity: Warning, ofAllSteps: true,
	Summary: "A DELETE, a TTL or a new sharding key after which an older version of a row may count again",
	Problem: `Until its parts are merged, a ReplacingMergeTree or a CollapsingMergeTree holds every version of a row. A DELETE judges each
version by itself. If it matches only the newest, such as the one that marks the row as deleted, the older one counts again.
This is quiet where the condition reads only columns of the sorting key, in which the versions agree. An OPTIMIZE ... FINAL
before it helps only if the sorting key decides the partition, since no merge spans two. Where it does not, ` + "`plan`" + ` also reports the removal of a partition while an older one stays.

A TTL judges the versions by themselves too, part by part. This reports one whose WHERE reads a column outside the sorting key, or whose time
depends on the mark of a deleted row, or is chosen by such a column with ` + "`if` or `ifNull`" + `. It takes any other time to stay the same, or to grow, from one version to the next.

It reports a longer sorting key too, since a new version with a value in the new column no longer meets the stored one.
So it does a view that works out its target's version in another way than before, since a stored row wins over every smaller one.

No merge spans two shards either. This reports a Distributed table over such a table whose sharding key is not that of the one before it,
and an UPDATE, a change of type or a copy into another type after which the sharding key gives another shard.`,
	Given: "CREATE TABLE users (id UInt64, version UInt64, is_deleted UInt8) ENGINE = ReplacingMergeTree(version, is_deleted) ORDER BY id;",
	Bad:   "DELETE FROM users WHERE id < 100 AND is_deleted = 1;",
	Good:  "DELETE FROM users WHERE id IN (7, 42);",
	check: func(p *pass) {
		checkRevivingTTL(p)
		checkNewShardingKey(p)
		checkMovedShards(p)
		checkRetypedCopy(p)
		checkLongerKey(p)
		checkNewVersion(p)
		checkDroppedVersions(p)
		written, t := p.Written(), p.Table
		if !picksVersion(t) || !t.KeysKnown || !p.costly() || !p.firstStep() || versionsMeet(t) && p.mergedBefore() {
			return
		}
		for _, c := range written.Effect.Changes {
			if c.Work != estimator.DeleteRows && c.Work != estimator.MaskRows {
				continue
			}
			varies := func(column *parser.Column) bool {
				return c.Command.Where.Reads(column.Name) && !t.OrderBy.Reads(column.Name)
			}
			if at := slices.IndexFunc(t.AllColumns(), varies); at >= 0 {
				advice := []Advice{{Text: "if another version is meant to stay, run it as it is; to remove the rows altogether, with the versions that this WHERE leaves, " +
					"list the sorting keys with SELECT ... FINAL, and delete by those"}}
				if versionsMeet(t) {
					advice = slices.Insert(advice, 0, Advice{
						"with inserts paused, merge the versions first, which rewrites the whole table",
						lines("-- ddlgate:ignore optimize-final no older version may stay",
							"OPTIMIZE TABLE "+p.target().name+p.onEachShard(p.target()).cluster+" FINAL SETTINGS alter_sync = 2, optimize_throw_if_noop = 1;"),
					})
				}
				p.report(Finding{
					Span: p.mainSpan(), Advice: advice,
					Message: fmt.Sprintf("the versions of a row of %s may differ in %s; where this deletes only the newest, an older one counts again", p.Target, t.AllColumns()[at].Name),
				})
				return
			}
		}
	},
}

func checkDroppedVersions(p *pass) {
	if t := p.Table; p.Estimate != nil && p.Estimate.LeavesOlder && picksVersion(t) && t.KeysKnown && !versionsMeet(t) {
		p.reportOnce(Finding{
			Span: p.mainSpan(), Message: fmt.Sprintf("the versions of a row of %s may lie in several partitions; where this removes only the newest, an older one counts again", p.Target),
			Advice: []Advice{{Text: "if the older version is meant to count, run it as it is; else list the sorting keys of that partition, and delete by those"}},
		})
	}
}

func checkRevivingTTL(p *pass) {
	t := p.Result
	if !picksVersion(t) || t.OrderBy == nil || !p.firstStep() || p.refusedByView() {
		return
	}
	var given []parser.TTLRule
	if creates(p.Step) {
		given = p.Statement.Definition.TTL
	}
	for _, cmd := range p.Statement.Commands {
		given = append(given, cmd.TTL...)
	}
	for _, rule := range given {
		columns := slices.DeleteFunc(t.ColumnsReadBy(rule.Expr), func(c *parser.Column) bool {
			return !slices.Contains([]string{deletedRole, signRole}, engineRole(t.Engine, c.Name))
		})
		columns = slices.DeleteFunc(slices.Concat(columns, t.ColumnsReadBy(rule.Where), chosenBy(t, rule.Expr)), func(c *parser.Column) bool { return isKeyMember(t, c.Name) })
		old := func(r parser.TTLRule) bool { return r.Expr.Equal(rule.Expr) && r.Where.Equal(rule.Where) }
		if rule.Action == parser.TTLDelete && len(columns) > 0 && !slices.ContainsFunc(p.Table.TTL, old) {
			p.report(Finding{
				Span:    rule.Expr.Span,
				Message: fmt.Sprintf("the versions of a row of %s may differ in %s; where this TTL takes only the newest, an older one counts again", p.Target, columns[0].Name),
				Advice:  []Advice{{Text: "list the sorting keys of those rows with SELECT ... FINAL, and delete by them from time to time, so that every version goes"}},
			})
			return
		}
	}
}

// chosenBy returns the columns by which a TTL takes one time or another, so that a later version may expire sooner.
func chosenBy(t *schema.Table, ttl *parser.Expr) (columns []*parser.Column) {
	for node := range ttl.Nodes() {
		switch {
		// Another column is taken to be an earlier time, as in ifNull(finished, started).
		case node.Is("ifNull", "coalesce") && len(node.Args) > 1 && t.ColumnsReadBy(node.Args[len(node.Args)-1]) == nil && !isEpoch(node.Args[len(node.Args)-1]):
			columns = append(columns, t.ColumnsReadBy(node)...)
		case node.Is("if", "multiIf"):
			for at := 0; at+1 < len(node.Args); at += 2 {
				columns = append(columns, t.ColumnsReadBy(node.Args[at])...)
			}
		}
	}
	return columns
}

func isEpoch(e *parser.Expr) bool {
	return unwrapped(e).Name == "0" || strings.HasPrefix(unwrapped(e).Name, "1970-")
}

// checkNewShardingKey compares a new Distributed table with the one whose name it takes, and with the others over its local table.
func checkNewShardingKey(p *pass) {
	if !creates(p.Step) || !p.Result.Distributed() || p.Result.ShardingKey() == nil || p.Statement.Rollback {
		return
	}
	key, local := p.Result.ShardingKey(), p.storage(p.Result.Target)
	if !picksVersion(local) || !p.mayHoldRows(local) || p.New(local) || onePath(local) {
		return
	}
	var former *parser.Expr
	for _, other := range append(p.Before.Writers(local.Name), orUnknown(p.Before.Dropped(p.Target))) {
		switch old := other.ShardingKey(); {
		case old == nil || !schema.SameName(other.Target, local.Name) || classify.Unsteady(old, local) != nil:
		case old.Equal(key):
			return
		default:
			former = old
		}
	}
	if former != nil {
		p.report(Finding{
			Span: p.Statement.Definition.Engine.Span,
			Message: fmt.Sprintf("the rows of %s lie on the shards by %.60s, and this sends their next versions by %.60s, so an old one stays and counts on another shard",
				local.Name, brief(former.Text), brief(key.Text)),
			Advice: []Advice{{Text: "keep the sharding key; or, with inserts paused, copy the rows into a new local table through a Distributed table with the new key"}},
		})
	}
}

// checkLongerKey finds a sorting key that grows by a column in which the stored rows have only the default.
func checkLongerKey(p *pass) {
	for _, cmd := range p.Statement.Commands {
		if cmd.Op != parser.OpModifyOrderBy || !picksVersion(p.Table) || !p.Table.KeysKnown || keyHoldsAll(p.Table) || !p.costly() || !p.firstStep() {
			continue
		}
		var added []string
		for _, c := range p.Result.ColumnsReadBy(p.Result.OrderBy) {
			if p.Table.Column(c.Name) == nil {
				added = append(added, c.Name)
			}
		}
		if added != nil {
			p.report(Finding{
				Span: cmd.Span, Advice: []Advice{{Text: "write later versions of those rows with the default too; or copy the rows into a new table, with their values"}},
				Message: fmt.Sprintf("the stored rows of %s have the default in %s, so a version with another value does not replace them, and both count", p.Target, listHosts(added)),
			})
		}
	}
}

// checkMovedShards finds a command after which the sharding key gives another shard for a stored row.
func checkMovedShards(p *pass) {
	for _, cmd := range p.Statement.Commands {
		if cmd.Op != parser.OpUpdate && cmd.Op != parser.OpModifyColumn || !picksVersion(p.Table) || !p.costly() || touchesKey(p, cmd) || !p.firstStep() {
			continue
		}
		over := shardedBy(p, cmd)
		if over == nil {
			continue
		}
		p.report(Finding{
			Span: cmd.Span,
			Message: fmt.Sprintf("this changes what %.60s, the sharding key of %s, gives for rows that stay on their shard; their next versions go to another, and both count",
				brief(over.ShardingKey().Text), over.Name),
			Advice: []Advice{{Text: "with inserts paused, copy the rows with their new values into a new local table, through a Distributed table"}},
		})
	}
}

// checkRetypedCopy finds a copy that keeps the rows on their shards, in a table where the sharding key of the old one gives others.
func checkRetypedCopy(p *pass) {
	for _, f := range p.flows() {
		if f.view || p.Table.Distributed() || !picksVersion(f.target) || !p.mayHoldRows(f.source) {
			continue
		}
		for _, over := range slices.Concat(twinsIn(p.Before, f.source), p.Before.Writers(f.source.Former)) {
			if column := rehashed(over.ShardingKey(), f.source, f.target); column != "" {
				p.reportOnce(leftOnShard(f, fmt.Sprintf("%.60s gives another for the type that %s has in %s; their next versions go there, and both count",
					brief(over.ShardingKey().Text), column, f.target.Name)))
			}
		}
	}
}

// mergedBefore reports whether the statement before this one in its file is an OPTIMIZE ... FINAL of the whole table.
func (p *pass) mergedBefore() bool {
	if p.index == 0 {
		return false
	}
	last := p.steps[p.index-1].Written()
	return last.File == p.Written().File && last.Target == p.Target && slices.ContainsFunc(last.Statement.Commands, func(cmd *parser.Command) bool { return cmd.Final && !inPartition(cmd) })
}
