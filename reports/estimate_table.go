package reports

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/olekukonko/tablewriter"
	"github.com/olekukonko/tablewriter/tw"

	"ddlgate/estimator"
	"ddlgate/internal/plain"
)

// costHeader names the cells of costRows.
var costHeader = []string{"host", "shard", "parts", "rows", "writes", "rows removed", "time"}

// costRows gives a row for each host and, where there are several, one for the total.
// The cells are not yet safe to print.
func costRows(e *estimator.Estimate) [][]string {
	var rows [][]string
	for _, h := range e.Hosts {
		cells := costCells(e, h.Figures, h.Duration)
		if h.Host.Skipped {
			cells[0] = "skipped"
		} else if h.Host.Fault != "" {
			cells[0] = "not read"
		}
		rows = append(rows, append([]string{h.Host.Address, strconv.Itoa(h.Shard)}, cells...))
	}
	if len(e.Hosts) > 1 {
		rows = append(rows, append([]string{"total, each shard once", ""}, costCells(e, e.Total, e.Duration())...))
	}
	return rows
}

var signs = map[estimator.Precision]string{estimator.Rough: "~", estimator.Bound: "<= "}

// costCells gives the parts, rows, bytes written, rows removed and time. f is nil where they are not known.
func costCells(e *estimator.Estimate, f *estimator.Figures, duration time.Duration) []string {
	if f == nil {
		return []string{"?", "?", "?", "?", ""}
	}
	signed := func(p estimator.Precision, n uint64, text string) string {
		if n == 0 {
			return text
		}
		return signs[p] + text
	}
	number := func(p estimator.Precision, n uint64) string {
		return signed(p, n, humanize.Comma(int64(min(n, math.MaxInt64))))
	}
	ofParts := estimator.Exact
	if e.Precision == estimator.Bound {
		ofParts = estimator.Bound
	}
	cells := []string{
		number(ofParts, uint64(f.Parts)), number(ofParts, f.Rows), signed(e.Precision, f.WriteBytes, humanize.IBytes(f.WriteBytes)),
		number(e.Removal, f.RowsRemoved), "",
	}
	if e.Removal == estimator.Unknown {
		cells[3] = "?"
	}
	if duration > 0 {
		cells[4] = roughDuration(duration)
	}
	return cells
}

// writeCosts gives each statement that changes data its line. A verbose report adds a table of its hosts, unless it changes no part.
func writeCosts(w *textWriter, r *Report) {
	// A statement with findings has had its line, under the excerpt.
	said := map[*estimator.Step]bool{}
	for _, f := range r.Findings {
		said[f.Step] = true
	}
	for _, s := range r.Statements {
		step, e := s.Step, s.Step.Estimate
		// The steps of a divided statement may be thousands, and their list has their costs.
		if step.Replaces != nil && !w.options.Verbose {
			continue
		}
		tabled := w.options.Verbose && e != nil && step.Replaces == nil && e.Busiest() != nil && (e.Total == nil || e.Total.Parts > 0)
		if e == nil || !tabled && (said[step] || step.Empty()) {
			continue
		}
		written := step.Written()
		line, _ := written.File.Position(written.Statement.Span.Start)
		place := fmt.Sprintf("%s:%d: ", plain.Line(written.File.Name), line)
		if sql := plain.Shorten(s.SQL(), proseWidth-5); len(place)+len(sql) <= proseWidth {
			w.put(place, sql, "\n")
		} else {
			w.put(strings.TrimSpace(place), "\n   | ", sql, "\n")
		}
		if !said[step] {
			w.cost("  ", step)
		}
		if tabled {
			writeCostTable(w, e)
		}
		fmt.Fprintln(w)
	}
}

func (t *textWriter) cost(margin string, step *estimator.Step) {
	t.aside(margin, costLabel(step), costLine(step))
	for _, line := range oddHosts(step.Estimate) {
		t.aside(margin, "hosts", line)
	}
}

func costLabel(step *estimator.Step) string {
	if step.Replaces != nil {
		return "cost of one step"
	}
	return "cost"
}

func writeCostTable(w io.Writer, e *estimator.Estimate) {
	width := len(costHeader)
	if e.Duration() == 0 {
		width--
	}
	alignment := append([]tw.Align{tw.AlignLeft}, slices.Repeat([]tw.Align{tw.AlignRight}, width-1)...)
	table := tablewriter.NewTable(w, tablewriter.WithHeaderAutoFormat(tw.Off), tablewriter.WithAlignment(alignment))
	table.Header(costHeader[:width])
	for _, row := range costRows(e) {
		row[0] = plain.Line(row[0])
		_ = table.Append(row[:width]) // rows of strings are always taken
	}
	_ = table.Render() // a failed write shows in the caller's writer
}
