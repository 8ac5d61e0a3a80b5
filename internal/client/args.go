package client

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"ddlgate/internal/nearest"
	"ddlgate/parser"
)

// arity says whether a flag takes a value.
type arity uint8

const (
	none arity = iota
	required
	optional
)

// flags are those of the real client that are supported. Their names are also the keys of its config file.
var flags = map[string]arity{
	"host": required, "port": required, "user": required, "password": optional, "ask-password": none, "database": required,
	"secure": none, "no-secure": none, "accept-invalid-certificate": none, "tls-sni-override": required,
	"config-file": required, "connection": required,
	"query": required, "queries-file": required, "multiquery": none, "multiline": none, "query_id": required,
	"format": required, "vertical": none, "time": none, "echo": optional, "history_file": required,
	"help": none, "version": none,
	"ignore-error": none,
}

// FlagNames lists the supported flags of the real client, for a shell to complete.
func FlagNames() (names []string) {
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(flags)), slices.Sorted(maps.Keys(harmless))) {
		names = append(names, "--"+name)
	}
	return names
}

var synonyms = map[string]string{"config": "config-file", "output-format": "format"}

var letters = map[byte]string{
	'h': "host", 'u': "user", 'd': "database", 's': "secure", 'c': "config-file", 'C': "config-file", 'q': "query",
	'n': "multiquery", 'm': "multiline", 'f': "format", 'E': "vertical", 't': "time", 'V': "version", 'A': "disable_suggestion",
}

// harmless are the real client's flags that change neither a result nor standard output. They are taken, and do nothing.
var harmless = map[string]arity{
	// What it shows on standard error or a terminal.
	"progress": optional, "progress-table": optional, "enable-progress-table-toggle": required, "stacktrace": none,
	"memory-usage": optional, "print-profile-events": none, "profile-events-delay-ms": required, "hardware-utilization": none,
	"log-level": required, "no-warnings": none, "no-server-client-version-message": none, "chime": optional,
	// Its prompt.
	"highlight": required, "hilite": required, "hints": required, "prompt": required, "history_max_entries": required,
	"disable_suggestion": none, "suggestion_limit": required, "wait_for_suggestions_to_load": none,
	// How the bytes travel.
	"compression": required, "max_client_network_bandwidth": required, "proto_caps": required, "inline-insert-data": none,
	"opentelemetry-traceparent": required, "opentelemetry-tracestate": required,
	// A repeated setting is always taken, and the last wins.
	"allow_repeated_settings": none,
}

// unsupported are the real client's other flags. To pass over one would change the result, the output or the login.
var unsupported = strings.Fields(`external file name structure types scalar pager quota_key jwt login ssh-key-file ssh-key-passphrase
	one-time-password interactive stage query_kind processed-rows echo-formatted echo-query-id input-format server_logs_file
	fake-drop version-clean testmode allow_merge_tree_settings oauth-url oauth-client-id oauth-audience oauth-scope
	query-fuzzer-runs create-query-fuzzer-runs interleave-queries-file`)

// applyOnly are ddlgate's flags that need a journal, or a folder of migrations.
var applyOnly = []string{"journal", "baseline", "history-table", "resolve"}

// Arguments is a command line of the real client, with ddlgate's own flags among it.
type Arguments struct {
	// Own has ddlgate's flags, as --name=value.
	Own []string

	// values has the flags that are given once, by name. A switch is "1".
	values map[string]string
	// hosts and ports pair up in order.
	hosts, ports   []string
	address        string
	queries, files []string
	parameters     map[string]string
	settings       []parser.Setting
	// known lists every flag, for suggestions.
	known []string
}

// Has reports whether one of the real client's flags was given.
func (a *Arguments) Has(flag string) bool {
	_, given := a.values[flag]
	return given
}

type argumentReader struct {
	*Arguments
	own  map[string]bool
	rest []string
}

// Parse reads a command line. own names ddlgate's flags, and says which take a value.
// The real client's flags win a clash. An error never quotes a value, which may be a password.
func Parse(args []string, own map[string]bool) (*Arguments, error) {
	r := &argumentReader{&Arguments{values: map[string]string{}, parameters: map[string]string{}}, own, args}
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(flags)), slices.Sorted(maps.Keys(own))) {
		r.known = append(r.known, "--"+name)
	}
	for len(r.rest) > 0 {
		var err error
		at := len(args) - len(r.rest)
		switch arg := r.takeFlag(); {
		case strings.HasPrefix(arg, "--"):
			err = r.long(arg[2:])
		case len(arg) > 1 && arg[0] == '-':
			err = r.short(arg[1:])
		default:
			err = r.positional(arg, at+1)
		}
		if err != nil && at > 0 && r.Has("ask-password") && strings.HasPrefix(args[at-1], "--pas") && !strings.Contains(args[at-1], "=") {
			return nil, errors.New("what follows --password is no flag that client takes; if it is the password, join it to the flag with an equals sign")
		} else if err != nil {
			return nil, err
		}
	}
	if len(r.queries) > 0 && len(r.files) > 0 {
		return nil, errors.New("give --query or --queries-file, not both")
	}
	return r.Arguments, nil
}

func (r *argumentReader) take() (arg string) {
	arg, r.rest = r.rest[0], r.rest[1:]
	return arg
}

// takeFlag mends what the real client does: a dash that an editor made of --, and spaces around =.
func (r *argumentReader) takeFlag() string {
	arg := r.take()
	for _, dash := range []string{"\u2014", "\u2013", "\u2212"} {
		if name, ok := strings.CutPrefix(arg, dash); ok {
			arg = "--" + name
		}
	}
	if strings.HasPrefix(arg, "--") && !strings.Contains(arg, "=") && len(r.rest) > 1 && r.rest[0] == "=" {
		return arg + r.take() + r.take()
	}
	return arg
}

// seesValue reports whether the next argument is there, and is no flag.
func (r *argumentReader) seesValue() bool {
	return len(r.rest) > 0 && !strings.HasPrefix(r.rest[0], "-")
}

func (r *argumentReader) value(name string) (string, error) {
	if len(r.rest) == 0 {
		return "", fmt.Errorf("--%s needs a value", name)
	}
	return r.take(), nil
}

// spelling finds a name whichever of - and _ it is written with.
func spelling(name string, exists func(string) bool) (string, bool) {
	for _, s := range []string{name, strings.ReplaceAll(name, "_", "-"), strings.ReplaceAll(name, "-", "_")} {
		if exists(s) {
			return s, true
		}
	}
	return name, false
}

// completion returns the one flag that begins with a word, as the real client takes --pass for --password.
// A name with an underscore is left to the settings, as are those too short to be safe from them.
func completion(word string) (flag string) {
	begins := func(name string) bool { return strings.HasPrefix(name, word) }
	found := slices.DeleteFunc(slices.Collect(maps.Keys(flags)), func(name string) bool { return !begins(name) })
	if len(word) < 3 || strings.Contains(word, "_") || len(found) != 1 || slices.ContainsFunc(slices.AppendSeq(slices.Clone(unsupported), maps.Keys(harmless)), begins) {
		return ""
	}
	return found[0]
}

func (r *argumentReader) long(arg string) (err error) {
	name, value, hasValue := strings.Cut(arg, "=")
	if synonym, ok := spelling(name, func(s string) bool { return synonyms[s] != "" }); ok {
		name = synonyms[synonym]
	}
	if name, ok := spelling(name, func(s string) bool { _, ok := flags[s]; return ok }); ok {
		return r.flag(name, value, hasValue)
	}
	if _, ok := spelling(name, func(s string) bool { return slices.Contains(unsupported, s) }); ok {
		return fmt.Errorf("client does not support clickhouse-client's --%s; leave it out, or use the real client for this command", name)
	}
	if slices.Contains(applyOnly, name) {
		return fmt.Errorf("client keeps no journal and does not take --%s, which is for apply", name)
	}
	takesValue, isOwn := r.own[name]
	if name, ok := spelling(name, func(s string) bool { _, ok := harmless[s]; return ok }); ok && !isOwn {
		return r.skip(name, hasValue)
	}
	if full := completion(name); full != "" && !isOwn {
		return r.flag(full, value, hasValue)
	}
	isParameter := len(name) > len("param_") && (strings.HasPrefix(name, "param_") || strings.HasPrefix(name, "param-"))
	switch {
	case isOwn && !takesValue && !hasValue:
		value = "true"
	case hasValue:
	case isOwn, isParameter, r.seesValue(), len(r.rest) > 0 && isInteger(r.rest[0]):
		value, err = r.value(name)
	default:
		return fmt.Errorf("client has no flag --%.60s, and a setting needs a value%s", name, nearest.Hint("--"+name, r.known))
	}
	switch {
	case isOwn:
		r.Own = append(r.Own, "--"+name+"="+value)
	case isParameter:
		r.parameters[name[len("param_"):]] = value
	default:
		r.settings = append(r.settings, parser.Setting{Name: name, Value: value})
	}
	return err
}

// skip passes over a harmless flag's value.
func (r *argumentReader) skip(name string, hasValue bool) (err error) {
	// An optional value is one of a few words, so that a query or a file may follow the bare flag.
	isChoice := r.seesValue() && (isSwitch(r.rest[0]) || isInteger(r.rest[0]) ||
		slices.Contains([]string{"tty", "err", "default", "none", "readable"}, strings.ToLower(r.rest[0])))
	if !hasValue && (harmless[name] == required || harmless[name] == optional && isChoice) {
		_, err = r.value(name)
	}
	return err
}

// short reads one or more letters, as in -nq or -hlocalhost.
func (r *argumentReader) short(arg string) error {
	for i := range len(arg) {
		name, ok := letters[arg[i]]
		if !ok {
			return fmt.Errorf("client has no flag -%c", arg[i])
		}
		if flags[name] == required {
			return r.flag(name, arg[i+1:], i+1 < len(arg))
		}
		r.values[name] = "1"
	}
	return nil
}

func (r *argumentReader) flag(name, value string, hasValue bool) (err error) {
	switch {
	case flags[name] == none && hasValue:
		return fmt.Errorf("--%s takes no value", name)
	case hasValue:
	case flags[name] == required, name == "password" && r.seesValue(), name == "echo" && r.seesValue() && isSwitch(r.rest[0]):
		value, err = r.value(name)
	case name == "password":
		name, value = "ask-password", "1"
	default:
		value = "1"
	}
	switch r.values[name] = value; name {
	case "query":
		r.queries = append(r.queries, value)
	case "queries-file":
		for r.files = append(r.files, value); r.seesValue() && !isAddress(r.rest[0]); {
			r.files = append(r.files, r.take())
		}
	case "host":
		r.hosts = append(r.hosts, value)
	case "port":
		// A port belongs to the last host that has none, or else to the next.
		for len(r.ports) < len(r.hosts)-1 {
			r.ports = append(r.ports, "")
		}
		r.ports = append(r.ports, value)
	}
	return err
}

func (r *argumentReader) positional(arg string, position int) error {
	if isAddress(arg) && r.address == "" {
		r.address = arg
	} else if info, err := os.Stat(arg); err == nil && !info.IsDir() {
		r.files = append(r.files, arg)
	} else if strings.ContainsAny(arg, " \t\n") {
		r.queries = append(r.queries, arg)
	} else {
		return fmt.Errorf("argument %d is no flag, clickhouse:// address, file or query", position)
	}
	return nil
}

var switches = map[string]bool{"1": true, "true": true, "yes": true, "on": true, "0": false, "false": false, "no": false, "off": false}

func isSwitch(value string) bool {
	_, ok := switches[strings.ToLower(strings.TrimSpace(value))]
	return ok
}
