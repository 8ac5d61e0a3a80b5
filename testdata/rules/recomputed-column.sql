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
