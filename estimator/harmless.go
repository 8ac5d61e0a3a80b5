package estimator

import (
	"slices"
	"strconv"
	"strings"

	"ddlgate/parser"
)

var timeUnits = []string{"Second", "Minute", "Hour", "Day", "Week", "Month", "Quarter", "Year"}

// A probe runs strangers' expressions, so it calls only what is listed here: functions of their
// arguments alone, whose work is in proportion to them. Names are matched exactly, never by
// prefix, because any other spelling may be a user-defined function.
var harmless = func() map[string]bool {
	names := strings.Fields(`
		equals notEquals less lessOrEquals greater greaterOrEquals isNull isNotNull isNotDistinctFrom isDistinctFrom
		in notIn globalIn globalNotIn like notLike ilike notILike and or not xor if multiIf caseWithExpression
		plus minus multiply divide modulo intDiv intDivOrZero moduloOrZero positiveModulo negate abs sign
		round floor ceil trunc sqrt exp log log2 log10 pow least greatest isNaN isFinite isInfinite
		bitAnd bitOr bitXor bitNot bitTest bitShiftLeft bitShiftRight bitCount
		tuple tupleElement array arrayElement map mapKeys mapValues mapContains has hasAny hasAll indexOf countEqual
		arrayExists arrayAll arrayCount arrayFilter arrayMap arrayFirst arraySum arrayMin arrayMax arraySlice arrayUniq arrayDistinct
		coalesce ifNull nullIf assumeNotNull toNullable toLowCardinality defaultValueOfTypeName CAST accurateCastOrNull
		toString toBool toUUID toUUIDOrNull toUUIDOrZero toIPv4 toIPv4OrNull toIPv6 toIPv6OrNull
		IPv4NumToString IPv4StringToNum IPv6NumToString IPv6StringToNum isIPAddressInRange isIPv4String isIPv6String
		empty notEmpty length lengthUTF8 lower upper lowerUTF8 upperUTF8 concat substring substringUTF8 left right reverse
		trimLeft trimRight trimBoth startsWith endsWith position positionUTF8 positionCaseInsensitive positionCaseInsensitiveUTF8
		match extract hasToken hasTokenCaseInsensitive multiSearchAny multiSearchAnyCaseInsensitive splitByChar splitByString
		replaceOne isValidUTF8 hex unhex unbin domain domainWithoutWWW topLevelDomain protocol path extractURLParameter
		JSONHas JSONLength JSONType JSONExtract JSONExtractString JSONExtractInt JSONExtractUInt JSONExtractFloat JSONExtractBool
		JSONExtractRaw isValidJSON simpleJSONHas simpleJSONExtractString simpleJSONExtractInt simpleJSONExtractUInt
		visitParamHas visitParamExtractString
		cityHash64 sipHash64 sipHash128 xxHash32 xxHash64 xxh3 farmFingerprint64 murmurHash2_64 murmurHash3_32 murmurHash3_64
		intHash32 intHash64 halfMD5 MD5 SHA1 SHA256 CRC32
		now now64 today yesterday toTimeZone toTimezone toYear toISOYear toQuarter toMonth toWeek toISOWeek toYearWeek toMonday
		toDayOfYear toDayOfMonth toDayOfWeek toHour toMinute toSecond toYYYYMM toYYYYMMDD toYYYYMMDDhhmmss toLastDayOfMonth
		toStartOfFiveMinutes toStartOfTenMinutes toStartOfFifteenMinutes toStartOfInterval timeSlot dateDiff dateTrunc
		toUnixTimestamp toUnixTimestamp64Milli toUnixTimestamp64Micro toUnixTimestamp64Nano
		fromUnixTimestamp fromUnixTimestamp64Milli fromUnixTimestamp64Micro fromUnixTimestamp64Nano
		formatDateTime makeDate makeDateTime
		toIntervalMillisecond toIntervalMicrosecond toIntervalNanosecond age timestamp addDate subDate toStartOfISOYear
		isZeroOrNull mapContainsKey mapContainsValue arrayIntersect hasSubstr toTypeName ifNotFinite
		UUIDv7ToDateTime UUIDToNum UUIDNumToString UUIDStringToNum snowflakeIDToDateTime snowflakeIDToDateTime64 ULIDStringToDateTime
		YYYYMMDDToDate YYYYMMDDToDate32 YYYYMMDDhhmmssToDateTime makeDate32 makeDateTime64 toLastDayOfWeek toMillisecond
		toStartOfMillisecond addMilliseconds subtractMilliseconds toUTCTimestamp fromUTCTimestamp timeDiff
		queryString pathFull fragment netloc port cutQueryString cutFragment cutQueryStringAndFragment cutWWW decodeURLComponent
		firstSignificantSubdomain cutToFirstSignificantSubdomain toIPv4OrZero toIPv6OrZero IPv4ToIPv6
		JSONExtractKeys JSONExtractArrayRaw JSONArrayLength simpleJSONExtractRaw simpleJSONExtractBool simpleJSONExtractFloat
		countSubstrings roundBankers mapFilter mapExists mapAll`)
	for _, unit := range timeUnits {
		names = append(names, "toInterval"+unit, "add"+unit+"s", "subtract"+unit+"s", "toStartOf"+unit, "toRelative"+unit+"Num")
	}
	for name := range strings.FieldsSeq(`UInt8 UInt16 UInt32 UInt64 UInt128 UInt256 Int8 Int16 Int32 Int64 Int128 Int256
		Float32 Float64 Decimal32 Decimal64 Decimal128 Date Date32 DateTime DateTime64`) {
		names = append(names, "to"+name, "to"+name+"OrNull", "to"+name+"OrZero")
	}
	for name := range strings.FieldsSeq("DateTime DateTime32 DateTime64") {
		names = append(names, "parse"+name+"BestEffort", "parse"+name+"BestEffortOrNull", "parse"+name+"BestEffortOrZero")
	}
	set := map[string]bool{}
	for _, name := range names {
		set[name] = true
	}
	return set
}()

// anyCase gives the listed name of the functions that the server takes in any case, and of their aliases.
var anyCase = func() map[string]string {
	names := map[string]string{
		"date": "toDate", "year": "toYear", "month": "toMonth", "day": "toDayOfMonth", "hour": "toHour", "minute": "toMinute",
		"substr": "substring", "lcase": "lower", "ucase": "upper", "mod": "modulo", "power": "pow", "ceiling": "ceil",
		"second": "toSecond", "quarter": "toQuarter", "char_length": "lengthUTF8", "character_length": "lengthUTF8", "timestampdiff": "dateDiff",
		"date_trunc": "dateTrunc", "date_diff": "dateDiff", "current_date": "today", "current_timestamp": "now", "from_unixtime": "fromUnixTimestamp",
	}
	for name := range strings.FieldsSeq(`now now64 today if coalesce ifNull nullIf isNull abs round floor ceil sqrt exp log pow
		least greatest length lower upper concat substring left right reverse position hex unhex dateDiff dateTrunc age timestamp`) {
		names[strings.ToLower(name)] = name
	}
	return names
}()

// typeTakers are the harmless functions whose last argument names a type.
var typeTakers = []string{"CAST", "accurateCastOrNull", "defaultValueOfTypeName", "JSONExtract"}

// plainTypeName reports whether the last argument spells out a type that any value may be given.
func plainTypeName(args []*parser.Expr) bool {
	if len(args) == 0 {
		return false
	}
	last := args[len(args)-1]
	// An aggregate's state would be read from a stranger's bytes, and a long FixedString makes every row huge.
	tokens := slices.DeleteFunc(slices.Collect(parser.Tokens(last.Name)), func(t parser.Token) bool { return t.Kind == parser.TokenComment })
	for i, t := range tokens {
		if name := strings.ToLower(t.Value()); name == "aggregatefunction" {
			return false
		} else if name == "fixedstring" && i+2 < len(tokens) {
			if length, err := strconv.Atoi(tokens[i+2].Text); err != nil || length > 9999 {
				return false
			}
		}
	}
	return last.Kind == parser.String
}

// harmlessName returns the name under which a probe may call a function, or "".
func harmlessName(name string) string {
	if harmless[name] {
		return name
	}
	return anyCase[strings.ToLower(name)]
}
