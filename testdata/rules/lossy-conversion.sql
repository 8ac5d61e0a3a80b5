CREATE TABLE c (id UInt8, n UInt32, i Int8, s String, o Nullable(String), e Enum8('a' = 1, 'b' = 2), l Array(UInt16),
  f Float64, d Decimal(10, 2), at DateTime) ENGINE = MergeTree ORDER BY id;
-- file
ALTER TABLE c MODIFY COLUMN n UInt64, MODIFY COLUMN i Int16, MODIFY COLUMN d Decimal(12, 2), MODIFY COLUMN at DateTime64(3);
ALTER TABLE c MODIFY COLUMN n UInt16; -- want warning "large values"
ALTER TABLE c MODIFY COLUMN i UInt64; -- want warning "negative values"
ALTER TABLE c MODIFY COLUMN s UInt8; -- want warning "accurateCastOrNull\(s, 'UInt8'\)"
ALTER TABLE c MODIFY COLUMN o String; -- want warning "WHERE isNull\(o\);"
ALTER TABLE c MODIFY COLUMN e Enum8('a' = 1); -- want warning "'b' is removed"
ALTER TABLE c MODIFY COLUMN e Enum8('a' = 2); -- want warning "'a' is renumbered"
ALTER TABLE c MODIFY COLUMN l Array(UInt8); -- want warning "large values"
ALTER TABLE c MODIFY COLUMN f Float32; -- want warning "Float64 to Float32"
ALTER TABLE c MODIFY COLUMN d Decimal(12, 1); -- want warning "lose precision"
ALTER TABLE c MODIFY COLUMN at Date; -- want warning "DateTime64\(3\) to Date"
ALTER TABLE c MODIFY COLUMN n Nullable(String), MODIFY COLUMN o LowCardinality(String);
ALTER TABLE unknown MODIFY COLUMN n UInt8;
-- history
CREATE TABLE t (id UInt64, dt DateTime, s String, e Enum8('a' = 1, 'b' = 2), al UInt8 ALIAS 1) ENGINE = MergeTree ORDER BY id;
-- file
ALTER TABLE t MODIFY COLUMN e Enum8('a' = 1, 'z' = 2);
-- history
CREATE TABLE t (id UInt64, a DateTime64(9), b Nullable(DateTime64(9)), c DateTime64(3)) ENGINE = MergeTree ORDER BY id;
-- file
ALTER TABLE t MODIFY COLUMN a DateTime64(6);
ALTER TABLE t MODIFY COLUMN b DateTime64(6); -- want warning "a NULL"
ALTER TABLE t MODIFY COLUMN c DateTime64(9); -- want warning "out of the new range"
-- file
CREATE TABLE zoned (dt DateTime, seen DateTime) ENGINE = MergeTree PARTITION BY toYYYYMM(dt) ORDER BY seen;
-- file
ALTER TABLE zoned MODIFY COLUMN dt DateTime('UTC');
ALTER TABLE zoned MODIFY COLUMN seen DateTime('Asia/Tokyo');
ALTER TABLE zoned MODIFY COLUMN dt DateTime('Asia/Tokyo'); -- want warning "keep their partitions"
-- history
CREATE TABLE sums (id UInt64, version String, n UInt32) ENGINE = SummingMergeTree ORDER BY id;
-- file
ALTER TABLE sums MODIFY COLUMN n UInt64;
ALTER TABLE sums MODIFY COLUMN n String; -- want warning "no longer summed"
-- history
CREATE TABLE bills (id UInt64, amount Decimal(38, 15), tax Decimal(38, 15)) ENGINE = MergeTree ORDER BY id;
-- file
ALTER TABLE bills MODIFY COLUMN amount Float32; -- want warning "and others lose precision"
ALTER TABLE bills MODIFY COLUMN tax Int64; -- want warning "fractions are cut off"
-- history
CREATE TABLE m (k UInt8, a SimpleAggregateFunction(sum, Float64), b SimpleAggregateFunction(max, UInt8), c SimpleAggregateFunction(max, UInt8)) ENGINE = AggregatingMergeTree ORDER BY k;
-- file
ALTER TABLE m MODIFY COLUMN a Float64; -- want warning "no longer summed"
ALTER TABLE m MODIFY COLUMN b SimpleAggregateFunction(min, UInt8); -- want warning "no longer worked out with max"
ALTER TABLE m MODIFY COLUMN c SimpleAggregateFunction(max, UInt16);
-- history
CREATE TABLE e (id UInt32, props JSON) ENGINE = MergeTree ORDER BY id;
-- file
ALTER TABLE e MODIFY COLUMN props JSON(amount UInt32); -- want warning "is changed or.*without that path"

-- history
CREATE TABLE t (id UInt64, fee Nullable(UInt64), hash String, at DateTime) ENGINE = MergeTree ORDER BY id;
-- file
ALTER TABLE t ADD COLUMN fee_new Nullable(UInt32) DEFAULT fee; -- want warning "large values do not fit"
ALTER TABLE t ADD COLUMN fee_wide Nullable(UInt128) DEFAULT fee, ADD COLUMN day Date DEFAULT at;
ALTER TABLE t MODIFY COLUMN hash FixedString(66); -- want warning "padded with zero bytes"

-- history
CREATE TABLE paid (id UInt8, at Nullable(DateTime), seen Nullable(DateTime), price String) ENGINE = MergeTree ORDER BY id TTL ifNull(at, toDateTime('2100-01-01')) + INTERVAL 1 YEAR;
-- file
ALTER TABLE paid MODIFY COLUMN at DateTime DEFAULT 0; -- want warning "the TTL of paid counts from that"
ALTER TABLE paid MODIFY COLUMN seen DateTime DEFAULT 0;
ALTER TABLE paid MODIFY COLUMN price Decimal(18, 6); -- want warning "(?s)long numbers lose digits.*first count the values"

-- history
CREATE TABLE orders (id UInt64, state Enum8('created' = 1, 'confirmed' = 2, 'dispatched' = 3, 'delivered' = 4, 'returned' = 5, 'lost' = 6)) ENGINE = MergeTree ORDER BY id;
-- file
ALTER TABLE orders MODIFY COLUMN state Enum8('created' = 1, 'confirmed' = 2, 'dispatched' = 3, 'delivered' = 4, 'returned' = 5); -- want warning "from Enum8.…, 'returned' = 5, 'lost' = 6. to Enum8.…, 'returned' = 5.,"

-- history
CREATE TABLE places (id UInt8, lat Decimal64(2), lon Decimal64(6), cents UInt64, share Float32) ENGINE = MergeTree ORDER BY id;
-- file
ALTER TABLE places UPDATE lat = lon, lon = lat WHERE id = 1; -- want warning "where lon goes into lat"
-- file
ALTER TABLE places UPDATE cents = cents / 100 WHERE id = 1; -- want warning "goes into cents"
-- file
ALTER TABLE places UPDATE cents = intDiv(cents, 100), lat = round(lon, 2), share = cents / 100, lon = lon * 2 WHERE id = 1;

-- history
CREATE TABLE alerts (id UInt8, note String, owner Nullable(String)) ENGINE = MergeTree ORDER BY id;
-- file
ALTER TABLE alerts UPDATE note = note || owner WHERE id = 1; -- want warning "a NULL in owner"
-- file
ALTER TABLE alerts UPDATE note = note || ifNull(owner, '') WHERE id = 1;
-- file
ALTER TABLE alerts UPDATE note = owner WHERE owner IS NOT NULL;

-- history
CREATE TABLE t (a UInt32, b UInt32, small UInt8, wide UInt64 DEFAULT a * b, kept UInt16) ENGINE = MergeTree ORDER BY a;
-- file
ALTER TABLE t ADD COLUMN total UInt16 MATERIALIZED a + b; -- want warning "total gets each a . b as UInt16"
ALTER TABLE t ADD COLUMN twice UInt16 DEFAULT small * 2;
ALTER TABLE t ADD COLUMN ms UInt16 DEFAULT intDiv(wide, 1000000); -- want warning "large values do not fit"
ALTER TABLE t ADD COLUMN secs UInt32 DEFAULT intDiv(wide, 1000000000);
ALTER TABLE t MODIFY COLUMN kept DEFAULT small + a; -- want warning "large values do not fit"
CREATE TABLE u (a UInt32, c UInt8 DEFAULT a + 1) ENGINE = MergeTree ORDER BY a; -- want warning "large values do not fit"
