// Package cure words the advice to kill a mutation and to repair what that leaves, for every command that gives it. It reads nothing.
package cure

import (
	"fmt"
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
	Leftovers
}

// Leftovers is what a shard's parts show of an unfinished ALTER.
type Leftovers struct {
	// OldTypes has the columns that some parts hold otherwise than the table defines them, with their type there. It may be nil.
	OldTypes map[string]string
	// Materialized has the columns that no UPDATE may set, where a conversion is to be finished by one.
	Materialized []string
	// Renames is by the old name. One that could not be read gets no repair.
	Renames map[string]Rename
}

// Step is one statement, without ON CLUSTER and without a semicolon, to be run on each of Hosts.
type Step struct {
	Hosts            []string
	SQL, Consequence string
}

// Instruction is the text that goes before the SQL.
func (s Step) Instruction() string {
	return s.Consequence + " Run this on " + strings.Join(s.Hosts, " and ") + ", without ON CLUSTER:"
}

// KillMutation returns the statements that give a mutation up, in the order in which to run them: the kills, then those
// that keep the table readable. One replica of each shard kills a replicated table's mutation, and every host its own otherwise.
func KillMutation(targets []Target) (kills []Step) {
	var mend repair
	served := make(map[string]bool)
	for _, t := range targets {
		key := t.Shard + " " + t.ID + " " + t.Table.SQL()
		if Replicated(t.ID) && served[key] {
			continue
		}
		served[key] = true
		commands := Commands(t.Command)
		kill := fmt.Sprintf("KILL MUTATION WHERE %s AND mutation_id = %s", tableIs(t.Table), parser.QuoteString(t.ID))
		kills = add(kills, t.Host, kill, consequence(t.Table, commands))
		// A dropped column has to come back only so that a type can.
		converts := slices.ContainsFunc(commands, classify.SetsType)
		mend.add(t, slices.DeleteFunc(commands, func(c *parser.Command) bool { return c.Op == parser.OpDropColumn && !converts }))
	}
	mend.onward, mend.drops = nil, nil // those would start the mutation which was just killed
	return append(kills, mend.steps()...)
}

// Repeats is the warning for a statement that is not safe to repeat, and whose entry waits for its mutation.
const Repeats = "While a host waits for the mutation, the server may run the statement again, and change the same rows twice: " +
	"when the mutation is killed, when that host restarts, and by itself once the mutation has failed for about half a minute."

// Replicated tells by a mutation's id, which is a bare number on a replicated table and mutation_N.txt on a plain one.
func Replicated(id string) bool { return id != "" && id[0] >= '0' && id[0] <= '9' }

// Commands parses the command of system.mutations. It returns none for one that it cannot read.
func Commands(command string) []*parser.Command {
	return parser.ParseSQL("ALTER TABLE t " + command).Statements[0].Commands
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
		sentences = append(sentences, "This can lose the column's values: the parts not yet reached hold them under the old name, and read as defaults. "+
			"A merge then loses them, and so does renaming the column back.")
	}
	if has(parser.OpModifyColumn) {
		sentences = append(sentences, "The column keeps its new type, and cannot be read in a part whose values do not convert, until it has its old type again.")
	}
	return strings.Join(sentences, " ")
}
