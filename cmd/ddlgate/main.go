// Command ddlgate checks, sizes and runs ClickHouse DDL.
package main

import (
	"os"

	"ddlgate/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args)) }
