CREATE TABLE IF NOT EXISTS t (id UInt64, s String) ENGINE = MergeTree ORDER BY id;
ALTER TABLE t ADD COLUMN n UInt8;
CREATE VIEW v AS SELECT id FROM t;
-- file
CREATE TABLE IF NOT EXISTS t (id UInt64, s String) ENGINE = MergeTree ORDER BY (id);
CREATE TABLE IF NOT EXISTS t (id UInt64, s TEXT, n UInt8) ENGINE = ReplicatedMergeTree ORDER BY id;
CREATE TABLE IF NOT EXISTS t (id UInt64, s String, n UInt8, city String CODEC(ZSTD)) ENGINE = MergeTree ORDER BY id; -- want warning "ADD COLUMN IF NOT EXISTS city String CODEC\(ZSTD\) AFTER n"
CREATE TABLE IF NOT EXISTS t (id UInt64, s String, n UInt16) ENGINE = MergeTree ORDER BY id; -- want warning "its n is UInt8"
CREATE TABLE IF NOT EXISTS t (id UInt64, s String, n UInt8) ENGINE = MergeTree ORDER BY (id, s); -- want warning "another sorting key"
CREATE TABLE IF NOT EXISTS t (id UInt64, s String, n UInt8) ENGINE = ReplacingMergeTree ORDER BY id; -- want warning "its engine is MergeTree"
CREATE VIEW IF NOT EXISTS v AS select id from t;
CREATE VIEW IF NOT EXISTS v AS SELECT id FROM t WHERE n = 1; -- want warning "another query"
CREATE TABLE IF NOT EXISTS t (id UInt64, s String, n UInt8, zip String) ENGINE = MergeTree ORDER BY id;
ALTER TABLE t ADD COLUMN IF NOT EXISTS zip String;
CREATE TABLE u (s String, n UInt8, zip String) ENGINE = MergeTree ORDER BY s;
ALTER TABLE u ADD COLUMN IF NOT EXISTS s TEXT;
ALTER TABLE u ADD COLUMN IF NOT EXISTS n UInt64; -- want warning "u has n as UInt8, and this leaves it so"
ALTER TABLE u ADD COLUMN IF NOT EXISTS zip UInt32;
ALTER TABLE u MODIFY COLUMN zip UInt32;
-- history
CREATE TABLE t (id UInt64, s LowCardinality(String)) ENGINE = MergeTree ORDER BY id;
-- file
ALTER TABLE t ADD COLUMN IF NOT EXISTS s String;
ALTER TABLE t ADD COLUMN IF NOT EXISTS s Nullable(String); -- want warning "has s as LowCardinality"

-- history
CREATE TABLE t (id UInt64) ENGINE = MergeTree ORDER BY id;
-- file
CREATE TABLE IF NOT EXISTS t_new (id UInt64) ENGINE = MergeTree ORDER BY id;
INSERT INTO t_new SELECT * FROM t;
EXCHANGE TABLES t AND t_new;
-- file
CREATE TABLE IF NOT EXISTS t_new (id UInt64) ENGINE = MergeTree ORDER BY id; -- want warning "go into t along with the copy"
INSERT INTO t_new SELECT * FROM t;
EXCHANGE TABLES t AND t_new;
-- file
CREATE TABLE IF NOT EXISTS t_new (id UInt64) ENGINE = MergeTree ORDER BY id;
TRUNCATE TABLE t_new;
INSERT INTO t_new SELECT * FROM t;
EXCHANGE TABLES t AND t_new;

-- history
CREATE TABLE IF NOT EXISTS ticks (at DateTime) ENGINE = MergeTree ORDER BY at TTL at + INTERVAL 24 HOUR;
-- file
CREATE TABLE IF NOT EXISTS ticks (at DateTime) ENGINE = MergeTree ORDER BY at TTL at + INTERVAL 30 DAY; -- want warning "it has another TTL"
CREATE TABLE IF NOT EXISTS ticks (at DateTime) ENGINE = MergeTree ORDER BY at TTL at + toIntervalHour(24);
