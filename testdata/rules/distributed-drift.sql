CREATE TABLE r ON CLUSTER main (id UInt64, dt DateTime, a UInt32, s String)
ENGINE = ReplicatedMergeTree('/t/{shard}/r', '{replica}') PARTITION BY toYYYYMM(dt) ORDER BY id;
CREATE TABLE r_all ON CLUSTER main AS r ENGINE = Distributed(main, currentDatabase(), r, id);
-- file
ALTER TABLE r ADD COLUMN b UInt8; -- want warning "ALTER TABLE r_all ADD COLUMN b UInt8"
ALTER TABLE r_all MODIFY COLUMN s Nullable(String); -- want warning "not in r"
ALTER TABLE r_all ADD COLUMN c UInt8; -- want warning "before r has it"
ALTER TABLE r ADD COLUMN c UInt8;
ALTER TABLE r DROP COLUMN a; -- want warning "while r_all still has it"
ALTER TABLE r_all DROP COLUMN a;
ALTER TABLE r ADD COLUMN d UInt8;
-- file
ALTER TABLE r_all ADD COLUMN d UInt8;
-- history
CREATE TABLE r ON CLUSTER main (id UInt64, dt DateTime, a UInt32, s String)
ENGINE = ReplicatedMergeTree('/t/{shard}/r', '{replica}') PARTITION BY toYYYYMM(dt) ORDER BY id;
CREATE TABLE r_all ON CLUSTER main AS r ENGINE = Distributed(main, currentDatabase(), r, id);
-- file
ALTER TABLE r ADD COLUMN b UInt8, DROP COLUMN a;
CREATE OR REPLACE TABLE r_all AS r ENGINE = Distributed(main, currentDatabase(), r, id);
-- history
CREATE TABLE r (id UInt64) ENGINE = MergeTree ORDER BY id;
CREATE TABLE r_all AS r ENGINE = Distributed(main, currentDatabase(), r, id);
-- file
ALTER TABLE r ADD COLUMN b UInt8, ADD COLUMN c UInt8; -- want warning "r_all ADD COLUMN b UInt8, ADD COLUMN c UInt8;"
