package rules

import (
	"strconv"

	"ddlgate/parser"
)

// This file compares the ranges of two conditions on a number, such as an id or a block's height.

// seam is where one range ends and another begins.
type seam struct {
	// of is what both compare, and is nil where they have no such ends. from is the comparison that begins the second.
	of   *parser.Expr
	from string
	// shared says that some number lies on both sides of it.
	shared bool
}

// seamOf prefers one that keeps the two apart.
func seamOf(first, second *parser.Expr) (found seam) {
	for _, upper := range conjuncts(first) {
		if !upper.Is("less", "lessOrEquals", "between") {
			continue
		}
		for _, lower := range conjuncts(second) {
			if !lower.Is("greater", "greaterOrEquals", "between") || !lower.Args[0].Equal(upper.Args[0]) {
				continue
			}
			high, isHigh := wholeNumber(upper.Args[len(upper.Args)-1])
			low, isLow := wholeNumber(lower.Args[1])
			if !isHigh || !isLow {
				continue
			}
			for _, open := range []bool{upper.Is("less"), lower.Is("greater")} {
				if open {
					high--
				}
			}
			if found = (seam{lower.Args[0], lower.Text, low <= high}); !found.shared {
				return found
			}
		}
	}
	return found
}

func (s seam) parts() bool { return s.of != nil && !s.shared }

func wholeNumber(e *parser.Expr) (int64, bool) {
	n, err := strconv.ParseInt(e.Name, 10, 64)
	return n, err == nil && e.Kind == parser.Number
}
