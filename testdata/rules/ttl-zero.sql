CREATE TABLE t (id UInt64, dt DateTime, until DateTime, s String) ENGINE = MergeTree ORDER BY id;
-- file
ALTER TABLE t MODIFY TTL if(id = 7, toDateTime(0), dt + INTERVAL 1 YEAR); -- want warning "2105"
ALTER TABLE t MODIFY COLUMN s String TTL multiIf(id = 7, toDate('1970-01-01'), id = 8, dt, dt + 5); -- want warning "far future"
CREATE TABLE u (id UInt8, dt Date) ENGINE = MergeTree ORDER BY id TTL if(id > 0, dt + 1, toDate(0)); -- want warning "not kept"
ALTER TABLE t MODIFY TTL if(id = 7, toDateTime(0), dt) DELETE WHERE id != 7;
ALTER TABLE t MODIFY TTL if(id = 7, toDateTime('2100-01-01'), dt);
ALTER TABLE t MODIFY TTL until;

-- history
CREATE TABLE incidents (began DateTime, ended Nullable(DateTime), closed DateTime DEFAULT toDateTime(0)) ENGINE = MergeTree ORDER BY began;
-- file
ALTER TABLE incidents MODIFY TTL assumeNotNull(ended) + INTERVAL 2 YEAR; -- want warning "where ended is NULL"
ALTER TABLE incidents MODIFY TTL ifNull(ended, toDateTime(0)) + INTERVAL 2 YEAR; -- want warning "counts from 1970"
ALTER TABLE incidents MODIFY TTL closed + INTERVAL 2 YEAR; -- want warning "closed has its default"
ALTER TABLE incidents MODIFY TTL assumeNotNull(ended) + INTERVAL 2 YEAR DELETE WHERE ended IS NOT NULL;
ALTER TABLE incidents MODIFY TTL ifNull(ended, began) + INTERVAL 2 YEAR;
ALTER TABLE incidents MODIFY TTL greatest(closed, began) + INTERVAL 2 YEAR;
