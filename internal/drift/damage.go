package drift

import (
	"context"
	"slices"

	"ddlgate/internal/distinct"
	"ddlgate/internal/health"
	"ddlgate/parser"
	"ddlgate/reports"
)

func (c *check) noteTables(hosts []*host) {
	c.read, c.tables = nil, nil
	for _, h := range hosts {
		c.read = append(c.read, h.Host)
		for name, o := range h.objects {
			if name.Table != "" && !c.Ignored(name) {
				c.tables = append(c.tables, o.Name)
			}
		}
	}
}

// findDamage adds what the definitions do not show, and takes away the fixes that could make it worse.
func (c *check) findDamage(ctx context.Context) {
	found := health.Check(ctx, c.client, c.read, distinct.Of(c.tables))
	if c.report.Damage = found.Damage; found.Err != nil {
		c.report.Unchecked = append(c.report.Unchecked, "cannot read the parts and the mutations of "+found.Err.Error())
	}
	for i := range c.report.Differences {
		d := &c.report.Differences[i]
		switch {
		case slices.ContainsFunc(c.Unsettled, func(name parser.Name) bool { return name.String() == d.Object }):
			d.Advice = "A statement on this table has stopped half way, or is owed to a host, and a fix may lose data or repeat it. Run `ddlgate apply`, which says what is left to do."
		case slices.ContainsFunc(found.Damage, func(damage reports.Damage) bool {
			return damage.Table == d.Object && damage.Kind != reports.DamageStrandedInserts
		}):
			d.Advice = "This table is damaged, and a fix may lose data. Cure that first, and run drift again."
		default:
			continue
		}
		d.Fix, d.RunOn, d.Loses = "", nil, ""
	}
	if len(c.report.Differences)+len(found.Damage) > 0 {
		return
	}
	// A mutation that was killed, or that ran twice, leaves no trace. One that is running is a change under way.
	unseen := slices.DeleteFunc(slices.Clone(c.UnderWay), func(name parser.Name) bool { return found.Mutating[name] || c.report.Changing > 0 })
	for _, name := range distinct.Of(slices.Concat(c.Unsettled, unseen)) {
		c.report.Unchecked = append(c.report.Unchecked, "the parts of "+name.String()+", on which a statement was not seen to end on every host; `ddlgate apply` says what is left to do")
	}
}
