CREATE TABLE t (dt DateTime, other DateTime, s String) ENGINE = MergeTree ORDER BY dt;
ALTER TABLE t MODIFY TTL dt + INTERVAL 7 YEAR;
CREATE TABLE plain (dt DateTime) ENGINE = MergeTree ORDER BY dt;
-- file
ALTER TABLE t MODIFY TTL dt + INTERVAL 7 DAY SETTINGS materialize_ttl_after_modify = 0; -- want warning "from 7 years to 7 days"
ALTER TABLE t MODIFY TTL dt + INTERVAL 1 MONTH;
ALTER TABLE t MODIFY TTL dt + INTERVAL 1 MONTH, dt + INTERVAL 1 DAY TO VOLUME 'cold';
ALTER TABLE t MODIFY TTL dt + INTERVAL 1 MONTH, dt + INTERVAL 1 DAY WHERE s = ''; -- want warning "sooner than before"
ALTER TABLE t MODIFY TTL other + INTERVAL 1 YEAR; -- want note "if this TTL is shorter"
ALTER TABLE t MODIFY COLUMN s String TTL dt + INTERVAL 1 HOUR; -- want warning "values of s in t were kept for ever; this deletes them after 1 hour"
ALTER TABLE plain MODIFY TTL dt + INTERVAL 1 DAY RECOMPRESS CODEC(ZSTD);
ALTER TABLE unknown MODIFY TTL dt + INTERVAL 1 DAY; -- want note "if this TTL is shorter"
-- history
CREATE TABLE t (dt DateTime) ENGINE = MergeTree ORDER BY dt TTL dt + INTERVAL 90 DAY;
CREATE TABLE u AS t;
-- file
ALTER TABLE t ADD COLUMN days UInt16 DEFAULT 60;
ALTER TABLE t MODIFY TTL dt + toIntervalDay(days + 30);
ALTER TABLE u ADD COLUMN days UInt16 DEFAULT 7, MODIFY TTL dt + toIntervalDay(days); -- want warning "from 90 days to 7 days"
-- file
ALTER TABLE t MODIFY TTL dt + toIntervalDay(days + 40); -- want note "if this TTL is shorter"

-- history
CREATE TABLE stars (repo String, day Date, n UInt64) ENGINE = MergeTree ORDER BY (repo, day);
-- file
ALTER TABLE stars MODIFY TTL day + INTERVAL 3 MONTH GROUP BY repo SET n = sum(n); -- want warning "keeps only one row for each group"
