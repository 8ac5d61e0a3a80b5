// Package journal records what apply has submitted, so that nothing is submitted twice.
//
// It is a list of records that is only ever appended to, in a table of the cluster or in a file. docs/journal.md has the format.
package journal

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"ddlgate/internal/secret"
)

const version = 2

// ErrOtherCluster matches the error of a journal that knows none of the cluster's servers.
var ErrOtherCluster = errors.New("belongs to another cluster")

// store keeps the records, and keeps other runs from adding to them.
type store interface {
	// append returns once urgent records, and all before them, are safe. Others may follow a moment later.
	append(records []record, urgent bool) error
	sendWithin() time.Duration
	close() error
}

// Journal is the state of every statement that has a record. The zero value
// keeps its records in memory only. It is not safe for concurrent use.
type Journal struct {
	// Name is the file's path or the table's name. It is empty for a journal in memory.
	Name string

	files     map[string]map[Key]Attempt
	baselined map[string]bool
	// cluster holds the ids of every run, so that servers may be replaced a few at a time.
	cluster map[string]bool
	address string
	// version is that of the last run. hasVersion1 says that any had version 1.
	version     int
	hasVersion1 bool

	// inTable, scope and imported are a table's. takenOver has a file's records that are yet to be written there.
	inTable   bool
	scope     Scope
	imported  []string
	takenOver []record

	// store is nil where the journal is only read.
	store store
	// run is written before this run's first record, so that a refused run leaves no trace.
	run *Run
	// broken is the first failure to write. Nothing may follow a record that may be torn.
	broken error
}

func newJournal(name string, records []record) *Journal {
	j := &Journal{Name: name}
	for _, r := range records {
		j.absorb(r)
	}
	return j
}

// Lasts reports whether a later run will see what is recorded.
func (j *Journal) Lasts() bool { return j.store != nil }

// InTable reports whether the journal is in the cluster.
func (j *Journal) InTable() bool { return j.inTable }

// SendWithin is how soon after its record a statement must reach the server, since another run may take over later. 0 is no limit.
func (j *Journal) SendWithin() time.Duration {
	if j.store == nil {
		return 0
	}
	return j.store.sendWithin()
}

// Close writes what is left, and lets other runs in. A later run makes up for records that it cannot write.
func (j *Journal) Close() {
	if j.store != nil {
		_ = j.store.close()
		j.store = nil
	}
}

func (r record) valid() bool {
	switch r.Type {
	case typeRun:
		return r.Run != nil
	case typeStatement:
		if r.Attempt == nil || r.Statement < 1 || !slices.Contains(states, r.State) {
			return false
		}
		return r.State != Queued && r.State != Stuck || (r.Position != nil || r.Positions != nil) && len(r.Entries) > 0
	case typeBaseline, typeForget:
		return r.Attempt != nil
	}
	return r.Type != ""
}

// absorb passes over a type that it does not know. One that matters comes with a new version.
func (j *Journal) absorb(r record) {
	if j.files == nil {
		j.files, j.baselined, j.cluster = map[string]map[Key]Attempt{}, map[string]bool{}, map[string]bool{}
	}
	switch r.Type {
	case typeRun:
		j.address, j.version, j.hasVersion1 = r.Address, r.Format, j.hasVersion1 || r.Format == 1
		for _, id := range r.Cluster {
			j.cluster[id] = true
		}
	case typeStatement:
		if j.files[r.File] == nil {
			j.files[r.File] = map[Key]Attempt{}
		}
		r.Attempt.At, r.Version = r.At, j.version
		j.files[r.File][r.Key] = *r.Attempt
	case typeBaseline:
		j.baselined[r.File] = true
	case typeForget:
		delete(j.files, r.File)
	}
}

// Bind ties the journal to the cluster of this run, and refuses another's. Call it before the first record.
func (j *Journal) Bind(run Run) error {
	if len(j.cluster) > 0 && !slices.ContainsFunc(run.Cluster, func(id string) bool { return j.cluster[id] }) {
		cure := "give each cluster its own --journal, and a rebuilt cluster a new one"
		if j.inTable {
			cure = "clusters that share a Keeper need a --journal-table each; if this one was restored on new servers, use a new --project with --baseline"
		}
		return fmt.Errorf("the journal %s %w: it was last used at %s, and knows none of the servers at %s; %s", j.Name, ErrOtherCluster, j.address, run.Address, cure)
	}
	j.run = &run
	return nil
}

func (j *Journal) write(urgent bool, records ...record) error {
	if j.run != nil {
		records = slices.Insert(records, 0, record{Type: typeRun, Format: version, Run: j.run})
	}
	for i := range records {
		records[i].At = time.Now().UTC().Truncate(time.Millisecond)
	}
	if j.store != nil && j.broken == nil {
		j.broken = j.store.append(append(j.takenOver, records...), urgent)
	}
	if j.broken != nil {
		return fmt.Errorf("cannot write the journal %s: %w", j.Name, j.broken)
	}
	j.run, j.takenOver = nil, nil
	for _, r := range records {
		j.absorb(r)
	}
	return nil
}

// Record replaces what is known of statements. Their progress need not be safe at once: the servers can show that again.
func (j *Journal) Record(attempts ...Attempt) error {
	var records []record
	urgent := false
	for _, a := range attempts {
		records = append(records, record{Type: typeStatement, Attempt: &a})
		urgent = urgent || a.Resolved || !slices.Contains([]State{Queued, Ran, Done, Split, ByHost}, a.State)
	}
	return j.write(urgent, records...)
}

// Baseline records that files count as applied.
func (j *Journal) Baseline(files ...string) error {
	var records []record
	for _, file := range files {
		if !j.baselined[file] {
			records = append(records, record{Type: typeBaseline, Attempt: &Attempt{Key: Key{File: file}}})
		}
	}
	if records == nil {
		return nil
	}
	return j.write(true, records...)
}

// Forget lets a file's statements run again.
func (j *Journal) Forget(file string) error {
	return j.write(true, record{Type: typeForget, Attempt: &Attempt{Key: Key{File: file}}})
}

// Forced records why a statement went past the queue's verdict.
func (j *Journal) Forced(key Key, reason string) error {
	return j.write(false, record{Type: typeForced, Reason: secret.Hide(reason), Attempt: &Attempt{Key: key}})
}

// Attempt returns what is known of a statement: where that is nothing, its key alone.
func (j *Journal) Attempt(key Key) Attempt {
	a := j.files[key.File][key]
	a.Key = key
	return a
}

// Attempts returns those of a file, in the order of its statements.
func (j *Journal) Attempts(file string) []Attempt {
	return slices.SortedFunc(maps.Values(j.files[file]), func(a, b Attempt) int {
		return cmp.Or(a.Statement-b.Statement, cmp.Compare(a.Step, b.Step))
	})
}

// Baselined reports whether a file counts as applied.
func (j *Journal) Baselined(file string) bool { return j.baselined[file] }

// Knows reports whether there is any record of a file.
func (j *Journal) Knows(file string) bool { return j.baselined[file] || j.files[file] != nil }

// Files returns those that the journal knows, sorted.
func (j *Journal) Files() []string {
	files := slices.AppendSeq(slices.Collect(maps.Keys(j.files)), maps.Keys(j.baselined))
	slices.Sort(files)
	return slices.Compact(files)
}

// HasVersion1 reports whether any record may have a digest of version 1.
func (j *Journal) HasVersion1() bool { return j.hasVersion1 }
