package classify

import (
	"slices"

	"ddlgate/parser"
)

func named(names []parser.Name) []parser.Name {
	return slices.DeleteFunc(names, func(name parser.Name) bool { return name == parser.Name{} })
}

// Changed returns the databases and tables whose definitions a statement may change, as it writes them.
func Changed(st *parser.Statement) []parser.Name {
	names := append([]parser.Name{st.Target}, st.Others...)
	for _, pair := range st.Renames {
		names = append(names, pair.From, pair.To)
	}
	return named(names)
}

// Objects returns those that it changes or reads.
func Objects(st *parser.Statement) []parser.Name {
	names := Changed(st)
	for _, c := range st.Commands {
		names = append(names, c.Table)
	}
	if d := st.Definition; d != nil {
		names = append(names, d.As, d.To)
	}
	if st.Query != nil {
		names = append(names, st.Query.Tables...)
	}
	return named(names)
}

// Overlap takes a missing part of a name for any: a database holds its tables, and an entry may leave the database to its host.
func Overlap(a, b parser.Name) bool {
	return (a.Database == b.Database || a.Database == "" || b.Database == "") && (a.Table == b.Table || a.Table == "" || b.Table == "")
}
