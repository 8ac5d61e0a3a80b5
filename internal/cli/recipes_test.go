package cli

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"ddlgate/internal/chtest"
)

// cookbook follows docs/recipes.md as a reader would.
type cookbook struct {
	*testing.T
	cluster  *chtest.Cluster
	dir      string
	sections []string
	// fails is the exit code to expect where the test has arranged a failure.
	fails int
}

// next returns the steps of the page's next section. A step writes some files, and runs a block of commands.
func (b *cookbook) next(title string) (steps []func() string) {
	b.Helper()
	if len(b.sections) == 0 || !strings.HasPrefix(b.sections[0], title+"\n") {
		b.Fatalf("the page's next section is not %q", title)
	}
	var files []string
	for _, block := range fenced.FindAllStringSubmatch(b.sections[0], -1) {
		if block[1] == "sql" {
			files = append(files, block[2])
			continue
		}
		own := files
		steps, files = append(steps, func() string { return b.follow(own, block[2]) }), nil
	}
	b.sections = b.sections[1:]
	return steps
}

// follow returns the output of the last command.
func (b *cookbook) follow(files []string, commands string) (output string) {
	for _, sql := range files {
		name, _, _ := strings.Cut(strings.TrimPrefix(sql, "-- "), "\n")
		if err := os.WriteFile(filepath.Join(b.dir, name), []byte(sql), 0o600); err != nil {
			b.Fatal(err)
		}
	}
	for line := range strings.Lines(commands) {
		cmd := exec.CommandContext(b.Context(), "sh", "-c", line)
		cmd.Dir, cmd.Env = b.dir, append(os.Environ(), "DDLGATE_DSN=clickhouse://"+b.cluster.Nodes[0].Addr())
		out, _ := cmd.CombinedOutput()
		output = string(out)
		want := b.fails
		if strings.Contains(line, "# exit 1") {
			want = 1
		}
		if b.Logf("$ %s%s", line, output); cmd.ProcessState.ExitCode() != want {
			b.Fatalf("exit %d, want %d", cmd.ProcessState.ExitCode(), want)
		}
		if want == 1 && strings.Count(output, "\n") > 24 {
			b.Errorf("the refusal does not fit on a screen")
		}
	}
	return output
}

func (b *cookbook) insert(rows string) {
	for _, shard := range b.cluster.Shards() {
		shard[0].Exec(b, "INSERT INTO shop.events (dt, user_id, kind, cents) "+rows)
	}
	b.cluster.ExecEach(b, "SYSTEM SYNC REPLICA shop.events")
}

func (b *cookbook) everyHost(sql, want string) {
	b.Helper()
	for _, n := range b.cluster.Nodes {
		if got := n.Value(b, sql); got != want {
			b.Errorf("%s: %s gives %s, want %s", n.Name, sql, got, want)
		}
	}
}

func TestRecipes(t *testing.T) {
	t.Parallel()
	moment := time.Now().UTC().AddDate(0, 0, 2).Format(time.DateOnly)
	page := strings.ReplaceAll(pages(t)[filepath.Clean(projectRoot+"/docs/recipes.md")], "2027-01-01", moment)
	b := &cookbook{t, chtest.NewCluster(t, chtest.Options{Shards: 2}), t.TempDir(), strings.Split(page, "\n## "), 0}
	if err := os.Mkdir(filepath.Join(b.dir, "migrations"), 0o700); err != nil {
		t.Fatal(err)
	}
	b.next("# Recipes")[0]()
	b.insert("SELECT now() - toIntervalDay(arrayJoin([0, 40, 200])), number, 'sale', 5 FROM numbers(1000)")

	b.next("Change retention")[0]()
	b.everyHost("SELECT countIf(dt > now() - INTERVAL 100 DAY) FROM shop.events", "2000")
	for _, n := range b.cluster.Nodes {
		chtest.Eventually(t, "the old rows to expire on "+n.Name, func() bool { return n.Int(t, "SELECT count() FROM shop.events") == 2000 })
	}

	if out := b.next("Erase a customer")[0](); out != "0\n" {
		t.Errorf("the count is %q", out)
	}
	b.everyHost("SELECT (count(), countIf(user_id = 42)) FROM shop.events SETTINGS apply_deleted_mask = 0", "(1998,0)")

	retype := b.next("Change a column's type")
	retype[0]()
	b.insert("VALUES (now(), 1, 'refund', 10)")
	retype[1]()
	b.everyHost("SELECT sum(cents) FROM shop.events", "10000")
	b.everyHost("SELECT groupArray(type) = ['UInt64'] FROM system.columns WHERE database = 'shop' AND name LIKE 'cents%'", "1")

	backfill := b.next("Backfill a view")
	backfill[0]()
	b.insert(fmt.Sprintf("VALUES (now(), 2, 'sale', 100), ('%s 00:00:00', 3, 'sale', 1000)", moment))
	last := b.cluster.Shards()[1][0]
	last.Exec(t, "ALTER TABLE shop.daily ADD CONSTRAINT refuses CHECK cents = 0 SETTINGS alter_sync = 2")
	b.fails = 4
	backfill[1]()
	b.fails = 0
	last.Exec(t, "ALTER TABLE shop.daily DROP CONSTRAINT refuses SETTINGS alter_sync = 2")
	backfill[2]()
	b.cluster.ExecEach(t, "SYSTEM SYNC REPLICA shop.daily")
	b.everyHost("SELECT sum(cents) FROM shop.daily", "11100")

	held := b.cluster.HoldQueue(t)
	entries := len(b.cluster.QueueEntries(t))
	if out := b.next("Deploy host by host")[0](); !strings.Contains(out, "8 applied, 0 pending") {
		t.Errorf("some file is not applied:\n%s", out)
	}
	b.everyHost("SELECT (SELECT count() FROM shop.refunds) + countIf(country != '') FROM shop.events", "1")
	if added := len(b.cluster.QueueEntries(t)) - entries; added != 0 {
		t.Errorf("%d entries were added to the queue", added)
	}
	held.Release(t)

	if len(b.sections) > 0 {
		t.Errorf("a recipe is not run: %.40s", b.sections[0])
	}
}
