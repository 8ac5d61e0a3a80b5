package queue

import (
	"path"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"ddlgate/internal/chtest"
	"ddlgate/internal/cluster"
	"ddlgate/parser"
	"ddlgate/reports"
)

// longQueueOf writes 1,000 finished entries, but for the last few that the first host is behind by.
func longQueueOf(b *testing.B, c *chtest.Cluster, hosts []string, behind int) fakeQueue {
	b.Helper()
	q := newFakeQueue(b, c)
	for n := range 1000 {
		var requests []any
		add := func(name, data string) {
			requests = append(requests, &zk.CreateRequest{Path: path.Join(q.path, name), Data: []byte(data), Acl: zk.WorldACL(zk.PermAll)})
		}
		add(name(n), entryData(create, hosts...))
		add(name(n)+"/active", "")
		add(name(n)+"/finished", "")
		for i, host := range hosts {
			if i > 0 || n < 1000-behind {
				add(name(n)+"/finished/"+hostID(host), "0\n")
			} else if n == 1000-behind {
				add(name(n)+"/active/"+hostID(host), "")
			}
		}
		if _, err := q.conn.Multi(requests...); err != nil {
			b.Fatal(err)
		}
	}
	return q
}

// readInTurn reads what system.distributed_ddl_queue does: each entry, its two lists and each report.
func readInTurn(b *testing.B, q fakeQueue) {
	b.Helper()
	children := func(dir string) []string {
		names, _, err := q.conn.Children(dir)
		if err != nil {
			b.Fatal(err)
		}
		return names
	}
	get := func(name string) {
		if _, _, err := q.conn.Get(name); err != nil {
			b.Fatal(err)
		}
	}
	for _, entry := range children(q.path) {
		get(path.Join(q.path, entry))
		children(path.Join(q.path, entry, "active"))
		for _, host := range children(path.Join(q.path, entry, "finished")) {
			get(path.Join(q.path, entry, "finished", host))
		}
	}
}

// BenchmarkVerdict times a new reader's whole verdict on 1,000 entries and 4
// hosts, and gives it as a share of the time of reading every node in turn.
func BenchmarkVerdict(b *testing.B) {
	c := chtest.SharedCluster(b)
	all := addresses(c.Nodes...)
	client := connect(b, cluster.Options{Host: c.Nodes[0].Addr()})
	for _, load := range []struct {
		name   string
		behind int
		want   reports.QueueState
	}{{"clear", 0, reports.QueueClear}, {"20-behind", 20, reports.QueueBlocked}, {"1000-behind", 1000, reports.QueueBlocked}} {
		q := longQueueOf(b, c, all, load.behind)
		options := Options{BlockedAfter: atOnce}
		for _, way := range []struct {
			name    string
			options Options
		}{{"zookeeper", direct(c, options)}, {"sql", options}} {
			b.Run(load.name+"/"+way.name, func(b *testing.B) {
				var inTurn time.Duration
				for b.Loop() {
					// The two alternate, so that other load on the machine weighs on both.
					b.StopTimer()
					started := time.Now()
					readInTurn(b, q)
					inTurn += time.Since(started)
					b.StartTimer()

					r := q.serve(openWith(b, client, way.options))
					if v := r.Survey(b.Context(), Survey{}); v.Queue.State != load.want {
						b.Fatal(dump(v))
					}
					r.Close()
				}
				b.ReportMetric(float64(inTurn.Milliseconds())/float64(b.N), "ms-in-turn")
				b.ReportMetric(float64(b.Elapsed())/float64(inTurn), "of-in-turn")
			})
		}
	}
}

// BenchmarkRepeat times what a run repeats on that queue: the check between two statements, and one poll of an entry.
func BenchmarkRepeat(b *testing.B) {
	c := chtest.SharedCluster(b)
	all := addresses(c.Nodes...)
	q, options := longQueueOf(b, c, all, 0), Options{}
	request := Request{Statements: []Statement{{Cluster: "main", Table: parser.Name{Database: "d", Table: "t"}}}, Recheck: true}
	for way, options := range map[string]Options{"zookeeper": direct(c, options), "sql": options} {
		r := q.serve(open(b, c.Nodes[0], options))
		log, err := r.LogOf(b.Context(), request.Statements[0])
		if err != nil {
			b.Fatal(err)
		}
		b.Run("recheck/"+way, func(b *testing.B) {
			for b.Loop() {
				if v := r.Check(b.Context(), request); v.Queue.State != reports.QueueClear {
					b.Fatal(dump(v))
				}
			}
		})
		b.Run("status/"+way, func(b *testing.B) {
			for b.Loop() {
				if status, err := log.Status(b.Context(), Entry{Name: name(999), Number: 999, Hosts: all}); err != nil || !status.Done() {
					b.Fatal(status, err)
				}
			}
		})
	}
}
