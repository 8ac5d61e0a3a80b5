CREATE TABLE t ON CLUSTER main (id UInt64, c UInt32) ENGINE = ReplicatedMergeTree ORDER BY id;
CREATE TABLE plain ON CLUSTER main (id UInt64, c UInt32) ENGINE = MergeTree ORDER BY id;
CREATE MATERIALIZED VIEW nothing_yet ON CLUSTER main ENGINE = ReplicatedMergeTree ORDER BY id POPULATE AS SELECT id FROM t;
CREATE DATABASE r ENGINE = Replicated('/r', '{shard}', '{replica}');
CREATE TABLE r.t (id UInt64, c UInt32) ENGINE = ReplicatedMergeTree ORDER BY id;
-- file
UPDATE t ON CLUSTER main SET c = c + 1 WHERE id = 1; -- want error "every replica(.|\n)*ALTER TABLE t ON CLUSTER main UPDATE c = c \+ 1 WHERE id = 1;"
UPDATE unknown ON CLUSTER main SET c = c + 1 WHERE id = 1; -- want warning "if the table is replicated"
UPDATE r.t SET c = c + 1 WHERE id = 1; -- want warning "several shards"
DELETE FROM r.t WHERE id = 1 AND rand() % 2; -- want warning "several shards"
UPDATE t ON CLUSTER main SET c = 1 WHERE id = 1;
ALTER TABLE t ON CLUSTER main UPDATE c = c * 2 WHERE id = 1, ADD COLUMN a UInt8; -- want error "runs all of this again"
ALTER TABLE t ON CLUSTER main UPDATE c = 2 WHERE id = 1, ADD COLUMN b UInt8;
ALTER TABLE plain ON CLUSTER main UPDATE c = c * 2 WHERE id = 1, ADD COLUMN b UInt8;
UPDATE t SET c = c + 1 WHERE id = 1;
UPDATE plain ON CLUSTER main SET c = c + 1 WHERE id = 1;
ALTER TABLE t ON CLUSTER main UPDATE c = c + 1 WHERE id = 1;
DELETE FROM t ON CLUSTER main WHERE id = 1 AND rand() % 2;
CREATE TABLE a ON CLUSTER main ENGINE = ReplicatedMergeTree ORDER BY id AS SELECT 1 AS id; -- want error "more than once(.|\n)*EMPTY AS"
CREATE MATERIALIZED VIEW v ON CLUSTER main ENGINE = ReplicatedMergeTree ORDER BY id POPULATE AS SELECT id FROM t; -- want error "BY id AS SELECT"
CREATE TABLE b ON CLUSTER main ENGINE = ReplicatedMergeTree ORDER BY id EMPTY AS SELECT 1 AS id;
CREATE TABLE c ON CLUSTER main ENGINE = MergeTree ORDER BY id AS SELECT 1 AS id;
CREATE TABLE d ENGINE = ReplicatedMergeTree ORDER BY id AS SELECT 1 AS id;
-- history
CREATE TABLE t ON CLUSTER main (id UInt64, c UInt32) ENGINE = Null;
CREATE MATERIALIZED VIEW v ON CLUSTER main ENGINE = ReplicatedMergeTree ORDER BY id AS SELECT id, c FROM t;
-- file
ALTER TABLE v ON CLUSTER main UPDATE c = c * 10 WHERE 1; -- want error "is a view(.|\n)*inner table"
ALTER TABLE v ON CLUSTER main UPDATE c = 10 WHERE 1;
ALTER TABLE v UPDATE c = c * 10 WHERE 1;
ALTER TABLE v ON CLUSTER main DROP PARTITION tuple();

-- history
CREATE TABLE db.ev ON CLUSTER main (app String) ENGINE = ReplicatedMergeTree('/{shard}/ev', '{replica}') ORDER BY app;
CREATE TABLE db.ev_all ON CLUSTER main AS db.ev ENGINE = Distributed(main, db, ev, rand());
CREATE TABLE db.top ON CLUSTER main (app String, c UInt64) ENGINE = ReplicatedMergeTree('/{shard}/top', '{replica}') ORDER BY app;
CREATE MATERIALIZED VIEW db.a ON CLUSTER main REFRESH EVERY 1 DAY APPEND TO db.top AS SELECT app, count() AS c FROM db.ev_all GROUP BY app; -- want warning "on a single host"
CREATE MATERIALIZED VIEW db.b ON CLUSTER main REFRESH EVERY 1 DAY APPEND TO db.top AS SELECT app, count() AS c FROM db.ev GROUP BY app; -- want warning "one replica of each shard"
