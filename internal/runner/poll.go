package runner

import (
	"cmp"
	"context"
	"errors"
	"time"

	"ddlgate/internal/cluster"
)

// final marks an error that waiting would not mend.
type final struct{ error }

// poll looks until it is satisfied: often at first, and never so often that the wait grows
// by more than a tenth. It bears with errors for a while, since servers come back.
func (r *Runner) poll(ctx context.Context, look func() (done bool, err error)) error {
	began := time.Now()
	var failing time.Time
	for {
		done, err := look()
		if f, ok := errors.AsType[final](err); ok {
			return f.error
		}
		_, halted := errors.AsType[*halt](err)
		pause := min(max(time.Since(began)/10, 2*time.Millisecond), time.Second)
		switch {
		case err == nil && done, halted:
			return err
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case cluster.Denied(err), errors.Is(err, cluster.ErrOtherServer):
			return err
		case err == nil:
			failing = time.Time{}
		case failing.IsZero():
			failing = time.Now()
		case time.Since(failing) > cmp.Or(r.Options.Patience, time.Minute):
			return err
		default:
			r.Options.Events.Emit(Event{Kind: Waiting, Text: "trying again: " + err.Error()})
			pause = max(pause, 100*time.Millisecond)
		}
		if len(r.session.temporaries) > 0 {
			r.session.KeepAlive(ctx)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// read repeats a read until it is answered.
func (r *Runner) read(ctx context.Context, try func() error) error {
	return r.poll(ctx, func() (bool, error) { return true, try() })
}

// retry repeats what is safe to repeat while the connection fails. A refusal by the server ends it.
func (r *Runner) retry(ctx context.Context, try func() error) error {
	return r.read(ctx, func() error {
		err := try()
		if cluster.Code(err) != 0 {
			return final{err}
		}
		return err
	})
}

// lookAround is how often a long wait checks the cluster's hosts and the queue.
const lookAround = 5 * time.Second

// watch is poll for a wait that may be long. A host that is down is awaited for as long
// as it takes, and a change in the cluster's hosts ends the wait.
func (e *execution) watch(ctx context.Context, look func() (done bool, err error)) error {
	checked := time.Now()
	return e.poll(ctx, func() (bool, error) {
		if e.st.Cluster != "" && time.Since(checked) > lookAround {
			if _, err := e.hostsOfCluster(ctx, e.clusterName()); err != nil {
				return false, err
			}
			checked = time.Now()
		}
		done, err := look()
		if down, ok := errors.AsType[*cluster.Error](err); ok && cluster.Down(err) {
			e.wait(0, 0, "waiting for %s, which does not answer; --skip-host leaves it out", down.Host)
			return false, nil
		}
		return done, err
	})
}
