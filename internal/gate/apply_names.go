package gate

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"ddlgate/internal/journal"
	"ddlgate/internal/runner"
	"ddlgate/parser"
)

// textPrefix starts the journal's name for SQL that has no file.
const textPrefix = "query:"

// projectPath names a file the same in every checkout: by its path in its git repository, or else from the current folder.
func projectPath(file string) (root, name string) {
	file, _ = filepath.Abs(file)
	root, _ = os.Getwd()
	for dir := filepath.Dir(file); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			root = dir
			break
		}
	}
	if relative, err := filepath.Rel(root, file); err == nil {
		file = relative
	}
	return root, strings.ToValidUTF8(filepath.ToSlash(file), "?")
}

// formerNames returns the journal's names that a file may have had before its folder was moved, or the words after
// its version were changed. They lead to no other file.
func (g *ledger) formerNames(file string) (names []string) {
	root, name := projectPath(file)
	if g.journal.Knows(name) {
		return []string{name}
	}
	for _, known := range g.journal.Files() {
		if path.Base(known) == path.Base(name) || path.Dir(known) == path.Dir(name) && sameVersion(known, name) {
			other, err := os.Stat(filepath.Join(root, known))
			if own, _ := os.Stat(file); err != nil || os.SameFile(own, other) {
				names = append(names, known)
			}
		}
	}
	return names
}

func sameVersion(a, b string) bool {
	version := parser.ParseFileName(a).Version
	return version != "" && version == parser.ParseFileName(b).Version
}

func (g *ledger) baselined(file string) bool {
	return slices.ContainsFunc(g.formerNames(file), g.journal.Baselined)
}

// fileName returns a file's name in the journal. Unless it is new by the operator's word, it
// refuses one that may be an applied file under another version, and would change data again.
func (g *ledger) fileName(file string, items []*item, isNew bool) (string, error) {
	for _, known := range g.formerNames(file) {
		if attempts := g.journal.Attempts(known); len(attempts) > 0 && len(items) > 0 && items[0].matches(attempts[0]) {
			return known, nil
		}
	}
	root, name := projectPath(file)
	if isNew || g.journal.Knows(name) || !slices.ContainsFunc(items, func(it *item) bool { return !runner.Repeatable(it.step.Statement) }) {
		return name, nil
	}
	for _, known := range g.journal.Files() {
		if !strings.HasPrefix(known, textPrefix) && g.ranAs(known, items) && isGone(filepath.Join(root, known)) {
			return "", fmt.Errorf("%s has the statements of %s, which has run and is gone. If it was renamed, give it its old name back, "+
				"or say --baseline %s. If it is to run again, say --baseline %s", file, known, filepath.Base(file), NoBaseline)
		}
	}
	return name, nil
}

// ranAs reports whether all that has run under a name, and that is something, stands at the start of items.
func (g *ledger) ranAs(name string, items []*item) bool {
	attempts := slices.DeleteFunc(g.journal.Attempts(name), func(a journal.Attempt) bool { return !a.State.Binding() })
	return len(attempts) > 0 && !slices.ContainsFunc(attempts, func(a journal.Attempt) bool {
		return a.Statement > len(items) || !items[a.Statement-1].matches(a)
	})
}

// isGone reports whether a file's folder has neither it, nor another of its version.
func isGone(file string) bool {
	entries, _ := os.ReadDir(filepath.Dir(file)) // the folder may be gone too
	return !slices.ContainsFunc(entries, func(e os.DirEntry) bool { return e.Name() == filepath.Base(file) || sameVersion(e.Name(), file) })
}

// textName names SQL by its statements. SQL that mends the failed statement of an earlier one goes on under its name.
func (g *ledger) textName(items []*item) string {
	digest := sha256.New()
	for _, it := range items {
		fmt.Fprintln(digest, it.digest)
	}
	name := fmt.Sprintf("%s%.8x", textPrefix, digest.Sum(nil))
	if g.journal.Knows(name) {
		return name
	}
	for _, known := range g.journal.Files() {
		attempts := g.journal.Attempts(known)
		if !strings.HasPrefix(known, textPrefix) || len(attempts) < 2 {
			continue
		}
		last := attempts[len(attempts)-1]
		if last.Statement <= len(items) && !last.State.Binding() &&
			!slices.ContainsFunc(attempts[:len(attempts)-1], func(a journal.Attempt) bool { return !items[a.Statement-1].matches(a) }) {
			return known
		}
	}
	return name
}
