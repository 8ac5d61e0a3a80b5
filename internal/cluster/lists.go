package cluster

import (
	"context"
	"encoding/hex"
	"errors"
	"slices"
	"strconv"
	"strings"

	"ddlgate/internal/names"
	"ddlgate/parser"
)

// Question is what a run needs to know of each host, to tell which of its statements the host would refuse.
type Question struct {
	Uses []names.Use
	// Settings are those of queries and of tables whose values are wanted.
	Settings []string
	// Dropped are the tables whose dependents are wanted.
	Dropped []parser.Name
}

// Lists is one host's answer.
type Lists struct {
	// Names has, of a long list, only what was asked for. A list that could not be read is empty.
	Names  map[names.Kind]names.List
	Values map[string]string
	// Dependents gives, for a table, the objects that cannot be loaded without it.
	Dependents map[parser.Name][]parser.Name
	Err        error
}

// list says where a server keeps the names of one kind.
type list struct {
	table, name string
	// long lists are read only for the names in question.
	long bool
}

const markedName = "concat(if(case_insensitive, '" + names.AnyCase + "', ''), name)"

var lists = map[names.Kind]list{
	names.Type:           {"data_type_families", markedName, false},
	names.Engine:         {"table_engines", "name", false},
	names.DatabaseEngine: {"database_engines", "name", false},
	names.Codec:          {"codecs", "name", false},
	names.IndexType:      {"data_skipping_index_types", "concat('" + names.AnyCase + "', name)", false},
	names.StoragePolicy:  {"storage_policies", "policy_name", false},
	names.Volume:         {"storage_policies", "volume_name", false},
	names.Disk:           {"disks", "name", false},
	names.TimeZone:       {"time_zones", "time_zone", false},
	names.Macro:          {"macros", "macro", false},
	names.Function:       {"functions", markedName, true},
	names.Setting:        {"settings", "name", true},
	names.TableSetting:   {"merge_tree_settings", "name", true},
}

// Lists asks all the hosts in one read.
func (c *Client) Lists(ctx context.Context, hosts []Host, q Question) []Lists {
	asked := map[names.Kind][]string{names.Setting: slices.Clone(q.Settings), names.TableSetting: slices.Clone(q.Settings)}
	for _, use := range q.Uses {
		if asked[use.Kind] = append(asked[use.Kind], use.Spellings()...); use.OrSetting {
			asked[names.Setting] = append(asked[names.Setting], use.Name)
		}
	}
	var parts []string
	found := map[names.Kind][]string{}
	for kind, wanted := range asked {
		l := lists[kind]
		if !c.Server.Has(l.table) {
			continue
		}
		value := "''"
		if kind == names.Setting || kind == names.TableSetting {
			value = "value"
		}
		part := "SELECT " + parser.QuoteString(string(kind)) + " AS list, " + l.name + " AS item, " + value + " AS detail FROM system." + l.table
		if l.long {
			part += " WHERE lower(name) IN " + strings.ToLower(quoteList(wanted))
			found[kind] = []string{""} // it was read, even if it has none of them
		}
		parts = append(parts, part)
	}
	const dependents = "dependents"
	if len(q.Dropped) > 0 && c.Server.Has("tables", "loading_dependent_table") {
		parts = append(parts, "SELECT '"+dependents+"' AS list, concat(database, '\\0', name) AS item, concat(d, '\\0', t) AS detail FROM (SELECT database, name, "+
			"loading_dependent_database AS d, loading_dependent_table AS t FROM system.tables WHERE "+nameFilter("name", q.Dropped)+") ARRAY JOIN d, t")
	}
	slices.Sort(parts)
	answers := make([]Lists, len(hosts))
	for i, result := range c.Each(ctx, hosts, Read{Columns: "list, item, detail", From: "(" + strings.Join(parts, " UNION ALL ") + ")"}) {
		a := Lists{map[names.Kind]names.List{}, map[string]string{}, map[parser.Name][]parser.Name{}, result.Err}
		items := map[names.Kind][]string{}
		for kind, marker := range found {
			items[kind] = slices.Clone(marker)
		}
		for _, row := range result.Rows {
			kind, item := names.Kind(row.String("list")), row.String("item")
			switch items[kind] = append(items[kind], item); kind {
			case names.Setting, names.TableSetting:
				if !slices.Contains([]string{"1", "true"}, a.Values[item]) { // a name may be on both lists
					a.Values[item] = row.String("detail")
				}
			case dependents:
				a.Dependents[splitName(item)] = append(a.Dependents[splitName(item)], splitName(row.String("detail")))
			}
		}
		for kind, marked := range items {
			a.Names[kind] = names.NewList(marked)
		}
		answers[i] = a
	}
	return answers
}

func splitName(joined string) parser.Name {
	database, table, _ := strings.Cut(joined, "\x00")
	return parser.Name{Database: database, Table: table}
}

// maxParsedBytes keeps a read below the server's max_query_size, although its statements are in hex and it is sent twice over.
const maxParsedBytes = 50 << 10

// SyntaxErrors has each host's own parser read the statements, which runs nothing. It returns, for each host,
// the messages by statement. A release without formatQuery(), and a statement that is too long, give none.
func (c *Client) SyntaxErrors(ctx context.Context, hosts []Host, statements []string) []map[int]string {
	found := make([]map[int]string, len(hosts))
	for next := 0; next < len(statements); {
		var items []string
		for size := 0; next < len(statements) && (size+len(statements[next]) <= maxParsedBytes || size == 0); next++ {
			if sql := statements[next]; len(sql) <= maxParsedBytes {
				// In hex, the text stays out of the way of whoever searches the query log for the statement itself.
				items, size = append(items, "("+strconv.Itoa(next)+", '"+hex.EncodeToString([]byte(sql))+"')"), size+len(sql)+8
			}
		}
		if items == nil {
			continue
		}
		read := Read{Columns: "s.1 AS number", From: "(SELECT arrayJoin([" + strings.Join(items, ", ") + "]) AS s)", Where: "formatQueryOrNull(unhex(s.2)) IS NULL"}
		for i, result := range c.Each(ctx, hosts, read) {
			for _, row := range result.Rows {
				at := int(row.Int("number"))
				if message := c.syntaxError(ctx, hosts[i], statements[at]); message != "" {
					if found[i] == nil {
						found[i] = map[int]string{}
					}
					found[i][at] = message
				}
			}
		}
	}
	return found
}

func (c *Client) syntaxError(ctx context.Context, host Host, sql string) string {
	_, err := c.On(ctx, host, Read{Columns: "formatQuery(unhex('" + hex.EncodeToString([]byte(sql)) + "')) AS text", From: "system.one"})
	if Code(err) != CodeSyntax {
		return ""
	}
	refusal, _ := errors.AsType[*Error](err)
	message := refusal.Message
	for _, noise := range []string{": In scope", ": while executing", ": While processing"} {
		message, _, _ = strings.Cut(message, noise)
	}
	return message
}
