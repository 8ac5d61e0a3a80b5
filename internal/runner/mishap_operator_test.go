package runner_test

import (
	"os"
	"slices"
	"strings"
	"time"

	"ddlgate/internal/chtest"
)

// hurry does one thing to the servers, or to the files, or to both, and applies again. None of it is a claim that the statement has run.
func (m *mishap) hurry() (exit int) {
	toServers := []string{"", "kill", "kill and mend", "kill the query", "follow the advice", "follow its first step", "ask the queue", "release"}
	if m.random.IntN(4) == 0 {
		toServers = append(toServers, "restart")
	}
	move := pick(m.random, toServers)
	edit := pick(m.random, []string{"", "", "", "edit", "edit", "remove", "rename", "move", "precede", "restore"})
	retry := m.random.IntN(4) == 0
	m.tell("%q to the servers, %q to the files", move, edit)
	switch steps := m.advice(); move {
	case "kill", "kill and mend":
		m.kill()
		if m.release(); move != "kill" {
			m.mend()
		}
	case "follow the advice":
		m.release()
		_ = m.follow(steps) // the report is from before the release
	case "follow its first step":
		m.release()
		_ = m.follow(steps[:min(1, len(steps))])
	case "kill the query":
		m.killQueries()
	case "ask the queue":
		steps = m.queueCure()
		m.release()
		_ = m.follow(steps)
	case "release":
		m.release()
	case "restart":
		n := pick(m.random, m.nodes)
		n.Restart(m.t)
		m.stalled = slices.DeleteFunc(m.stalled, func(other *chtest.Node) bool { return other == n })
		m.awaitReplicas()
	}
	m.change(edit)
	// A retry of what changes rows anew is the operator's word that they are back as they were.
	if retry && m.statement.undo == "" {
		return m.attempt("--resolve", "retry")
	}
	return m.attempt()
}

// meanwhile ends a run that waits for a stalled host.
func (m *mishap) meanwhile(r *process, how int) {
	switch {
	case how == 0:
		m.tell("  the mutation is killed during the run")
		m.kill()
		m.release()
	case how == 1 && m.file != "": // in the cluster, its lease would have to run out
		r.kill()
	default:
		_ = r.command.Process.Signal(os.Interrupt) // it may have ended
	}
}

func (m *mishap) killQueries() {
	for _, n := range m.nodes {
		n.Exec(m.t, "KILL QUERY WHERE query_kind IN ('Alter', 'Delete') AND (current_database = '"+m.db+"' OR query LIKE '%"+m.db+".t%')")
	}
}

// queueCure returns the SQL that `ddlgate queue` prints.
func (m *mishap) queueCure() []step {
	outside := *m.project
	outside.name, outside.flags = "", nil
	r := outside.start("queue", asJSON, "--blocked-after", "1s")
	r.wait()
	return cureOf(r.report().Queue)
}

func (m *mishap) change(how string) {
	switch how {
	case "edit":
		m.history.text = m.statement.edited()
	case "remove":
		m.history.text = ""
	case "rename":
		m.history.name = "1_mended.sql"
	case "move":
		m.history.name = "2_again.sql"
	case "precede":
		m.history.preceded = true
	case "restore":
		m.history = mishapFiles{name: "1_change.sql", text: m.statement.sql, followed: m.history.followed}
	}
}

// release lets the stalled hosts go on.
func (m *mishap) release() {
	for _, n := range m.stalled {
		n.Exec(m.t, "SYSTEM START MERGES "+m.db+".t")
	}
	m.stalled = nil
}

// mend replaces the bad value, where the table lets it.
func (m *mishap) mend() {
	if !m.failing || m.mutating(m.nodes...) {
		return
	}
	for _, n := range m.owners {
		if rows, _ := n.Query(m.t.Context(), "SELECT id FROM "+m.db+".t WHERE toString(s) = 'bad'"); len(rows) > 0 {
			m.byHand(n, "UPDATE s = '8' WHERE id = 8")
		}
	}
}

func (m *mishap) byHand(n *chtest.Node, command string) {
	m.tell("  on %s: %s: %v", n.Addr(), command, m.try(n, "ALTER TABLE t "+command+" SETTINGS mutations_sync = 2"))
}

// recover does what each report asks for, and no more, until a run ends well.
func (m *mishap) recover() {
	m.tell("the careful operator takes over")
	m.patience = 2 * time.Minute
	m.release()
	var word []string
	for range 7 {
		if m.attempt(word...) == 0 {
			return
		}
		steps, reason := m.advice(), m.last.reason()
		m.mend()
		if err := m.follow(steps); err != nil {
			m.t.Fatalf("the advice fails: %v", err)
		}
		m.mend()
		switch word = nil; {
		case strings.Contains(reason, "has had this mutation"):
			m.kill()
			m.mend()
			m.finish(reason)
			word = []string{"--resolve", "done"}
		case strings.Contains(reason, "When they are in line"):
			chtest.Eventually(m.t, "the mutations to end", func() bool { return !m.mutating(m.nodes...) })
			word = []string{"--resolve", "done"}
		case steps == nil && strings.Contains(reason, "--resolve retry"):
			m.undo(reason)
			word = []string{"--resolve", "retry"}
		}
	}
	m.t.Fatal("the advice leads nowhere")
}

// undo puts back the rows that a retry will change.
func (m *mishap) undo(reason string) {
	if m.statement.undo != "" {
		m.within(reason, m.statement.undo)
	}
}

// finish gives the rows what the statement was to give them.
func (m *mishap) finish(reason string) {
	m.undo(reason)
	command, _, _ := strings.Cut(strings.TrimPrefix(m.statement.sql, "ALTER TABLE t{on} "), " SETTINGS")
	m.within(reason, command)
}

// within runs a command on the rows that a report concerns: all, or those of one partition or one host.
func (m *mishap) within(reason, command string) {
	for _, s := range m.last.report().Statements {
		if _, rest, found := strings.Cut(s.Step, "ID '"); found && s.Run.Message != "" {
			command = strings.ReplaceAll(command, "WHERE ", "WHERE p = "+rest[:1]+" AND ")
		}
	}
	for i, n := range m.owners {
		// In a Replicated database, one host's ALTER goes to every shard.
		if (i == 0 || m.on != "") && (!strings.Contains(reason, "this host and its replicas alone") || strings.Contains(reason, "on "+n.Addr()+":")) {
			m.byHand(n, command)
		}
	}
}
