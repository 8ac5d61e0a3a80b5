package cluster

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"ddlgate/internal/lazy"
)

// Server is what a server has. Behaviour is chosen by these facts, not by its version.
type Server struct {
	// Version is the text of version(), such as 24.8.4.13.
	Version string
	// Database is the session's current database.
	Database string
	// Identity tells this server from any other, also on one machine, and
	// lasts across restarts. IdentitySQL reads it again.
	Identity string
	// Macros is empty where the user may not read system.macros.
	Macros map[string]string

	macrosErr      error
	columns        map[string][]string // of the tables in system
	settings       map[string]string
	serverSettings map[string]string
	allReplicas    bool // clusterAllReplicas() and view()
	identity       string
	clockOffset    time.Duration
	zoneOffset     int // seconds east of UTC
}

// Has reports whether system.<table> exists with all these columns. A table on
// which the user has no grant at all looks absent: to name the missing grant, read it.
func (s *Server) Has(table string, columns ...string) bool {
	_, ok := s.columns[table]
	return ok && len(s.Present(table, columns...)) == len(columns)
}

// Present returns those of the columns that system.<table> has.
func (s *Server) Present(table string, columns ...string) []string {
	return slices.DeleteFunc(slices.Clone(columns), func(column string) bool {
		return !slices.Contains(s.columns[table], column)
	})
}

// Setting returns the user's value of a query setting, and whether the server knows it.
func (s *Server) Setting(name string) (string, bool) {
	value, ok := s.settings[name]
	return value, ok
}

// ServerSetting returns a value of system.server_settings, where that shows it.
func (s *Server) ServerSetting(name string) (string, bool) {
	value, ok := s.serverSettings[name]
	return value, ok
}

// CanSet reports whether the user may change query settings: readonly is not 1.
func (s *Server) CanSet() bool { return s.settings["readonly"] != "1" }

// IsCloud reports whether the server is one of ClickHouse Cloud.
func (s *Server) IsCloud() bool { return s.settings["cloud_mode"] == "1" }

// Now returns the time on the server's clock, without a round trip.
func (s *Server) Now() time.Time { return time.Now().Add(s.clockOffset) }

// IdentitySQL is a SELECT of one row whose column "identity" is the Identity
// of the server that runs it.
func (s *Server) IdentitySQL() string { return "SELECT " + s.identity + " AS identity" }

var macro = lazy.Regexp(`\{[^{}]*\}`)

// Expand replaces the macros in a cluster's name, as in '{cluster}'.
func (s *Server) Expand(name string) (string, error) {
	// A macro's value may hold macros. The server gives up at the same depth.
	const maxDepth = 10
	expanded := name
	for range maxDepth {
		var missing string
		next := macro().ReplaceAllStringFunc(expanded, func(use string) string {
			value, ok := s.Macros[use[1:len(use)-1]]
			if !ok {
				missing = use
			}
			return value
		})
		switch {
		case missing != "" && s.macrosErr != nil:
			return "", fmt.Errorf("cannot expand the macro %s: %w", missing, s.macrosErr)
		case missing != "":
			return "", fmt.Errorf("the server defines no macro %s; see system.macros, or write the cluster's name", missing)
		case next == expanded && !macro().MatchString(next):
			return expanded, nil
		}
		expanded = next
	}
	return "", fmt.Errorf("the macros in %q refer to each other without end", name)
}

func (c *Client) readServer(ctx context.Context) error {
	// Alone first, so that a wrong password is one failed login.
	if err := c.awaitGreeting(ctx); err != nil {
		return err
	}
	s := &c.Server
	var group errgroup.Group
	group.Go(func() error { return c.readSystemColumns(ctx) })
	group.Go(func() (err error) {
		s.settings, err = c.readPairs(ctx, Read{Columns: "name, value", From: "system.settings"})
		return err
	})
	group.Go(func() error {
		s.Macros, s.macrosErr = c.readPairs(ctx, macrosRead)
		return unlessRefused(s.macrosErr)
	})
	group.Go(func() error { return c.readFunctions(ctx) })
	if err := group.Wait(); err != nil {
		return err
	}
	if !s.Has("server_settings") {
		return nil
	}
	var err error
	s.serverSettings, err = c.readPairs(ctx, serverSettingsRead)
	return unlessRefused(err)
}

// unlessRefused drops the server's refusal of a read that one can do without.
func unlessRefused(err error) error {
	if Code(err) != 0 {
		return nil
	}
	return err
}

// queryRow runs a read that gives exactly one row.
func (c *Client) queryRow(ctx context.Context, sql string) (Row, error) {
	rows, err := c.Query(ctx, sql)
	if err != nil {
		return Row{}, err
	}
	if len(rows) != 1 {
		return Row{}, &Error{Host: c.Options().Address(), Message: fmt.Sprintf("%d rows in answer to %s", len(rows), sql)}
	}
	return rows[0], nil
}

func (c *Client) readGreeting(ctx context.Context) error {
	sent := time.Now()
	row, err := c.queryRow(ctx, "SELECT version() AS version, currentDatabase() AS database, toUnixTimestamp(now()) AS now, "+
		"toInt32(toDateTime(toString(now()), 'UTC') - now()) AS zone")
	if err != nil {
		return err
	}
	c.Server.Version, c.Server.Database = row.String("version"), row.String("database")
	c.Server.zoneOffset = int(row.Int("zone"))
	// now() has whole seconds. Where our clock agrees with it, ours is the finer.
	if now := row.Time("now"); now.Unix() < sent.Unix() || now.Unix() > time.Now().Unix() {
		c.Server.clockOffset = time.Until(now.Add(time.Second / 2))
	}
	return nil
}

func (c *Client) readSystemColumns(ctx context.Context) error {
	// The metric logs have thousands of columns, and a copy for each upgrade.
	rows, err := c.Query(ctx, "SELECT table, groupArray(name) AS names FROM system.columns "+
		"WHERE database = 'system' AND table NOT LIKE '%metric_log%' GROUP BY table")
	c.Server.columns = make(map[string][]string, len(rows))
	for _, row := range rows {
		c.Server.columns[row.String("table")] = row.Strings("names")
	}
	return err
}

func (c *Client) readFunctions(ctx context.Context) error {
	s := &c.Server
	functions, err := c.readPairs(ctx, Read{Columns: "name", From: "system.table_functions", Where: "name IN ('clusterAllReplicas', 'view')"})
	if unlessRefused(err) != nil {
		return err
	}
	s.allReplicas = len(functions) == 2

	// Where there is no UUID or port to ask for, the data folder tells servers on one machine apart.
	for _, s.identity = range []string{
		"concat(hostName(), ':', toString(tcpPort()), ' ', toString(serverUUID()))",
		"concat(hostName(), ' ', (SELECT any(metadata_path) FROM system.databases WHERE name = 'system'))",
	} {
		var row Row
		if row, err = c.queryRow(ctx, s.IdentitySQL()); Code(err) == 0 {
			s.Identity = row.String("identity")
			break
		}
	}
	return err
}

var (
	macrosRead         = Read{Columns: "macro AS name, substitution AS value", From: "system.macros"}
	serverSettingsRead = Read{Columns: "name, value", From: "system.server_settings"}
)

func (c *Client) readPairs(ctx context.Context, read Read) (map[string]string, error) {
	rows, err := c.On(ctx, c.Self(), read)
	return pairsOf(rows), err
}

func pairsOf(rows []Row) map[string]string {
	pairs := make(map[string]string, len(rows))
	for _, row := range rows {
		pairs[row.String("name")] = row.String("value")
	}
	return pairs
}

// LocalNow is [Server.Now] in the server's time zone.
func (s *Server) LocalNow() time.Time { return s.Now().In(time.FixedZone("", s.zoneOffset)) }
