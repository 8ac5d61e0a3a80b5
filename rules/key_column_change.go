package rules

import (
	"fmt"
	"slices"
	"strings"

	"ddlgate/estimator"
	"ddlgate/parser"
	"ddlgate/schema"
)

var keyColumnChange = &Rule{
	ID: "key-column-change", Group: Correctness, Severity: Error,
	Summary: "A change of a key column, or of the sorting key, that the server refuses",
	Problem: `Parts are sorted and partitioned by their keys, so the server refuses to update, drop, rename or convert a key column. The
same holds for an engine's sign and version columns, though their type may widen. The sorting key can only gain
columns that the same ALTER adds, without a default. Anything else takes a new table.`,
	Given: eventsTable,
	Bad:   "ALTER TABLE events MODIFY ORDER BY (user_id, id, status);",
	Good:  "ALTER TABLE events ADD COLUMN shard UInt8, MODIFY ORDER BY (user_id, id, shard);",
	check: checkKeyColumnChange,
}

func checkKeyColumnChange(p *pass) {
	if !p.Table.MayHaveParts() {
		return
	}
	refuse := func(cmd *parser.Command, what string, advice Advice) {
		p.report(Finding{Span: cmd.Span, Message: "the server refuses to " + what, Advice: []Advice{advice}})
	}
	for _, cmd := range p.Statement.Commands {
		if verb := keyVerbs[cmd.Op]; verb != "" && keyRole(p, cmd.Name) != "" {
			refuse(cmd, fmt.Sprintf("%s %s, which is %s of %s", verb, cmd.Name, keyRole(p, cmd.Name), p.Target), rebuildAdvice(p))
		}
		for _, a := range cmd.Assignments {
			if role := updatedRole(p, a.Column); role != "" {
				refuse(cmd, fmt.Sprintf("update %s, which is %s of %s", a.Column, role, p.Target), reinsertAdvice(p, cmd))
			}
		}
		if cmd.Op == parser.OpModifyOrderBy {
			if reason := sortingKeyFault(p, cmd.Key.Members()); reason != "" {
				refuse(cmd, fmt.Sprintf("give %s this sorting key: %s", p.Target, reason), rebuildAdvice(p))
			}
		}
	}
	for c := range p.changes(estimator.ConvertColumn) {
		if changesKeyType(p.Table, c) {
			refuse(c.Command, fmt.Sprintf("convert %s, which is %s of %s", c.Columns[0], keyRole(p, c.Columns[0]), p.Target), rebuildAdvice(p))
		}
	}
}

var keyVerbs = map[parser.Op]string{parser.OpDropColumn: "drop", parser.OpClearColumn: "clear", parser.OpRenameColumn: "rename"}

func keyRole(p *pass, column string) string {
	if key := p.Table.Key(column); key != "" {
		return "in the " + key
	}
	engine := p.Table.Engine
	versioned := strings.HasSuffix(engine.Name, "ReplacingMergeTree") || strings.HasSuffix(engine.Name, "CollapsingMergeTree")
	args := slices.DeleteFunc(slices.Clone(engine.Args), func(arg *parser.Expr) bool { return arg.Kind != parser.Ident })
	// A ReplacingMergeTree's second column, is_deleted, may be updated.
	if versioned && strings.HasSuffix(engine.Name, "ReplacingMergeTree") {
		args = args[:min(len(args), 1)]
	}
	if versioned && slices.ContainsFunc(args, func(arg *parser.Expr) bool { return arg.Name == column }) {
		return "the sign or version column"
	}
	return ""
}

func updatedRole(p *pass, column string) string {
	if role := keyRole(p, column); role != "" {
		return role
	}
	for _, c := range p.Table.Columns {
		if c.DefaultKind == "MATERIALIZED" && c.Default.Reads(column) && p.Table.Key(c.Name) != "" {
			return fmt.Sprintf("the source of %s in the %s", c.Name, p.Table.Key(c.Name))
		}
	}
	return ""
}

// changesKeyType allows LowCardinality to come and go, which leaves the order of the values alone.
func changesKeyType(t *schema.Table, c *estimator.Change) bool {
	if c.Conversion.From == nil || t.Key(c.Columns[0]) == "" {
		return false
	}
	plain := func(t *parser.Type) *parser.Type {
		if t.Name == "LowCardinality" && len(t.Args) == 1 {
			return t.Args[0]
		}
		return t
	}
	return estimator.Convert(plain(c.Conversion.From), plain(c.Conversion.To)).Rewrites
}

func sortingKeyFault(p *pass, key []*parser.Expr) string {
	if !p.Table.KeysKnown {
		return ""
	}
	primary := p.Table.PrimaryKey.Members()
	if len(key) < len(primary) || !slices.EqualFunc(primary, key[:len(primary)], (*parser.Expr).Equal) {
		return "it must start with the primary key, " + p.Table.PrimaryKey.Text
	}
	old := p.Table.OrderBy.Members()
	for _, member := range key {
		if len(old) > 0 && member.Equal(old[0]) {
			old = old[1:]
			continue
		}
		for node := range member.Nodes() {
			switch added := p.Result.Column(node.Name); {
			case node.Kind != parser.Ident:
			case p.Table.Column(node.Name) != nil:
				return node.Name + " is not added by the same ALTER"
			case added != nil && added.Default != nil:
				return node.Name + " has a default"
			}
		}
	}
	return ""
}

func rebuildAdvice(p *pass) Advice {
	name, next := p.target().name, nameSQL(parser.Name{Database: p.Statement.Target.Database, Table: p.Statement.Target.Table + "_new"})
	return Advice{
		Text: fmt.Sprintf("create %s with the new key, copy the rows on each shard, and swap the tables", next),
		SQL:  lines("INSERT INTO "+next+" SELECT * FROM "+name+";", "EXCHANGE TABLES "+name+" AND "+next+p.target().cluster+";"),
	}
}

func reinsertAdvice(p *pass, cmd *parser.Command) Advice {
	var replacements []string
	for _, a := range cmd.Assignments {
		replacements = append(replacements, p.text(a.Value.Span)+" AS "+parser.QuoteName(a.Column))
	}
	name := p.target().name
	return Advice{
		Text: "insert the changed rows on each shard, and then delete the old ones",
		SQL: fmt.Sprintf("INSERT INTO %s SELECT * REPLACE (%s) FROM (SELECT * FROM %s WHERE %s);",
			name, strings.Join(replacements, ", "), name, p.text(cmd.Where.Span)),
	}
}
