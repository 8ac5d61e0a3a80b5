package reports

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/fatih/color"

	"ddlgate/internal/amount"
	"ddlgate/internal/plain"
)

const (
	// queueListLimit keeps the cure on the screen. JSON has every row.
	queueListLimit = 10
	queueSQLWidth  = 70
	queueTextWidth = 100
	queueMargin    = "  "
)

var stateColors = map[QueueState]color.Attribute{
	QueueClear: color.FgGreen, QueueBusy: color.FgYellow, QueueBlocked: color.FgRed, QueueUnknown: color.FgRed,
}

// Write writes the verdict on its own, as the queue command does.
func (q *Queue) Write(w io.Writer, options Options) error {
	switch options.Format {
	case Text:
		t := newTextWriter(w, options)
		writeQueueText(t, q)
		return t.Flush()
	case JSON:
		return encodeJSON(w, struct {
			Version int    `json:"version"`
			Queue   *Queue `json:"queue"`
		}{jsonVersion, q})
	default:
		return (&Report{Queue: q}).Write(w, options)
	}
}

// stops reports whether the verdict keeps statements from being submitted.
func (q *Queue) stops() bool {
	return (q.State == QueueBlocked || q.State == QueueUnknown) && q.Forced == ""
}

// quiet reports whether the state is all that there is to say.
func (q *Queue) quiet() bool {
	return (q.State == QueueClear || q.State == QueueNotApplicable) && q.Forced == "" && (q.Cleanup == nil || q.Cleanup.Config == "") &&
		len(q.Blockers)+len(q.Entries)+len(q.Failed)+len(q.Mutations)+len(q.Merges)+len(q.Warnings)+len(q.SkippedHosts) == 0
}

// writeQueueText prints the verdict, then each cause with its cure, then what else is going on.
func writeQueueText(t *textWriter, q *Queue) {
	writeQueueHeadline(t, q)
	for _, b := range q.Blockers {
		writeBlocker(t, b)
	}
	writeQueueEntries(t, q.Entries)
	writeMutations(t, q.Mutations)
	if len(q.Cure) > 0 {
		t.aside(queueMargin, "help", "A failing mutation is retried for ever, and holds its table's later ones. Remove what makes it fail, or give it up:")
		writeCures(t, q.Cure)
	}
	writeFailedEntries(t, q.Failed)
	writeMerges(t, q.Merges)
	cleanup := q.Cleanup != nil && (t.options.Verbose || q.Cleanup.Config != "")
	if len(q.Blockers)+len(q.Entries)+len(q.Mutations)+len(q.Merges) > 0 && (cleanup || len(q.Warnings) > 0) {
		fmt.Fprintln(t)
	}
	if cleanup {
		writeCleanup(t, q.Cleanup)
	}
	for _, warning := range q.Warnings {
		t.aside(queueMargin, "warning", warning)
	}
	if q.Cleanup != nil && q.Cleanup.Config != "" {
		fmt.Fprintf(t, "To shrink the queue, put this in every server's config and restart them one by one:\n%s\n", q.Cleanup.Config)
	}
}

func writeQueueHeadline(t *textWriter, q *Queue) {
	var where []string
	if len(q.Clusters) > 0 {
		where = append(where, strings.Join(q.Clusters, ", "))
	}
	oneLine := q.quiet() && !t.options.Verbose
	if oneLine && q.Reason != "" {
		where = append(where, q.Reason)
	}
	if q.Source != "" && !oneLine {
		where = append(where, strings.TrimSpace(q.Path+" through "+q.Source))
	}
	headline := "queue: " + string(q.State)
	if len(where) > 0 {
		headline += " (" + strings.Join(where, "; ") + ")"
	}
	if len(q.Cure) > 0 && q.State != QueueBlocked {
		headline += ", but a mutation keeps failing"
	}
	fmt.Fprintln(t, t.paint(plain.Line(headline), stateColors[q.State], color.Bold))
	if q.Reason != "" && !oneLine {
		t.aside(queueMargin, "why", q.Reason)
	}
	if len(q.SkippedHosts) > 0 {
		t.aside(queueMargin, "left out by --skip-host", strings.Join(q.SkippedHosts, ", "))
	}
	if q.Forced != "" {
		t.aside(queueMargin, "overridden by --force-queue", q.Forced)
	}
}

func writeBlocker(t *textWriter, b Blocker) {
	title := "statements cannot finish"
	switch {
	case b.AgeSeconds != nil:
		title = fmt.Sprintf("%s has been unfinished for %s", b.Entry, queueAge(*b.AgeSeconds))
	case b.Table != "":
		title = "statements on " + b.Table + " cannot finish"
	}
	fmt.Fprintf(t, "\n%s: %s\n", t.paint("blocked["+string(b.Cause)+"]", color.FgRed, color.Bold), t.paint(plain.Line(title), color.Bold))
	if b.Query != "" {
		fmt.Fprintf(t, "   | %s\n", plain.Shorten(b.Query, 4*queueTextWidth))
	}
	t.aside(queueMargin, "hosts", strings.Join(b.Hosts, ", "))
	for _, link := range b.Chain {
		t.aside(queueMargin, "why", link)
	}
	if m := b.Mutation; m != nil {
		state := queueAge(m.AgeSeconds) + " old"
		if m.PartsToDo > 0 {
			state += ", " + amount.Of(int(m.PartsToDo), "part") + " to do"
		}
		t.aside(queueMargin, "mutation", plain.Shorten(m.Command, queueTextWidth)+" ("+state+")")
		if m.FailReason != "" {
			t.aside(queueMargin, "fails with", plain.Shorten(m.FailReason, 4*queueTextWidth))
		}
	}
	t.aside(queueMargin, "help", b.Advice)
	writeCures(t, b.Cure)
}

// writeCures prints lines that can be pasted into a client as they stand.
func writeCures(t *textWriter, cures []Cure) {
	// Cures with one consequence are one step, which differs only from shard to shard.
	steps := slices.CompactFunc(slices.Clone(cures), func(a, b Cure) bool { return a.Consequence == b.Consequence })
	step := 0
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
		fmt.Fprintln(t)
		if len(steps) > 1 && (i == 0 || cures[i-1].Consequence != cure.Consequence) {
			step++
			fmt.Fprintf(t, "     -- step %d of %d\n", step, len(steps))
		}
		fmt.Fprintf(t, "     -- %s\n     %s\n", plain.Line(where), t.paint(plain.Line(text), color.FgGreen))
		if i == len(cures)-1 || cures[i+1].Consequence != cure.Consequence {
			fmt.Fprintln(t)
			t.aside(queueMargin, "consequence", cure.Consequence)
		}
	}
}

func writeQueueEntries(t *textWriter, entries []QueueEntry) {
	var rows [][]string
	for _, e := range entries {
		rows = append(rows, []string{
			strings.TrimSpace(e.Database + " " + e.Entry), queueAge(e.AgeSeconds),
			strconv.Itoa(e.Finished), strconv.Itoa(len(e.Active)), strconv.Itoa(len(e.Waiting)), plain.Shorten(e.Query, queueSQLWidth),
		})
	}
	writeQueueTable(t, "Unfinished entries", []string{"entry", "age", "finished", "running", "waiting"}, rows)
}

func writeFailedEntries(t *textWriter, entries []FailedEntry) {
	if len(entries) > 0 {
		fmt.Fprintln(t, "\nEntries that failed recently")
	}
	for _, e := range entries[:min(len(entries), queueListLimit)] {
		t.aside(queueMargin, e.Entry, fmt.Sprintf("%s, %s ago", plain.Shorten(e.Query, queueSQLWidth), queueAge(e.AgeSeconds)))
		t.aside(queueMargin+"  ", "failed on", fmt.Sprintf("%s (done on %d): %s", strings.Join(e.Hosts, ", "), e.Succeeded, plain.Shorten(e.Message, 2*queueTextWidth)))
	}
	if more := len(entries) - queueListLimit; more > 0 {
		fmt.Fprintf(t, "and %d more; --format json lists all\n", more)
	}
	if slices.ContainsFunc(entries, func(e FailedEntry) bool { return e.Succeeded > 0 }) {
		t.aside(queueMargin, "help", "The hosts may now differ: run ddlgate drift.")
	}
}

func writeMutations(t *textWriter, mutations []Mutation) {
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
			hosts = fmt.Sprintf("%s +%d", m.Hosts[0], len(m.Hosts)-1)
		}
		rows = append(rows, []string{
			m.Database + "." + m.Table, id, queueAge(m.AgeSeconds), strconv.FormatInt(m.PartsToDo, 10), hosts, plain.Shorten(m.Command, queueSQLWidth),
		})
	}
	writeQueueTable(t, "Unfinished mutations", []string{"table", "mutation", "age", "parts left", "hosts"}, rows)
	for _, m := range mutations[:min(len(mutations), queueListLimit)] {
		if m.FailReason != "" {
			t.aside(queueMargin, "failing", fmt.Sprintf("%s of %s.%s: %s", m.ID, m.Database, m.Table, plain.Shorten(m.FailReason, 2*queueTextWidth)))
		}
	}
}

func writeMerges(t *textWriter, merges []Merge) {
	var rows [][]string
	for _, m := range merges {
		rows = append(rows, []string{
			m.Database + "." + m.Table, m.Host, queueAge(m.ElapsedSeconds), fmt.Sprintf("%.0f%%", 100*m.Progress), humanize.IBytes(m.Bytes),
		})
	}
	writeQueueTable(t, "Long merges", []string{"table", "host", "age", "done", "size"}, rows)
}

func writeCleanup(t *textWriter, c *QueueCleanup) {
	text := fmt.Sprintf("%d of %d entries (max_tasks_in_queue), ", c.Length, c.MaxTasksInQueue)
	if c.OldestAgeSeconds != nil {
		text += fmt.Sprintf("the oldest %s of %s", queueAge(*c.OldestAgeSeconds), queueAge(c.TaskMaxLifetimeSeconds))
	} else {
		text += "kept for " + queueAge(c.TaskMaxLifetimeSeconds)
	}
	text += fmt.Sprintf(" (task_max_lifetime), trimmed every %s at most (cleanup_delay_period)", queueAge(c.CleanupDelayPeriodSeconds))
	if c.Assumed {
		text += "; these limits are the defaults, as the server's are not shown"
	}
	t.aside(queueMargin, "cleanup", text)
}

// writeQueueTable puts a cell that has no heading, such as a statement, on a line of its own under its row.
func writeQueueTable(t *textWriter, title string, header []string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	shown := append([][]string{header}, rows[:min(len(rows), queueListLimit)]...)
	var aligned strings.Builder
	table := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, row := range shown {
		cells := make([]string, len(header))
		for i := range cells {
			cells[i] = plain.Line(row[i])
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	_ = table.Flush() // a Builder takes every write
	t.put("\n", title, "\n")
	for i, line := range strings.SplitN(aligned.String(), "\n", len(shown)) {
		// The bar keeps a name from starting a line of a CI log.
		t.put(" | ", strings.TrimRight(line, " \n"), "\n")
		if row := shown[i]; len(row) > len(header) && row[len(header)] != "" {
			t.put(" |     ", plain.Line(row[len(header)]), "\n")
		}
	}
	if more := len(rows) - queueListLimit; more > 0 {
		fmt.Fprintf(t, "and %d more; --format json lists all\n", more)
	}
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
