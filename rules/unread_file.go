package rules

var unreadFile = &Rule{
	ID: "unread-file", Group: Correctness, Severity: Warning,
	Summary: "A numbered migration that is no SQL file",
	Problem: `A migration in Go, Python, Ruby or XML, or a template, cannot be checked, and later files are judged without what it does.
It is an error where the file is pending in ` + "`plan` or `apply`" + `, which would approve the run, or make it, without that file.
Notes, checksums and data files are quiet.`,
	Bad:  "-- 001_events.sql\n-- 002_backfill.go",
	Good: "-- 001_events.sql\n-- 002_backfill.sql",
	checkFolder: func(p *pass, folder *Folder) {
		for _, m := range folder.Migrations {
			switch {
			case !m.Unread || !m.Judged || m.Applied:
			case p.config.Live:
				p.reportFile(m.File, Error, "this migration is pending, but is no SQL file, so ddlgate can neither check nor run it",
					"run it with its own tool first, or say that it has run with --baseline; if it is no migration, list it under exclude in .ddlgate.yml")
			default:
				p.reportFile(m.File, "", "this migration is no SQL file, so it was not checked",
					"write or render it as SQL; if it is no migration, or is checked in another way, list it under exclude in .ddlgate.yml")
			}
		}
	},
}
