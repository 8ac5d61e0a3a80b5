package rules

import (
	"fmt"

	"ddlgate/estimator"
	"ddlgate/parser"
)

var consecutiveAlters = &Rule{
	ID: "consecutive-alters", Group: Cost, Severity: Note,
	Summary: "Two metadata ALTERs of one replicated table, with no wait between them",
	Problem: `By default an ALTER waits only for the replica that runs it. If the next one reaches a replica that has not caught up, it
fails with code 517. ` + "`apply` and `client`" + ` wait for every replica, so this is quiet there. Between two files, ` + "`lint`" + ` reports it only
for a statement that goes through a queue: any other runs on the replica that has just applied the first, unless the tool changes hosts.`,
	Given: clusteredTable,
	Bad: `ALTER TABLE shop.events ON CLUSTER main ADD COLUMN city String;
ALTER TABLE shop.events ON CLUSTER main ADD COLUMN zip String;`,
	Good:  "ALTER TABLE shop.events ON CLUSTER main ADD COLUMN city String, ADD COLUMN zip String;",
	check: checkConsecutiveAlters,
}

func checkConsecutiveAlters(p *pass) {
	if p.config.Waits || !p.Effect.Metadata || !p.Table.Replicated() || p.Empty() {
		return
	}
	before := p.previous()
	if before == nil || before.Table.ID != p.Table.ID || !before.Effect.Metadata || before.AlterSync() == "2" {
		return
	}
	advice := Advice{Text: "make the two one ALTER, or give the earlier SETTINGS alter_sync = 2"}
	like := likeness{cause: "one file", anyFile: before.File != p.File}
	if like.anyFile {
		like.cause, advice.Text = "two files", "set alter_sync = 2 in the connection of the tool that runs the files, and tell ddlgate with `--setting alter_sync=2`; or run them with `ddlgate apply`"
	} else if !before.Effect.Mutation {
		advice.SQL = rewritten(before, setting(before.Statement, "alter_sync", "2"))
	}
	p.report(Finding{
		Span:    p.Statement.Commands[0].Span,
		Message: fmt.Sprintf("this fails with code 517 on a replica of %s that has not yet applied the ALTER of %s", p.Target, p.where(before)),
		Advice:  []Advice{advice},
		like:    like,
		slight:  like.anyFile && p.Statement.Cluster == "" && !p.InReplicatedDatabase(),
	})
}

// previous returns the statement that the server gets just before this one, or nil.
func (p *pass) previous() *estimator.Step {
	for i := p.index - 1; i >= 0; i-- {
		step := p.steps[i]
		if kind := step.Statement.Kind; sameTrack(p.Step, step) && kind != parser.Set && kind != parser.Use {
			return step
		}
		if aside(p.Step) && !aside(step) {
			break
		}
	}
	return nil
}
