package rules

import (
	"fmt"
	"path/filepath"
	"slices"

	"ddlgate/parser"
)

var migrationHistory = &Rule{
	ID: "migration-history", Group: Correctness, Severity: Error,
	Summary: "Files that will not run as they stand: two with one version, or a merged one that was changed",
	Problem: `A migration tool knows a file by its version. Of two files with one version, it takes the second for applied, or refuses the
folder. goose and dbmate do not run a file that has no up mark. In a folder that no tool owns, two files may share a date.

With ` + "`--since`" + `, this warns of a merged file whose statements have changed or that is gone: where it has run, nothing runs it
again, so databases come to differ. It also warns of a new version below a merged one, which golang-migrate would skip.
Comments, layout and repeatable files may change. After a squash, name the squashed file with ` + "`--baseline`" + `.`,
	Bad:  "-- 007_city.sql\nALTER TABLE events ADD COLUMN city String;\n-- 007_zip.sql\nALTER TABLE events ADD COLUMN zip String;",
	Good: "-- 007_city.sql\nALTER TABLE events ADD COLUMN city String;\n-- 008_zip.sql\nALTER TABLE events ADD COLUMN zip String;",
	checkFolder: func(p *pass, folder *Folder) {
		checkVersions(p, folder)
		checkUpMarks(p, folder)
		checkMergedFiles(p, folder)
	},
}

func checkVersions(p *pass, folder *Folder) {
	first := make(map[string]*Migration, len(folder.Migrations))
	for i := range folder.Migrations {
		m := &folder.Migrations[i]
		other := first[m.Version]
		switch {
		case m.Version == "" || m.Change == Removed:
			continue
		case other == nil:
			first[m.Version] = m
			continue
		case !m.Judged:
			m, other = other, m
		}
		if m.Judged {
			message := "this file has the version of " + filepath.Base(other.File.Name)
			if m.Applied {
				message += fmt.Sprintf(", which %s has as applied, so one of the two will never run", folder.Tool)
			}
			p.reportFile(m.File, "", message, "give the one that has not run a new version, above all the others")
		}
	}
}

var upMarks = map[parser.Tool]string{parser.Goose: "-- +goose Up", parser.Dbmate: "-- migrate:up"}

func checkUpMarks(p *pass, folder *Folder) {
	mark, marked := upMarks[folder.Tool], 0
	for _, m := range folder.Migrations {
		if m.File.Tool == folder.Tool {
			marked++
		} else if m.File.Source != "" && m.Version != "" {
			marked--
		}
	}
	for _, m := range folder.Migrations {
		// A few marked files among plain ones do not make the folder the tool's.
		owned := mark != "" && (m.File.Tool == folder.Tool || marked >= 0)
		if owned && m.Judged && !m.Applied && !m.Unread && m.Version != "" && !m.File.HasUp {
			p.reportFile(m.File, "", fmt.Sprintf("this file has no up mark, so %s does not run it", folder.Tool), "begin it with the line: "+mark)
		}
	}
}

func checkMergedFiles(p *pass, folder *Folder) {
	const squash = "; if this is a squash, name the squashed file with --baseline"
	var merged *parser.File
	for _, m := range slices.Backward(folder.Migrations) {
		switch {
		case m.Version == "":
			continue
		case m.Change == Edited:
			p.reportFile(m.File, Warning, "the statements of this merged file have changed, and will not run where it is applied",
				"put them back, and make the change in a new file"+squash)
		case m.Change == Removed:
			p.reportFile(m.File, Warning, "this merged file is gone, so a new database will differ from those that have run it", "put it back"+squash)
		case m.Change == Added && merged != nil:
			p.reportFile(m.File, Warning, fmt.Sprintf("this new file comes before %s, which is merged, so it may be skipped or run out of order", filepath.Base(merged.Name)),
				"give it a version above all the others")
		}
		if merged == nil && (m.Change == Kept || m.Change == Edited) {
			merged = m.File
		}
	}
}
