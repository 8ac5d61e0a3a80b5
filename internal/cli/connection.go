package cli

import (
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"ddlgate/internal/cluster"
)

// connectionFlags name no EnvVars, because the library would print their values in errors,
// and could not let --dsn beat CLICKHOUSE_HOST.
func connectionFlags() []cli.Flag {
	const category = "Connection:"
	text := func(name, usage string) cli.Flag {
		return &cli.StringFlag{Name: name, Usage: usage, Category: category}
	}
	toggle := func(name, usage string) cli.Flag {
		return &cli.BoolFlag{Name: name, Usage: usage, Category: category, DisableDefaultText: true}
	}
	return []cli.Flag{
		text("host", "any one `HOST` of the cluster (default: localhost) [$CLICKHOUSE_HOST]"),
		&cli.IntFlag{Name: "port", Usage: "the server's `PORT`", DefaultText: "by protocol", Category: category},
		text("user", "the `USER` (default: default) [$CLICKHOUSE_USER]"),
		text("password", "the `PASSWORD`; other users can see a flag, so prefer [$CLICKHOUSE_PASSWORD]"),
		text("database", "the current `DATABASE`"),
		text("dsn", "a clickhouse://, http:// or https:// `ADDRESS` [$DDLGATE_DSN]"),
		toggle("secure", "use TLS"),
		text("ca-file", "also trust the certificates in this PEM `FILE`"),
		text("cert-file", "the client certificate, a PEM `FILE`"),
		text("key-file", "the client certificate's key, a PEM `FILE`"),
		&cli.StringSliceFlag{Name: "skip-host", Usage: "a `HOST:PORT` known to be down: it neither blocks nor is waited for", Category: category},
	}
}

// connectionOptions lets a flag beat the environment, and either beat the same part of its own DSN.
func connectionOptions(c *cli.Context) (cluster.Options, error) {
	o := cluster.Options{
		DSN: c.String("dsn"), Host: c.String("host"), Port: c.Int("port"), User: c.String("user"), Password: c.String("password"),
		Database: c.String("database"), Secure: c.Bool("secure"), SkipHosts: c.StringSlice("skip-host"),
		TLS: cluster.TLS{CAFile: c.String("ca-file"), CertFile: c.String("cert-file"), KeyFile: c.String("key-file")},
	}
	o.Notify = func(message string) { fmt.Fprintln(c.App.ErrWriter, message) }
	given, err := o.Resolve()
	if err != nil {
		return o, err
	}
	fromEnv := func(field *string, flag, variable string, inDSN bool) {
		if !c.IsSet(flag) && !inDSN {
			*field = os.Getenv(variable)
		}
	}
	hasDSN := o.DSN != ""
	fromEnv(&o.DSN, "dsn", "DDLGATE_DSN", false)
	fromEnv(&o.Host, "host", "CLICKHOUSE_HOST", o.DSN != "")
	fromEnv(&o.User, "user", "CLICKHOUSE_USER", hasDSN && given.User != "default")
	fromEnv(&o.Password, "password", "CLICKHOUSE_PASSWORD", hasDSN && given.Password != "")
	return o.Resolve()
}
