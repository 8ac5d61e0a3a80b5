package cluster

import (
	"context"
	"fmt"
	"strings"
)

// CheckGrants names each of these system tables that the user may not read, in a GRANT that mends it.
// It asks the server only about those that it has not shown, so with every grant it costs nothing.
func (c *Client) CheckGrants(ctx context.Context, tables ...string) error {
	var grants []string
	for _, table := range tables {
		if c.Server.Has(table) {
			continue
		}
		switch _, err := c.Query(ctx, "SELECT * FROM system."+table+" LIMIT 0"); {
		case Denied(err):
			grants = append(grants, fmt.Sprintf("GRANT SELECT ON system.%s TO %s;", table, c.Options().User))
		case unlessRefused(err) != nil:
			return err
		}
	}
	if grants == nil {
		return nil
	}
	return fmt.Errorf("the user %s could submit the statements, but not follow them to their end; have an administrator run: %s",
		c.Options().User, strings.Join(grants, " "))
}
