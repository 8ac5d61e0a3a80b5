package journal

import (
	"crypto/sha256"
	"fmt"
	"slices"
)

// TakeOver adds to a table's journal what a file has and the table lacks, and leaves the file as it is.
// The records stay in memory until Commit. It reports false for a file that is missing or was taken over before.
// Call it after Bind, which tells whether the file is this cluster's.
func (j *Journal) TakeOver(path string) (bool, error) {
	records, _, err := readFile(path)
	mark := fmt.Sprintf("%s %.16x", j.scope[KindKey], sha256.Sum256(encode(records)))
	if err != nil || len(records) == 0 || slices.Contains(j.imported, mark) {
		return false, err
	}
	if err := newJournal(path, records).Bind(*j.run); err != nil {
		return false, err
	}
	// What the table has of a statement is the later word, unless that leaves it free to run again.
	records = slices.DeleteFunc(records, func(r record) bool {
		if r.Type == typeRun {
			return false
		}
		state := j.Attempt(r.Key).State
		return r.Type == typeForget && j.Knows(r.File) || r.Type == typeStatement && state != "" && (state.Binding() || !r.State.Binding())
	})
	records[0].Imported = mark
	for _, r := range records {
		j.absorb(r)
	}
	j.takenOver = records
	return true, nil
}

// Commit writes what TakeOver has read, once the folders are known to agree with it.
func (j *Journal) Commit() error {
	if j.takenOver == nil || j.store == nil {
		return nil
	}
	return j.write(true)
}
