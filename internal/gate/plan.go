package gate

import (
	"context"
	"fmt"
	"slices"
	"time"

	"ddlgate/estimator"
	"ddlgate/internal/cluster"
	"ddlgate/internal/queue"
	"ddlgate/parser"
	"ddlgate/reports"
	"ddlgate/rules"
)

// Live says which server to judge against, and how.
type Live struct {
	Connection cluster.Options
	Queue      queue.Options
	// Wait is how long to wait for a blocked queue, or for a table's unfinished mutations.
	Wait time.Duration
	// Waiting, if set, gets each verdict that is waited out.
	Waiting func(queue.Verdict)

	Limits rules.Limits
	Probes cluster.ProbeLimits
	// Baseline is a file that counts as applied, with those before it.
	Baseline string
	// HistoryTable names a migration tool's table, with or without its database, where that is not the tool's default.
	HistoryTable string
	// Journal is the path of apply's journal. With none, nothing counts as submitted, and nothing is recorded.
	Journal string
	// ByPartition runs table-wide work one partition at a time.
	ByPartition bool
}

// Plan judges what is pending against a live server. It only reads.
func Plan(ctx context.Context, o *Options, live *Live) (Result, error) {
	l, err := newLiveRun(o, live)
	if err != nil {
		return Result{}, err
	}
	if err := l.connect(ctx); err != nil {
		return Result{}, err
	}
	defer l.close()
	if err := l.findPending(ctx); err != nil {
		return Result{}, err
	}
	return l.judgeBeyondJournal(ctx)
}

// liveRun is the part of the pipeline that plan, apply and client share:
// newLiveRun, connect or attach, findPending, any hooks, and judge.
type liveRun struct {
	options *Options
	live    *Live
	// histories holds the input. After findPending, a file is judged only if it is pending.
	histories []*history

	client *cluster.Client
	queue  *queue.Reader
	// trackers names, for each history that another tool tracks, that tool and its table.
	trackers map[*history]string
	// toolTables are those that the folders' tools make for themselves before they run a file.
	toolTables []string
	// notices say what findPending skipped. They go into the report.
	notices []string
	// unchecked says what findPending could not read. The run is then not approved.
	unchecked []string
	// applied holds the statements that another tool has run, in files that it has not finished.
	applied map[*parser.Statement]bool
	// unreported holds those that it has yet to run, and that --since or the config leaves out: they are only replayed.
	unreported map[*parser.Statement]bool

	// waits says that the caller runs each statement to its end before the next, and waits out a busy queue.
	waits bool
	// own is what the caller has submitted itself: it neither blocks nor counts as a backlog.
	own queue.Own
	// submitted, if set, leaves statements out: they are neither replayed nor judged. SET and USE always stay.
	submitted func(*parser.File, *parser.Statement) bool
	// divide, if set, may return the statements that run in a step's place, or nil to keep it.
	// The step has its Facts, but no estimate. Each new step has it as Replaces, and takes its ignore comments.
	divide func(context.Context, *estimator.Step) (*parser.File, error)
}

// newLiveRun reads the input, so that a mistake in it needs no server.
func newLiveRun(o *Options, live *Live) (*liveRun, error) {
	if err := live.Queue.Validate(); err != nil {
		return nil, err
	}
	histories, err := load(o)
	return &liveRun{
		options: o, live: live, histories: histories,
		trackers: map[*history]string{}, applied: map[*parser.Statement]bool{}, unreported: map[*parser.Statement]bool{},
	}, err
}

// connect opens a client of the run's own, which close ends.
func (l *liveRun) connect(ctx context.Context) error {
	client, err := cluster.Connect(ctx, l.live.Connection)
	if err != nil {
		return err
	}
	if err = l.attach(client); err != nil {
		client.Close()
	}
	return err
}

// attach uses the caller's client. The caller closes l.queue.
func (l *liveRun) attach(client *cluster.Client) (err error) {
	l.client = client
	l.queue, err = queue.Open(client, l.live.Queue)
	return err
}

func (l *liveRun) close() {
	l.queue.Close()
	l.client.Close()
}

// judge sizes and judges the pending statements, and asks for the queue's verdict on them.
// The report lists them in the order in which they are to run.
func (l *liveRun) judge(ctx context.Context) (Result, error) {
	if err := l.refuseUnfilled(); err != nil {
		return Result{}, err
	}
	s, err := l.survey(ctx)
	if err != nil {
		return Result{}, err
	}
	verdict, waited, err := l.measureAndAsk(ctx, s)
	if err == nil && waited {
		// What ran in the meantime may have changed anything.
		if s, err = l.survey(ctx); err == nil {
			err = s.measure(ctx)
		}
	}
	if err != nil {
		return Result{}, err
	}
	s.noticeReplays()
	s.noticeMissingQueue(verdict.Queue)
	result := Result{Report: &reports.Report{Queue: verdict.Queue, Notices: s.notices}}
	for _, h := range l.histories {
		findings := rules.Check(nil, s.scripts[h], l.rules(h))
		result.add(l.options, h, judgement{scripts: s.scripts[h], findings: findings, notices: h.unreadDumps()})
	}
	result.conclude(verdict, s.unchecked)
	return result, nil
}

func (l *liveRun) rules(h *history) rules.Config {
	config := h.rules(l.options)
	config.Live, config.OneRun, config.Waits, config.Limits = true, true, l.waits, l.live.Limits
	if version, err := rules.ParseVersion(l.client.Server.Version); err == nil {
		config.Server = version
	}
	return config
}

// measureAndAsk reads the parts while it waits for the verdict.
func (l *liveRun) measureAndAsk(ctx context.Context, s *survey) (verdict queue.Verdict, waited bool, err error) {
	request := queue.Request{Own: l.own}
	for _, step := range s.steps {
		if st := queueStatement(step); !slices.Contains(request.Statements, st) {
			request.Statements = append(request.Statements, st)
		}
	}
	measured := make(chan error, 1)
	go func() { measured <- s.measure(ctx) }()
	var last queue.Verdict
	patience := queue.Patience{Limit: l.live.Wait, Busy: l.waits, Mutations: true, Progress: func(v queue.Verdict) {
		if last, waited = v, true; l.live.Waiting != nil {
			l.live.Waiting(v)
		}
	}}
	verdict, err = queue.Wait(ctx, patience, func(ctx context.Context) queue.Verdict { return l.queue.Check(ctx, request) })
	switch failed := <-measured; {
	case err == nil:
		err = failed
	case failed == nil && waited && last.Refuses() && last.Queue.State == reports.QueueBlocked:
		// The wait was cut short. Its last verdict has the cause and the cure.
		return last, false, nil
	}
	return verdict, waited, err
}

// noticeMissingQueue says that ON CLUSTER cannot work, since no verdict on the queue does.
func (s *survey) noticeMissingQueue(q *reports.Queue) {
	needsQueue := func(step *estimator.Step) bool {
		return step.Statement.Cluster != "" && !step.InReplicatedDatabase() && (step.Facts == nil || step.Facts.ClusterFault == "")
	}
	if q.State == reports.QueueNotApplicable && slices.ContainsFunc(s.steps, needsQueue) {
		s.notice("%s has no DDL queue, so it cannot run the statements that have ON CLUSTER", s.client.Self().Address())
	}
}

// queueStatement is what the queue's verdict needs to know of a step.
func queueStatement(step *estimator.Step) queue.Statement {
	st := queue.Statement{Cluster: clusterNamed(step.Statement)}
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

// conclude settles the exit code, and says in the last line what was decided.
func (r *Result) conclude(verdict queue.Verdict, unchecked []string) {
	q := verdict.Queue
	switch {
	case verdict.Refuses() && q.State == reports.QueueBlocked:
		r.Exit, r.Report.Verdict = Blocked, "refused: the DDL queue is blocked"
	case len(unchecked) > 0:
		r.Exit, r.Report.Verdict = Unchecked, "not approved: "+unchecked[0]
		if len(unchecked) > 1 {
			r.Report.Verdict += fmt.Sprintf(" (and %d more, in the notes)", len(unchecked)-1)
		}
	case verdict.Refuses():
		r.Exit, r.Report.Verdict = Unchecked, "not approved: the state of the DDL queue is unknown"
	case r.Exit == Refused:
		r.Report.Verdict = "refused: follow the advice, or accept a finding with --allow RULE or `-- ddlgate:ignore RULE REASON`"
	case len(r.Report.Statements) == 0:
		r.Report.Verdict = "approved: nothing is pending"
	case q.Forced != "":
		r.Report.Verdict = fmt.Sprintf("approved by --force-queue, although the DDL queue is %s", q.State)
	case q.State == reports.QueueBusy:
		r.Report.Verdict = "approved; the DDL queue is busy, so the statements would wait their turn"
	default:
		r.Report.Verdict = "approved"
	}
	if r.Exit == Blocked || len(unchecked) > 1 {
		r.Report.Notices = append(r.Report.Notices, unchecked...)
	}
}
