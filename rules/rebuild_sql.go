package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"ddlgate/estimator"
	"ddlgate/internal/lazy"
	"ddlgate/parser"
	"ddlgate/schema"
)

// This file writes the advice for a change that the server refuses to make in place. The rows are then inserted anew.

// copyInstead is the advice for such a command.
func copyInstead(p *pass, cmd *parser.Command) Advice {
	other := func(c *parser.Command) bool {
		return c != cmd && (c.Where != nil || cmd.Where != nil || inPartition(c))
	}
	switch {
	case slices.ContainsFunc(p.Statement.Commands, other):
		return Advice{Text: "give this command an ALTER of its own; ddlgate then shows how to copy the rows"}
	case inPartition(cmd):
		return Advice{Text: "write it as an UPDATE whose WHERE selects the partition; ddlgate then shows how to copy the rows"}
	case p.obstacle() != nil:
		return Advice{Text: fmt.Sprintf("write the value of %.60s into the statement; ddlgate then shows how to copy the rows", brief(p.obstacle().Text))}
	}
	c := copyOf(p, true)
	if c.lost != "" {
		return Advice{Text: "copy the rows into a new table, and give " + c.lost + " its values yourself: its formula reads a column that changes, but would not give the stored values again"}
	}
	// Rows that are inserted into the table itself would run its views again, and can bring no MATERIALIZED value along.
	if moved := copyOf(p, false); cmd.Op == parser.OpUpdate && moved.kept == nil && movesInPlace(p.Table, cmd) && len(p.Before.Views(p.Target)) == 0 {
		return moveAdvice(p, cmd, moved)
	}
	if over := shardedBy(p, cmd); over != nil {
		return Advice{Text: "with inserts paused, copy all rows into a new table, with the new values, through a Distributed table with the sharding key of " + over.Name.String() + readingOf(p.Table, true).differs}
	}
	return rebuildAdvice(p, cmd, c)
}

// rowCopy says which columns an INSERT must give, so that each row is as the statement would leave it.
type rowCopy struct {
	// from and into have their names before the statement and after it.
	from, into []string
	// kept has the MATERIALIZED ones among them, and anew names those that are left to their formula.
	kept []*parser.Column
	anew []string
	// lost names a column for which neither way is right.
	lost string
}

// copyOf leaves to its formula a MATERIALIZED column that the statement means to change, and any other only without carries.
// No definition shows that a formula still gives the stored values: it may have been changed, and what it reads may have been cleared.
func copyOf(p *pass, carries bool) (c rowCopy) {
	t, commands := p.Table, p.Statement.Commands
	next, changed := t.After(commands...), changedColumns(t, commands)
	for _, old := range t.AllColumns() {
		name := old.Name
		at := slices.IndexFunc(commands, func(cmd *parser.Command) bool { return cmd.Name == name && keyVerbs[cmd.Op] != "" })
		if at >= 0 {
			name = commands[at].NewName // none, if it is dropped or cleared
		}
		column := next.Column(name)
		if column == nil || !column.Stored() || !old.Stored() {
			continue
		}
		if column.DefaultKind == "MATERIALIZED" {
			switch repeats := old.DefaultKind == "MATERIALIZED" && !unrepeatable(t, old, nil) && !combined(t, old); {
			case repeats && (!carries || changed[old.Name] || reformulates(commands, old)):
				c.anew = append(c.anew, name)
				continue
			case changed[old.Name]:
				c.lost = name
			}
			c.kept = append(c.kept, column)
		}
		c.from, c.into = append(c.from, old.Name), append(c.into, name)
	}
	return c
}

func reformulates(commands []*parser.Command, old *parser.Column) bool {
	return slices.ContainsFunc(commands, func(cmd *parser.Command) bool {
		return cmd.Op == parser.OpModifyColumn && cmd.Name == old.Name && cmd.Column.Default != nil && !cmd.Column.Default.Equal(old.Default)
	})
}

// changedColumns returns those that commands update or clear, and those that are computed from them.
func changedColumns(t *schema.Table, commands []*parser.Command) map[string]bool {
	changed := map[string]bool{}
	var mark func(name string)
	mark = func(name string) {
		changed[name] = true
		for _, c := range t.AllColumns() {
			if !changed[c.Name] && (c.DefaultKind == "MATERIALIZED" || c.DefaultKind == "ALIAS") && c.Default.Reads(name) {
				mark(c.Name)
			}
		}
	}
	for _, cmd := range commands {
		if cmd.Op == parser.OpClearColumn {
			mark(cmd.Name)
		}
		for _, a := range cmd.Assignments {
			mark(a.Column)
		}
	}
	return changed
}

// insert writes the INSERT, with these values in the place of some columns. They take no alias, which would hide the old value from the others.
func (c rowCopy) insert(p *pass, to, from string, values map[string]string, rest string) string {
	selected := make([]string, len(c.from))
	for i, name := range c.from {
		selected[i] = cmp.Or(values[name], parser.QuoteName(name))
	}
	list := strings.Join(selected, ", ")
	same := slices.Equal(c.from, estimator.InsertedColumns(p.Table)) && slices.Equal(c.into, estimator.InsertedColumns(p.Table.After(p.Statement.Commands...)))
	switch {
	case same && values == nil && (!p.Table.ColumnsKnown || len(list) >= maxAdviceBytes/8):
		return "INSERT INTO " + to + " SELECT * FROM " + from + rest + ";"
	case !p.Table.ColumnsKnown:
		return ""
	}
	return fmt.Sprintf("INSERT INTO %s (%s) SELECT %s FROM %s%s;", to, columnsSQL(c.into), list, from, rest)
}

// differs ends the text of the advice.
func (c rowCopy) differs(t *schema.Table, r reading) string {
	text := r.differs
	if mergesRows(t) {
		text += "; rows that differ now, and are equal in the new key, become one"
	}
	if c.anew != nil {
		text += "; " + listHosts(c.anew) + " will be worked out anew, which changes any stored value that its formula would not give again"
	}
	return text
}

// newValue is the value of an assignment, in the type in which it is stored.
func (p *pass) newValue(a parser.Assignment) string {
	if c := p.Table.Column(a.Column); c != nil && c.Type != nil {
		return "CAST(" + p.text(a.Value.Span) + ", " + parser.QuoteString(c.Type.String()) + ")"
	}
	return p.text(a.Value.Span)
}

// rebuildAdvice moves the target's rows to a table that the user defines.
func rebuildAdvice(p *pass, cmd *parser.Command, c rowCopy) Advice {
	name, next := p.target().name, target{p.nextName(true), p.target().cluster}
	lead := "create " + next.name + " with this change, and the same TTL, indexes and settings; "
	var values map[string]string
	if cmd.Op == parser.OpUpdate {
		lead, values = "create "+next.name+" with the same definition; ", map[string]string{}
		for _, a := range cmd.Assignments {
			values[a.Column] = fmt.Sprintf("if(%s, %s, %s)", p.text(cmd.Where.Span), p.newValue(a), parser.QuoteName(a.Column))
		}
	}
	r, shards := readingOf(p.Table, regroups(p.Table, p.Statement.Commands)), p.everyRow(p.Table)
	copying := p.copyOnShards(c.insert(p, next.name, name, values, r.tail("")), shards)
	exchange, paused := "EXCHANGE TABLES "+name+" AND "+next.name+next.cluster+";", lead+"pause the inserts, copy the rows, and swap the tables"+c.differs(p.Table, r)
	switch {
	case copying == "":
		return Advice{Text: paused + shards.shardsText("")}
	case c.kept != nil:
		// No setting lets cluster() take a MATERIALIZED column, so one whose values must be copied is a DEFAULT column meanwhile.
		declare := func(kind string) string {
			var commands []string
			for _, column := range c.kept {
				commands = append(commands, "MODIFY COLUMN "+parser.QuoteName(column.Name)+" "+kind+" "+column.Default.Text)
			}
			return next.alter(strings.Join(commands, ", "))
		}
		copying = lines(declare("DEFAULT"), copying, declare("MATERIALIZED"))
	// Whoever inserts would go on giving a renamed column its old name.
	case swapsFirst(p, p.Table) && values == nil && slices.Equal(c.from, c.into):
		return Advice{lead + "swap the tables, and then copy the rows; " + untilCopied + c.differs(p.Table, r),
			lines(exchange, p.copyOnShards(c.insert(p, name, next.name, nil, r.tail("")), shards))}
	}
	return Advice{paused, lines(copying, pausedComment, exchange)}
}

// movesInPlace reports whether an UPDATE can be an INSERT and a DELETE on the same table. The DELETE must tell the old rows from the new,
// so no value may depend on one that changes. Where rows merge, all versions must move together, and away from their old key.
func movesInPlace(t *schema.Table, cmd *parser.Command) bool {
	changed := changedColumns(t, []*parser.Command{cmd})
	return !slices.ContainsFunc(t.AllColumns(), func(c *parser.Column) bool {
		assigned := slices.ContainsFunc(cmd.Assignments, func(a parser.Assignment) bool { return a.Column == c.Name })
		read := slices.ContainsFunc(cmd.Assignments, func(a parser.Assignment) bool { return a.Value.Reads(c.Name) })
		return read && changed[c.Name] || mergesRows(t) && !isKeyMember(t, c.Name) && (assigned || read || cmd.Where.Reads(c.Name))
	})
}

// comparableType matches the types in which each value equals itself.
var comparableType = lazy.Regexp(`^(?:LowCardinality\()?(?:U?Int\d|String|FixedString|UUID|Date|Enum|Bool|IPv|Decimal)`)

func moveAdvice(p *pass, cmd *parser.Command, c rowCopy) Advice {
	values := map[string]string{}
	var unequal []string
	for _, a := range cmd.Assignments {
		values[a.Column] = p.newValue(a)
		form := "toString(tuple(%s)) != toString(tuple(%s))"
		if column := p.Table.Column(a.Column); column != nil && column.Type != nil && comparableType().MatchString(column.Type.String()) {
			form = "%s != %s"
		}
		unequal = append(unequal, fmt.Sprintf(form, parser.QuoteName(a.Column), values[a.Column]))
	}
	t, r, shards := p.target(), readingOf(p.Table, false), p.everyRow(p.Table)
	where := " WHERE (" + p.text(cmd.Where.Span) + ") AND (" + strings.Join(unequal, " OR ") + ")"
	text := "with inserts paused, insert the changed rows, and then delete the old ones; queries see both in between" + c.differs(p.Table, r)
	var copying string
	if over := shardedBy(p, cmd); over != nil {
		text += "; the rows go through " + over.Name.String() + ", whose sharding key may send them to another shard"
		copying = p.copyFromShards(c.insert(p, nameSQL(over.Name), t.name, values, r.tail(where)), shards)
	} else {
		copying = p.copyOnShards(c.insert(p, t.name, t.name, values, r.tail(where)), shards)
		text += shards.shardsText(copying)
	}
	if copying == "" {
		return Advice{Text: text}
	}
	// No probe can count the rows of a table into which the same run has inserted.
	ignored, removal := "mass-removal", p.lightweightDelete(t, where)
	if refusesLightweightDelete(p.Table) || !p.config.Server.atLeast(24, 4) {
		ignored, removal = ignored+",delete-mutation", t.alter("DELETE"+where)
	}
	if bounds := p.mainChange().Bounds; !bounds.Partition && !bounds.PrimaryKey {
		text += "; the DELETE reads every part, so it needs --allow unbounded-mutation"
	}
	return Advice{text, lines(copying, "-- ddlgate:ignore "+ignored+" the INSERT has copied these rows", removal)}
}
