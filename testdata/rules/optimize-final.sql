CREATE TABLE t (id UInt64, dt DateTime, a UInt32, s String) ENGINE = MergeTree PARTITION BY toYYYYMM(dt) ORDER BY (id, a);
-- file
OPTIMIZE TABLE t FINAL; -- want warning "OPTIMIZE TABLE t PARTITION ID \{id:String\} FINAL;"
OPTIMIZE TABLE t DEDUPLICATE BY id, a, dt; -- want warning "DEDUPLICATE BY id, a, dt;"
OPTIMIZE TABLE t ON CLUSTER main FINAL; -- want error "holds the DDL queue"
OPTIMIZE TABLE t PARTITION 202601 FINAL;
OPTIMIZE TABLE t;
-- history
CREATE TABLE t (id UInt64, dt DateTime, s String, e Enum8('a' = 1, 'b' = 2), al UInt8 ALIAS 1) ENGINE = MergeTree ORDER BY id;
-- file
OPTIMIZE TABLE t FINAL; -- want warning "^[^{]*cannot be split[^{]*$"
