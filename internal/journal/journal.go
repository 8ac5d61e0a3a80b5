// Package journal records what apply has submitted, so that a rerun submits nothing twice.
//
// The file is JSON lines, and is only ever appended to. docs/apply.md has its format.
package journal

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"
)

// DefaultPath is where the journal is kept unless --journal says otherwise.
const DefaultPath = ".ddlgate/journal.jsonl"

const version = 1

// Journal is the state of every statement that has a record. The zero value
// keeps its records in memory only. It is not safe for concurrent use.
type Journal struct {
	// Path is empty for a journal in memory.
	Path string

	files     map[string]map[Key]Attempt
	baselined map[string]bool
	// cluster holds the ids of every run, so that servers may be replaced a few at a time.
	cluster   map[string]bool
	address   string
	lastLocal Attempt

	lock *flock.Flock
	file *os.File
	// run is written before this run's first record, so that a refused run leaves no trace.
	run *Run
	// torn says that the file ends in an unreadable line, and unended that it ends without a line feed.
	torn, unended bool
	// broken is the first failure to write. Nothing may follow a line that may be torn.
	broken error
}

// Read reads a journal without locking it. One that does not exist is empty.
// What is then recorded stays in memory.
func Read(path string) (*Journal, error) {
	j := &Journal{Path: path}
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot read the journal: %w", err)
	}
	if err := j.load(data); err != nil {
		return nil, fmt.Errorf("cannot read the journal %s: %w", path, err)
	}
	return j, nil
}

// Open locks a journal for this run, and reads it.
func Open(path string) (*Journal, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, fmt.Errorf("cannot make the journal's folder: %w; choose another place with --journal", err)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return nil, fmt.Errorf("cannot open the journal: %w; choose another place with --journal", err)
	}
	lock, err := lockFor(file)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	j, err := Read(path)
	if err != nil {
		return nil, errors.Join(err, lock.Unlock(), file.Close())
	}
	j.lock, j.file = lock, file
	return j, nil
}

// lockFor locks a file beside the journal: on Windows a lock on the journal itself would keep plan from reading it.
func lockFor(file *os.File) (*flock.Flock, error) {
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, fmt.Errorf("the journal %s is not an ordinary file", file.Name())
	}
	path, err := filepath.EvalSymlinks(file.Name())
	if err != nil {
		return nil, fmt.Errorf("cannot lock the journal: %w", err)
	}
	lock := flock.New(path+".lock", flock.SetPermissions(0o644))
	switch locked, err := lock.TryLock(); {
	case err != nil:
		return nil, fmt.Errorf("cannot lock the journal: %w", err)
	case !locked:
		return nil, fmt.Errorf("another apply is using the journal %s; wait until it ends, then run this again", file.Name())
	}
	return lock, nil
}

// Close releases the journal. Every record is on disk already.
func (j *Journal) Close() {
	if j.file != nil {
		_ = j.file.Close()
		_ = j.lock.Unlock()
	}
}

func (j *Journal) load(data []byte) error {
	number, firstBad := 0, 0
	for line := range bytes.Lines(data) {
		number++
		var r record
		switch err := json.Unmarshal(line, &r); {
		case len(bytes.TrimSpace(line)) == 0:
		case err != nil && mayBeTorn(line):
			firstBad = cmp.Or(firstBad, number)
		case r.Version > version:
			return fmt.Errorf("it has version %d, and this ddlgate reads version %d; upgrade ddlgate", r.Version, version)
		case j.cluster == nil && (r.Type != typeRun || r.Version < 1):
			return errors.New("it is not a journal of ddlgate")
		case err != nil, firstBad > 0 && !r.AfterTorn, !r.valid():
			return fmt.Errorf("line %d is damaged; restore the file, or move it away and use --baseline", cmp.Or(firstBad, number))
		default:
			firstBad = 0
			j.absorb(r)
		}
	}
	j.torn, j.unended = firstBad > 0, len(data) > 0 && data[len(data)-1] != '\n'
	return nil
}

// mayBeTorn accepts the start of a record, and the zeros that a power cut leaves.
func mayBeTorn(line []byte) bool {
	start := []byte(`{"type":"`)
	line = bytes.TrimRight(line, "\x00\r\n")
	return !json.Valid(line) && (bytes.HasPrefix(line, start) || bytes.HasPrefix(start, line) || line[0] == 0)
}

func (r record) valid() bool {
	switch r.Type {
	case typeRun:
		return r.Run != nil
	case typeStatement:
		if r.Attempt == nil || r.Statement < 1 || !slices.Contains(states, r.State) {
			return false
		}
		return r.State != Queued && r.State != Stuck || r.Position != nil && len(r.Entries) > 0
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
		j.address = r.Address
		for _, id := range r.Cluster {
			j.cluster[id] = true
		}
	case typeStatement:
		if j.files[r.File] == nil {
			j.files[r.File] = map[Key]Attempt{}
		}
		j.files[r.File][r.Key] = *r.Attempt
		if r.Local {
			j.lastLocal = *r.Attempt
		}
	case typeBaseline:
		j.baselined[r.File] = true
	case typeForget:
		delete(j.files, r.File)
	}
}

// Bind ties the journal to the cluster of this run, and refuses another's. Call it before the first record.
func (j *Journal) Bind(run Run) error {
	if len(j.cluster) > 0 && !slices.ContainsFunc(run.Cluster, func(id string) bool { return j.cluster[id] }) {
		return fmt.Errorf("the journal %s belongs to another cluster: it was last used at %s, and knows none of the servers at %s; "+
			"give each cluster its own --journal, and a rebuilt cluster a new one", j.Path, j.address, run.Address)
	}
	j.run = &run
	return nil
}

// write returns when the records are on disk.
func (j *Journal) write(records ...record) error {
	first := j.run != nil
	if first {
		records = slices.Insert(records, 0, record{Type: typeRun, Version: version, AfterTorn: j.torn, Run: j.run})
	}
	if j.file != nil && j.broken == nil {
		j.broken = j.appendLines(records, first)
	}
	if j.broken != nil {
		return fmt.Errorf("cannot write the journal: %w", j.broken)
	}
	j.run, j.torn, j.unended = nil, false, false
	for _, r := range records {
		j.absorb(r)
	}
	return nil
}

func (j *Journal) appendLines(records []record, first bool) error {
	var lines bytes.Buffer
	if j.unended {
		lines.WriteByte('\n')
	}
	encoder := json.NewEncoder(&lines)
	encoder.SetEscapeHTML(false)
	for _, r := range records {
		r.At = time.Now().UTC().Truncate(time.Millisecond)
		if err := encoder.Encode(r); err != nil {
			return err
		}
	}
	if _, err := j.file.Write(lines.Bytes()); err != nil {
		return err
	}
	if first {
		// A new file outlasts a power cut only once its folder is synced. Not every system can do that.
		if dir, err := os.Open(filepath.Dir(j.Path)); err == nil {
			_, _ = dir.Sync(), dir.Close()
		}
	}
	return j.file.Sync()
}

// Record replaces what is known of a statement.
func (j *Journal) Record(a Attempt) error { return j.write(record{Type: typeStatement, Attempt: &a}) }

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
	return j.write(records...)
}

// Forget lets a file's statements run again.
func (j *Journal) Forget(file string) error {
	return j.write(record{Type: typeForget, Attempt: &Attempt{Key: Key{File: file}}})
}

// Forced records why a statement went past the queue's verdict.
func (j *Journal) Forced(key Key, reason string) error {
	return j.write(record{Type: typeForced, Reason: reason, Attempt: &Attempt{Key: key}})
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

// LastLocal returns the latest attempt that went to one server alone. Its Server is empty if there is none.
func (j *Journal) LastLocal() Attempt { return j.lastLocal }
