package gate

import (
	"slices"

	"ddlgate/estimator"
	"ddlgate/internal/input"
	"ddlgate/internal/runner"
	"ddlgate/internal/secret"
	"ddlgate/reports"
)

// secrets hides what leaves the pipeline other than in a written report: errors, events, and each statement's result.
type secrets struct {
	secret.Known
	// running is the statement that events are about. It is nil between statements.
	running *estimator.Step
}

func secretsOf(folders []*input.Folder) *secrets {
	s := &secrets{}
	for _, folder := range folders {
		all := folder.All()
		s.Files = slices.Grow(s.Files, len(all))
		for _, file := range all {
			s.Files = append(s.Files, file.Parsed)
		}
	}
	return s
}

// about narrows them to one statement, whose own passwords a server may quote.
func (s *secrets) about(step *estimator.Step) secret.Known {
	if step == nil {
		return s.Known
	}
	known := secret.Of(step.Written().File)
	known.SQL = step.Statement.SQL
	return known
}

// hideRun leaves the advice to the report: to blank every quote of an argument would spoil its SQL.
func (s *secrets) hideRun(step *estimator.Step, run *reports.Run) *reports.Run {
	hidden := secret.Without(s.about(step), run)
	if run != nil {
		hidden.Advice = run.Advice
	}
	return hidden
}

// hideEvents returns the execution with its events hidden.
func (s *secrets) hideEvents(x *Execution) *Execution {
	if x == nil || x.Events == nil {
		return x
	}
	own := *x
	own.Events = func(e runner.Event) {
		e.Text = s.about(s.running).Hide(e.Text)
		x.Events(e)
	}
	return &own
}
