package rehearse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"

	"ddlgate/estimator"
	"ddlgate/internal/cluster"
	"ddlgate/internal/distinct"
	"ddlgate/internal/names"
	"ddlgate/internal/secret"
	"ddlgate/parser"
	"ddlgate/schema"
)

// copyLive makes an empty copy of the target's objects that the steps concern.
func (r *rehearsal) copyLive(ctx context.Context, steps []*estimator.Step) (err error) {
	r.profile = r.profileOf(&r.client.Server, &r.live.Server)
	if r.tableDefaults, err = r.live.TableDefaults(ctx); err != nil {
		return err
	}
	originals, databases, err := r.readConcerned(ctx, steps)
	if err != nil {
		return err
	}
	catalogue := r.live.DatabasesVia(ctx, r.live.Each, []cluster.Host{r.live.Self()}, databases)[0]
	if catalogue.Err != nil {
		return catalogue.Err
	}
	var copies []object
	for _, step := range originals {
		copies = append(copies, r.changed(step)...)
	}
	databases = nil
	for database, engine := range catalogue.Engines {
		if !slices.Contains(plainDatabaseEngines, engine) && database != "default" {
			r.unsure[object{Database: database}] = "whose engine is " + engine
		}
		databases = append(databases, database)
	}
	if err := r.begin(ctx, steps, databases, copies); err != nil {
		return err
	}
	// An object fails until those that it depends on are there, so each round makes some more.
	for left := originals; len(left) > 0; {
		var failed []*estimator.Step
		for _, original := range left {
			switch err := r.copy(ctx, original); {
			case errors.Is(err, errNotCopied):
				failed = append(failed, original)
			case err != nil:
				return err
			}
		}
		if len(failed) == len(left) {
			break
		}
		left = failed
	}
	return nil
}

// asPrinted keeps the columns as the server printed them.
var asPrinted = map[string]string{"flatten_nested": "0", "data_type_default_nullable": "0"}

var errNotCopied = errors.New("not copied")

func (r *rehearsal) copy(ctx context.Context, original *estimator.Step) error {
	st, name := original.Statement, r.changed(original)[0]
	delete(r.unsure, name)
	v, err := r.prepare(st, secret.Known{})
	if err == nil {
		err = r.obstacle(original, v)
	}
	if err == nil {
		if err = r.force(ctx, original, v, asPrinted); cluster.Code(err) == 0 && err != nil && !errors.Is(err, errSetup) {
			return err
		}
	}
	if err != nil {
		r.unsure[name] = "which could not be copied: " + readable(err.Error())
		return errNotCopied
	}
	return nil
}

// force makes an object in spite of the checks that a setting or an older release would spare it.
func (r *rehearsal) force(ctx context.Context, step *estimator.Step, v version, settings map[string]string) error {
	st := step.Statement
	database := cmp.Or(step.Session.Database, r.usual)
	if st.Kind == parser.CreateFunction {
		database = reserved
	}
	setup := []string{r.set(r.profile, r.lenient, settings, pinned), "USE " + backticked(scratchName(database))}
	err := r.send(ctx, setup, v.words.String())
	list := slices.IndexFunc(v.words, func(each word) bool { return each.value == "(" })
	if cluster.Code(err) != 0 && st.Kind == parser.CreateTable && st.Query == nil && list > 0 && opensList(st, v.words, list-1) {
		// A server loads its own tables with ATTACH, which checks less.
		err = r.send(ctx, setup, fmt.Sprintf("ATTACH TABLE %s UUID '%s' %s", scratchSQL(r.changed(step)[0]), uuid.NewString(), v.words[list:]))
	}
	if err == nil {
		r.follow(step, v)
	}
	return err
}

// readConcerned reads what the steps name, the views that feed or read those, and all that any of these need.
// It returns each as the step that would create it, functions and tables first.
func (r *rehearsal) readConcerned(ctx context.Context, steps []*estimator.Step) (originals []*estimator.Step, databases []string, _ error) {
	asked, found := map[object]bool{}, map[object]*estimator.Step{}
	var wanted cluster.Wanted
	var functions []string
	want := func(o object) {
		if !asked[o] && !ownedByServer(o.Database) && !o.Inner() {
			if asked[o] = true; o.Database == "" {
				functions = append(functions, o.Table)
			} else {
				wanted.Names, databases = append(wanted.Names, o), distinct.Append(databases, o.Database)
			}
		}
	}
	named, mentions, used := r.namedBy(steps)
	wanted.Mentions, databases = mentions, used
	for _, o := range named {
		want(o)
	}
	for len(wanted.Names)+len(functions) > 0 {
		definitions, err := r.definitions(ctx, wanted, functions)
		if err != nil {
			return nil, nil, err
		}
		wanted, functions = cluster.Wanted{}, nil
		for _, d := range definitions {
			original := r.originalOf(d)
			if original == nil || found[d.Name] != nil || !asked[d.Name] && !asked[object{Database: d.Name.Database}] && !r.feeds(original, asked) {
				continue
			}
			if found[d.Name], asked[d.Name] = original, true; d.Name.Database != "" {
				databases = distinct.Append(databases, d.Name.Database)
			}
			for _, o := range slices.Concat(r.needs(original), d.Dependents) {
				want(o)
			}
		}
	}
	order := []parser.Kind{parser.CreateFunction, parser.CreateDictionary, parser.CreateTable, parser.CreateView, parser.CreateMaterializedView}
	return slices.SortedFunc(maps.Values(found), func(a, b *estimator.Step) int {
		return cmp.Or(slices.Index(order, a.Statement.Kind)-slices.Index(order, b.Statement.Kind), strings.Compare(a.Statement.SQL, b.Statement.SQL))
	}), databases, nil
}

// definitions reads those of the functions that SQL defines, and then those of the wanted tables.
func (r *rehearsal) definitions(ctx context.Context, wanted cluster.Wanted, functions []string) (all []cluster.Definition, _ error) {
	tables, err := r.live.Definitions(ctx, wanted)
	if err != nil {
		return nil, err
	}
	listed, err := r.live.Functions(ctx, functions)
	for _, f := range listed {
		if f.SQL != "" {
			all = append(all, cluster.Definition{Name: parser.Name{Table: f.Name}, SQL: f.SQL})
		}
	}
	return append(all, tables...), err
}

// namedBy returns the objects that the steps need or change, the tables that they change, and the databases that they work in.
func (r *rehearsal) namedBy(steps []*estimator.Step) (objects []object, tables, databases []string) {
	for _, step := range steps {
		databases = distinct.Append(databases, r.resolve(step, parser.Name{}).Database)
		objects = append(objects, r.needs(step)...)
		for _, o := range r.changed(step) {
			if kind := step.Statement.Kind; o.Table != "" || kind != parser.Use && kind != parser.CreateDatabase {
				objects = append(objects, o)
			}
			if o.Database != "" {
				databases = distinct.Append(databases, o.Database)
			}
			if o.Table != "" && o.Database != "" {
				tables = distinct.Append(tables, o.Table)
			}
		}
	}
	return objects, tables, databases
}

// feeds reports whether a definition that only mentions a wanted name is of a materialized view that uses it.
func (r *rehearsal) feeds(original *estimator.Step, asked map[object]bool) bool {
	return original.Statement.Kind == parser.CreateMaterializedView && slices.ContainsFunc(r.needs(original), func(o object) bool { return asked[o] })
}

// originalOf returns nil for a definition that cannot be read.
func (r *rehearsal) originalOf(d cluster.Definition) *estimator.Step {
	if d.Name.Inner() {
		return nil
	}
	script := estimator.Replay(schema.New(), parser.ParseSQL(d.SQL), schema.NewSession(d.Name.Database, nil))
	if len(script.Steps) != 1 || !slices.Equal(r.changed(script.Steps[0]), []object{d.Name}) {
		r.unsure[d.Name] = "whose definition cannot be read"
		return nil
	}
	return script.Steps[0]
}

// needs returns the tables, dictionaries and functions that a statement may use.
func (r *rehearsal) needs(step *estimator.Step) (all []object) {
	for _, name := range step.Tables() {
		all = append(all, r.resolve(step, name))
	}
	w := fixed(step.Statement.SQL, 0)
	for i := range w {
		name := w.name(i)
		lookup := hasPrefix(strings.ToLower(w.name(i-2)), "dict", "joinget") && w.is(i-1, "(")
		switch {
		case lookup && w.has(i, parser.TokenString):
			database, table, qualified := strings.Cut(w[i].value, ".")
			if !qualified {
				database, table = "", database
			}
			all = append(all, r.resolve(step, object{Database: database, Table: table}))
		case name == "":
		case (lookup || w.isAny(i-1, "IN", "FROM", "JOIN") || w.is(i-2, "DEPENDS", "ON")) && w.is(i+1, "."):
			all = append(all, r.resolve(step, object{Database: name, Table: w.name(i + 2)}))
		case lookup, w.isAny(i-1, "IN", "FROM", "JOIN"), w.is(i-2, "DEPENDS", "ON"):
			all = append(all, r.resolve(step, object{Table: name}))
		case w.is(i+1, "(") && !names.Shipped(names.Function).Has(name) && !names.Shipped(names.Type).Has(name):
			all = append(all, object{Table: name})
		}
	}
	return slices.DeleteFunc(all, func(o object) bool { return o.Table == "" })
}
