package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"ddlgate/internal/client"
	"ddlgate/internal/cluster"
	"ddlgate/reports"
)

const clientUsage = "stand in for clickhouse-client, and send its DDL through the gate"

const clientDescription = `These flags are clickhouse-client's, and mean the same:

   -h, --host HOST   --port PORT   -u, --user USER   --password [PASSWORD]   --ask-password
   -d, --database NAME   -s, --secure   --no-secure   --accept-invalid-certificate
   -C, --config-file FILE   --connection NAME   clickhouse://USER:PASSWORD@HOST:PORT/DATABASE
   -q, --query SQL   --queries-file FILE   -n, --multiquery   -m, --multiline
   -f, --format FORMAT   -E, --vertical   -t, --time   --echo   --query_id ID
   --param_NAME=VALUE   --SETTING=VALUE   --history_file FILE

With no query, statements come from standard input, or from a prompt on a terminal.
Results go to standard output, findings to standard error. The options below are ddlgate's own.`

func clientCommand() *cli.Command {
	return &cli.Command{Name: "client", Usage: clientUsage, SkipFlagParsing: true, HideHelp: true, Action: startClient}
}

// asClient makes a link named clickhouse-client or ddlgate-client mean `ddlgate client`.
func asClient(args []string) []string {
	if len(args) == 0 {
		return args
	}
	if name := strings.TrimSuffix(strings.ToLower(filepath.Base(args[0])), ".exe"); name == "clickhouse-client" || name == "ddlgate-client" {
		return slices.Insert(slices.Clone(args), 1, "client")
	}
	return args
}

// clientFlags are ddlgate's own. Those whose names the real client has taken go by others.
func clientFlags() []cli.Flag {
	taken := []string{"query", "format", "config", "host", "port", "user", "password", "database", "secure"}
	flags := slices.DeleteFunc(slices.Concat(inputFlags(), liveFlags(), connectionFlags()), func(f cli.Flag) bool {
		return slices.Contains(taken, f.Names()[0])
	})
	format, config := formatFlag().(*cli.StringFlag), configFlag().(*cli.StringFlag)
	format.Name, config.Name = "report-format", "gate-config"
	return append(flags, format, config, byPartitionFlag(), eachHostFlag(), timeoutFlag())
}

func takesValue(flags []cli.Flag) map[string]bool {
	takes := map[string]bool{}
	for _, flag := range flags {
		_, isSwitch := flag.(*cli.BoolFlag)
		takes[flag.Names()[0]] = !isSwitch
	}
	return takes
}

// startClient takes the real client's flags out of the command line, and has the library read the rest.
func startClient(c *cli.Context) error {
	flags := clientFlags()
	args, err := client.Parse(c.Args().Slice(), takesValue(flags))
	if err != nil {
		return err
	}
	if args.Has("version") {
		fmt.Fprintln(c.App.Writer, "ddlgate version", currentVersion())
		return nil
	}
	app := &cli.App{
		Name: "ddlgate client", HelpName: "ddlgate client", Usage: clientUsage, UsageText: "ddlgate client [ADDRESS] [options]", Description: clientDescription,
		Flags: append(flags, &cli.StringFlag{Name: "config", Hidden: true}), HideHelp: true, DisableSliceFlagSeparator: true,
		Reader: c.App.Reader, Writer: c.App.Writer, ErrWriter: c.App.ErrWriter, ExitErrHandler: c.App.ExitErrHandler, OnUsageError: usageError,
		Action: func(c *cli.Context) error { return runClient(c, args) },
	}
	return app.RunContext(c.Context, append([]string{app.Name}, args.Own...))
}

func runClient(c *cli.Context, args *client.Arguments) error {
	if args.Has("help") {
		return cli.ShowAppHelp(c)
	}
	if c.IsSet("gate-config") {
		if err := c.Set("config", c.String("gate-config")); err != nil {
			return err
		}
	}
	o, err := inputOptions(c)
	if err != nil {
		return err
	}
	live, err := liveOptions(c)
	if err != nil {
		return err
	}
	live.Connection = cluster.Options{
		DSN: c.String("dsn"), SkipHosts: c.StringSlice("skip-host"),
		TLS: cluster.TLS{CAFile: c.String("ca-file"), CertFile: c.String("cert-file"), KeyFile: c.String("key-file")},
	}
	setup := &client.Setup{
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Options: *o, Live: *live,
		Report:        reportOptions(c, reports.Format(c.String("report-format")), os.Stderr),
		Keep:          func(report *reports.Report) error { return writeReportFiles(c, report) },
		Interruptible: func() (context.Context, func()) { return interruptible(c.Context, c.Duration("timeout")) },
	}
	if setup.Live.Waiting = nil; setup.Report.Format == reports.Text {
		setup.Events = newProgress(os.Stderr, true)
	}
	exit, err := client.Run(args, setup)
	if err != nil {
		return err
	}
	return exitError(exit)
}
