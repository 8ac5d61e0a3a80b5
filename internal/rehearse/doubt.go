package rehearse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"ddlgate/estimator"
	"ddlgate/internal/classify"
	"ddlgate/internal/cluster"
	"ddlgate/parser"
)

// This file keeps track of where the copy differs from the target, so that no refusal is reported that only the copy would give.

func (r *rehearsal) resolve(step *estimator.Step, name parser.Name) object {
	name.Database = cmp.Or(name.Database, step.Session.Database, r.usual)
	return name
}

// changed returns the objects that a statement makes, alters or removes.
func (r *rehearsal) changed(step *estimator.Step) (all []object) {
	st := step.Statement
	if function := functionOf(st); function != "" {
		return []object{{Table: function}}
	}
	names := append([]parser.Name{st.Target}, st.Others...)
	for _, pair := range st.Renames {
		names = append(names, pair.From, pair.To)
	}
	for _, name := range names {
		if name != (parser.Name{}) {
			all = append(all, r.resolve(step, name))
		}
	}
	return all
}

// functionOf returns the name in a CREATE FUNCTION or a DROP FUNCTION.
func functionOf(st *parser.Statement) string {
	if st.Kind != parser.CreateFunction && st.Kind != parser.DropFunction {
		return ""
	}
	w := fixed(st.SQL, 0)
	at := 0
	for w.isAny(at, "CREATE", "DROP", "OR", "REPLACE", "FUNCTION", "IF", "NOT", "EXISTS") {
		at++
	}
	return w.name(at)
}

// obstacle says why the copy cannot judge a statement that is safe to send.
func (r *rehearsal) obstacle(step *estimator.Step, v version) error {
	st := step.Statement
	for _, o := range r.changed(step) {
		switch {
		case ownedByServer(o.Database) || o.Database == ownDefault:
			return errors.New("it uses the database " + o.Database)
		case st.Kind == parser.Attach && !r.detached[o]:
			return errors.New("what it attaches was not copied")
		case r.live == nil && !r.made[o] && o.Table != "" && o.Database != "" && needsTarget(st) && o == r.resolve(step, st.Target) && r.outsideHistory(step, cluster.CodeUnknownTable):
			return fmt.Errorf("the history does not create %s; give its definition with --schema", o)
		}
	}
	mentions := v.words.mentions()
	for o, why := range r.unsure {
		inDatabase := o.Database == "" || o.Database == r.resolve(step, parser.Name{}).Database || slices.Contains(mentions, scratchName(o.Database))
		if inDatabase && (o.Table == "" || slices.Contains(mentions, o.Table)) {
			return fmt.Errorf("it uses %s, %s", strings.Trim(o.String(), "."), why)
		}
	}
	return nil
}

// needsTarget reports whether a statement is for a table that exists.
func needsTarget(st *parser.Statement) bool {
	return st.Definition == nil && !st.Guard.Present
}

// skip leaves a statement out. What it would have changed is then in doubt.
func (r *rehearsal) skip(ctx context.Context, step *estimator.Step, why string) (*estimator.Rehearsal, error) {
	skipped := &estimator.Rehearsal{Skipped: why}
	st, changed := step.Statement, r.changed(step)
	const reason = "whose definition was not rehearsed"
	switch {
	case st.Kind == parser.Unparsed:
		for _, name := range fixed(st.SQL, 0).mentions() {
			for o := range r.made {
				if o.Table == name {
					r.unsure[o] = reason
				}
			}
		}
	case st.Kind == parser.DropTable, st.Kind == parser.DropView, st.Kind == parser.DropDictionary:
		// Whatever it was, it is gone now.
		for _, o := range changed {
			if st.Temporary || !r.made[o] && r.unsure[o] == "" || ownedByServer(o.Database) || r.unsure[object{Database: o.Database}] != "" {
				continue
			}
			err := r.send(ctx, []string{r.set(pinned)}, "DROP TABLE IF EXISTS "+scratchSQL(o))
			if delete(r.unsure, o); cluster.Code(err) != 0 {
				r.unsure[o] = reason
			} else if err != nil {
				return nil, err
			}
		}
	case changesDefinition(st):
		for _, o := range changed {
			r.unsure[o], r.made[o] = cmp.Or(r.unsure[o], reason), true
		}
	}
	return skipped, nil
}

func changesDefinition(st *parser.Statement) bool {
	switch st.Kind {
	case parser.AlterTable:
		return slices.ContainsFunc(st.Commands, func(cmd *parser.Command) bool {
			return cmd.Partition == nil && cmd.Where == nil && cmd.Op != parser.OpFreeze && cmd.Op != parser.OpUnfreeze
		})
	case parser.CreateIndex, parser.DropIndex, parser.CreateFunction, parser.DropFunction, parser.CreateDatabase, parser.DropDatabase,
		parser.RenameDatabase, parser.Attach, parser.Detach, parser.Undrop:
		return true
	}
	return classify.DefinesTable(st)
}

// follow notes what an accepted statement did.
func (r *rehearsal) follow(step *estimator.Step, v version) {
	st, changed := step.Statement, r.changed(step)
	for _, o := range changed {
		fresh := !r.made[o] || !st.Guard.Present
		switch st.Kind {
		case parser.CreateFunction:
			r.functions[o.Table] = true
		case parser.Attach, parser.Detach:
			r.detached[o] = st.Kind == parser.Detach
		case parser.CreateTable, parser.CreateMaterializedView:
			if st.Definition.Engine.Name == "" && st.Definition.As.Table != "" {
				v.standIn = r.standIns[r.resolve(step, st.Definition.As)]
			}
			if fresh || v.standIn != "" {
				r.standIns[o] = v.standIn
			}
		}
		if st.Definition != nil || st.Renames != nil || st.Kind == parser.CreateFunction {
			r.made[o] = true
		}
	}
	for _, pair := range st.Renames {
		from, to := r.resolve(step, pair.From), r.resolve(step, pair.To)
		r.standIns[from], r.standIns[to] = r.standIns[to], r.standIns[from]
	}
}

// followRefused notes what a refused statement failed to do, so that one mistake is reported once.
func (r *rehearsal) followRefused(step *estimator.Step, code int) {
	st := step.Statement
	for _, o := range r.changed(step) {
		switch {
		case code == cluster.CodeUnfinished:
			r.unsure[o] = "whose mutation failed"
		case st.Commands == nil && changesDefinition(st) && (code != cluster.CodeTableExists || st.Renames != nil):
			r.unsure[o], r.made[o] = "on which an earlier statement was refused", true
		}
		for _, cmd := range st.Commands {
			r.unmade[o] = append(r.unmade[o], cmd.Name, cmd.NewName)
		}
	}
}

// buildsOnRefused reports whether a refusal is about a name that an earlier, refused statement was to change.
func (r *rehearsal) buildsOnRefused(v version, refusal *cluster.Error) bool {
	mentions := v.words.mentions()
	said := strings.FieldsFunc(refusal.Message, func(c rune) bool { return strings.ContainsRune(" '`\",:.()", c) })
	for o, names := range r.unmade {
		if slices.Contains(mentions, o.Table) && slices.ContainsFunc(names, func(name string) bool {
			return slices.Contains(mentions, name) && slices.Contains(said, name[strings.LastIndex(name, ".")+1:])
		}) {
			return true
		}
	}
	return false
}

// doubt says why a refusal may be the copy's alone, or returns "".
func (r *rehearsal) doubt(step *estimator.Step, v version, refusal *cluster.Error) string {
	code, mentions := refusal.Code, v.words.mentions()
	switch {
	case cluster.OverLimit(refusal):
		return "it is too much work for a rehearsal"
	case code == cluster.CodeEmptySubquery, code == cluster.CodeThrown && step.Statement.Query != nil && len(step.Statement.Query.Tables) > 0:
		return "its outcome depends on stored rows"
	case cluster.LacksConfig(refusal), v.blanked:
		return "it needs a parameter, a secret or the target's config"
	}
	for _, s := range r.tableDefaults {
		if strings.Contains(refusal.Message, s.Name) {
			return "the target's config changes " + s.Name
		}
	}
	// Null has neither the virtual columns nor the abilities of the engine that it stands in for.
	virtual := code == cluster.CodeUnknownIdentifier && slices.ContainsFunc(mentions, func(name string) bool { return strings.HasPrefix(name, "_") && name != ownDefault })
	engine := v.standIn
	for o, real := range r.standIns {
		if real != "" && slices.Contains(mentions, o.Table) {
			engine = real
		}
	}
	if engine != "" && (virtual || refusal.BeyondEngine("Null") || code == cluster.CodeNoSampling) {
		return "the stand-in for the engine " + engine + " cannot judge it"
	}
	return ""
}

// outsideHistory reports whether a refusal is for want of a table or function that something other than the history may have made.
// Only a database that the history creates is known to hold nothing else.
func (r *rehearsal) outsideHistory(step *estimator.Step, code int) bool {
	st := step.Statement
	if r.live != nil {
		return false
	}
	if code == cluster.CodeUnknownFunction || code == cluster.CodeBadArguments && strings.Contains(st.SQL, "dictGet") {
		return true
	}
	return cluster.Missing(&cluster.Error{Code: code}) && slices.ContainsFunc(step.Tables(), func(name parser.Name) bool {
		o := r.resolve(step, name)
		created := st.Definition != nil && name == step.Target
		return !created && !r.made[o] && !r.made[object{Database: o.Database}]
	})
}
