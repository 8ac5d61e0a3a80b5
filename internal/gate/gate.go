// Package gate is the pipeline behind lint, plan, apply and client: parse, schema,
// effect, live facts, rules, queue verdict, run. Each command stops at its own point.
package gate

import (
	"io"

	"ddlgate/internal/config"
	"ddlgate/parser"
	"ddlgate/reports"
	"ddlgate/rules"
)

// Exit is the program's exit code.
type Exit int

// The exit codes. Refused, Unchecked and Blocked promise that the run submitted nothing.
const (
	Approved  Exit = iota // or applied to completion
	Refused               // by a rule
	Unchecked             // usage, config, input, connection, or a queue in an unknown state
	Blocked               // by the queue; it wins over Refused
	Failed                // on the server
	Undecided             // a statement is still running, or its outcome is unknown
	Stopped               // between statements: some ran, and the rest were not submitted
)

// Result is the end of a run.
type Result struct {
	Report *reports.Report
	Exit   Exit
}

// Options says what to read and how to judge it. What is set here beats the config file.
type Options struct {
	// Paths are files, folders, globs, or "-" for Stdin.
	Paths []string
	Stdin io.Reader
	// Texts stand in place of paths. They run in turn, in one history.
	Texts []Text
	// Schema holds paths that are read for the schema only.
	Schema []string
	// Since is a git revision. If it is set, only what changed since then is reported on.
	Since string

	Vars map[string]string
	Env  func(string) (string, bool)
	// Verbatim reads plain SQL, without placeholders or migration marks.
	Verbatim  bool
	Rollbacks bool

	// Database and Settings are those that every file's session starts with.
	Database string
	Settings []parser.Setting

	Configs *config.Finder
	Allow   []string
	FailOn  rules.Severity
	Server  rules.Version
}

// Text is SQL that has no file.
type Text struct {
	// Name stands for the file's in reports.
	Name string
	SQL  []byte
}
