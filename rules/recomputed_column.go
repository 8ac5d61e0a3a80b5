package rules

import (
	"fmt"
	"slices"

	"ddlgate/estimator"
	"ddlgate/internal/amount"
	"ddlgate/parser"
)

var recomputedColumn = &Rule{
	ID: "recomputed-column", Group: Correctness, Severity: Warning,
	Summary: "A change of one column that also changes a MATERIALIZED column, in rows or in ways that it does not ask for",
	Problem: `When a mutation writes a column, the server works out every MATERIALIZED column that reads it anew. An UPDATE does so for all rows
of each part that it touches, whatever its WHERE. Stored values that the formula no longer gives are then lost: where it reads the clock
or a dictionary, and where it is newer than the rows. CLEAR COLUMN can erase such a column along with its own, and so does an UPDATE that empties a column or filters it. UPDATE ... SET changes only the rows that it matches.

MATERIALIZE COLUMN replaces the stored values of such a column too. This reports it where the formula reads the clock or chance, where merges have added the
column up, and where the column is a table's version or sign and has a new formula.

With a server, the rows whose stored value differs from the formula are counted. Without one, the migrations tell which formulas have changed.`,
	Given: `CREATE TABLE visits (id UInt64, host String, seen DateTime MATERIALIZED if(host = '', toDateTime(0), now()))
ENGINE = MergeTree ORDER BY id;`,
	Bad:  "ALTER TABLE visits UPDATE host = 'shop' WHERE id = 1;",
	Good: "ALTER TABLE visits MODIFY COLUMN seen DEFAULT if(host = '', toDateTime(0), now());\nALTER TABLE visits UPDATE host = 'shop' WHERE id = 1;",
	check: func(p *pass) {
		if len(p.Statement.Commands) == 0 || !p.costly() {
			return
		}
		for _, shift := range p.Recomputed() {
			p.reportRecomputed(shift.Command, p.Table.Column(shift.Column), judgeRecomputed(p, shift))
		}
		for _, cmd := range p.Statement.Commands {
			if c := p.Table.Column(cmd.Name); cmd.Op == parser.OpMaterializeColumn && c != nil && c.DefaultKind == "MATERIALIZED" && p.firstStep() {
				p.reportRecomputed(cmd, c, judgeRematerialized(p, c))
			}
		}
	},
}

func (p *pass) reportRecomputed(cmd *parser.Command, c *parser.Column, message string) {
	if message == "" {
		return
	}
	name, t := parser.QuoteName(c.Name), p.target()
	text, sql := "first make it a DEFAULT column", t.alter("MODIFY COLUMN "+name+" DEFAULT "+c.Default.Text)
	if cmd.Op != parser.OpMaterializeColumn {
		// A part that is older than the column would go on computing it.
		text, sql = text+" and store it in the parts that lack it", lines(sql, t.alter("MATERIALIZE COLUMN "+name+" SETTINGS mutations_sync = 2"))
	}
	p.report(Finding{Span: cmd.Span, Message: message, Advice: []Advice{{
		"to keep its values in all rows, " + text + "; give it back its MATERIALIZED once the mutation has ended; meanwhile SELECT * shows it, and an INSERT without a list of columns needs it", sql,
	}}})
}

// judgeRematerialized finds stored values that MATERIALIZE COLUMN replaces, and that were never only the formula's.
// To read a dictionary again is what the command is for.
func judgeRematerialized(p *pass, c *parser.Column) string {
	moves := hasNode(c.Default, func(e *parser.Expr) bool { return e.Kind == parser.Call && estimator.Volatile(e.Name) })
	lead := fmt.Sprintf("this computes %s anew also in the rows of %s that store it", c.Name, p.Target)
	switch role := engineRole(p.Table.Engine, c.Name); {
	case p.Table.Unstored(c.Name), p.addedHere(c.Name):
		return ""
	case role != "" && (moves || p.lastFormula(c) != nil):
		return lead + "; it decides which version of a row counts, so an older one can win"
	case moves:
		return fmt.Sprintf("%s, and %.60s does not give those values again", lead, brief(c.Default.Text))
	case combined(p.Table, c) && totalled(p.Table, c):
		return lead + ", and so discards what merges have added up in it"
	}
	return ""
}

func judgeRecomputed(p *pass, shift estimator.Shift) string {
	c := p.Table.Column(shift.Column)
	if len(shift.Command.Assignments) == 0 {
		return fmt.Sprintf("this can also erase %s in %s, which is computed from %s", c.Name, p.Target, shift.Command.Name)
	}
	lead := fmt.Sprintf("this computes %s anew in all rows of each part of %s that it touches", c.Name, p.Target)
	if unrepeatable(p.Table, c, nil) {
		return fmt.Sprintf("%s, and %.60s may not give the stored values again", lead, brief(c.Default.Text))
	}
	if message := outdatedFormula(p, shift, lead); message != "" {
		return message
	}
	if at := slices.IndexFunc(shift.Command.Assignments, func(a parser.Assignment) bool { return c.Default.Reads(a.Column) && strips(a) }); at >= 0 {
		return fmt.Sprintf("%s is computed from %s, so what this takes out of that is erased in %[1]s too", c.Name, shift.Command.Assignments[at].Column)
	}
	return ""
}

// strips reports whether an assignment empties a column, or takes some of its contents out.
func strips(a parser.Assignment) bool {
	value := plainly(a.Value)
	empty := value.Kind == parser.Null || value.Kind == parser.String && slices.Contains([]string{"", "{}", "[]"}, value.Name) || value.Is("map", "array") && len(value.Args) == 0
	return empty || hasNode(value, func(e *parser.Expr) bool {
		return e.Is("mapFilter", "arrayFilter", "mapExtractKeyLike", "JSONMergePatch", "cutQueryString", "cutURLParameter") && e.Reads(a.Column)
	})
}

func outdatedFormula(p *pass, shift estimator.Shift, lead string) string {
	c := p.Table.Column(shift.Column)
	for _, e := range p.tables() {
		for _, count := range e.Outdated {
			switch {
			case count.Command != shift.Command || count.Column != c.Name:
			case count.Counted > 0:
				return fmt.Sprintf("%s, and %s outside its WHERE have another value than the formula gives", lead, amount.Rows(count.Counted, count.Of))
			case count.Rows == 0 && count.Precision != estimator.Unknown:
				return ""
			}
		}
	}
	if step := p.lastFormula(c); step != nil {
		return fmt.Sprintf("%s, so rows that are older than the formula of %s lose their values", lead, p.where(step))
	}
	return ""
}

// lastFormula returns the step that changed how a column is computed, if none has stored it since.
func (p *pass) lastFormula(c *parser.Column) *estimator.Step {
	concerns := func(cmd *parser.Command) bool {
		return cmd.Op == parser.OpMaterializeColumn && !inPartition(cmd) || cmd.Op == parser.OpModifyColumn && cmd.Column.Default != nil
	}
	computes := func(s *estimator.Step) bool { return !aside(s) && slices.ContainsFunc(s.Statement.Commands, concerns) }
	for _, i := range slices.Backward(p.candidates(p.Table, "computes a column", computes)) {
		step := p.steps[i]
		for _, cmd := range step.Statement.Commands {
			if old := step.Table.Column(c.Name); i >= p.index || aside(step) || cmd.Name != c.Name || !concerns(cmd) {
				continue
			} else if cmd.Op == parser.OpMaterializeColumn || step.Empty() {
				return nil
			} else if old == nil || old.DefaultKind != "MATERIALIZED" || !old.Default.Equal(cmd.Column.Default) {
				return step
			}
		}
	}
	return nil
}
