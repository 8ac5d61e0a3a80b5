package estimator

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"ddlgate/internal/amount"
	"ddlgate/internal/classify"
	"ddlgate/internal/names"
	"ddlgate/parser"
	"ddlgate/schema"
)

// ChangesTTL reports whether a command gives the table or a column a TTL that it may not have had.
func ChangesTTL(s *Step, cmd *parser.Command) bool {
	switch cmd.Op {
	case parser.OpModifyTTL:
		return !s.Table.TTLKnown || !slices.EqualFunc(s.Table.TTL, cmd.TTL, func(a, b parser.TTLRule) bool {
			return a.Action == b.Action && a.Detail == b.Detail && a.Expr.Equal(b.Expr) && a.Where.Equal(b.Where)
		})
	case parser.OpModifyColumn:
		old := s.Table.Column(cmd.Name)
		return classify.SetsTTL(cmd) && (old == nil || !old.TTL.Equal(cmd.Column.TTL))
	}
	return false
}

// MaterializesTTL reports whether a changed TTL is applied to the existing parts at once.
func (s *Step) MaterializesTTL() bool { return !isOff(s.Setting("materialize_ttl_after_modify")) }

func ttlWork(s *Step, ofColumn bool) Work {
	t := s.Result
	// ttl_only_drop_parts spares the rewrite only where the table's one TTL deletes rows without a condition.
	dropsParts := t.Enabled("ttl_only_drop_parts") && !ofColumn && !slices.ContainsFunc(t.ComputedColumns(), func(c *parser.Column) bool { return c.TTL != nil }) &&
		!slices.ContainsFunc(t.TTL, func(r parser.TTLRule) bool { return r.Action != parser.TTLDelete || r.Where != nil })
	if t.Enabled(names.RecalculateOnly) || dropsParts {
		return RecalculateTTL
	}
	return ApplyTTL
}

// Extension says whether a TTL change keeps any row for longer than before.
type Extension uint8

// The answers of [ExtendsTTL].
const (
	// NotExtended: every row that the old TTL removes, the new one removes no later.
	NotExtended Extension = iota
	// MaybeExtended: the old TTL is unknown, or the two cannot be compared.
	MaybeExtended
	// Extended: some rows are now kept for longer.
	Extended
)

// ExtendsTTL compares a command's TTL with the one that it replaces.
// Parts keep their old expiry time until the TTL is materialized, so a longer one is at risk until then.
func ExtendsTTL(s *Step, cmd *parser.Command) Extension {
	before, after, known := ttlChange(s, cmd)
	if !known {
		return MaybeExtended
	}
	if len(before) == 0 {
		before = s.Table.RemovedTTL(cmd.Name)
	}
	return outlasts(after, before, s.Result)
}

// ShortensTTL is [ExtendsTTL] the other way round: Extended says that the old TTL kept some rows for longer than the command's.
// It also gives how long the two keep a row, in words. Each is empty where there is no one such time.
func ShortensTTL(s *Step, cmd *parser.Command) (answer Extension, from, to string) {
	before, after, known := ttlChange(s, cmd)
	if answer = outlasts(before, after, s.Result); !known {
		answer = min(answer, MaybeExtended)
	} else if !slices.ContainsFunc(before, removesRows) {
		from = "for ever"
	}
	return answer, cmp.Or(from, retention(before, s.Table)), retention(after, s.Result)
}

// ExpiresSooner says whether a table's TTLs remove rows or values that another's would keep. The column is empty for rows.
func ExpiresSooner(t, than *schema.Table) (answer Extension, column string) {
	if t.TTLKnown && than.TTLKnown {
		answer = outlasts(than.TTL, t.TTL, t)
	}
	for _, c := range t.ComputedColumns() {
		if old := than.Column(c.Name); c.TTL != nil && old != nil {
			if own := outlasts(columnTTL(old), columnTTL(c), t); own > answer {
				answer, column = own, c.Name
			}
		}
	}
	return answer, column
}

func columnTTL(c *parser.Column) []parser.TTLRule {
	if c == nil || c.TTL == nil {
		return nil
	}
	return []parser.TTLRule{{Expr: c.TTL, Action: parser.TTLDelete}}
}

func retention(rules []parser.TTLRule, t *schema.Table) string {
	rules = slices.DeleteFunc(slices.Clone(rules), func(r parser.TTLRule) bool { return !removesRows(r) })
	if len(rules) != 1 {
		return ""
	}
	list := lifetimes(rules[0].Expr, t)
	for _, unit := range []string{"Year", "Month", "Day", "Hour", "Minute", "Second"} {
		if n := list[0].seconds / unitSeconds[unit]; len(list) == 1 && !list[0].varies && n >= 1 && n == math.Trunc(n) {
			return amount.Of(int(n), strings.ToLower(unit))
		}
	}
	return rules[0].Expr.Text
}

// ttlChange returns the rules of the table, or of the column, before and after a command.
func ttlChange(s *Step, cmd *parser.Command) (before, after []parser.TTLRule, known bool) {
	if cmd.Op != parser.OpModifyColumn {
		return s.Table.TTL, cmd.TTL, s.Table.TTLKnown
	}
	old := s.Table.Column(cmd.Name)
	return columnTTL(old), columnTTL(cmd.Column), old != nil && (old.TTL != nil || s.Table.ColumnsKnown)
}

// outlasts says whether the first rules keep some row for longer than the second.
func outlasts(first, second []parser.TTLRule, t *schema.Table) Extension {
	worst := NotExtended
	for _, other := range second {
		if !removesRows(other) {
			continue
		}
		best := Extended
		for _, rule := range first {
			best = min(best, extension(other, rule, t))
		}
		worst = max(worst, best)
	}
	return worst
}

// DeletesNoLater reports whether one of the rules deletes all the rows of an old rule, by the time that it would act on them.
func DeletesNoLater(rules []parser.TTLRule, old parser.TTLRule, t *schema.Table) bool {
	return slices.ContainsFunc(rules, func(r parser.TTLRule) bool {
		return r.Action == parser.TTLDelete && extension(old, r, t) == NotExtended
	})
}

func extension(old, rule parser.TTLRule, t *schema.Table) Extension {
	if rule.Action != old.Action && rule.Action != parser.TTLDelete {
		return Extended
	}
	inTime := later(old.Expr, rule.Expr, t)
	switch {
	case inTime == Extended, rule.Where != nil && old.Where == nil && inTime == NotExtended:
		return Extended
	case rule.Where != nil && !rule.Where.Equal(old.Where):
		return MaybeExtended
	}
	return inTime
}

// later says whether the second expression gives some row a later time than the first.
func later(before, after *parser.Expr, t *schema.Table) Extension {
	if before.Equal(after) {
		return NotExtended
	}
	olds, news := lifetimes(before, t), lifetimes(after, t)
	a, b := olds[0], news[0]
	if len(olds) > 1 || len(news) > 1 || a.varies || b.varies || !a.base.Equal(b.base) {
		return MaybeExtended
	}
	if a.rounding == b.rounding {
		a.slack, b.slack = 0, 0
	}
	switch {
	case b.seconds-b.slack > a.seconds:
		return Extended
	case b.seconds > a.seconds-a.slack:
		return MaybeExtended
	}
	return NotExtended
}

// MaterializesNewTTL reports whether the statement changes a TTL, and applies it to every part.
func (s *Step) MaterializesNewTTL() bool {
	return slices.ContainsFunc(s.Effect.Changes, func(c Change) bool {
		return (c.Work == ApplyTTL || c.Work == RecalculateTTL) && classify.SetsTTL(c.Command)
	})
}

// WholePartTTL returns the expression by which the server drops, or clears, a whole part without looking at its rows. It may be nil.
func WholePartTTL(rules []parser.TTLRule, column *parser.Column) *parser.Expr {
	if column != nil {
		return column.TTL
	}
	for _, rule := range rules {
		if rule.Action == parser.TTLDelete && rule.Where == nil {
			return rule.Expr
		}
	}
	return nil
}
