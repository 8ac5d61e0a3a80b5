package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"ddlgate/parser"
)

const (
	codeSessionNotFound = 372
	codeSessionLocked   = 373

	// balancerTries is how often an address is dialled in the hope of one certain server.
	balancerTries = 32
)

var (
	// ErrNotSent matches the error of a statement that surely did not run: its session had ended.
	ErrNotSent = errors.New("the session has ended")
	// ErrOtherServer matches the error of an address that no longer leads to the pinned server.
	ErrOtherServer = errors.New("the address leads to another server")
)

// Session is one session on one known server. The driver's pool would replace a
// broken connection unseen, with its settings lost and perhaps on another server.
// A Session opens the next one itself, checks the server, and repeats SET and USE.
//
// The driver drops a native connection after any error, and its temporary tables with it.
// A Session is not safe for concurrent use.
type Session struct {
	client *Client
	// conn is nil between sessions. httpID names the session over HTTP.
	conn   clickhouse.Conn
	httpID string
	opened int
	// httpIdle is the idle time of Override, which an HTTP session can only be given at its start.
	httpIdle time.Duration
	// wire is the connection under a native conn.
	wire net.Conn

	server, pinned Instance
	// setup is run again in each new session, and overrides are the settings in force on top of it.
	setup     []string
	overrides map[string]string
}

// Call is a statement, which reaches the server as Client.Sendable gives it.
type Call struct {
	SQL     string
	QueryID string
	// Parameters are the values of {name:Type}, in the server's escaped form.
	Parameters map[string]string
	// Rows, if set, reads the result. It is not called if the statement has none, but
	// the driver then ends a native session: leave it nil for such statements.
	Rows func(driver.Rows) error

	// Settings hold for this call alone. Those that the server lacks are left out.
	Settings map[string]string

	// idle, unless 0, has the server end the session if no other call comes in that time.
	idle time.Duration
}

// NewSession returns a session at the client's address. It connects on first use.
func (c *Client) NewSession() *Session { return &Session{client: c} }

// SessionsOn returns a session for each way to dial a host directly, with the client's credentials. The host may be out of reach.
func (c *Client) SessionsOn(host Host) (sessions []*Session) {
	for _, options := range c.directOptions(host) {
		sessions = append(sessions, (&Client{Server: c.Server, own: &pool{options: options}}).NewSession())
	}
	return sessions
}

// Close ends the session on the server. The next use opens another.
func (s *Session) Close() {
	if s.conn != nil {
		_ = s.conn.Close()
		s.conn = nil
	}
}

// Server returns the server of the last session that was open.
func (s *Session) Server() Instance { return s.server }

// Opened counts the sessions so far. When it rises, temporary tables are gone.
func (s *Session) Opened() int { return s.opened }

// Pin keeps this and every later session on one server. The zero Instance allows any.
func (s *Session) Pin(server Instance) {
	if s.pinned = server; server.ID != "" && server.ID != s.server.ID {
		s.Close()
	}
}

// Reset forgets every SET and USE.
func (s *Session) Reset() {
	s.setup = nil
	s.Close()
}

// Keep runs a SET or a USE, now and in every later session.
func (s *Session) Keep(ctx context.Context, call Call) error {
	if err := s.Do(ctx, call); err != nil {
		return err
	}
	s.setup = append(s.setup, call.SQL)
	// The statement may have changed any of them.
	for name := range s.overrides {
		s.overrides[name] = ""
	}
	return nil
}

// Override puts settings in force for the next calls on the open session. Their values are SQL
// literals. It sends a SET, with this query id, only for those that are not in force already.
// Unless idle is 0, the server ends the session if the next call takes longer to come, and so never runs a late one.
func (s *Session) Override(ctx context.Context, queryID string, settings map[string]string, idle time.Duration) error {
	if s.client.Options().HTTP && idle > 0 && s.httpIdle != idle {
		s.httpIdle = idle
		s.Close()
	}
	if err := s.Open(ctx); err != nil {
		return err
	}
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		if s.overrides[name] != settings[name] {
			pairs = append(pairs, name+" = "+settings[name])
		}
	}
	call := Call{SQL: "SET " + strings.Join(pairs, ", "), QueryID: queryID, idle: idle}
	switch {
	case pairs == nil && idle == 0:
		return nil
	case pairs == nil:
		call.SQL = "SELECT 1"
	}
	if err := s.sendInTime(ctx, call); err != nil {
		return err
	}
	maps.Copy(s.overrides, settings)
	return nil
}

// KeepAlive keeps an HTTP session from ending while nothing runs in it. A failure shows at its next use.
func (s *Session) KeepAlive(ctx context.Context) {
	if s.conn != nil && s.client.Options().HTTP {
		_ = s.sendInTime(ctx, Call{SQL: "SELECT 1"})
	}
}

// Overridden returns the names that Override has set in the open session.
func (s *Session) Overridden() []string {
	if s.conn == nil {
		return nil
	}
	return slices.Collect(maps.Keys(s.overrides))
}

// Do sends a statement, in a new session if the last has ended.
func (s *Session) Do(ctx context.Context, call Call) (err error) {
	for range 2 {
		if err = s.Open(ctx); err != nil {
			return err
		}
		if err = s.Send(ctx, call); !errors.Is(err, ErrNotSent) {
			break
		}
	}
	return err
}

// Read runs a read on the session's server, within the client's time limit.
func (s *Session) Read(ctx context.Context, read Read) (rows []Row, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, s.client.Options().ReadTimeout, errTimeout)
	defer cancel()
	err = s.Do(ctx, Call{SQL: s.client.withSettings(read.sql(read.From), read), Rows: func(r driver.Rows) (err error) {
		rows, err = Collect(r)
		return err
	}})
	return rows, err
}

// Each is a Route to the session's server alone, which stands for the one host.
func (s *Session) Each(ctx context.Context, hosts []Host, read Read) []Result {
	rows, err := s.Read(ctx, read)
	return []Result{{Host: hosts[0], Rows: rows, Err: err}}
}

// Open makes sure of a session, on the pinned server if there is one.
func (s *Session) Open(ctx context.Context) error {
	if s.conn != nil {
		return nil
	}
	var err error
	for range balancerTries {
		if err = s.dial(ctx); !errors.Is(err, ErrOtherServer) {
			break
		}
		s.Close()
	}
	setup := s.setup
	if options := s.client.Options(); options.HTTP && options.Database != "" {
		setup = slices.Concat([]string{"USE " + parser.QuoteName(options.Database)}, setup)
	}
	for i := 0; err == nil && i < len(setup); i++ {
		err = s.sendInTime(ctx, Call{SQL: setup[i]})
	}
	if err != nil {
		s.Close()
		return err
	}
	s.opened++
	return nil
}

func (s *Session) dial(ctx context.Context) error {
	options := s.client.Options()
	config, err := options.Driver()
	if err != nil {
		return err
	}
	config.MaxOpenConns, config.MaxIdleConns, config.ConnMaxLifetime = 1, 1, math.MaxInt64/2
	var dialled atomic.Bool
	config.DialStrategy = func(ctx context.Context, id int, o *clickhouse.Options, dial clickhouse.Dial) (clickhouse.DialResult, error) {
		if dialled.Swap(true) && !options.HTTP {
			return clickhouse.DialResult{}, ErrNotSent
		}
		// Over HTTP the driver greets with a query, which must not carry the call's id.
		bare, cancel := context.WithCancel(context.Background())
		defer cancel()
		defer context.AfterFunc(ctx, cancel)()
		return clickhouse.DefaultDialStrategy(bare, id, o, dial)
	}
	if options.HTTP {
		config.Auth.Database = "" // the driver would send it with each request, over any USE
	} else {
		config.DialContext = s.dialWire(config)
	}
	if s.conn, err = clickhouse.Open(config); err != nil {
		return options.Explain(err)
	}
	s.httpID, s.overrides = "", map[string]string{}
	var found Instance
	err = s.sendInTime(ctx, Call{SQL: s.client.instanceSQL(), Rows: func(r driver.Rows) error {
		rows, err := Collect(r)
		if len(rows) > 0 {
			found = instanceOf(rows[0])
		}
		return err
	}})
	if err != nil {
		return err
	}
	if s.pinned.ID != "" && found.ID != s.pinned.ID {
		return &Error{
			Host: options.Address(), cause: ErrOtherServer,
			Message: fmt.Sprintf("leads to %s, and no longer to %s, which has had the statements without ON CLUSTER", found.Name, s.pinned.Name),
			Hint:    "start that server, or connect straight to it",
		}
	}
	s.server = found
	return nil
}

func (s *Session) sendInTime(ctx context.Context, call Call) error {
	ctx, cancel := context.WithTimeoutCause(ctx, s.client.Options().ReadTimeout, errTimeout)
	defer cancel()
	return s.Send(ctx, call)
}

// Send sends a statement in the open session, and never in another. Where the
// error has no Code and is not ErrNotSent, the statement may have run.
func (s *Session) Send(ctx context.Context, call Call) error {
	options := s.client.Options()
	if s.conn == nil {
		return options.Explain(ErrNotSent)
	}
	var err error
	if call.SQL, err = s.client.Sendable(call.SQL); err != nil {
		return err
	}
	for try := range balancerTries {
		// Each HTTP request may meet another server. One that lacks the session runs nothing.
		err = options.explainOf(call.SQL, s.send(ctx, call))
		if code := Code(err); !options.HTTP || code != codeSessionNotFound && code != codeSessionLocked {
			break
		} else if code == codeSessionLocked {
			time.Sleep(time.Duration(try) * time.Millisecond) // the last request is just ending
		}
		err = options.Explain(ErrNotSent)
	}
	if err != nil && (!options.HTTP || errors.Is(err, ErrNotSent)) {
		s.Close()
	}
	return err
}

func (s *Session) send(ctx context.Context, call Call) error {
	// The driver would turn a deadline into max_execution_time, which travels with a queue entry.
	undated, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	undated = clickhouse.Context(undated,
		clickhouse.WithQueryID(call.QueryID), clickhouse.WithParameters(call.Parameters), clickhouse.WithSettings(s.parameters(call)))

	// With no arguments, the driver binds nothing in the text.
	var err error
	if call.Rows == nil {
		err = s.conn.Exec(undated, call.SQL)
	} else {
		err = s.query(undated, call)
	}
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (s *Session) query(ctx context.Context, call Call) error {
	rows, err := s.conn.Query(ctx, call.SQL)
	// A broken connection gives a wrapped EOF, and a statement with no result a bare one.
	if err == io.EOF { //nolint:errorlint // see above
		if !s.client.Options().HTTP {
			s.Close()
		}
		return nil
	}
	if err != nil {
		return err
	}
	if err := call.Rows(rows); err != nil {
		go func() { _ = rows.Close() }() // it reads to the end, which comes when the caller cancels the context
		return err
	}
	if err := rows.Close(); err != nil {
		return err
	}
	// The driver frees the connection a moment after the last row. Until then it would dial another.
	for limit := time.Now().Add(time.Second); s.conn.Stats().Idle == 0 && time.Now().Before(limit); {
		time.Sleep(20 * time.Microsecond)
	}
	return nil
}

// parameters also starts an HTTP session with the first request, and insists on it after that.
func (s *Session) parameters(call Call) clickhouse.Settings {
	parameters := clickhouse.Settings{}
	for name, value := range call.Settings {
		if own, known := s.client.Server.Setting(name); known && own != value {
			parameters[name] = value
		}
	}
	if !s.client.Options().HTTP {
		if call.idle > 0 {
			parameters["idle_connection_timeout"] = int(call.idle.Seconds())
		}
		return parameters
	}
	if s.httpIdle > 0 {
		parameters["session_timeout"] = int(s.httpIdle.Seconds())
	}
	if s.httpID == "" {
		s.httpID = "ddlgate-" + rand.Text()
	} else {
		parameters["session_check"] = 1
	}
	parameters["session_id"] = s.httpID
	if call.Rows == nil {
		parameters["wait_end_of_query"] = 1 // or an error could follow the status 200
	}
	return parameters
}
