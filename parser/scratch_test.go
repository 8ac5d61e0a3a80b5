package parser

import (
	"reflect"
	"testing"
)

func TestSharedTypesAreThoseThatEachColumnWouldGet(t *testing.T) {
	sql := []byte(`CREATE TABLE t (a INT, b INT UNSIGNED, c INT(11), d INT(11) UNSIGNED, e DOUBLE, f DOUBLE PRECISION, g BINARY, h BINARY VARYING(3),
	i Array(Enum('a', 'b')), j Array(Enum('a', 'b')), k Array(Tuple(x INT)), l INT NULL, m INT, n Decimal32(2), o Decimal32(2)) ENGINE = Log;
ALTER TABLE t ADD COLUMN p INT; ALTER TABLE t ADD COLUMN q Array(; ALTER TABLE t ADD COLUMN r INT(11; ALTER TABLE t ADD COLUMN s Array(INT]`)
	own, shared := Parse("", sql, Options{}), Parse("", sql, Options{ReadOnly: true})
	if !reflect.DeepEqual(own.Statements, shared.Statements) {
		t.Error("the statements differ where types are shared")
	}
	one := func(f *File) bool {
		columns := f.Statements[0].Definition.Columns
		return columns[8].Type == columns[9].Type
	}
	if one(own) || !one(shared) {
		t.Errorf("two columns share a type: %v by default, and %v with ReadOnly", one(own), one(shared))
	}
}
