package result

import (
	"strconv"
	"strings"
)

// row is one row of a block.
type row struct {
	*Block
	at int
}

func (p *Printer) takeVertical(part Part, b *Block) {
	if part == Data {
		for at := range b.Rows {
			if p.table.shown < p.rowLimit() {
				p.numberedRow(row{b, at}, p.table.shown > 0)
			}
		}
		return
	}
	if !p.table.closed {
		p.put("\n")
	}
	p.table.closed = true
	titles := []string{"Totals"}
	if part == Extremes {
		titles = []string{"Min", "Max"}
	}
	for at := range min(b.Rows, len(titles)) {
		p.put("\n")
		p.verticalRow(titles[at], len(titles[at]), row{b, at})
	}
}

func (p *Printer) numberedRow(r row, apart bool) {
	if apart {
		p.put("\n")
	}
	p.table.shown++
	// ClickHouse fits the rule to the next row's number.
	p.verticalRow("Row "+strconv.Itoa(p.table.shown), len("Row "+strconv.Itoa(p.table.shown+1)), r)
}

func (p *Printer) verticalRow(title string, rule int, r row) {
	if p.table.labels == nil {
		widths, widest := make([]int, len(r.columns)), 0
		for i, name := range p.head.names {
			name, widths[i] = p.shortName(name, 0)
			if name += ":"; !p.Old {
				name = p.paint(bold, name)
			}
			p.table.labels, widest = append(p.table.labels, name+" "), max(widest, widths[i])
		}
		for i, width := range widths {
			p.table.labels[i] += spaces(widest - width)
		}
	}
	p.put(title, ":\n", strings.Repeat("─", rule+1), "\n")
	for i, c := range r.columns {
		value := string(p.plain(nil, c, r.at))
		if c.isNumber() {
			value = p.highlight(value, c.dataType)
		}
		p.put(p.table.labels[i], value, p.tip(c, r.at), "\n")
	}
}
