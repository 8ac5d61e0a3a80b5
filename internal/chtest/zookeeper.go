package chtest

import (
	"errors"
	"fmt"
	"html"
	"io"
	"log"
	"net"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-zookeeper/zk"
)

// sessionTimeout is the longest session that is granted, and that of the tests' own connections.
const sessionTimeout = time.Minute

// ZooKeeper is the coordination server of a [Cluster]: ClickHouse Keeper where the program has it.
type ZooKeeper struct {
	port     int
	identity string
	process  process
}

const zooKeeperConfig = `tickTime=500
maxSessionTimeout=%d
dataDir=%s
clientPort=%d
clientPortAddress=%s
maxClientCnxns=0
admin.enableServer=false
forceSync=no
preAllocSize=1024
4lw.commands.whitelist=srvr,cons,dump
`

const keeperConfig = `<clickhouse>
<logger><level>information</level><log>%[2]s/server.log</log></logger>
<listen_host>%[4]s</listen_host>
<interserver_listen_host>%[4]s</interserver_listen_host>
<keeper_server>
  <tcp_port>%[3]d</tcp_port>
  <server_id>1</server_id>
  <storage_path>%[2]s/data</storage_path>
  <four_letter_word_white_list>srvr,cons,dump</four_letter_word_white_list>
  <coordination_settings>
    <min_session_timeout_ms>1000</min_session_timeout_ms>
    <session_timeout_ms>%[1]d</session_timeout_ms>
    <force_sync>false</force_sync>
  </coordination_settings>
  <raft_configuration><server><id>1</id><hostname>%[4]s</hostname><port>%[5]d</port></server></raft_configuration>
</keeper_server>
</clickhouse>`

func startZooKeeper(w *workspace, identity string, keeper bool) (*ZooKeeper, error) {
	dir := filepath.Join(w.dir, "zookeeper")
	z := &ZooKeeper{identity: identity, process: process{name: "ZooKeeper", dir: dir}}
	var raftPort int
	if err := w.reserve(&z.port, &raftPort); err != nil {
		return nil, err
	}
	files := map[string]string{}
	if keeper {
		z.process.command = []string{program, "keeper", "--config-file", filepath.Join(dir, "keeper.xml")}
		files["keeper.xml"] = fmt.Sprintf(keeperConfig, sessionTimeout.Milliseconds(), html.EscapeString(dir), z.port, loopback, raftPort)
	} else {
		z.process.command = []string{
			"java", "-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData",
			"-Dzookeeper.jmx.log4j.disable=true", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
			"-cp", zooKeeperJar + ":" + loggerJar, "org.apache.zookeeper.server.ZooKeeperServerMain", "zoo.cfg",
		}
		files["zoo.cfg"] = fmt.Sprintf(zooKeeperConfig, sessionTimeout.Milliseconds(), dir, z.port, loopback)
	}
	if err := writeFiles(dir, files); err != nil {
		return nil, err
	}
	return z, z.start()
}

// Addr is the host:port that clients connect to.
func (z *ZooKeeper) Addr() string { return address(z.port) }

// Stop kills ZooKeeper. Its data and its port are kept.
func (z *ZooKeeper) Stop() { z.process.kill() }

// Start starts a stopped ZooKeeper. The nodes reconnect in their own time.
func (z *ZooKeeper) Start(t T) {
	t.Helper()
	must(t, z.start())
}

// Restart stops and starts ZooKeeper.
func (z *ZooKeeper) Restart(t T) {
	t.Helper()
	z.Stop()
	z.Start(t)
}

// ExpireSessions spares a test the time for which a restarted ZooKeeper keeps the nodes of the sessions that it lost.
func (z *ZooKeeper) ExpireSessions(t T) {
	t.Helper()
	must(t, z.expireSessions())
}

// Connect opens a session that lasts until the test ends. It carries
// [Options.ZooKeeperIdentity]; paths must include [Options.ZooKeeperRoot].
func (z *ZooKeeper) Connect(t T) *zk.Conn {
	t.Helper()
	conn, err := z.connect()
	must(t, err)
	t.Cleanup(conn.Close)
	return conn
}

func (z *ZooKeeper) start() error {
	if err := z.process.start(); err != nil {
		return err
	}
	return z.process.await(func() error {
		status, err := z.ask("srvr", 2*time.Second)
		if err == nil && !strings.Contains(status, "Mode: standalone") {
			return errors.New("not serving yet")
		}
		return err
	})
}

// ask sends one of ZooKeeper's four-letter commands.
func (z *ZooKeeper) ask(command string, timeout time.Duration) (string, error) {
	conn, err := net.Dial("tcp", z.Addr())
	if err != nil {
		return "", err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(timeout))
	if _, err := io.WriteString(conn, command); err != nil {
		return "", err
	}
	answer, err := io.ReadAll(conn)
	return string(answer), err
}

func (z *ZooKeeper) connect() (*zk.Conn, error) {
	conn, _, err := zk.Connect([]string{z.Addr()}, sessionTimeout, zk.WithLogger(log.New(io.Discard, "", 0)))
	if err != nil {
		return nil, err
	}
	err = poll("a ZooKeeper session", func() (bool, error) { return conn.State() == zk.StateHasSession, nil })
	if err == nil && z.identity != "" {
		err = conn.AddAuth("digest", []byte(z.identity))
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// createPath creates a node and its parents.
func (z *ZooKeeper) createPath(full string) error {
	conn, err := z.connect()
	if err != nil {
		return err
	}
	defer conn.Close()
	current := "/"
	for name := range strings.SplitSeq(strings.Trim(full, "/"), "/") {
		current = path.Join(current, name)
		if _, err := conn.Create(current, nil, 0, zk.WorldACL(zk.PermAll)); err != nil {
			return fmt.Errorf("creating %s in ZooKeeper: %w", current, err)
		}
	}
	return nil
}

// expireSessions deletes the ephemeral nodes of disconnected clients, as
// ZooKeeper itself would when their sessions time out.
func (z *ZooKeeper) expireSessions() error {
	if !z.process.running() {
		return nil
	}
	// Connecting first also gives ZooKeeper the time to notice closed sockets.
	conn, err := z.connect()
	if err != nil {
		return err
	}
	defer conn.Close()
	dump, err := z.ask("dump", patience)
	if err != nil {
		return err
	}
	connected, err := z.ask("cons", patience)
	if err != nil {
		return err
	}
	_, ephemerals, _ := strings.Cut(dump, "Sessions with Ephemerals")
	dead, session := false, ""
	for line := range strings.SplitSeq(ephemerals, "\n") {
		if strings.HasPrefix(line, "0x") {
			session = strings.TrimSuffix(line, ":")
			dead = !strings.Contains(connected, "sid="+session+",")
		} else if dead && strings.HasPrefix(line, "\t/") {
			// A replica that has come back since the dump has made its node anew.
			if exists, stat, err := conn.Exists(line[1:]); err == nil && (!exists || fmt.Sprintf("%#x", uint64(stat.EphemeralOwner)) != session) {
				continue
			}
			if err := conn.Delete(line[1:], -1); err != nil && !errors.Is(err, zk.ErrNoNode) {
				return fmt.Errorf("deleting %s in ZooKeeper: %w", line[1:], err)
			}
		}
	}
	return nil
}
