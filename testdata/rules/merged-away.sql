CREATE TABLE t (site UInt64, page String, at DateTime, depth UInt8) ENGINE = MergeTree PARTITION BY toYYYYMM(at) ORDER BY site;
CREATE TABLE sums (day Date, site UInt64, n UInt64) ENGINE = SummingMergeTree ORDER BY (site, day);
CREATE TABLE listed (day Date, site UInt64, n UInt64, depth UInt64) ENGINE = SummingMergeTree(n) ORDER BY (site, day);
CREATE TABLE by_day AS sums ENGINE = SummingMergeTree ORDER BY day;
CREATE TABLE latest AS sums ENGINE = ReplacingMergeTree ORDER BY (site, day);
CREATE TABLE pages (site UInt64, page String, n UInt16) ENGINE = SummingMergeTree ORDER BY site;
-- file
INSERT INTO sums SELECT toDate(at) AS d, site, count() FROM t GROUP BY d, site, toYYYYMM(at);
INSERT INTO latest SELECT toDate(at), site, uniq(page) FROM t GROUP BY toDate(at), site;
INSERT INTO latest SELECT toMonday(at) d, site, count() FROM t GROUP BY d, site, toYYYYMM(at); -- want warning "differ only in toYYYYMM.at. have one key"
INSERT INTO listed SELECT toDate(at) d, site, 0 AS n, any(depth) FROM t GROUP BY d, site; -- want warning "have 0 in n"
INSERT INTO listed SELECT toDate(at) d, site, count(), sum(depth) FROM t GROUP BY ALL; -- want warning "does not sum depth"
INSERT INTO by_day SELECT toDate(at) d, site, count() FROM t GROUP BY d, site; -- want warning "site is a number outside the sorting key"
INSERT INTO pages SELECT site, page, 1 FROM t GROUP BY site, page; -- want warning "under one of its values"
INSERT INTO pages SELECT site, any(page), count() FROM t GROUP BY site; -- want warning "wraps around"
CREATE MATERIALIZED VIEW v TO sums AS SELECT toDate(at) AS day, site, count() AS n FROM t GROUP BY day, site;
ALTER TABLE v MODIFY QUERY SELECT toDate(at) AS day, site, count(DISTINCT page) AS n FROM t GROUP BY day, site; -- want warning "adds those up in n"
CREATE MATERIALIZED VIEW w TO latest AS SELECT toDate(at) AS day, site, count() AS n FROM t GROUP BY day, site; -- want warning "keeps only one of those results"
CREATE MATERIALIZED VIEW r REFRESH EVERY 1 HOUR TO latest AS SELECT toDate(at) AS day, site, count() AS n FROM t GROUP BY day, site;
-- history
CREATE TABLE d (month Date, project String, hits Int64, bytes UInt64) ENGINE = SummingMergeTree ORDER BY (project, month);
-- file
ALTER TABLE d UPDATE hits = hits - 100 WHERE project = 'b'; -- want warning "changes each of them"
ALTER TABLE d UPDATE hits = 5 WHERE project = 'b'; -- want warning "changes each of them"
ALTER TABLE d UPDATE hits = 0, bytes = intDiv(bytes * 8, 1000) WHERE project = 'b';
DELETE FROM d WHERE project = 'b' AND hits < 10; -- want warning "judges each by itself"
OPTIMIZE TABLE d FINAL;
DELETE FROM d WHERE project = 'b' AND hits < 10;
ALTER TABLE d MODIFY TTL month + INTERVAL 1 YEAR GROUP BY project SET hits = sum(hits); -- want warning "any one value of bytes"
ALTER TABLE d MODIFY TTL month + INTERVAL 1 YEAR GROUP BY project SET hits = sum(hits), bytes = sum(bytes);
ALTER TABLE d ADD COLUMN year UInt16 DEFAULT toYear(month); -- want warning "merges add it up"
ALTER TABLE d ADD COLUMN quarter UInt16 ALIAS toQuarter(month), ADD COLUMN n UInt64 DEFAULT 1;

-- history
CREATE TABLE rates (day Date, n UInt64) ENGINE = SummingMergeTree ORDER BY day;
-- file
ALTER TABLE rates ADD COLUMN sample UInt32 DEFAULT 100; -- want warning "merges add it up"
ALTER TABLE rates ADD COLUMN errors UInt32 DEFAULT 0;

-- history
CREATE TABLE hits (day Date) ENGINE = MergeTree ORDER BY day;
CREATE TABLE daily (day Date, n SimpleAggregateFunction(Sum, UInt64)) ENGINE = AggregatingMergeTree ORDER BY day;
CREATE MATERIALIZED VIEW daily_mv TO daily AS SELECT day, count() AS n, FROM hits GROUP BY day;

-- history
CREATE TABLE ev (app String, id UInt64) ENGINE = MergeTree ORDER BY app;
CREATE MATERIALIZED VIEW own ENGINE = SummingMergeTree ORDER BY app AS SELECT app, count() AS c FROM ev GROUP BY app;
CREATE MATERIALIZED VIEW listed (app String, c UInt64) ENGINE = SummingMergeTree ORDER BY app AS SELECT app, count() AS c FROM ev GROUP BY app;
-- file
ALTER TABLE own MODIFY QUERY SELECT app, countIf(id > 0) AS c FROM ev GROUP BY app;
ALTER TABLE own MODIFY QUERY SELECT app, uniq(id) AS c FROM ev GROUP BY app; -- want warning "own adds those up in c"
ALTER TABLE listed MODIFY QUERY SELECT app, uniq(id) AS c FROM ev GROUP BY app; -- want warning "listed adds those up in c"

-- history
CREATE TABLE positions (k UInt8, day Date, last SimpleAggregateFunction(max, DateTime), n SimpleAggregateFunction(sum, UInt64)) ENGINE = AggregatingMergeTree ORDER BY (k, day);
-- file
ALTER TABLE positions MODIFY TTL day + INTERVAL 30 DAY;
ALTER TABLE positions MODIFY TTL last + INTERVAL 30 DAY; -- want warning "can lose part of its totals"
ALTER TABLE positions MODIFY TTL last + INTERVAL 60 DAY;

-- history
CREATE TABLE sales (day Date, total UInt64) ENGINE = SummingMergeTree ORDER BY day;
CREATE TABLE listed (day Date, total UInt64) ENGINE = SummingMergeTree(total) ORDER BY day;
-- file
ALTER TABLE sales ADD COLUMN currency_id UInt8 DEFAULT 1; -- want warning "merges add up currency_id"
ALTER TABLE sales ADD COLUMN max_price Float64; -- want warning "SimpleAggregateFunction"
ALTER TABLE sales ADD COLUMN paid UInt64;
ALTER TABLE sales ADD COLUMN zone_id UInt8, MODIFY ORDER BY (day, zone_id);
ALTER TABLE listed ADD COLUMN zone_id UInt8;

-- history
CREATE TABLE logs (id UInt64, at DateTime) ENGINE = MergeTree ORDER BY id;
CREATE TABLE seen (id UInt64, n UInt64, first DateTime) ENGINE = SummingMergeTree ORDER BY id;
-- file
CREATE MATERIALIZED VIEW v TO seen AS SELECT id, count() AS n, min(at) AS first FROM logs GROUP BY id; -- want warning "does not combine first"

-- history
CREATE TABLE sales (vendor String, price UInt32, items UInt8) ENGINE = MergeTree ORDER BY vendor;
CREATE TABLE takings (vendor String, revenue UInt32, items UInt32, n UInt32) ENGINE = SummingMergeTree ORDER BY vendor;
-- file
CREATE MATERIALIZED VIEW v TO takings AS SELECT vendor, sum(price) AS revenue, sum(items) AS items, count() AS n FROM sales GROUP BY vendor; -- want warning "sum.price. wraps around"

-- history
CREATE TABLE plays (k UInt8, progress UInt8) ENGINE = MergeTree ORDER BY k;
CREATE TABLE sessions (k UInt8, n UInt64, furthest UInt8) ENGINE = SummingMergeTree(n) ORDER BY k;
-- file
CREATE MATERIALIZED VIEW sessions_mv TO sessions AS SELECT k, count() AS n, max(progress) AS furthest FROM plays GROUP BY k; -- want warning "SimpleAggregateFunction.max"
-- history
CREATE TABLE p (k String, c UInt32, small UInt8) ENGINE = MergeTree ORDER BY k;
CREATE TABLE totals (k String, c UInt32) ENGINE = MergeTree ORDER BY k;
-- file
INSERT INTO totals SELECT k, sum(toUInt64(c)) FROM p GROUP BY k; -- want warning "wraps around"
INSERT INTO totals SELECT k, sum(c * 2) FROM p GROUP BY k; -- want warning "wraps around"
INSERT INTO totals SELECT k, sum(if(k != 'z', c, 0)) FROM p GROUP BY k; -- want warning "wraps around"
INSERT INTO totals SELECT k, sum(if(c > 7, 1, 0)) FROM p GROUP BY k;
INSERT INTO totals SELECT k, sum(c > 7) FROM p GROUP BY k;
INSERT INTO totals SELECT k, sum(small + 1) FROM p GROUP BY k;
