package cluster

import (
	"errors"
	"strings"

	"ddlgate/parser"
)

// HideSecrets takes a statement's passwords out of what a server said about it. A syntax error quotes
// the statement from the middle, without the words by which [parser.Mask] would know them, and may cut one short.
func HideSecrets(sql, message string) string {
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

// explainOf is [Options.Explain] for the error of a statement.
func (o Options) explainOf(sql string, err error) error {
	err = o.Explain(err)
	if e, ok := errors.AsType[*Error](err); ok && e.Code != 0 {
		e.Message = HideSecrets(sql, e.Message)
	}
	return err
}
