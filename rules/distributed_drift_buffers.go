package rules

import (
	"fmt"

	"ddlgate/parser"
)

// checkBuffers finds a Buffer table whose rows no longer fit the table behind it. It then writes what does fit, and drops the rest.
func checkBuffers(p *pass) {
	if !p.firstStep() || p.Statement.Kind != parser.AlterTable && p.Statement.Kind != parser.RenameTable && p.Statement.Kind != parser.DropTable {
		return
	}
	for _, buffer := range p.Before.Writers(p.Target) {
		if buffer.Engine.Name != "Buffer" || buffer.Detached {
			continue
		}
		f := Finding{Span: p.Statement.TargetSpan, Advice: []Advice{{
			"with inserts paused, drop the Buffer table first, which writes its rows out, and create it again afterwards", "DROP TABLE " + nameSQL(buffer.Name) + p.target().cluster + " SYNC;",
		}}}
		if p.After.Table(p.Target) == nil {
			f.Message = fmt.Sprintf("the Buffer table %s writes to the name %s, and discards its rows while no table has that", buffer.Name, p.Target)
		}
		for _, cmd := range p.Statement.Commands {
			if cmd.Op == parser.OpRenameColumn && (buffer.Column(cmd.Name) != nil || !buffer.ColumnsKnown) {
				f.Span, f.Message = cmd.Span, fmt.Sprintf("the Buffer table %s still has %s, so its rows get the default in %s", buffer.Name, cmd.Name, cmd.NewName)
			}
		}
		if f.Message != "" {
			p.report(f)
		}
	}
}
