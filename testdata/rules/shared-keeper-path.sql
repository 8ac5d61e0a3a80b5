CREATE TABLE r ON CLUSTER main (id UInt64, dt DateTime, a UInt32, s String)
ENGINE = ReplicatedMergeTree('/t/{shard}/r', '{replica}') PARTITION BY toYYYYMM(dt) ORDER BY id;
CREATE TABLE a (x UInt8) ENGINE = ReplicatedMergeTree('/t/{shard}/r', '{replica}') ORDER BY x; -- want error "r already has"
CREATE TABLE b AS r; -- want error "already has"
CREATE TABLE c (x UInt8) ENGINE = ReplicatedMergeTree('/t/{shard}/r', 'second') ORDER BY x;
CREATE TABLE d ON CLUSTER main (x UInt8) ENGINE = ReplicatedMergeTree('/d', 'one') ORDER BY x; -- want error "called one"
CREATE TABLE e (x UInt8) ENGINE = ReplicatedMergeTree('/t/{table}', '{replica}') ORDER BY x;
CREATE TABLE f (x UInt8) ENGINE = ReplicatedMergeTree('/t/{table}', '{replica}') ORDER BY x;
CREATE TABLE IF NOT EXISTS f (x UInt8) ENGINE = ReplicatedMergeTree('/t/{table}', '{replica}') ORDER BY x;
RENAME TABLE f TO f_old;
CREATE TABLE f (x UInt8) ENGINE = ReplicatedMergeTree('/t/{table}', '{replica}') ORDER BY x; -- want error "f_old already has"
CREATE TABLE g (x UInt8) ENGINE = ReplicatedMergeTree('/t/{uuid}', '{replica}') ORDER BY x;
CREATE TABLE h (x UInt8) ENGINE = ReplicatedMergeTree('/t/{uuid}', '{replica}') ORDER BY x;
