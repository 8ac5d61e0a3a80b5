package cli

import (
	"embed"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"ddlgate/internal/client"
	"ddlgate/reports"
	"ddlgate/rules"
)

// The scripts ask the program what may follow, so they never go stale.
//
//go:embed completions
var completions embed.FS

func completionCommand() *cli.Command {
	return &cli.Command{
		Name:      "completion",
		Usage:     "print the completion script of a shell",
		ArgsUsage: "bash|zsh|fish",
		Flags:     []cli.Flag{&cli.BoolFlag{Name: "after", Hidden: true}},
		Action: func(c *cli.Context) error {
			if c.Bool("after") && c.Args().Present() {
				for _, offer := range complete(c.App, c.Args().Slice()) {
					fmt.Fprintln(c.App.Writer, offer)
				}
				return nil
			}
			script, err := completions.ReadFile("completions/ddlgate." + c.Args().First())
			if err != nil || c.NArg() != 1 {
				return errors.New("completion takes one of bash, zsh and fish")
			}
			_, err = c.App.Writer.Write(script)
			return err
		},
	}
}

// complete returns what the last word may become. A tab divides each offer from its description.
func complete(app *cli.App, words []string) []string {
	before, current := words[:len(words)-1], words[len(words)-1]
	// bash splits --flag=value at the sign; the others leave it whole.
	lead := ""
	if flag, value, ok := strings.Cut(current, "="); ok && flag == "" {
		current = value
	} else if ok && strings.HasPrefix(flag, "-") {
		before, lead, current = append(slices.Clip(before), flag), flag+"=", value
	} else if n := len(before); n > 0 && before[n-1] == "=" {
		before = before[:n-1]
	}
	var matches []string
	for _, offer := range offers(app, before, strings.HasPrefix(current, "-")) {
		if strings.HasPrefix(offer, current) {
			matches = append(matches, lead+offer)
		}
	}
	return matches
}

func offers(app *cli.App, before []string, dash bool) []string {
	if len(before) == 0 && dash {
		return flagOffers(app.VisibleFlags())
	} else if len(before) == 0 {
		var names []string
		for _, command := range app.VisibleCommands() {
			names = append(names, command.Name+"\t"+command.Usage)
		}
		return names
	}
	command, last := app.Command(before[0]), before[len(before)-1]
	switch {
	case command == nil:
		return nil
	case dash && command.Name == "client":
		return append(client.FlagNames(), flagOffers(clientFlags())...)
	case dash:
		return flagOffers(command.VisibleFlags())
	case last == "--format" && command.Name == "rules":
		return []string{string(reports.Text), string(reports.JSON), string(reports.Markdown)}
	case last == "--format" && command.Name != "client", last == "--report-format":
		return formatNames
	case last == "--fail-on":
		return []string{string(rules.Error), string(rules.Warning)}
	case last == "--allow", command.Name == "rules":
		var ids []string
		for _, rule := range rules.All() {
			ids = append(ids, rule.ID+"\t"+rule.Summary)
		}
		return ids
	case command.Name == "completion":
		return []string{"bash", "zsh", "fish"}
	}
	return nil
}

var formatNames = []string{
	string(reports.Text), string(reports.JSON), string(reports.SARIF), string(reports.GitHub), string(reports.GitLab), string(reports.Markdown),
}

func flagOffers(flags []cli.Flag) []string {
	var names []string
	for _, flag := range flags {
		if documented, ok := flag.(cli.DocGenerationFlag); ok && len(flag.Names()[0]) > 1 {
			names = append(names, "--"+flag.Names()[0]+"\t"+strings.ReplaceAll(documented.GetUsage(), "`", ""))
		}
	}
	return names
}
