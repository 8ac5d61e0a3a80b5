package queue

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"path"
	"strings"
	"time"

	"ddlgate/internal/cluster"
)

// DefaultBlockedAfter is the age at which an unfinished entry blocks.
const DefaultBlockedAfter = time.Minute

// Options say where the queue is and how to judge it. The zero value reads the
// server's own queue through SQL.
type Options struct {
	ZooKeeper ZooKeeper
	// Path is the queue's path below any chroot. Unless set, it is found.
	Path         string
	BlockedAfter time.Duration
	// SkipHosts are host:port names that neither block nor are awaited. Those
	// of the client's options count too.
	SkipHosts []string
	// Force is the operator's reason to go on past blocked or unknown.
	Force string
}

// ZooKeeper says how to read ZooKeeper or Keeper directly.
type ZooKeeper struct {
	// Address is HOST:PORT,HOST:PORT with an optional /chroot at its end. If it
	// is empty, the queue is read through SQL.
	Address string
	// Identity is the digest identity, user:password.
	Identity string
	// Secure turns TLS on, as does any file named in TLS.
	Secure bool
	TLS    cluster.TLS
	// Timeout bounds connecting and each batch of reads (10 s).
	Timeout time.Duration
}

// Validate refuses options that could never work.
func (o Options) Validate() error {
	switch {
	case o.Path != "" && !strings.HasPrefix(o.Path, "/"):
		return fmt.Errorf("--ddl-path %q must begin with /, as <distributed_ddl><path> does in the server's config", o.Path)
	case o.BlockedAfter < 0:
		return errors.New("--blocked-after cannot be negative")
	case o.Force != "" && strings.TrimSpace(o.Force) == "":
		return errors.New("--force-queue needs a reason")
	case o.ZooKeeper.Identity != "" && !strings.Contains(o.ZooKeeper.Identity, ":"):
		return errors.New("the ZooKeeper identity is USER:PASSWORD, as in <zookeeper><identity>")
	}
	if _, err := (cluster.Options{SkipHosts: o.SkipHosts}).Resolve(); err != nil || o.ZooKeeper.Address == "" {
		return err
	}
	_, _, err := o.ZooKeeper.servers()
	return err
}

func (z ZooKeeper) servers() (servers []string, chroot string, err error) {
	if strings.Contains(z.Address, "@") || strings.Contains(z.Address, "://") {
		return nil, "", errors.New("--zookeeper takes HOST:PORT,HOST:PORT/CHROOT, with no scheme and no user")
	}
	list, chroot, _ := strings.Cut(z.Address, "/")
	for server := range strings.SplitSeq(list, ",") {
		server = strings.TrimSpace(server)
		if !strings.Contains(server, ":") {
			server = net.JoinHostPort(server, "2181")
		}
		host, port, err := cluster.SplitAddress(server)
		if err != nil {
			return nil, "", fmt.Errorf("--zookeeper %q: %w", z.Address, err)
		}
		servers = append(servers, cluster.JoinAddress(host, port))
	}
	return servers, strings.TrimSuffix(path.Clean("/"+chroot), "/"), nil
}

func (z ZooKeeper) timeout() time.Duration { return cmp.Or(z.Timeout, 10*time.Second) }
