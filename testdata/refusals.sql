-- rules/server_refuses_test.go runs each case through lint and on a real server.

-- schema
CREATE TABLE t (id UInt64, ts DateTime, s String, n Nullable(UInt8), x UInt32, y UInt32, z UInt32, w UInt32, d Date, tags Array(String),
  twice UInt64 DEFAULT y * 2, day Date MATERIALIZED toDate(ts), next UInt64 ALIAS id + 1, items Nested(k String, v UInt8),
  INDEX by_x x TYPE minmax, PROJECTION by_z (SELECT z, count() GROUP BY z), CONSTRAINT small CHECK w < 9)
ENGINE = MergeTree PARTITION BY toYYYYMM(ts) ORDER BY id TTL d + INTERVAL 9 YEAR;
CREATE TABLE twin AS t;
CREATE TABLE narrow (id UInt64, x UInt32) ENGINE = MergeTree ORDER BY id;
CREATE TABLE latest (id UInt64, x UInt32) ENGINE = ReplacingMergeTree ORDER BY id;
CREATE TABLE notes (id UInt64) ENGINE = Log;
CREATE TABLE cache (id UInt64) ENGINE = Memory;
CREATE TABLE sums (id UInt64, x UInt32, y UInt32) ENGINE = SummingMergeTree(x) ORDER BY id;
CREATE VIEW seen AS SELECT id FROM t;
CREATE TABLE keyed (a UInt8, b UInt8, c UInt8) ENGINE = MergeTree PRIMARY KEY a ORDER BY (a, b);
CREATE TABLE sampled (a UInt8, b UInt8) ENGINE = MergeTree ORDER BY (a, b) SAMPLE BY b;
CREATE TABLE parted (id UInt8, j JSON, pair Tuple(x UInt8), k String DEFAULT j.k::String, x UInt8 DEFAULT pair.x) ENGINE = MergeTree ORDER BY id;
CREATE TABLE derived (id UInt8, ts DateTime, day Date DEFAULT ts, month UInt8 DEFAULT toMonth(ts)) ENGINE = MergeTree PARTITION BY month ORDER BY (id, day);
CREATE TABLE inbox (id UInt64, x UInt32) ENGINE = Null;
CREATE TABLE inbox_of_copies AS inbox;
CREATE MATERIALIZED VIEW inbox_of_views TO inbox_of_copies AS SELECT * FROM inbox;
CREATE TABLE states (id UInt8, n UInt32, simple SimpleAggregateFunction(sum, UInt64), total AggregateFunction(sum, UInt32), users AggregateFunction(uniq, String))
ENGINE = MergeTree ORDER BY id;
-- cases
ALTER TABLE states MODIFY COLUMN total AggregateFunction(sum, UInt64); -- 70
ALTER TABLE states MODIFY COLUMN users AggregateFunction(uniqExact, String); -- 70
ALTER TABLE states MODIFY COLUMN simple AggregateFunction(sum, UInt64); -- 70
ALTER TABLE states MODIFY COLUMN n AggregateFunction(sum, UInt32); -- 70
ALTER TABLE states MODIFY COLUMN users AggregateFunction(uniq, LowCardinality(String));
ALTER TABLE states MODIFY COLUMN total AggregateFunction(sumIf, UInt32, UInt8);
CREATE TABLE a AS keyed ENGINE = MergeTree ORDER BY (c, b); -- 36
CREATE TABLE a AS keyed ORDER BY (a, c);
CREATE TABLE a AS keyed ENGINE = MergeTree PRIMARY KEY c ORDER BY (c, b);
CREATE TABLE a AS sampled ENGINE = MergeTree ORDER BY a; -- 36
CREATE TABLE a AS sampled ENGINE = MergeTree ORDER BY (b, a);
ALTER TABLE t ADD COLUMN ip LowCardinality(IPv6); -- 455
ALTER TABLE parted RENAME COLUMN j TO doc; -- 47
ALTER TABLE parted RENAME COLUMN pair TO two; -- 47
ALTER TABLE parted MODIFY COLUMN j String; -- 47
ALTER TABLE parted MODIFY COLUMN pair Tuple(x UInt16);
ALTER TABLE inbox DROP COLUMN x; -- 524
ALTER TABLE inbox ADD COLUMN y UInt8;
ALTER TABLE derived MATERIALIZE COLUMN day; -- 420
ALTER TABLE derived MATERIALIZE COLUMN month;
OPTIMIZE TABLE derived FINAL DEDUPLICATE BY id, month; -- 8
OPTIMIZE TABLE derived FINAL DEDUPLICATE BY id, day; -- 8
OPTIMIZE TABLE derived FINAL DEDUPLICATE BY id, day, month;
OPTIMIZE TABLE derived FINAL DEDUPLICATE BY * EXCEPT ts;
ALTER TABLE sums RENAME COLUMN x TO z; -- 524
ALTER TABLE sums DROP COLUMN x; -- 524
ALTER TABLE sums DROP COLUMN y;
ALTER TABLE t MODIFY COLUMN z UInt64; -- 524
ALTER TABLE t MODIFY COLUMN z UInt32 COMMENT 'the same type';
ALTER TABLE t ADD COLUMN b Strng; -- 50
ALTER TABLE t ADD COLUMN b Array(Tuple(a Strng)); -- 50
ALTER TABLE t ADD COLUMN b varchar(20), ADD COLUMN c INT UNSIGNED, ADD COLUMN e JSON(max_dynamic_paths = 9, a.b UInt8, SKIP c), ADD COLUMN f AggregateFunction(quantilesIf(0.5), UInt8, UInt8);
ALTER TABLE t ADD COLUMN b String CODEC(ZSDT); -- 432
ALTER TABLE t ADD COLUMN b String CODEC(zstd); -- 432
ALTER TABLE t ADD COLUMN b String CODEC(ZSTD(3)), ADD COLUMN c UInt8 CODEC(Default);
ALTER TABLE t ADD COLUMN b String DEFAULT toStrng(id); -- 46
ALTER TABLE t ADD COLUMN b String DEFAULT CONCAT(s, trim(BOTH 'x' FROM s)), ADD COLUMN c Date DEFAULT DATE_ADD(DAY, 1, d), ADD COLUMN e UInt8 DEFAULT EXTRACT(DAY FROM d);
ALTER TABLE t ADD INDEX i s TYPE blom_filter; -- 80
ALTER TABLE t MODIFY SETTING ttl_only_drop_part = 1; -- 115
ALTER TABLE t MODIFY SETTING ttl_only_drop_parts = 'often'; -- 467
ALTER TABLE t MODIFY SETTING index_granularity = 1024; -- 472
ALTER TABLE t MODIFY SETTING ttl_only_drop_parts = true;
ALTER TABLE t DELETE WHERE id = 1 SETTINGS mutation_sync = 1; -- 115
CREATE TABLE a (id UInt64) ENGINE = MergeTre ORDER BY id; -- 56
CREATE TABLE a (id UInt64) ENGINE = MergeTree ORDER BY id SETTINGS index_granularity = 64, flatten_nested = 0;

ALTER TABLE t ADD COLUMN s String; -- 15
ALTER TABLE t ADD COLUMN IF NOT EXISTS s String;
ALTER TABLE t DROP COLUMN s, ADD COLUMN s UInt8;
ALTER TABLE t ADD COLUMN b UInt8 AFTER nosuch; -- 16
ALTER TABLE t ADD COLUMN b UInt8 AFTER items, ADD COLUMN c UInt8 DEFAULT b AFTER b;
ALTER TABLE t ADD COLUMN b UInt8 DEFAULT nosuch; -- 47
ALTER TABLE t ADD COLUMN b UInt8 DEFAULT arrayExists(e -> e = s, tags), ADD COLUMN c UInt64 DEFAULT (id AS i) + i, ADD COLUMN e UInt64 DEFAULT length(items.k) + tags.size0;
ALTER TABLE t ADD COLUMN b UInt8 DEFAULT b; -- 174
ALTER TABLE t ADD COLUMN b UInt8 DEFAULT 'new'; -- 6
ALTER TABLE t ADD COLUMN b Array(UInt8) DEFAULT 0; -- 53
ALTER TABLE t ADD COLUMN b IPv4 DEFAULT ''; -- 675
ALTER TABLE t ADD COLUMN b IPv6 DEFAULT 'none'; -- 676
ALTER TABLE t ADD COLUMN b Enum8('a' = 1) DEFAULT ''; -- 691
ALTER TABLE t ADD COLUMN b Enum8('a' = 1) DEFAULT 'a', ADD COLUMN c Enum('a', 'b') DEFAULT 'b', ADD COLUMN e Nullable(IPv4) DEFAULT '';
ALTER TABLE t ADD COLUMN b UInt8 DEFAULT '7', ADD COLUMN c Nullable(UInt8) DEFAULT 'new', ADD COLUMN e Float64 DEFAULT 'nan';
ALTER TABLE t ADD COLUMN b String DEFAULT lower(id); -- 43
ALTER TABLE t DROP COLUMN nosuch; -- 10
ALTER TABLE t DROP COLUMN IF EXISTS nosuch, DROP COLUMN items;
ALTER TABLE t DROP COLUMN x; -- 47
ALTER TABLE t DROP INDEX by_x, DROP COLUMN x;
ALTER TABLE t RENAME COLUMN x TO x2; ALTER TABLE t ADD COLUMN x UInt8; ALTER TABLE t DROP COLUMN x;
ALTER TABLE t RENAME COLUMN x TO x2; ALTER TABLE t DROP COLUMN x2; -- 47
ALTER TABLE t DROP COLUMN y; -- 44
ALTER TABLE t DROP COLUMN z; -- 47
ALTER TABLE t DROP COLUMN d; -- 47
ALTER TABLE t RENAME COLUMN s TO w; -- 15
ALTER TABLE t MATERIALIZE COLUMN s; -- 36
ALTER TABLE t MATERIALIZE COLUMN twice;
ALTER TABLE t MODIFY COLUMN day REMOVE DEFAULT; -- 36
ALTER TABLE t MODIFY COLUMN s REMOVE CODEC; -- 36
ALTER TABLE t MODIFY COLUMN twice REMOVE DEFAULT;
ALTER TABLE t MODIFY COLUMN n UInt8; -- 36
ALTER TABLE t MODIFY COLUMN n UInt8 DEFAULT 0;

ALTER TABLE t ADD INDEX i nosuch TYPE minmax; -- 47
ALTER TABLE t ADD INDEX by_x s TYPE minmax; -- 44
ALTER TABLE t ADD INDEX IF NOT EXISTS by_x nosuch TYPE minmax;
ALTER TABLE t ADD INDEX i s TYPE set; -- 80
CREATE INDEX i ON t (s); -- 80
ALTER TABLE t RENAME COLUMN z TO zone; -- 47
ALTER TABLE narrow ADD PROJECTION whole (SELECT * ORDER BY id); ALTER TABLE narrow RENAME COLUMN x TO y; -- 524
CREATE INDEX i ON t (s) TYPE bloom_filter;
ALTER TABLE t ADD INDEX i x TYPE tokenbf_v1(1024, 3, 0); -- 36
ALTER TABLE t ADD INDEX i lower(s) TYPE ngrambf_v1(3, 1024, 3, 0), ADD INDEX j tags TYPE tokenbf_v1(1024, 3, 0);
ALTER TABLE t DROP INDEX nosuch; -- 36
ALTER TABLE twin DROP INDEX by_x, DROP PROJECTION by_z, DROP CONSTRAINT small;
ALTER TABLE t DROP PROJECTION nosuch; -- 582
ALTER TABLE t DROP CONSTRAINT nosuch; -- 36
ALTER TABLE t ADD CONSTRAINT small CHECK 1; -- 44
ALTER TABLE t ADD PROJECTION by_z (SELECT id ORDER BY id); -- 583
ALTER TABLE t ADD PROJECTION p (SELECT id, nosuch ORDER BY id); -- 47
ALTER TABLE latest ADD PROJECTION p (SELECT id, x ORDER BY x); -- 344
ALTER TABLE latest MODIFY SETTING deduplicate_merge_projection_mode = 'rebuild'; ALTER TABLE latest ADD PROJECTION p (SELECT id, x ORDER BY x);
ALTER TABLE t MODIFY TTL x + INTERVAL 1 DAY; -- 43
ALTER TABLE t MODIFY TTL x; -- 450
ALTER TABLE t MODIFY TTL toDateTime(x) + INTERVAL 1 DAY DELETE WHERE s = '';
ALTER TABLE narrow REMOVE TTL; -- 36
ALTER TABLE t MODIFY SAMPLE BY x; -- 36
ALTER TABLE t MODIFY SAMPLE BY id;

ALTER TABLE t DELETE WHERE nosuch = 1; -- 47
ALTER TABLE t DELETE WHERE s = 1; -- 386
ALTER TABLE t DELETE WHERE id IN (SELECT id FROM narrow) AND _partition_id = '1' AND t.x = 1 SETTINGS allow_nondeterministic_mutations = 1;
ALTER TABLE t UPDATE nosuch = 1 WHERE 1; -- 16
ALTER TABLE t UPDATE day = d WHERE 1; -- 420
ALTER TABLE t UPDATE next = 1 WHERE 1; -- 16
ALTER TABLE t UPDATE s = NULL WHERE id = 1; -- 70
UPDATE narrow SET x = 1 WHERE id = 1; -- 48
ALTER TABLE narrow MODIFY SETTING enable_block_number_column = 1, enable_block_offset_column = 1; UPDATE narrow SET x = 1 WHERE id = 1;
ALTER TABLE t DROP PARTITION tuple(); -- 248
ALTER TABLE narrow DROP PARTITION 202601; -- 248
ALTER TABLE t DROP PARTITION '2026-01-01'; -- 53
ALTER TABLE t DROP PARTITION '202601', DROP PARTITION ID '202602', DROP PARTITION tuple(202603);
ALTER TABLE t ATTACH PARTITION 202601 FROM narrow; -- 122
ALTER TABLE t ATTACH PARTITION 202601 FROM twin;
CREATE TABLE a AS t; ALTER TABLE t REPLACE PARTITION 202601 FROM a; -- 36
CREATE TABLE a AS t; INSERT INTO a (ts, d) VALUES ('2026-01-01', today()); ALTER TABLE t REPLACE PARTITION 202601 FROM a;

CREATE TABLE t (id UInt64) ENGINE = Null; -- 57
CREATE TABLE IF NOT EXISTS t (id UInt64) ENGINE = Null;
CREATE OR REPLACE VIEW seen AS SELECT 1;
RENAME TABLE narrow TO t; -- 57
RENAME TABLE t TO old, narrow TO t;
DROP TABLE narrow; ALTER TABLE narrow ADD COLUMN b UInt8; -- 60
DROP TABLE narrow; DROP TABLE narrow; -- 60
DROP TABLE narrow; DROP TABLE IF EXISTS narrow;
DROP TABLE narrow; CREATE VIEW a AS SELECT id FROM narrow; -- 60
DROP TABLE narrow; CREATE MATERIALIZED VIEW a TO narrow AS SELECT id FROM t; -- 60
DROP TABLE narrow; CREATE TABLE a AS narrow; -- 390
DROP TABLE twin; ALTER TABLE t ATTACH PARTITION 202601 FROM twin; -- 60
DROP VIEW narrow; -- 80
DROP TABLE seen;
ALTER TABLE notes ADD COLUMN b UInt8; -- 48
DELETE FROM notes WHERE id = 1; -- 36
OPTIMIZE TABLE cache; -- 48
ALTER TABLE cache ADD COLUMN b UInt8;
ALTER TABLE seen MODIFY QUERY SELECT 1; -- 48
INSERT INTO seen VALUES (1); -- 48

CREATE VIEW a AS SELECT nosuch FROM t; -- 47
CREATE VIEW a AS SELECT coun() FROM t; -- 46
CREATE VIEW a AS SELECT id, x FROM t GROUP BY id; -- 215
CREATE VIEW a AS SELECT x + 1 AS p, p * 2 q, toString(id) AS id, lower(id), sumIfState(y, y > 1) FROM t AS e WHERE q > 1 GROUP BY ALL;
CREATE VIEW a AS SELECT e FROM t ARRAY JOIN tags AS e;
CREATE VIEW a AS WITH 1 AS one SELECT one FROM t;
CREATE VIEW a AS SELECT nosuch FROM t WHERE id = {id:UInt64};
CREATE MATERIALIZED VIEW a TO narrow AS SELECT id, s FROM t; -- 8
CREATE MATERIALIZED VIEW a TO narrow AS SELECT id, count() FROM t GROUP BY id; -- 8
CREATE MATERIALIZED VIEW a TO narrow AS SELECT t.id, count() AS x FROM t GROUP BY id;
INSERT INTO narrow SELECT id FROM t; -- 20
INSERT INTO narrow SELECT * FROM t; -- 20
INSERT INTO twin SELECT * FROM t;
INSERT INTO narrow (id, x) SELECT id, tags FROM t; -- 43
INSERT INTO narrow (id, nosuch) VALUES (1, 2); -- 16

CREATE TABLE a (id UInt64, id String) ENGINE = Null; -- 44
CREATE TABLE a (b Nullable(Array(String))) ENGINE = Null; -- 43
CREATE TABLE a (b Nullable(LowCardinality(String))) ENGINE = Null; -- 43
CREATE TABLE a (b LowCardinality(Decimal(9, 2))) ENGINE = Null; -- 43
CREATE TABLE a (b LowCardinality(UInt8)) ENGINE = Null; -- 455
CREATE TABLE a (b Nullable(Tuple(UInt8))) ENGINE = Null; -- 44
CREATE TABLE a (b Map(String)) ENGINE = Null; -- 42
CREATE TABLE a (b Map(Nullable(String), String)) ENGINE = Null; -- 36
CREATE TABLE a (b Decimal(4, 6)) ENGINE = Null; -- 69
CREATE TABLE a (b DateTime64(12)) ENGINE = Null; -- 69
CREATE TABLE a (b Enum8('a' = 300)) ENGINE = Null; -- 69
CREATE TABLE a (b Enum8('a' = 1, 'b' = 1)) ENGINE = Null; -- 62
CREATE TABLE a (b SimpleAggregateFunction(avg, UInt8)) ENGINE = Null; -- 36
CREATE TABLE a (b LowCardinality(Nullable(String)), c Enum('a' = 300, 'b'), e Array(Nullable(Decimal32(9))), f String DEFAULT NULL) ENGINE = Null;
CREATE TABLE a (b String CODEC(DoubleDelta, LZ4)) ENGINE = Null; -- 36
CREATE TABLE a (b Float64 CODEC(T64, LZ4)) ENGINE = Null; -- 431
CREATE TABLE a (b UInt8 CODEC(Delta)) ENGINE = Null; -- 36
CREATE TABLE a (b UInt8 CODEC(Gorilla, LZ4)) ENGINE = Null; -- 36
CREATE TABLE a (id UInt8, b UInt8 ALIAS id CODEC(LZ4)) ENGINE = Null; -- 36
CREATE TABLE a (id UInt64) ENGINE = Memory ORDER BY id; -- 36
CREATE TABLE a (id UInt64) ENGINE = MergeTree;
CREATE TABLE a (id UInt64) ENGINE = MergeTree ORDER BY nosuch; -- 47
CREATE TABLE a (id Nullable(UInt64)) ENGINE = MergeTree ORDER BY id; -- 44
CREATE TABLE a (id Nullable(UInt64)) ENGINE = MergeTree ORDER BY id SETTINGS allow_nullable_key = 1;
CREATE TABLE a (id UInt64, b UInt8 ALIAS 1) ENGINE = MergeTree ORDER BY b; -- 47
CREATE TABLE a (id UInt64, f Float64) ENGINE = MergeTree PARTITION BY f ORDER BY id; -- 36
CREATE TABLE a (id UInt64) ENGINE = MergeTree PARTITION BY today() ORDER BY id; -- 36
CREATE TABLE a (id UInt64, s String) ENGINE = MergeTree PARTITION BY toYYYYMM(s) ORDER BY id; -- 43
CREATE TABLE a (id UInt64, s String) ENGINE = MergeTree ORDER BY (id, s) PRIMARY KEY s; -- 36
CREATE TABLE a (id UInt64, s String) ENGINE = MergeTree ORDER BY (id, s) SAMPLE BY s; -- 59
CREATE TABLE a (id UInt64, d Nullable(Date)) ENGINE = MergeTree ORDER BY id TTL d + INTERVAL 1 DAY; -- 450
CREATE TABLE a (id UInt64, d Nullable(DateTime64(3))) ENGINE = MergeTree ORDER BY id TTL toDateTime(d) + INTERVAL 1 DAY; -- 450
CREATE TABLE a (id UInt64, d UInt32) ENGINE = MergeTree ORDER BY id TTL toDateTime(d) + INTERVAL 1 DAY;
CREATE TABLE a (id UInt64) ENGINE = ReplacingMergeTree(nosuch) ORDER BY id; -- 16
CREATE TABLE a (id UInt64, v String) ENGINE = ReplacingMergeTree(v) ORDER BY id; -- 169
CREATE TABLE a (id UInt64, v DateTime64(3), gone Bool) ENGINE = ReplacingMergeTree(v, gone) ORDER BY id;
CREATE TABLE a (id UInt64, sign UInt8) ENGINE = CollapsingMergeTree(sign) ORDER BY id; -- 169
CREATE TABLE a (id UInt64) ENGINE = CollapsingMergeTree ORDER BY id; -- 42
CREATE TABLE a (id UInt64) ENGINE = SummingMergeTree(id) ORDER BY id; -- 36
CREATE TABLE a (id UInt64, s String, u AggregateFunction(uniq, UInt64)) ENGINE = AggregatingMergeTree ORDER BY id; -- 36
CREATE TABLE a (id UInt64, s String, u AggregateFunction(uniq, UInt64)) ENGINE = AggregatingMergeTree ORDER BY (id, lower(s));
CREATE TABLE a (id UInt64, s String) ENGINE = AggregatingMergeTree ORDER BY id;
CREATE TABLE a (id UInt64, s String, u AggregateFunction(uniq, UInt64)) ENGINE = AggregatingMergeTree PRIMARY KEY id; -- 36

-- schema
CREATE TABLE t (p UInt8, k UInt8, n UInt64, d Date) ENGINE = MergeTree PARTITION BY p ORDER BY k;
CREATE TABLE kept AS t;
CREATE MATERIALIZED VIEW own ENGINE = MergeTree PARTITION BY p ORDER BY k TTL d + INTERVAL 9 YEAR AS SELECT * FROM t;
CREATE MATERIALIZED VIEW feeder TO kept AS SELECT * FROM t;
CREATE TABLE other ENGINE = Alias(t) SETTINGS allow_experimental_alias_table_engine = 1;
-- cases
ALTER TABLE own UPDATE n = 1 WHERE 1;
ALTER TABLE own UPDATE n = 1 IN PARTITION 1 WHERE 1; -- 48
ALTER TABLE own DELETE IN PARTITION 1 WHERE 1; -- 48
ALTER TABLE own DROP PARTITION 1;
ALTER TABLE own FREEZE;
ALTER TABLE own APPLY DELETED MASK;
ALTER TABLE own COMMENT COLUMN n 'n';
ALTER TABLE own MODIFY COMMENT 'own';
OPTIMIZE TABLE own PARTITION 1 FINAL;
DELETE FROM own WHERE k = 1; -- 36
UPDATE own SET n = 1 WHERE 1; -- 48
ALTER TABLE own MODIFY TTL d + INTERVAL 1 DAY; -- 36
ALTER TABLE own REMOVE TTL; -- 36
ALTER TABLE own MATERIALIZE TTL; -- 80
ALTER TABLE own MODIFY SETTING ttl_only_drop_parts = 1; -- 48
ALTER TABLE own ADD COLUMN z UInt8; -- 48
ALTER TABLE own DROP COLUMN n; -- 48
ALTER TABLE own CLEAR COLUMN n; -- 48
ALTER TABLE own MODIFY COLUMN n UInt32; -- 48
ALTER TABLE own RENAME COLUMN n TO m; -- 48
ALTER TABLE own ADD INDEX i n TYPE minmax; -- 48
ALTER TABLE own MODIFY ORDER BY k; -- 48
ALTER TABLE feeder DELETE WHERE k IN (SELECT k FROM kept); -- 80
ALTER TABLE feeder ATTACH PARTITION 1 FROM kept; -- 80
ALTER TABLE other UPDATE n = 1 WHERE 1;
ALTER TABLE other UPDATE n = 1 IN PARTITION 1 WHERE 1; -- 48
ALTER TABLE other CLEAR COLUMN n IN PARTITION 1;
DELETE FROM other IN PARTITION 1 WHERE 1; -- 48
CREATE MATERIALIZED VIEW a (k UInt8, p UInt8, u AggregateFunction(uniq, UInt64)) ENGINE = AggregatingMergeTree ORDER BY k AS SELECT k, p, uniqState(n) AS u FROM t GROUP BY k, p; -- 36

-- schema on a cluster
CREATE DATABASE shop ON CLUSTER main ENGINE = Replicated('/shop', '{shard}', '{replica}');
CREATE TABLE shop.t (id UInt64, x UInt8) ENGINE = ReplicatedMergeTree ORDER BY id;
CREATE TABLE shop.twin AS shop.t;
CREATE TABLE plain.local ON CLUSTER main (id UInt64) ENGINE = MergeTree ORDER BY id;
CREATE TABLE shop.unreplicated (id UInt64) ENGINE = MergeTree ORDER BY id;
CREATE TABLE plain.fresh ON CLUSTER main AS plain.local;
CREATE MATERIALIZED VIEW plain.fresh_of_local ON CLUSTER main REFRESH EVERY 1 YEAR TO plain.fresh EMPTY AS SELECT id FROM plain.local;
-- cases
CREATE MATERIALIZED VIEW plain.a REFRESH EVERY 1 YEAR TO plain.fresh EMPTY AS SELECT id FROM plain.local; -- 36
CREATE MATERIALIZED VIEW plain.a REFRESH EVERY 1 YEAR APPEND TO plain.fresh EMPTY AS SELECT id FROM plain.local;
CREATE MATERIALIZED VIEW plain.a REFRESH EVERY 1 YEAR ENGINE = ReplicatedMergeTree('/plain/a', '{replica}') ORDER BY id EMPTY AS SELECT id FROM plain.local; -- 36
CREATE MATERIALIZED VIEW shop.a REFRESH EVERY 1 YEAR TO shop.unreplicated EMPTY AS SELECT id FROM shop.t; -- 36
CREATE TABLE plain.a (n Nullable(UInt8)) ENGINE = Distributed(main, plain, local, n); -- 53
CREATE TABLE plain.a (n Nullable(UInt8)) ENGINE = Distributed(main, plain, local, cityHash64(n)); -- 53
CREATE TABLE plain.a (n Nullable(UInt8)) ENGINE = Distributed(main, plain, local, cityHash64(toString(tuple(n))));
CREATE TABLE plain.a (s String) ENGINE = Distributed(main, plain, local, s); -- 53
CREATE TABLE plain.a (s String, d Date) ENGINE = Distributed(main, plain, local, d);
ALTER TABLE plain.local ON CLUSTER main ATTACH PARTITION tuple(); -- 48
ALTER TABLE shop.t ON CLUSTER main ADD COLUMN b UInt8; -- 80
CREATE TABLE shop.a (id UInt64) ENGINE = ReplicatedMergeTree('/a/{shard}', '{replica}') ORDER BY id; -- 36
CREATE TABLE shop.a (id UInt64) ENGINE = ReplicatedMergeTree('/clickhouse/tables/{uuid}/{shard}', '{replica}') ORDER BY id;
CREATE TABLE shop.a ENGINE = ReplicatedMergeTree ORDER BY id AS SELECT id FROM shop.t; -- 344
CREATE TABLE shop.a ENGINE = MergeTree ORDER BY id AS SELECT id FROM shop.t;
CREATE MATERIALIZED VIEW shop.a ENGINE = ReplicatedMergeTree ORDER BY id POPULATE AS SELECT id FROM shop.t; -- 344
ALTER TABLE shop.t ADD COLUMN b UInt8, MODIFY SETTING ttl_only_drop_parts = 1; -- 392
ALTER TABLE shop.t ADD COLUMN b UInt8, UPDATE x = 1 WHERE 1; -- 392
ALTER TABLE shop.t ADD INDEX i x TYPE minmax, MATERIALIZE INDEX i; -- 392
ALTER TABLE shop.t ADD COLUMN b UInt8, ADD INDEX i x TYPE minmax, MODIFY TTL toDate(id);
ALTER TABLE shop.t ADD COLUMN b UInt8, COMMENT COLUMN x 'x'; -- 392
ALTER TABLE shop.t COMMENT COLUMN x 'x', MODIFY SETTING ttl_only_drop_parts = 1;
RENAME TABLE shop.t TO shop.a, shop.twin TO shop.b; -- 48
RENAME TABLE shop.t TO plain.t; -- 48
DETACH TABLE shop.t; -- 80
DETACH TABLE shop.t PERMANENTLY;
