package rules

// The server's error codes, as 26.7 gives them.
const (
	codeCannotParse         = 6
	codeNoColumnInTarget    = 8
	codeNoColumnToChange    = 10
	codeDuplicateColumn     = 15
	codeNoSuchColumn        = 16
	codeColumnCount         = 20
	codeBadArguments        = 36
	codeArgumentCount       = 42
	codeIllegalType         = 43
	codeIllegalColumn       = 44
	codeUnknownIdentifier   = 47
	codeNotImplemented      = 48
	codeTypeMismatch        = 53
	codeNeedsParameter      = 55
	codeTableExists         = 57
	codeIllegalFilter       = 59
	codeNoTable             = 60
	codeSyntax              = 62
	codeOutOfBound          = 69
	codeCannotConvert       = 70
	codeIncorrectQuery      = 80
	codeIncompatibleColumns = 122
	codeBadFieldType        = 169
	codeCyclicAlias         = 174
	codeArraySizes          = 190
	codeNotAggregate        = 215
	codeBadPartition        = 248
	codeTooManyParts        = 252
	codeDisabled            = 344
	codeNoCommonType        = 386
	codeNoCreateQuery       = 390
	codeProhibited          = 392
	codeCannotUpdate        = 420
	codeBadCodecType        = 431
	codeBadTTL              = 450
	codeSuspiciousType      = 455
	codeBadBool             = 467
	codeReadOnlySetting     = 472
	codeForbiddenAlter      = 524
	codeNoProjection        = 582
	codeIllegalProjection   = 583
	codeHasDependents       = 630
	codeBadIPv4             = 675
	codeBadIPv6             = 676
	codeNoEnumMember        = 691
)
