CREATE TABLE memory (a UInt8) ENGINE = Memory;
CREATE TABLE flat (id UInt64, a UInt8) ENGINE = MergeTree ORDER BY id;
CREATE TABLE t (id UInt64, dt DateTime, a UInt32, s String) ENGINE = MergeTree PARTITION BY toYYYYMM(dt) ORDER BY (id, a);
-- file
ALTER TABLE t DELETE WHERE a = 1; -- want error "rewrites every column"
ALTER TABLE t ON CLUSTER '{cluster}' DELETE WHERE id = 1; -- want error "DELETE FROM t ON CLUSTER '\{cluster\}' WHERE id = 1"
ALTER TABLE t DELETE WHERE dt >= '2026-01-15' AND a = 1; -- want warning "in the partitions that it names"
ALTER TABLE t DELETE IN PARTITION 202601 WHERE a = 1; -- want warning "DELETE FROM t IN PARTITION 202601 WHERE a = 1"
ALTER TABLE t DELETE IN PARTITION ALL WHERE a = 1; -- want error "rewrites"
ALTER TABLE t DELETE WHERE 1; -- want error "TRUNCATE TABLE t"
ALTER TABLE flat DELETE WHERE a = 1; -- want error "cannot be split"
ALTER TABLE unknown DELETE WHERE a = 1; -- want error "unknown"
DELETE FROM t WHERE id = 1;
ALTER TABLE memory DELETE WHERE a = 1;
CREATE TABLE fresh AS t;
ALTER TABLE fresh DELETE WHERE a = 1;
INSERT INTO fresh SELECT * FROM t;
ALTER TABLE fresh DELETE WHERE a = 1; -- want error "fresh"
-- history
CREATE TABLE t (id UInt64, dt DateTime, s String, e Enum8('a' = 1, 'b' = 2), al UInt8 ALIAS 1) ENGINE = MergeTree ORDER BY id;
-- file
ALTER TABLE t DELETE WHERE s = 'x'; -- want error "^[^{]*cannot be split[^{]*$"
