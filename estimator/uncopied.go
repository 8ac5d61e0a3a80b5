package estimator

import (
	"slices"

	"ddlgate/parser"
)

// Uncopied counts, at a swap, the rows of the original that none of the run's copies has selected. It has none where that is not known.
func (s *Step) Uncopied() Count { return s.uncopied }

// copyPair has the ids of a copy's source and target.
type copyPair struct{ from, into int }

// noteCopy keeps the condition of a copy. A nil one stands for a copy that may take any row.
func (l *Ledger) noteCopy(s *Step) {
	sources := s.Sources()
	if len(sources) == 0 || s.Statement.Rollback {
		return
	}
	if l.copies == nil {
		l.copies = map[copyPair][]*parser.Expr{}
	}
	var where *parser.Expr
	if q := s.Written().Statement.Query; q != nil && len(sources) == 1 {
		if outline := q.Select(); outline != nil && outline.Inner == nil && !shadows(outline.Outputs, outline.Where) {
			where = outline.Where
		}
	}
	for _, source := range sources {
		pair := copyPair{source.ID, orNothing(s.After.Table(s.After.Storage(s.Writes().Name))).ID}
		if s.Statement.Kind != parser.Insert {
			pair.into = s.Result.ID
		}
		if !slices.Contains(l.copies[pair], where) {
			l.copies[pair] = append(l.copies[pair], where)
		}
	}
}

func (l *Ledger) countUncopied(s *Step) Count {
	if s.Statement.Renames == nil {
		return Count{}
	}
	for _, swap := range s.Swaps() {
		if taken := l.copies[copyPair{swap.Original.ID, swap.Copy.ID}]; taken != nil && !slices.Contains(taken, nil) {
			z := l.newSizing(s, swap.Original)
			z.cover("")
			return z.countRows(&parser.Command{}, call("not", call("ifNull", joined("or", taken), integer("0"))), nil)
		}
	}
	return Count{}
}
