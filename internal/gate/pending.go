package gate

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ddlgate/parser"
)

// findPending leaves judged only the files that have yet to run.
func (l *liveRun) findPending(ctx context.Context) error {
	for _, h := range l.histories {
		if err := l.readHistory(ctx, h); err != nil {
			return err
		}
	}
	return l.applyBaseline()
}

func (l *liveRun) notice(format string, args ...any) {
	l.notices = appendNew(l.notices, fmt.Sprintf(format, args...))
}

func (l *liveRun) applyBaseline() error {
	name := l.live.Baseline
	if name == "" || name == NoBaseline {
		return nil
	}
	found := false
	for _, h := range l.histories {
		if path := h.baselineFile(name); path != "" {
			found = true
			l.skip(h, "up to --baseline "+filepath.Base(path), func(in *input) bool { return parser.CompareFiles(in.path, path) <= 0 })
		}
	}
	if !found {
		return fmt.Errorf("--baseline %s is no file in the folders that were named", name)
	}
	return nil
}

// baselineFile finds a file of the history's folder by its path, or by its bare name.
func (h *history) baselineFile(name string) string {
	if h.dir == "" {
		return ""
	}
	path := filepath.Join(h.dir, filepath.Base(name))
	inFolder, err := os.Stat(path)
	if err != nil || inFolder.IsDir() {
		return ""
	}
	if named, err := os.Stat(name); name == filepath.Base(name) || err == nil && os.SameFile(named, inFolder) {
		return path
	}
	return ""
}

// skip takes the applied files out of the judgement, and says so.
func (l *liveRun) skip(h *history, why string, applied func(*input) bool) {
	var names []string
	for _, in := range h.files {
		if in.judged && applied(in) {
			in.judged = false
			names = append(names, filepath.Base(in.path))
		}
	}
	switch len(names) {
	case 0:
	case 1:
		l.notice("skipped 1 file in %s, applied %s: %s", h.dir, why, names[0])
	default:
		l.notice("skipped %d files in %s, applied %s: %s to %s", len(names), h.dir, why, names[0], names[len(names)-1])
	}
}

// noticeReplays points out a folder that has run, by the look of the server, while nothing records that.
// Its old statements are then judged against a later schema. apply has a guard of its own.
func (s *survey) noticeReplays() {
	for _, h := range s.histories {
		if !h.whole || s.waits || s.live.Baseline != "" || len(s.scripts[h]) == 0 || s.scripts[h][0].File != h.files[0].parsed {
			continue
		}
		for _, step := range s.scripts[h][0].Steps {
			if _, exists := s.definitions[step.Target]; exists && step.Statement.Kind == parser.CreateTable {
				s.notice("all files in %s count as pending, but the server already has %s; name the last applied file with --baseline FILE", h.dir, step.Target)
				break
			}
		}
	}
}

// isPending reports whether a statement of a judged file has yet to run.
func (l *liveRun) isPending(in *input, st *parser.Statement) bool {
	if l.applied[st] || slices.ContainsFunc(l.histories, func(h *history) bool { return h.untouched.statements[st] }) {
		return false
	}
	return l.submitted == nil || !l.submitted(in.parsed, st)
}

// refuseUnfilled names the placeholders that keep pending files from running.
func (l *liveRun) refuseUnfilled() error {
	var names, places []string
	for _, h := range l.histories {
		for _, in := range h.files {
			pending := func(st *parser.Statement) bool { return l.isPending(in, st) }
			if !in.judged || len(in.parsed.Unfilled) == 0 || !slices.ContainsFunc(in.parsed.Statements, pending) {
				continue
			}
			for _, p := range in.parsed.Unfilled {
				if !slices.Contains(names, p.Name) {
					line, _ := in.parsed.Position(p.Span.Start)
					names, places = append(names, p.Name), append(places, fmt.Sprintf("%s (%s:%d)", p.Name, in.parsed.Name, line))
				}
			}
		}
	}
	if names == nil {
		return nil
	}
	return fmt.Errorf("placeholders have no value: %s; fill each with --var %s=VALUE", strings.Join(places, ", "), names[0])
}
