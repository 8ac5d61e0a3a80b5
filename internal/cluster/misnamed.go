package cluster

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"ddlgate/estimator"
	"ddlgate/internal/cure"
	"ddlgate/internal/distinct"
	"ddlgate/parser"
)

// Misnamed finds the parts that look as a killed rename, drop or conversion of a column leaves them, whoever submitted that. It gives what it could read beside an error.
func (c *Client) Misnamed(ctx context.Context, hosts []Host, tables []parser.Name) (found []estimator.Misnamed, err error) {
	if len(tables) == 0 || !c.Server.allReplicas {
		return nil, nil // a release that old renames no column
	}
	filter := nameFilter("table", tables)
	defined := c.Each(ctx, hosts, Read{
		Columns: "database, table, name, type, default_kind, default_expression", From: "system.columns", Rest: "ORDER BY position",
		Where: filter + " AND comment != " + parser.QuoteString(cure.ToBeDropped),
	})
	// The mutations are read first, so a part that one of them has just finished is seen as it then is.
	layouts := c.Each(ctx, hosts, Read{
		Columns: "DISTINCT database, table, groupArray(column) AS names, groupArray(type) AS types", From: "system.parts_columns", Rest: "GROUP BY database, table, name",
		Where: "active AND rows > 0 AND NOT startsWith(partition_id, 'patch-') AND " + filter +
			" AND (database, table) NOT IN (SELECT database, table FROM system.mutations WHERE NOT is_done AND match(command, '(RENAME|DROP) COLUMN'))",
	})
	for i, host := range hosts {
		err = cmp.Or(err, defined[i].Err, layouts[i].Err)
		columns := map[parser.Name][]Row{}
		for _, row := range defined[i].Rows {
			columns[row.Table()] = append(columns[row.Table()], row)
		}
		for _, part := range layouts[i].Rows {
			for _, m := range misnamedIn(part.Strings("names"), part.Strings("types"), columns[part.Table()]) {
				if m.Table, m.Host = part.Table(), host.Address(); !slices.Contains(found, m) {
					found = append(found, m)
				}
			}
		}
	}
	return found, err
}

// place is where a column stands among those that a part and its table share, with its type. A rename changes neither.
type place struct{ after, kind string }

// misnamedIn pairs the columns that only the part has with those that only the table has, in order, where one place has as many of each.
// A newer column looks just like a renamed one, so anywhere else it does not guess.
func misnamedIn(names, types []string, columns []Row) (found []estimator.Misnamed) {
	defined, lacked, after := map[string]string{}, map[place][]Row{}, ""
	for _, c := range columns {
		name, kind := c.String("name"), c.String("default_kind")
		if defined[name] = c.String("type"); slices.Contains(names, name) {
			after = name
		} else if at := (place{after, defined[name]}); kind != "ALIAS" && kind != "EPHEMERAL" {
			lacked[at] = append(lacked[at], c)
		}
	}
	var places []place
	stray, after := map[place][]string{}, ""
	for i, old := range names[:min(len(names), len(types))] {
		switch now, at := defined[old], (place{after, types[i]}); {
		case now != "":
			if after = old; now != at.kind && mayFail(at.kind, now) {
				found = append(found, estimator.Misnamed{Old: old, Type: at.kind, Redefined: now})
			}
		case old != "_row_exists" && !strings.HasPrefix(old, "_block_"):
			places, stray[at] = distinct.Append(places, at), append(stray[at], old)
		}
	}
	for _, at := range places {
		for i, old := range stray[at] {
			m := estimator.Misnamed{Old: old, Type: at.kind}
			if heirs := lacked[at]; len(heirs) == len(stray[at]) {
				m.New, m.DefaultKind, m.Default = heirs[i].String("name"), heirs[i].String("default_kind"), heirs[i].String("default_expression")
			} else {
				m.Candidates = namesOfType(lacked, at.kind)
			}
			found = append(found, m)
		}
	}
	return found
}

func namesOfType(columns map[place][]Row, kind string) string {
	var names []string
	for at, rows := range columns {
		for _, c := range rows {
			if at.kind == kind {
				names = append(names, c.String("name"))
			}
		}
	}
	slices.Sort(names)
	return strings.Join(names, " or ")
}

func mayFail(from, to string) bool {
	c := estimator.Convert(parser.ParseType(from), parser.ParseType(to))
	return c.Rewrites && !c.NeverFails()
}
