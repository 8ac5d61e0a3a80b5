package cluster_test

import (
	"context"
	"errors"
	"fmt"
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

var releases = map[string]func(chtest.T, chtest.Options) *chtest.Cluster{"18.16": chtest.New1816, "current": chtest.NewCluster}

func TestFrozenHostIsDown(t *testing.T) {
	t.Parallel()
	for name, start := range releases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			servers := start(t, chtest.Options{Replicas: 2})
			c := connect(t, cluster.Options{Host: servers.Nodes[0].Addr()})
			for _, want := range []string{"node1 node2", "node1 down"} {
				if got := answers(t, c); got != want {
					t.Errorf("got %s, want %s", got, want)
				}
				servers.Nodes[1].Freeze(t)
			}
		})
	}
}

func TestDatabaseClusterWithoutALogin(t *testing.T) {
	t.Parallel()
	// Only the first host knows the client's user, so no direct connection can serve it.
	servers := chtest.NewCluster(t, chtest.Options{
		Users: func(n *chtest.Node) string {
			if n.Replica != 1 {
				return ""
			}
			return chtest.UserXML("deploy", "sesame", "default")
		},
		Config: func(*chtest.Node) string {
			return "<named_collections><wrong><cluster_username>peer</cluster_username><cluster_password>no</cluster_password></wrong></named_collections>"
		},
	})
	servers.ExecEach(t, "CREATE DATABASE r ENGINE = Replicated('/databases/r', '{shard}', '{replica}') SETTINGS collection_name = 'wrong'")
	servers.ExecEach(t, "SYSTEM SYNC DATABASE REPLICA r")
	readSecond := func() cluster.Result {
		c := connect(t, cluster.Options{Host: servers.Nodes[0].Addr(), User: "deploy", Password: "sesame"})
		var hosts []cluster.Host
		chtest.Eventually(t, "the database's cluster", func() bool {
			hosts, _ = c.Hosts(t.Context(), "r")
			return len(hosts) == 2
		})
		defer expectEmptyAnswers(t, c) // the other cluster still works
		return c.Each(t.Context(), hosts, whoAreYou)[1]
	}
	if got := readSecond(); got.Err != nil || got.Rows[0].String("name") != "node2" {
		t.Errorf("through main: %+v", got)
	}
	servers.SetRemoteServers(t, chtest.ClusterXML("main", servers.Nodes[:1]))
	if got := readSecond(); got.Err == nil || !strings.Contains(got.Err.Error(), "collection_name") {
		t.Errorf("with no other way: %+v", got)
	}
}

func TestEachAttributesAnswersToHosts(t *testing.T) {
	users := func(*chtest.Node) string { return chtest.UserXML("reader", "sesame", "readonly") }
	for name, start := range releases {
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
	servers := chtest.New1816(t, chtest.Options{Replicas: 2, Password: "sesame"})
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
	for name, start := range releases {
		t.Run(name, func(t *testing.T) {
			servers := start(t, chtest.Options{Replicas: 2})
			table := parser.Name{Database: servers.NewDatabase(t), Table: "t"}
			engine := chtest.ReplicatedEngine(table.String())
			node := servers.Nodes[0]
			servers.ExecEach(t, "CREATE TABLE "+table.String()+" (n UInt8, s String) ENGINE = "+engine+" ORDER BY n")
			node.Exec(t, "INSERT INTO "+table.String()+" VALUES (1, 'x')")
			node.Exec(t, "ALTER TABLE "+table.String()+" DELETE WHERE toUInt8(s) = 1, DELETE WHERE n = 2")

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
			if name == "current" {
				// Only ClickHouse Cloud keeps the row of a killed mutation.
				killed := func(ctx context.Context, hosts []cluster.Host, read cluster.Read) []cluster.Result {
					read.From = "(SELECT * REPLACE (1 AS is_killed) FROM system.mutations)"
					return c.Each(ctx, hosts, read)
				}
				if left := c.MutationsVia(t.Context(), killed, hosts)[0]; left.Err != nil || len(left.Mutations) != 0 {
					t.Errorf("a killed mutation counts as unfinished: %+v", left)
				}
			}
			servers.Nodes[1].Stop(t)
			replicas := c.Replicas(t.Context(), hosts, table)
			if r := replicas[0].Replicas; len(r) != 1 || r[0].Total != 2 || r[0].Active != 1 || r[0].Name != "node1" || !cluster.Down(replicas[1].Err) {
				t.Errorf("got %+v", replicas)
			}
		})
	}
}
