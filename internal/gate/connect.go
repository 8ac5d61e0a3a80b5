package gate

import (
	"context"

	"ddlgate/internal/cluster"
	"ddlgate/internal/queue"
	"ddlgate/internal/runner"
)

// connection is what a command has open on the servers.
type connection struct {
	client *cluster.Client
	queue  *queue.Reader
	// runner is nil until something is to run.
	runner *runner.Runner
}

func dial(ctx context.Context, live *Live) (*connection, error) {
	if err := live.Queue.Validate(); err != nil {
		return nil, err
	}
	client, err := cluster.Connect(ctx, live.Connection)
	if err != nil {
		return nil, err
	}
	reader, err := queue.Open(client, live.Queue)
	if err != nil {
		client.Close()
		return nil, err
	}
	return &connection{client: client, queue: reader}, nil
}

func (c *connection) close() {
	if c.runner != nil {
		c.runner.Close()
	}
	c.queue.Close()
	c.client.Close()
}

// connect opens a connection for the command, or lends it the console's.
func (c command) connect(ctx context.Context) (conn *connection, hangUp func(), err error) {
	if c.console != nil {
		return c.console.conn, func() {}, nil
	}
	conn, err = dial(ctx, c.live)
	return conn, conn.close, err
}
