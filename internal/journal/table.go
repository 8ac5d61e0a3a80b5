package journal

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"ddlgate/internal/cluster"
	"ddlgate/parser"
)

// DefaultTable is where the journal is kept unless a flag says otherwise.
var DefaultTable = parser.Name{Database: "ddlgate", Table: "journal"}

// ErrNoTable matches the error of a cluster that has no journal table, and where none can be made.
var ErrNoTable = errors.New("there is no journal table")

// Location names one history in a table.
type Location struct {
	Table   parser.Name
	Project string
	Scope   Scope
}

// row is one of the table. The rows of a history are numbered, and the server keeps only the first insert of each number.
type row struct {
	number uint64
	// runner tells runs apart, and holder describes one for people.
	runner, holder string
	kind           string
	// scope is set where a run takes the history, and imported where it has taken over a file.
	scope, imported string
	records         string
}

// The kinds of row. A run holds its history from a take to a leave, or until it has been silent for too long.
const (
	kindTake  = "take"
	kindWrite = "write"
	kindLeave = "leave"
)

// table is the journal's table, as the server of one session has it.
type table struct {
	Location
	client  *cluster.Client
	session *cluster.Session
	history string
	// replicated says that Keeper carries it to other hosts. copies is how many of them are running.
	replicated bool
	copies     int
	// ready is the number of the session on whose server the table is known to exist.
	ready int
	// waiting, if set, is told of a fetch that may take long.
	waiting func(string)
}

func (l Location) keeperPath() string {
	return "/clickhouse/ddlgate/" + l.Table.Database + "/" + l.Table.Table
}

// exists asks the session's server. A user without grants is not shown the table, but is refused it only if it is there.
func (t *table) exists(ctx context.Context, s *cluster.Session) (bool, error) {
	if err := s.Open(ctx); err != nil {
		return false, err
	}
	// A refusal ends the connection, and a load balancer must not then lead to another server.
	s.Pin(s.Server())
	_, err := s.Read(ctx, cluster.Read{Columns: "project, history, number, records", From: t.Table.SQL(), Where: "0"})
	if cluster.Missing(err) {
		return false, nil
	}
	return err == nil, err
}

// findElsewhere reports whether Keeper has replicas of the table, and notes whether there is a Keeper.
func (t *table) findElsewhere(ctx context.Context) (bool, error) {
	path := t.keeperPath() + "/replicas"
	replicas, err := t.client.Nodes(ctx, []string{path}, cluster.NamesOnly)
	if t.replicated = !cluster.LacksKeeper(err) && !t.client.Server.IsCloud(); !t.replicated {
		return false, nil
	}
	if cluster.Denied(err) {
		// The user may read the queue in another way. The hosts then have to be asked.
		copies, err := t.readEverywhere(ctx, "count() AS n", "0")
		return len(copies) > 0, err
	}
	return len(replicas[path]) > 0, err
}

// create makes the table on the session's server, without ON CLUSTER: the DDL queue may be blocked.
func (t *table) create(ctx context.Context, s *cluster.Session) error {
	// The window is how many of the latest inserts the server knows again. A run that is further behind sees the later rows.
	database, engine, settings := "", "MergeTree", "non_replicated_deduplication_window = 1000"
	const window = "replicated_deduplication_window = 1000, replicated_deduplication_window_seconds = 315360000"
	switch {
	case t.client.Server.IsCloud():
		settings = window
	case t.replicated:
		// A Replicated database would refuse the path.
		database, settings = " ENGINE = Atomic", window
		engine = fmt.Sprintf("ReplicatedMergeTree(%s, %s)", parser.QuoteString(t.keeperPath()), parser.QuoteString(s.Server().ID))
	}
	create := cluster.Call{SQL: "CREATE TABLE IF NOT EXISTS " + t.Table.SQL() + " (project String, history String, number UInt64, " +
		"at DateTime64(3, 'UTC') DEFAULT now64(3), runner String, holder String, kind LowCardinality(String), scope String, imported String, " +
		"records String CODEC(ZSTD)) ENGINE = " + engine + " ORDER BY (project, history, number) SETTINGS " + settings +
		" COMMENT 'What ddlgate has applied. Without it, migrations may run twice.'"}
	err := s.Do(ctx, create)
	if cluster.Missing(err) {
		if err = s.Do(ctx, cluster.Call{SQL: "CREATE DATABASE IF NOT EXISTS " + parser.QuoteName(t.Table.Database) + database}); err == nil {
			err = s.Do(ctx, create)
		}
	}
	return err
}

// prepare gives the session's server the table, if it lacks it, and brings that up to date.
func (t *table) prepare(ctx context.Context) error {
	if err := t.session.Open(ctx); err != nil {
		return err
	}
	if t.ready != t.session.Opened() {
		defer t.session.Pin(cluster.Instance{})
		exists, err := t.exists(ctx, t.session)
		if err == nil && !exists {
			err = t.makeFirstCopy(ctx)
		}
		if err != nil {
			return err
		}
		if err := t.countCopies(ctx); err != nil {
			return err
		}
		t.ready = t.session.Opened()
	}
	return t.sync(ctx)
}

func (t *table) makeFirstCopy(ctx context.Context) error {
	elsewhere, err := t.findElsewhere(ctx)
	switch {
	case err != nil:
		return err
	case t.ready != 0 && !elsewhere:
		return fmt.Errorf("the address now leads to %s, which does not share it", t.session.Server().Name)
	}
	if err = t.create(ctx, t.session); !elsewhere && cluster.Forbidden(err) {
		return fmt.Errorf("%w, and none can be made: %w", ErrNoTable, err)
	}
	return err
}

func (t *table) countCopies(ctx context.Context) error {
	own := t.client.TablesVia(ctx, t.session.Each, []cluster.Host{t.client.Self()}, []parser.Name{t.Table})[0]
	if own.Err != nil {
		return own.Err
	}
	if t.replicated = own.Table(t.Table) != nil && strings.HasPrefix(own.Table(t.Table).Engine, "Replicated"); !t.replicated {
		return nil
	}
	found := t.client.ReplicasVia(ctx, t.session.Each, []cluster.Host{t.client.Self()}, t.Table)[0]
	for _, replica := range found.Replicas {
		t.copies = replica.Active
	}
	return found.Err
}

// addCopy gives one more host a replica, so that a record outlasts the host that took it. It reports whether there is another host.
func (t *table) addCopy(ctx context.Context) (others bool) {
	neighbours, _ := t.client.Neighbours(ctx)
	var sessions []*cluster.Session
	for _, host := range neighbours {
		if !t.client.Options().Skips(host.Address()) {
			sessions = append(sessions, t.client.SessionsOn(host)...)
		}
	}
	// Where the hosts are out of reach, a load balancer may lead to another.
	for range len(neighbours) - 1 {
		sessions = append(sessions, t.client.NewSession())
	}
	for _, s := range sessions {
		exists, err := t.exists(ctx, s)
		added := err == nil && !exists && t.create(ctx, s) == nil
		if s.Close(); added {
			t.copies++
			break
		}
	}
	return len(neighbours) > 1
}

// sync returns once the session's server has every row that any host has taken.
func (t *table) sync(ctx context.Context) error {
	if !t.replicated && !t.client.Server.IsCloud() {
		return nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, syncWithin, errors.New("it cannot fetch its newest rows; start the host that has them, or run SYSTEM START FETCHES and SYSTEM START REPLICATION QUEUES here"))
	defer cancel()
	sql := "SYSTEM SYNC REPLICA " + t.Table.SQL()
	if t.client.Server.Has("replication_queue") && t.client.Server.Has("server_settings") {
		sql += " LIGHTWEIGHT" // it came in the same release, and does not wait for merges
	}
	if waiting := t.waiting; waiting != nil {
		text := fmt.Sprintf("waiting for %s to fetch the newest rows of the journal %s", t.session.Server().Name, t.Table)
		defer time.AfterFunc(heartbeat, func() { waiting(text) }).Stop()
	}
	return t.session.Do(ctx, cluster.Call{SQL: sql})
}

const syncWithin = 20 * time.Second

// insert may be dropped without an error, if the number is taken.
func (t *table) insert(ctx context.Context, r row) error {
	values := []string{t.Project, t.history, r.runner, r.holder, r.kind, r.scope, r.imported, r.records}
	for i, value := range values {
		values[i] = parser.QuoteString(value)
	}
	settings := map[string]string{
		"insert_deduplicate": "1", "async_insert": "0", "insert_quorum": "0", "insert_keeper_max_retries": "2",
		"insert_deduplication_token": fmt.Sprintf("%q %q %d", t.Project, t.history, r.number),
	}
	if t.copies > 1 {
		settings["insert_quorum"], settings["insert_quorum_parallel"], settings["insert_quorum_timeout"] = "2", "1", "4000"
	}
	ctx, cancel := context.WithTimeout(ctx, syncWithin)
	defer cancel()
	return t.session.Send(ctx, cluster.Call{Settings: settings, SQL: fmt.Sprintf(
		"INSERT INTO %s (project, history, runner, holder, kind, scope, imported, records, number) VALUES (%s, %d)", t.Table.SQL(), strings.Join(values, ", "), r.number)})
}

func (t *table) inHistory() string {
	return "project = " + parser.QuoteString(t.Project) + " AND history = " + parser.QuoteString(t.history)
}

// read reads the table through the session. Its settings keep the user's profile from giving an old answer, or a short one.
func (t *table) read(ctx context.Context, columns, where, rest string) ([]cluster.Row, error) {
	return t.session.Read(ctx, cluster.Read{Columns: columns, From: t.Table.SQL(), Where: where, Rest: rest, Settings: t.client.Server.Faithful()})
}

// readEverywhere returns the rows of each host that has the table, for a user who cannot give this server a copy.
func (t *table) readEverywhere(ctx context.Context, columns, where string) (copies [][]cluster.Row, err error) {
	neighbours, err := t.client.Neighbours(ctx)
	for _, c := range t.client.History(ctx, neighbours, cluster.HistoryTable{
		Name: t.Table.Table, Databases: []string{t.Table.Database}, Needs: []string{"history", "records"}, Columns: columns, Where: where,
	}) {
		if c.Err == nil && c.Table.Table != "" {
			copies = append(copies, c.Rows)
		}
	}
	return copies, err
}

// since returns the history's rows from a number on, without their records, and with 0 only the last.
func (t *table) since(ctx context.Context, number uint64) ([]row, error) {
	rest := "ORDER BY number, at"
	if number == 0 {
		rest = "ORDER BY number DESC, at LIMIT 1"
	}
	rows, err := t.read(ctx, "number, runner, holder, kind", t.inHistory()+" AND number >= "+strconv.FormatUint(number, 10), rest)
	found := make([]row, len(rows))
	for i, r := range rows {
		found[i] = row{number: r.Uint("number"), runner: r.String("runner"), holder: r.String("holder"), kind: r.String("kind")}
	}
	return found, err
}

// source reads the table's rows that meet a condition.
type source func(ctx context.Context, columns, where string) ([]cluster.Row, error)

func (t *table) readOwn(ctx context.Context, columns, where string) ([]cluster.Row, error) {
	return t.read(ctx, columns, where, "")
}

// chooseHistory finds the one of the project that the scope belongs to, and returns the files that any has taken over.
func (t *table) chooseHistory(ctx context.Context, read source) (imported []string, err error) {
	rows, err := read(ctx, "history, scope, imported, toUnixTimestamp64Milli(at) AS time",
		"project = "+parser.QuoteString(t.Project)+" AND (scope != '' OR imported != '')")
	slices.SortStableFunc(rows, func(a, b cluster.Row) int { return int(a.Int("time") - b.Int("time")) })
	var uses []use
	for _, r := range rows {
		if imported = append(imported, r.String("imported")); r.String("scope") != "" {
			uses = append(uses, use{r.String("history"), r.String("scope")})
		}
	}
	t.history = t.Scope.history(uses)
	return imported, err
}

// records returns those of the history. Of two rows with one number, the later was refused to its runner.
func (t *table) records(ctx context.Context, read source) ([]record, error) {
	rows, err := read(ctx, "number, toUnixTimestamp64Milli(at) AS time, records", t.inHistory())
	if err != nil {
		return nil, err
	}
	slices.SortFunc(rows, func(a, b cluster.Row) int {
		if a.Uint("number") != b.Uint("number") {
			return int(a.Int("number") - b.Int("number"))
		}
		return int(a.Int("time") - b.Int("time"))
	})
	var lines []byte
	for _, r := range slices.CompactFunc(rows, func(a, b cluster.Row) bool { return a.Uint("number") == b.Uint("number") }) {
		lines = append(lines, r.String("records")...)
	}
	records, end, err := decode(lines)
	if err == nil && end.torn {
		err = errors.New("its last record is damaged")
	}
	return records, err
}

func newTable(client *cluster.Client, l Location) (*table, error) {
	if _, known := client.Server.Setting("insert_deduplication_token"); !known {
		return nil, fmt.Errorf("%w: ClickHouse %s is too old for one", ErrNoTable, client.Server.Version)
	}
	return &table{Location: l, client: client, session: client.NewSession()}, nil
}

// ReadTable reads a history without taking it, and writes nothing. The error matches ErrNoTable if no host has the table.
func ReadTable(ctx context.Context, client *cluster.Client, l Location) (j *Journal, err error) {
	t, err := newTable(client, l)
	if err != nil {
		return nil, err
	}
	defer t.session.Close()
	read := t.readOwn
	imported, err := t.chooseHistory(ctx, read)
	if cluster.Missing(err) {
		var elsewhere bool
		if elsewhere, err = t.findElsewhere(ctx); err == nil && !elsewhere {
			return nil, ErrNoTable
		} else if err == nil {
			read = t.readOthers
			imported, err = t.chooseHistory(ctx, read)
		}
	}
	var records []record
	if err == nil {
		records, err = t.records(ctx, read)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the journal %s: %w", l.Table, err)
	}
	return t.journal(records, imported), nil
}

func (t *table) readOthers(ctx context.Context, columns, where string) ([]cluster.Row, error) {
	copies, err := t.readEverywhere(ctx, columns, where)
	if err == nil && len(copies) == 0 {
		err = errors.New("no host that has it answers, or the user may not read it")
	}
	return slices.Concat(copies...), err
}

func (t *table) journal(records []record, imported []string) *Journal {
	j := newJournal(t.Table.String(), records)
	j.inTable, j.scope, j.imported = true, t.Scope, imported
	return j
}
