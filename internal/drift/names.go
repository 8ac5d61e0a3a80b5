package drift

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"ddlgate/parser"
)

// This file finds a missed RENAME or EXCHANGE. A CREATE that goes through a queue gives a table one UUID on all hosts.

// nameDisputes finds the tables that go by different names on different hosts. It also returns all those names.
func nameDisputes(hosts []*host, f files) (all []*dispute, names []parser.Name) {
	known := map[string][]parser.Name{}
	for _, h := range hosts {
		h.nameOf = map[string]parser.Name{}
		for name, o := range h.objects {
			if o.UUID == "" || strings.HasPrefix(name.Table, innerPrefix) {
				continue
			}
			if h.nameOf[o.UUID] = name; !slices.Contains(known[o.UUID], name) {
				known[o.UUID] = append(known[o.UUID], name)
			}
		}
	}
	maps.DeleteFunc(known, func(_ string, names []parser.Name) bool { return len(names) == 1 })
	for uuid, rivals := range known {
		filed := func(name parser.Name) bool { return f.tables[name] != nil }
		holders := slices.DeleteFunc(slices.Clone(hosts), func(h *host) bool { return h.nameOf[uuid].Table == "" })
		d := group(rivals[0], partID{kind: tableName}, holders, func(h *host) (part, bool) {
			name := h.nameOf[uuid]
			return part{text: name.String(), key: name.SQL()}, !filed(name) && slices.ContainsFunc(rivals, filed)
		})
		d.uuid, all, names = uuid, append(all, d), append(names, rivals...)
	}
	slices.SortFunc(all, func(a, b *dispute) int { return strings.Compare(a.object.SQL()+a.uuid, b.object.SQL()+b.uuid) })
	return all, names
}

// mendName must be called in the order of the report, since each fix starts from the names that the one before has left.
func (d *dispute) mendName(h *host, found, want *variant) mend {
	from, to := h.nameOf[d.uuid], want.name(d)
	if from == to {
		return mend{advice: "The EXCHANGE above mends this too."}
	}
	sql := "RENAME TABLE " + from.SQL() + " TO " + to.SQL()
	for uuid, name := range h.nameOf {
		if name == to {
			sql, h.nameOf[uuid] = "EXCHANGE TABLES "+from.SQL()+" AND "+to.SQL(), from
		}
	}
	h.nameOf[d.uuid] = to
	if had := found.name(d); want.hosts[0].objects[had] != nil {
		return run(sql).losing(fmt.Sprintf("from %s, the rows that this host took since the others swapped it; they stay in %s, to be copied over", had, to))
	}
	return run(sql)
}

// name returns what the variant's hosts call the table in dispute.
func (v *variant) name(d *dispute) parser.Name {
	for name, o := range v.hosts[0].objects {
		if o.UUID == d.uuid {
			return name
		}
	}
	return d.object
}
