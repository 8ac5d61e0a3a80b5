package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"

	"ddlgate/internal/cluster"
	"ddlgate/internal/gate"
	"ddlgate/internal/plain"
	"ddlgate/internal/queue"
	"ddlgate/reports"
)

func queueCommand() *cli.Command {
	return &cli.Command{
		Name:  "queue",
		Usage: "say whether the DDL queue is blocked, why, and what the cure is",
		Description: "It only reads. Exit 0: clear or busy. 1: a mutation is older than --max-mutation-age. " +
			"2: could not check. 3: blocked.",
		Flags: slices.Concat([]cli.Flag{
			&cli.StringFlag{Name: "cluster", Usage: "the cluster or Replicated database to judge, by `NAME`", DefaultText: "the {cluster} macro, else all with entries"},
			&cli.BoolFlag{Name: "watch", Usage: "keep judging, and print each change, until Ctrl-C or the end of --wait", DisableDefaultText: true},
			&cli.DurationFlag{Name: "interval", Usage: "the `DURATION` between two looks of --watch", Value: 5 * time.Second},
			&cli.DurationFlag{Name: "max-mutation-age", Usage: "exit 1 when a mutation has run longer than this `DURATION`", DefaultText: "no limit"},
			&cli.StringFlag{Name: "listen", Usage: "serve Prometheus metrics at this `ADDRESS`, such as 127.0.0.1:9364, until Ctrl-C"},
			formatFlag(prometheusFormat),
			configFlag(),
			verboseFlag(),
		}, connectionFlags(), queueFlags()),
		Action: surveyQueue,
	}
}

// surveyor repeats one survey.
type surveyor struct {
	*cli.Context
	options queue.Options
	client  *cluster.Client
	reader  *queue.Reader
	survey  queue.Survey
	// absence says why ClickHouse is not read, though it was named.
	absence error
}

func surveyQueue(c *cli.Context) error {
	// A config's wait is for deploys. Whoever asks why the queue is stuck wants the answer now.
	wait := c.Duration("wait")
	if _, err := useConfig(c); err != nil {
		return err
	}
	s := &surveyor{Context: c, survey: queue.Survey{Cluster: c.String("cluster"), MaxMutationAge: c.Duration("max-mutation-age")}}
	switch {
	case c.Args().Present():
		return errors.New("queue takes no paths; name a cluster with --cluster")
	case c.IsSet("max-mutation-age") && s.survey.MaxMutationAge <= 0, c.Duration("interval") <= 0:
		return errors.New("--max-mutation-age and --interval must be above 0")
	}
	var err error
	if s.options, err = queueOptions(c); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(c.Context, os.Interrupt, syscall.SIGTERM)
	defer stop()
	defer s.close()
	if c.IsSet("listen") || c.String("format") == prometheusFormat {
		return s.export(ctx)
	}
	if err := s.open(ctx); err != nil {
		return err
	}
	if c.Bool("watch") {
		return s.watch(ctx, wait)
	}
	return s.once(ctx, wait)
}

func (s *surveyor) open(ctx context.Context) (err error) {
	s.absence = nil
	if s.client, err = s.connect(ctx); err == nil {
		s.reader, err = queue.Open(s.client, s.options)
	}
	return err
}

func (s *surveyor) close() {
	if s.reader != nil {
		s.reader.Close()
	}
	if s.client != nil {
		s.client.Close()
	}
	s.client, s.reader = nil, nil
}

// connect returns no client where Keeper alone is to be read.
func (s *surveyor) connect(ctx context.Context) (*cluster.Client, error) {
	options, err := connectionOptions(s.Context)
	if err != nil {
		return nil, err
	}
	// Unless a server is named, the one on localhost may have nothing to do with that Keeper.
	named := slices.ContainsFunc([]string{"host", "port", "dsn", "user"}, s.IsSet) || os.Getenv("CLICKHOUSE_HOST")+os.Getenv("DDLGATE_DSN") != ""
	if s.IsSet("zookeeper") && !named {
		return nil, nil
	}
	client, err := cluster.Connect(ctx, options)
	switch {
	case err == nil || ctx.Err() != nil:
	case s.IsSet("zookeeper"):
		s.absence, err = err, nil
	case cluster.Code(err) == 0:
		err = fmt.Errorf("%w\nAny other host of the cluster will do. While all are down, --zookeeper HOST:PORT reads the queue without them", err)
	}
	return client, err
}

func (s *surveyor) check(ctx context.Context) queue.Verdict {
	verdict := s.reader.Survey(ctx, s.survey)
	switch q := verdict.Queue; {
	case s.absence == nil:
	case q.State == reports.QueueBlocked || q.State == reports.QueueUnknown:
		q.Warnings = slices.Insert(q.Warnings, 0, s.absence.Error())
	default:
		// A host that is down blocks even an empty queue.
		q.State, q.Reason = reports.QueueUnknown, fmt.Sprintf("Keeper shows a %s queue, but ClickHouse may be down: %v", q.State, s.absence)
	}
	return verdict
}

func (s *surveyor) once(ctx context.Context, wait time.Duration) error {
	var last queue.Verdict
	progress := func(v queue.Verdict) {
		if last.Queue == nil || last.Headline() != v.Headline() {
			fmt.Fprintf(s.App.ErrWriter, "waiting up to %s: %s\n", wait, plain.Line(v.Headline()))
		}
		last = v
	}
	verdict, err := queue.Wait(ctx, queue.Patience{Limit: wait, Progress: progress}, s.check)
	if err != nil {
		// What was read last is whole; what was being read is not.
		if verdict = last; verdict.Queue == nil {
			return errors.New("interrupted")
		}
	}
	if err := s.write(verdict); err != nil {
		return err
	}
	return s.exit(verdict)
}

// watch redraws a terminal at every look, and elsewhere prints a report for each change.
func (s *surveyor) watch(ctx context.Context, wait time.Duration) error {
	text := reports.Format(s.String("format")) == reports.Text
	redraw := text && isTerminal(s.App.Writer) && os.Getenv("TERM") != "dumb"
	deadline := time.Now().Add(wait)
	var last queue.Verdict
	for {
		verdict := s.check(ctx)
		if ctx.Err() != nil {
			break
		}
		if redraw {
			fmt.Fprint(s.App.Writer, "\x1b[H\x1b[2J")
		}
		if redraw || last.Queue == nil || !verdict.SameAs(last) {
			if text {
				fmt.Fprintf(s.App.Writer, "--- %s\n", time.Now().Format(time.DateTime))
			}
			if err := s.write(verdict); err != nil {
				return err
			}
		}
		last = verdict
		pause := s.Duration("interval")
		if wait > 0 {
			if pause = min(pause, time.Until(deadline)); pause <= 0 || verdict.Clear() {
				break
			}
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
	if last.Queue == nil {
		return errors.New("interrupted")
	}
	return s.exit(last)
}

func (s *surveyor) write(verdict queue.Verdict) error {
	if err := verdict.Queue.Write(s.App.Writer, outputOptions(s.Context)); err != nil {
		return fmt.Errorf("cannot write the report: %w", err)
	}
	return nil
}

func (s *surveyor) exit(verdict queue.Verdict) error {
	switch {
	case verdict.Queue.State == reports.QueueBlocked:
		return exitError(gate.Blocked)
	case verdict.Queue.State == reports.QueueUnknown:
		return exitError(gate.Unchecked)
	case verdict.Overdue():
		return exitError(gate.Refused)
	case verdict.Unchecked && s.survey.MaxMutationAge > 0:
		return errors.New("--max-mutation-age could not be checked, since not every host's mutations were read")
	}
	return nil
}
