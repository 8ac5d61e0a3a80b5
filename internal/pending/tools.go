package pending

import (
	"cmp"
	"hash/crc32"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"ddlgate/internal/input"

	"ddlgate/internal/cluster"
	"ddlgate/internal/lazy"
	"ddlgate/parser"
)

// tool is a migration tool that records in a table what it has applied.
type tool struct {
	name  string
	table cluster.HistoryTable
	// owns tells the tool's files by their name or their marks.
	owns func(*input.File) bool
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
}

func marked(pattern string) func(*input.File) bool {
	mark := lazy.Regexp(`(?im)^\s*--\s*` + pattern)
	return func(in *input.File) bool { return mark().MatchString(in.Parsed.Source) }
}

func named(pattern string) func(*input.File) bool {
	name := lazy.Regexp(pattern)
	return func(in *input.File) bool { return name().MatchString(filepath.Base(in.Path)) }
}

// tools are in the order in which a folder is tried: marks say more than names.
var tools = []*tool{{
	name: "goose", owns: marked(`\+goose\s+up`), read: readGoose,
	table: cluster.HistoryTable{
		Name: "goose_db_version", Needs: []string{"version_id", "is_applied", "tstamp"},
		Columns: "toString(version_id) AS _version, is_applied AS _applied, toUnixTimestamp(toDateTime(tstamp)) AS _order",
	},
}, {
	name: "dbmate", owns: marked(`migrate:up`), read: readGoose,
	table: cluster.HistoryTable{
		Name: "schema_migrations", Needs: []string{"version", "applied", "ts"},
		Columns: "version AS _version, applied AS _applied, toUnixTimestamp(toDateTime(ts)) AS _order",
	},
}, {
	name: "Liquibase", owns: marked(`liquibase\s+formatted`), read: readLiquibase,
	table: cluster.HistoryTable{
		Name: "DATABASECHANGELOG", Needs: []string{"ID", "AUTHOR", "FILENAME", "EXECTYPE"}, Columns: "ID, AUTHOR, FILENAME, EXECTYPE",
	},
}, {
	name: "golang-migrate", owns: named(`^\d+_.*\.up\.sql$`), read: readMigrate,
	table: cluster.HistoryTable{
		Name: "schema_migrations", Needs: []string{"version", "dirty", "sequence"}, Columns: "version, dirty, sequence",
	},
}, {
	name: "Flyway", owns: named(`^(V\d[\d._]*|R)__`), read: readFlyway,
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

func compareVersions(a, b string) int { return parser.CompareFiles("V"+a+"__.sql", "V"+b+"__.sql") }

// readGoose also serves dbmate. The last row of a version counts; within one second, a rollback is the later.
func readGoose(rows []cluster.Row) record {
	slices.SortStableFunc(rows, func(a, b cluster.Row) int {
		return cmp.Or(cmp.Compare(a.Int("_order"), b.Int("_order")), cmp.Compare(b.Int("_applied"), a.Int("_applied")))
	})
	r := record{applied: map[string]bool{}}
	for _, row := range rows {
		r.set(versionOf(row.String("_version")), row.Bool("_applied"))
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
			file := path.Base(strings.ReplaceAll(strings.TrimPrefix(row.String("FILENAME"), "classpath:"), `\`, "/"))
			r.applied[file+" "+row.String("AUTHOR")+":"+row.String("ID")] = true
		}
	}
	return r
}

// hasFile reports whether a tool that tracks whole files has applied this one.
func (r record) hasFile(in *input.File) bool {
	name := parser.ParseFileName(in.Path)
	version := versionOf(name.Version)
	switch {
	case name.Repeatable:
		return r.applied[filepath.Base(in.Path)+" "+flywayChecksum(in.Parsed.Source)]
	case version == "", version == r.failed:
		return false
	}
	return r.applied[version] || r.upTo != "" && compareVersions(version, r.upTo) <= 0
}

var (
	logicalPath = lazy.Regexp(`(?im)^\s*--\s*liquibase\s+formatted.*\slogicalFilePath:"?([^\s"]+)`)
	rerun       = lazy.Regexp(`(?im)^\s*--\s*changeset\s+"?([^":]+)"?:\s*"?([^\s"]+).*\s(?:runAlways|runOnChange):true`)
)

// changesets returns the statements of a Liquibase file whose changesets have run, and will not run again.
func (r record) changesets(in *input.File) (applied []*parser.Statement) {
	file := filepath.Base(in.Path)
	if m := logicalPath().FindStringSubmatch(in.Parsed.Source); m != nil {
		file = path.Base(m[1])
	}
	again := map[string]bool{}
	for _, m := range rerun().FindAllStringSubmatch(in.Parsed.Source, -1) {
		again[m[1]+":"+m[2]] = true
	}
	for _, st := range in.Parsed.Statements {
		if st.Changeset != "" && r.applied[file+" "+st.Changeset] && !again[st.Changeset] {
			applied = append(applied, st)
		}
	}
	return applied
}
