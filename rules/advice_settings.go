package rules

import (
	"slices"
	"strings"

	"ddlgate/parser"
)

// manners are the settings that decide how a statement runs, or how long it waits, and not which rows it gives. Advice chooses its own.
var manners = []string{
	"mutations_sync", "alter_sync", "replication_alter_partitions_sync", "lightweight_deletes_sync", "lightweight_delete_mode", afterModify,
	"distributed_ddl_task_timeout", "distributed_ddl_output_mode", "replication_wait_for_inactive_replica_timeout",
}

// withOwnSettings gives the statements of some advice the other SETTINGS of the change that they stand for, such as session_timezone.
func (p *pass) withOwnSettings(sql string) string {
	if sql == "" || p.Step == nil || len(p.Statement.Commands) == 0 {
		return sql
	}
	for _, own := range p.Statement.Settings {
		if slices.Contains(manners, own.Name) {
			continue
		}
		value := p.File.Text(own.Span)
		if value == "" {
			value = "1"
		}
		for _, st := range slices.Backward(parser.Parse("", []byte(sql), parser.Options{}).Statements) {
			takes := st.Kind == parser.Select || st.Kind == parser.Insert && st.Query != nil || len(st.Commands) > 0
			if !takes || st.Fault != nil || strings.Contains(st.SQL, own.Name) {
				continue
			}
			edit := setting(st, own.Name, value)
			sql = sql[:edit.Span.Start] + edit.Text + sql[edit.Span.End:]
		}
	}
	return sql
}
