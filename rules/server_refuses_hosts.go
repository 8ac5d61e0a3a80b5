package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"ddlgate/estimator"
	"ddlgate/internal/classify"
	"ddlgate/internal/names"
	"ddlgate/parser"
	"ddlgate/schema"
)

// review is a look at a statement as one server would take it.
type review struct {
	*pass
	// host is nil without a server. table is the target there.
	host  *estimator.Host
	table *schema.Table
	// found is the first refusal that is certain, or else the first that is likely. A server too stops at the first.
	found *objection
}

// objection is a refusal, before it is known on which hosts.
type objection struct {
	span   parser.Span
	code   int
	why    string
	advice Advice
	// unless says what may lift it, where that is not known.
	unless string
	// byRows marks one that depends on stored rows, which no rehearsal has.
	byRows bool
}

func (r *review) object(o objection) {
	if r.found == nil || r.found.unless != "" && o.unless == "" {
		r.found = &o
	}
}

// refuse objects with a sentence of advice.
func (r *review) refuse(span parser.Span, code int, why, advice string) {
	r.object(objection{span: span, code: code, why: why, advice: Advice{Text: advice}})
}

// reviewHosts reviews the statement on each host that runs it by itself, and reports what they object to.
func (p *pass) reviewHosts() {
	st := p.Statement
	if st.Kind == parser.Unparsed || st.Alternative {
		return
	}
	hosts := p.hosts()
	if len(hosts) > 1 && p.Route().Log == classify.NoLog {
		hosts = hosts[:1] // the others are replicas, which only follow
	}
	if len(hosts) == 0 {
		if o := p.reviewOn(nil); o != nil {
			p.reportObjection(*o, "")
		}
		return
	}
	var objections []objection
	refusing := map[objection][]string{}
	for _, host := range hosts {
		if o := p.reviewOn(host); o != nil && !host.Done {
			if refusing[*o] == nil {
				objections = append(objections, *o)
			}
			refusing[*o] = append(refusing[*o], host.Address)
		}
	}
	for _, o := range objections {
		where := ""
		if on := refusing[o]; len(on) < len(hosts) {
			where = fmt.Sprintf("; that is on %d of %d hosts (%s), so the hosts would drift apart", len(on), len(hosts), listHosts(on))
			switch {
			case o.byRows:
			case st.Target.Table == "" || st.Definition != nil && o.code != codeTableExists:
				o.advice = Advice{Text: "make the hosts alike first: their tables, release and config"}
			default:
				o.advice = Advice{"make the hosts alike first; compare this on each", "SHOW CREATE TABLE " + p.target().name + ";"}
			}
		}
		p.reportObjection(o, where)
	}
}

func (p *pass) reviewOn(host *estimator.Host) *objection {
	r := &p.review
	*r = review{pass: p, host: host, table: p.Table}
	if host != nil {
		r.table = cmp.Or(host.Table, &schema.Table{})
	}
	r.checkNames()
	if !p.Statement.Partial {
		for _, check := range reviews {
			check(r)
		}
	}
	return r.found
}

func (p *pass) reportObjection(o objection, where string) {
	f := refusal(o.span, o.code, o.why+where, o.advice)
	f.Everywhere = where == "" && !o.byRows
	if o.unless != "" {
		if p.rehearsal() != nil && !p.InReplicatedDatabase() && !o.byRows {
			return // a server has had its say
		}
		f.Severity, f.Message = Warning, "unless "+o.unless+", "+f.Message
		f.like.cause = fmt.Sprint(o.unless, o.code, o.advice.Text)
	}
	p.report(f)
}

// known reports whether all of a table's columns, indexes and keys are known.
func known(t *schema.Table) bool {
	return t != nil && t.Defined && t.ColumnsKnown && t.Kind == schema.Ordinary && !t.Detached && !t.Uncertain
}

// asked reports whether the host has given its lists and settings.
func (r *review) asked() bool { return r.host != nil && r.host.Settings != nil }

// gate is a setting that lifts a refusal, with the release that brought both.
type gate struct {
	setting      string
	major, minor int
	// inProfile marks one that users often have in their profile or connection, where no file shows it.
	inProfile bool
}

// newRelease is the first whose refusals many servers in use do not have yet.
const newRelease = 25

// value returns a setting of the statement, of a table or of the host, or "".
func (r *review) value(setting string, t *schema.Table) string {
	value := r.Setting(setting)
	if q := r.Statement.Query; q != nil && strings.Contains(q.Text, setting) {
		// The SETTINGS of a SELECT count for its statement.
		tokens := slices.Collect(parser.Tokens(q.Text))
		if at := slices.IndexFunc(tokens, func(t parser.Token) bool { return t.Is(setting) }); at >= 0 && at+2 < len(tokens) {
			value = tokens[at+2].Value()
		}
	}
	if t != nil {
		value = cmp.Or(t.Setting(setting), value)
	}
	if r.asked() {
		value = cmp.Or(value, r.host.Settings[setting])
	}
	return strings.ToLower(value)
}

// gated objects unless the setting is on. Offline, it only warns where the release or the profile may well differ.
func (r *review) gated(g gate, t *schema.Table, o objection) {
	value := r.value(g.setting, t)
	switch {
	case !slices.Contains([]string{"", "0", "false", "throw"}, value), r.Setting("compatibility") != "", r.Setting("profile") != "":
		return
	case r.asked() && value == "", !r.asked() && !r.config.Server.atLeast(g.major, g.minor):
		return // this release has no such check
	case r.asked():
	case g.major >= newRelease && r.config.Server == Version{}:
		o.unless = fmt.Sprintf("the server is older than %d.%d", g.major, g.minor)
	case g.inProfile && value == "":
		o.unless = "the profile has " + g.setting
	}
	if o.advice.Text != "" && o.advice.SQL == "" {
		o.advice.Text += ", or set " + g.setting + " = 1"
	}
	r.object(o)
}

// checkNames reports what the host said of the statement. Without its word, the names of 26.7 stand in.
func (r *review) checkNames() {
	const advice = "check the spelling, and that the server's release has it"
	if r.asked() {
		for _, said := range r.host.Refusals {
			text := advice
			switch said.Code {
			case codeSyntax:
				text = "the server's own parser says so; mend the statement there"
			case names.Macro.Code():
				text = "define it under <macros> in the config of every host, or write its value"
			case codeHasDependents:
				text = "drop or change what depends on it first"
			}
			r.refuse(r.wordSpan(said.Word), said.Code, r.quoted(said.Message), text)
		}
		return
	}
	r.uses = names.AppendUses(r.uses[:0], r.Statement, r.table)
	for _, use := range r.uses {
		// Users add functions and settings of their own, so only a slip of the pen is reported of those.
		open := use.Kind == names.Function || use.Kind == names.Setting
		if list := names.Shipped(use.Kind); use.Missing(names.Shipped) && (!open || list.Near(use.Name)) {
			r.object(objection{
				span: r.wordSpan(use.Name), code: use.Kind.Code(), why: "it has no " + use.String() + list.Hint(use.Name),
				advice: Advice{Text: advice}, unless: "it is of another release than 26.7",
			})
		}
	}
}

// wordSpan finds a name in the statement, or else gives the place of what the statement does.
func (p *pass) wordSpan(word string) parser.Span {
	in := p.Statement.Span
	for token := range parser.Tokens(p.File.Text(in)) {
		if word != "" && token.Kind != parser.TokenComment && token.Value() == word {
			return parser.Span{Start: in.Start + token.Span.Start, End: in.Start + token.Span.End}
		}
	}
	return p.placeOf("")
}
