package drift

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"ddlgate/parser"
	"ddlgate/schema"
)

// variant is one form of a part, with the hosts that have it so. Its key is empty where they lack the part.
type variant struct {
	part
	hosts []*host
	// contradicted is set where the files say otherwise.
	contradicted bool
}

// dispute is a part on which the hosts, or the hosts and the files, disagree.
type dispute struct {
	// unsettled says that a part of the object's definition is in dispute.
	unsettled bool
	object    parser.Name
	partID
	variants []*variant
	// filed is the part as the files have it.
	filed part
	// renaming is the RENAME COLUMN by which the newest queue entry on a column gave or took its name.
	renaming *parser.Command
	// explained says that a queue entry on the part has missed some host.
	explained bool
	// held and wanted are set for a column that may have been renamed: some hosts have the first, and the files the second, of one type.
	held, wanted string
	// uuid is that of a table whose name is in dispute.
	uuid string
}

// files is what the applied files should have made. The zero value says nothing.
type files struct {
	schema       schema.Snapshot
	tables       map[parser.Name]*schema.Table
	formatted    map[string]string
	querySetting func(name string) bool
	// aliases has the names that a server gives to functions, by those that it replaces. All are in lower case.
	aliases map[string]string
	// unchecked is told of each comparison with the hosts that cannot be made.
	unchecked func(why string)
}

// disputes compares the hosts' forms of one object.
func disputes(name parser.Name, hosts []*host, f files) []*dispute {
	filed, holders := f.tables[name], slices.DeleteFunc(slices.Clone(hosts), func(h *host) bool { return h.objects[name] == nil })
	hosts = slices.DeleteFunc(slices.Clone(hosts), func(h *host) bool { return !h.expects(name, holders) })
	dropped := f.tables != nil && name.Table != "" && filed == nil && f.schema.Dropped(name) != nil
	made := filed != nil && filed.Defined
	all := []*dispute{group(name, partID{kind: existence}, hosts, func(h *host) (part, bool) {
		if h.objects[name] == nil {
			return part{}, made
		}
		return part{text: "present", key: "present"}, dropped
	})}
	if made {
		all[0].filed = part{text: "present", key: "present"}
	}
	if len(holders) > 0 {
		all = append(all, pathDisputes(name, holders)...)
		all = append(all, feedDispute(name, holders), targetDispute(name, holders, hosts))
		if filed != nil || slices.ContainsFunc(holders, func(h *host) bool { return h.objects[name].SQL != holders[0].objects[name].SQL }) {
			all = append(all, partDisputes(name, holders, f)...)
		}
	}
	return slices.DeleteFunc(all, (*dispute).settled)
}

// expects is false where the object's absence follows from another's, or is by design.
func (h *host) expects(name parser.Name, holders []*host) bool {
	if strings.HasPrefix(name.Table, innerPrefix) {
		return h.objects[name] != nil
	}
	// A Replicated database has hosts of its own, and brings its tables along.
	return h.objects[parser.Name{Database: name.Database}] != nil || name.Table == "" ||
		!slices.ContainsFunc(holders, func(o *host) bool { return o.objects[name].inReplicatedDatabase() })
}

func (d *dispute) settled() bool {
	return len(d.variants) == 0 || len(d.variants) == 1 && !d.variants[0].contradicted
}

func group(name parser.Name, id partID, hosts []*host, of func(*host) (_ part, contradicted bool)) *dispute {
	d := &dispute{object: name, partID: id}
	for _, h := range hosts {
		p, contradicted := of(h)
		i := slices.IndexFunc(d.variants, func(v *variant) bool { return v.key == p.key })
		if i < 0 {
			i, d.variants = len(d.variants), append(d.variants, &variant{part: p, contradicted: contradicted})
		}
		d.variants[i].hosts = append(d.variants[i].hosts, h)
	}
	return d
}

// pathDisputes finds replicas of one shard that do not replicate each other.
func pathDisputes(name parser.Name, holders []*host) (all []*dispute) {
	shards := make(map[string][]*host)
	var order []string
	for _, h := range holders {
		if shard := h.Cluster + "/" + strconv.Itoa(h.Shard); h.objects[name].path() != "" {
			if shards[shard] = append(shards[shard], h); len(shards[shard]) == 1 {
				order = append(order, shard)
			}
		}
	}
	for _, shard := range order {
		all = append(all, group(name, partID{kind: keeperPath}, shards[shard], func(h *host) (part, bool) {
			path := h.objects[name].path()
			return part{text: path, key: path}, false
		}))
	}
	return all
}

func partDisputes(name parser.Name, holders []*host, f files) (all []*dispute) {
	want := &outline{}
	if filed := f.tables[name]; filed != nil {
		want = f.outlineOf(filed, func(sql string) string { return f.formatted[sql] })
	}
	ids, seen := []partID{{kind: kind}}, map[partID]bool{{kind: kind}: true}
	note := func(parts []part) {
		for _, p := range parts {
			if !seen[p.partID] {
				ids, seen[p.partID] = append(ids, p.partID), true
			}
		}
	}
	for _, h := range holders {
		o := h.objects[name]
		o.load()
		note(o.parts)
		if want.byID != nil {
			o.outline = f.outlineOn(o, name)
		}
	}
	note(want.parts)
	for _, id := range ids {
		d := group(name, id, holders, func(h *host) (part, bool) {
			o := h.objects[name]
			return o.part(id), o.outline != nil && !want.agrees(o.outline, id)
		})
		if d.filed = want.byID[id]; id.kind == kind && !d.settled() {
			return []*dispute{d} // a table has nothing in common with a view
		}
		all = append(all, d)
	}
	pairColumns(all)
	return append(all, orderDispute(name, holders))
}

// pairColumns finds a column that the files lack, beside one of its type that no host has.
func pairColumns(all []*dispute) {
	typeIn := func(p part) string {
		head, _ := propertiesOf(part{tokens: slices.Collect(parser.Tokens(p.text))})
		return fmt.Sprint(typeOf(head))
	}
	disputed := slices.DeleteFunc(slices.Clone(all), func(d *dispute) bool {
		return d.kind != column || len(d.variants) > 1 || d.settled()
	})
	for _, extra := range disputed {
		for _, missing := range disputed {
			if extra.filed.text == "" && missing.variants[0].key == "" && missing.filed.text != "" && typeIn(extra.variants[0].part) == typeIn(missing.filed) {
				extra.held, extra.wanted, missing.held, missing.wanted = extra.name, missing.name, extra.name, missing.name
			}
		}
	}
}

// outlineOn returns that of a host's object, and says what of it cannot be compared with the files.
func (f files) outlineOn(o *object, name parser.Name) *outline {
	alone := schema.New()
	if err := alone.Load(name, o.SQL, nil); err != nil {
		f.unchecked(fmt.Sprintf("%s was not compared with the files, since its definition on the hosts cannot be read", name))
		return nil
	}
	own := f.outlineOf(alone.Now().Table(name), func(sql string) string { return sql })
	if t := f.tables[name]; t.Kind != schema.Ordinary && t.Query != nil && f.formatted[t.Query.Text] == "" && loose(t.Query.Text) != own.byID[partID{kind: query}].key {
		f.unchecked(fmt.Sprintf("the query of %s is spelled otherwise in the files, and the server cannot format theirs to tell whether it is the same", name))
	}
	return own
}

// orderDispute compares the order of the columns that all hosts have, on which INSERT without names and SELECT * depend.
func orderDispute(name parser.Name, holders []*host) *dispute {
	return group(name, partID{kind: columnOrder}, holders, func(h *host) (part, bool) {
		text := strings.Join(sharedColumns(h.objects[name], name, holders), ", ")
		return part{text: text, key: text}, false
	})
}

func sharedColumns(o *object, name parser.Name, holders []*host) []string {
	return slices.DeleteFunc(o.columns(), func(c string) bool {
		return slices.ContainsFunc(holders, func(h *host) bool { return h.objects[name].part(partID{column, c}).key == "" })
	})
}

// expected picks the right form: what the files say, then what a queue entry gave the hosts that ran it, then what most hosts have.
// In a tie it is the one whose mend loses nothing, or else the one that exists. Where the files contradict all, it has no hosts.
func (d *dispute) expected(missed func(*variant) bool) *variant {
	rank := func(good bool) int {
		if good {
			return 0
		}
		return 1
	}
	best := slices.MinFunc(d.variants, func(a, b *variant) int {
		return cmp.Or(rank(!a.contradicted)-rank(!b.contradicted), rank(!missed(a))-rank(!missed(b)), len(b.hosts)-len(a.hosts),
			rank(!d.loses(a))-rank(!d.loses(b)), rank(a.key != "")-rank(b.key != ""))
	})
	if best.contradicted {
		filed := d.filed
		filed.key, filed.tokens = filed.text, slices.Collect(parser.Tokens(filed.text))
		return &variant{part: filed}
	}
	return best
}
