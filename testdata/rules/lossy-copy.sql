CREATE TABLE users (id UInt64, city String) ENGINE = ReplacingMergeTree ORDER BY id;
CREATE TABLE versioned (id UInt64, city String, v UInt8) ENGINE = ReplacingMergeTree(v) ORDER BY id;
CREATE TABLE hashed (id UInt64, raw String EPHEMERAL, h UInt64 MATERIALIZED length(raw), twice UInt64 MATERIALIZED id * 2) ENGINE = MergeTree ORDER BY id;
CREATE TABLE stamped (id UInt64, at DateTime MATERIALIZED now()) ENGINE = MergeTree ORDER BY id;
CREATE TABLE users2 AS users;
CREATE TABLE versioned2 AS versioned;
CREATE TABLE hashed2 AS hashed;
CREATE TABLE stamped2 AS stamped;
-- The source is still empty.
INSERT INTO users2 SELECT * FROM users;
-- file
INSERT INTO users2 SELECT * FROM users; -- want warning "versions that were replaced can win in users2"
INSERT INTO users2 SELECT * FROM users FINAL;
INSERT INTO users2 SELECT id, any(city) FROM users GROUP BY id;
INSERT INTO versioned2 SELECT * FROM versioned;
INSERT INTO hashed2 SELECT * FROM hashed; -- want warning "hashed2 works out h anew"
INSERT INTO hashed2 (id, raw) SELECT id, 'x' FROM hashed;
INSERT INTO hashed2 (id, h) SETTINGS insert_allow_materialized_columns = 1 SELECT id, h FROM hashed;
INSERT INTO stamped2 SELECT * FROM stamped; -- want warning "works out at anew"
INSERT INTO stamped2 SELECT id FROM versioned;
CREATE TABLE every_version AS users ENGINE = ReplacingMergeTree ORDER BY (id, city);
INSERT INTO every_version SELECT * FROM users;
-- file
CREATE TABLE visits (site UInt8, visit UInt64, v UInt8, n UInt64, f Nullable(Float32)) ENGINE = ReplacingMergeTree(v) ORDER BY (site, visit);
-- file
CREATE TABLE by_site AS visits ENGINE = ReplacingMergeTree(v) ORDER BY site;
CREATE TABLE turned AS visits ENGINE = ReplacingMergeTree(v) ORDER BY (visit, site);
CREATE TABLE narrow (visit UInt64, n UInt32, f Float32) ENGINE = MergeTree ORDER BY visit;
INSERT INTO by_site SELECT * FROM visits; -- want warning "differ only in visit become one"
INSERT INTO turned SELECT * FROM visits;
INSERT INTO narrow (visit, n) SELECT visit, n FROM visits; -- want warning "n from UInt64 to UInt32"
INSERT INTO narrow (visit, f) SELECT visit, f FROM visits; -- want warning "f from Nullable"
INSERT INTO narrow SELECT visit, toUInt32(n) AS n, ifNull(f, 0) AS f FROM visits;
-- file
CREATE TABLE marked (id UInt64, at DateTime, gone UInt8) ENGINE = ReplacingMergeTree(at, gone) PARTITION BY toYYYYMM(at) ORDER BY id;
-- file
CREATE TABLE marked2 AS marked;
INSERT INTO marked2 SELECT * FROM marked FINAL SETTINGS do_not_merge_across_partitions_select_final = 1; -- want warning "counts again"
INSERT INTO marked2 SELECT * FROM marked FINAL;
