package cluster

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"ddlgate/parser"
)

func TestManyTablesTakeSeveralReads(t *testing.T) {
	var tables []parser.Name
	for i := range 5000 {
		tables = append(tables, parser.Name{Database: fmt.Sprint("d", i%7), Table: fmt.Sprint("the_table_number_", i)})
	}
	named := 0
	each := Route(func(_ context.Context, _ []Host, read Read) []Result {
		if named += strings.Count(read.Where, "the_table"); len(read.Where) > longestFilter {
			t.Errorf("a filter of %d bytes", len(read.Where))
		}
		return []Result{{Rows: make([]Row, strings.Count(read.Where, "the_table"))}}
	})
	if rows := len(each.ofTables(append(tables, tables[0]))(t.Context(), []Host{{}}, Read{})[0].Rows); rows != 5000 || named != 5000 {
		t.Errorf("%d tables were named, and %d rows came back", named, rows)
	}
}
