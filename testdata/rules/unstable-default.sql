CREATE TABLE t (id UInt64, n UInt8, tier String DEFAULT 'free') ENGINE = MergeTree ORDER BY id;
ALTER TABLE t ADD COLUMN early DateTime DEFAULT now();
-- file
ALTER TABLE t ADD COLUMN token UUID DEFAULT generateUUIDv4(); -- want warning "MATERIALIZE COLUMN token"
ALTER TABLE t ADD COLUMN seen Date MATERIALIZED toDate(now()); -- want warning "change with now\(\)"
ALTER TABLE t ADD COLUMN place String DEFAULT currentRegion(); -- want warning "currentRegion"
ALTER TABLE t ADD COLUMN age UInt32 ALIAS now() - early, ADD COLUMN list Array(UInt8) DEFAULT [];
ALTER TABLE t ADD COLUMN stored DateTime DEFAULT now();
ALTER TABLE t MATERIALIZE COLUMN stored;
ALTER TABLE t ADD COLUMN plan String, ADD COLUMN twice UInt16 DEFAULT n * 2;
-- file
ALTER TABLE t MODIFY COLUMN plan String DEFAULT '';
ALTER TABLE t MODIFY COLUMN plan String DEFAULT 'trial'; -- want warning "changes plan in the oldest rows"
ALTER TABLE t UPDATE n = 0 WHERE id = 1; -- want warning "changes twice"
ALTER TABLE t MODIFY COLUMN twice REMOVE DEFAULT; -- want warning "changes twice"
ALTER TABLE t MODIFY COLUMN tier String DEFAULT 'trial', MODIFY COLUMN early DEFAULT 0;
ALTER TABLE t MATERIALIZE COLUMN plan;
ALTER TABLE t MODIFY COLUMN plan String DEFAULT 'paid';
CREATE TABLE next AS t;
INSERT INTO next SELECT * FROM t; -- want warning "does not copy seen"
-- history
CREATE TABLE t (id UInt64) ENGINE = MergeTree ORDER BY id;
-- file
ALTER TABLE t ADD COLUMN size UInt64 MATERIALIZED id * 2;
ALTER TABLE t MODIFY COLUMN size UInt64 MATERIALIZED id * 3;
ALTER TABLE t MODIFY COLUMN size UInt64 MATERIALIZED rand(); -- want warning "this changes size"
-- history
CREATE TABLE e (id UInt32, props JSON, n UInt8) ENGINE = MergeTree ORDER BY id;
INSERT INTO e (id) VALUES (1);
-- file
ALTER TABLE e ADD COLUMN revenue Float64 DEFAULT toFloat64OrZero(toString(props.amount)), ADD COLUMN twice UInt64 DEFAULT n * 2;
ALTER TABLE e MODIFY COLUMN props JSON(SKIP amount); -- want warning "changes revenue"
ALTER TABLE e MODIFY COLUMN n UInt16;

-- history
CREATE TABLE notes (id UInt64) ENGINE = MergeTree ORDER BY id;
-- file
ALTER TABLE notes ADD COLUMN seen DateTime DEFAULT dictGet('a_database_with_a_long_name.a_dictionary_with_a_long_name', 'seen', id); -- want warning "a_dictionary_with_a_lo…"
-- history
CREATE TABLE t (id UInt64, x UInt32, s String, ts DateTime('UTC')) ENGINE = MergeTree ORDER BY id;
INSERT INTO t (id) VALUES (1);
-- file
ALTER TABLE t ADD COLUMN day Date DEFAULT toDate(ts), ADD COLUMN bucket UInt64 MATERIALIZED sipHash64(x) % 100, ADD COLUMN size UInt64 DEFAULT length(s);
ALTER TABLE t MODIFY COLUMN ts DateTime('Asia/Tokyo'); -- want warning "changes day"
ALTER TABLE t MODIFY COLUMN x UInt64; -- want warning "changes bucket"
ALTER TABLE t MODIFY COLUMN s LowCardinality(String);
