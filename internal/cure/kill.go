// Package cure words the advice to kill a mutation, for every command that gives it. It reads nothing.
package cure

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"ddlgate/internal/classify"
	"ddlgate/parser"
)

// Target is a mutation as one host has it.
type Target struct {
	Table       parser.Name
	ID, Command string
	Host        string
	// Shard is the same for the hosts that share the table's data, such as its Keeper path.
	Shard string
	// OldTypes has, for the columns that the mutation converts, their type before it. It may be nil.
	OldTypes map[string]string
}

// Step is one statement, without ON CLUSTER and without a semicolon, to be run on each of Hosts.
type Step struct {
	Hosts            []string
	SQL, Consequence string
}

// KillMutation returns the statements that give a mutation up, in the order in which to run them: the kills,
// then the way back after a type change. One replica of each shard kills a replicated table's mutation,
// and every host its own otherwise.
func KillMutation(targets []Target) []Step {
	var kills, repairs []Step
	served := make(map[string]bool)
	for _, t := range targets {
		if Replicated(t.ID) && served[t.Shard+" "+t.ID] {
			continue
		}
		served[t.Shard+" "+t.ID] = true
		commands := Commands(t.Command)
		kill := fmt.Sprintf("KILL MUTATION WHERE %s AND mutation_id = %s", tableIs(t.Table), parser.QuoteString(t.ID))
		kills = add(kills, t.Host, kill, consequence(t.Table, commands))
		for _, column := range Converted(t.Command) {
			sql, effect := wayBack(t, column)
			repairs = add(repairs, t.Host, sql, effect)
		}
	}
	return append(kills, repairs...)
}

// WayBack returns the statements that give each column of OldTypes its old type again, on one replica of each shard.
func WayBack(targets []Target) (steps []Step) {
	served := make(map[string]bool)
	for _, t := range targets {
		for _, column := range slices.Sorted(maps.Keys(t.OldTypes)) {
			if sql, effect := wayBack(t, column); !served[t.Shard] {
				steps = add(steps, t.Host, sql, effect)
			}
		}
		served[t.Shard] = true
	}
	return steps
}

// Replicated tells by a mutation's id, which is a bare number on a replicated table and mutation_N.txt on a plain one.
func Replicated(id string) bool { return id != "" && id[0] >= '0' && id[0] <= '9' }

// Commands parses the command of system.mutations. It returns none for one that it cannot read.
func Commands(command string) []*parser.Command {
	return parser.ParseSQL("ALTER TABLE t " + command).Statements[0].Commands
}

// Converted names the columns whose type a mutation changes.
func Converted(command string) (columns []string) {
	for _, c := range Commands(command) {
		if classify.SetsType(c) {
			columns = append(columns, c.Column.Name)
		}
	}
	return columns
}

func tableIs(table parser.Name) string {
	return "database = " + parser.QuoteString(table.Database) + " AND table = " + parser.QuoteString(table.Table)
}

func add(steps []Step, host, sql, consequence string) []Step {
	i := slices.IndexFunc(steps, func(s Step) bool { return s.SQL == sql })
	if i < 0 {
		return append(steps, Step{Hosts: []string{host}, SQL: sql, Consequence: consequence})
	}
	if !slices.Contains(steps[i].Hosts, host) {
		steps[i].Hosts = append(steps[i].Hosts, host)
	}
	return steps
}

func consequence(table parser.Name, commands []*parser.Command) string {
	has := func(op parser.Op) bool {
		return slices.ContainsFunc(commands, func(c *parser.Command) bool { return c.Op == op })
	}
	sentences := []string{"Nothing is rolled back: parts already rewritten keep the change, and the others never get it."}
	if has(parser.OpMaterializeTTL) {
		sentences = append(sentences, "This can lose rows: the parts not yet reached still expire by the old TTL, though the table shows the new one. "+
			"If the new TTL is longer, run ALTER TABLE "+table.SQL()+" MATERIALIZE TTL before the old one falls due.")
	}
	if has(parser.OpRenameColumn) {
		sentences = append(sentences, "This can lose the column's values: the parts not yet reached hold them under the old name, and read as defaults.")
	}
	if has(parser.OpModifyColumn) {
		sentences = append(sentences, "The column keeps its new type, and cannot be read in a part whose values do not convert, until it has its old type again.")
	}
	return strings.Join(sentences, " ")
}

func wayBack(t Target, column string) (sql, consequence string) {
	alter := fmt.Sprintf("ALTER TABLE %s MODIFY COLUMN %s ", t.Table.SQL(), parser.QuoteName(column))
	if old := t.OldTypes[column]; old != "" {
		return alter + old, "This gives the column its old type again. It rewrites the parts that were converted or written since, " +
			"which may take as long as the conversion did. It does not restore what the conversion rounded or cut. " +
			"It sets only the type: if that ALTER also changed the DEFAULT, write the old one after the type, or rows that do not store the column get the new one for good. " +
			"Outside a Replicated database, a shard that has finished keeps the new type, which `ddlgate drift` shows."
	}
	return fmt.Sprintf("SELECT DISTINCT type FROM system.parts_columns WHERE active AND %s AND column = %s", tableIs(t.Table), parser.QuoteString(column)),
		"Changes nothing. It shows the column's old type, for the way back: " + alter + "OLD_TYPE."
}
