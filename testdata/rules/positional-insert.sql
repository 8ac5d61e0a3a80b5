CREATE TABLE t (id UInt64, buyer UInt64, seller UInt64, m UInt8 MATERIALIZED 1) ENGINE = MergeTree ORDER BY id;
CREATE TABLE next (id UInt64, seller UInt64, buyer UInt64) ENGINE = MergeTree ORDER BY id;
CREATE TABLE same AS t;
INSERT INTO next SELECT * FROM t; -- want note "buyer goes into seller"
-- file
INSERT INTO next SELECT * FROM t; -- want error "INSERT INTO next \(id, buyer, seller\) SELECT \* FROM t;"
INSERT INTO next SELECT o.id, o.buyer, toUInt64(o.seller) AS seller FROM t AS o; -- want error "buyer goes into seller"
INSERT INTO next SELECT * FROM (SELECT * FROM t WHERE id > 1); -- want error "buyer goes into seller"
INSERT INTO elsewhere (a, b) SELECT b, a FROM t; -- want error "b goes into a.*\n.*with AS"
INSERT INTO elsewhere (a, b) SELECT b, c FROM t; -- want warning "b goes into a"
INSERT INTO next (id, buyer, seller) SELECT * FROM t;
INSERT INTO next SELECT id, buyer AS seller, seller AS buyer FROM t;
INSERT INTO next SELECT id, buyer, buyer FROM t;
INSERT INTO next SELECT * FROM unknown;
INSERT INTO same SELECT * FROM t;
ALTER TABLE same MODIFY COLUMN seller UInt64 AFTER id;
INSERT INTO same SELECT * FROM t; -- want error "buyer goes into seller"
ALTER TABLE t ADD COLUMN note String FIRST;
INSERT INTO next SELECT * EXCEPT note FROM t; -- want error "buyer goes into seller"

-- history
CREATE TABLE pairs (a UInt8, b UInt8) ENGINE = MergeTree ORDER BY a;
-- file
CREATE TABLE turned (b UInt8, a UInt8) ENGINE = Memory AS SELECT a, b FROM pairs; -- want error "a goes into b"
CREATE TABLE bare (b UInt8, a UInt8) ENGINE = Memory EMPTY AS SELECT a, b FROM pairs;
CREATE MATERIALIZED VIEW fed (b UInt8, a UInt8) ENGINE = Memory AS SELECT a, b FROM pairs;
