package rehearse

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"ddlgate/internal/cluster"
	"ddlgate/internal/names"
	"ddlgate/parser"
)

// offer is what the scratch server has. A name that it lacks can do nothing there but be refused.
type offer struct {
	// outside holds, in lower case, its functions that are not known to be inert. tableFunctions holds all of those.
	outside, tableFunctions map[string]bool
	engines                 map[string]bool
	// settings has those of queries and of MergeTree tables.
	settings map[string]setting
}

type setting struct{ kind, value string }

func readOffer(ctx context.Context, client *cluster.Client) (*offer, error) {
	rows, err := client.Query(ctx, `SELECT 'function' AS list, name, toString(origin) AS kind, '' AS value FROM system.functions
UNION ALL SELECT 'table function', name, '', '' FROM system.table_functions
UNION ALL SELECT 'engine', name, '', '' FROM system.table_engines
UNION ALL SELECT 'setting', name, type, value FROM system.settings
UNION ALL SELECT 'setting', name, type, value FROM system.merge_tree_settings`)
	if err != nil {
		return nil, err
	}
	o := &offer{outside: map[string]bool{}, tableFunctions: map[string]bool{}, engines: map[string]bool{}, settings: map[string]setting{}}
	for _, row := range rows {
		switch name, kind := row.String("name"), row.String("kind"); row.String("list") {
		case "function":
			if kind != "System" || !names.Inert(name) {
				o.outside[strings.ToLower(name)] = true
			}
		case "table function":
			o.tableFunctions[strings.ToLower(name)] = true
		case "engine":
			o.engines[name] = true
		default:
			o.settings[name] = setting{kind, row.String("value")}
		}
	}
	if len(o.outside) == 0 || len(o.tableFunctions) == 0 || len(o.engines) == 0 || len(o.settings) == 0 {
		return nil, errors.New("the scratch server does not list its functions, engines and settings")
	}
	return o, nil
}

// pinned are in force for every statement, whatever it asks for.
var pinned = map[string]string{
	// Nothing leaves the server.
	"allow_distributed_ddl": "0", "allow_experimental_parallel_reading_from_replicas": "0", "enable_parallel_replicas": "0",
	// Nothing goes on after its statement.
	"async_insert": "0", "mutations_sync": "1", "alter_sync": "1", "replication_alter_partitions_sync": "1",
	"stop_refreshable_materialized_views_on_startup": "1",
	// A statement that makes up rows cannot fill the machine.
	"max_execution_time": "20", "max_rows_to_read": "10000000", "max_bytes_to_read": "500000000", "max_memory_usage": "2000000000", "max_threads": "2",
	"read_overflow_mode": "throw", "timeout_overflow_mode": "throw",
	// Every partition of a copy is empty.
	"allow_replace_partition_from_empty_source": "1",
	// The rest only spares the disk, or keeps an answer whole.
	"fsync_metadata": "0", "log_queries": "0", "implicit_select": "0", "readonly": "0", "allow_ddl": "1",
}

// plainKinds are the types of setting that hold a number or a switch, and so can name no file, address or expression.
var plainKinds = strings.Fields("Bool BoolAuto UInt32 UInt64 UInt64Auto NonZeroUInt32 NonZeroUInt64 Int32 Int64 Float Double Seconds Milliseconds MaxThreads")

// inertChoices are the other settings that may keep their value.
var inertChoices = strings.Fields(`compatibility session_timezone date_time_input_format date_time_overflow_behavior cast_string_to_date_time_mode
	join_algorithm join_default_strictness union_default_mode intersect_default_mode except_default_mode distributed_ddl_output_mode
	lightweight_delete_mode alter_update_mode update_parallel_mode lightweight_mutation_projection_mode deduplicate_merge_projection_mode
	alter_column_secondary_index_mode clean_deleted_rows marks_compression_codec primary_key_compression_codec auto_statistics_types
	serialization_info_version string_serialization_version object_serialization_version dynamic_serialization_version
	map_serialization_version merge_selector_algorithm`)

// valueFor returns the literal that must stand in for a setting's value, or "" if the statement's own may stay.
func (o *offer) valueFor(name string) string {
	known, has := o.settings[name]
	switch {
	case name == "disk", name == "storage_policy", name == "profile":
		return "'default'"
	case !has:
		return ""
	case pinned[name] != "":
		return parser.QuoteString(pinned[name])
	case slices.Contains(plainKinds, known.kind), slices.Contains(inertChoices, name):
		return ""
	}
	return parser.QuoteString(known.value)
}

// set words a SET of those of the values that the server knows.
func (o *offer) set(layers ...map[string]string) string {
	values := map[string]string{}
	for _, layer := range layers {
		maps.Copy(values, layer)
	}
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if _, has := o.settings[name]; has {
			pairs = append(pairs, name+" = "+parser.QuoteString(values[name]))
		}
	}
	return "SET " + strings.Join(pairs, ", ")
}

func hasPrefix(name string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// permits reports whether a query setting lifts a refusal of some kind of definition.
func permits(name string) bool {
	return hasPrefix(name, "allow_suspicious_", "allow_deprecated_", "allow_nondeterministic_mutations", "allow_materialized_view_with_bad_select",
		"allow_experimental_codecs", "allow_not_comparable_", "allow_create_index_without_type", "allow_minmax_index_for_json") ||
		hasPrefix(name, "allow_experimental_", "enable_") && (strings.HasSuffix(name, "_type") || strings.HasSuffix(name, "_index"))
}

// lenience returns the settings under which a copy is made: what the target holds, it has accepted at some time.
func (o *offer) lenience(server *cluster.Server) map[string]string {
	values := map[string]string{}
	for name, s := range o.settings {
		if _, ofQuery := server.Setting(name); ofQuery && s.kind == "Bool" && permits(name) {
			values[name] = "1"
		}
	}
	return values
}

// verdictSettings decide, with those that permit, whether a statement is accepted.
var verdictSettings = strings.Fields(`compatibility flatten_nested data_type_default_nullable allow_experimental_analyzer enable_analyzer
	join_use_nulls prefer_column_name_to_alias max_partitions_per_insert_block max_query_size max_ast_elements max_ast_depth
	max_expanded_ast_elements max_parser_depth check_table_dependencies check_referential_table_dependencies allow_non_metadata_alters
	insert_null_as_default cast_keep_nullable union_default_mode lightweight_delete_mode alter_update_mode enable_lightweight_update
	date_time_input_format cast_string_to_date_time_mode materialized_views_ignore_errors`)

// profileOf returns the target's values of those settings, where the scratch server has others.
func (o *offer) profileOf(scratch, live *cluster.Server) map[string]string {
	values := map[string]string{}
	for name := range o.settings {
		own, ofQuery := scratch.Setting(name)
		if theirs, known := live.Setting(name); ofQuery && known && theirs != own && (permits(name) || slices.Contains(verdictSettings, name)) {
			values[name] = theirs
		}
	}
	return values
}
