package runner

import (
	"cmp"
	"context"
	"time"

	"ddlgate/internal/classify"
	"ddlgate/internal/journal"
)

// definitionLag is how long a host that has run a statement may take to show its definition.
const definitionLag = 5 * time.Second

// awaitEffect waits until every host shows what the statement was to do. That they all report success proves nothing alone.
func (e *execution) awaitEffect(ctx context.Context) error {
	if e.resumed && (e.attempt.State == journal.Killed || e.attempt.Code != 0) {
		if undone, err := e.wasUndone(ctx); undone || err != nil {
			return cmp.Or[error](err, errNotRun)
		}
	}
	if err := e.checkRefreshed(ctx); err != nil {
		return err
	}
	want := e.expectation()
	var lacking []string
	look := func() (_ bool, err error) {
		lacking, err = e.hostsLacking(ctx, want)
		return true, err
	}
	if err := e.watch(ctx, look); err != nil {
		return err
	}
	var replicas []replica
	if classify.ChangesTable(e.st) && !e.session.isTemporary(e.st) {
		var err error
		if replicas, err = e.findReplicas(ctx); err != nil {
			return err
		}
	}
	e.shared = nil
	// A replica that shows a changed definition has taken the ALTER, and its replication queue need not be read.
	if replicas != nil && (lacking != nil || !want.conclusive || len(replicas) > len(e.runsOn())) {
		if err := e.awaitReplication(ctx, replicas, taskTypes(e.st)); err != nil {
			return err
		}
	}
	if lacking != nil {
		began := time.Now()
		err := e.watch(ctx, func() (bool, error) {
			_, err := look()
			return lacking == nil || time.Since(began) > definitionLag, err
		})
		if lacking != nil || err != nil {
			return cmp.Or[error](err, e.doubt("the statement was reported as done, but its effect does not show: %s", some(lacking)))
		}
	}
	if e.attempt.Marks != nil {
		if err := e.awaitMutations(ctx, replicas); err != nil {
			return err
		}
	}
	if err := e.awaitUnlisted(ctx, replicas); err != nil {
		return err
	}
	if err := e.checkAttached(ctx, replicas); err != nil {
		return err
	}
	e.noteReached(ctx, replicas)
	return e.record(journal.Done)
}

// noteReached records the other replicas that a statement without ON CLUSTER has changed.
// One that does not answer now is left out, and a later run through it is refused.
func (e *execution) noteReached(ctx context.Context, replicas []replica) {
	if !e.attempt.Local || len(replicas) < 2 || !classify.OncePerShard(e.st) || classify.SetsOwnSettings(e.st) {
		return
	}
	for _, peer := range e.client.Instances(ctx, hostsOf(replicas[1:])) {
		for _, instance := range peer.Items {
			e.attempt.Reached = append(e.attempt.Reached, instance.ID)
		}
	}
}
