CREATE TABLE t (site UInt64, at DateTime, page String) ENGINE = MergeTree ORDER BY site;
CREATE TABLE u AS t;
-- file
INSERT INTO u SELECT * REPLACE (77 AS site) FROM t WHERE site = 1; -- want warning "site is the new value 77"
INSERT INTO u SELECT site + 100 AS site, at, page FROM t WHERE site < 5; -- want warning "site is the new value site . 100"
CREATE MATERIALIZED VIEW v TO u AS SELECT site, at, 'none' AS page FROM t WHERE page = ''; -- want warning "page is the new value"
INSERT INTO u SELECT 77, at, page FROM t WHERE site = 1;
INSERT INTO u SELECT site, toDateTime(at) AS at, page FROM t WHERE at < '2026-01-01';
INSERT INTO u SELECT 77 AS site, at, page FROM t WHERE t.site = 1;
INSERT INTO u SELECT 77 AS site, at, page FROM t WHERE site = 1 SETTINGS prefer_column_name_to_alias = 1;
