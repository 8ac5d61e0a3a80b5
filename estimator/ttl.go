package estimator

import (
	"slices"
	"strconv"
	"strings"

	"ddlgate/parser"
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
		return cmd.Column.TTL != nil && (old == nil || !old.TTL.Equal(cmd.Column.TTL))
	}
	return false
}

// MaterializesTTL reports whether a changed TTL is applied to the existing parts at once.
func (s *Step) MaterializesTTL() bool { return !isOff(s.Setting("materialize_ttl_after_modify")) }

func ttlWork(s *Step, ofColumn bool) Work {
	t := s.Result
	// ttl_only_drop_parts spares the rewrite only where the table's one TTL deletes rows without a condition.
	plain := !ofColumn && !slices.ContainsFunc(t.Columns, func(c *parser.Column) bool { return c.TTL != nil }) &&
		!slices.ContainsFunc(t.TTL, func(r parser.TTLRule) bool { return r.Action != parser.TTLDelete || r.Where != nil })
	if t.Enabled("materialize_ttl_recalculate_only") || plain && t.Enabled("ttl_only_drop_parts") {
		return RecalculateTTL
	}
	return ApplyTTL
}

// Lifetime is a TTL expression of the form base + interval.
type Lifetime struct {
	Base *parser.Expr
	// Seconds counts a month and a year at their average length.
	Seconds float64
}

const day = 24 * 60 * 60

var unitSeconds = map[string]float64{
	"Second": 1, "Minute": 60, "Hour": 60 * 60, "Day": day, "Week": 7 * day,
	"Month": 365.25 * day / 12, "Quarter": 365.25 * day / 4, "Year": 365.25 * day,
}

// LifetimeOf splits a TTL expression. What is not a constant interval stays in the base.
func LifetimeOf(e *parser.Expr) Lifetime {
	if e.Kind != parser.Call {
		return Lifetime{Base: e}
	}
	if e.Is("toDateTime", "toDateTime64", "toDate") && len(e.Args) > 0 {
		// The cast may stand outside the sum or inside it.
		if inner := LifetimeOf(e.Args[0]); inner.Seconds != 0 {
			args := append([]*parser.Expr{inner.Base}, e.Args[1:]...)
			inner.Base = &parser.Expr{Kind: parser.Call, Name: e.Name, Args: args, Text: e.Text, Span: e.Span}
			return inner
		}
	}
	if len(e.Args) != 2 {
		return Lifetime{Base: e}
	}
	base, seconds, ok := e.Args[0], 0.0, false
	switch {
	case e.Is("plus", "minus"):
		if seconds, ok = intervalSeconds(e.Args[1]); !ok && e.Is("plus") {
			base = e.Args[1]
			seconds, ok = intervalSeconds(e.Args[0])
		}
		if e.Is("minus") {
			seconds = -seconds
		}
	case strings.HasPrefix(e.Name, "add"):
		seconds, ok = scaled(e.Args[1], strings.TrimSuffix(e.Name[len("add"):], "s"))
	}
	if !ok {
		return Lifetime{Base: e}
	}
	inner := LifetimeOf(base)
	inner.Seconds += seconds
	return inner
}

func intervalSeconds(e *parser.Expr) (float64, bool) {
	unit, ok := strings.CutPrefix(e.Name, "toInterval")
	if !ok || e.Kind != parser.Call || len(e.Args) != 1 {
		return 0, false
	}
	return scaled(e.Args[0], unit)
}

func scaled(count *parser.Expr, unit string) (float64, bool) {
	n, ok := number(count)
	return n * unitSeconds[unit], ok && unitSeconds[unit] != 0
}

func number(e *parser.Expr) (float64, bool) {
	if e.Is("multiply") && len(e.Args) == 2 {
		a, okA := number(e.Args[0])
		b, okB := number(e.Args[1])
		return a * b, okA && okB
	}
	n, err := strconv.ParseFloat(strings.ReplaceAll(e.Name, "_", ""), 64)
	return n, e.Kind == parser.Number && err == nil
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
	before, after, known := s.Table.TTL, cmd.TTL, s.Table.TTLKnown
	if cmd.Op == parser.OpModifyColumn {
		old := s.Table.Column(cmd.Name)
		before, after, known = nil, []parser.TTLRule{{Expr: cmd.Column.TTL, Action: parser.TTLDelete}}, old != nil && s.Table.ColumnsKnown
		if old != nil && old.TTL != nil {
			before, known = []parser.TTLRule{{Expr: old.TTL, Action: parser.TTLDelete}}, true
		}
	}
	if !known {
		return MaybeExtended
	}
	worst := NotExtended
	for _, old := range before {
		if old.Action != parser.TTLDelete && old.Action != parser.TTLGroupBy {
			continue
		}
		best := Extended
		for _, rule := range after {
			best = min(best, extension(old, rule))
		}
		worst = max(worst, best)
	}
	return worst
}

func extension(old, rule parser.TTLRule) Extension {
	if rule.Action != old.Action && rule.Action != parser.TTLDelete {
		return Extended
	}
	a, b := LifetimeOf(old.Expr), LifetimeOf(rule.Expr)
	switch {
	case !sameMoment(a.Base, b.Base):
		return MaybeExtended
	case b.Seconds > a.Seconds, rule.Where != nil && old.Where == nil:
		return Extended
	case rule.Where != nil && !rule.Where.Equal(old.Where):
		return MaybeExtended
	}
	return NotExtended
}

// sameMoment looks through the cast that a DateTime64 column needs in older releases.
func sameMoment(a, b *parser.Expr) bool {
	bare := func(e *parser.Expr) *parser.Expr {
		if e.Is("toDateTime") && len(e.Args) == 1 {
			return e.Args[0]
		}
		return e
	}
	return bare(a).Equal(bare(b))
}
