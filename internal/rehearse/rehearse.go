// Package rehearse runs statements on an empty copy of their tables, on a scratch server, to learn which the target would refuse.
//
// It is safe on a stranger's SQL: guard.go lists what may be sent, and standin.go replaces what reaches outside.
package rehearse

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"ddlgate/estimator"
	"ddlgate/internal/classify"
	"ddlgate/internal/cluster"
	"ddlgate/internal/secret"
	"ddlgate/parser"
	"ddlgate/schema"
)

// statementTime is for a statement that the server's own limit does not end.
const statementTime = time.Minute

// Work is what to rehearse.
type Work struct {
	// Steps run in order. Each gets its Rehearsal.
	Steps []*estimator.Step
	// Live is the server whose objects are copied first. Without one, History runs first.
	Live    *cluster.Client
	History []*estimator.Step
	// Release is the target's, such as 24.8, where that is known without a server.
	Release string
}

// rehearsal is one run on the scratch server.
type rehearsal struct {
	guard
	*Scratch
	live    *cluster.Client
	session *cluster.Session
	// setup is what the session has been set up with.
	setup []string
	// profile has the target's settings, and tableDefaults those that its config gives every table.
	profile       map[string]string
	tableDefaults []parser.Setting
	lenient       map[string]string
	// usual is the database of a session that names none.
	usual string

	// unsure holds the tables, databases and functions that differ from the target's, each with the reason.
	unsure map[object]string
	// unmade holds, for a table, the columns and other names that a refused statement would have given it.
	unmade map[object][]string
	// standIns gives the engine that each table with a stand-in really has.
	standIns map[object]string
	// made holds every name that a statement has given to an object, and detached those that are detached now.
	made, detached map[object]bool
}

// Run rehearses the work, and returns what the report should note. An error means that there is no verdict.
func (s *Scratch) Run(ctx context.Context, work Work) (notices []string, err error) {
	r := &rehearsal{
		Scratch: s, guard: guard{s.offer, map[string]bool{}}, live: work.Live, session: s.client.NewSession(),
		lenient: s.offer.lenience(&s.client.Server),
		usual:   usualDatabase(slices.Concat(work.History, work.Steps)),
		unsure:  map[object]string{}, unmade: map[object][]string{}, standIns: map[object]string{},
		made: map[object]bool{}, detached: map[object]bool{},
	}
	defer r.session.Close()
	if err := r.run(ctx, work); err != nil {
		return nil, fmt.Errorf("cannot rehearse: %w", cmp.Or(context.Cause(ctx), err))
	}
	return r.notices(work.Steps, work.Release), nil
}

func (r *rehearsal) run(ctx context.Context, work Work) (err error) {
	if r.used {
		if err := r.clear(ctx); err != nil {
			return err
		}
	}
	if r.live != nil {
		err = r.copyLive(ctx, work.Steps)
	} else {
		err = r.replayHistory(ctx, work)
	}
	if err != nil {
		return err
	}
	before, err := r.tryViews(ctx, work.Steps)
	if err != nil {
		return err
	}
	for _, step := range work.Steps {
		if step.Rehearsal, err = r.rehearse(ctx, step); err != nil {
			return err
		}
	}
	after, err := r.tryViews(ctx, work.Steps)
	r.blame(work.Steps, before, after)
	return err
}

// rehearse runs one statement, if it may be run, and keeps track of how the copy then differs from the target.
func (r *rehearsal) rehearse(ctx context.Context, step *estimator.Step) (*estimator.Rehearsal, error) {
	st := step.Statement
	if st.Rollback || st.Alternative {
		return &estimator.Rehearsal{Skipped: "it is a rollback, or under a condition without a value"}, nil
	}
	for _, p := range step.File.Unfilled {
		if st.Span.Start <= p.Span.Start && p.Span.Start < st.Span.End {
			return r.skip(ctx, step, "the placeholder "+p.Name+" has no value; give it one with --var")
		}
	}
	v, err := r.prepare(st, secret.Of(step.File))
	if err = cmp.Or(err, r.obstacle(step, v)); err != nil {
		return r.skip(ctx, step, err.Error())
	}
	setup, err := r.setupOf(step.Session)
	if err != nil {
		return r.skip(ctx, step, err.Error())
	}
	if st.Kind == parser.Use {
		setup = nil
	}
	err = r.send(ctx, setup, v.words.String())
	if classify.ChangesSession(st) {
		r.forgetSession()
	}
	refusal, _ := errors.AsType[*cluster.Error](err)
	switch {
	case err == nil:
		r.follow(step, v)
		return &estimator.Rehearsal{}, nil
	case errors.Is(err, errSetup):
		return r.skip(ctx, step, err.Error())
	case cluster.Code(err) == 0 || cluster.Denied(err):
		return nil, err
	}
	if r.buildsOnRefused(v, refusal) {
		r.followRefused(step, refusal.Code)
		return &estimator.Rehearsal{Skipped: "it builds on a statement that was refused"}, nil
	}
	if doubt := r.doubt(step, v, refusal); doubt != "" {
		return r.skip(ctx, step, doubt)
	}
	// Where a setting would lift the refusal, the object is made all the same, for the statements that follow.
	liftable := st.Definition != nil && st.Query == nil && !st.Replace && refusal.Liftable()
	if !liftable || r.force(ctx, step, v, nil) != nil {
		r.followRefused(step, refusal.Code)
	}
	return &estimator.Rehearsal{
		Refusal:   &estimator.Refusal{Code: refusal.Code, Message: readable(refusal.Message)},
		Uncertain: r.outsideHistory(step, refusal.Code),
	}, nil
}

var errSetup = errors.New("its session's database or settings were refused")

// setupOf returns the statements that give the scratch session the state of the file's.
func (r *rehearsal) setupOf(session schema.Session) ([]string, error) {
	database := cmp.Or(session.Database, r.usual)
	if ownedByServer(database) {
		return nil, errors.New("its current database is " + database)
	}
	values := map[string]string{}
	for _, s := range session.Settings() {
		if _, ofQuery := r.client.Server.Setting(s.Name); ofQuery && r.valueFor(s.Name) == "" && !strings.EqualFold(s.Value, "DEFAULT") {
			values[s.Name] = s.Value
		}
	}
	return []string{r.set(r.profile, values, pinned), "USE " + backticked(scratchName(database))}, nil
}

func scratchName(database string) string {
	if database == "default" {
		return ownDefault
	}
	return database
}

func scratchSQL(name object) string {
	return backticked(scratchName(name.Database)) + "." + backticked(name.Table)
}

func (r *rehearsal) forgetSession() {
	r.session.Reset()
	r.setup = nil
}

// send runs a statement in a session with that setup.
func (r *rehearsal) send(ctx context.Context, setup []string, sql string) error {
	ctx, cancel := context.WithTimeoutCause(ctx, statementTime, fmt.Errorf("a statement took over %s on the scratch server", statementTime))
	defer cancel()
	if !slices.Equal(setup, r.setup) {
		r.forgetSession()
		for _, each := range setup {
			if err := r.session.Keep(ctx, cluster.Call{SQL: each}); cluster.Code(err) != 0 {
				r.forgetSession()
				return fmt.Errorf("%w: %s", errSetup, readable(err.Error()))
			} else if err != nil {
				return err
			}
		}
		r.setup = setup
	}
	if err := r.session.Open(ctx); cluster.Code(err) != 0 {
		r.forgetSession()
		return errSetup // its database was dropped
	}
	return r.session.Do(ctx, cluster.Call{SQL: sql, QueryID: lockID + "-" + rand.Text()})
}

// readable cuts a server's message to what a person needs.
func readable(message string) string {
	const most = 400
	message = strings.Join(strings.Fields(strings.ReplaceAll(message, ownDefault, "default")), " ")
	if runes := []rune(message); len(runes) > most {
		return string(runes[:most]) + "..."
	}
	return strings.TrimSuffix(message, ".")
}

func (r *rehearsal) notices(steps []*estimator.Step, target string) (notices []string) {
	const most = 20
	skipped := 0
	for _, step := range steps {
		why := step.Rehearsal.Skipped
		if why == "" {
			continue
		}
		if skipped++; skipped <= most {
			line, _ := step.File.Position(step.Statement.Span.Start)
			notices = append(notices, secret.Of(step.File).Hide(fmt.Sprintf("not rehearsed: %s:%d: %s", step.File.Name, line, why)))
		}
	}
	if skipped > most {
		notices = append(notices, fmt.Sprintf("not rehearsed: %d more", skipped-most))
	}
	own := r.client.Server.Version
	notices = append(notices, fmt.Sprintf("rehearsed %d of %d statements on ClickHouse %s", len(steps)-skipped, len(steps), own))
	if r.live != nil {
		target = r.live.Server.Version
	}
	if target != "" && release(target) != release(own) {
		notices = append(notices, fmt.Sprintf("warning: the scratch server runs %s and the target %s, so they may not refuse the same statements", release(own), release(target)))
	}
	return notices
}

func release(version string) string {
	parts := strings.Split(version, ".")
	return strings.Join(parts[:min(2, len(parts))], ".")
}
