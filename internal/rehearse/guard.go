package rehearse

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"ddlgate/parser"
	"ddlgate/schema"
)

// This file decides what may be sent to the scratch server. It lists what is known to be inert: a kind of statement,
// command, engine, layout or function that the server has and no list here names is never sent.

var inertKinds = []parser.Kind{
	parser.CreateTable, parser.CreateView, parser.CreateMaterializedView, parser.CreateDictionary, parser.CreateDatabase, parser.CreateFunction,
	parser.CreateIndex, parser.AlterTable, parser.DropTable, parser.DropView, parser.DropDictionary, parser.DropDatabase, parser.DropFunction,
	parser.DropIndex, parser.Truncate, parser.TruncateDatabase, parser.Detach, parser.Attach, parser.RenameTable, parser.RenameDatabase,
	parser.Exchange, parser.Delete, parser.Update, parser.Optimize, parser.Insert, parser.Select, parser.Set, parser.Use,
}

var inertCommands = []parser.Op{
	parser.OpAddColumn, parser.OpDropColumn, parser.OpClearColumn, parser.OpRenameColumn, parser.OpCommentColumn, parser.OpModifyColumn,
	parser.OpMaterializeColumn, parser.OpAddIndex, parser.OpDropIndex, parser.OpClearIndex, parser.OpMaterializeIndex, parser.OpAddProjection,
	parser.OpDropProjection, parser.OpClearProjection, parser.OpMaterializeProjection, parser.OpAddStatistics, parser.OpModifyStatistics,
	parser.OpDropStatistics, parser.OpClearStatistics, parser.OpMaterializeStatistics, parser.OpAddConstraint, parser.OpModifyConstraint,
	parser.OpDropConstraint, parser.OpDelete, parser.OpUpdate, parser.OpModifyTTL, parser.OpRemoveTTL, parser.OpMaterializeTTL,
	parser.OpModifyOrderBy, parser.OpModifySampleBy, parser.OpRemoveSampleBy, parser.OpModifySetting, parser.OpResetSetting,
	parser.OpModifyComment, parser.OpModifyQuery, parser.OpModifyRefresh, parser.OpModifySQLSecurity, parser.OpDropPartition,
	parser.OpDetachPartition, parser.OpAttachPartition, parser.OpReplacePartition, parser.OpMovePartition, parser.OpApplyDeletedMask,
	parser.OpApplyPatches, parser.OpRewriteParts, parser.OpOptimize,
}

var (
	inertEngines = strings.Fields(`MergeTree ReplacingMergeTree SummingMergeTree AggregatingMergeTree CollapsingMergeTree
		VersionedCollapsingMergeTree CoalescingMergeTree Memory Null Log TinyLog StripeLog Set Join Atomic`)
	inertLayouts = strings.Fields(`flat hashed sparse_hashed hashed_array range_hashed cache direct ip_trie regexp_tree polygon polygon_simple
		polygon_index_each polygon_index_cell complex_key_hashed complex_key_sparse_hashed complex_key_hashed_array complex_key_range_hashed
		complex_key_cache complex_key_direct`)
	inertTableFunctions = strings.Fields("numbers numbers_mt zeros zeros_mt generate_series generateseries view")
	inertSystemTables   = strings.Fields("one numbers numbers_mt zeros zeros_mt")
)

// admit says why a statement cannot be rehearsed for what it is, or returns nil.
func admit(st *parser.Statement) error {
	switch {
	case st.Kind == parser.Unparsed, st.Fault != nil:
		return errors.New("it could not be parsed")
	case !slices.Contains(inertKinds, st.Kind), st.Kind == parser.Attach && st.Definition != nil, st.Temporary, st.Outfile,
		st.Kind == parser.Select && st.Format != "":
		return errors.New("statements of its kind are never rehearsed")
	case st.Rows != nil && (st.Rows.Format != "values" || !st.Rows.Inline || st.Query != nil):
		return errors.New("its rows are not written as VALUES")
	case st.Kind == parser.Insert && st.Target.Table == "":
		return errors.New("it writes to a table function")
	}
	for _, cmd := range st.Commands {
		fromElsewhere := (cmd.Op == parser.OpMovePartition || cmd.Op == parser.OpReplacePartition) && cmd.Table.Table == ""
		if !slices.Contains(inertCommands, cmd.Op) || fromElsewhere || cmd.Partition != nil && cmd.Partition.Part {
			return errors.New("it works on stored parts, disks or other servers")
		}
	}
	return nil
}

// guard looks at the words that are about to be sent, after all stand-ins are in place.
type guard struct {
	*offer
	// functions holds the SQL functions that have passed the guard and were made.
	functions map[string]bool
}

func (g guard) check(st *parser.Statement, w words) error {
	// A function may be passed by its bare name, as in arrayMap(f, list). Elsewhere that name is a column's.
	passesFunctions, bare := st.Kind == parser.CreateFunction, ""
	for i, each := range w {
		name := w.name(i)
		lower := strings.ToLower(name)
		var err error
		switch {
		case !each.plain() || each.depth < 0:
			err = fmt.Errorf("it holds %q, which may be read in more than one way", each.value)
		case name == "":
		case w.is(i+1, "(") && !opensList(st, w, i):
			err = g.checkCall(w, i)
			passesFunctions = passesFunctions || g.functions[name] || hasPrefix(lower, "array", "map") && w.name(i+2) != "" && w.is(i+3, ",")
		case g.outside[lower]:
			bare = name
		}
		if err == nil {
			err = g.checkWord(st, w, i)
		}
		if err != nil {
			return err
		}
		passesFunctions = passesFunctions || w.is(i, "APPLY")
	}
	if passesFunctions && bare != "" {
		return fmt.Errorf("%s may stand for a function that is not known to be inert", bare)
	}
	return nil
}

// opensList reports whether the brackets after the word at i hold the target's columns, or an INSERT's first row.
func opensList(st *parser.Statement, w words, i int) bool {
	if st.Kind == parser.Insert && w.is(i, "VALUES") && w[i].depth == 0 {
		return !slices.ContainsFunc(w[:i], func(each word) bool {
			return each.depth == 0 && words{each}.isAny(0, "SELECT", "FROM", "WITH", "FUNCTION")
		})
	}
	const headWords = 12
	for at := range min(i, headWords) {
		if !w.isAny(at, "CREATE", "OR", "REPLACE", "TABLE", "MATERIALIZED", "VIEW", "DICTIONARY", "IF", "NOT", "EXISTS", "INSERT", "INTO", ".") && !w.is(at+1, ".") {
			return false
		}
	}
	return i < headWords && w.name(i) == st.Target.Table
}

func (g guard) checkCall(w words, i int) error {
	name := w.name(i)
	lower, args := strings.ToLower(name), w.arguments(i+1)
	literal := len(args) > 0 && len(args[0]) == 1 && args[0].has(0, parser.TokenString)
	switch {
	case lower == "null" && len(args) == 0:
		// The engine and the dictionary source. The table function of that name takes a structure.
	case lower == "format" && literal && strings.Contains(args[0][0].value, "{"):
		// The table function of that name takes the name of a format first.
	case g.tableFunctions[lower] && !slices.Contains(inertTableFunctions, lower):
		return fmt.Errorf("the table function %s is not known to be inert", name)
	case g.outside[lower]:
		return fmt.Errorf("the function %s is not known to be inert", name)
	case hasPrefix(lower, "dictget", "dicthas", "dictisin", "joinget") && len(args) > 0 && !literal && !isName(args[0]):
		return fmt.Errorf("%s computes the name of its table", name)
	}
	return nil
}

func isName(w words) bool {
	return w.name(0) != "" && (len(w) == 1 || len(w) == 3 && w.is(1, ".") && w.name(2) != "")
}

func (g guard) checkWord(st *parser.Statement, w words, i int) error {
	name := w.name(i)
	switch {
	case w.is(i, "PARALLEL", "WITH"), w.is(i, "INTO", "OUTFILE"), w.is(i, "FROM", "INFILE"), i < 5 && w.isAny(i, "WINDOW", "LIVE") && w.is(i+1, "VIEW"):
		return errors.New("statements of its kind are never rehearsed")
	case w.is(i, ":") && w.name(i+1) == "Identifier":
		return errors.New("a parameter stands for a name")
	case ownedByServer(name) && w.is(i+1, ".") && !slices.Contains(inertSystemTables, w.name(i+2)):
		return fmt.Errorf("it uses %s.%s", name, w.name(i+2))
	case w.is(i, "ENGINE") && w[i].depth == 0 && st.Definition != nil:
		if w.is(i+1, "=") {
			i++
		}
		if engine := w.name(i + 1); g.engines[engine] && !slices.Contains(inertEngines, engine) || w.is(i+1, "{") {
			return fmt.Errorf("the engine %s is not known to be inert", engine)
		}
	case st.Kind == parser.CreateDictionary && w[i].depth == 0 && w.is(i+1, "("):
		if inner := strings.ToLower(w.name(i + 2)); strings.EqualFold(name, "LAYOUT") && !slices.Contains(inertLayouts, inner) ||
			strings.EqualFold(name, "SOURCE") && !w.is(i+1, "(", "NULL", "(", ")", ")") && !opensList(st, w, i) {
			return fmt.Errorf("the %s %s is not known to be inert", strings.ToLower(name), inner)
		}
	}
	return nil
}

// ownedByServer reports whether a database is not the history's to use.
func ownedByServer(database string) bool {
	return database == "system" || database == schema.TemporaryDatabase || strings.EqualFold(database, "information_schema") || strings.HasPrefix(database, reserved) && database != ownDefault
}
