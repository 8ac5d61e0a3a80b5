package reports

import (
	"fmt"
	"io"
	"strings"
	"time"

	"ddlgate/internal/amount"
	"ddlgate/internal/plain"
	"ddlgate/internal/secret"
)

// FileState says how far a file has been applied.
type FileState string

// The states of a file.
const (
	FileApplied FileState = "applied"
	FilePending FileState = "pending"
	FilePartial FileState = "partial" // a run has begun it, and not finished it
	FileEdited  FileState = "edited"  // it differs from what has run
	FileMissing FileState = "missing" // it has run, and is gone
)

// FileStatus is one line of a [Status].
type FileStatus struct {
	File  string    `json:"file"`
	State FileState `json:"state"`
	// AppliedAt is zero where it is not known.
	AppliedAt time.Time `json:"applied_at,omitzero"`
}

// Status is the state of each file of a history.
type Status struct {
	Files   []FileStatus `json:"files"`
	Notices []string     `json:"notices"`
	// Damage is in the tables that the files name.
	Damage []Damage `json:"damage,omitempty"`
}

// Write writes the status as JSON, or else as text.
func (s *Status) Write(w io.Writer, format Format) error {
	notices := secret.Without(secret.Known{}, append([]string{}, s.Notices...))
	if format == JSON {
		return encodeJSON(w, struct {
			Version int `json:"version"`
			Status
		}{jsonVersion, Status{s.Files, notices, s.Damage}})
	}
	out := newTextWriter(w, Options{})
	tally := map[FileState]int{}
	for _, f := range s.Files {
		at := ""
		if tally[f.State]++; !f.AppliedAt.IsZero() {
			at = f.AppliedAt.UTC().Format(time.DateTime + " UTC")
		}
		fmt.Fprintf(out, "%-7s  %-23s  %s\n", f.State, at, plain.Line(f.File))
	}
	out.damage(s.Damage)
	for _, notice := range notices {
		fmt.Fprintf(out, "note: %s\n", plain.Line(notice))
	}
	var counts []string
	for _, state := range []FileState{FileApplied, FilePending, FilePartial, FileEdited, FileMissing} {
		if tally[state] > 0 || state == FilePending {
			counts = append(counts, fmt.Sprintf("%d %s", tally[state], state))
		}
	}
	fmt.Fprintf(out, "%s: %s%s\n", amount.Of(len(s.Files), "file"), strings.Join(counts, ", "), damagedTables(s.Damage))
	return out.Flush()
}
