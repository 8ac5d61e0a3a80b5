CREATE TABLE a (dt DateTime, s String TTL dt + INTERVAL 1 DAY) ENGINE = MergeTree ORDER BY dt TTL dt + INTERVAL 30 DAY;
CREATE TABLE b AS a;
CREATE TABLE c AS a;
CREATE TABLE d AS a;
CREATE TABLE e AS a;
CREATE TABLE t (id UInt64, dt DateTime, a UInt32, s String) ENGINE = MergeTree PARTITION BY toYYYYMM(dt) ORDER BY (id, a);
-- file
SET materialize_ttl_after_modify = 0;
ALTER TABLE a MODIFY TTL dt + INTERVAL 1 WEEK;
ALTER TABLE a MODIFY TTL dt + INTERVAL 1 MONTH; -- want error "(?s)old schedule.*MATERIALIZE TTL"
ALTER TABLE a MODIFY COLUMN s TTL dt + INTERVAL 2 DAY; -- want error "lengthens"
ALTER TABLE b MODIFY TTL dt + INTERVAL 1 DAY DELETE WHERE s = ''; -- want error "lengthens"
ALTER TABLE b MODIFY TTL toStartOfDay(dt) + INTERVAL 1 DAY;
ALTER TABLE b MODIFY TTL dt + INTERVAL 1 DAY; -- want note "if this lengthens"
ALTER TABLE b MODIFY TTL toDate(dt) + INTERVAL 1 YEAR; -- want error "lengthens"
ALTER TABLE b MODIFY TTL toDate(dt) + 30;
ALTER TABLE b MODIFY TTL dateAdd(MONTH, 2, dt); -- want error "lengthens"
ALTER TABLE b MODIFY TTL dt + 86400 * 90; -- want error "lengthens"
ALTER TABLE b MODIFY TTL if(s = '', dt + 1, dt + 2); -- want note "if this lengthens"
ALTER TABLE e REMOVE TTL;
ALTER TABLE e MODIFY COLUMN s REMOVE TTL;
ALTER TABLE e MODIFY TTL dt + INTERVAL 1 YEAR; -- want error "lengthens"
ALTER TABLE e MODIFY COLUMN s TTL dt + INTERVAL 1 YEAR; -- want error "lengthens"
ALTER TABLE unknown MODIFY TTL dt + INTERVAL 1 DAY; -- want note "if this lengthens"
ALTER TABLE t MODIFY TTL dt + INTERVAL 1 YEAR;
ALTER TABLE c MODIFY TTL dt + INTERVAL 1 YEAR;
ALTER TABLE d MODIFY TTL dt + INTERVAL 1 YEAR; -- want note "not materialized"
ALTER TABLE d MATERIALIZE TTL IN PARTITION ID 'all';
-- file
ALTER TABLE c MATERIALIZE TTL;

-- history
CREATE TABLE held (ts DateTime, until DateTime MATERIALIZED ts + INTERVAL 1 YEAR, n UInt8) ENGINE = MergeTree ORDER BY ts TTL until;
CREATE TABLE patched (ts DateTime, until DateTime, n UInt8) ENGINE = MergeTree ORDER BY ts TTL until;
CREATE TABLE renewed AS patched;
-- file
ALTER TABLE held MATERIALIZE COLUMN until; -- want warning "still expire by its old values"
UPDATE patched SET until = ts + INTERVAL 1 YEAR WHERE n = 1; -- want warning "a TTL reads until"
UPDATE patched SET n = 2 WHERE n = 1;
UPDATE renewed SET until = ts + INTERVAL 1 YEAR WHERE n = 1;
ALTER TABLE renewed MATERIALIZE TTL;
