package rules

import (
	"fmt"

	"ddlgate/estimator"
	"ddlgate/parser"
	"ddlgate/schema"
)

// This file compares a column that a local and a Distributed table both have.

// defaultsDiffer is false for two MATERIALIZED columns, since only the local table works that one out.
func defaultsDiffer(a, b *parser.Column) bool {
	return a != nil && b != nil && (a.DefaultKind != b.DefaultKind || a.DefaultKind != "MATERIALIZED" && !a.Default.Equal(b.Default))
}

// unlikeColumn has a message where the Distributed one of two tables gives a column other values than the local one would.
func unlikeColumn(p *pass, local, over *schema.Table, name string) Finding {
	if local.Distributed() {
		local, over = over, local
	}
	stored, passed := local.Column(name), over.Column(name)
	f := Finding{like: likeness{cause: "unlike", subject: name + " in " + over.Name.String()}}
	switch {
	case stored == nil || passed == nil:
		return f
	case differ(stored, passed) && estimator.Convert(stored.Type, passed.Type).Loss != "":
		f.Message = fmt.Sprintf("%s is a %.40s in %s, but a %.40s in %s, which cannot pass on every value",
			name, unlike(stored.Type, passed.Type), local.Name, unlike(passed.Type, stored.Type), over.Name)
	case stored.DefaultKind == "DEFAULT" && passed.Stored() && defaultsDiffer(stored, passed) && !sameZero(stored, passed):
		f.Message = fmt.Sprintf("%s has the default %.40s in %s, which an insert through %s does not get", name, brief(stored.Default.Text), local.Name, over.Name)
	default:
		return f
	}
	t := target{name: nameSQL(over.Name)}
	if p.Statement.Cluster != "" {
		t.cluster = " " + p.File.Text(p.Statement.ClusterSpan)
	}
	f.Advice = []Advice{{"declare it alike in both", t.alter("MODIFY COLUMN " + columnSQL(&parser.Column{Name: name, Type: stored.Type, DefaultKind: stored.DefaultKind, Default: stored.Default}))}}
	return f
}

// sameZero reports whether a default only spells out what the other column gets without one.
func sameZero(stored, passed *parser.Column) bool {
	zero := map[string]bool{"0": true, "''": true, "[]": true, "NULL": true, "false": true, "map()": true}[stored.Default.Text]
	if stored.Type != nil {
		_, nullable := stored.Type.Plain()
		zero = zero && nullable == (stored.Default.Text == "NULL")
	}
	return zero && passed.Default == nil
}

// checkNewPairs compares all columns where a statement makes a Distributed table, or gives its local table's name to another.
func checkNewPairs(p *pass) {
	st := p.Statement
	var named []parser.Name
	if st.Kind == parser.CreateTable && creates(p.Step) {
		named = append(named, p.Target)
	}
	for _, pair := range st.Renames {
		if named = append(named, p.Session.Resolve(pair.To)); st.Kind == parser.Exchange {
			named = append(named, p.Session.Resolve(pair.From))
		}
	}
	for _, name := range named {
		t := orUnknown(p.After.Table(name))
		for _, twin := range twinsIn(p.After, t) {
			end := p.endOf(p.steps)
			own, other := end.Table(name), end.Table(twin.Name)
			if own == nil || other == nil || own.ID != t.ID || other.ID != twin.ID {
				continue
			}
			for _, c := range t.AllColumns() {
				if f := unlikeColumn(p, own, other, c.Name); f.Message != "" && unlikeColumn(p, t, twin, c.Name).Message != "" {
					f.Span = p.mainSpan()
					p.report(f)
				}
			}
		}
	}
}
