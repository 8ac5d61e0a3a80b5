package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/urfave/cli/v2"

	"ddlgate/internal/distinct"
	"ddlgate/internal/gate"
	"ddlgate/internal/input"
	"ddlgate/internal/plain"
	"ddlgate/rules"
)

func lintCommand() *cli.Command {
	return &cli.Command{
		Name:      "lint",
		Usage:     "judge statements by their text and schema, with no server",
		ArgsUsage: "PATH...",
		Flags: append(inputFlags(),
			rollbacksFlag(), sinceFlag(), rehearseFlag(), baselineFlag(), settingFlag(),
			&cli.BoolFlag{Name: "fix", Usage: "make the fixes that are safe, and report what is left", DisableDefaultText: true},
			&cli.StringFlag{Name: "server-version", Usage: "the `RELEASE` that advice must run on, such as 24.8", DefaultText: "the newest"},
		),
		Action: lint,
	}
}

func lint(c *cli.Context) error {
	collectLate()
	// The config's baseline is one cluster's, and must not hide files from lint.
	baseline := c.String("baseline")
	o, err := inputOptions(c)
	if err != nil {
		return err
	}
	o.Baseline = baseline
	if c.IsSet("server-version") {
		if o.Server, err = rules.ParseVersion(c.String("server-version")); err != nil {
			return fmt.Errorf("--server-version: %w", err)
		}
	}
	var fixed []input.Fixed
	if c.Bool("fix") {
		fixed, err = input.Fix(o)
		for _, file := range fixed {
			showDiff(c.App.ErrWriter, file)
		}
		if err != nil {
			return err
		}
	}
	ctx, stop := whileRehearsing(c, o)
	defer stop()
	result, err := gate.Lint(ctx, o)
	if err != nil {
		return err
	}
	for _, file := range fixed {
		result.Report.Notices = append(result.Report.Notices, "fixed "+file.Path)
		if file.Remark != "" {
			result.Report.Notices = distinct.Append(result.Report.Notices, file.Remark)
		}
	}
	return finish(c, result, outputOptions(c))
}

// showDiff starts each line with a bar, so that none of the file's can be a command in a CI log.
func showDiff(w io.Writer, file input.Fixed) {
	fmt.Fprintf(w, "fixed %s\n", plain.Line(file.Path))
	for line := range strings.Lines(plain.Block(file.Diff)) {
		fmt.Fprint(w, " | ", line)
	}
	fmt.Fprintln(w)
}
