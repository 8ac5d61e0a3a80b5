package rules

var unparsed = &Rule{
	ID: "unparsed", Group: Correctness, Severity: Error,
	Summary: "A statement that cannot be classified",
	Problem: `What cannot be read cannot be checked, so it is never approved. The finding points at the fault, and the rest
of the file is still checked.`,
	Given: eventsTable,
	Bad:   "ALTER TABLE events ADD COLUMN city String\nALTER TABLE events ADD COLUMN zip String;",
	Good:  "ALTER TABLE events ADD COLUMN city String;\nALTER TABLE events ADD COLUMN zip String;",
	check: func(p *pass) {
		if fault := p.Statement.Fault; fault != nil {
			p.report(Finding{Span: fault.Span, Message: fault.Message, Advice: []Advice{{
				Text: "mend the statement; if the server does accept it, put `-- ddlgate:ignore unparsed REASON` above it",
			}}})
		}
	},
}
