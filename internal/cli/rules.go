package cli

import (
	"errors"

	"github.com/urfave/cli/v2"

	"ddlgate/reports"
	"ddlgate/rules"
)

func rulesCommand() *cli.Command {
	return &cli.Command{
		Name:      "rules",
		Usage:     "list the rules, or explain one",
		ArgsUsage: "[ID]",
		Flags:     []cli.Flag{&cli.StringFlag{Name: "format", Value: string(reports.Text), Usage: "the `FORMAT`: text, json or markdown"}},
		Action: func(c *cli.Context) error {
			list := rules.All()
			if c.NArg() > 1 {
				return errors.New("rules explains one rule at a time")
			} else if c.NArg() == 1 {
				rule, err := rules.Find(c.Args().First())
				if err != nil {
					return err
				}
				list = []rules.Rule{rule}
			}
			return reports.WriteRules(c.App.Writer, list, reports.Format(c.String("format")))
		},
	}
}
