package inspect

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"ddlgate/estimator"
	"ddlgate/internal/classify"
	"ddlgate/internal/cluster"
	"ddlgate/internal/distinct"
	"ddlgate/internal/names"
	"ddlgate/internal/plain"
	"ddlgate/internal/secret"
	"ddlgate/parser"
)

// Ask has every host's parser and lists look at the statements, in two reads that run beside the next stages.
// The function that it returns waits for the answers, and puts them into the facts of the steps.
func (v *View) Ask(ctx context.Context) (await func()) {
	question := cluster.Question{Settings: names.Deciding}
	var hosts []cluster.Host
	var texts []string
	numbers, asked := map[*parser.Statement]int{}, map[names.Use]bool{}
	for _, step := range v.Steps {
		st := step.Statement
		if !worthAsking(st) {
			continue
		}
		for _, host := range v.reach[step] {
			if server := v.servers[hostKey(host)]; server.Err == nil {
				hosts = distinct.Append(hosts, server.Host)
			}
		}
		for _, use := range names.Uses(st, step.Table) {
			if !asked[use] {
				asked[use], question.Uses = true, append(question.Uses, use)
			}
		}
		question.Dropped = append(question.Dropped, removed(step)...)
		// A secret would reach the query log unmasked.
		if st.Rows == nil && secret.Of(step.File).Hide(st.SQL) == st.SQL {
			numbers[st], texts = len(texts), append(texts, st.SQL)
		}
	}
	if hosts == nil {
		return func() {}
	}
	var lists []cluster.Lists
	var syntax []map[int]string
	var reads sync.WaitGroup
	reads.Go(func() { lists = v.client.Lists(ctx, hosts, question) })
	reads.Go(func() { syntax = v.client.SyntaxErrors(ctx, hosts, texts) })
	return func() {
		reads.Wait()
		v.noteRefusals(hosts, lists, func(host int, st *parser.Statement) string {
			if number, sent := numbers[st]; sent {
				return syntax[host][number]
			}
			return ""
		})
	}
}

// noteRefusals puts each host's answers into the facts of the steps that reach it.
func (v *View) noteRefusals(hosts []cluster.Host, lists []cluster.Lists, syntaxError func(host int, st *parser.Statement) string) {
	run := earlier{touched: map[parser.Name]bool{}}
	for _, step := range v.Steps {
		for i, host := range v.reach[step] {
			at := slices.IndexFunc(hosts, func(h cluster.Host) bool { return hostKey(h) == hostKey(host) })
			if at < 0 || lists[at].Err != nil || !worthAsking(step.Statement) {
				continue // the rule falls back on the names that it ships with
			}
			facts := step.Facts.Hosts[i]
			if message := syntaxError(at, step.Statement); message != "" {
				facts.Refusals = append(facts.Refusals, estimator.Refusal{Code: cluster.CodeSyntax, Message: plain.Shorten(message, 400)})
			}
			facts.Refusals, facts.Settings = append(facts.Refusals, run.refusals(step, lists[at])...), lists[at].Values
		}
		run.note(step)
	}
}

// worthAsking leaves out what changes no table, and plain rows.
func worthAsking(st *parser.Statement) bool {
	return classify.ChangesTable(st) || classify.DefinesTable(st) || classify.DefinesDatabase(st) || st.Kind == parser.Set || st.Kind == parser.Insert && st.Query != nil
}

// removed returns the tables that a statement takes from under their names.
func removed(step *estimator.Step) []parser.Name {
	if kind := step.Statement.Kind; kind == parser.DropTable || kind == parser.DropDictionary || kind == parser.DropView {
		return step.Tables()
	}
	return nil
}

// earlier is what the run's statements so far have changed, so that a host's answer no longer holds for it.
type earlier struct {
	touched   map[parser.Name]bool
	functions bool
}

func (e *earlier) note(step *estimator.Step) {
	for _, name := range append(step.Tables(), step.Target) {
		e.touched[name] = true
	}
	e.functions = e.functions || step.Statement.Kind == parser.CreateFunction || step.Statement.Kind == parser.Unparsed
}

func (e *earlier) refusals(step *estimator.Step, host cluster.Lists) (all []estimator.Refusal) {
	lists := func(kind names.Kind) names.List { return host.Names[kind] }
	for _, use := range names.Uses(step.Statement, step.Table) {
		// A server's config may let it take settings with any prefix.
		custom := (use.Kind == names.Setting || use.OrSetting) && !names.Shipped(use.Kind).Near(use.Name)
		// A Replicated database gives its tables these two.
		given := use.Kind == names.Macro && step.InReplicatedDatabase() && (use.Name == "shard" || use.Name == "replica")
		if !use.Missing(lists) || given || use.Kind == names.Function && e.functions || use.Kind == names.Setting && custom {
			continue
		}
		hint := lists(use.Kind).Hint(use.Name)
		if shipped := names.Shipped(use.Kind); hint == "" && use.Missing(names.Shipped) {
			hint = shipped.Hint(use.Name)
		}
		all = append(all, estimator.Refusal{Code: use.Kind.Code(), Message: "it has no " + use.String() + hint, Word: use.Name})
	}
	const hasDependents = 630
	gone := removed(step)
	for _, name := range gone {
		for _, user := range host.Dependents[name] {
			stays := !e.touched[user] && !e.touched[parser.Name{Database: user.Database}] && !slices.Contains(gone, user)
			if stays && host.Values[names.CheckDependencies] == "1" && step.Setting(names.CheckDependencies) == "" && step.Before.Table(name) != nil {
				all = append(all, estimator.Refusal{Code: hasDependents, Message: fmt.Sprintf("%s depends on %s", user, name), Word: name.Table})
			}
		}
	}
	return all
}

// countPartitions asks how many an INSERT ... SELECT writes. changed holds the tables that the run has touched so far.
func (v *View) countPartitions(ctx context.Context, prober *cluster.Prober, step *estimator.Step, changed map[int]bool) {
	defer func() { changed[step.Table.ID] = true }()
	probe, ok := step.PartitionProbe()
	if !ok {
		return
	}
	if probe.Numbers == "" {
		source := step.Before.Table(probe.Table)
		if probe.Table, ok = v.origins[source.ID]; !ok || changed[source.ID] {
			return
		}
	}
	step.Facts.InsertedPartitions, step.Facts.OneBlock = prober.FirstBlock(ctx, probe)
}
