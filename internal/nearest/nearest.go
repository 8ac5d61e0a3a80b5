// Package nearest suggests the name that someone meant to type.
package nearest

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// Hint returns "; did you mean NAME?" with the closest candidate, or "" if none is close.
func Hint(typed string, candidates []string) string {
	typed = strings.ToLower(strings.ReplaceAll(typed, "_", "-"))
	best, least := "", max(len(typed)/2, 2)+1
	for _, candidate := range candidates {
		distance := levenshtein.ComputeDistance(typed, strings.ToLower(strings.ReplaceAll(candidate, "_", "-")))
		if len(strings.TrimLeft(typed, "-")) > 2 && strings.Contains(candidate, typed) {
			distance = min(distance, 2)
		}
		if distance < least {
			best, least = candidate, distance
		}
	}
	if best == "" {
		return ""
	}
	return "; did you mean " + best + "?"
}
