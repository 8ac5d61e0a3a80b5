// Package secret is the one place that takes passwords and keys out of text. Reports, progress, errors and the
// journal all pass through [Known.Hide], and the linter keeps other packages from the parser's means to that end.
package secret

import (
	"bytes"
	"net/url"
	"path"
	"reflect"
	"strconv"
	"strings"

	"ddlgate/parser"
)

// Known says which secrets a text may quote without the words around them that would give them away.
type Known struct {
	// Passwords are those of connections.
	Passwords []string
	// Files may have had secret values filled into their placeholders.
	Files []*parser.File
	// SQL is the statement that the text is about.
	SQL string
}

// Of knows the secrets that filled a file's placeholders.
func Of(file *parser.File) Known { return Known{Files: []*parser.File{file}} }

// Hide hides the secrets that a text shows by itself.
func Hide(text string) string { return Known{}.Hide(text) }

// Hide hides the known secrets, and those that the text shows by itself.
func (k Known) Hide(text string) string {
	for _, password := range k.Passwords {
		// To blank a very short one would garble the text, and so give it away.
		if quoted := strconv.Quote(password); len(password) >= 4 {
			for _, form := range []string{password, url.QueryEscape(password), quoted[1 : len(quoted)-1], path.Clean(password)} {
				text = strings.ReplaceAll(text, form, "[HIDDEN]")
			}
		}
	}
	if k.SQL != "" && text != "" {
		text = hideQuoted(k.SQL, text)
	}
	for _, file := range k.Files {
		text = file.Redact(text)
	}
	return parser.Mask(text)
}

// Source returns a file as it was written, with stars in place of its secrets, so that spans stay true.
func Source(file *parser.File) string { return parser.Mask(file.Source) }

// InAddresses returns the passwords of those arguments that look like a DSN, however ill-formed.
func InAddresses(args []string) (passwords []string) {
	for _, arg := range args {
		_, rest, _ := strings.Cut(arg, ":/")
		if _, password, ok := strings.Cut(rest[:max(strings.LastIndexByte(rest, '@'), 0)], ":"); ok {
			passwords = append(passwords, password)
		}
	}
	return passwords
}

// Without returns a copy of plain data with every string in it hidden, so that no new field can be forgotten.
func Without[T any](k Known, data T) T {
	k.hideValue(reflect.ValueOf(&data).Elem())
	return data
}

func (k Known) hideValue(v reflect.Value) {
	switch {
	case !v.CanSet() || v.IsZero():
	case v.Type() == reflect.TypeFor[string]():
		v.SetString(k.Hide(v.String()))
	case v.Kind() == reflect.Pointer:
		own := reflect.New(v.Type().Elem())
		own.Elem().Set(v.Elem())
		v.Set(own)
		k.hideValue(own.Elem())
	case v.Kind() == reflect.Slice:
		v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		for i := range v.Len() {
			k.hideValue(v.Index(i))
		}
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			k.hideValue(v.Field(i))
		}
	}
}

// Error returns one whose text is hidden, and that still matches what err does.
func (k Known) Error(err error) error {
	if err == nil {
		return nil
	}
	return hiddenError{k.Hide(err.Error()), err}
}

type hiddenError struct {
	text  string
	cause error
}

func (e hiddenError) Error() string { return e.text }
func (e hiddenError) Unwrap() error { return e.cause }

// hideQuoted takes a statement's passwords out of what a server said about it. A syntax error quotes
// the statement from the middle, without the words by which [parser.Mask] would know them, and may cut one short.
func hideQuoted(sql, message string) string {
	const shortest, mostSecrets = 3, 1000
	masked, out := parser.Mask(sql), []byte(message)
	for at, n := 0, 0; at < len(sql) && n < mostSecrets; at++ {
		end := at
		for end < len(sql) && masked[end] == '*' {
			end++
		}
		secret := sql[at:end]
		if strings.Trim(secret, "*") == "" {
			continue
		}
		// The quote before it keeps a short secret from blanking other words.
		lead := sql[max(at-1, 0):at]
		for i := range message {
			length := commonPrefix(message[i:], secret)
			quoted := strings.HasSuffix(message[:i], lead) && (length >= shortest || length == len(secret) && strings.HasPrefix(message[i+length:], lead))
			if quoted || length == len(secret) && length > shortest {
				copy(out[i:], strings.Repeat("*", length))
			}
		}
		// Where a quote in the password ends the string early, the server quotes it from there on.
		for _, tail := range strings.Split(secret, "'")[1:] {
			if len(tail) >= shortest {
				out = bytes.ReplaceAll(out, []byte(tail), bytes.Repeat([]byte("*"), len(tail)))
			}
		}
		at, n = end, n+1
	}
	return string(out)
}

func commonPrefix(a, b string) (n int) {
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}
