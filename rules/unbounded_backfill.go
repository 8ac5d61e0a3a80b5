package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"ddlgate/estimator"
	"ddlgate/internal/flat"
	"ddlgate/parser"
	"ddlgate/schema"
)

var unboundedBackfill = &Rule{
	ID: "unbounded-backfill", Group: Cost, Severity: Note, bySize: true,
	Summary: "INSERT ... SELECT of a whole table",
	Problem: `One INSERT is no transaction. If it fails half way, what it has written stays, and running it again doubles that. It also
takes all the disk and memory that it can get. ` + "`apply --by-partition`" + ` copies one partition of the source at a time, waits for the
replicas in between, and resumes after the last one that ended. This is a warning where the query reads over 10 GiB on a host.

` + "`lint`" + ` is quiet where the file can simply be run again: it empties the target first, or a repeated row changes nothing there.`,
	Given: eventsTable + "\nCREATE TABLE archive AS events;",
	Bad:   "INSERT INTO archive SELECT * FROM events;",
	Good:  "INSERT INTO archive SELECT * FROM events WHERE toYYYYMM(dt) = 202601;",
	check: checkUnboundedBackfill,
}

func checkUnboundedBackfill(p *pass) {
	st := p.Statement
	if st.Kind != parser.Insert || st.Query == nil || len(st.Query.Tables) == 0 && len(p.Reads()) == 0 {
		return
	}
	source, branches := storedSource(p), p.branches(st.Query)
	at := slices.IndexFunc(branches, func(s *flat.Select) bool { return s.Where == nil && !s.Has("LIMIT") && s.Inner == nil && s.Has("FROM") })
	if source == "" || at < 0 {
		return
	}
	outline := branches[at]
	f := Finding{Span: st.Query.Span, Message: fmt.Sprintf("this copies all of %s in one statement, which cannot be resumed if it fails", source), Advice: []Advice{p.copyInPieces()}}
	if outline.Has("GROUP BY") {
		f.Message = strings.Replace(f.Message, "copies", "aggregates", 1)
	}
	stored := unknownTable
	if reads := p.Reads(); len(reads) > 0 {
		// Only after the step is a table known that no earlier one named.
		stored = cmp.Or(p.After.Table(p.After.Storage(reads[0].Name)), unknownTable)
	}
	f.like = p.likeCost(stored)
	f.like.cause, f.like.subject, f.like.copied = "whole table", source, stored.ID
	f.slight = p.reported(duplicateBackfill) == nil && p.safeToRepeat(stored)
	var most uint64
	if p.Estimate != nil && p.Estimate.BusiestKnown() != nil {
		most = p.Estimate.BusiestKnown().Least().WriteBytes
	}
	switch e := p.Estimate; {
	case most > longRewrite:
		f.Severity, f.Message = Warning, f.Message+"; it reads "+humanize.IBytes(most)+" on a host"
	case e != nil && e.Precision != estimator.Unknown && most == 0:
		return
	}
	p.report(f)
}

// safeToRepeat reports whether a backfill that failed half way is mended by running it, or its file, again.
func (p *pass) safeToRepeat(source *schema.Table) bool {
	target := p.storage(p.Target)
	if target.ID == 0 || p.config.Live {
		return false
	}
	if p.countsTwice(target) == nil {
		return true
	}
	// A source that the file has made, or renamed, is not the same in a second run. Nor does that undo what further views have written.
	if source.Former.Table != "" && p.script.Steps[0].Before.Table(source.Name) == nil || source.Created != nil && p.inThisFile(source.Created) || len(p.Before.Views(target.Name)) > 0 {
		return false
	}
	at, dropped := p.lastDrop[dropping{p.File, target.Name}]
	return dropped && at < p.index || emptied(p, target)
}

// dropping is a name that a file drops.
type dropping struct {
	file *parser.File
	name parser.Name
}

// copyInPieces is the advice for a backfill that is too large.
func (p *pass) copyInPieces() Advice {
	const byHand = "copy a range at a time, with one INSERT ... SELECT ... WHERE for each"
	if p.CopiedTable() == nil || p.Replaces != nil {
		return Advice{Text: byHand}
	}
	if obstacle := p.CopyObstacle(); obstacle != "" {
		return Advice{Text: "run it at a quiet time; it cannot go by partition, since " + obstacle}
	}
	return Advice{Text: "run it with `ddlgate apply --by-partition`, which copies one partition at a time, and refuses where that could give other rows"}
}
