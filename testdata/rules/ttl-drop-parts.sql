CREATE TABLE by_id (id UInt64, dt DateTime) ENGINE = MergeTree PARTITION BY id % 4 ORDER BY id;
CREATE TABLE later (dt DateTime) ENGINE = MergeTree PARTITION BY toDate(dt) ORDER BY dt;
CREATE TABLE t (id UInt64, dt DateTime, a UInt32, s String) ENGINE = MergeTree PARTITION BY toYYYYMM(dt) ORDER BY (id, a);
-- file
ALTER TABLE t MODIFY TTL dt + INTERVAL 1 YEAR; -- want note "ttl_only_drop_parts = 1"
ALTER TABLE t MODIFY TTL dt + INTERVAL 1 YEAR DELETE WHERE a = 1;
ALTER TABLE t MODIFY TTL dt + INTERVAL 1 YEAR TO VOLUME 'cold';
ALTER TABLE by_id MODIFY TTL dt + INTERVAL 1 YEAR;
ALTER TABLE later MODIFY TTL dt + INTERVAL 1 YEAR;
ALTER TABLE later MODIFY SETTING ttl_only_drop_parts = 1;
ALTER TABLE later MODIFY TTL dt + INTERVAL 2 YEAR;
-- history
CREATE TABLE t (dt DateTime, days UInt16) ENGINE = MergeTree PARTITION BY toYYYYMM(dt) ORDER BY dt;
-- file
ALTER TABLE t MODIFY TTL dt + toIntervalDay(days);
-- history
CREATE TABLE t (dt DateTime) ENGINE = MergeTree PARTITION BY toYYYYMM(dt) ORDER BY dt TTL dt + INTERVAL 1 YEAR;
-- file
ALTER TABLE t MODIFY TTL dt + INTERVAL 2 YEAR;
ALTER TABLE t MODIFY TTL dt + INTERVAL 1 MONTH; -- want note "dropped whole"
