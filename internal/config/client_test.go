package config

import (
	"strings"
	"testing"
)

func FuzzClientTree(f *testing.F) {
	f.Add(`<config><password from_env="X">hunter2</password><a remove="1"><b/></a></config>`, false)
	f.Add("clickhouse:\n  password: &p hunter2\n  a: [{'@replace': 1, b: *p}, [1]]\n", true)
	f.Fuzz(func(t *testing.T, text string, isYAML bool) {
		tree, err := parseTree([]byte(text), isYAML)
		if err != nil {
			if strings.Contains(err.Error(), "hunter2") && !strings.Contains(err.Error(), "has the attribute") {
				t.Errorf("the error quotes the file: %v", err)
			}
			return
		}
		again, _ := parseTree([]byte(text), isYAML)
		tree.merge(again)
		tree.flatten("", map[string]string{})
	})
}
