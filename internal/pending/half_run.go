package pending

import (
	"slices"

	"ddlgate/internal/journal"
	"ddlgate/parser"
)

// To remove a statement that has run in part would hide that, and a copy of it elsewhere would change rows twice.

const settleHalfRun = "Put it back, and `ddlgate apply` says what is left to do. Or give it up with `ddlgate apply --resolve abandon`, " +
	"which undoes nothing: a new statement must leave out the rows, partitions or hosts that this one has changed"

// byStatement groups a file's attempts. A statement's own comes first, and those of its steps and hosts follow.
func byStatement(attempts []journal.Attempt) (groups [][]journal.Attempt) {
	for _, a := range attempts {
		if len(groups) == 0 || groups[len(groups)-1][0].Statement != a.Statement {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], a)
	}
	return groups
}

func finished(records []journal.Attempt) bool {
	return records[0].Step == "" && records[0].State == journal.Done
}

// halfRun reports whether the records of an unfinished statement show that it has changed something, or may be at it.
func halfRun(records []journal.Attempt) bool {
	return slices.ContainsFunc(records, func(a journal.Attempt) bool { return a.State.Binding() || a.HalfRun() })
}

// Abandon records the operator's word on the statements that Options.Abandon gives up.
func (w *Work) Abandon() error {
	var attempts []journal.Attempt
	for _, records := range w.abandoned {
		w.Notice("the statement that stood at %s:%d was given up by --resolve abandon; what it has changed stays so", records[0].File, records[0].Line)
		if table := records[0].Unaltered; table.Table != "" {
			w.Notice("some parts of %s.%s may be as they were before it, though the definition has changed", table.Database, table.Table)
		}
		for _, a := range records {
			attempts = append(attempts, journal.Attempt{Key: a.Key, State: journal.NotRun, Digest: a.Digest, Line: a.Line, Resolved: true})
		}
	}
	if attempts == nil {
		return nil
	}
	return w.Journal.Record(attempts...)
}

// AbandonedTables returns those whose definition was changed by a statement that Abandon gives up.
func (w *Work) AbandonedTables() (tables []parser.Name) {
	for _, records := range w.abandoned {
		if table := records[0].Unaltered; table.Table != "" {
			tables = append(tables, parser.Name{Database: table.Database, Table: table.Table})
		}
	}
	return tables
}

// Abandoned reports whether Abandon has given anything up.
func (w *Work) Abandoned() bool { return w.abandoned != nil }

// Shifted reports whether the file has gained, lost or reordered statements since an attempt at another text in this place.
func (s *Statement) Shifted(a journal.Attempt) bool {
	return a.Of != 0 && a.Of != len(s.siblings) || slices.ContainsFunc(s.siblings, func(other *Statement) bool { return other.matches(a) })
}

// Among returns the statement's place among those of its file that the journal records.
func (s *Statement) Among() journal.Among {
	among := journal.Among{Of: len(s.siblings)}
	if s.Key.Statement < len(s.siblings) {
		among.Next = s.siblings[s.Key.Statement].Digest
	}
	return among
}
