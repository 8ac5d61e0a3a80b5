package rules

import (
	"fmt"
	"slices"

	"ddlgate/estimator"
	"ddlgate/internal/amount"
	"ddlgate/internal/cure"
	"ddlgate/internal/distinct"
	"ddlgate/internal/plain"
	"ddlgate/parser"
)

var unsentInserts = &Rule{
	ID: "unsent-inserts", Group: Live, Severity: Error, ofAllSteps: true,
	Summary: "A change of a table for which a Distributed table still holds inserts",
	Problem: `A Distributed table keeps inserts in files until it has sent them to their shards. Once a column or the table is renamed or
dropped, those inserts fail for ever. Replacing or truncating the Distributed table discards them. A DELETE, an UPDATE or a copy misses their rows, which is a warning.
So is a DELETE or an UPDATE behind a Buffer table, unless the file first writes its rows out with OPTIMIZE.
So is a RENAME COLUMN of a replicated table that took inserts in the last hour: an insert that overlaps it can succeed, and lose that column's values.

This fires where the sends are stopped or failing, or over 100 files wait. The examples suppose that. Where they flow, it warns
of a name that is gone at the end of the file: one insert that is on its way is enough, and all later ones from that host wait behind it, while
their clients see success. It also warns where such a Distributed table is dropped and made again. ` + "`apply`" + ` looks for such inserts after its last statement.`,
	Given: distributedPair,
	Bad:   "ALTER TABLE shop.events ON CLUSTER main RENAME COLUMN status TO state;",
	Good:  "ALTER TABLE shop.events ON CLUSTER main ADD COLUMN state String;",
	check: func(p *pass) {
		if p.Facts == nil || !p.firstStep() {
			return
		}
		if checkBuffered(p); p.Facts.Unsent == nil {
			checkInsertsOnTheirWay(p)
			checkRenameUnderInserts(p)
			return
		}
		if !slices.ContainsFunc(p.Facts.Unsent, func(u estimator.Unsent) bool { return !givesTarget(p, u.Table) }) {
			return
		}
		var files int64
		var tables, hosts, flush []string
		for _, u := range p.Facts.Unsent {
			files, tables, hosts = files+u.Files, distinct.Append(tables, u.Table.String()), distinct.Append(hosts, u.Host)
			flush = distinct.Append(flush, lines("SYSTEM START DISTRIBUTED SENDS "+nameSQL(u.Table)+";", "SYSTEM FLUSH DISTRIBUTED "+nameSQL(u.Table)+";"))
		}
		f := Finding{
			Span:    p.mainSpan(),
			Message: fmt.Sprintf("%s has yet to send %s of inserts, which would fail or be gone after this", listHosts(tables), amount.Of(int(files), "file")),
			Advice:  []Advice{{"send them first, from " + listHosts(hosts) + "; system.distribution_queue says why they wait", lines(flush...)}},
		}
		if at := slices.IndexFunc(p.Facts.Unsent, func(u estimator.Unsent) bool { return u.Lacks != "" }); at >= 0 {
			f.Advice = slices.Insert(f.Advice, 0, Advice{Text: "they fail with: " + plain.Shorten(p.Facts.Unsent[at].Lacks, 200) + " " + cure.BringBack})
			f.Steps = len(f.Advice)
		}
		if !p.StrandsInserts() {
			f.Severity, f.Message = Warning, fmt.Sprintf("%s has yet to send %s of inserts, whose rows this would miss", listHosts(tables), amount.Of(int(files), "file"))
		}
		p.report(f)
	},
}

// givesTarget reports whether the statement brings back the table that a Distributed one sends to.
func givesTarget(p *pass, sender parser.Name) bool {
	target := orUnknown(p.Before.Table(sender)).Target
	return !orUnknown(p.Before.Table(target)).Defined && orUnknown(p.After.Table(target)).Defined
}

// checkInsertsOnTheirWay finds a column or a table that goes from under a Distributed table which sends in the background.
func checkInsertsOnTheirWay(p *pass) {
	if len(p.Facts.Senders) == 0 || !p.StrandsInserts() {
		return
	}
	end := p.endOf(p.script.Steps)
	senders := slices.DeleteFunc(slices.Clone(p.Facts.Senders), func(name parser.Name) bool { return end.Table(name) == nil || givesTarget(p, name) })
	if p.Table.Distributed() && slices.Contains(senders, p.Target) && (p.Statement.Kind == parser.DropTable || p.Statement.Replace) {
		p.report(Finding{
			Span: p.mainSpan(), Severity: Warning,
			Message: fmt.Sprintf("%s sends inserts in the background; one that arrives as it is dropped is lost, though its client sees success", p.Target),
			Advice:  []Advice{{Text: "create the new table under another name, EXCHANGE the two, and then drop the old one"}},
		})
	}
	if len(senders) == 0 || p.Table.Distributed() {
		return
	}
	gone, left := p.Target.String(), end.Table(p.Target)
	if left != nil {
		at := slices.IndexFunc(p.Statement.Commands, func(c *parser.Command) bool {
			return (c.Op == parser.OpRenameColumn || c.Op == parser.OpDropColumn) && p.Table.Column(c.Name) != nil && left.Column(c.Name) == nil
		})
		if at < 0 {
			return
		}
		gone = p.Statement.Commands[at].Name
	}
	var flush []string
	for _, name := range senders {
		flush = append(flush, "SYSTEM FLUSH DISTRIBUTED "+nameSQL(name)+";")
	}
	p.report(Finding{
		Span: p.mainSpan(), Severity: Warning,
		Message: fmt.Sprintf("%s sends inserts in the background; one that is on its way when %s goes fails for ever, and holds up all later ones", senders[0], gone),
		Advice:  []Advice{{"pause the inserts, and then send what is left, on every host", lines(flush...)}},
	})
}

// checkBuffered finds a change of rows that misses those which a Buffer table has yet to write.
func checkBuffered(p *pass) {
	if p.New(p.Table) || !slices.ContainsFunc(p.Statement.Commands, func(c *parser.Command) bool { return c.Where != nil }) {
		return
	}
	for _, buffer := range p.Before.Writers(p.Target) {
		flushed := false
		for step := range p.earlier(buffer) {
			flushed = flushed || step.Statement.Kind == parser.Optimize && step.Written().File == p.Written().File
		}
		if buffer.Engine.Name == "Buffer" && !buffer.Detached && !flushed {
			p.report(Finding{
				Span: p.mainSpan(), Severity: Warning, Message: fmt.Sprintf("this misses the rows that the Buffer table %s has taken and not yet written", buffer.Name),
				Advice: []Advice{{"write them out first", "OPTIMIZE TABLE " + nameSQL(buffer.Name) + p.target().cluster + ";"}},
			})
		}
	}
}

// checkRenameUnderInserts finds a rename that an insert may overlap. The part of such an insert can keep the old name, and no mutation renames it.
func checkRenameUnderInserts(p *pass) {
	for _, c := range p.Statement.Commands {
		if c.Op == parser.OpRenameColumn && p.Facts.Busy {
			p.reportOnce(Finding{
				Span: c.Span, Severity: Warning, Message: fmt.Sprintf("%s took inserts in the last hour; one that overlaps this can succeed, and give %s only its default", p.Target, c.NewName),
				Advice: []Advice{{Text: "pause the inserts, and say so above it: -- ddlgate:ignore unsent-inserts inserts are paused"}},
			})
		}
	}
}
