package client

import (
	"bytes"
	"context"
	"debug/buildinfo"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"ddlgate/internal/cluster"
	"ddlgate/internal/gate"
	"ddlgate/parser"
)

const (
	// realClientVariable names the real client, where PATH does not lead to it.
	realClientVariable = "DDLGATE_REAL_CLIENT"
	// handedOver is set for the real client. If ddlgate finds it set, that was a wrapper around ddlgate.
	handedOver = "DDLGATE_HANDED_OVER"
)

// checkDialect refuses a script that leaves ClickHouse's SQL. The real client is not given it, since it may hold DDL.
func (c *client) checkDialect(s *script) error {
	session := c.session
	for _, st := range s.file.Statements {
		own := session.With(ownSettings(st))
		if st.Kind == parser.Set {
			session = own
		} else if dialect, _ := c.settings(own)("dialect"); dialect != "" && dialect != "clickhouse" {
			return fmt.Errorf("%s: ddlgate cannot read the dialect %s, and so cannot tell DDL in it; nothing was submitted", s.place(st), dialect)
		}
	}
	return nil
}

// needsRealClient returns the reason why the script cannot be run here, if there is one.
func (r *run) needsRealClient() error {
	session := r.session
	for _, st := range r.file.Statements {
		own := session.With(ownSettings(st))
		switch {
		case st.Fault != nil:
		case readsStdin(st):
			return fmt.Errorf("%s: ddlgate cannot take an INSERT's rows from standard input", r.place(st))
		case st.Rows != nil && st.Rows.Infile:
			return fmt.Errorf("%s: ddlgate cannot read FROM INFILE", r.place(st))
		case r.cannotSendRows(st):
			return fmt.Errorf("%s: ddlgate cannot send this INSERT's rows to ClickHouse %s", r.place(st), r.console.Client.Server.Version)
		case st.Outfile:
			return fmt.Errorf("%s: ddlgate cannot write INTO OUTFILE", r.place(st))
		case st.Kind == parser.Set:
			session = own
		case slices.Contains([]parser.Kind{parser.Select, parser.Show, parser.Kill, parser.Backup}, st.Kind), st.Cluster != "" && printsHosts(r.settings(own)):
			if _, err := r.printer(own, st); err != nil {
				return fmt.Errorf("%s: %w", r.place(st), err)
			}
		}
	}
	return nil
}

func (r *run) cannotSendRows(st *parser.Statement) bool {
	_, err := r.console.Client.Sendable(r.sql(st))
	return err != nil
}

// warnOfUnreadRows speaks up where the real client would add standard input to the rows of a lone INSERT.
func (r *run) warnOfUnreadRows() {
	format, _ := rowsOf(r.file.Statements[0])
	info, err := r.Stdin.Stat()
	if usable := err == nil && info.Mode()&os.ModeCharDevice == 0; !usable || format == "" || len(r.file.Statements) > 1 || r.stdinRead {
		return
	}
	// Nothing is read: the input may be that of a loop around this command.
	if at, _ := r.Stdin.Seek(0, io.SeekCurrent); info.Mode().IsRegular() && at < info.Size() || info.Mode()&os.ModeNamedPipe != 0 {
		r.say("ddlgate: the INSERT has rows of its own, so standard input is not read")
	}
}

// handOver has the real client run the statements from r.next on.
func (r *run) handOver(ctx context.Context, need error) (int, error) {
	statements := r.file.Statements[r.next:]
	var texts []string
	for _, st := range statements {
		text, end := r.sql(st), ";\n"
		format, _ := rowsOf(st)
		// Releases differ on where rows, nested comments and $$ strings end.
		if unsure := format != "" && format != "values" || strings.Contains(text, "/*") || strings.Contains(text, "$"); unsure && mayHideDDL(text) {
			r.gated = true
		}
		switch {
		case readsStdin(st) && len(texts) == len(statements)-1, format != "" && format != "values" && !readsStdin(st):
			end = "\n"
		case strings.HasSuffix(st.SQL, `\G`):
			end = " FORMAT Vertical;\n"
		}
		texts = append(texts, text+end)
	}
	program := findRealClient()
	switch {
	case r.gated:
		return 0, fmt.Errorf("%w. That needs the real clickhouse-client, which is never given input that holds DDL, or may; run the two in separate commands", need)
	case program == nil:
		err := fmt.Errorf("%w. That needs the real clickhouse-client, which is not on PATH; install it, or set %s to its path", need, realClientVariable)
		if r.next == 0 {
			return 0, err
		}
		r.say("ddlgate: %v", err)
		return int(gate.Stopped), nil
	}
	r.say("%v; handing over to %s", need, program[0])
	return r.runRealClient(ctx, program, strings.TrimSuffix(strings.Join(texts, ""), "\n"), statements)
}

func (r *run) runRealClient(ctx context.Context, program []string, text string, statements []*parser.Statement) (int, error) {
	server := r.console.Client.Options()
	dir, err := os.MkdirTemp("", "ddlgate-client-")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // nothing more can be done about it
	configFile := filepath.Join(dir, "config.xml")
	if err := os.WriteFile(configFile, realConfig(server), 0o600); err != nil {
		return 0, err
	}
	args := slices.Concat(program[1:], []string{"--config-file", configFile}, r.realFlags(server))
	if len(statements) > 1 {
		args = append(args, "--multiquery")
	}
	var stdin io.Reader = strings.NewReader(text)
	if slices.ContainsFunc(statements, readsStdin) {
		// Rows that come on standard input are streamed, never held.
		args, stdin = append(args, "--query="+text), r.Stdin
	}
	cmd := exec.CommandContext(ctx, program[0], args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, r.Stdout, r.Stderr
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, 5*time.Second
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(pair string) bool {
		return strings.HasPrefix(pair, "CLICKHOUSE_USER=") || strings.HasPrefix(pair, "CLICKHOUSE_PASSWORD=")
	}), handedOver+"=1")
	if err := cmd.Run(); cmd.ProcessState == nil {
		return 0, fmt.Errorf("cannot start the real client: %w", err)
	}
	if code := cmd.ProcessState.ExitCode(); code >= 0 {
		return code, nil
	}
	return exitInterrupted, nil
}

// realFlags carry the session over, in spellings that every release takes.
func (r *run) realFlags(server cluster.Options) []string {
	args := []string{"--host", server.Host, "--port", strconv.Itoa(server.Port), "--user", server.User, "--database", r.console.Database()}
	if format := r.format(); format != "TabSeparated" {
		args = append(args, "--format", format)
	}
	if server.Secure {
		args = append(args, "--secure")
	}
	for _, name := range []string{"time", "echo", "ignore-error"} {
		// The statement at which ddlgate gave up has been echoed already.
		if r.options.on(name) && (name != "echo" || r.began.IsZero() || r.next+1 < len(r.file.Statements)) {
			args = append(args, "--"+name)
		}
	}
	if id := r.options["query_id"]; id != "" {
		args = append(args, "--query_id", id)
	}
	for _, s := range r.session.Settings() {
		switch {
		case strings.HasPrefix(s.Name, "param_"):
		case s.Value == "":
			args = append(args, "--"+s.Name, "") // the real client refuses nothing after =
		default:
			args = append(args, "--"+s.Name+"="+s.Value)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.parameters)) {
		if !r.old() {
			args = append(args, "--param_"+name+"="+r.parameters[name])
		}
	}
	return args
}

// realConfig holds the password, which on a command line every user of the machine could read.
func realConfig(server cluster.Options) []byte {
	var out bytes.Buffer
	element := func(name, value string) {
		if value != "" {
			fmt.Fprintf(&out, "<%s>", name)
			_ = xml.EscapeText(&out, []byte(value)) // a buffer takes all
			fmt.Fprintf(&out, "</%s>", name)
		}
	}
	out.WriteString("<config>")
	element("password", server.Password)
	element("tls-sni-override", server.TLS.ServerName)
	out.WriteString("<openSSL><client>")
	element("loadDefaultCAFile", "true")
	element("caConfig", server.TLS.CAFile)
	element("certificateFile", server.TLS.CertFile)
	element("privateKeyFile", server.TLS.KeyFile)
	handler := "Reject"
	if server.TLS.SkipVerify {
		element("verificationMode", "none")
		handler = "Accept"
	}
	fmt.Fprintf(&out, "<invalidCertificateHandler><name>%sCertificateHandler</name></invalidCertificateHandler></client></openSSL></config>", handler)
	return out.Bytes()
}

// findRealClient returns its command, or nil. A link to ddlgate, or a copy of it, is passed over.
func findRealClient() []string {
	if path := os.Getenv(realClientVariable); path != "" {
		return commandOf(path)
	}
	for _, name := range []string{"clickhouse-client", "clickhouse"} {
		for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
			if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil && filepath.IsAbs(dir) && !isDdlgate(path) {
				return commandOf(path)
			}
		}
	}
	return nil
}

func commandOf(path string) []string {
	if filepath.Base(path) == "clickhouse" {
		return []string{path, "client"}
	}
	return []string{path}
}

func isDdlgate(path string) bool {
	if self, err := os.Executable(); err == nil {
		own, ownErr := os.Stat(self)
		if other, err := os.Stat(path); errors.Join(ownErr, err) == nil && os.SameFile(own, other) {
			return true
		}
	}
	own, ok := debug.ReadBuildInfo()
	other, err := buildinfo.ReadFile(path)
	return ok && err == nil && other.Path == own.Path
}
