package estimator

import "ddlgate/parser"

// Refusal is a server's error.
type Refusal struct {
	Code    int
	Message string
	// Word is the name in the statement that it is about, where that is known.
	Word string
}

// Rehearsal is what became of a statement on a scratch server.
type Rehearsal struct {
	// Skipped says why it was not rehearsed. Nothing below is set then.
	Skipped string
	// Refusal is nil if the server took it.
	Refusal *Refusal
	// Uncertain says that the refusal is for want of something that may have been made outside the history.
	Uncertain bool
	// Views are those that fail at the end of the run and did not before, where this is the last statement to touch them.
	Views []BrokenView
}

// BrokenView is a materialized view that failed the insert of a made-up row.
type BrokenView struct {
	Name parser.Name
	Refusal
	// Nulls says that it took a row without NULLs. ByValue says that other values than the made-up ones may pass.
	Nulls, ByValue bool
}
