package parser

import (
	"strings"

	"ddlgate/internal/lazy"
)

// This file finds the secrets inside URLs, connection strings and JSON. It looks only
// around colons and equals signs, since a pattern run over a whole file is slow.

var (
	urlPassword = lazy.Regexp(`^://[^/\s:@']*:([^\s/']+|[^\s@']+)@`)
	jsonValue   = lazy.Regexp(`^:\s*"([^"]+)`)
	secretKeys  = wordSet("password pwd accountkey sig signature token access_token secret apikey api_key private_key")
)

func (t *masked) embedded() {
	const longest = 8192
	for i := 0; i < len(t.text); i++ {
		if t.text[i] != ':' && t.text[i] != '=' {
			continue
		}
		before, rest := t.text[:i], t.text[i:]
		var found []int
		switch {
		case rest[0] == '=':
			// After a space, token=5 is a comparison.
			if key, lead := lastWord(before); secretKeys[key] && (key[0] == 'p' || strings.ContainsAny(lead, "?&;'-")) {
				end := strings.IndexAny(rest, ";&'\" \t\r\n")
				if end < 0 {
					end = len(rest)
				}
				found = []int{0, end, 1, end}
			}
		case strings.HasPrefix(rest, "://"):
			if rest = rest[:min(len(rest), longest)]; strings.Contains(rest, "@") {
				found = urlPassword().FindStringSubmatchIndex(rest)
			}
		case strings.HasSuffix(before, `"`):
			if key, lead := lastWord(before[:i-1]); secretKeys[key] && lead == `"` {
				found = jsonValue().FindStringSubmatchIndex(rest[:min(len(rest), longest)])
			}
		}
		if found != nil {
			t.hide(i+found[2], i+found[3])
			i += found[1] - 1
		}
	}
}

// lastWord returns the short word that s ends with, in lower case, and the character before it.
func lastWord(s string) (word, lead string) {
	start := len(s)
	for start > 0 && len(s)-start < 16 && isWordByte(s[start-1]) {
		start--
	}
	return strings.ToLower(s[start:]), s[max(start-1, 0):start]
}

// onlyPlaceholder matches text that names a secret without holding it.
var onlyPlaceholder = lazy.Regexp(`^(\$\{\w+\}|\$[A-Z_]+|\{\{ ?\.?\w+ ?\}\}|<<\w+>>|\[HIDDEN\])$`)

func (t *masked) hide(start, end int) {
	if onlyPlaceholder().MatchString(t.text[start:end]) {
		return
	}
	if t.out == nil {
		t.out = []byte(t.text)
	}
	for i := start; i < end; i++ {
		if t.out[i] != '\n' {
			t.out[i] = '*'
		}
	}
}
