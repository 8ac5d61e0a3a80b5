// Package client stands in for clickhouse-client: it takes its flags and config
// files, prints what it prints, and sends DDL through the gate.
package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"golang.org/x/term"

	"ddlgate/internal/client/result"
	"ddlgate/internal/cluster"
	"ddlgate/internal/gate"
	"ddlgate/internal/nearest"
	"ddlgate/internal/plain"
	"ddlgate/internal/runner"
	"ddlgate/internal/secret"
	"ddlgate/parser"
	"ddlgate/reports"
	"ddlgate/schema"
)

// ClickHouse's error codes that are used as exit statuses, and the shell's for an interrupt.
const (
	codeSyntax      = 62
	codeNetwork     = 210
	codeUnfinished  = 341
	exitInterrupted = 130
)

// Setup is what ddlgate's own flags say, and the surroundings.
type Setup struct {
	Stdin, Stdout, Stderr *os.File

	// Options and Live say how to judge. Of the connection, only the DSN, the TLS files and SkipHosts are read.
	Options gate.Options
	Live    gate.Live
	Events  runner.Events
	// Report says how the report is written to Stderr. Keep, if set, gets each final one too.
	Report reports.Options
	Keep   func(*reports.Report) error
	// Interruptible returns the context of one run, which a signal or the time-out ends.
	Interruptible func() (context.Context, func())
}

type client struct {
	*Setup
	args    *Arguments
	options options
	console *gate.Console
	// session has the settings in force, and parameters the query parameters.
	session    schema.Session
	parameters map[string]string
	// terminal is nil unless the user is at one, and can be asked.
	terminal    *terminal
	interactive bool
	stdinRead   bool
}

// Run does what the command line says, and returns the exit status. An error means that nothing was submitted.
func Run(args *Arguments, setup *Setup) (int, error) {
	if os.Getenv(handedOver) != "" {
		return 0, fmt.Errorf("the clickhouse-client on PATH leads back to ddlgate; set %s to the real one's path", realClientVariable)
	}
	c := &client{Setup: setup, args: args, parameters: args.parameters}
	var err error
	if c.options, err = args.resolve(&setup.Live.Connection); err != nil {
		return 0, err
	}
	if c.options.on("ask-password") {
		if c.options["password"], err = c.askPassword(); err != nil {
			return 0, err
		}
	}
	servers, err := args.servers(c.options, setup.Live.Connection)
	if err != nil {
		return 0, err
	}
	c.interactive = isTerminal(c.Stdin) && len(args.queries)+len(args.files) == 0
	if c.interactive || isTerminal(c.Stdin) && isTerminal(c.Stderr) {
		c.terminal = newTerminal(c.Stdin, c.Stderr)
	}
	var name, text string
	if !c.interactive {
		if name, text, err = c.readInput(); err != nil {
			return 0, err
		}
	}
	if err := c.connect(servers); err != nil {
		return c.failToConnect(err)
	}
	defer c.console.Close()
	if err := c.startSession(); err != nil {
		return 0, err
	}
	if c.interactive {
		return 0, c.prompt()
	}
	return c.run(name, text)
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// say writes a line for the user to standard error.
func (c *client) say(format string, args ...any) {
	fmt.Fprintln(c.Stderr, plain.Block(secret.Hide(fmt.Sprintf(format, args...))))
}

// connect takes the first server that answers. A refusal is final: the others would repeat it.
func (c *client) connect(servers []cluster.Options) error {
	ctx, stop := c.Interruptible()
	defer stop()
	var failures []error
	for _, c.Live.Connection = range servers {
		c.Live.Connection.Notify = func(line string) { c.say("ddlgate: %s", line) }
		var err error
		if c.console, err = gate.NewConsole(ctx, &c.Live); err == nil {
			return nil
		} else if cluster.Code(err) != 0 || ctx.Err() != nil {
			return err
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}

func (c *client) failToConnect(err error) (int, error) {
	if _, reached := errors.AsType[*cluster.Error](err); !reached {
		return 0, err
	}
	code := cmp.Or(cluster.Code(err), codeNetwork)
	c.say("Code: %d. %v", code, err)
	// Only a server can tell a setting from a misspelt flag, which may be the cause.
	for _, s := range c.args.settings {
		c.say("ddlgate: --%s is no flag, and was taken for a setting%s", s.Name, nearest.Hint("--"+s.Name, c.args.known))
	}
	return status(code), nil
}

// status is the real client's exit status for an error code.
func status(code int) int { return cmp.Or(code&0xFF, 0xFF) }

// startSession gathers the settings of the config file and the command line.
func (c *client) startSession() error {
	server := &c.console.Client.Server
	var settings []parser.Setting
	for _, name := range slices.Sorted(maps.Keys(c.options)) {
		_, isFlag := flags[name]
		_, isHarmless := harmless[name]
		if _, known := server.Setting(name); known && !isFlag && !isHarmless && !slices.Contains(unsupported, name) {
			settings = append(settings, parser.Setting{Name: name, Value: c.options.text(name)})
		}
	}
	for _, s := range c.args.settings {
		name := strings.ReplaceAll(s.Name, "-", "_")
		if _, known := server.Setting(name); !known && name != "profile" {
			return fmt.Errorf("--%.80s is neither a flag of client nor a setting of this server%s", s.Name, nearest.Hint("--"+s.Name, c.knownNames()))
		}
		settings = append(settings, parser.Setting{Name: name, Value: s.Value})
	}
	// A profile would undo the settings before it, and readonly would forbid those after it.
	order := map[string]int{"profile": -1, "readonly": 1}
	slices.SortStableFunc(settings, func(a, b parser.Setting) int { return order[a.Name] - order[b.Name] })
	c.session = schema.NewSession("", nil).With(settings)
	c.Options.Settings = c.session.Settings()
	return nil
}

func (c *client) knownNames() []string {
	ctx, stop := c.Interruptible()
	defer stop()
	names := slices.Clone(c.args.known)
	rows, _ := c.console.Client.Query(ctx, "SELECT name FROM system.settings") // it is only for a suggestion
	for _, row := range rows {
		names = append(names, "--"+row.String("name"))
	}
	return names
}

// old reports whether the server is as old as 18.16, which has no query parameters, among other things.
func (c *client) old() bool { return result.Settings(c.console.Client.Server.Setting).Old() }

func (c *client) gateOptions(s *script) *gate.Options {
	o := c.Options
	o.Texts, o.Verbatim = []gate.Text{{Name: s.name, SQL: []byte(s.text)}}, len(o.Vars) == 0
	return &o
}
