package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"ddlgate/estimator"
	"ddlgate/parser"
)

// ProbeLimits bound one probe on one host.
type ProbeLimits struct {
	// Off forbids reading any table's data.
	Off bool
	// Time and Bytes have defaults where they are 0. Bytes counts uncompressed data.
	Time  time.Duration
	Bytes uint64
}

// The default limits of a probe.
const (
	DefaultProbeTime  = 10 * time.Second
	DefaultProbeBytes = 10 << 30
)

const (
	// sampleRows is how many values tell a column's size.
	sampleRows = 65536
	// probeMemory is far more than a count by part needs.
	probeMemory = 2 << 30
)

// Prober counts the rows of tables that meet a condition, within limits. It is safe for concurrent use.
type Prober struct {
	client *Client
	limits ProbeLimits
	// policies gives the tables, and whole databases, of which the user may not see every row.
	policies func() []parser.Name

	mu sync.Mutex
	// answers keeps a probe from reading the same rows twice.
	answers map[string]estimator.Answer
}

// Prober returns one for a run.
func (c *Client) Prober(ctx context.Context, limits ProbeLimits) *Prober {
	limits.Time, limits.Bytes = cmp.Or(limits.Time, DefaultProbeTime), cmp.Or(limits.Bytes, DefaultProbeBytes)
	return &Prober{client: c, limits: limits, answers: map[string]estimator.Answer{}, policies: sync.OnceValue(func() []parser.Name { return c.rowPolicies(ctx) })}
}

// rowPolicies is empty where the user may not read them.
func (c *Client) rowPolicies(ctx context.Context) (names []parser.Name) {
	if !c.Server.Has("row_policies") {
		return nil
	}
	// One that is given to any role may be this user's.
	rows, _ := c.Query(ctx, "SELECT database, table FROM system.row_policies WHERE NOT has(apply_to_except, currentUser()) "+
		"AND (apply_to_all OR hasAny(apply_to_list, arrayPushBack(enabledRoles(), currentUser()))) AND select_filter NOT IN ('1', 'true')")
	for _, row := range rows {
		names = append(names, row.Table())
	}
	return names
}

func (p *Prober) hasPolicy(table parser.Name) bool {
	return slices.Contains(p.policies(), table) || slices.Contains(p.policies(), parser.Name{Database: table.Database})
}

// Hides reports whether a row policy, or a filter of the user's profile, keeps some of a table's rows from the user's statements.
func (p *Prober) Hides(table parser.Name) bool {
	filters, _ := p.client.Server.Setting("additional_table_filters")
	return p.hasPolicy(table) || strings.Contains(filters, "'"+table.String()+"':") || strings.Contains(filters, "'"+table.Table+"':")
}

// Ask runs a probe on these hosts at once, which stand for the probe's own.
func (p *Prober) Ask(ctx context.Context, hosts []Host, probe estimator.Probe) []estimator.Answer {
	answers := make([]estimator.Answer, len(hosts))
	var group sync.WaitGroup
	for i, host := range hosts {
		group.Go(func() { answers[i] = p.askOnce(ctx, host, probe) })
	}
	group.Wait()
	return answers
}

func (p *Prober) askOnce(ctx context.Context, host Host, probe estimator.Probe) estimator.Answer {
	question := probe
	if question.Hosts = nil; probe.Where != "" {
		question.Narrow = "" // the indexes are asked only where the count fails
	}
	key := fmt.Sprintf("%q %#v", host.Address(), question)
	p.mu.Lock()
	answer, asked := p.answers[key]
	p.mu.Unlock()
	if asked {
		return answer
	}
	if answer = p.ask(ctx, host, probe); answer.Reason == "" {
		p.mu.Lock()
		p.answers[key] = answer
		p.mu.Unlock()
	}
	return answer
}

func (p *Prober) ask(ctx context.Context, host Host, probe estimator.Probe) (answer estimator.Answer) {
	switch {
	case p.hasPolicy(probe.Table):
		// Even the indexes would be asked only about the rows that the user sees.
		return estimator.Answer{Reason: "a row policy hides rows from this user, which the statement would still change"}
	case probe.Zone != "" && !p.client.Server.CanSet():
		return estimator.Answer{Reason: "this user may not count rows under the statement's session_timezone"}
	case probe.Whole:
		return p.countWhole(ctx, host, probe)
	case p.limits.Off:
		answer.Reason = "--no-probe forbids counting the rows"
	case probe.Weigh != "":
		return p.weigh(ctx, host, probe)
	case probe.Where != "":
		var err error
		if answer.Matches, err = p.count(ctx, host, probe); err == nil {
			return answer
		}
		answer.Reason, answer.Fails = p.explain(err), failsOnRows(err)
	}
	if probe.Narrow != "" {
		answer.Parts, answer.Rows, answer.Narrowed = p.narrow(ctx, host, probe)
	}
	return answer
}

// failsOnRows reports whether a condition was run, and threw an error on a value or its type.
func failsOnRows(err error) bool {
	// Those of parsing, converting, dividing and overflow. Any other may come from the server's state, or its age.
	return slices.Contains([]int{6, 25, 26, 27, 32, 33, 38, 41, 43, 44, 48, 53, 69, 70, 72, 117, 130, 131, 153, 321, 349, 376, 407, 441, 467, 675, 676, 691}, Code(err))
}

// countWhole counts the rows of a table that keeps no parts. Most engines know that without reading any.
func (p *Prober) countWhole(ctx context.Context, host Host, probe estimator.Probe) estimator.Answer {
	var rows []Row
	var err error
	if p.client.Server.Has("tables", "total_rows") {
		rows, err = p.client.On(ctx, host, Read{
			Columns: "assumeNotNull(total_rows) AS _probed_rows", From: "system.tables", Where: "isNotNull(total_rows) AND " + nameFilter("name", []parser.Name{probe.Table}),
		})
	}
	switch {
	case len(rows) > 0:
	case p.limits.Off:
		return estimator.Answer{Reason: "--no-probe forbids counting the rows"}
	default:
		rows, err = p.scan(ctx, host, probe, Read{Columns: "count() AS _probed_rows", From: probe.Table.SQL()})
	}
	if err != nil || len(rows) == 0 {
		return estimator.Answer{Reason: p.explain(cmp.Or(err, errTooMuch))}
	}
	return estimator.Answer{Rows: rows[0].Uint("_probed_rows")}
}

var errTooMuch = errors.New("too much to read")

func (p *Prober) explain(err error) string {
	const tooSlow, memoryLimit = 160, 241
	failure, _ := errors.AsType[*Error](err)
	switch code := Code(err); {
	case code == CodeTimeout, code == tooSlow, code == CodeThrown, errors.Is(err, errTimeout):
		return fmt.Sprintf("counting the rows takes longer than --probe-time %s", p.limits.Time)
	case code == memoryLimit:
		return "counting the rows takes too much memory on " + failure.Host
	case errors.Is(err, errTooMuch), OverLimit(err):
		return "counting the rows reads more than --probe-bytes " + humanize.IBytes(p.limits.Bytes)
	case code != 0 && failure.Hint == "":
		// The server's message may quote stored values, and the report may go to whoever wrote the condition.
		return fmt.Sprintf("the condition fails on %s with code %d, as it may in the statement; run it in a SELECT to see why", failure.Host, code)
	}
	return "the rows could not be counted on " + err.Error()
}

// settings limit a probe, and keep the user's profile from cutting its answer short or changing it.
func (p *Prober) settings() map[string]string {
	stricter := func(name string, limit uint64) string {
		value, _ := p.client.Server.Setting(name)
		if own, err := strconv.ParseUint(value, 10, 64); err == nil && own > 0 {
			limit = min(limit, own)
		}
		return strconv.FormatUint(limit, 10)
	}
	settings := map[string]string{
		"max_execution_time": stricter("max_execution_time", uint64((p.limits.Time+time.Second-1)/time.Second)),
		"max_bytes_to_read":  stricter("max_bytes_to_read", p.limits.Bytes),
		"max_threads":        stricter("max_threads", 4),
		"max_memory_usage":   stricter("max_memory_usage", probeMemory),
	}
	maps.Copy(settings, p.client.Server.Faithful())
	return settings
}

func (p *Prober) count(ctx context.Context, host Host, probe estimator.Probe) (map[string]uint64, error) {
	read := Read{
		Columns: "_part AS _probed_part, count() AS _probed_rows", From: probe.Table.SQL(), Rest: "GROUP BY _probed_part",
		Where: p.within(probe, probe.Where),
	}
	if probe.Final {
		read.From += " FINAL"
	}
	rows, err := p.scan(ctx, host, probe, read)
	if Code(err) == CodeUnknownFunction && probe.OldWhere != "" {
		read.Where = p.within(probe, probe.OldWhere)
		rows, err = p.scan(ctx, host, probe, read)
	}
	if err != nil {
		return nil, err
	}
	matches := make(map[string]uint64, len(rows))
	for _, row := range rows {
		matches[row.String("_probed_part")] = row.Uint("_probed_rows")
	}
	return matches, nil
}

// within limits a condition to the probe's partitions. The caller leaves out the other parts anyway.
func (p *Prober) within(probe estimator.Probe, condition string) string {
	const mostPartitions = 1000
	if len(probe.Partitions) == 0 || len(probe.Partitions) > mostPartitions || !p.client.Server.allReplicas {
		return condition
	}
	return "_partition_id IN " + quoteList(probe.Partitions) + " AND " + condition
}

// scan reads a table's data, within the limits. The server enforces them where the user may ask it to.
func (p *Prober) scan(ctx context.Context, host Host, probe estimator.Probe, read Read) ([]Row, error) {
	read.Timeout = p.limits.Time
	if p.client.Server.CanSet() {
		settings := p.settings()
		if probe.Zone != "" {
			settings["session_timezone"] = parser.QuoteString(probe.Zone)
		}
		if rows, err := p.client.On(ctx, host, read.with(settings)); Code(err) != codeSettingConstraint || probe.Zone != "" {
			return rows, err
		}
	}
	read.Settings = nil
	if err := p.checkUnlimited(ctx, host, probe); err != nil {
		return nil, err
	}
	if p.client.Server.allReplicas && read.Where != "" {
		// A client that hangs up does not end a query over HTTP, so the query watches the clock itself.
		read.Where = fmt.Sprintf("NOT throwIf(nowInBlock() > now() + %d, 'out of time') AND %s", p.limits.Time/time.Second+1, read.Where)
	}
	return p.client.On(ctx, host, read)
}

// checkUnlimited refuses beforehand a probe that the server cannot be told to stop, unless its columns are small enough.
func (p *Prober) checkUnlimited(ctx context.Context, host Host, probe estimator.Probe) error {
	for name := range p.client.Server.Faithful() {
		own, _ := p.client.Server.Setting(name)
		return &Error{Host: host.Address(), Message: "the user's profile has " + name + " = " + own + ", which would falsify the count"}
	}
	if probe.Weigh != "" || probe.Distinct != "" && probe.Where == "" {
		return nil // it reads a sample
	}
	bytes, rows, err := p.readSize(ctx, host, probe)
	if err != nil || bytes <= p.limits.Bytes {
		return err
	}
	if _, narrowed, ok := p.narrow(ctx, host, probe); ok && float64(bytes)*float64(narrowed)/float64(rows) <= float64(p.limits.Bytes) {
		return nil
	}
	return errTooMuch
}

// readSize returns the uncompressed bytes of the probe's columns, and the table's rows. A compact part counts whole.
func (p *Prober) readSize(ctx context.Context, host Host, probe estimator.Probe) (bytes, rows uint64, err error) {
	table := []parser.Name{probe.Table}
	parts := p.client.readParts(ctx, p.client.Each, []Host{host}, "active AND "+nameFilter("table", table))[0]
	for _, part := range parts.Items {
		if rows += part.Rows; part.Compact {
			bytes += part.uncompressed
		}
	}
	columns := p.client.readColumns(ctx, []Host{host}, table, probe.Columns)[0]
	for _, column := range columns.Items {
		bytes += column.uncompressed
	}
	return bytes, max(rows, 1), cmp.Or(parts.Err, columns.Err)
}

// narrow asks the indexes how many parts and rows can match. It reads no column.
func (p *Prober) narrow(ctx context.Context, host Host, probe estimator.Probe) (parts int, rows uint64, ok bool) {
	if !p.client.Server.allReplicas || probe.Zone != "" {
		return 0, 0, false
	}
	answer, err := p.explainOn(ctx, host, "EXPLAIN ESTIMATE SELECT _part FROM "+probe.Table.SQL()+" WHERE "+p.within(probe, probe.Narrow))
	for _, row := range answer {
		parts, rows = parts+int(row.Int("parts")), rows+row.Uint("rows")
	}
	return parts, rows, err == nil
}

// explainOn runs an EXPLAIN on a host. Only as a subquery can it go through the
// server, and a user who may create no temporary table is refused that.
func (p *Prober) explainOn(ctx context.Context, host Host, sql string) ([]Row, error) {
	c := p.client
	if host.Cluster == "" {
		return c.own.query(ctx, sql, p.limits.Time)
	}
	rows, err := c.On(ctx, host, Read{Columns: "parts, rows", From: "(" + sql + ")", Timeout: p.limits.Time})
	if code := Code(err); code != codeReadOnly && code != codeAccessDenied {
		return rows, err
	}
	for _, options := range c.directOptions(host) {
		if direct, failed := c.directPool(options); failed == nil {
			if rows, err = direct.query(ctx, sql, p.limits.Time); err == nil {
				break
			}
		}
	}
	return rows, err
}

func (p *Prober) weigh(ctx context.Context, host Host, probe estimator.Probe) estimator.Answer {
	// In memory a string has eight bytes of offset, which take next to nothing on disk.
	const size = "multiIf(toTypeName(_value) LIKE 'LowCardinality%', 1, " +
		"toTypeName(_value) IN ('String', 'Nullable(String)'), toInt64(byteSize(_value)) - 8, toInt64(byteSize(_value)))"
	rows, err := p.scan(ctx, host, probe, Read{
		Columns: "count() AS _rows, avg(" + size + ") / estimateCompressionRatio" + p.codecOf(ctx, host, probe) + "(_value) AS _bytes",
		From:    fmt.Sprintf("(SELECT materialize(%s) AS _value FROM %s LIMIT %d)", probe.Weigh, probe.Table.SQL(), sampleRows),
		// One thread takes the same sample each time.
		Settings: map[string]string{"max_threads": "1"},
	})
	if err != nil {
		return estimator.Answer{Reason: p.explain(err)}
	}
	if len(rows) == 1 && rows[0].Uint("_rows") > 0 {
		return estimator.Answer{RowBytes: rows[0].Float("_bytes")}
	}
	return estimator.Answer{Reason: "the sample is empty"}
}

// codecOf gives the parameters of estimateCompressionRatio, where a stored column with a codec of its own is weighed.
func (p *Prober) codecOf(ctx context.Context, host Host, probe estimator.Probe) string {
	if len(probe.Columns) != 1 || probe.Weigh != parser.QuoteName(probe.Columns[0]) {
		return ""
	}
	// Without an answer the server's default codec stands in.
	for _, column := range p.client.readColumns(ctx, []Host{host}, []parser.Name{probe.Table}, probe.Columns)[0].Items {
		if codec, ok := strings.CutPrefix(column.codec, "CODEC("); ok {
			return "(" + parser.QuoteString(strings.TrimSuffix(codec, ")")) + ")"
		}
	}
	return ""
}

// FirstBlock counts the values of the probe's Distinct in as many rows as an INSERT puts into one block, on the server
// at the client's address, and reports whether those are all the rows. It gives 0 where it cannot tell.
func (p *Prober) FirstBlock(ctx context.Context, probe estimator.Probe) (values int, whole bool) {
	const blockRows = 1_000_000 // a little below min_insert_block_size_rows
	if p.limits.Off {
		return 0, false
	}
	from := probe.Table.SQL()
	if probe.Numbers != "" {
		from = "numbers(" + probe.Numbers + ")"
	}
	rows, err := p.scan(ctx, p.client.Self(), probe, Read{
		Columns: "count() AS _rows, uniqExact(_value) AS _values",
		From:    fmt.Sprintf("(SELECT tuple(%s) AS _value FROM %s WHERE %s LIMIT %d)", probe.Distinct, from, cmp.Or(probe.Where, "1"), blockRows),
	})
	if err != nil || len(rows) != 1 {
		return 0, false
	}
	return int(rows[0].Int("_values")), rows[0].Int("_rows") < blockRows
}
