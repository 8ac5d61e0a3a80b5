package reports

import (
	"slices"
	"strconv"
	"strings"

	"ddlgate/parser"
	"ddlgate/rules"
)

// findingGroup is the findings of one statement, the worst first, and the advice to show under them.
type findingGroup struct {
	findings []rules.Finding
	help     []help
}

// help is a piece of advice in its place in a report.
type help struct {
	rules.Advice
	// earlier is the finding under which the report has already said it, if it has.
	earlier *rules.Finding
}

// advice refers to the earlier finding rather than repeat its words. It stands under a finding in the file here.
func (h help) advice(here *parser.File, name func(*parser.File) string) rules.Advice {
	if f := h.earlier; f != nil {
		line, _ := f.File.Position(f.Span.Start)
		place := "on line "
		if f.File != here {
			place = "at " + name(f.File) + ":"
		}
		h.Text = "the same as for " + f.Rule + " " + place + strconv.Itoa(line)
	}
	return h.Advice
}

// groupFindings decides which advice a report for people shows, and shows each piece once.
func groupFindings(findings []rules.Finding, verbose bool) (groups []findingGroup) {
	// A sentence that introduces new SQL is repeated, if it is no longer than a reference would be.
	const short = 60
	said := make(map[rules.Advice]*rules.Finding, len(findings))
	groups = make([]findingGroup, 0, len(findings))
	for rest := findings; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[0].Step != nil && rest[n].Step == rest[0].Step {
			n++
		}
		group := findingGroup{findings: rest[:n]}
		inGroup := func(f *rules.Finding) bool { return f == &rest[0] || f.Step != nil && f.Step == rest[0].Step }
		own := map[rules.Advice]bool{}
		for i := range n {
			for _, a := range shownAdvice(&rest[i], &rest[0], verbose) {
				if own[a] {
					continue
				}
				own[a] = true
				h, words := help{Advice: a}, rules.Advice{Text: a.Text}
				switch {
				case said[a] != nil && !inGroup(said[a]):
					h = help{earlier: said[a]}
				case said[words] == nil:
					said[words] = &rest[i]
				case len(a.Text) > short && !inGroup(said[words]):
					h.earlier = said[words]
				}
				if said[a] == nil {
					said[a] = &rest[i]
				}
				group.add(h)
			}
		}
		groups, rest = append(groups, group), rest[n:]
	}
	return groups
}

func (g *findingGroup) add(h help) {
	if h.GoesFirst() {
		g.help = slices.Insert(g.help, 0, h)
	} else if h.earlier == nil || !slices.Contains(g.help, h) {
		g.help = append(g.help, h)
	}
}

// shownAdvice has a note keep quiet beside the statement's worst finding, whose advice changes the statement anyway.
func shownAdvice(f, worst *rules.Finding, verbose bool) []rules.Advice {
	switch {
	case f.Allowed:
		return nil
	case verbose:
		return f.Advice
	case f.Severity == rules.Note && worst.Severity != rules.Note:
		return nil
	}
	shown := slices.Clone(f.Recommended())
	for i := range shown {
		shown[i].SQL = foldAlike(shown[i].SQL)
	}
	return shown
}

// foldAlike keeps the first of many statements that differ only in their last value, such as a partition's id.
func foldAlike(sql string) string {
	const most = 2
	if strings.Count(sql, "';\n") < most {
		return sql
	}
	var kept []string
	for rest := strings.Split(sql, "\n"); len(rest) > 0; {
		n := 1
		for n < len(rest) && beforeValue(rest[0]) != "" && beforeValue(rest[n]) == beforeValue(rest[0]) {
			n++
		}
		if n > most {
			kept = append(kept, rest[0], "-- and "+strconv.Itoa(n-1)+" more like it, which --verbose prints")
		} else {
			kept = append(kept, rest[:n]...)
		}
		rest = rest[n:]
	}
	return strings.Join(kept, "\n")
}

// beforeValue returns a statement without the string that ends it, or "".
func beforeValue(statement string) string {
	if open, ends := strings.CutSuffix(statement, "';"); ends {
		return open[:strings.LastIndexByte(open, '\'')+1]
	}
	return ""
}

// withholdsAdvice reports whether a verbose report would have more advice.
func withholdsAdvice(findings []rules.Finding) bool {
	worst := 0
	for i := range findings {
		f := &findings[i]
		if f.Step == nil || f.Step != findings[worst].Step {
			worst = i
		}
		if f.Also != nil || !slices.Equal(shownAdvice(f, &findings[worst], false), shownAdvice(f, &findings[worst], true)) {
			return true
		}
	}
	return false
}

// level is a finding's severity, as people read it.
func level(f *rules.Finding) string {
	if f.Allowed {
		return "allowed"
	}
	return string(f.Severity)
}
