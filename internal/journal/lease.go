package journal

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"ddlgate/internal/cluster"
)

// No two runs can write the same row, whatever their clocks say, and a statement is sent only after its row is
// written. These times only decide when a silent run may be replaced, and each is measured on one machine.
const (
	heartbeat = 2 * time.Second
	// sendWithin is well below silence: by then the server has ended the session of a run that stalled just before it sent.
	sendWithin = 6 * time.Second
	silence    = 15 * time.Second
	// flushAfter is how long a record that is not urgent waits for others.
	flushAfter = time.Second
	// patience is how long a write is tried again, and grace how long once the run is interrupted.
	patience, grace = time.Minute, 3 * time.Second
)

// Lease says how to take a history that another run may hold.
type Lease struct {
	// Wait is how long to wait for a run that is alive.
	Wait time.Duration
	// Waiting and Warn, if set, get what is waited for, and what the user should know.
	Waiting, Warn func(string)
}

// tableStore holds a history for one run.
type tableStore struct {
	*table
	runner, holder string
	// ctx outlasts the run's by grace.
	ctx  context.Context
	stop context.CancelFunc
	done chan struct{}

	mu sync.Mutex
	// next is the number of the next row, and written when the last was.
	next    uint64
	written time.Time
	// waiting has the records that are yet to be written, since queued.
	waiting []record
	// lacksQuorum says that the last insert reached no other host.
	lacksQuorum bool
	queued      time.Time
	err         error
}

// takenError says that another run has written the history.
type takenError struct{ holder string }

func (e takenError) Error() string { return "another apply has taken it over: " + e.holder }

// OpenTable takes a history for this run, and reads it. It makes the table where that is missing.
// The error matches ErrNoTable if no host has the table, and the server or the user cannot make it.
func OpenTable(ctx context.Context, client *cluster.Client, l Location, lease Lease) (*Journal, error) {
	t, err := newTable(client, l)
	if err != nil {
		return nil, err
	}
	t.waiting = lease.Waiting
	machine, _ := os.Hostname()
	s := &tableStore{table: t, runner: rand.Text(), done: make(chan struct{})}
	s.holder = fmt.Sprintf("process %d on %s, started at %s", os.Getpid(), machine, time.Now().UTC().Format(time.DateTime+" UTC"))
	s.ctx, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	context.AfterFunc(ctx, func() { time.AfterFunc(grace, s.stop) })
	imported, err := s.take(ctx, lease)
	if err != nil {
		s.stop()
		t.session.Close()
		if errors.Is(err, ErrNoTable) {
			return nil, err
		}
		return nil, fmt.Errorf("cannot use the journal %s: %w", l.Table, err)
	}
	// Rows may have come out of order since the last look.
	var records []record
	if err = t.sync(ctx); err == nil {
		records, err = t.records(ctx, t.readOwn)
	}
	go s.beat()
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot read the journal %s: %w", l.Table, err), s.close())
	}
	j := t.journal(records, imported)
	j.store = s
	return j, nil
}

func (s *tableStore) take(ctx context.Context, lease Lease) (imported []string, err error) {
	if err := s.prepareSoon(ctx); err != nil {
		return nil, err
	}
	if s.replicated && s.copies < 2 && s.addCopy(ctx) && s.copies < 2 && lease.Warn != nil {
		lease.Warn(fmt.Sprintf("only %s has a running copy of the journal %s, since no other host could be given one; "+
			"run apply once through another host", s.session.Server().Name, s.Table))
	}
	if imported, err = s.chooseHistory(ctx, s.readOwn); err != nil {
		return nil, err
	}
	deadline := time.Now().Add(lease.Wait)
	for {
		last, err := s.awaitFree(ctx, deadline, lease.Waiting)
		if err != nil {
			return nil, err
		}
		s.next = last + 1
		err = s.write(row{kind: kindTake, scope: s.Scope.String()})
		if _, taken := errors.AsType[takenError](err); !taken {
			return imported, err
		}
	}
}

// awaitFree returns the number of the history's last row, once its run has left or has been silent for too long.
func (s *tableStore) awaitFree(ctx context.Context, deadline time.Time, waiting func(string)) (uint64, error) {
	var first, seen row
	var quiet time.Time
	for pause := 20 * time.Millisecond; ; pause = min(pause*3/2, 500*time.Millisecond) {
		rows, err := s.since(ctx, 0)
		if err != nil || len(rows) == 0 {
			return 0, err
		}
		last := rows[0]
		if first = cmp.Or(first, last); last != seen {
			seen, quiet = last, time.Now()
		}
		switch {
		case last.kind == kindLeave, time.Since(quiet) > silence:
			return last.number, nil
		case last != first && time.Since(quiet) < pause && time.Now().After(deadline):
			return 0, fmt.Errorf("another apply is using it: %s; wait for that with --wait, or run this again later", last.holder)
		case waiting != nil:
			waiting("waiting for another apply to end, or to stay silent: " + last.holder)
		}
		if err := sleep(ctx, pause); err != nil {
			return 0, err
		}
		if err := s.prepareSoon(ctx); err != nil {
			return 0, err
		}
	}
}

// prepareSoon bears with a replica that is just starting, or that has lost its Keeper session for a moment.
func (s *tableStore) prepareSoon(ctx context.Context) error {
	for began := time.Now(); ; {
		err := s.prepare(ctx)
		if !cluster.Interrupted(cluster.Code(err)) || time.Since(began) > silence || sleep(ctx, 100*time.Millisecond) != nil {
			return err
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// write returns once a row is the history's next, and safe. It tries again while the servers fail.
func (s *tableStore) write(r row) (err error) {
	r.runner, r.holder = s.runner, s.holder
	for began, again := time.Now(), false; ; again = true {
		var safe bool
		if safe, err = s.try(r, again); safe {
			s.written = time.Now()
			return nil
		}
		if _, taken := errors.AsType[takenError](err); taken || cluster.Forbidden(err) || time.Since(began) > patience {
			return cmp.Or(err, errors.New("the server drops its rows"))
		}
		if err != nil && sleep(s.ctx, 200*time.Millisecond) != nil {
			return err
		}
	}
}

// try inserts a row under the next number, and reads back whose that is.
func (s *tableStore) try(r row, again bool) (safe bool, err error) {
	if again {
		// The session may be on another server by now, and a copy may be down.
		s.ready = -1
		if err := s.prepare(s.ctx); err != nil {
			return false, err
		}
		if s.replicated && (s.copies < 2 || s.lacksQuorum) {
			s.addCopy(s.ctx)
		}
		// An earlier try may have arrived, but not on enough hosts. The row is then written once more.
		if ours, err := s.check(); err != nil {
			return false, err
		} else if ours {
			s.next++
		}
	}
	r.number = s.next
	err = s.insert(s.ctx, r)
	if s.lacksQuorum = cluster.LacksQuorum(err); err != nil {
		return false, err
	}
	ours, err := s.check()
	if err == nil && !ours {
		// The number is taken, by a row that has yet to be fetched or that was lost with its host.
		if err = s.sync(s.ctx); err == nil {
			_, err = s.check()
		}
	}
	if err == nil {
		s.next++
	}
	return ours && err == nil, err
}

// check reports whether the next number is this run's. It fails if any row from there on is another's.
func (s *tableStore) check() (ours bool, err error) {
	rows, err := s.since(s.ctx, s.next)
	if i := slices.IndexFunc(rows, func(r row) bool { return r.runner != s.runner }); i >= 0 {
		return false, takenError{rows[i].holder}
	}
	return len(rows) > 0, err
}

func (s *tableStore) append(records []record, urgent bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.waiting == nil {
		s.queued = time.Now()
	}
	s.waiting = append(s.waiting, records...)
	if urgent {
		s.flush(kindWrite)
	}
	return s.err
}

// flush writes the waiting records, even if there are none. After a failure nothing more is written.
func (s *tableStore) flush(kind string) {
	r := row{kind: kind, records: string(encode(s.waiting))}
	for _, waiting := range s.waiting {
		r.imported = cmp.Or(waiting.Imported, r.imported)
	}
	if s.err == nil {
		s.err, s.waiting = s.write(r), nil
	}
}

// beat writes what waits, and shows other runs that this one is alive.
func (s *tableStore) beat() {
	defer close(s.done)
	for sleep(s.ctx, flushAfter/4) == nil {
		s.mu.Lock()
		if s.waiting != nil && time.Since(s.queued) >= flushAfter || time.Since(s.written) >= heartbeat {
			s.flush(kindWrite)
		}
		s.mu.Unlock()
	}
}

func (*tableStore) sendWithin() time.Duration { return sendWithin }

func (s *tableStore) close() error {
	// A server that is out of reach must not hold up the report.
	defer time.AfterFunc(grace+sendWithin, s.stop).Stop()
	s.mu.Lock()
	s.flush(kindLeave)
	err := s.err
	s.err = errors.New("it is closed")
	s.mu.Unlock()
	s.stop()
	<-s.done
	s.session.Close()
	return err
}
