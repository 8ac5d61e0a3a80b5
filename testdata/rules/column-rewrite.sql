CREATE TABLE e (id UInt64, kind Enum8('a' = 1), d Date, n INT, label String ALIAS 'x') ENGINE = MergeTree ORDER BY id;
CREATE TABLE t (id UInt64, dt DateTime, a UInt32, s String) ENGINE = MergeTree PARTITION BY toYYYYMM(dt) ORDER BY (id, a);
-- file
ALTER TABLE t MODIFY COLUMN s Nullable(String); -- want warning "rewrites the column s"
ALTER TABLE t ON CLUSTER main ALTER COLUMN s TYPE LowCardinality(String); -- want warning "holds the DDL queue"
ALTER TABLE unknown MODIFY COLUMN s String; -- want warning "old type of s is unknown"
ALTER TABLE unknown MODIFY COLUMN s String CODEC(ZSTD);
ALTER TABLE t MODIFY COLUMN s COMMENT 'x';
ALTER TABLE t MODIFY COLUMN IF EXISTS absent UInt8;
ALTER TABLE t MODIFY COLUMN id UInt32;
ALTER TABLE e MODIFY COLUMN kind Enum('a', 'b'), MODIFY COLUMN d UInt16, MODIFY COLUMN n Int32 DEFAULT 1;
ALTER TABLE e MODIFY COLUMN label LowCardinality(String) ALIAS 'x';
ALTER TABLE e MODIFY COLUMN kind Enum16('a' = 1, 'b' = 2); -- want warning "kind"
-- history
CREATE TABLE t (id UInt64, dt DateTime, s String, e Enum8('a' = 1, 'b' = 2), al UInt8 ALIAS 1) ENGINE = MergeTree ORDER BY id;
-- file
ALTER TABLE t MODIFY COLUMN e Enum8('a' = 1, 'z' = 2);
-- history
CREATE TABLE t (id UInt64, dt DateTime, cents UInt32, usd Float64 MATERIALIZED cents / 100, v UInt32, s String, INDEX i s TYPE set(9))
ENGINE = ReplacingMergeTree(v) ORDER BY id TTL dt + INTERVAL 90 DAY;
-- file
ALTER TABLE t MODIFY COLUMN dt DateTime64(3); -- want warning "cannot take its place, since the TTL"
ALTER TABLE t MODIFY COLUMN cents UInt64; -- want warning "since another column"
ALTER TABLE t MODIFY COLUMN v UInt64; -- want warning "since a key or the engine"
ALTER TABLE t MODIFY COLUMN s LowCardinality(String); -- want warning "since an index"
ALTER TABLE unknown MODIFY COLUMN a UInt8; -- want warning "only if no TTL"
-- history
CREATE TABLE t (id UInt64, a DateTime64(9)) ENGINE = MergeTree ORDER BY id;
-- file
ALTER TABLE t MODIFY COLUMN a DateTime64(6); -- want warning "lose their last digits"
