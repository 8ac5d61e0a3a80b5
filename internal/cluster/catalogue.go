package cluster

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"ddlgate/parser"
)

// Definition is a table, view or dictionary as a server has it.
type Definition struct {
	Name parser.Name
	// SQL is the server's own CREATE statement.
	SQL    string
	Engine string
	// UUID is empty outside Atomic databases.
	UUID string
	// Dependents are the materialized views that its inserts feed.
	Dependents []parser.Name
	// inner is a view's own table, where the release names it.
	inner string
}

// Wanted names the definitions to read. A server may have too many to read them all.
type Wanted struct {
	// Names holds tables, and databases that are wanted whole. An inner table brings its view along.
	Names []parser.Name
	// Mentions adds the views, dictionaries, Distributed, Buffer and replicated tables whose definition holds one
	// of these texts, in any database. It adds every Merge table, since those name no table.
	Mentions []string
}

func (c *Client) definitionColumns() string {
	columns := "database, name, engine, create_table_query, dependencies_database, dependencies_table"
	if c.Server.Has("tables", "uuid") {
		columns += ", toString(uuid) AS id"
	}
	if c.Server.Has("tables", "target_table") {
		columns += ", target_table"
	}
	return columns
}

func definitionsOf(rows []Row) []Definition {
	seen := make(map[parser.Name]bool, len(rows))
	var all []Definition
	for _, row := range rows {
		d := Definition{Name: parser.Name{Database: row.String("database"), Table: row.String("name")}, SQL: row.String("create_table_query"), Engine: row.String("engine")}
		if seen[d.Name] {
			continue
		}
		seen[d.Name] = true
		if id := row.String("id"); strings.Trim(id, "0-") != "" {
			d.UUID = id
		}
		if target := row.String("target_table"); strings.HasPrefix(target, ".inner") {
			d.inner = target
		}
		databases, tables := row.Strings("dependencies_database"), row.Strings("dependencies_table")
		for i := range min(len(databases), len(tables)) {
			d.Dependents = append(d.Dependents, parser.Name{Database: databases[i], Table: tables[i]})
		}
		all = append(all, d)
	}
	return all
}

// Definitions reads what is wanted from the server at the client's address.
func (c *Client) Definitions(ctx context.Context, wanted Wanted) ([]Definition, error) {
	if len(wanted.Names) == 0 {
		return nil, nil
	}
	from := "SELECT " + c.definitionColumns() + " FROM system.tables WHERE "
	sql := from + nameFilter("name", wanted.Names)
	if inner := slices.DeleteFunc(slices.Clone(wanted.Names), func(name parser.Name) bool { return !name.Inner() }); len(inner) > 0 {
		owner := "concat('.inner.', name)"
		if c.Server.Has("tables", "uuid") {
			owner = "if(uuid = toUUID('00000000-0000-0000-0000-000000000000'), " + owner + ", concat('.inner_id.', toString(uuid)))"
		}
		sql += " UNION ALL " + from + "engine = 'MaterializedView' AND " + nameFilter(owner, inner)
	}
	if len(wanted.Mentions) > 0 {
		terms := make([]string, len(wanted.Mentions))
		for i, text := range wanted.Mentions {
			terms[i] = "position(create_table_query, " + parser.QuoteString(text) + ") > 0"
		}
		engines := "engine IN ('MaterializedView', 'View', 'Dictionary', 'Distributed', 'Buffer')"
		if slices.ContainsFunc(wanted.Mentions, func(text string) bool { return strings.HasPrefix(text, "/") }) {
			engines = "(" + engines + " OR engine LIKE 'Replicated%')"
		}
		sql += " UNION ALL " + from + "database IN (SELECT name FROM system.databases WHERE " + usersOwn + " AND engine IN " + quoteList(listedEngines) + ") AND (engine = 'Merge' OR " + engines + " AND " + unlessLong("("+strings.Join(terms, " OR ")+")") + ")"
	}
	rows, err := c.Query(ctx, sql)
	if err != nil {
		return nil, fmt.Errorf("cannot read system.tables on %w", err)
	}
	return definitionsOf(rows), nil
}

// Catalogue is what one host has of some tables and their databases.
type Catalogue struct {
	Host   Host
	Tables []Definition
	// Engines has an entry for each database that exists.
	Engines map[string]string
	Err     error
}

// Catalogues reads these tables, and whole databases, on each host.
func (c *Client) Catalogues(ctx context.Context, hosts []Host, names []parser.Name) []Catalogue {
	databases := []string{c.Server.Database}
	for _, name := range names {
		databases = append(databases, name.Database)
	}
	engines := make(chan []Catalogue, 1)
	go func() { engines <- c.DatabasesVia(ctx, c.Each, hosts, databases) }()
	all := make([]Catalogue, len(hosts))
	if len(names) > 0 {
		all = c.TablesVia(ctx, c.Each, hosts, names)
	}
	for i, found := range <-engines {
		all[i].Host, all[i].Engines, all[i].Err = found.Host, found.Engines, cmp.Or(all[i].Err, found.Err)
	}
	return all
}

// TablesVia fills in only the Tables of each host's catalogue.
func (c *Client) TablesVia(ctx context.Context, each Route, hosts []Host, names []parser.Name) []Catalogue {
	return c.tablesWhere(ctx, each, hosts, nameFilter("name", names))
}

func (c *Client) tablesWhere(ctx context.Context, each Route, hosts []Host, condition string) []Catalogue {
	all := make([]Catalogue, len(hosts))
	for i, result := range each(ctx, hosts, Read{Columns: c.definitionColumns(), From: "system.tables", Where: condition}) {
		all[i] = Catalogue{Host: result.Host, Tables: definitionsOf(result.Rows), Err: result.Err}
	}
	return all
}

// DatabasesVia fills in only the Engines of each host's catalogue.
func (c *Client) DatabasesVia(ctx context.Context, each Route, hosts []Host, databases []string) []Catalogue {
	return c.databasesWhere(ctx, each, hosts, among("name", databases))
}

func (c *Client) databasesWhere(ctx context.Context, each Route, hosts []Host, condition string) []Catalogue {
	all := make([]Catalogue, len(hosts))
	for i, answer := range c.readDatabases(ctx, each, hosts, condition) {
		all[i] = Catalogue{Host: answer.Host, Engines: map[string]string{}, Err: answer.Err}
		for _, d := range answer.Items {
			all[i].Engines[d.name] = d.engine
		}
	}
	return all
}

// Table returns the definition of that name, or nil.
func (c Catalogue) Table(name parser.Name) *Definition {
	if i := slices.IndexFunc(c.Tables, func(d Definition) bool { return d.Name == name }); i >= 0 {
		return &c.Tables[i]
	}
	return nil
}

// Storage returns the table that holds the parts: itself, or a materialized view's inner table.
func (d Definition) Storage() parser.Name {
	switch {
	case d.Engine != "MaterializedView":
		return d.Name
	case d.inner != "":
		return parser.Name{Database: d.Name.Database, Table: d.inner}
	case d.UUID != "":
		return parser.Name{Database: d.Name.Database, Table: ".inner_id." + d.UUID}
	}
	return parser.Name{Database: d.Name.Database, Table: ".inner." + d.Name.Table}
}

// TableDefaults reads the MergeTree settings that the server's config changes for every table.
// It gives none where the user may not read them.
func (c *Client) TableDefaults(ctx context.Context) ([]parser.Setting, error) {
	pairs, err := c.readPairs(ctx, Read{Columns: "name, value", From: "system.merge_tree_settings", Where: "changed"})
	var settings []parser.Setting
	for _, name := range slices.Sorted(maps.Keys(pairs)) {
		settings = append(settings, parser.Setting{Name: name, Value: pairs[name]})
	}
	return settings, unlessRefused(err)
}

// column is a row of system.columns.
type column struct {
	table        parser.Name
	codec        string
	uncompressed uint64
}

func (c *Client) readColumns(ctx context.Context, hosts []Host, tables []parser.Name, names []string) []Answer[column] {
	return readEach(ctx, c.Each, hosts, Read{
		Columns: c.columns("columns", "database, table, data_uncompressed_bytes", "compression_codec"), From: "system.columns",
		Where: nameFilter("table", tables) + " AND name IN " + quoteList(append([]string{""}, names...)),
	}, func(row Row) column {
		return column{row.Table(), row.String("compression_codec"), row.Uint("data_uncompressed_bytes")}
	})
}

// FunctionAliases has the names that a server replaces as it stores SQL, such as FROM_UNIXTIME, and what it writes for each.
func (c *Client) FunctionAliases(ctx context.Context) (map[string]string, error) {
	if !c.Server.Has("functions", "alias_to") {
		return map[string]string{}, nil
	}
	return c.readPairs(ctx, Read{Columns: "name, alias_to AS value", From: "system.functions", Where: "alias_to != '' AND case_insensitive"})
}

// Function is a row of system.functions.
type Function struct {
	Name      string
	Aggregate bool
	// ByUser is set for one that is not built in. SQL is its CREATE FUNCTION, if it has one.
	ByUser bool
	SQL    string
}

// Functions returns those that have one of the names, in any case.
func (c *Client) Functions(ctx context.Context, names []string) ([]Function, error) {
	if len(names) == 0 {
		return nil, nil
	}
	found := readEach(ctx, c.Each, []Host{c.Self()}, Read{
		Columns: c.columns("functions", "name, is_aggregate", "origin", "create_query"), From: "system.functions",
		Where: "lower(name) IN " + strings.ToLower(quoteList(names)),
	}, func(row Row) Function {
		return Function{row.String("name"), row.Bool("is_aggregate"), row.Has("origin") && row.String("origin") != "System", row.String("create_query")}
	})[0]
	return found.Items, found.Err
}
