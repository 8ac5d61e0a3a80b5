package queue

import (
	"errors"
	"net/url"
	"strconv"
	"strings"
	"time"

	"ddlgate/internal/cluster"
	"ddlgate/parser"
)

const entryPrefix = "query-"

// Entry is one statement in a queue. Its text is not masked.
type Entry struct {
	// Name is the node's name, such as query-0000000412, and Number its position.
	Name   string
	Number int64
	// Created is on Keeper's clock.
	Created time.Time
	Version int
	// Query is the statement as the initiator reformatted it.
	Query string
	// Hosts are host:port names. An entry of a Replicated database lists none.
	Hosts     []string
	Initiator string
	// Settings travel from version 2, and InitialQueryID from version 5.
	// system.distributed_ddl_queue does not show the latter.
	Settings       map[string]string
	InitialQueryID string
	// Err says why the entry could not be decoded. Only its name, number and time are then known.
	Err error
}

// entryNumber reports false for the other nodes that may stand in a queue.
func entryNumber(name string) (int64, bool) {
	digits, ok := strings.CutPrefix(name, entryPrefix)
	number, err := strconv.ParseUint(digits, 10, 63)
	return int64(number), ok && err == nil
}

// decodeEntry reads a node's data: lines of "key: value". Each version only
// appends lines, so those that are not known are passed over.
func decodeEntry(data string) (Entry, error) {
	lines := strings.Split(strings.TrimSuffix(data, "\n"), "\n")
	digits, ok := strings.CutPrefix(lines[0], "version: ")
	version, err := strconv.Atoi(digits)
	if !ok || err != nil || version < 1 {
		return Entry{}, errors.New("it does not begin with a version")
	}
	entry := Entry{Version: version}
	seen := make(map[string]bool)
	for i := 1; i < len(lines); i++ {
		key, value, _ := strings.Cut(lines[i], ": ")
		if seen[key] {
			continue // a user's name is not escaped, and may imitate a line
		}
		seen[key] = true
		switch key {
		case "query":
			entry.Query = unescape(value)
		case "hosts":
			if entry.Hosts, err = decodeHosts(value); err != nil {
				return Entry{}, err
			}
		case "initiator":
			entry.Initiator = hostAddress(value)
		case "settings":
			entry.Settings = decodeSettings(value)
		case "tracing":
			i += 3 // the span, the trace state and the flags
		case "initial_query_id":
			entry.InitialQueryID = unescape(value)
		}
	}
	if !seen["query"] {
		return Entry{}, errors.New("it has no query")
	}
	return entry, nil
}

var unescaper = strings.NewReplacer(`\b`, "\b", `\f`, "\f", `\n`, "\n", `\r`, "\r", `\t`, "\t", `\0`, "\x00", `\\`, `\`, `\'`, `'`)

func unescape(text string) string { return unescaper.Replace(text) }

// decodeHosts reads ['a:9000','b:9000']. A host id holds no quote or comma.
func decodeHosts(list string) ([]string, error) {
	if !strings.HasPrefix(list, "[") || !strings.HasSuffix(list, "]") {
		return nil, errors.New("its list of hosts is cut short")
	}
	var hosts []string
	for id := range strings.SplitSeq(list[1:len(list)-1], ",") {
		if id = strings.Trim(id, "' "); id != "" {
			hosts = append(hosts, hostAddress(id))
		}
	}
	return hosts, nil
}

// hostAddress turns a host id, whose name is percent-encoded, into the host:port
// of reports. What is no host id, such as a database replica's name, is kept.
func hostAddress(id string) string {
	name, port, err := cluster.SplitAddress(id)
	if err != nil {
		return id
	}
	if plain, err := url.PathUnescape(name); err == nil {
		name = plain
	}
	return cluster.JoinAddress(name, port)
}

// decodeSettings reads the pairs of a SET. Those that the parser cannot read
// are lost, which only makes an entry harder to recognise.
func decodeSettings(pairs string) map[string]string {
	settings := make(map[string]string)
	for _, statement := range parser.ParseSQL("SET " + pairs).Statements {
		for _, setting := range statement.Settings {
			settings[setting.Name] = setting.Value
		}
	}
	return settings
}

// decodeOutcome reads a finished node: a code, a line feed and a message.
func decodeOutcome(data string) (code int, message string) {
	digits, rest, _ := strings.Cut(data, "\n")
	code, err := strconv.Atoi(digits)
	if err != nil {
		return -1, "the host's report cannot be read: " + data
	}
	return code, unescape(rest)
}

// statement parses the entry's query. What cannot be read is Unparsed.
func (e *Entry) statement() *parser.Statement {
	if statements := parser.ParseSQL(e.Query).Statements; len(statements) > 0 {
		return statements[0]
	}
	return &parser.Statement{Kind: parser.Unparsed}
}

// clusterName is the name after ON CLUSTER, in which the initiator has expanded the macros.
func (e *Entry) clusterName() string { return e.statement().Cluster }
