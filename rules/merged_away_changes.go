package rules

import (
	"fmt"
	"slices"

	"ddlgate/internal/lazy"
	"ddlgate/parser"
	"ddlgate/schema"
)

// This file judges the definition of a table that keeps totals, and commands on its rows.

func checkChangedTotals(p *pass) {
	t := p.Result
	if !combinesRows(t) || t.OrderBy == nil || !p.firstStep() || p.refusedByView() {
		return
	}
	st := p.Written().Statement
	if creates(p.Step) {
		for _, c := range st.Definition.Columns {
			if isSummedLabel(t, c.Name) {
				reportSummedLabel(p, p.wordSpan(c.Name), c.Name)
			}
		}
		checkRollups(p, st.Definition.TTL)
	}
	for _, cmd := range st.Commands {
		checkZeroedRows(p, cmd)
		switch {
		case cmd.Op == parser.OpAddColumn:
			if isSummedLabel(t, cmd.Name) || isSummedConstant(t, cmd.Name) && p.costly() {
				reportSummedLabel(p, cmd.Span, cmd.Name)
			} else {
				checkSummedColumn(p, cmd)
			}
			checkLooseColumn(p, cmd)
			if keepsLeast(t, t.Column(cmd.Name)) && p.Table.Column(cmd.Name) == nil && p.mayHoldRows(p.Table) && !p.New(p.Table) {
				p.report(Finding{
					Span: cmd.Span, Message: fmt.Sprintf("the stored rows of %s have the default in %s, which stays the minimum of their keys", p.Target, cmd.Name),
					Advice: []Advice{{Text: useNullable}}, like: likeness{cause: "minimum", subject: cmd.Name + " in " + p.Target.String()},
				})
			}
		case cmd.Op == parser.OpModifyTTL:
			checkRollups(p, cmd.TTL)
			checkExpiringPieces(p, cmd.TTL)
		case cmd.Where != nil && p.costly() && (!versionsMeet(t) || !p.mergedBefore()):
			checkPartialTotals(p, cmd)
		}
	}
}

// isSummedLabel reports whether a summed number says which key a row has, and so is no amount.
func isSummedLabel(t *schema.Table, name string) bool {
	c := t.Column(name)
	if !summed(t, c) || c.Default == nil {
		return false
	}
	read := t.ColumnsReadBy(c.Default)
	return len(read) > 0 && !slices.ContainsFunc(read, func(c *parser.Column) bool { return t.Key(c.Name) == "" })
}

// isSummedConstant finds a default that each stored row adds to its key, however many rows it stands for. A 1 is taken for a counter.
func isSummedConstant(t *schema.Table, name string) bool {
	c := t.Column(name)
	return summed(t, c) && c.Default != nil && unwrapped(c.Default).Kind == parser.Number && !slices.Contains([]string{"0", "0.0", "1"}, unwrapped(c.Default).Name)
}

func reportSummedLabel(p *pass, span parser.Span, name string) {
	p.report(Finding{
		Span: span, Message: fmt.Sprintf("%s is a number outside the sorting key of %s, so merges add it up", name, p.Target),
		Advice: []Advice{{Text: "make it an ALIAS column, which is worked out when it is read"}},
	})
}

// noAmount matches the names of numbers that make no sense as a sum.
var noAmount = lazy.Regexp(`(?i)^(avg|mean|min|max|last|first)_|(^|_)(id|code|type|status|version|avg|mean|min|max|rate|ratio|pct|percent)$|(?-i:[a-z]I[dD])$`)

// checkSummedColumn judges a new number that is summed only because the engine names no columns. Only its name can tell whether that is meant.
func checkSummedColumn(p *pass, cmd *parser.Command) {
	t := p.Result
	if !summed(t, t.Column(cmd.Name)) || engineColumns(t) != nil || p.Table.Column(cmd.Name) != nil {
		return
	}
	f := Finding{
		Span: cmd.Span, Message: fmt.Sprintf("merges add up %s, since it is a number outside the sorting key of %s", cmd.Name, p.Target),
		Advice: []Advice{{Text: "if it is an id, add it to the key with MODIFY ORDER BY in the same ALTER; for a minimum or a maximum, use a SimpleAggregateFunction"}},
		like:   likeness{cause: "summed", subject: cmd.Name + " in " + p.Target.String()},
	}
	if !noAmount().MatchString(cmd.Name) {
		f.Severity, f.slight = Note, true
	}
	p.report(f)
}

// checkLooseColumn is a note, since such a column is often one that the key settles.
func checkLooseColumn(p *pass, cmd *parser.Command) {
	t := p.Result
	c := t.Column(cmd.Name)
	if c == nil || c.Default != nil || p.Table.Column(c.Name) != nil || picksVersion(t) || t.Key(c.Name) != "" || totalled(t, c) {
		return
	}
	p.report(Finding{
		Span: cmd.Span, Severity: Note, slight: true,
		Message: fmt.Sprintf("%s is neither in the sorting key of %s nor a total, so a merge keeps any one of its values", c.Name, p.Target),
		like:    likeness{cause: "loose", subject: c.Name + " in " + p.Target.String()},
		Advice:  []Advice{{Text: "if it tells rows apart, add it to the key with MODIFY ORDER BY in the same ALTER"}},
	})
}

func checkPartialTotals(p *pass, cmd *parser.Command) {
	t := p.Table
	report := func(column, effect, advice string) {
		p.report(Finding{
			Span: p.mainSpan(), Message: fmt.Sprintf("until they are merged, several rows of %s make up one %s, and this %s", p.Target, column, effect),
			Advice: []Advice{{Text: advice}},
		})
	}
	for _, c := range t.ColumnsReadBy(cmd.Where) {
		if totalled(t, c) {
			report(c.Name, "judges each by itself", "list the sorting keys of the rows with GROUP BY and HAVING, and name the rows by those")
			return
		}
	}
	for _, a := range cmd.Assignments {
		if c := t.Column(a.Column); c != nil && totalledBy(t, c) == "sum" && !scales(a.Value) {
			report(a.Column, "changes each of them", "insert one row with the difference instead; or delete the rows by their sorting key, and insert the right total")
			return
		}
	}
}

// scales reports whether an expression gives the same for a total as for its parts, rounding aside.
func scales(e *parser.Expr) bool {
	switch e = unwrapped(e); {
	case e.Is("multiply"):
		return slices.ContainsFunc(e.Args, scales)
	case e.Is("divide", "intDiv", "negate") && len(e.Args) > 0:
		return scales(e.Args[0])
	case e.Is("plus", "minus"):
		return !slices.ContainsFunc(e.Args, func(arg *parser.Expr) bool { return !scales(arg) })
	}
	return e.Kind == parser.Ident || e.Text == "0"
}

// checkExpiringPieces finds a TTL that reads a total, and so judges each of its unmerged rows by itself.
func checkExpiringPieces(p *pass, rules []parser.TTLRule) {
	for _, rule := range rules {
		kept := func(old parser.TTLRule) bool {
			return p.Table.ColumnsReadBy(old.Expr) != nil && slices.Equal(p.Table.ColumnsReadBy(old.Expr), p.Table.ColumnsReadBy(rule.Expr))
		}
		read := slices.Concat(p.Table.ColumnsReadBy(rule.Expr), p.Table.ColumnsReadBy(rule.Where))
		at := slices.IndexFunc(read, func(c *parser.Column) bool { return totalled(p.Table, c) })
		if rule.Action == parser.TTLDelete && at >= 0 && p.costly() && !slices.ContainsFunc(p.Table.TTL, kept) {
			p.report(Finding{
				Span:    rule.Expr.Span,
				Message: fmt.Sprintf("until they are merged, several rows of %s make up one %s, and this TTL judges each, so a key that lives on can lose part of its totals", p.Target, read[at].Name),
				Advice:  []Advice{{Text: "list the expired keys with SELECT ... FINAL, and delete by them from time to time"}},
			})
		}
	}
}

func checkRollups(p *pass, rules []parser.TTLRule) {
	t := p.Result
	for _, rule := range rules {
		if rule.Action != parser.TTLGroupBy {
			continue
		}
		keys, set := readRollup(rule.Detail)
		var lost []string
		for _, c := range t.AllColumns() {
			if totalled(t, c) && !slices.Contains(set, c.Name) {
				lost = append(lost, c.Name)
			}
		}
		// With the whole key, the merge has already made one row of each group.
		if lost != nil && keys < len(t.OrderBy.Members()) {
			p.report(Finding{
				Span: rule.Expr.Span, Message: fmt.Sprintf("this rollup keeps any one value of %s for each group, so the totals of %s shrink", listHosts(lost), p.Target),
				Advice: []Advice{{Text: "name each total after SET, as in SET hits = sum(hits)"}},
			})
		}
	}
}

// readRollup counts the keys of a TTL's GROUP BY, and lists the columns of its SET.
func readRollup(detail string) (keys int, set []string) {
	keys = 1
	depth, inSet, last := 0, false, parser.Token{}
	for token := range parser.Tokens(detail) {
		switch {
		case token.Text == "(" || token.Text == "[":
			depth++
		case token.Text == ")" || token.Text == "]":
			depth--
		case depth > 0:
		case token.Is("SET"):
			inSet = true
		case token.Text == "," && !inSet:
			keys++
		case token.Text == "=" && inSet:
			set = append(set, last.Value())
		}
		last = token
	}
	return keys, set
}
