CREATE TABLE t (id UInt64, dt DateTime, a UInt32, s String) ENGINE = MergeTree PARTITION BY toYYYYMM(dt) ORDER BY (id, a);
-- file
ALTER TABLE t MODIFY TTL dt + INTERVAL 50 YEAR;
ALTER TABLE t MODIFY TTL dt + INTERVAL 95 YEAR; -- want error "(?s)rows are deleted.*REMOVE TTL"
ALTER TABLE t MODIFY TTL addDays(dt, 365 * 100); -- want error "2106"
ALTER TABLE t ADD COLUMN b String TTL dt + toIntervalMonth(1200); -- want error "values of b"
CREATE TABLE a (dt DateTime64(3)) ENGINE = MergeTree ORDER BY dt TTL toDateTime(dt + INTERVAL 99 YEAR); -- want error "2106"
CREATE TABLE b (dt DateTime, n UInt8) ENGINE = MergeTree ORDER BY dt TTL dt + INTERVAL n YEAR;
CREATE TABLE c (dt DateTime64(3)) ENGINE = MergeTree ORDER BY dt TTL dt + INTERVAL 200 YEAR;
CREATE TABLE d (day Date) ENGINE = MergeTree ORDER BY day TTL day + INTERVAL 90 YEAR;
ALTER TABLE d MODIFY TTL day + INTERVAL 130 YEAR; -- want error "2149"
ALTER TABLE unknown MODIFY TTL dt + INTERVAL 100 YEAR; -- want warning "if it is a DateTime"
ALTER TABLE unknown MODIFY TTL toDateTime64(dt, 3) + INTERVAL 100 YEAR;
ALTER TABLE t MODIFY TTL if(a = 0, dt + INTERVAL 100 YEAR, dt + INTERVAL 1 DAY); -- want error "2106"
ALTER TABLE t MODIFY TTL dt + toIntervalDay(CASE WHEN a = 0 THEN 36500 ELSE a END); -- want error "2106"
ALTER TABLE t MODIFY TTL if(a = 0, toDateTime('2105-01-01'), dt + INTERVAL 1 DAY);
