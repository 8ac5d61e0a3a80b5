package cluster

import (
	"slices"
	"strconv"
	"strings"
)

// The ClickHouse error codes that other packages act on.
const (
	CodeBadArguments      = 36
	CodeUnknownFunction   = 46
	CodeUnknownIdentifier = 47
	CodeTableExists       = 57
	CodeUnknownTable      = 60
	CodeSyntax            = 62
	CodeEmptySubquery     = 125
	CodeNoSampling        = 141
	CodeTimeout           = 159
	CodeUnfinished        = 341
	CodeCancelled         = 394
	CodeThrown            = 395
)

const codeNoColumn = 16

// Interrupted reports whether a code only tells of a lost connection, a lost Keeper session or a shutdown.
// A statement that ends with one may or may not have taken effect, and a mutation recovers from one by itself.
func Interrupted(code int) bool {
	const network, noKeeper, noPart, aborted, readOnlyTable, unknownInsertStatus, keeper, poco = 210, 225, 234, 236, 242, 319, 999, 1000
	return slices.Contains([]int{codeSocketTimeout, network, noKeeper, noPart, aborted, readOnlyTable, unknownInsertStatus, keeper, poco}, code)
}

// AlreadySo reports whether a code says that a statement's effect is there already:
// the table, database, column, user or function exists, or is gone.
func AlreadySo(code int) bool {
	return slices.Contains([]int{10, 15, 44, 57, 60, 81, 82, 192, 493, 609}, code)
}

// Denied reports whether the user lacks a grant.
func Denied(err error) bool { return Code(err) == codeAccessDenied }

// BeforeStart reports whether a code can only come before a statement has begun to work:
// from its text, its settings, the names in it, or the user's rights.
func BeforeStart(code int) bool {
	const columnCount, unknownType, unknownEngine = 20, 50, 56
	return slices.Contains([]int{
		codeNoColumn, columnCount, CodeUnknownFunction, CodeUnknownIdentifier, unknownType, unknownEngine, CodeTableExists, CodeSyntax,
		codeUnknownSetting, codeReadOnly, codeSettingConstraint,
	}, code)
}

// OnlyInactive reports whether an error says that a change is made, and that only inactive replicas have yet to follow.
func OnlyInactive(code int, message string) bool {
	return code == CodeUnfinished && strings.Contains(message, "replicas are inactive right now") && !strings.Contains(message, "timeout")
}

// FromHost reports whether a server passes on another host's failure of an ON CLUSTER statement.
func FromHost(message string) bool { return strings.Contains(message, "There was an error on") }

// CodeIn returns the code at the start of a recorded error, such as a mutation's, or 0.
func CodeIn(message string) int {
	if strings.HasPrefix(message, "Poco::Exception") {
		return 1000
	}
	var code int
	if rest, ok := strings.CutPrefix(message, "Code: "); ok {
		code, _ = strconv.Atoi(rest[:len(rest)-len(strings.TrimLeft(rest, "0123456789"))])
	}
	return code
}

// Missing reports whether the server has no such table or database.
func Missing(err error) bool {
	return Code(err) == CodeUnknownTable || Code(err) == codeUnknownDatabase
}

// Forbidden reports whether the user's grants or profile rule a statement out.
func Forbidden(err error) bool {
	const prohibited = 392
	return slices.Contains([]int{codeAccessDenied, codeReadOnly, codeSettingConstraint, prohibited}, Code(err))
}

// LacksQuorum reports whether an insert did not reach enough replicas.
func LacksQuorum(err error) bool {
	const tooFewReplicas, unknownStatus = 285, 319
	return Code(err) == tooFewReplicas || Code(err) == unknownStatus
}

// OverLimit reports whether a query was too much work for the limits that it ran under.
func OverLimit(err error) bool {
	const tooManyRows, tooSlow, memoryLimit, tooManyBytes, tooManyRowsOrBytes = 158, 160, 241, 307, 396
	return slices.Contains([]int{tooManyRows, CodeTimeout, tooSlow, memoryLimit, tooManyBytes, tooManyRowsOrBytes}, Code(err))
}

// LacksConfig reports whether a statement needs a query parameter, or a part of the server's config, that is not there.
func LacksConfig(err error) bool {
	const noParameter, noKey = 456, 139
	return Code(err) == noParameter || Code(err) == noKey
}

// BeyondEngine reports whether a refusal is of something that a table of the engine cannot do.
func (e *Error) BeyondEngine(engine string) bool {
	const notImplemented, noFinal, noPrewhere = 48, 181, 182
	return slices.Contains([]int{notImplemented, CodeBadArguments, CodeNoSampling, noFinal, noPrewhere}, e.Code) && strings.Contains(e.Message, engine)
}

// Liftable reports whether a refusal names a setting that allows the statement.
func (e *Error) Liftable() bool { return strings.Contains(e.Message, "allow_") }
