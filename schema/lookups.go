package schema

import (
	"cmp"
	"iter"
	"slices"

	"ddlgate/parser"
)

// lookups returns the names in which a view or a dictionary looks rows up. The source of a materialized view is none: it sees only the inserted rows of that.
func (t *Table) lookups() (names []parser.Name) {
	if t.Query == nil {
		return nil
	}
	for _, name := range t.Sources {
		if t.Kind != MaterializedView || name != t.Sources[0] {
			names = append(names, name)
		}
	}
	others := slices.Clip(t.Query.Lookups)
	for _, source := range t.Query.Sources {
		others = append(others, Named(source.Function))
	}
	for _, name := range others {
		if name.Database = cmp.Or(name.Database, t.Name.Database); name.Table != "" {
			names = append(names, name)
		}
	}
	return names
}

// Joiners yields the materialized views that look rows up in the name during each insert into their source: by a JOIN,
// a subquery, IN, dictGet or joinGet, also through a view, a dictionary, or a Distributed, Buffer, Alias or Merge table.
// So that a long history stays cheap, it looks only at the newest users of each name. It may yield a view twice.
func (v Snapshot) Joiners(name parser.Name) iter.Seq[*Table] {
	const mostNames, mostUsers = 32, 64
	newest := func(slots []*slot) []*Table { return v.living(nil, slots[max(len(slots)-mostUsers, 0):]) }
	return func(yield func(*Table) bool) {
		names := []parser.Name{name}
		for i := 0; i < len(names) && i < mostNames; i++ {
			is := func(other parser.Name) bool { return SameName(other, names[i]) }
			for _, t := range slices.Concat(newest(v.schema.users[use{names[i].Table, looksUp}]), newest(v.schema.users[use{names[i].Table, writes}]), newest(v.schema.mergers)) {
				consults := slices.ContainsFunc(t.lookups(), is)
				if consults && t.Fed() && !yield(t) {
					return
				}
				// A materialized view stands for its target alone.
				if (consults && t.Kind != MaterializedView || is(t.Target) || t.Merges(names[i])) && len(names) < mostNames && !slices.Contains(names, t.Name) {
					names = append(names, t.Name)
				}
			}
		}
	}
}

// HasJoiners is false, in constant time, where no materialized view has ever looked rows up.
func (v Snapshot) HasJoiners() bool { return v.schema.joiners }
