CREATE TABLE t (id UInt64, dt DateTime, a UInt32, s String) ENGINE = MergeTree PARTITION BY toYYYYMM(dt) ORDER BY (id, a);
-- file
ALTER TABLE t MATERIALIZE INDEX i; -- want warning "MATERIALIZE INDEX i IN PARTITION ID"
ALTER TABLE t MATERIALIZE COLUMN s; -- want warning "writes the column"
ALTER TABLE t MATERIALIZE PROJECTION p; -- want warning "builds the projection"
ALTER TABLE t MATERIALIZE TTL; -- want warning "rewrites every part"
ALTER TABLE t REWRITE PARTS; -- want warning "rewrites every part"
ALTER TABLE t APPLY DELETED MASK; -- want warning "deleted rows"
ALTER TABLE t MATERIALIZE INDEX i IN PARTITION 202601;
ALTER TABLE t MODIFY SETTING materialize_ttl_recalculate_only = 1;
ALTER TABLE t MATERIALIZE TTL;
CREATE TABLE fresh AS t;
ALTER TABLE fresh MATERIALIZE INDEX i;
-- history
CREATE TABLE t (id UInt64, dt DateTime, s String, e Enum8('a' = 1, 'b' = 2), al UInt8 ALIAS 1) ENGINE = MergeTree ORDER BY id TTL dt + INTERVAL 1 YEAR SETTINGS materialize_ttl_recalculate_only = 1;
-- file
ALTER TABLE t MATERIALIZE TTL SETTINGS mutations_sync = 2;
ALTER TABLE t MATERIALIZE TTL; -- want warning "to a later migration"
ALTER TABLE t RESET SETTING materialize_ttl_recalculate_only;
-- history
ALTER TABLE t MATERIALIZE INDEX a, MATERIALIZE INDEX b; -- want warning "these 2 commands"
