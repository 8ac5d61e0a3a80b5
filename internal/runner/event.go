package runner

import (
	"fmt"
	"time"

	"ddlgate/internal/journal"
	"ddlgate/internal/queue"
	"ddlgate/reports"
)

// EventKind says what an Event tells.
type EventKind int

// The kinds of event.
const (
	// Started begins a statement, whose label is the Text.
	Started EventKind = iota
	// Reached gives the State that the statement has come to.
	Reached
	// Noted has a Text that is worth keeping.
	Noted
	// Waiting has a Text that says what is awaited, with Done of Total where that can be measured. It repeats.
	Waiting
	// Ended gives the statement's Outcome.
	Ended
	// Idle says that nothing is awaited any longer.
	Idle
)

// Event is a step in a run's progress. Its text is not masked.
type Event struct {
	Kind        EventKind
	Text        string
	Done, Total int64
	State       journal.State
	Outcome     reports.Outcome
	// Took is how long a statement of a batch had run before it was said to have Started.
	Took time.Duration
}

// Events receives them as they happen. It may be nil.
type Events func(Event)

// Emit passes an event on.
func (e Events) Emit(event Event) {
	if e != nil {
		e(event)
	}
}

// Queue says that a verdict is waited out.
func (e Events) Queue(v queue.Verdict) {
	switch q := v.Queue; {
	case q.State == reports.QueueBusy, v.Refuses():
		e.Emit(Event{Kind: Waiting, Text: "waiting: " + v.Headline()})
	case len(q.Mutations) > 0:
		m := q.Mutations[0]
		e.Emit(Event{Kind: Waiting, Text: fmt.Sprintf("waiting for the mutation %s of %s.%s", m.ID, m.Database, m.Table)})
	}
}
