package gate

import (
	"context"
	"slices"

	"ddlgate/estimator"
	"ddlgate/internal/classify"
	"ddlgate/internal/cluster"
	"ddlgate/internal/distinct"
	"ddlgate/internal/inspect"
	"ddlgate/internal/queue"
	"ddlgate/parser"
	"ddlgate/reports"
)

// question is a read of the queue that is under way, with any waiting that it leads to.
type question struct {
	stop   context.CancelFunc
	done   chan struct{}
	answer queue.Verdict
	waited bool
	err    error
}

// askQueue starts to read the queue. Only a command that runs the statements waits out a busy one.
func askQueue(ctx context.Context, c command, reader *queue.Reader, steps []*estimator.Step, own queue.Own) *question {
	request := queue.Request{Own: own}
	for _, step := range steps {
		request.Statements = append(request.Statements, queueStatement(step))
	}
	request.Statements = distinct.Of(request.Statements)
	tell := c.live.Waiting
	if c.execution != nil && c.execution.Events != nil {
		tell = c.execution.Events.Queue
	}
	ctx, stop := context.WithCancel(ctx)
	q := &question{stop: stop, done: make(chan struct{})}
	go func() {
		defer close(q.done)
		var last queue.Verdict
		patience := queue.Patience{Limit: c.live.Wait, Busy: c.execution != nil, Mutations: true, Progress: func(v queue.Verdict) {
			if last, q.waited = v, true; tell != nil {
				tell(v)
			}
		}}
		q.answer, q.err = queue.Wait(ctx, patience, func(ctx context.Context) queue.Verdict { return reader.Check(ctx, request) })
		if q.err != nil && q.waited && last.Refuses() && last.Queue.State == reports.QueueBlocked {
			// The wait was cut short. Its last verdict has the cause and the cure.
			q.answer, q.waited, q.err = last, false, nil
		}
	}()
	return q
}

// verdict waits for the answer, and reports whether the queue had to move first.
func (q *question) verdict() (v queue.Verdict, waited bool, err error) {
	<-q.done
	return q.answer, q.waited, q.err
}

func (q *question) cancel() {
	if q != nil {
		q.stop()
		<-q.done
	}
}

// noticeMissingQueue says that ON CLUSTER cannot work, since no verdict on the queue does.
func noticeMissingQueue(view *inspect.View, q *reports.Queue, self cluster.Host) {
	needsQueue := func(step *estimator.Step) bool {
		return step.Route().Log == classify.ClusterQueue && (step.Facts == nil || step.Facts.ClusterFault == "")
	}
	if q.State == reports.QueueNotApplicable && slices.ContainsFunc(view.Steps, needsQueue) {
		view.Notice("%s has no DDL queue, so it cannot run the statements that have ON CLUSTER", self.Address())
	}
}

// queueStatement is what the queue's verdict needs to know of a step.
func queueStatement(step *estimator.Step) queue.Statement {
	var st queue.Statement
	if step.Route().Log == classify.ClusterQueue {
		st.Cluster = step.Statement.Cluster
	}
	switch step.Statement.Kind {
	case parser.AlterTable, parser.CreateIndex, parser.DropIndex, parser.Delete, parser.Update, parser.Optimize, parser.Truncate:
		st.Table = step.Target
	case parser.CreateTable, parser.CreateView, parser.CreateMaterializedView, parser.CreateDictionary, parser.DropTable, parser.DropView,
		parser.DropDictionary, parser.RenameTable, parser.Exchange, parser.Attach, parser.Detach, parser.Undrop:
		// These wait for no other replica, so only the database's own log matters.
		st.Table.Database = step.Target.Database
	}
	return st
}
