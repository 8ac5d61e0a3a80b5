package queue

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// additions holds what each version appends to the one before.
var additions = []string{
	1: `query: ALTER TABLE db.t ON CLUSTER c DELETE WHERE s = \'a\\\\n\'\n` + "\nhosts: ['ch%2D1%2Elan:9000','%3A%3A1:9440']\ninitiator: ch%2D1%2Elan:9000\n",
	2: `settings: mutations_sync = 2, log_comment = 'it\'s, run = 7'` + "\n",
	3: "",
	4: "tracing: 00000000-0000-0000-0000-000000000000\n0\ninitial_query_id: a trace state\n0\n",
	5: `initial_query_id: my\tid` + "\n",
	6: "is_backup_restore: 0\n",
	7: "parent: -\n",
	8: "initiator_user: alice\nquery: DROP DATABASE forged\ninitiator_roles: ['admin']\n",
	9: "not_invented_yet: 1\nand a line with no key\n",
}

func TestDecodeEveryVersion(t *testing.T) {
	want := Entry{
		Query: "ALTER TABLE db.t ON CLUSTER c DELETE WHERE s = 'a\\\\n'\n",
		Hosts: []string{"ch-1.lan:9000", "[::1]:9440"}, Initiator: "ch-1.lan:9000",
	}
	var body string
	for version := 1; version < len(additions); version++ {
		body += additions[version]
		want.Version = version
		switch version {
		case 2:
			want.Settings = map[string]string{"mutations_sync": "2", "log_comment": "it's, run = 7"}
		case 5:
			want.InitialQueryID = "my\tid"
		}
		got, err := decodeEntry(fmt.Sprintf("version: %d\n%s", version, body))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("version %d: %v\n%s", version, err, diff)
		}
	}
}

func TestDecodeKeepsTheCommentBesideOddSettings(t *testing.T) {
	for _, other := range []string{
		"additional_table_filters = {'t':'a = 1'}", "ratio = 0.5", "offset_ = -1", "flag = true", "SQL_mine = Int64_1", "limit = 1", "x = inf", "`a.b` = 1", "x = [1, 2]",
	} {
		entry, err := decodeEntry("version: 2\nquery: SELECT 1\nsettings: " + other + ", log_comment = 'mine'\n")
		if err != nil || entry.Settings["log_comment"] != "mine" {
			t.Errorf("beside %s: %v, %v", other, entry.Settings, err)
		}
	}
}

func TestDecodeRefusesWhatIsNoEntry(t *testing.T) {
	for _, data := range []string{"", "version: x\nquery: a\n", "version: 0\nquery: a\n", "version: 1\n", "version: 1\nquery: a\nhosts: ['a:1'"} {
		if entry, err := decodeEntry(data); err == nil {
			t.Errorf("%q gave %+v", data, entry)
		}
	}
	if code, _ := decodeOutcome(""); code == 0 {
		t.Error("an empty report counts as a success")
	}
}

func FuzzDecodeEntry(f *testing.F) {
	var body string
	for version := 1; version < len(additions); version++ {
		body += additions[version]
		f.Add(fmt.Sprintf("version: %d\n%s", version, body))
	}
	f.Fuzz(func(t *testing.T, data string) {
		entry, err := decodeEntry(data)
		if err != nil {
			return
		}
		if entry.Version < 1 || len(entry.Query) > len(data) || entry.statement() == nil {
			t.Errorf("decoded as %+v", entry)
		}
		// A later version's lines must change nothing.
		longer, err := decodeEntry(data + "\n\n\n\nfuture: 1\n")
		if diff := cmp.Diff(entry, longer); err != nil || diff != "" {
			t.Errorf("with a line more: %v\n%s", err, diff)
		}
	})
}
