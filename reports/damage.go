package reports

import (
	"github.com/fatih/color"

	"ddlgate/internal/amount"
	"ddlgate/internal/cure"
	"ddlgate/internal/distinct"
	"ddlgate/rules"
)

// DamageKind says what is wrong with a table.
type DamageKind string

// The kinds of damage.
const (
	DamageFailingMutation DamageKind = "failing-mutation"
	DamageOldName         DamageKind = "old-name"       // parts hold a column under its name from before a rename
	DamageOldType         DamageKind = "old-type"       // parts hold a column as a type that may not convert
	DamageDroppedColumn   DamageKind = "dropped-column" // parts still hold a column that the table lacks
	DamageStrandedInserts DamageKind = "stranded-inserts"
)

// Damage is something wrong with a table that its definition does not show.
type Damage struct {
	Table   string     `json:"table"`
	Kind    DamageKind `json:"kind"`
	Hosts   []string   `json:"hosts"`
	Message string     `json:"message"`
	// Cure comes first, and Advice says what is left to do after it.
	Cure   []Cure `json:"cure,omitempty"`
	Advice string `json:"advice"`
}

func (t *textWriter) damage(all []Damage) {
	for _, d := range all {
		t.sentence(t.paint("damage["+string(d.Kind)+"]", color.FgRed, color.Bold)+":", d.Message)
		for _, c := range d.Cure {
			t.advice("  ", rules.Advice{Text: cure.Step{Hosts: c.Hosts, Consequence: c.Consequence}.Instruction(), SQL: c.SQL + ";"})
		}
		t.aside("  ", "help", d.Advice)
		t.put("\n")
	}
}

// damagedTables is the end of a closing line, or "".
func damagedTables(all []Damage) string {
	var tables []string
	for _, d := range all {
		tables = distinct.Append(tables, d.Table)
	}
	if tables == nil {
		return ""
	}
	return "; damage in " + amount.Of(len(tables), "table")
}
