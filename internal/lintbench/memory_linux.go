package main

import (
	"os"
	"syscall"
)

// peakMemory returns bytes. Linux counts a child's from its parent's size, so a small figure is an upper bound.
func peakMemory(state *os.ProcessState) int64 {
	return int64(state.SysUsage().(*syscall.Rusage).Maxrss) << 10 //nolint:unconvert // it has 32 bits on some machines
}
