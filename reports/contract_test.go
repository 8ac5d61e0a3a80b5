package reports

import (
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// fieldPaths lists the JSON fields under a type, as in .findings[].rule.
func fieldPaths(path string, t reflect.Type) (paths []string) {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice || t.Kind() == reflect.Map {
		if t.Kind() != reflect.Pointer {
			path += "[]"
		}
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct || t.PkgPath() == "time" {
		return []string{path}
	}
	for field := range t.Fields() {
		switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case name == "" && field.Anonymous:
			paths = append(paths, fieldPaths(path, field.Type)...)
		case name != "" && name != "-":
			paths = append(paths, fieldPaths(path+"."+name, field.Type)...)
		}
	}
	return paths
}

func jsonFields() []string { return fieldPaths("", reflect.TypeFor[jsonReport]()) }

func TestPromisedJSONFieldsStillExist(t *testing.T) {
	promised, err := os.ReadFile("../testdata/contract/json-fields.txt")
	if err != nil {
		t.Fatal(err)
	}
	have := jsonFields()
	for path := range strings.FieldsSeq(string(promised)) {
		if !slices.Contains(have, path) {
			t.Errorf("%s is gone", path)
		}
	}
}
