package names

// The settings, of queries and of tables, that decide whether a server refuses a statement.
const (
	NullableKey       = "allow_nullable_key"
	FloatPartitionKey = "allow_floating_point_partition_key"
	Dimensions        = "allow_dimensions_outside_sorting_key"
	SummedKey         = "allow_summing_columns_in_partition_or_order_key"
	ProjectionMode    = "deduplicate_merge_projection_mode"
	BlockNumber       = "enable_block_number_column"
	BlockOffset       = "enable_block_offset_column"
	LowCardinality    = "allow_suspicious_low_cardinality_types"
	OddCodecs         = "allow_suspicious_codecs"
	NullableTuple     = "enable_nullable_tuple_type"
	BadSelect         = "allow_materialized_view_with_bad_select"
	EmptyReplace      = "allow_replace_partition_from_empty_source"
	EmptyKey          = "create_table_empty_primary_key_by_default"
	EngineArguments   = "database_replicated_allow_replicated_engine_arguments"
	HeavyCreate       = "database_replicated_allow_heavy_create"
	DetachPermanently = "database_replicated_always_detach_permanently"
	CheckDependencies = "check_table_dependencies"
	MaxPartitions     = "max_partitions_per_insert_block"
	ThrowOnPartitions = "throw_on_max_partitions_per_insert_block"
	DefaultNullable   = "data_type_default_nullable"
	FlattenNested     = "flatten_nested"
	UntypedIndex      = "allow_create_index_without_type"
	Unrepeatable      = "allow_nondeterministic_mutations"
	FoldSubqueries    = "mutations_execute_subqueries_on_initiator"
	FoldFunctions     = "mutations_execute_nondeterministic_on_initiator"
)

// RecalculateOnly is the table setting under which MATERIALIZE TTL renews the parts' expiry times, and deletes nothing.
const RecalculateOnly = "materialize_ttl_recalculate_only"

// Deciding lists them all.
var Deciding = []string{
	NullableKey, FloatPartitionKey, Dimensions, SummedKey, ProjectionMode, BlockNumber, BlockOffset, LowCardinality, OddCodecs, NullableTuple,
	BadSelect, EmptyReplace, EmptyKey, EngineArguments, HeavyCreate, DetachPermanently, CheckDependencies, MaxPartitions, ThrowOnPartitions,
	DefaultNullable, FlattenNested, UntypedIndex, Unrepeatable, FoldSubqueries, FoldFunctions,
}
