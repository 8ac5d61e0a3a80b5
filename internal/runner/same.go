package runner

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"ddlgate/internal/classify"
	"ddlgate/internal/cure"
	"ddlgate/internal/queue"
	"ddlgate/parser"
)

// likeness is how sure it is that the server's record of a statement is ours.
// A server prints a statement anew, so the two texts are never compared as they are.
type likeness int

const (
	different likeness = iota
	// similar has the same kind, target and commands, and text that differs: perhaps only by the server's rewriting.
	similar
	same
)

// form is a statement without its spelling.
type form struct {
	kind    parser.Kind
	targets []parser.Name
	cluster string
	ops     []parser.Op
	// body is all but the commands, which stand one by one.
	body     string
	commands []string
	// seen remembers the likeness of mutations, by their text.
	seen map[string]likeness
}

// formOf reads a statement. Names in the database are taken as if they had none.
func formOf(sql, database string) *form {
	statements := parser.ParseSQL(sql).Statements
	if len(statements) != 1 || statements[0].Kind == parser.Unparsed {
		return &form{kind: parser.Unparsed, body: words(sql, database)}
	}
	st := statements[0]
	f := &form{kind: st.Kind, targets: append([]parser.Name{st.Target}, st.Others...), cluster: st.Cluster, seen: map[string]likeness{}}
	n := normaliser{sql, database}
	for _, c := range st.Commands {
		if st.Kind == parser.Delete {
			// This is how the server queues and records it.
			f.kind, c.Op = parser.AlterTable, parser.OpUpdate
			c.Assignments = []parser.Assignment{{Column: "_row_exists", Value: &parser.Expr{Kind: parser.Number, Name: "0"}}}
		}
		f.ops, f.commands = append(f.ops, c.Op), append(f.commands, n.command(st, c))
	}
	if len(st.Commands) == 0 {
		f.body = n.body(st)
	}
	return f
}

type normaliser struct{ sql, database string }

func (n normaliser) command(st *parser.Statement, c *parser.Command) string {
	partition := ""
	if c.Partition != nil {
		partition = words(n.sql[c.Partition.Span.Start:c.Partition.Span.End], n.database)
	}
	if c.Where != nil {
		text := string(c.Op) + " " + partition + " where " + n.expr(c.Where)
		for _, a := range c.Assignments {
			text += ", " + a.Column + " = " + n.expr(a.Value)
		}
		return text
	}
	exprs := append(ttlExprs(c.TTL), c.Key)
	if c.Column != nil {
		exprs = append(exprs, c.Column.Default, c.Column.TTL)
	}
	if c.Index != nil {
		exprs = append(exprs, c.Index.Expr)
	}
	return c.Name + " " + c.NewName + " " + n.text(c.Span, st.ClusterSpan, exprs)
}

func (n normaliser) body(st *parser.Statement) string {
	var exprs []*parser.Expr
	if d := st.Definition; d != nil {
		exprs = append(ttlExprs(d.TTL), d.PartitionBy, d.OrderBy, d.PrimaryKey, d.SampleBy)
		for _, c := range d.Columns {
			exprs = append(exprs, c.Default, c.TTL)
		}
		for _, index := range d.Indexes {
			exprs = append(exprs, index.Expr)
		}
	}
	text := n.text(parser.Span{Start: st.Span.Start, End: cmp.Or(st.BodyEnd, st.Span.End)}, st.ClusterSpan, exprs)
	// The server adds this setting to a CREATE before it queues it.
	for _, added := range []string{" , index_granularity 8192", " settings index_granularity 8192"} {
		text = strings.TrimSuffix(text, added)
	}
	return strings.Replace(text, " no delay", " sync", 1)
}

func ttlExprs(rules []parser.TTLRule) (exprs []*parser.Expr) {
	for _, rule := range rules {
		exprs = append(exprs, rule.Expr, rule.Where)
	}
	return exprs
}

// text returns the words of a span, without the cluster, and with these expressions in their normal form.
func (n normaliser) text(span, cluster parser.Span, exprs []*parser.Expr) string {
	exprs = append(slices.DeleteFunc(exprs, func(e *parser.Expr) bool { return e == nil }), &parser.Expr{Kind: parser.Unknown, Span: cluster})
	slices.SortStableFunc(exprs, func(a, b *parser.Expr) int { return a.Span.Start - b.Span.Start })
	var pieces []string
	for _, e := range exprs {
		if e.Span.Start >= span.Start && e.Span.End <= span.End && e.Span.End > e.Span.Start {
			pieces = append(pieces, words(n.sql[span.Start:e.Span.Start], n.database), n.expr(e))
			span.Start = e.Span.End
		}
	}
	pieces = append(pieces, words(n.sql[span.Start:span.End], n.database))
	return strings.Replace(strings.Join(slices.DeleteFunc(pieces, func(p string) bool { return p == "" }), " "), " on cluster", "", 1)
}

func (n normaliser) expr(e *parser.Expr) string {
	switch e.Kind {
	case parser.Subquery, parser.Unknown:
		return words(cmp.Or(e.Text, e.Name), n.database)
	case parser.Ident:
		return strings.TrimPrefix(e.Name, n.database+".")
	case parser.Number:
		if value, err := strconv.ParseFloat(e.Name, 64); err == nil && strings.ContainsAny(e.Name, ".eE") {
			return strconv.FormatFloat(value, 'g', -1, 64)
		}
	case parser.Call:
		e = expanded(e)
		return strings.ToLower(e.Name) + "(" + strings.Join(n.operands(e), ", ") + ")"
	}
	return e.String()
}

// operands lists those of a chain of AND or OR in one row, however it was bracketed.
func (n normaliser) operands(e *parser.Expr) (operands []string) {
	for _, arg := range e.Args {
		if arg = expanded(arg); e.Is("and", "or") && arg.Is(e.Name) {
			operands = append(operands, n.operands(arg)...)
		} else {
			operands = append(operands, n.expr(arg))
		}
	}
	return operands
}

// expanded writes BETWEEN out, as the server does.
func expanded(e *parser.Expr) *parser.Expr {
	call := func(name string, args ...*parser.Expr) *parser.Expr {
		return &parser.Expr{Kind: parser.Call, Name: name, Args: args}
	}
	switch {
	case len(e.Args) == 3 && e.Is("between"):
		return call("and", call("greaterOrEquals", e.Args[0], e.Args[1]), call("lessOrEquals", e.Args[0], e.Args[2]))
	case len(e.Args) == 3 && e.Is("notBetween"):
		return call("or", call("less", e.Args[0], e.Args[1]), call("greater", e.Args[0], e.Args[2]))
	}
	return e
}

// words drops from text what the server adds or changes at will: brackets, equals signs, case, quotes around names, the database, UUIDs.
func words(text, database string) string {
	var kept []string
	drop := func(last ...string) bool {
		from := len(kept) - len(last)
		if from < 0 || !slices.Equal(kept[from:], last) {
			return false
		}
		kept = kept[:from]
		return true
	}
	for t := range parser.Tokens(text) {
		switch {
		case t.Kind == parser.TokenComment, t.Is("("), t.Is(")"), t.Is("="), t.Is("=="):
		case t.Is(".") && drop(strings.ToLower(database)):
		case t.Kind == parser.TokenString && (drop("to", "inner", "uuid") || drop("uuid")):
		case t.Kind == parser.TokenString:
			kept = append(kept, parser.QuoteString(t.Value()))
		default:
			kept = append(kept, strings.ToLower(t.Value()))
		}
	}
	return strings.Join(kept, " ")
}

// like compares the form with the server's record of a statement. cluster is the form's, with its macros expanded.
func (f *form) like(other *form, database, cluster string) likeness {
	if f.kind == parser.Unparsed || other.kind == parser.Unparsed {
		if f.kind == other.kind && f.body == other.body {
			return same
		}
		return similar
	}
	named := slices.ContainsFunc(f.targets, func(name parser.Name) bool {
		theirs := other.targets[0]
		return name.Table == theirs.Table && (theirs.Database == "" || theirs.Database == cmp.Or(name.Database, database))
	})
	switch {
	case !named, other.cluster != "" && other.cluster != cluster && other.cluster != f.cluster:
		return different
	case f.kind == parser.AlterTable && other.kind == parser.Update && slices.Equal(f.ops, other.ops):
		return similar // some settings make a lightweight UPDATE of it
	case f.kind != other.kind, !slices.Equal(f.ops, other.ops):
		return different
	case len(f.targets) > 1, f.body == other.body && slices.Equal(f.commands, other.commands):
		// DROP TABLE a, b has an entry for each table.
		return same
	}
	return similar
}

// database is the one that the server adds to the statement's names.
func (e *execution) database() string { return cmp.Or(e.Step.Target.Database, e.Step.Session.Database) }

func (e *execution) ownForm() *form {
	if e.form == nil {
		e.form = formOf(e.st.SQL, e.database())
	}
	return e.form
}

func (e *execution) likeEntry(entry queue.Entry) likeness {
	if _, digest := tagOf(entry); digest != "" && digest == e.publicDigest() {
		return same
	}
	if entry.Err != nil {
		return similar
	}
	return e.ownForm().like(formOf(entry.Query, e.database()), e.Step.Session.Database, e.clusterName())
}

// likeMutation compares the statement with the command of system.mutations.
func (e *execution) likeMutation(text string) likeness {
	own := e.ownForm()
	if like, known := own.seen[text]; known {
		return like
	}
	theirs := formOf("ALTER TABLE t "+text, e.database())
	var ops []parser.Op
	var commands []string
	for i, c := range e.st.Commands {
		if classify.IsMutation(c) {
			ops, commands = append(ops, own.ops[i]), append(commands, own.commands[i])
		}
	}
	like := different
	switch {
	case len(ops) > 0 && slices.Equal(commands, theirs.commands), slices.ContainsFunc(cure.Commands(text), e.starts):
		like = same
	case theirs.kind == parser.Unparsed, len(ops) > 0 && slices.Equal(ops, theirs.ops), slices.ContainsFunc(cure.Commands(text), e.startsInSomePartition):
		like = similar
	}
	own.seen[text] = like
	return like
}

// starts reports whether a change of definition in the statement starts a mutation with this command, which is in the server's own words.
func (e *execution) starts(theirs *parser.Command) bool {
	return slices.ContainsFunc(e.st.Commands, func(ours *parser.Command) bool {
		switch {
		case classify.IsMutation(theirs):
			return theirs.Op == parser.OpMaterializeTTL && theirs.Partition == nil && classify.SetsTTL(ours)
		case classify.SetsType(theirs):
			return classify.SetsType(ours) && ours.Name == theirs.Name && ours.Column.Type.String() == theirs.Column.Type.String()
		}
		a, b := ours.Partition, theirs.Partition
		return sameWork(ours, theirs) && (a == nil && b == nil || a != nil && b != nil && a.ID == b.ID && a.Value.Equal(b.Value))
	})
}

// startsInSomePartition is starts for a partition that is written otherwise, and may be the same.
func (e *execution) startsInSomePartition(theirs *parser.Command) bool {
	return theirs.Partition != nil && !classify.IsMutation(theirs) &&
		slices.ContainsFunc(e.st.Commands, func(ours *parser.Command) bool { return ours.Partition != nil && sameWork(ours, theirs) })
}

func sameWork(ours, theirs *parser.Command) bool {
	return ours.Name == theirs.Name && (ours.Op == theirs.Op || ours.Op == parser.OpClearColumn && theirs.Op == parser.OpDropColumn)
}
