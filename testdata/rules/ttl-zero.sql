CREATE TABLE t (id UInt64, dt DateTime, until DateTime, s String) ENGINE = MergeTree ORDER BY id;
-- file
ALTER TABLE t MODIFY TTL if(id = 7, toDateTime(0), dt + INTERVAL 1 YEAR); -- want warning "2105"
ALTER TABLE t MODIFY COLUMN s String TTL multiIf(id = 7, toDate('1970-01-01'), id = 8, dt, dt + 5); -- want warning "far future"
CREATE TABLE u (id UInt8, dt Date) ENGINE = MergeTree ORDER BY id TTL if(id > 0, dt + 1, toDate(0)); -- want warning "not kept"
ALTER TABLE t MODIFY TTL if(id = 7, toDateTime(0), dt) DELETE WHERE id != 7;
ALTER TABLE t MODIFY TTL if(id = 7, toDateTime('2100-01-01'), dt);
ALTER TABLE t MODIFY TTL until;
