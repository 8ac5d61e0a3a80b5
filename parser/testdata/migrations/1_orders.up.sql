-- Orders; one row for each.
CREATE TABLE IF NOT EXISTS {{.DB}}.orders {{.OnCluster}}
(
    id   UInt64,
    day  Date,
    `from` LowCardinality(String) COMMENT 'the customer''s country'
)
ENGINE = {{.Replicated}}MergeTree
PARTITION BY toYYYYMM(day)
ORDER BY (day, id);
