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
INSERT INTO latest SELECT k, n FROM t; -- want warning "replace the newer ones"
CREATE TABLE next AS t;
EXCHANGE TABLES t AND next;
INSERT INTO t SELECT * FROM next; -- want warning "the views mv, inner_mv take them a second time"

-- history
CREATE TABLE db.ev (id UInt64) ENGINE = MergeTree ORDER BY id;
CREATE TABLE db.sums (id UInt64, n UInt8 DEFAULT 1) ENGINE = SummingMergeTree ORDER BY id;
CREATE MATERIALIZED VIEW db.mv TO db.sums AS SELECT id FROM db.ev;
-- file
INSERT INTO db.sums SELECT id FROM cluster(main, db.ev); -- want warning "count twice"
INSERT INTO db.sums SELECT id FROM clusterAllReplicas('main', 'db', 'ev'); -- want warning "count twice"
INSERT INTO db.sums SELECT id FROM remote('ch{1,2}', db.ev, 'reader'); -- want warning "count twice"
INSERT INTO db.sums SELECT id FROM merge(db, '^ev'); -- want warning "count twice"
INSERT INTO FUNCTION cluster(main, db.sums) SELECT id FROM cluster(main, view(SELECT id FROM db.ev)); -- want warning "count twice"
INSERT INTO FUNCTION cluster(main, db.sums) SELECT id FROM cluster(main, db.other);
-- history
CREATE TABLE t (dt DateTime, n UInt64) ENGINE = MergeTree ORDER BY dt;
CREATE TABLE daily (day Date, n UInt64) ENGINE = SummingMergeTree ORDER BY day;
CREATE MATERIALIZED VIEW v TO daily AS SELECT toDate(dt) AS day, n FROM t;
-- file
DELETE FROM daily WHERE day >= '2026-05-01';
INSERT INTO daily SELECT toDate(dt), n FROM t WHERE n > 0 AND dt >= toDateTime('2026-05-01 00:00:00');
-- file
DELETE FROM daily WHERE day >= '2026-05-01';
INSERT INTO daily SELECT toDate(dt), n FROM t WHERE dt >= '2026-04-01'; -- want warning "count twice"
-- file
DELETE FROM daily WHERE day >= '2026-05-01' AND n = 0;
INSERT INTO daily SELECT toDate(dt), n FROM t WHERE dt >= '2026-05-01'; -- want warning "count twice"
-- history
CREATE TABLE t (k String, u UInt64) ENGINE = MergeTree ORDER BY k;
CREATE TABLE seen (k String, users AggregateFunction(uniqCombined(12), UInt64), low SimpleAggregateFunction(min, UInt64), last AggregateFunction(argMaxIf, UInt64, UInt64, UInt8))
ENGINE = AggregatingMergeTree ORDER BY k;
CREATE TABLE mixed (k String, users AggregateFunction(uniq, UInt64), n SimpleAggregateFunction(sum, UInt64)) ENGINE = AggregatingMergeTree ORDER BY k;
CREATE TABLE latest AS t ENGINE = ReplacingMergeTree ORDER BY k;
CREATE TABLE sums AS t ENGINE = SummingMergeTree ORDER BY k;
CREATE TABLE some AS sums;
CREATE MATERIALIZED VIEW a TO seen AS SELECT k, min(u) AS low FROM t GROUP BY k;
CREATE MATERIALIZED VIEW b TO mixed AS SELECT k, sum(u) AS n FROM t GROUP BY k;
CREATE MATERIALIZED VIEW c TO latest AS SELECT k, u FROM t;
CREATE MATERIALIZED VIEW d TO sums AS SELECT k, u FROM latest;
CREATE MATERIALIZED VIEW e ENGINE = AggregatingMergeTree ORDER BY k AS SELECT k, uniqState(u) AS users FROM t GROUP BY k;
CREATE MATERIALIZED VIEW f ENGINE = AggregatingMergeTree ORDER BY k AS SELECT k, countState(u) AS n FROM t GROUP BY k;
CREATE MATERIALIZED VIEW g TO some AS SELECT k, u FROM t WHERE k = 'a';
-- file
INSERT INTO seen (k, low) SELECT k, min(u) FROM t GROUP BY k;
INSERT INTO mixed (k, n) SELECT k, sum(u) FROM t GROUP BY k; -- want warning "so they count twice"
INSERT INTO latest SELECT k, u FROM t; -- want warning "may count twice in sums"
INSERT INTO e SELECT k, uniqState(u) FROM t GROUP BY k;
INSERT INTO f SELECT k, countState(u) FROM t GROUP BY k; -- want warning "so they count twice"
INSERT INTO some SELECT k, u FROM t WHERE k = 'b'; -- want warning "may have written"
-- history
CREATE TABLE raw (date Date, project String) ENGINE = MergeTree ORDER BY date;
CREATE TABLE staged AS raw;
CREATE TABLE tot (date Date, n Int64) ENGINE = SummingMergeTree ORDER BY date;
CREATE MATERIALIZED VIEW mv TO tot AS SELECT date, count() AS n FROM raw WHERE date >= '2026-12-29' GROUP BY date;
-- file
INSERT INTO tot SELECT date, count() AS n FROM raw WHERE date <= '2026-12-29' GROUP BY date; -- want warning "also writes the rows with date >= '2026-12-29'"
INSERT INTO tot SELECT date, count() AS n FROM raw WHERE date BETWEEN '2026-12-01' AND toDate('2026-12-30') GROUP BY date; -- want warning "also writes"
INSERT INTO tot SELECT date, count() AS n FROM raw WHERE date < '2026-12-29' GROUP BY date; -- want warning "line 83 has taken some of these rows to tot"
-- file
INSERT INTO tot SELECT date, count() AS n FROM raw WHERE date < '2026-12-29' GROUP BY date;
-- file
DELETE FROM raw WHERE date = '2026-12-29';
INSERT INTO raw SELECT * FROM staged WHERE date = '2026-12-29'; -- want warning "takes them a second time"
-- file
DELETE FROM raw WHERE date = '2026-12-29';
DELETE FROM tot WHERE date = '2026-12-29';
INSERT INTO raw SELECT * FROM staged WHERE date = '2026-12-29';
-- file
CREATE MATERIALIZED VIEW other TO tot AS SELECT date, count() AS n FROM raw WHERE date < '2026-12-29' GROUP BY date;
CREATE MATERIALIZED VIEW mv2 TO tot AS SELECT date, count() AS n FROM raw WHERE date >= '2026-12-29' GROUP BY date; -- want warning "mv writes the same rows"
-- history
CREATE TABLE ev (t DateTime, u String, assigned Bool) ENGINE = MergeTree ORDER BY t;
CREATE TABLE latest (u String, assigned Bool) ENGINE = ReplacingMergeTree ORDER BY u;
CREATE TABLE stamped (u String, assigned Bool, at DateTime DEFAULT now()) ENGINE = ReplacingMergeTree(at) ORDER BY u;
CREATE TABLE each AS ev ENGINE = ReplacingMergeTree ORDER BY (u, t);
CREATE MATERIALIZED VIEW latest_mv TO latest AS SELECT u, assigned FROM ev WHERE t >= '2026-12-01';
CREATE MATERIALIZED VIEW stamped_mv TO stamped AS SELECT u, assigned FROM ev WHERE t >= '2026-12-01';
CREATE MATERIALIZED VIEW each_mv TO each AS SELECT * FROM ev WHERE t >= '2026-12-01';
-- file
INSERT INTO latest SELECT u, assigned FROM ev WHERE t < '2026-12-01'; -- want warning "latest has no version column, and keeps what is inserted last"
INSERT INTO latest SELECT u, argMax(assigned, t) FROM ev WHERE u NOT IN (SELECT u FROM latest) GROUP BY u;
INSERT INTO stamped (u, assigned) SELECT u, assigned FROM ev WHERE t < '2026-12-01'; -- want warning "the version at of stamped is now\(\)"
INSERT INTO stamped SELECT u, assigned, t FROM ev WHERE t < '2026-12-01';
INSERT INTO each SELECT * FROM ev WHERE t < '2026-12-01';

-- history
CREATE TABLE raw (day Date, n UInt64, m UInt64) ENGINE = MergeTree ORDER BY day;
CREATE TABLE tot (kind String, n UInt64, m UInt64) ENGINE = SummingMergeTree ORDER BY kind;
CREATE MATERIALIZED VIEW mv TO tot AS SELECT 'in' AS kind, sum(n) AS n FROM raw;
-- file
INSERT INTO tot (kind, n) SELECT 'out', sum(m) FROM raw;
INSERT INTO tot (kind, m) SELECT 'in', sum(m) FROM raw;
INSERT INTO tot (kind, n) SELECT 'in', sum(n) FROM raw; -- want warning "count twice"
CREATE MATERIALIZED VIEW hourly REFRESH EVERY 1 HOUR APPEND TO tot AS SELECT 'all' AS kind, sum(n) AS n FROM raw; -- want warning "each refresh adds"
CREATE MATERIALIZED VIEW daily REFRESH EVERY 1 DAY APPEND TO tot AS SELECT 'day' AS kind, sum(n) AS n FROM raw WHERE day = yesterday();

-- history
CREATE TABLE raw (id UInt8, ts DateTime, v Float64) ENGINE = MergeTree ORDER BY ts;
CREATE TABLE daily (id UInt8, day Date, v SimpleAggregateFunction(anyLast, Float64)) ENGINE = AggregatingMergeTree ORDER BY (id, day);
CREATE MATERIALIZED VIEW mv TO daily AS SELECT id, toDate(ts) AS day, anyLast(v) AS v FROM raw WHERE ts >= '2026-12-31 08:58:00' GROUP BY id, day;
-- file
INSERT INTO daily SELECT id, toDate(ts) AS day, anyLast(v) FROM raw WHERE ts < '2026-12-31 08:58:00' GROUP BY id, day; -- want warning "these older rows replace the newer ones"
-- file
INSERT INTO daily SELECT id, toDate(ts) AS day, anyLast(v) FROM raw WHERE ts < '2026-12-31 00:00:00' GROUP BY id, day;
-- file
CREATE TABLE next AS daily;
EXCHANGE TABLES daily AND next;
INSERT INTO daily SELECT * FROM next; -- want warning "any that it has taken since the swap"
