package client

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"ddlgate/internal/cluster"
	"ddlgate/internal/config"
)

// options is what the command line, the config file and the environment say together, by the config file's keys.
type options map[string]string

func (o options) on(name string) bool {
	value, given := o[name]
	return given && (value == "" || switches[strings.ToLower(strings.TrimSpace(value))])
}

func (o options) text(name string) string { return strings.TrimSpace(o[name]) }

// under adds the values that o lacks.
func (o options) under(lower map[string]string) {
	for name, value := range lower {
		if _, given := o[name]; !given {
			o[name] = value
		}
	}
}

func isAddress(arg string) bool { return strings.HasPrefix(arg, "clickhouse:") }

// errAddress quotes nothing: in a malformed address any part may be the password.
var errAddress = errors.New("the address is malformed: write it as clickhouse://USER:PASSWORD@HOST:PORT,HOST:PORT/DATABASE?secure, " +
	"and percent-encode any of @ : / ? # % in the password")

// useAddress reads a connection string, of which every part may be left out.
func (a *Arguments) useAddress(o options) error {
	if len(a.hosts)+len(a.ports) > 0 {
		return errors.New("give a clickhouse:// address or --host and --port, not both")
	}
	rest, query, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(a.address, "clickhouse:"), "//"), "?")
	hosts, database, _ := strings.Cut(rest, "/")
	found := map[string]string{"database": database}
	if at := strings.LastIndex(hosts, "@"); at >= 0 {
		var hasPassword bool
		found["user"], found["password"], hasPassword = strings.Cut(hosts[:at], ":")
		if hosts = hosts[at+1:]; hasPassword && found["password"] == "" && !a.Has("password") {
			found["ask-password"] = "1"
		}
	}
	if query == "secure" || query == "s" || query == "secure=true" || query == "secure=1" {
		found["secure"] = "1"
	} else if query != "" || strings.Contains(database, "@") {
		return errAddress
	}
	for name, encoded := range found {
		if value, err := url.PathUnescape(encoded); err != nil {
			return errAddress
		} else if value != "" {
			o.under(map[string]string{name: value})
		}
	}
	for entry := range strings.FieldsFuncSeq(hosts, func(r rune) bool { return r == ',' }) {
		host, port, err := net.SplitHostPort(entry)
		if err != nil {
			host = entry
		} else if !isInteger(port) {
			return errAddress
		}
		a.hosts, a.ports = append(a.hosts, host), append(a.ports, port)
	}
	return nil
}

// useDSN reads ddlgate's own form of an address. A flag beats the same part of it.
func (a *Arguments) useDSN(o options, own *cluster.Options) error {
	dsn, err := cluster.Options{DSN: own.DSN}.Resolve()
	if err != nil {
		return err
	} else if dsn.HTTP {
		return errors.New("client speaks only the native protocol, like clickhouse-client; use a clickhouse:// address, or ddlgate apply")
	}
	own.DSN, own.TLS.ServerName, own.TLS.SkipVerify = "", dsn.TLS.ServerName, dsn.TLS.SkipVerify
	own.DialTimeout, own.WakeTimeout = dsn.DialTimeout, dsn.WakeTimeout
	found := map[string]string{"host": dsn.Host, "port": strconv.Itoa(dsn.Port), "user": dsn.User, "password": dsn.Password, "database": dsn.Database}
	maps.DeleteFunc(found, func(name, value string) bool { return value == "" || name == "user" && value == "default" })
	if dsn.Secure {
		found["secure"] = "1"
	}
	o.under(found)
	return nil
}

// resolve follows the real client: flags, then the address, a named connection, the rest of the config file, and last the environment.
func (a *Arguments) resolve(own *cluster.Options) (options, error) {
	o := options(maps.Clone(a.values))
	if a.Has("password") && a.Has("ask-password") {
		return nil, errors.New("give --password or --ask-password, not both")
	}
	if a.address != "" {
		if err := a.useAddress(o); err != nil {
			return nil, err
		}
	}
	file, err := config.FindClient(o["config-file"])
	if err != nil {
		return nil, err
	}
	first := func(list []string) string { return strings.Join(list[:min(len(list), 1)], "") }
	host := cmp.Or(first(a.hosts), file.Values["host"], os.Getenv("CLICKHOUSE_HOST"))
	if own.DSN == "" && cmp.Or(host, first(a.ports), a.address, o["connection"], file.Values["port"]) == "" {
		own.DSN = os.Getenv("DDLGATE_DSN")
	}
	delete(o, "host")
	delete(o, "port")
	if own.DSN != "" {
		if err := a.useDSN(o, own); err != nil {
			return nil, err
		}
	}
	fromFile, err := file.Connection(o["connection"], cmp.Or(o["host"], host, "localhost"))
	if err != nil {
		return nil, err
	}
	for _, name := range []string{"jwt", "ssh-key-file", "quota_key"} {
		if _, given := fromFile[name]; given {
			return nil, fmt.Errorf("%s: client does not support <%s>", file.Path, name)
		}
	}
	if a.Has("password") {
		delete(fromFile, "ask-password")
	}
	o.under(fromFile)
	for _, name := range []string{"host", "user", "password", "history_file"} {
		if value, set := os.LookupEnv("CLICKHOUSE_" + strings.ToUpper(name)); set {
			o.under(map[string]string{name: value})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(flags)) {
		if value := o[name]; (flags[name] == none || name == "echo") && value != "" && !isSwitch(value) {
			return nil, fmt.Errorf("%s takes true or false", name)
		}
	}
	return o, nil
}

// connectTimeout is a setting, but one that the client needs before it can ask a server about settings.
func (a *Arguments) connectTimeout(o options) (time.Duration, error) {
	value := o.text("connect_timeout")
	for _, s := range a.settings {
		if strings.ReplaceAll(s.Name, "-", "_") == "connect_timeout" {
			value = s.Value
		}
	}
	timeout, err := time.ParseDuration(cmp.Or(value, "0") + "s")
	if err != nil || timeout < 0 {
		return 0, errors.New("--connect_timeout takes a number of seconds")
	}
	return timeout, nil
}

// servers returns the addresses to try in turn. own has what ddlgate's flags say.
func (a *Arguments) servers(o options, own cluster.Options) ([]cluster.Options, error) {
	const ssl = "openSSL.client."
	if a.Has("secure") && a.Has("no-secure") {
		return nil, errors.New("give --secure or --no-secure, not both")
	}
	own.User, own.Password, own.Database = o.text("user"), o["password"], o.text("database")
	timeout, err := a.connectTimeout(o)
	if err != nil {
		return nil, err
	}
	own.DialTimeout, own.WakeTimeout = cmp.Or(timeout, own.DialTimeout), cmp.Or(timeout, own.WakeTimeout)
	var servers []cluster.Options
	for i := range max(len(a.hosts), len(a.ports), 1) {
		at := func(list []string) string { return strings.Join(list[min(i, len(list)):min(i+1, len(list))], "") }
		s := own
		s.Host = cmp.Or(at(a.hosts), o.text("host"))
		if port := cmp.Or(at(a.ports), o.text("port")); port != "" {
			if s.Port, _ = strconv.Atoi(port); s.Port <= 0 {
				return nil, errors.New("--port: a port is a number from 1 to 65535")
			}
		}
		_, decided := o["secure"]
		implied := s.Port == 9440 || strings.HasSuffix(s.Host, ".clickhouse.cloud")
		if s.Secure = a.Has("secure") || !o.on("no-secure") && (o.on("secure") || implied && !decided); s.Secure {
			s.TLS.CAFile = cmp.Or(s.TLS.CAFile, o.text(ssl+"caConfig"))
			s.TLS.CertFile = cmp.Or(s.TLS.CertFile, o.text(ssl+"certificateFile"))
			s.TLS.KeyFile = cmp.Or(s.TLS.KeyFile, o.text(ssl+"privateKeyFile"))
		}
		s.TLS.ServerName = cmp.Or(o.text("tls-sni-override"), s.TLS.ServerName)
		s.TLS.SkipVerify = s.TLS.SkipVerify || o.on("accept-invalid-certificate") || o.text(ssl+"verificationMode") == "none" ||
			o.text(ssl+"invalidCertificateHandler.name") == "AcceptCertificateHandler"
		s, err := s.Resolve()
		if err != nil {
			return nil, err
		}
		servers = append(servers, s)
	}
	return servers, nil
}
