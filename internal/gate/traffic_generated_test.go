package gate

import (
	"context"
	"flag"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"ddlgate/internal/chtest"
	"ddlgate/internal/runner"
	"ddlgate/parser"
	"ddlgate/reports"
	"ddlgate/rules"
)

var trafficCases = flag.Int("traffic", len(trafficMoves), "how many migrations TestGeneratedTraffic makes up")

// TestGeneratedTraffic applies made-up migrations to a cluster that takes inserts all the while.
// Each row whose insert ended well must then be there once, with its values, unless a warning has said otherwise.
func TestGeneratedTraffic(t *testing.T) {
	c := chtest.SharedCluster(t)
	journal := parser.Name{Database: c.NewDatabase(t), Table: "journal"}
	var seen tally
	for seed := *firstSeed; seed < *firstSeed+*trafficCases; seed++ {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			w := newTrafficWorld(seed)
			site := &trafficSite{clusterSite: newClusterSite(t, c, w.clusterWorld), world: w}
			p := plannerOn(t, c.Nodes[w.host], site.database).withFolder().withJournal()
			p.live.JournalTable, p.live.Project, p.live.ByPartition, p.live.Baseline = journal, site.database, w.byPartition, "none"
			if w.eachHost {
				p.live.EachHost = "main"
			}
			seen.add(site.judge(p))
		})
	}
	if t.Logf("checked: %v", seen.counts); *trafficCases >= len(trafficMoves) && seen.counts["whole"] < *trafficCases/6 {
		t.Error("too few migrations kept their rows for this to show anything")
	}
}

// trafficSite is one case, with its writers.
type trafficSite struct {
	*clusterSite
	world *trafficWorld
	mutex sync.Mutex
	// last is the newest id, and accepted has those whose insert ended well.
	last     int
	accepted []int
}

// write inserts one row, as an application does that knows the old names and the new ones. Each try has an id of its own.
func (s *trafficSite) write(host int, day string) {
	w := s.world
	names := [][2]string{{"c", "s"}, {w.amount, "s"}, {"c", "memo"}, {"c", ""}}
	tables := []string{w.entry}
	if w.entry == "t" {
		tables = slices.Compact([]string{"t", w.table})
	}
	for _, table := range tables {
		for _, name := range slices.Compact(names) {
			s.mutex.Lock()
			s.last++
			id := s.last
			s.mutex.Unlock()
			columns, values := "id, dt, g, "+name[0], fmt.Sprintf("%d, '%s', %d, %d", id, day, id%3, id+1000)
			if name[1] != "" {
				columns, values = columns+", "+name[1], values+fmt.Sprintf(", '%d'", id)
			} else if w.text != "" {
				continue
			}
			if _, err := s.nodes[host].Query(s.t.Context(), fmt.Sprintf("INSERT INTO %s.%s (%s) SETTINGS %s VALUES (%s)", s.database, table, columns, w.settings, values)); err == nil {
				s.mutex.Lock()
				s.accepted = append(s.accepted, id)
				s.mutex.Unlock()
				return
			}
		}
	}
}

func (s *trafficSite) writeEverywhere(day string) {
	s.onEach(func(host int) error { s.write(host, day); return nil })
}

// settle sends what is on its way. No warning excuses a run that ends well and leaves what cannot be sent.
func (s *trafficSite) settle(story string) {
	if flush := map[string]string{"t_all": "SYSTEM FLUSH DISTRIBUTED t_all", "t_buffer": "OPTIMIZE TABLE t_buffer"}[s.world.entry]; flush != "" {
		for host := range s.nodes {
			if err := s.exec(host, flush); err != nil && s.world.entry == "t_all" {
				s.t.Errorf("apply has succeeded, and no finding says that inserts are stuck: %v\n%s", err, story)
			}
		}
	}
	s.converge()
}

// judge runs the case, and says how it went.
func (s *trafficSite) judge(p planner) string {
	const liveDay = "2020-02-20"
	w := s.world
	if w.lookup != "" {
		s.onEach(func(host int) error {
			return s.exec(host, "INSERT INTO kinds VALUES (0, '2020-01-10'), (1, '2020-02-20'), (2, '2020-02-20')")
		})
		s.converge()
	}
	s.writeEverywhere("2020-01-10")
	s.writeEverywhere("2020-02-10")
	s.settle("")
	s.writeEverywhere(liveDay)
	earlier := s.last

	ctx, cancel := context.WithTimeout(s.t.Context(), hang)
	defer cancel()
	flowing, stop := context.WithCancel(ctx)
	var writer sync.WaitGroup
	writer.Go(func() {
		for host := 0; flowing.Err() == nil; host++ {
			s.write(host%len(s.nodes), liveDay)
		}
	})
	text := s.fillIn(strings.Join(w.sql, ";\n"))
	p.write("1.sql", text)
	p.options.FailOn = rules.Warning
	var findings []rules.Finding
	apply := func() (Result, error) {
		return Apply(ctx, &p.options, &p.live, &Execution{
			Confirm:  func(*reports.Report) bool { return true },
			Approved: func(plan *reports.Report) { findings = slices.Clone(plan.Findings) },
			Events: func(e runner.Event) {
				if e.Kind == runner.Started {
					s.writeEverywhere(liveDay)
				}
			},
		})
	}
	result, err := apply()
	if err != nil && p.live.ByPartition {
		p.live.ByPartition = false // some statements are refused that way
		result, err = apply()
	}
	stop()
	writer.Wait()
	s.must(err)
	story := fmt.Sprintf("inserts into %s with %s\nsetup: %s\nmigration:\n%s\n%s", w.entry, w.settings, w.clusterWorld, text, planned{s.t, result})
	if ctx.Err() != nil {
		s.t.Fatal("apply hangs\n", story)
	}
	if result.Exit != Approved {
		s.t.Log("stopped:", result.Report.Verdict, "\n", story)
		return "stopped"
	}
	s.settle(story)
	s.writeEverywhere(liveDay)
	s.settle(story)
	fault := s.fault(earlier)
	findings = slices.DeleteFunc(findings, func(f rules.Finding) bool {
		return !f.Severity.AtLeast(rules.Warning) || !slices.Contains(w.excuses, f.Rule)
	})
	switch {
	case fault == "":
		return "whole"
	case len(findings) == 0:
		s.t.Errorf("apply has succeeded, and no finding says that %s\n%s", fault, story)
	default:
		s.t.Log(fault, "\n", story)
	}
	return "not whole, as a finding says"
}

// fault is empty if every accepted row is there once. Those up to the given id were accepted before the run.
func (s *trafficSite) fault(earlier int) string {
	w := s.world
	queries := map[string]string{w.table: "count() = 1 AND any(" + w.amount + ") = id + 1000"}
	if w.text != "" {
		queries[w.table] += " AND toString(any(" + w.text + ")) = toString(id)"
	}
	if w.view || slices.ContainsFunc(w.sql, func(sql string) bool { return strings.Contains(sql, "VIEW mv") }) {
		queries["totals"] = "sum(c) = id + 1000"
	}
	for table, right := range queries {
		rows, err := s.query(0, "SELECT id, "+right+" FROM cluster(main, DB_NAME."+table+") GROUP BY id")
		s.must(err)
		found := map[string]string{}
		for _, row := range rows {
			found[row[0]] = row[1]
		}
		faults := map[string][]int{}
		for _, id := range s.accepted {
			switch state := found[strconv.Itoa(id)]; {
			case w.erased && id%3 == 1:
				if id <= earlier && state != "" {
					faults["not erased"] = append(faults["not erased"], id)
				}
			case state == "":
				faults["missing"] = append(faults["missing"], id)
			case state != "1":
				faults["doubled or changed"] = append(faults["doubled or changed"], id)
			}
		}
		if len(faults) > 0 {
			return fmt.Sprintf("of %d accepted rows, %s has these wrong: %v", len(s.accepted), table, faults)
		}
	}
	return ""
}
