package rules

import (
	"slices"

	"ddlgate/estimator"
	"ddlgate/parser"
)

// Folder is a history of migrations, as the rules on files see it.
type Folder struct {
	// Tool is the one that the files belong to, if any.
	Tool parser.Tool
	// Migrations are the forward ones, in the order in which they run.
	Migrations []Migration
}

// Migration is one file of a [Folder].
type Migration struct {
	// File has only a name where it was not read.
	File *parser.File
	// Version is equal for two files that claim one place in the history. It may be empty.
	Version string
	// Judged says that the file is reported on. Applied says that a tool's table has its version.
	Judged, Applied bool
	// Unread marks a migration that is no SQL.
	Unread bool
	Change Change
}

// Change says how a file differs from the revision that it is compared with.
type Change uint8

// The changes. The zero value is that of a file that was not compared.
const (
	Kept    Change = iota + 1 // its statements are the same
	Edited                    // they are not
	Added                     // the revision did not have it
	Removed                   // only the revision has it
)

// CheckFolder judges a folder's files as files: by their names, their marks and their past.
func CheckFolder(folder *Folder, config Config) []Finding {
	p := &pass{run: &run{config: config}}
	for _, p.rule = range folderRules {
		if p.enabled(p.rule) {
			p.rule.checkFolder(p, folder)
		}
	}
	return slices.DeleteFunc(p.findings, func(f Finding) bool {
		return slices.ContainsFunc(f.File.Comments, func(comment parser.Comment) bool {
			i := readIgnore(&estimator.Script{File: f.File}, comment)
			return i.valid() && i.directive == "ignore-file" && slices.Contains(i.rules, f.Rule)
		})
	})
}

// reportFile adds a finding on a file as a whole. Only an ignore-file comment covers it.
func (p *pass) reportFile(file *parser.File, severity Severity, message, advice string) {
	p.script = &estimator.Script{File: file}
	p.report(Finding{Severity: severity, Message: message, Advice: []Advice{{Text: advice}}})
}
