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

var schemaMismatch = &Rule{
	ID: "schema-mismatch", Group: Live, Severity: Error,
	Summary: "A statement whose table, column, index, database or cluster is missing on some or all hosts",
	Problem: `Missing everywhere, the statement fails, with the run's earlier ones already applied. Missing on some hosts, an ON CLUSTER
statement changes the others, and the hosts drift further apart. The run's earlier statements count, each on the hosts that
it reaches. This is quiet where IF EXISTS covers what is missing.

A host that ` + "`--skip-host`" + ` leaves out runs a CREATE when it is back, and fails if the other replicas have altered the table by then. That is
an error where the run alters it, and else a note. It is an error too where that host still has a dropped table under the new one's Keeper path, since the old rows would return.`,
	Given: eventsTable,
	Bad:   "ALTER TABLE events COMMENT COLUMN state 'new or done';",
	Good:  "ALTER TABLE events COMMENT COLUMN status 'new or done';",
	check: checkSchemaMismatch,
}

func checkSchemaMismatch(p *pass) {
	if p.Facts == nil {
		return
	}
	if fault := p.Facts.ClusterFault; fault != "" {
		p.report(Finding{Span: cmp.Or(p.Statement.ClusterSpan, p.Statement.Span), Message: fault, Advice: []Advice{{
			Text: "name a cluster that this server knows, or leave ON CLUSTER out on a single server",
			SQL:  "SELECT DISTINCT cluster FROM system.clusters;",
		}}})
		return
	}
	checkSkippedReplica(p)
	var names []parser.Name
	for _, host := range p.hosts() {
		for _, name := range host.Missing {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	for _, name := range names {
		reportMissingTable(p, name)
	}
	for i, cmd := range p.Statement.Commands {
		for _, column := range neededColumns(cmd, p.Statement.Commands[:i]) {
			reportMissingColumn(p, cmd, column)
		}
		reportMissingIndex(p, cmd)
	}
}

// reportMissingIndex finds what the server takes without an error, and builds nothing for.
func reportMissingIndex(p *pass, cmd *parser.Command) {
	if cmd.Op != parser.OpMaterializeIndex || cmd.Guard.Present || strings.HasPrefix(cmd.Name, autoIndex) {
		return
	}
	where, _ := p.lacking(func(h *estimator.Host) bool {
		return known(h.Table) && !h.Table.After(p.Statement.Commands...).HasIndex(cmd.Name)
	})
	if where != "" {
		p.report(Finding{
			Span: cmd.Span, Message: fmt.Sprintf("%s has no index %s on %s, so this would build nothing", p.Target, cmd.Name, where),
			Advice: []Advice{{"check the name against the table's indexes", "SHOW CREATE TABLE " + p.target().name + ";"}},
		})
	}
}

// lacking words on which hosts something is missing. It gives "" for none, and says whether that is all of them.
func (p *pass) lacking(lacks func(*estimator.Host) bool) (where string, everywhere bool) {
	var addresses []string
	hosts := p.hosts()
	for _, host := range hosts {
		if lacks(host) {
			addresses = append(addresses, host.Address)
		}
	}
	switch n := len(addresses); {
	case n == 0:
		return "", false
	case n == len(hosts) && n > 1:
		return fmt.Sprintf("any of the %d hosts", n), true
	case n == len(hosts):
		return addresses[0], true
	}
	return fmt.Sprintf("%d of %d hosts: %s", len(addresses), len(hosts), listHosts(addresses)), false
}

func reportMissingTable(p *pass, name parser.Name) {
	where, everywhere := p.lacking(func(h *estimator.Host) bool { return slices.Contains(h.Missing, name) })
	f := Finding{Span: p.Statement.TargetSpan, Message: fmt.Sprintf("the table %s does not exist on %s", name, where)}
	switch {
	case name.Table == "":
		f.Message = fmt.Sprintf("the database %s does not exist on %s", name.Database, where)
		f.Advice = []Advice{{"create it first, or check --database", "CREATE DATABASE IF NOT EXISTS " + name.SQL() + p.target().cluster + ";"}}
	case everywhere:
		f.Advice = []Advice{{
			Text: "check the name and --database, and that the migration that creates it is applied or named too; " +
				"a table on which the user has no grant also looks missing",
			SQL: "SELECT database, name FROM system.tables WHERE name = " + parser.QuoteString(name.Table) + ";",
		}}
	default:
		f.Advice = []Advice{{"create it there first; this gives its definition, on a host that has it", "SHOW CREATE TABLE " + name.SQL() + ";"}}
	}
	p.report(f)
}

// neededColumns returns those that a command changes, and that no earlier command of its statement makes.
func neededColumns(cmd *parser.Command, earlier []*parser.Command) (columns []string) {
	switch cmd.Op {
	case parser.OpDropColumn, parser.OpClearColumn, parser.OpRenameColumn, parser.OpCommentColumn, parser.OpModifyColumn, parser.OpMaterializeColumn:
		if !cmd.Guard.Present {
			columns = []string{cmd.Name}
		}
	case parser.OpUpdate:
		for _, a := range cmd.Assignments {
			columns = append(columns, a.Column)
		}
	}
	return slices.DeleteFunc(columns, func(column string) bool {
		return column == "_row_exists" || slices.ContainsFunc(earlier, func(other *parser.Command) bool {
			return other.NewName == column || other.Op == parser.OpAddColumn && (other.Name == column || strings.HasPrefix(column, other.Name+"."))
		})
	})
}

func lacksColumn(t *schema.Table, column string) bool {
	return t != nil && t.Defined && t.ColumnsKnown && t.Column(column) == nil && t.ColumnsWithin(column) == nil
}

func reportMissingColumn(p *pass, cmd *parser.Command, column string) {
	where, everywhere := p.lacking(func(h *estimator.Host) bool { return lacksColumn(h.Table, column) })
	if where == "" {
		return
	}
	f := Finding{Span: cmd.Span, Message: fmt.Sprintf("%s has no column %s on %s", p.Target, column, where)}
	if everywhere {
		f.Message += columnHint(p.Table, column)
		f.Advice = []Advice{{"check the name against the table's columns", "DESCRIBE TABLE " + p.target().name + ";"}}
	} else if c := p.Table.Column(column); c != nil && c.Type != nil && c.Default == nil {
		f.Advice = []Advice{{"add it there first", p.target().alter(fmt.Sprintf("ADD COLUMN IF NOT EXISTS %s %s", parser.QuoteName(column), c.Type))}}
	} else {
		f.Advice = []Advice{{"add it there first, as it is on the other hosts", "SHOW CREATE TABLE " + p.target().name + ";"}}
	}
	if cmd.Guard.Clause != "" {
		f.Advice = append(f.Advice, Advice{"or let it be missing", p.amended(insert(cmd.Guard.At, cmd.Guard.Clause+" "))})
	}
	p.report(f)
}
