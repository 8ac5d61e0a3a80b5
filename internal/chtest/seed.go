package chtest

import (
	"flag"
	"strconv"
	"testing"
)

// SeedRapid makes a package's property tests repeatable, unless the command line asks for another run.
func SeedRapid(t *testing.T, checks int) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": strconv.Itoa(checks), "rapid.nofailfile": "true"} {
		if f := flag.Lookup(name); f.Value.String() == f.DefValue {
			if err := flag.Set(name, value); err != nil {
				t.Fatal(err)
			}
		}
	}
}
