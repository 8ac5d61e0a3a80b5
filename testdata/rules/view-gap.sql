CREATE TABLE t (k String) ENGINE = MergeTree ORDER BY k;
CREATE TABLE totals AS t;
CREATE TABLE queue (k String) ENGINE = Kafka;
CREATE MATERIALIZED VIEW reader TO t AS SELECT k FROM queue;
CREATE TABLE new AS t;
CREATE MATERIALIZED VIEW early TO totals AS SELECT k FROM new;
DROP VIEW early;
CREATE MATERIALIZED VIEW early TO totals AS SELECT k FROM new;
CREATE MATERIALIZED VIEW mv TO totals AS SELECT k FROM t;
-- file
DROP VIEW mv; -- want warning "ALTER TABLE mv MODIFY QUERY SELECT lower\(k\) AS k FROM t;"
CREATE MATERIALIZED VIEW mv TO totals AS SELECT lower(k) AS k FROM t;
DETACH TABLE mv; -- want warning "target of mv\npause"
ATTACH TABLE mv;
DROP TABLE mv; -- want warning "keeps its old name"
-- file
CREATE MATERIALIZED VIEW mv2 TO totals AS SELECT k FROM t;
DROP VIEW mv2; -- want warning "target of mv2\npause"
CREATE MATERIALIZED VIEW mv2 TO elsewhere AS SELECT k FROM t;
DROP VIEW reader;
CREATE MATERIALIZED VIEW reader TO t AS SELECT k FROM queue;
DROP VIEW mv2;
DROP VIEW IF EXISTS unknown_mv;
CREATE MATERIALIZED VIEW unknown_mv TO totals AS SELECT k FROM t;
-- history
CREATE TABLE t (id UInt64) ENGINE = MergeTree ORDER BY id;
CREATE TABLE target AS t;
CREATE MATERIALIZED VIEW v TO target AS SELECT id FROM t;
-- file
CREATE TABLE next AS t;
DROP VIEW v; -- want note "makes up for them"
EXCHANGE TABLES target AND next;
CREATE MATERIALIZED VIEW v TO target AS SELECT id FROM t;
INSERT INTO target SELECT id FROM t WHERE id > 100;
-- file
DROP VIEW v;
CREATE MATERIALIZED VIEW v TO target AS SELECT id FROM t;
INSERT INTO target SELECT id FROM t WHERE id NOT IN (SELECT id FROM target);
-- file
DROP VIEW v; -- want warning "never reach"
CREATE MATERIALIZED VIEW v TO target AS SELECT id FROM t;
INSERT INTO target VALUES (1);
-- history
CREATE TABLE raw (id UInt64) ENGINE = MergeTree ORDER BY id;
CREATE TABLE kept AS raw;
CREATE MATERIALIZED VIEW mv TO kept AS SELECT id FROM raw;
-- file
DROP VIEW mv; -- want warning "only if line [0-9]+ copies them"
INSERT INTO kept SELECT id FROM raw WHERE id > 100;
CREATE MATERIALIZED VIEW mv TO kept AS SELECT id FROM raw;
CREATE MATERIALIZED VIEW own ENGINE = MergeTree ORDER BY id AS SELECT id FROM raw WHERE id > 1;
-- file
DROP VIEW mv;
CREATE MATERIALIZED VIEW mv TO kept AS SELECT id FROM raw WHERE id > 1;
INSERT INTO kept SELECT id FROM raw WHERE id > 1;
DROP VIEW own;
CREATE MATERIALIZED VIEW own ENGINE = MergeTree ORDER BY id AS SELECT id FROM raw;
-- file
DROP VIEW mv; -- want warning "unless 5.sql:[0-9]+ makes up"
CREATE MATERIALIZED VIEW mv TO kept AS SELECT id FROM raw;
-- file
INSERT INTO kept SELECT id FROM raw WHERE id < 100;
-- history live
CREATE TABLE raw (id UInt64) ENGINE = MergeTree ORDER BY id;
CREATE MATERIALIZED VIEW own ENGINE = MergeTree ORDER BY id AS SELECT id FROM raw;
-- file
DROP VIEW own; -- want warning "unless its POPULATE"
CREATE MATERIALIZED VIEW own ENGINE = MergeTree ORDER BY id POPULATE AS SELECT id FROM raw;

-- history
CREATE TABLE hits (id UInt64) ENGINE = MergeTree ORDER BY id;
CREATE TABLE hits_all AS hits ENGINE = Distributed(main, currentDatabase(), hits, id);
CREATE TABLE seen AS hits;
CREATE MATERIALIZED VIEW seen_mv TO seen AS SELECT id FROM hits;
-- file
ALTER TABLE seen_mv MODIFY QUERY SELECT id FROM hits_all; -- want warning "misses those into hits itself"
-- file
ALTER TABLE seen_mv MODIFY QUERY SELECT id FROM hits;

-- history
CREATE TABLE feed (id UInt64) ENGINE = Null;
CREATE TABLE ev (id UInt64) ENGINE = MergeTree ORDER BY id;
CREATE TABLE ev_all AS ev ENGINE = Distributed(main, currentDatabase(), ev, id);
CREATE TABLE ids AS ev;
CREATE TABLE ids_all AS ev ENGINE = Distributed(main, currentDatabase(), ids, id);
CREATE TABLE copy AS ev;
CREATE MATERIALIZED VIEW feed_mv TO ev AS SELECT id FROM feed;
-- file
CREATE MATERIALIZED VIEW a TO copy AS SELECT id FROM ev_all; -- want warning "misses those that feed_mv writes to ev"
CREATE MATERIALIZED VIEW b TO copy AS SELECT id FROM ids_all;
-- history
CREATE TABLE o (id UInt64, amt UInt64) ENGINE = MergeTree PARTITION BY id % 2 ORDER BY id;
CREATE TABLE ev (id UInt64) ENGINE = MergeTree ORDER BY id;
CREATE TABLE out (id UInt64, amt UInt64) ENGINE = MergeTree ORDER BY id;
CREATE MATERIALIZED VIEW mv TO out AS SELECT id, amt FROM ev JOIN o USING id;
-- file
CREATE TABLE next AS o;
EXCHANGE TABLES o AND next; -- want warning "the view mv looks rows up in o, which lacks them until line \d+ has run; what is inserted into ev"
INSERT INTO o SELECT * FROM next;
TRUNCATE TABLE o; -- want warning "looks rows up in o"
INSERT INTO o VALUES (1, 1);
ALTER TABLE o DROP PARTITION 1; -- want warning "looks rows up in o"
ALTER TABLE o ATTACH PARTITION 1 FROM next;
ALTER TABLE o REPLACE PARTITION 1 FROM next;
INSERT INTO o VALUES (1, 1);
CREATE OR REPLACE TABLE o (id UInt64, amt UInt64) ENGINE = MergeTree ORDER BY amt; -- want warning "looks rows up in o"
INSERT INTO o VALUES (1, 1);
CREATE TABLE full AS o;
INSERT INTO full SELECT * FROM o;
EXCHANGE TABLES o AND full;
INSERT INTO o VALUES (2, 2);
TRUNCATE TABLE ev;
INSERT INTO ev VALUES (1);
DELETE FROM o WHERE id = 7;
-- history
CREATE TABLE a (id UInt64, amt UInt64) ENGINE = MergeTree ORDER BY id;
CREATE TABLE b AS a;
CREATE TABLE c AS a;
CREATE TABLE unused AS a;
CREATE TABLE ev AS a;
CREATE TABLE a_all AS a ENGINE = Distributed(main, currentDatabase(), a);
CREATE VIEW recent AS SELECT * FROM a_all;
CREATE DICTIONARY d (id UInt64, amt UInt64) PRIMARY KEY id SOURCE(CLICKHOUSE(TABLE 'b')) LAYOUT(FLAT()) LIFETIME(1);
CREATE VIEW ids AS SELECT id FROM c;
CREATE MATERIALIZED VIEW mv ENGINE = Memory AS SELECT dictGet('d', 'amt', id) AS amt FROM ev WHERE id IN (SELECT id FROM recent) AND id IN ids;
-- file
TRUNCATE TABLE a; -- want warning "looks rows up in a"
INSERT INTO a_all VALUES (1, 1);
TRUNCATE TABLE b; -- want warning "looks rows up in b"
INSERT INTO b VALUES (1, 1);
TRUNCATE TABLE c; -- want warning "looks rows up in c"
INSERT INTO c VALUES (1, 1);
TRUNCATE TABLE unused;
INSERT INTO unused VALUES (1, 1);
CREATE TABLE rates AS a;
CREATE MATERIALIZED VIEW early ENGINE = Memory AS SELECT ev.id, rates.amt FROM ev JOIN rates USING id; -- want warning "looks rows up in rates"
INSERT INTO rates VALUES (1, 1);
CREATE TABLE fees AS a;
ALTER TABLE mv MODIFY QUERY SELECT fees.amt AS amt FROM ev JOIN fees USING id; -- want warning "looks rows up in fees"
INSERT INTO fees VALUES (1, 1);
-- history
CREATE TABLE a.o (id UInt64) ENGINE = Set;
CREATE TABLE b.o (id UInt64) ENGINE = MergeTree ORDER BY id;
USE a;
CREATE MATERIALIZED VIEW mv ENGINE = Memory AS SELECT id FROM ev WHERE id IN o;
-- file
TRUNCATE TABLE b.o;
INSERT INTO b.o VALUES (1);
