package rules

import (
	"fmt"
	"slices"
	"strings"

	"ddlgate/estimator"
	"ddlgate/internal/amount"
	"ddlgate/internal/classify"
	"ddlgate/internal/names"
	"ddlgate/parser"
)

var ttlMaterialize = &Rule{
	ID: "ttl-materialize", Group: Cost, Severity: Error, Fixable: true,
	Summary: "A new or changed TTL that is applied to all existing parts at once",
	Problem: `By default a TTL change rewrites every part that survives it, even if no row expires, and the ALTER waits until
that ends. ON CLUSTER, so does every later DDL statement.

The safe sequence renews each part's expiry time in the background and rewrites no column. Do not use
` + "`materialize_ttl_after_modify = 0`" + ` alone: see ` + "`stale-ttl`" + `. Expired rows may stay until a later merge, so for a shorter
TTL first drop the partitions that have wholly expired: ` + "`plan`" + ` names them. It also says where the parts are compact,
which any mutation writes whole, so that the sequence saves nothing. The table setting stays on until you reset it, which must wait
until the mutation is done. With golang-migrate, three statements in one file need ` + "`x-multi-statement=true`" + `.

Where rows merge, a merge joins the versions of a row before the TTL judges them. If the TTL reads a column outside the sorting key,
the sequence can then give other rows than the statement. In a table that sums, aggregates or coalesces, it can take values that
have not expired, so there is no fix for those.

This is a warning where the table has ` + "`materialize_ttl_recalculate_only = 1` or `ttl_only_drop_parts = 1`" + `: nothing is
rewritten, but the ALTER waits while every part is read. Under the first, a MATERIALIZE TTL that stands alone draws a note, since it deletes nothing.`,
	Given: eventsTable + "\nALTER TABLE events MODIFY TTL dt + INTERVAL 6 MONTH;",
	Bad:   "ALTER TABLE events MODIFY TTL dt + INTERVAL 1 YEAR;",
	Good: `ALTER TABLE events MODIFY SETTING materialize_ttl_recalculate_only = 1;
ALTER TABLE events MODIFY TTL dt + INTERVAL 1 YEAR SETTINGS materialize_ttl_after_modify = 0;
ALTER TABLE events MATERIALIZE TTL;`,
	check: checkTTLMaterialize,
}

func checkTTLMaterialize(p *pass) {
	var worst *estimator.Change
	for c := range p.changes(estimator.ApplyTTL, estimator.RecalculateTTL) {
		if c.Command.Op != parser.OpMaterializeTTL && (worst == nil || c.Work == estimator.ApplyTTL && worst.Work != c.Work) {
			worst = c
		}
	}
	if noteOnlyRecalculated(p); worst == nil || !p.costly() {
		return
	}
	f := Finding{Span: worst.Command.Span, Message: fmt.Sprintf("this rewrites all of %s%s", p.Target, p.andHolds())}
	switch {
	case worst.Work == estimator.RecalculateTTL:
		f.Severity, f.Message = Warning, fmt.Sprintf("this reads every part of %s%s", p.Target, p.andHolds())
	case len(worst.Columns) > 0:
		f.Message = fmt.Sprintf("this rewrites the column %s in all of %s%s", worst.Columns[0], p.Target, p.andHolds())
	}
	f.Advice, f.Fix = safeTTL(p, worst.Work == estimator.RecalculateTTL && (p.Table.Enabled(names.RecalculateOnly) || turnedOff(p, onlyDropParts) == nil))
	cheapenTTL(p, &f)
	p.report(f)
}

// noteOnlyRecalculated finds a MATERIALIZE TTL that stands alone, and so is meant to delete, under the setting that an earlier sequence has left on.
func noteOnlyRecalculated(p *pass) {
	st := p.Statement
	at := slices.IndexFunc(st.Commands, func(c *parser.Command) bool { return c.Op == parser.OpMaterializeTTL })
	if at < 0 || p.Replaces != nil || !p.Table.Enabled(names.RecalculateOnly) || p.script.Steps[0].Before.Table(p.Target) != p.Table {
		return
	}
	p.report(Finding{
		Span: st.Commands[at].Span, Severity: Note, Message: fmt.Sprintf("%s has %s, so this deletes nothing itself: what has expired stays until a merge", p.Target, names.RecalculateOnly),
		Advice: []Advice{{"to delete it now, which rewrites the table, first reset that", p.target().alter("RESET SETTING " + names.RecalculateOnly)}},
	})
}

// cheapenTTL improves on the safe sequence where the parts are known: the partitions that have wholly expired go first,
// and where the sequence would write as much as the statement, that runs without waiting instead.
func cheapenTTL(p *pass, f *Finding) {
	// Where every row expires, the TTL is more likely wrong than slow.
	if p.Estimate == nil || wrapsAround(p) || p.Estimate.ExpiringRows() != nil && p.Estimate.ExpiringRows().Rows == p.Estimate.ExpiringRows().Of {
		return
	}
	expired := p.Estimate.ExpiredPartitions
	if plain := rewritten(p.Step, setting(p.Statement, "alter_sync", "0")); plain != "" && p.config.Server.atLeast(21, 10) && mostlyCompact(p.Estimate, expired) {
		text := "submit it without waiting: the parts are compact, so any other way writes as much"
		if p.Table.Enabled(names.RecalculateOnly) {
			text += "; with " + names.RecalculateOnly + ", what has expired may stay until a merge"
		}
		f.Fix, f.Advice = nil, slices.Insert(f.Advice, 0, Advice{text, lines("-- ddlgate:ignore ttl-materialize the parts are compact", plain)})
	}
	if len(expired) == 0 {
		return
	}
	var drops []string
	for _, id := range expired {
		drops = append(drops, p.onEachShard(p.target()).alter("DROP PARTITION ID "+parser.QuoteString(id)))
	}
	f.Advice[0] = Advice{"drop the " + amount.Of(len(expired), "expired partition") + ", then " + f.Advice[0].Text, lines(append(drops, f.Advice[0].SQL)...)}
}

const afterModify = "materialize_ttl_after_modify"

// ttlSteps returns the statements that go before and after an unmaterialized TTL change.
func ttlSteps(p *pass, t target) (before, after string) {
	after = "MATERIALIZE TTL"
	if sync := p.Session.Setting("mutations_sync"); sync != "" && sync != "0" {
		after += " SETTINGS mutations_sync = 0"
	}
	return t.alter("MODIFY SETTING " + names.RecalculateOnly + " = 1"), t.alter(after)
}

// safeTTL returns the safe sequence for this statement. prepared says that the table already rewrites nothing.
func safeTTL(p *pass, prepared bool) ([]Advice, []Edit) {
	if wrapsAround(p) {
		return []Advice{{Text: "first mend the TTL, as ttl-overflow says: however it is applied, it expires rows too early"}}, nil
	}
	t := p.target()
	before, after := ttlSteps(p, t)
	var guard []Edit
	if p.MaterializesTTL() {
		guard = []Edit{setting(p.Statement, afterModify, "0")}
	}
	change := rewritten(p.Step, guard...)
	if change == "" {
		change = "-- the original statement, with SETTINGS " + afterModify + " = 0"
	}
	advice := []Advice{{
		Text: "renew the parts' expiry times in the background; expired rows may stay until a merge",
		SQL:  lines(before, change, after),
	}, {
		Text: "once system.mutations shows that as done, and not before, the table setting can be reset",
		SQL:  t.alter("RESET SETTING " + names.RecalculateOnly),
	}}
	if prepared {
		before, advice[0].SQL, advice = "", lines(change, after), advice[:1]
	}
	late := p.MaterializesTTL() && classify.TTLJudgesVersions(p.Statement, p.Result)
	if late {
		advice[0].Text += "; " + classify.LateTTLText
	}
	if strings.HasSuffix(strings.ToLower(p.File.Name), ".up.sql") {
		advice[0].Text += "; golang-migrate runs several statements from one file only with x-multi-statement=true in its database URL"
	}
	if reset := turnedOff(p, names.RecalculateOnly); reset != nil {
		advice[0].Text += "; move " + p.where(reset) + " to a later migration: until the mutation is done, it needs " + names.RecalculateOnly
		return advice, nil
	}
	around, ok := p.surround(before, after)
	// Where merges add rows up, that may take values which have not expired, and a fix has no words to say so.
	if !ok || late && combinesRows(p.Table) {
		return advice, nil
	}
	return advice, p.fix(append(guard, around...)...)
}

// turnedOff returns the step by which the file goes on to turn off a table setting, or nil.
func turnedOff(p *pass, setting string) *estimator.Step {
	turnsOff := func(step *estimator.Step) bool {
		return slices.ContainsFunc(step.Statement.Commands, func(cmd *parser.Command) bool {
			return slices.ContainsFunc(cmd.Settings, func(s parser.Setting) bool { return s.Name == setting }) && !step.Result.Enabled(setting)
		})
	}
	for step := range p.laterWhere(p.Table, "turns off "+setting, turnsOff) {
		if step.File == p.File {
			return step
		}
		break
	}
	return nil
}

// overtakenBy returns the step that makes a TTL's recalculation a rewrite, unless the mutation has ended by then.
func overtakenBy(p *pass) *estimator.Step {
	if p.Effect.Waits || p.config.Waits || p.Replaces != nil {
		return nil
	}
	for _, setting := range []string{names.RecalculateOnly, onlyDropParts} {
		if step := turnedOff(p, setting); step != nil && !step.Result.Enabled(names.RecalculateOnly) && !step.Result.Enabled(onlyDropParts) {
			return step
		}
	}
	return nil
}
