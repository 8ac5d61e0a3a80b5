package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"ddlgate/estimator"
	"ddlgate/parser"
	"ddlgate/schema"
)

var columnRewrite = &Rule{
	ID: "column-rewrite", Group: Cost, Severity: Warning, bySize: true,
	Summary: "A type change that rewrites the column",
	Problem: `The column is converted in every part, and the ALTER waits until that ends. Only a few changes need no rewrite: more or
renamed enum members, Enum8 to Int8, Enum16 to Int16, Date and UInt16, DateTime and UInt32, another time zone, and
other levels in the state of a quantile. Adding Nullable or
LowCardinality does need one.`,
	Given: eventsTable,
	Bad:   "ALTER TABLE events MODIFY COLUMN hits UInt64;",
	Good: `ALTER TABLE events ADD COLUMN hits_new UInt64 DEFAULT hits;
ALTER TABLE events MATERIALIZE COLUMN hits_new IN PARTITION ID '202601';`,
	check: func(p *pass) {
		for c := range p.changes(estimator.ConvertColumn) {
			if p.costly() && conversionRole(p, c) == "" {
				p.report(judgeRewrite(p, c))
			}
		}
	},
}

func judgeRewrite(p *pass, c *estimator.Change) Finding {
	name, t := c.Columns[0], p.target()
	f := Finding{Span: c.Command.Span, Message: fmt.Sprintf("this rewrites the column %s in all of %s%s", name, p.Target, p.andHolds()), like: p.likeCost(p.Table)}
	if c.Conversion.From == nil {
		f.Message = fmt.Sprintf("the old type of %s is unknown; unless it is only restated, %s", name, f.Message)
	}
	if dropsDigits(c.Conversion) {
		f.Message += "; the stored times lose their last digits"
	}
	f.like.cause, f.like.subject = fmt.Sprint(c.Conversion.From == nil, dropsDigits(c.Conversion), p.andHolds()), name+" in "+p.Target.String()
	if e := p.Estimate; e != nil && e.Total != nil && e.Total.TableRows == 0 && e.Precision == estimator.Exact {
		f.Advice = []Advice{{Text: "run it as it is, while the table is empty"}}
		return f
	}
	var once string
	if c.Conversion.Loss != "" {
		once = "once no value would be lost, "
	}
	if obstacle := swapObstacle(p, c); obstacle != "" {
		f.Advice = []Advice{{Text: "a new column cannot take its place, since " + obstacle + "; " + once + "run it at a quiet time, if the cost that `ddlgate plan` gives allows"}}
		return f
	}
	fails := func(count estimator.Count) bool { return count.Command == c.Command && count.Rows > 0 && !count.Nulled }
	if mostlyCompact(p.Estimate, nil) && !slices.ContainsFunc(p.Estimate.Unconvertible, fails) {
		f.Advice = []Advice{{Text: once + "run it as it is: the parts are compact, so each step of swapping in a new column would write as much again"}}
		return f
	}
	f.Advice, f.Steps = swapColumn(p, c, t), 2
	return f
}

// swapColumn puts a column of the new type in the place of the old one, with all else that the old one declares.
func swapColumn(p *pass, c *estimator.Change, t target) []Advice {
	name, declared := c.Columns[0], c.Command.Column
	column, next, former := parser.QuoteName(name), parser.QuoteName(name+"_new"), parser.QuoteName(name+"_old")
	old := cmp.Or(p.Table.Column(name), &parser.Column{})
	fallback := ""
	if declared.Default != nil {
		fallback = declared.Default.Text
	}
	converted := safelyConverted(column, c.Conversion.From, c.Conversion.To, fallback)
	// An UPDATE of the old column does not reach the new one. In a tuple, NULL and NaN have a text too.
	check := func(copied, original, message string) string {
		return fmt.Sprintf("SELECT throwIf(count() > 0, %s) FROM %s WHERE toString(tuple(%s)) != toString(tuple(CAST(%s, %s)));",
			parser.QuoteString(message), p.everyHost(t).of(t.name), copied, safelyConverted(original, c.Conversion.From, c.Conversion.To, fallback), parser.QuoteString(c.Conversion.To.String()))
	}
	swap, kept := guardValues(p, c, t)
	swap = append(swap,
		check(next, column, name+" has changed: UPDATE "+name+"_new to match it"),
		t.alter("MODIFY COLUMN "+next+" REMOVE DEFAULT"),
		t.alter("RENAME COLUMN "+column+" TO "+former),
		t.alter("RENAME COLUMN "+next+" TO "+column),
	)
	if old.Default != nil && declared.Default == nil {
		swap = append(swap, t.alter(fmt.Sprintf("MODIFY COLUMN %s %s %s", column, old.DefaultKind, carriedDefault(old, c))))
	}
	// With the type in place, the original command only sets the rest of what it says.
	if declared.Default != nil || declared.Tuned || c.Command.First || c.Command.After != "" {
		swap = append(swap, t.alter(p.text(c.Command.Span)))
	}
	swap = append(swap, check(column, former, "rows were written during the swap: compare "+name+" with "+name+"_old"))
	if kept {
		swap = append(swap, "-- ddlgate:ignore data-loss "+column+" has its values")
	}
	swap = append(swap, t.alter("DROP COLUMN "+former))
	for _, twin := range twins(p) {
		passed := twin.Column(name)
		if passed == nil {
			continue
		}
		change := mirrored(p, c.Command)
		if passed.Default != nil && declared.Default == nil && carriedDefault(passed, c) != passed.Default.Text {
			change = fmt.Sprintf("MODIFY COLUMN %s %s %s %s", column, c.Conversion.To, passed.DefaultKind, carriedDefault(passed, c))
		}
		swap = append(swap, target{nameSQL(twin.Name), t.cluster}.alter(change))
	}
	add := t.alter("ADD COLUMN " + columnSQL(&parser.Column{
		Name: name + "_new", Type: c.Conversion.To, Codec: cmp.Or(declared.Codec, old.Codec), Comment: cmp.Or(declared.Comment, old.Comment),
		DefaultKind: "DEFAULT", Default: &parser.Expr{Text: converted},
	}) + " AFTER " + column)
	if len(twins(p)) > 0 {
		add = lines("-- ddlgate:ignore distributed-drift only the swap needs this column", add)
	}
	fill := Advice{
		"add a column of the new type, and fill it with --param_id for each id that this lists",
		lines(add, p.listPartitions(t, nil), t.alter("MATERIALIZE COLUMN "+next+" IN "+partitionParameter)),
	}
	if p.unpartitioned() {
		fill = Advice{"add a column of the new type, and fill it in the background", lines(add, t.alter("MATERIALIZE COLUMN "+next))}
	}
	if c.Conversion.Loss != "" {
		instead, others := cmp.Or(fallback, "a default"), "any other changes as in the ALTER"
		if to, _ := c.Conversion.To.Plain(); to.IsEnum() && len(to.Args) > 0 {
			instead, others = to.Args[0].Name, "a name that the new type has is kept"
		}
		fill.Text += "; a value at which the ALTER would fail becomes " + instead + ", and " + others
	}
	last := "in a later migration, with inserts and updates paused, swap the two; until then, an INSERT without a column list must give the new column too"
	if len(p.Before.Readers(p.Table.Name)) > 0 {
		last += "; the views get the new type just as by the ALTER"
	}
	if !p.Table.Defined {
		last += ". Do so only if no TTL, index, constraint, view or other column reads " + name + ", and restate its default, codec and comment"
	}
	return []Advice{fill, {last + p.oneOfSeveral(), lines(swap...)}}
}

// carriedDefault gives a column's old default a form that the new type is sure to take.
func carriedDefault(old *parser.Column, c *estimator.Change) string {
	to, _ := c.Conversion.To.Plain()
	_, err := strconv.ParseUint(old.Default.Name, 10, 64)
	if err == nil && classOf(to) == numberClass || to.IsEnum() && slices.ContainsFunc(to.Args, func(member *parser.Type) bool { return member.Name == old.Default.Text }) {
		return old.Default.Text
	}
	return safelyConverted(old.Default.Text, c.Conversion.From, c.Conversion.To, "")
}

// guardValues stops the swap at a value that the new type does not keep, since the old column holds its last copy.
// kept is false where no query can tell.
func guardValues(p *pass, c *estimator.Change, t target) (guard []string, kept bool) {
	if c.Conversion.Loss == "" || defaultsNulls(p, c) || dropsDigits(c.Conversion) {
		return nil, !trims(p.Table.Column(c.Columns[0]), c.Command.Column)
	}
	where := c.LostValues(p.Table)
	// The new column takes a member by its name, where the ALTER would take its number.
	from, _ := c.Conversion.From.Plain()
	if to, _ := c.Conversion.To.Plain(); from.IsEnum() && to.IsEnum() {
		olds, _ := survivors(from, to)
		where = fmt.Sprintf("ifNull(NOT has([%s], toString(%s)), %t)", strings.Join(olds, ", "), parser.QuoteName(c.Columns[0]), c.Conversion.To == to)
	}
	if where == "" {
		return nil, false
	}
	message := "the new type does not keep every " + c.Columns[0] + ": UPDATE those rows, or leave out this check to give their values up"
	return []string{fmt.Sprintf("SELECT throwIf(count() > 0, %s) FROM %s WHERE %s;", parser.QuoteString(message), p.everyHost(t).of(t.name), where)}, true
}

// swapObstacle says why a new column must not be swapped in, or "". What reads the old one would follow it through
// the RENAME, and then meet only defaults: a TTL would delete every new row.
func swapObstacle(p *pass, c *estimator.Change) string {
	name, t := c.Columns[0], p.Table
	reads := func(e *parser.Expr) bool { return e.Reads(name) }
	switch {
	case !castable(c.Conversion.From, c.Conversion.To):
		return "a value that does not convert would fail inserts"
	case nullKeeps(t, c.Command.Column):
		return nullKeepsText
	case slices.ContainsFunc(t.TTL, func(r parser.TTLRule) bool {
		return reads(r.Expr) || reads(r.Where) || strings.Contains(r.Detail, name)
	}):
		return "the TTL reads it"
	case t.Key(name) != "" || slices.ContainsFunc(t.Engine.Args, reads):
		return "a key or the engine names it"
	case t.Column(name) != nil && totalled(t, t.Column(name)):
		return "merges would add up each of the two by itself, and the old one may overflow meanwhile"
	case t.IndexesReading(name) != nil:
		return "an index reads it"
	case slices.ContainsFunc(t.AllProjections(), func(p *parser.Projection) bool {
		return p.Query == nil || p.Query.SelectsAll() || p.Query.Mentions(name)
	}):
		return "a projection reads it"
	case t.ColumnsReading(name) != nil || t.Column(name) != nil && t.Column(name).TTL != nil:
		return "another column reads it, or it has a TTL"
	case c.Command.Column.TTL != nil || t.Column(name) != nil && t.Column(name).Tuned:
		return "it has a TTL, statistics or settings"
	case t.ConstraintsReading(name) != nil:
		return "a constraint reads it"
	case slices.ContainsFunc(p.Before.Readers(t.Name), func(view *schema.Table) bool { return view.Kind == schema.MaterializedView && view.Query.SelectsAll() }):
		return "a materialized view selects all columns"
	}
	return ""
}
