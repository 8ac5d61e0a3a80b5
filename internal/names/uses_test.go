package names

import (
	"testing"

	"ddlgate/internal/chtest"
)

func TestOlderNameOfTheBlockNumberSetting(t *testing.T) {
	older := Use{Kind: TableSetting, Name: "allow_experimental_block_number_column"}
	if older.Missing(Shipped) {
		t.Errorf("%s counts as missing", older)
	}
	if !older.Missing(func(Kind) List { return NewList([]string{"index_granularity"}) }) {
		t.Errorf("%s counts as known to a server that has neither name", older)
	}
	node := chtest.SharedModern(t)
	node.Exec(t, "CREATE TABLE "+node.NewDatabase(t)+".t (id UInt8) ENGINE = MergeTree ORDER BY id SETTINGS "+older.Name+" = 1")
}
