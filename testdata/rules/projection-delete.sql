CREATE TABLE t (id UInt64, dt DateTime, a UInt32, s String) ENGINE = MergeTree PARTITION BY toYYYYMM(dt) ORDER BY (id, a);
-- file
DELETE FROM t WHERE id = 1;
ALTER TABLE t ADD PROJECTION p (SELECT s, count() GROUP BY s);
DELETE FROM t WHERE id = 1; -- want error "projection p"
ALTER TABLE t DELETE WHERE id = 1;
ALTER TABLE t MODIFY SETTING lightweight_mutation_projection_mode = 'drop';
DELETE FROM t WHERE id = 1;
ALTER TABLE unknown ADD PROJECTION p (SELECT s ORDER BY s);
DELETE FROM unknown WHERE id = 1; -- want warning "unless"
