package gate

import (
	"cmp"
	"fmt"
	"slices"

	"ddlgate/estimator"
	"ddlgate/reports"
	"ddlgate/rules"
	"ddlgate/schema"
)

// Lint judges the files by their text and the schema that their history gives.
func Lint(o *Options) (Result, error) {
	replays := map[*history]*replay{}
	histories, err := loadEach(o, func(h *history, in *input) {
		if replays[h] == nil {
			replays[h] = &replay{schema: schema.New()}
		}
		replays[h].add(o, in)
	})
	if err != nil {
		return Result{}, err
	}
	result := Result{Report: &reports.Report{}}
	for _, h := range histories {
		result.add(o, h, h.judge(o, replays[h]))
	}
	return result, nil
}

// judgement is the rules' word on the judged files of one history.
type judgement struct {
	scripts  []*estimator.Script
	findings []rules.Finding
	notices  []string
}

// replay has a script for each of a history's dumps and files.
type replay struct {
	schema  *schema.Schema
	scripts []*estimator.Script
}

func (r *replay) add(o *Options, in *input) {
	r.scripts = append(r.scripts, estimator.Replay(r.schema, in.parsed, schema.NewSession(o.Database, o.Settings)))
}

func (h *history) lint(o *Options) judgement {
	r := &replay{schema: schema.New()}
	for _, in := range slices.Concat(h.dumps, h.files) {
		r.add(o, in)
	}
	return h.judge(o, r)
}

func (h *history) judge(o *Options, r *replay) judgement {
	var j judgement
	var earlier *estimator.Script
	for i, in := range slices.Concat(h.dumps, h.files) {
		switch script := r.scripts[i]; {
		case in.judged:
			j.scripts = append(j.scripts, script)
		case j.scripts == nil && len(script.Steps) > 0 && !slices.Contains(h.dumps, in):
			earlier = script
		}
	}
	j.findings, j.notices = rules.Check(earlier, j.scripts, h.rules(o)), h.unreadDumps()
	return j
}

// unreadDumps names what a schema dump failed to say, since no finding will.
func (h *history) unreadDumps() []string {
	var notices []string
	for _, in := range h.dumps {
		for _, st := range in.parsed.Statements {
			if st.Fault != nil {
				line, _ := in.parsed.Position(st.Fault.Span.Start)
				notices = append(notices, fmt.Sprintf("the schema is incomplete: %s:%d: %s", in.path, line, in.parsed.Redact(st.Fault.Message)))
				break
			}
		}
	}
	return notices
}

func (h *history) rules(o *Options) rules.Config {
	return rules.Config{Severity: h.config.Severity, Allow: o.Allow, OnCluster: h.config.OnCluster, Server: cmp.Or(o.Server, h.config.Server)}
}

// add puts a history's judgement into the report, and refuses if it calls for that.
func (r *Result) add(o *Options, h *history, j judgement) {
	j, r.Report.Since = h.untouched.leaveOut(j), o.Since
	r.Report.Files += len(j.scripts)
	for _, script := range j.scripts {
		for _, step := range script.Steps {
			r.Report.Statements = append(r.Report.Statements, &reports.Statement{Step: step})
		}
	}
	if r.Report.Findings == nil {
		r.Report.Findings = j.findings // too many, at times, to copy
	} else {
		r.Report.Findings = append(r.Report.Findings, j.findings...)
	}
	for _, notice := range j.notices {
		if !slices.Contains(r.Report.Notices, notice) {
			r.Report.Notices = append(r.Report.Notices, notice)
		}
	}
	failOn := cmp.Or(o.FailOn, h.config.FailOn, rules.Error)
	if r.Exit == Approved && slices.ContainsFunc(j.findings, func(f rules.Finding) bool { return f.Severity.AtLeast(failOn) }) {
		r.Exit = Refused
	}
}
