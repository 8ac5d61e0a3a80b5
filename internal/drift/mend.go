package drift

import (
	"fmt"
	"slices"
	"strings"

	"ddlgate/estimator"
	"ddlgate/internal/secret"
	"ddlgate/parser"
)

// mend makes one host's part as expected. It has statements, or else advice.
type mend struct {
	statements []string
	// loss says what data the statements destroy.
	loss, advice string
}

func run(statements ...string) mend { return mend{statements: statements} }

func (m mend) losing(what string) mend {
	m.loss = what
	return m
}

const rebuild = "No ALTER changes this. Pause inserts, copy the rows into a table with the expected definition, and EXCHANGE the two."

// mendOf returns what to run on a host that has found in place of want.
func (d *dispute) mendOf(h *host, found, want *variant) mend {
	if d.kind == tableName {
		return d.mendName(h, found, want)
	}
	o, model := h.objects[d.object], want.modelFor(h, d.object)
	var m mend
	switch {
	case d.kind == existence && o == nil && slices.Contains(h.detached, d.object):
		m = run("ATTACH TABLE " + d.object.SQL())
	case d.kind == feed && found.key == noTarget:
		m.advice = "Inserts that reach it fail. If that table has been renamed, point this one at the new name. Else create it again, or drop this one. " +
			"To replace or drop a Distributed table discards the inserts that it holds, which system.distribution_queue lists."
	case d.kind == feed:
		m = mendFeed(o)
	case strings.Contains(want.text, elided) || model == nil && want.key != "" && (d.kind == existence || d.kind == options):
		m.advice = "No host has it as the files do. Run its statements from the files again."
	case d.kind == existence && o == nil && d.unsettled:
		m.advice = "The hosts that have it must be mended first, or a copy would have their faults. Then run drift again."
	case d.kind == existence:
		if m = mendExistence(o, model); o == nil && h.detached == nil && d.object.Table != "" && m.advice == "" {
			m.advice = "The detached tables could not be read. If it is only detached, ATTACH TABLE brings it back."
		}
	case o.Name.Table == "" || d.kind == kind:
		m.advice = "Move what it holds aside, drop it, and create it as expected."
	case d.kind == keeperPath && strings.HasPrefix(d.object.Table, innerPrefix):
		m.advice = "This is the view's own table, and its replicas do not replicate each other. Save any rows that only these hosts have, drop the view on them, and run drift again."
	case d.kind == keeperPath:
		m.advice = "These replicas of one shard do not replicate each other, so each may hold rows of its own. " + rebuild
	case o.noun != "TABLE":
		m = d.mendView(o, model, want)
	default:
		m = d.mendTable(o, model, found, want)
	}
	if o == nil && model != nil && model.source().Table != "" {
		m.advice = strings.TrimSpace(m.advice + " " + missed)
	}
	if slices.ContainsFunc(m.statements, func(sql string) bool { return strings.Contains(sql, "[HIDDEN]") || secret.Hide(sql) != sql }) {
		m = mend{advice: "Its definition holds a secret, so no SQL is printed. Run the original statement on these hosts."}
	}
	return m
}

// loses reports whether it loses data to give all hosts this form of a column or a TTL.
func (d *dispute) loses(want *variant) bool {
	return (d.kind == column || d.kind == ttl) && slices.ContainsFunc(d.variants, func(found *variant) bool {
		return found != want && d.mendOf(found.hosts[0], found, want).loss != ""
	})
}

// modelFor returns the object to copy: that of a host of the same shard, if one has it right.
func (v *variant) modelFor(h *host, name parser.Name) *object {
	if len(v.hosts) == 0 {
		return nil
	}
	return v.hosts[max(slices.IndexFunc(v.hosts, func(o *host) bool { return o.Shard == h.Shard }), 0)].objects[name]
}

func mendExistence(o, model *object) mend {
	if o == nil {
		if model.Name.Table == "" && model.Engine != "Atomic" && model.Engine != "Ordinary" || model.inReplicatedDatabase() {
			return mend{advice: "Create the database as SHOW CREATE DATABASE gives it on " + model.host.Address() + ". A Replicated one then fetches its tables."}
		}
		if model.hidesUUID() {
			return mend{advice: "Its Keeper path holds a UUID that system.tables does not show. Create it with the zookeeper_path that system.replicas gives on another replica of the shard."}
		}
		return run(model.createSQL("CREATE * IF NOT EXISTS"))
	}
	o.load()
	switch o.noun {
	case "DATABASE":
		return run("DROP DATABASE IF EXISTS " + parser.QuoteName(o.Name.Database) + " SYNC").losing("every table of the database")
	case "VIEW", "DICTIONARY":
		return run("DROP " + o.noun + " IF EXISTS " + o.Name.SQL())
	case "MATERIALIZED VIEW":
		return run("DROP VIEW IF EXISTS " + o.Name.SQL() + " SYNC").losing("the rows that the view keeps, and those that it would write")
	}
	return run("DROP TABLE IF EXISTS " + o.Name.SQL() + " SYNC").losing("the table's rows; if it has another name on the other hosts, use RENAME TABLE in place of this and the CREATE")
}

func (d *dispute) mendView(o, model *object, want *variant) mend {
	switch materialized := o.noun == "MATERIALIZED VIEW"; {
	case d.kind == comment:
		return run("ALTER TABLE " + o.Name.SQL() + " MODIFY COMMENT " + orEmptyString(want.text))
	case model == nil:
		return mend{advice: "No host has it as the files do. Run its last definition from the files again."}
	case !materialized:
		return run(model.createSQL("CREATE OR REPLACE *"))
	case d.kind == query:
		return run("ALTER TABLE " + o.Name.SQL() + " MODIFY QUERY " + want.text)
	}
	return run("DROP VIEW IF EXISTS "+o.Name.SQL()+" SYNC", model.createSQL("CREATE *")).
		losing("the rows that the view keeps, and what is inserted between the two statements")
}

func orEmptyString(literal string) string {
	if literal == "" {
		return "''"
	}
	return literal
}

// carriedBy returns the Keeper path through which a fix on this host reaches the other replicas, or "".
func (d *dispute) carriedBy(h *host) string {
	o := h.objects[d.object]
	if o == nil || !slices.Contains([]string{column, columnOrder, index, projection, constraint, ttl, sampleBy}, d.kind) {
		return ""
	}
	return o.path()
}

func (d *dispute) mendTable(o, model *object, found, want *variant) mend {
	alter, name := "ALTER TABLE "+o.Name.SQL()+" ", parser.QuoteName(d.name)
	switch d.kind {
	case column:
		if r := d.renaming; r != nil && o.part(partID{column, r.Name}).key != "" && o.part(partID{column, r.NewName}).key == "" && (r.Name == d.name) == (want.key == "") {
			// Both names are in dispute, and either fix mends both.
			return run(alter + "RENAME COLUMN IF EXISTS " + parser.QuoteName(r.Name) + " TO " + parser.QuoteName(r.NewName))
		}
		if mine, theirs := d.lookalikes(o, model); mine != "" {
			return mayBeRenamed(mine, "others", theirs)
		}
		if d.held != "" {
			return mayBeRenamed(d.held, "files", d.wanted)
		}
		return mendColumn(alter, o, model, found.part, want.part)
	case columnOrder:
		return mendOrder(alter, o, model)
	case index, projection, constraint:
		var m mend
		if found.key != "" {
			m.statements = append(m.statements, alter+"DROP "+d.kind+" IF EXISTS "+name)
		}
		if want.key != "" {
			m.statements = append(m.statements, alter+"ADD "+d.kind+" IF NOT EXISTS"+strings.TrimPrefix(want.text, d.kind))
		}
		return m
	case setting:
		switch {
		case strings.HasPrefix(d.name, "index_granularity") || !strings.HasSuffix(o.Engine, "MergeTree"):
		case want.key == "":
			return run(alter + "RESET SETTING " + name)
		default:
			return run(alter + "MODIFY SETTING " + want.text)
		}
	case ttl, sampleBy:
		switch {
		case want.key == "":
			return run(alter + "REMOVE " + d.kind)
		case d.kind == ttl:
			// Until it is materialized, a part expires by the TTL that it was written under.
			m := run(alter+"MODIFY TTL "+want.text+" SETTINGS materialize_ttl_after_modify = 0", alter+"MATERIALIZE TTL")
			if outlasts(want.text, o) {
				return m
			}
			return m.losing("the rows that expire under the expected TTL")
		}
		return run(alter + "MODIFY SAMPLE BY " + want.text)
	case comment:
		return run(alter + "MODIFY COMMENT " + orEmptyString(want.text))
	}
	if model != nil && o.Engine == "Distributed" && model.Engine == o.Engine {
		return run("SYSTEM FLUSH DISTRIBUTED "+o.Name.SQL(), model.createSQL("CREATE OR REPLACE *")).losing("what is inserted between the two statements")
	}
	return mend{advice: rebuild}
}

func mayBeRenamed(mine, who, theirs string) mend {
	return mend{advice: fmt.Sprintf("These hosts have %[1]s where the %[2]s have %[3]s, of the same type, so it may have been renamed. If not, add the one that is missing. "+
		"If so, give it one name everywhere with RENAME COLUMN, since an ADD COLUMN would split its values. "+
		"But if system.parts_columns still shows %[3]s on these hosts, the rename has not finished, and to rename it back destroys those values.", mine, who, theirs)}
}

// lookalikes returns the names under which two hosts each have a column that the other lacks, alike in place and definition.
// One of them is in dispute. They are empty where a queue entry tells what became of it.
func (d *dispute) lookalikes(o, model *object) (mine, theirs string) {
	if model == nil || d.explained {
		return "", ""
	}
	own, others := o.columns(), model.columns()
	at := max(slices.Index(own, d.name), slices.Index(others, d.name))
	if at < 0 || at >= min(len(own), len(others)) || slices.Contains(others, own[at]) || slices.Contains(own, others[at]) ||
		keyOf(o.part(partID{column, own[at]}).tokens[1:]) != keyOf(model.part(partID{column, others[at]}).tokens[1:]) {
		return "", ""
	}
	return own[at], others[at]
}

var columnProperties = []string{"DEFAULT", "MATERIALIZED", "ALIAS", "COMMENT", "CODEC", "TTL"}

// propertiesOf splits a column into its name with its type, and the text of each property.
func propertiesOf(p part) (head []parser.Token, properties map[string]string) {
	pieces := splitBefore(p.tokens, func(at int) bool {
		return slices.Contains(columnProperties, p.tokens[at].Text) || slices.Contains([]string{"EPHEMERAL", "STATISTICS", "SETTINGS"}, p.tokens[at].Text)
	})
	if properties = make(map[string]string); len(pieces) == 0 {
		return nil, properties // the host lacks the column
	}
	for _, piece := range pieces[1:] {
		properties[piece[0].Text] = keyOf(piece)
	}
	return pieces[0], properties
}

// linkedTo returns the MATERIALIZED column that is all of another one's default, or "".
func (o *object) linkedTo(p part) string {
	_, own := propertiesOf(p)
	for _, name := range o.columns() {
		if _, other := propertiesOf(o.part(partID{column, name})); other["MATERIALIZED"] != "" && (own["DEFAULT"] == "DEFAULT "+name+" " || own["MATERIALIZED"] == "MATERIALIZED "+name+" ") {
			return name
		}
	}
	return ""
}

func mendColumn(alter string, o, model *object, found, want part) mend {
	if want.key == "" {
		drop := run(alter + "DROP COLUMN IF EXISTS " + parser.QuoteName(found.name))
		if o.Engine == "Distributed" {
			return drop
		} else if old := o.linkedTo(found); old != "" {
			return mend{advice: fmt.Sprintf("%[1]s takes its values from %[2]s, as it does during the cure of a killed RENAME COLUMN. Then only %[1]s has every value, so do not drop it: "+
				"finish that cure, and put the rename into the files. If it only repeats %[2]s, it may be dropped.", found.name, old)}
		}
		return drop.losing("the column's values; if it should only have another name, use RENAME COLUMN in place of this")
	}
	if found.key == "" {
		return run(alter + "ADD COLUMN IF NOT EXISTS " + want.text + placeOf(want.name, o, model))
	}
	var m mend
	oldHead, old := propertiesOf(found)
	newHead, wanted := propertiesOf(want)
	for _, property := range columnProperties {
		// MODIFY COLUMN keeps what it does not restate.
		if old[property] != "" && wanted[property] == "" {
			m.statements = append(m.statements, alter+"MODIFY COLUMN "+parser.QuoteName(found.name)+" REMOVE "+property)
		}
	}
	m.statements = append(m.statements, alter+"MODIFY COLUMN "+want.text)
	if o.Engine == "Distributed" {
		return m // it stores no values
	}
	from, to := typeOf(oldHead), typeOf(newHead)
	if sameType := keyOf(oldHead) == keyOf(newHead); !sameType && from != nil && to != nil && estimator.Convert(from, to).Loss != "" {
		m.loss = "the values that the expected column cannot hold: " + estimator.Convert(from, to).Loss + ". `ddlgate plan` counts them, and prints a safe way"
	} else if !sameType && (from == nil || to == nil) || wanted["TTL"] != "" && wanted["TTL"] != old["TTL"] || wanted["ALIAS"] != "" && old["ALIAS"] == "" {
		m.loss = "the values that the expected column cannot hold, or does not keep"
	} else if wanted["DEFAULT"] != old["DEFAULT"] || wanted["MATERIALIZED"] != old["MATERIALIZED"] {
		m.loss = "the values of rows that are older than the column, unless MATERIALIZE COLUMN has stored them"
	}
	return m
}

// typeOf reads the type from a column's name and type. It is nil where that fails.
func typeOf(head []parser.Token) *parser.Type {
	var text []string
	for _, token := range head[1:] {
		text = append(text, token.Text)
	}
	return parser.ParseType(strings.Join(text, " "))
}

// placeOf puts a new column behind the nearest one before it that the host has.
func placeOf(name string, o, model *object) string {
	if model == nil {
		return ""
	}
	columns := model.columns()
	at := slices.Index(columns, name)
	if !slices.ContainsFunc(columns[at+1:], func(c string) bool { return o.part(partID{column, c}).key != "" }) {
		return ""
	}
	if at == 0 {
		return " FIRST"
	}
	// If the host lacks that one too, its mend comes earlier.
	return " AFTER " + parser.QuoteName(columns[at-1])
}

func mendOrder(alter string, o, model *object) mend {
	var commands []string
	place := "FIRST"
	for _, name := range model.columns() {
		if own := o.part(partID{column, name}); own.key != "" {
			head, _ := propertiesOf(own)
			commands = append(commands, "MODIFY COLUMN "+o.SQL[head[0].Span.Start:head[len(head)-1].Span.End]+" "+place)
			place = "AFTER " + parser.QuoteName(name)
		}
	}
	return run(alter + strings.Join(commands, ", "))
}

// outlasts reports whether a TTL is known to keep every row as long as a table does.
func outlasts(ttl string, o *object) bool {
	now, commands := o.alone().Table(o.Name), parser.ParseSQL("ALTER TABLE t MODIFY TTL " + ttl).Statements[0].Commands
	if now == nil || len(commands) == 0 {
		return false
	}
	sooner, _ := estimator.ExpiresSooner(now.After(commands...), now)
	return sooner == estimator.NotExtended
}
