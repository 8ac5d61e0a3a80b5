package main

import (
	"os"
	"os/exec"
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
	newDemo(t.Context(), t, t.Output(), program).replay()
}
