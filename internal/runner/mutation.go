package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"ddlgate/internal/cluster"
	"ddlgate/internal/lazy"
	"ddlgate/parser"
)

// isMutation reports whether a command is a mutation in itself, as opposed to a change of definition that may start one.
func isMutation(c *parser.Command) bool {
	return slices.Contains([]parser.Op{
		parser.OpDelete, parser.OpUpdate, parser.OpMaterializeColumn, parser.OpMaterializeIndex, parser.OpMaterializeProjection,
		parser.OpMaterializeStatistics, parser.OpMaterializeTTL, parser.OpApplyDeletedMask, parser.OpApplyPatches, parser.OpRewriteParts,
	}, c.Op)
}

// expectsMutation reports whether system.mutations must show the statement, if it ran.
func (f *flight) expectsMutation() bool {
	patches := f.st.Kind == parser.Update || f.st.Kind == parser.Delete && strings.HasPrefix(f.Step.Setting("lightweight_delete_mode"), "lightweight")
	if mode := cmp.Or(f.Step.Setting("alter_update_mode"), f.setting("alter_update_mode")); strings.HasPrefix(mode, "lightweight") {
		patches = true
	}
	return !patches && (f.table.mergeTree() || f.table.engine == "") &&
		slices.ContainsFunc(f.st.Commands, func(c *parser.Command) bool { return isMutation(c) && !c.Guard.Present })
}

// mutation is one host's record of a mutation.
type mutation struct {
	id        string
	number    int64
	commands  []string
	created   time.Time
	done      bool
	partsToDo int64
}

var digits = lazy.Regexp(`\d+`)

// mutationNumber reads 0000000007 and mutation_7.txt.
func mutationNumber(id string) int64 {
	n, _ := strconv.ParseInt(digits().FindString(id), 10, 64)
	return n
}

// readMutations returns each host's mutations of the table, oldest first. Those up to a number come without their commands, which may be long.
func (f *flight) readMutations(ctx context.Context, hosts []cluster.Host, brief int64) ([][]mutation, []error) {
	read := cluster.Read{
		Columns: fmt.Sprintf("mutation_id, if(toInt64OrZero(extract(mutation_id, '[0-9]+')) > %d, command, '') AS text, "+
			"toUnixTimestamp(create_time) AS created, is_done, parts_to_do", brief),
		From: "system.mutations", Where: nameIs(f.table.name, "table"),
	}
	all, errs := make([][]mutation, len(hosts)), make([]error, len(hosts))
	for i, result := range f.each(ctx, hosts, read) {
		errs[i] = result.Err
		for _, row := range result.Rows {
			id := row.String("mutation_id")
			at := slices.IndexFunc(all[i], func(m mutation) bool { return m.id == id })
			if at < 0 {
				at = len(all[i])
				all[i] = append(all[i], mutation{id, mutationNumber(id), nil, row.Time("created"), row.Bool("is_done"), row.Int("parts_to_do")})
			}
			all[i][at].commands = append(all[i][at].commands, row.String("text"))
		}
		slices.SortFunc(all[i], func(a, b mutation) int { return cmp.Compare(a.number, b.number) })
	}
	return all, errs
}

// marks returns the number of each host's newest mutation that is older than the statement, or -1.
func (f *flight) marks(ctx context.Context, older func(mutation) bool) (map[string]int64, error) {
	if err := f.findStorage(ctx); err != nil {
		return nil, err
	}
	hosts := f.runsOn()
	all, errs := f.readMutations(ctx, hosts, 1<<62)
	marks := map[string]int64{}
	for i, host := range hosts {
		// With --force-queue a host may be down. Its mark is then its shard's, or too early, which only makes the wait longer.
		if errs[i] != nil && !cluster.Down(errs[i]) {
			return nil, errs[i]
		}
		mark := int64(-1)
		for _, m := range all[i] {
			if older(m) {
				mark = m.number
			}
		}
		marks[hostKey(host)] = mark
	}
	return marks, nil
}

// markOf returns the mark that the replicas of a shard share.
func (f *flight) markOf(replicas []replica, shard string) int64 {
	mark := int64(-1)
	for _, r := range replicas {
		own, known := f.attempt.Marks[hostKey(r.host)]
		if !known && r.host.Cluster == "" {
			// The statement was expected to enter a log, so the marks are by address.
			for _, host := range f.hosts {
				if host.Local {
					own, known = f.attempt.Marks[hostKey(host)]
				}
			}
		}
		if known && r.shard == shard {
			mark = max(mark, own)
		}
	}
	return mark
}

// sight is one look at the statement's mutations.
type sight struct {
	replicas []replica
	// records has each replica's mutations, and ours the ids of the statement's in each shard.
	records [][]mutation
	ours    map[string][]string
	// vague says that some only resemble the statement. trimmed says that newer ones have pushed
	// out of the list the one that was last before the statement, and so perhaps the statement's too.
	vague, trimmed bool
}

func (s *sight) anywhere() bool { return len(s.ours) > 0 }

func (s *sight) everywhere() bool {
	return !slices.ContainsFunc(s.replicas, func(r replica) bool { return s.ours[r.shard] == nil })
}

func (f *flight) look(ctx context.Context, replicas []replica) (*sight, error) {
	s := &sight{replicas: replicas, ours: map[string][]string{}}
	earliest := int64(1 << 62)
	for _, r := range replicas {
		earliest = min(earliest, f.markOf(replicas, r.shard))
	}
	var errs []error
	s.records, errs = f.readMutations(ctx, hostsOf(replicas), earliest)
	if err := cmp.Or(errs...); err != nil {
		return nil, err
	}
	found := map[string]map[likeness][]string{}
	for i, r := range replicas {
		mark := f.markOf(replicas, r.shard)
		const finishedKept = 100
		s.trimmed = s.trimmed || len(s.records[i]) > 0 && s.records[i][0].number > mark && (mark >= 0 || len(s.records[i]) >= finishedKept)
		if found[r.shard] == nil {
			found[r.shard] = map[likeness][]string{}
		}
		for _, m := range s.records[i] {
			if m.number > mark {
				like := f.likeMutation(m)
				found[r.shard][like] = append(found[r.shard][like], m.id)
			}
		}
	}
	for shard, by := range found {
		ids := by[same]
		if ids == nil && by[similar] != nil {
			ids, s.vague = by[similar], true
		}
		if slices.Sort(ids); ids != nil {
			s.ours[shard] = slices.Compact(ids)
		}
	}
	return s, nil
}

// findMutations looks once, at replicas that are in touch with Keeper and so know of every mutation.
func (f *flight) findMutations(ctx context.Context) (s *sight, err error) {
	replicas, err := f.findReplicas(ctx)
	if err != nil {
		return nil, err
	}
	began := time.Now()
	err = f.poll(ctx, func() (bool, error) {
		now, err := f.readReplicas(ctx, hostsOf(replicas))
		if err == nil {
			s, err = f.look(ctx, now)
		}
		if err != nil || slices.ContainsFunc(now, func(r replica) bool { return r.readOnly }) {
			began = time.Now()
			return false, f.bearWith(err)
		}
		return s.everywhere() || !f.table.replicated() && !f.table.shared() || time.Since(began) > inTransit, nil
	})
	return s, err
}
