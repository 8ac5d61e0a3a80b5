CREATE TABLE first ON CLUSTER main (a UInt8) ENGINE = MergeTree ORDER BY a;
CREATE TABLE r ON CLUSTER main (id UInt64, dt DateTime, a UInt32, s String)
ENGINE = ReplicatedMergeTree('/t/{shard}/r', '{replica}') PARTITION BY toYYYYMM(dt) ORDER BY id;
CREATE TABLE a ON CLUSTER main (a UInt8, v UInt8) ENGINE = ReplacingMergeTree(v) ORDER BY a; -- want warning "'\{replica\}', v\)"
CREATE TABLE b (a UInt8) ENGINE = MergeTree ORDER BY a;
CREATE TABLE c ON CLUSTER main (a UInt8) ENGINE = Memory;
CREATE TABLE d ON CLUSTER main (a UInt8) ENGINE = {{.Replicated}}MergeTree ORDER BY a;
