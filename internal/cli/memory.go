package cli

import (
	"os"
	"runtime"
	"runtime/debug"
)

// collectLate suits the collector to a run that keeps most of what it allocates, and ends soon.
// It first runs at a size that few histories reach, and from then on as usual.
func collectLate() {
	const firstAt, percent = 450 << 20, 100
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	debug.SetGCPercent(-1)
	unlimited := debug.SetMemoryLimit(firstAt)
	// The first collection finds this object unused. Under a lasting limit, a larger history would be collected without end.
	runtime.AddCleanup(new([64]byte), func(limit int64) {
		debug.SetGCPercent(percent)
		debug.SetMemoryLimit(limit)
	}, unlimited)
}
