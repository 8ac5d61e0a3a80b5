CREATE TABLE t (id UInt64, dt DateTime, a UInt32, s String) ENGINE = MergeTree PARTITION BY toYYYYMM(dt) ORDER BY (id, a);
-- file
ALTER TABLE t UPDATE s = '' WHERE a = 1; -- want error "toYYYYMM\(dt\), or the start of the primary key, id"
DELETE FROM t WHERE s = 'dt'; -- want error "bounds no key"
UPDATE t SET s = '' WHERE dt > '2026-01-01' OR a = 1; -- want error "bounds no key"
ALTER TABLE t UPDATE s = '' WHERE 1 = 1; -- want error "matches every row"
ALTER TABLE t UPDATE s = '' WHERE id IN (SELECT 1); -- want error "bounds no key"
ALTER TABLE t UPDATE s = '' WHERE ${CONDITION}; -- want warning "a placeholder hides"
ALTER TABLE unknown UPDATE s = '' WHERE id = 1; -- want warning "keys of unknown are unknown"
ALTER TABLE unknown UPDATE s = '' WHERE _partition_id = '1';
ALTER TABLE t UPDATE s = '' IN PARTITION 202601 WHERE a = 1;
ALTER TABLE t UPDATE s = '' WHERE id = ${ID};
DELETE FROM t WHERE dt < now() - INTERVAL 1 YEAR AND a = 1;
-- history
CREATE TABLE t (id UInt64, dt DateTime, s String, e Enum8('a' = 1, 'b' = 2), al UInt8 ALIAS 1) ENGINE = MergeTree ORDER BY id;
-- file
DELETE FROM t WHERE id >= 0; -- want error "matches every row"
DELETE FROM t WHERE id >= 0 AND s = 'x'; -- want error "bounds no key"
