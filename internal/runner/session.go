package runner

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"ddlgate/internal/cluster"
	"ddlgate/internal/journal"
	"ddlgate/parser"
	"ddlgate/reports"
)

// userSession is the session in which the user's statements run.
type userSession struct {
	*cluster.Session
	// settings has the value of each that the session was given, and used says that it is no longer as new.
	settings map[string]string
	used     bool
	// temporaries has, for each temporary table of the file, the number of the session that holds it.
	temporaries map[string]int
}

func literal(value string) string {
	if _, err := strconv.ParseFloat(value, 64); err == nil && strings.Trim(value, "-.0123456789") == "" {
		return value
	}
	return parser.QuoteString(value)
}

// Reset starts a session with a database, which may be empty, and settings, and without any earlier SET or USE.
func (r *Runner) Reset(ctx context.Context, database string, settings []parser.Setting) error {
	clear(r.session.temporaries)
	if r.session.used {
		r.session.Reset()
		clear(r.session.settings)
		r.session.used = false
	}
	if database != "" && database != r.client.Server.Database {
		if err := r.keep(ctx, "USE "+parser.QuoteName(database), nil); err != nil {
			return err
		}
	}
	for i, s := range settings {
		if strings.EqualFold(s.Value, "DEFAULT") {
			continue
		}
		if err := r.keep(ctx, "SET "+parser.QuoteName(s.Name)+" = "+literal(s.Value), settings[i:i+1]); err != nil {
			return err
		}
	}
	return nil
}

// Keep runs a SET or a USE, which then holds until Reset, also across reconnections.
func (r *Runner) Keep(ctx context.Context, t Task) Result {
	e := r.execution(t)
	return e.result(ctx, refusal(r.keep(ctx, e.st.SQL, e.st.Settings)))
}

func (r *Runner) keep(ctx context.Context, sql string, settings []parser.Setting) error {
	r.session.used = true
	err := r.retry(ctx, func() error { return r.session.Keep(ctx, cluster.Call{SQL: sql, Parameters: r.Options.Parameters}) })
	if err == nil {
		for _, s := range settings {
			r.session.settings[s.Name] = s.Value
		}
	}
	return err
}

// Skip notes a statement of the file that an earlier run finished, in a session that is gone.
func (r *Runner) Skip(st *parser.Statement) { r.session.noteTemporary(st, 0) }

func (s *userSession) noteStatement(st *parser.Statement, succeeded bool) {
	s.used = s.used || st.Temporary || st.Kind == parser.Session
	if succeeded {
		s.noteTemporary(st, s.Opened())
	}
}

func (s *userSession) noteTemporary(st *parser.Statement, session int) {
	switch {
	case st.Kind == parser.CreateTable && st.Temporary:
		s.temporaries[st.Target.Table] = session
	case st.Kind == parser.DropTable && st.Target.Database == "":
		delete(s.temporaries, st.Target.Table)
	}
}

// isTemporary reports whether a statement's target is a temporary table.
func (s *userSession) isTemporary(st *parser.Statement) bool {
	_, known := s.temporaries[st.Target.Table]
	return st.Temporary || known && st.Target.Database == "" && st.Definition == nil
}

// checkTemporaries keeps a statement that means a lost temporary table from meeting a real one of the same name.
func (s *userSession) checkTemporaries(st *parser.Statement) error {
	if len(s.temporaries) == 0 || st.Temporary {
		return nil
	}
	for token := range parser.Tokens(st.SQL) {
		if session, known := s.temporaries[token.Value()]; known && session != s.Opened() && token.Kind != parser.TokenString {
			return final{fmt.Errorf("the temporary table %s ended with the session that made it; add statements that make it again before this one", token.Value())}
		}
	}
	return nil
}

// Pass hands a statement that needs no watching to the caller, with the session as the user left it.
func (r *Runner) Pass(ctx context.Context, t Task, pass func(*cluster.Session) error) Result {
	e := r.execution(t)
	// A copy in a script that has been judged is part of a migration.
	if t.Step.Facts != nil {
		if err := e.awaitSources(ctx); err != nil {
			return e.result(ctx, err)
		}
	}
	if err := r.retry(ctx, func() error { return r.override(ctx, "", nil, 0) }); err != nil {
		return e.result(ctx, err)
	}
	r.session.pin()
	e.sent = true
	if err := pass(r.session.Session); err != nil {
		return e.result(ctx, &halt{outcome: reports.Failed, code: cluster.Code(err), message: messageOf(err)})
	}
	return e.result(ctx, nil)
}

// override puts the runner's settings in force, and gives the user's value back to those that it no longer needs.
func (r *Runner) override(ctx context.Context, queryID string, settings map[string]string, idle time.Duration) error {
	wanted := map[string]string{}
	for _, name := range r.session.Overridden() {
		wanted[name] = literal(r.setting(name))
	}
	for name, value := range settings {
		wanted[name] = literal(value)
	}
	return r.session.Override(ctx, queryID, wanted, idle)
}

// setting returns the user's own value.
func (r *Runner) setting(name string) string {
	value, ok := r.session.settings[name]
	if !ok {
		value, _ = r.client.Server.Setting(name)
	}
	return value
}

// pin keeps the rest of the run on the session's server, which is about to have a statement that no other gets.
func (s *userSession) pin() { s.Pin(s.Server()) }

// Return moves the session to the server of an earlier attempt and keeps it there, if the address leads there.
// It returns the server that the session is then on.
func (r *Runner) Return(ctx context.Context, earlier journal.Attempt) (cluster.Instance, error) {
	r.session.Pin(cluster.Instance{ID: earlier.Server, Name: earlier.ServerName})
	err := r.retry(ctx, func() error { return r.session.Open(ctx) })
	if errors.Is(err, cluster.ErrOtherServer) {
		r.session.Pin(cluster.Instance{})
		err = r.retry(ctx, func() error { return r.session.Open(ctx) })
	}
	return r.session.Server(), err
}
