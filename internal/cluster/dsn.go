package cluster

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// errDSN quotes nothing: in a malformed DSN any part may be the password.
var errDSN = errors.New("the DSN is malformed: write it as clickhouse://USER:PASSWORD@HOST:PORT/DATABASE, " +
	"with one host, and percent-encode any of @ : / ? # % in the password")

// tuningParameters are those of other Go tools' DSNs that change nothing on the server.
var tuningParameters = []string{
	"block_buffer_size", "client_info_product", "compress", "compress_level", "conn_max_lifetime",
	"connection_open_strategy", "debug", "max_compression_buffer", "max_idle_conns", "max_open_conns", "write_timeout",
}

func parseDSN(dsn string) (Options, error) {
	u, err := url.Parse(dsn)
	if err != nil || u.Hostname() == "" || strings.Contains(u.Host, ",") || strings.Contains(dsn, "#") || cutsPassword(u) {
		return Options{}, errDSN
	}
	o := Options{Host: u.Hostname(), User: u.User.Username(), Database: strings.Trim(u.Path, "/")}
	o.Password, _ = u.User.Password()
	switch u.Scheme {
	case "clickhouse", "tcp":
	case "clickhouses":
		o.Secure = true
	case "http", "https":
		o.HTTP, o.Secure = true, u.Scheme == "https"
	default:
		return Options{}, errors.New("the DSN must begin with clickhouse://, tcp://, http:// or https://")
	}
	if u.Port() != "" {
		if o.Port, err = parsePort(u.Port()); err != nil {
			return Options{}, errDSN
		}
	}
	parameters, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return Options{}, errDSN
	}
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		err := o.setParameter(name, parameters.Get(name))
		if err != nil && parameters.Has("password") {
			// An unencoded & turns the rest of a password into a parameter's name.
			return Options{}, errors.New("the DSN has a parameter that is unknown or malformed; percent-encode any & in the password")
		}
		if err != nil {
			return Options{}, fmt.Errorf("the DSN's parameter %q %w", name, err)
		}
	}
	return o, nil
}

// cutsPassword reports whether an unencoded / or ? ended the authority early,
// which leaves the user as the host and the password in the port, path or query.
func cutsPassword(u *url.URL) bool {
	if strings.Contains(u.EscapedPath(), "@") {
		return true
	}
	for parameter := range strings.SplitSeq(u.RawQuery, "&") {
		name, value, _ := strings.Cut(parameter, "=")
		credential := name == "password" || name == "user" || name == "username"
		if strings.Contains(name, "@") || !credential && strings.Contains(value, "@") {
			return true
		}
	}
	return false
}

func (o *Options) setParameter(name, value string) (err error) {
	switch name {
	case "user", "username":
		o.User = value
	case "password":
		o.Password = value
	case "database":
		o.Database = value
	case "http_path":
		o.HTTPPath = "/" + strings.TrimPrefix(value, "/")
	case "tls_server_name":
		o.TLS.ServerName = value
	case "secure", "s":
		var secure bool
		secure, err = parseSwitch(value)
		o.Secure = o.Secure || secure
	case "skip_verify":
		o.TLS.SkipVerify, err = parseSwitch(value)
	case "dial_timeout":
		o.DialTimeout, err = parseTimeout(value)
	case "read_timeout":
		o.ReadTimeout, err = parseTimeout(value)
	case "x-migrations-table":
		o.Migrate.Table = value
	case "x-migrations-table-engine":
		o.Migrate.Engine = value
	case "x-cluster-name":
		o.Migrate.Cluster = value
	default:
		// The x- parameters are golang-migrate's own.
		if !strings.HasPrefix(name, "x-") && !slices.Contains(tuningParameters, name) {
			return errors.New("is not supported; give a ClickHouse setting with SET or --setting, where the rules can see it")
		}
	}
	return err
}

func parseSwitch(value string) (bool, error) {
	if value == "" {
		return true, nil
	}
	on, err := strconv.ParseBool(value)
	if err != nil {
		return false, errors.New("takes true or false")
	}
	return on, nil
}

func parseTimeout(value string) (time.Duration, error) {
	if _, err := strconv.Atoi(value); err == nil {
		value += "s"
	}
	timeout, err := time.ParseDuration(value)
	if err != nil || timeout < 0 {
		return 0, errors.New("takes a duration, such as 10s")
	}
	return timeout, nil
}
