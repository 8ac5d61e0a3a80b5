package parser

import (
	"sort"
	"strings"

	"ddlgate/internal/lazy"
)

// filled is a file's text with its placeholders filled, and the way back to the source.
type filled struct {
	text    string
	changes []change
	// holes are the placeholders without a value, which stay in text as written.
	holes      []hole
	conditions []Placeholder
	secrets    []secretValue
	templating []Span
}

// change records that source became text[start:end].
type change struct {
	start, end int
	source     Span
}

type hole struct {
	name       string
	start, end int
}

type secretValue struct{ value, placeholder string }

// span maps a range of the text to the source. A range that touches a value covers its whole placeholder.
func (f *filled) span(start, end int) Span {
	if len(f.changes) == 0 {
		return Span{start, end}
	}
	s := Span{start, end}
	if i := sort.Search(len(f.changes), func(i int) bool { return f.changes[i].start > start }); i > 0 {
		c := f.changes[i-1]
		if s.Start = c.source.End + start - c.end; start < c.end {
			s.Start = c.source.Start
		}
	}
	if i := sort.Search(len(f.changes), func(i int) bool { return f.changes[i].start >= end }); i > 0 {
		c := f.changes[i-1]
		s.End = c.source.End + max(end-c.end, 0)
	}
	s.End = max(s.End, s.Start)
	return s
}

func (f *filled) holesIn(start, end int) []hole {
	from := sort.Search(len(f.holes), func(i int) bool { return f.holes[i].start >= start })
	to := sort.Search(len(f.holes), func(i int) bool { return f.holes[i].start >= end })
	return f.holes[from:to]
}

var (
	shellForm = lazy.Regexp(`^\$\{([A-Za-z_][\w.]*(?::[A-Za-z]\w*)?)(?:(:?[-=?+])([^}]*))?\}`)
	bareForm  = lazy.Regexp(`^\$([A-Z_][A-Z0-9_]*)\b`)
	bunForm   = lazy.Regexp(`^\?(?:([A-Z][A-Z0-9_]+)\b|\(([A-Z][A-Z0-9_]+)\))`)
	angleForm = lazy.Regexp(`^(?:<<(\w+)>>|<([A-Z][A-Z0-9_]*)>)`)

	secretVariable = lazy.Regexp(`(?i)passw|pass($|_)|pwd|secret|token($|[^is])|credential|connection_?string|dsn|(access|account|api|private|encryption|license)_?key|^key$`)
)

// A placeholder is short. The bound keeps an unclosed one from costing a scan of the whole file.
const maxPlaceholder = 4096

type filler struct {
	filled
	opts   Options
	source string
	out    strings.Builder
	copied int
	// quote is the character that opened the string or name being read.
	quote byte
	// envsub is goose's switch: 1 on, -1 off, 0 never mentioned.
	envsub  int
	guesses *guesses
	heredocs
	// literalEnd is the end of the $tag$ or curly string being read.
	literalEnd int
	branches   []branch
}

// fill returns nil where the values take the text over the size limit.
func fill(room *scratch, source string, opts Options, guesses *guesses) *filled {
	if opts.Verbatim || !mayHavePlaceholders(source) {
		room.text = filled{text: source}
		return &room.text
	}
	f := &filler{opts: opts, source: source, guesses: guesses}
	for i := 0; i < len(source); i = f.step(i) {
		if f.out.Len() > MaxFileSize {
			return nil
		}
	}
	f.closeBranches()
	f.text = f.out.String() + source[f.copied:]
	return &f.filled
}

func mayHavePlaceholders(s string) bool {
	return strings.IndexByte(s, '$') >= 0 || strings.IndexByte(s, '?') >= 0 ||
		strings.Contains(s, "{{") || strings.Contains(s, "'<") || strings.Contains(s, "<<")
}

// step reads what starts at i, and returns where to go on.
func (f *filler) step(i int) int {
	c := f.source[i]
	if c == '$' || c == '?' || c == '{' || c == '<' {
		if n := f.placeholder(i); n > 0 {
			return i + n
		}
	}
	switch {
	case i < f.literalEnd:
		if i+1 == f.literalEnd {
			f.quote = 0
		}
	case f.quote == '$':
		f.quote = 0 // a placeholder ran over the literal's end
	case f.quote != 0 && c == '\\':
		return i + 2
	case f.quote != 0:
		if c == f.quote {
			f.quote = 0
		}
	case c == '\'' || c == '"' || c == '`':
		f.quote = c
	case c == '$' && (i == 0 || !isWordByte(f.source[i-1])):
		f.literal(i, f.heredocLength(f.source, i))
	case c == "‘"[0]:
		if kind, n := wide(f.ahead(i)); kind == tokenString || kind == tokenName {
			f.literal(i, n)
		}
	case c == '-' || c == '/' || c == '#':
		if n, _ := commentLength(f.source[i:]); n > 0 {
			f.comment(i, i+n)
			return i + n
		}
	}
	return i + 1
}

// literal starts a string in which quotes, backslashes and dashes mean nothing.
func (f *filler) literal(i, n int) {
	if n > 0 {
		f.quote, f.literalEnd = '$', i+n
	}
}

// comment leaves variables alone, but a template's branches do not care about SQL comments.
func (f *filler) comment(start, end int) {
	text := f.source[start:end]
	if _, state, ok := strings.Cut(strings.ToLower(text), "+goose envsub "); ok {
		if f.envsub = 1; strings.TrimSpace(state) == "off" {
			f.envsub = -1
		}
	}
	for i := start; ; {
		next := strings.Index(f.source[i:end], "{{")
		if next < 0 {
			return
		}
		i = min(i+next+max(f.template(i+next, true), 1), end)
	}
}

func (f *filler) ahead(i int) string { return f.source[i:min(len(f.source), i+maxPlaceholder)] }

// upTo returns the text from i through the closer, or "". It spares a pattern the scan for one that never comes.
func (f *filler) upTo(i int, closer string) string {
	if n := strings.Index(f.ahead(i), closer); n >= 0 {
		return f.source[i : i+n+len(closer)]
	}
	return ""
}

// placeholder fills the one at i, if there is one, and returns its length.
func (f *filler) placeholder(i int) int {
	switch f.source[i] {
	case '$':
		return f.shell(i)
	case '{':
		return f.template(i, false)
	case '?':
		return f.bun(i)
	}
	return f.angle(i)
}

func (f *filler) shell(i int) int {
	if f.envsub < 0 {
		return 0
	}
	m := shellForm().FindStringSubmatch(f.upTo(i, "}"))
	if m == nil {
		return f.bareShell(i)
	}
	value, ok := f.shellValue(m[1])
	set := ok && (value != "" || !strings.HasPrefix(m[2], ":"))
	switch op := strings.TrimPrefix(m[2], ":"); {
	case (op == "-" || op == "=") && !set, op == "+" && set:
		value, ok = m[3], true
	case op == "+":
		value, ok = "", true
	case op == "?":
		ok = set
	}
	return f.put(i, len(m[0]), m[1], value, ok)
}

// bareShell is wary: names may hold a dollar, $TAG$ opens a string, and strings hold JSON paths and prices.
func (f *filler) bareShell(i int) int {
	m := bareForm().FindStringSubmatch(f.ahead(i))
	if m == nil || strings.HasPrefix(f.source[i+len(m[0]):], "$") {
		return 0
	}
	_, given := f.opts.Vars[m[1]]
	if !given && f.envsub == 0 && (f.quote != 0 || i > 0 && isWordByte(f.source[i-1])) {
		return 0
	}
	value, ok := f.shellValue(m[1])
	return f.put(i, len(m[0]), m[1], value, ok)
}

func (f *filler) shellValue(name string) (string, bool) {
	if value, ok := f.opts.Vars[name]; ok || f.opts.Env == nil {
		return value, ok
	}
	return f.opts.Env(name)
}

func (f *filler) bun(i int) int {
	m := bunForm().FindStringSubmatch(f.ahead(i))
	if m == nil {
		return 0
	}
	name := m[1] + m[2]
	value, ok := f.opts.Vars[name]
	rest := strings.TrimLeft(f.source[i+len(m[0]):], " ")
	if ternary := strings.HasPrefix(rest, ":"); !ok && (f.quote != 0 || ternary) {
		return 0
	}
	return f.put(i, len(m[0]), name, value, ok)
}

// angle reads <<host>> and '<PROJECT_ID>'. A string such as '<NONE>' is data, unless it was given a value.
func (f *filler) angle(i int) int {
	m := angleForm().FindStringSubmatch(f.ahead(i))
	if m == nil || m[1] == "" && f.quote != '\'' {
		return 0
	}
	name := m[1] + m[2]
	value, ok := f.opts.Vars[name]
	whole := strings.HasSuffix(f.source[:i], "'") && strings.HasPrefix(f.source[i+len(m[0]):], "'")
	if !ok && m[1] == "" && (!whole || !strings.Contains(name, "_")) {
		return 0
	}
	return f.put(i, len(m[0]), name, value, ok)
}

// put fills the placeholder source[i:i+n], or records it as a hole. It returns n.
func (f *filler) put(i, n int, name, value string, ok bool) int {
	f.templating = append(f.templating, Span{i, i + n})
	switch {
	case f.skipping():
	case !ok:
		at := f.out.Len() + i - f.copied
		f.holes = append(f.holes, hole{name, at, at + n})
	default:
		// Hiding a very short value would garble unrelated text, and give the value away by doing so.
		if secretVariable().MatchString(name) && len(value) >= 4 {
			placeholder := f.source[i : i+n]
			if strings.HasPrefix(placeholder, "${") {
				placeholder = "${" + name + "}" // without its default, which is a secret too
			}
			f.secrets = append(f.secrets, secretValue{value, placeholder})
		}
		f.replace(Span{i, i + n}, value)
	}
	return n
}

func (f *filler) replace(source Span, value string) {
	source.Start = max(source.Start, f.copied)
	source.End = max(source.End, source.Start)
	f.out.WriteString(f.source[f.copied:source.Start])
	start := f.out.Len()
	f.out.WriteString(value)
	f.changes = append(f.changes, change{start, f.out.Len(), source})
	f.copied = source.End
}
