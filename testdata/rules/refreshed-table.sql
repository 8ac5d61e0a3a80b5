CREATE TABLE ev (id UInt64, dt Date) ENGINE = MergeTree PARTITION BY dt ORDER BY id;
CREATE TABLE firsts (id UInt64, dt Date, fraud UInt8) ENGINE = MergeTree ORDER BY id;
CREATE TABLE log (id UInt64, dt Date) ENGINE = MergeTree ORDER BY id;
CREATE MATERIALIZED VIEW firsts_mv REFRESH EVERY 1 HOUR TO firsts AS SELECT id, min(dt) AS dt FROM ev GROUP BY id;
CREATE MATERIALIZED VIEW log_mv REFRESH EVERY 1 DAY APPEND TO log AS SELECT * FROM ev WHERE dt = yesterday();
CREATE MATERIALIZED VIEW own REFRESH EVERY 1 DAY ENGINE = MergeTree ORDER BY id AS SELECT id FROM log;
-- file
ALTER TABLE firsts UPDATE fraud = 1 WHERE id = 3; -- want warning "the next refresh of firsts_mv works out all of firsts anew"
DELETE FROM firsts WHERE id = 4; -- want warning "undoes this"
ALTER TABLE own DELETE WHERE id = 4; -- want warning "the next refresh of own"
ALTER TABLE firsts ADD COLUMN note String; -- want note "would put back the old definition of firsts"
ALTER TABLE log ADD COLUMN note String;
-- file
DELETE FROM ev WHERE id = 4;
DELETE FROM firsts WHERE id = 4;
DELETE FROM log WHERE id = 4;
-- file
SYSTEM STOP VIEW firsts_mv;
ALTER TABLE firsts DROP COLUMN note;
SYSTEM START VIEW firsts_mv;
-- history live
CREATE TABLE ev (id UInt64, dt Date) ENGINE = MergeTree PARTITION BY dt ORDER BY id;
CREATE TABLE firsts (id UInt64, dt Date) ENGINE = MergeTree ORDER BY id;
CREATE MATERIALIZED VIEW firsts_mv REFRESH EVERY 1 HOUR TO firsts AS SELECT id, min(dt) AS dt FROM ev GROUP BY id;
-- file
ALTER TABLE ev DROP PARTITION '2026-06-01'; -- want warning "each refresh works out firsts from the rows that ev still has"
ALTER TABLE ev MODIFY TTL dt + INTERVAL 1 YEAR; -- want warning "goes there too"
DELETE FROM ev WHERE id = 4;
ALTER TABLE firsts ADD COLUMN note String;
