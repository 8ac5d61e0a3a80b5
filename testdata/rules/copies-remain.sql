CREATE TABLE t (id UInt64) ENGINE = MergeTree ORDER BY id;
CREATE TABLE u AS t;
CREATE TABLE copy AS t;
CREATE TABLE copy_of_u AS t;
CREATE MATERIALIZED VIEW mv TO copy AS SELECT id FROM t;
CREATE MATERIALIZED VIEW second ENGINE = MergeTree ORDER BY id AS SELECT id FROM copy;
CREATE MATERIALIZED VIEW u_mv TO copy_of_u AS SELECT id FROM u;
-- file
DELETE FROM t WHERE id = 1; -- want note "may remain in copy, second"
ALTER TABLE t DELETE WHERE id = 1; -- want note "may remain in copy"
DELETE FROM u WHERE id = 1;
DELETE FROM copy_of_u WHERE id = 1;
-- history
CREATE TABLE people (id UInt64, fields Map(String, String), sorted Map(String, String) DEFAULT mapSort(fields)) ENGINE = MergeTree ORDER BY id;
-- file
ALTER TABLE people UPDATE fields = map() WHERE id = 1; -- want note "sorted keeps the values"
ALTER TABLE people UPDATE fields = map(), sorted = map() WHERE id = 1;
-- history
CREATE TABLE src (id UInt64, dt Date) ENGINE = MergeTree ORDER BY id;
CREATE TABLE dst AS src;
CREATE MATERIALIZED VIEW mv TO dst AS SELECT * FROM src;
-- file
ALTER TABLE dst MODIFY TTL dt + INTERVAL 9 YEAR;
DELETE FROM src WHERE id = 1; -- want note "may remain in dst"

-- history
CREATE TABLE fees (id UInt64, n UInt32, fee UInt32 DEFAULT n * 2, twice UInt64 MATERIALIZED n * 2) ENGINE = MergeTree ORDER BY id;
-- file
ALTER TABLE fees MATERIALIZE COLUMN fee;
ALTER TABLE fees MODIFY COLUMN fee DEFAULT n * 3, MODIFY COLUMN twice MATERIALIZED n + n, ADD COLUMN late UInt32 DEFAULT n;
ALTER TABLE fees MATERIALIZE COLUMN twice, MATERIALIZE COLUMN late;
ALTER TABLE fees MATERIALIZE COLUMN fee; -- want warning "keep their values"

-- history
CREATE TABLE ev (org String) ENGINE = MergeTree ORDER BY org;
CREATE TABLE ev_all AS ev ENGINE = Distributed(main, currentDatabase(), ev, rand());
CREATE TABLE usage (org String) ENGINE = MergeTree ORDER BY org;
CREATE MATERIALIZED VIEW usage_mv TO usage AS SELECT org FROM ev_all;
-- file
DELETE FROM ev WHERE org = 'a'; -- want note "may remain in .*usage"
