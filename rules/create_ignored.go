package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"ddlgate/estimator"
	"ddlgate/parser"
	"ddlgate/schema"
)

var createIgnored = &Rule{
	ID: "create-ignored", Group: Correctness, Severity: Warning,
	Summary: "IF NOT EXISTS on an object or a column that exists with another definition",
	Problem: `The server looks only at the name. The statement succeeds and changes nothing, so a new installation differs from an old one, where
inserts of the new column then fail. This is quiet where the statement repeats the table's first CREATE, and where later ALTERs
explain the difference. The same holds for ADD COLUMN IF NOT EXISTS, where the column has another type on any host.
Without a server, a column that differs only in LowCardinality does not count there. Without the migration that made a view,
only its target and the names of its columns are compared, since the server rewrites its query.

A table that exists is reported, whatever its definition, where the file goes on to copy another into it and swap the two: it may have old rows.`,
	Given: "CREATE TABLE users (id UInt64) ENGINE = MergeTree ORDER BY id;",
	Bad:   "CREATE TABLE IF NOT EXISTS users (id UInt64, city String) ENGINE = MergeTree ORDER BY id;",
	Good:  "ALTER TABLE users ADD COLUMN IF NOT EXISTS city String;",
	check: checkCreateIgnored,
}

func checkIgnoredColumn(p *pass, cmd *parser.Command) {
	other := func(t *schema.Table) bool {
		have := cmp.Or(t, unknownTable).Column(cmd.Name)
		return have != nil && differ(cmd.Column, have) && (p.config.Live || !sameValues(cmd.Column.Type, have.Type)) &&
			!hasPlaceholder(cmd.Column.Type.String()+have.Type.String())
	}
	t, where := p.Table, ""
	if on := slices.DeleteFunc(p.hosts(), func(h *estimator.Host) bool { return !other(h.Table) }); len(on) > 0 {
		t, where = on[0].Table, " on "+on[0].Address
	}
	names := func(c *parser.Command) bool { return c != cmd && c.Name == cmd.Name }
	if !other(t) || slices.ContainsFunc(p.Statement.Commands, names) {
		return
	}
	for step := range p.later(p.Table) {
		if slices.ContainsFunc(step.Statement.Commands, names) {
			return
		}
	}
	p.report(Finding{
		Span: cmd.Span, Message: fmt.Sprintf("%s has %s as %.60s%s, and this leaves it so", p.Target, cmd.Name, t.Column(cmd.Name).Type, where),
		Advice: []Advice{{Text: "change its type with MODIFY COLUMN, or bring this statement in line with the table"}},
	})
}

// sameValues reports whether two types differ at most in LowCardinality, which only says how values are stored.
func sameValues(a, b *parser.Type) bool {
	plainA, nullableA := a.Plain()
	plainB, nullableB := b.Plain()
	return nullableA == nullableB && plainA.String() == plainB.String()
}

func checkCreateIgnored(p *pass) {
	st := p.Statement
	for _, cmd := range st.Commands {
		if cmd.Op == parser.OpAddColumn && cmd.Guard.Present {
			checkIgnoredColumn(p, cmd)
		}
	}
	if st.Definition == nil || st.Kind == parser.Attach || !st.Guard.Present || st.Partial {
		return
	}
	if !p.Table.Defined {
		checkOtherHosts(p)
	}
	if !p.Table.Defined || p.Result.ID != p.Table.ID || checkLeftover(p) {
		return
	}
	alone := func(st *parser.Statement) *schema.Table {
		return estimator.Replay(schema.New(), &parser.File{Statements: []*parser.Statement{st}}, p.Session).Steps[0].Result
	}
	stated := alone(st)
	if first := p.Table.Created; first != nil && first != st && first.Definition.As == st.Definition.As && difference(stated, alone(first), nil) == "" {
		return
	}
	altered := map[string]bool{}
	for step := range p.later(p.Table) {
		for _, cmd := range step.Statement.Commands {
			altered[cmd.Name], altered[cmd.NewName], altered[string(cmd.Op)] = true, true, true
		}
	}
	if what := difference(stated, p.Table, altered); what != "" {
		p.report(Finding{Span: st.TargetSpan, Message: fmt.Sprintf("%s exists, so this does nothing, although %s", p.Target, what), Advice: []Advice{alterInstead(p, stated)}})
	}
}

// checkOtherHosts finds an object that the connected host lacks, and that another one has otherwise.
func checkOtherHosts(p *pass) {
	for _, h := range p.hosts() {
		if h.Table == nil || !h.Table.Defined {
			continue
		}
		if what := difference(p.Result, h.Table, nil); what != "" {
			p.reportOnce(Finding{
				Span: p.Statement.TargetSpan, Message: fmt.Sprintf("%s exists on %s, so this does nothing there, although %s", p.Target, h.Address, what),
				Advice: []Advice{{Text: "first rename or drop it on that host; `ddlgate drift` shows which hosts have it"}},
			})
		}
	}
}

// checkLeftover finds a table that the file means to make, fill and swap in, and that has rows already.
func checkLeftover(p *pass) bool {
	end := p.endOf(p.script.Steps)
	if !p.costly() || p.inThisFile(cmp.Or(p.Table.Created, &parser.Statement{})) || orUnknown(end.Table(p.Target)).ID == p.Table.ID {
		return false
	}
	for step := range p.later(p.Table) {
		if step.File != p.File || slices.ContainsFunc(step.Effect.Changes, removesRows) {
			break
		}
		if source := step.Sources(); step.Statement.Kind == parser.Insert && len(source) == 1 && orUnknown(end.Table(source[0].Name)).ID == p.Table.ID {
			p.report(Finding{
				Span:    p.Statement.TargetSpan,
				Message: fmt.Sprintf("%s exists, so this does nothing, and the rows that it has go into %s along with the copy", p.Target, source[0].Name),
				Advice:  []Advice{{Text: "give the new table a name that is free"}},
			})
			return true
		}
	}
	return false
}

// difference says how a stated table differs from one that exists, but for the columns and commands in altered.
func difference(stated, t *schema.Table, altered map[string]bool) string {
	sameKey := func(a, b *parser.Expr) bool { return slices.EqualFunc(a.Members(), b.Members(), sameExpr) }
	keys := stated.KeysKnown && t.KeysKnown && stated.MergeTree() && t.MergeTree()
	switch {
	case stated.Kind != t.Kind:
		return "it is another kind of object"
	case stated.Query != nil && stated.Kind != schema.Ordinary:
		return viewDifference(stated, t, altered)
	case stated.Engine.Name != "" && t.Engine.Name != "" && !hasPlaceholder(stated.Engine.Name+t.Engine.Name) && engineFamily(stated.Engine) != engineFamily(t.Engine):
		return "its engine is " + t.Engine.Name + ", not " + stated.Engine.Name
	case keys && !sameKey(stated.PartitionBy, t.PartitionBy):
		return "it has another partition key"
	case keys && !sameKey(stated.OrderBy, t.OrderBy) && !altered[string(parser.OpModifyOrderBy)]:
		return "it has another sorting key"
	case stated.TTL != nil && !altered[string(parser.OpModifyTTL)] && (expiresSooner(stated, t) || expiresSooner(t, stated)):
		return "it has another TTL"
	case !stated.ColumnsKnown || !t.ColumnsKnown:
		return ""
	}
	for _, c := range slices.Concat(stated.AllColumns(), t.AllColumns()) {
		nest, _, _ := strings.Cut(c.Name, ".")
		switch want, have := stated.Column(c.Name), t.Column(c.Name); {
		case altered[c.Name] || altered[nest]:
		case have == nil:
			return "it lacks the column " + c.Name
		case want == nil:
			return "it also has the column " + c.Name
		case differ(want, have) && !hasPlaceholder(want.Type.String()+have.Type.String()):
			return fmt.Sprintf("its %s is %.60s", c.Name, unlike(have.Type, want.Type))
		}
	}
	return ""
}

func expiresSooner(t, than *schema.Table) bool {
	answer, column := estimator.ExpiresSooner(t, than)
	return answer == estimator.Extended && column == ""
}

// sameExpr allows for the server, which gives some functions another spelling.
func sameExpr(a, b *parser.Expr) bool {
	spelling := func(e *parser.Expr) string {
		return strings.TrimPrefix(strings.ToLower(strings.ReplaceAll(e.Name, "_", "")), "to")
	}
	return a.Kind == parser.Unknown || b.Kind == parser.Unknown || spelling(a) == spelling(b) && slices.EqualFunc(a.Args, b.Args, sameExpr)
}

func viewDifference(stated, t *schema.Table, altered map[string]bool) string {
	// Only a query that a migration wrote can be compared word for word: the server reformats its own.
	words := func(q *parser.Query) (list []string) {
		for token := range parser.Tokens(q.Text) {
			if token.Kind != parser.TokenComment {
				list = append(list, strings.ToLower(token.Value()))
			}
		}
		return list
	}
	switch {
	case !schema.SameName(stated.Target, t.Target):
		return "it has another target"
	case altered[string(parser.OpModifyQuery)] || t.Query == nil:
	case t.Created != nil && t.Created.Query != nil && t.Created.Query.Text != stated.Query.Text && slices.Equal(outputs(t.Created.Query), outputs(t.Query)) &&
		!slices.Equal(words(stated.Query), words(t.Created.Query)), !slices.Contains(outputs(stated.Query), "") && !slices.Contains(outputs(t.Query), "") && !slices.Equal(outputs(stated.Query), outputs(t.Query)):
		return "it has another query"
	}
	return ""
}

func outputs(q *parser.Query) (names []string) {
	outline := q.Select()
	if outline == nil {
		return []string{""}
	}
	for _, out := range outline.Outputs {
		names = append(names, out.Name[strings.LastIndexByte(out.Name, '.')+1:])
	}
	return names
}

func alterInstead(p *pass, stated *schema.Table) Advice {
	switch stated.Kind {
	case schema.View:
		return Advice{Text: "use CREATE OR REPLACE VIEW"}
	case schema.Dictionary:
		return Advice{Text: "use CREATE OR REPLACE DICTIONARY"}
	case schema.MaterializedView:
		return Advice{Text: "change the view with ALTER TABLE ... MODIFY QUERY"}
	}
	var adds []string
	for i, c := range stated.AllColumns() {
		if p.Table.Column(c.Name) == nil && p.Table.ColumnsKnown && c.TTL == nil && !c.Tuned {
			place := "FIRST"
			if i > 0 {
				place = "AFTER " + parser.QuoteName(stated.AllColumns()[i-1].Name)
			}
			adds = append(adds, "ADD COLUMN IF NOT EXISTS "+columnSQL(c)+" "+place)
		}
	}
	if adds == nil {
		return Advice{Text: "make the change with ALTER TABLE, or bring this statement in line with the table"}
	}
	return Advice{"add the missing columns with ALTER TABLE; this leaves any other difference", p.target().alter(strings.Join(adds, ", "))}
}
