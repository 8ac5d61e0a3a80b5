CREATE TABLE t (id UInt64) ENGINE = MergeTree ORDER BY id;
CREATE TABLE r (id UInt64) ENGINE = ReplacingMergeTree ORDER BY id;
CREATE TABLE empty AS t;
INSERT INTO empty SELECT * FROM t;
EXCHANGE TABLES t AND empty;
-- file
CREATE TABLE a AS t;
INSERT INTO a SELECT * FROM t;
EXCHANGE TABLES a AND t; -- want warning "reach t between.*\nswap the tables while the new one is empty"
CREATE TABLE b ENGINE = ReplacingMergeTree ORDER BY id AS SELECT * FROM r;
RENAME TABLE r TO r_old, b TO r; -- want warning "lost\npause the inserts"
CREATE OR REPLACE TABLE r ENGINE = MergeTree ORDER BY id AS SELECT * FROM r; -- want warning "reach r"
CREATE TABLE c AS t;
INSERT INTO c SELECT * FROM t;
ALTER TABLE t REPLACE PARTITION tuple() FROM c; -- want warning "reach t"
-- file
DROP TABLE t;
RENAME TABLE c TO t; -- want warning "reach t"
-- file
-- A view feeds the copy.
CREATE TABLE d AS t;
CREATE MATERIALIZED VIEW bridge TO d AS SELECT * FROM t;
INSERT INTO d SELECT * FROM t WHERE id < 100;
EXCHANGE TABLES t AND d;
DROP VIEW bridge;
-- The swap comes first.
CREATE TABLE e AS t;
EXCHANGE TABLES t AND e;
INSERT INTO t SELECT * FROM e;
-- The rest is fetched afterwards.
CREATE TABLE f AS t;
INSERT INTO f SELECT * FROM t WHERE id < 100;
EXCHANGE TABLES t AND f;
INSERT INTO t SELECT * FROM f WHERE id >= 100;
-- history
CREATE TABLE next (id UInt64) ENGINE = MergeTree ORDER BY id;
INSERT INTO next SELECT * FROM unknown;
EXCHANGE TABLES unknown AND next; -- want warning "reach unknown"
-- history
CREATE TABLE t (id UInt64) ENGINE = MergeTree ORDER BY id;
-- file
RENAME TABLE t TO backup;
CREATE TABLE t AS backup;
INSERT INTO t SELECT * FROM backup;
DROP TABLE backup;
-- file
-- The name of the first backup is used again.
CREATE TABLE next AS t;
INSERT INTO next SELECT * FROM t;
RENAME TABLE t TO backup;
RENAME TABLE next TO t; -- want warning "reach t"
-- file
CREATE TABLE next AS t;
INSERT INTO next SELECT * FROM t;
DROP TABLE t;
RENAME TABLE next TO t; -- want warning "reach t"

-- history
CREATE TABLE db.a (id UInt64) ENGINE = MergeTree ORDER BY id;
CREATE TABLE db.b AS db.a;
CREATE TABLE db.b_all AS db.a ENGINE = Distributed(main, db, b, id);
-- file
CREATE TABLE db.a2 AS db.a;
INSERT INTO FUNCTION cluster(main, db.a2) SELECT * FROM cluster(main, db.a);
EXCHANGE TABLES db.a AND db.a2; -- want warning "reach db.a between"
CREATE TABLE db.b2 AS db.b;
INSERT INTO FUNCTION cluster(main, db.b2) SELECT * FROM db.b_all WHERE id < 9;
EXCHANGE TABLES db.b AND db.b2;
INSERT INTO db.b_all SELECT * FROM cluster(main, db.b2) WHERE id >= 9;
-- history
CREATE TABLE goose_db_version (version_id Int64) ENGINE = MergeTree ORDER BY version_id;
-- file
CREATE TABLE next AS goose_db_version;
INSERT INTO next SELECT * FROM goose_db_version;
EXCHANGE TABLES goose_db_version AND next;
-- history
CREATE TABLE t (id UInt64) ENGINE = MergeTree ORDER BY id;
-- file
CREATE TABLE next AS t;
INSERT INTO next SELECT * FROM t;
RENAME TABLE t TO old;
RENAME TABLE next TO t; -- want warning "reach t between"
-- file
CREATE TABLE next AS t;
INSERT INTO next SELECT * FROM t;
RENAME TABLE t TO old;
RENAME TABLE next TO t; -- want warning "reach t between"
