package client

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"ddlgate/internal/client/result"
	"ddlgate/internal/cluster"
	"ddlgate/internal/secret"
	"ddlgate/parser"
	"ddlgate/reports"
	"ddlgate/schema"
)

// settings returns a session's settings over those of the user's profile.
func (c *client) settings(session schema.Session) result.Settings {
	given := session.Settings()
	return func(name string) (string, bool) {
		if i := slices.IndexFunc(given, func(s parser.Setting) bool { return s.Name == name }); i >= 0 {
			return given[i].Value, true
		}
		return c.console.Client.Server.Setting(name)
	}
}

func (c *client) format() string {
	switch format := c.options.text("format"); {
	case c.args.Has("vertical") && !c.args.Has("format"), format == "" && c.options.on("vertical"):
		return "Vertical"
	case format != "":
		return format
	case c.interactive:
		return "PrettyCompact"
	}
	return "TabSeparated"
}

// printer returns one for a statement's result. The session has the statement's own settings too.
func (c *client) printer(session schema.Session, st *parser.Statement) (*result.Printer, error) {
	o := result.Options{Format: cmp.Or(st.Format, c.format()), Settings: c.settings(session), Terminal: isTerminal(c.Stdout)}
	for _, s := range session.Settings() {
		o.Asked = append(o.Asked, s.Name)
	}
	return result.NewPrinter(c.Stdout, o)
}

// printsHosts reports whether the server answers a statement that enters a DDL log with a row for each host.
func printsHosts(settings result.Settings) bool {
	timeout, _ := settings("distributed_ddl_task_timeout")
	mode, _ := settings("distributed_ddl_output_mode")
	return timeout != "0" && !strings.HasPrefix(mode, "none")
}

// printHosts prints the rows of a statement that went through a DDL log, in the order in which the hosts finished.
func (r *run) printHosts(s *reports.Statement) error {
	st := s.Step.Statement
	session := r.session.With(st.Settings)
	settings := r.settings(session)
	if s.Run == nil || len(s.Run.Entries) == 0 || !printsHosts(settings) {
		return nil
	}
	// DROP TABLE a, b makes an entry for each table.
	hosts := slices.DeleteFunc(slices.Clone(s.Run.Hosts), func(h reports.HostRun) bool { return h.Entry != s.Run.Entries[len(s.Run.Entries)-1] })
	var rows []result.HostStatus
	for _, h := range hosts {
		// A Replicated database has no status for a failure.
		if h.State == reports.HostDone || h.State == reports.HostFailed && h.Replica == "" {
			host, port, _ := cluster.SplitAddress(h.Host)
			rows = append(rows, result.HostStatus{Host: host, Port: port, Replica: h.Replica, Code: h.Code, Error: h.Reported, Remaining: len(hosts) - len(rows) - 1})
		}
	}
	if len(rows) == 0 {
		return nil
	}
	mode, _ := settings("distributed_ddl_output_mode")
	block, err := result.StatusBlock(rows, mode != "" && mode != "throw")
	if err != nil {
		return err
	}
	printer, err := r.printer(session, st)
	if err != nil {
		// Only the run shows that a statement enters a database's log, and this must not make a failure of it.
		r.say("%v, so the rows for the hosts are left out", err)
		return nil
	}
	r.rows = len(rows)
	return cmp.Or(printer.Print(result.Data, block, time.UTC), printer.Close())
}

// perHostForms says how to run what an operator needs during a blockage without the queue.
func (r *run) perHostForms(ctx context.Context) []string {
	var notices []string
	for _, st := range r.file.Statements {
		if st.Kind != parser.Kill && st.Kind != parser.System || st.Cluster == "" {
			continue
		}
		where := "each host"
		if hosts, err := r.console.Client.Hosts(ctx, st.Cluster); err == nil {
			var addresses []string
			for _, host := range hosts {
				addresses = append(addresses, host.Address())
			}
			where += " (" + strings.Join(addresses, ", ") + ")"
		}
		before, after := r.file.Source[st.Span.Start:st.ClusterSpan.Start], r.file.Source[st.ClusterSpan.End:st.Span.End]
		sql := secret.Of(r.file).Hide(strings.TrimSpace(before) + after)
		notices = append(notices, fmt.Sprintf("%s would have to wait in the queue; run it without ON CLUSTER on %s: %s", r.place(st), where, sql))
	}
	return notices
}
