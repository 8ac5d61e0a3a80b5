package schema

import (
	"testing"

	"ddlgate/parser"
)

func FuzzDictionary(f *testing.F) {
	f.Add("(id UInt64, b Array(UInt8) DEFAULT [1, 2] EXPRESSION f(a, c) INJECTIVE) PRIMARY KEY id SOURCE(CLICKHOUSE(DB d TABLE 't' WHERE 'a = 1'))")
	f.Add("(id UInt64 EXPRESSION) SOURCE(CLICKHOUSE(HOST 'h' QUERY 'SELECT id FROM t'))")
	f.Fuzz(func(t *testing.T, definition string) {
		dictionary := &Table{Kind: Dictionary, Name: parser.Name{Table: "d"}}
		if dictionary.loadFrom(definition); dictionary.Query == nil && dictionary.Sources != nil {
			t.Errorf("it reads %v, with no query", dictionary.Sources)
		}
	})
}
