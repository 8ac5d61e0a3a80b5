CREATE TABLE t ON CLUSTER main (id UInt64) ENGINE = MergeTree ORDER BY id;
CREATE TABLE a ON CLUSTER main CLONE AS t; -- want note "copies no rows"
-- file
CREATE TABLE b ON CLUSTER main CLONE AS t; -- want error "CREATE TABLE b ON CLUSTER main AS t;\s+ALTER TABLE b ON CLUSTER main ATTACH PARTITION ALL FROM t;"
CREATE OR REPLACE TABLE b ON CLUSTER main CLONE AS unknown; -- want error "b is left empty"
CREATE TABLE IF NOT EXISTS b ON CLUSTER main CLONE AS t;
CREATE TABLE c CLONE AS t;
CREATE TABLE d ON CLUSTER main AS t;
SET distributed_ddl_entry_format_version = 2;
CREATE TABLE e ON CLUSTER main CLONE AS t;
