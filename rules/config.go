package rules

import (
	"fmt"
	"strconv"
	"time"

	"ddlgate/internal/lazy"
)

// Config tunes the rules. The zero value gives the defaults.
type Config struct {
	// Severity overrides that of every finding of a rule.
	Severity map[string]Severity
	// Allow lists the rules whose findings are accepted.
	Allow     []string
	OnCluster ClusterPolicy
	// Server is the release that advice must run on.
	Server Version

	// OneRun says that the scripts run straight after one another, as pending files do.
	// Otherwise a mutation is taken to have ended before the next file starts.
	OneRun bool
	// Waits says that the runner lets each statement end on every replica before it starts the next.
	Waits bool
	// Live says that the steps carry a server's facts, which turns the live rules on.
	Live bool
	// Now is the time on that server, in its time zone. It is zero without one.
	Now time.Time
	// Limits are the live rules' thresholds.
	Limits Limits
}

// ClusterPolicy says which statements should have ON CLUSTER.
type ClusterPolicy string

// The policies. The empty one is Consistent.
const (
	// Consistent wants ON CLUSTER on a table exactly if it was created with it.
	Consistent ClusterPolicy = "consistent"
	Require    ClusterPolicy = "require"
	Forbid     ClusterPolicy = "forbid"
)

// Version is a ClickHouse release. The zero value is the newest.
type Version struct{ Major, Minor int }

var versionForm = lazy.Regexp(`^v?(\d{1,3})\.(\d{1,2})(?:\..*)?$`)

// ParseVersion reads a release such as 24.8 or 24.8.4.13.
func ParseVersion(text string) (Version, error) {
	m := versionForm().FindStringSubmatch(text)
	if m == nil {
		return Version{}, fmt.Errorf("%q is no ClickHouse release; write it like 24.8", text)
	}
	// The pattern admits only short runs of digits.
	major, _ := strconv.Atoi(m[1])
	minor, _ := strconv.Atoi(m[2])
	return Version{major, minor}, nil
}

func (v Version) atLeast(major, minor int) bool {
	return v == Version{} || v.Major > major || v.Major == major && v.Minor >= minor
}
