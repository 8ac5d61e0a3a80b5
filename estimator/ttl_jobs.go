package estimator

import (
	"slices"

	"ddlgate/internal/names"
	"ddlgate/parser"
	"ddlgate/schema"
)

func removesRows(rule parser.TTLRule) bool {
	return rule.Action == parser.TTLDelete || rule.Action == parser.TTLGroupBy
}

// expired is the condition under which a TTL's time has passed. The time 0 never comes.
func expired(expiry *parser.Expr) *parser.Expr {
	// The plain comparison lets the indexes narrow it, but old releases compare a Date's days with a DateTime's seconds.
	passed := call("greaterOrEquals", call("dateDiff", text("second"), expiry, call("now")), integer("0"))
	return call("and", call("lessOrEquals", expiry, call("now")), passed, call("notEquals", call("toUInt32", expiry), integer("0")))
}

// expiredRows is the condition for the rows that the rules delete, or nil if they delete none.
func expiredRows(rules []parser.TTLRule) *parser.Expr {
	var branches []*parser.Expr
	for _, rule := range rules {
		if branch := expired(rule.Expr); rule.Action == parser.TTLDelete {
			if rule.Where != nil {
				branch.Args = append(branch.Args, rule.Where)
			}
			branches = append(branches, branch)
		}
	}
	return joined("or", branches)
}

// Unexpired returns the condition for the rows that a table's TTL has yet to delete, as SQL. It is empty where there is none, or where it may not be run.
func Unexpired(t *schema.Table) string {
	gone := expiredRows(t.TTL)
	if gone == nil {
		return ""
	}
	sql, _, _ := printed(call("not", call("ifNull", gone, integer("0"))), t, &tableHistory{checked: map[*parser.Column]bool{}})
	return sql
}

// Expiry returns the time at which a table's TTL deletes a row whatever it holds, as SQL. It is empty where there is none, or where it may not be run.
func Expiry(t *schema.Table) string {
	ttl := WholePartTTL(t.TTL, nil)
	if ttl == nil {
		return ""
	}
	sql, _, _ := printed(call("toDateTime", ttl), t, &tableHistory{checked: map[*parser.Column]bool{}})
	return sql
}

// joined combines conditions by and or or. It gives nil for none.
func joined(operator string, conditions []*parser.Expr) *parser.Expr {
	switch len(conditions) {
	case 0:
		return nil
	case 1:
		return conditions[0]
	}
	return call(operator, conditions...)
}

var never = integer("0")

// ttlJobs describes MATERIALIZE TTL, which is also what a changed TTL starts.
func ttlJobs(s *Step, change Change, oldRelease bool) []*job {
	t := s.Result
	base := &job{Change: change, partition: change.Command.Partition, where: never, everyPart: true}
	recalculates := t.Enabled(names.RecalculateOnly)
	switch {
	case !t.TTLKnown:
		base.whole, base.where, base.fate = true, &parser.Expr{Kind: parser.Unknown, Text: "the TTL"}, deleted
		return []*job{base}
	case recalculates:
	case change.Work == RecalculateTTL && !oldRelease:
		base.where, base.fate = expiredRows(t.TTL), deletedByPart
	case slices.ContainsFunc(t.TTL, removesRows):
		if base.whole = true; expiredRows(t.TTL) != nil {
			base.where, base.fate = expiredRows(t.TTL), deleted
		}
	}
	if base.where == nil {
		base.where = never
	}
	// The columns that an expiry time is computed from are written again too.
	expressions := make([]*parser.Expr, len(t.TTL))
	for i, rule := range t.TTL {
		expressions[i] = rule.Expr
	}
	jobs := []*job{base}
	for _, c := range t.AllColumns() {
		switch {
		case c.TTL != nil && recalculates:
			expressions = append(expressions, c.TTL)
		case c.TTL != nil:
			j := &job{Change: change, partition: base.partition, where: expired(c.TTL), fate: blanked, everyPart: true, columns: []string{c.Name}}
			j.rebuildFor(t, j.columns)
			jobs = append(jobs, j)
		}
	}
	for _, c := range t.AllColumns() {
		if slices.ContainsFunc(expressions, func(e *parser.Expr) bool { return e.Reads(c.Name) }) {
			base.columns = append(base.columns, c.Name)
		}
	}
	return jobs
}

// rolledUpRows is the condition for the rows that a TTL with GROUP BY merges into fewer, or nil.
func rolledUpRows(rules []parser.TTLRule) *parser.Expr {
	var branches []*parser.Expr
	for _, rule := range rules {
		if rule.Action == parser.TTLGroupBy {
			branches = append(branches, expired(rule.Expr))
		}
	}
	return joined("or", branches)
}

// expiredByUpdate is the condition, on the old values, for the rows whose new values the table's TTL deletes. It is nil if the TTL reads none of them.
func expiredByUpdate(t *schema.Table, cmd *parser.Command) *parser.Expr {
	if cmd.Op != parser.OpUpdate {
		return nil
	}
	old := expiredRows(t.TTL)
	if old == nil {
		return nil
	}
	if next := afterUpdate(old, t, cmd); next != old {
		return call("and", cmd.Where, next)
	}
	return nil
}

// afterUpdate puts the new values in place of the columns, and returns e itself if it has none.
// A materialized column is left: the server computes it anew, but keeps the part's expiry time.
func afterUpdate(e *parser.Expr, t *schema.Table, cmd *parser.Command) *parser.Expr {
	for _, a := range cmd.Assignments {
		if e.Kind == parser.Ident && e.Name == a.Column && t.Column(e.Name) != nil {
			return valueOf(&parser.Column{Type: t.Column(e.Name).Type, Default: a.Value})
		}
	}
	return mapArgs(e, func(arg *parser.Expr) *parser.Expr { return afterUpdate(arg, t, cmd) })
}

// expiryJob is the removal that an UPDATE of a TTL's column brings about at once, or nil.
func (j *job) expiryJob(t *schema.Table) *job {
	if j.Work != UpdateColumns || t.Enabled("ttl_only_drop_parts") || t.Enabled(names.RecalculateOnly) {
		return nil
	}
	if where := expiredByUpdate(t, j.Command); where != nil {
		return &job{Change: Change{Work: ApplyTTL, Command: j.Command, Mutation: true}, where: where, partition: j.partition, fate: deleted, whole: true}
	}
	return nil
}
