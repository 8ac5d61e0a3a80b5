// Package rules judges statements, and says what to run instead.
package rules

import (
	"fmt"
	"slices"

	"ddlgate/internal/nearest"
)

// Severity is how much a finding matters.
type Severity string

// The severities. A rule that is Off reports nothing.
const (
	Off     Severity = "off"
	Note    Severity = "note"
	Warning Severity = "warning"
	Error   Severity = "error"
)

var severities = []Severity{Off, Note, Warning, Error}

// AtLeast reports whether s is as severe as other, or more.
func (s Severity) AtLeast(other Severity) bool {
	return slices.Index(severities, s) >= slices.Index(severities, other)
}

// Group is what a rule is about, and so what it needs.
type Group string

// The groups. Live rules need a server; the others need only the text and the schema.
const (
	Cost        Group = "cost"
	Correctness Group = "correctness"
	Live        Group = "live"
)

// Rule is one check, with its documentation.
type Rule struct {
	ID    string
	Group Group
	// Severity is the default. Problem says where a finding departs from it.
	Severity Severity
	// Summary is one line. Problem is Markdown.
	Summary, Problem string
	// Given is the earlier migration that the examples follow. Bad draws a finding, and Good does not.
	Given, Bad, Good string
	// Fixable says that some findings carry a fix.
	Fixable bool
	// Limit is the flag that sets how much the rule lets pass, if it has one.
	Limit string

	// bySize says that nothing is at stake on a small table.
	bySize bool
	// ofAllSteps says that a finding on a divided statement speaks of all of it, and not of one partition.
	ofAllSteps bool
	// looksAhead says that a later file can settle a finding.
	looksAhead bool
	// check runs on each statement.
	check func(*pass)
	// checkFolder runs once on each folder.
	checkFolder func(*pass, *Folder)
}

// All returns every rule, in the order of the manual.
func All() []Rule {
	list := make([]Rule, len(catalogue))
	for i, r := range catalogue {
		list[i] = *r
	}
	return list
}

// Find returns the rule with that id. The error suggests the nearest one.
func Find(id string) (Rule, error) {
	ids := make([]string, len(catalogue))
	for i, r := range catalogue {
		if ids[i] = r.ID; r.ID == id {
			return *r, nil
		}
	}
	return Rule{}, fmt.Errorf("there is no rule %q%s", id, nearest.Hint(id, ids))
}
