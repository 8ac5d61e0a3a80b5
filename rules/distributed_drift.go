package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"ddlgate/parser"
	"ddlgate/schema"
)

var distributedDrift = &Rule{
	ID: "distributed-drift", Group: Correctness, Severity: Warning, looksAhead: true,
	Summary: "A change to only one of a local and a Distributed table, or in the wrong order",
	Problem: `The two tables have separate definitions. While the Distributed table has a column that the local one lacks, queries and
inserts through it fail; while it lacks one, that column cannot be reached. So add to the local table first, and drop from
the Distributed table first. The other half may come in a later file of the same run. Without ON CLUSTER, a column that the very next
statement adds to the local table is missing only for a moment, and ` + "`lint`" + ` leaves that to ` + "`plan`" + `.

A column must also have one type and one default in both. An insert through the Distributed table converts each value to its type there, and
fills a missing one by its default there. Where the run creates one of the two tables, or swaps another in, this compares all their columns, and reports
those whose values would change.

A Distributed table knows its local table by name. This also fires where that table is renamed, dropped or detached, unless the
run gives the name to another table, or drops or replaces the Distributed one.

A Buffer table knows its table and its columns by name too. This fires where one of them is renamed, or the table dropped, since the Buffer table then discards values with no error.`,
	Given: distributedPair,
	Bad:   "ALTER TABLE shop.events ON CLUSTER main ADD COLUMN city String;",
	Good: `ALTER TABLE shop.events ON CLUSTER main ADD COLUMN city String;
ALTER TABLE shop.events_all ON CLUSTER main ADD COLUMN city String;`,
	check: checkDistributedDrift,
}

func checkDistributedDrift(p *pass) {
	checkBuffers(p)
	if p.Statement.Kind != parser.AlterTable {
		checkLocalTableGone(p)
		checkNewPairs(p)
		return
	}
	for _, twin := range twins(p) {
		end := p.endOf(p.steps)
		own, other := end.Table(p.Table.Name), end.Table(twin.Name)
		if own == nil || other == nil || !twin.ColumnsKnown || !other.ColumnsKnown {
			continue
		}
		var found []Finding
		var missing []string
		for _, cmd := range p.Statement.Commands {
			if f, ok := drift(p, cmd, twin, own, other); ok {
				if found = append(found, f); f.Advice == nil {
					missing = append(missing, mirrored(p, cmd))
				}
			}
		}
		if missing != nil {
			t := p.target()
			t.name = nameSQL(twin.Name)
			// The statement itself is told to take that clause.
			if made := p.Table.Created; t.cluster == "" && made != nil && made.Cluster != "" && p.Session.EachHost == "" && !p.InReplicatedDatabase() {
				t.cluster = clusterClause(made)
			}
			text := "change both"
			if slices.ContainsFunc(p.Statement.Commands, func(c *parser.Command) bool { return c.Op == parser.OpAddColumn || c.Op == parser.OpDropColumn }) {
				text += ": add to the local table first, and drop from the Distributed table first"
			}
			found[0].Advice = append(found[0].Advice, Advice{text, t.alter(strings.Join(missing, ", "))})
		}
		if found != nil {
			p.report(found[0])
		}
	}
}

// checkLocalTableGone finds a Distributed table that the run leaves over a name which this statement frees.
func checkLocalTableGone(p *pass) {
	st := p.Statement
	var names []parser.Name
	switch st.Kind {
	case parser.DropTable, parser.Detach:
		names = append([]parser.Name{st.Target}, st.Others...)
	case parser.RenameTable:
		for _, pair := range st.Renames {
			names = append(names, pair.From)
		}
	}
	for _, name := range names {
		name = p.Session.Resolve(name)
		if name.Table == "" || p.Before.Dropped(name) != nil || len(p.Before.Writers(name)) == 0 {
			continue
		}
		end := p.endOf(p.steps)
		if local := end.Table(name); local != nil && !local.Detached {
			continue
		}
		for _, t := range end.Writers(name) {
			if t.Distributed() && !t.Detached {
				p.report(Finding{
					Span:    st.TargetSpan,
					like:    likeness{cause: "gone", subject: t.Name.String()},
					Message: fmt.Sprintf("the Distributed table %s still points at %s, so its queries and inserts fail after this", t.Name, name),
					Advice:  []Advice{{Text: "in the same run, drop " + t.Name.String() + ", or replace it by one over the table that has the rows"}},
				})
				return
			}
		}
	}
}

// twins returns the local table of a Distributed one, or the Distributed tables of a local one.
func twins(p *pass) []*schema.Table { return twinsIn(p.Before, p.Table) }

func twinsIn(now schema.Snapshot, t *schema.Table) []*schema.Table {
	if t.Distributed() {
		if local := now.Table(t.Target); local != nil && local.Kind == schema.Ordinary {
			return []*schema.Table{local}
		}
		return nil
	}
	return slices.DeleteFunc(now.Writers(t.Name), func(writer *schema.Table) bool { return !writer.Distributed() })
}

// drift compares a column in the twin as it is now, and in both tables as the run leaves them.
// A change that the twin lacks comes without advice.
func drift(p *pass, cmd *parser.Command, twin, own, other *schema.Table) (Finding, bool) {
	f := Finding{Span: cmd.Span}
	mine, theirs := columnOrGroup(own, cmd.Name), columnOrGroup(other, cmd.Name)
	adds, drops := cmd.Op == parser.OpAddColumn, cmd.Op == parser.OpDropColumn
	var unlike Finding
	if arrives := cmp.Or(cmd.NewName, cmd.Name); (adds || cmd.Op == parser.OpRenameColumn) && twin.Column(arrives) != nil {
		unlike = unlikeColumn(p, own, other, arrives)
	}
	switch {
	case adds && mine != nil && theirs == nil,
		(drops || cmd.Op == parser.OpRenameColumn) && mine == nil && theirs != nil && columnOrGroup(p.Table, cmd.Name) != nil,
		cmd.Op == parser.OpModifyColumn && cmd.Column.Type != nil && differ(mine, theirs):
		f.Message = fmt.Sprintf("the column %s changes in %s, but not in %s", cmd.Name, p.Target, twin.Name)
		if f.like.cause = "one of two"; cmd.Op == parser.OpModifyColumn && p.Table.Distributed() && !lossless(theirs.Type, mine.Type) {
			f.Message += ", so an insert through it may lose values"
		}
	case cmd.Op == parser.OpModifyColumn && (cmd.Column.Default != nil || cmd.Remove != "") && defaultsDiffer(mine, theirs) && defaultsDiffer(mine, p.Table.Column(cmd.Name)):
		f.Message = fmt.Sprintf("the default of the column %s changes in %s, but not in %s", cmd.Name, p.Target, twin.Name)
		f.like.cause = "one default"
	case unlike.Message != "":
		f = unlike
		f.Span = cmd.Span
	case other.ID != twin.ID:
		return f, false
	case adds && p.Table.Distributed() && theirs != nil && columnOrGroup(twin, cmd.Name) == nil:
		f.Message = fmt.Sprintf("%s gets the column %s before %s has it, and inserts fail in between", p.Target, cmd.Name, twin.Name)
		f.like.cause = "added early"
		f.slight = p.Statement.Cluster == "" && p.nextAdds(twin)
		f.Advice = []Advice{{Text: "add it to the local table first"}}
	case drops && twin.Distributed() && theirs == nil && columnOrGroup(twin, cmd.Name) != nil:
		f.Message = fmt.Sprintf("%s loses the column %s while %s still has it, so inserts and SELECT * fail in between", p.Target, cmd.Name, twin.Name)
		f.like.cause = "dropped early"
		f.Advice = []Advice{{Text: "drop it from the Distributed table first"}}
	default:
		return f, false
	}
	return f, true
}

// nextAdds reports whether the next statement of the file gives the local table every column that this one adds, with no queue between.
func (p *pass) nextAdds(local *schema.Table) bool {
	if p.index+1 == len(p.steps) {
		return false
	}
	next := p.steps[p.index+1]
	return next.File == p.File && sameTrack(p.Step, next) && next.Table.ID == local.ID && next.Statement.Cluster == "" && !next.Effect.Mutation &&
		!slices.ContainsFunc(p.Statement.Commands, func(cmd *parser.Command) bool {
			return cmd.Op != parser.OpAddColumn || next.Result.Column(cmd.Name) == nil
		})
}

// columnOrGroup returns the column of that name, or the first array of such a Nested group.
func columnOrGroup(t *schema.Table, name string) *parser.Column {
	if c := t.Column(name); c != nil {
		return c
	}
	if group := t.ColumnsWithin(name); len(group) > 0 {
		return group[0]
	}
	return nil
}

func differ(a, b *parser.Column) bool {
	return a != nil && b != nil && a.Type != nil && b.Type != nil && a.Type.String() != b.Type.String()
}

// mirrored leaves out a TTL, which a Distributed table cannot have.
func mirrored(p *pass, cmd *parser.Command) string {
	if c := cmd.Column; c != nil && c.TTL != nil && c.Type != nil {
		verb := "MODIFY"
		if cmd.Op == parser.OpAddColumn {
			verb = "ADD"
		}
		return fmt.Sprintf("%s COLUMN %s %s", verb, parser.QuoteName(c.Name), c.Type)
	}
	return p.text(cmd.Span)
}
