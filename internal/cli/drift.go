package cli

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/urfave/cli/v2"

	"ddlgate/internal/config"
	"ddlgate/internal/gate"
	"ddlgate/reports"
)

func driftCommand() *cli.Command {
	return &cli.Command{
		Name:        "drift",
		Usage:       "compare the hosts' schemas with each other, and with the applied files",
		Description: "It only reads. Exit 0: no drift. 1: some. 2: could not check.",
		ArgsUsage:   "[PATH...]",
		Flags: slices.Concat([]cli.Flag{
			&cli.StringFlag{Name: "cluster", Usage: "the cluster to compare, by `NAME`", DefaultText: "the {cluster} macro, else all that the server is in"},
			&cli.StringSliceFlag{Name: "ignore", Usage: "leave out the databases or objects that match this `PATTERN`, such as scratch or db.tmp_*"},
		}, historyFlags(), keeperFlags()),
		Action: findDrift,
	}
}

func findDrift(c *cli.Context) error {
	// This comes first, since the config may name a format that is for findings.
	format, err := config.OneOf("--format", c.String("format"), reports.Text, reports.JSON)
	if err != nil {
		return err
	}
	comparison := &gate.Comparison{Cluster: c.String("cluster"), Ignore: c.StringSlice("ignore")}
	for _, pattern := range comparison.Ignore {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("--ignore %q: %w", pattern, err)
		}
	}
	var o *gate.Options
	switch {
	case slices.Contains(c.Args().Slice(), "-"):
		err = errors.New("drift takes a folder or files, not standard input")
	case c.Args().Present():
		o, err = inputOptions(c)
	default:
		_, err = useConfig(c)
	}
	if err != nil {
		return err
	}
	live, err := historyOptions(c)
	if err != nil {
		return err
	}
	if live.Queue, err = queueOptions(c); err != nil {
		return err
	}
	result, err := gate.Drift(c.Context, o, live, comparison)
	if err == nil {
		err = result.Drift.Write(c.App.Writer, reportOptions(c, format, c.App.Writer))
	}
	return cmp.Or(err, error(exitError(result.Exit)))
}
