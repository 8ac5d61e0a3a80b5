package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/proto"

	"ddlgate/estimator"
	"ddlgate/internal/client/result"
	"ddlgate/internal/cluster"
	"ddlgate/internal/gate"
	"ddlgate/internal/secret"
	"ddlgate/parser"
	"ddlgate/reports"
)

// run is one script on its way.
type run struct {
	*client
	*script
	// gated says that it holds DDL, or what may be.
	gated bool
	// serverDecides says that it goes on although the server will refuse a statement, so that the server gives the error.
	serverDecides bool
	// refusedByServer says that it ended with the server's error for the last statement that began.
	refusedByServer bool
	// next is the index of the statement that runs next, current is the last one, and began is when that did.
	next    int
	current *parser.Statement
	began   time.Time
	rows    int
	// failure is why the last statement could not be printed, or passed through. printed says that some of it was.
	failure error
	printed bool
	// shown counts the findings and the notices that have been shown.
	shown struct{ findings, notices int }
}

// run returns the exit status of a text. An error means that nothing was submitted.
func (c *client) run(name, text string) (int, error) {
	ctx, stop := c.Interruptible()
	defer stop()
	s, err := c.parse(name, text)
	if err != nil {
		return 0, err
	}
	if len(s.file.Statements) == 0 {
		if c.interactive || !c.old() || c.options.on("multiquery") {
			return 0, nil
		}
		c.say("Code: %d. DB::Exception: Empty query", codeSyntax)
		return codeSyntax, nil
	}
	if err := c.checkDialect(s); err != nil {
		return 0, err
	}
	for earlier := 0; ; {
		end, err := c.runUntilError(ctx, s)
		if c.old() {
			// A current client exits with the last statement's status, and one as old as the server with that of the server's last error.
			end.exit = cmp.Or(end.exit, earlier)
			if end.exit != codeSyntax {
				earlier = end.exit
			}
		}
		if err != nil || end.failed == nil || !c.options.on("ignore-error") {
			return end.exit, err
		}
		if s, err = c.part(s, end.failed.Span.End, len(s.file.Source)); err != nil || len(s.file.Statements) == 0 {
			return end.exit, err
		}
	}
}

// ending is how a script ended.
type ending struct {
	exit int
	// failed is the statement that the server refused, if all before it have run. A stop of the gate's own leaves it nil.
	failed *parser.Statement
}

func (c *client) runUntilError(ctx context.Context, s *script) (ending, error) {
	if at, refusal := c.syntaxError(ctx, s); refusal != nil {
		return c.stopAtSyntaxError(ctx, s, at, refusal)
	}
	return c.runScript(ctx, s)
}

func (c *client) runScript(ctx context.Context, s *script) (ending, error) {
	r := &run{client: c, script: s, gated: slices.ContainsFunc(s.file.Statements, isGated)}
	exit, err := r.execute(ctx)
	if r.refusedByServer && r.next > 0 {
		return ending{exit, s.file.Statements[r.next-1]}, err
	}
	return ending{exit: exit}, err
}

func (r *run) execute(ctx context.Context) (int, error) {
	if need := r.needsRealClient(); need != nil {
		return r.handOver(ctx, need)
	}
	r.warnOfUnreadRows()
	if r.gated {
		// A reader of the output that goes away must not end a migration half way.
		signal.Ignore(syscall.SIGPIPE)
	}
	x := &gate.Execution{
		Events: r.Events, QueryID: r.options["query_id"],
		Approved: r.showFindings, Before: r.before, After: r.after, Pass: r.pass, Confirm: r.confirm,
	}
	outcome, err := r.console.Apply(ctx, r.gateOptions(r.script), x)
	if err != nil {
		return 0, err
	}
	if unprintable, ok := errors.AsType[*result.UnsupportedError](r.failure); ok && !r.printed && !r.gated {
		// A SELECT's types show only once it runs.
		r.next--
		return r.handOver(ctx, unprintable)
	}
	return r.conclude(ctx, outcome), nil
}

// syntaxError asks the server about the first statement that the parser could not read. The server only parses it.
func (c *client) syntaxError(ctx context.Context, s *script) (at int, refusal *cluster.Error) {
	at = slices.IndexFunc(s.file.Statements, func(st *parser.Statement) bool { return st.Fault != nil })
	// What follows PARALLEL WITH would be run.
	if at < 0 || s.file.Statements[at].Kind != parser.Unparsed || strings.Contains(strings.ToUpper(s.file.Statements[at].SQL), "PARALLEL") {
		return 0, nil
	}
	explain := "EXPLAIN AST "
	if c.old() {
		explain = "AST "
	}
	_, err := c.console.Client.Query(ctx, explain+s.file.Statements[at].SQL)
	if refusal, ok := errors.AsType[*cluster.Error](err); ok && refusal.Code == codeSyntax {
		return at, refusal
	}
	return 0, nil
}

// stopAtSyntaxError runs the statements before it, as the real client does. If there is DDL among them, that takes --ignore-error.
func (c *client) stopAtSyntaxError(ctx context.Context, s *script, at int, refusal *cluster.Error) (ending, error) {
	st, before := s.file.Statements[at], s.file.Statements[:at]
	rest := "nothing was submitted"
	ignore := c.options.on("ignore-error")
	if at > 0 && (ignore || !slices.ContainsFunc(before, isGated)) {
		head, err := c.part(s, 0, st.Span.Start)
		if err != nil {
			return ending{}, err
		}
		if end, err := c.runScript(ctx, head); end.exit != 0 || err != nil {
			return end, err
		}
		rest = "it and the rest were not submitted"
	}
	if ignore {
		rest = "it was not submitted"
	}
	c.say("Code: %d. DB::Exception: %s", codeSyntax, secret.Of(s.file).Hide(refusal.Message))
	c.say("ddlgate: %s is unparsed (%s), and the server cannot read it either; %s", s.place(st), secret.Of(s.file).Hide(st.Fault.Message), rest)
	return ending{codeSyntax, st}, nil
}

func (r *run) before(s *reports.Statement) {
	// With --by-partition, one statement comes as several steps.
	if written := s.Step.Written().Statement; written != r.current {
		if r.options.on("echo") {
			fmt.Fprintln(r.Stdout, secret.Of(r.file).Hide(r.echo(r.next)))
		}
		r.next, r.current = r.next+1, written
	}
	r.began, r.rows = time.Now(), -1
}

// echo returns a statement with as much of the text around it as the real client shows.
func (r *run) echo(i int) string {
	source, statements := r.file.Source, r.file.Statements
	if r.old() && len(statements) == 1 && !r.options.on("multiquery") {
		return source
	}
	end := func(i int) int {
		from, to := statements[i].Span.End, len(source)
		if i+1 < len(statements) {
			to = statements[i+1].Span.Start
		}
		semicolon := firstSemicolon(source[from:to])
		if r.old() {
			return to
		} else if semicolon < 0 {
			return from
		}
		line, _, _ := strings.Cut(source[from+semicolon:to], "\n")
		if strings.HasPrefix(strings.TrimLeft(line, "; \t"), "--") {
			return from + semicolon + len(line)
		}
		return from + semicolon + 1
	}
	start := 0
	if i > 0 {
		start = end(i - 1)
	}
	return strings.TrimLeft(source[start:end(i)], "; \t\r\n")
}

func (r *run) after(s *reports.Statement) {
	st := s.Step.Statement
	if st.Kind == parser.Set && s.Outcome == reports.Done {
		r.session = r.session.With(st.Settings)
		rememberParameters(st, r.parameters)
	}
	if err := r.printHosts(s); err != nil {
		r.failure = err
	}
	switch elapsed := time.Since(r.began).Seconds(); {
	case r.interactive && s.Outcome == reports.Done && r.rows >= 0:
		r.say("\n%d %s in set. Elapsed: %.3f sec.\n", r.rows, map[bool]string{true: "row", false: "rows"}[r.rows == 1], elapsed)
	case r.interactive && s.Outcome == reports.Done:
		r.say("Ok. Elapsed: %.3f sec.\n", elapsed)
	case r.options.on("time"):
		r.say("%.3f", elapsed)
	}
}

// pass sends a statement that needs no gate, and prints its result.
func (r *run) pass(ctx context.Context, session *cluster.Session, step *estimator.Step) error {
	st := step.Statement
	format, _ := rowsOf(st)
	printer, unprintable := r.printer(r.session.With(ownSettings(st)), st)
	written := r.sql(st)
	sql, err := r.console.Client.Sendable(written)
	if err != nil {
		return err
	}
	e := &exchange{
		query: proto.Query{ID: r.options["query_id"], Body: sql}, insert: format != "" && sql == written,
		log: func(line string) { r.say("%s", secret.Known{SQL: sql}.Hide(line)) },
		print: func(part result.Part, b *result.Block, zone *time.Location) error {
			if unprintable != nil {
				return unprintable
			}
			err := printer.Print(part, b, zone)
			r.printed = printer.Started()
			return err
		},
	}
	for name, value := range r.parameters {
		e.query.Parameters = append(e.query.Parameters, proto.Parameter{Key: name, Value: value})
	}
	r.printed = false
	var cause error
	err = session.Borrow(ctx, sql, func(conn net.Conn, server *proto.ServerHandshake) error {
		cause = e.run(ctx, conn, server)
		return cause
	})
	if r.printed {
		r.rows, err = printer.Rows, cmp.Or(err, printer.Close())
	}
	r.failure = cmp.Or(context.Cause(ctx), err)
	if unprintable, ok := errors.AsType[*result.UnsupportedError](cause); ok {
		r.failure = unprintable
		r.printed = r.printed || st.Kind != parser.Select && st.Kind != parser.Show // it must not run twice
	}
	return r.failure
}

// showFindings shows what the rules found before anything runs. Other formats than text come once, at the end.
func (r *run) showFindings(report *reports.Report) {
	forced := report.Queue != nil && report.Queue.Forced != ""
	if r.Report.Format == reports.Text && r.shown.findings == 0 && (!r.serverDecides || r.options.on("ignore-error")) && (len(report.Findings)+len(report.Notices) > 0 || forced) {
		r.write(report)
		r.shown.findings, r.shown.notices = len(report.Findings), len(report.Notices)
	}
}

func (r *run) write(report *reports.Report) {
	_ = report.Write(r.Stderr, r.Report) // there is nowhere left to say so
}

// conclude writes what is left to say, and returns the exit status.
func (r *run) conclude(ctx context.Context, outcome gate.Result) int {
	report := outcome.Report
	if outcome.Exit == gate.Blocked || outcome.Exit == gate.Unchecked && report.Queue != nil {
		report.Notices = append(report.Notices, r.perHostForms(ctx)...)
	}
	if r.Keep != nil {
		if err := r.Keep(report); err != nil {
			r.say("ddlgate: cannot write the report: %v", err)
		}
	}
	switch {
	case r.Report.Format != reports.Text:
		r.write(report)
	case outcome.Exit == gate.Refused && r.shown.findings > 0:
		r.say("%s", report.Verdict)
	case outcome.Exit == gate.Failed && r.options.on("ignore-error"): // the report would say that the rest is not submitted
	case outcome.Exit != gate.Approved && r.gated, report.Damage != nil:
		rest := *report
		rest.Notices = rest.Notices[min(r.shown.notices, len(rest.Notices)):]
		options := r.Report
		options.AfterPlan = r.shown.findings > 0
		_ = rest.Write(r.Stderr, options) // there is nowhere left to say so
	case outcome.Exit == gate.Approved:
		for _, notice := range report.Notices[min(r.shown.notices, len(report.Notices)):] {
			r.say("ddlgate: %s", notice)
		}
	}
	return r.exitStatus(ctx, outcome)
}

func (r *run) exitStatus(ctx context.Context, outcome gate.Result) int {
	var stopped reports.Run
	for _, s := range outcome.Report.Statements {
		if s.Run != nil && s.Run.Message != "" {
			stopped = *s.Run
		}
	}
	for _, h := range stopped.Hosts {
		stopped.Code = cmp.Or(stopped.Code, h.Code)
	}
	_, lost := errors.AsType[*cluster.Error](r.failure)
	say := r.say
	if r.Report.Format != reports.Text {
		say = func(string, ...any) {} // the report has it, and must stay the only thing to read
	}
	switch {
	case r.failure != nil && ctx.Err() != nil:
		say("Query was cancelled: %v.", context.Cause(ctx))
		return exitInterrupted
	case stopped.Code != 0 && (outcome.Exit == gate.Failed || outcome.Exit == gate.Unchecked):
		say("Code: %d. DB::Exception: %s", stopped.Code, stopped.Message)
		r.refusedByServer = outcome.Exit == gate.Failed || r.failure != nil
		return status(stopped.Code)
	case lost:
		say("Code: %d. %v", codeNetwork, r.failure)
		return codeNetwork
	case r.failure != nil:
		say("ddlgate: %v", r.failure)
		return int(gate.Stopped)
	case outcome.Exit == gate.Failed:
		return status(codeUnfinished)
	case !r.gated && stopped.Message != "":
		say("ddlgate: %s", stopped.Message)
	}
	return int(outcome.Exit)
}
