package client

import (
	"maps"
	"slices"
	"strings"

	"ddlgate/internal/client/result"
	"ddlgate/internal/lazy"
	"ddlgate/parser"
)

var (
	integer      = lazy.Regexp(`^-?\d+$`)
	quotedText   = lazy.Regexp("(?s)'(?:[^'\\\\]|\\\\.)*'|\"(?:[^\"\\\\]|\\\\.)*\"|`(?:[^`\\\\]|\\\\.)*`|(?:--|//|# |#!)[^\n]*|/\\*.*?\\*/|\\$\\w*\\$.*?\\$\\w*\\$")
	outfile      = lazy.Regexp(`(?i)\bINTO\s+OUTFILE\b`)
	infile       = lazy.Regexp(`(?i)\bFROM\s+INFILE\b`)
	rowsClause   = lazy.Regexp(`(?i)\b(?:INTO|TABLE)\s+(?:FORMAT|VALUES)\b|\.\s*(?:FORMAT|VALUES)\b|\b(FORMAT\s+\w+|VALUES\b)`)
	lastSettings = lazy.Regexp(`(?is)^.*\bSETTINGS\s+(\w+\s*=[^()]*)$`)
	parameter    = lazy.Regexp(`\{\s*(\w+)\s*:\s*([A-Za-z][^{}]*?)\s*\}`)
)

// code returns SQL with its comments and the insides of its quotes blanked, at the same offsets.
func code(sql string) string {
	return quotedText().ReplaceAllStringFunc(sql, func(s string) string {
		if strings.ContainsAny(s[:1], "'\"`$") {
			return s[:1] + strings.Repeat("~", len(s)-2) + s[:1]
		}
		return strings.Repeat(" ", len(s))
	})
}

// headSize is more than the server takes of a statement before its rows.
const headSize = 1 << 18

// rowsOf returns the format of an INSERT's rows, in lower case, and where they begin. The format is empty if it takes none.
func rowsOf(st *parser.Statement) (format string, start int) {
	if st.Kind != parser.Insert || st.Query != nil && !slices.Contains(st.Query.Functions, "input") {
		return "", 0
	}
	return findRows(st.SQL)
}

func findRows(sql string) (format string, start int) {
	// The short head is enough for most, and spares reading the rows.
	for _, size := range []int{1 << 10, headSize} {
		head := code(sql[:min(len(sql), size)])
		for _, m := range rowsClause().FindAllStringSubmatchIndex(head, -1) {
			if m[2] >= 0 && (m[3] < len(head) || len(head) == len(sql)) {
				words := strings.Fields(head[m[2]:m[3]])
				return strings.ToLower(words[len(words)-1]), m[3]
			}
		}
	}
	return "", 0
}

// readsStdin reports whether the statement is an INSERT that has no rows of its own.
func readsStdin(st *parser.Statement) bool {
	format, start := rowsOf(st)
	return format != "" && strings.TrimSpace(st.SQL[start:]) == "" && !readsFile(st)
}

func readsFile(st *parser.Statement) bool {
	if st.Kind != parser.Insert {
		return false
	}
	head := st.SQL[:min(len(st.SQL), headSize)]
	if format, start := rowsOf(st); format != "" {
		head = st.SQL[:start]
	}
	return infile().MatchString(code(head))
}

func writesFile(st *parser.Statement) bool {
	return st.Kind != parser.Insert && outfile().MatchString(code(st.SQL))
}

// ownSettings returns a statement's settings, with those at the end of a SELECT, where the parser does not look.
func ownSettings(st *parser.Statement) []parser.Setting {
	if st.Kind != parser.Select || st.Query == nil {
		return st.Settings
	}
	if m := lastSettings().FindStringSubmatchIndex(code(st.Query.Text)); m != nil {
		return slices.Concat(parser.ParseSQL("SET " + st.Query.Text[m[2]:]).Statements[0].Settings, st.Settings)
	}
	return st.Settings
}

// fillParameters writes the values of {name:Type} into the statements that the gate judges, so that it sees the
// tables and the conditions that will be met. With all, it does so in the rest too, for a server that cannot.
func fillParameters(file *parser.File, given map[string]string, all bool) string {
	values := map[string]string{}
	maps.Copy(values, given)
	var out strings.Builder
	copied := 0
	for _, st := range file.Statements {
		rememberParameters(st, values)
		if len(values) == 0 {
			continue
		}
		text, offset := file.Text(st.Span), st.Span.Start
		if format, start := rowsOf(st); format != "" && (format != "values" || !all) {
			text = text[:min(start, len(text))]
		}
		for _, m := range parameter().FindAllStringSubmatchIndex(code(text), -1) {
			value, known := values[text[m[2]:m[3]]]
			typeName, at := text[m[4]:m[5]], offset+m[0]
			// A view's own parameters are filled when it is read.
			inView := st.Kind == parser.CreateView && st.Query != nil && at >= st.Query.Span.Start
			if known && !inView && (all || isGated(st) || typeName == "Identifier" && st.Kind != parser.Select) {
				out.WriteString(file.Source[copied:at] + literal(value, typeName, wantsLiteral(st, at)))
				copied = offset + m[1]
			}
		}
	}
	if copied == 0 {
		return file.Source
	}
	return out.String() + file.Source[copied:]
}

func rememberParameters(st *parser.Statement, values map[string]string) {
	for _, s := range st.Settings {
		if name, ok := strings.CutPrefix(s.Name, "param_"); ok && st.Kind == parser.Set {
			values[name] = s.Value
		}
	}
}

// wantsLiteral reports whether an offset lies where the grammar may take no function.
func wantsLiteral(st *parser.Statement, at int) bool {
	within := func(s parser.Span) bool { return s.Start <= at && at < s.End }
	inSettings := func(list []parser.Setting) bool {
		return slices.ContainsFunc(list, func(s parser.Setting) bool { return within(s.Span) })
	}
	return inSettings(st.Settings) || st.Definition != nil && inSettings(st.Definition.Settings) ||
		slices.ContainsFunc(st.Commands, func(c *parser.Command) bool {
			return c.Partition != nil && within(c.Partition.Span) || inSettings(c.Settings)
		})
}

var compound = lazy.Regexp(`^(Array|Tuple|Map)\(`)

// literal writes a parameter's value, which has the escapes of TabSeparated, as SQL.
func literal(value, typeName string, bare bool) string {
	switch {
	case typeName == "Identifier":
		return parser.QuoteName(value)
	case value == `\N` && strings.Contains(typeName, "Nullable"):
		return "CAST(NULL AS " + typeName + ")"
	case compound().MatchString(typeName):
		return "CAST(" + parser.QuoteString(value) + " AS " + typeName + ")"
	case bare && strings.Contains(typeName, "Int") && integer().MatchString(value):
		return value
	case bare, typeName == "String":
		return parser.QuoteString(result.Unescape(value))
	}
	return "CAST(" + parser.QuoteString(result.Unescape(value)) + " AS " + typeName + ")"
}
