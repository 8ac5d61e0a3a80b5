package flat

import (
	"cmp"
	"slices"
	"strings"

	"ddlgate/internal/names"
	"ddlgate/parser"
)

// namer tells what each name in one SELECT stands for.
type namer struct {
	outline        *parser.Outline
	input          *Select
	prefersColumns bool
	// given has the outputs of an input that is a query. Any other name passes through it if open.
	given map[string]*parser.Expr
	open  bool
	// aliases has their values as written, and meant as rewritten. There, nil marks one that is being rewritten.
	aliases, meant map[string]*parser.Expr
	sawWindow      bool
}

func newNamer(o *parser.Outline, input *Select, with []parser.Output, prefersColumns bool) *namer {
	n := &namer{
		outline: o, input: input, prefersColumns: prefersColumns, open: input.Outputs == nil,
		given: make(map[string]*parser.Expr, len(input.Outputs)), aliases: map[string]*parser.Expr{}, meant: map[string]*parser.Expr{},
	}
	for _, out := range input.Outputs {
		n.given[out.Name], n.open = out.Expr, n.open || out.Star
	}
	for _, out := range slices.Concat(with, o.Outputs) {
		if out.Name != "" && (out.Expr.Kind != parser.Ident || out.Expr.Name != out.Name) {
			n.aliases[out.Name] = out.Expr
		}
		for i, name := range out.Replaced {
			n.aliases[name] = out.Expr.Args[i]
		}
	}
	return n
}

// has reports whether the input is known to have a column.
func (n *namer) has(name string) bool {
	return n.given[name] != nil || n.open && n.input.table != nil && n.input.table.Column(name) != nil
}

func (n *namer) isAlias(name string) bool {
	return n.aliases[name] != nil && (!n.prefersColumns || !n.has(name))
}

// namesInput reports whether a word before a column, or before a star, is the name of the input.
func (n *namer) namesInput(word string) bool {
	from := n.outline.From
	return word != "" && (word == n.outline.Alias || word == from.Table || word == from.Database+"."+from.Table)
}

// bare takes the input's name off a column's.
func (n *namer) bare(name string) string {
	for at := range len(name) {
		if name[at] == '.' && n.namesInput(name[:at]) && !n.has(name) && !n.has(name[:at]) {
			return name[at+1:]
		}
	}
	return name
}

// outputs expands a star, and rewrites the values.
func (n *namer) outputs(out parser.Output) (all []parser.Output) {
	switch {
	case out.Open, out.Expr.Is("untuple"), out.Star && n.outline.Has("JOIN") && !n.namesInput(out.Of), out.Star && out.Of != "" && !n.namesInput(out.Of):
		return []parser.Output{untold}
	case out.Star:
	case n.aliases[out.Name] == out.Expr:
		return []parser.Output{{Name: out.Name, Expr: n.alias(out.Name)}}
	default:
		return []parser.Output{{Name: n.bare(out.Name), Expr: n.rewrite(out.Expr, nil)}}
	}
	columns := n.input.Outputs
	if t := n.input.table; columns == nil && (t == nil || !t.ColumnsKnown) {
		columns = []parser.Output{{Star: true, Expr: &parser.Expr{Kind: parser.Call, Name: "tuple"}}}
	} else if columns == nil {
		for _, name := range StarColumns(t) {
			columns = append(columns, parser.Output{Name: name, Expr: ident(name)})
		}
	}
	for _, c := range columns {
		switch {
		case c.Star && (out.Except != nil || out.Replaced != nil):
			c = untold
		case slices.Contains(out.Except, c.Name):
			continue
		case slices.Contains(out.Replaced, c.Name):
			c.Expr = n.alias(c.Name)
		}
		all = append(all, c)
	}
	return all
}

func (n *namer) alias(name string) *parser.Expr {
	if _, seen := n.meant[name]; !seen {
		n.meant[name] = nil
		n.meant[name] = n.rewrite(n.aliases[name], nil)
	}
	return n.meant[name]
}

func ident(name string) *parser.Expr { return &parser.Expr{Kind: parser.Ident, Name: name, Text: name} }

func unknown(e *parser.Expr) *parser.Expr {
	return &parser.Expr{Kind: parser.Unknown, Name: e.Text, Text: e.Text}
}

// value returns what a name stands for. Within an alias's own value, its name is the column's.
func (n *namer) value(e *parser.Expr) *parser.Expr {
	if n.isAlias(e.Name) {
		if value := n.alias(e.Name); value != nil {
			return value
		}
	}
	name := n.bare(e.Name)
	head, rest, dotted := strings.Cut(name, ".")
	value := n.given[name]
	switch outer := n.given[head]; {
	case value != nil:
	case dotted && outer != nil && outer.Kind == parser.Ident:
		value = ident(outer.Name + "." + rest)
	case !n.open:
		return unknown(e)
	case name == e.Name:
		value = e
	default:
		value = ident(name)
	}
	if n.outline.Has("ARRAY JOIN") && !n.isScalar(value) {
		return unknown(e) // it may stand for an element
	}
	return value
}

func (n *namer) isScalar(e *parser.Expr) bool {
	if e.Kind != parser.Ident || n.input.table == nil {
		return e.Kind == parser.Ident
	}
	c := n.input.table.Column(e.Name)
	return c == nil || c.Type != nil && c.Type.Name != "Array" && c.Type.Name != "Map"
}

// rewrite returns e itself if nothing changes. bound has the parameters of the lambdas around it.
func (n *namer) rewrite(e *parser.Expr, bound []*parser.Expr) *parser.Expr {
	switch {
	case e == nil:
		return nil
	case e.Kind == parser.Ident && !slices.ContainsFunc(bound, func(parameter *parser.Expr) bool { return e.Reads(parameter.Name) }):
		return n.value(e)
	case e.Kind == parser.Unknown:
		n.sawWindow = n.sawWindow || slices.ContainsFunc(slices.Collect(parser.Tokens(e.Text)), func(t parser.Token) bool { return t.Is("OVER") })
		return e
	case e.Kind != parser.Call:
		return e
	case e.Is("lambda") && len(e.Args) == 2:
		bound = slices.Concat(bound, e.Args[0].Members())
	}
	next := &parser.Expr{Kind: parser.Call, Name: names.Shipped(names.Function).Spelling(e.Name), Text: e.Text, Span: e.Span}
	for _, arg := range e.Args {
		value := n.rewrite(arg, bound)
		if arg.Kind == parser.Ident && isLarge(value) {
			value = unknown(arg)
		}
		next.Args = append(next.Args, value)
	}
	if next.Is("count") && len(e.Args) == 1 && e.Args[0].Text == "*" {
		next.Args = nil
		return next
	}
	if next.Name == e.Name && slices.Equal(next.Args, e.Args) {
		return e
	}
	next.Text = spliced(e, next.Args)
	return next
}

// isLarge keeps aliases that each use the last one twice from making an expression of any size.
func isLarge(e *parser.Expr) bool {
	const mostNodes, mostBytes = 200, 4000
	count := 0
	for range e.Nodes() {
		if count++; count > mostNodes {
			return true
		}
	}
	return len(e.Text) > mostBytes
}

// spliced returns the text of a call with other arguments, for messages. It stays as written where their places are not known.
func spliced(call *parser.Expr, args []*parser.Expr) string {
	var text strings.Builder
	from := 0
	for i, old := range call.Args {
		at := old.Span.Start - call.Span.Start
		if args[i] == old {
			continue
		} else if at < from || at > len(call.Text) || !strings.HasPrefix(call.Text[at:], old.Text) {
			return call.Text
		}
		value := cmp.Or(args[i].Text, old.Text)
		if old.Kind == parser.Ident && args[i].Kind == parser.Call && !strings.HasSuffix(value, ")") {
			value = "(" + value + ")"
		}
		text.WriteString(call.Text[from:at] + value)
		from = at + len(old.Text)
	}
	return text.String() + call.Text[from:]
}

func (n *namer) shadowing(where *parser.Expr) (all []parser.Output) {
	for node := range where.Nodes() {
		if node.Kind == parser.Ident && n.isAlias(node.Name) && n.has(node.Name) {
			all = append(all, parser.Output{Name: node.Name, Expr: n.aliases[node.Name]})
		}
	}
	return all
}
