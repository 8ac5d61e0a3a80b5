CREATE TABLE t (dt DateTime, s String, n UInt64) ENGINE = MergeTree ORDER BY s
TTL dt + INTERVAL 1 YEAR, dt + INTERVAL 1 DAY WHERE s = 'debug', dt + INTERVAL 1 WEEK WHERE s = 'info';
CREATE TABLE a AS t; CREATE TABLE b AS t; CREATE TABLE c AS t; CREATE TABLE d AS t;
CREATE TABLE tiered (dt DateTime) ENGINE = MergeTree ORDER BY dt TTL dt + INTERVAL 1 MONTH TO VOLUME 'cold', dt + INTERVAL 1 YEAR;
CREATE TABLE tiered_too AS tiered;
CREATE TABLE plain (dt DateTime, s String) ENGINE = MergeTree ORDER BY dt TTL dt + INTERVAL 1 YEAR;
CREATE TABLE plain_too AS plain;
-- file
ALTER TABLE a MODIFY TTL dt + INTERVAL 6 MONTH; -- want warning "rows WHERE s = 'debug' are no longer deleted at dt . INTERVAL 1 DAY"
ALTER TABLE b MODIFY TTL dt + INTERVAL 1 YEAR, dt + INTERVAL 2 DAY WHERE s = 'debug'; -- want warning "WHERE s = 'info'"
ALTER TABLE c MODIFY TTL dt + INTERVAL 2 YEAR, dt + INTERVAL 1 WEEK WHERE s = 'info', dt + INTERVAL 1 DAY WHERE s IN ('debug', 'trace');
ALTER TABLE d MODIFY TTL dt + INTERVAL 1 HOUR;
ALTER TABLE tiered MODIFY TTL dt + INTERVAL 6 MONTH; -- want warning "no longer moved"
ALTER TABLE tiered_too MODIFY TTL dt + INTERVAL 1 WEEK;
ALTER TABLE plain MODIFY TTL dt + INTERVAL 1 DAY WHERE s = ''; -- want warning "so rows are no longer deleted at dt . INTERVAL 1 YEAR"
ALTER TABLE plain_too MODIFY TTL dt + INTERVAL 2 YEAR, dt + INTERVAL 1 DAY RECOMPRESS CODEC(ZSTD);
ALTER TABLE unknown MODIFY TTL dt + INTERVAL 1 DAY;
-- history
CREATE TABLE a (id UInt64, dt Date) ENGINE = MergeTree ORDER BY id TTL dt + INTERVAL 1 YEAR;
CREATE TABLE b AS a;
-- file
CREATE TABLE a2 (id UInt64, dt Date) ENGINE = MergeTree ORDER BY (dt, id);
INSERT INTO a2 SELECT * FROM a;
EXCHANGE TABLES a AND a2; -- want warning "the new a lacks a rule"
CREATE TABLE b2 (id UInt64, dt Date) ENGINE = MergeTree ORDER BY (dt, id);
INSERT INTO b2 SELECT * FROM b;
EXCHANGE TABLES b AND b2;
ALTER TABLE b MODIFY TTL dt + INTERVAL 1 YEAR;

-- history
CREATE TABLE u (s String, d DateTime) ENGINE = MergeTree ORDER BY s TTL d + INTERVAL 30 DAY;
-- file
CREATE TABLE next (s String, d DateTime) ENGINE = MergeTree ORDER BY (s, d);
EXCHANGE TABLES u AND next;
INSERT INTO u SELECT * FROM next WHERE s < 'm'; -- want warning "the new u lacks a rule"
INSERT INTO u SELECT * FROM next WHERE s >= 'm';
