package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"ddlgate/estimator"
	"ddlgate/internal/amount"
	"ddlgate/internal/cluster"
	"ddlgate/internal/journal"
	"ddlgate/parser"
	"ddlgate/reports"
	"ddlgate/rules"
)

// The DROP of the old table is where a bad copy becomes a loss. No reading of the SQL finds every way in which a copy falls short, but a count does.

// checkCopied keeps back the DROP of a table while the copy that should have all its rows has fewer.
// The journal keeps the copy's name, since a later run no longer has the statement that filled it.
func (e *execution) checkCopied(ctx context.Context) error {
	if e.st.Kind != parser.DropTable {
		return nil
	}
	c := e.dueCopy()
	if c.Table == "" {
		return nil
	}
	h, err := e.judgeCopy(ctx, &c)
	if err != nil {
		return err
	} else if h == nil {
		e.attempt.Copy = journal.Copy{Of: c.Of}
		return nil
	}
	e.attempt = e.newAttempt(journal.NotRun)
	e.attempt.Copy = c
	return e.stop(journal.NotRun, h)
}

// dueCopy returns the copy of the table that the statement drops, which has no name if there is none.
func (e *execution) dueCopy() (noted journal.Copy) {
	for _, a := range e.journal.Attempts(e.Key.File) {
		switch dropped := a.Copy.Table == ""; {
		case a.Copy.Of != e.Step.Target.String():
		case dropped && a.State == journal.Done, !dropped && !noted.Late:
			noted = a.Copy
		}
	}
	if noted.Late {
		return noted
	}
	return cmp.Or(e.Copy, noted)
}

func (e *execution) judgeCopy(ctx context.Context, c *journal.Copy) (*halt, error) {
	if e.AcceptsLoss {
		return nil, nil
	}
	heir := parser.Name{Database: c.Database, Table: c.Table}
	var kept, had uint64
	if err := e.retry(ctx, func() (err error) {
		if kept, had, err = e.countBoth(ctx, heir); err == nil && !c.Late {
			c.Late, err = e.gainedRows(ctx)
		}
		return err
	}); err != nil {
		return nil, err
	}
	h := &halt{outcome: reports.NotSubmitted}
	switch {
	// New inserts make up the count of a copy that already has the table's name.
	case c.Late:
		h.message = fmt.Sprintf("rows have reached %s since its copy began, so %s may lack them", e.Step.Target, heir)
		h.advice = []rules.Advice{{Text: "Find them by their keys, and copy them. No count can tell when that is done, so then run the same command with --allow data-loss."}}
	case kept < had:
		h.message = fmt.Sprintf("%s has %s, but its copy %s has only %s", e.Step.Target, amount.Of(int(had), "row"), heir, amount.Of(int(kept), "row"))
		h.advice = []rules.Advice{{Text: "Rows may have arrived after the copy began, or expired in it. Copy those that it lacks, and run the same command again. " +
			"If they are not wanted, pass --allow data-loss."}}
	default:
		return nil, nil
	}
	return h, nil
}

// countBoth looks closer only where the plain counts speak against the copy. It counts that first, since rows go on expiring.
func (e *execution) countBoth(ctx context.Context, heir parser.Name) (kept, had uint64, err error) {
	hosts, err := e.hostsToCount(ctx)
	if err != nil {
		return 0, 0, err
	}
	for _, closer := range []bool{false, true} {
		if kept, err = e.countRows(ctx, hosts, heir, closer); err == nil {
			had, err = e.countRows(ctx, hosts, e.Step.Target, closer)
		}
		if err != nil || kept >= had {
			break
		}
	}
	return kept, had, err
}

func (e *execution) hostsToCount(ctx context.Context) ([]cluster.Host, error) {
	if name, _ := e.client.Server.Expand(e.Step.Session.EachHost); name != "" {
		hosts, err := e.hostsOfCluster(ctx, name)
		return e.unskipped(hosts), err
	}
	if err := e.findDeliveries(ctx); err != nil {
		return nil, err
	}
	return e.runsOn(), nil
}

// countRows adds up the shards, each by its fullest replica. A closer count waits for the replicas, and leaves out what has expired or would merge away.
func (e *execution) countRows(ctx context.Context, hosts []cluster.Host, name parser.Name, closer bool) (total uint64, err error) {
	all, err := e.catalogues(ctx, hosts, name)
	all = slices.DeleteFunc(all, func(host cluster.Catalogue) bool { return host.Table(name) == nil })
	if err != nil || len(all) == 0 {
		return 0, err
	}
	hosts = nil
	for _, host := range all {
		hosts = append(hosts, host.Host)
	}
	replicas, err := e.replicasOf(ctx, name, hosts)
	read := cluster.Read{Columns: "count() AS total", From: name.SQL(), Timeout: time.Hour}
	if closer && err == nil {
		read.Where, read.Settings = estimator.Unexpired(parsed(all[0].Table(name))), map[string]string{"final": "1"}
		err = e.awaitLog(ctx, name, replicas, arrivingTasks)
	}
	if err != nil {
		return 0, err
	}
	fullest := map[string]uint64{}
	for i, result := range e.each(ctx, hostsOf(replicas), read) {
		if result.Err != nil {
			return 0, result.Err
		}
		for _, row := range result.Rows {
			fullest[replicas[i].shard] = max(fullest[replicas[i].shard], row.Uint("total"))
		}
	}
	for _, rows := range fullest {
		total += rows
	}
	return total, nil
}
