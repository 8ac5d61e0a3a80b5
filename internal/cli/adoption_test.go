package cli

import (
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"go.yaml.in/yaml/v3"

	"ddlgate/internal/chtest"
)

// TestAdoption runs the action, the hooks and the CI examples as their users do. Some build the program.
func TestAdoption(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds the program, and -short is set")
	}
	out, err := exec.Command("go", "env", "-json", "GOCACHE", "GOMODCACHE", "GOPROXY", "GOFLAGS", "GOSUMDB", "GOTOOLCHAIN", "CGO_ENABLED").Output()
	variables := map[string]string{}
	if err != nil || json.Unmarshal(out, &variables) != nil {
		t.Fatalf("go env: %v\n%s", err, out)
	}
	if variables["PROJECT"], err = filepath.Abs("../.."); err != nil {
		t.Fatal(err)
	}
	variables["PRE_COMMIT"], variables["ACTIONLINT"] = chtest.Tool(t, "pre-commit"), chtest.Tool(t, "actionlint")
	params := gitScripts(t, "../../testdata/adoption", variables)
	params.Cmds["copyproject"], params.Cmds["gitlabscript"] = copyProject, gitlabScript
	testscript.Run(t, params)
}

// copyProject copies the working tree, so that what is not yet committed is tested too.
func copyProject(ts *testscript.TestScript, _ bool, args []string) {
	project := os.DirFS(ts.Getenv("PROJECT"))
	ts.Check(fs.WalkDir(project, ".", func(path string, entry fs.DirEntry, err error) error {
		target := filepath.Join(ts.MkAbs(args[0]), path)
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (path == ".git" || path == "dist"):
			return fs.SkipDir
		case entry.IsDir():
			return os.MkdirAll(target, 0o700)
		case !entry.Type().IsRegular() || path == ".git" || path == "ddlgate":
			return nil
		}
		data, err := fs.ReadFile(project, path)
		if err != nil {
			return err
		}
		return os.WriteFile(target, data, 0o600)
	}))
}

// gitlabScript sets $SCRIPT to the commands of a file's ddlgate job, and $REPORT to the file that it uploads.
func gitlabScript(ts *testscript.TestScript, _ bool, args []string) {
	var jobs map[string]struct {
		Script    []string
		Artifacts struct{ Reports map[string]string }
	}
	ts.Check(yaml.Unmarshal([]byte(ts.ReadFile(args[0])), &jobs))
	job := jobs["ddlgate"]
	ts.Setenv("REPORT", job.Artifacts.Reports["codequality"])
	ts.Setenv("SCRIPT", strings.Join(job.Script, "\n"))
}
