//go:build unix

package source

import (
	"errors"
	"syscall"

	"ddlgate/parser"
)

// readFile takes four system calls for a small file. An os.File takes nine, and they cost as much as parsing it.
func readFile(data []byte, path string) ([]byte, error) {
	fd, err := uninterrupted(func() (int, error) { return syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC, 0) })
	if err != nil {
		return nil, err
	}
	defer syscall.Close(fd)
	var chunk [8 << 10]byte
	for len(data) <= parser.MaxFileSize {
		n, err := uninterrupted(func() (int, error) { return syscall.Read(fd, chunk[:]) })
		if err != nil || n == 0 {
			return data, err
		}
		data = append(data, chunk[:n]...)
	}
	return data, nil
}

func uninterrupted(call func() (int, error)) (int, error) {
	for {
		if n, err := call(); !errors.Is(err, syscall.EINTR) {
			return n, err
		}
	}
}
