package client

import (
	"cmp"
	"slices"
	"strings"

	"ddlgate/estimator"
	"ddlgate/parser"
	"ddlgate/reports"
	"ddlgate/rules"
)

// confirm decides whether a run goes on although the rules refuse it.
func (r *run) confirm(report *reports.Report) bool {
	least := rules.Error
	if r.Options.FailOn == rules.Warning || !slices.ContainsFunc(report.Findings, func(f rules.Finding) bool { return f.Severity == rules.Error }) {
		least = rules.Warning
	}
	refusals := slices.DeleteFunc(slices.Clone(report.Findings), func(f rules.Finding) bool { return !f.Severity.AtLeast(least) })
	r.serverDecides = r.serverWillRefuse(refusals)
	return r.serverDecides || r.terminal != nil && r.ask(report, refusals)
}

// serverWillRefuse reports whether the only DDL is a statement that fails on every host, and so changes nothing.
// Scripts tell a missing table from other trouble by the exit status, which only the server can give.
func (r *run) serverWillRefuse(refusals []rules.Finding) bool {
	if r.options.on("ignore-error") {
		return onlyMismatches(refusals) // what follows a failure is judged again
	}
	statements := r.file.Statements
	at := slices.IndexFunc(statements, isGated)
	if at < 0 || slices.ContainsFunc(statements[at+1:], isGated) {
		return false
	}
	writesFirst := slices.ContainsFunc(statements[:at], func(st *parser.Statement) bool {
		return !slices.Contains([]parser.Kind{parser.Select, parser.Show, parser.Set, parser.Use}, st.Kind)
	})
	if ddl := statements[at]; writesFirst || len(ddl.Others) > 0 || len(ddl.Renames) > 1 {
		return false
	}
	return onlyMismatches(refusals)
}

// onlyMismatches reports whether each refusal is one that every host would give itself, as for a table that all lack.
func onlyMismatches(refusals []rules.Finding) bool {
	return !slices.ContainsFunc(refusals, func(f rules.Finding) bool {
		if f.Everywhere {
			return false
		}
		return f.Rule != "schema-mismatch" || f.Step == nil || f.Step.Facts == nil || !isGated(f.Step.Statement) || !hostsAgree(f.Step.Facts.Hosts)
	})
}

func hostsAgree(hosts []*estimator.Host) bool {
	columns := func(h *estimator.Host) (names []string) {
		if h.Table != nil {
			for _, c := range h.Table.AllColumns() {
				names = append(names, c.Name)
			}
		}
		return names
	}
	return !slices.ContainsFunc(hosts, func(h *estimator.Host) bool {
		return !slices.Equal(h.Missing, hosts[0].Missing) || !slices.Equal(columns(h), columns(hosts[0]))
	})
}

// ask offers to go on, once the name of each table that the rules protect has been typed.
func (r *run) ask(report *reports.Report, refusals []rules.Finding) bool {
	var targets []parser.Name
	for _, f := range refusals {
		switch {
		case f.Step == nil || f.Step.Statement.Fault != nil || f.Step.Target == parser.Name{}:
			return false
		case !slices.Contains(targets, f.Step.Target):
			targets = append(targets, f.Step.Target)
		}
	}
	r.showFindings(report)
	for _, target := range targets {
		short := cmp.Or(target.Table, target.Database)
		r.say("To run it on %s all the same, type %s. Anything else stops.", target, short)
		answer, err := r.terminal.readLine("> ")
		if answer = strings.TrimSpace(answer); err != nil || answer != short && answer != target.String() {
			return false
		}
	}
	return true
}
