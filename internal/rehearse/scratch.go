package rehearse

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"ddlgate/internal/cluster"
	"ddlgate/parser"
)

// Every database whose name starts with reserved is the rehearsal's own.
const (
	reserved = "_ddlgate"
	// ledger lists all that a rehearsal may make, before it does. A later run removes only what is listed there.
	ledger = reserved + ".made"
	// ownDefault stands in for the database default, which a server cannot be without, and which may be of any engine.
	ownDefault = reserved + "_default"

	lockID      = "ddlgate-rehearsal"
	lockTime    = 10 * time.Minute
	cleanupTime = 2 * time.Minute
)

var errNoTarget = errors.New("--rehearse takes the DSN of a scratch server, such as clickhouse://localhost:9000, or a clickhouse program; it found no such program")

// Scratch is an empty server that one run has to itself.
type Scratch struct {
	client *cluster.Client
	// program is nil for a server that was already running.
	program *program
	// unlock lets the next run have that server.
	unlock func()
	offer  *offer
	// used says that the server may hold something of ours.
	used bool
}

// Open starts the program, or claims the server at the DSN. live is the target, and is nil under lint.
// notify is told if another rehearsal has to be waited for.
func Open(ctx context.Context, where string, live *cluster.Client, notify func(string)) (_ *Scratch, err error) {
	s := &Scratch{}
	if strings.Contains(where, "://") {
		err = s.claim(ctx, where, live, notify)
	} else {
		s.program, s.client, err = startProgram(ctx, where)
	}
	if err == nil {
		s.offer, err = readOffer(ctx, s.client)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot rehearse: %w", err), s.Close())
	}
	return s, nil
}

// Close stops the program, or leaves the server empty. It does so after an interrupt too.
func (s *Scratch) Close() (err error) {
	if s.program == nil && s.used {
		ctx, cancel := context.WithTimeout(context.Background(), cleanupTime)
		defer cancel()
		if err = s.clear(ctx); err != nil {
			err = fmt.Errorf("cannot empty the scratch server, which the next rehearsal tries again: %w", err)
		}
	}
	if s.unlock != nil {
		s.unlock()
	}
	if s.client != nil {
		s.client.Close()
	}
	if s.program != nil {
		s.program.stop()
	}
	return err
}

func (s *Scratch) claim(ctx context.Context, dsn string, live *cluster.Client, notify func(string)) (err error) {
	if s.client, err = cluster.Connect(ctx, cluster.Options{DSN: dsn}); err != nil {
		return err
	}
	if !s.client.Server.Has("functions", "origin") {
		return fmt.Errorf("the scratch server runs ClickHouse %s, and a rehearsal needs 22.1 or later", s.client.Server.Version)
	}
	if live != nil {
		switch member, err := live.HasMember(ctx, s.client); {
		case err != nil:
			return err
		case member:
			return fmt.Errorf("%s belongs to the target cluster; name an empty server of its own", s.client.Options().Address())
		}
	}
	if err := s.lock(ctx, notify); err != nil {
		return err
	}
	return s.clear(ctx)
}

// lock runs a query that sleeps under a fixed id. The server takes no second one with that id,
// and ends it when the connection does, so a killed run holds no lock.
func (s *Scratch) lock(ctx context.Context, notify func(string)) error {
	const queryRunning = 216
	for limit, said := time.Now().Add(lockTime), false; ; said = true {
		err := s.tryLock(ctx)
		switch {
		case cluster.Code(err) != queryRunning:
			return err
		case time.Now().After(limit):
			return fmt.Errorf("another rehearsal has had %s for over %s", s.client.Options().Address(), lockTime)
		case !said && notify != nil:
			notify("another rehearsal has the scratch server")
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(100 * time.Millisecond):
		}
	}
}

func (s *Scratch) tryLock(ctx context.Context) error {
	held, release := context.WithCancel(context.WithoutCancel(ctx))
	token, ended := rand.Text(), make(chan error, 1)
	go func() {
		session := s.client.NewSession()
		defer session.Close()
		// Over HTTP, the server looks for a lost client only during a read-only query.
		err := session.Keep(held, cluster.Call{SQL: "SET cancel_http_readonly_queries_on_client_close = 1, max_execution_time = 0, max_block_size = 1, readonly = 2"})
		if err == nil {
			err = session.Do(held, cluster.Call{
				SQL: "SELECT sleepEachRow(0.05), '" + token + "' FROM numbers(2000000)", QueryID: lockID,
				Rows: func(rows driver.Rows) error { _, err := cluster.Collect(rows); return err },
			})
		}
		ended <- err
	}()
	for {
		rows, err := s.client.Query(ctx, "SELECT 1 FROM system.processes WHERE query_id = '"+lockID+"' AND position(query, '"+token+"') > 0")
		if len(rows) > 0 {
			s.unlock = release
			return nil
		}
		if err == nil {
			select {
			case err = <-ended:
			case <-time.After(5 * time.Millisecond):
				continue
			}
		}
		release()
		return fmt.Errorf("cannot lock %w", err)
	}
}

// object is a database, a table or, with no database, a function.
type object = parser.Name

// contents lists all that the server holds, beyond what a new one has.
func (s *Scratch) contents(ctx context.Context) ([]object, error) {
	const builtIn = "('system', 'information_schema', 'INFORMATION_SCHEMA')"
	return s.objects(ctx, "SELECT name AS db, '' AS object FROM system.databases WHERE name NOT IN "+builtIn+" AND name != 'default'"+
		" UNION ALL SELECT database, name FROM system.tables WHERE database NOT IN "+builtIn+" AND database != ''"+
		" UNION ALL SELECT '', name FROM system.functions WHERE origin = 'SQLUserDefined'")
}

func (s *Scratch) objects(ctx context.Context, sql string) ([]object, error) {
	rows, err := s.client.Query(ctx, sql)
	found := make([]object, len(rows))
	for i, row := range rows {
		found[i] = object{Database: row.String("db"), Table: row.String("object")}
	}
	return found, err
}

// announce records what is about to be made.
func (s *Scratch) announce(ctx context.Context, objects []object) error {
	s.used = true
	statements := []string{"CREATE DATABASE " + reserved, "CREATE TABLE " + ledger + " (db String, object String) ENGINE = TinyLog"}
	for batch := range slices.Chunk(objects, 500) {
		rows := make([]string, len(batch))
		for i, o := range batch {
			rows[i] = "(" + parser.QuoteString(o.Database) + ", " + parser.QuoteString(o.Table) + ")"
		}
		statements = append(statements, "INSERT INTO "+ledger+" SELECT o.1, o.2 FROM (SELECT arrayJoin(["+strings.Join(rows, ", ")+"]) AS o)")
	}
	return s.execute(ctx, statements)
}

func (s *Scratch) execute(ctx context.Context, statements []string) error {
	session := s.client.NewSession()
	defer session.Close()
	for _, sql := range statements {
		if err := session.Do(ctx, cluster.Call{SQL: sql}); err != nil {
			return err
		}
	}
	return nil
}

// clear removes what a rehearsal made. It removes nothing from a server that holds anything else.
func (s *Scratch) clear(ctx context.Context) error {
	found, err := s.contents(ctx)
	if err != nil || len(found) == 0 {
		return err
	}
	var made []object
	if slices.Contains(found, object{Database: reserved, Table: "made"}) {
		if made, err = s.objects(ctx, "SELECT db, object FROM "+ledger); err != nil {
			return err
		}
	}
	listed := map[object]bool{}
	for _, o := range made {
		// RENAME DATABASE moves tables, so a table's name counts in any of the listed databases.
		listed[o], listed[object{Database: o.Database}], listed[object{Table: o.Table}] = true, true, true
	}
	statements := []string{"KILL QUERY WHERE query_id LIKE '" + lockID + "-%' SYNC", "SET check_table_dependencies = 0"}
	for _, o := range found {
		// The server names the inner table of a view, and the passing one of a CREATE OR REPLACE.
		serverNamed := o.Inner() || strings.HasPrefix(o.Table, ".tmp") || strings.HasPrefix(o.Table, "_tmp_replace_")
		switch ours := listed[o] || listed[object{Database: o.Database}] && (serverNamed || listed[object{Table: o.Table}]); {
		case o.Database == reserved:
		case !ours:
			return fmt.Errorf("the scratch server %s holds %s, which no rehearsal made; name an empty server", s.client.Options().Address(), strings.Trim(o.String(), "."))
		case o.Database == "":
			statements = append(statements, "DROP FUNCTION IF EXISTS "+parser.QuoteName(o.Table))
		case o.Table == "":
			statements = append(statements, "DROP DATABASE IF EXISTS "+parser.QuoteName(o.Database)+" SYNC")
		}
	}
	if err := s.execute(ctx, append(statements, "DROP DATABASE IF EXISTS "+reserved+" SYNC")); err != nil {
		return err
	}
	s.used = false
	return nil
}
