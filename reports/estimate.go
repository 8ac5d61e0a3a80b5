package reports

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"ddlgate/estimator"
	"ddlgate/internal/amount"
	"ddlgate/internal/secret"
)

// jsonFigures has pointers because a figure that is not known is absent, never 0.
type jsonFigures struct {
	Parts       *int    `json:"parts,omitempty"`
	Rows        *uint64 `json:"rows,omitempty"`
	WriteBytes  *uint64 `json:"write_bytes,omitempty"`
	RowsRemoved *uint64 `json:"rows_removed,omitempty"`
	TableRows   *uint64 `json:"table_rows,omitempty"`
	TableBytes  *uint64 `json:"table_bytes,omitempty"`
	Seconds     float64 `json:"seconds,omitempty"`
}

type jsonEstimate struct {
	jsonFigures
	RowsExpired *uint64    `json:"rows_expired,omitempty"`
	Exact       bool       `json:"exact"`
	Precision   string     `json:"precision"`
	Reason      string     `json:"reason,omitempty"`
	Hosts       []jsonHost `json:"hosts"`
}

type jsonHost struct {
	Host  string `json:"host"`
	Shard int    `json:"shard"`
	jsonFigures
	Error   string `json:"error,omitempty"`
	Skipped bool   `json:"skipped,omitempty"`
}

var precisionNames = map[estimator.Precision]string{
	estimator.Exact: "exact", estimator.Rough: "rough", estimator.Bound: "upper-bound", estimator.Unknown: "unknown",
}

func estimateJSON(step *estimator.Step) *jsonEstimate {
	e := step.Estimate
	if e == nil {
		return nil
	}
	precision := max(e.Precision, min(e.Removal, estimator.Bound))
	out := &jsonEstimate{
		jsonFigures: figuresJSON(e, e.Total, e.Duration()), Exact: precision == estimator.Exact && e.Total != nil,
		Precision: precisionNames[precision], Reason: secret.Of(step.File).Hide(e.Reason), Hosts: make([]jsonHost, len(e.Hosts)),
	}
	if count := e.ExpiringRows(); count != nil && count.Precision == estimator.Exact && e.Total != nil {
		out.RowsExpired = &count.Rows
	}
	for i, h := range e.Hosts {
		out.Hosts[i] = jsonHost{h.Host.Address, h.Shard, figuresJSON(e, h.Figures, h.Duration), h.Host.Fault, h.Host.Skipped}
	}
	return out
}

func figuresJSON(e *estimator.Estimate, f *estimator.Figures, duration time.Duration) jsonFigures {
	if f == nil {
		return jsonFigures{}
	}
	out := jsonFigures{&f.Parts, &f.Rows, &f.WriteBytes, &f.RowsRemoved, &f.TableRows, &f.TableBytes, math.Ceil(duration.Seconds())}
	if e.Removal == estimator.Unknown {
		out.RowsRemoved = nil
	}
	return out
}

var qualifiers = map[estimator.Precision]string{estimator.Rough: "about ", estimator.Bound: "at most "}

// costLine is an estimate in one sentence.
func costLine(step *estimator.Step) string {
	line := strings.Join(costClauses(step.Estimate), "; ")
	if reason := step.Estimate.Reason; reason != "" {
		line += " (" + secret.Of(step.File).Hide(reason) + ")"
	}
	return line
}

func costClauses(e *estimator.Estimate) (clauses []string) {
	if f := e.Total; f != nil {
		clauses = totalClauses(e, f)
	} else if busiest := e.Busiest(); busiest != nil {
		clauses = []string{fmt.Sprintf("the total is not known; %s writes %s%s", busiest.Host.Address, qualifiers[e.Precision], humanize.IBytes(busiest.Figures.WriteBytes))}
	} else if least := e.BusiestKnown(); least != nil && least.Known.WriteBytes+least.Known.RowsCounted > 0 {
		clauses = []string{fmt.Sprintf("known only in part: for the rows that are known, %s writes up to %s", least.Host.Address, humanize.IBytes(least.Known.WriteBytes))}
		if rows := least.Known.RowsCounted; rows > 0 {
			clauses[0] += fmt.Sprintf(", and it removes at least %s rows", humanize.Comma(int64(min(rows, math.MaxInt64))))
		}
	} else {
		clauses = []string{"not known"}
	}
	if unread := unreadClause(e); unread != "" {
		clauses = append(clauses, unread)
	}
	return clauses
}

// unreadClause names the hosts that gave no figures, if there are any.
func unreadClause(e *estimator.Estimate) string {
	var unread []string
	for _, h := range e.Hosts {
		if h.Host.Fault != "" {
			unread = append(unread, h.Host.Address)
		}
	}
	if unread == nil {
		return ""
	}
	return "not read: " + strings.Join(unread, ", ")
}

func totalClauses(e *estimator.Estimate, f *estimator.Figures) []string {
	clauses := []string{"changes no part"}
	if f.TableRows == 0 && f.RowsAdded == 0 && e.Precision == estimator.Exact {
		clauses[0] = "nothing: the table is empty here"
	} else if f.RowsAdded > 0 && f.WriteBytes == 0 {
		clauses[0] = "adds " + amount.Of(int(f.RowsAdded), "row") + " or more, writes nothing"
	}
	if f.Parts > 0 {
		parts := amount.Of(f.Parts, "part")
		if e.Precision == estimator.Bound {
			parts = "at most " + parts
		}
		busy := map[int]bool{}
		for _, h := range e.Hosts {
			if h.Figures != nil && h.Figures.Parts > 0 {
				busy[h.Shard] = true
			}
		}
		if len(busy) > 0 && len(busy) < e.Shards {
			parts += fmt.Sprintf(" on %d of %d shards", len(busy), e.Shards)
		} else if e.Shards > 1 && f.Parts >= e.Shards {
			parts += fmt.Sprintf(" on %d shards", e.Shards)
		}
		clauses[0] = parts + ", writes " + qualifiers[e.Precision] + humanize.IBytes(f.WriteBytes)
		if f.WriteBytes == 0 {
			clauses[0] = parts + ", writes nothing"
		}
	}
	if f.RowsRemoved > 0 && e.Removal != estimator.Unknown {
		clauses = append(clauses, "removes "+qualifiers[e.Removal]+amount.Rows(f.RowsRemoved, f.TableRows))
	}
	if c := e.ExpiringRows(); c != nil && c.Precision == estimator.Exact && c.Rows > f.RowsRemoved {
		clauses = append(clauses, amount.Rows(c.Rows-f.RowsRemoved, c.Of)+" will expire in later merges")
	}
	if d := e.Duration(); d >= time.Second {
		clauses = append(clauses, "takes roughly "+roughDuration(d))
	}
	return clauses
}

func roughDuration(d time.Duration) string {
	switch {
	case d < time.Second:
		return "<1s"
	case d < 2*time.Minute:
		return fmt.Sprintf("%.0fs", d.Seconds())
	case d < 2*time.Hour:
		return fmt.Sprintf("%.0fm", d.Minutes())
	}
	return fmt.Sprintf("%.0fh", d.Hours())
}
