CREATE TABLE k (name String, e Enum8('a' = 1), v UInt32, src UInt8, m UInt8 MATERIALIZED src)
ENGINE = ReplacingMergeTree(v) ORDER BY (name, e, m);
CREATE TABLE t (id UInt64, dt DateTime, a UInt32, s String) ENGINE = MergeTree PARTITION BY toYYYYMM(dt) ORDER BY (id, a);
-- file
ALTER TABLE t UPDATE a = a + 1 WHERE id = 1; -- want error "update a, which is in the primary key"
ALTER TABLE t MODIFY COLUMN id UInt32; -- want error "convert id"
ALTER TABLE t CLEAR COLUMN dt; -- want error "partition key"
ALTER TABLE t MODIFY ORDER BY (id, a, s); -- want error "s is not added by the same ALTER"
ALTER TABLE t ADD COLUMN b UInt8 DEFAULT 1, MODIFY ORDER BY (id, a, b); -- want error "b has a default"
ALTER TABLE t ADD COLUMN c UInt8, MODIFY ORDER BY (id, a, b, c);
ALTER TABLE t MODIFY ORDER BY (id, a);
ALTER TABLE t DROP COLUMN c;
ALTER TABLE t RENAME COLUMN a TO z; -- want error "rename a"
ALTER TABLE k MODIFY COLUMN name LowCardinality(String), MODIFY COLUMN e Enum8('a' = 1, 'b' = 2), MODIFY COLUMN v UInt64;
ALTER TABLE k UPDATE src = 1 WHERE name = ''; -- want error "the source of m"
ALTER TABLE k DROP COLUMN v; -- want error "version column"
ALTER TABLE unknown DROP COLUMN id;
ALTER TABLE t MODIFY ORDER BY (id); -- want error "must start with the primary key"
ALTER TABLE t MODIFY COLUMN a TTL dt + INTERVAL 1 DAY; -- want error "give a TTL to a"
-- file
CREATE TABLE replays (id UInt64, ended DateTime, s String) ENGINE = ReplacingMergeTree(ended) ORDER BY id;
-- file
ALTER TABLE replays UPDATE ended = 0 WHERE id = 1; -- want error "(?s)INSERT INTO replays_new .* SELECT id, if\(id = 1, CAST\(0, 'DateTime'\), ended\), s FROM replays FINAL"
ALTER TABLE replays RENAME COLUMN id TO replay; -- want error "(?s)equal in the new key.*\(replay, ended, s\) SELECT id, ended, s"

-- history
CREATE TABLE t (id UInt64, n UInt8) ENGINE = MergeTree ORDER BY id;
CREATE TABLE t_new AS t;
-- file
ALTER TABLE t MODIFY ORDER BY n; -- want error "create t_new2 with"
