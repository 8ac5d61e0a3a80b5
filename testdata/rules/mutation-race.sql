CREATE TABLE ids (id UInt64) ENGINE = MergeTree ORDER BY id;
CREATE TABLE u (id UInt64, a UInt8, b UInt8, c UInt8, m UInt8 MATERIALIZED c) ENGINE = MergeTree ORDER BY id;
-- file
ALTER TABLE u UPDATE a = b WHERE id IN (SELECT id FROM ids);
DROP TABLE ids; -- want error "it uses ids"
ALTER TABLE u RENAME COLUMN b TO z; -- want error "the column b"
-- file
ALTER TABLE u MATERIALIZE COLUMN m;
ALTER TABLE u RENAME COLUMN c TO y; -- want error "the column c"
-- file
ALTER TABLE u UPDATE a = z WHERE id = 1 SETTINGS mutations_sync = 2;
ALTER TABLE u DROP COLUMN z;
ALTER TABLE u UPDATE a = 1 WHERE id = 1;
ALTER TABLE u DROP COLUMN m;
ALTER TABLE u UPDATE a = 1 WHERE id = 1;
-- file
ALTER TABLE u DROP COLUMN a;
-- history waits
CREATE TABLE t (id UInt64, dt DateTime, a UInt32, s String) ENGINE = MergeTree PARTITION BY toYYYYMM(dt) ORDER BY (id, a);
-- file
ALTER TABLE t UPDATE s = toString(a) WHERE id = 1;
ALTER TABLE t DROP COLUMN s;
