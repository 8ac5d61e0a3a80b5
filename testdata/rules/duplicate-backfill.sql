CREATE TABLE t (dt DateTime, k String, n UInt32) ENGINE = MergeTree ORDER BY k;
CREATE TABLE totals (k String, n UInt64) ENGINE = SummingMergeTree ORDER BY k;
CREATE MATERIALIZED VIEW mv TO totals AS SELECT k, n FROM t;
INSERT INTO totals SELECT k, n FROM t;
-- file
INSERT INTO totals SELECT k, n FROM t; -- want warning "the view mv has written there too"
INSERT INTO mv SELECT k, n FROM t WHERE k != ''; -- want warning "adds to totals"
INSERT INTO totals SELECT k, n FROM t WHERE dt >= '2026-01-01'; -- want warning "count twice"
INSERT INTO totals SELECT k, n FROM t WHERE dt < '2026-01-01';
INSERT INTO totals SELECT k, n FROM t WHERE toYYYYMM(dt) = 202601;
INSERT INTO totals SELECT k, n FROM t WHERE k NOT IN (SELECT k FROM totals);
INSERT INTO totals SELECT k, n FROM other;
DROP VIEW mv;
INSERT INTO totals SELECT k, n FROM t; -- want warning "count twice"
TRUNCATE TABLE totals;
INSERT INTO totals SELECT k, n FROM t;
CREATE MATERIALIZED VIEW mv TO totals AS SELECT k, n FROM t;
-- file
CREATE TABLE fresh AS totals;
INSERT INTO fresh SELECT k, n FROM t;
CREATE MATERIALIZED VIEW inner_mv ENGINE = SummingMergeTree ORDER BY k AS SELECT k, n FROM t;
INSERT INTO inner_mv SELECT k, n FROM t; -- want warning "the view inner_mv"
CREATE TABLE latest (k String, n UInt64) ENGINE = ReplacingMergeTree ORDER BY k;
CREATE MATERIALIZED VIEW latest_mv TO latest AS SELECT k, n FROM t;
INSERT INTO latest SELECT k, n FROM t;
CREATE TABLE next AS t;
EXCHANGE TABLES t AND next;
INSERT INTO t SELECT * FROM next; -- want warning "takes them a second time"
