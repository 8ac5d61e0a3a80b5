package gate

import (
	"cmp"
	"context"
	"slices"

	"ddlgate/estimator"
	"ddlgate/parser"
	"ddlgate/schema"
)

// pendingFile is a judged file, with the statements of it that have yet to run.
type pendingFile struct {
	history    *history
	file       *parser.File
	statements []*parser.Statement
}

func changesSession(st *parser.Statement) bool { return st.Kind == parser.Set || st.Kind == parser.Use }

// splitInput returns what has yet to run, and the schema that the rest of the input gives.
func (l *liveRun) splitInput() (pending []pendingFile, past *schema.Schema) {
	past = schema.New()
	for _, h := range l.histories {
		for _, in := range slices.Concat(h.dumps, h.files) {
			p, session := pendingFile{history: h, file: in.parsed}, l.session()
			for _, st := range in.parsed.Statements {
				runs := in.judged && (changesSession(st) || l.isPending(in, st)) || l.unreported[st]
				if runs {
					p.statements = append(p.statements, st)
				}
				if (!runs || changesSession(st)) && !st.Rollback && !st.Alternative {
					past.Apply(st, &session)
				}
			}
			done := len(p.statements) < len(in.parsed.Statements) &&
				!slices.ContainsFunc(p.statements, func(st *parser.Statement) bool { return !changesSession(st) })
			if !done && (in.judged || len(p.statements) > 0) {
				pending = append(pending, p)
			}
		}
	}
	return pending, past
}

// profileDefaults are the query settings that decide what a statement does, with ClickHouse's defaults.
var profileDefaults = []parser.Setting{
	{Name: "mutations_sync", Value: "0"}, {Name: "alter_sync", Value: "1"}, {Name: "lightweight_deletes_sync", Value: "2"},
	{Name: "materialize_ttl_after_modify", Value: "1"}, {Name: "lightweight_delete_mode", Value: "alter_update"},
	{Name: "database_atomic_wait_for_drop_and_detach_synchronously", Value: "0"}, {Name: "allow_nondeterministic_mutations", Value: "0"},
	{Name: "max_table_size_to_drop", Value: "50000000000"}, {Name: "max_partition_size_to_drop", Value: "50000000000"},
	{Name: "number_of_mutations_to_throw", Value: "0"}, {Name: "optimize_skip_merged_partitions", Value: "0"},
}

// session is the one that each file starts with: the user's profile, and over it the options.
func (l *liveRun) session() schema.Session {
	var settings []parser.Setting
	for _, usual := range profileDefaults {
		value, known := l.client.Server.Setting(usual.Name)
		// The older name of alter_sync must be able to override the profile too.
		overridden := usual.Name == "alter_sync" &&
			slices.ContainsFunc(l.options.Settings, func(s parser.Setting) bool { return s.Name == "replication_alter_partitions_sync" })
		if known && value != usual.Value && !overridden {
			settings = append(settings, parser.Setting{Name: usual.Name, Value: value})
		}
	}
	return schema.NewSession(cmp.Or(l.options.Database, l.client.Server.Database), settings).With(l.options.Settings)
}

// replay applies the pending statements to the live schema, with the divided ones replaced.
func (s *survey) replay(live *schema.Schema, divided map[*parser.Statement]division) {
	s.scripts, s.steps = map[*history][]*estimator.Script{}, nil
	for _, p := range s.pending {
		run := &parser.File{}
		owner := map[*parser.Statement]division{}
		for _, st := range p.statements {
			d, ok := divided[st]
			if !ok {
				run.Statements = append(run.Statements, st)
				continue
			}
			for _, piece := range d.file.Statements {
				piece.Rollback, owner[piece] = st.Rollback, d
				run.Statements = append(run.Statements, piece)
			}
		}
		script := estimator.Replay(live, run, s.session())
		script.File = p.file
		for _, step := range script.Steps {
			d := owner[step.Statement]
			step.File, step.Replaces = cmp.Or(d.file, p.file), d.written
		}
		s.steps = append(s.steps, script.Steps...)
		script.Steps = slices.DeleteFunc(script.Steps, func(step *estimator.Step) bool { return s.unreported[step.Written().Statement] })
		if len(script.Steps) > 0 || len(p.statements) == 0 {
			s.scripts[p.history] = append(s.scripts[p.history], script)
		}
	}
}

// division is the statements that run in place of one.
type division struct {
	written *estimator.Step
	file    *parser.File
}

func (s *survey) divisions(ctx context.Context) (map[*parser.Statement]division, error) {
	divided := map[*parser.Statement]division{}
	for _, step := range s.steps {
		file, err := s.divide(ctx, step)
		if err != nil {
			return nil, err
		}
		if file != nil {
			divided[step.Statement] = division{step, file}
		}
	}
	return divided, nil
}
