package rules

import (
	"flag"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"ddlgate/parser"
)

var mangledRounds = flag.Int("mangled", 8, "how many times TestMangledFixtures changes each history")

// TestMangledFixtures drops, repeats and exchanges tokens in the fixtures. Whatever still parses, each finding must be whole.
func TestMangledFixtures(t *testing.T) {
	for _, rule := range offlineRules {
		histories, _ := readFixture(t, rule.ID)
		for _, h := range histories {
			for seed := range *mangledRounds {
				random, files := rand.New(rand.NewPCG(uint64(seed), uint64(len(h.files[len(h.files)-1])))), slices.Clone(h.files)
				for i := range files {
					files[i] = mangle(random, files[i])
				}
				config := h.config
				if config.Live = seed%2 == 0; config.Live {
					config.Now = time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)
				}
				checkMangled(t, config, files)
			}
		}
	}
}

func checkMangled(t *testing.T, config Config, files []string) {
	defer func() {
		if fault := recover(); fault != nil {
			t.Fatalf("%v\n%s\n%s", fault, debug.Stack(), strings.Join(files, "\n-- file\n"))
		}
	}()
	for _, f := range lintFiles(config, files...) {
		if f.Message == "" || strings.Contains(f.Message, "%!") || f.Span.Start > f.Span.End {
			t.Fatalf("%s gives %+v for\n%s", f.Rule, f, strings.Join(files, "\n-- file\n"))
		}
	}
}

func mangle(random *rand.Rand, text string) string {
	var words []string
	for token := range parser.Tokens(text) {
		if token.Kind != parser.TokenComment {
			words = append(words, token.Text)
		}
	}
	for range len(words) / 30 {
		at, other := random.IntN(len(words)), random.IntN(len(words))
		switch end := min(at+1+random.IntN(3), len(words)); random.IntN(4) {
		case 0:
			words = slices.Delete(words, at, end)
		case 1:
			words = slices.Insert(words, other, slices.Clone(words[at:end])...)
		case 2:
			// Empty brackets are where an argument is taken for granted.
			if open := slices.Index(words[at:], "("); open >= 0 && slices.Contains(words[at+open:], ")") {
				words = slices.Delete(words, at+open+1, at+open+slices.Index(words[at+open:], ")"))
			}
		default:
			words[at] = words[other]
		}
		if len(words) == 0 {
			break
		}
	}
	return strings.Join(words, " ")
}
