package rules

import (
	"fmt"
	"slices"

	"ddlgate/estimator"
	"ddlgate/internal/classify"
	"ddlgate/internal/distinct"
	"ddlgate/parser"
	"ddlgate/schema"
)

// This file judges DDL that copies rows. Each host that runs it copies those that it has itself.

// checkCarriedRows finds a source whose different sets of rows are not each copied once.
func checkCarriedRows(p *pass) {
	st := p.Statement
	if st.Kind != parser.AlterTable && (st.Kind != parser.CreateTable || !classify.Fills(st) || !creates(p.Step)) {
		return
	}
	sources, reach := p.Sources(), schema.OneHost
	if slices.ContainsFunc(st.Commands, classify.MovesToTable) {
		sources = append(sources, p.Table)
	}
	if reads := p.Reads(); len(reads) > 0 {
		sources, reach = []*schema.Table{p.storage(reads[0].Name)}, reads[0].Reach
	}
	for _, source := range sources {
		if checkHalfFilled(p, source) {
			return
		}
		if source.ID == 0 || !p.mayHoldRows(source) || st.Kind == parser.CreateTable && p.New(source) {
			continue
		}
		if f := judgeCarriedRows(p, source, reach); f.Message != "" {
			f.Span = p.mainSpan()
			p.report(f)
			return
		}
	}
}

// checkHalfFilled finds a REPLACE PARTITION on every shard, from a table that the run has made and then filled on one.
func checkHalfFilled(p *pass, source *schema.Table) (found bool) {
	replaces := func(c *parser.Command) bool { return c.Op == parser.OpReplacePartition }
	if p.Cluster() == "" || !slices.ContainsFunc(p.Statement.Commands, replaces) || source.Created == nil || source.Created.Query != nil || source.Created.Definition.Clone ||
		onePath(source) || len(p.Before.Writers(source.Name)) > 0 || p.config.Live && !p.madeInRun(source) || !p.config.Live && !p.inThisFile(source.Created) {
		return false
	}
	for step := range p.earlier(source) {
		if step.Statement.Kind != parser.Insert && len(step.Sources()) > 0 || step.Statement.Kind == parser.Insert && step.Writes().Reach != schema.OneHost {
			return false
		}
		found = found || step.Statement.Kind == parser.Insert
	}
	layout, seen := p.layoutOf(p.Table)
	if !found || !layout.Sharded {
		return false
	}
	f := Finding{
		Span: p.mainSpan(),
		Message: fmt.Sprintf("only the connected shard has rows in %s; each other one refuses this and keeps its old rows or, before 26.6, loses them",
			source.Name),
		Advice: []Advice{{Text: "fill it on every shard, by the sharding key of " + p.Target.String() + ", as through a Distributed table over it"}},
	}
	if seen {
		f.Severity = Error
	}
	p.report(f)
	return true
}

// runs counts the hosts that run the statement, rather than take its result from a replica.
func (p *pass) runs() int {
	log, replicated := p.Route().Log, p.Result.Replicated()
	switch creating := p.Statement.Kind == parser.CreateTable; {
	case log == classify.NoLog:
		return 1
	case !replicated, creating:
		return len(p.Facts.Hosts)
	case log == classify.EachHost:
		return p.Facts.Layouts[p.Table.ID].Reached
	}
	var shards []int
	for _, host := range p.Facts.Hosts {
		shards = distinct.Append(shards, host.Shard)
	}
	return len(shards)
}

func judgeCarriedRows(p *pass, source *schema.Table, reach schema.Reach) Finding {
	st := p.Statement
	from, seen := p.layoutOf(source)
	byInsert := []Advice{{Text: "copy the rows with INSERT ... SELECT instead; `ddlgate plan` then shows how to read each of them once"}}
	if st.Kind == parser.CreateTable {
		byInsert[0].Text = "create the table empty, and " + byInsert[0].Text
	}
	leftOut := Finding{
		Message: fmt.Sprintf("one replica of each shard runs this, and %s has no replication, so the rows that it has on the others are left out", source.Name), Advice: byInsert,
	}
	if !seen {
		if p.Cluster() == "" || st.Kind != parser.AlterTable || !p.Table.Replicated() || !unreplicated(source) || p.Facts != nil && !p.Facts.HasReplicas {
			return Finding{}
		}
		return leftOut
	}
	replaces := slices.ContainsFunc(st.Commands, func(c *parser.Command) bool { return c.Op == parser.OpReplacePartition })
	to, told := p.layoutOf(p.Result)
	runs := p.runs()
	// A table is the same after a second REPLACE.
	targets := runs
	if replaces {
		targets = to.Reached
	}
	f := Finding{Severity: Error, Advice: byInsert}
	switch {
	case !told, reach == schema.Addressed, p.Route().Refused, st.Kind == parser.CreateTable && st.Query == nil && p.Route().Log == classify.ClusterQueue:
	case reach != schema.OneHost:
		f = judgeSpreadSource(p, source, from, reach, runs)
	case runs == 1 && p.Route().Log == classify.NoLog:
		if from.Sharded && (st.Kind == parser.CreateTable || p.Facts.Unreached == "") {
			f.Severity, f.Message = Warning, fmt.Sprintf("other hosts have rows of their own in %s, but this copies those of only one", source.Name)
		}
	case runs < from.Reached && unreplicated(source) && !onePath(p.Result):
		f.Message = leftOut.Message
	case runs < from.Reached, replaces && targets < from.Reached:
		f.Message = fmt.Sprintf("all shards have %s under one Keeper path, so it keeps the rows of only one shard of %s", p.Target, source.Name)
	case targets > from.Reached && from.Reached > 0 && !p.repeatsFill():
		f.Message = fmt.Sprintf("hosts that have the same rows of %s each copy them, so they may arrive more than once", source.Name)
		if st.Kind == parser.AlterTable && from.Reached == 1 && to.Reached == 1 && p.Route().Log == classify.ClusterQueue {
			f.Advice = []Advice{p.withoutCluster()}
		}
	}
	return f
}

// repeatsFill reports whether repeats-on-replicas has the word on the statement.
func (p *pass) repeatsFill() bool {
	return p.Statement.Query != nil && p.Cluster() != "" && p.Result.Replicated() && p.mayShareData(p.Result)
}

// judgeSpreadSource is for a CREATE whose query reads other hosts.
func judgeSpreadSource(p *pass, source *schema.Table, from estimator.Layout, reach schema.Reach, runs int) Finding {
	if runs > 1 && !p.repeatsFill() {
		return Finding{
			Message: fmt.Sprintf("each host reads all of %s, so %s gets every row on each of them", source.Name, p.Target),
			Advice:  []Advice{{Text: "create the table empty, and fill it with one INSERT"}},
		}
	}
	return judgeRead(p, source, from, reach)
}
