CREATE DATABASE IF NOT EXISTS shop ON CLUSTER '{cluster}';

CREATE TABLE IF NOT EXISTS shop.events ON CLUSTER '{cluster}'
(
    dt      DateTime,
    user_id UInt64,
    kind    LowCardinality(String),
    payload String
)
ENGINE = ReplicatedMergeTree('/clickhouse/tables/{shard}/shop/events', '{replica}')
PARTITION BY toYYYYMM(dt)
ORDER BY (user_id, dt);
