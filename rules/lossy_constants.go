package rules

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	"ddlgate/estimator"
	"ddlgate/internal/lazy"
	"ddlgate/parser"
	"ddlgate/schema"
)

// This file finds a constant that its column does not hold. The server stores another value without a word.

// checkConstants looks at those of an UPDATE, a DEFAULT, an INSERT's rows and a query's list.
func checkConstants(p *pass) {
	if !p.firstStep() {
		return
	}
	st := p.Written().Statement
	if st.Definition != nil {
		for _, c := range st.Definition.Columns {
			p.checkConstant(st.TargetSpan, c, c.Default, false)
		}
	}
	for _, cmd := range st.Commands {
		if cmd.Column != nil && cmd.Column.Default != nil {
			p.checkConstant(cmd.Span, p.Result.Column(cmd.Column.Name), cmd.Column.Default, false)
		}
		for _, a := range cmd.Assignments {
			p.checkConstant(cmd.Span, p.Table.Column(a.Column), a.Value, false)
		}
	}
	for _, f := range p.flows() {
		if f.values == nil || f.own {
			continue
		}
		for _, c := range f.target.ColumnsGiven(f.values) {
			p.checkConstant(f.span, c, f.values[c.Name], false)
		}
	}
	if st.Rows != nil && st.Rows.Format == "values" && st.Rows.Inline {
		checkRows(p, st, p.Table)
	}
}

// checkRows reports the first misfit of each column.
func checkRows(p *pass, st *parser.Statement, t *schema.Table) {
	names := st.Columns
	if names == nil && t.ColumnsKnown {
		names = estimator.InsertedColumns(t)
	}
	columns := make([]*parser.Column, len(names))
	for i, name := range names {
		columns[i] = t.Column(name)
	}
	rows := st.SQL[st.Rows.Start:]
	depth, place, start := 0, 0, 0
	// Seed data repeats its values, and may have millions.
	type cell struct {
		place int
		text  string
	}
	const mostKept = 1 << 16
	fits := map[cell]bool{}
	for token := range parser.Tokens(rows) {
		if token.Kind != parser.TokenSymbol {
			continue
		}
		closes := token.Text == ")" || token.Text == "]" || token.Text == "}"
		if depth == 1 && (closes || token.Text == ",") {
			if value := (cell{place, rows[start:token.Span.Start]}); place < len(columns) && mayMisfit(columns[place]) && !fits[value] {
				if p.checkConstant(st.TargetSpan, columns[place], parser.ParseExpr(value.text), true) {
					columns[place] = nil
				} else if len(fits) < mostKept {
					fits[value] = true
				}
			}
			place, start = place+1, token.Span.End
		}
		if closes {
			depth--
		} else if token.Text == "(" || token.Text == "[" || token.Text == "{" {
			if depth++; depth == 1 {
				place, start = 0, token.Span.End
			}
		}
	}
}

func mayMisfit(c *parser.Column) bool {
	if c == nil || c.Type == nil {
		return false
	}
	plain, _ := c.Type.Plain()
	return !plain.IsText()
}

func (p *pass) checkConstant(span parser.Span, c *parser.Column, value *parser.Expr, inRow bool) (reported bool) {
	// A single digit fits every type, and is the usual default.
	if value == nil || value.Kind == parser.Number && len(value.Name) == 1 || !mayMisfit(c) {
		return false
	}
	change, advice := misfit(value, c.Type, inRow)
	if change != "" {
		p.reportOnce(Finding{
			Span: span, Advice: []Advice{{Text: advice}}, like: likeness{cause: "constant", subject: c.Name + " in " + p.Target.String()},
			Message: fmt.Sprintf("%s is a %.60s, in which %s", c.Name, c.Type, change),
		})
	}
	return change != ""
}

const widen = "correct the value, or first give the column a type that holds it"

// misfit says what becomes of a constant that a type does not hold, or is empty. In a row of VALUES, a number is read as the column's type.
func misfit(value *parser.Expr, to *parser.Type, inRow bool) (change, advice string) {
	to, _ = to.Plain()
	switch {
	case value.Is("array") && to.Name == "Array" && len(to.Args) == 1:
		for _, element := range value.Args {
			if change, advice = misfit(element, to.Args[0], inRow); change != "" {
				break
			}
		}
		return change, advice
	case value.Is("if") && len(value.Args) == 3:
		if change, advice = misfit(value.Args[1], to, false); change == "" {
			return misfit(value.Args[2], to, false)
		}
		return change, advice
	case value.Is("CAST") && len(value.Args) == 2 && to.Name == "Decimal" && strings.ReplaceAll(value.Args[1].Name, " ", "") == strings.ReplaceAll(to.String(), " ", ""):
		return misfit(value.Args[0], to, false)
	case value.Is("toDate", "toDate32", "toDateTime") && len(value.Args) > 0 && value.Args[0].Kind == parser.String:
		if change = timeMisfit(value.Args[0].Name, strings.TrimPrefix(value.Name, "to")); change != "" {
			return change + " by " + value.Name + "()", "correct the value, or use a function and a type that reach further"
		}
		return timeMisfit(value.Args[0].Name, to.Name), widen
	case value.Is("toDecimal32", "toDecimal64") && len(value.Args) == 2 && value.Args[0].Kind == parser.Number:
		return decimalMisfit(value.Args[0], value.Args[1].Name, false)
	case value.Kind == parser.String && timeRanges[to.Name] != [2]string{}:
		return timeMisfit(value.Name, to.Name), widen
	case to.Name == "Decimal" && len(to.Args) == 2 && (value.Kind == parser.Number || value.Kind == parser.String):
		return decimalMisfit(value, to.Args[1].Name, inRow)
	}
	return integerMisfit(value, to.Name), widen
}

func integerMisfit(value *parser.Expr, kind string) string {
	if kind == "DateTime" {
		kind = "UInt32"
	}
	bits, err := strconv.Atoi(strings.TrimPrefix(strings.TrimPrefix(kind, "U"), "Int"))
	if err != nil || bits < 1 || bits > 256 {
		return ""
	}
	n := constantNumber(value)
	if n == nil {
		return ""
	}
	magnitude, signed := n.Num(), kind[0] != 'U'
	if signed {
		if bits--; n.Sign() < 0 {
			magnitude = new(big.Int).Not(magnitude)
		}
	}
	switch text := fmt.Sprintf("%.40s", brief(value.Text)); {
	case !n.IsInt():
		return text + " loses its fraction"
	case magnitude.BitLen() > bits || !signed && n.Sign() < 0:
		return text + " is out of range, and becomes another value"
	}
	return ""
}

var plainNumber = lazy.Regexp(`^[-+]?\d{1,80}(\.\d{0,80})?([eE][-+]?\d\d?)?$`)

// constantNumber works out a number, a text that is one, or a sum or a product of such. It is nil for all else.
func constantNumber(e *parser.Expr) *big.Rat {
	if e.Is("plus", "multiply") && len(e.Args) == 2 {
		a, b := constantNumber(e.Args[0]), constantNumber(e.Args[1])
		switch {
		case a == nil || b == nil || a.Num().BitLen() > 512:
			return nil
		case e.Is("plus"):
			return a.Add(a, b)
		}
		return a.Mul(a, b)
	}
	digits := strings.ReplaceAll(e.Name, "_", "")
	if e.Kind != parser.Number && e.Kind != parser.String || !plainNumber().MatchString(digits) {
		return nil
	}
	n, _ := new(big.Rat).SetString(digits)
	return n
}

func decimalMisfit(value *parser.Expr, scale string, inRow bool) (change, advice string) {
	n := constantNumber(value)
	digits, err := strconv.Atoi(scale)
	if n == nil || err != nil || digits < 0 || digits > 76 {
		return "", ""
	}
	unit := new(big.Rat).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(digits)), nil))
	scaled := new(big.Rat).Mul(n, unit)
	if !scaled.IsInt() {
		return value.Name + " loses its last digits", widen
	}
	// Elsewhere a number with a point is a Float64, which the server multiplies and cuts off.
	float, _ := n.Float64()
	stored := new(big.Rat).SetFloat64(math.Trunc(float * math.Pow10(digits)))
	if inRow || value.Kind == parser.String || !strings.ContainsAny(value.Name, ".eE") || stored == nil || stored.Cmp(scaled) == 0 {
		return "", ""
	}
	return fmt.Sprintf("%s becomes %s, since it is read as a Float64", value.Name, stored.Quo(stored, unit).FloatString(digits)),
		fmt.Sprintf("give it as text, as in toDecimal128(%s, %d)", parser.QuoteString(value.Name), digits)
}

var timeRanges = map[string][2]string{"Date": {"1970-01-01", "2149-06-06"}, "Date32": {"1900-01-01", "2299-12-31"}, "DateTime": {"1970-01-01", "2106-02-07"}}

var dayPrefix = lazy.Regexp(`^\d{4}-\d\d-\d\d`)

func timeMisfit(text, kind string) string {
	day := dayPrefix().FindString(text)
	limits, limited := timeRanges[kind]
	_, err := time.Parse(time.DateOnly, day)
	switch {
	case day == "" || day == "0000-00-00" || !limited:
		return ""
	case err != nil:
		return day + " is no date, and is made another"
	case day < limits[0]:
		return day + " is made " + limits[0]
	case day > limits[1]:
		return day + " is made " + limits[1]
	}
	return ""
}
