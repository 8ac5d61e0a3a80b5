package gate

import (
	"slices"
	"strings"

	"ddlgate/estimator"
	"ddlgate/rules"
)

// refusal collects what refuses a run, for the last line of its report.
type refusal struct {
	rules []string
	// loose says that some finding is on no statement, where no ignore comment could stand.
	loose bool
	// last is the statement of the last finding, and several says that some finding is on another.
	last    *estimator.Step
	several bool
}

func (r *refusal) add(f *rules.Finding) {
	if !slices.Contains(r.rules, f.Rule) {
		r.rules = append(r.rules, f.Rule)
	}
	r.loose = r.loose || f.Step == nil
	r.last, r.several = f.Step, r.several || r.last != nil && r.last != f.Step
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
	case len(r.rules) == 1 || !r.several:
		return line + " or `-- ddlgate:ignore " + strings.Join(r.rules, ",") + " REASON`"
	}
	return line + " or `-- ddlgate:ignore RULE REASON`"
}
