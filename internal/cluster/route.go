package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"ddlgate/parser"
)

// routeMemory keeps a route that failed slowly, or for good, from being tried on every read.
type routeMemory struct {
	// forbidden is the server's refusal to read other hosts for this user.
	forbidden error
	// noLogin has the clusters whose hosts refuse each other's login. remote() stands under "".
	noLogin map[string]error
	// clusters are as last read. Another one may lead to a host of those.
	clusters Clusters
	// constrained is set when the user's profile pins one of impatientSettings.
	constrained bool
	// reachedPeer is set once a direct connection to another host has worked.
	reachedPeer bool
	// silent holds the direct addresses that timed out or did not resolve.
	silent map[string]silence
}

type silence struct {
	until time.Time
	err   error
}

const (
	directDialTimeout = 2 * time.Second
	silenceLasts      = 15 * time.Second
)

// impatientSettings make a host that is down cost little, and not fail the others.
var impatientSettings = map[string]string{
	"skip_unavailable_shards":             "1",
	"connections_with_failover_max_tries": "2",
	"handshake_timeout_ms":                "2000",
	"skip_unavailable_shards_mode":        "'unavailable'", // a host that lacks a table is not down
	// The server's open connections to a frozen host stay open. A working host reports its progress many times a second.
	"receive_timeout": "2",
}

// curtSettings come on top while a host of the cluster is known to be silent: every query through the server waits for it.
var curtSettings = map[string]string{"connections_with_failover_max_tries": "1", "handshake_timeout_ms": "1000"}

func (c *Client) recall() routeMemory {
	c.mu.Lock()
	defer c.mu.Unlock()
	memory := c.routes
	memory.noLogin, memory.silent = maps.Clone(memory.noLogin), maps.Clone(memory.silent)
	return memory
}

func (c *Client) remember(change func(*routeMemory)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change(&c.routes)
}

// marked adds the column _data, and one more row on which it is 0. That row
// tells a host with nothing to say from a host that said nothing.
func marked(sql string) string {
	return "SELECT 1 AS _data, * FROM (" + sql + ") UNION ALL SELECT 0, * APPLY any FROM (SELECT * FROM (" + sql + ") WHERE 0)"
}

func withoutMarker(rows []Row) []Row {
	return slices.DeleteFunc(rows, func(row Row) bool { return !row.Bool("_data") })
}

// readAllReplicas asks the hosts in one query, with the cluster's own credentials.
func (c *Client) readAllReplicas(ctx context.Context, name string, results []*Result, read Read) {
	slots := make([]string, len(results))
	for i, result := range results {
		slots[i] = strconv.Itoa(result.Host.slot)
	}
	// shardNum() is a constant on each host. The hosts not asked read nothing
	// only if the condition stands at the table; outside, it drops their rows.
	asked := "shardNum() IN (" + strings.Join(slots, ", ") + ")"
	if !slices.ContainsFunc(results, func(r *Result) bool { return r.Host.Local }) {
		// The server does not fold that constant in the part that it runs itself.
		read = read.with(map[string]string{"prefer_localhost_replica": "0"})
	}
	rows, err := c.runThrough(ctx, results[0].Host, fmt.Sprintf("SELECT _shard_num AS _slot, * FROM clusterAllReplicas(%s, view(SELECT * FROM (%s) WHERE %s))",
		parser.QuoteString(name), marked(read.and(asked).sql(read.From)), asked), read)
	bySlot := make(map[int][]Row)
	for _, row := range rows {
		slot := int(row.Int("_slot"))
		bySlot[slot] = append(bySlot[slot], row)
	}
	for _, result := range results {
		answer, answered := bySlot[result.Host.slot]
		switch {
		case err != nil:
			result.Err = c.blame(result.Host, err)
		case !answered:
			result.Err = c.noAnswer(result.Host)
		default:
			result.Rows = withoutMarker(slices.Clone(answer))
		}
	}
}

// readRemote asks one host by remote(), which logs in as default with no
// password: a password in SQL would reach the server's logs.
func (c *Client) readRemote(ctx context.Context, host Host, read Read) ([]Row, error) {
	if strings.HasPrefix(read.From, "(") {
		return nil, &Error{Host: host.Address(), Message: "this release cannot pass a subquery on to another host"}
	}
	if read.Timeout == 0 {
		// Old releases wait minutes for a frozen host, whatever the query's settings say.
		read.Timeout = c.Options().ReadTimeout / 3
	}
	rows, err := c.runThrough(ctx, Host{}, read.sql(fmt.Sprintf("remote(%s, %s)", parser.QuoteString(host.Address()), read.From)), read)
	if err != nil {
		return nil, c.blame(host, err)
	}
	return rows, nil
}

// runThrough runs a query by which the server asks other hosts, with the credentials of via's cluster.
func (c *Client) runThrough(ctx context.Context, via Host, sql string, read Read) ([]Row, error) {
	memory := c.recall()
	if err := cmp.Or(memory.forbidden, memory.noLogin[via.Cluster]); err != nil {
		return nil, err
	}
	impatient := read
	if c.Server.allReplicas && !memory.constrained {
		if slices.ContainsFunc(memory.clusters[via.Cluster], func(h Host) bool { return time.Now().Before(memory.silent[h.Address()].until) }) {
			impatient = impatient.with(curtSettings)
		}
		impatient = impatient.with(impatientSettings)
	}
	rows, err := c.run(ctx, c.own, sql, impatient)
	if Code(err) == codeSocketTimeout && impatient.Settings["receive_timeout"] != "" {
		// A read of nothing tells a frozen host from one that this read keeps silent.
		impatient = read.with(curtSettings).with(impatientSettings)
		if _, err = c.run(ctx, c.own, "SELECT 1 FROM clusterAllReplicas("+parser.QuoteString(via.Cluster)+", system.one)", impatient); err == nil {
			delete(impatient.Settings, "receive_timeout")
			rows, err = c.run(ctx, c.own, sql, impatient)
		}
	}
	switch code := Code(err); {
	case refusesLogin(err):
		// Our own login has worked, so this is the server's, at another host.
		hint := "give the cluster a <secret>, or a <user> and <password>, in <remote_servers>"
		if via.DatabaseReplica != "" {
			hint = "give the database the setting collection_name, for a named collection with cluster_secret, or cluster_username and cluster_password"
		}
		err = &Error{Host: c.Options().Address(), Code: code, Message: "the hosts refuse each other's login, and cannot be asked from here", Hint: hint}
		c.remember(func(m *routeMemory) { m.noLogin[via.Cluster] = err })
	case code == codeSettingConstraint && !memory.constrained:
		c.remember(func(m *routeMemory) { m.constrained = true })
		return c.runThrough(ctx, via, sql, read)
	case code == codeReadOnly && !c.Server.CanSet(), lacksRemote(err):
		c.remember(func(m *routeMemory) { m.forbidden = err })
	}
	return rows, err
}

func lacksRemote(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && strings.Contains(e.grant, "REMOTE")
}

func refusesLogin(err error) bool {
	switch Code(err) {
	case codeUnknownUser, codeWrongPassword, codeRequiredPassword, codeAuthenticationFailed:
		return true
	}
	return false
}

func (c *Client) noAnswer(host Host) *Error {
	return &Error{
		Host: host.Address(), Message: "does not answer when it is asked through " + c.Options().Address(), down: true,
		Hint: "start it, or leave it out with --skip-host " + host.Address(),
	}
}

// blame says what the failure of a query through the server means for one of its hosts.
func (c *Client) blame(host Host, err error) error {
	e, ok := errors.AsType[*Error](err)
	if !ok {
		return err
	}
	if e.Code == codeSocketTimeout && mentions(e.Message, host) {
		return c.noAnswer(host)
	}
	if e.Code != codeConnectionsFailed && e.Code != codeNoRemoteShard {
		blamed := *e
		blamed.Host = host.Address()
		if e.Code == 0 {
			blamed.Message = "asked through " + e.Host + ": " + e.Message
		}
		return &blamed
	}
	if !c.Server.allReplicas || mentions(e.Message, host) {
		return c.noAnswer(host)
	}
	return &Error{
		Host: host.Address(), Message: "cannot be asked through " + e.Host + " while another host is down", cause: err,
		Hint: "use a user with readonly = 2, which may set skip_unavailable_shards",
	}
}

// mentions reports whether a server's message names the host's address, and not a longer one.
func mentions(message string, host Host) bool {
	words := strings.FieldsFunc(message, func(r rune) bool { return strings.ContainsRune(" \n(),'", r) })
	return slices.Contains(words, host.Address()) || slices.Contains(words, JoinAddress(host.IP, host.Port))
}

// readOtherwise tries the routes that are left when the server could not ask a host.
func (c *Client) readOtherwise(ctx context.Context, host Host, read Read, first error) ([]Row, error) {
	if host.Local {
		if rows, reached, err := c.readOwn(ctx, host, read); reached {
			return rows, err
		}
	}
	var last error
	for _, options := range c.directOptions(host) {
		rows, err := c.readDirect(ctx, options, read, Down(first))
		if refusesLogin(err) && refusesLogin(first) {
			return nil, first // it says how to mend the usual route
		}
		if err == nil || Code(err) != 0 {
			c.remember(func(m *routeMemory) { m.reachedPeer = m.reachedPeer || !host.Local })
			return rows, err
		}
		last = err
	}
	e, dialled := errors.AsType[*Error](last)
	if Down(first) || !dialled || !c.showsDown(first, last) {
		return nil, first
	}
	down := c.noAnswer(host)
	down.Message, down.cause = e.Message, last
	return nil, down
}

// showsDown weighs a failure to connect directly, after a failure through the
// server. Out of the client's reach is not down, unless its peers are within reach.
func (c *Client) showsDown(through, direct error) bool {
	if errors.Is(direct, errTimeout) || errors.Is(direct, context.Canceled) {
		return false // it let us in, and the read was slow
	}
	frozen := !c.Server.allReplicas && errors.Is(through, errTimeout) && errors.Is(direct, os.ErrDeadlineExceeded)
	return frozen || c.recall().reachedPeer || errors.Is(direct, syscall.ECONNREFUSED)
}

// readOwn reads the local host at the client's own address. It was not reached
// if a load balancer gave the connection to another server.
func (c *Client) readOwn(ctx context.Context, host Host, read Read) (rows []Row, reached bool, err error) {
	sql := read.sql(read.From)
	if c.Server.allReplicas {
		sql = "SELECT " + c.Server.identity + " AS _identity, * FROM (" + marked(sql) + ")"
	}
	rows, err = c.run(ctx, c.own, sql, read)
	switch {
	case err != nil:
		return nil, Code(err) != 0, c.blame(host, err)
	case !c.Server.allReplicas:
		return rows, true, nil
	case len(rows) == 0 || rows[0].String("_identity") != host.readBy:
		return nil, false, nil
	}
	return withoutMarker(rows), true, nil
}

// directOptions lists the ways to dial a host. TLS is never dropped, so the
// password travels no less safely than the user chose.
func (c *Client) directOptions(host Host) []Options {
	own := c.Options()
	if isLoopback(host.Name) && !isLoopback(own.Host) {
		return nil // the server's localhost is not ours
	}
	same := own
	same.Host, same.Database, same.TLS.ServerName = host.Name, "", ""
	same.DialTimeout = min(own.DialTimeout, directDialTimeout)
	native := same
	native.Port, native.HTTP = host.Port, false
	if (own.HTTP || own.Secure) && own.Port != host.Port && !host.sharesName && !isLoopback(host.Name) {
		// The cluster lists its native port; the hosts most likely share ours too.
		return []Options{same, native}
	}
	return []Options{native}
}

func isLoopback(name string) bool {
	return name == "localhost" || net.ParseIP(name).IsLoopback()
}

// readDirect dials a host. A suspect one has to answer at once first: an open connection to a frozen host stays open.
func (c *Client) readDirect(ctx context.Context, options Options, read Read, suspect bool) (rows []Row, err error) {
	p, err := c.directPool(options)
	if err != nil {
		return nil, err
	}
	started := time.Now()
	if suspect {
		_, err = p.query(ctx, "SELECT 1", options.DialTimeout)
	}
	if err == nil {
		if rows, err = c.run(ctx, p, read.sql(read.From), read); errors.Is(err, errTimeout) {
			return nil, err // it let us in, and the read was slow
		}
	}
	if err != nil && Code(err) == 0 && ctx.Err() == nil && time.Since(started) >= options.DialTimeout/2 {
		c.remember(func(m *routeMemory) { m.silent[options.Address()] = silence{time.Now().Add(silenceLasts), err} })
	}
	return rows, err
}

// readThroughOthers asks the hosts of a cluster without a working login through the other clusters that list them.
// The cluster of a Replicated database never has the credentials of <remote_servers>.
func (c *Client) readThroughOthers(ctx context.Context, results []*Result, read Read) {
	clusters := c.recall().clusters
	for _, name := range slices.Sorted(maps.Keys(clusters)) {
		var refused, others []*Result
		for _, result := range results {
			if i := slices.IndexFunc(clusters[name], result.Host.SameServer); i >= 0 && refusesLogin(result.Err) {
				refused, others = append(refused, result), append(others, &Result{Host: clusters[name][i]})
			}
		}
		if others == nil {
			continue
		}
		c.readAllReplicas(ctx, name, others, read)
		for i, other := range others {
			if !refusesLogin(other.Err) {
				refused[i].Rows, refused[i].Err = other.Rows, other.Err
			}
		}
	}
}

func (c *Client) directPool(options Options) (*pool, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	address := options.Address()
	if s := c.routes.silent[address]; time.Now().Before(s.until) {
		return nil, s.err
	}
	if p, ok := c.direct[address]; ok {
		return p, nil
	}
	p, err := openPool(options)
	if err == nil {
		c.direct[address] = p
	}
	return p, err
}
