package pending

import (
	"fmt"
	"slices"

	"ddlgate/estimator"
	"ddlgate/internal/distinct"
	"ddlgate/internal/input"
	"ddlgate/internal/journal"
	"ddlgate/internal/queue"
)

// Statement is a statement as it was written.
type Statement struct {
	Folder *input.Folder
	File   *input.File
	// Step is replayed on the schema that the files give, without a server.
	Step *estimator.Step
	// Index is its place in Work.Statements.
	Index int
	// Key is zero for SET and USE, which run again in every session.
	Key    journal.Key
	Digest string
	// Unrecorded says that its file came before all that the journal knew, and that no baseline explains that.
	Unrecorded bool

	journal *journal.Journal
	// siblings has all that are recorded under its file's name.
	siblings []*Statement
}

// Recorded reports whether the journal records such a statement.
func (s *Statement) Recorded() bool { return s.Key.Statement > 0 }

// Line returns the one on which it starts.
func (s *Statement) Line() int {
	line, _ := s.Step.File.Position(s.Step.Statement.Span.Start)
	return line
}

// Place returns its file and line.
func (s *Statement) Place() string { return fmt.Sprintf("%s:%d", s.Step.File.Name, s.Line()) }

func (s *Statement) matches(a journal.Attempt) bool {
	return a.Digest == s.Digest || slices.Contains(s.digests(), a.Digest)
}

func (s *Statement) digests() []string {
	return journal.Digests(s.Step.File, s.Step.Statement, s.Step.Session.Database)
}

// Edited returns the attempts at an earlier text of the statement, or at its steps, that failed after they had written something.
func (s *Statement) Edited() (attempts []journal.Attempt) {
	whole := s.journal.Attempt(s.Key)
	if whole.State == "" || !s.Recorded() || s.matches(whole) {
		return nil
	}
	for _, step := range append([]string{""}, whole.Steps...) {
		if a := s.journal.Attempt(journal.Key{File: s.Key.File, Statement: s.Key.Statement, Step: step}); a.MayHaveLeftWork() {
			attempts = append(attempts, a)
		}
	}
	return attempts
}

// Attempt returns what the journal has of the statement as it now reads, or of one of its steps.
func (s *Statement) Attempt(step string) journal.Attempt {
	key := s.Key
	key.Step = step
	if a := s.journal.Attempt(key); s.Recorded() && a.State != "" && s.matches(a) {
		return a
	}
	return journal.Attempt{Key: key}
}

// Record writes the state of the statement as a whole, with the steps that it is split into.
func (s *Statement) Record(state journal.State, steps []string) error {
	return s.journal.Record(journal.Attempt{Key: s.Key, State: state, Digest: s.Digest, Line: s.Line(), Among: s.Among(), Steps: steps})
}

// BegunSteps returns the steps of a statement that has begun to run by partition. It must then end that way.
func (s *Statement) BegunSteps() []string {
	a := s.Attempt("")
	if a.State == journal.Split && slices.ContainsFunc(a.Steps, func(step string) bool {
		state := s.Attempt(step).State
		return state != "" && state != journal.NotRun
	}) {
		return a.Steps
	}
	return nil
}

// StepsLeft returns those of the steps that have yet to be submitted.
func (s *Statement) StepsLeft(steps []string) []string {
	return slices.DeleteFunc(slices.Clone(steps), func(step string) bool { return s.Attempt(step).State.Binding() })
}

// Submitted reports whether nothing of a statement is left to submit.
func (s *Statement) Submitted() bool {
	if steps := s.BegunSteps(); steps != nil {
		return len(s.StepsLeft(steps)) == 0
	}
	return s.Attempt("").State.Binding()
}

// Unfinished reports whether an earlier run has changed something by the statement, or may be at it, and did not see it to its end.
func (s *Statement) Unfinished() bool {
	whole := s.Attempt("")
	records := []journal.Attempt{whole}
	for _, step := range whole.Steps {
		records = append(records, s.Attempt(step))
	}
	return !finished(records) && halfRun(records)
}

// Owed lists the hosts that were left out of the statement, or of one of its steps, and have not been seen to run it.
func (s *Statement) Owed() (hosts []string) {
	for _, step := range append([]string{""}, s.Attempt("").Steps...) {
		hosts = append(hosts, s.Attempt(step).Owed...)
	}
	return distinct.Of(hosts)
}

// InFlight lists the entries and mutations of what has been submitted, which neither block the run nor count as a backlog.
func (w *Work) InFlight() (own queue.Own) {
	for _, s := range w.Statements {
		for _, step := range append([]string{""}, s.BegunSteps()...) {
			a := s.Attempt(step)
			if !a.State.InFlight() {
				continue
			}
			for _, name := range a.Entries {
				if s.Step.Statement.Cluster != "" {
					own.Entries = append(own.Entries, queue.OwnEntry{Name: name})
				}
				own.Entries = append(own.Entries, queue.OwnEntry{Database: s.Step.Target.Database, Name: name})
			}
			for _, ids := range a.Mutations {
				for _, id := range ids {
					own.Mutations = append(own.Mutations, queue.OwnMutation{Table: s.Step.Target, ID: id})
				}
			}
		}
	}
	return own
}
