package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"

	"ddlgate/internal/cluster"
	"ddlgate/internal/gate"
	"ddlgate/internal/plain"
	"ddlgate/internal/queue"
	"ddlgate/rules"
)

func planCommand() *cli.Command {
	return &cli.Command{
		Name:      "plan",
		Usage:     "judge and size statements against a live server, and check its DDL queue; it only reads",
		ArgsUsage: "PATH...",
		Flags:     slices.Concat(inputFlags(), []cli.Flag{rollbacksFlag(), sinceFlag(), rehearseFlag(), settingFlag(), baselineFlag(), historyTableFlag(), byPartitionFlag(), eachHostFlag()}, journalFlags(), liveFlags(), connectionFlags()),
		Action:    plan,
	}
}

func plan(c *cli.Context) error {
	o, live, err := planOptions(c)
	if err != nil {
		return err
	}
	ctx, stop := whileRehearsing(c, o)
	defer stop()
	result, err := gate.Plan(ctx, o, live)
	if err != nil {
		return err
	}
	return finish(c, result, outputOptions(c))
}

// planOptions reads the flags that plan and apply share.
func planOptions(c *cli.Context) (o *gate.Options, live *gate.Live, err error) {
	if o, err = inputOptions(c); err != nil {
		return nil, nil, err
	}
	if live, err = liveOptions(c); err != nil {
		return nil, nil, err
	}
	if err := journalOptions(c, live); err != nil {
		return nil, nil, err
	}
	live.Connection, err = connectionOptions(c)
	return o, live, err
}

func baselineFlag() cli.Flag {
	return &cli.StringFlag{Name: "baseline", Usage: "this `FILE` and those before it count as applied", TakesFile: true}
}

func historyTableFlag() cli.Flag {
	return &cli.StringFlag{Name: "history-table", Usage: "the migration tool's `[DATABASE.]TABLE`", DefaultText: "the tool's own"}
}

// liveFlags are those of every command that judges against a server, apart from the connection's.
func liveFlags() []cli.Flag {
	const category = "Limits:"
	text := func(name, usage, preset string) cli.Flag {
		return &cli.StringFlag{Name: name, Usage: usage, DefaultText: preset, Category: category}
	}
	return append(gateFlags(), []cli.Flag{
		text("max-rewrite", "the `SIZE` that one statement may write on a host", humanize.IBytes(rules.DefaultMaxRewrite)),
		text("max-removed", "the `PERCENT` of a table's rows that one statement may remove", strconv.Itoa(rules.DefaultMaxRemoved)),
		text("allow-rewrite-below", "cost findings become notes where the estimate is below this `SIZE`", "off"),
		&cli.BoolFlag{Name: "no-probe", Usage: "size from metadata alone; never scan a table", DisableDefaultText: true, Category: category},
		&cli.DurationFlag{Name: "probe-time", Usage: "give up a probe after this `DURATION`", Value: cluster.DefaultProbeTime, Category: category},
		text("probe-bytes", "the `SIZE`, uncompressed, that a probe may read on a host", humanize.IBytes(cluster.DefaultProbeBytes)),
	}...)
}

// liveOptions reads liveFlags and --baseline. The connection is left to the caller.
func liveOptions(c *cli.Context) (*gate.Live, error) {
	live := &gate.Live{
		Baseline: c.String("baseline"), HistoryTable: c.String("history-table"), Wait: c.Duration("wait"), Waiting: waitingNotice(c),
		ByPartition: c.Bool("by-partition"), EachHost: c.String("each-host"), UpdateHistory: c.Bool("update-history"),
		Probes: cluster.ProbeLimits{Off: c.Bool("no-probe"), Time: c.Duration("probe-time")},
	}
	var err error
	if live.Queue, err = queueOptions(c); err != nil {
		return nil, err
	}
	if live.Probes.Time <= 0 {
		return nil, errors.New("--probe-time must be above 0")
	}
	if c.IsSet("max-rewrite") {
		live.Limits.MaxRewrite = new(uint64)
	}
	for name, size := range map[string]*uint64{
		"max-rewrite": live.Limits.MaxRewrite, "allow-rewrite-below": &live.Limits.AllowRewriteBelow, "probe-bytes": &live.Probes.Bytes,
	} {
		if !c.IsSet(name) {
			continue
		}
		if *size, err = humanize.ParseBytes(c.String(name)); err != nil {
			return nil, fmt.Errorf("--%s: %q is no size; write it like 500MB or 100GiB", name, c.String(name))
		}
	}
	live.Probes.Off = live.Probes.Off || c.IsSet("probe-bytes") && live.Probes.Bytes == 0
	if c.IsSet("max-removed") {
		percent, err := strconv.ParseFloat(strings.TrimSuffix(c.String("max-removed"), "%"), 64)
		if inRange := percent >= 0 && percent <= 100; err != nil || !inRange {
			return nil, fmt.Errorf("--max-removed: %q is no percentage from 0 to 100", c.String("max-removed"))
		}
		live.Limits.MaxRemoved = &percent
	}
	return live, nil
}

// waitingNotice says on stderr what is waited for, once the wait is long enough to notice.
func waitingNotice(c *cli.Context) func(queue.Verdict) {
	var since time.Time
	said := ""
	return func(v queue.Verdict) {
		if since.IsZero() {
			since = time.Now()
		}
		what := plain.Line(v.Headline())
		if !v.Refuses() && len(v.Queue.Entries) == 0 && len(v.Queue.Mutations) > 0 {
			what = "a table has unfinished mutations"
		}
		if what != said && time.Since(since) > time.Second {
			said = what
			fmt.Fprintln(c.App.ErrWriter, "waiting:", what)
		}
	}
}
