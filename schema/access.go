package schema

import (
	"slices"
	"strings"

	"ddlgate/parser"
)

// This file follows table functions, views, and Distributed and Merge tables to the tables that keep the rows.

// Reach is the hosts on which a statement meets a table.
type Reach uint8

// The reaches.
const (
	// OneHost is the server that runs the statement.
	OneHost Reach = iota
	// EachShard is one replica of each shard, through cluster() or a Distributed table.
	EachShard
	// EachReplica is every host, through clusterAllReplicas().
	EachReplica
	// Addressed is the hosts that remote() lists. They may have another table of that name.
	Addressed
)

var reaches = map[string]Reach{"cluster": EachShard, "clusterAllReplicas": EachReplica, "remote": Addressed, "remoteSecure": Addressed}

// Access is a table that a statement reads or writes.
type Access struct {
	// Name has only a database where it stands for the tables there that are not known, and is empty where nothing is.
	Name  parser.Name
	Reach Reach
}

// Reads returns the tables that a query reads, its main source first. A plain view is followed by its own.
func (v Snapshot) Reads(q *parser.Query, session Session) []Access {
	r := reading{Snapshot: v}
	r.query(q, session, OneHost)
	return r.found
}

// Writes returns the table in which an INSERT's rows are first kept. What remote() writes to is not followed.
func (v Snapshot) Writes(st *parser.Statement, session Session) Access {
	a := written(st)
	return v.kept(Access{session.Resolve(a.Name), a.Reach})
}

func written(st *parser.Statement) Access {
	if st.Function.Is("cluster", "clusterAllReplicas") {
		return Access{Named(st.Function), reaches[st.Function.Name]}
	}
	return Access{Name: st.Target}
}

// Named returns the table of cluster(), clusterAllReplicas() or remote(), or nothing. currentDatabase() is left to the session.
func Named(function *parser.Expr) parser.Name {
	if function == nil || reaches[function.Name] == OneHost || len(function.Args) < 2 {
		return parser.Name{}
	}
	args := function.Args[1:]
	literal := func(e *parser.Expr) bool { return e.Kind == parser.Ident || e.Kind == parser.String }
	switch database, table, qualified := strings.Cut(args[0].Name, "."); {
	case literal(args[0]) && qualified:
		return parser.Name{Database: database, Table: table}
	case len(args) < 2 || !literal(args[1]):
	case literal(args[0]):
		return parser.Name{Database: database, Table: args[1].Name}
	case args[0].Is("currentDatabase"):
		return parser.Name{Table: args[1].Name}
	}
	return parser.Name{}
}

// kept follows an access through the tables that only pass rows on.
func (v Snapshot) kept(a Access) Access {
	const longestChain = 4
	for range longestChain {
		t := v.Table(a.Name)
		if t == nil || t.Target.Table == "" {
			break
		}
		if a.Name = t.Target; t.Distributed() {
			a.Reach = max(a.Reach, EachShard)
		}
	}
	return a
}

type reading struct {
	Snapshot
	found []Access
}

func (r *reading) query(q *parser.Query, session Session, reach Reach) {
	wrappers := slices.DeleteFunc(slices.Clone(q.Sources), func(s parser.Source) bool { return s.Function == nil || reaches[s.Function.Name] == OneHost })
	for _, source := range q.Sources {
		// The query in cluster(main, view(...)) runs where the function sends it.
		within := reach
		for _, w := range wrappers {
			if w.Span.Start <= source.Span.Start && source.Span.End <= w.Span.End {
				within = max(within, reaches[w.Function.Name])
			}
		}
		if source.Function == nil {
			r.table(Access{session.Resolve(source.Table), within})
		} else {
			r.function(source.Function, session, within)
		}
	}
}

func (r *reading) function(call *parser.Expr, session Session, reach Reach) {
	switch name := Named(call); {
	case name.Table != "":
		r.table(Access{session.Resolve(name), reach})
	case call.Is("merge"):
		r.merge(&Table{merged: readMerge(call.Args, session)}, reach)
	case len(call.Args) > 1 && call.Args[1].Is("merge"):
		r.function(call.Args[1], session, reach)
	}
}

func (r *reading) table(a Access) {
	if a = r.kept(a); slices.Contains(r.found, a) {
		return
	}
	r.found = append(r.found, a)
	switch t := r.Table(a.Name); {
	case t == nil:
	case t.Kind == View && t.Query != nil:
		r.query(t.Query, Session{Database: t.Name.Database}, a.Reach)
	case t.merged != nil:
		r.merge(t, a.Reach)
	}
}

func (r *reading) merge(merger *Table, reach Reach) {
	if merger.merged == nil {
		return
	}
	for _, t := range r.TablesIn(merger.merged.database) {
		if merger.Merges(t.Name) {
			r.table(Access{t.Name, reach})
		}
	}
	r.found = append(r.found, Access{parser.Name{Database: merger.merged.database}, reach})
}
