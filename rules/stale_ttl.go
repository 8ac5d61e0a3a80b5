package rules

import (
	"fmt"
	"slices"

	"ddlgate/estimator"
	"ddlgate/internal/names"
	"ddlgate/parser"
)

var staleTTL = &Rule{
	ID: "stale-ttl", Group: Correctness, Severity: Error, Fixable: true,
	Summary: "A TTL that is lengthened, and never materialized",
	Problem: `With ` + "`materialize_ttl_after_modify = 0`" + `, each existing part keeps its old expiry time, and is dropped whole when that
time comes. The rows that the longer TTL was meant to keep are lost. A MATERIALIZE TTL must follow, in this file or a
later one of the same run. REMOVE TTL leaves the old times in the parts too, so a later TTL is compared with the removed one.

This is a note where the old TTL is unknown or cannot be compared, and where only some partitions are materialized.
It is a warning where UPDATE ... SET or MATERIALIZE COLUMN writes a column that the TTL reads, since neither renews the parts' times.`,
	Given: `CREATE TABLE events (id UInt64, dt DateTime) ENGINE = MergeTree ORDER BY id TTL dt + INTERVAL 1 WEEK;`,
	Bad:   "ALTER TABLE events MODIFY TTL dt + INTERVAL 1 YEAR SETTINGS materialize_ttl_after_modify = 0;",
	Good:  ttlMaterialize.Good,
	check: checkStaleTTL,
}

// checkStaleTimes finds new values for a column that the TTL reads, of which the parts' expiry times do not learn. ALTER ... UPDATE renews them.
func checkStaleTimes(p *pass) {
	for _, cmd := range p.Statement.Commands {
		var written []string
		if c := p.Table.Column(cmd.Name); cmd.Op == parser.OpMaterializeColumn && c != nil && c.DefaultKind == "MATERIALIZED" && !p.Table.Unstored(c.Name) {
			written = []string{c.Name}
		}
		for _, a := range cmd.Assignments {
			if p.Statement.Kind == parser.Update {
				written = append(written, a.Column)
			}
		}
		at := slices.IndexFunc(written, func(column string) bool { return expiresBy(p.Table, column) })
		if at < 0 || !p.costly() || !p.firstStep() || materializesSome(p.Step) || p.anyLater(p.Table, "materializes some", materializesSome) {
			continue
		}
		p.report(Finding{
			Span: cmd.Span, Severity: Warning,
			Message: fmt.Sprintf("a TTL reads %s, but the existing parts of %s still expire by its old values", written[at], p.Target),
			Advice:  []Advice{{Text: "follow it with MATERIALIZE TTL, in the same run"}},
		})
	}
}

func checkStaleTTL(p *pass) {
	checkStaleTimes(p)
	var cmd *parser.Command
	worst := estimator.NotExtended
	for _, c := range p.Statement.Commands {
		if estimator.ChangesTTL(p.Step, c) && estimator.ExtendsTTL(p.Step, c) > worst {
			cmd, worst = c, estimator.ExtendsTTL(p.Step, c)
		}
	}
	// The steps that replace a materializing statement leave no partition out.
	if cmd == nil || p.MaterializesTTL() || !p.costly() || p.Written().MaterializesNewTTL() {
		return
	}
	whole := materializesAll(p.Step) || p.anyLater(p.Table, "materializes all", materializesAll)
	partly := materializesSome(p.Step) || p.anyLater(p.Table, "materializes some", materializesSome)
	f := Finding{Span: cmd.Span}
	switch {
	case whole:
		return
	case partly:
		f.Severity, f.Message = Note, fmt.Sprintf("the partitions of %s that are not materialized keep their old expiry time", p.Target)
	case worst == estimator.MaybeExtended:
		f.Severity, f.Message = Note, fmt.Sprintf("if this lengthens the TTL of %s, its existing parts still expire on the old schedule", p.Target)
	default:
		f.Message = fmt.Sprintf("this lengthens the TTL of %s, but its existing parts still expire on the old schedule", p.Target)
	}
	prepared := p.Result.Enabled(names.RecalculateOnly) || cmd.Op == parser.OpModifyTTL && p.Result.Enabled(onlyDropParts)
	if f.Advice, f.Fix = safeTTL(p, prepared); partly {
		f.Fix = nil
	}
	p.report(f)
}

func renewsExpiry(c estimator.Change) bool {
	return c.Work == estimator.ApplyTTL || c.Work == estimator.RecalculateTTL
}

// materializesSome reports whether a step renews the expiry time of some parts.
func materializesSome(step *estimator.Step) bool {
	return slices.ContainsFunc(step.Effect.Changes, renewsExpiry)
}

func materializesAll(step *estimator.Step) bool {
	return slices.ContainsFunc(step.Effect.Changes, func(c estimator.Change) bool { return renewsExpiry(c) && !inPartition(c.Command) })
}
