CREATE TABLE t (id UInt64, dt DateTime, a UInt32, s String) ENGINE = MergeTree PARTITION BY toYYYYMM(dt) ORDER BY (id, a);
-- file
ALTER TABLE t DELETE WHERE id IN (SELECT id FROM other); -- want warning "run later"
DELETE FROM t WHERE id IN other; -- want warning "SELECT \* FROM other"
ALTER TABLE t UPDATE s = dictGet('d', 's', id) WHERE id = 1; -- want warning "dictGet\(\)"
ALTER TABLE t UPDATE s = '' WHERE dt < now(); -- want warning "SELECT now\(\)"
ALTER TABLE t UPDATE s = '' WHERE dt < now() SETTINGS mutations_execute_nondeterministic_on_initiator = 1;
ALTER TABLE t UPDATE s = 'now()' WHERE id IN (1, 2) AND a IN (id);

-- history
CREATE TABLE parents ON CLUSTER main (id UInt64) ENGINE = ReplicatedMergeTree('/t/{shard}/parents', '{replica}') ORDER BY id;
CREATE TABLE children ON CLUSTER main (parent UInt64) ENGINE = ReplicatedMergeTree('/t/{shard}/children', '{replica}') ORDER BY parent;
-- file
DELETE FROM children ON CLUSTER main WHERE parent NOT IN (SELECT id FROM parents); -- want warning "only one shard's rows of parents"
DELETE FROM children ON CLUSTER main WHERE parent IN parents; -- want warning "only one shard's rows of parents"
