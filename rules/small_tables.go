package rules

import (
	"slices"
	"sort"
	"strings"

	"ddlgate/estimator"
	"ddlgate/parser"
	"ddlgate/schema"
)

// This file tells what the migrations alone show of a table's size.

// historyTables are those in which the migration tools record their own runs.
var historyTables = []string{"goose_db_version", "schema_migrations", "DATABASECHANGELOG", "DATABASECHANGELOGLOCK", "flyway_schema_history", "atlas_schema_revisions", "bun_migrations", "ch_migrations"}

func isHistoryTable(t *schema.Table) bool {
	return slices.Contains(historyTables, t.Name.Table) || slices.Contains(historyTables, t.Former.Table)
}

// onSmallTable reports whether the statement's cost is known to be slight. With a server, the sizes decide instead.
func (p *pass) onSmallTable() bool {
	if p.Step == nil || p.config.Live {
		return false
	}
	tables := p.Sources()
	if len(tables) == 0 && p.Statement.Query == nil {
		tables = append(tables, p.Table)
	}
	return len(tables) == 1 && len(p.Reads()) <= 1 && (isHistoryTable(tables[0]) || p.isLookup(tables[0]))
}

// followsBackfill reports whether the statement works on rows that the same file has just written, which was the greater cost:
// the file has made the table, or has filled a rollup from all of its source.
func (p *pass) followsBackfill() bool {
	t := p.Table
	if p.config.Live || len(p.Statement.Commands) == 0 || p.andHolds() != "" || t.Created == nil || t.Created.Definition.Clone {
		return false
	}
	fills := func(s *estimator.Step) bool { return len(s.Sources()) > 0 }
	filled, seen := false, 0
	for step := range p.backward(p.candidates(t, "has sources", fills)) {
		switch seen++; {
		case seen > mostLookedAt:
			return false
		case !fills(step):
		case step.File != p.File || len(step.Statement.Commands) > 0:
			return false // attached parts cost nothing to add
		case p.inThisFile(t.Created):
			filled = true
		default:
			return p.Statement.Kind == parser.Optimize && backfills(step) && copiesEveryRow(step, "GROUP BY") && step.Statement.Query.Select().Has("GROUP BY") &&
				slices.ContainsFunc(p.feeders(t), func(view *schema.Table) bool {
					return view.Fed() && schema.SameName(view.Sources[0], step.Sources()[0].Name)
				})
		}
	}
	return filled
}

// isLookup reports whether a table is a list that the migrations keep: they give its rows as VALUES, and each replaces the one
// with its key. It has no partitions and no times, and no view, Distributed table or query fills it.
func (p *pass) isLookup(t *schema.Table) bool {
	if t.Created == nil || t.Created.Query != nil || !t.ColumnsKnown || !t.KeysKnown || len(t.PartitionBy.Members()) > 0 || engineFamily(t.Engine) != "ReplacingMergeTree" {
		return false
	}
	fills := func(s *estimator.Step) bool {
		return !aside(s) && (s.Statement.Kind == parser.Insert || len(s.Sources()) > 0)
	}
	copies := func(s *estimator.Step) bool { return fills(s) && (s.Statement.Query != nil || len(s.Sources()) > 0) }
	earlier := func(name string, test func(*estimator.Step) bool) bool {
		list := p.candidates(t, name, test)
		return slices.ContainsFunc(list[:sort.SearchInts(list, p.index)], func(i int) bool { return test(p.steps[i]) })
	}
	isTime := func(c *parser.Column) bool { return c.Type == nil || strings.Contains(c.Type.String(), "Date") }
	return earlier("fills", fills) && !earlier("copies", copies) && len(p.Before.Writers(t.Name)) == 0 && !slices.ContainsFunc(t.AllColumns(), isTime)
}

// likeCost lets a warning on cost stand for those of other files too. A table without partitions cannot be done in pieces,
// so one `ddlgate plan` answers all of them. And some tools take one statement a file, so that one change is a run of such files.
func (p *pass) likeCost(t *schema.Table) likeness {
	like := likeness{anyFile: t.KeysKnown && len(t.PartitionBy.Members()) == 0}
	if like.anyFile || aside(p.Step) {
		return like
	}
	if before := p.forwardBefore(p.index); before >= 0 && p.aloneInFile(p.index) && p.aloneInFile(before) {
		like.after = p.steps[before].File
	}
	return like
}

// forwardBefore returns the index of the last forward step before that one, or -1.
func (p *pass) forwardBefore(index int) int {
	for i, step := range slices.Backward(p.steps[:index]) {
		if !aside(step) {
			return i
		}
	}
	return -1
}

// aloneInFile reports whether the step at that index is the only forward one of its file.
func (p *pass) aloneInFile(index int) bool {
	file := p.steps[index].File
	if before := p.forwardBefore(index); before >= 0 && p.steps[before].File == file {
		return false
	}
	for _, step := range p.steps[index+1:] {
		if step.File != file || !aside(step) {
			return step.File != file
		}
	}
	return true
}
