CREATE TABLE r ON CLUSTER main (id UInt64, dt DateTime, a UInt32, s String)
ENGINE = ReplicatedMergeTree('/t/{shard}/r', '{replica}') PARTITION BY toYYYYMM(dt) ORDER BY id;
-- file
ALTER TABLE r ON CLUSTER main UPDATE s = '' WHERE id = 1 SETTINGS mutations_sync = 2; -- want warning "SETTINGS mutations_sync = 0;"
DELETE FROM r ON CLUSTER main WHERE id = 1; -- want warning "lightweight_deletes_sync = 0"
ALTER TABLE r ON CLUSTER main DELETE WHERE s = '' SETTINGS mutations_sync = 1; -- want warning "mutations_sync = 0"
ALTER TABLE r UPDATE s = '' WHERE id = 1 SETTINGS mutations_sync = 2;
DELETE FROM r ON CLUSTER main WHERE id = 1 SETTINGS lightweight_deletes_sync = 0;
ALTER TABLE r ON CLUSTER main ADD COLUMN b UInt8;
ALTER TABLE r ON CLUSTER main DROP COLUMN a; -- want warning "behind the mutation of line"
ALTER TABLE r ON CLUSTER main DROP COLUMN b;
ALTER TABLE r ON CLUSTER main MODIFY COLUMN s Nullable(String) SETTINGS alter_sync = 0;
ALTER TABLE r ON CLUSTER main ADD COLUMN c UInt8; -- want warning "behind the mutation of line"
-- file
ALTER TABLE r ON CLUSTER main DROP COLUMN c;
-- history waits
CREATE TABLE r ON CLUSTER main (id UInt64, dt DateTime, a UInt32, s String)
ENGINE = ReplicatedMergeTree('/t/{shard}/r', '{replica}') PARTITION BY toYYYYMM(dt) ORDER BY id;
-- file
ALTER TABLE r ON CLUSTER main UPDATE s = '' WHERE id = 1;
ALTER TABLE r ON CLUSTER main DROP COLUMN a;
-- history one-run
CREATE TABLE r ON CLUSTER main (id UInt64, dt DateTime, a UInt32, s String)
ENGINE = ReplicatedMergeTree('/t/{shard}/r', '{replica}') PARTITION BY toYYYYMM(dt) ORDER BY id;
-- file
ALTER TABLE r ON CLUSTER main UPDATE s = '' WHERE id = 1;
-- file
ALTER TABLE r ON CLUSTER main DROP COLUMN a; -- want warning "behind the mutation of 2.sql"
-- history
CREATE TABLE r ON CLUSTER main (id UInt64, s String, INDEX i s TYPE minmax) ENGINE = ReplicatedMergeTree('/t/{shard}/r', '{replica}') PARTITION BY id % 4 ORDER BY id;
-- file
ALTER TABLE r ON CLUSTER main MATERIALIZE INDEX i SETTINGS mutations_sync = 2;
ALTER TABLE r ON CLUSTER main MATERIALIZE INDEX i IN PARTITION 1 SETTINGS mutations_sync = 2; -- want warning "waits for its mutation"
-- ddlgate:ignore materialize-all every part needs it
ALTER TABLE r ON CLUSTER main MATERIALIZE INDEX i SETTINGS mutations_sync = 2; -- want warning "waits for its mutation"
