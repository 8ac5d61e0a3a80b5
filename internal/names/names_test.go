package names

import (
	"flag"
	"os"
	"strings"
	"testing"

	"ddlgate/internal/chtest"
)

func TestMain(m *testing.M) { chtest.Main(m) }

var update = flag.Bool("update", false, "write names.txt from the test server")

// inertFunctions lists the categories that only compute, and what does so among the rest.
const inertFunctions = `categories IN ('Aggregate Functions', 'Arithmetic', 'Arrays', 'Bit', 'Bitmap', 'Comparison', 'Conditional',
	'Dates and Times', 'Dictionary', 'Distance', 'Encoding', 'Encryption', 'Financial', 'Geo', 'Geo Polygon', 'Hash', 'IP Address', 'JSON',
	'Logical', 'Map', 'Mathematical', 'Null', 'NumericIndexedVector', 'QBit', 'Random Number', 'Rounding', 'String', 'String Replacement',
	'String Search', 'String Splitting', 'Time Window', 'Tuple', 'Type Conversion', 'URL', 'UUID')
	AND name NOT LIKE 'naiveBayes%'
	OR name IN ('_CAST', 'nested', 'caseWithExpression', 'bar', 'blockSize', 'byteSize', 'countDigits', 'currentDatabase', 'currentUser',
	'defaultValueOfArgumentType', 'defaultValueOfTypeName', 'errorCodeToName', 'finalizeAggregation', 'formatReadableDecimalSize',
	'formatReadableQuantity', 'formatReadableSize', 'formatReadableTimeDelta', 'getSizeOfEnumType', 'getSubcolumn', 'hostName', 'identity',
	'ignore', 'indexHint', 'initializeAggregation', 'isConstant', 'isDecimalOverflow', 'joinGet', 'joinGetOrNull', 'MACNumToString',
	'MACStringToNum', 'MACStringToOUI', 'materialize', 'neighbor', 'normalizedQueryHash', 'normalizeQuery', 'parseReadableSize',
	'parseReadableSizeOrNull', 'parseReadableSizeOrZero', 'parseTimeDelta', 'partitionId', 'queryID', 'rowNumberInAllBlocks',
	'rowNumberInBlock', 'runningAccumulate', 'runningDifference', 'throwIf', 'toColumnTypeName', 'toTypeName', 'transform',
	'variantElement', 'variantType', 'version', 'visibleWidth')`

func TestShippedNamesAreTheServers(t *testing.T) {
	node := chtest.SharedModern(t)
	const marked = "concat(if(case_insensitive, '~', ''), name)"
	const isInert = "if(alias_to = '', name, alias_to) IN (SELECT name FROM system.functions WHERE alias_to = '' AND (" + inertFunctions + "))"
	var file strings.Builder
	for _, list := range []struct {
		kind Kind
		sql  string
	}{
		{Type, marked + " FROM system.data_type_families WHERE name NOT LIKE '% %'"},
		{Engine, "name FROM system.table_engines"},
		{DatabaseEngine, "name FROM system.database_engines"},
		{Codec, "name FROM system.codecs"},
		{IndexType, "concat('~', name) FROM system.data_skipping_index_types"},
		{inert, marked + " FROM system.functions WHERE origin = 'System' AND " + isInert},
		{Function, marked + " FROM system.functions WHERE origin = 'System' AND NOT " + isInert},
		{aggregate, marked + " FROM system.functions WHERE origin = 'System' AND is_aggregate"},
		{Setting, "name FROM system.settings"},
		{switches, "name FROM system.merge_tree_settings WHERE type = 'Bool'"},
		{TableSetting, "name FROM system.merge_tree_settings WHERE type != 'Bool'"},
	} {
		file.WriteString("# " + string(list.kind) + "\n")
		for _, row := range node.Rows(t, "SELECT "+list.sql+" ORDER BY 1") {
			file.WriteString(row[0] + "\n")
		}
	}
	switch {
	case *update:
		if err := os.WriteFile("names.txt", []byte(file.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	case strings.HasPrefix(node.Value(t, "SELECT version()"), "26.7.") && file.String() != text:
		t.Error("names.txt differs from the server's lists; run go test ./internal/names -update")
	}
}

func TestInert(t *testing.T) {
	for name, want := range map[string]bool{
		"toDate": true, "SUM": true, "dictGet": true, "todate": false, "file": false, "catboostEvaluate": false, "aiGenerate": false,
		"hasColumnInTable": false, "generateSerialID": false, "addressToLine": false, "sleep": false, "ofALaterRelease": false,
	} {
		if Inert(name) != want {
			t.Errorf("Inert(%q) = %t", name, !want)
		}
	}
}
