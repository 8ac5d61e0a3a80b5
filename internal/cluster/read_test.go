package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"ddlgate/internal/chtest"
	"ddlgate/internal/cluster"
	"ddlgate/parser"
)

var whoAreYou = cluster.Read{Columns: "substitution AS name", From: "system.macros", Where: "macro = 'replica'"}

// answers gives for each host its replica's name, or what kind of error it had.
func answers(t *testing.T, c *cluster.Client) string {
	t.Helper()
	// A deadline must not become a setting, which a read-only user may not change.
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var names []string
	for _, result := range c.Each(ctx, mainHosts(t, c), whoAreYou) {
		switch {
		case errors.Is(result.Err, cluster.ErrSkipped):
			names = append(names, "skipped")
		case cluster.Down(result.Err):
			names = append(names, "down")
		case result.Err != nil || len(result.Rows) != 1:
			names = append(names, fmt.Sprintf("(%d rows, %v)", len(result.Rows), result.Err))
		default:
			names = append(names, result.Rows[0].String("name"))
		}
	}
	return strings.Join(names, " ")
}

func expectEmptyAnswers(t *testing.T, c *cluster.Client) {
	t.Helper()
	for _, result := range c.Each(t.Context(), mainHosts(t, c), cluster.Read{Columns: "dummy", From: "system.one", Where: "dummy = 1"}) {
		if result.Err != nil || len(result.Rows) != 0 {
			t.Errorf("%s: an empty answer came as %+v", c.Options().User, result)
		}
	}
}

func TestFrozenHostIsDown(t *testing.T) {
	// The kernel accepts connections for it, and nothing ever answers them.
	frozen, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer frozen.Close()
	options := chtest.Options{Shards: 2, Replicas: 1, RemoteServers: func(c *chtest.Cluster, _ *chtest.Node) string {
		_, port, _ := net.SplitHostPort(frozen.Addr().String())
		return strings.ReplaceAll(chtest.ClusterXML("main", c.Shards()...), fmt.Sprintf(">%d<", c.Nodes[1].Port), ">"+port+"<")
	}}
	for name, start := range map[string]func(chtest.T, chtest.Options) *chtest.Cluster{"18.16": chtest.NewCluster, "26.7": chtest.NewModern} {
		t.Run(name, func(t *testing.T) {
			if got := answers(t, connect(t, cluster.Options{Host: start(t, options).Nodes[0].Addr()})); got != "node1 down" {
				t.Errorf("got %s", got)
			}
		})
	}
}

func TestEachAttributesAnswersToHosts(t *testing.T) {
	users := func(*chtest.Node) string { return chtest.UserXML("reader", "sesame", "readonly") }
	for name, start := range map[string]func(chtest.T, chtest.Options) *chtest.Cluster{"18.16": chtest.NewCluster, "26.7": chtest.NewModern} {
		t.Run(name, func(t *testing.T) {
			servers := start(t, chtest.Options{Shards: 1, Replicas: 3, Users: users})
			first := servers.Nodes[0].Addr()
			clients := map[string]*cluster.Client{
				"default":   connect(t, cluster.Options{Host: first}),
				"read-only": connect(t, cluster.Options{Host: first, User: "reader", Password: "sesame"}),
				"balanced":  connect(t, cluster.Options{Host: chtest.NewProxy(t, first, servers.Nodes[2].Addr()).Addr()}),
			}
			expect := func(want string) {
				t.Helper()
				for name, c := range clients {
					if got := answers(t, c); got != want {
						t.Errorf("%s: got %s, want %s", name, got, want)
					}
				}
			}
			expect("node1 node2 node3")
			for _, c := range clients {
				expectEmptyAnswers(t, c)
			}

			servers.Nodes[1].Stop(t)
			expect("node1 down node3")
			skipping := connect(t, cluster.Options{Host: first, SkipHosts: []string{servers.Nodes[1].Addr()}})
			if got := answers(t, skipping); got != "node1 skipped node3" {
				t.Errorf("skipping: got %s", got)
			}
			servers.Nodes[1].Start(t)
			expect("node1 node2 node3")
			if strings.Contains(servers.Nodes[0].Log(), "sesame") {
				t.Error("the password is in the server's log")
			}
		})
	}
}

func TestEachFallsBackWhenRemoteNeedsAPassword(t *testing.T) {
	servers := chtest.NewCluster(t, chtest.Options{Password: "sesame"})
	c := connect(t, cluster.Options{Host: servers.Nodes[0].Addr(), Password: "sesame"})
	if got := answers(t, c); got != "node1 node2" {
		t.Errorf("got %s", got)
	}
}

func TestReadsGoThroughTheServer(t *testing.T) {
	// Only the first node knows these users, so no direct connection can serve them.
	servers := chtest.NewModern(t, chtest.Options{Shards: 2, Users: func(n *chtest.Node) string {
		if n.Shard != 1 {
			return ""
		}
		return chtest.UserXML("reader", "sesame", "readonly") + chtest.UserXML("prober", "sesame", "default")
	}})
	db := servers.NewDatabase(t)
	for _, n := range servers.Nodes {
		n.Exec(t, fmt.Sprintf("CREATE TABLE %s.t ENGINE = MergeTree ORDER BY n AS SELECT number AS n, %d AS shard FROM numbers(10000)", db, n.Shard))
	}
	for _, dsn := range []string{"tcp://" + servers.Nodes[0].Addr(), "http://" + servers.Nodes[0].HTTPAddr()} {
		if got := answers(t, connect(t, cluster.Options{DSN: dsn, User: "reader", Password: "sesame"})); got != "node1 node2" {
			t.Errorf("got %s", got)
		}
		c := connect(t, cluster.Options{DSN: dsn, User: "prober", Password: "sesame"})
		var group sync.WaitGroup
		for range 10 {
			for _, host := range mainHosts(t, c) {
				group.Go(func() {
					// The condition throws on any host but the chosen one.
					where := fmt.Sprintf("throwIf(shard != %d) = 0 -- comment", host.Shard)
					rows, err := c.On(t.Context(), host, cluster.Read{Columns: "_part, n", From: db + ".t", Where: where})
					if err != nil || len(rows) != 10000 || rows[0].String("_part") == "" {
						t.Errorf("%s: %d rows, %v", host.Address(), len(rows), err)
					}
				})
			}
		}
		group.Wait()
	}

	servers.Nodes[1].Stop(t)
	if got := answers(t, connect(t, cluster.Options{Host: servers.Nodes[0].Addr(), User: "reader", Password: "sesame"})); got != "node1 down" {
		t.Errorf("read-only, with a host down: got %s", got)
	}
}

func TestMissingGrantIsNamed(t *testing.T) {
	servers := chtest.NewModern(t, chtest.Options{Users: func(*chtest.Node) string {
		return chtest.UserXML("narrow", "sesame", "default", "GRANT SELECT ON system.*")
	}})
	node := servers.Nodes[0]
	db := node.NewDatabase(t)
	node.Exec(t, "CREATE TABLE "+db+".t (n UInt8) ENGINE = Memory")
	for _, dsn := range []string{"tcp://" + node.Addr(), "http://" + node.HTTPAddr()} {
		c := connect(t, cluster.Options{DSN: dsn, User: "narrow", Password: "sesame"})
		_, err := c.On(t.Context(), mainHosts(t, c)[0], cluster.Read{Columns: "n", From: db + ".t"})
		if cluster.Code(err) != 497 || !strings.Contains(err.Error(), "GRANT SELECT") || !strings.HasSuffix(err.Error(), " ON "+db+".t TO narrow") {
			t.Errorf("got %v", err)
		}
	}
}

func TestProbeKeepsItsLimits(t *testing.T) {
	servers := chtest.SharedCluster(t)
	db := servers.NewDatabase(t)
	servers.ExecEach(t, "CREATE TABLE "+db+".t ENGINE = MergeTree ORDER BY n AS SELECT number AS n FROM numbers(1000)")
	c := connect(t, cluster.Options{Host: servers.Nodes[0].Addr()})
	host := mainHosts(t, c)[3]
	probe := cluster.Read{Columns: "_part, count() AS matches", From: "`" + db + "`.`t`", Where: "n % 2 = 0", Rest: "GROUP BY _part"}
	if rows, err := c.On(t.Context(), host, probe); err != nil || len(rows) != 1 || rows[0].Int("matches") != 500 {
		t.Errorf("got %v, %v", rows, err)
	}
	probe.Settings = map[string]string{"max_rows_to_read": "10", "not_in_this_release": "1"}
	if _, err := c.On(t.Context(), host, probe); cluster.Code(err) != 158 {
		t.Errorf("over the limit: %v", err)
	}
}

func TestMutationsAndReplicas(t *testing.T) {
	for name, start := range map[string]func(chtest.T, chtest.Options) *chtest.Cluster{"18.16": chtest.NewCluster, "26.7": chtest.NewModern} {
		t.Run(name, func(t *testing.T) {
			servers := start(t, chtest.Options{})
			table := parser.Name{Database: servers.NewDatabase(t), Table: "t"}
			engine := "MergeTree"
			if servers.ZooKeeper != nil {
				engine = chtest.ReplicatedEngine(table.String())
			}
			node := servers.Nodes[0]
			servers.ExecEach(t, "CREATE TABLE "+table.String()+" (n UInt8, s String) ENGINE = "+engine+" ORDER BY n")
			node.Exec(t, "INSERT INTO "+table.String()+" VALUES (1, 'x')")
			var async []chtest.Param
			if servers.ZooKeeper == nil {
				async = append(async, chtest.With("mutations_sync", "0"))
			}
			node.Exec(t, "ALTER TABLE "+table.String()+" DELETE WHERE toUInt8(s) = 1, DELETE WHERE n = 2", async...)

			c := connect(t, cluster.Options{Host: node.Addr()})
			hosts := mainHosts(t, c)
			var got cluster.HostMutations
			chtest.Eventually(t, "the mutation to fail", func() bool {
				got = c.Mutations(t.Context(), hosts)[0]
				return got.Err != nil || len(got.Mutations) > 0 && got.Mutations[0].FailReason != ""
			})
			if got.Err != nil || len(got.Mutations) != 1 {
				t.Fatalf("got %+v", got)
			}
			if m := got.Mutations[0]; m.Table != table || strings.Count(m.Command, "DELETE") != 2 || !strings.Contains(m.FailReason, "Cannot parse") || m.Created.IsZero() {
				t.Errorf("got %+v", m)
			}
			if other := c.Mutations(t.Context(), hosts, parser.Name{Database: table.Database, Table: "it's"})[0]; other.Err != nil || len(other.Mutations) != 0 {
				t.Errorf("another table: %+v", other)
			}
			if servers.ZooKeeper == nil {
				return
			}
			servers.Nodes[1].Stop(t)
			replicas := c.Replicas(t.Context(), hosts, table)
			if r := replicas[0].Replicas; len(r) != 1 || r[0].Total != 2 || r[0].Active != 1 || r[0].Name != "node1" || !cluster.Down(replicas[1].Err) {
				t.Errorf("got %+v", replicas)
			}
		})
	}
}
