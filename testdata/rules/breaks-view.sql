CREATE TABLE src (a UInt8, b UInt8, c UInt8) ENGINE = MergeTree ORDER BY tuple();
CREATE TABLE dst (a UInt8, c UInt8) ENGINE = MergeTree ORDER BY a;
CREATE MATERIALIZED VIEW mv TO dst AS SELECT max(a) AS a, 1 AS c FROM src;
-- file
ALTER TABLE src DROP COLUMN b, DROP COLUMN c;
ALTER TABLE src RENAME COLUMN a TO z; -- want error "mv reads a"
-- history
CREATE TABLE src (a UInt8, b UInt8, c UInt8) ENGINE = MergeTree ORDER BY tuple();
CREATE TABLE dst (a UInt8, c UInt8) ENGINE = MergeTree ORDER BY a;
CREATE MATERIALIZED VIEW mv TO dst AS SELECT max(a) AS a, 1 AS c FROM src;
-- file
ALTER TABLE src RENAME COLUMN a TO z;
ALTER TABLE mv MODIFY QUERY SELECT z AS a FROM src;
-- history
CREATE TABLE src (a UInt8, b UInt8, c UInt8) ENGINE = MergeTree ORDER BY tuple();
CREATE TABLE dst (a UInt8, c UInt8) ENGINE = MergeTree ORDER BY a;
CREATE MATERIALIZED VIEW mv TO dst AS SELECT max(a) AS a, 1 AS c FROM src;
-- file
DROP TABLE src;
CREATE TABLE src (b UInt8) ENGINE = Memory; -- want error "mv reads a"
-- history
CREATE TABLE src (a UInt8, b UInt8, c UInt8) ENGINE = MergeTree ORDER BY tuple();
CREATE TABLE dst (a UInt8, c UInt8) ENGINE = MergeTree ORDER BY a;
CREATE MATERIALIZED VIEW mv TO dst AS SELECT max(a) AS a, 1 AS c FROM src;
-- file
CREATE TABLE next (b UInt8) ENGINE = Memory;
EXCHANGE TABLES src AND next; -- want error "mv reads a"
-- history
CREATE TABLE src (a UInt8, b UInt8, c UInt8) ENGINE = MergeTree ORDER BY tuple();
CREATE TABLE dst (a UInt8, c UInt8) ENGINE = MergeTree ORDER BY a;
CREATE MATERIALIZED VIEW mv TO dst AS SELECT max(a) AS a, 1 AS c FROM src;
-- file
DROP TABLE dst;
CREATE TABLE dst (a UInt8) ENGINE = Memory;
-- file
DROP TABLE dst; -- want error "mv still writes to dst"
-- history
CREATE TABLE src (a UInt8, b UInt8, c UInt8) ENGINE = MergeTree ORDER BY tuple();
CREATE TABLE dst (a UInt8, c UInt8) ENGINE = MergeTree ORDER BY a;
CREATE MATERIALIZED VIEW mv TO dst AS SELECT max(a) AS a, 1 AS c FROM src;
-- file
DROP TABLE dst;
DROP VIEW mv;
-- history
CREATE TABLE src (a UInt8, b UInt8, c UInt8) ENGINE = MergeTree ORDER BY tuple();
CREATE TABLE dst (a UInt8, c UInt8) ENGINE = MergeTree ORDER BY a;
CREATE MATERIALIZED VIEW mv TO dst AS SELECT max(a) AS a, 1 AS c FROM src;
-- file
RENAME TABLE dst TO old; -- want warning "until a later file"
-- file
CREATE TABLE dst AS old;
-- history
CREATE TABLE src (a UInt8, b UInt8, c UInt8) ENGINE = MergeTree ORDER BY tuple();
CREATE TABLE dst (a UInt8, c UInt8) ENGINE = MergeTree ORDER BY a;
CREATE MATERIALIZED VIEW mv TO dst AS SELECT max(a) AS a, 1 AS c FROM src;
-- file
CREATE MATERIALIZED VIEW joined TO dst AS SELECT b AS a FROM src JOIN unknown USING (c);
-- file
ALTER TABLE src DROP COLUMN b; -- want warning "joined may read b"
