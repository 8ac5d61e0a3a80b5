package classify

import (
	"slices"

	"ddlgate/parser"
	"ddlgate/schema"
)

// LateTTLText says how a TTL differs that is left to the merges of a table for which [TTLJudgesVersions] holds.
const LateTTLText = "that merge first joins the versions of a row, so the TTL keeps or takes them together, expired or not"

// TTLJudgesVersions reports whether an ALTER gives a table whose rows merge a TTL that may tell the versions of one row apart.
// MATERIALIZE TTL judges each version by itself, and a merge only the row that it has made of them.
func TTLJudgesVersions(st *parser.Statement, t *schema.Table) bool {
	if !t.MergeTree() || slices.Contains([]string{"MergeTree", "ReplicatedMergeTree", "SharedMergeTree"}, t.Engine.Name) {
		return false
	}
	varies := func(e *parser.Expr) bool {
		return slices.ContainsFunc(t.AllColumns(), func(c *parser.Column) bool {
			return e.Reads(c.Name) && !slices.ContainsFunc(t.OrderBy.Members(), func(m *parser.Expr) bool { return m.Kind == parser.Ident && m.Name == c.Name })
		})
	}
	return slices.ContainsFunc(st.Commands, func(cmd *parser.Command) bool {
		return cmd.Column != nil && varies(cmd.Column.TTL) || slices.ContainsFunc(cmd.TTL, func(r parser.TTLRule) bool {
			return r.Action == parser.TTLGroupBy || r.Action == parser.TTLDelete && (varies(r.Expr) || varies(r.Where))
		})
	})
}
