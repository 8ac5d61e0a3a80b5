package drift

import (
	"slices"
	"strings"

	"ddlgate/parser"
)

// The kinds of part. The clauses go by their keywords.
const (
	existence   = "existence"
	tableName   = "name"
	kind        = "kind"
	column      = "column"
	columnOrder = "column order"
	index       = "INDEX"
	projection  = "PROJECTION"
	constraint  = "CONSTRAINT"
	setting     = "setting"
	engine      = "ENGINE"
	keeperPath  = "Keeper path"
	partitionBy = "PARTITION BY"
	primaryKey  = "PRIMARY KEY"
	orderBy     = "ORDER BY"
	sampleBy    = "SAMPLE BY"
	ttl         = "TTL"
	comment     = "COMMENT"
	// options are a view's target, schedule and definer.
	options = "options"
	query   = "query"
	// feed is whether a materialized view gets the inserts into its source.
	feed = "feed"
	// definition is all of a dictionary.
	definition = "definition"
)

type partID struct{ kind, name string }

func (id partID) String() string {
	if id.name == "" {
		return id.kind
	}
	return strings.ToLower(id.kind) + " " + id.name
}

// part is a piece of a definition that can differ by itself.
type part struct {
	partID
	// text is as the server prints it, without a clause's keyword. key is the same for equal parts.
	text, key string
	tokens    []parser.Token
}

// cutter takes apart a CREATE statement that a server has printed.
type cutter struct {
	sql   string
	parts []part
}

// cut returns what the statement makes, such as "MATERIALIZED VIEW", and its parts.
func cut(sql string) (noun string, parts []part) {
	c := &cutter{sql: sql}
	tokens := withoutUUIDs(slices.Collect(parser.Tokens(sql)))
	last := slices.IndexFunc(tokens, func(t parser.Token) bool { return t.Is("TABLE") || t.Is("VIEW") || t.Is("DICTIONARY") })
	if last < 1 || len(tokens) < last+4 {
		c.add(definition, "", tokens)
		return "", c.parts
	}
	noun, tokens = c.text(tokens[1:last+1]), tokens[last+4:] // beyond database . table
	c.parts = append(c.parts, part{partID: partID{kind: kind}, text: noun, key: noun})
	switch noun {
	case "TABLE":
		c.clauses(c.elements(tokens))
	case "VIEW", "MATERIALIZED VIEW":
		c.view(tokens)
	default:
		c.add(definition, "", tokens)
	}
	return noun, c.parts
}

func withoutUUIDs(tokens []parser.Token) (kept []parser.Token) {
	for _, t := range tokens {
		switch n := len(kept); {
		case t.Kind != parser.TokenString || n == 0 || !kept[n-1].Is("UUID"):
			kept = append(kept, t)
		case n >= 3 && kept[n-2].Is("INNER"):
			kept = kept[:n-3] // TO INNER UUID
		default:
			kept = kept[:n-1]
		}
	}
	return kept
}

func (c *cutter) text(tokens []parser.Token) string {
	if len(tokens) == 0 {
		return ""
	}
	return c.sql[tokens[0].Span.Start:tokens[len(tokens)-1].Span.End]
}

func (c *cutter) add(kind, name string, tokens []parser.Token) {
	if len(tokens) == 0 {
		return
	}
	p := part{partID: partID{kind, name}, text: c.text(tokens), key: keyOf(tokens), tokens: tokens}
	if slices.Contains([]string{partitionBy, primaryKey, orderBy, sampleBy, ttl}, kind) {
		// Releases differ in the brackets that they print.
		if e := parser.ParseExpr(p.text); e != nil {
			p.key = e.String()
		}
	}
	c.parts = append(c.parts, p)
}

// keyOf leaves out spaces, and the quotes of names.
func keyOf(tokens []parser.Token) string {
	var key strings.Builder
	for _, t := range tokens {
		if t.Kind == parser.TokenName {
			t.Text = t.Value()
		}
		key.WriteString(t.Text + " ")
	}
	return key.String()
}

// splitBefore cuts tokens before each one, outside brackets, for which starts is true.
func splitBefore(tokens []parser.Token, starts func(at int) bool) (pieces [][]parser.Token) {
	depth, from := 0, 0
	for i, t := range tokens {
		if depth == 0 && i > 0 && starts(i) {
			pieces, from = append(pieces, tokens[from:i]), i
		}
		if t.Is("(") || t.Is("[") {
			depth++
		} else if t.Is(")") || t.Is("]") {
			depth--
		}
	}
	if from < len(tokens) {
		pieces = append(pieces, tokens[from:])
	}
	return pieces
}

// listed returns the items between commas.
func listed(tokens []parser.Token) (items [][]parser.Token) {
	for _, item := range splitBefore(tokens, func(at int) bool { return tokens[at].Is(",") }) {
		if item[0].Is(",") {
			item = item[1:]
		}
		if len(item) > 0 {
			items = append(items, item)
		}
	}
	return items
}

// bracketed returns what the brackets at the start hold, and what follows them.
func bracketed(tokens []parser.Token) (inside, rest []parser.Token) {
	if len(tokens) < 2 || !tokens[0].Is("(") {
		return nil, tokens
	}
	group := splitBefore(tokens, func(int) bool { return true })[0]
	return group[1 : len(group)-1], tokens[len(group):]
}

// elements reads the list of columns, and returns the rest.
func (c *cutter) elements(tokens []parser.Token) []parser.Token {
	inside, rest := bracketed(tokens)
	for _, item := range listed(inside) {
		if len(item) > 1 && (item[0].Is(index) || item[0].Is(projection) || item[0].Is(constraint)) {
			c.add(item[0].Text, item[1].Value(), item)
		} else {
			c.add(column, item[0].Value(), item)
		}
	}
	return rest
}

// clauseAt returns the clause that starts the tokens. The server prints keywords in upper case, and quotes no column for being one.
func clauseAt(tokens []parser.Token) (clause string, length int) {
	if len(tokens) > 1 && slices.Contains([]string{partitionBy, primaryKey, orderBy, sampleBy}, tokens[0].Text+" "+tokens[1].Text) {
		return tokens[0].Text + " " + tokens[1].Text, 2
	}
	if slices.Contains([]string{engine, ttl, comment, "SETTINGS"}, tokens[0].Text) {
		return tokens[0].Text, 1
	}
	return "", 0
}

func (c *cutter) clauses(tokens []parser.Token) {
	for _, piece := range splitBefore(tokens, func(at int) bool { _, length := clauseAt(tokens[at:]); return length > 0 }) {
		switch clause, length := clauseAt(piece); clause {
		case "SETTINGS":
			for _, item := range listed(piece[length:]) {
				c.add(setting, item[0].Value(), item)
			}
		case engine, "": // the latter is AS and a table function
			c.engine(piece[min(2*length, len(piece)):])
		default:
			c.add(clause, "", piece[length:])
		}
	}
}

// engine sets a replicated table's path and replica name aside: they are meant to differ.
func (c *cutter) engine(tokens []parser.Token) {
	if c.add(engine, "", tokens); len(tokens) == 0 {
		return
	}
	inside, _ := bracketed(tokens[1:])
	args := listed(inside)
	if replicated(tokens[0].Text) && len(args) >= 2 && args[0][0].Kind == parser.TokenString {
		args = args[2:]
	}
	c.parts[len(c.parts)-1].key = tokens[0].Text + " " + keyOf(slices.Concat(args...))
}

func replicated(engine string) bool {
	return strings.HasPrefix(engine, "Replicated") || strings.HasPrefix(engine, "Shared")
}

// view leaves out the columns, which follow from the query, and the engine, which is its inner table's.
func (c *cutter) view(tokens []parser.Token) {
	pieces := splitBefore(tokens, func(at int) bool { return tokens[at].Text == "AS" })
	if len(tokens) > 0 && tokens[0].Text == "AS" {
		pieces = [][]parser.Token{nil, tokens}
	}
	if len(pieces) < 2 {
		c.add(definition, "", tokens)
		return
	}
	head, body := pieces[0], tokens[len(pieces[0])+1:]
	if n := len(body); n > 2 && body[n-2].Text == comment && body[n-1].Kind == parser.TokenString {
		c.add(comment, "", body[n-1:])
		body = body[:n-2]
	}
	c.add(query, "", body)
	var kept []parser.Token
	for _, piece := range splitBefore(head, func(at int) bool {
		return slices.Contains([]string{"(", engine, "DEFINER", "SQL", comment}, head[at].Text)
	}) {
		switch piece[0].Text {
		case comment:
			c.add(comment, "", piece[1:])
		case "(", engine:
		default:
			kept = append(kept, piece...)
		}
	}
	if len(kept) > 0 {
		key := keyOf(kept)
		c.parts = append(c.parts, part{partID: partID{kind: options}, text: strings.ReplaceAll(strings.TrimSpace(key), " . ", "."), key: key})
	}
}
