package pending

import (
	"cmp"
	"hash/crc32"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"ddlgate/internal/input"

	"ddlgate/internal/cluster"
	"ddlgate/internal/lazy"
	"ddlgate/parser"
)

// tool is a migration tool that records in a table what it has applied.
type tool struct {
	name  parser.Tool
	table cluster.HistoryTable
	// read gives the state that the table's rows record.
	read func([]cluster.Row) record
}

// record is what one copy of a history table says.
type record struct {
	// applied holds versions, Flyway's repeatable files with their checksums, or Liquibase's changesets.
	applied map[string]bool
	// upTo is a version that counts as applied, with all before it.
	upTo string
	// failed is a version that was left half done.
	failed string
	// at says when a version was last applied or rolled back, where the table has that.
	at map[string]time.Time
	// sequence is that of golang-migrate's last row.
	sequence uint64
}

var tools = []*tool{{
	name: parser.Goose, read: readGoose,
	table: cluster.HistoryTable{
		Name: "goose_db_version", Needs: []string{"version_id", "is_applied", "tstamp"},
		Columns: "toString(version_id) AS _version, is_applied AS _applied, toUnixTimestamp(toDateTime(tstamp)) AS _order",
	},
}, {
	name: parser.Dbmate, read: readGoose,
	table: cluster.HistoryTable{
		Name: "schema_migrations", Needs: []string{"version", "applied", "ts"},
		Columns: "version AS _version, applied AS _applied, toUnixTimestamp(toDateTime(ts)) AS _order",
	},
}, {
	name: parser.Liquibase, read: readLiquibase,
	table: cluster.HistoryTable{
		Name: "DATABASECHANGELOG", Needs: []string{"ID", "AUTHOR", "FILENAME", "EXECTYPE"}, Columns: "ID, AUTHOR, FILENAME, EXECTYPE",
	},
}, {
	name: parser.GolangMigrate, read: readMigrate,
	table: cluster.HistoryTable{
		Name: "schema_migrations", Needs: []string{"version", "dirty", "sequence"}, Columns: "version, dirty, sequence",
	},
}, {
	name: parser.Flyway, read: readFlyway,
	table: cluster.HistoryTable{
		Name: "flyway_schema_history", Needs: []string{"installed_rank", "version", "type", "script", "checksum", "success"},
		Columns: "installed_rank, version, type, script, checksum, success",
	},
}}

// versionOf writes a version as parser.FileName does.
func versionOf(text string) string {
	version := parser.ParseFileName("V" + text + "__.sql").Version
	for strings.HasSuffix(version, ".0") {
		version = strings.TrimSuffix(version, ".0")
	}
	return version
}

func fileVersion(file *input.File) string { return versionOf(parser.ParseFileName(file.Path).Version) }

func compareVersions(a, b string) int { return parser.CompareFiles("V"+a+"__.sql", "V"+b+"__.sql") }

// readGoose also serves dbmate. The last row of a version counts; within one second, a rollback is the later.
func readGoose(rows []cluster.Row) record {
	slices.SortStableFunc(rows, func(a, b cluster.Row) int {
		return cmp.Or(cmp.Compare(a.Int("_order"), b.Int("_order")), cmp.Compare(b.Int("_applied"), a.Int("_applied")))
	})
	r := record{applied: map[string]bool{}, at: map[string]time.Time{}}
	for _, row := range rows {
		version := versionOf(row.String("_version"))
		r.set(version, row.Bool("_applied"))
		r.at[version] = row.Time("_order")
	}
	// goose starts its table with this, wherever it connects first.
	r.set("0", false)
	return r
}

func (r *record) set(key string, applied bool) {
	if delete(r.applied, key); applied {
		r.applied[key] = true
	}
}

// readMigrate takes the last row, which holds the one version that golang-migrate keeps.
func readMigrate(rows []cluster.Row) (r record) {
	if len(rows) == 0 {
		return r
	}
	last := slices.MaxFunc(rows, func(a, b cluster.Row) int { return cmp.Compare(a.Uint("sequence"), b.Uint("sequence")) })
	r.sequence, r.at = last.Uint("sequence"), map[string]time.Time{}
	for _, row := range rows {
		// The sequence is a time in nanoseconds.
		if at := time.Unix(0, row.Int("sequence")).UTC(); !row.Bool("dirty") && at.After(r.at[row.String("version")]) {
			r.at[row.String("version")] = at
		}
	}
	if last.Int("version") >= 0 {
		r.upTo = last.String("version")
	}
	if last.Bool("dirty") {
		r.failed = r.upTo
	}
	return r
}

func readFlyway(rows []cluster.Row) record {
	slices.SortStableFunc(rows, func(a, b cluster.Row) int { return cmp.Compare(a.Int("installed_rank"), b.Int("installed_rank")) })
	r := record{applied: map[string]bool{}}
	checksums := map[string]string{}
	for _, row := range rows {
		version, kind, ok := versionOf(row.String("version")), row.String("type"), row.Bool("success")
		switch {
		case kind == "SCHEMA":
		case version == "" && ok:
			checksums[path.Base(row.String("script"))] = row.String("checksum")
		case !ok:
			r.failed = version
		case strings.HasSuffix(kind, "BASELINE"):
			r.upTo = version
		default:
			r.set(version, kind != "DELETE" && !strings.HasPrefix(kind, "UNDO"))
			if version == r.failed {
				r.failed = ""
			}
		}
	}
	for script, checksum := range checksums {
		r.applied[script+" "+checksum] = true
	}
	return r
}

// flywayChecksum is a CRC-32 of the lines, without their ends and without a byte order mark.
func flywayChecksum(source string) string {
	text := strings.NewReplacer("\r", "", "\n", "").Replace(strings.TrimPrefix(source, "\uFEFF"))
	return strconv.Itoa(int(int32(crc32.ChecksumIEEE([]byte(text)))))
}

func readLiquibase(rows []cluster.Row) record {
	r := record{applied: map[string]bool{}}
	for _, row := range rows {
		if kind := row.String("EXECTYPE"); kind != "FAILED" && kind != "SKIPPED" {
			r.applied[changelogPath(row.String("FILENAME"))+" "+row.String("AUTHOR")+":"+row.String("ID")] = true
		}
	}
	return r
}

// hasFile reports whether a tool that tracks whole files has applied this one.
func (r record) hasFile(in *input.File) bool {
	name, version := parser.ParseFileName(in.Path), fileVersion(in)
	switch {
	case name.Repeatable:
		return r.applied[filepath.Base(in.Path)+" "+flywayChecksum(in.Parsed.Source)]
	case version == "", version == r.failed:
		return false
	}
	return r.applied[version] || r.upTo != "" && compareVersions(version, r.upTo) <= 0
}

var (
	logicalPath = lazy.Regexp(`(?i)^--\s*liquibase\s+formatted.*\slogicalFilePath:"?([^\s"]+)`)
	rerun       = lazy.Regexp(`(?i)^--\s*changeset\s+"?([^":]+)"?:\s*"?([^\s"]+).*\s(?:runAlways|runOnChange):true`)
)

// remarksLike returns the matches of a form among a file's comments.
func remarksLike(file *parser.File, form *regexp.Regexp) (all [][]string) {
	for _, r := range file.Remarks {
		if m := form.FindStringSubmatch(r.Text); m != nil {
			all = append(all, m)
		}
	}
	return all
}

func changelogPath(name string) string {
	return strings.TrimPrefix(path.Clean(strings.ReplaceAll(strings.TrimPrefix(name, "classpath:"), `\`, "/")), "/")
}

// changelogNames returns what Liquibase may call each of its files: the logical path, or else the path from any folder above it.
// A name that fits two files of the run is left out, since a changeset is rather judged again than skipped in doubt.
func changelogNames(folders []*input.Folder) map[*input.File][]string {
	names, fits := map[*input.File][]string{}, map[string]int{}
	for _, folder := range folders {
		for _, file := range folder.Files {
			if file.Parsed.Tool != parser.Liquibase {
				continue
			}
			if m := remarksLike(file.Parsed, logicalPath()); m != nil {
				names[file] = []string{changelogPath(m[0][1])}
				continue
			}
			absolute, _ := filepath.Abs(file.Path)
			for name := changelogPath(absolute); name != ""; _, name, _ = strings.Cut(name, "/") {
				names[file] = append(names[file], name)
				fits[name]++
			}
		}
	}
	for file := range names {
		names[file] = slices.DeleteFunc(names[file], func(name string) bool { return fits[name] > 1 })
	}
	return names
}

// changesets returns the statements of a Liquibase file whose changesets have run, and will not run again.
func (r record) changesets(in *input.File, names []string) (applied []*parser.Statement) {
	if len(names) == 0 {
		return nil
	}
	again := map[string]bool{}
	for _, m := range remarksLike(in.Parsed, rerun()) {
		again[m[1]+":"+m[2]] = true
	}
	for _, st := range in.Parsed.Statements {
		if slices.ContainsFunc(names, func(name string) bool { return r.applied[name+" "+st.Changeset] }) && !again[st.Changeset] {
			applied = append(applied, st)
		}
	}
	return applied
}

// IsToolTable reports whether a migration tool keeps its history, or its lock, under this name.
func IsToolTable(table string) bool {
	return slices.ContainsFunc(tools, func(t *tool) bool { return strings.TrimSuffix(table, "LOCK") == t.table.Name })
}
