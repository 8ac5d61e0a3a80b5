CREATE TABLE r ON CLUSTER main (id UInt64, dt DateTime, a UInt32, s String)
ENGINE = ReplicatedMergeTree('/t/{shard}/r', '{replica}') PARTITION BY toYYYYMM(dt) ORDER BY id;
CREATE TABLE t (id UInt64, dt DateTime, a UInt32, s String) ENGINE = MergeTree PARTITION BY toYYYYMM(dt) ORDER BY (id, a);
-- file
ALTER TABLE r ON CLUSTER main ADD COLUMN b UInt8;
ALTER TABLE r ON CLUSTER main ADD INDEX i b TYPE minmax; -- want note "ADD COLUMN b UInt8 SETTINGS alter_sync = 2"
-- file
ALTER TABLE r ON CLUSTER main ADD COLUMN c UInt8 SETTINGS alter_sync = 2; -- want note "(?s)code 517.*--setting alter_sync=2"
ALTER TABLE r ON CLUSTER main ADD COLUMN d UInt8;
ALTER TABLE r ON CLUSTER main COMMENT COLUMN d 'x';
ALTER TABLE t ADD COLUMN b UInt8;
ALTER TABLE t ADD COLUMN c UInt8;
-- history waits
CREATE TABLE r ON CLUSTER main (id UInt64, dt DateTime, a UInt32, s String)
ENGINE = ReplicatedMergeTree('/t/{shard}/r', '{replica}') PARTITION BY toYYYYMM(dt) ORDER BY id;
-- file
ALTER TABLE r ON CLUSTER main ADD COLUMN b UInt8;
ALTER TABLE r ON CLUSTER main ADD COLUMN c UInt8;
-- history
CREATE TABLE r (id UInt64) ENGINE = ReplicatedMergeTree('/t/r', '{replica}') ORDER BY id;
-- file
ALTER TABLE r ADD COLUMN b UInt8;
-- file
ALTER TABLE r ADD COLUMN c UInt8;
ALTER TABLE r ADD COLUMN d UInt8; -- want note "code 517"
