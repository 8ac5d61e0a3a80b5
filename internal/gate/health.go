package gate

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"ddlgate/internal/classify"
	"ddlgate/internal/cluster"
	"ddlgate/internal/distinct"
	"ddlgate/internal/health"
	"ddlgate/internal/pending"
	"ddlgate/parser"
	"ddlgate/reports"
)

// findDamage checks tables on every host that is not left out.
func findDamage(ctx context.Context, client *cluster.Client, tables []parser.Name) (damage []reports.Damage, notices []string) {
	if len(tables) == 0 {
		return nil, nil
	}
	hosts, unlisted := client.Attended(ctx)
	found := health.Check(ctx, client, hosts, distinct.Of(tables))
	if err := cmp.Or(unlisted, found.Err); err != nil {
		notices = []string{"the parts and the mutations were not checked for damage on " + err.Error()}
	}
	return found.Damage, notices
}

// stopAtDamage keeps the statement after one that has been called done from building on a damaged table, or from hiding that. It goes by the journal, so a plain rerun stops too.
func (r *run) stopAtDamage(ctx context.Context) {
	recorded := slices.DeleteFunc(slices.Clone(r.work.Statements), func(s *pending.Statement) bool { return !s.Recorded() })
	next := slices.IndexFunc(recorded, func(s *pending.Statement) bool { return !s.Submitted() })
	if next < 1 || !recorded[next-1].Attempt("").Resolved || slices.Contains(r.options.Allow, damageRule) {
		return
	}
	tables := changedBy(recorded[next-1])
	if r.report.Damage, _ = findDamage(ctx, r.client, tables); r.report.Damage != nil {
		r.resolved = append(r.resolved, tables...)
		r.stop(r.rows[recorded[next]][0], fmt.Errorf("%s was settled by --resolve done, and has left its table damaged; cure that first, or pass --allow %s", recorded[next-1].Place(), damageRule))
	}
}

// damageRule is the one whose --allow also accepts that.
const damageRule = "unfinished-alter"

// checkHealth reports whether a table is damaged that the run has mutated or attached to, or on which it has taken the operator's word.
// The table at which it has stopped is left out, since that statement's own advice knows more.
func (r *run) checkHealth(ctx context.Context) (urgent bool) {
	onWord := slices.Concat(r.work.AbandonedTables(), r.resolved)
	tables := slices.Clone(onWord)
	for _, s := range r.report.Statements {
		ended := s.Outcome == reports.Done || s.Outcome == reports.AlreadyDone && s.Run != nil
		if ended && (s.Step.Effect.Mutation || slices.ContainsFunc(s.Step.Statement.Commands, classify.AttachesDetached)) {
			tables = append(tables, s.Step.Target)
		}
	}
	if r.stopper != nil && r.stopper.Outcome != reports.NotSubmitted {
		tables = slices.DeleteFunc(tables, func(table parser.Name) bool { return table == r.stopper.Step.Target })
	}
	damage, notices := findDamage(ctx, r.client, tables)
	r.report.Damage, r.report.Notices = damage, append(r.report.Notices, notices...)
	for _, d := range damage {
		// An insert that overlaps a DROP COLUMN leaves such a part, and the next merge mends it.
		if d.Kind != reports.DamageDroppedColumn || slices.ContainsFunc(onWord, func(name parser.Name) bool { return name.String() == d.Table }) {
			urgent, r.report.Verdict = true, r.report.Verdict+"\nurgent: "+d.Table+" is damaged ("+string(d.Kind)+")"
		}
	}
	return urgent
}

// namedTables returns those that the files make or change, whether they have run or not.
func namedTables(work *pending.Work) (tables []parser.Name) {
	rest, _ := work.Rest() // an unfilled placeholder hides only its own table
	for _, t := range rest.Past.Now().Tables() {
		tables = append(tables, t.Name)
	}
	for _, s := range work.Statements {
		tables = append(tables, changedBy(s)...)
	}
	return slices.DeleteFunc(tables, func(name parser.Name) bool { return name.Table == "" })
}

func changedBy(s *pending.Statement) (names []parser.Name) {
	for _, name := range classify.Changed(s.Step.Statement) {
		names = append(names, s.Step.Session.Resolve(name))
	}
	return names
}
