package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"ddlgate/internal/names"
	"ddlgate/parser"
	"ddlgate/schema"
)

// This file checks a table's definition: its keys, indexes, projections and TTL, and its engine's own conditions.

func checkDefinition(r *review) {
	st, t := r.Statement, r.Result
	d := st.Definition
	if st.Kind != parser.CreateTable && st.Kind != parser.CreateMaterializedView || !r.makesAnew() || t.Created != st {
		return
	}
	if st.Kind == parser.CreateMaterializedView {
		if t.MergeTree() && !d.Engine.Unfilled && t.KeysKnown && d.Columns != nil {
			r.checkEngineColumns(d, t)
		}
		return
	}
	seen := r.seen
	clear(seen)
	for _, c := range d.Columns {
		if seen[c.Name] {
			r.refuse(r.wordSpan(c.Name), codeIllegalColumn, "the column "+c.Name+" is declared twice", "take one of them out")
		}
		seen[c.Name] = true
		r.checkDeclaration(parser.Span{}, c)
	}
	if _, listed := engineOps[d.Engine.Name]; listed && (d.OrderBy != nil || d.PartitionBy != nil || d.PrimaryKey != nil || d.TTL != nil || d.Indexes != nil) {
		r.refuse(d.Engine.Span, codeBadArguments, "the engine "+d.Engine.Name+" takes no keys, indexes or TTL", "leave them out, or use a MergeTree engine")
	}
	if !known(t) {
		return
	}
	s := scope{t, t}
	for _, c := range d.Columns {
		r.checkColumnExpressions(parser.Span{}, c, s)
	}
	r.checkShardingKey(t)
	if !t.MergeTree() || d.Engine.Unfilled {
		return
	}
	for _, index := range d.Indexes {
		r.checkIndex(index.Expr.Span, index, s)
	}
	for _, projection := range d.Projections {
		r.checkProjection(projection.Query.Span, projection, s)
	}
	if len(d.TTL) > 0 {
		r.checkTTL(d.TTL[0].Expr.Span, d.TTL, s)
	}
	r.checkSettingValues(d.Settings)
	r.checkKeys(d, t)
	if t.KeysKnown && (d.OrderBy != nil || d.PrimaryKey != nil) {
		r.checkEngineColumns(d, t)
	}
}

// checkShardingKey judges a key that is a column, or a hash of columns.
func (r *review) checkShardingKey(t *schema.Table) {
	key := t.ShardingKey()
	if key == nil {
		return
	}
	columns, hashed := []*parser.Expr{key}, key.Kind == parser.Call && strings.Contains(key.Name, "Hash")
	if hashed {
		columns = key.Args
	}
	for _, column := range columns {
		c := t.Column(column.Name)
		if column.Kind != parser.Ident || c == nil || c.Type == nil {
			continue
		}
		plain, nullable := c.Type.Plain()
		if nullable || !hashed && slices.Contains([]string{"String", "FixedString", "UUID", "Float32", "Float64", "Decimal", "DateTime64", "Array", "Map", "Tuple"}, plain.Name) {
			r.refuse(r.Statement.Definition.Engine.Span, codeTypeMismatch, fmt.Sprintf("a sharding key must be an integer that is never NULL, and %s is a %s", c.Name, c.Type),
				"shard by cityHash64(toString(tuple("+c.Name+")))")
		}
	}
}

func (r *review) checkKeys(d *parser.Definition, t *schema.Table) {
	// Newer releases take the empty key by default.
	if r.asked() && d.OrderBy == nil && d.PrimaryKey == nil && d.As.Table == "" && d.Engine.Name != "" && !slices.ContainsFunc(d.Engine.Args, func(arg *parser.Expr) bool { return arg.Kind == parser.Number }) {
		r.gated(gate{names.EmptyKey, 0, 0, false}, nil, objection{
			span: d.Engine.Span, code: codeArgumentCount, why: "a MergeTree table needs an ORDER BY", advice: Advice{Text: "add one, if only ORDER BY tuple()"},
		})
	}
	for _, key := range []*parser.Expr{d.PartitionBy, d.OrderBy, d.PrimaryKey} {
		if key == nil {
			continue
		}
		r.checkExpr(key.Span, key, scope{t, t})
		for _, member := range key.Members() {
			r.checkKeyMember(member, t, key == d.PartitionBy)
		}
	}
	primaryKey, sampleBy, inherited := d.PrimaryKey, d.SampleBy, ""
	if d.As.Table != "" && d.OrderBy != nil && r.config.Server.atLeast(24, 10) {
		if primaryKey, sampleBy = t.PrimaryKey, t.SampleBy; d.PrimaryKey == nil {
			inherited = ", which it takes from " + d.As.String()
		}
	}
	if primary, sorting := primaryKey.Members(), d.OrderBy.Members(); d.OrderBy != nil && primaryKey != nil && !hasPlaceholder(d.OrderBy.Text+primaryKey.Text) {
		differs := func(i int) bool {
			return !primary[i].Equal(sorting[i]) && (primary[i].Kind == parser.Ident || sorting[i].Kind == parser.Ident)
		}
		for i := range primary {
			if i >= len(sorting) || differs(i) {
				r.refuse(d.OrderBy.Span, codeBadArguments, "the sorting key must start with the primary key, "+primaryKey.Text+inherited,
					"put the primary key's columns first in ORDER BY, or state another PRIMARY KEY")
				break
			}
		}
	}
	if sampleBy != nil {
		r.checkSampling(cmp.Or(d.SampleBy, d.OrderBy).Span, sampleBy, t)
	}
}

func (r *review) checkKeyMember(member *parser.Expr, t *schema.Table, partition bool) {
	if member.Is("now", "rand", "today", "generateUUIDv4") {
		r.refuse(member.Span, codeBadArguments, "a key must be deterministic", "store the value in a column with a DEFAULT, and use that")
	}
	c := t.Column(member.Name)
	if member.Kind != parser.Ident || c == nil || c.Type == nil {
		return
	}
	switch inner, nullable := c.Type.Plain(); {
	case c.DefaultKind == "ALIAS" || c.DefaultKind == "EPHEMERAL":
		r.refuse(member.Span, codeUnknownIdentifier, c.Name+" is not stored, so no key can use it", "make it MATERIALIZED")
	case nullable:
		r.gated(gate{setting: names.NullableKey}, t, objection{
			span: member.Span, code: codeIllegalColumn, why: "the key's column " + c.Name + " is Nullable", advice: Advice{Text: "give it a type without NULL"},
		})
	case partition && strings.HasPrefix(inner.Name, "Float"):
		r.gated(gate{setting: names.FloatPartitionKey}, t, objection{
			span: member.Span, code: codeBadArguments, why: "the partition key's column " + c.Name + " is a float", advice: Advice{Text: "partition by a whole number or a date"},
		})
	}
}

func (r *review) checkSampling(span parser.Span, key *parser.Expr, t *schema.Table) {
	if !t.KeysKnown || hasPlaceholder(key.Text) {
		return
	}
	c := t.Column(key.Name)
	switch {
	case key.Kind != parser.Ident && slices.ContainsFunc(t.PrimaryKey.Members(), func(m *parser.Expr) bool { return m.Kind != parser.Ident }):
	case !slices.ContainsFunc(t.PrimaryKey.Members(), key.Equal):
		r.refuse(span, codeBadArguments, "the sampling key must be in the primary key", "sample by a member of the primary key")
	case c != nil && c.Type != nil && slices.Contains([]class{textClass, timeClass, uuidClass}, classOf(c.Type)):
		r.refuse(span, codeIllegalFilter, "the sampling key must be an unsigned integer", "sample by a hash of the column, such as cityHash64()")
	}
}

// checkEngineColumns checks the columns that the engine's arguments name, and those that it merges.
func (r *review) checkEngineColumns(d *parser.Definition, t *schema.Table) {
	family, span := familyOf(t), d.Engine.Span
	args := d.Engine.Args
	if t.Replicated() && len(args) >= 2 && args[0].Kind != parser.Ident && !args[0].Is("tuple") {
		args = args[2:]
	}
	if slices.ContainsFunc(args, func(arg *parser.Expr) bool { return arg.Kind != parser.Ident && !arg.Is("tuple") }) {
		return
	}
	if need := map[string]int{"Collapsing": 1, "VersionedCollapsing": 2}[family]; len(args) < need {
		r.refuse(span, codeArgumentCount, d.Engine.Name+" needs the name of its sign column", "name it in brackets after the engine")
	}
	for _, arg := range args {
		for _, member := range arg.Members() {
			if c := t.Column(member.Name); member.Kind == parser.Ident && !hasColumn(t, member.Name) {
				r.noColumn(span, codeNoSuchColumn, t, member.Name)
			} else if c != nil && c.Type != nil {
				r.checkEngineColumn(d.Engine, t, c)
			}
		}
	}
	if family != "Aggregating" || len(t.OrderBy.Members()) == 0 {
		return
	}
	var loose []string
	measures := false
	for _, c := range t.AllColumns() {
		switch {
		case c.Type != nil && strings.Contains(c.Type.String(), "AggregateFunction("):
			measures = true
		case c.Type != nil && c.Stored() && t.Key(c.Name) == "" && c.DefaultKind != "MATERIALIZED":
			loose = append(loose, c.Name)
		}
	}
	if measures && loose != nil {
		r.gated(gate{names.Dimensions, 26, 7, false}, t, objection{
			span: span, code: codeBadArguments, why: fmt.Sprintf("%s is neither in the sorting key nor an aggregate, so merges would keep any one of its values", loose[0]),
			advice: Advice{Text: "add it to ORDER BY, or make it a SimpleAggregateFunction"},
		})
	}
}

func (r *review) checkEngineColumn(engine parser.Engine, t *schema.Table, c *parser.Column) {
	role := engineRole(engine, c.Name)
	_, nullable := c.Type.Plain()
	wrong := map[string]bool{
		signRole:    c.Type.Name != "Int8",
		deletedRole: c.Type.Name != "UInt8" && c.Type.Name != "Bool",
		versionRole: nullable || strings.HasPrefix(c.Type.Name, "Float") || slices.Contains([]class{textClass, arrayClass, mapClass, uuidClass}, classOf(c.Type)),
	}
	switch {
	case hasPlaceholder(c.Type.Name):
	case !c.Stored():
		r.refuse(engine.Span, codeNoSuchColumn, c.Name+" is not stored, so the engine cannot use it", "make it MATERIALIZED")
	case wrong[role]:
		r.refuse(engine.Span, codeBadFieldType, fmt.Sprintf("%s, %s, cannot be a %s", role, c.Name, c.Type),
			"a sign is an Int8, a version an integer, a date or a time, and is_deleted a UInt8")
	case familyOf(t) == "Summing" && t.Key(c.Name) != "":
		r.gated(gate{names.SummedKey, 25, 1, false}, t, objection{
			span: engine.Span, code: codeBadArguments, why: c.Name + " is both summed and in a key", advice: Advice{Text: "take it out of one of them"},
		})
	}
}

func (r *review) checkIndex(span parser.Span, index *parser.Index, s scope) {
	r.checkExpr(span, index.Expr, s)
	kind := strings.ToLower(index.Type)
	if kind == "" && r.Statement.Kind == parser.CreateIndex {
		r.gated(gate{setting: names.UntypedIndex}, nil, objection{span: span, code: codeIncorrectQuery, why: "the index has no TYPE", advice: Advice{Text: "give it one, such as minmax or bloom_filter"}})
	}
	if want, fixed := map[string]int{"set": 1, "tokenbf_v1": 3, "ngrambf_v1": 4}[kind]; fixed && index.Arguments != want {
		r.refuse(span, map[bool]int{true: codeIncorrectQuery, false: codeBadArguments}[want == 1], fmt.Sprintf("an index of type %s takes %d arguments, and this has %d", kind, want, index.Arguments),
			"write it like set(100), tokenbf_v1(10240, 3, 0) or ngrambf_v1(3, 10240, 3, 0)")
	}
	if c := s[1].Column(index.Expr.Name); strings.HasSuffix(kind, "bf_v1") && index.Expr.Kind == parser.Ident && c != nil && c.Type != nil {
		if _, nullable := c.Type.Plain(); nullable || slices.Contains([]class{numberClass, timeClass, uuidClass, mapClass}, classOf(c.Type)) {
			r.refuse(span, codeBadArguments, fmt.Sprintf("an index of type %s is for text, and %s is a %s", kind, c.Name, c.Type), "use bloom_filter, or index an expression that gives a String")
		}
	}
}

func (r *review) checkProjection(span parser.Span, projection *parser.Projection, s scope) {
	if outline := projection.Query.Select(); outline != nil && !outline.Has("WITH") {
		r.checkOutline(span, outline, s)
	}
	if t := s[1]; familyOf(t) != "" {
		o := objection{
			span: span, code: codeDisabled, why: "a projection would go wrong as " + t.Engine.Name + " merges rows away",
			advice: Advice{"have merges rebuild it", r.target().alter("MODIFY SETTING " + names.ProjectionMode + " = 'rebuild'")},
		}
		if r.Statement.Definition != nil {
			o.advice = Advice{"have merges rebuild it, with SETTINGS " + names.ProjectionMode + " = 'rebuild'", ""}
		}
		r.gated(gate{names.ProjectionMode, 24, 8, false}, t, o)
	}
}

func (r *review) checkTTL(span parser.Span, rules []parser.TTLRule, s scope) {
	for _, rule := range rules {
		r.checkExpr(span, rule.Expr, s)
		r.checkExpr(span, rule.Where, s)
		base := rule.Expr
		if base.Is("plus") && strings.HasPrefix(base.Args[1].Name, "toInterval") {
			base = base.Args[0]
		}
		converted := base.Is("toDateTime", "toDate", "toStartOfDay") && len(base.Args) > 0
		if converted {
			base = base.Args[0]
		}
		c := s[1].Column(base.Name)
		if base.Kind != parser.Ident || c == nil || c.Type == nil {
			continue
		}
		switch _, nullable := c.Type.Plain(); {
		case nullable:
			r.refuse(span, codeBadTTL, "a TTL cannot be NULL, and "+c.Name+" is Nullable", "give the NULLs a time, with ifNull()")
		case converted:
		case slices.Contains([]class{numberClass, arrayClass, mapClass, uuidClass}, classOf(c.Type)):
			r.refuse(span, map[bool]int{true: codeBadTTL, false: codeIllegalType}[base == rule.Expr], fmt.Sprintf("a TTL is a date or a time, and %s is a %s", c.Name, c.Type), "convert it with toDateTime()")
		}
	}
}
