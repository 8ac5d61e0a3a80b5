package rules

import (
	"cmp"
	"fmt"

	"ddlgate/parser"
)

// checkNewVersion finds a view whose new query gives versions that may not compare with the stored ones.
func checkNewVersion(p *pass) {
	for _, f := range p.flows() {
		old := cmp.Or(p.Before.Table(p.Target), p.Before.Dropped(p.Target))
		if !f.view || !replacesRows(f.target) || old == nil || !old.Fed() || p.storage(cmp.Or(old.Target, old.Name)).ID != f.target.ID || !p.mayHoldRows(f.target) || p.New(f.target) {
			continue
		}
		given := p.selectOf(old).Values(&parser.Statement{}, f.target)
		for _, name := range engineColumns(f.target) {
			was, is := given[name], f.values[name]
			// A column that is gone has been renamed.
			if engineRole(f.target.Engine, name) != versionRole || was == nil || is == nil || plainly(was).Equal(plainly(is)) || f.readsBeyond(was) {
				continue
			}
			p.reportOnce(Finding{
				Span: f.span,
				Message: fmt.Sprintf("the version %s was %.40s, and is now %.40s; where that is smaller, the stored row of %s wins over every new one",
					name, brief(was.Text), brief(is.Text), f.target.Name),
				Advice: []Advice{{Text: "see that each new version is greater than max(" + parser.QuoteName(name) + ") of the stored rows; or fill a new table"}},
			})
		}
	}
}
