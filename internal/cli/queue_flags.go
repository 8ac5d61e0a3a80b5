package cli

import (
	"errors"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"ddlgate/internal/cluster"
	"ddlgate/internal/queue"
)

const queueCategory = "Queue:"

// keeperFlags are those of every command that reads the queue.
func keeperFlags() []cli.Flag {
	text := func(name, usage string) cli.Flag {
		return &cli.StringFlag{Name: name, Usage: usage, Category: queueCategory}
	}
	return []cli.Flag{
		text("zookeeper", "read the queue straight from ZooKeeper or Keeper, at `HOST:PORT,...[/CHROOT]`"),
		text("zookeeper-identity", "its digest identity, `USER:PASSWORD`; other users can see a flag, so prefer [$DDLGATE_ZOOKEEPER_IDENTITY]"),
		&cli.BoolFlag{
			Name: "zookeeper-secure", Usage: "use TLS for it, with --ca-file, --cert-file and --key-file",
			Category: queueCategory, DisableDefaultText: true,
		},
		text("ddl-path", "the queue's `PATH` in Keeper, where it cannot be found"),
	}
}

// queueFlags are those of every command that judges it.
func queueFlags() []cli.Flag {
	return append(keeperFlags(),
		&cli.DurationFlag{
			Name: "blocked-after", Usage: "an unfinished entry older than this `DURATION` blocks",
			Value: queue.DefaultBlockedAfter, Category: queueCategory,
		},
		&cli.DurationFlag{
			Name: "wait", Usage: "wait up to this `DURATION` for the queue to clear, then decide",
			DefaultText: "no wait", Category: queueCategory,
		},
	)
}

// gateFlags are queueFlags for the commands that the verdict can refuse.
func gateFlags() []cli.Flag {
	return append(queueFlags(),
		&cli.StringFlag{Name: "force-queue", Usage: "go on past a blocked or unknown queue, and record this `REASON`", Category: queueCategory})
}

// queueOptions reads queueFlags or gateFlags, apart from --wait. Call it after useConfig.
func queueOptions(c *cli.Context) (queue.Options, error) {
	o := queue.Options{
		ZooKeeper: queue.ZooKeeper{Address: c.String("zookeeper"), Identity: c.String("zookeeper-identity"), Secure: c.Bool("zookeeper-secure")},
		Path:      c.String("ddl-path"), SkipHosts: c.StringSlice("skip-host"), Force: c.String("force-queue"),
		BlockedAfter: c.Duration("blocked-after"),
	}
	// To the reader 0 means the default; here it means that any unfinished entry blocks.
	if o.BlockedAfter == 0 {
		o.BlockedAfter = 1
	}
	if o.ZooKeeper.Secure {
		o.ZooKeeper.TLS = cluster.TLS{CAFile: c.String("ca-file"), CertFile: c.String("cert-file"), KeyFile: c.String("key-file")}
	}
	if !c.IsSet("zookeeper-identity") {
		o.ZooKeeper.Identity = os.Getenv("DDLGATE_ZOOKEEPER_IDENTITY")
	}
	switch {
	case o.ZooKeeper.Address == "" && (c.IsSet("zookeeper") || c.IsSet("zookeeper-identity") || o.ZooKeeper.Secure):
		return o, errors.New("give the address to read as --zookeeper HOST:PORT")
	case c.IsSet("force-queue") && strings.TrimSpace(o.Force) == "":
		return o, errors.New("--force-queue needs a reason")
	case c.Duration("wait") < 0:
		return o, errors.New("--wait cannot be negative")
	}
	return o, o.Validate()
}
