CREATE DATABASE r ENGINE = Replicated('/r', '{shard}', '{replica}');
CREATE TABLE r.t (id UInt64, c UInt32) ENGINE = ReplicatedMergeTree ORDER BY id;
CREATE TABLE r.u AS r.t;
-- file
ALTER TABLE r.t ON CLUSTER '{cluster}' ADD COLUMN a UInt8; -- want warning "code 80(.|\n)*ALTER TABLE r.t ADD COLUMN a"
EXCHANGE TABLES r.t AND r.u ON CLUSTER r; -- want error "code 80(.|\n)*EXCHANGE TABLES r.t AND r.u;"
UPDATE r.t ON CLUSTER r SET c = 1 WHERE id = 1; -- want error "code 80"
ALTER TABLE r.t ON CLUSTER r ADD COLUMN b UInt8;
ALTER TABLE r.t ON CLUSTER ${CLUSTER} ADD COLUMN d UInt8;
ALTER TABLE r.t ON CLUSTER main ADD COLUMN e UInt8 SETTINGS ignore_on_cluster_for_replicated_database = 1;
ALTER TABLE r.t ON CLUSTER main DROP PARTITION tuple();
ALTER TABLE other.t ON CLUSTER main ADD COLUMN a UInt8;
DROP DATABASE r ON CLUSTER main;
