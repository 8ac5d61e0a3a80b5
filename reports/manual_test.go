package reports

import (
	"os"
	"strings"
	"testing"

	"ddlgate/rules"
)

func TestRulesPageIsCurrent(t *testing.T) {
	var want strings.Builder
	if err := WriteRules(&want, rules.All(), "markdown"); err != nil {
		t.Fatal(err)
	}
	if got, err := os.ReadFile("../docs/rules.md"); err != nil || string(got) != want.String() {
		t.Errorf("docs/rules.md is stale (%v); run: go run ./cmd/ddlgate rules --format markdown > docs/rules.md", err)
	}
}
