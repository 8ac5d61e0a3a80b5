package chtest

import (
	"context"
	"net"
	"strings"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2"
)

func TestModernOutlivesAResetConnection(t *testing.T) {
	n := NewModern(t, Options{}).Nodes[0]
	conn, err := clickhouse.Open(&clickhouse.Options{Addr: []string{n.Addr()}, DialContext: func(_ context.Context, addr string) (net.Conn, error) {
		conn, err := net.Dial("tcp", addr)
		if err != nil {
			return nil, err
		}
		return conn, conn.(*net.TCPConn).SetLinger(0)
	}})
	must(t, err)
	must(t, conn.Ping(t.Context()))
	must(t, conn.Close())
	Eventually(t, "the reset to be logged", func() bool { return strings.Contains(n.process.read(logFile), "Connection reset by peer") })
	if n.Int(t, "SELECT 1") != 1 || n.process.crashReport() != "" {
		t.Error(n.process.crashReport())
	}
}
