package drift

import (
	"slices"

	"ddlgate/internal/flat"
	"ddlgate/parser"
	"ddlgate/schema"
)

// This file finds a materialized view that does not get the inserts into its source. After a RENAME of that
// table, the server keeps the view tied to the renamed one until it is attached again, and its definition does not show that.

// feedDispute holds each host against its own definition of the view, so that a view which no host feeds shows too.
func feedDispute(name parser.Name, holders []*host) *dispute {
	sources := map[string]parser.Name{}
	sourceOf := func(o *object) parser.Name {
		if _, read := sources[o.SQL]; !read {
			sources[o.SQL] = o.source()
		}
		return sources[o.SQL]
	}
	var feeders []*host
	for _, h := range holders {
		if o := h.objects[name]; o.Engine == "MaterializedView" {
			// A source that only some hosts lack is a difference of its own.
			from := sourceOf(o)
			gone := h.lists(from.Database) && !slices.ContainsFunc(holders, func(other *host) bool { return other.objects[from] != nil })
			if source := h.objects[from]; from.Table != "" && (gone || source != nil && source.Engine != "Alias") {
				feeders = append(feeders, h)
			}
		}
	}
	d := group(name, partID{kind: feed}, feeders, func(h *host) (part, bool) {
		switch from := sourceOf(h.objects[name]); {
		case h.objects[from] == nil:
			return part{text: "no host has its source " + from.String(), key: "no source"}, true
		case !slices.Contains(h.objects[from].Dependents, name):
			return part{text: "it gets no inserts into " + from.String(), key: "cut off"}, true
		}
		if lacked := h.objects[name].unkept(); lacked != "" {
			return part{text: "its inner table has no column " + lacked, key: "lacks " + lacked}, true
		}
		return fed, false
	})
	d.filed = fed
	return d
}

// targetDispute finds a view or a Distributed table whose rows go to a table that no host has. One that only some lack is a difference of its own.
func targetDispute(name parser.Name, holders, hosts []*host) *dispute {
	var to parser.Name
	if o := holders[0].objects[name]; o.Engine == "MaterializedView" || o.Engine == "Distributed" {
		to = o.target()
	}
	if to.Table == "" || !holders[0].lists(to.Database) || slices.ContainsFunc(hosts, func(h *host) bool { return h.objects[to] != nil }) {
		holders = nil
	}
	d := group(name, partID{kind: feed}, holders, func(*host) (part, bool) {
		return part{text: "no host has its target " + to.String(), key: noTarget}, true
	})
	d.filed = part{text: "its rows reach its target", key: "reached"}
	return d
}

const noTarget = "no target"

// target is empty for a Distributed table over another cluster than the one that is compared.
func (o *object) target() parser.Name {
	t := o.alone().Table(o.Name)
	if t == nil || t.Distributed() && (len(t.Engine.Args) == 0 || t.Engine.Args[0].Name != o.host.Cluster && t.Engine.Args[0].Name != "{cluster}") {
		return parser.Name{}
	}
	return t.Target
}

var fed = part{text: "it gets the inserts into its source", key: "fed"}

// source returns the table whose inserts a materialized view should get, or nothing.
func (o *object) source() parser.Name {
	alone := o.alone()
	if view := alone.Table(o.Name); view != nil && view.Fed() {
		if branches := flat.Selects(view.Query, alone, schema.Session{Database: o.Name.Database}); branches != nil {
			return branches[0].From
		}
	}
	return parser.Name{}
}

// unkept names a column of a view that its inner table lacks, or is empty.
func (o *object) unkept() string {
	inner := o.inner()
	if inner == nil {
		return ""
	}
	view, table := o.alone().Table(o.Name), inner.alone().Table(inner.Name)
	if view == nil || table == nil {
		return ""
	}
	for _, c := range view.AllColumns() {
		if table.Column(c.Name) == nil {
			return c.Name
		}
	}
	return ""
}

const missed = "Its target lacks the rows that were inserted on these hosts meanwhile."

func mendFeed(o *object) mend {
	source := o.host.objects[o.source()]
	if source == nil {
		return mend{advice: "If that table has been renamed, give it its name back, or point the view at the new one. " + missed}
	}
	if slices.Contains(source.Dependents, o.Name) {
		return mend{advice: "The view discards those values. Give " + o.Storage().SQL() + " that column, or the view a query with the table's columns."}
	}
	if o.inReplicatedDatabase() {
		return mend{advice: "Restart these hosts, or drop the view and create it again if it keeps no rows itself. " + missed}
	}
	m := run("DETACH TABLE "+o.Name.SQL()+" SYNC", "ATTACH TABLE "+o.Name.SQL())
	m.advice = missed
	return m
}
