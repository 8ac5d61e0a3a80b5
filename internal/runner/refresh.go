package runner

import (
	"context"
	"fmt"
	"slices"

	"ddlgate/internal/cluster"
	"ddlgate/rules"
)

// A refresh fills a copy of its target, and then swaps that in. An ALTER that comes in between is undone by the swap.

// awaitRefreshes waits for the end of those that are under way.
func (e *execution) awaitRefreshes(ctx context.Context) error {
	view := e.Step.RacingRefresh()
	var awaited []cluster.Refresh
	return e.watch(ctx, func() (bool, error) {
		running, err := cluster.Refreshes(ctx, e.each, e.runsOn(), view.Name)
		if err != nil {
			return false, err
		}
		if awaited == nil {
			awaited = running
		}
		at := slices.IndexFunc(running, func(r cluster.Refresh) bool { return slices.Contains(awaited, r) })
		if at >= 0 {
			e.wait(0, 0, "waiting for the refresh of %s on %s", view.Name, running[at].Host.Address())
		}
		return at < 0, nil
	})
}

// evadeRefresh lets a running refresh end, and then notes the target as each host has it.
func (e *execution) evadeRefresh(ctx context.Context) error {
	if e.Step.RacingRefresh() == nil {
		return nil
	}
	if err := e.retry(ctx, func() error { return e.findDeliveries(ctx) }); err != nil {
		return err
	}
	if err := e.awaitRefreshes(ctx); err != nil {
		return err
	}
	return e.read(ctx, func() (err error) { e.unaltered, err = e.catalogues(ctx, e.runsOn(), e.Step.Target); return err })
}

// checkRefreshed fails the statement if a host has another table under the target's name, with the old definition.
func (e *execution) checkRefreshed(ctx context.Context) error {
	view := e.Step.RacingRefresh()
	if view == nil {
		return nil
	}
	var now []cluster.Catalogue
	if err := e.awaitRefreshes(ctx); err != nil {
		return err
	}
	if err := e.watch(ctx, func() (_ bool, err error) { now, err = e.catalogues(ctx, e.runsOn(), e.Step.Target); return true, err }); err != nil {
		return err
	}
	var undone, kept []string
	for _, host := range now {
		swapped := func(before cluster.Catalogue) bool {
			old, next := before.Table(e.Step.Target), host.Table(e.Step.Target)
			return before.Host == host.Host && old != nil && next != nil && old.UUID != next.UUID && old.SQL == next.SQL
		}
		if slices.ContainsFunc(e.unaltered, swapped) {
			undone = append(undone, host.Host.Address())
		} else {
			kept = append(kept, host.Host.Address())
		}
	}
	if undone == nil {
		return nil
	}
	e.attempt.Succeeded, e.attempt.Partial, e.attempt.Marks = kept, kept != nil, nil
	return e.fail(&halt{
		message: fmt.Sprintf("a refresh of %s began before the statement, and has put back the old definition of %s on %s", view.Name, e.Step.Target, some(undone)),
		advice: []rules.Advice{{
			Text: "Stop the view on each host, and run the same command again. SYSTEM START VIEW then lets it go on.", SQL: "SYSTEM STOP VIEW " + view.Name.SQL() + ";",
		}},
	})
}
