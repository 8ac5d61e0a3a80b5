// Package amount words figures alike for the rules and the reports.
package amount

import (
	"fmt"
	"math"

	"github.com/dustin/go-humanize"
)

// Of returns a number with its noun, in the singular or the plural.
func Of(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// Rows words a number of rows with its share of a table, as in "1,500 rows (25%)".
// Only all rows are 100%, and only none 0%.
func Rows(rows, of uint64) string {
	noun, percent := "rows", fmt.Sprintf("%.0f%%", 100*float64(rows)/float64(max(of, 1)))
	switch {
	case rows > 0 && percent == "0%":
		percent = "<1%"
	case rows < of && percent == "100%":
		percent = ">99%"
	}
	if rows == 1 {
		noun = "row"
	}
	return fmt.Sprintf("%s %s (%s)", humanize.Comma(int64(min(rows, math.MaxInt64))), noun, percent)
}
