package parser

import (
	"strings"

	"ddlgate/internal/lazy"
)

var (
	actionForm    = lazy.Regexp(`^\{\{(-\s)?\s*((?s:/\*.*?\*/)|[.$A-Za-z_][^{}\n]*?)\s*(\s-)?\}\}`)
	variableForm  = lazy.Regexp(`^\.?([A-Za-z_][\w.]*)$`)
	conditionForm = lazy.Regexp(`^(?:(not)\s+)?\.?([A-Za-z_][\w.]*)$|^(eq|ne)\s+\.?([A-Za-z_][\w.]*)\s+"([^"]*)"$`)
)

// branch is an open {{if}} of a Go template.
type branch struct {
	opened Span
	// live says that the text being read is kept; taken, that no later {{else}} will be.
	live, taken bool
}

// guesses decides the conditions that have no value. A file is read once for each combination.
type guesses struct {
	// pass has a bit for each condition, set where it is taken as false.
	pass int
	bits map[string]int
}

// maxGuesses bounds the readings of a file. Conditions past it share the bits.
const maxGuesses = 4

func (g *guesses) truth(condition string) bool {
	bit, ok := g.bits[condition]
	if !ok {
		if g.bits == nil {
			g.bits = map[string]int{}
		}
		bit = len(g.bits) % maxGuesses
		g.bits[condition] = bit
	}
	return g.pass&(1<<bit) == 0
}

// next moves to the next combination, and reports whether there is one.
func (g *guesses) next() bool {
	g.pass++
	return g.pass < 1<<min(len(g.bits), maxGuesses)
}

func (f *filler) skipping() bool { return len(f.branches) > 0 && !f.branches[len(f.branches)-1].live }

// template reads the action at i, if there is one, and returns its length.
func (f *filler) template(i int, inComment bool) int {
	if !strings.HasPrefix(f.source[i:], "{{") {
		return 0
	}
	m := actionForm().FindStringSubmatch(f.upTo(i, "}}"))
	if m == nil {
		return 0
	}
	action, span := m[2], Span{i, i + len(m[0])}
	whole := span
	if m[1] != "" {
		whole.Start = len(strings.TrimRight(f.source[:i], " \t\r\n"))
	}
	if m[3] != "" {
		whole.End = len(f.source) - len(strings.TrimLeft(f.source[span.End:], " \t\r\n"))
	}
	wasSkipping := f.skipping()
	if f.control(action, span) {
		f.templating = append(f.templating, span)
		if wasSkipping {
			whole.Start = f.copied
		}
		f.replace(whole, "")
		return whole.End - i
	}
	if inComment {
		return 0
	}
	name := action
	if v := variableForm().FindStringSubmatch(action); v != nil {
		name = v[1]
	}
	value, ok := f.opts.Vars[name]
	if ok {
		span = whole
	}
	f.put(span.Start, span.End-span.Start, name, value, ok)
	return span.End - i
}

// control follows a comment, if, else or end, and reports whether the action was one.
func (f *filler) control(action string, span Span) bool {
	verb, rest, _ := strings.Cut(action, " ")
	rest = strings.TrimSpace(rest)
	last := len(f.branches) - 1
	switch {
	case strings.HasPrefix(action, "/*"):
	case verb == "if" || verb == "range" || verb == "with":
		skipped := f.skipping()
		if verb != "if" {
			rest = action
		}
		live := !skipped && f.condition(rest, span)
		f.branches = append(f.branches, branch{span, live, live || skipped})
	case verb == "else" && last >= 0:
		b := &f.branches[last]
		b.live = !b.taken && (rest == "" || f.condition(strings.TrimPrefix(rest, "if "), span))
		b.taken = b.taken || b.live
	case action == "end" && last >= 0:
		f.branches = f.branches[:last]
	default:
		return false
	}
	return true
}

func (f *filler) condition(text string, span Span) bool {
	name, op, operand := text, "", ""
	if m := conditionForm().FindStringSubmatch(text); m != nil {
		name, op, operand = m[2]+m[4], m[1]+m[3], m[5]
	}
	value, ok := f.opts.Vars[name]
	truth := value != "" && value != "0" && !strings.EqualFold(value, "false")
	if op == "eq" || op == "ne" {
		truth = value == operand
	}
	if !ok {
		f.conditions = append(f.conditions, Placeholder{name, span})
		truth = f.guesses.truth(name + " " + operand)
	}
	return truth != (op == "not" || op == "ne")
}

// closeBranches keeps an {{if}} without an {{end}} from passing as filled.
func (f *filler) closeBranches() {
	for _, b := range f.branches {
		f.conditions = append(f.conditions, Placeholder{"end", b.opened})
	}
}
