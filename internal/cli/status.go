package cli

import (
	"cmp"
	"errors"
	"slices"

	"github.com/urfave/cli/v2"

	"ddlgate/internal/config"
	"ddlgate/internal/gate"
	"ddlgate/reports"
)

func statusCommand() *cli.Command {
	return &cli.Command{
		Name:      "status",
		Usage:     "list each file as applied, pending, partial, edited or missing; it only reads",
		ArgsUsage: "PATH...",
		Flags:     historyFlags(),
		Action:    status,
	}
}

// historyFlags are those of a command that only reads what has been applied.
func historyFlags() []cli.Flag {
	return slices.Concat([]cli.Flag{
		&cli.StringFlag{Name: "format", Value: string(reports.Text), Usage: "the list's `FORMAT`: text or json"},
		varFlag(), configFlag(), baselineFlag(), historyTableFlag(),
	}, journalFlags(), connectionFlags())
}

func historyOptions(c *cli.Context) (live *gate.Live, err error) {
	live = &gate.Live{Baseline: c.String("baseline"), HistoryTable: c.String("history-table")}
	if err = journalOptions(c, live); err == nil {
		live.Connection, err = connectionOptions(c)
	}
	return live, err
}

func status(c *cli.Context) error {
	// This comes first, since the config may name a format that is for findings.
	format, err := config.OneOf("--format", c.String("format"), reports.Text, reports.JSON)
	if err != nil {
		return err
	}
	if !c.Args().Present() || slices.Contains(c.Args().Slice(), "-") {
		return errors.New("status needs a folder or files")
	}
	o, err := inputOptions(c)
	if err != nil {
		return err
	}
	live, err := historyOptions(c)
	if err != nil {
		return err
	}
	result, err := gate.Status(c.Context, o, live)
	if err == nil {
		err = result.Status.Write(c.App.Writer, format)
	}
	return cmp.Or(err, error(exitError(result.Exit)))
}
