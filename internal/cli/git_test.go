package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"ddlgate/internal/chtest"
)

// TestGitScripts runs the command-line tests that need git.
func TestGitScripts(t *testing.T) {
	testscript.Run(t, gitScripts(t, "../../testdata/git", nil))
}

// gitScripts runs a folder's scripts apart from the user's git configuration, with more variables.
func gitScripts(t *testing.T, dir string, variables map[string]string) testscript.Params {
	chtest.Tool(t, "git")
	return testscript.Params{
		Dir:  dir,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
		Setup: func(env *testscript.Env) error {
			for name, value := range variables {
				env.Setenv(name, value)
			}
			config := filepath.Join(env.WorkDir, ".gitconfig")
			env.Setenv("GIT_CONFIG_GLOBAL", config)
			env.Setenv("GIT_CONFIG_NOSYSTEM", "1")
			env.Setenv("DDLGATE", filepath.Join(filepath.SplitList(env.Getenv("PATH"))[0], "ddlgate"))
			return os.WriteFile(config, []byte("[user]\nname = test\nemail = test@example.com\n[init]\ndefaultBranch = main\n"), 0o600)
		},
	}
}
