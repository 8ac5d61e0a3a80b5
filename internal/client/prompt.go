package client

import (
	"errors"
	"io"
	"strings"

	"golang.org/x/term"

	"ddlgate/internal/lazy"
	"ddlgate/internal/plain"
	"ddlgate/parser"
)

var (
	exitCommand = lazy.Regexp(`(?i)^(exit|quit|logout|q|:q|\\q)[\s;]*$`)
	shortcut    = lazy.Regexp(`^\\([ldc])(\s+[^;]+)?[\s;]*$`)
)

// prompt runs entry after entry in one session, until the user leaves.
func (c *client) prompt() error {
	h, err := loadHistory(c.options.text("history_file"))
	if err != nil {
		c.say("ddlgate: the history is not kept: %v", err)
	}
	c.terminal.editor.History = h
	server := c.console.Client
	c.say("Connected to ClickHouse %s at %s as %s. DDL goes through ddlgate.\n", server.Server.Version, server.Options().Address(), server.Options().User)
	for {
		entry, err := c.readEntry()
		switch {
		case errors.Is(err, io.EOF), exitCommand().MatchString(entry):
			c.say("Bye.")
			return nil
		case errors.Is(err, errInterrupted), err == nil && entry == "":
			continue
		case errors.Is(err, errLongLine):
			c.say("ddlgate: %v", err)
			continue
		case err != nil:
			return err
		}
		if err := h.keep(entry); err != nil {
			c.say("ddlgate: the history is not kept: %v", err)
		}
		if _, err := c.run("<prompt>", expand(entry)); err != nil {
			c.say("ddlgate: %v", err)
		}
	}
}

// readEntry reads up to the end of a line or, with --multiline, a semicolon. A pasted line break ends nothing.
func (c *client) readEntry() (string, error) {
	var entry string
	var cut error
	for prompt := plain.Line(c.console.Database()) + " :) "; ; prompt = ":-] " {
		line, err := c.terminal.readLine(prompt)
		pasted := errors.Is(err, term.ErrPasteIndicator)
		if errors.Is(err, errLongLine) && c.options.on("multiline") {
			cut = err
		} else if err != nil && !pasted {
			return "", err
		}
		line, continued := strings.CutSuffix(line, `\`)
		entry += line + "\n"
		whole := strings.TrimSpace(entry)
		var last parser.Token
		for t := range code(whole) {
			last = t
		}
		ended := last.Is(";") || last.Is(`\G`) || whole == "" || exitCommand().MatchString(whole) || shortcut().MatchString(whole)
		if !pasted && !continued && (ended || !c.options.on("multiline")) {
			return whole, cut
		}
	}
}

// expand spells out \l, \d and \c.
func expand(entry string) string {
	switch m := shortcut().FindStringSubmatch(entry); {
	case m == nil:
		return entry
	case m[1] == "l":
		return "SHOW DATABASES" + m[2]
	case m[1] == "c":
		return "USE" + m[2]
	case m[2] == "":
		return "SHOW TABLES"
	default:
		return "DESCRIBE TABLE" + m[2]
	}
}
