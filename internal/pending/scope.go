package pending

import (
	"strings"

	"ddlgate/internal/input"
	"ddlgate/internal/journal"
	"ddlgate/parser"
)

// ScopeOf says what the folders are aimed at, so that one folder can be applied to several databases.
// A placeholder that stands elsewhere than in a target does not count: to change its value is to edit the statement.
func ScopeOf(folders []*input.Folder, database string) journal.Scope {
	scope := journal.Scope{journal.KindKey: "query"}
	unquote := strings.NewReplacer("`", "", `"`, "", " ", "", "\n", "", "\r", "", "\t", "")
	for _, folder := range folders {
		if folder.Dir != "" {
			scope[journal.KindKey] = "files"
		}
		for _, file := range folder.Files {
			used := false
			for _, st := range file.Parsed.Statements {
				if used = used || st.Kind == parser.Use; !used && st.Target.Table != "" && st.Target.Database == "" && !st.Temporary {
					scope["database"] = database
				}
				if written := file.Parsed.Text(st.TargetSpan); strings.ContainsAny(written, "${?<") {
					if placeholder, value := difference(unquote.Replace(written), unquote.Replace(st.Target.String())); placeholder != "" {
						scope[placeholder] = value
					}
				}
			}
		}
	}
	return scope
}

// difference drops what two texts have in common at their starts and at their ends.
func difference(a, b string) (string, string) {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return a, b
}
