package chtest

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

var skips = struct {
	sync.Mutex
	byReason map[string][]string
}{byReason: map[string][]string{}}

func recordSkip(test, reason string) {
	skips.Lock()
	defer skips.Unlock()
	test, _, _ = strings.Cut(test, "/")
	if !slices.Contains(skips.byReason[reason], test) {
		skips.byReason[reason] = append(skips.byReason[reason], test)
	}
}

// reportSkips names the tests that did not run, so that "ok" does not read as
// "all was tested".
func reportSkips() {
	skips.Lock()
	defer skips.Unlock()
	if len(skips.byReason) == 0 {
		return
	}
	var text strings.Builder
	pkg := strings.TrimSuffix(strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe"), ".test")
	for _, reason := range slices.Sorted(maps.Keys(skips.byReason)) {
		fmt.Fprintf(&text, "SKIPPED in %s: %s\n    %s\n", pkg, reason, strings.Join(skips.byReason[reason], " "))
	}
	tellUser(text.String())

	// A cached result would be a silent "ok", even after the server has been
	// installed. go test does not cache a run whose log of inputs is gone.
	if log := testFlag("testlogfile"); log != "" {
		_ = os.Remove(log)
	}
}

// tellUser prints past `go test ./...`, which discards what passing packages write.
func tellUser(text string) {
	if verbose := testFlag("v"); verbose == "false" {
		if out, err := userOutput(); err == nil {
			defer out.Close()
			fmt.Fprint(out, text)
			return
		}
	}
	fmt.Fprint(os.Stderr, text)
}
