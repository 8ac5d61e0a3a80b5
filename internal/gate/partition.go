package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"ddlgate/estimator"
	"ddlgate/internal/cluster"
	"ddlgate/internal/lazy"
	"ddlgate/internal/runner"
	"ddlgate/parser"
	"ddlgate/rules"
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
	recalculateOnly = "materialize_ttl_recalculate_only"
	afterModify     = "materialize_ttl_after_modify"
)

// tableWide reports whether a command works on every partition, and could be given one.
func tableWide(c *parser.Command) bool {
	if c.Op == parser.OpOptimize {
		return c.Partition == nil && (c.Final || c.Deduplicate)
	}
	return c.Partition == nil && c.PartitionAt > 0 && slices.Contains([]parser.Op{
		parser.OpDelete, parser.OpUpdate, parser.OpMaterializeColumn, parser.OpMaterializeIndex, parser.OpMaterializeProjection,
		parser.OpMaterializeStatistics, parser.OpMaterializeTTL, parser.OpApplyDeletedMask, parser.OpRewriteParts,
	}, c.Op)
}

func setsTTL(c *parser.Command) bool {
	return c.Op == parser.OpModifyTTL || c.Op == parser.OpModifyColumn && c.Column.TTL != nil
}

// materializesNewTTL reports whether a statement changes a TTL, and applies it to every part.
func materializesNewTTL(step *estimator.Step) bool {
	return slices.ContainsFunc(step.Effect.Changes, func(c estimator.Change) bool {
		return (c.Work == estimator.ApplyTTL || c.Work == estimator.RecalculateTTL) && setsTTL(c.Command)
	})
}

// divideStep returns the steps that have yet to run in a statement's place, or nil if it runs whole.
func (l *liveRun) divideStep(ctx context.Context, g *ledger, r *runner.Runner, step *estimator.Step) (*parser.File, error) {
	it := g.byStatement[step.Statement]
	if it == nil || step.Statement.Rollback {
		return nil, nil
	}
	if it.planned = g.begunSteps(it); it.planned == nil {
		if !l.live.ByPartition || !step.Table.MergeTree() || !materializesNewTTL(step) && !slices.ContainsFunc(step.Statement.Commands, tableWide) {
			return nil, nil
		}
		partitions, err := r.Partitions(ctx, g.task(it, step))
		if err != nil {
			return nil, err
		}
		// With nothing to go through, only a TTL change gains by its steps.
		if step.Empty() || (len(partitions) == 0 || partitions[0].ID == "all") && !materializesNewTTL(step) {
			l.notices = appendNew(l.notices, fmt.Sprintf("%s runs whole: its table has no partitions to go through", it.place()))
			return nil, nil
		}
		if err := l.checkDivisible(ctx, step); err != nil {
			return nil, fmt.Errorf("%s cannot run --by-partition: %s", it.place(), step.File.Redact(err.Error()))
		}
		it.planned = stepNames(step, partitions)
	}
	return g.parseSteps(it, step, g.stepsLeft(it, it.planned)), nil
}

func partitionSteps(partitions []cluster.Partition) (names []string) {
	for _, p := range partitions {
		names = append(names, stepPartition+p.ID)
	}
	return names
}

func stepNames(step *estimator.Step, partitions []cluster.Partition) []string {
	names := partitionSteps(partitions)
	if !materializesNewTTL(step) {
		return names
	}
	if len(names) == 0 {
		names = []string{stepPartition}
	}
	switch {
	case step.Table.Enabled(recalculateOnly):
		return slices.Concat([]string{stepTTL}, names)
	case step.Table.Setting(recalculateOnly) != "":
		return slices.Concat([]string{stepSetting, stepTTL}, names, []string{stepUnset})
	}
	return slices.Concat([]string{stepSetting, stepTTL}, names, []string{stepReset})
}

// unsteady matches the functions whose value may differ from one step to the next.
var unsteady = lazy.Regexp(`(?i)^(now|today$|yesterday$|cur(rent_?)?(date|time)|localtime|utc_?timestamp|rand|generate|` +
	`dict|joinGet|rowNumber|blockNumber|blockSize|running|neighbor|uptime|file$|fuzz|arrayShuffle|arrayRandom|arrayPartialShuffle)`)

// checkDivisible says why the steps might leave other rows than the statement would.
func (l *liveRun) checkDivisible(ctx context.Context, step *estimator.Step) error {
	st := step.Statement
	if _, modern := l.client.Server.Setting("mutations_sync"); !modern && st.Kind != parser.Optimize {
		return fmt.Errorf("ClickHouse %s has no IN PARTITION for mutations", l.client.Server.Version)
	}
	if v, err := rules.ParseVersion(l.client.Server.Version); err == nil && st.Kind == parser.Delete && cmp.Or(v.Major-24, v.Minor-9) < 0 {
		return fmt.Errorf("ClickHouse %s has no IN PARTITION for DELETE FROM; use ALTER TABLE ... DELETE", l.client.Server.Version)
	}
	if step.File.Redact(st.SQL) != st.SQL {
		return errors.New("it holds a secret, which its steps would show")
	}
	ttl := materializesNewTTL(step)
	if slices.ContainsFunc(st.Commands, func(c *parser.Command) bool { return ttl && !setsTTL(c) || !ttl && !tableWide(c) }) ||
		ttl && slices.ContainsFunc(step.Effect.Changes, func(c estimator.Change) bool { return c.Work == estimator.ConvertColumn }) {
		return errors.New("it also has a command that cannot go by partition; give that an ALTER of its own")
	}
	var functions []string
	for _, e := range operands(step) {
		for node := range e.Nodes() {
			isTable := node.Is("in", "notIn", "globalIn", "globalNotIn") && len(node.Args) == 2 && node.Args[1].Kind == parser.Ident
			switch {
			case node.Kind == parser.Subquery || isTable:
				return errors.New("it reads a table, which may change between the steps; write the values into it")
			case node.Kind == parser.Call && unsteady().MatchString(node.Name):
				return fmt.Errorf("%s() may differ from one step to the next; write its value instead", node.Name)
			case node.Kind == parser.Ident && unsteady().MatchString(node.Name) && strings.Contains(node.Name, "_") && step.Table.Column(node.Name) == nil:
				return fmt.Errorf("%s may differ from one step to the next; write its value instead", node.Name)
			case node.Kind == parser.Call:
				functions = appendNew(functions, parser.QuoteString(node.Name))
			}
		}
	}
	return l.checkBuiltIn(ctx, functions)
}

// operands returns what a statement evaluates: its own expressions, and those of the ALIAS columns that they read.
func operands(step *estimator.Step) (exprs []*parser.Expr) {
	for _, c := range step.Statement.Commands {
		exprs = append(exprs, c.Where)
		for _, a := range c.Assignments {
			exprs = append(exprs, a.Value)
		}
	}
	for i := 0; i < len(exprs); i++ {
		for _, c := range step.Table.Columns {
			if c.DefaultKind == "ALIAS" && exprs[i].Reads(c.Name) {
				exprs = appendNew(exprs, c.Default)
			}
		}
	}
	return exprs
}

func (l *liveRun) checkBuiltIn(ctx context.Context, functions []string) error {
	if len(functions) == 0 || !l.client.Server.Has("functions", "origin") {
		return nil
	}
	rows, err := l.client.Query(ctx, "SELECT name FROM system.functions WHERE origin != 'System' AND name IN ("+strings.Join(functions, ", ")+")")
	if len(rows) > 0 {
		return fmt.Errorf("%s() is user-defined, and may differ from one step to the next; write out what it does", rows[0].String("name"))
	}
	return err
}

// stepSQL writes one step of a statement. The user's text stays as it is around what is added.
func stepSQL(step *estimator.Step, name string) string {
	sql := step.Statement.SQL
	st := parser.ParseSQL(sql).Statements[0] // its spans are then those of the filled text
	alter := "ALTER TABLE " + st.Target.SQL()
	if st.Cluster != "" {
		alter += " ON CLUSTER " + parser.QuoteString(st.Cluster)
	}
	switch name {
	case stepSetting:
		return alter + " MODIFY SETTING " + recalculateOnly + " = 1"
	case stepUnset:
		return alter + " MODIFY SETTING " + recalculateOnly + " = 0"
	case stepReset:
		return alter + " RESET SETTING " + recalculateOnly
	case stepTTL:
		return withoutMaterializing(sql, st)
	}
	id := strings.TrimPrefix(name, stepPartition)
	clause := " IN PARTITION ID " + parser.QuoteString(id)
	if slices.ContainsFunc(st.Commands, setsTTL) {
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

// parseSteps returns steps as a file of their own, and notes whose they are.
func (g *ledger) parseSteps(it *item, written *estimator.Step, names []string) *parser.File {
	var text strings.Builder
	for _, name := range names {
		text.WriteString(stepSQL(written, name) + ";\n")
	}
	file := parser.Parse(it.place()+" by partition", []byte(text.String()), parser.Options{Verbatim: true})
	for i, st := range file.Statements {
		g.byStatement[st], g.steps[st] = it, names[i]
	}
	return file
}

// makeStep returns a step that no plan has, on no schema.
func (g *ledger) makeStep(it *item, written *estimator.Step, name string) *estimator.Step {
	step := estimator.Replay(schema.New(), g.parseSteps(it, written, []string{name}), written.Session).Steps[0]
	step.Replaces = written
	return step
}

// foldSteps points the findings on steps at the statement as it was written, and keeps one of
// the warnings that many share. Errors stay, since each has its own figures.
func (g *ledger) foldSteps(findings []rules.Finding) (folded []rules.Finding) {
	type kind struct {
		written  *parser.Statement
		rule     string
		severity rules.Severity
	}
	first, more := map[kind]int{}, map[int]int{}
	for _, f := range findings {
		if f.Step == nil || f.Step.Replaces == nil {
			folded = append(folded, f)
			continue
		}
		written := f.Step.Replaces
		if f.Rule == "stale-ttl" && materializesNewTTL(written) {
			continue // it cannot know that the steps leave no partition out
		}
		k := kind{written.Statement, f.Rule, f.Severity}
		if i, seen := first[k]; seen && f.Severity != rules.Error {
			more[i]++
			continue
		}
		if id, ok := strings.CutPrefix(g.steps[f.Step.Statement], stepPartition); ok && id != "" && f.Rule != "mass-removal" {
			f.Message = "in the partition " + id + ": " + f.Message
		}
		f.File, f.Span, f.Fix = written.File, written.Statement.Span, nil
		first[k], folded = len(folded), append(folded, f)
	}
	for i, n := range more {
		folded[i].Message += fmt.Sprintf(" (likewise in %s)", count(n, "more step"))
	}
	return folded
}
