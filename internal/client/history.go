package client

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"ddlgate/internal/lazy"
	"ddlgate/internal/plain"
	"ddlgate/internal/secret"
)

const historySize = 1000

// history is the lines that the arrow keys recall.
type history struct {
	// path is empty where nothing is stored.
	path  string
	lines []string
}

// Add takes nothing from the editor: only a whole entry shows whether a line is part of a secret.
func (h *history) Add(string)      {}
func (h *history) Len() int        { return len(h.lines) }
func (h *history) At(i int) string { return h.lines[len(h.lines)-1-i] }

func loadHistory(path string) (*history, error) {
	path = cmp.Or(path, "~/.ddlgate-client-history")
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		home, err := os.UserHomeDir()
		if err != nil {
			return &history{}, err
		}
		path = filepath.Join(home, rest)
	}
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return &history{}, err
	}
	h := &history{path: path}
	lines := strings.Split(string(data), "\n")
	for _, line := range lines[max(len(lines)-2*historySize, 0):] {
		// The real client puts the time above each entry.
		if line != "" && !strings.HasPrefix(line, "### ") {
			h.lines = append(h.lines, plain.Line(line))
		}
	}
	return h, nil
}

// secretWord also catches a statement that is too mistyped for the mask to know.
var secretWord = lazy.Regexp(`(?i)identif\w*\s+(by|with)|passw|secret`)

// keep stores an entry, unless it may hold a password.
func (h *history) keep(entry string) error {
	if secret.Hide(entry) != entry || secretWord().MatchString(entry) || h.Len() > 0 && h.At(0) == entry {
		return nil
	}
	if h.lines = append(h.lines, strings.Split(entry, "\n")...); h.path == "" {
		return nil
	}
	file, err := os.OpenFile(h.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err == nil {
		_, err = file.WriteString(entry + "\n")
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		h.path = "" // once is enough to say so
	}
	return err
}
