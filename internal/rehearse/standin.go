package rehearse

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"ddlgate/internal/names"
	"ddlgate/internal/secret"
	"ddlgate/parser"
)

// This file rewrites a statement for one node with nothing around it. The guard has the last word on the result.

// version is a statement as the scratch server gets it.
type version struct {
	words words
	// standIn names the engine that Null stands in for.
	standIn string
	// blanked says that a secret was replaced by stars.
	blanked bool
}

func (g guard) prepare(st *parser.Statement, known secret.Known) (v version, err error) {
	if err := admit(st); err != nil {
		return v, err
	}
	w := wordsOf(st.SQL, known)
	w = withoutCluster(st, w)
	switch st.Kind {
	case parser.CreateDatabase:
		w, err = plainDatabase(st, w)
	case parser.CreateTable, parser.CreateMaterializedView:
		w, v.standIn, err = g.plainEngine(st, w)
	}
	if err != nil {
		return v, err
	}
	for i := 0; i < len(w); i++ {
		w = g.plainClause(st, w, i)
	}
	if st.Kind == parser.Select {
		// It changes nothing, so it is only analysed.
		w = slices.Concat(fixed("DESCRIBE (", 0), w, fixed(")", 1))
	}
	v.words = w
	v.blanked = slices.ContainsFunc(w, func(each word) bool {
		return each.kind == parser.TokenString && (each.value == "[HIDDEN]" || len(each.value) > 1 && strings.Trim(each.value, "*") == "")
	})
	return v, g.check(st, w)
}

func withoutCluster(st *parser.Statement, w words) words {
	for i := range w {
		if st.Cluster != "" && w.is(i, "ON", "CLUSTER") && i+2 < len(w) && w[i+2].value == st.Cluster {
			return w.replace(i, i+3, "")
		}
	}
	return w
}

// engineClause finds the word ENGINE, and the engine's name. It gives -1 where there is none.
func engineClause(st *parser.Statement, w words) (clause, name int) {
	for i := range w {
		if name = i + 1; w.is(name, "=") {
			name++
		}
		if w.is(i, "ENGINE") && w[i].depth == 0 && w.name(name) != "" && w.name(name) == st.Definition.Engine.Name {
			return i, name
		}
	}
	return -1, -1
}

// plainDatabaseEngines hold only the tables that are made in them. Atomic stands in for all.
var plainDatabaseEngines = []string{"Atomic", "Ordinary", "Replicated", "Shared", "Memory", "Lazy"}

func plainDatabase(st *parser.Statement, w words) (words, error) {
	switch engine := st.Definition.Engine.Name; {
	case engine == "", slices.Contains(plainDatabaseEngines, engine):
		guard := ""
		if st.Guard.Present {
			guard = "IF NOT EXISTS "
		}
		return w.replace(0, len(w), "CREATE DATABASE "+guard+backticked(st.Target.Database)+" ENGINE = Atomic"), nil
	default:
		return nil, fmt.Errorf("the database engine %s is not known to be inert", engine)
	}
}

func (g guard) plainEngine(st *parser.Statement, w words) (_ words, standIn string, _ error) {
	clause, at := engineClause(st, w)
	if clause < 0 {
		return w, "", nil
	}
	engine, args, end := w.name(at), w.arguments(at+1), at+1
	if w.is(end, "(") {
		end = w.after(end)
	}
	local := strings.TrimPrefix(strings.TrimPrefix(engine, "Replicated"), "Shared")
	switch {
	case slices.Contains(inertEngines, engine):
		return w, "", nil
	case local == "GraphiteMergeTree":
		return w.replace(at, end, "MergeTree"), "", nil // its rules are in the target's config
	case strings.HasSuffix(local, "MergeTree") && slices.Contains(inertEngines, local):
		if len(args) >= 2 && !isName(args[0]) && !isName(args[1]) {
			args = args[2:] // the Keeper path and the replica
		}
		rest := make([]string, len(args))
		for i, arg := range args {
			rest[i] = arg.String()
		}
		return w.replace(at, end, local+"("+strings.Join(rest, ", ")+")"), "", nil
	case !g.engines[engine] && !names.Shipped(names.Engine).Has(engine):
		return w.replace(at, end, backticked(engine)), "", nil // for the server to refuse
	}
	// The keys and settings of an outside engine go with it.
	for end < len(w) && !w.isAny(end, "AS", "COMMENT", "POPULATE", "EMPTY") {
		end = w.after(end)
	}
	null := "ENGINE = Null"
	if d := st.Definition; d.Columns == nil && d.As.Table == "" && st.Query == nil {
		if engine != "Distributed" || len(args) < 3 || len(args[2]) != 1 {
			return nil, "", fmt.Errorf("the engine %s takes its columns from outside", engine)
		}
		model := backticked(args[2][0].value)
		if len(args[1]) == 1 && args[1][0].value != "" {
			model = backticked(args[1][0].value) + "." + model
		}
		null = "AS " + model + " " + null
	}
	return w.replace(clause, end, null), engine, nil
}

// plainClause rewrites what starts at i, if that names something which only the target has.
func (g guard) plainClause(st *parser.Statement, w words, i int) words {
	switch name := w.name(i); {
	case w.isAny(i, "SETTINGS", "SETTING"), i == 0 && w.is(i, "SET"):
		return g.plainSettings(w, i+1)
	case w.is(i, "TO") && w.isAny(i+1, "DISK", "VOLUME"):
		if i += 2; w.is(i, "IF", "EXISTS") {
			i += 2
		}
		if w.has(i, parser.TokenString) {
			w[i].value = "default"
		}
	case w.is(i, "DEFINER") && w[i].depth == 0 && !w.is(i-1, "SECURITY") && w.is(i+1, "=") && i+2 < len(w):
		end := i + 3
		if w.is(end, "@") {
			end = w.after(end + 1)
		}
		return w.replace(i+2, end, "CURRENT_USER")
	case st.Kind == parser.CreateDictionary && w[i].depth == 0 && w.is(i, "SOURCE", "(") && !opensList(st, w, i):
		return w.replace(i+1, w.after(i+1), "(NULL())")
	case name == "default" && !w.is(i-1, ".") && (w.is(i+1, ".") || namesDatabase(st)):
		w[i].value = ownDefault
	case w.has(i, parser.TokenString) && w.is(i-1, "(") && strings.HasPrefix(w[i].value, "default."):
		w[i].value = ownDefault + strings.TrimPrefix(w[i].value, "default")
	}
	return w
}

func namesDatabase(st *parser.Statement) bool {
	return st.Target.Database != "" && st.Target.Table == ""
}

// plainSettings goes through a list of settings, and replaces each value that is not known to be inert.
func (g guard) plainSettings(w words, i int) words {
	if w.is(i, "(") {
		i++
	}
	for ; w.name(i) != ""; i++ {
		name := w.name(i)
		for i++; w.is(i, ".") && w.name(i+1) != ""; {
			i += 2
		}
		if w.is(i, "=") && i+1 < len(w) {
			from := i + 1
			if i = from; w.isAny(i, "-", "+") || w.name(i) != "" && w.is(i+1, "(") {
				i++
			}
			i = w.after(i)
			value := g.valueFor(name)
			if _, has := g.settings[name]; has && w.is(from+1, "(") {
				value = cmp.Or(value, "0") // a call, such as disk(...), is made as the clause is read
			}
			if value != "" && !w.is(from, "DEFAULT") {
				w, i = w.replace(from, i, value), from+1
			}
		}
		if !w.is(i, ",") {
			break
		}
	}
	return w
}
