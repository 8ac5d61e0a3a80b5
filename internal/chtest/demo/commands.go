package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"ddlgate/internal/chtest"
)

// demo shows commands as it runs them, and fails where one does not do what the story says.
type demo struct {
	chtest.T
	ctx     context.Context
	out     io.Writer
	program string
	dir     string // where the commands run, away from the user's configuration
	cluster *chtest.Cluster
}

func newDemo(ctx context.Context, t chtest.T, out io.Writer, program string) *demo {
	d := &demo{T: t, ctx: ctx, out: out}
	var err error
	d.program, err = filepath.Abs(program)
	d.check(err)
	d.dir, err = os.MkdirTemp("", "ddlgate-demo-")
	d.check(err)
	d.Cleanup(func() { _ = os.RemoveAll(d.dir) })
	return d
}

// ddlgate runs the program, which must exit with a status and mention a text.
func (d *demo) ddlgate(status int, mention string, args ...string) string {
	output, exit := d.run(args)
	if exit != status || !strings.Contains(output, mention) {
		d.Fatalf("ddlgate %s should exit with %d and mention %q", args[0], status, mention)
	}
	return output
}

// run shows and runs the program against the first node.
func (d *demo) run(args []string) (output string, exit int) { return d.runUntil(nil, args) }

// runUntil also interrupts the program once a condition holds, if there is one.
func (d *demo) runUntil(interrupt func() bool, args []string) (output string, exit int) {
	node := d.cluster.Nodes[0]
	args = slices.Concat(args, []string{"--host", node.Host, "--port", strconv.Itoa(node.Port)})
	fmt.Fprintln(d.out, "$ ddlgate", commandLine(args))

	var text bytes.Buffer
	cmd := exec.CommandContext(d.ctx, d.program, args...)
	cmd.Dir = d.dir
	cmd.Stdout = io.MultiWriter(d.out, &text)
	cmd.Stderr = cmd.Stdout
	// The user's own settings could point the command at a real cluster.
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "CLICKHOUSE_") || strings.HasPrefix(variable, "DDLGATE_")
	}), "HOME="+d.dir, "XDG_CONFIG_HOME="+d.dir)
	d.check(cmd.Start())
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	if interrupt != nil {
		chtest.Eventually(d, "the moment to interrupt ddlgate", func() bool { return len(ended) > 0 || interrupt() })
		_ = cmd.Process.Signal(os.Interrupt) // if it has ended, its status says why
	}
	<-ended
	fmt.Fprintf(d.out, "[exit %d]\n\n", cmd.ProcessState.ExitCode())
	return text.String(), cmd.ProcessState.ExitCode()
}

// runPrintedCure runs each statement of a report on the hosts that the comment above it names.
func (d *demo) runPrintedCure(report string) {
	var hosts []*chtest.Node
	var sql string
	for line := range strings.Lines(report) {
		switch line = strings.TrimSpace(line); {
		case strings.HasPrefix(line, "-- ") && strings.Contains(line, " on "):
			named := strings.FieldsFunc(line, func(r rune) bool { return r == ' ' || r == ',' })
			hosts = slices.DeleteFunc(slices.Clone(d.cluster.Nodes), func(n *chtest.Node) bool { return !slices.Contains(named, n.Addr()) })
		case line == "":
			hosts = nil
		case hosts != nil:
			if sql += line + " "; strings.HasSuffix(line, ";") {
				for _, n := range hosts {
					fmt.Fprintln(d.out, n.Addr(), ":)", sql)
					n.Exec(d, sql)
				}
				sql = ""
			}
		}
	}
	fmt.Fprintln(d.out)
}

func (d *demo) check(err error) {
	if err != nil {
		d.Fatalf("%v", err)
	}
}

func commandLine(args []string) string {
	words := slices.Clone(args)
	for n, word := range words {
		if strings.Contains(word, " ") {
			words[n] = strconv.Quote(word)
		}
	}
	return strings.Join(words, " ")
}

func (d *demo) narrate(text string) {
	fmt.Fprintf(d.out, "\n%s\n%s\n\n", strings.Repeat("=", 78), text)
}
