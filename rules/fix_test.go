package rules

import (
	"slices"
	"strings"
	"testing"

	"ddlgate/estimator"
	"ddlgate/parser"
	"ddlgate/schema"
)

// fixed returns the text with every fix made, where EMPTY is filled with nothing and SETTINGS with a clause.
func fixed(text string) string {
	file := parser.Parse("1.sql", []byte(text), parser.Options{Vars: map[string]string{"EMPTY": "", "Yes": "true", "SET": "SETTINGS alter_sync = 2"}})
	var edits []Edit
	script := estimator.Replay(schema.New(), file, schema.NewSession("", nil))
	for _, f := range Check(nil, []*estimator.Script{script}, fixtureConfigs["idempotent"]) {
		edits = slices.Concat(edits, f.Fix)
	}
	return edited(file, parser.Span{End: len(text)}, edits...)
}

func TestFixRepeatsEveryPlaceholderOfTheTarget(t *testing.T) {
	for _, head := range []string{
		"t${EMPTY}", "${EMPTY}t", "t ${EMPTY}", "${EMPTY}t${EMPTY} ON CLUSTER c${EMPTY}", "{{if .Yes}}t{{else}}u{{end}}",
		"t{{if .EMPTY}} ON CLUSTER c{{end}}",
	} {
		got := fixed("ALTER TABLE " + head + " MODIFY TTL dt + INTERVAL 1 DAY;")
		if strings.Count(got, "ALTER TABLE "+head+" M") != 3 {
			t.Errorf("%s: got\n%s", head, got)
		}
	}
}

func TestFixLeavesAloneWhatItCouldBreak(t *testing.T) {
	for _, text := range []string{
		"ALTER TABLE t MODIFY TTL dt + INTERVAL 1 DAY ${EMPTY};",
		"ALTER TABLE t MODIFY TTL dt + INTERVAL 1 DAY ${SET};",
		"ALTER TABLE t${EMPTY} -- old\nMODIFY TTL dt + INTERVAL 1 DAY;",
		"DROP TABLE ${EMPTY}t;",
		"ALTER TABLE t ADD COLUMN ${EMPTY}a UInt8;",
		`ALTER TABLE t MODIFY SETTING materialize_ttl_recalculate_only = 1;
ALTER TABLE t MODIFY TTL dt + INTERVAL 1 DAY;
ALTER TABLE t RESET SETTING materialize_ttl_recalculate_only;`,
	} {
		if got := fixed(text); got != text {
			t.Errorf("%s\nbecame\n%s", text, got)
		}
	}
}

func TestFixKeepsAnIgnoreWithItsStatement(t *testing.T) {
	const comments = "-- ddlgate:ignore ttl-drop-parts rows must go on time\n-- as agreed\n"
	if got := fixed(comments + "ALTER TABLE t MODIFY TTL dt + INTERVAL 1 DAY;"); !strings.Contains(got, comments+"ALTER TABLE t MODIFY TTL") {
		t.Errorf("got\n%s", got)
	}
}

func TestFixKeepsWordsApart(t *testing.T) {
	const create = "CREATE TABLE IF NOT EXISTS r (a UInt8) ENGINE = ReplicatedMergeTree('/r', '{replica}') ORDER BY a;"
	for text, want := range map[string]string{
		"ALTER TABLE t ADD COLUMN`q` Int8;":                      "ADD COLUMN IF NOT EXISTS `q` Int8;",
		create + "DROP TABLE IF EXISTS `r`FORMAT Null;" + create: "`r` SYNC FORMAT Null;",
	} {
		if got := fixed(text); !strings.Contains(got, want) {
			t.Errorf("%s\nbecame\n%s", text, got)
		}
	}
}
