package cluster_test

import (
	"context"
	"errors"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"ddlgate/internal/chtest"
	"ddlgate/internal/cluster"
)

func TestConnectNamesTheMistake(t *testing.T) {
	old, modern := chtest.Shared1816(t).Nodes[0], chtest.SharedModern(t)
	authority := chtest.NewAuthority(t)
	secure := authority.NewProxy(t, old.Addr())
	mutual := authority.NewMutualProxy(t, old.Addr())
	closed, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	_ = closed.Close()

	for want, options := range map[string]cluster.Options{
		"connection refused":         {Host: closed.Addr().String()},
		"this port speaks HTTP":      {Host: modern.HTTPAddr()},
		"speaks the native protocol": {Host: old.Addr(), HTTP: true},
		"does not speak TLS":         {Host: old.Addr(), Secure: true},
		"add --secure":               {Host: secure.Addr()},
		"unknown authority":          {Host: secure.Addr(), Secure: true},
		"a name that the certificate": {
			Host: secure.Addr(), TLS: cluster.TLS{CAFile: authority.CAFile, ServerName: "other.invalid"},
		},
		"client certificate":            {Host: mutual.Addr(), TLS: cluster.TLS{CAFile: authority.CAFile}},
		"code 193":                      {Host: old.Addr(), Password: "sesame"},
		"check --user (nobody)":         {Host: modern.Addr(), User: "nobody", Password: "sesame"},
		"too old for ddlgate over HTTP": {Host: old.HTTPAddr(), HTTP: true},
		"Wrong password":                {Host: old.HTTPAddr(), HTTP: true, Password: "sesame"},
		"check --database":              {Host: old.Addr(), Database: "nowhere"},
	} {
		t.Run(want, func(t *testing.T) {
			_, err := cluster.Connect(t.Context(), options)
			if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), options.Host) || strings.Contains(err.Error(), "sesame") {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestConnectWaitsForAnIdleService(t *testing.T) {
	t.Parallel()
	server, authority := chtest.NewModern(t, chtest.Options{}).Nodes[0], chtest.NewAuthority(t)
	for _, dsn := range []string{"clickhouse://" + authority.NewProxy(t, server.Addr()).Addr(), "https://" + authority.NewProxy(t, server.HTTPAddr()).Addr()} {
		server.Freeze(t)
		options := cluster.Options{DSN: dsn, TLS: cluster.TLS{CAFile: authority.CAFile}, DialTimeout: 2 * time.Second, WakeTimeout: time.Minute}
		var notices []string
		options.Notify = func(message string) {
			notices = append(notices, message)
			server.Thaw(t)
		}
		if connect(t, options); len(notices) != 1 || !strings.Contains(notices[0], "waiting up to 1m0s") {
			t.Errorf("%s: said %q", dsn, notices)
		}
	}

	server.Freeze(t)
	for _, secure := range []bool{false, true} {
		notify := func(message string) { t.Errorf("a frozen server is waited for: %s", message) }
		options := cluster.Options{Host: server.Addr(), Secure: secure, DialTimeout: 200 * time.Millisecond, WakeTimeout: time.Minute, Notify: notify}
		if _, err := cluster.Connect(t.Context(), options); !cluster.TimedOut(err) {
			t.Errorf("got %v", err)
		}
	}
}

func TestOldReleaseTakesTheRowsOfAnInsert(t *testing.T) {
	node := chtest.Shared1816(t).Nodes[0]
	table := node.NewDatabase(t) + ".t"
	node.Exec(t, "CREATE TABLE "+table+" (n UInt8, s String) ENGINE = Memory")
	c := connect(t, cluster.Options{Host: node.Addr()})
	sql, err := c.Sendable("/* VALUES (9) */ INSERT INTO " + table + " VALUES (1, 'VALUES ('), (2, '')")
	if err != nil {
		t.Fatal(err)
	}
	if node.Exec(t, sql); node.Int(t, "SELECT sum(n) FROM "+table) != 3 || !strings.Contains(sql, "SELECT") {
		t.Errorf("sent %s", sql)
	}
	if _, err := c.Sendable("INSERT INTO " + table + " FORMAT CSV 1,a"); err == nil {
		t.Error("rows that the server would ignore are sent")
	}
}

func TestEveryProtocolReadsTheSame(t *testing.T) {
	node, authority := chtest.SharedModern(t), chtest.NewAuthority(t)
	trust := cluster.TLS{CAFile: authority.CAFile}
	identity := cluster.TLS{CAFile: authority.CAFile, CertFile: authority.ClientCertFile, KeyFile: authority.ClientKeyFile}
	for name, options := range map[string]cluster.Options{
		"native": {Host: node.Addr()},
		"http":   {DSN: "http://" + node.HTTPAddr()},
		"tls":    {Host: authority.NewProxy(t, node.Addr()).Addr(), TLS: trust},
		"https":  {DSN: "https://" + authority.NewProxy(t, node.HTTPAddr()).Addr(), TLS: trust},
		"mutual": {Host: authority.NewMutualProxy(t, node.Addr()).Addr(), TLS: identity},
	} {
		t.Run(name, func(t *testing.T) {
			c := connect(t, options)
			rows, err := c.Query(t.Context(), `SELECT toUInt64(-1) AS big, -3 AS small, 0.5 AS half, true AS yes, toInt128(7) AS wide,
				CAST(NULL, 'Nullable(UInt8)') AS nothing, toNullable(toLowCardinality('a')) AS text, toDateTime(86400) AS day,
				toDateTime(0) AS never, [1, NULL] AS list, map('k', 1) AS pairs, CAST('on', 'Enum8(\'on\' = 1)') AS enum`)
			if err != nil {
				t.Fatal(err)
			}
			r := rows[0]
			got := []any{
				r.Uint("big"), r.Int("small"), r.Uint("small"), r.Float("half"), r.Bool("yes"), r.Int("wide"), r.Has("nothing"), r.Has("absent"),
				r.String("text"), r.Time("day").Unix(), r.Time("never").IsZero(), r.Strings("list"), r.Map("pairs"), r.String("enum"),
			}
			want := []any{
				^uint64(0), int64(-3), uint64(0), 0.5, true, int64(7), false, false,
				"a", int64(86400), true, []string{"1", ""}, map[string]string{"k": "1"}, "on",
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Error(diff)
			}
			if _, err := c.Query(t.Context(), "SELECT * FROM system.nowhere"); cluster.Code(err) != 60 {
				t.Errorf("the code is lost: %v", err)
			}
		})
	}
}

func TestServerFacts(t *testing.T) {
	nodes := chtest.SharedCluster(t).Nodes
	first, second := connect(t, cluster.Options{Host: nodes[0].Addr()}), connect(t, cluster.Options{Host: nodes[1].Addr()})
	modern := connect(t, cluster.Options{Host: chtest.SharedModern(t).Addr()})
	old := connect(t, cluster.Options{Host: chtest.Shared1816(t).Nodes[0].Addr()})
	if first.Server.Identity == second.Server.Identity {
		t.Errorf("two servers are both %q", first.Server.Identity)
	}
	if old.Server.Has("mutations", "latest_fail_reason") || !old.Server.Has("mutations") || !modern.Server.Has("mutations", "latest_fail_reason") {
		t.Error("the columns of system.mutations are misread")
	}
	if size, _ := modern.Server.ServerSetting("distributed_ddl.pool_size"); size != "1" {
		t.Errorf("pool_size is %q", size)
	}
	if skew := time.Since(first.Server.Now()).Abs(); skew > 5*time.Second {
		t.Errorf("the clock is off by %s", skew)
	}
	for i, host := range mainHosts(t, second) {
		if n := nodes[i]; host.Address() != n.Addr() || host.Shard != n.Shard || host.Replica != n.Replica || host.Local != (i == 1) {
			t.Errorf("host %d is %+v", i, host)
		}
	}
	if _, err := first.Hosts(t.Context(), "mian"); !errors.Is(err, cluster.ErrUnknownCluster) || !strings.Contains(err.Error(), "main") {
		t.Errorf("got %v", err)
	}
}

func TestReadsAreBoundedAndBreaksAreNotRefusals(t *testing.T) {
	proxy := chtest.NewProxy(t, chtest.SharedCluster(t).Nodes[0].Addr())
	c := connect(t, cluster.Options{Host: proxy.Addr()})

	_, err := c.On(t.Context(), c.Self(), cluster.Read{Columns: "sleep(3)", From: "system.one", Timeout: 50 * time.Millisecond})
	if err == nil || cluster.Code(err) != 0 || !strings.Contains(err.Error(), "no answer in time") {
		t.Errorf("slow read: %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := c.Query(ctx, "SELECT sleep(3)"); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled read: %v", err)
	}
	proxy.CutAfter("marker")
	if _, err := c.Query(t.Context(), "SELECT 'marker'"); err == nil || cluster.Code(err) != 0 {
		t.Errorf("cut read: %v", err)
	}
	if _, err := c.Query(t.Context(), "SELECT 1"); err != nil {
		t.Errorf("after the cut: %v", err)
	}
}
