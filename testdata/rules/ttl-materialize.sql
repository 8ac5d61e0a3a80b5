CREATE TABLE kept (dt DateTime, s String TTL dt + INTERVAL 1 DAY) ENGINE = MergeTree ORDER BY dt TTL dt + INTERVAL 7 DAY;
CREATE TABLE whole (dt DateTime, s String) ENGINE = MergeTree ORDER BY dt SETTINGS ttl_only_drop_parts = 1;
CREATE TABLE t (id UInt64, dt DateTime, a UInt32, s String) ENGINE = MergeTree PARTITION BY toYYYYMM(dt) ORDER BY (id, a);
-- file
ALTER TABLE t ON CLUSTER main MODIFY TTL dt + INTERVAL 1 WEEK; -- want error "rewrites all of t and holds the DDL queue"
ALTER TABLE t MODIFY TTL dt + INTERVAL 2 WEEK SETTINGS materialize_ttl_after_modify = 1; -- want error "modify = 0;"
ALTER TABLE t MODIFY TTL dt + INTERVAL 3 WEEK SETTINGS alter_sync = 2; -- want error "alter_sync = 2, materialize_ttl_after_modify = 0"
ALTER TABLE t MODIFY TTL dt + INTERVAL 1 DAY SETTINGS materialize_ttl_after_modify = false;
ALTER TABLE t MODIFY COLUMN s TTL dt + INTERVAL 1 DAY; -- want error "the column s"
ALTER TABLE t ADD COLUMN u String TTL dt + INTERVAL 1 DAY;
ALTER TABLE t REMOVE TTL;
ALTER TABLE kept MODIFY TTL dt + toIntervalDay(7) DELETE;
ALTER TABLE kept MODIFY COLUMN s String TTL (dt + INTERVAL '1' DAY);
ALTER TABLE kept MODIFY TTL dt + INTERVAL 7 DAY TO VOLUME 'cold'; -- want error "kept"
ALTER TABLE whole MODIFY TTL dt + INTERVAL 1 DAY; -- want warning "reads every part"
ALTER TABLE whole MODIFY COLUMN s TTL dt + INTERVAL 1 DAY; -- want error "the column s"
ALTER TABLE unknown MODIFY TTL dt + INTERVAL 1 DAY; -- want error "unknown"
ALTER TABLE unknown MODIFY SETTING materialize_ttl_recalculate_only = 1;
ALTER TABLE unknown MODIFY TTL dt + INTERVAL 2 DAY; -- want warning "reads every part"
SET materialize_ttl_after_modify = 0;
ALTER TABLE t MODIFY TTL dt + INTERVAL 1 HOUR;
-- file
ALTER TABLE t MODIFY TTL dt + INTERVAL 2 HOUR; -- want error "rewrites all"
CREATE TABLE IF NOT EXISTS t (dt DateTime) ENGINE = MergeTree ORDER BY dt;
ALTER TABLE t MODIFY TTL dt + INTERVAL 3 HOUR; -- want error "rewrites all"
CREATE TABLE fresh (dt DateTime) ENGINE = MergeTree ORDER BY dt;
ALTER TABLE fresh MODIFY TTL dt + INTERVAL 1 DAY;
-- history
CREATE TABLE t (id UInt64, dt DateTime, s String, e Enum8('a' = 1, 'b' = 2), al UInt8 ALIAS 1) ENGINE = MergeTree ORDER BY id SETTINGS ttl_only_drop_parts = 1;
-- file
ALTER TABLE t MODIFY TTL dt + INTERVAL 1 YEAR; -- want warning "MODIFY SETTING materialize_ttl_recalculate_only = 1"
ALTER TABLE t MODIFY SETTING ttl_only_drop_parts = 0;

-- history
CREATE TABLE kept (dt Date) ENGINE = MergeTree ORDER BY dt TTL dt + INTERVAL 1 DAY SETTINGS materialize_ttl_recalculate_only = 1;
-- file
ALTER TABLE kept MATERIALIZE TTL; -- want note "deletes nothing itself"
