package cluster

import (
	"fmt"
	"strconv"
	"strings"

	"ddlgate/parser"
)

// Sendable returns a statement as this server can take it, which is unchanged but for one case.
// Over the native protocol, releases before 19 ignore the rows in an INSERT's text and wait for
// the client to send them. They get VALUES as a SELECT of the same rows.
func (c *Client) Sendable(sql string) (string, error) {
	if _, readsRows := c.Server.Setting("input_format_defaults_for_omitted_fields"); readsRows || c.Options().HTTP {
		return sql, nil
	}
	statements := parser.ParseSQL(sql).Statements
	if len(statements) != 1 || statements[0].Rows == nil || !statements[0].Rows.Inline {
		return sql, nil
	}
	st := statements[0]
	head, values := st.SQL[:st.Rows.Clause], st.SQL[st.Rows.Start:]
	rows := parser.ParseExpr("[" + values + "\n]")
	if st.Rows.Format != "values" || !rows.Is("array") || len(rows.Args) == 0 {
		return "", fmt.Errorf("ClickHouse %s cannot read these rows from the text of an INSERT; write them as VALUES (...), (...), or use INSERT ... SELECT", c.Server.Version)
	}
	columns := []string{"_row"}
	if first := rows.Args[0]; first.Is("tuple") {
		columns = nil
		for i := range first.Args {
			columns = append(columns, "_row."+strconv.Itoa(i+1))
		}
	}
	return fmt.Sprintf("%s SELECT %s FROM (SELECT arrayJoin([%s\n]) AS _row)", head, strings.Join(columns, ", "), values), nil
}
