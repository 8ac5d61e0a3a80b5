CREATE DATABASE auto ON CLUSTER main ENGINE = Replicated('/auto', '{shard}', '{replica}');
CREATE TABLE auto.x ON CLUSTER main (a UInt8) ENGINE = Memory;
CREATE TABLE r ON CLUSTER main (id UInt64, dt DateTime, a UInt32, s String)
ENGINE = ReplicatedMergeTree('/t/{shard}/r', '{replica}') PARTITION BY toYYYYMM(dt) ORDER BY id;
CREATE TABLE t (id UInt64, dt DateTime, a UInt32, s String) ENGINE = MergeTree PARTITION BY toYYYYMM(dt) ORDER BY (id, a);
-- file
ALTER TABLE r ADD COLUMN b UInt8; -- want warning "ALTER TABLE r ON CLUSTER 'main' ADD COLUMN b UInt8;"
ALTER TABLE t ON CLUSTER main ADD COLUMN b UInt8; -- want warning "ALTER TABLE t ADD COLUMN b UInt8;"
ALTER TABLE r ON CLUSTER main ADD COLUMN c UInt8;
ALTER TABLE r ATTACH PARTITION 202601;
OPTIMIZE TABLE r PARTITION 202601;
ALTER TABLE auto.x ADD COLUMN b UInt8;
ALTER TABLE unknown ADD COLUMN b UInt8;
DROP TABLE IF EXISTS t ON CLUSTER main;
RENAME TABLE r TO s; -- want warning "RENAME TABLE r TO s ON CLUSTER 'main';"
-- history require
CREATE TABLE a (x UInt8) ENGINE = Memory; -- want warning "requires"
CREATE TABLE b ON CLUSTER main (x UInt8) ENGINE = Memory;
INSERT INTO b VALUES (1);
-- history forbid
CREATE TABLE a (x UInt8) ENGINE = Memory;
CREATE TABLE b ON CLUSTER main (x UInt8) ENGINE = Memory; -- want warning "forbids"
-- history
CREATE TABLE a ${ON_CLUSTER} (x UInt8) ENGINE = Memory;
CREATE TABLE b ON CLUSTER main (x UInt8) ENGINE = Memory ${EXTRA};
ALTER TABLE a ADD COLUMN y UInt8; -- want warning "ALTER TABLE a ..ON_CLUSTER. ADD"
ALTER TABLE b ADD COLUMN y UInt8; -- want warning "ON CLUSTER 'main'"
-- history
CREATE TABLE r (id UInt64) ENGINE = ReplicatedMergeTree('/t/{shard}/r', '{replica}') ORDER BY id;
ALTER TABLE r ON CLUSTER main ADD COLUMN b UInt8;
{{if .Cluster}}
CREATE TABLE a ON CLUSTER main (x UInt8) ENGINE = Memory;
{{else}}
CREATE TABLE a (x UInt8) ENGINE = Memory;
{{end}}
-- history
CREATE TABLE raw ON CLUSTER main (n UInt64) ENGINE = ReplicatedMergeTree ORDER BY n;
CREATE TABLE kept ON CLUSTER main AS raw;
CREATE TABLE topic ON CLUSTER main (n UInt64) ENGINE = Kafka('broker:9092', 'raw', 'group', 'JSONEachRow');
-- file
CREATE MATERIALIZED VIEW passed TO kept AS SELECT n FROM raw; -- want warning "misses the inserts on the other hosts"
CREATE MATERIALIZED VIEW everywhere ON CLUSTER main TO kept AS SELECT n FROM raw;
CREATE MATERIALIZED VIEW consumer TO raw AS SELECT n FROM topic;
CREATE MATERIALIZED VIEW hourly REFRESH EVERY 1 HOUR TO kept AS SELECT n FROM raw;

-- history
CREATE TABLE ev ON CLUSTER main (a UInt8) ENGINE = MergeTree ORDER BY a;
-- file
CREATE MATERIALIZED VIEW v UUID '61f0c404-5cb3-11e7-907b-a6006ad3dba0' ENGINE = Memory AS SELECT a FROM ev; -- want warning "dba0' ON CLUSTER 'main' ENGINE"
