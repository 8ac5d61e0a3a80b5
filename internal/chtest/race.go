package chtest

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"
)

// ClickHouse 18.16 asks whether a shard has run an entry before it takes the shard's lock, and not after.
// On a busy machine both replicas may so run one ALTER, and the second one's DDL worker then ends for good.
const workerRaceMark = "/executed, e.what() = Coordination::Exception"

// raced says that a cluster has been stopped for that race, so that failures say nothing of the code under test.
var raced atomic.Bool

// stopOnRace kills the nodes once one of them logs the race, so that no test waits for its worker.
func (c *Cluster) stopOnRace(ctx context.Context) {
	read := make([]int64, len(c.Nodes))
	for tick := time.Tick(time.Second); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		for i, n := range c.Nodes {
			if bytes.Contains(n.newLogLines(&read[i]), []byte(workerRaceMark)) {
				raced.Store(true)
				for _, n := range c.Nodes {
					n.Kill()
				}
				return
			}
		}
	}
}

// newLogLines returns the whole lines after an offset, and moves that on.
func (n *Node) newLogLines(offset *int64) []byte {
	file, err := os.Open(filepath.Join(n.process.dir, logFile))
	if err != nil {
		return nil
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || info.Size() < *offset {
		*offset = 0 // a restart begins a new log
	}
	text, _ := io.ReadAll(io.NewSectionReader(file, *offset, 1<<30)) // the rest comes with the next look
	text = text[:bytes.LastIndexByte(text, '\n')+1]
	*offset += int64(len(text))
	return text
}
