CREATE TABLE t (id UInt64, dt Date, v UInt64, gone UInt8) ENGINE = ReplacingMergeTree(v, gone) PARTITION BY toYYYYMM(dt) ORDER BY id;
CREATE TABLE signed (id UInt64, sign Int8) ENGINE = CollapsingMergeTree(sign) ORDER BY id;
CREATE TABLE plain (id UInt64, gone UInt8) ENGINE = MergeTree ORDER BY id;
-- file
ALTER TABLE t DELETE WHERE gone = 1; -- want warning "differ in gone"
DELETE FROM signed WHERE id = 1 AND sign = -1; -- want warning "differ in sign"
ALTER TABLE t DELETE WHERE id = 1;
ALTER TABLE t DELETE WHERE id = 1 AND dt > '2026-01-01'; -- want warning "differ in dt"
ALTER TABLE plain DELETE WHERE gone = 1;
OPTIMIZE TABLE t FINAL;
ALTER TABLE t DELETE WHERE gone = 1; -- want warning "list the sorting keys"
OPTIMIZE TABLE signed FINAL;
DELETE FROM signed WHERE id = 1 AND sign = -1;
ALTER TABLE t MODIFY TTL dt + INTERVAL 1 DAY DELETE WHERE gone = 1; -- want warning "this TTL takes only the newest"
ALTER TABLE t MODIFY TTL dt + INTERVAL 1 DAY DELETE WHERE gone = 1, dt + INTERVAL 1 YEAR;
ALTER TABLE t MODIFY TTL dt + INTERVAL 1 DAY DELETE WHERE id < 9;
ALTER TABLE t MODIFY TTL dt + toIntervalDay(if(gone, 1, 900)); -- want warning "differ in gone"
ALTER TABLE plain MODIFY TTL toDate(id) DELETE WHERE gone = 1;
CREATE TABLE next AS t ENGINE = ReplacingMergeTree(v) ORDER BY id TTL dt WHERE gone; -- want warning "differ in gone"
-- history
CREATE TABLE l (w String, u UInt64, v UInt8) ENGINE = ReplacingMergeTree ORDER BY (w, u);
CREATE TABLE d AS l ENGINE = Distributed(main, currentDatabase(), l, cityHash64(u));
CREATE TABLE log (u UInt64) ENGINE = MergeTree ORDER BY u;
CREATE TABLE log_all AS log ENGINE = Distributed(main, currentDatabase(), log, u);
-- file
CREATE TABLE d2 AS l ENGINE = Distributed(main, currentDatabase(), l, cityHash64(u));
DROP TABLE d2;
CREATE OR REPLACE TABLE d AS l ENGINE = Distributed(main, currentDatabase(), l, cityHash64(w, u)); -- want warning "lie on the shards by cityHash64\(u\)"
DROP TABLE d;
CREATE TABLE d AS l ENGINE = Distributed(main, currentDatabase(), l, rand()); -- want warning "next versions by rand"
CREATE OR REPLACE TABLE log_all AS log ENGINE = Distributed(main, currentDatabase(), log, rand());

-- history
CREATE TABLE l (id UInt64, org UInt32, site UInt32, v UInt8) ENGINE = ReplacingMergeTree(v) ORDER BY id;
CREATE TABLE d AS l ENGINE = Distributed(main, currentDatabase(), l, cityHash64(org));
CREATE TABLE m AS l;
CREATE TABLE e AS m ENGINE = Distributed(main, currentDatabase(), m, sipHash64(org));
-- file
ALTER TABLE l UPDATE org = 1 WHERE org = 2; -- want warning "the sharding key of .*d, gives"
ALTER TABLE l UPDATE site = 1 WHERE site = 2;
ALTER TABLE l MODIFY COLUMN org UInt64;
ALTER TABLE m MODIFY COLUMN org UInt64; -- want warning "sipHash64"
ALTER TABLE l MODIFY COLUMN org String; -- want warning "cityHash64"
CREATE TABLE wider (id UInt64, org UInt64) ENGINE = ReplacingMergeTree ORDER BY id;
CREATE TABLE named (id UInt64, org String) ENGINE = ReplacingMergeTree ORDER BY id;
INSERT INTO named SELECT id, org FROM l FINAL;
INSERT INTO wider SELECT id, org FROM m FINAL;
INSERT INTO named SELECT id, org FROM m FINAL; -- want warning "the type that org has in"
ALTER TABLE m ADD COLUMN region String, MODIFY ORDER BY (id, region); -- want warning "the default in region"

-- history
CREATE TABLE trades (id UInt8, block UInt64, at DateTime, price UInt8) ENGINE = MergeTree ORDER BY id;
CREATE TABLE latest (id UInt8, price UInt8, v UInt64) ENGINE = ReplacingMergeTree(v) ORDER BY id;
CREATE MATERIALIZED VIEW mv TO latest AS SELECT id, price, block * 1000000 AS v FROM trades;
-- file
ALTER TABLE mv MODIFY QUERY SELECT id, price + 1 AS price, toUInt64(block * 1000000) AS v FROM trades;
ALTER TABLE mv MODIFY QUERY SELECT id, price, toUnixTimestamp(at) AS v FROM trades; -- want warning "the stored row of latest wins"
DROP VIEW mv;
CREATE MATERIALIZED VIEW mv TO latest AS SELECT id, price, block AS v FROM trades; -- want warning "is now block"
DELETE FROM latest WHERE price = 1; -- want warning "if another version is meant to stay, run it as it is"
-- history
CREATE TABLE runs (id UInt8, status String, started DateTime, finished Nullable(DateTime), v UInt8) ENGINE = ReplacingMergeTree(v) ORDER BY id;
-- file
ALTER TABLE runs MODIFY TTL ifNull(finished, toDateTime('2100-01-01')) + INTERVAL 60 DAY; -- want warning "may differ in finished"
ALTER TABLE runs MODIFY TTL started + toIntervalDay(if(status = 'done', 7, 90)); -- want warning "may differ in status"
ALTER TABLE runs MODIFY TTL ifNull(finished, started) + INTERVAL 60 DAY;
ALTER TABLE runs MODIFY TTL started + toIntervalDay(if(id = 1, 7, 90));
