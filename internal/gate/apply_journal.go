package gate

import (
	"context"
	"fmt"
	"slices"

	"ddlgate/estimator"
	"ddlgate/internal/journal"
	"ddlgate/internal/queue"
	"ddlgate/internal/runner"
	"ddlgate/parser"
	"ddlgate/schema"
)

// ledger sets the input beside the journal.
type ledger struct {
	journal *journal.Journal
	// items has every statement of the judged files, in order.
	items []*item
	// byStatement also finds the item of each of its steps.
	byStatement map[*parser.Statement]*item
	// steps names the steps that were made for --by-partition.
	steps map[*parser.Statement]string
}

// item is a statement as it was written.
type item struct {
	history *history
	input   *input
	// step is replayed on the schema that the files give, without a server.
	step *estimator.Step
	// key is zero for SET and USE, which run again in every session.
	key    journal.Key
	digest string
	// planned names the steps that were judged in its place.
	planned []string
}

func (it *item) counts() bool { return it.key.Statement > 0 }

func (it *item) place() string {
	line, _ := it.step.File.Position(it.step.Statement.Span.Start)
	return fmt.Sprintf("%s:%d", it.step.File.Name, line)
}

func (it *item) matches(a journal.Attempt) bool {
	return runner.Matches(a.Digest, it.step.File, it.step.Statement, it.step.Session.Database)
}

// bindJournal ties a journal to the connected cluster.
func (l *liveRun) bindJournal(ctx context.Context, j *journal.Journal) error {
	ids, err := l.client.Fingerprint(ctx)
	if err != nil {
		return err
	}
	return j.Bind(journal.Run{Cluster: ids, Address: l.client.Options().Address()})
}

// judgeBeyondJournal judges what apply has yet to submit.
func (l *liveRun) judgeBeyondJournal(ctx context.Context) (Result, error) {
	j := &journal.Journal{}
	if l.live.Journal != "" && !l.options.Rollbacks {
		read, err := journal.Read(l.live.Journal)
		if err != nil {
			return Result{}, err
		}
		if len(read.Files()) > 0 {
			if err = l.bindJournal(ctx, read); err == nil {
				j = read
			} else {
				l.notices = append(l.notices, "the journal was not used: "+err.Error())
			}
		}
	}
	ledger, err := l.newLedger(j)
	if err != nil {
		return Result{}, err
	}
	r := runner.New(l.client, l.queue, j, runner.Options{})
	defer r.Close()
	return l.judgeRest(ctx, ledger, r)
}

// judgeRest judges the statements and steps that the ledger does not have as submitted.
func (l *liveRun) judgeRest(ctx context.Context, g *ledger, r *runner.Runner) (Result, error) {
	skipped, divides := 0, l.live.ByPartition
	for _, it := range g.items {
		if g.submitted(it) {
			skipped++
		}
		divides = divides || g.begunSteps(it) != nil
	}
	if skipped > 0 && !l.waits {
		l.notices = append(l.notices, fmt.Sprintf("skipped %s that the journal %s has as submitted", count(skipped, "statement"), g.journal.Path))
	}
	l.own = g.own()
	l.submitted = func(_ *parser.File, st *parser.Statement) bool {
		return g.byStatement[st] != nil && g.submitted(g.byStatement[st])
	}
	if divides {
		l.divide = func(ctx context.Context, step *estimator.Step) (*parser.File, error) {
			return l.divideStep(ctx, g, r, step)
		}
	}
	result, err := l.judge(ctx)
	if err == nil {
		result.Report.Findings = g.foldSteps(result.Report.Findings)
	}
	return result, err
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// newLedger names each statement for the journal, and refuses one that was edited after it ran.
func (l *liveRun) newLedger(j *journal.Journal) (*ledger, error) {
	g := &ledger{journal: j, byStatement: map[*parser.Statement]*item{}, steps: map[*parser.Statement]string{}}
	for _, h := range l.histories {
		l.skip(h, "by the journal's baseline", func(in *input) bool { return in.path != "" && g.baselined(in.path) })
		var texts []*item
		past := schema.New()
		for _, in := range slices.Concat(h.dumps, h.files) {
			script := estimator.Replay(past, in.parsed, l.session())
			if !in.judged {
				continue
			}
			items := g.add(h, in, script)
			if in.path == "" {
				texts = append(texts, items...)
				continue
			}
			name, err := g.fileName(in.path, items, l.live.Baseline == NoBaseline)
			if err == nil {
				err = g.name(items, name, in)
			}
			if err != nil {
				return nil, err
			}
		}
		if texts != nil {
			if err := g.name(texts, g.textName(texts), texts[0].input); err != nil {
				return nil, err
			}
		}
	}
	return g, nil
}

// add returns the statements of a script that the journal records.
func (g *ledger) add(h *history, in *input, script *estimator.Script) (recorded []*item) {
	for _, step := range script.Steps {
		it := &item{history: h, input: in, step: step}
		g.items, g.byStatement[step.Statement] = append(g.items, it), it
		if !runner.KeepsInSession(step.Statement) {
			it.digest = runner.Digest(step.File, step.Statement, step.Session.Database)
			recorded = append(recorded, it)
		}
	}
	return recorded
}

func (g *ledger) name(items []*item, file string, in *input) error {
	for i, it := range items {
		it.key = journal.Key{File: file, Statement: i + 1}
	}
	for _, a := range g.journal.Attempts(file) {
		if !a.State.Binding() || a.Statement <= len(items) && items[a.Statement-1].matches(a) {
			continue
		}
		const cure = "Put it back, and make the change in a new file. If this is another --database or --var, give it a --journal of its own"
		switch {
		case len(in.parsed.Unfilled) > 0:
			name := in.parsed.Unfilled[0].Name
			return fmt.Errorf("%s has run, and cannot be checked against the journal while %s has no value; fill it with --var %s=VALUE", in.parsed.Name, name, name)
		case a.Statement > len(items):
			return fmt.Errorf("%s has lost a statement that has run, at line %d then. %s", in.parsed.Name, a.Line, cure)
		}
		return fmt.Errorf("%s is not the statement that ran in its place, at line %d then: it was edited after it ran. %s", items[a.Statement-1].place(), a.Line, cure)
	}
	return nil
}

// attempt returns what the journal has of a statement as it now reads, or of one of its steps.
func (g *ledger) attempt(it *item, step string) journal.Attempt {
	key := it.key
	key.Step = step
	a := g.journal.Attempt(key)
	if !it.counts() || a.State == "" || a.Digest != it.digest && !it.matches(a) {
		return journal.Attempt{Key: key}
	}
	return a
}

// begunSteps returns the steps of a statement that has begun to run by partition. It must then end that way.
func (g *ledger) begunSteps(it *item) []string {
	a := g.attempt(it, "")
	if a.State == journal.Split && slices.ContainsFunc(a.Steps, func(step string) bool {
		state := g.attempt(it, step).State
		return state != "" && state != journal.NotRun
	}) {
		return a.Steps
	}
	return nil
}

func (g *ledger) stepsLeft(it *item, steps []string) []string {
	return slices.DeleteFunc(slices.Clone(steps), func(step string) bool { return g.attempt(it, step).State.Binding() })
}

// submitted reports whether nothing of a statement is left to submit.
func (g *ledger) submitted(it *item) bool {
	if steps := g.begunSteps(it); steps != nil {
		return len(g.stepsLeft(it, steps)) == 0
	}
	return g.attempt(it, "").State.Binding()
}

// own lists what is in flight.
func (g *ledger) own() (own queue.Own) {
	for _, it := range g.items {
		for _, step := range append([]string{""}, g.begunSteps(it)...) {
			a := g.attempt(it, step)
			if !a.State.InFlight() {
				continue
			}
			for _, name := range a.Entries {
				if it.step.Statement.Cluster != "" {
					own.Entries = append(own.Entries, queue.OwnEntry{Name: name})
				}
				own.Entries = append(own.Entries, queue.OwnEntry{Database: it.step.Target.Database, Name: name})
			}
			for _, ids := range a.Mutations {
				for _, id := range ids {
					own.Mutations = append(own.Mutations, queue.OwnMutation{Table: it.step.Target, ID: id})
				}
			}
		}
	}
	return own
}

// task is what the runner needs of a statement, or of one of its steps.
func (g *ledger) task(it *item, step *estimator.Step) runner.Task {
	t := runner.Task{Step: step, Queue: queueStatement(step), Key: it.key, Digest: it.digest, Place: it.place()}
	t.Key.Step = g.steps[step.Statement]
	written := step.Written()
	t.Line, _ = written.File.Position(written.Statement.Span.Start)
	return t
}
