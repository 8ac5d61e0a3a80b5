package source

import (
	"os"
	"path/filepath"
)

// checkouts says which git checkout holds a file, without running git.
type checkouts struct {
	// here is the root of the working directory's checkout, if it is in one.
	here string
	dirs map[string]place
}

// place is a path inside a checkout. Its root is empty outside any.
type place struct{ root, path string }

func newCheckouts() *checkouts {
	return &checkouts{here: rootAbove(resolve(".")), dirs: map[string]place{}}
}

// resolve returns the absolute path, with no links where they can be followed.
func resolve(path string) string {
	if !filepath.IsAbs(path) {
		// $PWD may lead through a link, and ".." would then climb the wrong way.
		if wd, err := os.Getwd(); err == nil {
			path = filepath.Join(resolve(wd), path)
		}
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

func rootAbove(dir string) string {
	for {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir
		}
		if dir == filepath.Dir(dir) {
			return ""
		}
		dir = filepath.Dir(dir)
	}
}

// locate follows the links among a file's folders, but not the file itself.
// The working directory's checkout wins over a submodule, whose revisions are other ones.
func (c *checkouts) locate(file string) place {
	dir, ok := c.dirs[filepath.Dir(file)]
	if !ok {
		absolute := resolve(filepath.Dir(file))
		for _, root := range []string{c.here, rootAbove(absolute)} {
			if inside, err := filepath.Rel(root, absolute); err == nil && root != "" && filepath.IsLocal(inside) {
				dir = place{root, inside}
				break
			}
		}
		c.dirs[filepath.Dir(file)] = dir
	}
	return place{dir.root, filepath.ToSlash(filepath.Join(dir.path, filepath.Base(file)))}
}

// RepositoryPaths returns a function that spells a file's path from the root of its checkout,
// as CI services want it. A name that is no file, or is outside any checkout, stays as it is.
func RepositoryPaths() func(string) string {
	var c *checkouts
	return func(name string) string {
		if c == nil {
			c = newCheckouts()
		}
		info, err := os.Lstat(name)
		if err != nil {
			return filepath.ToSlash(name)
		}
		// Code scanning cannot show a finding on a link.
		if info.Mode()&os.ModeSymlink != 0 {
			if at := c.locate(resolve(name)); at.root != "" {
				return at.path
			}
		}
		if at := c.locate(name); at.root != "" {
			return at.path
		}
		return filepath.ToSlash(name)
	}
}
