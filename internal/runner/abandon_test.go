package runner_test

import (
	"os"
	"path/filepath"
	"testing"

	"ddlgate/internal/chtest"
)

// halfUpdated has an UPDATE that has changed the first of three partitions, failed in the second, and been killed.
func halfUpdated(t *testing.T, n *chtest.Node, flags ...string) *project {
	t.Helper()
	p := newProject(t, n, modernTable(t, n))
	n.Exec(t, "ALTER TABLE "+p.database+".t UPDATE s = '1' WHERE id != 1 SETTINGS mutations_sync = 1")
	p.write("1.sql", "ALTER TABLE t UPDATE c = c + toUInt8(s) WHERE id < 1000", "CREATE TABLE after (a UInt8) ENGINE = Memory")
	followAdvice(t, p.apply(4, append(flags, "--no-probe", "m")...).stdout.String(), []*chtest.Node{n})
	return p
}

func TestAbandon(t *testing.T) {
	t.Parallel()
	n := chtest.SharedModern(t)
	nodes, after := []*chtest.Node{n}, "CREATE TABLE after (a UInt8) ENGINE = Memory"
	abandon := func(t *testing.T, p *project, sum string) {
		t.Helper()
		p.apply(0, "m", "--resolve", "abandon").says("was given up")
		p.apply(0, "m", "--resolve", "abandon").says("--resolve was not needed")
		p.start("status", "m").exits(0).says("1 applied")
		each(t, nodes, "SELECT sum(c) FROM "+p.database+".t", sum)
		each(t, nodes, "EXISTS TABLE "+p.database+".after", "1")
	}
	t.Run("a statement that is removed", func(t *testing.T) {
		t.Parallel()
		p := halfUpdated(t, n)
		p.apply(5, "m", "--resolve", "abandon") // the file still has it
		p.write("1.sql", after)
		p.apply(2, "m", "--resolve", "done").says("has lost a statement that has run in part", "--resolve abandon")
		abandon(t, p, "60")
	})
	t.Run("a file that is removed", func(t *testing.T) {
		t.Parallel()
		p := halfUpdated(t, n)
		if err := os.Remove(filepath.Join(p.dir, "m", "1.sql")); err != nil {
			t.Fatal(err)
		}
		p.write("2.sql", after)
		p.apply(2, "m").says("is gone", "--resolve abandon")
		abandon(t, p, "60")
	})
	t.Run("a statement that went by partition, and is edited", func(t *testing.T) {
		t.Parallel()
		p := halfUpdated(t, n, "--by-partition")
		p.write("1.sql", "ALTER TABLE t UPDATE c = c + 1 WHERE dt >= '2026-02-01'", after)
		p.apply(2, "m").says("must leave out the rows, partitions or hosts")
		abandon(t, p, "90")
	})
	t.Run("--resolve done does not go to the steps of another text", func(t *testing.T) {
		t.Parallel()
		p := newProject(t, n, modernTable(t, n))
		p.write("1.sql", "ALTER TABLE t UPDATE c = c + toUInt8(s) WHERE id < 1000")
		followAdvice(t, p.apply(4, "m", "--no-probe", "--by-partition").stdout.String(), nodes)
		p.write("1.sql", "ALTER TABLE t "+increment)
		p.apply(5, "m", "--resolve", "done").says("runs all of the new text")
		p.apply(0, "m", "--resolve", "retry")
		each(t, nodes, "SELECT sum(c) FROM "+p.database+".t", "90")
	})
	t.Run("--resolve done does not go to a statement that has taken its place", func(t *testing.T) {
		t.Parallel()
		p := halfUpdated(t, n)
		p.write("1.sql", "CREATE TABLE first (a UInt8) ENGINE = Memory", "ALTER TABLE t UPDATE c = c + toUInt8(s) WHERE id < 1000", after)
		p.apply(5, "m", "--resolve", "done").says("has gained, lost or moved statements")
		each(t, nodes, "SELECT sum(c) FROM "+p.database+".t", "60")
	})
}
