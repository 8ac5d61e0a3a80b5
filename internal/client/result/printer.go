package result

import (
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"time"

	"ddlgate/internal/lazy"
)

type family uint8

const (
	everyFamily family = iota
	tabSeparated
	commaSeparated
	jsonEachRow
	vertical
	pretty
	null
)

var formatNames = map[family]func() *regexp.Regexp{
	tabSeparated:   lazy.Regexp(`(?i)^((TabSeparated|TSV)(Raw)?(WithNames(AndTypes)?)?)$`),
	commaSeparated: lazy.Regexp(`(?i)^(CSV(WithNames(AndTypes)?)?)$`),
	jsonEachRow:    lazy.Regexp(`(?i)^(JSONEachRow|JSONLines|NDJSON)$`),
	vertical:       lazy.Regexp(`(?i)^(Vertical)$`),
	pretty:         lazy.Regexp(`(?i)^(Pretty(Compact|Space)?(NoEscapes)?(MonoBlock)?)$`),
	null:           lazy.Regexp(`(?i)^(Null)$`),
}

// Part is what a block is to its result.
type Part uint8

// The parts of a result.
const (
	Data Part = iota
	Totals
	Extremes
)

// Options say how to print one result.
type Options struct {
	Format   string
	Settings Settings
	// Asked names the settings that the user gave.
	Asked []string
	// Terminal says that the output is one.
	Terminal bool
}

// Printer prints one result as its blocks come.
type Printer struct {
	// Rows counts those of the data so far.
	Rows int

	*Dialect
	w      io.Writer
	out    []byte
	err    error
	family family
	// format is the name in lower case.
	format string
	color  bool
	head   *Block
	table  tableState
}

// NewPrinter returns an *UnsupportedError for a format or a setting that it cannot follow.
func NewPrinter(w io.Writer, o Options) (*Printer, error) {
	p := &Printer{Dialect: newDialect(o.Settings), w: w, format: strings.ToLower(o.Format)}
	for f, pattern := range formatNames {
		if pattern().MatchString(o.Format) {
			p.family = f
		}
	}
	if p.family == everyFamily {
		return nil, &UnsupportedError{"the format " + o.Format}
	}
	const color = "output_format_pretty_color"
	p.color = !p.is("noescapes") && (o.Settings.On(color) || o.Terminal && o.Settings.text(color, "") == "auto")
	return p, p.check(p.family, o.Asked)
}

func (p *Printer) is(variant string) bool { return strings.Contains(p.format, variant) }

// Started reports whether a block has been taken, so that something may have been printed.
func (p *Printer) Started() bool { return p.head != nil }

// Print takes the next block. zone is the server's.
func (p *Printer) Print(part Part, b *Block, zone *time.Location) error {
	if len(b.columns) == 0 {
		return nil
	}
	if p.head == nil {
		if err := p.start(b, zone); err != nil {
			return err
		}
	}
	if len(b.columns) != len(p.head.columns) {
		return errMalformed
	}
	if part == Data {
		p.Rows += b.Rows
	}
	switch {
	case b.Rows == 0, p.family == null, p.family == jsonEachRow && part != Data:
	case p.family == pretty:
		p.takeTable(part, b)
	case p.family == vertical:
		p.takeVertical(part, b)
	default:
		p.lines(part, b)
	}
	return p.flush()
}

// Close prints what was held back.
func (p *Printer) Close() error {
	if p.head != nil && (p.family == pretty || p.family == vertical) {
		p.endTable()
	}
	return p.flush()
}

func (p *Printer) flush() error {
	if len(p.out) > 0 && p.err == nil {
		if _, err := p.w.Write(p.out); err != nil {
			p.err = fmt.Errorf("cannot write the result: %w", err)
		}
	}
	p.out = p.out[:0]
	return p.err
}

// put appends to the output, which is written once there is enough of it.
func (p *Printer) put(texts ...string) {
	for _, s := range texts {
		p.out = append(p.out, s...)
	}
	if len(p.out) >= 1<<16 {
		_ = p.flush() // the error stays for the block's last flush
	}
}

func (p *Printer) start(b *Block, zone *time.Location) error {
	if err := p.setZone(zone); err != nil {
		return err
	}
	for i, c := range b.columns {
		if p.family == pretty && c.hasLabels() && p.settings.On("output_format_pretty_named_tuples_as_json") {
			return &UnsupportedError{fmt.Sprintf("the type %s in a Pretty format", b.typeNames[i])}
		}
	}
	p.head = &Block{names: b.names, typeNames: b.typeNames}
	for _, c := range b.columns {
		p.head.columns = append(p.head.columns, &column{dataType: c.dataType})
	}
	if !p.is("withnames") {
		return nil
	}
	names, typeNames := b.names, b.typeNames
	if p.family == commaSeparated && p.csvSplitsTuples && p.settings.On("output_format_csv_header_serialize_tuple_into_separate_columns") {
		names, typeNames = nil, nil
		for i, c := range b.columns {
			names, typeNames = flatten(names, typeNames, b.names[i], b.typeNames[i], c.dataType)
		}
	}
	if p.header(names); p.is("andtypes") {
		p.header(typeNames)
	}
	return nil
}

// flatten adds a column to a header, or each element of a tuple.
func flatten(names, typeNames []string, name, typeName string, t *dataType) (_, _ []string) {
	if t.kind != tuple {
		return append(names, name), append(typeNames, typeName)
	}
	for i, inner := range t.inner {
		label := strconv.Itoa(i + 1)
		if t.labels != nil {
			label = t.labels[i]
		}
		names, typeNames = flatten(names, typeNames, name+"."+label, t.elementTypes[i], inner)
	}
	return names, typeNames
}

func (p *Printer) separators() (field, line string) {
	field, line, crlf := "\t", "\n", "output_format_tsv_crlf_end_of_line"
	if p.family == commaSeparated {
		field, crlf = p.csvDelimiter, "output_format_csv_crlf_end_of_line"
	}
	if p.settings.On(crlf) {
		line = "\r\n"
	}
	return field, line
}

func (p *Printer) header(fields []string) {
	separator, end := p.separators()
	for i, field := range fields {
		if i > 0 {
			p.put(separator)
		}
		switch {
		case p.family == commaSeparated:
			p.out = appendCSVString(p.out, []byte(field))
		case p.is("raw"):
			p.put(field)
		default:
			p.out = appendEscaped(p.out, []byte(field))
		}
	}
	p.put(end)
}

// lines prints the formats that have a line for each row.
func (p *Printer) lines(part Part, b *Block) {
	separator, end := p.separators()
	before := make([]string, len(b.columns))
	for i := 1; i < len(before); i++ {
		before[i] = separator
	}
	value := p.escaped
	switch {
	case p.family == jsonEachRow:
		value, end = p.json, "}\n"
		for i, name := range p.head.names {
			before[i] = string(append(appendJSONString([]byte{"{,"[min(i, 1)]}, []byte(name), p.jsonEscapesSlash), ':'))
		}
	case p.family == commaSeparated:
		value = p.csv
	case p.is("raw"):
		value = p.raw
	}
	if part != Data {
		p.put("\n")
	}
	for row := range b.Rows {
		for i, c := range b.columns {
			p.out = value(append(p.out, before[i]...), c, row)
		}
		p.put(end)
	}
}
