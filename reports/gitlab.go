package reports

import (
	"io"

	"ddlgate/rules"
)

type gitlabIssue struct {
	Description string         `json:"description"`
	CheckName   string         `json:"check_name"`
	Fingerprint string         `json:"fingerprint"`
	Severity    string         `json:"severity"`
	Location    gitlabLocation `json:"location"`
}

type gitlabLocation struct {
	Path  string      `json:"path"`
	Lines gitlabLines `json:"lines"`
}

type gitlabLines struct {
	Begin int `json:"begin"`
	End   int `json:"end"`
}

var gitlabSeverities = map[rules.Severity]string{rules.Error: "critical", rules.Warning: "minor", rules.Note: "info"}

// writeGitLab writes a Code Quality report. All in it counts as a flaw of the merge request,
// so what is routine is left out.
func writeGitLab(w io.Writer, r *Report, options Options) error {
	issues, paths, prints := []gitlabIssue{}, newPaths(options), newFingerprints()
	for _, f := range r.Findings {
		path, at := paths.of(f.File), regionOf(f.File, f.Span)
		issues = append(issues, gitlabIssue{
			explanation(f, options.Verbose), f.Rule, prints.ofFinding(path, f), gitlabSeverities[f.Severity],
			gitlabLocation{path, gitlabLines{at.StartLine, at.EndLine}},
		})
	}
	for _, m := range r.remarks() {
		if m.routine {
			continue
		}
		// GitLab drops an issue that has no place.
		place := gitlabLocation{".", gitlabLines{1, 1}}
		if s := m.statement; s != nil {
			at := regionOf(s.Step.Written().File, s.Step.Written().Statement.Span)
			place = gitlabLocation{paths.of(s.Step.Written().File), gitlabLines{at.StartLine, at.EndLine}}
		}
		// The queue's text holds ages, which change from run to run.
		fingerprint := prints.of(m.kind, place.Path, string(m.severity))
		issues = append(issues, gitlabIssue{m.text, m.kind, fingerprint, gitlabSeverities[m.severity], place})
	}
	return encodeJSON(w, issues)
}
