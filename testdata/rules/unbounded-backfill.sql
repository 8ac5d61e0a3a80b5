CREATE TABLE t (dt DateTime, k String) ENGINE = MergeTree PARTITION BY toYYYYMM(dt) ORDER BY k;
CREATE TABLE copy AS t;
INSERT INTO copy SELECT * FROM t;
-- file
INSERT INTO copy SELECT * FROM t; -- want note "run it with .ddlgate apply --by-partition"
INSERT INTO copy SELECT toDate(dt) AS day, max(k) FROM t GROUP BY day; -- want note "run it with .ddlgate apply --by-partition"
INSERT INTO copy SELECT max(dt), k FROM t GROUP BY k; -- want note "a group may have rows in several partitions"
INSERT INTO copy SELECT DISTINCT * FROM t; -- want note "its DISTINCT"
INSERT INTO copy SELECT * FROM unknown; -- want note "a range at a time"
INSERT INTO copy SELECT * FROM t WHERE dt < '2026-01-01';
INSERT INTO copy SELECT * FROM (SELECT * FROM t LIMIT 10);
INSERT INTO copy SELECT now(), '' FROM numbers(10);
-- file
CREATE TABLE latest AS t ENGINE = ReplacingMergeTree ORDER BY k;
INSERT INTO latest SELECT * FROM t;
DROP TABLE IF EXISTS anew;
CREATE TABLE anew AS t;
INSERT INTO anew SELECT * FROM t;
TRUNCATE TABLE copy;
INSERT INTO copy SELECT * FROM t;
CREATE TABLE once AS t;
INSERT INTO once SELECT * FROM t; -- want note "cannot be resumed"
