package input

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"ddlgate/internal/config"
)

func TestFixKeepsTheFileAsItWasSaved(t *testing.T) {
	const (
		before = "-- NOTE\nALTER TABLE t MODIFY TTL dt + INTERVAL 1 DAY;\n"
		after  = "-- NOTE\nALTER TABLE t MODIFY SETTING materialize_ttl_recalculate_only = 1;\n" +
			"ALTER TABLE t MODIFY TTL dt + INTERVAL 1 DAY SETTINGS materialize_ttl_after_modify = 0;\nALTER TABLE t MATERIALIZE TTL;\n"
	)
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(s string) string {
			encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.Replace(s, "NOTE", "größe", 1))
			if err != nil {
				t.Fatal(err)
			}
			return encoded
		}
	}
	for name, save := range map[string]func(string) string{
		"CRLF":     strings.NewReplacer("\n", "\r\n").Replace,
		"BOM":      func(s string) string { return "\xef\xbb\xbf" + s },
		"Latin-1":  strings.NewReplacer("NOTE", "gr\xf6\xdfe").Replace,
		"UTF-16LE": utf16(unicode.LittleEndian),
		"UTF-16BE": utf16(unicode.BigEndian),
	} {
		dir := t.TempDir()
		path, link := filepath.Join(dir, "real"), filepath.Join(dir, "1.sql")
		if err := os.WriteFile(path, []byte(save(before)), 0o640); err != nil {
			t.Fatal(err)
		}
		if err := os.Symlink(path, link); err != nil {
			t.Fatal(err)
		}
		if _, err := Fix(&Options{Paths: []string{dir}, Configs: &config.Finder{Fixed: &config.File{}}}); err != nil {
			t.Fatal(err)
		}
		got, _ := os.ReadFile(path)
		info, _ := os.Stat(path)
		entries, _ := os.ReadDir(dir)
		if string(got) != save(after) || len(entries) != 2 || runtime.GOOS != "windows" && info.Mode().Perm() != 0o640 {
			t.Errorf("%s: got %q with mode %v, beside %d files", name, got, info.Mode(), len(entries)-1)
		}
	}
}
