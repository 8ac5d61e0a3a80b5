package result

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// tableState is what Pretty and Vertical keep between blocks.
type tableState struct {
	// held are rows that came in quick succession, to be printed as one table.
	held []row
	last time.Time
	// shown counts the rows that were printed, and numbered those since the numbers began.
	shown, numbered int
	// upright says that the rows were too wide for a table. closed says that the data has ended.
	upright, closed bool
	labels          []string
}

// maxHeld bounds the memory that one table takes.
const maxHeld = 1 << 20

func (p *Printer) rowLimit() int {
	if p.Old {
		return p.settings.count("output_format_pretty_max_rows")
	}
	return math.MaxInt
}

func (p *Printer) takeTable(part Part, b *Block) {
	pause := time.Duration(p.settings.count("output_format_pretty_squash_consecutive_ms")) * time.Millisecond
	if part != Data || len(p.table.held) >= maxHeld || !p.is("monoblock") && time.Since(p.table.last) >= pause {
		p.printHeld()
	}
	if part != Data {
		p.endTable()
		p.table.numbered = 0
		p.put("\n", map[Part]string{Totals: "Totals", Extremes: "Extremes"}[part], ":\n")
	}
	for at := range b.Rows {
		if part != Data || p.table.shown+len(p.table.held) < p.rowLimit() {
			p.table.held = append(p.table.held, row{b, at})
		}
	}
	if p.table.last = time.Now(); part != Data || pause == 0 && !p.is("monoblock") {
		p.printHeld()
	}
}

func (p *Printer) endTable() {
	p.printHeld()
	if limit := p.rowLimit(); !p.table.closed && p.family == pretty && p.Rows >= limit {
		lead := "  "
		if p.is("space") {
			lead = "\n"
		}
		p.put(fmt.Sprintf("%sShowed first %d.\n", lead, limit))
	} else if !p.table.closed && p.Rows > limit {
		p.put(fmt.Sprintf("\nShowed first %d.\n", limit))
	}
	p.table.closed = true
}

// table is some rows, measured.
type table struct {
	*Printer
	rows []row
	// cells has the lines of each value, by row and column.
	cells [][][]string
	names []string
	// starts has the screen column at which each column's values begin.
	widths, nameWidths, starts []int
	// margin is the room for the row numbers.
	margin                    int
	compact, space, multiline bool
}

func (p *Printer) printHeld() {
	t := &table{Printer: p, rows: p.table.held, compact: p.is("compact"), space: p.is("space")}
	if p.table.held = nil; len(t.rows) == 0 {
		return
	}
	t.measure()
	if p.table.upright = p.table.upright || t.tooWide(); p.table.upright {
		for i, r := range t.rows {
			p.numberedRow(r, i > 0)
		}
		return
	}
	t.heading(true)
	for i := range t.rows {
		if i > 0 && !t.compact && !t.space {
			t.rule("├", "─", "┼", "┤")
		}
		t.row(i)
	}
	const footer = "output_format_pretty_display_footer_column_names"
	if p.settings.On(footer) && len(t.rows) >= p.settings.count(footer+"_min_rows") {
		t.heading(false)
	} else if !t.space {
		t.rule("└", "─", "┴", "┘")
	}
	p.table.shown += len(t.rows)
	p.table.numbered += len(t.rows)
}

func (t *table) measure() {
	numbers, at := len(strconv.Itoa(t.table.numbered+len(t.rows)))+len(". "), 2
	if t.settings.On("output_format_pretty_row_numbers") {
		t.margin = numbers
	}
	split := t.settings.On("output_format_pretty_multiline_fields")
	if t.settings.has("output_format_pretty_multiline_fields") {
		if at += numbers; t.space {
			at--
		}
	}
	limit := cmp.Or(t.settings.count("output_format_pretty_max_column_pad_width"), math.MaxInt)
	t.cells = make([][][]string, len(t.rows))
	for i, name := range t.head.names {
		width := 0
		for j, r := range t.rows {
			lines := []string{string(t.plain(nil, r.columns[i], r.at))}
			if split {
				lines = strings.Split(lines[0], "\n")
			}
			for _, line := range lines {
				width = max(width, min(widthAt(line, at), limit))
			}
			t.cells[j], t.multiline = append(t.cells[j], lines), t.multiline || len(lines) > 1
		}
		name, nameWidth := t.shortName(name, width)
		nameWidth = min(nameWidth, limit)
		t.names, t.nameWidths = append(t.names, name), append(t.nameWidths, nameWidth)
		t.widths, t.starts = append(t.widths, max(width, nameWidth)), append(t.starts, at)
		at += t.widths[i] + 3
	}
}

func (t *table) tooWide() bool {
	const fallback = "output_format_pretty_fallback_to_vertical"
	total := 0
	for _, width := range t.widths {
		total += width
	}
	return t.settings.On(fallback) && t.table.shown == 0 && len(t.rows) <= t.settings.count(fallback+"_max_rows_per_chunk") &&
		len(t.widths) >= t.settings.count(fallback+"_min_columns") && (t.multiline || total >= t.settings.count(fallback+"_min_table_width"))
}

func (t *table) rule(left, line, cross, right string) {
	parts := make([]string, len(t.widths))
	for i, width := range t.widths {
		parts[i] = strings.Repeat(line, width+2)
	}
	t.put(spaces(t.margin), left, strings.Join(parts, cross), right, "\n")
}

// pad aligns numbers and times to the right, and the rest to the left.
func (t *table) pad(i int, s, padding string) string {
	if bare := t.head.columns[i].bare(); bare.isNumber() && bare.kind != boolean || bare.kind == date || bare.kind == dateTime || bare.kind == uuid && t.Old {
		return padding + s
	}
	return s + padding
}

// heading prints the names above the rows, or again below them.
func (t *table) heading(top bool) {
	names := make([]string, len(t.names))
	for i, name := range t.names {
		switch room := t.widths[i] - t.nameWidths[i]; {
		case t.compact:
			names[i] = t.pad(i, t.paint(bold, name), strings.Repeat("─", room))
		case !t.space && !t.settings.has("output_format_pretty_multiline_fields"):
			names[i] = t.paint(bold, t.pad(i, name, spaces(room)))
		default:
			names[i] = t.pad(i, t.paint(bold, name), spaces(room))
		}
	}
	line := func(left, between, right string) {
		t.put(spaces(t.margin), left, strings.Join(names, between), right, "\n")
	}
	switch {
	case t.compact && top:
		line("┌─", "─┬─", "─┐")
	case t.compact:
		line("└─", "─┴─", "─┘")
	case t.space:
		if !top {
			t.put("\n")
		}
		line(t.edge(), "   ", "")
		t.put("\n")
	case top:
		t.rule("┏", "━", "┳", "┓")
		line("┃ ", " ┃ ", " ┃")
		t.rule("┡", "━", "╇", "┩")
	default:
		t.rule("┢", "━", "╈", "┪")
		line("┃ ", " ┃ ", " ┃")
		t.rule("┗", "━", "┻", "┛")
	}
}

// edge is the space that PrettySpace has at either end of a line.
func (t *table) edge() string {
	if t.Old {
		return ""
	}
	return " "
}

func (t *table) row(j int) {
	r, height := t.rows[j], 1
	for _, lines := range t.cells[j] {
		height = max(height, len(lines)-1)
		if lines[len(lines)-1] != "" {
			height = max(height, len(lines))
		}
	}
	for n := range height {
		if number := strconv.Itoa(t.table.numbered+j+1) + ". "; n == 0 && t.margin > 0 {
			t.put(spaces(t.margin-len(number)), t.paint(grey, number))
		} else {
			t.put(spaces(t.margin))
		}
		parts := make([]string, len(r.columns))
		for i := range parts {
			parts[i] = t.cell(i, t.cells[j][i], n)
		}
		if line := strings.Join(parts, " "); !t.space {
			t.put("│", strings.Join(parts, "│"), "│")
		} else if t.Old {
			t.put(line[1 : len(line)-1])
		} else {
			t.put(line)
		}
		t.put(t.tip(r.columns[len(r.columns)-1], r.at), "\n")
	}
}

// cell returns line n of a value, with the mark or the space on either side.
func (t *table) cell(i int, lines []string, n int) string {
	before, s, after := " ", "", " "
	if n < len(lines) {
		s = lines[n]
	}
	if n > 0 && (s != "" || n < len(lines)-1) {
		before = t.paint(grey, "↳")
	}
	if n < len(lines)-1 {
		after = t.paint(grey, "↴")
	}
	at := t.starts[i]
	if t.settings.On("output_format_pretty_multiline_fields") {
		at = t.starts[0] // as the real client has it, although tabs then misalign
	}
	return before + t.pad(i, t.highlight(s, t.head.columns[i].dataType), spaces(t.widths[i]-widthAt(s, at))) + after
}
