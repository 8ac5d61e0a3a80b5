// Package health finds the damage that a table's definition does not show. It goes by the parts, the mutations and
// the unsent inserts alone, so it does not matter who has caused the damage, or what the journal says.
package health

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"ddlgate/estimator"
	"ddlgate/internal/cluster"
	"ddlgate/internal/cure"
	"ddlgate/internal/distinct"
	"ddlgate/internal/plain"
	"ddlgate/internal/secret"
	"ddlgate/parser"
	"ddlgate/reports"
)

// Report is what the hosts that could be read show.
type Report struct {
	Damage []reports.Damage
	// Mutating has the tables with an unfinished mutation. Their parts are not judged, since that may be about to mend them.
	Mutating map[parser.Name]bool
	// Err is why some host was not read.
	Err error
}

// Check only reads.
func Check(ctx context.Context, client *cluster.Client, hosts []cluster.Host, tables []parser.Name) *Report {
	r := &Report{Mutating: map[parser.Name]bool{}}
	if len(tables) == 0 {
		return r
	}
	wanted := map[parser.Name]bool{}
	for _, table := range tables {
		wanted[table] = true
	}
	first, err := client.Misnamed(ctx, hosts, tables)
	r.note(err)
	r.checkMutations(ctx, client, hosts, tables)
	var suspect []parser.Name
	for _, m := range first {
		if wanted[m.Table] && !r.Mutating[m.Table] {
			suspect = distinct.Append(suspect, m.Table)
		}
	}
	// A mutation that ended between those two reads shows in a second look.
	second, err := client.Misnamed(ctx, hosts, suspect)
	r.note(err)
	for _, table := range suspect {
		r.addParts(slices.DeleteFunc(slices.Clone(second), func(m estimator.Misnamed) bool { return m.Table != table || !slices.Contains(first, m) }))
	}
	stranded, err := Stranded(ctx, client, hosts, func(u cluster.Unsent) bool { return wanted[u.Table] && u.Stranded() })
	r.note(err)
	for _, u := range stranded {
		r.add(u.Table, reports.DamageStrandedInserts, u.Host, "a send fails with: "+quote(u.Failure, 300))
	}
	r.word()
	return r
}

func (r *Report) note(err error) { r.Err = cmp.Or(r.Err, err) }

// add joins the hosts that have one kind of damage. The first one's detail stands for all.
func (r *Report) add(table parser.Name, kind reports.DamageKind, host, detail string) *reports.Damage {
	at := slices.IndexFunc(r.Damage, func(d reports.Damage) bool { return d.Table == table.String() && d.Kind == kind })
	if at < 0 {
		at, r.Damage = len(r.Damage), append(r.Damage, reports.Damage{Table: table.String(), Kind: kind, Message: detail})
	}
	r.Damage[at].Hosts = distinct.Append(r.Damage[at].Hosts, host)
	return &r.Damage[at]
}

// checkMutations takes a mutation for failing if it still does after a while, with as many parts to do.
func (r *Report) checkMutations(ctx context.Context, client *cluster.Client, hosts []cluster.Host, tables []parser.Name) {
	fails := func(m cluster.Mutation) bool { return m.Fails() && !cure.LacksPart(m.FailReason) }
	first := client.Mutations(ctx, hosts, tables...)
	var suspect []parser.Name
	for _, h := range first {
		r.note(h.Err)
		for _, m := range h.Mutations {
			if r.Mutating[m.Table] = true; fails(m) {
				suspect = distinct.Append(suspect, m.Table)
			}
		}
	}
	if suspect == nil {
		return
	}
	select {
	case <-ctx.Done():
	case <-time.After(cluster.FailingFor):
	}
	for i, h := range client.Mutations(ctx, hosts, suspect...) {
		r.note(h.Err)
		for _, m := range h.Mutations {
			unmoved := func(earlier cluster.Mutation) bool {
				return earlier.Table == m.Table && earlier.ID == m.ID && fails(earlier) && earlier.PartsToDo <= m.PartsToDo
			}
			if fails(m) && slices.ContainsFunc(first[i].Mutations, unmoved) {
				r.add(m.Table, reports.DamageFailingMutation, h.Host.Address(), quote(m.Command, 100)+" fails with: "+quote(m.FailReason, 300))
			}
		}
	}
}

// quote hides passwords first, since a cut may leave one unrecognised.
func quote(text string, most int) string { return plain.Shorten(secret.Hide(text), most) }

// addParts takes those of one table.
func (r *Report) addParts(all []estimator.Misnamed) {
	byKind := map[reports.DamageKind][]estimator.Misnamed{}
	for _, m := range all {
		kind := reports.DamageDroppedColumn
		if m.Redefined != "" {
			kind = reports.DamageOldType
		} else if m.Heirs() != "" {
			kind = reports.DamageOldName
		}
		byKind[kind] = append(byKind[kind], m)
	}
	for _, kind := range slices.Sorted(maps.Keys(byKind)) {
		var d *reports.Damage
		var columns []string
		for _, m := range byKind[kind] {
			d, columns = r.add(m.Table, kind, m.Host, ""), distinct.Append(columns, describe(m))
		}
		d.Message, d.Advice = strings.Join(columns, "; "), cure.Unsure(byKind[kind])
		for _, step := range cure.RepairMisnamed(byKind[kind]) {
			d.Cure = append(d.Cure, reports.Cure{Hosts: step.Hosts, SQL: step.SQL, Consequence: step.Consequence})
		}
		if kind == reports.DamageOldName && d.Cure != nil {
			d.Cure[0].Consequence = "First see that it was renamed so: a dropped column in the place of a newer one looks the same, and then needs no cure. " + d.Cure[0].Consequence
		}
	}
}

func describe(m estimator.Misnamed) string {
	switch {
	case m.Redefined != "":
		return fmt.Sprintf("%s as %s, where the table has %s", m.Old, m.Type, m.Redefined)
	case m.Heirs() != "":
		return m.Old + " and lack " + m.Heirs()
	}
	return m.Old
}

// texts has each kind's message, which takes the table, the hosts and the detail, and its advice.
var texts = map[reports.DamageKind][2]string{
	reports.DamageFailingMutation: {
		"a mutation of %s keeps failing on %s, so some parts have its change and others do not: %s",
		"Later mutations of the table wait behind it. Remove the cause, or give it up as `ddlgate queue` says.",
	},
	reports.DamageOldName: {
		"some parts of %s on %s hold %s, as after a killed RENAME COLUMN; the next merge loses those values",
		"After that, keep the new column, which alone has every value. Give it its own default again, and drop the old one.",
	},
	reports.DamageOldType: {
		"some parts of %s on %s hold %s; a query fails where a value does not convert",
		"Then mend the values that do not convert, and change the type again.",
	},
	reports.DamageDroppedColumn: {
		"some parts of %s on %s still hold the dropped column %s, whose values return in a new column of that name",
		"If it was renamed and not dropped, leave out the DROP, and copy the values.",
	},
	reports.DamageStrandedInserts: {
		"inserts into %s are stuck on %s, later ones wait behind them, and their clients see success; %s",
		cure.BringBack + " Then run SYSTEM FLUSH DISTRIBUTED for the table on those hosts.",
	},
}

func (r *Report) word() {
	for i := range r.Damage {
		d := &r.Damage[i]
		d.Message, d.Advice = fmt.Sprintf(texts[d.Kind][0], d.Table, strings.Join(d.Hosts, " and "), d.Message), strings.TrimSpace(d.Advice+" "+texts[d.Kind][1])
	}
	slices.SortStableFunc(r.Damage, func(a, b reports.Damage) int { return strings.Compare(a.Table, b.Table) })
}
