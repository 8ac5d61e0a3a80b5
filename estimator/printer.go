package estimator

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"ddlgate/internal/lazy"
	"ddlgate/parser"
	"ddlgate/schema"
)

// printer writes an expression as SQL that is safe to run on the table as the server has it now.
// The user's text is never passed on: what runs is what was checked, node by node.
type printer struct {
	table *schema.Table
	// history says what the run's earlier statements did to the columns.
	history *tableHistory
	out     strings.Builder
	// reads lists the stored columns that were printed, under their present names.
	reads []string
	// bound holds the parameters of the lambdas around the present node.
	bound []string
	// open holds the columns whose expressions are being printed.
	open []string
	// advises marks a condition of our own that is only shown. It may have a lambda in a lambda, and rewrite a text by a pattern.
	advises bool
}

// maxProbeSize stays below the server's max_query_size, although a probe is sent twice over.
const maxProbeSize = 100 << 10

var numeral = lazy.Regexp(`^-?(?:[0-9.][0-9A-Za-z_.]*(?:[eEpP][-+][0-9]+)?|inf|infinity|nan)$`)

var virtualColumns = []string{"_part", "_partition_id", "_partition_value", "_part_offset", "_block_number", "_block_offset"}

func printed(e *parser.Expr, table *schema.Table, history *tableHistory) (sql string, reads []string, err error) {
	p := &printer{table: table, history: history}
	if err := p.expr(e); err != nil {
		return "", nil, err
	}
	return p.out.String(), p.reads, nil
}

func (p *printer) expr(e *parser.Expr) error {
	switch {
	case p.out.Len() > maxProbeSize:
		return errors.New("it is too long")
	case e.Kind == parser.Ident:
		return p.column(e.Name)
	case e.Kind == parser.String:
		p.out.WriteString(parser.QuoteString(e.Name))
	case e.Kind == parser.Null:
		p.out.WriteString("NULL")
	case e.Kind == parser.Number && numeral().MatchString(e.Name):
		p.out.WriteString(e.Name)
	case e.Kind == parser.Call:
		return p.call(e)
	case e.Kind == parser.Subquery:
		return errors.New("it holds a subquery")
	default:
		return fmt.Errorf("it holds %.40s, which is not understood", e.Text)
	}
	return nil
}

func call(name string, args ...*parser.Expr) *parser.Expr {
	return &parser.Expr{Kind: parser.Call, Name: name, Args: args}
}

// mapArgs returns e with each argument rewritten, or e itself if none changes.
func mapArgs(e *parser.Expr, rewrite func(*parser.Expr) *parser.Expr) *parser.Expr {
	result := e
	for i, arg := range e.Args {
		if next := rewrite(arg); next != arg {
			if result == e {
				result = &parser.Expr{Kind: e.Kind, Name: e.Name, Args: slices.Clone(e.Args), Text: e.Text, Span: e.Span}
			}
			result.Args[i] = next
		}
	}
	return result
}

func ident(name string) *parser.Expr    { return &parser.Expr{Kind: parser.Ident, Name: name} }
func text(value string) *parser.Expr    { return &parser.Expr{Kind: parser.String, Name: value} }
func integer(value string) *parser.Expr { return &parser.Expr{Kind: parser.Number, Name: value} }

// spelledOut returns the form that has a function on every release, for the operators that have none.
func spelledOut(e *parser.Expr) *parser.Expr {
	switch args := e.Args; {
	case e.Is("between") && len(args) == 3:
		return call("and", call("greaterOrEquals", args[0], args[1]), call("lessOrEquals", args[0], args[2]))
	case e.Is("notBetween") && len(args) == 3:
		return call("or", call("less", args[0], args[1]), call("greater", args[0], args[2]))
	case e.Is("globalIn"):
		return call("in", args...)
	case e.Is("globalNotIn"):
		return call("notIn", args...)
	case strings.EqualFold(e.Name, "trim") && len(args) == 1:
		return call("trimBoth", args...)
	case len(args) > 1:
		return withoutTimeSyntax(e)
	}
	return e
}

var timeShift = lazy.Regexp(`^(?:date|timestamp)_?(add|sub)$`)

// withoutTimeSyntax spells out EXTRACT(DAY FROM t), DATE_ADD(DAY, n, t) and DATE_SUB(t, INTERVAL n DAY).
func withoutTimeSyntax(e *parser.Expr) *parser.Expr {
	name, args, unit := strings.ToLower(e.Name), e.Args, ""
	if at := slices.IndexFunc(timeUnits, func(u string) bool { return strings.EqualFold(u, args[0].Name) }); at >= 0 && args[0].Kind == parser.String {
		unit = timeUnits[at]
	}
	if field := anyCase[strings.ToLower(unit)]; name == "extract" && len(args) == 2 && field != "" {
		return call(field, args[1])
	}
	shift := timeShift().FindStringSubmatch(name)
	if shift == nil {
		return e
	}
	operator := map[string]string{"add": "plus", "sub": "minus"}[shift[1]]
	switch {
	case len(args) == 2:
		return call(operator, args...)
	case len(args) == 3 && unit != "":
		return call(operator, args[2], call("toInterval"+unit, args[1]))
	}
	return e
}

func (p *printer) call(e *parser.Expr) error {
	if e = spelledOut(e); e.Is("lambda") && len(e.Args) == 2 {
		return p.lambda(e.Args[0].Members(), e.Args[1])
	}
	name := harmlessName(e.Name)
	if p.advises && e.Is("replaceRegexpAll") {
		name = e.Name
	}
	switch {
	case name == "":
		return fmt.Errorf("it calls %.40s, which is not known to stay inside the table", e.Name)
	case e.Is("in", "notIn") && (len(e.Args) != 2 || e.Args[1].Kind == parser.Ident):
		// Even in brackets, a name there is a table's.
		return errors.New("it reads another table with IN")
	case slices.Contains(typeTakers, name) && !plainTypeName(e.Args):
		return fmt.Errorf("it calls %s with a type that is not known to be harmless", name)
	}
	p.out.WriteString(name + "(")
	for i, arg := range e.Args {
		if i > 0 {
			p.out.WriteString(", ")
		}
		if err := p.expr(arg); err != nil {
			return err
		}
	}
	p.out.WriteByte(')')
	return nil
}

func (p *printer) lambda(parameters []*parser.Expr, body *parser.Expr) error {
	outer := p.bound
	defer func() { p.bound = outer }()
	// Loops within loops can make one row take for ever.
	if len(outer) > 0 && !p.advises {
		return errors.New("it has a lambda inside a lambda")
	}
	var names []string
	for i, parameter := range parameters {
		if parameter.Kind != parser.Ident {
			return errors.New("it has a lambda that is not understood")
		}
		p.bound, names = append(p.bound, parameter.Name), append(names, parameterName(i))
	}
	p.out.WriteString("lambda(tuple(" + strings.Join(names, ", ") + "), ")
	err := p.expr(body)
	p.out.WriteByte(')')
	return err
}

// parameterName cannot hide a column that an ALIAS in the lambda reads.
func parameterName(i int) string { return fmt.Sprintf("_element%d", i+1) }

func (p *printer) column(name string) error {
	if at := slices.Index(p.bound, name); at >= 0 {
		p.out.WriteString(parameterName(at))
		return nil
	}
	c, path := p.resolve(name)
	switch {
	case c == nil && slices.Contains(virtualColumns, name):
		p.out.WriteString(name)
		return nil
	case c == nil:
		return fmt.Errorf("%.40s is no known column", name)
	case slices.Contains(p.open, c.Name):
		return fmt.Errorf("%s is defined by itself", c.Name)
	}
	stored, exists := p.history.storedName(c.Name)
	if c.DefaultKind == "ALIAS" || !exists {
		return p.computed(c, path)
	}
	if err := p.checkDefault(c); err != nil {
		return err
	}
	if !slices.Contains(p.reads, c.Name) {
		p.reads = append(p.reads, c.Name)
	}
	p.out.WriteString(parser.QuoteName(stored))
	for _, part := range path {
		p.out.WriteString("." + parser.QuoteName(part))
	}
	return nil
}

// resolve finds the column of a name that may have the table before it and subcolumns after it.
func (p *printer) resolve(name string) (column *parser.Column, path []string) {
	for _, prefix := range []string{"", p.table.Name.Table + ".", p.table.Name.Database + "." + p.table.Name.Table + "."} {
		rest, ok := strings.CutPrefix(name, prefix)
		for parts, n := strings.Split(rest, "."), strings.Count(rest, ".")+1; ok && n > 0; n-- {
			if c := p.table.Column(strings.Join(parts[:n], ".")); c != nil {
				return c, parts[n:]
			}
		}
	}
	return nil, nil
}

// computed prints the expression of a column that has no files.
func (p *printer) computed(c *parser.Column, path []string) error {
	if len(path) > 0 || c.Type == nil && c.Default == nil {
		return fmt.Errorf("%s is not stored", c.Name)
	}
	bound := p.bound
	// The lambda's parameters are out of scope in there, but it still counts as a loop.
	p.bound, p.open = make([]string, len(bound)), append(p.open, c.Name)
	defer func() { p.bound, p.open = bound, p.open[:len(p.open)-1] }()
	if err := p.expr(valueOf(c)); err != nil {
		return fmt.Errorf("it reads %s, and %w", c.Name, err)
	}
	return nil
}

// valueOf is what a column gives where it has no files.
func valueOf(c *parser.Column) *parser.Expr {
	switch {
	case c.Type == nil:
		return c.Default
	case c.Default == nil:
		return call("defaultValueOfTypeName", text(c.Type.String()))
	}
	return call("CAST", c.Default, text(c.Type.String()))
}

// checkDefault looks at a stored column's expression, which the server evaluates in parts older than the column.
func (p *printer) checkDefault(c *parser.Column) error {
	if c.Default == nil || c.Default.Is("generateUUIDv4", "generateUUIDv7", "rand", "rand64") && len(c.Default.Args) == 0 {
		return nil
	}
	// Remembered, so that defaults built on defaults cannot multiply the work.
	if p.history.checked[c] {
		return nil
	}
	before, reads := p.out.String(), slices.Clone(p.reads)
	err := p.computed(c, nil)
	p.history.checked[c] = err == nil
	p.out.Reset()
	p.out.WriteString(before)
	p.reads = reads
	return err
}
