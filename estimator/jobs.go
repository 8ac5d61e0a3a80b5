package estimator

import (
	"cmp"
	"slices"
	"strings"

	"ddlgate/parser"
	"ddlgate/schema"
)

// job is a change, in terms of rows and files.
type job struct {
	Change
	// where and partition select the rows. Nil is all.
	where     *parser.Expr
	partition *parser.Partition
	fate      fate
	// everyPart says that a part is written even if no row of it is selected.
	everyPart bool
	// only, if set, leaves out the parts for which it is false.
	only func(*Part) bool

	// whole says that every file is written again. Otherwise only these are, unless the part is compact.
	whole                         bool
	columns, indexes, projections []string
	// clears are the columns that the new part no longer has.
	clears []string
	// adds gives the new values of Columns, by which one that no part has yet is sized.
	adds []*parser.Expr
	// growth is the bytes by which new values exceed the old in each selected row, and saving those by which they fall short.
	growth, saving float64
	// builds gives the bytes that a new index or projection adds to a part, as far as it can be told.
	builds func(*Part, *holding) uint64
	// doubt says why the bytes are only rough.
	doubt string
}

// fate is what becomes of the selected rows. At 0 they stay as they are.
type fate uint8

const (
	// hidden rows stay in the files.
	hidden fate = iota + 1
	deleted
	// deletedByPart goes for a part only if all its rows are selected.
	deletedByPart
	// dropped rows go with their whole part, without a mutation.
	dropped
	// blanked rows lose the values of the job's columns.
	blanked
	// patched rows get new values, or a mask, in a part of their own.
	patched
)

func (j *job) removes() bool {
	return j.fate == hidden || j.fate == deleted || j.fate == deletedByPart || j.fate == dropped || j.fate == patched && j.Work == MaskRows
}

// SizedColumns returns the columns whose size in each part the step's estimate needs.
func (s *Step) SizedColumns() []string {
	var columns []string
	for _, j := range jobsOf(s, s.Effect.Changes, false) {
		columns = slices.Concat(columns, j.Columns, j.columns, j.clears)
		if j.Work == BuildProjection {
			columns = append(columns, projectedColumns(s.Result, j.Command.Name)...)
		}
	}
	for _, shift := range s.Shifts() {
		columns = append(columns, shift.Column)
	}
	return columns
}

// sized reports whether the step changes data, or a definition on which data depends.
func (s *Step) sized() bool {
	return len(s.Effect.Changes) > 0 || s.Table.MayHaveParts() &&
		(slices.ContainsFunc(s.Statement.Commands, func(cmd *parser.Command) bool { return ChangesTTL(s, cmd) }) || s.Shifts() != nil)
}

func jobsOf(s *Step, changes []Change, oldRelease bool) []*job {
	var jobs []*job
	materialized := false
	for _, change := range changes {
		j := &job{Change: change}
		if cmd := change.Command; cmd != nil {
			j.where, j.partition = cmd.Where, cmd.Partition
		}
		switch change.Work {
		case ApplyTTL, RecalculateTTL:
			// One mutation applies all of a table's TTLs, whichever of them changed.
			if !materialized {
				jobs = append(jobs, ttlJobs(s, change, oldRelease)...)
			}
			materialized = true
			continue
		case DeleteRows:
			if last := len(jobs) - 1; last >= 0 && jobs[last].Work == DeleteRows && jobs[last].partition == nil && j.partition == nil {
				// One probe, so that a row that both match counts once.
				jobs[last].where = call("or", jobs[last].where, j.where)
				continue
			}
			j.fate, j.whole = deleted, true
		default:
			j.describe(s)
		}
		j.whole = j.whole || j.touchesDynamicColumn(s.Table, oldRelease)
		// These come first, since their probes need the values as they were.
		for _, side := range []*job{j.takeMask(), j.expiryJob(s.Result)} {
			if side != nil {
				jobs = append(jobs, side)
			}
		}
		jobs = append(jobs, j)
	}
	return jobs
}

// touchesDynamicColumn reports whether a mutation names a column whose files depend on its values. The server then writes the whole part.
func (j *job) touchesDynamicColumn(t *schema.Table, oldRelease bool) bool {
	var dynamic func(*parser.Type) bool
	dynamic = func(t *parser.Type) bool {
		return t != nil && (t.Name == "JSON" || t.Name == "Dynamic" || t.Name == "Map" && !oldRelease || slices.ContainsFunc(t.Args, dynamic))
	}
	return j.Mutation && slices.ContainsFunc(j.Columns, func(name string) bool {
		c := t.Column(name)
		return c != nil && dynamic(c.Type)
	})
}

// takeMask makes a job of its own of UPDATE _row_exists, which hides rows as DELETE FROM does.
func (j *job) takeMask() *job {
	const column = "_row_exists"
	at := slices.Index(j.Columns, column)
	if at < 0 || j.Work != UpdateColumns && j.Work != PatchRows {
		return nil
	}
	j.columns = slices.DeleteFunc(slices.Clone(j.columns), func(name string) bool { return name == column })
	mask := &job{Change: j.Change, partition: j.partition, fate: cmp.Or(j.fate, hidden)}
	mask.Work, mask.Columns, mask.where = MaskRows, nil, call("and", j.where, call("not", j.Command.Assignments[at].Value))
	return mask
}

func (j *job) describe(s *Step) {
	t := s.Result
	if j.Work == UpdateColumns || j.Work == PatchRows {
		for _, a := range j.Command.Assignments {
			j.adds = append(j.adds, a.Value)
		}
	}
	switch j.Work {
	case MaskRows:
		j.fate = hidden
		if strings.HasPrefix(s.Setting("lightweight_delete_mode"), "lightweight_update") && t.Enabled("enable_block_offset_column") {
			j.fate = patched
		} else if t.Setting("lightweight_mutation_projection_mode") == "rebuild" {
			j.rebuild(t, nil, t.AllProjections())
		}
	case PatchRows:
		j.fate, j.columns, j.doubt = patched, j.Columns, "patch parts are sized from the old values"
	case UpdateColumns:
		j.rewrite(t, j.Columns)
	case MaterializeColumn:
		j.rewrite(t, j.Columns)
		if c := t.Column(j.Columns[0]); c != nil && c.Default != nil {
			j.adds = []*parser.Expr{valueOf(c)}
		}
	case ConvertColumn:
		j.columns = j.Columns
		if from, to := j.Conversion.From, j.Conversion.To; from == nil || to.String() != "Nullable("+from.String()+")" {
			j.doubt = "the column is sized in its old type"
		}
	case Relink:
		j.relink(s)
	case BuildIndex, BuildProjection:
		j.build(t)
	case RewriteParts, MoveParts:
		if j.whole = true; j.Command.Op == parser.OpApplyDeletedMask {
			j.only = func(p *Part) bool { return p.Masked }
		} else if j.Command.Op == parser.OpApplyPatches {
			j.doubt = "only the patched columns are written"
		}
	case Merge:
		j.whole = true
	case DropParts, DetachParts:
		j.fate = dropped
	}
}

// rewrite adds the columns, and all that is computed from them.
func (j *job) rewrite(t *schema.Table, columns []string) {
	j.columns = slices.Clone(columns)
	reads := func(e *parser.Expr) bool { return slices.ContainsFunc(j.columns, e.Reads) }
	for grew := true; grew; {
		grew = false
		for _, c := range t.AllColumns() {
			if !slices.Contains(j.columns, c.Name) && (c.DefaultKind == "MATERIALIZED" && reads(c.Default) || reads(c.TTL)) {
				j.columns, grew = append(j.columns, c.Name), true
			}
		}
	}
	j.whole = slices.ContainsFunc(t.TTL, func(r parser.TTLRule) bool { return removesRows(r) && (reads(r.Expr) || reads(r.Where)) })
	j.rebuildFor(t, j.columns)
}

func (j *job) rebuildFor(t *schema.Table, columns []string) {
	indexes := slices.DeleteFunc(slices.Clone(t.AllIndexes()), func(i *parser.Index) bool { return !slices.ContainsFunc(columns, i.Expr.Reads) })
	projections := slices.DeleteFunc(slices.Clone(t.AllProjections()), func(p *parser.Projection) bool {
		return p.Query != nil && !p.Query.SelectsAll() && !slices.ContainsFunc(columns, p.Query.Mentions)
	})
	j.rebuild(t, indexes, projections)
}

func (j *job) rebuild(t *schema.Table, indexes []*parser.Index, projections []*parser.Projection) {
	read := slices.Clone(j.columns)
	for _, index := range indexes {
		j.indexes = append(j.indexes, index.Name)
	}
	for _, p := range projections {
		j.projections, read = append(j.projections, p.Name), append(read, projectedColumns(t, p.Name)...)
	}
	// A mutation that has to read every column also writes every column.
	j.whole = j.whole || len(projections) > 0 && !slices.ContainsFunc(t.AllColumns(), func(c *parser.Column) bool {
		return c.Stored() && !slices.Contains(read, c.Name)
	})
}

func projectionOf(t *schema.Table, name string) *parser.Query {
	if at := slices.IndexFunc(t.AllProjections(), func(p *parser.Projection) bool { return p.Name == name }); at >= 0 {
		return t.AllProjections()[at].Query
	}
	return nil
}

func projectedColumns(t *schema.Table, name string) (columns []string) {
	query := projectionOf(t, name)
	all := query == nil || query.SelectsAll()
	for _, c := range t.AllColumns() {
		if c.Stored() && (all || query.Mentions(c.Name)) {
			columns = append(columns, c.Name)
		}
	}
	return columns
}

func (j *job) relink(s *Step) {
	switch j.Command.Op {
	case parser.OpDropColumn, parser.OpClearColumn:
		for _, c := range s.Table.AllColumns() {
			if c.Name == j.Command.Name || strings.HasPrefix(c.Name, j.Command.Name+".") {
				j.clears = append(j.clears, c.Name)
			}
		}
		if j.Command.Op == parser.OpClearColumn {
			j.rebuildFor(s.Result, j.clears)
		}
	}
}

// indexShare is a usual size for a skipping index, as a share of its part. Nothing tells before it is built.
const indexShare = 0.02

func (j *job) build(t *schema.Table) {
	name := j.Command.Name
	if j.Work == BuildIndex {
		j.doubt = "an index's size is not known before it is built"
		j.builds = func(p *Part, _ *holding) uint64 { return uint64(indexShare * float64(p.Bytes)) }
		return
	}
	columns := projectedColumns(t, name)
	all := !slices.ContainsFunc(t.AllColumns(), func(c *parser.Column) bool { return c.Stored() && !slices.Contains(columns, c.Name) })
	j.doubt = "the projection is sized as a copy of its columns"
	j.builds = func(p *Part, h *holding) (bytes uint64) {
		switch _, built := p.Projections[name]; {
		case built:
			return 0
		case all:
			return p.ownBytes()
		}
		for _, column := range columns {
			bytes += h.columnBytes(p, column)
		}
		return bytes
	}
}

// ownBytes is the part's size without its projections.
func (p *Part) ownBytes() uint64 {
	bytes := p.Bytes
	for _, size := range p.Projections {
		bytes -= min(size, bytes)
	}
	return bytes
}
