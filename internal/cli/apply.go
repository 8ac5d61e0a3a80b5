package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"

	"ddlgate/internal/config"
	"ddlgate/internal/gate"
	"ddlgate/internal/journal"
	"ddlgate/internal/runner"
	"ddlgate/parser"
	"ddlgate/reports"
)

func applyCommand() *cli.Command {
	return &cli.Command{
		Name:      "apply",
		Usage:     "plan, and if all is approved, run each statement once and to its end",
		ArgsUsage: "PATH...",
		Description: "After any fault, run the same command again: it goes on where it stopped. " +
			"Exit 1 to 3: nothing was submitted. 4: a statement failed. 5: one is still running, or its outcome is unknown. 6: stopped between statements.",
		Flags: slices.Concat(inputFlags(), []cli.Flag{
			rehearseFlag(),
			settingFlag(), baselineFlag(), historyTableFlag(), byPartitionFlag(), eachHostFlag(), timeoutFlag(),
			&cli.BoolFlag{Name: "update-history", Usage: "run a folder of goose, golang-migrate or dbmate, and record each file in that tool's table", DisableDefaultText: true},
			&cli.StringFlag{Name: "resolve", Usage: "your `WORD` on a statement whose outcome is unknown: done, retry to submit it again, or abandon for one that you have edited or removed"},
		}, journalFlags(), liveFlags(), connectionFlags()),
		Action: apply,
	}
}

func journalFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "journal-table", Value: journal.DefaultTable.String(), Usage: "the `[DATABASE.]TABLE` that records what apply has run"},
		&cli.StringFlag{Name: "project", Usage: "a `NAME` that tells this history from others in that table"},
		&cli.StringFlag{Name: "journal", Usage: "record in this `FILE` alone, in place of the table", TakesFile: true},
	}
}

// journalOptions reads journalFlags.
func journalOptions(c *cli.Context, live *gate.Live) error {
	if c.IsSet("journal") {
		if live.Journal = c.String("journal"); live.Journal == "" {
			return errors.New("--journal needs a file's name")
		}
		if c.IsSet("journal-table") || c.IsSet("project") {
			return errors.New("--journal FILE stands in place of the table, so it cannot go with --journal-table or --project")
		}
		return nil
	}
	parts := strings.Split(c.String("journal-table"), ".")
	if len(parts) > 2 || slices.Contains(parts, "") || strings.ContainsAny(c.String("journal-table"), "/{}`") {
		return fmt.Errorf("--journal-table: %q is no table's name; write it like %s", c.String("journal-table"), journal.DefaultTable)
	}
	parts = append([]string{journal.DefaultTable.Database}, parts...)
	live.Journal, live.Project = journal.DefaultPath, c.String("project")
	live.JournalTable = parser.Name{Database: parts[len(parts)-2], Table: parts[len(parts)-1]}
	return nil
}

func byPartitionFlag() cli.Flag {
	return &cli.BoolFlag{Name: "by-partition", Usage: "run table-wide mutations, TTL changes and INSERT ... SELECT one partition at a time", DisableDefaultText: true}
}

func eachHostFlag() cli.Flag {
	return &cli.StringFlag{Name: "each-host", Usage: "run DDL on each host of this `CLUSTER` directly, without the DDL queue"}
}

func timeoutFlag() cli.Flag {
	return &cli.DurationFlag{Name: "timeout", Usage: "stop waiting after this `DURATION`; the servers go on", DefaultText: "never"}
}

func apply(c *cli.Context) error {
	o, live, err := planOptions(c)
	if err != nil {
		return err
	}
	x := &gate.Execution{Events: newProgress(c.App.ErrWriter, false)}
	output := outputOptions(c)
	if output.Format == reports.Text {
		// A warning is of most use before the statement runs.
		x.Approved = func(plan *reports.Report) { output.AfterPlan = plan.WritePlan(c.App.Writer, output) == nil }
	}
	if c.IsSet("resolve") {
		if x.Resolve, err = config.OneOf("--resolve", c.String("resolve"), runner.ResolveDone, runner.ResolveRetry, runner.ResolveAbandon); err != nil {
			return err
		}
	}
	if c.Duration("timeout") < 0 {
		return errors.New("--timeout must not be below 0")
	}
	// A log's reader that goes away must not end the run half way.
	signal.Ignore(syscall.SIGPIPE)
	ctx, stop := interruptible(c.Context, c.Duration("timeout"))
	defer stop()
	result, err := gate.Apply(ctx, o, live, x)
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("%w before anything was submitted", context.Cause(ctx))
	}
	if err != nil {
		return err
	}
	return finish(c, result, output)
}

// interruptible returns a context that a signal or the time-out ends, with a cause for the report.
// A second signal ends the program at once, which the journal makes safe.
func interruptible(parent context.Context, timeout time.Duration) (ctx context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(parent)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	var expired <-chan time.Time
	if timeout > 0 {
		expired = time.After(timeout)
	}
	go func() {
		defer signal.Stop(signals)
		select {
		case <-signals:
			cancel(errors.New("interrupted"))
		case <-expired:
			cancel(fmt.Errorf("--timeout %s passed", timeout))
		case <-ctx.Done():
		}
	}()
	return ctx, func() { cancel(nil) }
}
