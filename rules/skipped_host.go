package rules

import (
	"fmt"
	"slices"

	"ddlgate/estimator"
	"ddlgate/internal/classify"
	"ddlgate/parser"
	"ddlgate/schema"
)

// This file finds what a host that --skip-host leaves out does to its replicas' rows, when it runs its entries late.

// lateReplicas returns the hosts that are left out, and may share the table with one that runs the statement now.
func (p *pass) lateReplicas(t *schema.Table) (late []string) {
	if p.Facts == nil || !t.Replicated() {
		return nil
	}
	for _, host := range p.Facts.Hosts {
		if host.Skipped && slices.ContainsFunc(p.hosts(), func(other *estimator.Host) bool { return other.Shard == host.Shard || onePath(t) }) {
			late = append(late, host.Address)
		}
	}
	return late
}

// checkSkippedReplica finds a new replicated table that a host which is left out will not be able to create, or already has.
func checkSkippedReplica(p *pass) {
	if !creates(p.Step) {
		return
	}
	late := p.lateReplicas(p.Result)
	// A Replicated database replays its log in order, so its replica catches up with any definition.
	if late == nil || !p.Facts.PathInUse && (p.Cluster() == "" || p.Route().Log == classify.DatabaseLog) {
		return
	}
	f := Finding{
		Span: p.Statement.TargetSpan, Severity: Note, Advice: []Advice{{Text: "leave its columns, keys, indexes and TTL as they are until that host has caught up"}},
		Message: fmt.Sprintf("%s is left out, and can create its replica of %s only while the table has this definition", listHosts(late), p.Target),
	}
	for step := range p.later(p.Result) {
		if step.Effect.Metadata {
			f.Severity, f.Message = Error, f.Message+", which "+p.where(step)+" changes"
			f.Advice[0].Text = "put that change into the CREATE, or apply it once that host has caught up"
			break
		}
	}
	if p.Facts.PathInUse {
		f.Severity, f.Advice[0].Text = Error, "give the new table another Keeper path, or apply this once that host has caught up"
		f.Message = fmt.Sprintf("%s is left out, and still has a table under this Keeper path, so %s would join that table and get its rows", listHosts(late), p.Target)
	}
	p.report(f)
}

// checkLateRepeat finds a statement for which the DDL worker picks no replica. A late host runs it again, however harmless a prompt repeat would be.
func checkLateRepeat(p *pass) {
	if p.Facts == nil || !p.firstStep() {
		return
	}
	if log := p.Route().Log; log != classify.ClusterQueue && log != classify.DatabaseLog {
		return
	}
	var tables []*schema.Table
	switch st := p.Statement; {
	case st.Kind == parser.TruncateDatabase:
		tables = p.Before.TablesIn(p.Target.Database)
	case classify.Fills(st) && creates(p.Step):
		tables = []*schema.Table{orUnknown(p.After.Table(p.After.Storage(p.Target)))}
	case changesOnEveryReplica(p), p.Indirect() && classify.OncePerShard(st):
		tables = []*schema.Table{p.storage(p.Target)}
	}
	for _, t := range tables {
		if late := p.lateReplicas(t); late != nil {
			p.report(Finding{
				Span: p.mainSpan(), Advice: []Advice{{Text: "apply this once that host is back"}},
				Message: fmt.Sprintf("%s is left out, and runs this again when it is back, on the rows that its replicas of %s have by then", listHosts(late), t.Name),
			})
			return
		}
	}
}
