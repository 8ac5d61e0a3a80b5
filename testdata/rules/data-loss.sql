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
