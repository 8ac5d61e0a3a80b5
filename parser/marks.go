package parser

import (
	"slices"
	"strings"

	"ddlgate/internal/lazy"
)

// Tool is a migration tool that records in a table what it has applied.
type Tool string

// The tools.
const (
	Goose         Tool = "goose"
	Dbmate        Tool = "dbmate"
	Liquibase     Tool = "Liquibase"
	GolangMigrate Tool = "golang-migrate"
	Flyway        Tool = "Flyway"
)

// mark is a comment with which a migration tool divides a file. Every mark ends a statement.
type mark struct {
	// direction is 1 for an up section, -1 for a down section, and 0 to stay in the present one.
	direction int
	changeset string
	delimiter string
	tool      Tool
}

// These read the text of one comment.
var (
	changesetForm = lazy.Regexp(`(?i)^changeset\s+("[^"]+"|[^\s:]+):\s*("[^"]+"|\S+)`)
	delimiterForm = lazy.Regexp(`(?i)\sendDelimiter:"?(?:\\n)?([^\s"]+)`)
	rollbackForm  = lazy.Regexp(`(?i)^--[ \t]?rollback[ \t]+(.*)$|^/\*\s*liquibase\s+rollback\b((?s:.*))\*/$`)
	liquibaseForm = lazy.Regexp(`(?i)^--\s*liquibase\s+formatted`)
	noRollback    = lazy.Regexp(`(?i)^\s*(empty|not required|changesetId:.*)[\s;]*$`)
)

func readMark(comment string) (mark, bool) {
	text, ok := strings.CutPrefix(comment, "--")
	if text = strings.TrimSpace(text); !ok || text == "" || !strings.ContainsRune("+mMbBcC", rune(text[0])) {
		return mark{}, false
	}
	// Each mark but a changeset has a sign in its first word, and prose seldom does.
	first, _, _ := strings.Cut(text, " ")
	if text[0]|0x20 != 'c' && !strings.ContainsAny(first, "+:") {
		return mark{}, false
	}
	words := append(strings.Fields(strings.ToLower(text)), "")
	switch words[0] {
	case "+goose", "+migrate":
		var tool Tool
		if words[0] == "+goose" {
			tool = Goose
		}
		switch words[1] {
		case "up":
			return mark{direction: 1, tool: tool}, true
		case "down":
			return mark{direction: -1, tool: tool}, true
		}
		return mark{tool: tool}, words[1] == "statementbegin" || words[1] == "statementend"
	case "migrate:up":
		return mark{direction: 1, tool: Dbmate}, true
	case "migrate:down":
		return mark{direction: -1, tool: Dbmate}, true
	case "migration:split", "bun:split":
		return mark{}, true
	case "changeset":
		m, ok := readChangeset(text)
		m.tool = Liquibase
		return m, ok
	}
	return mark{}, false
}

func readChangeset(text string) (mark, bool) {
	m := changesetForm().FindStringSubmatch(text)
	if m == nil {
		return mark{}, false
	}
	found := mark{changeset: strings.Trim(m[1], `"`) + ":" + strings.Trim(m[2], `"`)}
	if d := delimiterForm().FindStringSubmatch(text); d != nil && d[1] != ";" {
		found.delimiter = d[1]
	}
	return found, true
}

// liquibaseRollbacks returns the source with all but its rollback SQL blanked, or "" if it has none.
func liquibaseRollbacks(f *File) string {
	if !slices.ContainsFunc(f.Remarks, func(r Remark) bool { return liquibaseForm().MatchString(r.Text) }) {
		return ""
	}
	source := f.Source
	text := []byte(source)
	for i, c := range text {
		if c != '\n' {
			text[i] = ' '
		}
	}
	end := 0
	for _, r := range f.Remarks {
		m := rollbackForm().FindStringSubmatchIndex(f.Text(r.Span))
		if m == nil {
			continue
		}
		// Adjacent lines continue one statement; anything between them ends it.
		if strings.TrimSpace(source[min(end, r.Span.Start):r.Span.Start]) != "" {
			text[r.Span.Start] = ';'
		}
		end = r.Span.End
		if from, to := r.Span.Start+max(m[2], m[4]), r.Span.Start+max(m[3], m[5]); !noRollback().MatchString(source[from:to]) {
			copy(text[from:], source[from:to])
		}
	}
	return string(text)
}
