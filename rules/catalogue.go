package rules

import "slices"

var catalogue = slices.Concat(offlineRules, folderRules, liveRules)

// offlineRules run in this order. Those that refuse a statement come before those that offer it back amended.
var offlineRules = []*Rule{
	serverRefuses,
	deleteMutation,
	ttlMaterialize,
	unboundedMutation,
	preferDropPartition,
	ttlDropParts,
	columnRewrite,
	materializeAll,
	optimizeFinal,
	blockingBackfill,
	duplicateBackfill,
	unboundedBackfill,
	repeatsOnReplicas,
	holdsQueue,
	consecutiveAlters,
	staleTTL,
	ttlOverflow,
	ttlZero,
	ttlShortened,
	ttlReplaced,
	dataLoss,
	copiesRemain,
	refreshedTable,
	revivesRows,
	positionalInsert,
	shardedCopy,
	lossyCopy,
	mergedAway,
	shadowedColumn,
	copyAndSwap,
	emptyClone,
	viewGap,
	unstableDefault,
	recomputedColumn,
	createIgnored,
	lossyConversion,
	keyColumnChange,
	breaksView,
	distributedTarget,
	distributedDrift,
	onCluster,
	unreplicatedEngine,
	sharedKeeperPath,
	dropWithoutSync,
	mutationRace,
	mutationSubquery,
	projectionDelete,
	notIdempotent,
	unparsed,
	unusedIgnore,
}

// folderRules look at a folder as a whole.
var folderRules = []*Rule{migrationHistory, unreadFile}

// eventsTable is the table of most examples.
const eventsTable = `CREATE TABLE events (id UInt64, dt DateTime, user_id UInt64, status String, hits UInt32)
ENGINE = MergeTree PARTITION BY toYYYYMM(dt) ORDER BY (user_id, id);`

// clusteredTable is the table of the examples that need a cluster.
const clusteredTable = `CREATE TABLE shop.events ON CLUSTER main (id UInt64, dt DateTime, status String)
ENGINE = ReplicatedMergeTree('/tables/{shard}/shop/events', '{replica}') PARTITION BY toYYYYMM(dt) ORDER BY id;`

const distributedPair = clusteredTable + `
CREATE TABLE shop.events_all ON CLUSTER main AS shop.events ENGINE = Distributed(main, shop, events, id);`
