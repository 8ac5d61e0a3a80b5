package client

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"

	"ddlgate/internal/plain"
)

// maxLine is where the line editor stops taking characters, without a word.
const maxLine = 4096

var (
	errInterrupted = errors.New("interrupted")
	errLongLine    = fmt.Errorf("a line may have fewer than %d characters; break it, or use --queries-file", maxLine)
)

// terminal edits lines. Between them it is in its usual mode, so that Ctrl-C is a signal.
type terminal struct {
	in     *os.File
	editor *term.Terminal
	// pending is what stands for a Ctrl-C, and has yet to reach the editor.
	pending     bytes.Buffer
	interrupted bool
}

func newTerminal(in *os.File, out io.Writer) *terminal {
	t := &terminal{in: in}
	t.editor = term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{t, out}, "")
	t.editor.History = &history{}
	return t
}

// Read gives the editor one key at a time. The editor takes Ctrl-C for the end of
// the input, so it gets the keys that clear the line and end it instead.
func (t *terminal) Read(p []byte) (int, error) {
	if t.pending.Len() == 0 {
		n, err := t.in.Read(p[:1])
		if n == 0 || p[0] != 0x03 {
			return n, err
		}
		t.interrupted = true
		t.pending.WriteString("\x05\x15\r")
	}
	return t.pending.Read(p)
}

func (t *terminal) readLine(prompt string) (string, error) {
	t.editor.SetPrompt(prompt)
	return t.read(t.editor.ReadLine)
}

// read returns term.ErrPasteIndicator with a line whose end was pasted.
func (t *terminal) read(edit func() (string, error)) (string, error) {
	fd := int(t.in.Fd())
	usual, err := term.MakeRaw(fd)
	if err != nil {
		return "", err
	}
	defer term.Restore(fd, usual) //nolint:errcheck // the terminal is gone if it fails
	if width, height, err := term.GetSize(fd); err == nil && width > 0 {
		_ = t.editor.SetSize(width, height) // a failure to write shows again below
	}
	t.editor.SetBracketedPasteMode(true)
	defer t.editor.SetBracketedPasteMode(false)
	t.interrupted = false
	line, err := edit()
	switch {
	case t.interrupted:
		return "", errInterrupted
	case utf8.RuneCountInString(line) >= maxLine:
		return "", errLongLine
	}
	return line, err
}

// askPassword asks at the terminal, also where the statements come on standard input. With none, it reads a line.
func (c *client) askPassword() (string, error) {
	in, out := c.Stdin, c.Stderr
	if tty, err := os.OpenFile("/dev/tty", os.O_RDWR, 0); err == nil {
		defer tty.Close()
		in, out = tty, tty
	}
	prompt := fmt.Sprintf("Password for user (%s): ", plain.Line(cmp.Or(c.options.text("user"), "default")))
	if isTerminal(in) {
		t := newTerminal(in, out)
		password, err := t.read(func() (string, error) { return t.editor.ReadPassword(prompt) })
		if err != nil && !errors.Is(err, term.ErrPasteIndicator) {
			return "", fmt.Errorf("no password was given: %w", err)
		}
		return password, nil
	}
	// Byte by byte, since the statements may follow.
	var line []byte
	for b := make([]byte, 1); len(line) < maxLine; line = append(line, b[0]) {
		if n, _ := in.Read(b); n == 0 || b[0] == '\n' {
			break
		}
	}
	return strings.TrimSuffix(string(line), "\r"), nil
}
