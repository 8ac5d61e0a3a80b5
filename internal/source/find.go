// Package source finds migration files, reads them, and writes fixes back.
package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"ddlgate/parser"
)

// Folder is one history of migrations.
type Folder struct {
	Dir string
	// Whole says that the folder was named, rather than files in it.
	Whole bool
	// Files are in the order in which they run. They end with the last one that was named.
	Files []File
	// Later has the paths of the files that come after those.
	Later []string
	// Unread has the numbered migrations that are no SQL, where the folder was named.
	Unread []string
	// Within is the folder that was named, if this one was found by walking it.
	Within string
}

// File is a migration file.
type File struct {
	Path string
	// Named is false for an earlier sibling, which only gives the schema.
	Named bool
}

type finder struct {
	folders []*Folder
	byDir   map[string]*Folder
	// named holds each file's place among the arguments, by its folder and name.
	named map[*Folder]map[string]int
	// listed holds what a walk has already read.
	listed map[string][]string
	// unread holds each folder's migrations that are no SQL, and within the folder that is being walked.
	unread map[string][]string
	within string
	count  int
}

// Find turns files, folders and globs into histories, in the order of first mention.
// Each folder that holds .sql files is a history of its own, but numbered folders belong to the one around them.
func Find(paths []string) ([]*Folder, error) {
	f := &finder{byDir: map[string]*Folder{}, named: map[*Folder]map[string]int{}, listed: map[string][]string{}, unread: map[string][]string{}}
	for _, path := range paths {
		before := f.count
		if err := f.add(path); err != nil {
			return nil, err
		}
		if f.count == before {
			return nil, fmt.Errorf("there is no .sql file in %s", path)
		}
	}
	for _, folder := range f.folders {
		if err := f.order(folder); err != nil {
			return nil, err
		}
	}
	return f.folders, nil
}

func (f *finder) add(path string) error {
	info, err := os.Stat(path)
	switch {
	case err != nil && strings.ContainsAny(path, "*?[{"):
		return f.addGlob(path)
	case err != nil:
		return describe(path, err)
	case info.IsDir():
		f.within = filepath.Clean(path)
		return f.walk(f.within, f.within)
	}
	dir, _ := historyOf(filepath.Clean(path))
	f.name(filepath.Clean(path), dir, false)
	return nil
}

func (f *finder) addGlob(pattern string) error {
	matches, err := doublestar.FilepathGlob(pattern, doublestar.WithFailOnIOErrors(), doublestar.WithNoFollow())
	if err != nil {
		return describe(pattern, err)
	}
	slices.SortFunc(matches, Compare)
	for _, match := range matches {
		if info, err := os.Stat(match); err != nil || info.IsDir() || IsSQL(match) {
			if err := f.add(match); err != nil {
				return err
			}
		}
	}
	return nil
}

// IsSQL tells a file by its name.
func IsSQL(path string) bool { return strings.EqualFold(filepath.Ext(path), ".sql") }

// besideMigrations are the endings of what may be numbered like a migration, and is none: notes, checksums, data and backups.
var besideMigrations = strings.Fields(`.md .txt .rst .adoc .html .pdf .png .svg .log .sum .sha1 .sha256 .md5 .hash .checksum .sig .conf .reference
	.csv .tsv .jsonl .ndjson .parquet .gz .bak .old .orig .rej .swp .tmp .disabled .pyc ~ _test.go _snapshot.json`)

func isUnread(name string) bool {
	lower := strings.ToLower(name)
	return parser.ParseFileName(name).Version != "" && !IsSQL(name) && !parser.ParseFileName(name).Rollback && !strings.Contains(lower, ".down.") &&
		!slices.ContainsFunc(besideMigrations, func(ending string) bool { return strings.HasSuffix(lower, ending) })
}

// list returns a folder's .sql files and its subfolders. Links to folders are not followed.
func (f *finder) list(dir string) (files, dirs []string, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, nil, describe(dir, err)
	}
	var unread []string
	files = slices.Grow(files, len(entries))
	for _, entry := range entries {
		switch name := entry.Name(); {
		case name[0] == '.' || name == "node_modules":
		case entry.IsDir():
			dirs = append(dirs, filepath.Join(dir, name))
		case IsSQL(name) && (entry.Type().IsRegular() || isFileLink(filepath.Join(dir, name))):
			files = append(files, filepath.Join(dir, name))
		case isUnread(name):
			unread = append(unread, filepath.Join(dir, name))
		}
	}
	f.listed[dir], f.unread[dir] = files, unread
	return files, dirs, nil
}

// isFileLink keeps a broken link, so that it is reported, and drops what would hang a read.
func isFileLink(path string) bool {
	info, err := os.Stat(path)
	return err != nil || info.Mode().IsRegular()
}

// walk adds the files below a folder. history is the folder itself or, for a numbered one, that which holds it.
func (f *finder) walk(dir, history string) error {
	files, dirs, err := f.list(dir)
	if err != nil {
		return err
	}
	if dir != history {
		f.unread[history] = append(f.unread[history], f.unread[dir]...)
	}
	for _, path := range files {
		if around, nested := historyOf(path); nested && dir == history {
			f.name(path, around, true)
		} else {
			f.name(path, history, true)
		}
	}
	slices.SortFunc(dirs, parser.CompareFiles)
	for _, sub := range dirs {
		if parser.ParseFileName(sub).Version != "" {
			err = f.walk(sub, history)
		} else {
			err = f.walk(sub, sub)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// historyOf returns the folder of a file's history. Some tools give each migration a numbered folder.
func historyOf(path string) (dir string, nested bool) {
	dir = filepath.Dir(path)
	switch strings.ToLower(filepath.Base(path)) {
	case "up.sql", "down.sql", "migration.sql":
		if parser.ParseFileName(dir).Version != "" {
			return filepath.Dir(dir), true
		}
	}
	return dir, false
}

func (f *finder) name(path, dir string, whole bool) {
	folder := f.byDir[dir]
	if folder == nil {
		// One folder may be spelled in two ways, and its files must not run twice.
		absolute, _ := filepath.Abs(dir)
		if folder = f.byDir[absolute]; folder == nil {
			folder = &Folder{Dir: dir}
			f.folders, f.named[folder] = append(f.folders, folder), make(map[string]int, len(f.listed[dir]))
		}
		f.byDir[dir], f.byDir[absolute] = folder, folder
	}
	if dir != folder.Dir {
		inside, _ := filepath.Rel(dir, path) // dir is a prefix of path
		path = filepath.Join(folder.Dir, inside)
	}
	if whole {
		folder.Whole, folder.Within = true, cmp.Or(folder.Within, f.within)
	}
	f.count++
	f.named[folder][path] = cmp.Or(f.named[folder][path], f.count)
}

func (f *finder) siblings(folder *Folder) ([]string, error) {
	nested := false
	for path := range f.named[folder] {
		_, inFolder := historyOf(path)
		nested = nested || inFolder
	}
	if files, ok := f.listed[folder.Dir]; ok && !nested {
		return files, nil
	}
	unread := f.unread[folder.Dir]
	files, dirs, err := f.list(folder.Dir)
	if unread != nil {
		f.unread[folder.Dir] = unread // a walk has added those of the numbered folders
	}
	for _, dir := range dirs {
		if nested && err == nil {
			var inner []string
			inner, _, err = f.list(dir)
			files = append(files, slices.DeleteFunc(slices.Clone(inner), func(path string) bool { _, ok := historyOf(path); return !ok })...)
		}
	}
	return files, err
}

func (f *finder) order(folder *Folder) error {
	named := f.named[folder]
	siblings, err := f.siblings(folder)
	if err != nil {
		return err
	}
	paths := slices.DeleteFunc(slices.Clone(siblings), func(path string) bool { return named[path] != 0 })
	paths = slices.Grow(paths, len(named))
	for path := range named {
		paths = append(paths, path)
	}
	// A sort by name is cheap, and leaves the costlier one little to do.
	slices.Sort(paths)
	slices.SortFunc(paths, Compare)
	end := len(paths)
	for named[paths[end-1]] == 0 {
		end--
	}
	if paths, folder.Later = paths[:end], paths[end:]; folder.Whole {
		folder.Unread = f.unread[folder.Dir]
	}
	if !folder.Whole {
		keepGivenOrder(paths, named)
	}
	folder.Files = make([]File, len(paths))
	for i, path := range paths {
		folder.Files[i] = File{path, named[path] != 0}
	}
	return nil
}

// keepGivenOrder runs files that have no number in the order in which they were named.
func keepGivenOrder(paths []string, named map[string]int) {
	var places []int
	var loose []string
	for i, path := range paths {
		if _, nested := historyOf(path); named[path] != 0 && !nested && parser.ParseFileName(path).Version == "" {
			places, loose = append(places, i), append(loose, path)
		}
	}
	slices.SortFunc(loose, func(a, b string) int { return named[a] - named[b] })
	for i, place := range places {
		paths[place] = loose[i]
	}
}

// Numbered returns the part of a migration's path that carries its number: its own folder, or else all of it.
func Numbered(path string) string {
	if _, nested := historyOf(path); nested {
		return filepath.Dir(path)
	}
	return path
}

// Version returns the number of a migration, or "".
func Version(path string) string { return parser.ParseFileName(Numbered(path)).Version }

// Compare orders the files of one history as they run: by the first name in which their paths differ.
func Compare(a, b string) int {
	for {
		x, restA, _ := strings.Cut(a, string(filepath.Separator))
		y, restB, _ := strings.Cut(b, string(filepath.Separator))
		if x != y || restA == "" && restB == "" {
			return parser.CompareFiles(x, y)
		}
		a, b = restA, restB
	}
}

// Read returns a file's bytes, or just enough of them for the parser to refuse it as too large.
func Read(path string) ([]byte, error) { return ReadInto(nil, path) }

// ReadInto is like [Read], but may write over the buffer.
func ReadInto(buffer []byte, path string) ([]byte, error) {
	data, err := readFile(buffer[:0], path)
	if err != nil {
		return nil, describe(path, err)
	}
	return data, nil
}

// ReadAll is [Read] for a stream, which may never end.
func ReadAll(ctx context.Context, r io.Reader) ([]byte, error) {
	var data []byte
	done := make(chan error, 1)
	go func() {
		var err error
		data, err = io.ReadAll(io.LimitReader(r, parser.MaxFileSize+1))
		done <- err
	}()
	select {
	case err := <-done:
		return data, err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func describe(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if strings.Contains(path, "://") {
		return fmt.Errorf("cannot read %s: %w; a server's address goes after --dsn", path, err)
	}
	return fmt.Errorf("cannot read %s: %w", path, err)
}
