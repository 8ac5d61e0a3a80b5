package gate

import (
	"ddlgate/estimator"
	"ddlgate/internal/journal"
	"ddlgate/parser"
	"ddlgate/rules"
)

// dropsOf finds the tables whose DROP may lose rows.
func dropsOf(findings []rules.Finding) map[int]*rules.Finding {
	drops := map[int]*rules.Finding{}
	for i, f := range findings {
		if f.Rule == "data-loss" && f.Step != nil && f.Step.Statement.Kind == parser.DropTable && drops[f.Step.Table.ID] == nil {
			drops[f.Step.Table.ID] = &findings[i]
		}
	}
	return drops
}

// copyOf returns the whole copy that a step makes, or that its DROP relies on, and whether that DROP may lose rows.
func (r *run) copyOf(step *estimator.Step) (c journal.Copy, acceptsLoss bool) {
	tables := step.Sources()
	if step.Statement.Kind == parser.DropTable {
		tables = append(tables, step.Table)
	}
	for _, t := range tables {
		f := r.drops[t.ID]
		if f == nil {
			continue
		}
		if f.WholeCopy.Table != "" {
			c = journal.Copy{Of: f.Step.Target.String(), Database: f.WholeCopy.Database, Table: f.WholeCopy.Table}
		}
		return c, f.Allowed
	}
	return c, true
}
