package plain

import "testing"

func TestUntrustedTextStaysText(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{Line("größe 表"), "größe 表"},
		{Line("a\x1b[2Jb\r\n::error::x"), `a\x1b[2Jb\r\n::error::x`},
		{Line("a\u202eb\u009b\xe9\tc"), `a\u202eb\u009b\xe9 c`},
		{Block("a\r\nb\rc"), "a\n" + `b\rc`},
		{Shorten("SELECT\n    1", 20), "SELECT 1"},
		{Shorten("ééééééé", 4), "ééé…"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}
