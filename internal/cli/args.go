package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"ddlgate/internal/nearest"
)

// arrange moves a command's flags before its paths, where the library looks for them, and refuses unknown ones.
func arrange(app *cli.App, args []string) ([]string, error) {
	if len(args) < 2 || app.Command(args[1]) == nil || app.Command(args[1]).SkipFlagParsing {
		return args, nil
	}
	command := app.Command(args[1])
	flags, paths := slices.Clone(args[:2]), []string{}
	for rest := args[2:]; len(rest) > 0; rest = rest[1:] {
		arg := rest[0]
		if arg == "--" {
			paths = append(paths, rest[1:]...)
			break
		}
		if !strings.HasPrefix(arg, "-") || arg == "-" {
			paths = append(paths, arg)
			continue
		}
		name, _, hasValue := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		flag := findFlag(command, name)
		if flag == nil {
			return nil, unknownFlag(app, command, name)
		}
		flags = append(flags, arg)
		if _, isSwitch := flag.(*cli.BoolFlag); !isSwitch && !hasValue {
			if len(rest) == 1 || name == "rehearse" && strings.HasPrefix(rest[1], "--") { // it reads like a switch
				return nil, fmt.Errorf("--%s needs a value", name)
			}
			rest = rest[1:]
			flags = append(flags, rest[0])
		}
	}
	if len(paths) == 0 {
		return flags, nil
	}
	return slices.Concat(flags, []string{"--"}, paths), nil
}

func findFlag(command *cli.Command, name string) cli.Flag {
	for _, flag := range append(slices.Clip(command.Flags), cli.HelpFlag) {
		if slices.Contains(flag.Names(), name) {
			return flag
		}
	}
	return nil
}

func unknownFlag(app *cli.App, command *cli.Command, name string) error {
	var owners, names []string
	for _, other := range app.Commands {
		if findFlag(other, name) != nil {
			owners = append(owners, other.Name)
		}
	}
	if owners != nil {
		return fmt.Errorf("%s does not take --%s, which is for %s", command.Name, name, strings.Join(owners, " and "))
	}
	for _, flag := range command.Flags {
		names = append(names, "--"+flag.Names()[0])
	}
	return fmt.Errorf("%s has no flag --%.30s%s", command.Name, name, nearest.Hint("--"+name, names))
}
