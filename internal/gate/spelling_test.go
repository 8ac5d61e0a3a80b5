package gate

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"ddlgate/internal/distinct"
	"ddlgate/parser"
)

// spelling writes a query of the form SELECT ... FROM t ... in another way that gives the same rows.
type spelling struct {
	name string
	// copyOnly says that a materialized view would not get the same rows that way.
	copyOnly bool
	setup    string
	write    func(query string) string
}

func readingFrom(name, with, source string) spelling {
	return spelling{name: name, write: func(query string) string {
		final := ""
		if strings.Contains(query, "FROM t FINAL") {
			final = " FINAL"
		}
		fill := strings.NewReplacer("{final}", final)
		return fill.Replace(with) + strings.Replace(query, "FROM t"+final, "FROM "+fill.Replace(source), 1)
	}}
}

func around(name, format string) spelling {
	return spelling{name: name, write: func(query string) string { return fmt.Sprintf(format, query) }}
}

func (s spelling) forCopies(setup string) spelling {
	s.copyOnly, s.setup = true, setup
	return s
}

var spellings = []spelling{
	readingFrom("subquery", "", "(SELECT * FROM t{final})"),
	readingFrom("named subquery", "WITH rows AS (SELECT * FROM t{final}) ", "rows"),
	readingFrom("view", "", "all_rows{final}").forCopies("CREATE VIEW all_rows AS SELECT * FROM t"),
	readingFrom("Merge table", "", "all_rows{final}").forCopies("CREATE TABLE all_rows AS t ENGINE = Merge(currentDatabase(), '^t$')"),
	around("brackets", "(%s)"),
	around("outer query", "SELECT * FROM (%s)"),
	around("named query", "WITH result AS (%s) SELECT * FROM result"),
	around("unused WITH", "WITH 1 AS one %s"),
	around("UNION", "SELECT * FROM (%[1]s) WHERE 0 UNION ALL %[1]s").forCopies(""),
	around("UNION in brackets", "(%[1]s) UNION ALL (SELECT * FROM (%[1]s) WHERE 0)").forCopies(""),
	{name: "table's name", write: func(query string) string { return qualified(query, "t") }},
	{name: "alias", write: func(query string) string {
		return strings.Replace(qualified(query, "src"), "FROM t", "FROM t AS src", 1)
	}},
	{name: "join", setup: "CREATE TABLE single ENGINE = Memory AS SELECT 1 AS one", write: func(query string) string {
		return readingFrom("", "", "t src{final} CROSS JOIN single").write(qualified(query, "src"))
	}},
	{name: "capitals", write: strings.NewReplacer("sum(", "SUM(", "count()", "COUNT(*)", "min(", "MIN(", "max(", "MAX(", "avg(", "AVG(", "ifNull(", "IFNULL(").Replace},
	{name: "WITH for values", write: withValues},
	{name: "GROUP BY ALL", write: func(query string) string { return regrouped(query, func(int) string { return "ALL" }) }},
	{name: "GROUP BY places", write: func(query string) string {
		return regrouped(query, func(keys int) string { return "1, 2, 3"[:3*keys-2] })
	}},
}

// qualified puts a name before each column of t, and before a star.
func qualified(query, name string) string {
	var out strings.Builder
	tokens, at := slices.Collect(parser.Tokens(query)), 0
	for i, token := range tokens {
		column := slices.Contains(strings.Fields("id k j n s v day part"), token.Text) && !tokens[i-1].Is("AS") && !tokens[i-1].Is("EXCEPT")
		if column || token.Is("*") && tokens[i-1].Is("SELECT") {
			out.WriteString(query[at:token.Span.Start] + name + ".")
			at = token.Span.Start
		}
	}
	return out.String() + query[at:]
}

// withValues moves each named value into a WITH.
func withValues(query string) string {
	var values []string
	for i, out := range (&parser.Query{Text: query}).Select().Outputs {
		if written := out.Expr.Text + " AS " + out.Name; !out.Star && strings.Contains(query, written) {
			name := "value" + strconv.Itoa(i)
			query, values = strings.Replace(query, written, name+" AS "+out.Name, 1), append(values, out.Expr.Text+" AS "+name)
		}
	}
	if values == nil {
		return query
	}
	return "WITH " + strings.Join(values, ", ") + " " + query
}

// regrouped is for a query whose keys are its first outputs.
func regrouped(query string, keys func(count int) string) string {
	head, old, found := strings.Cut(query, " GROUP BY ")
	if !found || !strings.HasPrefix(head, "SELECT "+old+",") {
		return query
	}
	return head + " GROUP BY " + keys(strings.Count(old, ",")+1)
}

// respell writes the first query on t of some SQL in one of the spellings.
func (d *dice) respell(sql string) (string, spelling) {
	for _, st := range parser.ParseSQL(sql).Statements {
		if st.Query == nil || !slices.Equal(st.Query.Tables, []parser.Name{{Table: "t"}}) {
			continue
		}
		s := pick(d, spellings...)
		if text := s.write(st.Query.Text); text != st.Query.Text && (!s.copyOnly || st.Kind != parser.CreateMaterializedView) {
			return strings.Replace(sql, st.Query.Text, text, 1), s
		}
	}
	return sql, spelling{name: "plain"}
}

// respelt returns the case with its statement and its views in other spellings, and names those.
func (u upshot) respelt(d *dice) (_ upshot, how string) {
	var setup []string
	respell := func(sql string) string {
		sql, s := d.respell(sql)
		if how += ", " + s.name; s.setup != "" {
			setup = distinct.Append(setup, s.setup)
		}
		return sql
	}
	for _, sql := range u.setup {
		if strings.HasPrefix(sql, "CREATE MATERIALIZED VIEW") {
			sql = respell(sql)
		}
		setup = append(setup, sql)
	}
	u.sql = respell(u.sql)
	u.setup = setup
	return u, how[len(", "):]
}
