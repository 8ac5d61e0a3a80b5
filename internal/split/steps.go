package split

import (
	"fmt"
	"slices"
	"strings"

	"ddlgate/internal/classify"
	"ddlgate/internal/names"

	"ddlgate/estimator"
	"ddlgate/internal/cluster"
	"ddlgate/parser"
	"ddlgate/schema"
)

// The names of steps, which stand in the journal.
const (
	// stepPartition is followed by the partition's id.
	stepPartition = "partition:"
	// The safe sequence of a TTL change is stepSetting, stepTTL, the partitions, and stepReset or stepUnset.
	stepSetting = "setting"
	stepTTL     = "ttl"
	stepReset   = "reset"
	stepUnset   = "unset" // where the table had the setting at 0 in so many words
)

const (
	afterModify = "materialize_ttl_after_modify"
)

// PartitionOf returns the id of the partition that a step works on. It is empty for a step that takes them all.
func PartitionOf(name string) (id string, ok bool) { return strings.CutPrefix(name, stepPartition) }

// PartitionStep names the step for a partition.
func PartitionStep(id string) string { return stepPartition + id }

// RestoresSetting reports whether a step is the last of a TTL change.
func RestoresSetting(name string) bool { return name == stepReset || name == stepUnset }

func stepNames(step *estimator.Step, partitions []cluster.Partition) (steps []string) {
	for _, p := range partitions {
		steps = append(steps, PartitionStep(p.ID))
	}
	if !step.MaterializesNewTTL() {
		return steps
	}
	if len(steps) == 0 {
		steps = []string{stepPartition}
	}
	switch {
	case step.Table.Enabled(names.RecalculateOnly):
		return slices.Concat([]string{stepTTL}, steps)
	case step.Table.Setting(names.RecalculateOnly) != "":
		return slices.Concat([]string{stepSetting, stepTTL}, steps, []string{stepUnset})
	}
	return slices.Concat([]string{stepSetting, stepTTL}, steps, []string{stepReset})
}

// stepSQL writes one step of a statement. The user's text stays as it is around what is added.
func stepSQL(step *estimator.Step, name string) string {
	sql := step.Statement.SQL
	st := parser.ParseSQL(sql).Statements[0] // its spans are then those of the filled text
	if st.Kind == parser.Insert {
		return copyStep(st, strings.TrimPrefix(name, stepPartition))
	}
	alter := "ALTER TABLE " + st.Target.SQL()
	if st.Cluster != "" {
		alter += " ON CLUSTER " + parser.QuoteString(st.Cluster)
	}
	switch name {
	case stepSetting:
		return alter + " MODIFY SETTING " + names.RecalculateOnly + " = 1"
	case stepUnset:
		return alter + " MODIFY SETTING " + names.RecalculateOnly + " = 0"
	case stepReset:
		return alter + " RESET SETTING " + names.RecalculateOnly
	case stepTTL:
		return withoutMaterializing(sql, st)
	}
	id := strings.TrimPrefix(name, stepPartition)
	clause := " IN PARTITION ID " + parser.QuoteString(id)
	if slices.ContainsFunc(st.Commands, classify.SetsTTL) {
		if id == "" {
			clause = ""
		}
		if sync := step.Session.Setting("mutations_sync"); sync != "" && sync != "0" {
			clause += " SETTINGS mutations_sync = 0"
		}
		return alter + " MATERIALIZE TTL" + clause
	}
	if st.Kind == parser.Optimize {
		clause = strings.TrimPrefix(clause, " IN")
	}
	for _, c := range slices.Backward(st.Commands) {
		sql = sql[:c.PartitionAt] + clause + sql[c.PartitionAt:]
	}
	return sql
}

func withoutMaterializing(sql string, st *parser.Statement) string {
	for _, s := range slices.Backward(st.Settings) {
		if s.Name == afterModify {
			return sql[:s.Span.Start] + "0" + sql[s.Span.End:]
		}
	}
	at, joint := st.BodyEnd, " SETTINGS "
	if len(st.Settings) > 0 {
		at, joint = st.Settings[len(st.Settings)-1].Span.End, ", "
	}
	return sql[:at] + joint + afterModify + " = 0" + sql[at:]
}

// parseSteps returns steps as a file of their own.
func parseSteps(written *estimator.Step, names []string) *parser.File {
	var text strings.Builder
	for _, name := range names {
		text.WriteString(stepSQL(written, name) + ";\n")
	}
	line, _ := written.File.Position(written.Statement.Span.Start)
	return parser.Parse(fmt.Sprintf("%s:%d by partition", written.File.Name, line), []byte(text.String()), parser.Options{Verbatim: true})
}

// Step returns one that was not judged, on no schema.
func Step(written *estimator.Step, name string) *estimator.Step {
	step := estimator.Replay(schema.New(), parseSteps(written, []string{name}), written.Session).Steps[0]
	step.Replaces, step.Name = written, name
	return step
}
