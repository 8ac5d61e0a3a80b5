package schema

import (
	"slices"

	"ddlgate/parser"
)

// lookups returns the names in which a view's query looks rows up other than by FROM and JOIN. They may lack their database.
func (t *Table) lookups() []parser.Name {
	if t.Query == nil {
		return nil
	}
	names := slices.Clip(t.Query.Lookups)
	for _, source := range t.Query.Sources {
		if name := Named(source.Function); name.Table != "" {
			names = append(names, name)
		}
	}
	return names
}

// Joiners returns the materialized views that look rows up in the name during each insert into their source: by a JOIN,
// a subquery, IN, dictGet or joinGet, also through a view, a dictionary, or a Distributed, Buffer, Alias or Merge table.
func (v Snapshot) Joiners(name parser.Name) (views []*Table) {
	const mostNames = 64
	names := []parser.Name{name}
	for i := 0; i < len(names) && i < mostNames; i++ {
		is := func(other parser.Name) bool { return SameName(other, names[i]) }
		consulting := slices.DeleteFunc(v.living(nil, v.schema.users[use{names[i].Table, looksUp}]), func(t *Table) bool { return !slices.ContainsFunc(t.lookups(), is) })
		for _, t := range slices.Concat(v.Readers(names[i]), consulting, v.Writers(names[i]), v.Mergers(names[i])) {
			switch {
			case t.Fed() && (slices.Contains(consulting, t) || slices.ContainsFunc(t.Sources[1:], is) && !is(t.Sources[0])):
				if !slices.Contains(views, t) {
					views = append(views, t)
				}
			// A materialized view stands for its target alone.
			case t.Kind == MaterializedView && !is(t.Target), len(names) >= mostNames:
			case !slices.Contains(names, t.Name):
				names = append(names, t.Name)
			}
		}
	}
	return views
}

// HasJoiners is false, in constant time, where no view has ever looked rows up.
func (v Snapshot) HasJoiners() bool { return v.schema.joiners }
