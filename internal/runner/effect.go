package runner

import (
	"context"
	"time"

	"ddlgate/internal/classify"
	"ddlgate/internal/journal"
)

// definitionLag is how long a host that has run a statement may take to show its definition.
const definitionLag = 5 * time.Second

// awaitEffect waits until every host shows what the statement was to do. That they all report success proves nothing alone.
func (e *execution) awaitEffect(ctx context.Context) error {
	if err := e.checkRefreshed(ctx); err != nil {
		return err
	}
	want := e.expectation()
	var lacking []string
	if err := e.watch(ctx, func() (_ bool, err error) { lacking, err = e.hostsLacking(ctx, want); return true, err }); err != nil {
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
	if err := e.checkUndone(ctx); err != nil {
		return err
	}
	if lacking != nil {
		if err := e.awaitDefinitions(ctx, want); err != nil {
			return err
		}
	}
	if e.attempt.Marks != nil {
		if err := e.awaitMutations(ctx, replicas); err != nil {
			return err
		}
	}
	if err := e.checkRestated(ctx); err != nil {
		return err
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

// awaitDefinitions gives the hosts a moment more to show the statement's definition.
func (e *execution) awaitDefinitions(ctx context.Context, want expectation) error {
	var lacking []string
	began := time.Now()
	err := e.watch(ctx, func() (_ bool, err error) {
		lacking, err = e.hostsLacking(ctx, want)
		return lacking == nil || e.attempt.State == journal.Killed || time.Since(began) > definitionLag, err
	})
	switch {
	case lacking == nil || err != nil:
		return err
	case e.resumed && e.attempt.Unaltered != journal.Shape{} && (e.attempt.Mutations != nil || e.attempt.Partial):
		return e.givenUp(ctx, e.runsOn(), "was followed by a change of the definition")
	}
	return e.doubt("the statement was reported as done, but its effect does not show: %s", some(lacking))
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
