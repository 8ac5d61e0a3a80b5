package gate

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"ddlgate/internal/chtest"
	"ddlgate/internal/cluster"
	"ddlgate/internal/config"
	"ddlgate/internal/journal"
	"ddlgate/parser"
	"ddlgate/reports"
	"ddlgate/rules"
)

// withJournal records in a table of the test's own database.
func (p planner) withJournal() planner {
	p.live.Journal, p.live.JournalTable = filepath.Join(p.t.TempDir(), "journal.jsonl"), parser.Name{Database: p.database, Table: "journal"}
	return p
}

func (p planner) tryApply() (planned, error) {
	result, err := Apply(p.t.Context(), &p.options, &p.live, &Execution{})
	return planned{p.t, result}, err
}

func (p planner) applyFails(mentions ...string) {
	p.t.Helper()
	_, err := p.tryApply()
	if err == nil || slices.ContainsFunc(mentions, func(text string) bool { return !strings.Contains(err.Error(), text) }) {
		p.t.Errorf("want an error with %q: %v", mentions, err)
	}
}

func (p planner) applyExits(exit Exit) planned {
	p.t.Helper()
	r, err := p.tryApply()
	if err != nil {
		p.t.Fatal(err)
	}
	return r.exits(exit)
}

// states wants the files to have these, each written as "name state".
func (p planner) states(want ...string) []reports.FileStatus {
	p.t.Helper()
	result, err := Status(p.t.Context(), &p.options, &p.live)
	if err != nil || result.Exit != Approved {
		p.t.Fatalf("status: exit %d, %v", result.Exit, err)
	}
	var got []string
	for _, f := range result.Status.Files {
		got = append(got, filepath.Base(f.File)+" "+string(f.State))
	}
	if !slices.Equal(got, want) {
		p.t.Errorf("status is %q, want %q", got, want)
	}
	return result.Status.Files
}

func (p planner) remove(name string) {
	if err := os.Remove(filepath.Join(p.options.Paths[0], name)); err != nil {
		p.t.Fatal(err)
	}
}

func (p planner) ids(want string) {
	p.t.Helper()
	if got := p.node.Value(p.t, "SELECT arraySort(groupArray(id)) FROM "+p.database+".t"); got != want {
		p.t.Errorf("the ids are %s, want %s", got, want)
	}
}

func insertStep(id int) string { return fmt.Sprintf("INSERT INTO t (id) SELECT %d;\n", id) }

// failingStep fails, and writes nothing, until the table gap exists.
const failingStep = "CREATE TABLE copied AS gap;\n"

func TestStatus(t *testing.T) {
	p := modernPlanner(t).withJournal().withFolder("1_create.sql", createStep, "2_a.sql", insertStep(2), "3_b.sql", insertStep(3),
		"4_c.sql", insertStep(4)+failingStep, "5_d.sql", insertStep(5))
	p.options.Allow = []string{"server-refuses"}
	p.states("1_create.sql pending", "2_a.sql pending", "3_b.sql pending", "4_c.sql pending", "5_d.sql pending")
	if p.number("SELECT count() FROM system.tables WHERE database = currentDatabase()") != 0 {
		t.Error("status made a table")
	}
	p.applyExits(Failed)
	p.plan("").exits(Approved, "pending: "+filepath.Join(p.options.Paths[0], "4_c.sql")+" pending: ")
	p.write("2_a.sql", insertStep(22))
	p.remove("3_b.sql")
	files := p.states("1_create.sql applied", "2_a.sql edited", "4_c.sql partial", "5_d.sql pending", "3_b.sql missing")
	if time.Since(files[0].AppliedAt) > time.Hour || !files[3].AppliedAt.IsZero() {
		t.Errorf("%v", files)
	}

	p.write("2_a.sql", insertStep(2))
	p.remove("4_c.sql")
	if files = p.states("1_create.sql applied", "2_a.sql applied", "5_d.sql pending", "3_b.sql missing", "4_c.sql missing"); !files[4].AppliedAt.IsZero() {
		t.Errorf("%v", files)
	}
	p.plan("").exits(Approved, "4_c.sql is gone, but only part of it has run: it stopped at line 2")
	// A file that only failed has left nothing behind.
	p.write("6_e.sql", failingStep)
	p.applyExits(Failed)
	p.remove("6_e.sql")
	p.states("1_create.sql applied", "2_a.sql applied", "5_d.sql applied", "3_b.sql missing", "4_c.sql missing")
}

func TestSquash(t *testing.T) {
	p := modernPlanner(t).withJournal().withFolder("1_create.sql", createStep, "2_a.sql", insertStep(2))
	p.apply("")
	p.write("1_create.sql", createStep+insertStep(2), "3_b.sql", insertStep(3))
	p.remove("2_a.sql")
	p.applyFails("2_a.sql, which has run and is gone", "--baseline 1_create.sql")
	p.live.Baseline = "1_create.sql"
	p.apply("")
	p.live.Baseline = ""
	p.apply("")
	p.ids("[2,3]")
}

func TestApplyTakesOneHistoryOfAFolder(t *testing.T) {
	p := modernPlanner(t).withJournal().withFolder("1_create.sql", createStep, "archive/1_old.sql", insertStep(1), "10/a.sql", insertStep(10), "2/up.sql", "TRUNCATE TABLE t")
	p.applyFails("2 histories", "archive", "exclude")
	p.write(".ddlgate.yml", "exclude: [archive]")
	p.options.Configs = &config.Finder{}
	p.apply("")
	p.ids("[10]")
}

func TestAnUnreadFileStopsTheRun(t *testing.T) {
	p := modernPlanner(t).withJournal().withFolder("1_create.sql", createStep)
	p.apply("")
	p.write("2_fill.go", "package migrations", "3_a.sql", insertStep(3))
	p.applyExits(Refused).finds("unread-file", rules.Error, "--baseline")
	p.states("1_create.sql applied", "2_fill.go pending", "3_a.sql pending")
	p.live.Baseline = "2_fill.go"
	p.apply("")
	p.live.Baseline = ""
	p.apply("").finds("unread-file", rules.Off)
	p.ids("[3]")
}

func TestASettingHoldsForTheWholeRun(t *testing.T) {
	p := modernPlanner(t).withFolder("1_create.sql", createStep, "2_a.sql", "INSERT INTO t (id) SELECT getSetting('max_threads')")
	p.options.Settings = []parser.Setting{{Name: "max_threads", Value: "7"}}
	p.apply("")
	p.ids("[7]")
}

// realTool is a migration tool, run on a planner's folder and database.
type realTool struct {
	name, suffix string
	// file words a migration. A tool sends a section as one query, so only ddlgate runs those with several statements.
	file     func(up, down string) []string
	args     func(p planner) []string
	up, down []string
}

var realTools = []realTool{{
	name: "goose", suffix: ".sql", up: []string{"up"}, down: []string{"down"},
	file: func(up, down string) []string { return []string{"-- +goose Up\n" + up + "-- +goose Down\n" + down} },
	args: func(p planner) []string {
		return []string{"-dir", p.options.Paths[0], "clickhouse", "clickhouse://" + p.node.Addr() + "/" + p.database}
	},
}, {
	name: "migrate", suffix: ".up.sql", up: []string{"up"}, down: []string{"down", "1"},
	file: func(up, down string) []string { return []string{up, down} },
	args: func(p planner) []string {
		return []string{"-path", p.options.Paths[0], "-database", p.live.Connection.DSN}
	},
}, {
	name: "dbmate", suffix: ".sql", up: []string{"migrate"}, down: []string{"rollback"},
	file: func(up, down string) []string { return []string{"-- migrate:up\n" + up + "-- migrate:down\n" + down} },
	args: func(p planner) []string {
		return []string{"--url", "clickhouse://" + p.node.Addr() + "/" + p.database, "--migrations-dir", p.options.Paths[0], "--no-dump-schema"}
	},
}}

func (tool realTool) add(p planner, version int, up string) {
	name := fmt.Sprintf("%04d_step", version)
	texts := tool.file(up, fmt.Sprintf("DELETE FROM t WHERE id = %d;\n", version))
	if p.write(name+tool.suffix, texts[0]); len(texts) > 1 {
		p.write(name+".down.sql", texts[1])
	}
}

func (tool realTool) planner(t *testing.T) planner {
	p := modernPlanner(t).withJournal().withFolder()
	p.live.Connection = cluster.Options{DSN: "clickhouse://" + p.node.Addr() + "?database=" + p.database + "&x-migrations-table=versions"}
	p.live.UpdateHistory, p.options.Allow = true, []string{"server-refuses"}
	tool.add(p, 1, "CREATE TABLE t (id UInt64, c UInt8) ENGINE = MergeTree PARTITION BY id ORDER BY id;\n")
	return p
}

func TestTakingTurnsWithTheRealTools(t *testing.T) {
	for _, tool := range realTools {
		for _, first := range []string{"ddlgate", "the tool"} {
			t.Run(tool.name+" begun by "+first, func(t *testing.T) {
				t.Parallel()
				p := tool.planner(t)
				run := func(command []string) { runTool(t, true, tool.name, append(tool.args(p), command...)...) }
				if first == "the tool" {
					run(tool.up)
				}
				tool.add(p, 2, insertStep(2))
				p.apply("")
				tool.add(p, 3, insertStep(3))
				run(tool.up)
				p.ids("[2,3]")

				tool.add(p, 4, "ALTER TABLE t UPDATE c = c + 1 WHERE id < 4;\n")
				tool.add(p, 5, insertStep(5))
				p.live.ByPartition = true
				p.apply("").exits(Approved, "IN PARTITION ID '3'")
				run(tool.up)
				p.apply("").exits(Approved, "nothing is pending")
				if p.ids("[2,3,5]"); p.number("SELECT sum(c) FROM t") != 2 {
					t.Error("the UPDATE did not run once")
				}

				// What the tool rolls back is pending again.
				run(tool.down)
				p.ids("[2,3]")
				p.pending("0005_step" + tool.suffix)
				p.apply("")
				run(tool.up)
				p.pending()
				p.ids("[2,3,5]")

				p.live.UpdateHistory = false
				p.applyFails("--update-history")
			})
		}
	}
}

func TestAHalfDoneFileIsNotRecorded(t *testing.T) {
	for _, tool := range realTools {
		t.Run(tool.name, func(t *testing.T) {
			p := tool.planner(t)
			tool.add(p, 2, insertStep(2)+failingStep)
			p.applyExits(Failed)
			p.states("0001_step"+tool.suffix+" applied", "0002_step"+tool.suffix+" partial")
			if tool.name == "migrate" {
				runTool(t, false, tool.name, append(tool.args(p), tool.up...)...)
				// Without the journal, nothing shows how far the file has come.
				lost := p
				lost.live.JournalTable = parser.Name{}
				lost.applyFails("half done", "migrate force")
			}
			p.exec("CREATE TABLE gap AS t")
			p.apply("")
			runTool(t, true, tool.name, append(tool.args(p), tool.up...)...)
			p.ids("[2]")
			if files := p.states("0001_step"+tool.suffix+" applied", "0002_step"+tool.suffix+" applied"); time.Since(files[1].AppliedAt) > time.Hour {
				t.Errorf("%v", files)
			}
			p.remove("0002_step" + tool.suffix)
			p.states("0001_step"+tool.suffix+" applied", "2 missing")
		})
	}
}

func TestWhatUpdateHistoryRefuses(t *testing.T) {
	goose := realTools[0]
	p := goose.planner(t)
	goose.add(p, 7, insertStep(7))
	p.apply("")

	p.write("7_twin.sql", "-- +goose Up\nDROP TABLE t;")
	p.plan("").exits(Refused).finds("migration-history", rules.Error, "will never run")
	p.applyExits(Refused)
	p.remove("7_twin.sql")

	goose.add(p, 5, insertStep(5))
	p.applyFails("-allow-missing")
	p.remove("0005_step.sql")

	p.live.Baseline = "0007_step.sql"
	p.applyFails("takes no --baseline")
	p.live.Baseline, p.options.Paths = "", []string{filepath.Join(p.options.Paths[0], "0007_step.sql")}
	p.applyFails("takes one folder")
	p.withFolder("1_a.sql", "SELECT 1").applyFails("is none of theirs")
	p.ids("[7]")
}

func TestUpdateHistoryWritesWhereTheToolReads(t *testing.T) {
	c := chtest.SharedCluster(t)
	p := clusterPlanner(t, c).withFolder("1_a.sql", "-- +goose Up\nCREATE TABLE t ON CLUSTER main (id UInt8) ENGINE = Memory;")
	p.live.UpdateHistory = true
	p.apply("")
	p.live.Connection.Port = c.Nodes[2].Port
	p.pending()
	p.applyFails("on " + c.Nodes[0].Addr() + "; connect to that host")
}

// longHistory writes a folder whose first files the journal has as done.
func longHistory(t testing.TB, applied, pending int) planner {
	p := modernPlanner(t).withFolder()
	p.live.Journal = filepath.Join(t.TempDir(), "journal.jsonl")
	t.Chdir(p.options.Paths[0])
	p.write("0_first.sql", createStep)
	p.apply("")
	var records bytes.Buffer
	for i := 1; i <= applied+pending; i++ {
		name, table := fmt.Sprintf("%d_step.sql", i), fmt.Sprintf("table_%d", i)
		sql := strings.Replace(createStep, " t ", " "+table+" ", 1) + strings.Replace(safeStep+insertStep(i), " t ", " "+table+" ", 2)
		p.write(name, sql)
		file := parser.ParseSQL(sql)
		for n, st := range file.Statements {
			if i <= applied {
				fmt.Fprintf(&records, `{"type":"statement","at":"2026-01-01T00:00:00Z","file":%q,"statement":%d,"state":"done","digest":%q}`+"\n",
					name, n+1, journal.Digest(file, st, p.database))
			}
		}
	}
	begun, err := os.ReadFile(p.live.Journal)
	if err := errors.Join(err, os.WriteFile(p.live.Journal, append(begun, records.Bytes()...), 0o600)); err != nil {
		t.Fatal(err)
	}
	return p
}

// start runs apply up to its first statement, and returns the report that approved it.
func (p planner) start() (approved *reports.Report) {
	ctx, cancel := context.WithCancel(p.t.Context())
	defer cancel()
	x := &Execution{Approved: func(r *reports.Report) {
		approved = &reports.Report{Statements: r.Statements}
		cancel()
	}}
	if result, err := Apply(ctx, &p.options, &p.live, x); approved == nil {
		p.t.Fatalf("%v: %v", err, result.Report.Verdict)
	}
	return approved
}

func TestInterruptBeforeTheFirstStatement(t *testing.T) {
	p := longHistory(t, 40, 10)
	if n := len(p.start().Statements); n != 30 {
		t.Errorf("%d statements were judged", n)
	}
	// Standard input that never ends must not keep the run from hearing it.
	stdin, open := io.Pipe()
	defer open.Close()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, paths := range [][]string{p.options.Paths, {"-"}} {
		p.options.Paths, p.options.Stdin = paths, stdin
		if _, err := Apply(ctx, &p.options, &p.live, &Execution{}); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: %v", paths, err)
		}
	}
}

// BenchmarkLongHistory times apply from its start to its first statement. Each file has three statements.
func BenchmarkLongHistory(b *testing.B) {
	for _, size := range [][2]int{{5000, 1}, {4000, 1000}} {
		b.Run(fmt.Sprintf("%d applied, %d pending", size[0], size[1]), func(b *testing.B) {
			p := longHistory(b, size[0], size[1])
			// The first run takes the file over into the table.
			p.live.JournalTable, p.live.Project = journal.DefaultTable, p.database
			p.start()
			if err := os.Remove(p.live.Journal); err != nil {
				b.Fatal(err)
			}
			for b.Loop() {
				p.start()
			}
		})
	}
}
