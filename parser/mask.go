package parser

import (
	"cmp"
	"slices"
	"strings"
)

// Mask hides the passwords and keys in SQL, or in a message that quotes SQL.
// It writes a star over each hidden byte, so spans still point to the right place.
// It errs toward hiding: in a call that takes credentials, only the first string survives.
func Mask(sql string) string {
	m := masked{text: sql}
	if worthLexing(sql) {
		m.scan(0, len(sql), false)
	}
	m.embedded()
	if m.out == nil {
		return sql
	}
	return string(m.out)
}

// worthLexing spares most text the lexer. A token that is a secret has quotes, or follows the word "password".
func worthLexing(text string) bool {
	for i := range len(text) {
		switch text[i] {
		case '\'', '"', '$', "‘"[0]:
			return true
		case '/':
			if strings.HasPrefix(text[i:], "/*") {
				return true
			}
		case 'p', 'P':
			if rest := text[i:]; len(rest) >= len("password") && rest[3]|0x20 == 's' && strings.EqualFold(rest[:len("password")], "password") {
				return true
			}
		}
	}
	return false
}

// Names are compared with lists, in lower case. Patterns took a fifth of a whole lint.
var (
	secretEndings = strings.Fields(`password passwd passphrase pwd secret token credential credentials authorization
		connectionstring connection_string`)
	secretKeyKinds = strings.Fields("access account api private encryption license secret ssl")
	secretForms    = strings.Fields("_sha256_hex _hash _hex _pem _id")

	// Calls whose first argument, an address, may stay. Each family stands for the names that start with it.
	credentialCalls    = wordSet("mysql postgresql materializedmysql materializedpostgresql oss")
	credentialFamilies = strings.Fields(`mongodb redis remote s3 gcs cosn iceberg deltalake hudi paimon datalakecatalog externaldistributed
		arrowflight ytsaurus encrypt decrypt tryencrypt trydecrypt aes_encrypt aes_decrypt hmac`)
	// Calls that may carry a secret from the first argument on, as do all of Azure's.
	connectionCalls = wordSet("odbc jdbc header headers")
)

// isSecretName looks at the end of a name, so that token_type and password_changed_at are ordinary columns.
func isSecretName(name string) bool {
	name = strings.ToLower(name)
	// A token_id is an ordinary column too, and an access_key_id is not.
	if strings.HasSuffix(name, "_id") && !strings.Contains(name, "access") {
		return false
	}
	endsWith := func(ending string) bool { return strings.HasSuffix(name, ending) }
	if i := slices.IndexFunc(secretForms, endsWith); i >= 0 {
		name = strings.TrimSuffix(name, secretForms[i])
	}
	if endsWith("key") {
		name = strings.TrimSuffix(strings.TrimSuffix(name, "key"), "_")
		return slices.ContainsFunc(secretKeyKinds, endsWith)
	}
	return slices.ContainsFunc(secretEndings, endsWith)
}

// masked is a text, and a copy of it once something is hidden.
type masked struct {
	text string
	out  []byte
}

type masker struct {
	lexer
	*masked
	// before and last are the two tokens read before the present one.
	before, last string
	// all hides every string up to the end of the statement.
	all bool
	// depth counts open brackets. call and source are the depths of the credential call,
	// and of the dictionary source or disk, being read, or 0.
	depth, call, source int
	spareFirst          bool
}

// scan reads text[from:to]. Statements get commented out, passwords and all, so each run of comments is scanned too.
func (t *masked) scan(from, to int, inComment bool) {
	m := masker{lexer: lexer{filled: &filled{text: t.text[:to]}, at: from, noComments: inComment}, masked: t}
	for run := -1; ; {
		next := m.next()
		start := int(next.start)
		if next.kind == tokenComment && start > 0 && t.text[start-1] == ':' && m.rewind(start+2) {
			continue // a URL in a message
		}
		if next.kind == tokenComment {
			if run < 0 {
				run = start
			}
			continue
		}
		if run >= 0 {
			t.scan(run, start, true)
			run = -1
		}
		if next.kind == tokenEnd {
			return
		}
		m.token(next, t.text[start:next.end])
	}
}

func (m *masker) token(t token, text string) {
	switch t.kind {
	case tokenString, tokenUnclosed, tokenName:
		m.quotedText(t, text)
		if t.kind == tokenName {
			text = unquote(text)
		}
	case tokenSymbol, tokenInvalid:
		if m.symbol(text); m.noComments && strings.ContainsAny(text, "-#/*") {
			return
		}
	default:
		m.all = m.all || t.kind == tokenWord && m.opensSecrets(text)
		// A dictionary's source takes values without quotes.
		if m.source > 0 && strings.EqualFold(m.last, "PASSWORD") || t.kind == tokenNumber && m.last == "=" && strings.EqualFold(m.before, "password") {
			m.hide(int(t.start), int(t.end))
		}
	}
	m.before, m.last = m.last, text
}

// opensSecrets reports whether, after this word, any string of the statement may be a secret.
func (m *masker) opensSecrets(word string) bool {
	if strings.EqualFold(m.last, "IDENTIFIED") {
		return strings.EqualFold(word, "BY") || strings.EqualFold(word, "WITH")
	}
	return strings.EqualFold(m.last, "NAMED") && strings.EqualFold(word, "COLLECTION")
}

func (m *masker) symbol(text string) {
	switch text {
	case "(":
		m.depth++
		if len(m.last) >= len("s3") && len(m.last) <= 32 {
			m.open(strings.ToLower(m.last))
		}
	case ",":
		m.spareFirst = false
	case ")":
		if m.depth--; m.depth < m.call {
			m.call = 0
		}
		if m.depth < m.source {
			m.source = 0
		}
	case ";":
		m.all, m.call, m.source, m.depth = false, 0, 0, 0
	}
}

// open notes the start of a call that takes secrets.
func (m *masker) open(name string) {
	startsWith := func(family string) bool { return strings.HasPrefix(name, family) }
	switch {
	case connectionCalls[name] || strings.Contains(name, "azure"):
		m.call, m.spareFirst = cmp.Or(m.call, m.depth), false
	case m.call == 0 && (credentialCalls[name] || slices.ContainsFunc(credentialFamilies, startsWith)):
		m.call, m.spareFirst = m.depth, true
	case m.source == 0 && (name == "source" || name == "disk"):
		m.source = m.depth
	}
}

// named reports whether the words before a string say that it is a secret.
func (m *masker) named() bool {
	name := m.last
	switch {
	case name == "=":
		name = m.before
	case strings.EqualFold(m.before, "COLUMN"), strings.EqualFold(m.before, "EXISTS"):
		return false // a comment on a column
	}
	if m.source > 0 && (strings.EqualFold(name, "key") || strings.EqualFold(name, "key_hex")) {
		return true
	}
	return len(name) < 64 && isSecretName(name)
}

func (m *masker) quotedText(t token, text string) {
	start, end := int(t.start), int(t.end)
	secret := text[0] != '`' && (m.all || m.call > 0 && !m.spareFirst || m.named())
	m.spareFirst = false
	if !secret {
		// An apostrophe in prose, or a quote left open, must not shield the SQL after it.
		apostrophe := start > 0 && isWordByte(m.text[start-1]) && text[0] == '\''
		if t.kind != tokenUnclosed && !apostrophe || m.rewind(start+1) {
			return
		}
	}
	if text[0] == '\'' || text[0] == '"' {
		if start++; t.kind != tokenUnclosed {
			m.at = m.meantEnd(end, text[0])
			end = m.at - 1
		}
	}
	m.hide(start, end)
}

// meantEnd returns where a secret was meant to end, if a quote inside it has closed its string early, as in 'it's mine'.
func (m *masker) meantEnd(end int, quote byte) int {
	const longest = 256
	line, _, _ := strings.Cut(m.text[end:min(end+longest, len(m.lexer.text))], "\n")
	last := strings.LastIndexByte(line, quote)
	if last < 0 {
		return end
	}
	broken := isWordByte(line[0])
	for t := range Tokens(line) {
		// A string that goes on in the next line opens after a space, a comma or a bracket.
		broken = broken || t.Kind == TokenInvalid && t.Span.Start == last && last > 0 && !strings.ContainsAny(line[last-1:last], " \t,([=")
	}
	if !broken {
		return end
	}
	return end + last + 1
}
