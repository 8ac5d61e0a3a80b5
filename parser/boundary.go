package parser

import "strings"

// This file finds where a statement starts when no semicolon says so.

var (
	// operandWords are followed by a name or an operand, never by a new statement.
	operandWords = wordSet(`select as and or not by from join on with where when then else for distinct into exists using table to`)
	objectWords  = wordSet(`table tables database view dictionary dictionaries function materialized temporary
		user role quota row policy masking named workload resource hypothetical`)
	// leadingWords begin a statement, but may also be a clause or a name.
	leadingWords = wordSet(`select with set use show describe desc explain exists check system grant revoke truncate rename
		begin start commit rollback watch execute move backup restore snapshot`)
	// joiningWords go on with a statement after a name, so the word before one is no statement's head.
	joiningWords = wordSet(`from as and or not in is like ilike regexp between div mod at on using to option where prewhere group order
		having qualify window limit offset settings format into union except intersect join inner left right full cross array
		global any asof semi anti paste final sample when then else end asc desc nulls collate by with comment identified host
		default grantees for parallel`)
	systemVerbs = wordSet(`allocate cancel clear disable drop enable flush free instrument jemalloc kill load notify pause prewarm
		reconnect refresh reload replica reset restart restore schedule set shutdown start stop suspend sync test unfreeze unload
		unlock wait`)
)

func (c *cursor) lower(i int) string {
	if c.kindOf(i) != tokenWord {
		return ""
	}
	return strings.ToLower(c.textOf(i))
}

// wordIn looks a word up without allocating: it runs for every word of every file.
func (c *cursor) wordIn(i int, set map[string]bool) bool {
	var buffer [16]byte
	text := c.textOf(i)
	if c.kindOf(i) != tokenWord || len(text) > len(buffer) {
		return false
	}
	for n := range len(text) {
		if buffer[n] = text[n]; 'A' <= text[n] && text[n] <= 'Z' {
			buffer[n] |= 0x20
		}
	}
	return set[string(buffer[:len(text)])]
}

func (c *cursor) expectsOperand(i int) bool {
	if c.tokens[i].kind == tokenSymbol {
		return c.bracket(i) >= 0 && !c.matchesAny(i, "*", `\G`)
	}
	isName := i > 0 && (c.matches(i-1, ".") || c.matchesAny(i, "TABLE", "TO", "FROM") && c.matchesAny(i-1, "AS", "BY", "FROM", ","))
	return !isName && c.wordIn(i, operandWords)
}

// afterName returns the token after the name, qualified or not, that starts at i.
func (c *cursor) afterName(i int) int {
	if c.matches(i+1, ".") {
		return i + 3
	}
	return i + 1
}

// startsStatement reports whether the tokens from i on can only be the head of a statement.
func (c *cursor) startsStatement(i int) bool {
	if c.kindOf(i) != tokenWord || c.kindOf(i+1) == tokenEnd || c.kindOf(i+1) == tokenSymbol {
		return false
	}
	switch {
	case c.matches(i, "CREATE"):
		return c.wordIn(i+1, objectWords) ||
			c.matchesAny(i+1, "OR REPLACE", "INDEX", "UNIQUE INDEX", "WINDOW VIEW", "LIVE VIEW", "DEFINER", "SQL SECURITY", "SETTINGS PROFILE", "PROFILE")
	case c.matches(i, "DROP INDEX"):
		return c.matches(i+3, "ON") || c.matches(i+2, "IF EXISTS") && c.matches(i+5, "ON")
	case c.matchesAny(i, "ALTER", "DROP", "DETACH", "ATTACH", "UNDROP", "RENAME", "EXCHANGE", "BACKUP", "RESTORE", "OPTIMIZE"):
		return c.wordIn(i+1, objectWords) || c.matches(i+1, "SETTINGS PROFILE") && c.kindOf(i+3) != tokenEnd
	case c.matches(i, "REPLACE TABLE"):
		return i == 0 || !c.matches(i-1, "OR")
	case c.matches(i, "UPDATE"):
		next := c.afterName(i + 1)
		return c.matchesAny(next, "SET", "ON CLUSTER") || c.kindOf(next) == tokenHole && c.matches(next+1, "SET")
	}
	return c.matchesAny(i, "DELETE FROM", "INSERT INTO", "TRUNCATE TABLE", "KILL MUTATION", "KILL QUERY")
}

// likelyStatement reports whether a word that could be a name is, by what follows it, the head of a statement.
func (c *cursor) likelyStatement(i int) bool {
	if !c.wordIn(i, leadingWords) || c.kindOf(i+1) == tokenEnd {
		return false
	}
	switch c.lower(i) {
	case "select":
		return true
	case "with":
		return c.matches(i+2, "AS")
	case "set":
		return c.matches(i+2, "=") || c.matchesAny(i+1, "ROLE", "DEFAULT ROLE", "TIME ZONE", "TRANSACTION SNAPSHOT")
	case "system":
		return c.wordIn(i+1, systemVerbs)
	case "rename":
		return c.matches(c.afterName(i+1), "TO")
	case "use", "show", "describe", "explain", "truncate", "watch", "grant", "revoke":
		return c.matches(i+1, "ON CLUSTER") && c.matchesAny(i, "GRANT", "REVOKE") ||
			c.kindOf(i+1) != tokenSymbol && !c.wordIn(i+1, joiningWords)
	case "check", "exists", "desc", "move", "snapshot":
		return c.wordIn(i+1, objectWords) && !c.matchesAny(max(i-1, 0), "IF", "NOT") || c.matchesAny(i, "CHECK GRANT", "CHECK ALL TABLES")
	}
	return c.matchesAny(i, "BEGIN TRANSACTION", "START TRANSACTION", "EXECUTE AS", "BACKUP ALL", "RESTORE ALL")
}

// interrupts reports whether a new statement starts at i, inside brackets that have no grammar here.
func (c *cursor) interrupts(i int) bool {
	return i > 0 && c.kindOf(i) == tokenWord && (c.startsStatement(i) && !c.expectsOperand(i-1) || c.matches(i, "PARALLEL WITH"))
}

// ends is interrupts for outside brackets, where less evidence is enough.
func (c *cursor) ends(i int) bool {
	return c.interrupts(i) || i > 0 && c.likelyStatement(i) && !c.expectsOperand(i-1) && !c.matchesAny(i-1, "INTERVAL", "KEY")
}

// nextStatement returns where the statement after a fault starts, or len(c.tokens).
func (c *cursor) nextStatement(faultAt int) int {
	mayLead := c.wordIn(faultAt, leadingWords) || c.startsStatement(faultAt)
	if faultAt > 0 && mayLead && !c.matches(faultAt-1, "SHOW") && c.wholeBefore(faultAt) &&
		(c.isBoundary(faultAt) || c.isBoundary(c.reach(faultAt))) {
		return faultAt
	}
	// The grammar may have taken the next statement's first words for names.
	const lookBack = 3
	for i := max(1, faultAt-lookBack); i < faultAt; i++ {
		if (c.startsStatement(i) || c.likelyStatement(i) && c.wholeBefore(i)) && c.reach(i) > faultAt {
			return i
		}
	}
	return c.resumption(max(1, faultAt))
}

// resumption returns where a statement starts at or after from, in text that is known to be broken.
func (c *cursor) resumption(from int) int {
	// readTo keeps tokens from being tried again and again.
	for i, readTo := from, 0; i < len(c.tokens); i++ {
		lineStart := c.tokens[i].lineStart && !c.matches(i-1, ",")
		switch head := c.startsStatement(i); {
		case head && lineStart:
			return i
		// A list of privileges is full of words that start statements.
		case head && i >= readTo:
			if readTo = c.reach(i); c.isBoundary(readTo) {
				return i
			}
		// These three also begin lines in the middle of a statement.
		case lineStart && !c.matchesAny(i, "SELECT", "WITH", "SET") && c.likelyStatement(i) && !c.expectsOperand(i-1):
			return i
		}
	}
	return len(c.tokens)
}

func (c *cursor) wholeBefore(i int) bool {
	st, _, _ := new(grammar).parse(c.filled, c.tokens[:i])
	return st.Fault == nil
}

// isBoundary reports whether i is past the end, or at the head of a statement.
func (c *cursor) isBoundary(i int) bool {
	return i > len(c.tokens) || c.startsStatement(i) || c.likelyStatement(i)
}

// reach returns the token at fault in the statement that starts at i, or one past the end if there is none.
func (c *cursor) reach(i int) int {
	if st, _, at := new(grammar).parse(c.filled, c.tokens[i:]); st.Fault != nil {
		return i + at
	}
	return len(c.tokens) + 1
}
