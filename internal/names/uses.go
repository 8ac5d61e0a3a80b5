package names

import (
	"fmt"
	"slices"
	"strings"

	"ddlgate/internal/lazy"
	"ddlgate/parser"
	"ddlgate/schema"
)

// Use is a name that a statement takes from one of the server's lists.
type Use struct {
	Kind Kind
	Name string
	// OrSetting says that a query setting may stand in this table setting's place, as in a CREATE.
	OrSetting bool
}

// Lists gives a server's names of a kind. What it gives empty is not known, and has every name.
type Lists func(Kind) List

// combinators are the endings that make one aggregate function of another.
var combinators = strings.Fields("SimpleState OrDefault OrNull Distinct Resample ForEach ArgMax ArgMin Tuple Merge State Array Map If")

// Spellings returns the name and, for a function, what is left of it as each combinator is taken off.
func (u Use) Spellings() []string {
	all := []string{u.Name}
	for name := u.Name; u.Kind == Function; {
		at := slices.IndexFunc(combinators, func(ending string) bool { return len(name) > len(ending) && strings.HasSuffix(name, ending) })
		if at < 0 {
			break
		}
		name = strings.TrimSuffix(name, combinators[at])
		all = append(all, name)
	}
	return all
}

// Missing reports whether the server is known to lack the name.
func (u Use) Missing(lists Lists) bool {
	list := lists(u.Kind)
	// system.merge_tree_settings does not list this older name.
	if u.Kind == TableSetting && u.Name == "allow_experimental_block_number_column" && list.Has(BlockNumber) {
		return false
	}
	if list.Empty() || list.Has(u.Name) || u.OrSetting && !(Use{Kind: Setting, Name: u.Name}).Missing(lists) {
		return false
	}
	return !slices.ContainsFunc(u.Spellings(), list.Has)
}

func (u Use) String() string { return fmt.Sprintf("%s %s", u.Kind, u.Name) }

// Uses lists the names in a statement whose target, before it, is table.
func Uses(st *parser.Statement, table *schema.Table) []Use { return AppendUses(nil, st, table) }

// AppendUses is [Uses] for a caller that has a list to use again.
func AppendUses(uses []Use, st *parser.Statement, table *schema.Table) []Use {
	f := finder{uses}
	if d := st.Definition; d != nil {
		f.definition(st, d)
		if !st.Guard.Present || !table.Defined {
			f.macros(d.Engine)
		}
	}
	for _, cmd := range st.Commands {
		f.command(st, cmd, table)
	}
	if st.Kind != parser.CreateView || Analysed(st) {
		f.query(st.Query)
	}
	for _, s := range st.Settings {
		if s.Name != "profile" && !strings.HasPrefix(s.Name, "param_") && st.Kind != parser.CreateDictionary {
			f.add(Setting, s.Name)
		}
	}
	return f.uses
}

// Analysed reports whether the server looks into a view's query as it creates it: not if it has parameters, or its own columns.
func Analysed(st *parser.Statement) bool {
	return st.Query != nil && !strings.Contains(st.Query.Text, "{") && (st.Kind != parser.CreateView || st.Definition.Columns == nil)
}

// SeesValues reports whether the server is sure to look at those of an UPDATE. Under a condition that it finds to be always false, it does not.
func SeesValues(cmd *parser.Command) bool {
	return !cmd.Where.Is("isNull") && (cmd.Where.Kind != parser.Number || cmd.Where.Name != "0")
}

type finder struct{ uses []Use }

func (f *finder) add(kind Kind, name string) { f.use(Use{Kind: kind, Name: name}) }

func (f *finder) use(u Use) {
	// What is left out may be a placeholder.
	if u.Name != "" && !slices.Contains(f.uses, u) && !strings.ContainsAny(u.Name, "${?<") {
		f.uses = append(f.uses, u)
	}
}

func (f *finder) definition(st *parser.Statement, d *parser.Definition) {
	switch engine := d.Engine; {
	case st.Kind == parser.CreateDatabase && engine.Name != "Shared":
		f.add(DatabaseEngine, engine.Name)
	case st.Target.Table != "" && !engine.Unfilled && engine.Name != "TableFunction" && !strings.HasPrefix(engine.Name, "Shared"):
		f.add(Engine, engine.Name)
	}
	for _, c := range d.Columns {
		f.column(c)
	}
	for _, index := range d.Indexes {
		f.index(index)
	}
	for _, c := range d.Constraints {
		f.expr(c.Expr)
	}
	f.expr(d.PartitionBy)
	f.expr(d.OrderBy)
	f.ttl(st, d.TTL)
	if strings.HasSuffix(d.Engine.Name, "MergeTree") {
		f.tableSettings(d.Settings, true)
	}
}

// macroUse takes a placeholder's marks too, so that it is left out as one.
var macroUse = lazy.Regexp(`[${]?\{\w+\}`)

// macros finds those of a Keeper path and a replica name, but for the ones that the server fills by itself.
func (f *finder) macros(engine parser.Engine) {
	for _, arg := range engine.Args {
		if arg.Kind != parser.String || !strings.HasPrefix(engine.Name, "Replicated") {
			return
		}
		for rest := arg.Name; strings.Contains(rest, "}"); {
			// A match ends at the first closing bracket, so each piece is short and has at most one.
			end := strings.IndexByte(rest, '}') + 1
			use := macroUse().FindString(rest[max(strings.LastIndexByte(rest[:end], '{')-1, 0):end])
			if rest = rest[end:]; use == "" {
				continue
			}
			if name := use[1 : len(use)-1]; !slices.Contains([]string{"database", "table", "uuid", "server_uuid"}, name) {
				f.add(Macro, name)
			}
		}
	}
}

func (f *finder) command(st *parser.Statement, cmd *parser.Command, table *schema.Table) {
	// The server does not look at a command that its guard makes void.
	if cmd.Column != nil && (!cmd.Guard.Present || table.ColumnsKnown && (table.Column(cmd.Name) != nil) == (cmd.Op == parser.OpModifyColumn)) {
		f.column(cmd.Column)
	}
	if cmd.Index != nil && (!cmd.Guard.Present || !table.HasIndex(cmd.Name)) {
		f.index(cmd.Index)
	}
	for _, a := range cmd.Assignments {
		if SeesValues(cmd) {
			f.expr(a.Value)
		}
	}
	f.expr(cmd.Where)
	f.expr(cmd.Key)
	f.query(cmd.Query)
	f.ttl(st, cmd.TTL)
	if cmd.Op == parser.OpModifySetting && table.MergeTree() {
		f.tableSettings(cmd.Settings, false)
	}
}

func (f *finder) tableSettings(settings []parser.Setting, orQuery bool) {
	for _, s := range settings {
		if f.use(Use{TableSetting, s.Name, orQuery}); s.Name == "storage_policy" && !strings.EqualFold(s.Value, "DEFAULT") {
			f.add(StoragePolicy, s.Value)
		}
	}
}

func (f *finder) ttl(st *parser.Statement, rules []parser.TTLRule) {
	moves := false
	for _, rule := range rules {
		f.expr(rule.Expr)
		moves = moves || rule.Action == parser.TTLMove
	}
	if !moves || st.Kind == parser.Attach {
		return
	}
	var last parser.Token
	for token := range parser.Tokens(st.SQL) {
		switch {
		case token.Kind == parser.TokenString && last.Is("DISK"):
			f.add(Disk, token.Value())
		case token.Kind == parser.TokenString && last.Is("VOLUME"):
			f.add(Volume, token.Value())
		}
		last = token
	}
}

func (f *finder) column(c *parser.Column) {
	f.dataType(c.Type)
	f.expr(c.Default)
	f.expr(c.TTL)
	for _, codec := range Codecs(c) {
		if !strings.EqualFold(codec, "Default") {
			f.add(Codec, codec)
		}
	}
}

// Codecs lists those of a column, in order. It gives none where a placeholder stands among them.
func Codecs(c *parser.Column) (codecs []string) {
	if c.Codec == "" || strings.ContainsAny(c.Codec, "${?<") {
		return nil
	}
	depth := 0
	for token := range parser.Tokens(c.Codec) {
		switch {
		case token.Is("("):
			depth++
		case token.Is(")"):
			depth--
		case depth == 1 && token.Kind == parser.TokenWord:
			codecs = append(codecs, token.Text)
		}
	}
	return codecs
}

func (f *finder) index(index *parser.Index) {
	f.expr(index.Expr)
	f.add(IndexType, index.Type)
}

// Inner returns those of a type's arguments that are types themselves.
func Inner(t *parser.Type) []*parser.Type {
	switch t.Name {
	case "Nullable", "LowCardinality", "Array", "Map", "Tuple", "Nested", "Variant":
		return t.Args
	case "AggregateFunction", "SimpleAggregateFunction":
		// A version may stand before the function.
		if len(t.Args) > 1 && strings.Trim(t.Args[0].Name, "0123456789") == "" {
			return t.Args[2:]
		}
		return t.Args[min(1, len(t.Args)):]
	}
	return nil
}

func (f *finder) dataType(t *parser.Type) {
	if t == nil || t.Args == nil && slices.Contains(f.uses, Use{Kind: Type, Name: t.Name}) || strings.ContainsAny(t.Name, " '") {
		return
	}
	f.add(Type, t.Name)
	inner := Inner(t)
	if strings.HasSuffix(t.Name, "AggregateFunction") && len(t.Args) > len(inner) {
		function, _, _ := strings.Cut(t.Args[len(t.Args)-len(inner)-1].Name, "(")
		f.add(Function, strings.TrimSpace(function))
	}
	if last := len(t.Args) - 1; strings.HasPrefix(t.Name, "DateTime") && last >= 0 && strings.HasPrefix(t.Args[last].Name, "'") && !strings.Contains(t.Args[last].Name, "UTC") {
		f.add(TimeZone, strings.Trim(t.Args[last].Name, "'"))
	}
	for _, each := range inner {
		f.dataType(each)
	}
}

// grammarCalls look like calls, but are the parser's or the analyser's own, and in no list.
var grammarCalls = strings.Fields(`cast extract trim ltrim rtrim substring position overlay lambda untuple grouping exists columns view viewifpermitted
	any all some array tuple not in interval dateadd date_add datesub date_sub timestampadd timestamp_add timestampsub timestamp_sub datediff date_diff
	timestampdiff timestamp_diff distinct case when`)

func (f *finder) expr(e *parser.Expr) {
	if e == nil {
		return
	}
	if rest, written := strings.CutPrefix(strings.TrimLeft(e.Text, "("), e.Name); e.Kind == parser.Call && written && strings.HasPrefix(rest, "(") &&
		!slices.ContainsFunc(grammarCalls, func(name string) bool { return strings.EqualFold(name, e.Name) }) {
		f.add(Function, e.Name)
	}
	for _, arg := range e.Args {
		f.expr(arg)
	}
}

func (f *finder) query(q *parser.Query) {
	if q == nil {
		return
	}
	// WITH may give a name to a lambda.
	if s := q.Select(); s != nil && !s.Has("WITH") {
		for _, out := range s.Outputs {
			f.expr(out.Expr)
		}
		for _, e := range s.GroupBy {
			f.expr(e)
		}
		f.expr(s.Where)
	}
}
