package cluster_test

import (
	"testing"

	"ddlgate/internal/chtest"
	"ddlgate/internal/cluster"
)

func TestMain(m *testing.M) { chtest.Main(m) }

func connect(t *testing.T, options cluster.Options) *cluster.Client {
	t.Helper()
	c, err := cluster.Connect(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

func mainHosts(t *testing.T, c *cluster.Client) []cluster.Host {
	t.Helper()
	hosts, err := c.Hosts(t.Context(), "{cluster}")
	if err != nil {
		t.Fatal(err)
	}
	return hosts
}
