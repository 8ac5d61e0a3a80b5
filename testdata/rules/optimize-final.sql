CREATE TABLE t (id UInt64, dt DateTime, a UInt32, s String) ENGINE = MergeTree PARTITION BY toYYYYMM(dt) ORDER BY (id, a);
-- file
OPTIMIZE TABLE t FINAL; -- want warning "OPTIMIZE TABLE t PARTITION ID \{id:String\} FINAL;"
OPTIMIZE TABLE t DEDUPLICATE BY id, a, dt; -- want warning "DEDUPLICATE BY id, a, dt;"
OPTIMIZE TABLE t ON CLUSTER main FINAL; -- want error "holds the DDL queue"
OPTIMIZE TABLE t PARTITION 202601 FINAL;
OPTIMIZE TABLE t;
-- history
CREATE TABLE t (id UInt64, dt DateTime, s String, e Enum8('a' = 1, 'b' = 2), al UInt8 ALIAS 1) ENGINE = MergeTree ORDER BY id;
-- file
OPTIMIZE TABLE t FINAL; -- want warning "^[^{]*cannot be split[^{]*$"
-- history
CREATE TABLE list (id UInt8, name String) ENGINE = ReplacingMergeTree ORDER BY id;
CREATE TABLE unseeded AS list;
CREATE TABLE copied AS list;
CREATE TABLE fed AS list;
CREATE TABLE timed (id UInt8, dt DateTime) ENGINE = ReplacingMergeTree ORDER BY id;
CREATE MATERIALIZED VIEW feeder TO fed AS SELECT id, name FROM unseeded;
INSERT INTO list VALUES (1, 'open');
INSERT INTO fed VALUES (1, 'open');
INSERT INTO timed VALUES (1, 0);
INSERT INTO copied VALUES (1, 'open');
INSERT INTO copied SELECT id, name FROM elsewhere;
-- file
OPTIMIZE TABLE list FINAL;
OPTIMIZE TABLE schema_migrations FINAL;
OPTIMIZE TABLE list ON CLUSTER main FINAL; -- want error "holds the DDL queue"
OPTIMIZE TABLE unseeded FINAL; -- want warning "all of unseeded"
OPTIMIZE TABLE copied FINAL; -- want warning "all of copied"
OPTIMIZE TABLE fed FINAL; -- want warning "all of fed"
OPTIMIZE TABLE timed FINAL; -- want warning "all of timed"
-- history live
CREATE TABLE schema_migrations (version Int64) ENGINE = MergeTree ORDER BY version;
-- file
OPTIMIZE TABLE schema_migrations FINAL; -- want warning "all of schema_migrations"
-- history
CREATE TABLE raw (k String, n UInt64) ENGINE = MergeTree ORDER BY k;
CREATE TABLE totals AS raw ENGINE = SummingMergeTree ORDER BY k;
CREATE MATERIALIZED VIEW mv TO totals AS SELECT k, n FROM raw;
-- file
CREATE TABLE filled AS raw;
INSERT INTO filled SELECT * FROM raw;
OPTIMIZE TABLE filled FINAL;
OPTIMIZE TABLE filled ON CLUSTER main FINAL; -- want error "holds the DDL queue"
CREATE TABLE linked AS raw;
ALTER TABLE linked ATTACH PARTITION tuple() FROM raw;
OPTIMIZE TABLE linked FINAL; -- want warning "all of linked"
INSERT INTO totals SELECT k, sum(n) FROM raw GROUP BY k;
OPTIMIZE TABLE totals FINAL;
-- file
OPTIMIZE TABLE totals FINAL; -- want warning "all of totals"
INSERT INTO filled SELECT * FROM linked;
OPTIMIZE TABLE filled FINAL; -- want warning "all of filled"
