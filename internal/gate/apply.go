package gate

import (
	"bytes"
	"context"
	"errors"
	"time"

	"ddlgate/estimator"
	"ddlgate/internal/cluster"
	"ddlgate/internal/journal"
	"ddlgate/internal/queue"
	"ddlgate/internal/runner"
	"ddlgate/parser"
	"ddlgate/reports"
	"ddlgate/schema"
)

// Resolution is the operator's word on a statement whose outcome is unknown.
type Resolution string

// The resolutions.
const (
	ResolveDone  Resolution = "done"  // it took effect, or was finished by hand
	ResolveRetry Resolution = "retry" // submit it again
)

// NoBaseline is the Live.Baseline which says that no file has been applied, however the server looks.
const NoBaseline = "none"

// Execution says how approved statements are run. Every field may be left out.
type Execution struct {
	Resolve  Resolution
	Progress *runner.Progress
	// Patience is how long a server may stay out of reach before the run gives up.
	Patience time.Duration
	// QueryID is that of every statement. Parameters fill their {name:Type}, in the server's escaped form.
	QueryID    string
	Parameters map[string]string

	// Confirm is asked when only the rules refuse the run. If it agrees, the run goes on.
	Confirm func(*reports.Report) bool
	// Approved gets the report before the first statement runs. Before and After surround each statement.
	Approved func(*reports.Report)
	Before   func(*reports.Statement)
	After    func(*reports.Statement)
	// Pass, if set, runs the statements that are no DDL and have no ON CLUSTER: SELECT, SHOW, INSERT,
	// KILL, SYSTEM and the like. Input that holds nothing else is not judged, and no queue delays it.
	// An error fails the statement, with its cluster.Code.
	Pass func(context.Context, *cluster.Session, *estimator.Step) error
}

// Apply judges what is pending and, if all of it is approved, runs each statement to its end.
// An error means that nothing was submitted. End ctx, with a cause, to stop the waiting.
func Apply(ctx context.Context, o *Options, live *Live, x *Execution) (Result, error) {
	l, err := newLiveRun(o, live)
	if err != nil {
		return Result{}, err
	}
	j := &journal.Journal{}
	if live.Journal != "" {
		if j, err = journal.Open(live.Journal); err != nil {
			return Result{}, err
		}
		defer j.Close()
	}
	if err := l.connect(ctx); err != nil {
		return Result{}, err
	}
	defer l.close()
	r := runner.New(l.client, l.queue, j, runner.Options{})
	defer r.Close()
	return (&application{liveRun: l, Execution: x, runner: r, journal: j}).apply(ctx)
}

// Console applies text after text in one session, as a client does: SET, USE and temporary tables last.
// It keeps no journal, so the same text runs again, unless it is still queued.
type Console struct {
	// Client is open until Close.
	Client *cluster.Client

	live   Live
	queue  *queue.Reader
	runner *runner.Runner
	// session is nil before the first text.
	session *schema.Session
}

// NewConsole connects.
func NewConsole(ctx context.Context, live *Live) (*Console, error) {
	client, err := cluster.Connect(ctx, live.Connection)
	if err != nil {
		return nil, err
	}
	reader, err := queue.Open(client, live.Queue)
	if err != nil {
		client.Close()
		return nil, err
	}
	return &Console{Client: client, live: *live, queue: reader, runner: runner.New(client, reader, nil, runner.Options{})}, nil
}

// Close ends the session.
func (c *Console) Close() {
	c.runner.Close()
	c.queue.Close()
	c.Client.Close()
}

// Database returns the current one.
func (c *Console) Database() string {
	if c.session == nil {
		return c.Client.Server.Database
	}
	return c.session.Database
}

// Apply is like the function Apply, for o.Texts, which count as one. Only the first call's Database and Settings are used.
func (c *Console) Apply(ctx context.Context, o *Options, x *Execution) (Result, error) {
	if len(o.Paths) > 0 || len(o.Texts) == 0 {
		return Result{}, errors.New("a console takes texts, and no paths")
	}
	options := *o
	var texts [][]byte
	for _, text := range o.Texts {
		texts = append(texts, text.SQL)
	}
	options.Texts = []Text{{o.Texts[0].Name, bytes.Join(texts, []byte("\n;\n"))}}
	if c.session != nil {
		options.Database, options.Settings = c.session.Database, c.session.Settings()
	}
	l, err := newLiveRun(&options, &c.live)
	if err != nil {
		return Result{}, err
	}
	l.client, l.queue = c.Client, c.queue
	a := &application{liveRun: l, Execution: x, runner: c.runner, journal: &journal.Journal{}, console: c}
	return a.apply(ctx)
}

// enter gives the runner the session that a file starts with. A console has only one.
func (a *application) enter(ctx context.Context) error {
	if a.console != nil && a.console.session != nil {
		return nil
	}
	err := a.runner.Reset(ctx, a.options.Database, a.options.Settings)
	if err == nil && a.console != nil {
		session := schema.NewSession(a.session().Database, a.options.Settings)
		a.console.session = &session
	}
	return err
}

// remember carries a SET or USE that the server took over to the console's next text.
func (c *Console) remember(st *parser.Statement) {
	if c != nil {
		schema.New().Apply(st, c.session)
	}
}
