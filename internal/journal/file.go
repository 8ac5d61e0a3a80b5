package journal

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// DefaultPath is where the journal is kept if the cluster can have no table for it.
const DefaultPath = ".ddlgate/journal.jsonl"

// fileStore is a file of JSON lines, which is only ever appended to.
type fileStore struct {
	lock *flock.Flock
	file *os.File
	end  fileEnd
	// synced says that the file's folder is.
	synced bool
}

// fileEnd says that a file ends in an unreadable line, or without a line feed.
type fileEnd struct{ torn, unended bool }

// Read reads a journal without locking it. One that does not exist is empty.
// What is then recorded stays in memory.
func Read(path string) (*Journal, error) {
	records, _, err := readFile(path)
	return newJournal(path, records), err
}

func readFile(path string) ([]record, fileEnd, error) {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fileEnd{}, fmt.Errorf("cannot read the journal: %w", err)
	}
	records, end, err := decode(data)
	if err != nil {
		return nil, end, fmt.Errorf("cannot read the journal %s: %w", path, err)
	}
	return records, end, nil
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
	records, end, err := readFile(path)
	if err != nil {
		return nil, errors.Join(err, lock.Unlock(), file.Close())
	}
	j := newJournal(path, records)
	j.store = &fileStore{lock: lock, file: file, end: end}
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

// close has nothing left to write.
func (s *fileStore) close() error { return errors.Join(s.file.Close(), s.lock.Unlock()) }

// sendWithin is no limit: the lock lasts as long as the process.
func (*fileStore) sendWithin() time.Duration { return 0 }

func decode(data []byte) (records []record, end fileEnd, err error) {
	number, firstBad := 0, 0
	for line := range bytes.Lines(data) {
		number++
		var r record
		switch err := json.Unmarshal(line, &r); {
		case len(bytes.TrimSpace(line)) == 0:
		case err != nil && mayBeTorn(line):
			firstBad = cmp.Or(firstBad, number)
		case r.Format > version:
			return nil, end, fmt.Errorf("it has version %d, and this ddlgate reads up to version %d; upgrade ddlgate", r.Format, version)
		case records == nil && (r.Type != typeRun || r.Format < 1):
			return nil, end, errors.New("it is not a journal of ddlgate")
		case err != nil, firstBad > 0 && !r.AfterTorn, !r.valid():
			return nil, end, fmt.Errorf("line %d is damaged; restore the file, or move it away and use --baseline", cmp.Or(firstBad, number))
		default:
			firstBad, records = 0, append(records, r)
		}
	}
	return records, fileEnd{firstBad > 0, len(data) > 0 && data[len(data)-1] != '\n'}, nil
}

// mayBeTorn accepts the start of a record, and the zeros that a power cut leaves.
func mayBeTorn(line []byte) bool {
	start := []byte(`{"type":"`)
	line = bytes.TrimRight(line, "\x00\r\n")
	return !json.Valid(line) && (bytes.HasPrefix(line, start) || bytes.HasPrefix(start, line) || line[0] == 0)
}

func encode(records []record) []byte {
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	encoder.SetEscapeHTML(false)
	for _, r := range records {
		_ = encoder.Encode(r) // a record holds nothing that cannot be encoded
	}
	return lines.Bytes()
}

// append syncs every record, since that costs little.
func (s *fileStore) append(records []record, _ bool) error {
	records[0].AfterTorn = s.end.torn
	lines := encode(records)
	if s.end.unended {
		lines = append([]byte("\n"), lines...)
	}
	if _, err := s.file.Write(lines); err != nil {
		return err
	}
	if s.end = (fileEnd{}); !s.synced {
		// A new file outlasts a power cut only once its folder is synced. Not every system can do that.
		if dir, err := os.Open(filepath.Dir(s.file.Name())); err == nil {
			_, _ = dir.Sync(), dir.Close()
		}
		s.synced = true
	}
	return s.file.Sync()
}
