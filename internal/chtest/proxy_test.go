package chtest_test

import (
	"crypto/tls"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2"

	"ddlgate/internal/chtest"
)

func open(t *testing.T, options *clickhouse.Options) clickhouse.Conn {
	t.Helper()
	conn, err := clickhouse.Open(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func through(t *testing.T, p *chtest.Proxy) clickhouse.Conn {
	t.Helper()
	return open(t, &clickhouse.Options{Addr: []string{p.Addr()}})
}

func TestProxyTakesBackendsInTurn(t *testing.T) {
	nodes := chtest.SharedCluster(t).Nodes
	p := chtest.NewProxy(t, nodes[0].Addr(), nodes[1].Addr())
	for _, want := range []string{"node1", "node2", "node1"} {
		var got string
		row := through(t, p).QueryRow(t.Context(), "SELECT substitution FROM system.macros WHERE macro = 'replica'")
		if err := row.Scan(&got); err != nil {
			t.Fatal(err)
		}
		equal(t, "backend", got, want)
	}
	p.Refuse(true)
	if through(t, p).Ping(t.Context()) == nil {
		t.Error("a refusing proxy served a connection")
	}
}

func TestProxyCuts(t *testing.T) {
	for name, n := range map[string]*chtest.Node{"single server": chtest.SharedModern(t)} {
		t.Run(name, func(t *testing.T) {
			db, p := n.NewDatabase(t), chtest.NewProxy(t, n.Addr())
			for table, arm := range map[string]func(string) <-chan struct{}{"lost": p.CutBefore, "kept": p.CutAfter} {
				cut := arm(db + "." + table)
				if through(t, p).Exec(t.Context(), "CREATE TABLE "+db+"."+table+" ENGINE = Memory AS SELECT sleep(1) AS a") == nil {
					t.Fatalf("%s: the client got an answer", table)
				}
				<-cut
			}
			chtest.Eventually(t, "the forwarded statement to end", func() bool {
				rows, err := n.Query(t.Context(), "SELECT a FROM "+db+".kept")
				return err == nil && len(rows) == 1
			})
			equal(t, "tables", n.Rows(t, "SHOW TABLES FROM "+db), [][]string{{"kept"}})

			conn, failed := through(t, p), make(chan error)
			go func() {
				failed <- conn.Exec(t.Context(), "SELECT sleep(1) FROM numbers(600) SETTINGS max_block_size = 1")
			}()
			chtest.Eventually(t, "the query to start", func() bool {
				return n.Int(t, "SELECT count() FROM system.processes WHERE query LIKE 'SELECT sleep(1)%'") > 0
			})
			p.Cut()
			if <-failed == nil {
				t.Error("the query outlived its connection")
			}
		})
	}
}

func TestTLS(t *testing.T) {
	n, ca := chtest.SharedModern(t), chtest.NewAuthority(t)
	identity, err := tls.LoadX509KeyPair(ca.ClientCertFile, ca.ClientKeyFile)
	if err != nil {
		t.Fatal(err)
	}
	plain, mutual := ca.NewProxy(t, n.Addr()), ca.NewMutualProxy(t, n.Addr())
	for name, test := range map[string]struct {
		proxy  *chtest.Proxy
		config *tls.Config
		works  bool
	}{
		"trusted":     {plain, &tls.Config{RootCAs: ca.Pool}, true},
		"untrusted":   {plain, &tls.Config{}, false},
		"identified":  {mutual, &tls.Config{RootCAs: ca.Pool, Certificates: []tls.Certificate{identity}}, true},
		"no identity": {mutual, &tls.Config{RootCAs: ca.Pool}, false},
	} {
		err := open(t, &clickhouse.Options{Addr: []string{test.proxy.Addr()}, TLS: test.config}).Ping(t.Context())
		if (err == nil) != test.works {
			t.Errorf("%s: error is %v", name, err)
		}
	}
}
