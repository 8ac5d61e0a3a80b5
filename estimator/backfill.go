package estimator

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"ddlgate/internal/classify"
	"ddlgate/internal/flat"
	"ddlgate/parser"
	"ddlgate/schema"
)

// This file reads what an INSERT ... SELECT copies, and what a swap then does with the copy.

// InsertedColumns returns those that an INSERT without a list takes, which are also those of SELECT *.
func InsertedColumns(t *schema.Table) []string { return flat.StarColumns(t) }

// OutputNames returns the name of each column that a query gives, or "" for an expression without one.
// It returns nil where a star cannot be expanded.
func (s *Step) OutputNames(q *parser.Query) []string {
	if all := flat.Selects(q, s.Before, s.Session); all != nil {
		return all[0].Names()
	}
	return nil
}

// GivenValues returns what a query of the step, or the first branch of a UNION, gives for each column that it fills, or nil where that cannot be told.
func (s *Step) GivenValues(q *parser.Query) map[string]*parser.Expr {
	if all := flat.Selects(q, s.Before, s.Session); all != nil {
		return all[0].Values(s.Statement, s.Table)
	}
	return nil
}

// CopiedFrom names the table that an INSERT ... SELECT reads first, and the cluster if it does so through cluster() or clusterAllReplicas().
func (s *Step) CopiedFrom() (name parser.Name, cluster string) {
	st := s.Statement
	if st.Kind != parser.Insert || st.Query == nil || len(st.Query.Sources) == 0 || s.Target.Table == "" {
		return parser.Name{}, ""
	}
	first := st.Query.Sources[0]
	if f := first.Function; f.Is("cluster", "clusterAllReplicas") && len(f.Args) > 0 && (f.Args[0].Kind == parser.Ident || f.Args[0].Kind == parser.String) {
		return s.Session.Resolve(schema.Named(f)), f.Args[0].Name
	}
	return s.Session.Resolve(first.Table), ""
}

// CopiedTable returns the one partitioned table that an INSERT ... SELECT reads first, or nil.
func (s *Step) CopiedTable() *schema.Table {
	name, _ := s.CopiedFrom()
	if t := s.Before.Table(name); t != nil && t.MergeTree() && t.Kind == schema.Ordinary && len(t.PartitionBy.Members()) > 0 {
		return t
	}
	return nil
}

// resultSettings change what a SELECT gives, or which of its blocks are kept.
var resultSettings = []string{"final", "limit", "offset", "insert_deduplication_token", "additional_result_filter", "max_rows_to_read", "max_result_rows"}

// CopyObstacle says why one INSERT for each partition of [Step.CopiedTable] may give other rows than the statement, or is empty.
// It cannot tell an aggregate from any other function: see [Step.CopyOperands].
func (s *Step) CopyObstacle() string {
	q, source := s.Statement.Query, s.CopiedTable()
	outline := q.Select()
	if source == nil || outline == nil || outline.From.Table == "" && outline.Function == nil || len(q.Sources) > 1 {
		return "it does not select from one partitioned table alone"
	}
	for _, clause := range outline.Clauses {
		if !slices.Contains([]string{"FROM", "PREWHERE", "WHERE", "GROUP BY", "HAVING", "SETTINGS"}, clause) {
			return "its " + clause + " would work on each partition by itself"
		}
	}
	for _, name := range resultSettings {
		if value := s.Setting(name); value != "" && !isOff(value) || outline.Has("SETTINGS") && q.Mentions(name) {
			return "the setting " + name + " would work on each partition by itself"
		}
	}
	for token := range parser.Tokens(q.Text) {
		if token.Is("OVER") || token.Is("ROLLUP") || token.Is("CUBE") || token.Is("GROUPING") || token.Is("TOTALS") {
			return "its " + strings.ToUpper(token.Text) + " would work on each partition by itself"
		}
	}
	operands, _ := s.CopyOperands()
	for _, e := range operands {
		if node := classify.Unsteady(e, source); node != nil {
			return fmt.Sprintf("%.60s may differ from one step to the next", cmp.Or(node.Text, node.Name))
		}
		for node := range e.Nodes() {
			if node.Kind == parser.Unknown && node.Text != "*" {
				return fmt.Sprintf("%.60s is not understood", cmp.Or(node.Text, "its list of columns"))
			}
		}
	}
	return s.targetObstacle(outline, source)
}

func (s *Step) targetObstacle(outline *parser.Outline, source *schema.Table) string {
	var given []*parser.Expr
	for _, out := range outline.Outputs {
		if given = append(given, out.Expr); out.Star && len(out.Expr.Args) == 0 {
			for _, name := range slices.DeleteFunc(InsertedColumns(source), func(name string) bool { return slices.Contains(out.Except, name) }) {
				given = append(given, ident(name))
			}
		}
	}
	reached := s.Before.Reached(s.Target)
	deduplicates := func(t *schema.Table) bool {
		return t.Replicated() || t.Distributed() || !isOff(cmp.Or(t.Setting("non_replicated_deduplication_window"), "0"))
	}
	feeds := func(t *schema.Table) bool { return t.ID == s.Table.ID }
	switch {
	case outline.Has("GROUP BY") && !TellsPartition(groupKeys(outline), source):
		return "a group may have rows in several partitions; only if the target adds up the pieces of a group, group by " + source.PartitionBy.Text + " too"
	case slices.ContainsFunc(reached, func(t *schema.Table) bool { return t.ID == source.ID }):
		return "it writes to the table that it reads, so a later step would copy an earlier one's rows"
	case outline.Where == nil && slices.ContainsFunc(s.Before.Reached(source.Name), feeds):
		return "a view feeds its target, so the rows that arrive between the steps would count twice; limit it to the time before that view"
	case slices.ContainsFunc(reached, deduplicates) && !TellsPartition(given, source) && !isOff(s.Setting("insert_deduplicate")):
		return "two partitions may give the same block, which the target would take only once; put SETTINGS insert_deduplicate = 0 before SELECT"
	}
	return ""
}

// CopyOperands returns what an INSERT ... SELECT evaluates, with the ALIAS columns that it reads.
// grouped says that it has a GROUP BY, without which none of its functions may be an aggregate.
func (s *Step) CopyOperands() (operands []*parser.Expr, grouped bool) {
	outline := s.Statement.Query.Select()
	for _, e := range []*parser.Expr{outline.Where, outline.Having} {
		if e != nil {
			operands = append(operands, e)
		}
	}
	for _, out := range outline.Outputs {
		operands = append(operands, out.Expr)
	}
	return classify.WithAliases(append(operands, outline.GroupBy...), s.CopiedTable()), outline.Has("GROUP BY")
}

// groupKeys puts its expression in the place of an output's name. A key that reads an alias in any other way is left out.
func groupKeys(outline *parser.Outline) (keys []*parser.Expr) {
	for _, key := range outline.GroupBy {
		isAlias := func(out parser.Output) bool {
			return out.Name != "" && out.Expr.Name != out.Name && key.Reads(out.Name)
		}
		switch at := slices.IndexFunc(outline.Outputs, isAlias); {
		case at < 0:
			keys = append(keys, key)
		case key.Kind == parser.Ident:
			keys = append(keys, outline.Outputs[at].Expr)
		}
	}
	return keys
}

// TellsPartition reports whether two rows with equal values of these expressions lie in one partition.
func TellsPartition(given []*parser.Expr, t *schema.Table) bool {
	return !slices.ContainsFunc(t.PartitionBy.Members(), func(member *parser.Expr) bool {
		span, column := periodOf(member, t)
		return !determines(given, member) && !slices.ContainsFunc(given, func(e *parser.Expr) bool {
			if e.Is("toStartOfHour", "toStartOfMinute") {
				e = call("toDate", e.Args...)
			}
			finer, same := periodOf(e, t)
			return column != nil && same == column && finer.within(span)
		})
	})
}

// Swap is a table that gives up its name, or a partition, to a copy of it.
type Swap struct{ Original, Copy *schema.Table }

// Swaps returns those of the step.
func (s *Step) Swaps() (swaps []Swap) {
	st := s.Statement
	add := func(original, duplicate *schema.Table) {
		if original != nil && duplicate != nil && original.ID != duplicate.ID && duplicate.CopiedFrom(original) {
			swaps = append(swaps, Swap{original, duplicate})
		}
	}
	for _, pair := range st.Renames {
		names := []parser.Name{pair.To}
		if st.Kind == parser.Exchange {
			names = append(names, pair.From)
		}
		for _, name := range names {
			if name = s.Session.Resolve(name); name.Table != "" {
				add(cmp.Or(s.Before.Table(name), s.Before.Dropped(name)), s.After.Table(name))
			}
		}
	}
	for _, cmd := range st.Commands {
		if cmd.Op == parser.OpReplacePartition {
			add(s.Table, s.Before.Table(s.Session.Resolve(cmd.Table)))
		}
	}
	if st.Replace && st.Kind == parser.CreateTable && s.Table.ID != 0 && slices.Contains(s.Sources(), s.Table) {
		swaps = append(swaps, Swap{s.Table, s.Result})
	}
	return swaps
}
