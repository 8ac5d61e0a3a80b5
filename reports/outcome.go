package reports

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/fatih/color"

	"ddlgate/internal/distinct"
	"ddlgate/internal/plain"
	"ddlgate/internal/secret"
	"ddlgate/rules"
)

// Run is what the servers did with a statement. Its text holds no password.
type Run struct {
	// Entries are the statement's in the DDL queue.
	Entries []string `json:"entries"`
	// Hosts has each host's report on each entry: those that finished first, in that order.
	Hosts []HostRun `json:"hosts"`
	// Code is the server's error code, where it refused the statement.
	Code int `json:"code,omitempty"`
	// Message says what went wrong, or what is still to happen.
	Message string         `json:"message,omitempty"`
	Advice  []rules.Advice `json:"-"`
}

// HostRun is one host's part in a statement.
type HostRun struct {
	// Host is host:port.
	Host    string    `json:"host"`
	Entry   string    `json:"entry,omitempty"`
	State   HostState `json:"state"`
	Code    int       `json:"code,omitempty"`
	Message string    `json:"message,omitempty"`
	// Replica is the host's name in a Replicated database's log, as shard|replica. It is empty for the cluster's queue.
	Replica string `json:"-"`
	// Reported is a failure as the host wrote it, of which Message is the gist.
	Reported string `json:"-"`
}

// HostState is how far one host has come with a statement.
type HostState string

// The states of a host.
const (
	HostDone    HostState = "done"
	HostFailed  HostState = "failed"
	HostRunning HostState = "running"
	HostWaiting HostState = "waiting"
	HostSkipped HostState = "skipped" // by --skip-host, or because it has left the cluster
)

type jsonRun struct {
	Run
	Help string `json:"help,omitempty"`
}

func runJSON(r *Run) *jsonRun {
	if r == nil {
		return nil
	}
	out := &jsonRun{*r, (&rules.Finding{Advice: r.Advice}).Help()}
	out.Entries, out.Hosts = append([]string{}, r.Entries...), append([]HostRun{}, r.Hosts...)
	return out
}

// Place returns where the statement was written.
func (s *Statement) Place() (file string, line int) {
	step := s.Step.Written()
	line, _ = step.File.Position(step.Statement.Span.Start)
	return step.File.Name, line
}

// SQL returns the statement's text, with its passwords hidden.
func (s *Statement) SQL() string { return secret.Of(s.Step.File).Hide(s.Step.Statement.SQL) }

// outcomes explains each statement that stopped the run, or that is urgent now that it has.
func (t *textWriter) outcomes(statements []*Statement) {
	for _, s := range statements {
		if s.Run == nil || s.Run.Message == "" {
			continue
		}
		tone := color.FgYellow
		if s.Outcome == Failed {
			tone = color.FgRed
		}
		message := s.Run.Message
		if s.Run.Code != 0 {
			message = fmt.Sprintf("code %d: %s", s.Run.Code, message)
		}
		file, line := s.Place()
		fmt.Fprintf(t, "%s: %s\n", t.paint(string(s.Outcome), tone, color.Bold), t.paint(plain.Shorten(message, 600), color.Bold))
		fmt.Fprintf(t, "  --> %s:%d\n   |\n   | %s\n   |\n", plain.Line(file), line, plain.Shorten(s.SQL(), 200))
		for _, a := range distinct.Of(s.Run.Advice) {
			t.advice("  ", a)
		}
		// A host's "done" is its word on the entry. Where all say so of a statement that is not done, that would mislead.
		if slices.ContainsFunc(s.Run.Hosts, func(h HostRun) bool { return h.State != HostDone }) {
			writeQueueTable(t, "hosts", []string{"host", "state", "code"}, hostRows(s.Run.Hosts))
		}
		fmt.Fprintln(t)
	}
}

// hostRows puts the failures first, since a long table is cut short.
func hostRows(hosts []HostRun) (rows [][]string) {
	order := []HostState{HostFailed, HostRunning, HostWaiting, HostSkipped, HostDone}
	for _, h := range slices.SortedFunc(slices.Values(hosts), func(a, b HostRun) int {
		return cmp.Or(slices.Index(order, a.State)-slices.Index(order, b.State), cmp.Compare(a.Host, b.Host))
	}) {
		code := ""
		if h.Code != 0 {
			code = strconv.Itoa(h.Code)
		}
		rows = append(rows, []string{h.Host, string(h.State), code, plain.Shorten(h.Message, queueSQLWidth)})
	}
	return rows
}
