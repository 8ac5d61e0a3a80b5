package cluster

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"time"
)

// awaitGreeting waits for a service that was idle. In ClickHouse Cloud a proxy takes the TLS session at once,
// and passes nothing on until the servers have started. A server that is down or frozen completes no TLS handshake.
func (c *Client) awaitGreeting(ctx context.Context) error {
	options := c.Options()
	deadline := time.Now().Add(options.WakeTimeout)
	for first := true; ; first = false {
		err := c.readGreeting(ctx)
		if !TimedOut(err) || ctx.Err() != nil || time.Now().After(deadline) || !options.takesTLS(ctx) {
			return err
		}
		if first && options.Notify != nil {
			options.Notify(fmt.Sprintf("%s takes the connection but does not answer yet, as an idle cloud service does; waiting up to %s for it to wake",
				options.Address(), options.WakeTimeout))
		}
	}
}

// TimedOut reports whether a host gave no answer in time.
func TimedOut(err error) bool {
	e, ok := errors.AsType[*Error](err)
	if !ok {
		return false
	}
	network, ok := errors.AsType[net.Error](e.cause)
	return ok && network.Timeout() || errors.Is(err, errTimeout)
}

func (o Options) takesTLS(ctx context.Context) bool {
	config, err := o.TLS.Config()
	if !o.Secure || err != nil {
		return false
	}
	conn, err := (&tls.Dialer{NetDialer: &net.Dialer{Timeout: o.DialTimeout}, Config: config}).DialContext(ctx, "tcp", o.Address())
	if err == nil {
		_ = conn.Close()
	}
	return err == nil
}
