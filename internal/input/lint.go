package input

import (
	"cmp"
	"fmt"

	"ddlgate/estimator"
	"ddlgate/internal/secret"
	"ddlgate/rules"
)

// Judgement is what the rules found in the judged files of one folder.
type Judgement struct {
	Scripts  []*estimator.Script
	Findings []rules.Finding
}

// Lint judges a folder that has been replayed, by its text alone.
func (folder *Folder) Lint(o *Options) Judgement {
	j := Judgement{Scripts: make([]*estimator.Script, 0, len(folder.Files))}
	var earlier *estimator.Script
	for _, file := range folder.Files {
		switch {
		case file.Judged:
			j.Scripts = append(j.Scripts, file.Script)
		case len(j.Scripts) == 0 && len(file.Script.Steps) > 0:
			earlier = file.Script
		}
	}
	j.Findings = rules.Check(earlier, j.Scripts, folder.Rules(o))
	return j
}

// lintAnew is for a folder whose files have changed since it was loaded.
func (folder *Folder) lintAnew(o *Options) Judgement {
	folder.Replay(o.session())
	return folder.Lint(o)
}

// Rules returns how the rules are set for the folder.
func (folder *Folder) Rules(o *Options) rules.Config {
	return rules.Config{Severity: folder.Config.Severity, Allow: o.Allow, OnCluster: folder.Config.OnCluster, Server: cmp.Or(o.Server, folder.Config.Server)}
}

// UnreadDumps names what a schema dump failed to say, since no finding will.
func (folder *Folder) UnreadDumps() []string {
	var notices []string
	for _, in := range folder.Dumps {
		for _, st := range in.Parsed.Statements {
			if st.Fault != nil {
				line, _ := in.Parsed.Position(st.Fault.Span.Start)
				notices = append(notices, fmt.Sprintf("the schema is incomplete: %s:%d: %s", in.Path, line, secret.Of(in.Parsed).Hide(st.Fault.Message)))
				break
			}
		}
	}
	return notices
}
