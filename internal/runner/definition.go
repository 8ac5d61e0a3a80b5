package runner

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"ddlgate/estimator"
	"ddlgate/internal/classify"
	"ddlgate/internal/cluster"
	"ddlgate/internal/journal"
	"ddlgate/parser"
	"ddlgate/schema"
)

// expectation is what a host's catalogue must show once a statement has run there.
type expectation struct {
	// exists says of tables, and of databases, whether they must be there or gone.
	exists map[parser.Name]bool
	target parser.Name
	// replaced says that the target's name must lead to another table than before.
	replaced bool
	// traits are what the target's definition must have, by their description.
	traits map[string]func(*schema.Table) bool
	// conclusive says that no host could show all this without having run the whole statement, or having no need to.
	conclusive bool
}

// expect lists what a statement leaves in the catalogue.
func expect(step *estimator.Step) expectation {
	st := step.Statement
	want := expectation{exists: map[parser.Name]bool{}, target: step.Target, traits: map[string]func(*schema.Table) bool{}}
	switch {
	case st.Kind == parser.RenameTable, st.Kind == parser.RenameDatabase, st.Kind == parser.Exchange:
		want.replaced = st.Kind != parser.RenameDatabase && !st.Guard.Present
		for _, pair := range st.Renames {
			if !st.Guard.Present {
				want.exists[step.Session.Resolve(pair.From)], want.exists[step.Session.Resolve(pair.To)] = st.Kind == parser.Exchange, true
			}
		}
	case classify.DefinesTable(st), classify.DefinesDatabase(st):
		want.replaced = st.Kind == parser.CreateTable && st.Replace
		for _, name := range append([]parser.Name{st.Target}, st.Others...) {
			want.exists[step.Session.Resolve(name)] = st.Definition != nil || st.Kind == parser.Attach || st.Kind == parser.Undrop ||
				st.Kind == parser.CreateDictionary || st.Kind == parser.CreateDatabase
		}
	case classify.ChangesTable(st):
		want.conclusive = len(st.Commands) > 0
		for _, c := range st.Commands {
			want.conclusive = want.add(c, step.Table) && want.conclusive
		}
	}
	return want
}

// add notes what a command leaves, in place of what an earlier one left of the same subject. It reports whether that is conclusive.
func (w *expectation) add(c *parser.Command, before *schema.Table) bool {
	presence := func(kind, name string, present bool, has func(*schema.Table, string) bool) bool {
		gone, there := fmt.Sprintf("still has the %s %s", kind, name), fmt.Sprintf("lacks the %s %s", kind, name)
		delete(w.traits, gone)
		delete(w.traits, there)
		w.traits[map[bool]string{true: there, false: gone}[present]] = func(t *schema.Table) bool { return has(t, name) == present }
		return true
	}
	switch c.Op {
	case parser.OpAddColumn, parser.OpDropColumn:
		return presence("column", c.Name, c.Op == parser.OpAddColumn, hasColumn)
	case parser.OpRenameColumn:
		return presence("column", c.Name, false, hasColumn) && !c.Guard.Present && presence("column", c.NewName, true, hasColumn)
	case parser.OpAddIndex, parser.OpDropIndex:
		return presence("index", c.Name, c.Op == parser.OpAddIndex, hasIndex)
	case parser.OpAddProjection, parser.OpDropProjection:
		return presence("projection", c.Name, c.Op == parser.OpAddProjection, hasProjection)
	case parser.OpModifyTTL, parser.OpRemoveTTL:
		presence("table's", "TTL", c.Op == parser.OpModifyTTL, func(t *schema.Table, _ string) bool { return len(t.TTL) > 0 })
	case parser.OpModifySetting, parser.OpResetSetting:
		for _, s := range c.Settings {
			if c.Op == parser.OpResetSetting || s.Value != "" && !strings.EqualFold(s.Value, "DEFAULT") {
				presence("setting", s.Name, c.Op == parser.OpModifySetting, func(t *schema.Table, name string) bool { return t.Setting(name) != "" })
			}
		}
	case parser.OpModifyColumn:
		// One type has many spellings, so only a change of its name is sure to show.
		if old := before.Column(c.Name); classify.SetsType(c) && old != nil && old.Type != nil && old.Type.Name != c.Column.Type.Name {
			w.traits["has the old type of "+c.Name] = func(t *schema.Table) bool {
				now := t.Column(c.Name)
				return now == nil || now.Type == nil || now.Type.Name != old.Type.Name
			}
		}
	}
	return false
}

func hasColumn(t *schema.Table, name string) bool {
	// A Nested column stands as its arrays.
	return slices.ContainsFunc(t.AllColumns(), func(c *parser.Column) bool {
		return c.Name == name || strings.HasPrefix(c.Name, name+".") && c.Type != nil && c.Type.Name == "Array"
	})
}

func hasIndex(t *schema.Table, name string) bool {
	return slices.ContainsFunc(t.AllIndexes(), func(i *parser.Index) bool { return i.Name == name })
}

func hasProjection(t *schema.Table, name string) bool {
	return slices.ContainsFunc(t.AllProjections(), func(p *parser.Projection) bool { return p.Name == name })
}

// lack says how a host's catalogue falls short, or is empty. oldUUID is that of the host's target before the statement, if known.
func (w expectation) lack(host cluster.Catalogue, oldUUID string) string {
	for _, name := range slices.SortedFunc(maps.Keys(w.exists), func(a, b parser.Name) int { return cmp.Compare(a.String(), b.String()) }) {
		_, found := host.Engines[name.Database]
		if name.Table != "" {
			found = host.Table(name) != nil
		}
		if found != w.exists[name] {
			return map[bool]string{true: "still has ", false: "lacks "}[found] + name.String()
		}
	}
	target := host.Table(w.target)
	switch {
	case target == nil && len(w.traits) > 0:
		return "lacks " + w.target.String()
	case target == nil:
		return ""
	case w.replaced && oldUUID != "" && target.UUID == oldUUID:
		return "has the same table as before under the name " + w.target.String()
	}
	if t := parsed(target); t.Kind == schema.Ordinary && t.ColumnsKnown {
		for _, trait := range slices.Sorted(maps.Keys(w.traits)) {
			if !w.traits[trait](t) {
				return trait
			}
		}
	}
	return ""
}

// parsed reads a host's definition. Of one that cannot be read, nothing is known.
func parsed(d *cluster.Definition) *schema.Table {
	alone := schema.New()
	_ = alone.Load(d.Name, d.SQL, nil)
	return alone.Now().Table(d.Name)
}

// expectation is empty where the hosts' catalogues cannot speak for the statement.
func (e *execution) expectation() expectation {
	// A query parameter may stand for the name, and a cluster with default_database gives each host its own database.
	unnamed := strings.Contains(e.Step.Target.String(), "{") || e.st.Target.Database == "" && slices.ContainsFunc(e.entries, leavesDatabaseOpen)
	if unnamed || e.attempt.Followed || e.session.isTemporary(e.st) {
		return expectation{}
	}
	return expect(e.Step)
}

// catalogues reads what each host has of these tables or databases.
func (e *execution) catalogues(ctx context.Context, hosts []cluster.Host, names ...parser.Name) (all []cluster.Catalogue, err error) {
	switch {
	case e.shared != nil:
		all = e.shared.catalogues
	case names[0].Table != "":
		all = e.client.TablesVia(ctx, e.each, hosts, names)
	default:
		var databases []string
		for _, name := range names {
			databases = append(databases, name.Database)
		}
		all = e.client.DatabasesVia(ctx, e.each, hosts, databases)
	}
	for _, host := range all {
		err = cmp.Or(err, host.Err)
	}
	return all, err
}

// hostsLacking says how each host that has run the statement fails to show it.
func (e *execution) hostsLacking(ctx context.Context, want expectation) (lacking []string, err error) {
	if len(want.exists)+len(want.traits) == 0 {
		return nil, nil
	}
	all, err := e.catalogues(ctx, e.runsOn(), slices.AppendSeq([]parser.Name{want.target}, maps.Keys(want.exists))...)
	for _, host := range all {
		if lack := want.lack(host, e.attempt.UUIDs[hostKey(host.Host)]); lack != "" && err == nil {
			lacking = append(lacking, host.Host.Address()+" "+lack)
		}
	}
	return lacking, err
}

// noteDefinitions records what tells, after the statement, that the definitions have changed.
func (e *execution) noteDefinitions(ctx context.Context) (err error) {
	if e.mayMakeNoEntry() {
		if e.attempt.Definition, err = e.definitionDigest(ctx); err != nil {
			return err
		}
	}
	if !e.expectation().replaced {
		return nil
	}
	e.attempt.UUIDs = map[string]string{}
	// A host that is down has the queue's verdict against it, or is forced past.
	all, err := e.catalogues(ctx, e.runsOn(), e.Step.Target)
	for _, host := range all {
		if d := host.Table(e.Step.Target); d != nil {
			e.attempt.UUIDs[hostKey(host.Host)] = d.UUID
		}
	}
	if cluster.Down(err) {
		return nil
	}
	return err
}

// definitionDigest is that of the target on the statement's server. It is empty
// where a change in it would not show that the statement has run to its end.
func (e *execution) definitionDigest(ctx context.Context) (string, error) {
	onData := func(c *parser.Command) bool {
		return c.Partition != nil || classify.IsMutation(c) || c.Op == parser.OpOptimize
	}
	defines := classify.DefinesTable(e.st) || classify.DefinesDatabase(e.st) || classify.OnTable(e.st) && len(e.st.Commands) > 0 && !slices.ContainsFunc(e.st.Commands, onData)
	if !defines || e.st.Temporary || len(e.st.Others) > 0 || len(e.st.Renames) > 1 {
		return "", nil
	}
	name := e.Step.Target
	all, err := e.catalogues(ctx, []cluster.Host{e.client.Self()}, name)
	if cluster.Code(err) != 0 {
		return "", nil // a user who may not see it can still run the statement
	}
	var fields []string
	if engine, exists := all[0].Engines[name.Database]; exists {
		fields = []string{name.Database, "", engine}
	}
	if d := all[0].Table(name); d != nil {
		if fields = []string{name.Table, d.UUID, d.SQL}; d.UUID == "" && e.client.Server.Has("tables", "uuid") {
			fields[1] = "00000000-0000-0000-0000-000000000000"
		}
	}
	return journal.DefinitionDigest(e.Step.File, fields), err
}
