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
ALTER TABLE mv MODIFY QUERY SELECT z AS a, 1 AS c FROM src;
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
CREATE TABLE dst (a UInt8) ENGINE = Memory; -- want warning "still gives c"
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
-- history
CREATE TABLE src (a UInt8, b UInt8, c UInt8) ENGINE = MergeTree ORDER BY tuple();
CREATE TABLE dst (a UInt8, c UInt8) ENGINE = MergeTree ORDER BY a;
CREATE MATERIALIZED VIEW mv TO dst AS SELECT a FROM src;
-- file
ALTER TABLE src DROP COLUMN a; -- want warning "still reads a at this point"
ALTER TABLE mv MODIFY QUERY SELECT b AS a FROM src;
-- history
CREATE TABLE src (a UInt8, b UInt8, c UInt8) ENGINE = MergeTree ORDER BY tuple();
CREATE TABLE dst (a UInt8, c UInt8) ENGINE = MergeTree ORDER BY a;
CREATE MATERIALIZED VIEW mv TO dst AS SELECT a FROM src;
-- file
CREATE TABLE next AS src;
RENAME TABLE src TO old, next TO src; -- want warning "(?s)misses the inserts.*ATTACH TABLE mv"
-- history
CREATE TABLE src (a UInt8, b UInt8, c UInt8) ENGINE = MergeTree ORDER BY tuple();
CREATE TABLE dst (a UInt8, c UInt8) ENGINE = MergeTree ORDER BY a;
CREATE MATERIALIZED VIEW mv TO dst AS SELECT a FROM src;
-- file
CREATE TABLE next AS src;
RENAME TABLE src TO old, next TO src;
DETACH TABLE mv;
ATTACH TABLE mv;
-- history
CREATE TABLE src (a UInt8, b UInt8, c UInt8) ENGINE = MergeTree ORDER BY tuple();
CREATE TABLE dst (a UInt8, c UInt8) ENGINE = MergeTree ORDER BY a;
CREATE MATERIALIZED VIEW mv TO dst AS SELECT a FROM src;
-- file
DETACH TABLE mv;
ALTER TABLE src DROP COLUMN a;
DROP TABLE dst;
-- history
CREATE TABLE src (a UInt8, b UInt8, c UInt8) ENGINE = MergeTree ORDER BY tuple();
CREATE TABLE dst (a UInt8, c UInt8) ENGINE = MergeTree ORDER BY a;
CREATE MATERIALIZED VIEW mv TO dst AS SELECT arraySum(arrayMap((b, c) -> b + c, [1], [2])) AS a FROM src;
CREATE MATERIALIZED VIEW hourly REFRESH EVERY 1 HOUR TO dst AS SELECT 1 AS a;
-- file
ALTER TABLE src DROP COLUMN b, DROP COLUMN c;
DROP VIEW mv;
DROP TABLE dst; -- want error "its refreshes will fail"
-- history
CREATE TABLE src (a UInt8, b UInt8, c UInt8) ENGINE = MergeTree ORDER BY tuple();
CREATE TABLE dst (a UInt8, c UInt8) ENGINE = MergeTree ORDER BY a;
CREATE MATERIALIZED VIEW mv TO dst AS SELECT src.c AS a FROM src JOIN dst ON b = dst.a;
-- file
ALTER TABLE src RENAME COLUMN c TO z; -- want error "mv reads c"
-- history
CREATE TABLE src (a UInt8, b UInt8) ENGINE = MergeTree ORDER BY tuple();
CREATE TABLE dst AS src;
CREATE TABLE names AS src;
CREATE MATERIALIZED VIEW mv TO dst AS SELECT a, b FROM src;
-- file
ALTER TABLE dst RENAME COLUMN b TO z; -- want warning "no column z, so dst will silently"
-- file
DETACH TABLE dst;
ATTACH TABLE dst;
-- file
DETACH TABLE dst PERMANENTLY; -- want error "mv still writes to dst"
-- history
CREATE TABLE src (a UInt8, b UInt8) ENGINE = MergeTree ORDER BY tuple();
CREATE TABLE dst AS src;
CREATE TABLE names AS src;
CREATE MATERIALIZED VIEW mv TO dst AS SELECT * FROM src;
-- file
ALTER TABLE src RENAME COLUMN a TO y;
ALTER TABLE dst RENAME COLUMN a TO y;
ALTER TABLE src RENAME COLUMN b TO z; -- want warning "no column b, so dst will silently"
-- history
CREATE TABLE src (a UInt8, b UInt8) ENGINE = MergeTree ORDER BY tuple();
CREATE TABLE dst AS src;
CREATE TABLE names AS src;
CREATE MATERIALIZED VIEW mv TO dst AS SELECT a, names.b AS b FROM src JOIN names USING (a);
-- file
RENAME TABLE names TO labels; -- want error "mv still reads names"
-- file
DROP TABLE src;
-- history
CREATE TABLE t (id UInt64, a String, b String, c String, n UInt32, m UInt32) ENGINE = MergeTree ORDER BY id;
CREATE VIEW plain AS SELECT id, a, lower(c) AS low FROM t;
CREATE TABLE totals (id UInt64, n AggregateFunction(sum, UInt32), m UInt32) ENGINE = AggregatingMergeTree ORDER BY id;
CREATE MATERIALIZED VIEW mv TO totals AS SELECT id, sumState(n) AS n, m FROM t GROUP BY id, m;
-- file
ALTER TABLE t RENAME COLUMN b TO bb;
ALTER TABLE t RENAME COLUMN a TO aa; -- want error "the view plain reads a"
ALTER TABLE t MODIFY COLUMN c LowCardinality(String);
ALTER TABLE t MODIFY COLUMN c UInt8; -- want warning "the view plain computes with it"
ALTER TABLE t MODIFY COLUMN n UInt64; -- want error "the view mv"
ALTER TABLE t MODIFY COLUMN m UInt64; -- want warning "still gives it as UInt32"
-- file
DROP TABLE t; -- want warning "the view plain still reads t"
-- history
CREATE TABLE t (id UInt64, a String, b UInt32, c UInt8, e UInt8, unused UInt8) ENGINE = MergeTree ORDER BY id;
CREATE DICTIONARY d (id UInt64, a String DEFAULT '', twice UInt32 EXPRESSION b * 2, e UInt8)
PRIMARY KEY id SOURCE(CLICKHOUSE(TABLE 't' WHERE 'c = 1')) LAYOUT(FLAT()) LIFETIME(0);
CREATE TABLE u (id UInt64, a String) ENGINE = MergeTree ORDER BY id;
CREATE DICTIONARY far (id UInt64, a String) PRIMARY KEY id SOURCE(CLICKHOUSE(host 'other' query 'SELECT id, a FROM u')) LAYOUT(FLAT()) LIFETIME(0);
CREATE TABLE v AS u;
CREATE DICTIONARY alien (id UInt64, a String) PRIMARY KEY id SOURCE(MYSQL(TABLE 'v')) LAYOUT(FLAT()) LIFETIME(0);
-- file
ALTER TABLE t DROP COLUMN unused;
ALTER TABLE t RENAME COLUMN a TO name; -- want warning "the dictionary d reads a.*keep its old rows"
ALTER TABLE t DROP COLUMN b; -- want warning "the dictionary d reads b"
ALTER TABLE t DROP COLUMN c; -- want warning "the dictionary d reads c"
ALTER TABLE t MODIFY COLUMN e UInt32; -- want warning "the dictionary d still gives it as UInt8"
ALTER TABLE u DROP COLUMN a; -- want warning "the dictionary far may read a"
ALTER TABLE v DROP COLUMN a;
-- file
DROP TABLE u; -- want warning "the dictionary far still reads u"
DROP TABLE t SETTINGS check_table_dependencies = 0; -- want warning "the dictionary d still reads t"
-- history
CREATE TABLE t (id UInt64, a String) ENGINE = MergeTree ORDER BY id;
CREATE DICTIONARY d (id UInt64, a String) PRIMARY KEY id SOURCE(CLICKHOUSE(TABLE t)) LAYOUT(FLAT()) LIFETIME(0);
-- file
ALTER TABLE t RENAME COLUMN a TO b;
CREATE OR REPLACE DICTIONARY d (id UInt64, b String) PRIMARY KEY id SOURCE(CLICKHOUSE(TABLE t)) LAYOUT(FLAT()) LIFETIME(0);
-- file
CREATE TABLE next (id UInt64) ENGINE = MergeTree ORDER BY id;
EXCHANGE TABLES t AND next; -- want warning "the dictionary d reads b"
-- history
CREATE TABLE log_1 (id UInt64, a String, b UInt8, c UInt8, d UInt8) ENGINE = MergeTree ORDER BY id;
CREATE TABLE log_2 AS log_1;
CREATE TABLE log_3 AS log_1;
CREATE TABLE other AS log_1;
CREATE TABLE logs AS log_1 ENGINE = Merge(currentDatabase(), '^log_');
-- file
ALTER TABLE other DROP COLUMN a;
ALTER TABLE log_1 RENAME COLUMN a TO name; -- want warning "the Merge table logs reads a.*defaults"
ALTER TABLE log_1 MODIFY COLUMN b UInt32; -- want warning "ALTER TABLE logs MODIFY COLUMN b UInt32;"
ALTER TABLE log_1 DROP COLUMN c, MODIFY COLUMN d UInt16;
ALTER TABLE logs DROP COLUMN c, MODIFY COLUMN d UInt16;
RENAME TABLE log_2 TO log_old;
RENAME TABLE log_old TO archive; -- want warning "the Merge table logs, which will silently lack its rows"
DROP TABLE log_3;
-- history
CREATE TABLE log_1 (id UInt64, a String) ENGINE = MergeTree ORDER BY id;
CREATE TABLE logs ENGINE = Merge(REGEXP('.'), '^log_');
-- file
ALTER TABLE log_1 ADD COLUMN late UInt8;
ALTER TABLE log_1 DROP COLUMN late;
ALTER TABLE log_1 DROP COLUMN a; -- want warning "the Merge table logs reads a"
-- history
CREATE TABLE raw (id UInt64, area String) ENGINE = MergeTree ORDER BY id;
CREATE TABLE kept AS raw;
CREATE MATERIALIZED VIEW mv TO kept AS SELECT id, area FROM raw;
-- file
ALTER TABLE raw RENAME COLUMN area TO region; -- want error "reads area"
ALTER TABLE kept RENAME COLUMN area TO region;
-- file
CREATE TABLE wide (a UInt8, b UInt8, c UInt8) ENGINE = MergeTree ORDER BY a;
CREATE TABLE slim (a UInt8) ENGINE = MergeTree ORDER BY a;
CREATE MATERIALIZED VIEW slim_mv TO slim AS SELECT a FROM wide;
-- file
ALTER TABLE slim_mv MODIFY QUERY SELECT a, b FROM wide; -- want warning "no column for b"
ALTER TABLE slim_mv MODIFY QUERY SELECT a, c FROM wide;
ALTER TABLE slim ADD COLUMN c UInt8;
-- history
CREATE TABLE src (a UInt8, b UInt8, c UInt8) ENGINE = MergeTree ORDER BY tuple();
CREATE TABLE dst (a UInt8, b UInt8, c UInt8) ENGINE = MergeTree ORDER BY a;
CREATE MATERIALIZED VIEW mv TO dst AS SELECT * FROM src;
-- file
ALTER TABLE mv MODIFY QUERY SELECT s.a, s.b, s.c FROM src AS s;
ALTER TABLE mv MODIFY QUERY SELECT a, b, c FROM src;
ALTER TABLE mv MODIFY QUERY SELECT a, b FROM src;
ALTER TABLE dst DROP COLUMN c;
DROP VIEW mv;
CREATE MATERIALIZED VIEW mv TO dst AS SELECT a FROM src; -- want warning "no longer gives b"
ALTER TABLE mv MODIFY QUERY SELECT b, a AS z FROM src; -- want warning "no column for z.*no longer gives a"
-- history
CREATE TABLE input (pairs Array(Tuple(name String, sum Int64)), n UInt8) ENGINE = Null;
CREATE TABLE kept AS input ENGINE = MergeTree ORDER BY n;
CREATE MATERIALIZED VIEW mv TO kept AS SELECT pairs, n FROM input;
-- file
ALTER TABLE input MODIFY COLUMN pairs Array(Tuple(name String, total Int64)); -- want warning "still gives it as"
ALTER TABLE input MODIFY COLUMN n UInt64; -- want warning "still gives it as UInt8"
-- history
CREATE TABLE e (id UInt32, props JSON) ENGINE = MergeTree ORDER BY id;
CREATE TABLE plans (plan String) ENGINE = MergeTree ORDER BY plan;
CREATE MATERIALIZED VIEW mv TO plans AS SELECT props.plan::String AS plan FROM e;
-- file
ALTER TABLE e MODIFY COLUMN props String; -- want warning "may fail on String"
-- history
CREATE TABLE a (k UInt8, s UInt32, mask UInt8) ENGINE = MergeTree ORDER BY k;
CREATE TABLE c (k UInt8, speed UInt32) ENGINE = MergeTree ORDER BY k;
CREATE TABLE few (k UInt8) ENGINE = MergeTree ORDER BY k;
CREATE MATERIALIZED VIEW v TO c AS SELECT k, s AS speed FROM a;
CREATE MATERIALIZED VIEW w TO few AS SELECT * EXCEPT (mask, s) FROM a;
-- file
ALTER TABLE a MODIFY COLUMN s UInt64; -- want warning "v still gives it as UInt32"
ALTER TABLE a DROP COLUMN mask;
-- history
CREATE TABLE src (id UInt64, channel String, n UInt8, raw String) ENGINE = MergeTree ORDER BY id;
CREATE TABLE dst (id UInt64, channel String, n UInt64, kind String) ENGINE = MergeTree ORDER BY id;
CREATE TABLE dst_all AS dst ENGINE = Distributed(main, currentDatabase(), dst, id);
CREATE MATERIALIZED VIEW mv TO dst_all AS SELECT id, channel, n, JSONExtractString(raw, 'kind') AS kind FROM src;
-- file
ALTER TABLE dst MODIFY COLUMN n UInt16;
ALTER TABLE dst MODIFY COLUMN kind Enum('a' = 1); -- want warning "still gives JSONExtractString"
ALTER TABLE dst ADD COLUMN channel_new Enum('email' = 1);
-- file
ALTER TABLE dst RENAME COLUMN channel TO channel_old;
ALTER TABLE dst RENAME COLUMN channel_new TO channel; -- want warning "mv still gives channel for channel"
-- file
CREATE TABLE next (id UInt32, channel Enum('email' = 1), n UInt16, kind Enum('a' = 1)) ENGINE = MergeTree ORDER BY id;
EXCHANGE TABLES dst AND next; -- want warning "still gives id for id"

-- history
CREATE TABLE t (id UInt8, pair Tuple(a String, b String), second String MATERIALIZED pair.2) ENGINE = MergeTree ORDER BY id;
CREATE TABLE pairs (id UInt8, pair Tuple(a UInt8, b UInt8)) ENGINE = MergeTree ORDER BY id;
CREATE MATERIALIZED VIEW mv TO pairs AS SELECT id, (1, id) AS pair FROM t;
-- file
ALTER TABLE t MODIFY COLUMN pair Tuple(a String, b String, c String);
ALTER TABLE t MODIFY COLUMN pair Tuple(a String, x String, b String, c String); -- want warning "from number 2 on, but the formula of second"
ALTER TABLE pairs MODIFY COLUMN pair Tuple(b UInt8, a UInt8); -- want warning "gives them by place"
-- history
CREATE TABLE shop.t (id UInt8, kind Enum8('a' = 1, 'b' = 2), is_b Bool DEFAULT kind = 'b') ENGINE = MergeTree ORDER BY id;
CREATE TABLE shop.ids (id UInt8) ENGINE = MergeTree ORDER BY id;
CREATE MATERIALIZED VIEW shop.mv TO shop.ids AS SELECT id FROM shop.t WHERE kind = 'b';
-- file
ALTER TABLE shop.t MODIFY COLUMN kind Enum8('first' = 1, 'b' = 2);
ALTER TABLE shop.t MODIFY COLUMN kind Enum8('first' = 1, 'c' = 2); -- want warning "no row in the view shop.mv.* the formula of is_b"
-- history
CREATE TABLE shop.t (id UInt8) ENGINE = MergeTree ORDER BY id;
CREATE MATERIALIZED VIEW shop.mv ENGINE = Memory AS SELECT id FROM shop.t;
-- file
RENAME DATABASE shop TO store; -- want warning "the name shop stays in mv"
-- history
CREATE TABLE t (id UInt8, at DateTime) ENGINE = MergeTree ORDER BY id;
CREATE TABLE spans (id UInt8, Start DateTime, End DateTime) ENGINE = MergeTree ORDER BY id;
CREATE TABLE starts (id UInt8, Start DateTime) ENGINE = MergeTree ORDER BY id;
CREATE MATERIALIZED VIEW mv TO spans AS SELECT id, at AS Start, at AS End FROM t;
-- file
ALTER TABLE mv MODIFY QUERY SELECT id, toDateTime(at) Start, toDateTime(at) End FROM t;
EXCHANGE TABLES spans AND starts; -- want warning "still gives End, which the new spans lacks"

-- history
CREATE TABLE src (a UInt64) ENGINE = MergeTree ORDER BY a;
CREATE TABLE dst (a UInt64) ENGINE = MergeTree ORDER BY a;
CREATE MATERIALIZED VIEW v REFRESH EVERY 1 HOUR TO dst AS SELECT a, FROM src;
-- file
RENAME TABLE src TO src2; -- want error "still reads src, so its refreshes will fail"
-- file
DROP TABLE dst; -- want error "still writes to dst"

-- history
CREATE TABLE ev (app String, country String) ENGINE = MergeTree ORDER BY app;
CREATE TABLE daily (app String, country String, n UInt64) ENGINE = SummingMergeTree ORDER BY (app, country);
CREATE MATERIALIZED VIEW v TO daily AS SELECT app, count() AS n FROM ev GROUP BY app, country; -- want warning "groups by country but does not select it"

-- history
CREATE TABLE t (c Nullable(UInt16), iso Nullable(String), port Nullable(UInt16), n Nullable(UInt16)) ENGINE = MergeTree ORDER BY tuple();
CREATE TABLE q (data String) ENGINE = Null;
CREATE MATERIALIZED VIEW mv TO t AS SELECT if(data = '', NULL, toUInt16(200)) AS c, CAST(NULL, 'Nullable(String)') AS iso, toUInt16OrNull(data) AS port, toNullable(toUInt16(1)) AS n FROM q;
-- file
ALTER TABLE t MODIFY COLUMN c UInt16 DEFAULT 0; -- want warning "fails the insert"
ALTER TABLE t MODIFY COLUMN iso String DEFAULT ''; -- want warning "fails the insert"
ALTER TABLE t MODIFY COLUMN port UInt16 DEFAULT 0; -- want warning "fails the insert"
ALTER TABLE t MODIFY COLUMN n UInt16 DEFAULT 0;

-- history
CREATE TABLE calls (k UInt8, ms UInt32) ENGINE = MergeTree ORDER BY k;
CREATE TABLE speeds (k UInt8, mean AggregateFunction(avg, UInt32)) ENGINE = AggregatingMergeTree ORDER BY k;
CREATE MATERIALIZED VIEW speeds_mv TO speeds AS SELECT k, avgState(ms) AS mean FROM calls GROUP BY k;
ALTER TABLE calls ADD COLUMN ms_new UInt64 DEFAULT ms;
-- file
ALTER TABLE calls RENAME COLUMN ms TO ms_old;
ALTER TABLE calls RENAME COLUMN ms_new TO ms; -- want error "this changes the type of ms"

-- history
CREATE TABLE ev (id UInt64, site String) ENGINE = MergeTree ORDER BY id;
CREATE TABLE sites (site String, n UInt64) ENGINE = SummingMergeTree ORDER BY site;
CREATE TABLE all_sites (site String, n UInt64) ENGINE = SummingMergeTree ORDER BY site;
CREATE MATERIALIZED VIEW sites_mv TO sites AS SELECT site, count() AS n FROM ev GROUP BY 1; -- want warning "a number in GROUP BY is a constant, so the view sites_mv fails"
-- file
CREATE TABLE ev_all AS ev ENGINE = Distributed(main, currentDatabase(), ev, id);
CREATE MATERIALIZED VIEW all_mv TO all_sites AS SELECT site, sum(n) AS n FROM sites GROUP BY 1; -- want warning "ev_all forwards"

-- history
CREATE TABLE ticks (k UInt8, n UInt32, m UInt32) ENGINE = MergeTree ORDER BY k;
CREATE MATERIALIZED VIEW totals ENGINE = AggregatingMergeTree ORDER BY k AS SELECT k, sumState(n) AS total FROM ticks GROUP BY k;
CREATE MATERIALIZED VIEW peaks (k UInt8, peak AggregateFunction(max, UInt32)) ENGINE = AggregatingMergeTree ORDER BY k AS SELECT k, maxState(m) AS peak FROM ticks GROUP BY k;
-- file
ALTER TABLE ticks MODIFY COLUMN n UInt64; -- want error "a state that its inner table cannot hold"
ALTER TABLE ticks MODIFY COLUMN m UInt64; -- want error "a state that peak of peaks cannot hold"
-- history
CREATE TABLE o (id UInt64, amt UInt64) ENGINE = MergeTree ORDER BY id;
CREATE TABLE ev (id UInt64, amt UInt64) ENGINE = MergeTree ORDER BY id;
CREATE MATERIALIZED VIEW mv ENGINE = Memory AS SELECT e.id, f.amt FROM ev e LEFT JOIN o AS f USING id;
-- file
ALTER TABLE o RENAME COLUMN amt TO amount; -- want error "mv reads amt"
-- history
CREATE TABLE a (id UInt64, x UInt64) ENGINE = MergeTree ORDER BY id;
CREATE TABLE b AS a;
CREATE MATERIALIZED VIEW mv ENGINE = Memory AS SELECT a.id AS id, a.x AS x FROM (SELECT id, x FROM b) AS a WHERE id IN (SELECT id FROM a);
-- file
ALTER TABLE a DROP COLUMN x;
-- history
CREATE TABLE t (k UInt8, n UInt32, m UInt32, w UInt32, s UInt8) ENGINE = MergeTree ORDER BY k;
CREATE MATERIALIZED VIEW v ENGINE = SummingMergeTree ORDER BY k AS SELECT k, sum(n) AS a, sum(m * 2) AS b, sum(w) AS c, sum(s) AS d FROM t GROUP BY k;
-- file
ALTER TABLE t MODIFY COLUMN n Int64; -- want warning "still gives it as UInt64, which cannot hold every Int64"
ALTER TABLE t MODIFY COLUMN m Float64; -- want warning "still gives it as UInt64, which cannot hold every Float64"
ALTER TABLE t MODIFY COLUMN w UInt64;
ALTER TABLE t ADD COLUMN next UInt16;
ALTER TABLE t RENAME COLUMN s TO old;
ALTER TABLE t RENAME COLUMN next TO s;
