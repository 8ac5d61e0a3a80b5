package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"ddlgate/estimator"
	"ddlgate/parser"
	"ddlgate/schema"
)

var blockingBackfill = &Rule{
	ID: "blocking-backfill", Group: Cost, Severity: Warning,
	Summary: "POPULATE, or CREATE TABLE ... AS SELECT from a table",
	Problem: `The CREATE returns only when all rows are copied, and POPULATE misses those inserted meanwhile. ON CLUSTER it is an error:
every host runs the copy, and holds its DDL queue until it ends. Create first, and insert afterwards.`,
	Given: eventsTable,
	Bad:   "CREATE TABLE closed ENGINE = MergeTree ORDER BY id AS SELECT * FROM events WHERE status = 'closed';",
	Good: `CREATE TABLE closed ENGINE = MergeTree ORDER BY id EMPTY AS SELECT * FROM events WHERE status = 'closed';
INSERT INTO closed SELECT * FROM events WHERE status = 'closed';`,
	check: func(p *pass) {
		for range p.changes(estimator.Backfill) {
			if source := storedSource(p); source != "" && p.Statement.Definition != nil {
				p.report(judgeBackfill(p, source))
			}
		}
	},
}

// storedSource returns the first thing that the query reads which may hold much data, or "".
func storedSource(p *pass) string {
	if p.Statement.Query == nil {
		return ""
	}
	for _, source := range p.Statement.Query.Sources {
		name := p.Session.Resolve(cmp.Or(source.Table, schema.Named(source.Function)))
		if source.Function != nil && (name.Table == "" || source.Function.Is("remote", "remoteSecure")) {
			if !estimator.Generates(source.Function.Name) {
				return source.Function.Name + "()"
			}
			continue
		}
		generated := name.Database == "system" && (name.Table == "one" || estimator.Generates(name.Table))
		if t := p.Before.Table(name); !generated && (t == nil || p.mayHoldRows(t)) {
			return name.String()
		}
	}
	return ""
}

func judgeBackfill(p *pass, source string) Finding {
	st := p.Statement
	f := Finding{Span: st.Query.Span, Message: fmt.Sprintf("this copies from %s while it creates %s%s", source, p.Target, p.andHolds())}
	text := "create it empty, and insert afterwards"
	if st.Cluster != "" {
		f.Severity = Error
	}
	head := parser.Span{Start: st.Span.Start, End: st.Query.Span.Start}
	create, name, swap := "", p.target().name, []string(nil)
	var edits []Edit
	if st.Replace {
		// Replacing it by an empty table would lose the rows that the query may be about to read.
		next := p.nextName(false)
		replace := p.lastWord(parser.Span{Start: st.Span.Start, End: st.TargetSpan.Start}, "REPLACE")
		edits = []Edit{{parser.Span{Start: st.Span.Start, End: replace.End}, "CREATE"}, {st.TargetSpan, next}}
		name, swap = next, []string{"EXCHANGE TABLES " + name + " AND " + next + p.target().cluster + ";"}
		text += ", under another name, and then swap the two"
		if len(p.Swaps()) > 0 {
			text, swap = text+"; pause the inserts meanwhile, or they are lost", append([]string{pausedComment}, swap...)
		}
	}
	if word := p.lastWord(head, "POPULATE"); st.Definition.Populate && word.End > 0 {
		word.Start = len(strings.TrimRight(p.File.Source[:word.Start], " \t"))
		create = rewritten(p.Step, append(edits, Edit{Span: word})...)
		text += "; limit the INSERT to the rows from before the view, or they count twice"
	} else if word := p.lastWord(head, "AS"); word.End > 0 && strings.Trim(p.File.Source[word.End:head.End], " \t\r\n") == "" {
		create = rewritten(p.Step, append(edits, insert(word.Start, "EMPTY "))...)
	}
	shards := backfillSpread(p)
	f.Advice = []Advice{{Text: text + shards.shardsText("")}}
	// A view takes the query's columns by name. CREATE TABLE and INSERT take them by position.
	if given := p.OutputNames(st.Query); st.Kind == parser.CreateMaterializedView && (st.Definition.Columns != nil || st.Definition.To.Table != "") {
		if given == nil || slices.Contains(given, "") {
			return f
		}
		if kept := p.After.Table(p.After.Storage(p.Target)); kept == nil || !slices.Equal(given, estimator.InsertedColumns(kept)) {
			text += "; the INSERT takes the columns by name, as the view will, where POPULATE takes them by position"
		}
		name += " (" + columnsSQL(given) + ")"
	}
	fill := p.copyOnShards("INSERT INTO "+name+" "+p.text(st.Query.Span)+";", shards)
	// A table that all hosts share takes the rows of every shard through one of them.
	if reads := p.Reads(); shards.cluster == "" && len(reads) > 0 && reads[0].Reach == schema.OneHost {
		fill = p.copyFromShards(fill, p.everyRow(p.storage(reads[0].Name)))
	}
	if clause := numberedClause(st.Query.Text); clause != "" && strings.Contains(fill, "cluster(") {
		f.Advice[0].Text += "; first write names in the place of the numbers in its " + clause + ", which another shard takes for constants"
	} else if create != "" && fill != "" {
		if st.Definition.Populate {
			fill = lines("-- add the WHERE that ends where the view began, or keep the inserts paused from before the CREATE", fill)
		}
		f.Advice[0] = Advice{text + shards.shardsText(fill), lines(append([]string{create, fill}, swap...)...)}
	}
	return f
}

// backfillSpread is where the query must run to fill the new table as the CREATE means to: once for each set of its replicas.
// A query that reads across hosts already must run only once.
func backfillSpread(p *pass) spread {
	if reaches(p.Step, schema.EachShard, schema.EachReplica, schema.Addressed) {
		return spread{}
	}
	if kept := p.After.Table(p.After.Storage(p.Target)); kept != nil {
		return p.everyRow(kept)
	}
	return p.everyRow(unknownTable)
}
