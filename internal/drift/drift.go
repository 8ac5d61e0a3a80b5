// Package drift compares the schemas of a cluster's hosts with each other, and with what the applied files should have made.
package drift

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"ddlgate/internal/cluster"
	"ddlgate/internal/distinct"
	"ddlgate/internal/queue"
	"ddlgate/parser"
	"ddlgate/reports"
	"ddlgate/schema"
)

// Options says what to compare.
type Options struct {
	// Cluster is by default the {cluster} macro, else every cluster that the server is part of.
	Cluster string
	// Files, if set, is the schema that the applied files give.
	Files *schema.Schema
	// UnderWay has the objects of statements that a run has submitted and not seen end.
	UnderWay []parser.Name
	// Unsettled has the tables of statements that have stopped half way, or are owed to a host.
	Unsettled []parser.Name
	// Ignored reports whether an object is meant to differ.
	Ignored func(parser.Name) bool
}

type check struct {
	Options
	client *cluster.Client
	reader *queue.Reader
	hosts  []cluster.Host
	files  files
	report *reports.Drift
	// read has the hosts that answered, and tables what they have.
	read   []cluster.Host
	tables []parser.Name
}

// Check only reads. What it could not read is in the report's Unchecked.
func Check(ctx context.Context, client *cluster.Client, reader *queue.Reader, o Options) (*reports.Drift, error) {
	c := &check{Options: o, client: client, reader: reader, report: &reports.Drift{}}
	if err := cmp.Or(c.findHosts(ctx), c.readFiles(ctx)); err != nil {
		return nil, err
	}
	if err := c.findDifferences(ctx); err != nil {
		return nil, err
	}
	c.findDamage(ctx)
	return c.report, ctx.Err()
}

func (c *check) findDifferences(ctx context.Context) error {
	first, err := c.compare(ctx)
	if err != nil || len(first) == 0 {
		return err
	}
	var objects []parser.Name
	for _, d := range first {
		objects = append(objects, d.object)
	}
	past, err := c.readHistory(ctx, slices.Compact(objects))
	// A change that ended before the queues were read shows in a second look.
	second, again := c.compare(ctx)
	if again != nil {
		return again
	}
	if err != nil {
		c.report.Notices = append(c.report.Notices, "a change that is still under way may show as drift, since the queue cannot be read: "+err.Error())
	}
	c.conclude(ctx, first, second, past)
	return nil
}

func (c *check) findHosts(ctx context.Context) (err error) {
	if _, named := c.client.Server.Macros["cluster"]; named || c.Cluster != "" {
		c.hosts, err = c.client.Hosts(ctx, cmp.Or(c.Cluster, "{cluster}"))
	} else if c.hosts, err = c.client.Neighbours(ctx); len(c.hosts) == 0 {
		c.hosts = []cluster.Host{c.client.Self()}
	}
	return err
}

func (c *check) readFiles(ctx context.Context) (err error) {
	if c.Files == nil {
		return nil
	}
	c.files = files{schema: c.Files.Now(), tables: map[parser.Name]*schema.Table{}}
	c.files.querySetting = func(name string) bool { _, known := c.client.Server.Setting(name); return known }
	c.files.unchecked = func(why string) { c.report.Unchecked = distinct.Append(c.report.Unchecked, why) }
	var queries []string
	for _, t := range c.files.schema.Tables() {
		if t.Detached || t.Name.Database == schema.TemporaryDatabase {
			continue
		}
		if c.files.tables[t.Name] = t; t.Query != nil && t.Kind != schema.Ordinary {
			queries = append(queries, t.Query.Text)
		}
	}
	aliases, err := c.client.FunctionAliases(ctx)
	if err != nil {
		return err
	}
	c.files.aliases = map[string]string{}
	for alias, name := range aliases {
		c.files.aliases[strings.ToLower(alias)] = strings.ToLower(name)
	}
	c.files.formatted, err = c.client.Formatted(ctx, queries)
	return err
}

// compare reads every host, and returns the disputes in an order in which their mends can run.
func (c *check) compare(ctx context.Context) (all []*dispute, _ error) {
	*c.report = reports.Drift{}
	var hosts []*host
	stage, unlisted := make(map[parser.Name]int), make(map[string]bool)
	for name := range c.files.tables {
		stage[name] = 1
	}
	for _, read := range c.client.Schemas(ctx, c.hosts) {
		switch {
		case errors.Is(read.Err, cluster.ErrSkipped):
			c.report.Notices = append(c.report.Notices, read.Host.Address()+" is left out by --skip-host")
		case read.Err != nil:
			c.report.Unchecked = append(c.report.Unchecked, "cannot read the schema of "+read.Err.Error())
		default:
			h := newHost(read)
			hosts, c.report.Hosts = append(hosts, h), append(c.report.Hosts, h.Address())
			for _, database := range slices.Sorted(slices.Values(read.Unlisted)) {
				unlisted[database] = true
				c.report.Notices = distinct.Append(c.report.Notices, fmt.Sprintf("the tables of %s are left out, since its engine is %s", database, read.Engines[database]))
			}
			for name, o := range h.objects {
				stage[name] = stageOf(o)
			}
		}
	}
	c.readPaths(ctx, hosts)
	c.noteTables(hosts)
	if len(hosts) == 0 {
		return nil, cmp.Or(ctx.Err(), errors.New("no host was read: "+strings.Join(slices.Concat(c.report.Unchecked, c.report.Notices), "; ")))
	}
	if len(hosts) == 1 && c.Files == nil {
		c.report.Unchecked = append(c.report.Unchecked, "there is one host and no folder, so nothing was compared; name a cluster with --cluster, or a folder")
	}
	maps.DeleteFunc(stage, func(name parser.Name, _ int) bool {
		return c.Ignored(name) || name.Table != "" && unlisted[name.Database]
	})
	c.report.Objects = len(stage)
	all, misnamed := nameDisputes(hosts, c.files)
	all = slices.DeleteFunc(all, func(d *dispute) bool { return c.Ignored(d.object) })
	if len(all) > 0 {
		// Under one name, the hosts have different tables. A fix by that name would change the wrong one.
		c.report.Notices = append(c.report.Notices, "the tables whose names differ are compared no further; run drift again once they are mended")
		maps.DeleteFunc(stage, func(name parser.Name, _ int) bool {
			name.Table = strings.TrimPrefix(name.Table, innerPrefix)
			return slices.Contains(misnamed, name)
		})
	}
	for _, name := range slices.SortedFunc(maps.Keys(stage), func(a, b parser.Name) int {
		return cmp.Or(stage[a]-stage[b], strings.Compare(a.Database, b.Database), strings.Compare(a.Table, b.Table))
	}) {
		all = append(all, disputes(name, hosts, c.files)...)
	}
	c.readDetached(ctx, hosts, all)
	return all, nil
}

// readPaths asks for the Keeper paths that the definitions do not give.
func (c *check) readPaths(ctx context.Context, hosts []*host) {
	for _, h := range hosts {
		hidden := map[parser.Name]*object{}
		for _, o := range h.objects {
			if o.hidesUUID() && o.Engine != "MaterializedView" && !c.Ignored(o.Name) {
				hidden[o.Name] = o
			}
		}
		if len(hidden) == 0 {
			continue
		}
		answer := c.client.Replicas(ctx, []cluster.Host{h.Host}, slices.Collect(maps.Keys(hidden))...)[0]
		if answer.Err != nil {
			c.report.Unchecked = append(c.report.Unchecked, "cannot read the Keeper paths of "+answer.Err.Error())
		}
		for _, replica := range answer.Replicas {
			if o := hidden[replica.Table]; o != nil {
				o.reportedPath = replica.Path
			}
		}
	}
}

func (c *check) readDetached(ctx context.Context, hosts []*host, disputes []*dispute) {
	var databases []string
	for _, d := range disputes {
		if d.kind == existence {
			databases = distinct.Append(databases, d.object.Database)
		}
	}
	if databases == nil {
		return
	}
	var asked []cluster.Host
	for _, h := range hosts {
		asked = append(asked, h.Host)
	}
	for i, names := range c.client.Detached(ctx, asked, databases) {
		hosts[i].detached = names
	}
}

// stageOf puts an object after those that it may need.
func stageOf(o *object) int {
	if o.Name.Table == "" {
		return 0
	}
	return 2 + slices.Index([]string{"Distributed", "Dictionary", "View", "MaterializedView"}, o.Engine)
}

func (d *dispute) signature() string {
	text := fmt.Sprintf("%q %q", d.object, d.partID)
	for _, v := range d.variants {
		text += fmt.Sprintf("%q %d %s", v.key, len(v.hosts), v.hosts[0].Address())
	}
	return text
}

func (c *check) conclude(ctx context.Context, first, second []*dispute, past *history) {
	steady := make(map[string]bool, len(first))
	for _, d := range first {
		steady[d.signature()] = true
	}
	for _, name := range c.UnderWay {
		past.underWay[name] = "apply has submitted a statement on it, and not seen it end"
	}
	for _, d := range second {
		if !steady[d.signature()] && past.underWay[d.object] == "" {
			past.underWay[d.object] = "it changed while it was read"
		}
	}
	noted, tieBreaker := make(map[parser.Name]bool), ""
	if c.Files == nil {
		tieBreaker = ", or name the migration files"
	}
	disputed := map[parser.Name]bool{}
	for _, d := range second {
		disputed[d.object] = disputed[d.object] || d.kind != existence && d.kind != feed
	}
	for _, d := range second {
		d.unsettled = disputed[d.object]
		if why := past.underWay[d.object]; why == "" {
			entry, missed := past.explain(ctx, d)
			c.report.Differences = append(c.report.Differences, d.differences(entry, missed, tieBreaker)...)
		} else if !noted[d.object] {
			noted[d.object] = true
			c.report.Changing++
			c.report.Notices = append(c.report.Notices, fmt.Sprintf("%s is being changed, and is left out: %s", d.object, why))
		}
	}
}

// differences has one for each form that is wrong, or more where its hosts need different mends.
func (d *dispute) differences(entry string, missed map[string]string, tieBreaker string) (all []reports.Difference) {
	missedBy := func(v *variant) bool {
		return !slices.ContainsFunc(v.hosts, func(h *host) bool { return missed[h.Address()] == "" })
	}
	d.explained = len(missed) > 0
	want := d.expected(missedBy)
	for _, v := range d.variants {
		if v == want {
			continue
		}
		from, mended := len(all), map[string]bool{}
		for _, h := range v.hosts {
			m := d.mendOf(h, v, want)
			found := reports.Difference{
				Object: d.object.String(), Part: d.String(), Expected: cmp.Or(want.text, "absent"), Found: cmp.Or(v.text, "absent"),
				ExpectedBy: "hosts", Loses: m.loss, Advice: m.advice,
			}
			if m.statements != nil {
				found.Fix = strings.Join(m.statements, ";\n") + ";"
			}
			if !v.contradicted && missedBy(v) == missedBy(want) && len(v.hosts) == len(want.hosts) {
				found.Advice = strings.TrimSpace("As many hosts have each form, so first see which is right" + tieBreaker + ". " + found.Advice)
			}
			if v.contradicted && d.kind == feed {
				found.ExpectedBy = "definition"
			} else if v.contradicted {
				found.ExpectedBy = "files"
			}
			if missedBy(v) && !missedBy(want) {
				found.Entry, found.EntryOutcome = entry, missed[h.Address()]
			}
			i := slices.IndexFunc(all[from:], func(o reports.Difference) bool { return o.Fix == found.Fix && o.EntryOutcome == found.EntryOutcome })
			if i < 0 {
				i, all = len(all)-from, append(all, found)
			}
			all[from+i].Hosts = append(all[from+i].Hosts, h.Address())
			if path := d.carriedBy(h); found.Fix != "" && !mended[path] {
				all[from+i].RunOn, mended[path] = append(all[from+i].RunOn, h.Address()), path != ""
			}
		}
	}
	return all
}
