package pending

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ddlgate/internal/classify"
	"ddlgate/internal/input"
	"ddlgate/internal/source"

	"crypto/sha256"
	"path"

	"ddlgate/internal/journal"
	"ddlgate/parser"
)

// textPrefix starts the journal's name for SQL that has no file.
const textPrefix = "query:"

// names finds the journal's name for a file, also after that was moved or renamed.
type names struct {
	journal *journal.Journal
	// byBase and byVersion index the journal's files: by their last element, and by their folder and version.
	byBase    map[string][]string
	byVersion map[[2]string][]string
	// folders caches inProject by folder.
	folders map[string]projectPath
	// gone has, for each project, the files that have run and are no longer there, by the digest of their first statement.
	gone map[string]map[string][]goneFile
}

// projectPath names a file the same in every checkout: by its path in its git repository, or else from the current folder.
type projectPath struct{ root, name string }

type goneFile struct {
	name string
	ran  []journal.Attempt
}

func newNames(j *journal.Journal) *names {
	n := &names{
		journal: j, byBase: map[string][]string{}, byVersion: map[[2]string][]string{},
		folders: map[string]projectPath{}, gone: map[string]map[string][]goneFile{},
	}
	for _, name := range j.Files() {
		n.byBase[path.Base(name)] = append(n.byBase[path.Base(name)], name)
		if key := versionKey(name); key[1] != "" {
			n.byVersion[key] = append(n.byVersion[key], name)
		}
	}
	return n
}

func versionKey(name string) [2]string {
	return [2]string{path.Dir(name), parser.ParseFileName(name).Version}
}

func (n *names) inProject(file string) projectPath {
	folder, seen := n.folders[filepath.Dir(file)]
	if !seen {
		folder.name, _ = filepath.Abs(filepath.Dir(file))
		folder.root, _ = os.Getwd()
		for dir := folder.name; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
				folder.root = dir
				break
			}
		}
		if relative, err := filepath.Rel(folder.root, folder.name); err == nil {
			folder.name = relative
		}
		n.folders[filepath.Dir(file)] = folder
	}
	return projectPath{folder.root, strings.ToValidUTF8(filepath.ToSlash(filepath.Join(folder.name, filepath.Base(file))), "?")}
}

// known returns the journal's name of a file, or else those that it may have had before its folder was moved,
// or the words after its version were changed. They lead to no other file.
func (n *names) known(file string) []string {
	p := n.inProject(file)
	if n.journal.Knows(p.name) {
		return []string{p.name}
	}
	return slices.DeleteFunc(slices.Concat(n.byBase[path.Base(p.name)], n.byVersion[versionKey(p.name)]), func(name string) bool {
		// Where each migration has a numbered folder, all files have one name.
		if source.Version(name) != source.Version(p.name) {
			return true
		}
		other, err := os.Stat(filepath.Join(p.root, name))
		own, _ := os.Stat(file)
		return err == nil && !os.SameFile(own, other)
	})
}

// ofFile returns the name under which a file's statements are recorded.
func (n *names) ofFile(file string, statements []*Statement) string {
	for _, name := range n.known(file) {
		if attempts := n.journal.Attempts(name); len(attempts) > 0 && len(statements) > 0 && statements[0].matches(attempts[0]) {
			return name
		}
	}
	// A file that failed is likely to be edited as well, and must not start anew by that.
	for _, name := range n.known(file) {
		if slices.ContainsFunc(n.journal.Attempts(name), journal.Attempt.MayHaveLeftWork) {
			return name
		}
	}
	return n.inProject(file).name
}

// refuseMoved refuses a file that has taken in the statements of one that has run and is gone, if to run them again would change data.
func (n *names) refuseMoved(file string, statements []*Statement) error {
	if len(n.goneFrom(n.inProject(file).root)) == 0 {
		return nil
	}
	for i, first := range statements {
		if first.Submitted() {
			continue
		}
		for _, digest := range first.digests() {
			for _, gone := range n.goneFrom(n.inProject(file).root)[digest] {
				if gone.name != first.Key.File && repeats(statements[i:], gone.ran) {
					return fmt.Errorf("%s has the statements of %s, which has run and is gone. If it was renamed, give it its old name back. "+
						"If files were squashed into this one, say --baseline %s once, and put new statements in a later file. "+
						"If they are to run again, say --baseline %s", first.Place(), gone.name, filepath.Base(file), input.NoBaseline)
				}
			}
		}
	}
	return nil
}

// repeats reports whether the statements start with those that ran, and some of those are not safe to repeat.
func repeats(statements []*Statement, ran []journal.Attempt) bool {
	harmful := false
	for _, a := range ran {
		at := a.Statement - ran[0].Statement
		if at >= len(statements) || !statements[at].matches(a) {
			return false
		}
		harmful = harmful || classify.SafeToRepeat(statements[at].Step.Statement, statements[at].Step.Table) != classify.Always
	}
	return harmful
}

// goneFrom counts a file as gone if its folder has neither it, nor another of its version.
func (n *names) goneFrom(root string) map[string][]goneFile {
	if n.gone[root] != nil {
		return n.gone[root]
	}
	gone, listed, present := map[string][]goneFile{}, map[string]bool{}, map[[2]string]bool{}
	for _, name := range n.journal.Files() {
		dir := path.Dir(name)
		if !listed[dir] {
			listed[dir] = true
			entries, _ := os.ReadDir(filepath.Join(root, dir)) // the folder may be gone too
			for _, entry := range entries {
				present[[2]string{dir, cmp.Or(parser.ParseFileName(entry.Name()).Version, entry.Name())}] = true
			}
		}
		if strings.HasPrefix(name, textPrefix) || present[[2]string{dir, cmp.Or(parser.ParseFileName(name).Version, path.Base(name))}] {
			continue
		}
		if ran := slices.DeleteFunc(n.journal.Attempts(name), func(a journal.Attempt) bool { return !a.State.Binding() }); len(ran) > 0 {
			gone[ran[0].Digest] = append(gone[ran[0].Digest], goneFile{name, ran})
		}
	}
	n.gone[root] = gone
	return gone
}

// ofText names SQL by its statements. SQL that mends the failed statement of an earlier one goes on under its name.
func (n *names) ofText(statements []*Statement) string {
	current, version1 := sha256.New(), sha256.New()
	for _, s := range statements {
		fmt.Fprintln(current, s.Digest)
		if n.journal.HasVersion1() {
			fmt.Fprintln(version1, journal.Version1Digest(s.Step.File, s.Step.Statement, s.Step.Session.Database))
		}
	}
	name := fmt.Sprintf("%s%.8x", textPrefix, current.Sum(nil))
	for _, known := range []string{name, fmt.Sprintf("%s%.8x", textPrefix, version1.Sum(nil))} {
		if n.journal.Knows(known) {
			return known
		}
	}
	for _, known := range n.journal.Files() {
		attempts := n.journal.Attempts(known)
		if !strings.HasPrefix(known, textPrefix) || len(attempts) < 2 {
			continue
		}
		last := attempts[len(attempts)-1]
		if last.Statement <= len(statements) && !last.State.Binding() &&
			!slices.ContainsFunc(attempts[:len(attempts)-1], func(a journal.Attempt) bool { return !statements[a.Statement-1].matches(a) }) {
			return known
		}
	}
	return name
}
