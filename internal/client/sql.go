package client

import (
	"iter"
	"maps"
	"slices"
	"strings"
	"unicode"

	"ddlgate/internal/client/result"
	"ddlgate/parser"
)

// code yields the tokens of SQL without its comments.
func code(sql string) iter.Seq[parser.Token] {
	return func(yield func(parser.Token) bool) {
		for t := range parser.Tokens(sql) {
			if t.Kind != parser.TokenComment && !yield(t) {
				return
			}
		}
	}
}

// firstSemicolon returns the offset of the first one outside quotes and comments, or -1.
func firstSemicolon(sql string) int {
	for t := range code(sql) {
		if t.Is(";") {
			return t.Span.Start
		}
	}
	return -1
}

func isInteger(s string) bool {
	s = strings.TrimPrefix(s, "-")
	return s != "" && strings.Trim(s, "0123456789") == ""
}

// rowsOf returns the format of an INSERT's rows, in lower case, and where they begin. The format is empty if it takes none.
func rowsOf(st *parser.Statement) (format string, start int) {
	if st.Rows == nil || st.Rows.Format == "" {
		return "", 0
	}
	return st.Rows.Format, st.Rows.Start
}

// readsStdin reports whether the statement is an INSERT that has no rows of its own.
func readsStdin(st *parser.Statement) bool {
	return st.Rows != nil && st.Rows.Format != "" && !st.Rows.Inline && !st.Rows.Infile
}

var ddlWords = strings.Fields(`ALTER ATTACH CREATE DELETE DETACH DROP EXCHANGE EXECUTE GRANT KILL MOVE OPTIMIZE PARALLEL
	RENAME REPLACE RESTORE REVOKE SYSTEM TRUNCATE UNDROP UPDATE`)

// mayHideDDL looks for the first word of DDL wherever a second statement could begin, if comments,
// quotes or rows ended elsewhere than the parser thinks.
func mayHideDDL(sql string) bool {
	for i := 1; i < len(sql); i++ {
		if sql[i-1] != ';' && sql[i-1] != '\n' && !strings.HasSuffix(sql[:i], "*/") {
			continue
		}
		rest := strings.TrimLeftFunc(sql[i:], func(r rune) bool { return unicode.In(r, unicode.White_Space, unicode.Z, unicode.Cf) })
		i = len(sql) - len(rest)
		end := strings.IndexFunc(rest, func(r rune) bool { return r > unicode.MaxASCII || !unicode.IsLetter(r) })
		if end > 0 && !strings.ContainsAny(rest[end:end+1], "0123456789_.(,") &&
			slices.ContainsFunc(ddlWords, func(word string) bool { return strings.EqualFold(word, rest[:end]) }) {
			return true
		}
	}
	return false
}

// ownSettings returns a statement's settings, with those at the end of a SELECT, where the parser does not look.
func ownSettings(st *parser.Statement) []parser.Setting {
	if st.Kind != parser.Select || st.Query == nil {
		return st.Settings
	}
	var last [2]parser.Token
	start := -1
	for t := range code(st.Query.Text) {
		if t.Is("(") || t.Is(")") {
			start = -1
		} else if last[0].Is("SETTINGS") && t.Is("=") {
			start = last[0].Span.End
		}
		last = [2]parser.Token{last[1], t}
	}
	if start < 0 {
		return st.Settings
	}
	return slices.Concat(parser.ParseSQL("SET " + st.Query.Text[start:]).Statements[0].Settings, st.Settings)
}

// parameter is one {name:Type} in a text.
type parameter struct {
	name, typeName string
	span           parser.Span
}

func parametersIn(sql string) (found []parameter) {
	var open []parser.Token // from the last { on
	for t := range code(sql) {
		switch {
		case t.Is("{"):
			open = append(open[:0], t)
		case t.Is("}"):
			if len(open) > 3 && open[1].Kind == parser.TokenWord && open[2].Is(":") && open[3].Kind == parser.TokenWord {
				typeName := sql[open[3].Span.Start:open[len(open)-1].Span.End]
				found = append(found, parameter{open[1].Text, typeName, parser.Span{Start: open[0].Span.Start, End: t.Span.End}})
			}
			open = open[:0]
		case len(open) > 0:
			open = append(open, t)
		}
	}
	return found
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
		for _, p := range parametersIn(text) {
			value, known := values[p.name]
			typeName, at := p.typeName, offset+p.span.Start
			// A view's own parameters are filled when it is read.
			inView := st.Kind == parser.CreateView && st.Query != nil && at >= st.Query.Span.Start
			if known && !inView && (all || isGated(st) || typeName == "Identifier" && st.Kind != parser.Select) {
				out.WriteString(file.Source[copied:at] + literal(value, typeName, wantsLiteral(st, at)))
				copied = offset + p.span.End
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

// literal writes a parameter's value, which has the escapes of TabSeparated, as SQL.
func literal(value, typeName string, bare bool) string {
	t := parser.ParseType(typeName)
	switch {
	case typeName == "Identifier":
		return parser.QuoteName(value)
	case value == `\N` && strings.Contains(typeName, "Nullable"):
		return "CAST(NULL AS " + typeName + ")"
	case t != nil && slices.Contains([]string{"Array", "Tuple", "Map"}, t.Name):
		return "CAST(" + parser.QuoteString(value) + " AS " + typeName + ")"
	case bare && strings.Contains(typeName, "Int") && isInteger(value):
		return value
	case bare, typeName == "String":
		return parser.QuoteString(result.Unescape(value))
	}
	return "CAST(" + parser.QuoteString(result.Unescape(value)) + " AS " + typeName + ")"
}
