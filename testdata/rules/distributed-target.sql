CREATE TABLE r ON CLUSTER main (id UInt64, dt DateTime, a UInt32, s String)
ENGINE = ReplicatedMergeTree('/t/{shard}/r', '{replica}') PARTITION BY toYYYYMM(dt) ORDER BY id;
CREATE TABLE r_all ON CLUSTER main AS r ENGINE = Distributed(main, currentDatabase(), r, id);
-- file
ALTER TABLE r_all ON CLUSTER main UPDATE s = '' WHERE id = 2; -- want error "ALTER TABLE r ON CLUSTER main UPDATE s = '' WHERE id = 2;"
ALTER TABLE r_all DELETE WHERE id = 2; -- want error "r ON CLUSTER main DELETE IN PARTITION"
DELETE FROM r_all WHERE id = 2; -- want error "DELETE FROM r ON CLUSTER main WHERE id = 2"
ALTER TABLE r_all MODIFY TTL dt + INTERVAL 1 DAY; -- want error "MATERIALIZE TTL"
ALTER TABLE r_all MODIFY COLUMN s TTL dt + INTERVAL 1 DAY; -- want error "the data is in r"
ALTER TABLE r_all ADD INDEX i s TYPE minmax; -- want error "r ON CLUSTER main ADD INDEX"
CREATE INDEX j ON r_all (s) TYPE minmax; -- want error "CREATE INDEX j ON r "
OPTIMIZE TABLE r_all FINAL; -- want error "each shard"
ALTER TABLE r_all ADD COLUMN b UInt8, DROP COLUMN a, COMMENT COLUMN s 'x';
ALTER TABLE r_all UPDATE id = 1 WHERE id = 2; -- want error "refuses to update a key column too"
-- history
CREATE TABLE r ON CLUSTER main (id UInt64) ENGINE = ReplicatedMergeTree ORDER BY id;
CREATE TABLE r_all ON CLUSTER main AS r ENGINE = Distributed(main, currentDatabase(), r, id);
CREATE TABLE s AS r ENGINE = MergeTree ORDER BY id;
CREATE MATERIALIZED VIEW mv TO s AS SELECT id FROM r;
-- file
TRUNCATE TABLE r_all; -- want error "removes no stored row(.|\n)*TRUNCATE TABLE r ON CLUSTER main;"
TRUNCATE TABLE mv; -- want error "TRUNCATE TABLE s;"
-- history
CREATE TABLE r ON CLUSTER main (id UInt64) ENGINE = ReplicatedMergeTree ORDER BY id;
CREATE TABLE r_all ON CLUSTER main AS r ENGINE = Distributed(main, currentDatabase(), r, id);
-- file
TRUNCATE TABLE r_all ON CLUSTER main;
TRUNCATE TABLE r ON CLUSTER main;

-- history
CREATE TABLE db.ev ON CLUSTER main (app String) ENGINE = ReplicatedMergeTree('/{shard}/ev', '{replica}') ORDER BY app;
CREATE TABLE db.apps ON CLUSTER main (app String) ENGINE = ReplicatedMergeTree('/{shard}/apps', '{replica}') ORDER BY app;
CREATE TABLE db.unkeyed ON CLUSTER main AS db.apps ENGINE = Distributed(main, db, apps);
CREATE TABLE db.keyed ON CLUSTER main AS db.apps ENGINE = Distributed(main, db, apps, rand());
CREATE MATERIALIZED VIEW db.a ON CLUSTER main TO db.unkeyed AS SELECT app FROM db.ev; -- want warning "db.unkeyed has no sharding key"
CREATE MATERIALIZED VIEW db.b ON CLUSTER main TO db.keyed AS SELECT app FROM db.ev;
