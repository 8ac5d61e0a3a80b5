package cli

import (
	"runtime"

	"golang.org/x/sys/unix"
)

// preferHugePages asks for them in the start of the heap. A large history otherwise spends a sixth of its time in page faults.
func preferHugePages() {
	// The block is never touched, so it takes no memory. Once it is collected, later objects take its place.
	_ = unix.Madvise(make([]byte, 128<<20), unix.MADV_HUGEPAGE) // it is only a hint
	runtime.GC()
}
