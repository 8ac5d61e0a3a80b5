package cli

import (
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"ddlgate/internal/client"
	"ddlgate/internal/config"
	"ddlgate/rules"
)

const contract = projectRoot + "/testdata/contract/"

// names lists what a script can name.
func names(t *testing.T) []string {
	var all []string
	for _, command := range commands() {
		all = append(all, "command "+command.Name)
		flags := command.Flags
		if command.Name == "client" {
			flags = clientFlags()
			for _, name := range client.FlagNames() {
				all = append(all, "flag client "+strings.TrimPrefix(name, "--"))
			}
		}
		for _, flag := range flags {
			for _, name := range flag.Names() {
				all = append(all, "flag "+command.Name+" "+name)
			}
		}
	}
	for _, rule := range rules.All() {
		all = append(all, "rule "+rule.ID)
	}
	var manual struct{ Rules []map[string]json.RawMessage }
	out, _ := exec.CommandContext(t.Context(), "ddlgate", "rules", "--format", "json").Output()
	if err := json.Unmarshal(out, &manual); err != nil {
		t.Fatalf("%v\n%.200s", err, out)
	}
	for _, rule := range manual.Rules {
		for field := range rule {
			all = append(all, "rule-field "+field)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func TestPromisedNamesStillExist(t *testing.T) {
	promised, err := os.ReadFile(contract + "names.txt")
	if err != nil {
		t.Fatal(err)
	}
	have := names(t)
	for name := range strings.SplitSeq(strings.TrimSpace(string(promised)), "\n") {
		if !slices.Contains(have, name) {
			t.Errorf("%s is gone", name)
		}
	}
}

func TestPromisedConfigKeysStillExist(t *testing.T) {
	if _, err := config.Read(contract + "every-key.yml"); err != nil {
		t.Error(err)
	}
}
