package cluster

import (
	"context"
	"crypto/tls"
	"errors"
	"net"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/proto"
)

// dialWire connects as the driver would, and keeps the connection for Borrow.
func (s *Session) dialWire(config *clickhouse.Options) func(context.Context, string) (net.Conn, error) {
	return func(ctx context.Context, address string) (conn net.Conn, err error) {
		dialer := &net.Dialer{Timeout: config.DialTimeout}
		if config.TLS != nil {
			conn, err = (&tls.Dialer{NetDialer: dialer, Config: config.TLS}).DialContext(ctx, "tcp", address)
		} else {
			conn, err = dialer.DialContext(ctx, "tcp", address)
		}
		s.wire = conn
		return conn, err
	}
}

// Borrow lends the connection of a native session, for the one whole query sql, which the caller speaks itself.
// The session lasts if use returns nil or the server's exception, and ends after any other error.
func (s *Session) Borrow(ctx context.Context, sql string, use func(net.Conn, *proto.ServerHandshake) error) error {
	options := s.client.Options()
	if options.HTTP {
		return errors.New("only a native session has a connection to lend")
	}
	var server *proto.ServerHandshake
	var err error
	for range 2 {
		if err = s.Open(ctx); err != nil {
			return err
		}
		// This has the driver look whether the server has closed the connection.
		if server, err = s.conn.ServerVersion(); err == nil {
			err = use(s.wire, server)
			break
		}
		s.Close()
	}
	if _, refused := errors.AsType[*clickhouse.Exception](err); err != nil && !refused {
		s.Close()
	}
	return options.explainOf(sql, err)
}
