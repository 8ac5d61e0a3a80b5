package cluster

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"ddlgate/estimator"
	"ddlgate/parser"
)

// Misnamed finds the parts that look as a killed rename, drop or conversion of a column leaves them, whoever submitted that. It gives what it could read beside an error.
func (c *Client) Misnamed(ctx context.Context, hosts []Host, tables []parser.Name) (found []estimator.Misnamed, err error) {
	if len(tables) == 0 || !c.Server.allReplicas {
		return nil, nil // a release that old renames no column
	}
	filter := nameFilter("table", tables)
	defined := c.Each(ctx, hosts, Read{
		Columns: "database, table, name, type, default_kind, default_expression", From: "system.columns", Where: filter, Rest: "ORDER BY position",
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

// misnamedIn pairs each column that only the part has with one of its type that only the table has. A renamed column keeps its place, so the nearest is taken.
func misnamedIn(names, types []string, columns []Row) (found []estimator.Misnamed) {
	for at, old := range names[:min(len(names), len(types))] {
		if own := slices.IndexFunc(columns, func(c Row) bool { return c.String("name") == old }); own >= 0 {
			if now := columns[own].String("type"); now != types[at] && mayFail(types[at], now) {
				found = append(found, estimator.Misnamed{Old: old, Type: types[at], Redefined: now})
			}
			continue
		}
		if old == "_row_exists" || strings.HasPrefix(old, "_block_") {
			continue
		}
		best, distance := -1, func(i int) int { return max(i-at, at-i) }
		for i, c := range columns {
			name, kind := c.String("name"), c.String("default_kind")
			taken := slices.Contains(names, name) || slices.ContainsFunc(found, func(m estimator.Misnamed) bool { return m.New == name })
			if !taken && c.String("type") == types[at] && kind != "ALIAS" && kind != "EPHEMERAL" && (best < 0 || distance(i) < distance(best)) {
				best = i
			}
		}
		m := estimator.Misnamed{Old: old, Type: types[at]}
		if best >= 0 {
			m.New, m.DefaultKind, m.Default = columns[best].String("name"), columns[best].String("default_kind"), columns[best].String("default_expression")
		}
		found = append(found, m)
	}
	return found
}

func mayFail(from, to string) bool {
	c := estimator.Convert(parser.ParseType(from), parser.ParseType(to))
	return c.Rewrites && !c.NeverFails()
}
