package parser

import (
	"regexp"
	"strings"
)

// Mask hides the passwords and keys in SQL, or in a message that quotes SQL.
// It writes a star over each hidden byte, so spans still point to the right place.
// It errs toward hiding: in a call that takes credentials, only the first string survives.
func Mask(sql string) string {
	m := masker{lexer: lexer{filled: &filled{text: sql}}}
	m.run()
	if m.out == nil {
		return sql
	}
	return string(m.out)
}

var (
	secretName = regexp.MustCompile(`(?i)passw|pwd|secret|token($|[^is])|credential|connection_?string|(access|account|api|private|encryption|license)_?key|^key(_hex)?$`)
	// secretText finds a secret inside a URL or a connection string.
	secretText = regexp.MustCompile(`(?i)://[^/\s:@]*:([^\s@]+)@|\b(?:password|pwd|accountkey|sig|signature|token|secret|api_?key)=([^;&\s'"]+)`)

	// Calls whose first argument, an address, may stay.
	credentialCalls = wordSet(`mysql postgresql mongodb materializedmysql materializedpostgresql redis remote remotesecure
		s3 s3cluster s3queue gcs cosn oss iceberg icebergs3 icebergcluster icebergs3cluster deltalake deltalakes3
		deltalakecluster hudi hudicluster paimon paimons3 datalakecatalog externaldistributed arrowflight ytsaurus
		encrypt decrypt trydecrypt aes_encrypt_mysql aes_decrypt_mysql hmac`)
	// Calls that may carry a secret from the first argument on.
	connectionCalls = wordSet(`azureblobstorage azureblobstoragecluster azurequeue icebergazure deltalakeazure paimonazure
		odbc jdbc headers header`)
)

func isSecretName(name string) bool { return secretName.MatchString(name) }

type masker struct {
	lexer
	out []byte
	// before and last are the two tokens read before the present one.
	before, last string
	// all hides every string up to the end of the statement.
	all bool
	// depth counts open brackets; call is the depth of the credential call being read, or 0.
	depth, call int
	spareFirst  bool
}

func (m *masker) run() {
	for t := m.next(); t.kind != tokenEnd; t = m.next() {
		text := m.text[t.start:t.end]
		switch t.kind {
		case tokenComment:
			// Statements get commented out, passwords and all.
			m.at = int(t.start) + 2
			continue
		case tokenString, tokenUnclosed, tokenName:
			m.quotedText(t, text)
		case tokenSymbol:
			m.symbol(text)
		default:
			m.all = m.all || strings.EqualFold(text, "IDENTIFIED") ||
				strings.EqualFold(text, "COLLECTION") && strings.EqualFold(m.last, "NAMED")
			if t.kind == tokenNumber && strings.EqualFold(m.last, "PASSWORD") {
				m.hide(int(t.start), int(t.end))
			}
		}
		m.before, m.last = m.last, text
	}
	for _, found := range secretText.FindAllStringSubmatchIndex(m.text, -1) {
		m.hide(max(found[2], found[4]), max(found[3], found[5]))
	}
}

func (m *masker) symbol(text string) {
	switch text {
	case "(":
		m.depth++
		if name := strings.ToLower(m.last); m.call == 0 && credentialCalls[name] || connectionCalls[name] {
			m.call, m.spareFirst = m.depth, credentialCalls[name]
		}
	case ")":
		if m.depth--; m.depth < m.call {
			m.call = 0
		}
	case ";":
		m.all, m.call, m.depth = false, 0, 0
	}
}

func (m *masker) quotedText(t token, text string) {
	name := m.last
	if name == "=" {
		name = m.before
	}
	// Outside a call, key is an ordinary column.
	named := len(name) < 64 && isSecretName(name) && (m.depth > 0 || !strings.EqualFold(name, "key"))
	secret := named || m.all || m.call > 0 && !m.spareFirst
	m.spareFirst = false
	if text[0] == '`' {
		return
	}
	if !secret {
		// An apostrophe in prose, or in a comment, must not shield the SQL after it.
		if t.kind == tokenUnclosed || t.start > 0 && isWordByte(m.text[t.start-1]) && text[0] == '\'' {
			m.at = int(t.start) + 1
		}
		return
	}
	start, end := int(t.start), int(t.end)
	if text[0] == '\'' || text[0] == '"' {
		if start++; t.kind != tokenUnclosed {
			end--
		}
	}
	m.hide(start, end)
}

// onlyPlaceholder matches text that names a secret without holding it.
var onlyPlaceholder = regexp.MustCompile(`^(\$\{\w+\}|\$[A-Z_]+|\{\{ ?\.?\w+ ?\}\}|\[HIDDEN\])$`)

func (m *masker) hide(start, end int) {
	if onlyPlaceholder.MatchString(m.text[start:end]) {
		return
	}
	if m.out == nil {
		m.out = []byte(m.text)
	}
	for i := start; i < end; i++ {
		if m.out[i] != '\n' {
			m.out[i] = '*'
		}
	}
}
