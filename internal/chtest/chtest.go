// Package chtest starts real ClickHouse servers for tests, on free loopback
// ports and in temporary folders.
//
// The servers are the `clickhouse` program that DDLGATE_TEST_CLICKHOUSE names, by
// default ClickHouse 26.7 from libchdb. [SharedCluster] and [NewCluster] run it
// with Keeper, for ON CLUSTER and replication; [SharedModern] and [NewModern]
// run it without. [Shared1816] and [New1816] run Debian's ClickHouse 18.16. A
// package that uses any of them calls [Main] from its TestMain.
//
// A test whose server is not installed is skipped, or fails when
// DDLGATE_REQUIRE_SERVERS=1. With -short, server tests are always skipped.
package chtest

import (
	"fmt"
	"os"
	"sync"
	"time"
)

// patience bounds every wait. It is long because many servers may be starting
// at once on a small machine; a wait that succeeds ends at once.
const patience = 3 * time.Minute

// T is the part of [testing.TB] that this package uses. Programs that are not
// tests can implement it too.
type T interface {
	Helper()
	Name() string
	Cleanup(func())
	Fatalf(format string, args ...any)
	Skipf(format string, args ...any)
}

// M is a package's tests, as [testing.M] is.
type M interface{ Run() int }

// Main runs a package's tests, stops the shared servers, says which tests were
// skipped for want of a server, and exits.
func Main(m M) { os.Exit(Wrap(m).Run()) }

// Wrap does the work of [Main] for a TestMain that must call another package's:
//
//	testscript.Main(chtest.Wrap(m), commands)
func Wrap(m M) M { return wrapped{m} }

type wrapped struct{ tests M }

func (w wrapped) Run() int {
	code := w.tests.Run()
	sharedCluster.close()
	sharedModern.close()
	shared1816.close()
	reportSkips()
	return code
}

var sharedCluster, sharedModern, shared1816 shared

// shared is a cluster that the first test to ask for it starts.
type shared struct {
	once    sync.Once
	cluster *Cluster
	err     error
}

func (s *shared) get(t T, options Options, k kind) *Cluster {
	t.Helper()
	needServers(t, k)
	s.once.Do(func() { s.cluster, s.err = start(options, k) })
	must(t, s.err)
	return s.cluster
}

func (s *shared) close() {
	if s.cluster != nil {
		s.cluster.Close()
	}
}

// Eventually polls cond until it holds, and fails the test if that takes
// minutes. what completes "waiting for ...".
func Eventually(t T, what string, cond func() bool) {
	t.Helper()
	must(t, poll(what, func() (bool, error) { return cond(), nil }))
}

func poll(what string, cond func() (bool, error)) error {
	deadline := time.Now().Add(patience)
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, 200*time.Millisecond) {
		if done, err := cond(); done || err != nil {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("gave up after %s waiting for %s", patience, what)
		}
		time.Sleep(pause)
	}
}

func must(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("chtest: %v", err)
	}
}
