package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"ddlgate/estimator"
	"ddlgate/parser"
	"ddlgate/schema"
)

var liveRules = []*Rule{
	rewriteBudget,
	stallsQueue,
	massRemoval,
	diskSpace,
	ttlExpiresData,
	failingConversion,
	dropSizeLimit,
	mutationBacklog,
	unsentInserts,
	unfinishedAlter,
	schemaMismatch,
}

// Limits says how much one statement may do.
type Limits struct {
	// MaxRewrite is the most bytes that it may write on a host. Nil is [DefaultMaxRewrite].
	MaxRewrite *uint64
	// MaxRemoved is the percentage of a table's rows that it may remove. Nil is [DefaultMaxRemoved].
	MaxRemoved *float64
	// AllowRewriteBelow turns the findings of the Cost group into notes where the estimate is below this many bytes.
	AllowRewriteBelow uint64
}

// The default limits.
const (
	DefaultMaxRewrite = 100 << 30
	DefaultMaxRemoved = 50
)

func valueOr[T any](set *T, preset T) T {
	if set != nil {
		return *set
	}
	return preset
}

// cheap reports whether --allow-rewrite-below covers the statement. What was not sized on every host is never cheap.
func (p *pass) cheap() bool {
	if p.Step == nil || p.Estimate == nil || p.Estimate.Total == nil {
		return false
	}
	e := p.Estimate
	unsized := func(h estimator.HostEstimate) bool { return h.Figures == nil && !h.Host.Skipped }
	return !slices.ContainsFunc(e.Hosts, unsized) && max(e.Total.WriteBytes, e.Busiest().Figures.WriteBytes) < p.config.Limits.AllowRewriteBelow
}

// firstInstallation reports whether the statement works only on tables that the run has made, and on little data.
func (p *pass) firstInstallation() bool {
	const little = 1 << 30
	if p.Step == nil || p.Estimate == nil {
		return false
	}
	busiest := p.Estimate.BusiestKnown()
	return (busiest == nil || busiest.Least().WriteBytes < little) &&
		!slices.ContainsFunc(slices.Concat(p.SizedTables(), p.Sources()), func(t *schema.Table) bool { return !p.New(t) })
}

// hosts returns those that the statement reaches and that were read.
func (p *pass) hosts() []*estimator.Host {
	if p.Facts == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(p.Facts.Hosts), func(h *estimator.Host) bool { return h.Fault != "" })
}

// tables returns an estimate for each table whose data the statement changes.
func (p *pass) tables() []*estimator.Estimate {
	if p.Estimate == nil {
		return nil
	}
	return p.Estimate.Tables()
}

// mainChange returns the first change that writes or removes data, if there is one.
func (p *pass) mainChange() estimator.Change {
	changes := p.Effect.Changes
	if at := slices.IndexFunc(changes, func(c estimator.Change) bool { return c.Work != estimator.Relink }); at >= 0 {
		return changes[at]
	} else if len(changes) > 0 {
		return changes[0]
	}
	return estimator.Change{}
}

// mainSpan is where to point at what the statement does.
func (p *pass) mainSpan() parser.Span {
	if cmd := p.mainChange().Command; cmd != nil {
		return cmd.Span
	} else if len(p.Statement.Commands) > 0 {
		return p.Statement.Commands[0].Span
	}
	return p.Statement.TargetSpan
}

// writes words what a host writes, as in "writes at most 3.0 GiB on ch1:9000".
func writes(e *estimator.Estimate, h *estimator.HostEstimate) string {
	verb := "writes"
	switch e.Precision {
	case estimator.Unknown:
		verb = "may write, for the known rows alone,"
	case estimator.Bound:
		verb = "may write up to"
	case estimator.Rough:
		verb = "writes about"
	}
	return fmt.Sprintf("%s %s on %s", verb, humanize.IBytes(h.Least().WriteBytes), h.Host.Address)
}

// smaller is the advice for doing the statement's work in smaller pieces, or without a rewrite.
func (p *pass) smaller() []Advice {
	switch c := p.mainChange(); {
	case c.Command == nil:
		return []Advice{p.copyInPieces()}
	case c.Work == estimator.ApplyTTL && c.Command.Op != parser.OpMaterializeTTL:
		var f Finding
		f.Advice, _ = safeTTL(p, false)
		cheapenTTL(p, &f)
		return f.Advice
	case c.Work == estimator.ConvertColumn:
		return judgeRewrite(p, &c).Advice
	case !inPartition(c.Command) && (c.Command.Where != nil || c.Command.PartitionAt != 0) && c.Work != estimator.Merge:
		return []Advice{p.perPartition(c.Command)}
	case c.Work == estimator.Merge && !inPartition(c.Command):
		return judgeOptimize(p, c.Command).Advice
	}
	return nil
}

// listHosts names a few hosts, and counts the rest.
func listHosts(addresses []string) string {
	const most = 4
	if len(addresses) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(addresses[:most], ", "), len(addresses)-most)
	}
	return strings.Join(addresses, ", ")
}

// notChecked is the finding of a rule that lacks the figures to decide.
func notChecked(span parser.Span, severity Severity, what, why string, advice ...Advice) Finding {
	return Finding{Span: span, Severity: severity, Message: fmt.Sprintf("could not check %s: %s", what, why), Advice: advice}
}

// countAdvice has the user run a count that no probe could.
func (p *pass) countAdvice(where string) []Advice {
	if where == "" || len(where) > maxAdviceBytes {
		return nil
	}
	return []Advice{{"this counts them", p.countRows(where)}}
}

func (p *pass) countRows(where string) string {
	return fmt.Sprintf("SELECT count() FROM %s WHERE %s;", p.everyRow(p.Table).of(p.target().name), where)
}

// mostlyCompact reports whether compact parts make up most of what the statement writes, once some partitions are dropped.
// Any mutation writes those whole, so splitting the work into several saves nothing.
func mostlyCompact(e *estimator.Estimate, dropped []string) bool {
	if e == nil || e.Busiest() == nil {
		return false
	}
	var compact uint64
	for id, bytes := range e.Busiest().CompactBytes {
		if !slices.Contains(dropped, id) {
			compact += bytes
		}
	}
	written := e.Busiest().Figures.WriteBytes
	return (compact > 0 || len(dropped) > 0) && 2*compact >= written
}
