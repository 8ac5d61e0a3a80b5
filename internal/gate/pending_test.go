package gate

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"ddlgate/internal/chtest"
	"ddlgate/internal/config"
	"ddlgate/rules"
)

// withFolder has the planner judge a new folder. files alternates names and contents.
func (p planner) withFolder(files ...string) planner {
	p.options.Paths = []string{p.t.TempDir()}
	p.write(files...)
	return p
}

func (p planner) write(files ...string) {
	for pair := range slices.Chunk(files, 2) {
		path := filepath.Join(p.options.Paths[0], pair[0])
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(pair[1]), 0o600)); err != nil {
			p.t.Fatal(err)
		}
	}
}

// pending wants a statement of each of these files to be judged, in this order, and no other.
func (p planner) pending(want ...string) planned {
	p.t.Helper()
	r := p.plan("")
	var got []string
	for _, s := range r.Report.Statements {
		got = append(got, filepath.Base(s.Step.File.Name))
	}
	if !slices.Equal(got, want) {
		p.t.Errorf("judged %q, want %q:\n%s", got, want, r)
	}
	return r
}

func (p planner) fails(mentions ...string) {
	p.t.Helper()
	r, err := p.try("")
	if err == nil {
		p.t.Fatalf("want an error with %q:\n%s", mentions, r)
	}
	if slices.ContainsFunc(mentions, func(text string) bool { return !strings.Contains(err.Error(), text) }) {
		p.t.Errorf("want an error with %q: %v", mentions, err)
	}
}

// runTool runs a real migration tool, and reports whether it succeeded as it should.
func runTool(t *testing.T, succeeds bool, name string, args ...string) {
	t.Helper()
	if out, err := exec.CommandContext(t.Context(), chtest.Tool(t, name), args...).CombinedOutput(); (err == nil) != succeeds {
		t.Fatalf("%s %q: %v\n%s", name, args, err, out)
	}
}

const (
	createStep = "CREATE TABLE t (id UInt64, dt DateTime) ENGINE = MergeTree ORDER BY id;\n"
	riskyStep  = "ALTER TABLE t MODIFY TTL dt + INTERVAL 50 YEAR;\n"
	safeStep   = "ALTER TABLE t ADD COLUMN IF NOT EXISTS note String;\n"
)

func TestHistoryOfTheRealGoose(t *testing.T) {
	const up = "-- +goose Up\n"
	p := modernPlanner(t).withFolder("001_create.sql", up+createStep, "2_ttl.sql", up+riskyStep, "10_note.sql", up+safeStep+"-- +goose Down\nSELECT 1;")
	goose := func(args ...string) {
		runTool(t, true, "goose", append([]string{"-dir", p.options.Paths[0], "clickhouse", "clickhouse://" + p.node.Addr() + "/" + p.database}, args...)...)
	}
	p.pending("001_create.sql", "2_ttl.sql", "10_note.sql").exits(Approved, "no host has goose's table goose_db_version")
	goose("up-to", "2")
	p.pending("10_note.sql").exits(Approved, "skipped 2 files", "goose_db_version", "001_create.sql to 2_ttl.sql")
	goose("up")
	p.pending().exits(Approved, "nothing is pending")
	goose("down")
	p.write("5_late.sql", up+safeStep)
	p.pending("5_late.sql", "10_note.sql")

	goose("-table", "other_versions", "status")
	p.live.HistoryTable = p.database + ".other_versions"
	p.pending("001_create.sql", "2_ttl.sql", "5_late.sql", "10_note.sql")

	// A file that is named is judged, whether or not it has run.
	p.live.HistoryTable, p.options.Paths = "", []string{filepath.Join(p.options.Paths[0], "2_ttl.sql")}
	p.pending("2_ttl.sql")
}

func TestHistoryOfTheRealGolangMigrate(t *testing.T) {
	p := modernPlanner(t).withFolder("0001_create.up.sql", createStep, "0001_create.down.sql", "DROP TABLE t", "0002_ttl.up.sql", riskyStep,
		"0002_ttl.down.sql", "SELECT 1", "0003_wrong.up.sql", "ALTER TABLE t DROP COLUMN nope")
	migrate := func(succeeds bool, args ...string) {
		runTool(t, succeeds, "migrate", append([]string{"-path", p.options.Paths[0], "-database", "clickhouse://" + p.node.Addr() + "?database=" + p.database}, args...)...)
	}
	migrate(true, "up", "2")
	p.pending("0003_wrong.up.sql").finds("schema-mismatch", rules.Error).exits(Refused, "skipped 2 files", "golang-migrate's")
	migrate(false, "up")
	p.pending("0003_wrong.up.sql").exits(Refused, "version 3 was left half done")
	migrate(true, "force", "2")
	migrate(true, "down", "1")
	p.pending("0002_ttl.up.sql", "0003_wrong.up.sql")
	migrate(true, "down", "1")
	p.pending("0001_create.up.sql", "0002_ttl.up.sql", "0003_wrong.up.sql")
}

const dbmateTable = `CREATE TABLE schema_migrations (version String, ts DateTime DEFAULT now(), applied UInt8 DEFAULT 1)
ENGINE = ReplacingMergeTree(ts) ORDER BY version;`

func TestHistoryOfDbmate(t *testing.T) {
	const up = "-- migrate:up\n"
	p := modernPlanner(t).withFolder("20260101000000_create.sql", up+createStep, "20260102000000_ttl.sql", up+riskyStep, "20260103000000_note.sql", up+safeStep)
	// golang-migrate's table has the same name.
	p.exec(createStep + "CREATE TABLE schema_migrations ENGINE = TinyLog AS SELECT 20260103000000 AS version, 0 AS dirty, 1 AS sequence")
	p.pending("20260101000000_create.sql", "20260102000000_ttl.sql", "20260103000000_note.sql")
	p.exec("DROP TABLE schema_migrations;" + dbmateTable + `SYSTEM STOP MERGES schema_migrations;
INSERT INTO schema_migrations (version) VALUES ('20260101000000'), ('20260102000000'), ('20260103000000');
INSERT INTO schema_migrations (version, applied) VALUES ('20260103000000', 0)`)
	p.pending("20260103000000_note.sql").exits(Approved, "skipped 2 files", "dbmate's")
}

func TestHistoryOfFlyway(t *testing.T) {
	p := modernPlanner(t).withFolder("V1__create.sql", createStep, "V1_1__ttl.sql", riskyStep, "V1.10__note.sql", safeStep, "V2__note.sql", safeStep,
		"U2__note.sql", "SELECT 1", "R__view.sql", "SELECT\r\n1\n")
	// The checksum is the CRC-32 of the file without its line ends.
	p.exec(createStep + `CREATE TABLE flyway_schema_history (installed_rank Int32, version Nullable(String), description String, type String,
  script String, checksum Nullable(Int32), installed_by String, installed_on DateTime, execution_time Int32, success Bool) ENGINE = MergeTree ORDER BY script;
INSERT INTO flyway_schema_history (installed_rank, version, type, script, checksum, success) VALUES
  (1, '1', 'BASELINE', '<< Flyway Baseline >>', NULL, true), (2, '1.1', 'SQL', 'V1_1__ttl.sql', 1, true),
  (3, NULL, 'SQL', 'R__view.sql', toInt32(CRC32('SELECT1')), true), (4, '1.10', 'SQL', 'V1.10__note.sql', 1, false)`)
	p.pending("V1.10__note.sql", "V2__note.sql").exits(Approved, "skipped 3 files", "version 1.10 was left half done")
	p.exec(`INSERT INTO flyway_schema_history (installed_rank, version, type, success) VALUES
  (5, '1.10', 'SQL', true), (6, '2', 'SQL', true), (7, '2', 'UNDO_SQL', true)`)
	p.write("R__view.sql", "SELECT 2")
	p.pending("V2__note.sql", "R__view.sql")
}

func TestHistoryOfLiquibase(t *testing.T) {
	const head = "--liquibase formatted sql\n"
	p := modernPlanner(t).withFolder(
		"1_create.sql", head+"--changeset dev:create\n"+createStep,
		"2_more.sql", head+"--changeset dev:ttl\n"+riskyStep+"--changeset dev:note\n"+safeStep+"--rollback SELECT 1;\n",
		"3_always.sql", head+"--changeset dev:again runAlways:true\n"+safeStep)
	p.exec(createStep + `CREATE TABLE DATABASECHANGELOG (ID String, AUTHOR String, FILENAME String, ORDEREXECUTED UInt64, EXECTYPE String) ENGINE = MergeTree ORDER BY ID;
INSERT INTO DATABASECHANGELOG VALUES ('create', 'dev', './1_create.sql', 1, 'MARK_RAN'), ('ttl', 'dev', 'classpath:2_more.sql', 2, 'EXECUTED'),
  ('note', 'dev', 'elsewhere.sql', 3, 'EXECUTED'), ('again', 'dev', '3_always.sql', 4, 'RERAN')`)
	p.pending("2_more.sql", "3_always.sql").exits(Approved, "skipped 1 file", "skipped 1 of the 2 statements")
}

func TestAChangesetInDoubtIsPending(t *testing.T) {
	const changelog = "--liquibase formatted sql\n--changeset dev:1\nSELECT 1;"
	p := modernPlanner(t).withFolder("v1/changelog.sql", changelog, "v2/changelog.sql", changelog)
	p.exec("CREATE TABLE DATABASECHANGELOG ENGINE = Memory AS SELECT '1' AS ID, 'dev' AS AUTHOR, 'changelog.sql' AS FILENAME, 'EXECUTED' AS EXECTYPE")
	p.pending("changelog.sql", "changelog.sql")
	p.exec("INSERT INTO DATABASECHANGELOG VALUES ('1', 'dev', 'v1/changelog.sql', 'EXECUTED')")
	if r := p.pending("changelog.sql"); !slices.Equal(r.Report.Pending, []string{filepath.Join(p.options.Paths[0], "v2", "changelog.sql")}) {
		t.Error(r)
	}
}

func TestAToolsOwnTablesAreNotMissing(t *testing.T) {
	p := modernPlanner(t).withFolder("1_move.sql", "--liquibase formatted sql\n--changeset dev:move\n"+
		"RENAME TABLE DATABASECHANGELOGLOCK TO old_lock; OPTIMIZE TABLE DATABASECHANGELOG;")
	p.plan("").finds("schema-mismatch", rules.Off)
}

func TestHistoryOnOtherHosts(t *testing.T) {
	c := chtest.NewModern(t, chtest.Options{Shards: 3})
	p := clusterPlanner(t, c).withFolder("1_create.up.sql", createStep, "2_ttl.up.sql", riskyStep, "3_note.up.sql", safeStep)
	p.exec(createStep)
	record := func(node *chtest.Node, versions ...int) {
		on := plannerOn(t, node, p.database)
		on.exec("CREATE TABLE IF NOT EXISTS schema_migrations (version Int64, dirty UInt8, sequence UInt64) ENGINE = Memory")
		for _, version := range versions {
			on.exec(fmt.Sprintf("INSERT INTO schema_migrations VALUES (%d, 0, %[1]d)", version))
		}
	}
	holder, other := c.Nodes[2], c.Nodes[1]
	record(holder, 1, 2)
	p.pending("3_note.up.sql").exits(Approved, "schema_migrations on "+holder.Addr())
	record(other)
	p.pending("3_note.up.sql").exits(Approved, "is empty on "+other.Addr())
	record(other, 1)
	p.fails("disagree", other.Addr()+" has version 1", holder.Addr()+" has version 2", "--baseline")

	settled := p
	settled.live.Baseline = "2_ttl.up.sql"
	settled.pending("3_note.up.sql").exits(Approved, "up to --baseline 2_ttl.up.sql")
	settled.live.Baseline = "2_tll.up.sql"
	settled.fails("is no file")

	record(other, 2)
	p.pending("3_note.up.sql").exits(Approved)
	holder.Stop(t)
	p.pending("3_note.up.sql").exits(Unchecked, "cannot look for golang-migrate's history on "+holder.Addr())
}

func TestPlanSkipsWhatTheJournalHas(t *testing.T) {
	p := modernPlanner(t).withFolder("1_create.sql", createStep+safeStep)
	p.live.Journal = filepath.Join(t.TempDir(), "journal.jsonl")
	p.pending("1_create.sql", "1_create.sql")
	if _, err := os.Stat(p.live.Journal); err == nil {
		t.Error("plan wrote a journal")
	}
	if result, err := Apply(t.Context(), &p.options, &p.live, &Execution{}); err != nil || result.Exit != Approved {
		t.Fatalf("apply: exit %d, %v", result.Exit, err)
	}
	p.write("2_ttl.sql", riskyStep)
	p.pending("2_ttl.sql").exits(Refused, "skipped 2 statements that the journal")
}

func TestAFolderThatNothingRecords(t *testing.T) {
	p := modernPlanner(t).withFolder("1_create.sql", createStep, "2_note.sql", safeStep)
	if r := p.pending("1_create.sql", "2_note.sql"); len(r.Report.Notices) > 0 {
		t.Error(r)
	}
	p.exec(createStep)
	p.pending("1_create.sql", "2_note.sql").exits(Refused, "code 57", "the server already has "+p.database+".t", "--baseline")
	p.live.Baseline = "1_create.sql"
	p.pending("2_note.sql")
}

func TestATableOfAnEarlierPendingFileIsEmpty(t *testing.T) {
	p := modernPlanner(t).withFolder("1_create.sql", createStep, "3_ttl.sql", riskyStep)
	p.plan("").exits(Approved).finds("ttl-materialize", rules.Off)
	p.write("2_fill.sql", "INSERT INTO t SELECT number, now() FROM numbers(10)")
	p.plan("").exits(Approved).finds("ttl-materialize", rules.Note, "the run has just made the table")
	p.exec("CREATE TABLE older ENGINE = MergeTree ORDER BY id AS SELECT number AS id FROM numbers(10)")
	p.write("2_fill.sql", "INSERT INTO t SELECT id, now() FROM older")
	p.plan("").exits(Refused).finds("ttl-materialize", rules.Error)
}

func TestAPendingFileThatIsExcludedStillCounts(t *testing.T) {
	const up = "-- migrate:up\n"
	p := modernPlanner(t).withFolder("1_create.sql", up+createStep, "2_note.sql", up+safeStep, ".ddlgate.yml", "exclude: [1_create.sql]")
	p.options.Configs = &config.Finder{}
	p.exec(dbmateTable)
	p.pending("2_note.sql").exits(Approved)
}

func TestAnotherServicesHistorySkipsNothing(t *testing.T) {
	const up = "-- +goose Up\n"
	theirs := modernPlanner(t)
	theirs.exec(createStep + "CREATE TABLE goose_db_version (version_id Int64, is_applied UInt8, tstamp DateTime) ENGINE = Memory; INSERT INTO goose_db_version VALUES (1, 1, now())")
	purge := up + "ALTER TABLE " + theirs.database + ".t DELETE WHERE dt > 0;"
	create := up + "CREATE TABLE IF NOT EXISTS " + theirs.database + ".t (id UInt64) ENGINE = Memory;"
	modernPlanner(t).withFolder("1_purge.sql", purge).pending("1_purge.sql").exits(Refused)
	modernPlanner(t).withFolder("1_create.sql", create).pending("1_create.sql")
	plannerOn(t, theirs.node, "default").withFolder("1_purge.sql", purge).pending("1_purge.sql")
	plannerOn(t, theirs.node, "default").withFolder("1_create.sql", create).pending()
}
