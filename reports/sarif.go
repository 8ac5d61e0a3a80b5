package reports

import (
	"fmt"
	"io"
	"net/url"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"ddlgate/internal/amount"
	"ddlgate/internal/plain"
	"ddlgate/internal/secret"
	"ddlgate/parser"
	"ddlgate/rules"
)

const (
	sarifSchema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
	// GitHub's upload action adds primaryLocationLineHash itself, and warns of one that differs from its own.
	sarifFingerprint = "ddlgate/v1"

	// GitHub's code scanning takes no more than these.
	sarifMaxResults     = 25_000
	sarifMaxDescription = 1024
)

type sarifLog struct {
	Schema  string     `json:"$schema"`
	Version string     `json:"version"`
	Runs    []sarifRun `json:"runs"`
}

type sarifRun struct {
	Tool struct {
		Driver sarifDriver `json:"driver"`
	} `json:"tool"`
	Invocations []sarifInvocation `json:"invocations"`
	ColumnKind  string            `json:"columnKind"`
	Results     []sarifResult     `json:"results"`
}

type sarifDriver struct {
	Name    string      `json:"name"`
	Version string      `json:"version,omitempty"`
	Rules   []sarifRule `json:"rules"`
}

type sarifRule struct {
	ID               string    `json:"id"`
	ShortDescription sarifText `json:"shortDescription"`
	FullDescription  sarifText `json:"fullDescription"`
	Help             sarifText `json:"help"`
	Default          struct {
		Enabled bool           `json:"enabled"`
		Level   rules.Severity `json:"level,omitempty"`
	} `json:"defaultConfiguration"`
	Properties struct {
		Tags []rules.Group `json:"tags"`
	} `json:"properties"`
}

type sarifText struct {
	Text     string `json:"text"`
	Markdown string `json:"markdown,omitempty"`
}

type sarifInvocation struct {
	Successful    bool                `json:"executionSuccessful"`
	Notifications []sarifNotification `json:"toolExecutionNotifications"`
}

type sarifNotification struct {
	Level     rules.Severity  `json:"level"`
	Message   sarifText       `json:"message"`
	Locations []sarifLocation `json:"locations,omitempty"`
}

type sarifResult struct {
	RuleID       string            `json:"ruleId"`
	RuleIndex    *int              `json:"ruleIndex,omitempty"`
	Level        rules.Severity    `json:"level"`
	Message      sarifText         `json:"message"`
	Locations    []sarifLocation   `json:"locations"`
	Related      []sarifRelated    `json:"relatedLocations,omitempty"`
	Fingerprints map[string]string `json:"partialFingerprints"`
	Fixes        []sarifFix        `json:"fixes,omitempty"`
}

type sarifLocation struct {
	Physical sarifPhysical `json:"physicalLocation"`
}

type sarifRelated struct {
	ID       int           `json:"id"`
	Physical sarifPhysical `json:"physicalLocation"`
	Message  sarifText     `json:"message"`
}

type sarifPhysical struct {
	Artifact sarifArtifact `json:"artifactLocation"`
	Region   region        `json:"region"`
}

type sarifArtifact struct {
	URI  string `json:"uri"`
	Base string `json:"uriBaseId,omitempty"`
}

type sarifFix struct {
	Description sarifText     `json:"description"`
	Changes     []sarifChange `json:"artifactChanges"`
}

type sarifChange struct {
	Artifact     sarifArtifact      `json:"artifactLocation"`
	Replacements []sarifReplacement `json:"replacements"`
}

type sarifReplacement struct {
	Deleted  region    `json:"deletedRegion"`
	Inserted sarifText `json:"insertedContent"`
}

func writeSARIF(w io.Writer, r *Report, options Options) error {
	run := sarifRun{ColumnKind: "unicodeCodePoints", Results: []sarifResult{}}
	run.Tool.Driver = sarifDriver{Name: "ddlgate", Version: options.Version}
	indexes := map[string]*int{}
	for i, rule := range rules.All() {
		run.Tool.Driver.Rules, indexes[rule.ID] = append(run.Tool.Driver.Rules, sarifRuleOf(rule)), &i
	}

	findings, remarks := r.Findings, r.remarks()
	if over := len(findings) - sarifMaxResults; over > 0 {
		findings = worstFirst(findings)[:sarifMaxResults]
		remarks = append(remarks, remark{severity: rules.Warning, text: fmt.Sprintf("%s of the least severe did not fit; --format json lists all", amount.Of(over, "finding"))})
	}
	paths, prints := newPaths(options), newFingerprints()
	for _, f := range findings {
		path := paths.of(f.File)
		run.Results = append(run.Results, sarifResult{
			RuleID: f.Rule, RuleIndex: indexes[f.Rule], Level: f.Severity, Message: sarifMessage(explanation(f, true)),
			Locations: sarifLocations(path, f.File, f.Span), Related: sarifAlso(paths, f), Fixes: sarifFixes(path, f),
			Fingerprints: map[string]string{sarifFingerprint: prints.ofFinding(path, f)},
		})
	}

	invocation := sarifInvocation{Successful: true}
	for _, m := range append(remarks, remark{severity: rules.Note, text: r.summary()}) {
		n := sarifNotification{Level: m.severity, Message: sarifMessage(m.text)}
		if s := m.statement; s != nil {
			n.Locations = sarifLocations(paths.of(s.Step.Written().File), s.Step.Written().File, s.Step.Written().Statement.Span)
		}
		// In SARIF a notification of an error means that the run failed.
		invocation.Successful = invocation.Successful && m.severity != rules.Error
		invocation.Notifications = append(invocation.Notifications, n)
	}
	run.Invocations = []sarifInvocation{invocation}
	return encodeJSON(w, sarifLog{sarifSchema, "2.1.0", []sarifRun{run}})
}

func sarifRuleOf(r rules.Rule) sarifRule {
	var help strings.Builder
	explain(&help, r)
	opening, _, _ := strings.Cut(r.Problem, "\n\n")
	rule := sarifRule{
		ID: r.ID, ShortDescription: sarifText{Text: r.Summary},
		FullDescription: sarifText{Text: plain.Shorten(opening, sarifMaxDescription)},
		Help:            sarifText{help.String(), ruleMarkdown(r)},
	}
	if r.Severity != rules.Off {
		rule.Default.Enabled, rule.Default.Level = true, r.Severity
	}
	rule.Properties.Tags = []rules.Group{r.Group}
	return rule
}

// In a message, {0} would be a placeholder and [text](address) a link.
var sarifEscapes = strings.NewReplacer("{", "{{", "}", "}}", "](", `]\x28`)

func sarifMessage(text string) sarifText { return sarifText{Text: sarifEscapes.Replace(text)} }

func sarifLocations(path string, file *parser.File, span parser.Span) []sarifLocation {
	return []sarifLocation{{sarifPhysical{sarifArtifactOf(path), regionOf(file, span)}}}
}

func sarifAlso(paths paths, f rules.Finding) (related []sarifRelated) {
	for i, other := range f.Also {
		at := sarifLocations(paths.of(other.File), other.File, other.Span)[0]
		related = append(related, sarifRelated{i + 1, at.Physical, sarifMessage(explanation(*other, true))})
	}
	return related
}

func sarifArtifactOf(path string) sarifArtifact {
	if filepath.IsAbs(path) {
		return sarifArtifact{URI: (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(path, "/")}).String()}
	}
	// With a colon, the first folder would read as a scheme.
	return sarifArtifact{strings.ReplaceAll((&url.URL{Path: path}).EscapedPath(), ":", "%3A"), "%SRCROOT%"}
}

func sarifFixes(path string, f rules.Finding) []sarifFix {
	if len(f.Fix) == 0 {
		return nil
	}
	change := sarifChange{Artifact: sarifArtifactOf(path)}
	for _, edit := range f.Fix {
		// A fix must be exact, and JSON carries neither a password nor bytes of another encoding.
		if !utf8.ValidString(edit.Text) || secret.Of(f.File).Hide(edit.Text) != edit.Text {
			return nil
		}
		change.Replacements = append(change.Replacements, sarifReplacement{regionOf(f.File, edit.Span), sarifText{Text: edit.Text}})
	}
	return []sarifFix{{sarifText{Text: "Make the change that `ddlgate lint --fix` makes."}, []sarifChange{change}}}
}
