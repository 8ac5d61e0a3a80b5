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
DROP TABLE t; -- want note "looks whole"
RENAME TABLE next TO t;
-- history
CREATE TABLE t (id UInt64, s String) ENGINE = MergeTree ORDER BY id;
CREATE TABLE source AS t;
-- file
CREATE TABLE a AS t;
INSERT INTO a SELECT * FROM t;
EXCHANGE TABLES t AND a;
DROP TABLE a; -- want note "looks whole"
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
DROP TABLE finer; -- want note "looks whole"
CREATE TABLE coarser (a UInt8, b UInt8) ENGINE = ReplacingMergeTree ORDER BY b;
INSERT INTO coarser SELECT * FROM t;
EXCHANGE TABLES t AND coarser;
DROP TABLE coarser; -- want note "merges rows in another way"
