// Package lazy puts off work that would slow the start of every run. A hook's whole lint takes a few milliseconds.
package lazy

import (
	"regexp"
	"sync"
	"testing"
)

// Regexp compiles a pattern on first use. Tests compile it at once, so that a bad one cannot hide.
func Regexp(pattern string) func() *regexp.Regexp {
	compiled := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
	if testing.Testing() {
		compiled()
	}
	return compiled
}
