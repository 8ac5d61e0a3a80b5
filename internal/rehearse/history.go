package rehearse

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"ddlgate/estimator"
	"ddlgate/parser"
)

// usualDatabase guesses the one that a history runs in, from the tables that it names both with and without one.
func usualDatabase(steps []*estimator.Step) string {
	bare := map[string]bool{}
	var qualified []parser.Name
	for _, step := range steps {
		for _, name := range step.Tables() {
			if name.Database == "" {
				bare[name.Table] = true
			} else {
				qualified = append(qualified, name)
			}
		}
	}
	for _, name := range qualified {
		if bare[name.Table] && !ownedByServer(name.Database) {
			return name.Database
		}
	}
	return "default"
}

// replayHistory makes the objects that the steps concern, by the earlier statements that made them.
func (r *rehearsal) replayHistory(ctx context.Context, work Work) error {
	history := r.concerned(work)
	all := slices.Concat(history, work.Steps)
	// A database that the history uses before it creates one was made by hand.
	databases, created := map[string]bool{r.usual: true}, map[string]bool{}
	for _, step := range all {
		st := step.Statement
		if st.Kind == parser.CreateDatabase {
			created[st.Target.Database] = true
			continue
		}
		for _, name := range append(step.Tables(), st.Target, parser.Name{}) {
			if database := r.resolve(step, name).Database; !created[database] {
				databases[database] = true
			}
		}
		if st.Kind == parser.RenameDatabase {
			created[st.Renames[0].To.Database] = true
		}
	}
	for _, step := range all {
		if st := step.Statement; st.Kind == parser.CreateDatabase && !st.Guard.Present && st.Target.Database != "default" {
			delete(databases, st.Target.Database)
		}
	}
	if err := r.begin(ctx, all, slices.Sorted(maps.Keys(databases)), nil); err != nil {
		return err
	}
	// What is in the history has been accepted at some time, maybe by a release that was less strict.
	r.profile = r.lenient
	defer func() { r.profile = nil }()
	for _, step := range history {
		outcome, err := r.rehearse(ctx, step)
		if err == nil && outcome.Refusal != nil && step.Statement.Definition == nil {
			_, err = r.skip(ctx, step, "")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// concerned returns the earlier statements that bear on the steps: those that share an object with them, at any remove.
func (r *rehearsal) concerned(work Work) (kept []*estimator.Step) {
	// The name of each object leads to the statements that mention it. A column of the same name only adds a few.
	isObject := map[string]bool{}
	for _, step := range work.History {
		for _, o := range r.changed(step) {
			isObject[o.Table] = o.Table != ""
		}
	}
	mentioned := func(step *estimator.Step) (names []string) {
		for token := range parser.Tokens(step.Statement.SQL) {
			for _, name := range (words{{kind: token.Kind, value: token.Value()}}).mentions() {
				if isObject[name] {
					names = append(names, name)
				}
			}
		}
		return names
	}
	users, names := map[string][]int{}, make([][]string, len(work.History))
	keep := make([]bool, len(work.History))
	for i, step := range work.History {
		names[i], keep[i] = mentioned(step), namesDatabase(step.Statement) && step.Statement.Kind != parser.Use
		for _, name := range names[i] {
			users[name] = append(users[name], i)
		}
	}
	var queue []string
	for _, step := range work.Steps {
		queue = append(queue, mentioned(step)...)
	}
	for ; len(queue) > 0; queue = queue[1:] {
		for _, i := range users[queue[0]] {
			if !keep[i] {
				keep[i], queue = true, append(queue, names[i]...)
			}
		}
		delete(users, queue[0])
	}
	for i, step := range work.History {
		// The copy stays empty, so what only changes rows is left out.
		if keep[i] && (changesDefinition(step.Statement) || step.Statement.Kind == parser.Unparsed) {
			kept = append(kept, step)
		}
	}
	return kept
}

// begin announces all that the statements and the copies may make, and creates the databases.
func (r *rehearsal) begin(ctx context.Context, steps []*estimator.Step, databases []string, copies []object) error {
	databases = slices.DeleteFunc(databases, func(database string) bool { return ownedByServer(database) || database == ownDefault })
	planned := map[object]bool{}
	for _, database := range databases {
		planned[object{Database: database}] = true
	}
	for _, o := range copies {
		planned[o] = true
	}
	for _, step := range steps {
		for _, o := range r.changed(step) {
			planned[o] = !ownedByServer(o.Database)
		}
	}
	var objects []object
	for o, ours := range planned {
		if o.Database = scratchName(o.Database); ours {
			objects = append(objects, o)
		}
	}
	slices.SortFunc(objects, func(a, b object) int { return cmp.Compare(a.String(), b.String()) })
	if err := r.announce(ctx, objects); err != nil {
		return err
	}
	statements := []string{r.set(pinned)}
	for _, database := range databases {
		statements = append(statements, "CREATE DATABASE IF NOT EXISTS "+backticked(scratchName(database))+" ENGINE = Atomic")
	}
	return r.execute(ctx, statements)
}
