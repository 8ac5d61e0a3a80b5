package main

import (
	"io"
	"testing"

	"ddlgate/internal/config"
	"ddlgate/internal/gate"
	"ddlgate/reports"
)

func generated(t testing.TB, d dialect, n int) *gate.Options {
	dir := t.TempDir()
	if _, err := generate(dir, d, n); err != nil {
		t.Fatal(err)
	}
	return &gate.Options{Paths: []string{dir}, Configs: &config.Finder{Fixed: &config.File{}}}
}

func TestHistoriesParseAndGiveTheRulesWork(t *testing.T) {
	for _, d := range []dialect{common, native} {
		result, err := gate.Lint(t.Context(), generated(t, d, 300))
		if err != nil {
			t.Fatal(err)
		}
		fired := map[string]bool{}
		for _, f := range result.Report.Findings {
			if fired[f.Rule] = true; f.Rule == "unparsed" {
				t.Fatalf("%s: %s in %s", d.name, f.Message, f.Step.Statement.SQL)
			}
		}
		if len(fired) < 4 {
			t.Errorf("%s draws only %v", d.name, fired)
		}
	}
}

// BenchmarkAnnotations is for profiles too.
func BenchmarkAnnotations(b *testing.B) {
	const files = 5000
	options := &gate.Options{Paths: []string{b.TempDir()}, Configs: &config.Finder{Fixed: &config.File{}}}
	if err := generateLossy(options.Paths[0], files); err != nil {
		b.Fatal(err)
	}
	b.ReportAllocs()
	for b.Loop() {
		result, err := gate.Lint(b.Context(), options)
		if err == nil {
			err = result.Report.Write(io.Discard, reports.Options{Format: reports.GitHub})
		}
		if err != nil || len(result.Report.Findings) < files {
			b.Fatalf("some file draws no finding: %v", err)
		}
	}
}

// BenchmarkLint is for profiles. scripts/bench-lint times the whole program.
func BenchmarkLint(b *testing.B) {
	for _, d := range []dialect{common, native} {
		b.Run(d.name, func(b *testing.B) {
			options := generated(b, d, 5000)
			b.ReportAllocs()
			for b.Loop() {
				result, err := gate.Lint(b.Context(), options)
				if err == nil {
					err = result.Report.Write(io.Discard, reports.Options{Format: reports.Text})
				}
				if err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
