package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"

	"ddlgate/internal/chtest"
)

const alertRules = "../../examples/prometheus/alerts.yml"

func get(t testing.TB, url string) string {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	if err != nil {
		t.Fatal(err)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err.Error()
	}
	defer func() { _ = response.Body.Close() }()
	body, _ := io.ReadAll(response.Body)
	return string(body)
}

// exporterAt returns the address that an exporter announces, and drains what it says later.
func exporterAt(t testing.TB, stderr io.Reader) string {
	t.Helper()
	line, _ := bufio.NewReader(stderr).ReadString('\n')
	url, ok := strings.CutPrefix(strings.TrimSpace(line), "serving metrics at ")
	if !ok {
		t.Fatalf("the exporter said %q", line)
	}
	go func() { _, _ = io.Copy(io.Discard, stderr) }()
	return url
}

func background(t *testing.T, program string, args ...string) io.Reader {
	t.Helper()
	command := exec.CommandContext(t.Context(), program, args...)
	stderr, err := command.StderrPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = command.Wait() }) // the end of the test's context kills it
	return stderr
}

// startPrometheus returns its address. It has the example's rules, without their delays.
func startPrometheus(t *testing.T, target string) string {
	t.Helper()
	rules, err := os.ReadFile(alertRules)
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	for name, text := range map[string]string{
		"alerts.yml": strings.ReplaceAll(string(rules), "for: 2m", "for: 0s"),
		"prometheus.yml": "global: {evaluation_interval: 1s}\nrule_files: [alerts.yml]\n" +
			"scrape_configs: [{job_name: ddlgate, scrape_interval: 5s, scrape_timeout: 5s, static_configs: [{targets: ['" + target + "']}]}]",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	free, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	_ = free.Close()
	stderr := background(t, chtest.Tool(t, "prometheus"),
		"--config.file="+filepath.Join(dir, "prometheus.yml"), "--storage.tsdb.path="+filepath.Join(dir, "data"), "--web.listen-address="+free.Addr().String())
	go func() { _, _ = io.Copy(io.Discard, stderr) }()
	return free.Addr().String()
}

func promtool(t *testing.T, input string, args ...string) {
	t.Helper()
	command := exec.CommandContext(t.Context(), chtest.Tool(t, "promtool"), args...)
	command.Stdin = strings.NewReader(input)
	if output, err := command.CombinedOutput(); err != nil {
		t.Errorf("promtool %s: %v\n%s", args, err, output)
	}
}

func TestAlertRules(t *testing.T) {
	t.Parallel()
	promtool(t, "", "test", "rules", filepath.Join(filepath.Dir(alertRules), "alerts_test.yml"))
}

func TestPrometheusAlertsOnABlockedQueue(t *testing.T) {
	t.Parallel()
	c := chtest.NewCluster(t, chtest.Options{})
	proxy := chtest.NewProxy(t, c.Nodes[0].Addr())
	proxy.Refuse(true)
	flags := "--blocked-after 0s --host " + proxy.Addr()
	runQueue(t, flags+" --format prometheus", 2, "ddlgate_queue_read_success 0")
	url := exporterAt(t, background(t, "ddlgate", strings.Fields("queue --listen 127.0.0.1:0 "+flags)...))
	unread := func() {
		t.Helper()
		if got := get(t, url); !strings.Contains(got, "\nddlgate_queue_read_success 0") || strings.Contains(got, "ddlgate_queue_blocked") {
			t.Errorf("with no server:\n%s", got)
		}
	}
	unread()
	proxy.Refuse(false)
	if got := get(t, url); !strings.Contains(got, "\nddlgate_queue_blocked 0") {
		t.Errorf("with a clear queue:\n%s", got)
	}

	prometheus := startPrometheus(t, strings.TrimSuffix(strings.TrimPrefix(url, "http://"), "/metrics"))
	blockage := c.BlockQueue(t)
	chtest.Eventually(t, "the alert", func() bool {
		return strings.Contains(get(t, "http://"+prometheus+"/api/v1/query?query=ALERTS"), `"alertname":"DDLQueueBlocked","alertstate":"firing","cause":"mutation"`)
	})
	text := runQueue(t, flags+" --format prometheus", 3, "ddlgate_queue_blocked 1", `ddlgate_queue_backlog_entries{host="`+c.Nodes[1].Addr()+`"} 1`,
		`ddlgate_table_oldest_mutation_age_seconds{database="`+blockage.Database, "ddlgate_queue_cleanup_room_entries 1000")
	if promtool(t, text, "check", "metrics"); strings.Contains(text, "ALTER") || strings.Contains(text, "DELETE") {
		t.Errorf("SQL in the metrics:\n%s", text)
	}
	proxy.Refuse(true)
	proxy.Cut()
	unread()
}

func TestQueueListsFailedEntries(t *testing.T) {
	t.Parallel()
	c := chtest.NewCluster(t, chtest.Options{})
	c.Nodes[1].Exec(t, "CREATE TABLE default.t (n UInt8) ENGINE = Memory")
	c.Nodes[0].Exec(t, "CREATE TABLE default.t ON CLUSTER main (n UInt8) ENGINE = Memory", chtest.With("distributed_ddl_output_mode", "never_throw"))
	for _, way := range []string{"--host " + c.Nodes[0].Addr(), "--zookeeper " + c.ZooKeeper.Addr()} {
		runQueue(t, way, 0, "query-0000000000", "failed on: "+c.Nodes[1].Addr()+" (done on 1)", "already exists")
	}
	runQueue(t, "--format prometheus --host "+c.Nodes[0].Addr(), 0, `ddlgate_queue_failed_entries{host="`+c.Nodes[1].Addr()+`"} 1`)
}

// The replica that only waited for the other reports success.
func TestQueueListsAShardsFailureOnAllItsReplicas(t *testing.T) {
	t.Parallel()
	c := chtest.NewCluster(t, chtest.Options{})
	c.Nodes[0].Exec(t, "CREATE TABLE default.t ON CLUSTER main (n UInt8) ENGINE = ReplicatedMergeTree('/t', '{replica}') ORDER BY n")
	c.Nodes[0].Exec(t, "ALTER TABLE default.t ON CLUSTER main RENAME COLUMN n TO m", chtest.With("distributed_ddl_output_mode", "never_throw"))
	for _, way := range []string{"--host " + c.Nodes[0].Addr(), "--zookeeper " + c.ZooKeeper.Addr()} {
		runQueue(t, way, 0, c.Nodes[0].Addr(), c.Nodes[1].Addr(), "(done on 0)")
	}
}

func TestFailingMutationIsCuredWithoutAQueue(t *testing.T) {
	t.Parallel()
	n := chtest.NewModern(t, chtest.Options{}).Nodes[0]
	n.Exec(t, "CREATE TABLE default.t (id UInt8, v String) ENGINE = MergeTree ORDER BY id")
	n.Exec(t, "INSERT INTO default.t VALUES (1, 'text')")
	n.Exec(t, "ALTER TABLE default.t MODIFY COLUMN v UInt8", chtest.With("alter_sync", "0"))
	chtest.Eventually(t, "the mutation to fail", func() bool { return n.Int(t, "SELECT countIf(latest_fail_reason != '') FROM system.mutations") > 0 })
	runQueue(t, "--host "+n.Addr(), 0, "KILL MUTATION")
	var document queueDocument
	if err := json.Unmarshal([]byte(runQueue(t, "--format json --host "+n.Addr(), 0)), &document); err != nil {
		t.Fatal(err)
	}
	for _, cure := range document.Queue.Cure {
		n.Exec(t, cure.SQL)
	}
	if left, v := n.Int(t, "SELECT countIf(NOT is_done) FROM system.mutations"), n.Value(t, "SELECT v FROM default.t"); left != 0 || v != "text" {
		t.Errorf("after %+v: %d mutations, and the value %q", document.Queue.Cure, left, v)
	}
}

// BenchmarkExporter reports the live heap after 1,000 scrapes, and after all. Run it with -benchtime 10000x.
func BenchmarkExporter(b *testing.B) {
	c := chtest.NewCluster(b, chtest.Options{Replicas: 1})
	ctx, stop := context.WithCancel(b.Context())
	stderr, said := io.Pipe()
	ended := make(chan error)
	go func() {
		ended <- (&cli.App{Commands: commands(), ErrWriter: said}).RunContext(ctx, []string{"ddlgate", "queue", "--listen", "127.0.0.1:0", "--host", c.Nodes[0].Addr()})
	}()
	url := exporterAt(b, stderr)
	heap := func(unit string) {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC()
		runtime.ReadMemStats(&stats)
		b.ReportMetric(float64(stats.HeapAlloc)/1024, unit)
	}
	for scrape := 0; b.Loop(); scrape++ {
		if scrape%100 == 0 {
			c.Nodes[0].Exec(b, "DROP TABLE IF EXISTS default.none ON CLUSTER main")
		}
		if got := get(b, url); !strings.Contains(got, "\nddlgate_queue_read_success 1") {
			b.Fatal(got)
		}
		if scrape == 1000 {
			heap("KiB-at-1000")
		}
	}
	heap("KiB-at-end")
	if stop(); <-ended != nil {
		b.Error("the exporter ended badly")
	}
}
