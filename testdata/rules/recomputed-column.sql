CREATE TABLE t (id UInt64, url String, ref String, raw String EPHEMERAL, kept String,
  host String MATERIALIZED domain(url), channel String MATERIALIZED dictGet('channels', 'name', ref), mixed String MATERIALIZED concat(url, raw))
ENGINE = MergeTree ORDER BY id;
-- file
ALTER TABLE t UPDATE url = 'x' WHERE id = 1;
ALTER TABLE t UPDATE ref = '' WHERE id = 1; -- want warning "computes channel anew in all rows"
UPDATE t SET ref = '' WHERE id = 1;
ALTER TABLE t CLEAR COLUMN url; -- want warning "also erase host"
ALTER TABLE t MODIFY COLUMN kept String MATERIALIZED lower(url);
-- file
ALTER TABLE t UPDATE url = 'x' WHERE id = 1; -- want warning "computes kept anew .* older than the formula of"
ALTER TABLE t MATERIALIZE COLUMN kept;
ALTER TABLE t UPDATE url = 'x' WHERE id = 1;

-- history
CREATE TABLE logs (id UInt8, tags Map(String, String), host String MATERIALIZED tags['host']) ENGINE = MergeTree ORDER BY id;
-- file
ALTER TABLE logs UPDATE tags = mapFilter((k, v) -> k != 'host', tags) WHERE id = 1; -- want warning "erased in host too"
ALTER TABLE logs UPDATE tags = map() WHERE id = 1; -- want warning "erased in host too"
ALTER TABLE logs UPDATE tags = mapUpdate(tags, map('host', 'b')) WHERE id = 1;
-- history
CREATE TABLE twice (url String, host String, host String MATERIALIZED lower(url)) ENGINE = MergeTree ORDER BY tuple();
-- file
ALTER TABLE twice CLEAR COLUMN url;

-- history
CREATE TABLE blocks (k UInt32, s String, v UInt64 MATERIALIZED toUnixTimestamp64Nano(now64(9)), size UInt64 MATERIALIZED length(s)) ENGINE = ReplacingMergeTree(v) ORDER BY k;
-- file
ALTER TABLE blocks MATERIALIZE COLUMN v; -- want warning "an older one can win"
ALTER TABLE blocks MATERIALIZE COLUMN size;
ALTER TABLE blocks ADD COLUMN token UUID MATERIALIZED generateUUIDv4();
ALTER TABLE blocks MATERIALIZE COLUMN token;
