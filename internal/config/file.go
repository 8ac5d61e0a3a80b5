// Package config reads .ddlgate.yml, and the settings that come from elsewhere than flags.
package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"ddlgate/rules"
)

// File is a .ddlgate.yml. The zero value gives the defaults.
type File struct {
	// Path is empty where there is no file.
	Path      string
	Severity  map[string]rules.Severity
	OnCluster rules.ClusterPolicy
	Server    rules.Version
	FailOn    rules.Severity
	Vars      map[string]string
	// Schema holds paths, already joined to the file's folder.
	Schema []string
	// Flags holds defaults for flags that concern the whole run, by the flag's name.
	Flags map[string]string

	exclude []string
}

// Finder finds the file that governs a folder, and reads each only once.
type Finder struct {
	// Fixed governs every folder, if it is set.
	Fixed *File
	found map[string]*File
}

// For returns the nearest file in the folder or above it. The search ends at the root of a git checkout.
func (f *Finder) For(dir string) (*File, error) {
	if f.Fixed != nil {
		return f.Fixed, nil
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if file, ok := f.found[dir]; ok {
		return file, nil
	}
	file, err := f.search(dir)
	if err != nil {
		return nil, err
	}
	if f.found == nil {
		f.found = map[string]*File{}
	}
	f.found[dir] = file
	return file, nil
}

func (f *Finder) search(dir string) (*File, error) {
	for _, name := range []string{".ddlgate.yml", ".ddlgate.yaml"} {
		if file, err := Read(filepath.Join(dir, name)); !errors.Is(err, fs.ErrNotExist) {
			return file, err
		}
	}
	if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil || filepath.Dir(dir) == dir {
		return &File{}, nil
	}
	return f.For(filepath.Dir(dir))
}

// Read reads one config file.
func Read(path string) (*File, error) {
	const maxSize = 1 << 20
	info, err := os.Stat(path)
	if err != nil {
		return nil, fmt.Errorf("reading the config: %w", err)
	}
	if !info.Mode().IsRegular() || info.Size() > maxSize {
		return nil, fmt.Errorf("the config %s is not a regular file of at most 1 MiB", path)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("reading the config: %w", err)
	}
	file := &File{}
	if file.Path, err = filepath.Abs(path); err != nil {
		return nil, err
	}
	if err := file.parse(data); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return file, nil
}

// Excludes reports whether a path matches an exclude pattern. As in .gitignore, a pattern
// without a slash matches at any depth, and one that matches a folder covers all inside it.
// One that starts with ! takes back what those before it excluded.
func (f *File) Excludes(path string) bool {
	if len(f.exclude) == 0 {
		return false
	}
	path, err := filepath.Abs(path)
	if err == nil {
		path, err = filepath.Rel(filepath.Dir(f.Path), path)
	}
	if err != nil {
		return false
	}
	path = filepath.ToSlash(path)
	for _, pattern := range slices.Backward(f.exclude) {
		pattern, negated := strings.CutPrefix(pattern, "!")
		if pattern = strings.TrimSuffix(pattern, "/"); !strings.Contains(pattern, "/") {
			pattern = "**/" + pattern
		}
		pattern = strings.TrimPrefix(strings.TrimPrefix(pattern, "./"), "/")
		if doublestar.MatchUnvalidated(pattern, path) || doublestar.MatchUnvalidated(pattern+"/**", path) {
			return !negated
		}
	}
	return false
}
