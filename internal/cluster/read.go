package cluster

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
)

// Read is a SELECT for a host to run on its own data. It comes in pieces
// because an old server can only be asked for another host's table, not for
// another host's query.
type Read struct {
	// Columns is the select list. Give each expression an alias.
	Columns string
	// From is a table, such as system.parts or `db`.`t`, or a subquery in
	// brackets. Name the database: the host's current one is not the client's.
	From string
	// Where is a condition, without the keyword.
	Where string
	// Rest is what follows it: GROUP BY, LIMIT. The order of rows is not kept.
	Rest string
	// Settings have SQL literals as values. Those that the server lacks are
	// left out, and all of them where the user may change none (Server.CanSet).
	Settings map[string]string
	// Timeout replaces Options.ReadTimeout.
	Timeout time.Duration
}

func (r Read) sql(from string) string {
	// The line feeds end any comment in a user's condition.
	sql := "SELECT " + r.Columns + "\nFROM " + from
	if r.Where != "" {
		sql += " WHERE (" + r.Where + "\n)"
	}
	return sql + " " + r.Rest + "\n"
}

// and narrows the read by a further condition.
func (r Read) and(condition string) Read {
	if r.Where != "" {
		condition += " AND (" + r.Where + "\n)"
	}
	r.Where = condition
	return r
}

// with adds settings that the read does not have already.
func (r Read) with(settings map[string]string) Read {
	settings = maps.Clone(settings)
	maps.Copy(settings, r.Settings)
	r.Settings = settings
	return r
}

// Result is one host's answer to a Read.
type Result struct {
	Host Host
	Rows []Row
	// Err is ErrSkipped or an *Error. See Code and Down.
	Err error
}

// On runs a read on one host.
func (c *Client) On(ctx context.Context, host Host, read Read) ([]Row, error) {
	result := c.Each(ctx, []Host{host}, read)[0]
	return result.Rows, result.Err
}

// Each runs a read on all the hosts at once, and returns their results in the
// same order. The hosts come from Hosts, Clusters or Self.
//
// It asks through the server, which may reach hosts that the client cannot. A
// host that gives no answer that way is tried directly, with the client's credentials.
// PreferDirect turns that order round.
func (c *Client) Each(ctx context.Context, hosts []Host, read Read) []Result {
	results := make([]Result, len(hosts))
	byCluster := make(map[string][]*Result)
	for i, host := range hosts {
		results[i].Host = host
		if c.Options().Skips(host.Address()) && host.Cluster != "" {
			results[i].Err = ErrSkipped
			continue
		}
		byCluster[host.Cluster] = append(byCluster[host.Cluster], &results[i])
	}
	var group sync.WaitGroup
	for name, pending := range byCluster {
		group.Go(func() { c.readCluster(ctx, name, pending, read) })
	}
	group.Wait()
	return results
}

func (c *Client) readCluster(ctx context.Context, name string, results []*Result, read Read) {
	if name == "" {
		inParallel(results, func(r *Result) { r.Rows, r.Err = c.run(ctx, c.own, read.sql(read.From), read) })
	} else if far := c.readNear(ctx, results, read); far != nil {
		c.readFar(ctx, far, read)
	}
}

// readFar reads hosts of one cluster through the server.
func (c *Client) readFar(ctx context.Context, results []*Result, read Read) {
	switch {
	case c.Server.allReplicas:
		if only := results[0]; len(results) == 1 && only.Host.Local {
			var reached bool
			if only.Rows, reached, only.Err = c.readOwn(ctx, only.Host, read); reached {
				return
			}
		}
		c.readAllReplicas(ctx, results[0].Host.Cluster, results, read)
		c.readThroughOthers(ctx, results, read)
	default:
		inParallel(results, func(r *Result) { r.Rows, r.Err = c.readRemote(ctx, r.Host, read) })
	}
	failed := slices.DeleteFunc(slices.Clone(results), func(r *Result) bool {
		return r.Err == nil || ctx.Err() != nil || len(results) == 1 && OverLimit(r.Err) // another route would only repeat the load
	})
	inParallel(failed, func(r *Result) { r.Rows, r.Err = c.readOtherwise(ctx, r.Host, read, r.Err) })
}

func inParallel(results []*Result, fill func(*Result)) {
	var group sync.WaitGroup
	for _, result := range results {
		group.Go(func() { fill(result) })
	}
	group.Wait()
}

// run sends a SELECT with the read's settings and time limit.
func (c *Client) run(ctx context.Context, p *pool, sql string, read Read) ([]Row, error) {
	return p.query(ctx, c.withSettings(sql, read), read.Timeout)
}

// withSettings puts a read's settings in its text, since the driver's own are garbled on old servers.
func (c *Client) withSettings(sql string, read Read) string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(read.Settings)) {
		if _, known := c.Server.Setting(name); known && c.Server.CanSet() {
			pairs = append(pairs, name+" = "+read.Settings[name])
		}
	}
	if len(pairs) > 0 {
		sql += " SETTINGS " + strings.Join(pairs, ", ")
	}
	return sql
}
