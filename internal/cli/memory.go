package cli

import (
	"os"
	"runtime"
	"runtime/debug"
)

// collectLate suits the collector to a run that keeps nearly all that it allocates, and ends soon.
// It first runs at 400 MiB, which most histories never reach, and from then on keeps the heap tight.
func collectLate() {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	debug.SetGCPercent(-1)
	limit := debug.SetMemoryLimit(400 << 20)
	// The first collection finds this object unused. Under a lasting limit, a larger history would be collected without end.
	runtime.AddCleanup(new([64]byte), func(limit int64) {
		debug.SetGCPercent(30)
		debug.SetMemoryLimit(limit)
	}, limit)
}
