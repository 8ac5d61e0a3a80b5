package cluster

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"ddlgate/internal/distinct"
	"ddlgate/parser"
)

// longestFilter keeps a query under max_query_size, which is 256 KiB by default and cannot be raised by every user.
// A query may have three filters, and some routes send its text twice.
const longestFilter = 32 << 10

func quoteList(values []string) string {
	quoted := make([]string, len(values))
	for i, value := range values {
		quoted[i] = parser.QuoteString(value)
	}
	slices.Sort(quoted)
	return "(" + strings.Join(slices.Compact(quoted), ", ") + ")"
}

// unlessLong gives up a condition that only saves work, where it is too long to send.
func unlessLong(condition string) string {
	if len(condition) > longestFilter {
		return "1"
	}
	return condition
}

// among selects at least the rows that have one of the values.
func among(column string, values []string) string {
	return unlessLong(column + " IN " + quoteList(values))
}

// nameFilter selects at least these tables and whole databases. It is made of
// plain lists, which the server applies before it visits each table.
func nameFilter(tableColumn string, names []parser.Name) string {
	var databases, tables, whole []string
	for _, name := range names {
		if databases = append(databases, name.Database); name.Table == "" {
			whole = append(whole, name.Database)
		} else {
			tables = append(tables, name.Table)
		}
	}
	filter := among("database", databases)
	switch {
	case tables == nil:
		return filter
	case whole == nil:
		return filter + " AND " + among(tableColumn, tables)
	}
	return filter + " AND " + unlessLong("(database IN "+quoteList(whole)+" OR "+tableColumn+" IN "+quoteList(tables)+")")
}

// tableFilter selects exactly these few tables, or with none every table outside the system databases.
func tableFilter(tables []parser.Name) string {
	if len(tables) == 0 {
		return "database NOT IN ('system', 'INFORMATION_SCHEMA', 'information_schema')"
	}
	byDatabase := map[string][]string{}
	for _, t := range tables {
		byDatabase[t.Database] = append(byDatabase[t.Database], t.Table)
	}
	// Plain conditions, which the server applies before it visits each table.
	var terms []string
	for database, names := range byDatabase {
		terms = append(terms, "(database = "+parser.QuoteString(database)+" AND table IN "+quoteList(names)+")")
	}
	slices.Sort(terms)
	return "(" + strings.Join(terms, " OR ") + ")"
}

// ofTables narrows each read as tableFilter does, for any number of tables. It takes several queries for many.
func (each Route) ofTables(tables []parser.Name) Route {
	tables = distinct.Of(slices.Clone(tables))
	return func(ctx context.Context, hosts []Host, read Read) []Result {
		if filter := tableFilter(tables); len(filter) <= longestFilter || len(tables) == 1 {
			return each(ctx, hosts, read.and(filter))
		}
		half := len(tables) / 2
		results := each.ofTables(tables[:half])(ctx, hosts, read)
		for i, more := range each.ofTables(tables[half:])(ctx, hosts, read) {
			results[i].Rows, results[i].Err = append(results[i].Rows, more.Rows...), cmp.Or(results[i].Err, more.Err)
		}
		return results
	}
}
