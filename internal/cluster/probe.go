package cluster

import "time"

// ProbeLimits bound one probe on one host.
type ProbeLimits struct {
	// Off forbids reading any table's data.
	Off bool
	// Time and Bytes have defaults where they are 0. Bytes counts uncompressed data.
	Time  time.Duration
	Bytes uint64
}

// The default limits of a probe.
const (
	DefaultProbeTime  = 10 * time.Second
	DefaultProbeBytes = 10 << 30
)
