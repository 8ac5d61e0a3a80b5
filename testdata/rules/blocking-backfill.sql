CREATE TABLE t (id UInt64, dt DateTime, a UInt32, s String) ENGINE = MergeTree PARTITION BY toYYYYMM(dt) ORDER BY (id, a);
-- file
CREATE TABLE a ENGINE = MergeTree ORDER BY id AS SELECT * FROM t; -- want warning "EMPTY AS SELECT"
CREATE TABLE b ON CLUSTER main ENGINE = Memory AS SELECT * FROM t; -- want error "holds the DDL queue"
CREATE MATERIALIZED VIEW c ENGINE = Memory POPULATE AS SELECT id FROM t; -- want warning "Memory AS SELECT"
CREATE TABLE d ENGINE = Memory AS SELECT * FROM merge('^t'); -- want warning "merge\(\)"
CREATE TABLE e ENGINE = Memory AS SELECT number FROM numbers(10);
CREATE TABLE f ENGINE = Memory EMPTY AS SELECT * FROM t;
CREATE TABLE g ENGINE = Memory AS SELECT * FROM f;
CREATE TABLE IF NOT EXISTS t ENGINE = Memory AS SELECT * FROM a;
CREATE MATERIALIZED VIEW h TO f AS SELECT * FROM t;
INSERT INTO f SELECT * FROM t;
CREATE OR REPLACE TABLE t ENGINE = Memory AS SELECT * FROM t; -- want warning "(?s)CREATE TABLE t_new .*INSERT INTO t_new .*EXCHANGE TABLES t AND t_new"

-- history
CREATE TABLE db.ev ON CLUSTER main (id UInt64) ENGINE = ReplicatedMergeTree('/t/{shard}/ev', '{replica}') ORDER BY id;
-- file
CREATE TABLE db.a ON CLUSTER main ENGINE = ReplicatedMergeTree('/t/{shard}/a', '{replica}') ORDER BY id AS SELECT id FROM db.ev; -- want error "INTO FUNCTION cluster\(main, db.a\) .* FROM cluster\(main, db.ev\)"
CREATE TABLE db.b ON CLUSTER main ENGINE = ReplicatedMergeTree('/t/all/b', '{replica}') ORDER BY id AS SELECT id FROM cluster(main, db.ev); -- want error "INTO db.b SELECT id FROM cluster\(main, db.ev\);"
CREATE TABLE db.c ON CLUSTER main ENGINE = ReplicatedMergeTree('/t/all/c', '{replica}') ORDER BY id AS SELECT id FROM db.ev; -- want error "INTO db.c .*SELECT id FROM cluster\(main, db.ev\);"
CREATE TABLE db.d ON CLUSTER main ENGINE = MergeTree ORDER BY id AS SELECT id FROM db.b; -- want error "INTO FUNCTION clusterAllReplicas\(main, db.d\) .* FROM clusterAllReplicas\(main, db.b\)"
