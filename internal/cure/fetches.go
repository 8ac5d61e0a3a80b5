package cure

import (
	"strings"

	"ddlgate/parser"
)

// LacksPart reports whether a mutation fails only for want of a part from another replica. A kill would leave it half done for nothing.
func LacksPart(failReason string) bool { return strings.HasPrefix(failReason, "Code: 234.") }

// NoKill is the advice for such a mutation.
const NoKill = "The mutation waits for a part from another replica, and goes on once it has that. Do not kill it. " +
	"Start any replica that is down; system.replication_queue shows why a fetch waits."

// StartFetches is for the hosts on which it fails. No system table shows whether their fetches are stopped.
func StartFetches(table parser.Name, hosts []string) Step {
	return Step{Hosts: hosts, SQL: "SYSTEM START FETCHES " + table.SQL(), Consequence: "If someone has stopped the table's fetches, this starts them."}
}
