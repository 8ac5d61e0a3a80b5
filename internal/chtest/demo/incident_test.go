package main

import (
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"ddlgate/internal/chtest"
	"ddlgate/internal/cli"
)

func TestMain(m *testing.M) {
	testscript.Main(chtest.Wrap(m), map[string]func(){"ddlgate": func() { os.Exit(cli.Main(os.Args)) }})
}

func TestIncident(t *testing.T) {
	program, err := exec.LookPath("ddlgate")
	if err != nil {
		t.Fatal(err)
	}
	var transcript strings.Builder
	newDemo(t.Context(), t, io.MultiWriter(t.Output(), &transcript), program).replay()

	readme, err := os.ReadFile("../../../README.md")
	blocks := demoBlock.FindAllStringSubmatch(string(readme), -1)
	if err != nil || len(blocks) != 2 {
		t.Fatalf("the README has %d blocks from the demo, want one each of plan and queue: %v", len(blocks), err)
	}
	for _, block := range blocks {
		rest := wording(transcript.String())
		for piece := range strings.SplitSeq(block[1], "\n...\n") {
			var found bool
			if _, rest, found = strings.Cut(rest, wording(piece)); !found {
				t.Errorf("the README shows output that the demo does not give:\n%s", piece)
				break
			}
		}
	}
}

var (
	demoBlock = regexp.MustCompile("(?s)```console\n(\\$ ddlgate (?:plan|queue) .*?)```")
	// Ports, dates, ages and sizes differ from run to run.
	figures = regexp.MustCompile(`\d[\w.,:]*( \d[\w.,:]*)*( parts?)?`)
)

// wording leaves out the figures, and where the lines break.
func wording(text string) string {
	return figures.ReplaceAllString(strings.Join(strings.Fields(text), " "), "0")
}
