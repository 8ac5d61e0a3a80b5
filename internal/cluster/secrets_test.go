package cluster_test

import (
	"testing"

	"ddlgate/internal/cluster"
)

func TestHideSecrets(t *testing.T) {
	const sql = "CREATE TABLE t (a UInt8 DEFAULT 2 * 3) ENGINE = MySQL('h', 'd', 't', 'u', 'hun*ter2')"
	for message, want := range map[string]string{
		"near: 't', 'u', 'hun*ter2'). Expected": "near: '*', '*', '********'). Expected",
		"near: 'hun*t. Expected":                "near: '*****. Expected",
		"bad password hun*ter2":                 "bad password ********",
		"the table 'test' hunts, 2 * 3":         "the table 'test' hunts, 2 * 3",
	} {
		if got := cluster.HideSecrets(sql, message); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
