package runner

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"ddlgate/estimator"
	"ddlgate/internal/classify"
	"ddlgate/internal/cluster"
	"ddlgate/internal/cure"
	"ddlgate/internal/plain"
	"ddlgate/parser"
	"ddlgate/rules"
	"ddlgate/schema"
)

// leftovers is what the servers show of an ALTER whose mutation was given up.
type leftovers struct {
	// shards has one host of each, with the columns that its parts hold otherwise than the table defines them.
	shards []cure.Target
	// hosts has those of each shard.
	hosts [][]cluster.Host
	// restored says that every host has the definition from before the statement, and altered that none has.
	restored, altered bool
	// converts says that some host has an old type again.
	converts bool
}

func changesDefinition(c *parser.Command) bool {
	return !classify.IsMutation(c) && c.Op != parser.OpClearColumn && c.Op != parser.OpClearIndex && c.Op != parser.OpClearProjection && c.Op != parser.OpClearStatistics
}

func changesRows(c *parser.Command) bool { return !changesDefinition(c) }

func onlyConverts(c *parser.Command) bool { return classify.SetsType(c) && !classify.SetsTTL(c) }

func convertsAndExpires(c *parser.Command) bool { return classify.SetsType(c) && classify.SetsTTL(c) }

// addsAgain reports whether a command drops or renames a column, and another one adds that name.
func addsAgain(c *parser.Command, commands []*parser.Command) bool {
	return (c.Op == parser.OpDropColumn || c.Op == parser.OpRenameColumn) && slices.ContainsFunc(commands, func(other *parser.Command) bool { return other.Op == parser.OpAddColumn && other.Name == c.Name })
}

// showsInParts reports whether the parts' columns tell if the commands have done all their work. A renamed column's values may have been merged away.
func showsInParts(commands []*parser.Command) bool {
	return !slices.ContainsFunc(commands, func(c *parser.Command) bool {
		switch c.Op {
		case parser.OpDropColumn:
			return addsAgain(c, commands)
		case parser.OpAddColumn, parser.OpCommentColumn, parser.OpAddIndex, parser.OpAddProjection:
			return false
		}
		return !onlyConverts(c)
	})
}

// heldBy reads what the parts of those hosts still hold of the commands' columns.
func (e *execution) heldBy(ctx context.Context, hosts []cluster.Host, commands []*parser.Command) (cure.Leftovers, error) {
	return e.client.LeftoversVia(ctx, e.each, hosts, e.table.name, commands)
}

// awaitLeftovers reads them once every host answers.
func (e *execution) awaitLeftovers(ctx context.Context) (left leftovers, err error) {
	err = e.watch(ctx, func() (_ bool, err error) { left, err = e.readLeftovers(ctx); return true, err })
	return left, err
}

func (e *execution) readLeftovers(ctx context.Context) (left leftovers, err error) {
	replicas, err := e.listReplicas(ctx)
	if err != nil {
		return left, err
	}
	for _, r := range replicas {
		if isDatabaseLog(e.delivery) {
			r.shard = "" // an ALTER on one host goes to all
		}
		at := slices.IndexFunc(left.shards, func(t cure.Target) bool { return t.Shard == r.shard })
		if at < 0 {
			at, left.hosts = len(left.shards), append(left.hosts, nil)
			left.shards = append(left.shards, cure.Target{Table: e.table.name, Host: r.host.Address(), Shard: r.shard})
		}
		left.hosts[at] = append(left.hosts[at], r.host)
	}
	var catalogues []cluster.Catalogue
	for i := range left.shards {
		if left.shards[i].Leftovers, err = e.heldBy(ctx, left.hosts[i], e.st.Commands); err != nil {
			return left, err
		}
		all, err := e.catalogues(ctx, left.hosts[i], e.Step.Target)
		if err != nil {
			return left, err
		}
		for _, host := range all {
			if d := host.Table(e.Step.Target); d != nil {
				left.note(e.st.Commands, parsed(d), left.shards[i])
			}
		}
		catalogues = append(catalogues, all...)
	}
	before, now := e.attempt.Unaltered.Digest, e.shapesOf(catalogues, e.Step.Target)
	left.restored, left.altered = before != "" && now == before, !strings.Contains(now, before)
	return left, nil
}

// uncopied reports whether some shard has yet to copy a renamed column's values.
func (l leftovers) uncopied(commands []*parser.Command) bool {
	return slices.ContainsFunc(l.shards, func(shard cure.Target) bool {
		return slices.ContainsFunc(commands, func(c *parser.Command) bool {
			return c.Op == parser.OpRenameColumn && shard.OldTypes[c.Name] != "" && !shard.Renames[c.Name].Stored
		})
	})
}

// note adds what one host's definition shows of the cure.
func (l *leftovers) note(commands []*parser.Command, t *schema.Table, shard cure.Target) {
	for _, c := range commands {
		now, renamed := t.Column(c.Name), t.Column(c.NewName)
		if classify.SetsType(c) && now != nil {
			l.converts = l.converts || estimator.Convert(now.Type, c.Column.Type).Rewrites
		}
		// A column that is back hides that the parts hold it, and so counts as held.
		back := now != nil && now.Type != nil && !addsAgain(c, commands)
		if _, held := shard.OldTypes[c.Name]; c.Op == parser.OpRenameColumn && (held || back) && renamed != nil && renamed.Type != nil {
			shard.OldTypes[c.Name] = renamed.Type.String()
		} else if c.Op == parser.OpDropColumn && back {
			shard.OldTypes[c.Name] = now.Type.String()
		}
	}
}

// hold reports whether some part is out of line in a column of one of the commands.
func (l leftovers) hold(commands []*parser.Command, matters func(*parser.Command) bool) bool {
	return slices.ContainsFunc(l.shards, func(shard cure.Target) bool {
		return slices.ContainsFunc(commands, func(c *parser.Command) bool {
			_, held := shard.OldTypes[c.Name]
			return held && matters(c)
		})
	})
}

// unreadable reports whether some part holds a column under an old type that has to come back.
func (l leftovers) unreadable(commands []*parser.Command) bool {
	return slices.ContainsFunc(l.shards, func(shard cure.Target) bool {
		return leftovers{shards: []cure.Target{shard}}.hold(commands, func(c *parser.Command) bool { return classify.SetsType(c) && !shard.GoesOnward(c) })
	})
}

func (l leftovers) inLine() bool {
	return !slices.ContainsFunc(l.shards, func(shard cure.Target) bool { return len(shard.OldTypes) > 0 })
}

// undone reports whether a second run of the commands would do all that is left.
func (l leftovers) undone(commands []*parser.Command) bool {
	return l.restored || l.converts && l.inLine() && showsInParts(commands) &&
		!slices.ContainsFunc(commands, func(c *parser.Command) bool { return !onlyConverts(c) && !c.Guard.Present })
}

// leftToDo is the advice for a statement whose mutation is gone from the given hosts.
func (e *execution) leftToDo(ctx context.Context, left leftovers, hosts []cluster.Host) (advice []rules.Advice) {
	const again = "run the same command again"
	commands := e.st.Commands
	if left.undone(commands) && e.harmless() {
		return []rules.Advice{{Text: "The table has its old definition again, so " + again + "."}}
	}
	say := func(when bool, text string) {
		if when {
			advice = append(advice, rules.Advice{Text: text})
		}
	}
	is := func(op parser.Op) func(*parser.Command) bool {
		return func(c *parser.Command) bool { return c.Op == op }
	}
	unreadable := left.unreadable(commands)
	say(unreadable, "The column has its new type, and cannot be read in a part whose values do not convert. Go back as follows.")
	held, uncopied := left.hold(commands, is(parser.OpRenameColumn)), left.uncopied(commands)
	// Where the statement adds the old name again, the parts cannot tell.
	hidden := slices.ContainsFunc(commands, func(c *parser.Command) bool { return c.Op == parser.OpRenameColumn && addsAgain(c, commands) })
	say(uncopied || hidden && !held, "A part that was not renamed holds the values under the old name. "+
		"Unless the new column reads them from there, a merge or an UPDATE loses them. So does renaming the column back.")
	say(!held && !hidden && slices.ContainsFunc(commands, is(parser.OpRenameColumn)),
		"No part holds the renamed column under its old name. Check that its values are there, since a merge may have lost them.")
	say(left.hold(commands, is(parser.OpDropColumn)), "Some parts still hold the dropped column's values, which return if a column of that name is added.")
	advice = append(advice, adviceOf(cure.Repair(left.shards, commands))...)
	byHand := func(text, command string, where func(cluster.Host) bool) {
		step := cure.Step{SQL: "ALTER TABLE " + e.Step.Target.SQL() + " " + command, Consequence: text}
		for i, shard := range left.shards {
			if slices.ContainsFunc(left.hosts[i], where) {
				step.Hosts = append(step.Hosts, shard.Host)
			}
		}
		advice = append(advice, adviceOf([]cure.Step{step})...)
	}
	lost := func(host cluster.Host) bool { return slices.Contains(hosts, host) }
	for _, c := range commands {
		if c.Op == parser.OpDropColumn && addsAgain(c, commands) {
			byHand("Some parts hold the dropped column's values in the new one. This clears it, also of what was written since.", "CLEAR COLUMN "+parser.QuoteName(c.Name), lost)
		}
	}
	if slices.ContainsFunc(commands, classify.SetsTTL) && !slices.ContainsFunc(commands, is(parser.OpModifyTTL)) {
		byHand("In the parts that it did not reach, the column's values expire by its old TTL, or never. Give them the new one.", "MATERIALIZE TTL", lost)
	} else if slices.ContainsFunc(commands, classify.SetsTTL) {
		partitions, _ := e.client.PartitionsVia(ctx, e.each, hosts, e.table.name)
		byHand(ExpiryWarning(e.Step.Target, partitions, e.client.Server.Now())+" Before then, give the parts the new TTL.", "MATERIALIZE TTL", lost)
	}
	if unreadable {
		return append(advice, rules.Advice{Text: "Then mend the values, and " + again + "."})
	}
	if uncopied {
		return append(advice, rules.Advice{Text: "Then " + again + "."})
	}
	if left.converts {
		byHand("The statement cannot run a second time. Once the values are mended, this converts them.", e.commandText(classify.SetsType), func(cluster.Host) bool { return true })
	}
	switch rest := e.commandText(changesRows); {
	case !e.harmless():
		say(true, plain.Shorten(cmp.Or(rest, "It"), 100)+" may have changed some rows and not others. Finish that by hand.")
	case rest != "":
		byHand("This does the rest of the statement's work.", rest, lost)
	}
	if showsInParts(commands) || len(commands) == 1 && classify.SetsTTL(commands[0]) && !left.converts {
		return append(advice, rules.Advice{Text: "Then " + again + "."})
	}
	return append(advice, rules.Advice{Text: "The definition has changed already, so a retry would leave the parts as they are. When they are in line, run the same command with --resolve done."})
}

// commandText joins some of the statement's commands, as they are written.
func (e *execution) commandText(wanted func(*parser.Command) bool) string {
	var texts []string
	for _, c := range parser.ParseSQL(e.st.SQL).Statements[0].Commands { // their spans are those of the filled text
		if wanted(c) {
			texts = append(texts, e.st.SQL[c.Span.Start:c.Span.End])
		}
	}
	return strings.Join(texts, ", ")
}
