package reports

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/olekukonko/tablewriter"
	"github.com/olekukonko/tablewriter/tw"

	"ddlgate/internal/plain"
)

const (
	// queueListLimit keeps the cure on the screen. JSON has every row.
	queueListLimit = 10
	queueSQLWidth  = 70
	queueTextWidth = 100
)

// writeQueueText prints the verdict, then each cause with its cure, then what else is going on.
func writeQueueText(w io.Writer, q *Queue) {
	writeQueueHeadline(w, q)
	for _, b := range q.Blockers {
		writeBlocker(w, b)
	}
	writeQueueEntries(w, q.Entries)
	writeMutations(w, q.Mutations)
	writeMerges(w, q.Merges)
	if q.Cleanup != nil || len(q.Warnings) > 0 {
		fmt.Fprintln(w)
	}
	writeCleanup(w, q.Cleanup)
	for _, warning := range q.Warnings {
		writeWrapped(w, "warning: ", warning)
	}
	if q.Cleanup != nil && q.Cleanup.Config != "" {
		fmt.Fprintf(w, "To shrink the queue, put this in every server's config and restart them one by one:\n%s\n", q.Cleanup.Config)
	}
}

func writeQueueHeadline(w io.Writer, q *Queue) {
	var where []string
	if len(q.Clusters) > 0 {
		where = append(where, strings.Join(q.Clusters, ", "))
	}
	if q.Source != "" {
		where = append(where, strings.TrimSpace(q.Path+" through "+q.Source))
	}
	headline := "queue: " + string(q.State)
	if len(where) > 0 {
		headline += " (" + strings.Join(where, "; ") + ")"
	}
	fmt.Fprintln(w, plain.Line(headline))
	if q.Reason != "" {
		writeWrapped(w, "   = why: ", q.Reason)
	}
	if len(q.SkippedHosts) > 0 {
		writeWrapped(w, "   = left out by --skip-host: ", strings.Join(q.SkippedHosts, ", "))
	}
	if q.Forced != "" {
		writeWrapped(w, "   = overridden by --force-queue: ", q.Forced)
	}
}

func writeBlocker(w io.Writer, b Blocker) {
	title := "statements cannot finish"
	switch {
	case b.AgeSeconds != nil:
		title = fmt.Sprintf("%s has been unfinished for %s", b.Entry, queueAge(*b.AgeSeconds))
	case b.Table != "":
		title = "statements on " + b.Table + " cannot finish"
	}
	fmt.Fprintf(w, "\nblocked[%s]: %s\n", b.Cause, plain.Line(title))
	if b.Query != "" {
		fmt.Fprintf(w, "   | %s\n", plain.Shorten(b.Query, 4*queueTextWidth))
	}
	writeWrapped(w, "   = hosts: ", strings.Join(b.Hosts, ", "))
	for i, link := range b.Chain {
		prefix := "   = why: "
		if i > 0 {
			prefix = "       -> "
		}
		writeWrapped(w, prefix, link)
	}
	if m := b.Mutation; m != nil {
		writeWrapped(w, "   = mutation: ", fmt.Sprintf("%s (%s old, parts to do: %d)", plain.Shorten(m.Command, queueTextWidth), queueAge(m.AgeSeconds), m.PartsToDo))
		if m.FailReason != "" {
			writeWrapped(w, "   = fails with: ", plain.Shorten(m.FailReason, 4*queueTextWidth))
		}
	}
	writeWrapped(w, "   = help: ", b.Advice)
	writeCures(w, b.Cure)
}

// writeCures prints lines that can be pasted into a client as they stand.
func writeCures(w io.Writer, cures []Cure) {
	for i, cure := range cures {
		where, text := "on "+strings.Join(cure.Hosts, ", "), cure.SQL+";"
		switch {
		case cure.SQL == "":
			where, text = "in Keeper", cure.Command
		case len(cure.Hosts) == 0:
			where = "on any live host"
		case len(cure.Hosts) > 1:
			where = "on each of " + strings.Join(cure.Hosts, ", ")
		}
		fmt.Fprintf(w, "\n     -- %s\n     %s\n", plain.Line(where), plain.Line(text))
		if i == len(cures)-1 || cures[i+1].Consequence != cure.Consequence {
			fmt.Fprintln(w)
			writeWrapped(w, "   = consequence: ", cure.Consequence)
		}
	}
}

func writeQueueEntries(w io.Writer, entries []QueueEntry) {
	var rows [][]string
	for _, e := range entries {
		rows = append(rows, []string{
			strings.TrimSpace(e.Database + " " + e.Entry), queueAge(e.AgeSeconds),
			strconv.Itoa(e.Finished), strconv.Itoa(len(e.Active)), strconv.Itoa(len(e.Waiting)), plain.Shorten(e.Query, queueSQLWidth),
		})
	}
	writeQueueTable(w, "Unfinished entries", []string{"entry", "age", "finished", "running", "waiting", "statement"}, rows)
}

func writeMutations(w io.Writer, mutations []Mutation) {
	var rows [][]string
	for _, m := range mutations {
		id := m.ID
		if m.FailReason != "" {
			id += " failing"
		}
		if m.Overdue {
			id += " overdue"
		}
		hosts := strings.Join(m.Hosts, ", ")
		if len(m.Hosts) > 2 {
			hosts = fmt.Sprintf("%s and %d more", m.Hosts[0], len(m.Hosts)-1)
		}
		rows = append(rows, []string{
			m.Database + "." + m.Table, id, queueAge(m.AgeSeconds), strconv.FormatInt(m.PartsToDo, 10), hosts, plain.Shorten(m.Command, queueSQLWidth/2),
		})
	}
	writeQueueTable(w, "Unfinished mutations", []string{"table", "mutation", "age", "parts to do", "hosts", "command"}, rows)
	for _, m := range mutations[:min(len(mutations), queueListLimit)] {
		if m.FailReason != "" {
			writeWrapped(w, "  ", fmt.Sprintf("%s of %s.%s fails with: %s", m.ID, m.Database, m.Table, plain.Shorten(m.FailReason, 2*queueTextWidth)))
		}
	}
}

func writeMerges(w io.Writer, merges []Merge) {
	var rows [][]string
	for _, m := range merges {
		rows = append(rows, []string{
			m.Database + "." + m.Table, m.Host, queueAge(m.ElapsedSeconds), fmt.Sprintf("%.0f%%", 100*m.Progress), humanize.IBytes(m.Bytes),
		})
	}
	writeQueueTable(w, "Long merges", []string{"table", "host", "age", "done", "size"}, rows)
}

func writeCleanup(w io.Writer, c *QueueCleanup) {
	if c == nil {
		return
	}
	text := fmt.Sprintf("length %d (max_tasks_in_queue %d), ", c.Length, c.MaxTasksInQueue)
	if c.OldestAgeSeconds != nil {
		text += fmt.Sprintf("oldest entry %s ", queueAge(*c.OldestAgeSeconds))
	} else {
		text += "no oldest entry "
	}
	text += fmt.Sprintf("(task_max_lifetime %s), cleanup_delay_period %s", queueAge(c.TaskMaxLifetimeSeconds), queueAge(c.CleanupDelayPeriodSeconds))
	if c.Assumed {
		text += "; the limits are ClickHouse's defaults, as the server's own could not be read"
	}
	writeWrapped(w, "cleanup: ", text)
}

func writeQueueTable(w io.Writer, title string, header []string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	fmt.Fprintf(w, "\n%s\n", title)
	table := tablewriter.NewTable(w, tablewriter.WithHeaderAutoFormat(tw.Off), tablewriter.WithHeaderAlignment(tw.AlignLeft))
	table.Header(header)
	for _, row := range rows[:min(len(rows), queueListLimit)] {
		for i, cell := range row {
			row[i] = plain.Line(cell)
		}
		_ = table.Append(row) // rows of strings are always taken
	}
	_ = table.Render() // a failed write shows in the caller's writer
	if more := len(rows) - queueListLimit; more > 0 {
		fmt.Fprintf(w, "and %d more; --format json lists all\n", more)
	}
}

// writeWrapped folds prose at spaces, with the later lines under its first word.
func writeWrapped(w io.Writer, prefix, text string) {
	line, empty := prefix, true
	for word := range strings.FieldsSeq(text) {
		word = plain.Line(word)
		if !empty && len(line)+1+len(word) > queueTextWidth {
			fmt.Fprintln(w, line)
			line, empty = strings.Repeat(" ", len(prefix)), true
		}
		if !empty {
			line += " "
		}
		line, empty = line+word, false
	}
	fmt.Fprintln(w, line)
}

// queueAge writes seconds in their two largest units, such as 1h30m.
func queueAge(seconds int64) string {
	units := []struct {
		name string
		size time.Duration
	}{{"d", 24 * time.Hour}, {"h", time.Hour}, {"m", time.Minute}, {"s", time.Second}}
	d := time.Duration(seconds) * time.Second
	for i, unit := range units[:len(units)-1] {
		if d < unit.size {
			continue
		}
		text := fmt.Sprintf("%d%s", d/unit.size, unit.name)
		if rest := d % unit.size / units[i+1].size; rest > 0 {
			text += fmt.Sprintf("%d%s", rest, units[i+1].name)
		}
		return text
	}
	return fmt.Sprintf("%ds", seconds)
}
