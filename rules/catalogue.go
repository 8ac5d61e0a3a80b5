package rules

import "slices"

var catalogue = slices.Concat(offlineRules, liveRules)

var offlineRules = []*Rule{
	unparsed,
	unusedIgnore,
}

// eventsTable is the table of most examples.
const eventsTable = `CREATE TABLE events (id UInt64, dt DateTime, user_id UInt64, status String, hits UInt32)
ENGINE = MergeTree PARTITION BY toYYYYMM(dt) ORDER BY (user_id, id);`
