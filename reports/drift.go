package reports

import (
	"fmt"
	"io"
	"strings"

	"github.com/fatih/color"

	"ddlgate/internal/amount"
	"ddlgate/internal/plain"
)

// Drift is how the hosts' schemas differ from each other, and from the applied files.
type Drift struct {
	// Differences are in an order in which their fixes can run.
	Differences []Difference `json:"drift"`
	// Hosts were read, and Objects is the number of databases, tables, views and dictionaries that were compared.
	Hosts   []string `json:"hosts"`
	Objects int      `json:"objects"`
	Notices []string `json:"notices"`
	// Unchecked says what could not be compared.
	Unchecked []string `json:"unchecked"`
	// Changing counts the objects whose differences are left out, since a statement on them is under way.
	Changing int `json:"changing"`
	// Damage is what is wrong beyond the definitions.
	Damage []Damage `json:"damage,omitempty"`
}

// Difference is one part of an object that some hosts have otherwise than expected.
type Difference struct {
	Object string `json:"object"`
	// Part is such as "column user_id", "TTL" or "existence".
	Part     string   `json:"part"`
	Hosts    []string `json:"hosts"`
	Expected string   `json:"expected"`
	// ExpectedBy is "files" or "hosts".
	ExpectedBy string `json:"expected_by"`
	Found      string `json:"found"`
	// Fix is SQL to run on each host of RunOn. Where no SQL mends the part, it is empty and Advice says what to do.
	Fix string `json:"fix"`
	// RunOn is Hosts without those to which another replica passes the fix on.
	RunOn  []string `json:"run_on,omitempty"`
	Advice string   `json:"advice,omitempty"`
	// Loses says what data Fix destroys, if any.
	Loses string `json:"loses,omitempty"`
	// Entry is the queue entry that explains the difference, and EntryOutcome what became of it on these hosts.
	Entry        string `json:"entry,omitempty"`
	EntryOutcome string `json:"entry_outcome,omitempty"`
}

// Write writes the drift as JSON, or else as text.
func (d *Drift) Write(w io.Writer, options Options) error {
	if options.Format == JSON {
		whole := Drift{append([]Difference{}, d.Differences...), append([]string{}, d.Hosts...), d.Objects, append([]string{}, d.Notices...), append([]string{}, d.Unchecked...), d.Changing, d.Damage}
		return encodeJSON(w, struct {
			Version int `json:"version"`
			Drift
		}{jsonVersion, whole})
	}
	t := newTextWriter(w, options)
	t.damage(d.Damage)
	for _, difference := range d.Differences {
		writeDifference(t, difference)
	}
	for _, notice := range d.Notices {
		t.aside("", "note", notice)
	}
	for _, problem := range d.Unchecked {
		t.aside("", "not checked", problem)
	}
	verdict := "no drift"
	switch {
	case len(d.Differences) > 0:
		verdict = amount.Of(len(d.Differences), "difference")
	case len(d.Damage) > 0:
		verdict = "the same definitions"
	case len(d.Unchecked) > 0:
		verdict = "incomplete: no drift so far"
	}
	if verdict += " in " + amount.Of(d.Objects, "object") + " on " + amount.Of(len(d.Hosts), "host"); d.Changing > 0 {
		verdict += ", but for " + amount.Of(d.Changing, "object") + " with a change under way"
	}
	fmt.Fprintln(t, verdict+damagedTables(d.Damage))
	return t.Flush()
}

func writeDifference(t *textWriter, d Difference) {
	title := fmt.Sprintf("%s: %s differs", d.Object, d.Part)
	subject := strings.TrimSuffix(d.Object+": "+d.Part, ": existence")
	whole := subject == d.Object
	if d.Found == "absent" {
		title = subject + " is missing"
	} else if d.Expected == "absent" {
		title = subject + " should not be there"
	}
	fmt.Fprintf(t, "%s: %s\n", t.paint("drift", color.FgRed, color.Bold), t.paint(plain.Line(title), color.Bold))
	t.aside(queueMargin, "on", strings.Join(d.Hosts, ", "))
	if d.Found != "absent" && !whole {
		t.aside(queueMargin, "found", plain.Shorten(d.Found, 4*queueTextWidth))
	}
	t.aside(queueMargin, map[string]string{"files": "by the files", "hosts": "on the others", "definition": "by its query"}[d.ExpectedBy], plain.Shorten(d.Expected, 4*queueTextWidth))
	if d.Entry != "" {
		t.aside(queueMargin, "why", d.Entry+" "+d.EntryOutcome)
	}
	if d.Advice != "" {
		t.aside(queueMargin, "help", d.Advice)
	}
	if d.Loses != "" {
		t.aside(queueMargin, "LOSES DATA", d.Loses)
	}
	if d.Fix != "" && len(d.RunOn) < len(d.Hosts) {
		t.aside(queueMargin, "run only on", strings.Join(d.RunOn, ", ")+"; replication carries it to the others")
	}
	for line := range strings.Lines(d.Fix) {
		fmt.Fprintf(t, "     %s\n", t.paint(plain.Line(strings.TrimSuffix(line, "\n")), color.FgGreen))
	}
	fmt.Fprintln(t)
}
