CREATE DATABASE r ENGINE = Replicated('/r', '{shard}', '{replica}');
CREATE TABLE r.t (id UInt64, c UInt32) ENGINE = ReplicatedMergeTree ORDER BY id;
CREATE TABLE r.u AS r.t;
-- file
ALTER TABLE r.t ON CLUSTER '{cluster}' ADD COLUMN a UInt8; -- want warning "code 80(.|\n)*ALTER TABLE r.t ADD COLUMN a"
EXCHANGE TABLES r.t AND r.u ON CLUSTER r; -- want error "code 80(.|\n)*EXCHANGE TABLES r.t AND r.u;"
UPDATE r.t ON CLUSTER r SET c = 1 WHERE id = 1; -- want error "code 80"
ALTER TABLE r.t ON CLUSTER r ADD COLUMN b UInt8;
ALTER TABLE r.t ON CLUSTER ${CLUSTER} ADD COLUMN d UInt8;
ALTER TABLE r.t ON CLUSTER main ADD COLUMN e UInt8 SETTINGS ignore_on_cluster_for_replicated_database = 1;
ALTER TABLE r.t ON CLUSTER main DROP PARTITION tuple();
ALTER TABLE other.t ON CLUSTER main ADD COLUMN a UInt8;
ALTER TABLE r.u ADD COLUMN x UInt8, MODIFY SETTING ttl_only_drop_parts = 1; -- want error "code 392.*the definition and settings"
ALTER TABLE r.u ADD COLUMN y UInt8, UPDATE c = 1 WHERE id = 1; -- want error "code 392.*the definition and rows"
ALTER TABLE r.u ADD COLUMN v UInt8, ADD COLUMN w UInt8, ADD INDEX i c TYPE minmax;
CREATE TABLE r.p (id UInt64) ENGINE = ReplicatedMergeTree('/p/{shard}', '{replica}') ORDER BY id; -- want error "code 36.*Keeper path"
DROP DATABASE r ON CLUSTER main;
-- file
CREATE DATABASE r ENGINE = Replicated('/r', '{shard}', '{replica}');
CREATE TABLE r.a (id UInt64) ENGINE = ReplicatedMergeTree ORDER BY id;
CREATE TABLE r.b ENGINE = ReplicatedMergeTree ORDER BY id AS SELECT 1 AS id; -- want error "code 344"
DETACH TABLE r.a; -- want error "code 80(.|\n)*PERMANENTLY"
RENAME TABLE r.c TO r.d, r.e TO r.f; -- want error "code 48.*one table at a time"
RENAME TABLE r.g TO other.g; -- want error "code 48.*cannot leave"
-- history
-- Nothing is said of a table that is not fully known.
ALTER TABLE unknown ADD COLUMN a UInt8 AFTER b, DROP INDEX i, DROP COLUMN c;
ALTER TABLE unknown ADD INDEX j nosuch TYPE minmax;
CREATE VIEW v AS SELECT nosuch FROM elsewhere;
CREATE TABLE copy AS elsewhere;
ALTER TABLE copy DROP COLUMN a;
CREATE TABLE open (id UInt64) ENGINE = MergeTree ORDER BY id ${MORE};
ALTER TABLE open REMOVE TTL;
CREATE TABLE typed (id ${ID_TYPE} CODEC(${CODEC}), ${COLUMN} String) ENGINE = ${PREFIX}MergeTree ORDER BY id;
ALTER TABLE typed DROP COLUMN name;
ALTER TABLE typed ADD COLUMN b UInt8 DEFAULT our_own_function(id);
-- history
CREATE TABLE t (id UInt64) ENGINE = MergeTree ORDER BY id;
CREATE TABLE next AS t;
CREATE DICTIONARY d (id UInt64) PRIMARY KEY id SOURCE(CLICKHOUSE(TABLE 't')) LAYOUT(FLAT()) LIFETIME(0);
EXCHANGE TABLES t AND next;
RENAME TABLE t TO old, next TO t; -- want warning "code 630: the dictionary d loads from t"
DROP TABLE d, t;
CREATE DATABASE auto ENGINE = Replicated('/auto', '{shard}', '{replica}');
CREATE TABLE auto.a (id UInt64) ENGINE = ReplicatedMergeTree ORDER BY id;
CREATE TABLE auto.b CLONE AS auto.a; -- want error "code 344.*CLONE AS"
-- history
CREATE TABLE t (id UInt64, d Date) ENGINE = MergeTree ORDER BY id TTL d + INTERVAL 1 YEAR;
CREATE TABLE other ENGINE = Alias(t);
-- file
ALTER TABLE other MATERIALIZE TTL; -- want error "crashes"
ALTER TABLE t MATERIALIZE TTL;
-- history
CREATE TABLE t (id UInt64, meta Nested(k String, v String)) ENGINE = MergeTree ORDER BY id;
-- file
ALTER TABLE t UPDATE `meta.k` = arrayFilter(k -> k != 'a', `meta.k`) WHERE 1; -- want warning "code 190"
ALTER TABLE t UPDATE `meta.k` = [], `meta.v` = [] WHERE 1;
ALTER TABLE t UPDATE `meta.k` = arrayMap(k -> lower(k), `meta.k`) WHERE 1;

-- history
CREATE TABLE ev (progress UInt8, dt DateTime) ENGINE = MergeTree ORDER BY progress;
-- file
CREATE MATERIALIZED VIEW a ENGINE = Memory AS SELECT intDiv(progress, 5) * 5 b, progress + progress c, dt + INTERVAL 1 DAY d FROM ev GROUP BY b, c, d;
CREATE MATERIALIZED VIEW e ENGINE = Memory AS SELECT progress * 5 b FROM ev GROUP BY nope; -- want error "no column nope"
-- history
CREATE TABLE t (id UInt64, symbol String, v UInt8) ENGINE = MergeTree ORDER BY id;
CREATE TABLE d AS t ENGINE = Distributed(main, currentDatabase(), t, cityHash64(symbol));
-- file
ALTER TABLE d RENAME COLUMN v TO w;
ALTER TABLE d RENAME COLUMN symbol TO ticker; -- want error "code 47: the sharding key"
-- history
CREATE TABLE t (id UInt64, symbol String) ENGINE = MergeTree ORDER BY id;
CREATE TABLE d AS t ENGINE = Distributed(main, currentDatabase(), t, cityHash64(symbol));
-- file
ALTER TABLE d DROP COLUMN symbol; -- want error "code 47: the sharding key"
