package drift

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"ddlgate/internal/lazy"
	"ddlgate/parser"
	"ddlgate/schema"
)

// outline is what can be compared between a table of the files and one of a server, which rewrites much of what it is given.
type outline struct {
	parts []part
	byID  map[partID]part
	// whole has the kinds of which it holds every part. A server adds settings of its own.
	whole   map[string]bool
	aliases map[string]string
}

var nouns = map[schema.Kind]string{schema.Ordinary: "TABLE", schema.View: "VIEW", schema.MaterializedView: "MATERIALIZED VIEW", schema.Dictionary: "DICTIONARY"}

// outlineOf takes formatted to give a query as the server would print it, or "" if that is not known.
func (f files) outlineOf(t *schema.Table, formatted func(string) string) *outline {
	o := &outline{byID: map[partID]part{}, whole: map[string]bool{}, aliases: f.aliases}
	if t.Defined {
		o.add(kind, "", nouns[t.Kind], nouns[t.Kind])
	}
	switch t.Kind {
	case schema.Ordinary:
		o.addStorage(t, f.querySetting)
		o.addElements(t)
	case schema.View, schema.MaterializedView:
		if t.Query != nil && formatted(t.Query.Text) != "" {
			o.add(query, "", t.Query.Text, loose(formatted(t.Query.Text)))
		}
		if t.Target.Table != "" {
			o.add(options, "", "TO "+t.Target.SQL(), t.Target.String())
		}
	case schema.Dictionary:
	}
	return o
}

var keyWord = lazy.Regexp(`[a-z_][a-z0-9_]*`)

func (o *outline) add(kind, name, text, key string) {
	key = keyWord().ReplaceAllStringFunc(key, func(word string) string { return cmp.Or(o.aliases[word], word) })
	p := part{partID: partID{kind, name}, text: text, key: key}
	o.parts, o.byID[p.partID] = append(o.parts, p), p
}

// agrees reports whether a server's outline has the part as the files do. It does where they say nothing of it.
func (o *outline) agrees(server *outline, id partID) bool {
	want, said := o.byID[id]
	got, has := server.byID[id]
	return said && has && (want.key == "" || want.key == got.key) || !said && (!has || !o.whole[id.kind])
}

func (o *outline) addStorage(t *schema.Table, querySetting func(string) bool) {
	if name := t.Engine.Name; name != "" && !t.Engine.Unfilled {
		// A server may be set to replicate every MergeTree.
		o.add(engine, "", name, strings.TrimPrefix(strings.TrimPrefix(name, "Replicated"), "Shared"))
	}
	if !t.MergeTree() {
		return
	}
	for i, key := range []*parser.Expr{t.PartitionBy, t.OrderBy, t.PrimaryKey, t.SampleBy} {
		clause := []string{partitionBy, orderBy, primaryKey, sampleBy}[i]
		if o.whole[clause] = t.KeysKnown; key != nil && t.KeysKnown && (clause != primaryKey || !key.Equal(t.OrderBy)) {
			var members []string
			for _, member := range key.Members() {
				members = append(members, looseExpr(member))
			}
			o.add(clause, "", key.Text, "("+strings.Join(members, ",")+")")
		}
	}
	if o.whole[ttl] = t.TTLKnown; t.TTLKnown && len(t.TTL) > 0 {
		var texts, keys []string
		for _, rule := range t.TTL {
			text := rule.Expr.Text
			if rule.Action != parser.TTLDelete {
				text += " " + elided
			} else if rule.Where != nil {
				text += " WHERE " + rule.Where.Text
			}
			texts, keys = append(texts, text), append(keys, looseExpr(rule.Expr)+string(rule.Action)+looseExpr(rule.Where))
		}
		o.add(ttl, "", strings.Join(texts, ", "), strings.Join(keys, ","))
	}
	for _, s := range t.Settings() {
		if querySetting(s.Name) {
			continue // a CREATE may list it among the table's, and the server does not keep it
		}
		value := t.Setting(s.Name)
		if on, err := strconv.ParseBool(value); err == nil {
			value = map[bool]string{true: "1", false: "0"}[on]
		} else if _, err := strconv.ParseFloat(value, 64); err != nil {
			value = parser.QuoteString(value)
		}
		o.add(setting, s.Name, s.Name+" = "+value, strings.TrimSuffix(strings.TrimSuffix(value, ".0"), "."))
	}
}

// elided stands for what a schema does not keep. No mend is printed from such a text.
const elided = "…"

func (o *outline) addElements(t *schema.Table) {
	if !t.ColumnsKnown {
		return
	}
	o.whole[column] = true
	for _, c := range t.AllColumns() {
		words, key := []string{parser.QuoteName(c.Name)}, ""
		if c.Type != nil {
			words, key = append(words, c.Type.String()), loose(asStored(c.Type).String())
		}
		if c.Default != nil && c.DefaultKind != "EPHEMERAL" {
			if words = append(words, c.DefaultKind, c.Default.Text); key != "" {
				key += c.DefaultKind + looseExpr(c.Default)
			}
		}
		words = append(words, c.Comment, c.Codec)
		if c.TTL != nil && t.MergeTree() {
			words, key = append(words, "TTL", c.TTL.Text), key+looseExpr(c.TTL)
		}
		o.add(column, c.Name, strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " "), key)
	}
	if !t.MergeTree() {
		return
	}
	o.whole[index], o.whole[projection] = true, true
	for _, i := range t.AllIndexes() {
		o.add(index, i.Name, "INDEX "+parser.QuoteName(i.Name)+" "+i.Expr.Text+" "+elided, looseExpr(i.Expr))
	}
	for _, p := range t.AllProjections() {
		body := elided
		if p.Query != nil {
			body = "(" + p.Query.Text + ")"
		}
		o.add(projection, p.Name, "PROJECTION "+parser.QuoteName(p.Name)+" "+body, "")
	}
}

// asStored drops from a type what a server adds, drops or reorders: a state's version, and the default limits and the order of JSON's paths.
func asStored(t *parser.Type) *parser.Type {
	stored := &parser.Type{Name: t.Name, Label: t.Label}
	for i, arg := range t.Args {
		_, notNumber := strconv.Atoi(arg.Name)
		usual := slices.Contains([]string{"max_dynamic_paths=1024", "max_dynamic_types=32", "max_types=32"}, strings.ReplaceAll(arg.String(), " ", ""))
		if !usual && (t.Name != "AggregateFunction" || i > 0 || notNumber != nil) {
			stored.Args = append(stored.Args, asStored(arg))
		}
	}
	if t.Name == "JSON" || t.Name == "Variant" || t.IsEnum() {
		slices.SortFunc(stored.Args, func(a, b *parser.Type) int { return strings.Compare(loose(a.String()), loose(b.String())) })
	}
	return stored
}

func looseExpr(e *parser.Expr) string {
	if e == nil {
		return ""
	}
	return loose(e.String())
}

// loose drops what a server changes as it stores SQL: the case of words, brackets, and the databases before names.
func loose(sql string) string {
	var words []string
	for t := range parser.Tokens(sql) {
		switch {
		case t.Is("(") || t.Is(")") || t.Kind == parser.TokenComment:
		case t.Is(".") && len(words) > 0:
			words = words[:len(words)-1]
		case t.Kind == parser.TokenString && len(words) > 0 && strings.HasPrefix(words[len(words)-1], "dict"):
			words = append(words, t.Value()[strings.LastIndexByte(t.Value(), '.')+1:])
		case t.Kind == parser.TokenString:
			words = append(words, t.Value())
		case t.Kind == parser.TokenNumber && strings.ContainsAny(t.Text, ".eE") && !strings.ContainsAny(t.Text, "xX"):
			value, _ := strconv.ParseFloat(t.Text, 64)
			words = append(words, strconv.FormatFloat(value, 'f', -1, 64))
		default:
			words = append(words, strings.ToLower(t.Value()))
		}
	}
	return strings.Join(words, " ")
}
