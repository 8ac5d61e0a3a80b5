package drift

import (
	"cmp"
	"slices"
	"strings"

	"ddlgate/internal/cluster"
	"ddlgate/parser"
	"ddlgate/schema"
)

// host is the schema of one server.
type host struct {
	cluster.Host
	macros map[string]string
	// objects has the databases, with no Table in their names, and what they hold.
	objects map[parser.Name]*object
	// nameOf has the name of each table by its UUID, once the fixes so far have run.
	nameOf map[string]parser.Name
	// detached is read only where a host lacks an object.
	detached []parser.Name
	unlisted []string
}

// lists reports whether the tables of a database were read.
func (h *host) lists(database string) bool {
	return h.objects[parser.Name{Database: database}] != nil && !slices.Contains(h.unlisted, database)
}

// object is a database, table, view or dictionary on one host.
type object struct {
	cluster.Definition
	host *host
	// noun and parts are filled in by load.
	noun  string
	parts []part
	byID  map[partID]*part
	// reportedPath is from system.replicas. It is read only where the definition does not give the path.
	reportedPath string
	// outline is filled in where the files know the object.
	outline *outline
}

const innerPrefix = ".inner."

func newHost(schema cluster.Schema) *host {
	h := &host{Host: schema.Host, macros: schema.Macros, unlisted: schema.Unlisted, objects: make(map[parser.Name]*object, len(schema.Tables))}
	for database, engine := range schema.Engines {
		name := parser.Name{Database: database}
		h.objects[name] = &object{Definition: cluster.Definition{Name: name, Engine: engine, SQL: engine}, host: h}
	}
	views := make(map[parser.Name]parser.Name)
	for _, d := range schema.Tables {
		if storage := d.Storage(); storage != d.Name {
			views[storage] = d.Name
		}
	}
	for _, d := range schema.Tables {
		name := d.Name
		if view, inner := views[name]; inner {
			name.Table = innerPrefix + view.Table // its own name holds a UUID
		} else if name.Inner() || strings.HasPrefix(name.Table, ".tmp") || strings.HasPrefix(name.Table, "_tmp_replace_") {
			continue // the server's own, during a refresh or a REPLACE
		}
		h.objects[name] = &object{Definition: d, host: h}
	}
	return h
}

// inner returns a view's own table, or nil.
func (o *object) inner() *object {
	return o.host.objects[parser.Name{Database: o.Name.Database, Table: innerPrefix + o.Name.Table}]
}

// alone returns a schema that has only this object, or nothing if its definition cannot be read.
func (o *object) alone() schema.Snapshot {
	own := schema.New()
	if own.Load(o.Name, o.SQL, nil) != nil {
		return schema.New().Now()
	}
	return own.Now()
}

func (o *object) load() {
	if o.byID != nil {
		return
	}
	if o.Name.Table == "" {
		o.noun, o.parts = "DATABASE", []part{{partID: partID{kind: engine}, text: o.Engine, key: o.Engine}}
	} else {
		o.noun, o.parts = cut(o.SQL)
	}
	o.byID = make(map[partID]*part, len(o.parts))
	for i, p := range o.parts {
		o.byID[p.partID] = &o.parts[i]
	}
}

// part returns the zero part where the object lacks it.
func (o *object) part(id partID) part {
	o.load()
	return *cmp.Or(o.byID[id], &part{})
}

func (o *object) columns() (names []string) {
	o.load()
	for _, p := range o.parts {
		if p.kind == column {
			names = append(names, p.name)
		}
	}
	return names
}

// replicaArguments returns the path and the replica's name in a replicated engine, or nil.
func (o *object) replicaArguments() []parser.Token {
	tokens := o.part(partID{kind: engine}).tokens
	if len(tokens) < 6 || !replicated(tokens[0].Text) || tokens[2].Kind != parser.TokenString || tokens[4].Kind != parser.TokenString {
		return nil
	}
	return []parser.Token{tokens[2], tokens[4]}
}

// path is where in Keeper the table meets its other replicas. It is empty for a table that has none.
func (o *object) path() string {
	if !strings.HasPrefix(o.Engine, "Replicated") || o.Name.Table == "" || o.inReplicatedDatabase() {
		return ""
	}
	args := o.replicaArguments()
	if args == nil || o.hidesUUID() {
		return o.reportedPath
	}
	pairs := []string{"{uuid}", o.UUID}
	for macro, value := range o.host.macros {
		pairs = append(pairs, "{"+macro+"}", value)
	}
	return strings.TrimSuffix(strings.NewReplacer(pairs...).Replace(args[0].Value()), "/")
}

// hidesUUID reports whether the Keeper path holds a UUID that system.tables does not show, as in an Overlay database.
func (o *object) hidesUUID() bool {
	return o.UUID == "" && strings.Contains(o.SQL, "{uuid}") && strings.Contains(o.SQL, "ENGINE = Replicated")
}

func (o *object) inReplicatedDatabase() bool {
	database := o.host.objects[parser.Name{Database: o.Name.Database}]
	return database != nil && database.Engine == "Replicated"
}

// createSQL makes the object on another host, as a replica of it if they share a shard.
func (o *object) createSQL(verb string) string {
	if o.load(); o.Name.Table == "" {
		return "CREATE DATABASE IF NOT EXISTS " + parser.QuoteName(o.Name.Database) + " ENGINE = " + o.Engine
	}
	// A view's inner table is named after its UUID.
	inner := o.inner()
	sql, uuid, needsUUID := o.SQL, "", inner != nil
	for _, arg := range slices.Backward(o.replicaArguments()) {
		segments := strings.Split(arg.Value(), "/")
		for i, segment := range segments {
			for _, macro := range []string{"shard", "replica"} {
				if segment != "" && segment == o.host.macros[macro] {
					segments[i] = "{" + macro + "}"
				}
			}
		}
		needsUUID = needsUUID || strings.Contains(arg.Value(), "{uuid}")
		sql = sql[:arg.Span.Start] + parser.QuoteString(strings.Join(segments, "/")) + sql[arg.Span.End:]
	}
	if needsUUID && o.UUID != "" {
		uuid = " UUID " + parser.QuoteString(o.UUID)
	}
	// Its Keeper path may hold its own.
	if inner != nil && inner.UUID != "" && strings.Contains(o.SQL, "{uuid}") && !strings.Contains(o.SQL, " REFRESH ") {
		uuid += " TO INNER UUID " + parser.QuoteString(inner.UUID)
	}
	tokens := slices.Collect(parser.Tokens(sql))
	nameEnd := len(strings.Fields(o.noun)) + 3
	if o.noun == "" || nameEnd >= len(tokens) {
		return sql
	}
	return strings.Replace(verb, "*", o.noun, 1) + " " + o.Name.SQL() + uuid + sql[tokens[nameEnd].Span.End:]
}
