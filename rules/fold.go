package rules

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"ddlgate/internal/amount"
	"ddlgate/internal/secret"
	"ddlgate/parser"
)

// likeness is what a rule tells [Fold] about a finding. The zero value folds it with those of its
// file whose messages differ only in the table, the columns and the lines that they name.
type likeness struct {
	// cause, if set, takes the place of the message in that comparison. The subject then says what differs.
	cause, subject string
	// anyFile marks a finding that one action settles for the whole folder.
	anyFile bool
	// after is the file before this one, where the two are taken for one change.
	after *parser.File
	// copied is the id of a table whose rows are copied. A note on it, which must start with "this", joins a warning on the same copy.
	copied int
}

// maxFoldedBytes keeps a message short enough for every format to show it whole. What does not fit starts another finding.
const maxFoldedBytes = 1200

// kind is equal for findings that one message can stand for.
type kind struct {
	file                       *parser.File
	folder, rule, cause        string
	severity                   Severity
	allowed, fixable, rollback bool
}

// group is a finding, those like it, and the notes that have joined them.
type group struct {
	findings, notes []*Finding
	// bytes is about what they add to the message.
	bytes int
}

// Fold gives one finding for each set that has one cause. Its message names every other place, and Also holds those findings.
// It is for showing them: severities, ignore comments and fixes are settled for each statement before.
func Fold(findings []Finding) []Finding {
	// groups has that of each finding.
	groups, open, onCopy := make([]*group, len(findings)), make(map[kind]*group, len(findings)), map[copying]*group{}
	folds := 0
	add := func(i int) {
		f := &findings[i]
		k := kindOf(f)
		g, before := open[k], k
		if before.file = f.like.after; g == nil && before.file != nil && f.spansFiles() {
			g = open[before]
		}
		if g == nil || g.bytes > maxFoldedBytes || f.Step == nil {
			g = &group{}
		} else {
			g.bytes += len(f.subject()) + len(placeOf(f, g.findings[0].File)) + len(" (), ")
			folds++
		}
		g.findings, groups[i], open[k] = append(g.findings, f), g, g
	}
	for i := range findings {
		if f := &findings[i]; f.Severity != Note {
			add(i)
			if c := (copying{f.File, f.like.copied}); c.table != 0 && onCopy[c] == nil {
				onCopy[c] = groups[i]
			}
		}
	}
	for i := range findings {
		switch f, g := &findings[i], onCopy[copying{findings[i].File, findings[i].like.copied}]; {
		case f.Severity != Note:
		case g != nil && !f.Allowed && g.bytes+len(f.Message) <= maxFoldedBytes:
			g.notes, g.bytes, groups[i] = append(g.notes, f), g.bytes+len(f.Message), g
			folds++
		default:
			add(i)
		}
	}
	if folds == 0 {
		return findings
	}
	folded := make([]Finding, 0, len(findings)-folds)
	for i, g := range groups {
		if g.carrier() == &findings[i] {
			folded = append(folded, g.fold())
		}
	}
	return folded
}

// copying is a table that a file copies.
type copying struct {
	file  *parser.File
	table int
}

func kindOf(f *Finding) kind {
	k := kind{file: f.File, rule: f.Rule, cause: f.like.cause, severity: f.Severity, allowed: f.Allowed, fixable: f.Fix != nil}
	if f.Step == nil {
		return k
	}
	if k.rollback = f.Step.Statement.Rollback; k.cause == "" {
		k.cause, _ = f.withoutNames()
	}
	if f.like.anyFile && f.spansFiles() {
		k.file, k.folder = nil, filepath.Dir(f.File.Name)
	}
	return k
}

// spansFiles is false for an error, which each file must show, and for a fix, whose edits are those of one file.
func (f *Finding) spansFiles() bool { return f.Severity != Error && f.Fix == nil }

// withoutNames returns the message without the statement's table, its columns and any line numbers, and also those columns.
func (f *Finding) withoutNames() (cause string, columns []string) {
	var rest strings.Builder
	rest.Grow(len(f.Message))
	table, last, lastButOne := f.Step.Target.String(), "", ""
	for word := range strings.SplitSeq(f.Message, " ") {
		switch name := strings.TrimRight(word, ",;:"); {
		case name == table, last == "line":
		case lastButOne == "the" && last == "column":
			columns = append(columns, name)
		default:
			rest.WriteString(word)
		}
		rest.WriteByte(' ')
		last, lastButOne = word, last
	}
	return rest.String(), columns
}

// subject is what the finding is about, in a list of those like it.
func (f *Finding) subject() string {
	subject := f.like.subject
	if subject == "" {
		subject = f.Step.Target.String()
		if _, columns := f.withoutNames(); len(columns) > 0 {
			subject = columns[0] + " in " + subject
		}
	}
	return secret.Of(f.File).Hide(subject)
}

// carrier is the first finding in the newest file, since that is the one under review.
func (g *group) carrier() *Finding {
	at := len(g.findings) - 1
	if g.findings[0].File == g.findings[at].File {
		return g.findings[0]
	}
	for g.findings[at-1].File == g.findings[at].File {
		at--
	}
	return g.findings[at]
}

func (g *group) fold() Finding {
	carrier := g.carrier()
	f := *carrier
	if len(g.findings) > 1 {
		f.Also = slices.DeleteFunc(slices.Clone(g.findings), func(other *Finding) bool { return other == carrier })
		f.Message += "; likewise in " + amount.Of(len(f.Also), "more place") + ": " + listPlaces(carrier, f.Also)
		f.Fix = nil
		for _, each := range g.findings {
			f.Fix = append(f.Fix, each.Fix...)
		}
	}
	for _, note := range g.notes {
		who := placeOf(note, f.File)
		if note.Step == f.Step {
			who = "it also"
		}
		f.Message += "; " + who + strings.TrimPrefix(note.Message, "this")
	}
	f.Also = append(f.Also, g.notes...)
	return f
}

// listPlaces names each subject once, with its places. The carrier's own needs no name, if it is the only one.
func listPlaces(carrier *Finding, others []*Finding) string {
	var subjects []string
	places := map[string][]string{}
	for _, f := range others {
		subject, place := f.subject(), placeOf(f, carrier.File)
		if places[subject] == nil {
			subjects = append(subjects, subject)
		}
		places[subject] = append(places[subject], place)
	}
	if len(subjects) == 1 && subjects[0] == carrier.subject() {
		return joinPlaces(places[subjects[0]])
	}
	for i, subject := range subjects {
		subjects[i] = strings.TrimSpace(fmt.Sprintf("%s (%s)", subject, joinPlaces(places[subject])))
	}
	return strings.Join(subjects, ", ")
}

func joinPlaces(places []string) string {
	if len(places) > 1 && !slices.ContainsFunc(places, func(place string) bool { return !strings.HasPrefix(place, "line ") }) {
		return "lines " + strings.ReplaceAll(strings.Join(places, ", "), "line ", "")
	}
	return strings.Join(places, ", ")
}

func placeOf(f *Finding, from *parser.File) string { return place(f.File, f.Span.Start, from) }

// place names an offset of a file, for a message that stands in the file from.
func place(file *parser.File, offset int, from *parser.File) string {
	line, _ := file.Position(offset)
	if file == from {
		return "line " + strconv.Itoa(line)
	}
	return filepath.Base(file.Name) + ":" + strconv.Itoa(line)
}
