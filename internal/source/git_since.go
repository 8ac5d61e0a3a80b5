package source

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"ddlgate/parser"
)

// Former is what a file was at the merge base.
type Former struct {
	// Name is the path that it had in the repository.
	Name string
	Data []byte
	// Same says that the file on disk has these very bytes.
	Same bool
}

// Since returns what each file was where HEAD left the revision. A file that is new has no entry.
// It compares the files on disk, so it does not matter whether a change is committed, staged or neither.
// gone has the numbered migrations that stood beside those files, and that nothing replaces.
func Since(revision string, files []string) (formers map[string]Former, gone []string, err error) {
	c := newCheckouts()
	byRoot := map[string][]string{}
	for _, file := range files {
		root := c.locate(file).root
		if root == "" {
			return nil, nil, fmt.Errorf("%s is not in a git repository", filepath.Dir(file))
		}
		byRoot[root] = append(byRoot[root], file)
	}
	formers = map[string]Former{}
	for _, root := range slices.Sorted(maps.Keys(byRoot)) {
		b, err := readBase(repository(root), revision)
		if err != nil {
			return nil, nil, err
		}
		if err := b.compare(c, byRoot[root], formers); err != nil {
			return nil, nil, err
		}
		gone = append(gone, b.gone(c, byRoot[root], formers)...)
	}
	return formers, gone, nil
}

func (b *base) gone(c *checkouts, files []string, formers map[string]Former) (gone []string) {
	// local has each history's folder as the files spell it.
	local, kept := map[string]string{}, map[string]bool{}
	for _, file := range files {
		history, _ := historyOf(c.locate(file).path)
		local[history], _ = historyOf(file)
		kept[formers[file].Name] = true
	}
	for id, names := range b.byIdentity {
		for _, name := range names {
			history, _ := historyOf(name)
			if dir, ok := local[history]; ok && !kept[name] && id.version != "" && !id.rollback {
				inside, _ := filepath.Rel(history, name) // history is a prefix of name
				if _, err := os.Lstat(filepath.Join(dir, inside)); err != nil {
					gone = append(gone, filepath.Join(dir, inside))
				}
			}
		}
	}
	slices.SortFunc(gone, Compare)
	return gone
}

// base is the tree of the merge base.
type base struct {
	repository
	files map[string]blob
	// histories holds the folders that had migrations, and byIdentity their files.
	histories  map[string]bool
	byIdentity map[identity][]string
}

// identity is what a migration tool knows a file by: its number, or else its name.
type identity struct {
	version, name string
	rollback      bool
}

func identify(file string) (history string, id identity) {
	history, nested := historyOf(file)
	name := parser.ParseFileName(file)
	id = identity{version: name.Version, rollback: name.Rollback}
	if nested {
		id.version = parser.ParseFileName(path.Dir(file)).Version
	} else if id.version == "" {
		id.name = path.Base(file)
	}
	return history, id
}

func readBase(r repository, revision string) (*base, error) {
	b := &base{repository: r, histories: map[string]bool{}, byIdentity: map[identity][]string{}}
	commit, err := r.mergeBase(revision)
	if err != nil || commit == "" {
		return b, err
	}
	if b.files, err = r.tree(commit); err != nil {
		return nil, err
	}
	for file, blob := range b.files {
		if IsSQL(file) && !blob.link {
			history, id := identify(file)
			b.histories[history], b.byIdentity[id] = true, append(b.byIdentity[id], file)
		}
	}
	return b, nil
}

func (b *base) compare(c *checkouts, files []string, formers map[string]Former) error {
	var known, names, ids []string
	for _, file := range files {
		name := c.locate(file).path
		if b.files[name].link {
			name = b.linked(name)
		} else if b.files[name].id == "" {
			name = b.renamedTo(name)
		}
		if id := b.files[name].id; id != "" {
			known, names, ids = append(known, file), append(names, name), append(ids, id)
		}
	}
	contents, err := b.contents(ids)
	if err != nil {
		return err
	}
	for i, file := range known {
		now, err := Read(file)
		if err != nil {
			return err
		}
		formers[file] = Former{Name: names[i], Data: contents[i], Same: bytes.Equal(now, contents[i])}
	}
	return nil
}

// linked returns the file that a link led to, or "" if it led elsewhere or cannot be read.
func (b *base) linked(link string) string {
	target, err := b.contents([]string{b.files[link].id})
	if err != nil {
		return ""
	}
	return path.Join(path.Dir(link), string(target[0]))
}

// renamedTo returns the file that this one replaces, or "". Git's guess by similarity would not do:
// a migration that gets another number, or joins another history, runs again however alike it is.
func (b *base) renamedTo(file string) string {
	history, id := identify(file)
	slices.Sort(b.byIdentity[id])
	found := ""
	for _, former := range b.byIdentity[id] {
		if from, _ := historyOf(former); from != history && b.histories[history] {
			continue
		}
		if _, err := os.Lstat(filepath.Join(string(b.repository), former)); err == nil {
			continue
		}
		if found == "" || sharedEnd(former, file) > sharedEnd(found, file) {
			found = former
		}
	}
	return found
}

func sharedEnd(a, b string) int {
	n := 0
	for n < min(len(a), len(b)) && a[len(a)-1-n] == b[len(b)-1-n] {
		n++
	}
	return n
}
