package reports

import (
	"cmp"
	"slices"
	"strings"

	"ddlgate/estimator"
	"ddlgate/internal/distinct"
	"ddlgate/internal/plain"
	"ddlgate/rules"
)

// tableRow is a statement, or else a finding that is on none.
type tableRow struct {
	statement *Statement
	findings  []*rules.Finding
}

// urgency is higher for a row that needs more attention.
func (row tableRow) urgency() (n int) {
	order := []rules.Severity{rules.Note, rules.Warning, rules.Error}
	for _, f := range row.findings {
		n = max(n, 1+slices.Index(order, f.Severity))
	}
	if s := row.statement; s != nil && outcomeSeverity(s.Outcome) != rules.Note {
		return 1 + len(order)
	}
	return n
}

func tableRows(r *Report) []tableRow {
	rows, index := make([]tableRow, len(r.Statements)), map[*estimator.Step]int{}
	for i, s := range r.Statements {
		rows[i].statement, index[s.Step] = s, i
	}
	add := func(f *rules.Finding) {
		if at, ok := index[f.Step]; ok {
			rows[at].findings = append(rows[at].findings, f)
		} else {
			rows = append(rows, tableRow{findings: []*rules.Finding{f}})
		}
	}
	for i := range r.Findings {
		add(&r.Findings[i])
		for _, f := range r.Findings[i].Also {
			add(f)
		}
	}
	// Nobody reads a long table to its end, and it may be cut short.
	const long = 20
	if len(rows) > long {
		slices.SortStableFunc(rows, func(a, b tableRow) int { return b.urgency() - a.urgency() })
	}
	return rows
}

// table writes a row for each statement. It has a cost after a plan, and an outcome after a run.
func (m *markdownWriter) table(r *Report) {
	rows := tableRows(r)
	if len(rows) == 0 {
		return
	}
	sized := slices.ContainsFunc(r.Statements, func(s *Statement) bool { return s.Step.Estimate != nil })
	ran := slices.ContainsFunc(r.Statements, func(s *Statement) bool { return s.Outcome != "" })
	line := func(statement, findings, cost, outcome string) string {
		cells := []string{statement, findings}
		if sized {
			cells = append(cells, cost)
		}
		if ran {
			cells = append(cells, outcome)
		}
		return markdownRow(cells...)
	}
	m.WriteString(line("Statement", "Findings", "Cost", "Outcome") + line("---", "---", "---", "---"))
	m.list("statement", len(rows), markdownTableShare, func(i int) string {
		var found []string
		for _, f := range rows[i].findings {
			word := level(f)
			if f.Severity == rules.Error {
				word = "**" + word + "**"
			}
			found = append(found, word+" "+markdownCode(f.Rule))
		}
		findings := cmp.Or(strings.Join(distinct.Of(found), "<br>"), "none")
		s := rows[i].statement
		if s == nil {
			f := rows[i].findings[0]
			return line(markdownCode(m.lineOf(f.File, f.Span)), findings, "", "")
		}
		var cost []string
		if e := s.Step.Estimate; e != nil {
			for _, clause := range costClauses(e) {
				cost = append(cost, markdownSentence(clause))
			}
			if oddHosts(e) != nil {
				cost = append(cost, "hosts differ")
			}
		}
		return line(m.placeOf(s.Step)+"<br>"+markdownCode(plain.Shorten(s.SQL(), 100)), findings, strings.Join(cost, "<br>"), string(s.Outcome))
	})
}
