package result

import (
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mattn/go-runewidth"

	"ddlgate/internal/lazy"
)

// narrow does not depend on the locale.
var narrow = &runewidth.Condition{StrictEmojiNeutral: true}

var colorCode = lazy.Regexp(`^\x1b\[[0-?]*[@-~]`)

// measure returns the columns that s takes when it starts at the column at,
// and the bytes of it that fit within limit.
func measure(s string, at, limit int) (width, fits int) {
	for i := 0; i < len(s); {
		r, size := utf8.DecodeRuneInString(s[i:])
		switch {
		case ' ' <= r && r < 0x7f:
			width++
		case r == '\t':
			width += 8 - (at+width)%8
		case r == 0x1b:
			size = max(len(colorCode().FindString(s[i:])), 1)
		case 0x1f300 <= r && r <= 0x1f6d0:
			width++ // ClickHouse keeps to the width that the older emoji had before Unicode 9
		case size > 1 && !unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf):
			width += narrow.RuneWidth(r)
		}
		if i += size; width <= limit {
			fits = i
		}
	}
	return width, fits
}

func widthAt(s string, at int) int {
	width, _ := measure(s, at, 0)
	return width
}

var identifier = lazy.Regexp(`^[A-Za-z_]\w*$`)

// shortName cuts the middle out of the name of a long expression.
func (p *Printer) shortName(name string, room int) (string, int) {
	limit, width := p.settings.count("output_format_pretty_max_column_name_width_cut_to"), widthAt(name, 0)
	if limit == 0 {
		return name, width
	}
	limit = max(limit, room)
	if width <= limit+p.settings.count("output_format_pretty_max_column_name_width_min_chars_to_cut") || identifier().MatchString(name) {
		return name, width
	}
	_, head := measure(name, 0, limit/2)
	_, tail := measure(name, 0, width-(limit-1)/2)
	return name[:head] + "⋯" + name[tail:], limit
}

var magnitudes = strings.Split(" thousand million billion trillion quadrillion quintillion sextillion septillion octillion nonillion decillion "+
	"undecillion duodecillion tredecillion quattuordecillion quindecillion sexdecillion septendecillion octodecillion novemdecillion vigintillion", " ")

// tip spells out a large number, as in " -- 1.50 million".
func (p *Printer) tip(c *column, row int) string {
	threshold := p.settings.count("output_format_pretty_single_large_number_tip_threshold")
	if c, row = c.resolve(row); threshold == 0 || c == nil || !c.isNumber() {
		return ""
	}
	value, err := strconv.ParseFloat(string(p.scalar(nil, c, row)), 64)
	size := math.Abs(value)
	hash := size > 1e17 && size < 1.844675e19
	if large := size > float64(threshold) && !math.IsInf(size, 0); err != nil || !large || hash {
		return ""
	}
	if c.kind == float {
		value = floatOf(c.bytes(row))
	}
	units := magnitudes
	for ; len(units) > 1 && math.Abs(value) >= 1000; units = units[1:] {
		value /= 1000
	}
	digits := strconv.FormatFloat(value, 'f', 2, 64)
	if math.Abs(value) >= 1e60 {
		digits = string(appendFloat(nil, value, 64))
	}
	return p.paint(grey, strings.TrimRight(" -- "+digits+" "+units[0], " "))
}

const (
	bold       = "\x1b[1m"
	grey       = "\x1b[90m"
	red        = "\x1b[31m"
	underlined = "\x1b[4m"
)

func (p *Printer) paint(code, s string) string {
	if !p.color {
		return s
	}
	return code + s + "\x1b[0m"
}

var longNumber = lazy.Regexp(`^-?(\d{5,})(\.|$)`)

// highlight marks the groups of a number's digits, and the white space at the end of a value.
func (p *Printer) highlight(s string, t *dataType) string {
	if !p.color {
		return s
	}
	if m := longNumber().FindStringSubmatchIndex(s); m != nil && t.isNumber() && p.settings.On("output_format_pretty_highlight_digit_groups") {
		for i := m[3] - 4; i >= m[2]; i -= 3 {
			s = s[:i] + p.paint(underlined, s[i:i+1]) + s[i+1:]
		}
	}
	if kept := strings.TrimRight(s, " \t\n\r\f\v"); kept != s && p.settings.On("output_format_pretty_highlight_trailing_spaces") {
		return kept + p.paint(red+underlined, s[len(kept):])
	}
	return s
}

func spaces(n int) string { return strings.Repeat(" ", max(n, 0)) }
