package secret

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"ddlgate/parser"
)

func TestWhatAServerQuotes(t *testing.T) {
	const sql = "CREATE TABLE t (a UInt8 DEFAULT 2 * 3) ENGINE = MySQL('h', 'd', 't', 'u', 'hun*ter2')"
	for message, want := range map[string]string{
		"near: 't', 'u', 'hun*ter2'). Expected": "near: '*', '*', '********'). Expected",
		"near: 'hun*t. Expected":                "near: '*****. Expected",
		"bad password hun*ter2":                 "bad password ********",
		"the table 'test' hunts, 2 * 3":         "the table 'test' hunts, 2 * 3",
	} {
		if got := (Known{SQL: sql}).Hide(message); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestEveryKindOfSecret(t *testing.T) {
	file := parser.Parse("1.sql", []byte("CREATE USER u IDENTIFIED BY '${DB_PASSWORD}'"), parser.Options{Vars: map[string]string{"DB_PASSWORD": "S3cr3t-filled"}})
	k := Known{Passwords: InAddresses([]string{"lint", "--dsn=tcp://u:a@b//S3cr3t\"@host"}), Files: []*parser.File{file}, SQL: "CREATE USER u IDENTIFIED BY 'it's S3cr3tpw'"}
	type nested struct{ Lines []string }
	data := &struct{ Inner *nested }{&nested{[]string{
		"cannot read tcp:/u:a@b/S3cr3t\"@host", `no command "tcp://u:a@b//S3cr3t\"@host"`, "wrong S3cr3t-filled",
		"failed at position 32 (s): s S3cr3tpw'", "s3('http://x', 'key', 'S3cr3t')",
	}}}
	for i, line := range Without(k, data).Inner.Lines {
		if strings.Contains(line, "S3cr3t") || !strings.Contains(data.Inner.Lines[i], "S3cr3t") {
			t.Errorf("%q became %q", data.Inner.Lines[i], line)
		}
	}
	if err := k.Error(fmt.Errorf("S3cr3t-filled: %w", io.EOF)); !errors.Is(err, io.EOF) || err.Error() != "${DB_PASSWORD}: EOF" {
		t.Error(err)
	}
}
