package rules

import (
	"fmt"
	"slices"
	"strings"

	"ddlgate/estimator"
	"ddlgate/parser"
	"ddlgate/schema"
)

const onlyDropParts = "ttl_only_drop_parts"

var ttlDropParts = &Rule{
	ID: "ttl-drop-parts", Group: Cost, Severity: Note,
	Summary: "A TTL on a time-partitioned table without ttl_only_drop_parts",
	Problem: `Without this setting the server rewrites a part again and again as its rows expire. With it, the part is dropped once
all have expired, so rows outlive their TTL by up to the length of a partition. This is quiet where the table had a TTL that deletes before,
and the new one is not known to be shorter: the statement then adds no rewriting.`,
	Given: eventsTable,
	Bad:   "ALTER TABLE events MODIFY TTL dt + INTERVAL 1 YEAR SETTINGS materialize_ttl_after_modify = 0;",
	Good: `ALTER TABLE events MODIFY SETTING ttl_only_drop_parts = 1;
-- ddlgate:ignore ttl-shortened a year is all that is needed
ALTER TABLE events MODIFY TTL dt + INTERVAL 1 YEAR SETTINGS materialize_ttl_after_modify = 0;`,
	check: checkTTLDropParts,
}

func checkTTLDropParts(p *pass) {
	for _, cmd := range p.Statement.Commands {
		// A setting of 0 is somebody's decision.
		if cmd.Op != parser.OpModifyTTL || !p.costly() || p.Result.Setting(onlyDropParts) != "" ||
			!estimator.ChangesTTL(p.Step, cmd) || !expiresByPartition(p.Result, cmd.TTL) {
			continue
		}
		if answer, _, _ := estimator.ShortensTTL(p.Step, cmd); answer != estimator.Extended && slices.ContainsFunc(p.Table.TTL, deletes) {
			continue
		}
		if p.anyLater(p.Table, "drops only parts", func(step *estimator.Step) bool { return step.Result.Enabled(onlyDropParts) }) {
			return
		}
		p.report(Finding{
			Span:    cmd.Span,
			Message: fmt.Sprintf("the expired parts of %s could be dropped whole", p.Target),
			Advice: []Advice{{
				Text: "if rows may outlive their TTL by up to a partition's length, set this first",
				SQL:  p.target().alter("MODIFY SETTING " + onlyDropParts + " = 1"),
			}},
		})
	}
}

func deletes(r parser.TTLRule) bool { return r.Action == parser.TTLDelete }

// expiresByPartition is false for a TTL with WHERE or GROUP BY, which the setting would keep from working,
// and for one in which a second column gives each row a lifetime of its own.
func expiresByPartition(t *schema.Table, ttl []parser.TTLRule) bool {
	at := slices.IndexFunc(ttl, deletes)
	if at < 0 || slices.ContainsFunc(ttl, func(r parser.TTLRule) bool { return r.Where != nil || r.Action == parser.TTLGroupBy }) {
		return false
	}
	if len(t.ColumnsReadBy(ttl[at].Expr)) > 1 {
		return false
	}
	for node := range t.PartitionBy.Nodes() {
		if c := t.Column(node.Name); node.Kind == parser.Ident && c != nil &&
			(c.Type != nil && strings.HasPrefix(c.Type.Name, "Date") || ttl[at].Expr.Reads(c.Name)) {
			return true
		}
	}
	return false
}
