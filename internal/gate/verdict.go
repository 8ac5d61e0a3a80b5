package gate

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"ddlgate/estimator"
	"ddlgate/internal/cluster"
	"ddlgate/internal/distinct"
	"ddlgate/internal/input"
	"ddlgate/internal/inspect"
	"ddlgate/internal/pending"
	"ddlgate/internal/queue"
	"ddlgate/internal/secret"
	"ddlgate/parser"
	"ddlgate/reports"
	"ddlgate/rules"
)

// lint applies the rules that need no server.
func lint(ctx context.Context, o *Options, folders []*input.Folder) (Result, error) {
	notices, err := rehearseHistories(ctx, o, folders)
	if err != nil {
		return Result{}, err
	}
	result := Result{Report: &reports.Report{Since: o.Since, Notices: notices, Fold: true}}
	for _, folder := range folders {
		j := folder.Lint(o)
		history := folder.History("", func(*input.File) (judged, applied bool) { return true, false })
		j.Findings = append(j.Findings, rules.CheckFolder(history, folder.Rules(o))...)
		result.add(o, folder, j)
	}
	return result, nil
}

// status is not approved while a host that may hold a history is unread.
func status(ctx context.Context, c command, client *cluster.Client, work *pending.Work) Result {
	damage, unread := findDamage(ctx, client, namedTables(work))
	result := Result{Status: &reports.Status{Files: work.Status(), Notices: slices.Concat(work.Notices, work.Unchecked, unread), Damage: secret.Without(c.secrets.Known, damage)}}
	if place := firstUnfinished(work); place != "" {
		result.Status.Notices = append(result.Status.Notices, place+" has begun and not finished, and rows may be at risk until it has; `ddlgate apply` says what is left to do")
	}
	if len(work.Unchecked) > 0 {
		result.Exit = Unchecked
	}
	return result
}

func pendingFiles(rest *pending.Rest) []string {
	names := []string{}
	for _, file := range rest.Files {
		if file.Folder.Dir != "" && len(file.Steps) > 0 {
			names = append(names, file.Parsed.Name)
		}
	}
	return names
}

func liveRules(c command, server *cluster.Server, folder *input.Folder) rules.Config {
	config := folder.Rules(c.options)
	config.Live, config.OneRun, config.Waits, config.Limits = true, true, c.execution != nil, c.live.Limits
	config.Now = server.LocalNow()
	if version, err := rules.ParseVersion(server.Version); err == nil {
		config.Server = version
	}
	return config
}

// checkRules applies all rules to what the servers showed. written is from [judgeAsWritten].
func checkRules(c command, server *cluster.Server, work *pending.Work, view *inspect.View, written map[*parser.Statement][]rules.Finding) Result {
	result := Result{Report: &reports.Report{Since: c.options.Since}}
	markDoneHosts(work, view.Steps)
	for _, folder := range work.Folders {
		config, scripts := liveRules(c, server, folder), view.Scripts[folder]
		findings := append(withWritten(rules.Check(nil, scripts, config), scripts, written), rules.CheckFolder(work.History(folder), config)...)
		result.add(c.options, folder, input.Judgement{Scripts: scripts, Findings: findings})
	}
	return result
}

// markDoneHosts tells the rules where an earlier try of a statement took effect.
func markDoneHosts(work *pending.Work, steps []*estimator.Step) {
	for _, step := range steps {
		if written := work.Of(step); written != nil && step.Facts != nil {
			for _, host := range step.Facts.Hosts {
				host.Done = slices.Contains(written.Attempt("").Succeeded, host.Address)
			}
		}
	}
}

// add puts a folder's judgement into the report, and refuses if it calls for that.
func (r *Result) add(o *Options, folder *input.Folder, j input.Judgement) {
	j = folder.Touched(j)
	r.Report.Files += len(j.Scripts)
	count := 0
	for _, script := range j.Scripts {
		count += len(script.Steps)
	}
	r.Report.Statements = slices.Grow(r.Report.Statements, count)
	for _, script := range j.Scripts {
		for _, step := range script.Steps {
			r.Report.Statements = append(r.Report.Statements, &reports.Statement{Step: step})
		}
	}
	if r.Report.Findings == nil {
		r.Report.Findings = j.Findings // too many, at times, to copy
	} else {
		r.Report.Findings = append(r.Report.Findings, j.Findings...)
	}
	r.Report.Notices = distinct.Of(append(r.Report.Notices, folder.UnreadDumps()...))
	failOn := cmp.Or(o.FailOn, folder.Config.FailOn, rules.Error)
	for i := range j.Findings {
		if f := &j.Findings[i]; f.Severity.AtLeast(failOn) {
			r.Exit = Refused
			r.refusal.add(f)
		}
	}
	if r.Exit == Refused {
		r.Report.Verdict = r.refusal.String()
	}
}

// conclude settles the exit code, and says in the last line what was decided.
func (r *Result) conclude(verdict queue.Verdict, work, view pending.Notes) {
	q, unchecked := verdict.Queue, distinct.Of(slices.Concat(work.Unchecked, view.Unchecked))
	r.Report.Queue, r.Report.Notices = q, distinct.Of(slices.Concat(work.Notices, view.Notices, r.Report.Notices))
	switch {
	case verdict.Refuses() && q.State == reports.QueueBlocked:
		r.Exit, r.Report.Verdict = Blocked, "refused: the DDL queue is blocked; cure it, wait with `--wait DURATION`, or pass `--force-queue REASON`"
	case len(unchecked) > 0:
		r.Exit, r.Report.Verdict = Unchecked, "not approved: "+unchecked[0]
		if len(unchecked) > 1 {
			r.Report.Verdict += fmt.Sprintf(" (and %d more, in the notes)", len(unchecked)-1)
		}
	case verdict.Refuses():
		r.Exit, r.Report.Verdict = Unchecked, "not approved: the state of the DDL queue is unknown; `--force-queue REASON` goes on without it"
	case r.Exit == Refused:
		r.Report.Verdict = r.refusal.String()
	case len(r.Report.Statements) == 0 && len(r.Report.Pending) == 0:
		r.Report.Verdict = "approved: nothing is pending"
	case q.Forced != "":
		r.Report.Verdict = fmt.Sprintf("approved by --force-queue, although the DDL queue is %s", q.State)
	case q.State == reports.QueueBusy:
		r.Report.Verdict = "approved; the DDL queue is busy, so the statements would wait their turn"
	default:
		r.Report.Verdict = "approved"
	}
	// The exit code stays as it is, since only apply can go on with such a statement.
	if lead := "unfinished: " + r.unfinished + " has begun, and `ddlgate apply` must settle it first"; r.unfinished != "" && r.Exit == Approved {
		r.Report.Verdict = lead + "; the rest is approved"
	} else if r.unfinished != "" {
		r.Report.Verdict = lead + "\n" + r.Report.Verdict
	}
	if r.Exit == Blocked || len(unchecked) > 1 {
		r.Report.Notices = append(r.Report.Notices, unchecked...)
	}
}
