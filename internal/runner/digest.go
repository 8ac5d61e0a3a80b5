package runner

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"ddlgate/internal/lazy"
	"ddlgate/parser"
)

// token matches a comment, a string, a quoted name, a word, or any other character.
// Journals hold digests made with it, so it must never change.
var token = lazy.Regexp("(?s)--[^\n]*|/\\*.*?\\*/|'(?:[^'\\\\]|\\\\.|'')*'|`(?:[^`\\\\]|\\\\.)*`|\"(?:[^\"\\\\]|\\\\.)*\"|\\w+|\\S")

// tokens leaves out comments.
func tokens(sql string) []string {
	all := token().FindAllString(sql, -1)
	kept := all[:0]
	for _, t := range all {
		if !strings.HasPrefix(t, "--") && !strings.HasPrefix(t, "/*") {
			kept = append(kept, t)
		}
	}
	return kept
}

var stars = lazy.Regexp(`\*{2,}`)

// hidden drops passwords, filled secrets and their lengths. Given the digest of the whole text, a weak one could be guessed.
func hidden(file *parser.File, sql string) string {
	return stars().ReplaceAllString(parser.Mask(file.Redact(sql)), "*")
}

// Digest identifies a statement in its current database. Comments, layout, line ends and secrets do not count.
func Digest(file *parser.File, st *parser.Statement, database string) string {
	return digestOf(hidden(file, st.SQL), database)
}

// Matches reports whether a digest is the statement's. It also knows one from a release that saw no secret in it.
func Matches(digest string, file *parser.File, st *parser.Statement, database string) bool {
	return digest == Digest(file, st, database) || digest == digestOf(stars().ReplaceAllString(st.SQL, "*"), database)
}

func digestOf(sql, database string) string {
	text := database + "\n" + strings.ReplaceAll(strings.Join(tokens(sql), " "), "\r\n", "\n")
	return fmt.Sprintf("%.16x", sha256.Sum256([]byte(text)))
}
