package rules

import (
	"fmt"

	"ddlgate/estimator"
	"ddlgate/parser"
)

var optimizeFinal = &Rule{
	ID: "optimize-final", Group: Cost, Severity: Warning, bySize: true,
	Summary: "OPTIMIZE FINAL or DEDUPLICATE of a whole table",
	Problem: `It rewrites the whole table, even partitions that are one part already, and waits until that ends. ON CLUSTER it holds the
DDL queue for as long, and is an error.`,
	Given: eventsTable,
	Bad:   "OPTIMIZE TABLE events FINAL;",
	Good:  "OPTIMIZE TABLE events PARTITION ID '202601' FINAL;",
	check: func(p *pass) {
		for c := range p.changes(estimator.Merge) {
			if cmd := c.Command; (cmd.Final || cmd.Deduplicate) && !inPartition(cmd) && p.costly() {
				p.report(judgeOptimize(p, cmd))
			}
		}
	},
}

func judgeOptimize(p *pass, cmd *parser.Command) Finding {
	f := Finding{Span: cmd.Span, Message: fmt.Sprintf("this rewrites all of %s%s", p.Target, p.andHolds())}
	var aside string
	if p.Statement.Cluster != "" {
		f.Severity = Error
		aside = "; --each-host keeps it out of the DDL queue"
	}
	if p.unpartitioned() {
		f.Advice = []Advice{{Text: unsplittableText + aside}}
		return f
	}
	t := p.target()
	options := parser.Span{Start: cmd.PartitionAt, End: cmd.Span.End}
	if cmd.Partition != nil {
		options.Start = cmd.Partition.Span.End
	}
	f.Advice = []Advice{{perPartitionText + aside, lines(p.listPartitions(t, nil), "OPTIMIZE TABLE "+t.name+t.cluster+" "+partitionParameter+" "+p.text(options)+";")}}
	return f
}
