package rules

import (
	"fmt"
	"slices"
	"strings"

	"ddlgate/estimator"
	"ddlgate/internal/amount"
	"ddlgate/parser"
)

var lossyConversion = &Rule{
	ID: "lossy-conversion", Group: Correctness, Severity: Warning,
	Summary: "A type change that can fail or lose values, or a value that its column does not hold",
	Problem: `A narrower number wraps silently. A string that does not parse is worse: the mutation fails for ever, later ones stick behind
it, and the column cannot be read. Nullable to plain, and a removed enum member, are the same kind of risk; from 25.9, a DEFAULT in the
command replaces the NULLs, which counts only where a TTL reads the column. A default that reads another column makes that mutation fail for ever, which is an error. The server
refuses a renumbered member, unless a new one takes its number, and with that its rows. Any pair of types that is not known
to keep every value counts. ` + "`plan`" + ` counts the values that would fail or change, and those of an UPDATE, a copy or a MATERIALIZE COLUMN that wrap around in their integer or time column, or parse as NULL, where it can evaluate them.
A type for which a SummingMergeTree starts or stops adding up the column counts too, and so do a column whose default is a wider number or a sum or a product of such, or for 8 and 16 bits a quotient, and an UPDATE whose value has a finer fraction than its column, or may be a NULL that it cannot hold.
So does a constant that its integer, Decimal or date column does not hold, in an UPDATE, a DEFAULT, a SELECT or a row of VALUES. Outside VALUES, 19.99 is a Float64, which a Decimal(9, 2) stores as 19.98.
With a server, a FixedString that has the length of a binary id counts where it becomes a String, which drops the zero bytes at its end.

A new time zone changes no value, but counts where a key computes something from the column. A DateTime64 with fewer digits does only what its type says, and ` + "`column-rewrite`" + ` mentions that.`,
	Given: eventsTable,
	Bad:   "ALTER TABLE events MODIFY COLUMN status UInt16;",
	Good:  "ALTER TABLE events ADD COLUMN status_code UInt16 DEFAULT toUInt16OrZero(status);",
	check: func(p *pass) {
		for c := range p.changes(estimator.ConvertColumn) {
			checkExpiringNulls(p, c)
			checkComputedNulls(p, c)
			if conversion := c.Conversion; conversion.Loss != "" && !p.Empty() && !defaultsNulls(p, c) && !dropsDigits(conversion) {
				p.report(judgeLossy(p, c))
			}
		}
		for _, cmd := range p.Statement.Commands {
			if cmd.Op == parser.OpModifyColumn {
				checkZone(p, cmd)
				checkTrimmed(p, cmd)
				checkSummed(p, cmd)
			}
			if cmd.Column != nil && cmd.Column.Default != nil {
				checkNarrowDefault(p, cmd.Span, p.Result.Column(cmd.Column.Name), cmd.Column.Default)
			}
			checkCutFractions(p, cmd)
			checkAssignedNulls(p, cmd)
		}
		if d := p.Statement.Definition; d != nil {
			for _, c := range d.Columns {
				if c.Default != nil {
					checkNarrowDefault(p, p.Statement.TargetSpan, c, c.Default)
				}
			}
		}
		checkWrapped(p)
		checkConstants(p)
	},
}

func judgeLossy(p *pass, c *estimator.Change) Finding {
	from, to, loss := c.Conversion.From, c.Conversion.To, c.Conversion.Loss
	advice := []Advice{p.checkValues(c.Command, c.LostValues(p.Table))}
	counted := func(count estimator.Count) bool {
		return count.Command == c.Command && count.Counted > 0 && !count.Fails
	}
	for _, e := range p.tables() {
		if at := slices.IndexFunc(e.Rounded, counted); at >= 0 {
			loss += "; it changes the value in " + amount.Rows(e.Rounded[at].Counted, e.Rounded[at].Of)
		}
		// They are counted already, and the same advice is printed once.
		if at := slices.IndexFunc(e.Unconvertible, counted); at >= 0 {
			advice = judgeUnconvertible(p, e.Unconvertible[at]).Advice
		}
	}
	return Finding{
		Span: c.Command.Span, Advice: advice, like: likeness{cause: loss, subject: c.Columns[0] + " in " + p.Target.String()},
		Message: fmt.Sprintf("in converting %s from %.60s to %.60s, %s", c.Columns[0], unlike(from, to), unlike(to, from), loss),
	}
}

const (
	trimMessage = "as a String, %s loses the zero bytes at its end, which changes a binary value"
	trimAdvice  = "for text, that is only its padding; keep an id or a hash as a FixedString, or store its hex()"
)

// trims reports whether a column that has the length of a binary id becomes a String, and so loses the zero bytes at its end.
func trims(old, next *parser.Column) bool {
	if old == nil || next == nil || old.Type == nil || next.Type == nil {
		return false
	}
	from, _ := old.Type.Plain()
	to, _ := next.Type.Plain()
	return from.Name == "FixedString" && to.Name == "String" && len(from.Args) == 1 && slices.Contains(strings.Fields("4 8 12 16 20 28 32 48 64"), from.Args[0].Name)
}

func checkTrimmed(p *pass, cmd *parser.Command) {
	if trims(p.Table.Column(cmd.Name), cmd.Column) && p.costly() && !p.Table.Distributed() && p.firstStep() {
		column := parser.QuoteName(cmd.Name)
		p.report(Finding{
			Span: cmd.Span, slight: true, Message: fmt.Sprintf(trimMessage, cmd.Name),
			Advice: []Advice{{trimAdvice + "; this counts the values that get shorter", p.countRows(fmt.Sprintf("length(CAST(%s, 'Nullable(String)')) < length(%[1]s)", column))}},
			like:   likeness{cause: "trimmed", subject: cmd.Name + " in " + p.Target.String()},
		})
	}
}

// checkSummed finds a new type under which merges work out a column in another way.
func checkSummed(p *pass, cmd *parser.Command) {
	old, next := p.Table.Column(cmd.Name), p.Result.Column(cmd.Name)
	if old == nil || next == nil || old.Type == nil || !next.Stored() {
		return
	}
	was, is := totalledBy(p.Table, old), totalledBy(p.Result, next)
	f := Finding{Span: cmd.Span, Advice: []Advice{{Text: "keep its type, or add a column of the new one"}}}
	switch {
	case was == is:
		return
	case is == "" && was == "sum":
		f.Message = fmt.Sprintf("as %.60s, %s is no longer summed when %s merges rows", next.Type, cmd.Name, p.Target)
	case was == "" && is == "sum":
		f.Message, f.Advice[0].Text = fmt.Sprintf("as %.60s, %s is summed when %s merges rows", next.Type, cmd.Name, p.Target), "keep its type, and convert it in queries"
	case was == "" || was == "any":
		return // any one value was kept, so none is lost
	default:
		f.Message = fmt.Sprintf("as %.60s, %s is no longer worked out with %s when %s merges rows", next.Type, cmd.Name, was, p.Target)
	}
	p.report(f)
}

// checkZone finds a new time zone for a column from which a key computes days or months.
func checkZone(p *pass, cmd *parser.Command) {
	old := p.Table.Column(cmd.Name)
	if old == nil || old.Type == nil || cmd.Column.Type == nil || zoneOf(old.Type) == zoneOf(cmd.Column.Type) || !p.costly() {
		return
	}
	for _, member := range slices.Concat(p.Table.PartitionBy.Members(), p.Table.OrderBy.Members()) {
		if member.Kind != parser.Ident && member.Reads(cmd.Name) {
			p.report(Finding{
				Span:    cmd.Span,
				Message: fmt.Sprintf("in another time zone, %.60s gives other values, but the stored rows of %s keep their partitions and their order", brief(member.Text), p.Target),
				Advice:  []Advice{{Text: "keep the column's time zone, and name the other one in queries"}},
			})
			return
		}
	}
}

// zoneOf returns the time zone that a type names. Most servers run in UTC, so that counts as none.
func zoneOf(t *parser.Type) string {
	plain, _ := t.Plain()
	_, zone, _ := strings.Cut(plain.String(), "'")
	if !strings.HasPrefix(plain.Name, "DateTime") || strings.Contains(zone, "UTC") {
		return ""
	}
	return zone
}

// dropsDigits reports whether all that a time loses is the end of its fraction of a second.
func dropsDigits(c estimator.Conversion) bool {
	to, _ := c.To.Plain()
	return c.Rounds() && to.Name == "DateTime64"
}

// checkValues has the user find the values that would not survive. Without a predicate for them, a cast fails on the first.
func (p *pass) checkValues(cmd *parser.Command, where string) Advice {
	if where == "" {
		return Advice{"first see that this does not fail",
			fmt.Sprintf("SELECT CAST(%s AS %s) FROM %s FORMAT Null;", parser.QuoteName(cmd.Name), cmd.Column.Type, p.everyRow(p.Table).of(p.target().name))}
	}
	return Advice{"first count the values that would not survive", fmt.Sprintf("SELECT count() FROM %s WHERE %s;", p.valuesOf(cmd.Name), where)}
}

// valuesOf reads a column of the target on every shard, as its merges will add it up.
func (p *pass) valuesOf(column string) string {
	from := p.everyRow(p.Table).of(p.target().name)
	if estimator.AddsUp(p.Table, column) {
		from += " FINAL"
	}
	return from
}
