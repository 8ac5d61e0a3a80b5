package rules

import (
	"fmt"
	"slices"
	"strings"

	"ddlgate/estimator"
	"ddlgate/parser"
)

var keyColumnChange = &Rule{
	ID: "key-column-change", Group: Correctness, Severity: Error,
	Summary: "A change of a key column, or of the sorting key, that the server refuses",
	Problem: `Parts are sorted and partitioned by their keys, so the server refuses to update, drop, rename or convert a key column. The
same holds for an engine's sign, version and is_deleted columns, though a version may widen and is_deleted be updated. The sorting key can only gain
columns that the same ALTER adds, without a default. Anything else takes a new table.

The advice reads a table that merges with FINAL, and says what the copy then lacks. An UPDATE needs no new table if its values read
nothing that it changes: the rows are inserted anew, and the old ones deleted. Where rows merge, it must then read and set only columns of the sorting key.`,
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
			refuse(cmd, fmt.Sprintf("%s %s, which is %s of %s", verb, cmd.Name, keyRole(p, cmd.Name), p.Target), copyInstead(p, cmd))
		}
		if key := p.Table.Key(cmd.Name); cmd.Op == parser.OpModifyColumn && cmd.Column.TTL != nil && key != "" {
			refuse(cmd, fmt.Sprintf("give a TTL to %s, which is in the %s of %s", cmd.Name, key, p.Target), Advice{Text: "expire whole rows instead, with a TTL on the table"})
		}
		for _, a := range cmd.Assignments {
			if role := updatedRole(p, a.Column); role != "" {
				refuse(cmd, fmt.Sprintf("update %s, which is %s of %s", a.Column, role, p.Target), copyInstead(p, cmd))
			}
		}
		if cmd.Op == parser.OpModifyOrderBy {
			if reason := sortingKeyFault(p, cmd.Key.Members()); reason != "" {
				refuse(cmd, fmt.Sprintf("give %s this sorting key: %s", p.Target, reason), copyInstead(p, cmd))
			}
		}
	}
	for c := range p.changes(estimator.ConvertColumn) {
		if role := conversionRole(p, c); role != "" {
			refuse(c.Command, fmt.Sprintf("convert %s, which is %s of %s", c.Columns[0], role, p.Target), copyInstead(p, c.Command))
		}
	}
}

var keyVerbs = map[parser.Op]string{parser.OpDropColumn: "drop", parser.OpClearColumn: "clear", parser.OpRenameColumn: "rename"}

// touchesKey reports whether a command updates, drops, clears or renames a column that the server guards.
func touchesKey(p *pass, cmd *parser.Command) bool {
	return keyVerbs[cmd.Op] != "" && keyRole(p, cmd.Name) != "" || slices.ContainsFunc(cmd.Assignments, func(a parser.Assignment) bool { return updatedRole(p, a.Column) != "" })
}

func keyRole(p *pass, column string) string {
	if key := p.Table.Key(column); key != "" {
		return "in the " + key
	}
	return engineRole(p.Table.Engine, column)
}

const (
	signRole    = "the sign column"
	versionRole = "the version column"
	deletedRole = "the is_deleted column"
)

func engineRole(engine parser.Engine, column string) string {
	var roles []string
	switch {
	case strings.HasSuffix(engine.Name, "ReplacingMergeTree"):
		roles = []string{versionRole, deletedRole}
	case strings.HasSuffix(engine.Name, "CollapsingMergeTree"):
		roles = []string{signRole, versionRole}
	}
	args := slices.DeleteFunc(slices.Clone(engine.Args), func(arg *parser.Expr) bool { return arg.Kind != parser.Ident })
	if at := slices.IndexFunc(args, func(arg *parser.Expr) bool { return arg.Name == column }); at >= 0 && at < len(roles) {
		return roles[at]
	}
	return ""
}

func updatedRole(p *pass, column string) string {
	if role := keyRole(p, column); role != "" && role != deletedRole {
		return role
	}
	for _, c := range p.Table.ColumnsReading(column) {
		if c.DefaultKind == "MATERIALIZED" && c.Default.Reads(column) && p.Table.Key(c.Name) != "" {
			return fmt.Sprintf("the source of %s in the %s", c.Name, p.Table.Key(c.Name))
		}
	}
	return ""
}

// conversionRole returns the column's role where that makes the server refuse the conversion, or "".
func conversionRole(p *pass, c *estimator.Change) string {
	column, from, to := c.Columns[0], c.Conversion.From, c.Conversion.To
	role := keyRole(p, column)
	if role == "" || from == nil || role == versionRole && widens(from, to) {
		return ""
	}
	// LowCardinality leaves the order of the values alone, so it may come and go where the key is the bare column.
	plain := func(t *parser.Type) *parser.Type {
		if t.Name == "LowCardinality" && len(t.Args) == 1 {
			return t.Args[0]
		}
		return t
	}
	inExpression := slices.ContainsFunc(slices.Concat(p.Table.PartitionBy.Members(), p.Table.OrderBy.Members()),
		func(member *parser.Expr) bool { return member.Kind != parser.Ident && member.Reads(column) })
	if p.Table.Key(column) != "" && !inExpression && !estimator.Convert(plain(from), plain(to)).Rewrites {
		return ""
	}
	return role
}

// widens reports whether a type grows within its own family, as UInt32 to UInt64 does.
func widens(from, to *parser.Type) bool {
	family := func(t *parser.Type) string { return strings.TrimRight(t.Name, "0123456789") }
	return from.Name == to.Name || strings.HasSuffix(family(from), "Int") && family(from) == family(to) && estimator.Convert(from, to).Loss == ""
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
