package cli

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"ddlgate/internal/gate"
	"ddlgate/rules"
)

func lintCommand() *cli.Command {
	return &cli.Command{
		Name:      "lint",
		Usage:     "judge statements by their text and schema, with no server",
		ArgsUsage: "PATH...",
		Flags: append(inputFlags(),
			rollbacksFlag(),
			&cli.StringFlag{Name: "server-version", Usage: "the `RELEASE` that advice must run on, such as 24.8", DefaultText: "the newest"},
		),
		Action: lint,
	}
}

func lint(c *cli.Context) error {
	o, err := inputOptions(c)
	if err != nil {
		return err
	}
	if c.IsSet("server-version") {
		if o.Server, err = rules.ParseVersion(c.String("server-version")); err != nil {
			return fmt.Errorf("--server-version: %w", err)
		}
	}
	result, err := gate.Lint(o)
	if err != nil {
		return err
	}
	return finish(c, result)
}
