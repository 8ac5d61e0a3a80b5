CREATE TABLE r ON CLUSTER main (id UInt64, dt DateTime, a UInt32, s String)
ENGINE = ReplicatedMergeTree('/t/{shard}/r', '{replica}') PARTITION BY toYYYYMM(dt) ORDER BY id;
CREATE TABLE r_all ON CLUSTER main AS r ENGINE = Distributed(main, currentDatabase(), r, id);
-- file
ALTER TABLE r ADD COLUMN b UInt8; -- want warning "ALTER TABLE r_all ON CLUSTER .main. ADD COLUMN b UInt8"
ALTER TABLE r_all MODIFY COLUMN s Nullable(String); -- want warning "not in r"
ALTER TABLE r_all ON CLUSTER main ADD COLUMN c UInt8; -- want warning "before r has it"
ALTER TABLE r ON CLUSTER main ADD COLUMN c UInt8;
ALTER TABLE r_all ADD COLUMN at_once UInt8;
ALTER TABLE r ADD COLUMN at_once UInt8;
ALTER TABLE r_all ADD COLUMN late UInt8; -- want warning "before r has it"
OPTIMIZE TABLE r;
ALTER TABLE r ADD COLUMN late UInt8;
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

-- history
CREATE TABLE a (id UInt64) ENGINE = MergeTree ORDER BY id;
CREATE TABLE b AS a;
CREATE TABLE c AS a;
CREATE TABLE d AS a;
CREATE TABLE e AS a;
CREATE TABLE a_all AS a ENGINE = Distributed(main, currentDatabase(), a);
CREATE TABLE b_all AS a ENGINE = Distributed(main, currentDatabase(), b);
CREATE TABLE c_all AS a ENGINE = Distributed(main, currentDatabase(), c);
CREATE TABLE d_all AS a ENGINE = Distributed(main, currentDatabase(), d);
CREATE TABLE e_all AS a ENGINE = Distributed(main, currentDatabase(), e);
-- file
RENAME TABLE a TO a2; -- want warning "a_all still points at a,"
DROP TABLE b; -- want warning "b_all still points at b,"
RENAME TABLE c TO c_old;
CREATE TABLE c AS c_old;
RENAME TABLE d TO d2;
DROP TABLE e;
-- file
CREATE OR REPLACE TABLE d_all AS d2 ENGINE = Distributed(main, currentDatabase(), d2);
DROP TABLE e_all;
-- history
CREATE TABLE r (id UInt64, n UInt32, s String DEFAULT '{}', meta Nested(k String, v String)) ENGINE = MergeTree ORDER BY id;
CREATE TABLE r_all AS r ENGINE = Distributed(main, currentDatabase(), r, id);
-- file
ALTER TABLE r ADD COLUMN y UInt32, ADD COLUMN w UInt8 DEFAULT 1, ADD COLUMN z UInt8 DEFAULT 0;
ALTER TABLE r_all ADD COLUMN y UInt8; -- want warning "cannot pass on every value(.|\n)*r_all MODIFY COLUMN y UInt32;"
ALTER TABLE r_all ADD COLUMN w UInt8; -- want warning "the default 1 in r"
ALTER TABLE r_all ADD COLUMN z UInt16;
ALTER TABLE r MODIFY COLUMN s String DEFAULT '[]'; -- want warning "r_all MODIFY COLUMN s String DEFAULT"
ALTER TABLE r DROP COLUMN meta; -- want warning "r_all DROP COLUMN meta"
-- history
CREATE TABLE r (id UInt64, n UInt32, s String DEFAULT '{}', meta Nested(k String, v String)) ENGINE = MergeTree ORDER BY id;
CREATE TABLE r_all AS r ENGINE = Distributed(main, currentDatabase(), r, id);
-- file
ALTER TABLE r MODIFY COLUMN s REMOVE DEFAULT; -- want warning "not in r_all"
ALTER TABLE r ADD COLUMN n_new UInt64 DEFAULT n;
ALTER TABLE r RENAME COLUMN n TO n_old;
ALTER TABLE r RENAME COLUMN n_new TO n; -- want warning "r_all MODIFY COLUMN n UInt64"
-- history
CREATE TABLE r (id UInt64, n UInt32, s String DEFAULT '{}', meta Nested(k String, v String)) ENGINE = MergeTree ORDER BY id;
CREATE TABLE r_all AS r ENGINE = Distributed(main, currentDatabase(), r, id);
-- file
CREATE TABLE next (id UInt64, n UInt64, s String DEFAULT '{}') ENGINE = MergeTree ORDER BY id;
EXCHANGE TABLES r AND next; -- want warning "n is a UInt64 in r, but a UInt32 in r_all"
CREATE TABLE some (id UInt64, s String) ENGINE = Distributed(main, currentDatabase(), r); -- want warning "an insert through some does not get"

-- history
CREATE TABLE ev (id UInt64, s String) ENGINE = MergeTree ORDER BY id;
CREATE TABLE next AS ev;
CREATE TABLE buf AS ev ENGINE = Buffer(currentDatabase(), ev, 1, 10, 100, 10000, 1000000, 10000000, 100000000);
-- file
ALTER TABLE ev ADD COLUMN n UInt8;
ALTER TABLE ev RENAME COLUMN s TO label; -- want warning "the Buffer table buf still has s, so its rows get the default in label"
EXCHANGE TABLES ev AND next;
RENAME TABLE ev TO old; -- want warning "discards its rows while no table has that"
