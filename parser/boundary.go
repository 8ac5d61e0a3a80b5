package parser

import "strings"

// This file finds where a statement starts when no semicolon says so.

var (
	// operandWords are followed by a name or an operand, never by a new statement.
	operandWords = wordSet(`select as and or not by from join on with where when then else show grant revoke
		explain for distinct into table to`)
	objectWords = wordSet(`table tables database view dictionary dictionaries function materialized temporary
		user role quota row masking named workload resource hypothetical`)
	// leadingWords begin a statement, but may also be a clause or a name.
	leadingWords = wordSet(`select with set use show describe desc explain exists check system grant revoke
		truncate rename begin commit rollback`)
)

func (c *cursor) lower(i int) string {
	if i >= len(c.tokens) || c.tokens[i].kind != tokenWord {
		return ""
	}
	return strings.ToLower(c.textOf(i))
}

func (c *cursor) expectsOperand(i int) bool {
	if c.tokens[i].kind == tokenSymbol {
		return !strings.Contains(")]}*", c.textOf(i))
	}
	return operandWords[c.lower(i)]
}

// startsStatement reports whether the tokens from i on can only be the head of a statement.
func (c *cursor) startsStatement(i int) bool {
	if i+1 >= len(c.tokens) || c.tokens[i].kind != tokenWord || c.tokens[i+1].kind == tokenSymbol {
		return false
	}
	// This runs on every word of every query, so most are ruled out before anything is allocated.
	if first := c.text[c.tokens[i].start] | 0x20; strings.IndexByte("abcdegikorstu", first) < 0 {
		return false
	}
	switch {
	case c.matches(i, "CREATE"):
		next := c.lower(i + 1)
		return objectWords[next] || next == "or" || next == "index" || next == "unique" || next == "window" || next == "definer"
	case c.matches(i, "DROP INDEX"):
		return c.matches(i+3, "ON") || c.matches(i+2, "IF EXISTS") && c.matches(i+5, "ON")
	case c.matchesAny(i, "ALTER", "DROP", "DETACH", "ATTACH", "UNDROP", "RENAME", "EXCHANGE", "BACKUP", "RESTORE", "OPTIMIZE"):
		return objectWords[c.lower(i+1)]
	case c.matches(i, "REPLACE TABLE"):
		return i == 0 || !c.matches(i-1, "OR")
	case c.matches(i, "UPDATE"):
		after := i + 2
		if c.matches(after, ".") {
			after += 2
		}
		return c.matchesAny(after, "SET", "ON CLUSTER")
	case c.matchesAny(i, "TRUNCATE", "SYSTEM", "GRANT", "REVOKE"):
		return c.tokens[i].lineStart && !c.matches(i+1, "OPTION") || c.matches(i, "TRUNCATE TABLE")
	}
	return c.matchesAny(i, "DELETE FROM", "INSERT INTO", "KILL MUTATION", "KILL QUERY")
}

// interrupts reports whether a new statement starts at i, inside text that has no grammar here.
func (c *cursor) interrupts(i int) bool {
	return i > 0 && (c.startsStatement(i) && !c.expectsOperand(i-1) || c.matches(i, "PARALLEL WITH"))
}

// nextStatement returns where the statement after a fault starts, or len(c.tokens).
func (c *cursor) nextStatement(faultAt int) int {
	// The grammar may have taken the next statement's first words for names.
	const lookBack = 3
	for i := max(1, faultAt-lookBack); i < len(c.tokens); i++ {
		if c.startsStatement(i) && (c.tokens[i].lineStart || !c.expectsOperand(i-1)) {
			return i
		}
		if i == faultAt && c.tokens[i].lineStart && leadingWords[c.lower(i)] && !c.expectsOperand(i-1) && c.parsesFrom(i) {
			return i
		}
	}
	return len(c.tokens)
}

func (c *cursor) parsesFrom(i int) bool {
	if c.matches(i, "RENAME COLUMN") {
		return false
	}
	st, _, at := parse(c.filled, c.tokens[i:])
	return st.Fault == nil || i+at < len(c.tokens) && c.tokens[i+at].lineStart
}
