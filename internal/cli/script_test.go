package cli

import (
	"errors"
	"os"
	"os/exec"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"ddlgate/internal/chtest"
)

func TestMain(m *testing.M) {
	testscript.Main(chtest.Wrap(m), map[string]func(){"ddlgate": func() { os.Exit(Main(os.Args)) }})
}

// TestScripts runs the command-line tests that need no server.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:           "../../testdata/scripts",
		UpdateScripts: os.Getenv("UPDATE") != "",
		Cmds:          map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
	})
}

// TestServerScripts runs those that need one server. Each has a database and a project of its own.
func TestServerScripts(t *testing.T) {
	node := chtest.SharedModern(t)
	testscript.Run(t, testscript.Params{
		Dir:  "../../testdata/server",
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
		Setup: func(env *testscript.Env) error {
			database := node.NewDatabase(t)
			env.Setenv("DDLGATE_DSN", "clickhouse://"+node.Addr()+"/"+database)
			env.Setenv("PROJECT", database)
			return nil
		},
	})
}

// exits runs a program, and wants the exit code that is its first argument.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}
