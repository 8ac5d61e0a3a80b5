package rules

import (
	"fmt"

	"ddlgate/parser"
	"ddlgate/schema"
)

var dropWithoutSync = &Rule{
	ID: "drop-without-sync", Group: Correctness, Severity: Warning, Fixable: true,
	Summary: "A replicated table that is dropped without SYNC, and whose Keeper path is used again",
	Problem: `In an Atomic database, a dropped table stays registered in Keeper for eight minutes. Until then a CREATE with the same path
fails with code 253.`,
	Given: clusteredTable,
	Bad:   "-- ddlgate:ignore data-loss the table is loaded again\nDROP TABLE shop.events ON CLUSTER main;\n" + clusteredTable,
	Good:  "-- ddlgate:ignore data-loss the table is loaded again\nDROP TABLE shop.events ON CLUSTER main SYNC;\n" + clusteredTable,
	check: checkDropWithoutSync,
}

func checkDropWithoutSync(p *pass) {
	st := p.Statement
	if st.Sync || st.Kind != parser.DropTable && st.Kind != parser.DropView && st.Kind != parser.DropDatabase ||
		p.Setting("database_atomic_wait_for_drop_and_detach_synchronously") == "1" {
		return
	}
	for _, t := range droppedTables(p) {
		if t.KeeperPath == "" || p.Before.DatabaseEngine(t.Name.Database) == "Ordinary" || !p.createdLater(t.KeeperPath) {
			continue
		}
		edit := p.words(st.BodyEnd, " SYNC")
		p.report(Finding{
			Span:    st.Span,
			Message: fmt.Sprintf("%s stays in Keeper for some minutes, so the later CREATE with its path fails with code 253", t.Name),
			Advice:  []Advice{{"wait until it is gone", p.amended(edit)}},
			Fix:     p.fix(edit),
		})
		return
	}
}

func droppedTables(p *pass) []*schema.Table {
	var tables []*schema.Table
	if p.Statement.Kind == parser.DropDatabase {
		return p.Before.TablesIn(p.Target.Database)
	}
	for _, name := range append([]parser.Name{p.Statement.Target}, p.Statement.Others...) {
		if t := p.Before.Table(p.Session.Resolve(name)); t != nil {
			tables = append(tables, t)
		}
	}
	return tables
}

func (p *pass) createdLater(path string) bool {
	if aside(p.Step) {
		return len(p.endOf(nil).AtKeeperPath(path)) > 0
	}
	return p.lastCreate[path] > p.index
}
