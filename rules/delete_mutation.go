package rules

import (
	"fmt"

	"ddlgate/estimator"
)

var deleteMutation = &Rule{
	ID: "delete-mutation", Group: Cost, Severity: Error,
	Summary: "ALTER ... DELETE, which rewrites every column of each part with a match",
	Problem: `One matching row is enough to rewrite a whole part. The statement returns at once, but later mutations of the
table wait for it, and an ALTER that waits ON CLUSTER blocks the DDL queue for everyone.

To erase rows, drop their partitions or use ` + "`apply --by-partition`" + `. To hide them, leaving the bytes on disk until
a merge, use DELETE FROM, a flag column or a row policy. This is a warning where IN PARTITION or the predicate
bounds the partitions.`,
	Given: eventsTable,
	Bad:   "ALTER TABLE events DELETE WHERE user_id = 42;",
	Good:  "DELETE FROM events WHERE user_id = 42 SETTINGS lightweight_deletes_sync = 0;",
	check: func(p *pass) {
		for c := range p.changes(estimator.DeleteRows) {
			if p.costly() {
				p.report(judgeDelete(p, c))
			}
		}
	},
}

func judgeDelete(p *pass, c *estimator.Change) Finding {
	cmd := c.Command
	f := Finding{Span: cmd.Span, Message: fmt.Sprintf("this rewrites every column of each part of %s that has a match", p.Target)}
	if inPartition(cmd) || c.Bounds.Partition {
		f.Severity = Warning
		f.Message += ", in the partitions that it names"
	}
	if drop, ok := dropInstead(p, c); ok {
		f.Message = fmt.Sprintf("this starts a mutation of %s, which later ones wait for, only to empty whole parts", p.Target)
		f.Advice = []Advice{drop}
		return f
	}
	if !inPartition(cmd) {
		f.Advice = append(f.Advice, p.perPartition(cmd))
	}
	if hide, ok := hideInstead(p, c); ok {
		f.Advice = append(f.Advice, hide)
	} else {
		f.Advice = append(f.Advice, Advice{Text: "to hide the rows and leave their bytes on disk, set a flag column with UPDATE, or add a row policy"})
	}
	return f
}

func hideInstead(p *pass, c *estimator.Change) (Advice, bool) {
	clause := ""
	switch {
	case p.Indirect():
		return Advice{}, false
	case inPartition(c.Command):
		clause = " IN " + p.text(c.Command.Partition.Span)
	case c.Bounds.Partition || c.Bounds.PrimaryKey:
	case p.unpartitioned() || p.obstacle() != nil:
		return Advice{Text: "to hide the rows, leaving their bytes on disk until a merge, use DELETE FROM, which still reads every part"}, !refusesLightweightDelete(p.Table)
	default:
		clause = " IN " + partitionParameter
	}
	if refusesLightweightDelete(p.Table) || !p.config.Server.atLeast(24, 4) || clause != "" && !p.config.Server.atLeast(24, 9) {
		return Advice{}, false
	}
	hide := Advice{
		Text: "to hide the rows, leaving their bytes on disk until a merge, use DELETE FROM (a flag column or a row policy also does)",
		SQL:  p.lightweightDelete(p.target(), clause+" WHERE "+p.text(c.Command.Where.Span)),
	}
	if clause == " IN "+partitionParameter {
		hide = Advice{hide.Text + ", with --param_id for each id that this lists", lines(p.listPartitions(p.target(), c.Command.Where), hide.SQL)}
	}
	hide.Text += p.oneOfSeveral()
	return hide, true
}
