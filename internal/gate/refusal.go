package gate

import (
	"slices"
	"strings"

	"ddlgate/rules"
)

// refusal collects what refuses a run, for the last line of its report.
type refusal struct {
	rules []string
	// loose says that some finding is on no statement, where no ignore comment could stand.
	loose bool
}

func (r *refusal) add(f *rules.Finding) {
	if !slices.Contains(r.rules, f.Rule) {
		r.rules = append(r.rules, f.Rule)
	}
	r.loose = r.loose || f.Step == nil
}

// String names the flags and the comment that would let these findings pass.
func (r *refusal) String() string {
	var limits, allowed, ways []string
	for _, id := range r.rules {
		if rule, err := rules.Find(id); err == nil && rule.Limit != "" {
			limits = append(limits, rule.Limit)
		} else {
			allowed = append(allowed, id)
		}
	}
	if limits != nil {
		ways = append(ways, "a higher "+strings.Join(limits, " and "))
	}
	if allowed != nil {
		ways = append(ways, "`--allow "+strings.Join(allowed, ",")+"`")
	}
	line := "refused: follow the help, or use " + strings.Join(ways, " and ")
	switch {
	case r.loose:
		return line
	case len(r.rules) == 1:
		return line + " or `-- ddlgate:ignore " + r.rules[0] + " REASON`"
	}
	return line + " or `-- ddlgate:ignore RULE REASON`"
}
