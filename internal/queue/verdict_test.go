package queue

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"ddlgate/internal/cluster"
	"ddlgate/parser"
	"ddlgate/reports"
)

var (
	noon   = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	events = parser.Name{Database: "shop", Table: "events"}
)

// scene is a snapshot of two shards of two replicas, a:1 to d:1, with nothing wrong.
type scene struct {
	*snapshot
	log *logState
}

func newScene() scene {
	sc := &scope{name: "main", log: &logState{source: "zookeeper", path: "/ddl"}}
	s := &snapshot{now: noon, scopes: []*scope{sc}, hosts: make(map[string]*hostFacts), limits: defaultLimits}
	for i, name := range []string{"a", "b", "c", "d"} {
		host := cluster.Host{Cluster: "main", Name: name, Port: 1, Shard: 1 + i/2}
		sc.members = append(sc.members, member{address: host.Address(), names: []string{host.Address()}, host: host})
		s.hosts[host.Address()] = &hostFacts{host: host, membership: map[string]membership{"main": recognised}}
	}
	return scene{s, sc.log}
}

// running adds an entry, an hour old, that the hosts have begun.
func (s scene) running(query string, hosts ...string) *openEntry {
	number := len(s.log.entries) + 1
	entry := &openEntry{
		Entry:  &Entry{Name: name(number), Number: int64(number), Query: query, Created: noon.Add(-time.Hour)},
		active: make(map[string]time.Time),
	}
	for _, host := range hosts {
		entry.active[host] = entry.Created
	}
	s.log.entries, s.log.open = append(s.log.entries, entry.Entry), append(s.log.open, entry)
	return entry
}

func (s scene) mutation(id, command string, hosts ...string) {
	for _, host := range hosts {
		s.hosts[host].mutations = append(s.hosts[host].mutations,
			cluster.Mutation{Table: events, ID: id, Command: command, Created: noon.Add(-2 * time.Hour), PartsToDo: 3})
		s.hosts[host].merges = []cluster.Merge{{Table: events, Mutation: true, Elapsed: time.Hour}}
	}
}

// afterKill has a:1 work for so long on a part, for a mutation whose predecessor is gone.
func (s scene) afterKill(elapsed time.Duration) {
	s.running("ALTER TABLE shop.events ON CLUSTER main (MODIFY COLUMN n UInt32)", "a:1")
	s.mutation("0000000002", "(MODIFY COLUMN n UInt32)", "a:1")
	s.hosts["a:1"].merges[0].Elapsed, s.hosts["a:1"].replicas = elapsed, []cluster.Replica{{Table: events, Path: "/t"}}
	s.mutationIDs = map[string][]cluster.Node{"/t/mutations": {{Name: "0000000000"}, {Name: "0000000002"}}}
}

func (s scene) verdict() Verdict {
	return judge(s.snapshot, question{survey: &Survey{}, blockedAfter: DefaultBlockedAfter})
}

func TestJudge(t *testing.T) {
	const addColumn = "ALTER TABLE shop.events ON CLUSTER main (ADD COLUMN z UInt8)"
	for title, test := range map[string]struct {
		set      func(scene)
		want     string
		mentions []string
	}{
		"a young entry": {want: "busy", set: func(s scene) { s.running(addColumn, "a:1").Created = noon.Add(-DefaultBlockedAfter) }},
		"an entry from the future": {want: "busy", mentions: []string{`"age_seconds": 0`}, set: func(s scene) {
			s.running(addColumn, "a:1").Created = noon.Add(time.Hour)
		}},
		"ADD COLUMN is not held by a DELETE": {want: "blocked long-statement@a:1", set: func(s scene) {
			s.running(addColumn, "a:1")
			s.mutation("0000000001", "(DELETE WHERE 1)", "a:1")
		}},
		"ADD COLUMN behind a type change behind a DELETE": {want: "blocked mutation@a:1", mentions: []string{"mutation_id = '0000000001'"}, set: func(s scene) {
			s.running(addColumn, "a:1")
			s.mutation("0000000001", "(DELETE WHERE 1)", "a:1")
			s.mutation("0000000002", "(MODIFY COLUMN n UInt32)", "a:1")
		}},
		"a type change": {want: "blocked mutation@a:1", mentions: []string{"OLD_TYPE", "submit the statement again"}, set: func(s scene) {
			s.running("ALTER TABLE shop.events ON CLUSTER main (MODIFY COLUMN n UInt32)", "a:1")
			s.mutation("0000000002", "(MODIFY COLUMN n UInt32)", "a:1")
		}},
		"DELETE FROM waits for the other replica": {want: "blocked mutation@a:1", mentions: []string{"KILL QUERY"}, set: func(s scene) {
			s.running("ALTER TABLE shop.events ON CLUSTER main (UPDATE _row_exists = 0 WHERE 1)", "a:1")
			s.mutation("0000000002", "(UPDATE _row_exists = 0 WHERE 1)", "b:1")
		}},
		"a second try has added a copy": {want: "blocked mutation@a:1", mentions: []string{"mutation_id = '01'", "mutation_id = '02'"}, set: func(s scene) {
			entry := s.running("ALTER TABLE shop.events ON CLUSTER main (UPDATE _row_exists = 0 WHERE 1)", "a:1")
			entry.shards = []shardState{{hosts: []string{"a:1"}, tries: 2, executor: "a:1"}}
			s.mutation("01", "(UPDATE _row_exists = 0 WHERE 1)", "a:1")
			s.mutation("02", "(UPDATE _row_exists = 0 WHERE 1)", "a:1")
		}},
		"a move is not held by a mutation": {want: "blocked long-statement@a:1", set: func(s scene) {
			s.running("ALTER TABLE shop.events ON CLUSTER main (MOVE PARTITION 1 TO DISK 'cold')", "a:1")
			s.mutation("0000000002", "(MODIFY COLUMN n UInt32)", "a:1")
		}},
		"OPTIMIZE": {want: "blocked long-statement@a:1", mentions: []string{"40% done", "SYSTEM STOP MERGES shop.events", `"elapsed_seconds": 3600`}, set: func(s scene) {
			s.running("OPTIMIZE TABLE shop.events ON CLUSTER main FINAL", "a:1")
			s.hosts["a:1"].merges = []cluster.Merge{{Table: events, Elapsed: time.Hour, Progress: 0.4}}
		}},
		"OPTIMIZE on its last try is not interrupted": {want: "blocked long-statement@a:1", mentions: []string{`"cure": []`}, set: func(s scene) {
			s.running("OPTIMIZE TABLE shop.events ON CLUSTER main FINAL", "a:1").shards = []shardState{{hosts: []string{"a:1"}, tries: 4, executor: "a:1"}}
			s.hosts["a:1"].merges, s.hosts["a:1"].replicas = []cluster.Merge{{Table: events}}, []cluster.Replica{{Table: events}}
		}},
		"just after a kill":         {want: "blocked mutation@a:1", mentions: []string{"is moving", `"cure": []`}, set: func(s scene) { s.afterKill(time.Second) }},
		"slow itself, after a kill": {want: "blocked mutation@a:1", mentions: []string{"KILL MUTATION"}, set: func(s scene) { s.afterKill(time.Minute) }},
		"the worker runs a deleted entry": {want: "blocked long-statement@a:1", mentions: []string{"ddl_entry=" + name(0)}, set: func(s scene) {
			s.running(addColumn).waiting = []string{"a:1"}
			s.hosts["a:1"].running = map[string]*Entry{"": {Name: name(0), Query: "OPTIMIZE TABLE t"}}
		}},
		"a database's worker awaits the mutation of an entry that is finished": {
			want: "blocked mutation@a:1", mentions: []string{"is still in " + name(0), name(0) + " (ALTER TABLE events) waits for mutation 0000000002"},
			set: func(s scene) {
				s.scopes[0].name, s.scopes[0].database, s.log.database = "shop", true, "shop"
				s.running(create).waiting = []string{"a:1"}
				s.hosts["a:1"].running = map[string]*Entry{"shop": {Name: name(0), Query: "ALTER TABLE events (MODIFY COLUMN n UInt32)"}}
				s.mutation("0000000002", "(MODIFY COLUMN n UInt32)", "a:1")
			},
		},
		"another worker's entry is not blamed": {want: "blocked host-not-taking-tasks@a:1", mentions: []string{"system.query_log"}, set: func(s scene) {
			s.running(addColumn).waiting = []string{"a:1"}
			s.hosts["a:1"].running = map[string]*Entry{"shop": {Name: name(1), Query: "OPTIMIZE TABLE t"}}
		}},
		"the queue was made anew under the worker": {want: "blocked host-not-taking-tasks@a:1", mentions: []string{"number 500", "Restart"}, set: func(s scene) {
			s.running(addColumn).waiting = []string{"a:1"}
			s.hosts["a:1"].processed = 500
		}},
		"ADD COLUMN is not held by building an index": {want: "blocked long-statement@a:1", set: func(s scene) {
			s.running(addColumn, "a:1")
			s.mutation("0000000001", "(MATERIALIZE INDEX i)", "a:1")
		}},
		"no cluster to judge": {want: "clear", mentions: []string{"no host was checked"}, set: func(s scene) { s.scopes[0].members = nil }},
		"the worker skipped the last entry": {want: "clear", mentions: []string{"a:1 skipped " + name(1)}, set: func(s scene) {
			s.running(addColumn).waiting = []string{"a:1"}
			s.hosts["a:1"].processed = 1
		}},
		"a fourth try that is still running": {want: "blocked long-statement@a:1", set: func(s scene) {
			s.running(addColumn, "a:1").shards = []shardState{{hosts: []string{"a:1"}, tries: 4, executor: "a:1", locked: noon.Add(-time.Minute)}}
		}},
		"a host that cannot be asked": {want: "unknown", mentions: []string{"cannot check b:1: no grant"}, set: func(s scene) {
			s.hosts["b:1"].err = errors.New("b:1: no grant")
		}},
		"Keeper vouches for it": {want: "clear", mentions: []string{"were not checked"}, set: func(s scene) {
			s.hosts["b:1"].err, s.log.live = errors.New("b:1: no grant"), map[string]bool{"b:1": true}
		}},
		"a stale is_local": {want: "clear", set: func(s scene) {
			s.hosts["b:1"].membership["main"], s.log.live = unrecognised, map[string]bool{"b:1": true}
		}},
		"blocked outranks unknown": {want: "blocked long-statement@a:1", mentions: []string{"cannot check b:1"}, set: func(s scene) {
			s.hosts["b:1"].err = errors.New("b:1: no grant")
			s.running(create, "a:1")
		}},
		"a pool": {want: "clear", mentions: []string{"pool_size is 4"}, set: func(s scene) { s.limits.poolSize = 4 }},
		"overgrown": {want: "clear", mentions: []string{"overgrown, at 1500", "max_tasks_in_queue\\u003e1000"}, set: func(s scene) {
			s.log.entries = slices.Repeat([]*Entry{{Created: noon}}, 1500)
		}},
		"a skipped host is about to lose an entry": {want: "clear", mentions: []string{"in 24h0m0s (task_max_lifetime), and has not run on d:1"}, set: func(s scene) {
			entry := s.running(create)
			entry.waiting, entry.Created, s.scopes[0].members[3].skipped = []string{"d:1"}, noon.Add(-6*24*time.Hour), true
		}},
	} {
		t.Run(title, func(t *testing.T) {
			s := newScene()
			test.set(s)
			expect(t, s.verdict(), test.want, test.mentions...)
		})
	}
}

func TestWhereToKillAMutation(t *testing.T) {
	all := []string{"a:1", "b:1", "c:1", "d:1"}
	for title, test := range map[string]struct {
		ids, paths []string
		want       [][]string
	}{
		"replicated: one host of each shard, by the shard's id": {[]string{"07", "07", "09", "09"}, nil, [][]string{{"a:1"}, {"c:1"}}},
		"the table is sharded otherwise than the cluster":       {slices.Repeat([]string{"07"}, 4), []string{"/1", "/2", "/1", "/2"}, [][]string{{"a:1", "b:1"}}},
		"plain: every host": {slices.Repeat([]string{"mutation_3.txt"}, 4), nil, [][]string{all}},
	} {
		s := newScene()
		s.running("ALTER TABLE shop.events ON CLUSTER main (MODIFY TTL dt)", all...)
		for i, host := range all {
			s.mutation(test.ids[i], "(MATERIALIZE TTL)", host)
			if test.paths != nil {
				s.hosts[host].replicas = []cluster.Replica{{Table: events, Path: test.paths[i]}}
			}
		}
		v := s.verdict()
		expect(t, v, "blocked mutation@a:1,b:1,c:1,d:1")
		if !slices.EqualFunc(v.Queue.Blockers[0].Cure[1:], test.want, func(c reports.Cure, hosts []string) bool { return slices.Equal(c.Hosts, hosts) }) {
			t.Errorf("%s:\n%s", title, dump(v))
		}
	}
}

func TestWhichReplicasGateATable(t *testing.T) {
	short := cluster.Replica{Table: events, Path: "/t", Name: "a", Total: 3, Active: 2}
	shared := short
	shared.Shared = true
	registered := []registration{{name: "a", address: "a:1", active: true}, {name: "b", address: "b:1", active: true}, {name: "old", address: "old:1"}}
	for title, test := range map[string]struct {
		replica    cluster.Replica
		registered []registration
		skip       int
		want       string
	}{
		"shared storage":                       {shared, nil, -1, "clear"},
		"read-only":                            {cluster.Replica{Table: events, ReadOnly: true}, nil, 1, "blocked inactive-replica@a:1"},
		"a skipped host of the shard":          {short, nil, 1, "clear"},
		"a skipped host of another shard":      {short, nil, 2, "blocked inactive-replica@a:1"},
		"the skipped host is not the inactive": {short, registered, 1, "blocked inactive-replica@a:1"},
	} {
		t.Run(title, func(t *testing.T) {
			s := newScene()
			sc := s.scopes[0]
			s.hosts["a:1"].replicas, s.registered = []cluster.Replica{test.replica}, map[string][]registration{"/t": test.registered}
			if test.skip >= 0 {
				sc.members[test.skip].skipped, s.skipped = true, []string{sc.members[test.skip].address}
			}
			s.routes = []route{{scope: sc, table: events, members: sc.members, peers: sc.members}}
			expect(t, judge(s.snapshot, question{}), test.want)
		})
	}
}

func TestWait(t *testing.T) {
	type states = []reports.QueueState
	for title, test := range map[string]struct {
		patience Patience
		states   states
		want     reports.QueueState
	}{
		"no patience":                 {Patience{}, states{"busy", "clear"}, "busy"},
		"busy is waited out":          {Patience{Busy: true}, states{"busy", "busy", "clear"}, "clear"},
		"busy turns into blocked":     {Patience{Busy: true}, states{"busy", "blocked", "clear"}, "blocked"},
		"--wait outlasts a blockage":  {Patience{Limit: time.Minute}, states{"blocked", "unknown", "busy", "clear"}, "clear"},
		"no queue is nothing to wait": {Patience{Limit: time.Minute}, states{"not-applicable", "clear"}, "not-applicable"},
	} {
		v, err := Wait(t.Context(), test.patience, func(context.Context) Verdict {
			state := test.states[0]
			test.states = test.states[1:]
			return Verdict{Queue: &reports.Queue{State: state}}
		})
		if err != nil || v.Queue.State != test.want {
			t.Errorf("%s: got %s, %v", title, v.Queue.State, err)
		}
	}

	ctx, cancel := context.WithCancel(t.Context())
	_, err := Wait(ctx, Patience{Busy: true, Progress: func(Verdict) { cancel() }}, func(context.Context) Verdict {
		return Verdict{Queue: &reports.Queue{State: reports.QueueBusy}}
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("interrupted: %v", err)
	}
}

func TestBadOptions(t *testing.T) {
	for _, options := range []Options{
		{},
		{Path: "relative", ZooKeeper: ZooKeeper{Address: "h"}},
		{ZooKeeper: ZooKeeper{Address: "h:port"}},
		{ZooKeeper: ZooKeeper{Address: "h:1,,h:2"}},
		{ZooKeeper: ZooKeeper{Address: "zk://u:p@h:1"}},
		{ZooKeeper: ZooKeeper{Address: "127.0.0.1:1", Identity: "no-colon"}},
		{ZooKeeper: ZooKeeper{Address: "127.0.0.1:1", TLS: cluster.TLS{CAFile: "absent.pem"}}},
		{ZooKeeper: ZooKeeper{Address: "127.0.0.1:1"}, Force: " "},
		{ZooKeeper: ZooKeeper{Address: "127.0.0.1:1"}, SkipHosts: []string{"no-port"}},
	} {
		if _, err := Open(nil, options); err == nil {
			t.Errorf("%+v was accepted", options)
		}
	}
}
