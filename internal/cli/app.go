// Package cli wires the commands to the pipeline. It decides nothing itself.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"slices"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"ddlgate/internal/gate"
	"ddlgate/internal/nearest"
	"ddlgate/internal/plain"
	"ddlgate/internal/secret"
	"ddlgate/internal/source"
	"ddlgate/reports"
)

// version is set by the release build.
var version string

func currentVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}

func commands() []*cli.Command {
	return []*cli.Command{
		lintCommand(),
		planCommand(),
		applyCommand(),
		statusCommand(),
		driftCommand(),
		queueCommand(),
		clientCommand(),
		rulesCommand(),
		completionCommand(),
	}
}

// exitError ends a command with a code, after it has said all that it had to.
type exitError gate.Exit

func (e exitError) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

// Main runs the program, and returns its exit code.
func Main(args []string) int {
	app := &cli.App{
		Name:    "ddlgate",
		Usage:   "check, size and run ClickHouse DDL without blocking the cluster",
		Version: currentVersion(),
		Reader:  os.Stdin, Writer: os.Stdout, ErrWriter: os.Stderr,
		Commands: commands(),
		// SQL and variables hold commas.
		DisableSliceFlagSeparator: true,
		ExitErrHandler:            func(*cli.Context, error) {},
		OnUsageError:              usageError,
		Action:                    noCommand,
	}
	for _, command := range app.Commands {
		command.OnUsageError, command.HideHelpCommand = usageError, true
	}
	// An error may quote a DSN that was given in place of a path or a name.
	known := secret.Known{Passwords: secret.InAddresses(args)}
	args, err := arrange(app, asClient(args))
	if err == nil {
		err = app.RunContext(context.Background(), args)
	}
	if exit, ok := errors.AsType[exitError](err); ok {
		return int(exit)
	}
	if err != nil {
		fmt.Fprintln(app.ErrWriter, "ddlgate:", plain.Block(known.Hide(err.Error())))
		return int(gate.Unchecked)
	}
	return int(gate.Approved)
}

// usageError keeps the library from printing the whole help under a one-line mistake.
func usageError(_ *cli.Context, err error, _ bool) error { return err }

func noCommand(c *cli.Context) error {
	if !c.Args().Present() {
		return errors.Join(cli.ShowAppHelp(c), exitError(gate.Unchecked))
	}
	var names []string
	for _, command := range c.App.VisibleCommands() {
		names = append(names, command.Name)
	}
	return fmt.Errorf("there is no command %q%s", c.Args().First(), nearest.Hint(c.Args().First(), names))
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func reportOptions(c *cli.Context, format reports.Format, w io.Writer) reports.Options {
	color := isTerminal(w) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	return reports.Options{
		Format: format, Color: color, Verbose: c.Bool("verbose"), Width: terminalWidth(w), Version: currentVersion(), Path: source.RepositoryPaths(),
	}
}

// terminalWidth is 0 for anything but a terminal that can be drawn on.
func terminalWidth(w io.Writer) (width int) {
	if file, ok := w.(*os.File); ok && os.Getenv("TERM") != "dumb" {
		width, _, _ = term.GetSize(int(file.Fd()))
	}
	return max(width, 0)
}

// outputOptions are those of the report on standard output.
func outputOptions(c *cli.Context) reports.Options {
	return reportOptions(c, reports.Format(c.String("format")), c.App.Writer)
}

// finish writes the report, and ends the command with the run's exit code.
func finish(c *cli.Context, result gate.Result, options reports.Options) error {
	err := result.Report.Write(c.App.Writer, options)
	if err = errors.Join(err, writeReportFiles(c, result.Report)); err != nil {
		err = fmt.Errorf("cannot write the report: %w", err)
		// Exit 2 would promise that nothing was submitted.
		if !slices.ContainsFunc(result.Report.Statements, func(s *reports.Statement) bool { return s.Outcome != "" }) {
			return err
		}
		fmt.Fprintln(c.App.ErrWriter, "ddlgate:", err)
	}
	return exitError(result.Exit)
}
