CREATE TABLE users (id UInt64, city String) ENGINE = ReplacingMergeTree ORDER BY id;
CREATE TABLE versioned (id UInt64, city String, v UInt8) ENGINE = ReplacingMergeTree(v) ORDER BY id;
CREATE TABLE hashed (id UInt64, raw String EPHEMERAL, h UInt64 MATERIALIZED length(raw), twice UInt64 MATERIALIZED id * 2) ENGINE = MergeTree ORDER BY id;
CREATE TABLE stamped (id UInt64, at DateTime MATERIALIZED now()) ENGINE = MergeTree ORDER BY id;
CREATE TABLE users2 AS users;
CREATE TABLE versioned2 AS versioned;
CREATE TABLE hashed2 AS hashed;
CREATE TABLE stamped2 AS stamped;
-- The source is still empty.
INSERT INTO users2 SELECT * FROM users;
-- file
INSERT INTO users2 SELECT * FROM users; -- want warning "versions that were replaced can win in users2"
INSERT INTO users2 SELECT * FROM users FINAL;
INSERT INTO users2 SELECT id, any(city) FROM users GROUP BY id;
INSERT INTO versioned2 SELECT * FROM versioned;
INSERT INTO hashed2 SELECT * FROM hashed; -- want warning "hashed2 works out h anew"
INSERT INTO hashed2 (id, raw) SELECT id, 'x' FROM hashed;
INSERT INTO hashed2 (id, h) SETTINGS insert_allow_materialized_columns = 1 SELECT id, h FROM hashed;
INSERT INTO stamped2 SELECT * FROM stamped; -- want warning "works out at anew"
INSERT INTO stamped2 SELECT id FROM versioned FINAL;
CREATE TABLE every_version AS users ENGINE = ReplacingMergeTree ORDER BY (id, city);
INSERT INTO every_version SELECT * FROM users; -- want warning "keeps apart the versions"
INSERT INTO every_version SELECT * FROM users FINAL;
-- file
CREATE TABLE visits (site UInt8, visit UInt64, v UInt8, n UInt64, f Nullable(Float32)) ENGINE = ReplacingMergeTree(v) ORDER BY (site, visit);
-- file
CREATE TABLE by_site AS visits ENGINE = ReplacingMergeTree(v) ORDER BY site;
CREATE TABLE turned AS visits ENGINE = ReplacingMergeTree(v) ORDER BY (visit, site);
CREATE TABLE narrow (visit UInt64, n UInt32, f Float32) ENGINE = MergeTree ORDER BY visit;
INSERT INTO by_site SELECT * FROM visits; -- want warning "differ only in visit become one"
INSERT INTO turned SELECT * FROM visits;
INSERT INTO narrow (visit, n) SELECT visit, n FROM visits FINAL; -- want warning "n goes into a column of UInt32"
INSERT INTO narrow (visit, f) SELECT visit, f FROM visits FINAL; -- want warning "a NULL becomes the default"
INSERT INTO narrow SELECT visit, toUInt32(n) AS n, ifNull(f, 0) AS f FROM visits FINAL;
-- file
CREATE TABLE marked (id UInt64, at DateTime, gone UInt8) ENGINE = ReplacingMergeTree(at, gone) PARTITION BY toYYYYMM(at) ORDER BY id;
-- file
CREATE TABLE marked2 AS marked;
INSERT INTO marked2 SELECT * FROM marked FINAL SETTINGS do_not_merge_across_partitions_select_final = 1; -- want warning "counts again"
INSERT INTO marked2 SELECT * FROM marked FINAL;
-- history
CREATE TABLE raw (site UInt8, day Date, n UInt64) ENGINE = MergeTree PARTITION BY day ORDER BY site;
CREATE TABLE sums AS raw ENGINE = SummingMergeTree(n) PARTITION BY day ORDER BY site;
CREATE TABLE latest AS raw ENGINE = ReplacingMergeTree PARTITION BY day ORDER BY site;
CREATE TABLE recent AS raw ENGINE = MergeTree PARTITION BY day ORDER BY site TTL day + INTERVAL 1 MONTH;
CREATE TABLE fed AS recent;
CREATE MATERIALIZED VIEW feed TO fed AS SELECT * FROM raw;
-- file
INSERT INTO latest SELECT * FROM raw; -- want warning "with equal site become one"
INSERT INTO latest SELECT * FROM sums; -- want warning "does not merge rows as sums does"
INSERT INTO latest SELECT * FROM sums FINAL;
INSERT INTO sums SELECT * FROM latest FINAL; -- want warning "drops the rows of latest whose summed columns are all 0"
ALTER TABLE raw MOVE PARTITION '2026-01-01' TO TABLE recent; -- want warning "TTL of recent deletes rows that raw keeps"
ALTER TABLE raw ATTACH PARTITION '2026-01-01' FROM recent;
INSERT INTO fed SELECT * FROM raw;
INSERT INTO recent SELECT site, day, sum(n) FROM raw GROUP BY site, day;
-- history
CREATE TABLE counts (site UInt8, n UInt64 MATERIALIZED 1) ENGINE = SummingMergeTree ORDER BY site;
CREATE TABLE next AS counts;
-- file
INSERT INTO next SELECT * FROM counts; -- want warning "works out n anew"
-- history
CREATE TABLE bills (org UInt32, cents Nullable(Decimal(18, 4)), at DateTime64(3), tags Map(String, Nullable(String))) ENGINE = MergeTree ORDER BY org;
CREATE TABLE whole (org Int32, cents Int64, at Date) ENGINE = MergeTree ORDER BY org;
CREATE TABLE same (org UInt32, cents Decimal(38, 4), tags Map(String, String)) ENGINE = MergeTree ORDER BY org;
-- file
CREATE MATERIALIZED VIEW a TO same AS SELECT org, sum(cents) AS cents FROM bills GROUP BY org; -- want warning "a NULL fails the insert"
CREATE MATERIALIZED VIEW b TO same AS SELECT org, cents FROM bills WHERE cents IS NOT NULL;
CREATE MATERIALIZED VIEW c TO whole AS SELECT org, at, ifNull(cents, 0) AS cents FROM bills; -- want warning "values lose precision"
CREATE MATERIALIZED VIEW d TO whole AS SELECT org, at, toInt64(ifNull(cents, 0)) AS cents FROM bills;
INSERT INTO same (org, tags) SELECT org, tags FROM bills; -- want warning "a NULL has no value"
-- history
CREATE TABLE a (sid UInt64, psid UInt64, v UInt8) ENGINE = ReplacingMergeTree(v) ORDER BY sid;
CREATE TABLE b AS a;
-- file
INSERT INTO b SELECT psid AS sid, psid, v FROM a FINAL; -- want warning "key column sid gets other values"
INSERT INTO b (sid, psid, v) SELECT sid % 10, psid, v FROM a FINAL; -- want warning "key column sid"
INSERT INTO b (sid, psid, v) SELECT toUInt64(x.sid), psid, v FROM a AS x FINAL;
INSERT INTO b (sid, v) SELECT sid, v FROM a FINAL; -- want warning "this leaves out psid"
-- history
CREATE TABLE series (date Date, id UInt64, labels String) ENGINE = ReplacingMergeTree(date) PARTITION BY toMonday(date) ORDER BY id;
CREATE TABLE unversioned (date Date, id UInt64, labels String) ENGINE = ReplacingMergeTree PARTITION BY toMonday(date) ORDER BY id;
CREATE TABLE yearly (date Date, id UInt64, labels String) ENGINE = ReplacingMergeTree(date) PARTITION BY toYear(date) ORDER BY id;
CREATE TABLE daily (date Date, id UInt64, labels String) ENGINE = ReplacingMergeTree(date) PARTITION BY date ORDER BY id;
CREATE TABLE plain (date Date, id UInt64, labels String) ENGINE = MergeTree ORDER BY id;
-- file
INSERT INTO unversioned SELECT * FROM series; -- want warning "select_final = 1"
INSERT INTO plain SELECT * FROM series; -- want warning "to 0 if only the newest counts"
INSERT INTO yearly SELECT * FROM series; -- want warning "only its partitions by toMonday"
INSERT INTO yearly SELECT * FROM series FINAL;
INSERT INTO daily SELECT * FROM series;

-- history
CREATE TABLE l (id UInt64, s String) ENGINE = MergeTree ORDER BY id;
CREATE TABLE d AS l ENGINE = Distributed(main, currentDatabase(), l, id);
-- file
RENAME TABLE l TO l_old, d TO d_old;
CREATE TABLE l AS l_old;
CREATE TABLE d AS l ENGINE = Distributed(main, currentDatabase(), l, id);
INSERT INTO d SELECT * FROM d_old; -- want warning "copies that table into itself"
INSERT INTO d SELECT * FROM cluster(main, currentDatabase(), l_old);
-- history
CREATE TABLE l (id UInt64, n UInt8) ENGINE = ReplacingMergeTree ORDER BY id;
CREATE TABLE plain (id UInt64, n UInt8) ENGINE = MergeTree ORDER BY id;
CREATE VIEW shown AS SELECT * FROM l;
-- file
INSERT INTO plain SELECT * FROM shown FINAL; -- want warning "ignores a FINAL after a view"
CREATE TABLE plain_next AS plain;
INSERT INTO plain_next SELECT * FROM plain LIMIT 9 OFFSET 9; -- want warning "cut by OFFSET"
INSERT INTO plain_next SELECT * FROM plain ORDER BY id LIMIT 9 OFFSET 9;
-- history
CREATE TABLE t (id UInt8) ENGINE = MergeTree ORDER BY id;
CREATE TABLE next AS t;
-- file
INSERT INTO next FROM t SELECT id;

-- history
CREATE TABLE repos (id UInt64, kind String, stars UInt64, seen DateTime) ENGINE = ReplacingMergeTree(seen) PARTITION BY toYYYYMM(seen) ORDER BY id;
CREATE TABLE kinds (id UInt64, kind String, stars UInt64, seen DateTime) ENGINE = ReplacingMergeTree(seen) PARTITION BY kind ORDER BY (kind, id);
CREATE TABLE totals (kind String, stars UInt64) ENGINE = SummingMergeTree ORDER BY kind;
-- file
INSERT INTO totals SELECT kind, sum(stars) FROM repos GROUP BY kind; -- want warning "to 0 if only the newest counts"
-- file
INSERT INTO totals SELECT kind, sum(stars) FROM kinds GROUP BY kind; -- want warning "select_final = 1 in the SETTINGS"

-- history
CREATE TABLE points (at DateTime, n UInt64) ENGINE = MergeTree ORDER BY at;
CREATE TABLE points_next AS points;
-- file
INSERT INTO points_next SELECT * FROM points WHERE at < '2026-12-29';
INSERT INTO points_next SELECT * FROM points WHERE at >= '2026-12-30'; -- want warning "no piece of this copy takes"
-- file
INSERT INTO points_next SELECT * FROM points WHERE at > '2026-12-29';
INSERT INTO points_next SELECT * FROM points WHERE at < '2026-12-29'; -- want warning "no piece of this copy takes"
-- file
INSERT INTO points_next SELECT * FROM points WHERE at >= '2026-12-30';
INSERT INTO points_next SELECT * FROM points WHERE at < '2026-12-29';
INSERT INTO points_next SELECT * FROM points WHERE at >= '2026-12-29' AND at < '2026-12-30';
-- file
INSERT INTO points_next SELECT * FROM points WHERE at >= '2026-01-01' AND at < '2026-02-01';
INSERT INTO points_next SELECT * FROM points WHERE at >= '2026-12-01';

-- history
CREATE TABLE pages (site UInt64, path String, views UInt64) ENGINE = ReplacingMergeTree ORDER BY (site, path);
CREATE TABLE page_sums (site UInt64, path String, views UInt64) ENGINE = SummingMergeTree ORDER BY (site, path);
-- file
INSERT INTO pages SELECT site, lower(path) AS p, views FROM pages FINAL WHERE path != lower(path); -- want warning "key column path other values"
-- file
INSERT INTO pages SELECT 1, path, views FROM pages FINAL WHERE site = 2; -- want warning "key column site other values"
-- file
INSERT INTO pages SELECT 2, path, views + 1 FROM pages FINAL WHERE site = 2;
-- file
INSERT INTO pages SELECT site, lower(path) AS p, sum(views) FROM pages FINAL GROUP BY site, p;
-- file
INSERT INTO page_sums SELECT 1, path, views FROM page_sums WHERE site = 2;

-- history
CREATE TABLE acts (action Enum8('a' = 1, 'b' = 2, 'c' = 3)) ENGINE = MergeTree ORDER BY action;
CREATE TABLE act_counts (action Enum8('a' = 1, 'b' = 2), n UInt64) ENGINE = SummingMergeTree ORDER BY action;
-- file
CREATE MATERIALIZED VIEW counted TO act_counts AS SELECT action, count() AS n FROM acts GROUP BY action; -- want warning "cannot be read"
-- file
ALTER TABLE counted MODIFY QUERY SELECT CAST(action AS Enum8('a' = 1, 'b' = 2)) AS action, count() AS n FROM acts GROUP BY action; -- want warning "even after a CAST"
-- file
ALTER TABLE counted MODIFY QUERY SELECT action, count() AS n FROM acts WHERE action != 'c' GROUP BY action;

-- history
CREATE TABLE t (a UInt32, b UInt32) ENGINE = MergeTree ORDER BY a;
CREATE TABLE u (total UInt16, took UInt16) ENGINE = MergeTree ORDER BY total;
-- file
CREATE MATERIALIZED VIEW v TO u AS SELECT a + b AS total, a - b AS took FROM t; -- want warning "where a . b goes into a column of UInt16"

-- history
CREATE TABLE daily (id UInt64, d Date, v UInt32) ENGINE = ReplacingMergeTree PARTITION BY toYYYYMM(d) ORDER BY id;
CREATE TABLE a AS daily;
CREATE TABLE b AS daily;
-- file
INSERT INTO a SELECT * FROM daily FINAL; -- want note "which no merge would"
INSERT INTO b SELECT * FROM daily FINAL SETTINGS do_not_merge_across_partitions_select_final = 0;
-- history
CREATE TABLE logs (t DateTime, expires DateTime) ENGINE = MergeTree ORDER BY t TTL expires;
CREATE TABLE next (t DateTime, expires DateTime) ENGINE = MergeTree ORDER BY t TTL expires;
-- file
INSERT INTO next SELECT t, t FROM logs; -- want warning "expires gets the values of t"
INSERT INTO next SELECT t, expires FROM logs;
