package cluster

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
)

const (
	defaultDialTimeout = 5 * time.Second
	defaultReadTimeout = 30 * time.Second
	defaultWakeTimeout = 3 * time.Minute

	// maxReads is how many reads run at once on one address.
	maxReads = 16
)

// Options say how to reach a server. The zero value is the user default on
// localhost:9000. A field that is set overrides the same part of DSN.
type Options struct {
	// DSN is a clickhouse://, tcp://, http:// or https:// address.
	DSN string
	// Host may carry a port, as host:port.
	Host string
	// Port defaults by protocol: 9000, 9440 with TLS, 8123 for HTTP, 8443 for HTTPS.
	Port     int
	User     string
	Password string
	Database string

	HTTP bool
	// HTTPPath is the URL path under which a proxy serves ClickHouse.
	HTTPPath string

	// Secure turns TLS on, as does any file named in TLS.
	Secure bool
	TLS    TLS

	// Migrate comes from the DSN.
	Migrate Migrate

	// SkipHosts are host:port names, as in system.clusters, that are never asked.
	SkipHosts []string

	// DialTimeout bounds connecting (5 s); ReadTimeout bounds one read (30 s).
	DialTimeout time.Duration
	ReadTimeout time.Duration
	// WakeTimeout bounds the wait for an idle cloud service: 3 minutes, or DialTimeout if that was given.
	WakeTimeout time.Duration
	// Notify, if set, is told of that wait.
	Notify func(message string)
}

// TLS says whom to trust, and who we are.
type TLS struct {
	// CAFile holds PEM certificates that are trusted beside the system's.
	CAFile   string
	CertFile string
	KeyFile  string
	// ServerName is the name to verify, where it is not the host's.
	ServerName string
	SkipVerify bool
}

// Config loads the files that t names.
func (t TLS) Config() (*tls.Config, error) {
	config := &tls.Config{
		MinVersion:         tls.VersionTLS12,
		ServerName:         t.ServerName,
		InsecureSkipVerify: t.SkipVerify, //nolint:gosec // only at the user's request
	}
	if t.CAFile != "" {
		pem, err := os.ReadFile(t.CAFile)
		if err != nil {
			return nil, fmt.Errorf("cannot read the CA file: %w", err)
		}
		if config.RootCAs, err = x509.SystemCertPool(); err != nil {
			config.RootCAs = x509.NewCertPool()
		}
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("the CA file %s holds no PEM certificate", t.CAFile)
		}
	}
	if (t.CertFile == "") != (t.KeyFile == "") {
		return nil, errors.New("a client certificate needs both its certificate file and its key file")
	}
	if t.CertFile != "" {
		pair, err := tls.LoadX509KeyPair(t.CertFile, t.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("cannot load the client certificate %s: %w", t.CertFile, err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// Resolve returns the options with the DSN folded in and every default filled.
// Connect calls it; call it first to refuse bad options without connecting.
func (o Options) Resolve() (Options, error) {
	if strings.ContainsAny(o.Host, "/@") {
		return Options{}, errors.New("--host takes a host name; give an address with a scheme or a user as --dsn")
	}
	if host, port, err := net.SplitHostPort(o.Host); err == nil {
		number, err := parsePort(port)
		if err != nil {
			return Options{}, fmt.Errorf("--host: %w", err)
		}
		o.Host, o.Port = host, cmp.Or(o.Port, number)
	}
	if o.DSN != "" {
		dsn, err := parseDSN(o.DSN)
		if err != nil {
			return Options{}, err
		}
		o = o.over(dsn)
	}
	if o.Port < 0 || o.Port > 65535 {
		return Options{}, fmt.Errorf("--port %d: %w", o.Port, errPort)
	}
	for _, skipped := range o.SkipHosts {
		if _, _, err := SplitAddress(skipped); err != nil {
			return Options{}, fmt.Errorf("--skip-host %q: write it as HOST:PORT, as system.clusters has it", skipped)
		}
	}
	o.Secure = o.Secure || o.TLS.CAFile != "" || o.TLS.CertFile != ""
	o.Host = cmp.Or(strings.Trim(o.Host, "[]"), "localhost")
	o.Port = cmp.Or(o.Port, defaultPort(o.HTTP, o.Secure))
	o.User = cmp.Or(o.User, "default")
	o.WakeTimeout = cmp.Or(o.WakeTimeout, o.DialTimeout, defaultWakeTimeout)
	o.DialTimeout = cmp.Or(o.DialTimeout, defaultDialTimeout)
	o.ReadTimeout = cmp.Or(o.ReadTimeout, defaultReadTimeout)
	return o, nil
}

// over fills what o leaves unset from a parsed DSN.
func (o Options) over(dsn Options) Options {
	o.DSN, o.Migrate = "", dsn.Migrate
	o.Host = cmp.Or(o.Host, dsn.Host)
	o.Port = cmp.Or(o.Port, dsn.Port)
	o.User = cmp.Or(o.User, dsn.User)
	o.Password = cmp.Or(o.Password, dsn.Password)
	o.Database = cmp.Or(o.Database, dsn.Database)
	o.HTTP = o.HTTP || dsn.HTTP
	o.HTTPPath = cmp.Or(o.HTTPPath, dsn.HTTPPath)
	o.Secure = o.Secure || dsn.Secure
	o.TLS.ServerName = cmp.Or(o.TLS.ServerName, dsn.TLS.ServerName)
	o.TLS.SkipVerify = o.TLS.SkipVerify || dsn.TLS.SkipVerify
	o.DialTimeout = cmp.Or(o.DialTimeout, dsn.DialTimeout)
	o.ReadTimeout = cmp.Or(o.ReadTimeout, dsn.ReadTimeout)
	return o
}

func defaultPort(http, secure bool) int {
	switch {
	case http && secure:
		return 8443
	case http:
		return 8123
	case secure:
		return 9440
	}
	return 9000
}

var errPort = errors.New("a port is a number from 1 to 65535")

func parsePort(text string) (int, error) {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		return 0, errPort
	}
	return int(port), nil
}

// SplitAddress splits host:port. An IPv6 host may come with or without brackets.
func SplitAddress(address string) (host string, port int, err error) {
	colon := strings.LastIndexByte(address, ':')
	if colon < 1 {
		return "", 0, errors.New("an address is HOST:PORT")
	}
	port, err = parsePort(address[colon+1:])
	return strings.Trim(address[:colon], "[]"), port, err
}

// JoinAddress is the host:port by which every report names a host.
func JoinAddress(host string, port int) string {
	return net.JoinHostPort(strings.Trim(host, "[]"), strconv.Itoa(port))
}

// Address is the host:port of resolved options.
func (o Options) Address() string { return JoinAddress(o.Host, o.Port) }

// Skips reports whether the host:port is among SkipHosts.
func (o Options) Skips(address string) bool {
	for _, skipped := range o.SkipHosts {
		if host, port, err := SplitAddress(skipped); err == nil && strings.EqualFold(JoinAddress(host, port), address) {
			return true
		}
	}
	return false
}

// dialWithoutDeadline keeps the dial time-out from becoming a setting of the
// driver's first HTTP query, which a read-only user's server would refuse.
func dialWithoutDeadline(ctx context.Context, id int, options *clickhouse.Options, dial clickhouse.Dial) (clickhouse.DialResult, error) {
	undated, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	result, err := clickhouse.DefaultDialStrategy(undated, id, options, dial)
	if err != nil && ctx.Err() != nil {
		err = ctx.Err()
	}
	return result, err
}

// Driver translates resolved options for clickhouse-go.
func (o Options) Driver() (*clickhouse.Options, error) {
	driver := &clickhouse.Options{
		Addr:        []string{o.Address()},
		Auth:        clickhouse.Auth{Database: o.Database, Username: o.User, Password: o.Password},
		DialTimeout: o.DialTimeout,
		// Each read has a limit of its own, which a probe may set high.
		ReadTimeout: 24 * time.Hour,
		// The driver frees a connection a moment after its last row is read.
		MaxOpenConns: 2 * maxReads,
		MaxIdleConns: maxReads,
		HttpUrlPath:  o.HTTPPath,
	}
	driver.ClientInfo.Products = []struct{ Name, Version string }{{Name: "ddlgate", Version: "1"}}
	if o.HTTP {
		driver.Protocol, driver.DialStrategy = clickhouse.HTTP, dialWithoutDeadline
	}
	if !o.Secure {
		return driver, nil
	}
	var err error
	if driver.TLS, err = o.TLS.Config(); err != nil {
		return nil, err
	}
	if o.TLS.CertFile == "" {
		// The driver takes an empty password over HTTPS to mean a client certificate.
		driver.HttpHeaders = map[string]string{"X-ClickHouse-SSL-Certificate-Auth": "off"}
	}
	return driver, nil
}
