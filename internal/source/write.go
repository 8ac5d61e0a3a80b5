package source

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// Replace writes a file's new content atomically, provided that it still holds the old.
// A link stays a link, and the file keeps its permissions.
func Replace(path string, old, content []byte) error {
	if err := replace(path, old, content); err != nil {
		return fmt.Errorf("cannot write %s, which is unchanged: %w", path, err)
	}
	return nil
}

func replace(path string, old, content []byte) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() || info.Mode().Perm()&0o200 == 0 {
		return errors.New("it is not a writable file")
	}
	temp, err := os.CreateTemp(filepath.Dir(path), ".ddlgate-fix-*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(temp.Name()) }() // it is gone once the rename has worked
	_, err = temp.Write(content)
	if err := errors.Join(err, temp.Chmod(info.Mode().Perm()), temp.Sync(), temp.Close()); err != nil {
		return err
	}
	if now, err := Read(path); err != nil || !bytes.Equal(now, old) {
		return errors.Join(err, errors.New("something else changed it meanwhile"))
	}
	return os.Rename(temp.Name(), path)
}
