package journal

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"ddlgate/internal/lazy"
	"ddlgate/parser"
)

// digestPrefix tells a digest from one of version 1. Journals hold digests, so the way to make them must never change.
const digestPrefix = "2:"

var stars = lazy.Regexp(`\*{2,}`)

func masked(file *parser.File, sql string) string { return parser.Mask(file.Redact(sql)) }

// withoutLengths keeps a digest from telling how long a secret is.
func withoutLengths(masked string) string { return stars().ReplaceAllString(masked, "*") }

// HasSecret reports whether a statement's digest leaves a part of it out.
func HasSecret(file *parser.File, st *parser.Statement) bool { return masked(file, st.SQL) != st.SQL }

// Digest identifies a statement in its current database. Comments, layout and line ends do not
// count. Nor do secrets: given the digest of the whole text, a weak one could be guessed.
func Digest(file *parser.File, st *parser.Statement, database string) string {
	if sql := masked(file, st.SQL); sql != st.SQL {
		return digestOf(withoutLengths(sql), "", database)
	}
	return plainDigest(st, database)
}

func plainDigest(st *parser.Statement, database string) string {
	if r := st.Rows; r != nil && r.Inline && r.Format != "values" {
		return digestOf(st.SQL[:r.Start], strings.TrimSpace(st.SQL[r.Start:]), database)
	}
	return digestOf(st.SQL, "", database)
}

func digestOf(sql, rows, database string) string {
	text := []byte(database + "\n")
	for t := range parser.Tokens(sql) {
		if t.Kind != parser.TokenComment {
			text = append(append(text, strings.ReplaceAll(t.Text, "\r\n", "\n")...), ' ')
		}
	}
	return fmt.Sprintf("%s%.16x", digestPrefix, sha256.Sum256(append(text, strings.ReplaceAll(rows, "\r\n", "\n")...)))
}

// Digests returns each that a journal may have for a statement: the current one, that of
// a release which saw no secret in it, and the same two of version 1.
func Digests(file *parser.File, st *parser.Statement, database string) []string {
	return []string{
		Digest(file, st, database), plainDigest(st, database),
		Version1Digest(file, st, database), version1DigestOf(withoutLengths(st.SQL), database),
	}
}

// Version1Digest is only for reading old journals. It takes the inside of $$a--b$$ for a comment, and a # comment for text.
func Version1Digest(file *parser.File, st *parser.Statement, database string) string {
	return version1DigestOf(withoutLengths(masked(file, st.SQL)), database)
}

var version1Token = lazy.Regexp("(?s)--[^\n]*|/\\*.*?\\*/|'(?:[^'\\\\]|\\\\.|'')*'|`(?:[^`\\\\]|\\\\.)*`|\"(?:[^\"\\\\]|\\\\.)*\"|\\w+|\\S")

func version1DigestOf(sql, database string) string {
	var kept []string
	for _, t := range version1Token().FindAllString(sql, -1) {
		if !strings.HasPrefix(t, "--") && !strings.HasPrefix(t, "/*") {
			kept = append(kept, t)
		}
	}
	return fmt.Sprintf("%.16x", sha256.Sum256([]byte(database+"\n"+strings.ReplaceAll(strings.Join(kept, " "), "\r\n", "\n"))))
}

// DefinitionDigest is that of an object as a server has it: its name, its UUID and its definition, or nothing where it has none.
func DefinitionDigest(file *parser.File, fields []string) string {
	text := ""
	if fields != nil {
		text = fmt.Sprintln(fields[0], fields[1], withoutLengths(masked(file, fields[2])))
	}
	return fmt.Sprintf("%.16x", sha256.Sum256([]byte(text)))
}
