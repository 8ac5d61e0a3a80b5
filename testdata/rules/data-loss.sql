CREATE TABLE a (x UInt8, y UInt8 ALIAS x) ENGINE = MergeTree ORDER BY tuple();
CREATE TABLE a_all AS a ENGINE = Distributed(main, currentDatabase(), a);
CREATE VIEW v AS SELECT * FROM a;
CREATE MATERIALIZED VIEW feeding TO a AS SELECT 1 AS x FROM t;
CREATE MATERIALIZED VIEW storing ENGINE = MergeTree ORDER BY x AS SELECT x FROM a;
CREATE TABLE inbox (x UInt8) ENGINE = Null;
CREATE TABLE t (id UInt64, dt DateTime, a UInt32, s String) ENGINE = MergeTree PARTITION BY toYYYYMM(dt) ORDER BY (id, a);
-- file
ALTER TABLE t DROP COLUMN s; -- want warning "the column s"
ALTER TABLE t DROP PARTITION 202401; -- want warning "DETACH PARTITION 202401"
ALTER TABLE t DROP DETACHED PARTITION 202401; -- want warning "detached parts"
ALTER TABLE a CLEAR COLUMN x; -- want warning "the column x"
ALTER TABLE a DROP COLUMN y;
ALTER TABLE a DROP COLUMN IF EXISTS absent;
ALTER TABLE a_all DROP COLUMN y;
ALTER TABLE t ADD COLUMN scratch UInt8;
ALTER TABLE t DROP COLUMN scratch;
ALTER TABLE t DROP INDEX i;
TRUNCATE TABLE t; -- want warning "all rows of t"
DROP TABLE a_all, v, feeding, inbox;
DROP VIEW storing; -- want warning "all rows of storing"
DROP VIEW IF EXISTS unknown_view;
DROP TABLE unknown; -- want warning "all rows of unknown"
DROP TABLE IF EXISTS unknown;
CREATE OR REPLACE TABLE t (x UInt8) ENGINE = MergeTree ORDER BY x; -- want warning "all rows of t"
DROP TABLE t;
DROP DATABASE shop; -- want warning "database shop"
CREATE DATABASE scratch;
DROP DATABASE scratch;
-- history
CREATE TABLE t (id UInt64, dt DateTime, s String, e Enum8('a' = 1, 'b' = 2), al UInt8 ALIAS 1) ENGINE = MergeTree ORDER BY id;
-- file
ALTER TABLE t MODIFY COLUMN al UInt8 ALIAS 2;
ALTER TABLE t MODIFY COLUMN s String ALIAS 'y'; -- want warning "the column s"
ALTER TABLE t MODIFY COLUMN dt DateTime EPHEMERAL; -- want warning "the column dt"
CREATE OR REPLACE VIEW t AS SELECT 1; -- want warning "all rows of t"
CREATE OR REPLACE VIEW t AS SELECT 2;
-- history
CREATE TABLE t (id UInt64) ENGINE = MergeTree ORDER BY id;
CREATE TABLE a ENGINE = Alias(currentDatabase(), 't');
CREATE TABLE odd (id UInt64) ENGINE = SomethingNew;
CREATE TABLE lake (id UInt64) ENGINE = S3('bucket');
-- file
TRUNCATE TABLE a; -- want warning "all rows of t"
ALTER TABLE a DROP PARTITION 1; -- want warning "PARTITION 1 of t"
DROP TABLE a;
DROP TABLE odd; -- want warning "all rows of odd"
TRUNCATE TABLE lake; -- want warning "all rows of lake"
DROP TABLE lake;
CREATE TEMPORARY TABLE t (a Int8);
TRUNCATE TABLE t;
DROP TABLE t;
TRUNCATE TABLE t; -- want warning "all rows of t"
CREATE MATERIALIZED VIEW adds REFRESH EVERY 1 HOUR APPEND TO t AS SELECT 1 AS id;
CREATE MATERIALIZED VIEW v REFRESH EVERY 1 HOUR TO t AS SELECT 1 AS id; -- want warning "all rows of t, which each refresh replaces"
DROP VIEW v;
CREATE MATERIALIZED VIEW v REFRESH EVERY 2 HOUR TO t AS SELECT 1 AS id;
INSERT INTO t VALUES (1); -- want warning "at the next refresh of v"
DROP TABLE IF EXISTS a_mv;
CREATE MATERIALIZED VIEW a_mv TO b AS SELECT id FROM c;
-- atlas:nolint destructive
DROP TABLE meant;
-- atlas:nolint data_depend
DROP TABLE not_meant; -- want warning "all rows of not_meant"
CREATE TABLE next (id UInt64) ENGINE = MergeTree ORDER BY id;
INSERT INTO next SELECT id FROM old;
EXCHANGE TABLES old AND next;
DROP TABLE next; -- want note "the old table of a swap"
-- history
CREATE TABLE t (id UInt64, twice UInt64 MATERIALIZED id * 2) ENGINE = MergeTree ORDER BY id;
-- file
DROP TABLE IF EXISTS work;
CREATE TABLE work AS t;
INSERT INTO work SELECT * FROM t;
DROP TABLE work;
ALTER TABLE t DROP COLUMN twice;
-- file
CREATE TABLE next AS t;
ALTER TABLE next ATTACH PARTITION tuple() FROM t;
DROP TABLE t;
RENAME TABLE next TO t;
-- history
CREATE TABLE t (id UInt64, s String) ENGINE = MergeTree ORDER BY id;
CREATE TABLE source AS t;
-- file
CREATE TABLE a AS t;
INSERT INTO a SELECT * FROM t;
EXCHANGE TABLES t AND a;
DROP TABLE a;
CREATE TABLE b AS t;
INSERT INTO b SELECT * FROM t WHERE id > 1;
EXCHANGE TABLES t AND b;
DROP TABLE b; -- want note "may not copy all of it"
CREATE TABLE c AS t;
INSERT INTO c (id) SELECT id FROM t;
EXCHANGE TABLES t AND c;
DROP TABLE c; -- want note "selects no column s"
CREATE TABLE d AS t ENGINE = ReplacingMergeTree ORDER BY s;
INSERT INTO d SELECT * FROM t;
EXCHANGE TABLES t AND d;
DROP TABLE d; -- want note "merges rows in another way"
CREATE TABLE e (id UInt8, s String) ENGINE = MergeTree ORDER BY id;
INSERT INTO e SELECT * FROM t;
EXCHANGE TABLES t AND e;
DROP TABLE e; -- want note "a narrower type for id"
CREATE TABLE f AS t;
INSERT INTO f SELECT * FROM t;
INSERT INTO t VALUES (1, 'late');
EXCHANGE TABLES t AND f;
DROP TABLE f; -- want note "changes it after it was copied"
CREATE TABLE g ON CLUSTER main AS t;
INSERT INTO g SELECT * FROM t;
EXCHANGE TABLES t AND g ON CLUSTER main;
DROP TABLE g ON CLUSTER main; -- want warning "on every shard, but it was copied on only one"
CREATE TABLE h AS t;
INSERT INTO h SELECT * FROM source;
EXCHANGE TABLES t AND h;
DROP TABLE h; -- want warning "the rows that t had before its swap"
-- file
CREATE TABLE IF NOT EXISTS work AS source;
TRUNCATE TABLE work;
INSERT INTO work SELECT * FROM source;
DROP TABLE work;
DROP TABLE IF EXISTS old_view;
-- file
CREATE MATERIALIZED VIEW old_view TO t AS SELECT * FROM source;
-- history
CREATE TABLE t (id UInt64) ENGINE = MergeTree ORDER BY id;
-- file
CREATE TABLE staged AS t;
INSERT INTO staged SELECT * FROM t;
TRUNCATE TABLE t; -- want warning "all rows of t"
INSERT INTO t SELECT * FROM staged;
DROP TABLE staged;
-- file
CREATE TABLE staged AS t;
INSERT INTO staged SELECT * FROM t;
TRUNCATE TABLE t; -- want warning "all rows of t"
INSERT INTO t SELECT * FROM staged WHERE id > 1;
DROP TABLE staged; -- want warning "all rows of staged"
-- history
CREATE TABLE t (a UInt8, b UInt8) ENGINE = ReplacingMergeTree ORDER BY a;
-- file
CREATE TABLE finer (a UInt8, b UInt8) ENGINE = ReplacingMergeTree ORDER BY (b, a);
INSERT INTO finer SELECT * FROM t;
EXCHANGE TABLES t AND finer;
DROP TABLE finer;
CREATE TABLE coarser (a UInt8, b UInt8) ENGINE = ReplacingMergeTree ORDER BY b;
INSERT INTO coarser SELECT * FROM t;
EXCHANGE TABLES t AND coarser;
DROP TABLE coarser; -- want note "merges rows in another way"
-- history live
CREATE TABLE t (id UInt64) ENGINE = MergeTree ORDER BY id;
-- file
CREATE TABLE next AS t;
INSERT INTO next SELECT * FROM t;
EXCHANGE TABLES t AND next;
DROP TABLE next; -- want note "looks whole"
-- history
CREATE TABLE t (id UInt64, dt DateTime) ENGINE = ReplacingMergeTree PARTITION BY toDate(dt) ORDER BY id;
-- file
CREATE TABLE a AS t;
INSERT INTO a SELECT * FROM t FINAL SETTINGS do_not_merge_across_partitions_select_final = 1;
EXCHANGE TABLES t AND a;
DROP TABLE a;
CREATE TABLE b AS t;
INSERT INTO b SELECT * FROM t FINAL;
EXCHANGE TABLES t AND b;
DROP TABLE b; -- want note "may not copy all of it"
CREATE TABLE c (id UInt64, dt DateTime) ENGINE = ReplacingMergeTree PARTITION BY toDate(dt) ORDER BY id TTL dt + INTERVAL 1 DAY;
INSERT INTO c SELECT * FROM t;
EXCHANGE TABLES t AND c;
DROP TABLE c; -- want note "another TTL"
CREATE TABLE d AS t;
INSERT INTO d SELECT * FROM t;
EXCHANGE TABLES t AND d;
DROP TABLE d;
CREATE OR REPLACE TABLE all_of_them AS t ENGINE = Merge(currentDatabase(), '^t');
CREATE OR REPLACE TABLE unknown AS t; -- want warning "all rows of unknown"
CREATE OR REPLACE TABLE t (id UInt64) ENGINE = Null; -- want warning "all rows of t"
-- history
CREATE TABLE a (id UInt64, s String) ENGINE = MergeTree ORDER BY id;
CREATE TABLE b AS a;
CREATE TABLE c AS a;
CREATE TABLE kept AS a;
-- file
INSERT INTO kept SELECT * FROM a;
INSERT INTO kept (id) SELECT id FROM b;
INSERT INTO kept SELECT * FROM c WHERE id > 1;
-- file
DROP TABLE a; -- want warning "its copy in kept lacks the rows that arrived after 2.sql:[0-9]+\n"
DROP TABLE b; -- want warning "and the values of s"
DROP TABLE c; -- want warning "all rows of c"
-- history
CREATE TABLE raw (k String, dt DateTime) ENGINE = MergeTree ORDER BY k;
CREATE TABLE totals (k String, n UInt64) ENGINE = SummingMergeTree ORDER BY k;
CREATE MATERIALIZED VIEW mv TO totals AS SELECT k, count() AS n FROM raw WHERE k != '' GROUP BY k;
-- file
CREATE TABLE a AS totals;
INSERT INTO a SELECT k, count() AS n FROM raw WHERE k != '' GROUP BY k;
EXCHANGE TABLES totals AND a;
DROP TABLE a;
CREATE TABLE b AS totals;
INSERT INTO b SELECT k, count() AS n FROM raw WHERE dt > '2026-01-01' GROUP BY k;
EXCHANGE TABLES totals AND b;
DROP TABLE b; -- want warning "no statement was found that copies them"
ALTER TABLE raw MODIFY TTL dt + INTERVAL 1 DAY;
CREATE TABLE c AS totals;
INSERT INTO c SELECT k, count() AS n FROM raw WHERE k != '' GROUP BY k;
EXCHANGE TABLES totals AND c;
DROP TABLE c; -- want warning "expired or were deleted in raw"
-- history
CREATE TABLE t (id UInt64, a UInt32, b UInt32, c UInt32, d UInt32) ENGINE = MergeTree ORDER BY id;
ALTER TABLE t ADD COLUMN a2 UInt64 DEFAULT a, ADD COLUMN b2 UInt8 DEFAULT b, ADD COLUMN c2 UInt32 DEFAULT c, ADD COLUMN d2 UInt32 DEFAULT d;
ALTER TABLE t MATERIALIZE COLUMN a2;
-- file
ALTER TABLE t MODIFY COLUMN a2 REMOVE DEFAULT;
ALTER TABLE t DROP COLUMN a;
ALTER TABLE t MATERIALIZE COLUMN b2;
-- file
ALTER TABLE t MODIFY COLUMN b2 REMOVE DEFAULT;
ALTER TABLE t DROP COLUMN b; -- want warning "the column b"
ALTER TABLE t MODIFY COLUMN c2 REMOVE DEFAULT;
ALTER TABLE t DROP COLUMN c; -- want warning "the column c"
ALTER TABLE t MATERIALIZE COLUMN d2;
ALTER TABLE t MODIFY COLUMN d2 REMOVE DEFAULT;
ALTER TABLE t DROP COLUMN d; -- want warning "the column d"
-- history
CREATE TABLE t (id UInt64, s String) ENGINE = MergeTree ORDER BY id;
-- file
CREATE TABLE next AS t;
INSERT INTO next SELECT id, '' AS s FROM t;
EXCHANGE TABLES t AND next;
DROP TABLE next; -- want note "may give other values to s"
CREATE TABLE kept AS t;
INSERT INTO kept SELECT * FROM t;
TRUNCATE TABLE kept; -- want warning "all rows of kept"
DROP TABLE t; -- want warning "all rows of t"
-- history
CREATE TABLE t (dt DateTime) ENGINE = MergeTree ORDER BY dt TTL dt + toIntervalDay(1);
-- file
CREATE TABLE next (dt DateTime) ENGINE = MergeTree ORDER BY dt TTL dt + INTERVAL 1 DAY;
INSERT INTO next SELECT * FROM t;
EXCHANGE TABLES t AND next;
DROP TABLE next;
-- file
CREATE TABLE scores (org UInt8, id UInt8, n UInt8) ENGINE = ReplacingMergeTree PRIMARY KEY org ORDER BY (org, id);
CREATE TABLE plain_scores (org UInt8, id UInt8) ENGINE = MergeTree PRIMARY KEY org ORDER BY (org, id);
-- file
ALTER TABLE scores ADD COLUMN kind UInt8, MODIFY ORDER BY (org, id, kind);
ALTER TABLE scores MODIFY ORDER BY org; -- want warning "differ only in id, kind"
ALTER TABLE plain_scores MODIFY ORDER BY org;
-- history
CREATE TABLE labels (id UInt64) ENGINE = MergeTree ORDER BY id;
CREATE TABLE tags AS labels;
-- file
INSERT INTO tags SELECT id FROM labels WHERE NOT EXISTS (SELECT 1 FROM tags);
DROP TABLE labels; -- want warning "all rows of labels, except for what line \d+ has selected into tags"
DROP TABLE IF EXISTS unheard_of; -- want warning "all rows of unheard_of, if it exists"
DROP TABLE what_is_it; -- want warning "all rows of what_is_it, if it keeps any"
DROP TABLE tags_mv;
CREATE MATERIALIZED VIEW tags_mv TO tags AS SELECT id FROM elsewhere;
DROP TABLE inner_mv; -- want warning "if it keeps any"
CREATE TABLE outer_table AS tags;
CREATE MATERIALIZED VIEW inner_mv TO outer_table AS SELECT id FROM elsewhere;
-- history
CREATE TABLE t (id UInt64, s String) ENGINE = MergeTree ORDER BY id;
-- file
CREATE TABLE next AS t;
INSERT INTO next SELECT * FROM t;
RENAME TABLE t TO old1, next TO t;
-- file
CREATE TABLE next (id UInt64, s UInt64) ENGINE = MergeTree ORDER BY id;
INSERT INTO next SELECT id, cityHash64(s) AS s FROM t;
RENAME TABLE t TO old2, next TO t;
-- file
DROP TABLE old1;
-- file
CREATE TABLE next AS t;
INSERT INTO next SELECT * FROM t WHERE id > 1;
RENAME TABLE t TO old3, next TO t;
-- file
DROP TABLE old2; -- want note "old table of a swap.*since it has a WHERE"
CREATE TABLE next AS t;
INSERT INTO next SELECT id, s % 10 AS s FROM t;
EXCHANGE TABLES t AND next;
DROP TABLE next; -- want note "has converted the values of s"
-- history
CREATE TABLE raw (k String, dt DateTime) ENGINE = MergeTree ORDER BY k;
CREATE TABLE brief AS raw ENGINE = MergeTree ORDER BY k TTL dt + INTERVAL 1 DAY;
CREATE TABLE swapped AS raw;
CREATE TABLE spare AS raw;
CREATE TABLE slim AS raw;
CREATE TABLE a AS raw;
CREATE TABLE b AS raw;
CREATE TABLE c AS raw;
CREATE TABLE d AS raw;
CREATE TABLE e AS raw;
CREATE TABLE f AS raw;
CREATE MATERIALIZED VIEW a_mv TO a AS SELECT * FROM raw;
CREATE MATERIALIZED VIEW b_mv TO b AS SELECT * FROM brief;
CREATE MATERIALIZED VIEW c_mv TO c AS SELECT * FROM raw;
CREATE MATERIALIZED VIEW d_mv TO d AS SELECT * FROM swapped;
CREATE MATERIALIZED VIEW e_mv TO e AS SELECT * FROM slim;
CREATE MATERIALIZED VIEW f_mv TO f AS SELECT * FROM raw;
CREATE MATERIALIZED VIEW totals ENGINE = SummingMergeTree ORDER BY k AS SELECT k, count() AS n FROM raw GROUP BY k;
INSERT INTO c VALUES ('by hand', 0);
EXCHANGE TABLES swapped AND spare;
ALTER TABLE slim CLEAR COLUMN dt;
-- file
DROP VIEW a_mv, b_mv, c_mv, d_mv, e_mv;
DROP TABLE a;
DROP TABLE b; -- want warning "all rows of b"
DROP TABLE c; -- want warning "all rows of c"
DROP TABLE d; -- want warning "all rows of d"
DROP TABLE e; -- want warning "all rows of e"
TRUNCATE TABLE f;
INSERT INTO f SELECT * FROM raw;
DROP VIEW totals;
CREATE MATERIALIZED VIEW totals ENGINE = SummingMergeTree ORDER BY k AS SELECT k, count() AS n FROM raw GROUP BY k;
INSERT INTO totals SELECT k, count() AS n FROM raw GROUP BY k;
-- file
TRUNCATE TABLE f; -- want warning "all rows of f"
DROP VIEW totals; -- want warning "all rows of totals"
CREATE MATERIALIZED VIEW totals ENGINE = SummingMergeTree ORDER BY k AS SELECT k, count() AS n FROM raw GROUP BY k;
INSERT INTO totals SELECT k, count() AS n FROM raw WHERE dt > '2026-01-01' GROUP BY k;
-- file
DROP VIEW totals; -- want warning "all rows of totals"
DROP TABLE IF EXISTS filled;
CREATE TABLE filled AS raw;
INSERT INTO filled SELECT * FROM raw;
DROP TABLE IF EXISTS unfilled; -- want warning "if it exists"
CREATE TABLE unfilled AS raw;
ALTER TABLE made_elsewhere ADD COLUMN x UInt8;
DROP TABLE IF EXISTS doubtful; -- want warning "if it exists"
CREATE TABLE doubtful AS raw;
INSERT INTO doubtful SELECT * FROM raw;
-- history live
CREATE TABLE raw (k String) ENGINE = MergeTree ORDER BY k;
CREATE TABLE a AS raw;
CREATE MATERIALIZED VIEW a_mv TO a AS SELECT * FROM raw;
-- file
DROP VIEW a_mv;
DROP TABLE a; -- want warning "all rows of a"

-- history
CREATE TABLE t (day Date) ENGINE = MergeTree PARTITION BY toYYYYMM(day) ORDER BY day;
-- file
ALTER TABLE t FREEZE WITH NAME 'before';
TRUNCATE TABLE t; -- want warning "keep the copy that line \d+ has made"

-- history
CREATE TABLE ev (id UInt64) ENGINE = MergeTree ORDER BY id;
CREATE TABLE legacy (id UInt64) ENGINE = MergeTree ORDER BY id;
CREATE TABLE ids (id UInt64) ENGINE = MergeTree ORDER BY id;
CREATE MATERIALIZED VIEW ids_mv REFRESH EVERY 1 HOUR TO ids AS SELECT DISTINCT id FROM ev;
-- file
INSERT INTO ids SELECT id FROM legacy; -- want warning "at the next refresh of ids_mv"
INSERT INTO ids SELECT DISTINCT id FROM ev;

-- history
CREATE TABLE points (at DateTime, name String, n UInt64) ENGINE = MergeTree ORDER BY at;
-- file
OPTIMIZE TABLE points FINAL DEDUPLICATE;
OPTIMIZE TABLE points FINAL DEDUPLICATE BY at, name, n;
OPTIMIZE TABLE points FINAL DEDUPLICATE BY at, name; -- want warning "differ only in n, any one stays"
OPTIMIZE TABLE points FINAL DEDUPLICATE BY * EXCEPT n; -- want warning "the columns that it leaves out"

-- history
CREATE TABLE t (dt Date, model String, cost Float64) ENGINE = MergeTree PARTITION BY toYYYYMM(dt) ORDER BY dt;
-- file
CREATE TABLE fix AS t;
INSERT INTO fix SELECT * REPLACE (cost / 2 AS cost) FROM t WHERE toYYYYMM(dt) = 202610 AND model = 'old';
ALTER TABLE t REPLACE PARTITION 202610 FROM fix; -- want warning "puts back only the rows where model = 'old'"

-- history
CREATE DATABASE r ENGINE = Replicated('/db/r', '{shard}', '{replica}');
CREATE TABLE r.t (id UInt64, at DateTime) ENGINE = ReplicatedMergeTree PARTITION BY toYYYYMM(at) ORDER BY id;
-- file
ALTER TABLE r.t FREEZE WITH NAME 'one shard';
TRUNCATE TABLE r.t; -- want warning "ALTER TABLE r.t ON CLUSTER 'r' FREEZE"
