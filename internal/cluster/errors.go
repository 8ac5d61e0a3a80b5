package cluster

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"syscall"

	"github.com/ClickHouse/clickhouse-go/v2"

	"ddlgate/internal/lazy"
	"ddlgate/internal/secret"
)

// The ClickHouse error codes that this package acts on.
const (
	codeUnknownDatabase      = 81
	codeUnknownSetting       = 115
	codeReadOnly             = 164
	codeUnknownUser          = 192
	codeWrongPassword        = 193
	codeRequiredPassword     = 194
	codeAddressNotAllowed    = 195
	codeSocketTimeout        = 209
	codeConnectionsFailed    = 279
	codeSettingConstraint    = 452
	codeAccessDenied         = 497
	codeAuthenticationFailed = 516
	codeNoRemoteShard        = 519
)

// ErrSkipped is the result of a read on a host that Options.SkipHosts names.
var ErrSkipped = errors.New("left out by --skip-host")

var errTimeout = errors.New("no answer in time")

// Error is a failure to get an answer from a host. It never holds the password.
type Error struct {
	// Host is the host:port that was asked.
	Host string
	// Code is ClickHouse's error code where the server refused. It is 0 where
	// the connection failed, and what the server did is unknown.
	Code    int
	Message string
	// Hint is what to do next, where that is known.
	Hint string

	down bool
	// grant is the one that the user lacks, such as REMOTE ON *.*.
	grant string
	cause error
}

func (e *Error) Error() string {
	text := e.Host + ": " + e.Message
	if e.Code != 0 {
		text = fmt.Sprintf("%s: code %d: %s", e.Host, e.Code, e.Message)
	}
	if e.Hint != "" {
		text = strings.TrimSuffix(text, ".") + "; " + e.Hint
	}
	return text
}

// Is matches the cause, such as context.Canceled. There is no Unwrap, since
// the driver's own text may hold credentials.
func (e *Error) Is(target error) bool { return errors.Is(e.cause, target) }

// Code returns the ClickHouse error code in err, or 0 if the server did not
// refuse: after a broken connection the outcome is unknown.
func Code(err error) int {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return 0
}

// Down reports whether the error of a Result shows that its host is down, as
// opposed to a host that refused the read or that there was no way to ask.
func Down(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.down
}

// Explain turns an error of a driver opened with these options into an *Error.
func (o Options) Explain(err error) error { return o.explainOf("", err) }

// explainOf is for the error of a statement, which may quote it.
func (o Options) explainOf(sql string, err error) error {
	if err == nil {
		return nil
	}
	e := &Error{Host: o.Address(), cause: err}
	if exception := exceptionOf(err); exception != nil {
		e.Code, e.Message = int(exception.Code), ServerMessage(exception.Message)
		e.Hint = o.refusalHint(e)
	} else {
		e.Message, e.Hint = o.connectionFault(err)
	}
	known := secret.Known{SQL: sql}
	// To blank a password that is also a name which the user gave would give it away.
	if o.Password != o.User && o.Password != o.Database {
		known.Passwords = []string{o.Password}
	}
	e.Message = known.Hide(e.Message)
	return e
}

var oldException = lazy.Regexp(`Code: (\d{1,5}), e\.displayText\(\) = (.*)`)

// exceptionOf also reads the body of an HTTP answer from a release that the driver does not know.
func exceptionOf(err error) *clickhouse.Exception {
	if exception, ok := errors.AsType[*clickhouse.Exception](err); ok && exception.Code != 0 {
		return exception
	}
	if response, ok := errors.AsType[*clickhouse.HTTPError](err); ok {
		if found := oldException().FindStringSubmatch(response.Error()); found != nil {
			code, _ := strconv.ParseInt(found[1], 10, 32) // it has five digits at most
			return &clickhouse.Exception{Code: int32(code), Message: found[2]}
		}
	}
	return nil
}

var exceptionNoise = lazy.Regexp(`(?s)DB::(Net)?Exception: |,? e\.what\(\) = DB::\w+|[,.]? Stack trace.*| \(version [0-9][^\n]*\)`)

// ServerMessage drops the noise from a server's error, also one recorded in a queue entry or a log.
func ServerMessage(message string) string {
	return strings.TrimSpace(exceptionNoise().ReplaceAllString(message, ""))
}

var missingGrant = lazy.Regexp(`necessary to have (?:the )?grant (.+? ON \S+?)\.?(?:\s|$)`)

func (o Options) refusalHint(e *Error) string {
	switch e.Code {
	case codeUnknownUser, codeWrongPassword, codeRequiredPassword, codeAuthenticationFailed:
		// The rest is a page about resetting the password.
		e.Message, _, _ = strings.Cut(e.Message, "\n")
		return fmt.Sprintf("check --user (%s) and --password, or CLICKHOUSE_USER and CLICKHOUSE_PASSWORD", o.User)
	case codeUnknownSetting:
		if strings.Contains(e.Message, "client_protocol_version") {
			return "this release is too old for ddlgate over HTTP; use the native port (usually 9000)"
		}
	case codeAddressNotAllowed:
		return "allow this machine's address for the user " + o.User
	case codeAccessDenied:
		if grant := missingGrant().FindStringSubmatch(e.Message); grant != nil {
			e.Message, e.grant = "the user "+o.User+" lacks a grant", grant[1]
			return fmt.Sprintf("have an administrator run: GRANT %s TO %s", grant[1], o.User)
		}
	case codeUnknownDatabase:
		if o.Database != "" && strings.Contains(e.Message, o.Database) {
			return "check --database"
		}
	}
	return ""
}

// connectionFault names the usual mistakes behind a failed connection.
func (o Options) connectionFault(err error) (message, hint string) {
	text := err.Error()
	if request, ok := errors.AsType[*url.Error](err); ok {
		text = request.Err.Error() // without the URL, which holds the user
	}
	if message, hint := o.tlsFault(err, text); message != "" {
		return message, hint
	}
	_, unresolved := errors.AsType[*net.DNSError](err)
	network, _ := errors.AsType[net.Error](err)
	response, _ := errors.AsType[*clickhouse.HTTPError](err)
	switch {
	case errors.Is(err, context.Canceled):
		return "interrupted", ""
	case unresolved:
		return "cannot resolve the host's name", "check --host"
	case errors.Is(err, syscall.ECONNREFUSED):
		return "connection refused", "check that ClickHouse is running, and --host and --port"
	case strings.Contains(text, "unexpected packet [72]"): // the H of HTTP/1.1
		return "this port speaks HTTP", "use the native port (usually 9000), or --dsn http://" + o.Address()
	case response != nil && strings.Contains(text, "is for clickhouse-client"):
		return "this port speaks the native protocol", "use the HTTP port (usually 8123), or --dsn clickhouse://" + o.Address()
	case response != nil:
		return fmt.Sprintf("HTTP %d %s, not from ClickHouse", response.StatusCode, http.StatusText(response.StatusCode)),
			"check the address, and any proxy in front of the server"
	case errors.Is(err, errTimeout):
		return text, "the server is overloaded, or the network drops packets"
	case network != nil && network.Timeout():
		return "no answer in time", "check --host, --secure and any firewall between, and that --port is not the other protocol's"
	case strings.Contains(text, "handshake") || strings.Contains(text, "server hello"):
		return "no ClickHouse greeting: " + lastClause(text), o.protocolHint()
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, syscall.ECONNRESET), errors.Is(err, syscall.EPIPE):
		return "the connection broke", "check that the server is still running"
	}
	return text, ""
}

func (o Options) tlsFault(err error, text string) (message, hint string) {
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	_, untrusted := errors.AsType[x509.UnknownAuthorityError](err)
	invalid, _ := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case notTLS, errors.Is(err, http.ErrSchemeMismatch):
		return "this port does not speak TLS", "drop --secure, or use the TLS port (usually 9440, or 8443 for HTTPS)"
	case untrusted:
		return "the server's certificate is signed by an unknown authority", "give that authority's certificate as the CA file"
	case invalid != nil:
		return "the server's certificate is refused: " + invalid.Err.Error(), "connect by a name that the certificate holds, or renew it"
	case strings.Contains(text, "remote error: tls"):
		return "the server refused the TLS session: " + lastClause(text), "it may require a client certificate"
	}
	return "", ""
}

func (o Options) protocolHint() string {
	if o.Secure {
		return "check that this is the TLS port of the protocol in use (usually 9440, or 8443 for HTTPS)"
	}
	return "if this is a TLS port, add --secure; else check --port"
}

func lastClause(text string) string {
	if i := strings.LastIndex(text, ": "); i >= 0 {
		return text[i+2:]
	}
	return text
}
