CREATE TABLE t (id UInt64, dt DateTime, a UInt32, s String) ENGINE = MergeTree PARTITION BY toYYYYMM(dt) ORDER BY (id, a);
-- file
-- ddlgate:ignore data-loss, unbounded-mutation nobody reads it
ALTER TABLE t DROP COLUMN s, UPDATE a = 1 WHERE 1;
TRUNCATE TABLE t; -- ddlgate:ignore data-loss it is loaded again
SELECT 1; /* ddlgate:ignore data-loss stale */ -- want warning "hides no finding"
/* ddlgate:ignore data-loss */ -- want warning "no reason"
TRUNCATE TABLE t;
/* ddlgate:ignore dataloss typo */ -- want warning "did you mean data-loss"
/* ddlgate:ignore */ -- want warning "names no rule"
/* ddlgate:ignor data-loss typo */ -- want warning "did you mean ignore"
-- ddlgate:ignore rewrite-budget,not-idempotent only a server can tell
SELECT 1;
-- file
-- ddlgate:ignore-file data-loss all of it is scratch
TRUNCATE TABLE t;
-- file
/* ddlgate:ignore data-loss unbounded-mutation */ -- want warning "no reason"
TRUNCATE TABLE t;
-- history
CREATE TABLE raw (k String) ENGINE = MergeTree ORDER BY k;
-- file
CREATE TABLE filled AS raw;
INSERT INTO filled SELECT * FROM raw;
-- ddlgate:ignore optimize-final only plan reports it
OPTIMIZE TABLE filled FINAL;
-- history
CREATE TABLE t (id UInt64, n UInt8) ENGINE = MergeTree ORDER BY id;
CREATE TABLE t_all AS t ENGINE = Distributed(main, currentDatabase(), t);
-- file
-- ddlgate:ignore distributed-drift it was needed until the next file came
ALTER TABLE t ADD COLUMN n_new UInt64;
-- file
/* ddlgate:ignore distributed-drift no later file explains it */ -- want warning "hides no finding"
ALTER TABLE t DROP COLUMN n_new;
