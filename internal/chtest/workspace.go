package chtest

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strconv"

	"github.com/gofrs/flock"
)

const loopback = "127.0.0.1"

// Ports come from below the kernel's ephemeral range, so that no outgoing
// connection can take the port of a node while it is stopped.
const (
	firstPort = 10000
	portCount = 8000
)

// root holds the folders and port locks of all of this user's test binaries.
var root = filepath.Join(os.TempDir(), "ddlgate-chtest-"+strconv.Itoa(os.Getuid()))

// workspace is a temporary folder and a set of reserved ports. Both are held
// by file locks, which the kernel releases if the process is killed.
type workspace struct {
	dir   string
	locks []*flock.Flock
}

func newWorkspace() (*workspace, error) {
	if err := os.MkdirAll(filepath.Join(root, "ports"), 0o700); err != nil {
		return nil, err
	}
	// Without this lock a sweep could take a new folder for an abandoned one.
	guard := flock.New(filepath.Join(root, "lock"))
	if err := guard.Lock(); err != nil {
		return nil, err
	}
	defer guard.Close()
	sweep()

	dir, err := os.MkdirTemp(root, "run-")
	if err != nil {
		return nil, err
	}
	owner := flock.New(filepath.Join(dir, "lock"))
	if err := owner.Lock(); err != nil {
		return nil, err
	}
	return &workspace{dir: dir, locks: []*flock.Flock{owner}}, nil
}

// sweep removes the folders of test binaries that were killed.
func sweep() {
	dirs, _ := filepath.Glob(filepath.Join(root, "run-*"))
	for _, dir := range dirs {
		owner := flock.New(filepath.Join(dir, "lock"))
		if abandoned, _ := owner.TryLock(); abandoned {
			_ = os.RemoveAll(dir)
		}
		_ = owner.Close()
	}
}

// reserve stores a free port in each of ports.
func (w *workspace) reserve(ports ...*int) error {
	for _, port := range ports {
		var err error
		if *port, err = w.freePort(); err != nil {
			return err
		}
	}
	return nil
}

func (w *workspace) freePort() (int, error) {
	for _, offset := range rand.Perm(portCount) {
		port := firstPort + offset
		lock := flock.New(filepath.Join(root, "ports", strconv.Itoa(port)))
		locked, err := lock.TryLock()
		if err != nil {
			return 0, fmt.Errorf("reserving port %d: %w", port, err)
		}
		if locked && unused(port) {
			w.locks = append(w.locks, lock)
			return port, nil
		}
		_ = lock.Close()
	}
	return 0, errors.New("no loopback port is free")
}

// unused probes with a connection rather than a listener: a child forked at
// that moment would keep a listener open for a while.
func unused(port int) bool {
	conn, err := net.Dial("tcp", address(port))
	if err == nil {
		_ = conn.Close()
	}
	return err != nil
}

func (w *workspace) close() {
	_ = os.RemoveAll(w.dir) // what is left goes in the next sweep
	for _, lock := range w.locks {
		_ = lock.Close()
	}
}

func address(port int) string { return net.JoinHostPort(loopback, strconv.Itoa(port)) }

// writeFiles writes files, by path, under dir. Each appears whole, since a
// running server may be watching it.
func writeFiles(dir string, files map[string]string) error {
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(path+".new", []byte(text), 0o600); err != nil {
			return err
		}
		if err := os.Rename(path+".new", path); err != nil {
			return err
		}
	}
	return nil
}
