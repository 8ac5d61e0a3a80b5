package health

import (
	"context"
	"slices"
	"time"

	"ddlgate/internal/cluster"
)

// An insert that a Distributed table has yet to send fails for ever once its column or table is gone, and later ones wait behind it.

const (
	// strandedFor is how long such files must stay without one being sent. A swap takes a name away only for a moment.
	strandedFor = 5 * time.Second
	sendPoll    = 150 * time.Millisecond
)

// Sender is one Distributed table's queue for one shard.
type Sender struct {
	Host string
	cluster.Unsent
}

// Stranded watches each suspect queue that has files, until it sends one or the time is up.
func Stranded(ctx context.Context, client *cluster.Client, hosts []cluster.Host, suspect func(cluster.Unsent) bool) (still []Sender, err error) {
	for began := time.Now(); ctx.Err() == nil; time.Sleep(sendPoll) {
		var now []Sender
		for _, answer := range client.UnsentInserts(ctx, hosts) {
			if answer.Err != nil {
				err = answer.Err
			}
			for _, u := range answer.Items {
				host := answer.Host.Address()
				unmoved := func(earlier Sender) bool {
					return earlier.Host == host && earlier.Path == u.Path && u.Files >= earlier.Files
				}
				if u.Files > 0 && (still == nil && suspect(u) || slices.ContainsFunc(still, unmoved)) {
					now = append(now, Sender{host, u})
				}
			}
		}
		if still = now; still == nil || time.Since(began) > strandedFor {
			return slices.DeleteFunc(still, func(s Sender) bool { return !s.Stranded() }), err
		}
	}
	return nil, context.Cause(ctx)
}
