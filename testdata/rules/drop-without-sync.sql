CREATE TABLE r ON CLUSTER main (id UInt64, dt DateTime, a UInt32, s String)
ENGINE = ReplicatedMergeTree('/t/{shard}/r', '{replica}') PARTITION BY toYYYYMM(dt) ORDER BY id;
-- file
DROP TABLE r ON CLUSTER main; -- want warning "DROP TABLE r ON CLUSTER main SYNC;"
-- file
CREATE TABLE r ON CLUSTER main (id UInt64, dt DateTime, a UInt32, s String)
ENGINE = ReplicatedMergeTree('/t/{shard}/r', '{replica}') PARTITION BY toYYYYMM(dt) ORDER BY id;
DROP TABLE r ON CLUSTER main SYNC;
CREATE TABLE r ON CLUSTER main (id UInt64, dt DateTime, a UInt32, s String)
ENGINE = ReplicatedMergeTree('/t/{shard}/r', '{replica}') PARTITION BY toYYYYMM(dt) ORDER BY id;
DROP TABLE r ON CLUSTER main;
CREATE TABLE r (a UInt8) ENGINE = ReplicatedMergeTree ORDER BY a;
DROP TABLE r;
CREATE TABLE r (a UInt8) ENGINE = ReplicatedMergeTree ORDER BY a;
