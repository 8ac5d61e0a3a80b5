package rules_test

import (
	"fmt"

	"ddlgate/estimator"
	"ddlgate/parser"
	"ddlgate/rules"
	"ddlgate/schema"
)

// This embeds the parser and the rules, and needs no server.
func Example() {
	migrations := []string{
		"CREATE TABLE events (id UInt64, dt DateTime) ENGINE = MergeTree ORDER BY id;",
		"ALTER TABLE events MODIFY TTL dt + INTERVAL 1 WEEK;",
	}
	tables := schema.New()
	var scripts []*estimator.Script
	for i, sql := range migrations {
		file := parser.Parse(fmt.Sprintf("%d.sql", i+1), []byte(sql), parser.Options{})
		scripts = append(scripts, estimator.Replay(tables, file, schema.NewSession("shop", nil)))
	}
	for _, f := range rules.Check(nil, scripts, rules.Config{}) {
		line, column := f.File.Position(f.Span.Start)
		fmt.Printf("%s:%d:%d: %s[%s]: %s\n%s\n", f.File.Name, line, column, f.Severity, f.Rule, f.Message, f.Advice[0].SQL)
	}
	// Output:
	// 2.sql:1:20: error[ttl-materialize]: this rewrites all of shop.events
	// ALTER TABLE events MODIFY SETTING materialize_ttl_recalculate_only = 1;
	// ALTER TABLE events MODIFY TTL dt + INTERVAL 1 WEEK SETTINGS materialize_ttl_after_modify = 0;
	// ALTER TABLE events MATERIALIZE TTL;
	// 2.sql:1:20: warning[ttl-shortened]: the rows of shop.events were kept for ever; this deletes them after 7 days
}
