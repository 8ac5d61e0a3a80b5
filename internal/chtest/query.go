package chtest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

// Param is a parameter of ClickHouse's HTTP interface: a setting, or "database",
// "user", "password" or "query_id".
type Param struct{ name, value string }

// With makes a [Param].
func With(name, value string) Param { return Param{name, value} }

// ServerError is a server's refusal of a statement.
type ServerError struct {
	// Code is ClickHouse's error code.
	Code int
	// Message is the server's whole answer.
	Message string
}

func (e *ServerError) Error() string { return e.Message }

// Exec runs one statement, and fails the test if the server refuses it.
func (n *Node) Exec(t T, sql string, params ...Param) {
	t.Helper()
	if strings.HasPrefix(sql, "SYSTEM SYNC REPLICA") {
		// A new replica is read-only for a moment, and refuses this in place of waiting.
		const readOnly = 242
		must(t, poll(sql, func() (bool, error) {
			_, err := n.queryPatiently(sql, params)
			if refusal, ok := errors.AsType[*ServerError](err); ok && refusal.Code == readOnly {
				return false, nil
			}
			return true, err
		}))
		return
	}
	n.Rows(t, sql, params...)
}

// Rows runs a query and returns its rows as text. NULL is `\N`.
func (n *Node) Rows(t T, sql string, params ...Param) [][]string {
	t.Helper()
	rows, err := n.queryPatiently(sql, params)
	must(t, err)
	return rows
}

// Value runs a query that must give one row of one column.
func (n *Node) Value(t T, sql string, params ...Param) string {
	t.Helper()
	rows := n.Rows(t, sql, params...)
	if len(rows) != 1 || len(rows[0]) != 1 {
		t.Fatalf("chtest: %s: %s: want one value, got %q", n.Name, sql, rows)
	}
	return rows[0][0]
}

// Int is [Node.Value] for a whole number.
func (n *Node) Int(t T, sql string, params ...Param) int {
	t.Helper()
	value, err := strconv.Atoi(n.Value(t, sql, params...))
	must(t, err)
	return value
}

// Refusal runs a statement that the server must refuse, and returns its error.
func (n *Node) Refusal(t T, sql string, params ...Param) *ServerError {
	t.Helper()
	_, err := n.queryPatiently(sql, params)
	if refusal, ok := errors.AsType[*ServerError](err); ok {
		return refusal
	}
	must(t, err)
	t.Fatalf("chtest: %s: %s: succeeded, want an error", n.Name, sql)
	return nil
}

func (n *Node) queryPatiently(sql string, params []Param) ([][]string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	return n.Query(ctx, sql, params...)
}

// Query is [Node.Rows] for goroutines, and for statements that may fail or not.
// A refusal wraps a [*ServerError].
func (n *Node) Query(ctx context.Context, sql string, params ...Param) ([][]string, error) {
	answer, err := n.post(ctx, sql, params)
	if err != nil {
		return nil, fmt.Errorf("%s (%s): %.500s: %w", n.Name, n.Addr(), sql, err)
	}
	return parseTSV(answer), nil
}

// An idle connection would go stale when its node restarts.
var httpClient = &http.Client{Transport: &http.Transport{DisableKeepAlives: true, DisableCompression: true}}

var errorCode = regexp.MustCompile(`Code: (\d+)`)

// post uses HTTP so that tests do not see the servers through the driver that they test.
func (n *Node) post(ctx context.Context, sql string, params []Param) (string, error) {
	// Unless the server buffers its answer, a late error comes with status 200.
	values := url.Values{"wait_end_of_query": {"1"}, "user": {"default"}, "password": {n.cluster.options.Password}}
	for _, p := range params {
		values.Set(p.name, p.value)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost,
		"http://"+n.HTTPAddr()+"/?"+values.Encode(), strings.NewReader(sql))
	if err != nil {
		return "", err
	}
	response, err := httpClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode == http.StatusOK {
		return string(body), err
	}
	refusal := &ServerError{Message: strings.TrimSpace(string(body))}
	if match := errorCode.FindStringSubmatch(refusal.Message); match != nil {
		refusal.Code, _ = strconv.Atoi(match[1])
	}
	return "", refusal
}

var tsvEscapes = strings.NewReplacer(
	`\\`, `\`, `\'`, `'`, `\n`, "\n", `\t`, "\t", `\r`, "\r", `\0`, "\x00", `\b`, "\b", `\f`, "\f")

func parseTSV(text string) [][]string {
	var rows [][]string
	for line := range strings.Lines(text) {
		row := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		for i, field := range row {
			row[i] = tsvEscapes.Replace(field)
		}
		rows = append(rows, row)
	}
	return rows
}
