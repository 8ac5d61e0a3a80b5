package runner

import (
	"testing"

	"ddlgate/estimator"
	"ddlgate/internal/cluster"
	"ddlgate/internal/journal"
	"ddlgate/parser"
	"ddlgate/schema"
)

func TestDecide(t *testing.T) {
	const unknown = journal.State("unknown")
	local := func(e evidence) evidence { e.log, e.query = logNone, queryEnded; return e }
	silent := func(e evidence) evidence {
		e.mutation, e.definition = mutationSilent, max(e.definition, 0)
		return local(e)
	}
	for name, test := range map[string]struct {
		seen evidence
		want journal.State
	}{
		"its entry is there":           {evidence{log: logHasEntries}, journal.Queued},
		"no entry, in a whole log":     {evidence{log: logLacksEntry, query: queryEnded}, journal.NotRun},
		"no entry, in a cleaned log":   {evidence{harmless: true, log: logCleaned, query: queryEnded}, unknown},
		"an entry that is much like":   {evidence{log: logHasSimilar, query: queryEnded}, unknown},
		"its server is out of reach":   {evidence{log: logLacksEntry, query: queryUnreachable}, unknown},
		"its mutation is there":        {local(evidence{mutation: mutationFound}), journal.Ran},
		"no mutation, and no word":     {local(evidence{mutation: mutationAbsent, definition: definitionSilent, queryLog: queryLogSilent}), journal.NotRun},
		"no mutation, but it finished": {local(evidence{mutation: mutationAbsent, definition: definitionSilent, queryLog: queryLogFinished}), journal.Ran},
		"the definition changed":       {silent(evidence{definition: definitionChanged}), journal.Ran},
		"the definition is the same":   {silent(evidence{definition: definitionSame}), journal.NotRun},
		"made, perhaps half filled":    {silent(evidence{fills: true, definition: definitionChanged, queryLog: queryLogSilent}), unknown},
		"an INSERT that was cut":       {silent(evidence{definition: definitionSilent, queryLog: queryLogFailed}), unknown},
		"an INSERT that never came":    {silent(evidence{definition: definitionSilent, queryLog: queryLogLacks}), journal.NotRun},
		"nothing shows, and harmless":  {silent(evidence{harmless: true, definition: definitionSilent, queryLog: queryLogSilent}), journal.NotRun},
	} {
		got := decide(test.seen)
		if got.doubt != "" {
			got.state = unknown
		}
		if got.state != test.want {
			t.Errorf("%s: %+v, want %s", name, got, test.want)
		}
	}
}

// Every way through decide is walked, with each answer that a source can give.
func TestDecideRepeatsOnlyOnEvidenceAndNeverSaysDone(t *testing.T) {
	var walk func(e evidence, depth int)
	walk = func(e evidence, depth int) {
		d := decide(e)
		shown := e.log == logLacksEntry && !e.mayMakeNoEntry || e.mutation == mutationAbsent || e.definition == definitionSame || e.queryLog == queryLogLacks
		switch {
		case depth > 5, d == decision{}, d.state == journal.Done:
			t.Fatalf("%+v gives %+v", e, d)
		case d.state == journal.NotRun && (e.query != queryEnded || !shown && !e.harmless):
			t.Errorf("%+v is submitted again", e)
		}
		answers := map[source]int{
			fromLog: int(logNone), fromProcesses: int(queryUnreachable), fromMutations: int(mutationSilent),
			fromDefinition: int(definitionSilent), fromQueryLog: int(queryLogSilent),
		}
		for answer := 1; answer <= answers[d.read]; answer++ {
			next := e
			switch d.read {
			case fromLog:
				next.log = logEvidence(answer)
			case fromProcesses:
				next.query = queryEvidence(answer)
			case fromMutations:
				next.mutation = mutationEvidence(answer)
			case fromDefinition:
				next.definition = definitionEvidence(answer)
			case fromQueryLog:
				next.queryLog = queryLogEvidence(answer)
			}
			walk(next, depth+1)
		}
	}
	for bits := range 8 {
		walk(evidence{harmless: bits&1 != 0, fills: bits&2 != 0, mayMakeNoEntry: bits&4 != 0}, 0)
	}
}

func TestHostMustShowTheEffect(t *testing.T) {
	const before = "CREATE TABLE d.t (a UInt8, `n.x` Array(UInt8), INDEX i a TYPE minmax GRANULARITY 1) ENGINE = MergeTree ORDER BY tuple()"
	name := parser.Name{Database: "d", Table: "t"}
	unchanged := cluster.Catalogue{Tables: []cluster.Definition{{Name: name, SQL: before, UUID: "old"}}, Engines: map[string]string{"d": "Atomic"}}
	for sql, lacks := range map[string]bool{
		"ALTER TABLE t ADD COLUMN b UInt8":                             true,
		"ALTER TABLE t DROP COLUMN n":                                  true,
		"ALTER TABLE t RENAME COLUMN a TO b":                           true,
		"ALTER TABLE t MODIFY COLUMN a String":                         true,
		"ALTER TABLE t DROP INDEX i":                                   true,
		"ALTER TABLE t MODIFY TTL toDate(a)":                           true,
		"ALTER TABLE t MODIFY SETTING ttl_only_drop_parts = 1":         true,
		"CREATE TABLE u AS t":                                          true,
		"CREATE OR REPLACE TABLE t (a UInt8) ENGINE = Log":             true,
		"DROP TABLE t":                                                 true,
		"DROP DATABASE d":                                              true,
		"RENAME TABLE t TO u":                                          true,
		"ALTER TABLE t ADD COLUMN IF NOT EXISTS a String":              false,
		"ALTER TABLE t ADD COLUMN b UInt8, DROP COLUMN b":              false,
		"ALTER TABLE t DROP INDEX i, ADD INDEX i a TYPE set(1)":        false,
		"ALTER TABLE t MODIFY COLUMN a TINYINT UNSIGNED CODEC(LZ4)":    false,
		"ALTER TABLE t RENAME COLUMN IF EXISTS x TO y, DELETE WHERE 1": false,
		"DROP TABLE IF EXISTS u":                                       false,
		"CREATE DATABASE IF NOT EXISTS d":                              false,
	} {
		steps := estimator.Replay(schema.New(), parser.ParseSQL(before+"; "+sql), schema.NewSession("d", nil)).Steps
		if lack := expect(steps[1]).lack(unchanged, "old"); (lack != "") != lacks {
			t.Errorf("%s: the unchanged host %q", sql, lack)
		}
	}
}

func TestMutationIsDoneOnlyWhenEveryReplicaHasFinishedIt(t *testing.T) {
	done, running := []cluster.Mutation{{ID: "1", Done: true}}, []cluster.Mutation{{ID: "1", PartsToDo: 3}}
	pinned := map[string][]string{"shard": {"1"}}
	for name, test := range map[string]struct {
		records       [][]cluster.Mutation
		pinned        map[string][]string
		owed          bool
		busy, missing int
	}{
		"finished":               {[][]cluster.Mutation{done, done}, pinned, true, 0, 0},
		"one is at work":         {[][]cluster.Mutation{done, running}, pinned, true, 1, 0},
		"one has yet to hear":    {[][]cluster.Mutation{done, nil}, pinned, true, 1, 0},
		"killed":                 {[][]cluster.Mutation{nil, nil}, pinned, false, 0, 2},
		"killed before a look":   {[][]cluster.Mutation{nil, nil}, nil, true, 0, 2},
		"the ALTER started none": {[][]cluster.Mutation{nil, nil}, nil, false, 0, 0},
	} {
		v := mutationView{replicas: []replica{{shard: "shard"}, {shard: "shard"}}, records: test.records}
		if busy, missing, _ := v.progress(test.pinned, test.owed); len(busy) != test.busy || len(missing) != test.missing {
			t.Errorf("%s: %d busy and %d missing", name, len(busy), len(missing))
		}
	}
}
