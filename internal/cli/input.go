package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"ddlgate/internal/config"
	"ddlgate/internal/gate"
	"ddlgate/parser"
	"ddlgate/reports"
	"ddlgate/rules"
)

// formatFlag takes the formats of a report, and those that only one command has.
func formatFlag(own ...string) cli.Flag {
	formats := append([]string{"text", "json", "sarif", "github", "gitlab", "markdown"}, own...)
	last := len(formats) - 1
	return &cli.StringFlag{
		Name: "format", Value: string(reports.Text), Usage: "the report's `FORMAT`: " + strings.Join(formats[:last], ", ") + " or " + formats[last],
		Action: func(_ *cli.Context, name string) (err error) {
			if !slices.Contains(own, name) {
				_, err = reports.ParseFormat(name)
			}
			return err
		},
	}
}

func verboseFlag() cli.Flag {
	return &cli.BoolFlag{Name: "verbose", Usage: "show each finding by itself, the alternatives to each advice, the cost on each host and the queue's limits", DisableDefaultText: true}
}

func configFlag() cli.Flag {
	return &cli.StringFlag{Name: "config", Usage: "use this `FILE` in place of the nearest .ddlgate.yml", TakesFile: true}
}

func rollbacksFlag() cli.Flag {
	return &cli.BoolFlag{Name: "rollbacks", Usage: "also judge down sections and down files", DisableDefaultText: true}
}

func sinceFlag() cli.Flag {
	return &cli.StringFlag{
		Name: "since", Usage: "report only on what changed since the merge base with this git `REVISION`",
		Action: func(_ *cli.Context, revision string) error {
			if revision == "" {
				return errors.New("--since is empty; give a revision, such as origin/main, or leave it out")
			}
			return nil
		},
	}
}

func varFlag() cli.Flag {
	return &cli.StringSliceFlag{Name: "var", Usage: "fill a placeholder, as `NAME=VALUE`", KeepSpace: true}
}

func settingFlag() cli.Flag {
	return &cli.StringSliceFlag{Name: "setting", Usage: "a query setting for the whole run, as `NAME=VALUE`; it counts for the rules", KeepSpace: true}
}

// settingOptions lets the parser say what the name of a setting is.
func settingOptions(c *cli.Context) (settings []parser.Setting, err error) {
	for _, pair := range c.StringSlice("setting") {
		name, value, ok := strings.Cut(pair, "=")
		if words := slices.Collect(parser.Tokens(name)); !ok || len(words) != 1 || words[0].Kind != parser.TokenWord {
			return nil, errors.New("--setting takes NAME=VALUE")
		}
		settings = append(settings, parser.Setting{Name: strings.TrimSpace(name), Value: strings.TrimSpace(value)})
	}
	return settings, nil
}

// inputFlags are those of every command that reads statements.
func inputFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringSliceFlag{Name: "query", Aliases: []string{"q"}, Usage: "judge this `SQL` in place of paths", KeepSpace: true},
		formatFlag(), verboseFlag(), reportFileFlag(),
		&cli.StringFlag{Name: "fail-on", Usage: "the lowest `SEVERITY` that refuses: error or warning", DefaultText: "error"},
		&cli.StringSliceFlag{Name: "allow", Usage: "accept this `RULE`'s findings for this run"},
		varFlag(),
		&cli.StringSliceFlag{Name: "schema", Usage: "read this `PATH` for the schema only", TakesFile: true},
		configFlag(),
	}
}

// inputOptions reads inputFlags and the paths, and gives the other flags their defaults from the config file.
func inputOptions(c *cli.Context) (*gate.Options, error) {
	o := &gate.Options{
		Paths: c.Args().Slice(), Stdin: c.App.Reader, Schema: c.StringSlice("schema"),
		Vars: map[string]string{}, Env: os.LookupEnv, Rollbacks: c.Bool("rollbacks"), Since: c.String("since"),
		Rehearse: c.String("rehearse"), Notify: func(message string) { fmt.Fprintln(c.App.ErrWriter, "waiting:", message) },
	}
	for _, sql := range c.StringSlice("query") {
		o.Texts = append(o.Texts, gate.Text{Name: "<query>", SQL: []byte(sql)})
	}
	if len(o.Texts) > 0 && len(o.Paths) > 0 {
		return nil, errors.New("give paths or --query, not both")
	}
	for _, pair := range c.StringSlice("var") {
		name, value, ok := strings.Cut(pair, "=")
		if !ok || name == "" {
			return nil, errors.New("--var takes NAME=VALUE")
		}
		o.Vars[name] = value
	}
	for _, ids := range c.StringSlice("allow") {
		for id := range strings.SplitSeq(ids, ",") {
			if _, err := rules.Find(id); err != nil {
				return nil, fmt.Errorf("--allow: %w", err)
			}
			o.Allow = append(o.Allow, id)
		}
	}
	var err error
	if o.Settings, err = settingOptions(c); err != nil {
		return nil, err
	}
	if c.IsSet("fail-on") {
		if o.FailOn, err = config.OneOf("--fail-on", c.String("fail-on"), rules.Error, rules.Warning); err != nil {
			return nil, err
		}
	}
	o.Configs, err = useConfig(c)
	return o, err
}

// useConfig gives each flag that was not set its value from the config of the first path.
func useConfig(c *cli.Context) (*config.Finder, error) {
	finder := &config.Finder{}
	var err error
	if c.IsSet("config") {
		if finder.Fixed, err = config.Read(c.String("config")); err != nil {
			return nil, err
		}
	}
	dir := c.Args().First()
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		dir = filepath.Dir(dir)
	}
	file, err := finder.For(dir)
	if err != nil {
		return nil, err
	}
	for name, value := range file.Flags {
		if findFlag(c.Command, name) != nil && !c.IsSet(name) {
			if err := c.Set(name, value); err != nil {
				return nil, fmt.Errorf("%s: %q is no value for %s: %w", file.Path, value, name, err)
			}
		}
	}
	return finder, nil
}
