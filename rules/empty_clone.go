package rules

import (
	"fmt"

	"ddlgate/internal/classify"
	"ddlgate/parser"
)

var emptyClone = &Rule{
	ID: "empty-clone", Group: Correctness, Severity: Error,
	Summary: "CREATE TABLE ... CLONE AS with ON CLUSTER, which copies no rows",
	Problem: `The server writes the columns into the queue's entry, and leaves CLONE AS out. Every host then makes an empty table, whatever
its engine, and reports success. This is a note where the source is known to be empty. It is quiet under ` + "`--each-host`" + `, and with
` + "`distributed_ddl_entry_format_version`" + ` below 3, which both pass the statement on as it is written.`,
	Given: clusteredTable,
	Bad: `CREATE TABLE shop.backup ON CLUSTER main CLONE AS shop.events
ENGINE = ReplicatedMergeTree('/tables/{shard}/shop/backup', '{replica}') PARTITION BY toYYYYMM(dt) ORDER BY id;`,
	Good: `CREATE TABLE shop.backup ON CLUSTER main AS shop.events
ENGINE = ReplicatedMergeTree('/tables/{shard}/shop/backup', '{replica}') PARTITION BY toYYYYMM(dt) ORDER BY id;
ALTER TABLE shop.backup ON CLUSTER main ATTACH PARTITION ALL FROM shop.events;`,
	check: checkEmptyClone,
}

func checkEmptyClone(p *pass) {
	d := p.Statement.Definition
	if d == nil || !d.Clone || !creates(p.Step) || p.Route().Log != classify.ClusterQueue {
		return
	}
	if version := p.Setting("distributed_ddl_entry_format_version"); version == "1" || version == "2" {
		return
	}
	f := Finding{Message: fmt.Sprintf("ON CLUSTER, this copies no rows of %s: %s is left empty on every host, with no error", d.As, p.Target)}
	for token := range parser.Tokens(p.File.Text(p.Statement.Span)) {
		if at := p.Statement.Span.Start; token.Is("AS") && f.Span.Start > 0 {
			f.Span.End = at + token.Span.Start
			break
		} else if token.Is("CLONE") {
			f.Span = parser.Span{Start: at + token.Span.Start, End: at + token.Span.End}
		}
	}
	if source := p.storage(p.Session.Resolve(d.As)); !p.mayHoldRows(source) || p.New(source) {
		f.Severity = Note
	}
	f.Advice = []Advice{{Text: "create the table empty, and then attach the parts, which makes the same hard links"}}
	if create := p.amended(Edit{Span: f.Span}); create != "" && f.Span.Start > 0 {
		f.Advice[0].SQL = lines(create, p.target().alter("ATTACH PARTITION ALL FROM "+nameSQL(d.As)))
	}
	p.report(f)
}
