package chtest

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

func TestWorkersRaceStopsTheCluster(t *testing.T) {
	n := NewCluster(t, Options{Replicas: 1}).Nodes[0]
	log, err := os.OpenFile(filepath.Join(n.process.dir, logFile), os.O_WRONLY|os.O_APPEND, 0)
	must(t, err)
	defer log.Close()
	fmt.Fprintln(log, "<Error> DDLWorker: Unexpected ZooKeeper error: Code: 999, e.displayText() = Coordination::Exception: Node exists, "+
		"path: /ddl/query-0000000051/shards/a:1,b:1/executed, e.what() = Coordination::Exception, Stack trace:")
	Eventually(t, "the node to be stopped", func() bool { return !n.process.running() })
	if !raced.Swap(false) {
		t.Error("the race was not noted")
	}
}
