package cli

import (
	"os"
	"runtime"
	"runtime/debug"
)

// collectLate suits the collector to a run that keeps most of what it allocates, and ends soon.
// It first runs at a size that few histories reach, and from then on as usual.
func collectLate() {
	const firstAt, smallestGoal = 450 << 20, 4 << 20
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	// The runtime scales its smallest goal by the percentage. A memory limit would start a second collection straight after the first.
	usual := debug.SetGCPercent(100 * firstAt / smallestGoal)
	preferHugePages()
	// The next collection finds this object unused.
	runtime.AddCleanup(new([64]byte), func(percent int) { debug.SetGCPercent(percent) }, usual)
}
