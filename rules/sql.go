package rules

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"ddlgate/estimator"
	"ddlgate/internal/classify"
	"ddlgate/parser"
	"ddlgate/schema"
)

// This file writes the SQL of advice. It copies the user's own text, placeholders included.

// target is a table as a statement names it.
type target struct {
	name string
	// cluster is the ON CLUSTER clause with a leading space, or "".
	cluster string
}

func (p *pass) target() target {
	st := p.Statement
	t := target{name: p.File.Text(st.TargetSpan)}
	if st.Cluster != "" {
		t.cluster = " " + p.File.Text(st.ClusterSpan)
	}
	if whole, ok := p.rawTarget(); ok {
		return whole
	}
	return t
}

// nextName is a free one for a table that is to take the target's place. The old table of an earlier swap may have the first.
// With orEmpty, a table that the run has just made will do.
func (p *pass) nextName(orEmpty bool) string {
	taken := func(t *schema.Table) bool { return t != nil && (!orEmpty || !p.Session.Empty(t)) }
	name := p.Statement.Target
	name.Table += "_new"
	for n, stem := 2, name.Table; taken(p.Before.Table(p.Session.Resolve(name))); n++ {
		name.Table = stem + strconv.Itoa(n)
	}
	return nameSQL(name)
}

func (t target) alter(command string) string {
	return "ALTER TABLE " + t.name + t.cluster + " " + command + ";"
}

func columnsSQL(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = parser.QuoteName(name)
	}
	return strings.Join(quoted, ", ")
}

// columnSQL declares a column, but for its TTL, statistics and settings.
func columnSQL(c *parser.Column) string {
	words := []string{parser.QuoteName(c.Name)}
	if c.Type != nil {
		words = append(words, c.Type.String())
	}
	if words = append(words, c.DefaultKind); c.Default != nil {
		words = append(words, c.Default.Text)
	}
	return strings.Join(slices.DeleteFunc(append(words, c.Comment, c.Codec), func(word string) bool { return word == "" }), " ")
}

func lines(statements ...string) string { return strings.Join(statements, "\n") }

// Advice repeats the user's SQL up to this size, and says where the rest goes beyond it.
const maxAdviceBytes = 4000

func (p *pass) text(span parser.Span) string {
	if span.End-span.Start > maxAdviceBytes {
		return "/* as in the original */"
	}
	return strings.TrimSpace(p.File.Text(span))
}

// edited returns a span's text with the edits made, or "" if it is too long to repeat.
func edited(file *parser.File, span parser.Span, edits ...Edit) string {
	if span.End-span.Start > maxAdviceBytes {
		return ""
	}
	var out strings.Builder
	at := span.Start
	for _, e := range slices.SortedStableFunc(slices.Values(edits), func(a, b Edit) int { return a.Span.Start - b.Span.Start }) {
		if e.Span.Start < at || e.Span.End > span.End {
			return ""
		}
		out.WriteString(file.Source[at:e.Span.Start] + e.Text)
		at = e.Span.End
	}
	return out.String() + file.Source[at:span.End]
}

// rewritten returns a statement with the edits made, or "" if it is too long to repeat.
func rewritten(step *estimator.Step, edits ...Edit) string {
	if text := edited(step.File, step.Statement.Span, edits...); text != "" {
		return text + ";"
	}
	return ""
}

// amended is the statement with the edits made, unless it would still be refused.
func (p *pass) amended(edits ...Edit) string {
	if p.refused() {
		return ""
	}
	return rewritten(p.Step, edits...)
}

// lastWord returns where the last of these keywords stands in a span, or a zero span.
func (p *pass) lastWord(in parser.Span, words ...string) (found parser.Span) {
	for token := range parser.Tokens(p.File.Text(in)) {
		if slices.ContainsFunc(words, token.Is) {
			found = parser.Span{Start: in.Start + token.Span.Start, End: in.Start + token.Span.End}
		}
	}
	return found
}

func insert(at int, text string) Edit { return Edit{parser.Span{Start: at, End: at}, text} }

// words is the edit that inserts them as words of their own, however tightly the statement is written.
func (p *pass) words(at int, text string) Edit {
	source := p.File.Source
	if at > 0 && text[0] != ' ' && !unicode.IsSpace(rune(source[at-1])) {
		text = " " + text
	}
	if at < len(source) && !strings.HasSuffix(text, " ") && unicode.IsLetter(rune(source[at])) {
		text += " "
	}
	return insert(at, text)
}

// setting is the edit that gives a statement a query setting.
func setting(st *parser.Statement, name, value string) Edit {
	for _, s := range slices.Backward(st.Settings) {
		if s.Name == name && s.Span.Start == s.Span.End {
			return Edit{s.Span, " = " + value}
		} else if s.Name == name {
			return Edit{s.Span, value}
		}
	}
	if n := len(st.Settings); n > 0 {
		return insert(st.Settings[n-1].Span.End, ", "+name+" = "+value)
	}
	return insert(st.Span.End, " SETTINGS "+name+" = "+value)
}

// partitionParameter is a query parameter, so that the advice runs as it stands: --param_id=202601.
const partitionParameter = "PARTITION ID {id:String}"

const perPartitionText = "run it one partition at a time: `ddlgate apply --by-partition` does, or by hand with --param_id for each id that this lists"

const unsplittableText = "the table has one partition, so the work cannot be split; run it at a quiet time, if the cost that `ddlgate plan` gives allows"

// listPartitions is the query for the ids of the partitions in which a predicate, if there is one, matches.
func (p *pass) listPartitions(t target, where *parser.Expr) string {
	query := "SELECT DISTINCT _partition_id FROM " + p.everyHost(t).of(t.name)
	if where != nil {
		query += " WHERE " + p.text(where.Span)
	}
	return query + ";"
}

// scoped returns the command for one partition, as a statement of the same kind as this one.
func (p *pass) scoped(t target, cmd *parser.Command, clause string) string {
	if inPartition(cmd) {
		clause = " IN " + p.text(cmd.Partition.Span)
	}
	switch {
	case cmd.Where != nil:
		return p.rowChange(t, cmd, clause+" WHERE "+p.text(cmd.Where.Span))
	case cmd.PartitionAt == 0:
		return t.alter(p.text(cmd.Span))
	}
	return t.alter(p.text(parser.Span{Start: cmd.Span.Start, End: cmd.PartitionAt}) + clause)
}

func (p *pass) assignments(cmd *parser.Command) string {
	var list []string
	for _, a := range cmd.Assignments {
		list = append(list, parser.QuoteName(a.Column)+" = "+p.text(a.Value.Span))
	}
	return strings.Join(list, ", ")
}

func (p *pass) rowChange(t target, cmd *parser.Command, tail string) string {
	switch p.Statement.Kind {
	case parser.Delete:
		return p.lightweightDelete(t, tail)
	case parser.Update:
		return "UPDATE " + t.name + t.cluster + " SET " + p.assignments(cmd) + tail + ";"
	}
	if cmd.Op == parser.OpDelete {
		return t.alter("DELETE" + tail)
	}
	return t.alter("UPDATE " + p.assignments(cmd) + tail)
}

func (p *pass) lightweightDelete(t target, tail string) string {
	if p.config.Server.atLeast(24, 4) {
		tail += " SETTINGS lightweight_deletes_sync = 0"
	}
	return "DELETE FROM " + t.name + t.cluster + tail + ";"
}

// obstacle returns what makes the statement give other rows when it runs one partition at a time, or nil.
func (p *pass) obstacle() *parser.Expr { return classify.Obstacle(p.Statement, p.Table) }

func (p *pass) settleFirst() Advice {
	return Advice{Text: fmt.Sprintf("write the value of %.60s into the statement, since it may differ for each partition; then run it with `ddlgate apply --by-partition`", brief(p.obstacle().Text))}
}

// oneOfSeveral ends the text of advice that takes the place of one command, where the ALTER has more.
func (p *pass) oneOfSeveral() string {
	if len(p.Statement.Commands) > 1 {
		return "; this replaces only that command, so run the ALTER's others before and after it"
	}
	return ""
}

// perPartition is the advice to run a command one partition at a time.
func (p *pass) perPartition(cmd *parser.Command) Advice {
	t := p.target()
	text := perPartitionText + p.oneOfSeveral()
	switch {
	case touchesKey(p, cmd):
		return Advice{Text: "the server refuses this in any partition; key-column-change says what to run"}
	case p.unpartitioned():
		return Advice{Text: unsplittableText}
	case p.Indirect():
		return Advice{Text: "aim it at " + p.Holder() + ", and run that with `ddlgate apply --by-partition`"}
	case p.obstacle() != nil:
		return p.settleFirst()
	case cmd.Op == parser.OpApplyDeletedMask:
		// A partition whose rows are all hidden has the most to gain.
		return Advice{text, lines(strings.TrimSuffix(p.listPartitions(t, nil), ";")+" SETTINGS apply_deleted_mask = 0;", p.scoped(t, cmd, " IN "+partitionParameter))}
	case p.Statement.Kind == parser.Delete && (!p.config.Server.atLeast(24, 9) || refusesLightweightDelete(p.Table)):
		return Advice{text, lines(p.listPartitions(t, cmd.Where), t.alter("DELETE IN "+partitionParameter+" WHERE "+p.text(cmd.Where.Span)))}
	}
	return Advice{text, lines(p.listPartitions(t, cmd.Where), p.scoped(t, cmd, " IN "+partitionParameter))}
}

// held names what stands still while the statement waits, or is empty. The log of a Replicated database moves on
// in the shard that takes a statement. In each other shard, the worker of one replica runs it, and is held.
func (p *pass) held() string {
	switch log := p.Route().Log; {
	case log == classify.ClusterQueue:
		return "the DDL queue"
	case log == classify.DatabaseLog && p.Facts != nil && p.Facts.DatabaseShards > 1:
		return "the database's log on the other shards"
	}
	return ""
}

// andHolds is the end of a message about work that later statements wait for.
func (p *pass) andHolds() string {
	if held := p.held(); held != "" && p.Effect.Waits {
		return " and holds " + held + " until it ends"
	}
	return ""
}

// nameSQL quotes a table's name, but leaves a placeholder in it as it was written.
func nameSQL(name parser.Name) string {
	if text := name.String(); strings.Contains(text, "${") || strings.Contains(text, "{{") || strings.HasPrefix(text, "?") {
		if statements := parser.Parse("", []byte("DROP TABLE "+text), parser.Options{}).Statements; len(statements) == 1 && statements[0].Target == name {
			return text
		}
	}
	return name.SQL()
}
