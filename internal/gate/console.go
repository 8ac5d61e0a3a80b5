package gate

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"ddlgate/internal/classify"

	"ddlgate/internal/cluster"
	"ddlgate/internal/input"
	"ddlgate/parser"
	"ddlgate/schema"
)

// Console applies text after text in one session, as a client does: SET, USE and temporary tables last.
// It keeps no journal, so the same text runs again, unless it is still queued.
type Console struct {
	// Client is open until Close.
	Client *cluster.Client

	live Live
	conn *connection
	// session is nil before the first text.
	session *schema.Session
}

// NewConsole connects.
func NewConsole(ctx context.Context, live *Live) (*Console, error) {
	conn, err := dial(ctx, live)
	if err != nil {
		return nil, err
	}
	return &Console{Client: conn.client, live: *live, conn: conn}, nil
}

// Close ends the session.
func (c *Console) Close() { c.conn.close() }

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
	options.Texts = []Text{{Name: o.Texts[0].Name, SQL: bytes.Join(texts, []byte("\n;\n"))}}
	if c.session != nil {
		options.Database, options.Settings = c.session.Database, c.session.Settings()
	}
	return pipeline(ctx, command{options: &options, live: &c.live, execution: x, console: c})
}

// remember carries a SET or USE that the server took over to the console's next text.
func (c *Console) remember(st *parser.Statement) {
	if c != nil {
		schema.New().Apply(st, c.session)
	}
}

// ParseText reads the options' one text, as a Console will.
func ParseText(o *Options) (*parser.File, error) {
	folders, err := input.Load(context.Background(), o, false)
	if err != nil {
		return nil, err
	}
	return folders[0].Files[0].Parsed, nil
}

// Passes reports whether a statement is no DDL and enters no queue, so that Execution.Pass gets it.
func Passes(st *parser.Statement) bool {
	return st.Cluster == "" && st.Fault == nil && !classify.ChangesSession(st) &&
		slices.Contains([]parser.Kind{parser.Select, parser.Show, parser.Insert, parser.Kill, parser.System, parser.Session, parser.Backup}, st.Kind)
}
