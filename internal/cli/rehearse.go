package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/urfave/cli/v2"

	"ddlgate/internal/gate"
)

func rehearseFlag() cli.Flag {
	return &cli.StringFlag{
		Name: "rehearse", EnvVars: []string{"DDLGATE_REHEARSE"}, TakesFile: true,
		Usage: "run the statements first on an empty scratch server: its `DSN`, or a clickhouse program to start",
	}
}

// whileRehearsing lets a first Ctrl-C empty the scratch server before the program ends. A second one ends it at once.
func whileRehearsing(c *cli.Context, o *gate.Options) (context.Context, context.CancelFunc) {
	if o.Rehearse == "" {
		return c.Context, func() {}
	}
	ctx, stop := signal.NotifyContext(c.Context, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}
