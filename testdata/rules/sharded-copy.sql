CREATE TABLE db.ev ON CLUSTER main (id UInt64, v UInt32) ENGINE = ReplicatedMergeTree('/t/{shard}/ev', '{replica}') ORDER BY id;
CREATE TABLE db.next ON CLUSTER main (id UInt64, v UInt32) ENGINE = ReplicatedMergeTree('/t/{shard}/next', '{replica}') ORDER BY v;
CREATE TABLE db.whole ON CLUSTER main (id UInt64, v UInt32) ENGINE = ReplicatedMergeTree('/t/{cluster}/whole', '{replica}') ORDER BY id;
CREATE TABLE db.ev_all ON CLUSTER main AS db.ev ENGINE = Distributed(main, db, ev, id);
CREATE TABLE db.next_all ON CLUSTER main AS db.next ENGINE = Distributed(main, db, next, id);
CREATE TABLE db.next_by_v ON CLUSTER main AS db.next ENGINE = Distributed(main, db, next, v);
CREATE VIEW db.recent ON CLUSTER main AS SELECT * FROM db.ev WHERE id > 9;
CREATE VIEW db.everything ON CLUSTER main AS SELECT * FROM cluster(main, db.ev);
-- The source is still empty.
INSERT INTO db.next SELECT * FROM db.ev;
-- file
INSERT INTO db.next SELECT * FROM db.ev; -- want warning "(?s)only the rows that db.ev has.*INTO FUNCTION cluster\('main', db.next\) SETTINGS parallel_distributed_insert_select = 2 SELECT \* FROM cluster\('main', db.ev\);"
INSERT INTO db.next_all SELECT min(id), v FROM db.ev_all GROUP BY v; -- want warning "(?s)its GROUP BY works within each.*parallel_distributed_insert_select = 0"
INSERT INTO db.next_all SELECT min(id), v FROM (SELECT * FROM db.ev_all) GROUP BY v;
INSERT INTO db.next_all WITH uniqCombined(v) AS n SELECT n, 1 FROM db.ev_all; -- want warning "its uniqCombined\(\) works within each"
INSERT INTO db.next_all SELECT id, row_number() OVER () FROM db.ev_all; -- want warning "its WINDOW works within each"
INSERT INTO db.next_all SELECT count(), 1 FROM cluster(main, db.ev); -- want warning "its count\(\) works within each"
INSERT INTO db.next_all SETTINGS parallel_distributed_insert_select = 2 SELECT * FROM db.ev_all LIMIT 3;
INSERT INTO db.next_all SELECT id, minus(v, 1) FROM db.ev_all;
INSERT INTO db.next_by_v SELECT * FROM db.ev_all; -- want warning "not placed by v"
INSERT INTO db.next_by_v SELECT v, id FROM db.ev_all;
INSERT INTO db.next_all SELECT id + 1, v FROM db.ev_all; -- want warning "not placed by id"
INSERT INTO TABLE db.next (id, v) SETTINGS max_threads = 1 SELECT id, v FROM db.ev; -- want warning "INTO FUNCTION cluster\('main', db.next\) \(id, v\) SETTINGS max_threads = 1, parallel"
INSERT INTO db.next_all SELECT * FROM db.ev; -- want warning "INTO db.next_all SETTINGS parallel_distributed_insert_select = 0 SELECT \* FROM cluster\('main', db.ev\)"
INSERT INTO db.whole SELECT * FROM db.ev; -- want warning "INTO db.whole SETTINGS .* FROM cluster\('main', db.ev\)"
INSERT INTO FUNCTION cluster(main, db.next, v) SELECT * FROM db.ev; -- want warning "only the rows that db.ev has"
INSERT INTO db.next SELECT * FROM db.recent; -- want warning "FROM cluster\('main', db.recent\)"
INSERT INTO db.next SELECT * FROM merge(db, '^ev$'); -- want warning "FROM cluster\('main', view\(SELECT \* FROM merge"
INSERT INTO db.next SELECT id, v FROM db.ev JOIN db.whole USING id; -- want warning "FROM cluster\('main', view\(SELECT id, v FROM db.ev JOIN db.whole USING id\)\)"
INSERT INTO db.next SELECT * FROM db.ev WHERE id NOT IN (SELECT id FROM db.next_all); -- want warning "only the rows that db.ev has"
INSERT INTO db.next SELECT id, v FROM db.whole JOIN db.ev USING id; -- want warning "only the rows that db.ev has"

INSERT INTO db.next SELECT * FROM db.ev_all; -- want warning "(?s)on the one connected shard of db.next.*FUNCTION cluster\('main', db.next\)"
INSERT INTO db.next SELECT * FROM cluster(main, db, ev); -- want warning "on the one connected shard"
INSERT INTO db.next SELECT * FROM db.everything; -- want warning "on the one connected shard"
INSERT INTO db.next_all SELECT * FROM clusterAllReplicas('main', 'db.ev'); -- want warning "once for each replica"
INSERT INTO db.whole SELECT * FROM clusterAllReplicas(main, view(SELECT * FROM db.ev)); -- want warning "once for each replica"

INSERT INTO FUNCTION cluster(main, db.next) SELECT * FROM cluster(main, db.ev);
INSERT INTO FUNCTION cluster(main, db.next) SELECT * FROM cluster(main, view(SELECT id, v FROM db.ev JOIN db.whole USING id));
INSERT INTO db.next_all SELECT * FROM db.ev_all WHERE id IN (SELECT id FROM db.next);
INSERT INTO db.next_all SELECT DISTINCT * FROM clusterAllReplicas(main, db.ev);
INSERT INTO db.whole SELECT * FROM db.ev_all;
INSERT INTO db.next_all SELECT * FROM db.whole;
INSERT INTO db.next SELECT * FROM remote('old', db.ev);
INSERT INTO db.next SELECT number, 1 FROM numbers(9);

-- history
CREATE TABLE ev ON CLUSTER main (id UInt64) ENGINE = MergeTree ORDER BY id;
CREATE TABLE ev_all ON CLUSTER main AS ev ENGINE = Distributed(main, currentDatabase(), ev);
-- file
CREATE TABLE next ON CLUSTER main AS ev;
EXCHANGE TABLES ev AND next ON CLUSTER main;
INSERT INTO ev SELECT * FROM next; -- want warning "FUNCTION clusterAllReplicas\('main', currentDatabase\(\), ev\) .* FROM clusterAllReplicas\('main', currentDatabase\(\), next\)"
INSERT INTO ev SELECT * FROM (SELECT * FROM next); -- want warning "with the database of each table written out"
USE db;
INSERT INTO ev SELECT * FROM (SELECT * FROM next); -- want warning "view\(SELECT \* FROM \(SELECT \* FROM db.next\)\)"

-- history
CREATE TABLE a (id UInt64) ENGINE = MergeTree ORDER BY id;
CREATE TABLE b ON CLUSTER main (id UInt64) ENGINE = ReplicatedMergeTree ORDER BY id;
-- file
INSERT INTO a SELECT * FROM b;
INSERT INTO b SELECT * FROM a;
INSERT INTO b SELECT * FROM unknown;
-- file
CREATE TABLE db.kept ON CLUSTER main (id UInt64, v UInt32) ENGINE = ReplicatedMergeTree ORDER BY id;
CREATE TABLE db.staged ON CLUSTER main (id UInt64, v UInt32) ENGINE = MergeTree ORDER BY id;
-- file
ALTER TABLE db.kept ON CLUSTER main ATTACH PARTITION ALL FROM db.staged; -- want warning "db.staged has no replication"
ALTER TABLE db.kept ATTACH PARTITION ALL FROM db.staged;
ALTER TABLE db.kept ON CLUSTER main ATTACH PARTITION ALL FROM db.whole;
-- history
CREATE TABLE system.query_log_all AS system.query_log ENGINE = Distributed(main, system, query_log);
CREATE TABLE audit.query_log_all AS audit.query_log ENGINE = Distributed(main, audit, query_log);
ALTER TABLE system.query_log ADD COLUMN team String;
ALTER TABLE audit.query_log ADD COLUMN team String;
-- file
INSERT INTO slow SELECT query FROM system.query_log;
INSERT INTO slow SELECT query FROM audit.query_log; -- want warning "only the rows that audit.query_log has"
-- history
CREATE TABLE db.ev ON CLUSTER main (id UInt64, v UInt32) ENGINE = ReplicatedMergeTree('/t/{shard}/ev', '{replica}') ORDER BY id;
CREATE TABLE db.top ON CLUSTER main (id UInt64, v UInt32) ENGINE = ReplicatedMergeTree('/t/{shard}/top', '{replica}') ORDER BY id;
CREATE TABLE db.bare ON CLUSTER main (id UInt64, v UInt32) ENGINE = ReplicatedMergeTree('/t/{shard}/bare', '{replica}') ORDER BY id;
CREATE TABLE db.top_all ON CLUSTER main AS db.top ENGINE = Distributed(main, db, top, id);
-- file
INSERT INTO db.top SELECT id, count() AS n FROM db.ev GROUP BY id HAVING n > 1; -- want warning "(?s)its HAVING needs.*INTO db.top_all SETTINGS parallel_distributed_insert_select = 0 SELECT id, count\(\) AS n FROM cluster\('main', db.ev\) GROUP"
INSERT INTO db.top SELECT * FROM db.ev WHERE id IN (SELECT v FROM db.bare); -- want warning "(?s)its subquery needs.*FROM cluster\('main', db.ev\) WHERE id IN \(SELECT v FROM cluster\('main', db.bare\)\)"
INSERT INTO db.bare SELECT a.id, b.v FROM db.ev AS a JOIN db.top AS b ON a.v = b.id; -- want warning "its JOIN needs the rows of all shards: .* a Distributed table over db.bare, with .*\nor, if the rows"
-- history
CREATE TABLE db.trades ON CLUSTER main (trader String, asset String) ENGINE = ReplicatedMergeTree('/t/{shard}/trades', '{replica}') ORDER BY trader;
CREATE TABLE db.assets ON CLUSTER main (asset String, kind String) ENGINE = ReplicatedMergeTree('/t/{shard}/assets', '{replica}') ORDER BY asset;
CREATE TABLE db.users ON CLUSTER main (name String, kind String) ENGINE = ReplicatedMergeTree('/t/{shard}/users', '{replica}') ORDER BY name;
CREATE TABLE db.out ON CLUSTER main (trader String, kind String) ENGINE = ReplicatedMergeTree('/t/{shard}/out', '{replica}') ORDER BY trader;
CREATE TABLE db.trades_all ON CLUSTER main AS db.trades ENGINE = Distributed(main, db, trades, cityHash64(trader));
CREATE TABLE db.assets_all ON CLUSTER main AS db.assets ENGINE = Distributed(main, db, assets, cityHash64(asset));
CREATE TABLE db.users_all ON CLUSTER main AS db.users ENGINE = Distributed(main, db, users, cityHash64(name));
CREATE TABLE db.out_all ON CLUSTER main AS db.out ENGINE = Distributed(main, db, out, cityHash64(trader));
-- file
INSERT INTO db.out_all SELECT trader, asset FROM cluster(main, db.trades) WHERE asset IN (SELECT asset FROM db.assets); -- want warning "(?s)only one shard's rows of db.assets.*IN \(SELECT asset FROM cluster\('main', db.assets\)\)"
INSERT INTO db.out_all SELECT trader, a.kind FROM db.trades_all AS t JOIN db.assets AS a ON t.asset = a.asset; -- want warning "only one shard's rows of db.assets"
INSERT INTO db.out_all SELECT trader, u.kind FROM db.trades_all AS t JOIN db.users AS u ON t.trader = u.name;
INSERT INTO db.out_all SELECT trader, asset FROM db.trades_all WHERE trader NOT IN (SELECT name FROM db.users);
INSERT INTO db.out_all SELECT trader, asset FROM db.trades_all WHERE trader GLOBAL IN (SELECT name FROM db.users); -- want warning "only one shard's rows of db.users"
INSERT INTO db.out_all SELECT trader, asset FROM db.trades_all WHERE asset GLOBAL IN (SELECT asset FROM db.assets_all);
CREATE MATERIALIZED VIEW db.a ON CLUSTER main TO db.out AS SELECT trader, kind FROM db.trades JOIN db.assets USING (asset); -- want warning "a row of db.trades misses those that lie on another"
CREATE MATERIALIZED VIEW db.b ON CLUSTER main TO db.out AS SELECT trader, kind FROM db.trades JOIN db.users ON trader = name;
INSERT INTO FUNCTION cluster(main, db.out) SETTINGS parallel_distributed_insert_select = 2 SELECT lower(trader), asset FROM cluster(main, db.trades); -- want warning "gives another for their new trader"

-- history
CREATE TABLE days ON CLUSTER main (day Date, n UInt64) ENGINE = ReplicatedMergeTree('/t/{shard}/{table}', '{replica}') PARTITION BY day ORDER BY day;
-- file
CREATE TABLE staged ON CLUSTER main (day Date, n UInt64) ENGINE = ReplicatedMergeTree('/t/{shard}/{table}', '{replica}') PARTITION BY day ORDER BY day;
INSERT INTO staged VALUES ('2026-01-01', 1);
ALTER TABLE days ON CLUSTER main REPLACE PARTITION '2026-01-01' FROM staged; -- want warning "only the connected shard has rows"
INSERT INTO FUNCTION cluster(main, currentDatabase(), staged, rand()) VALUES ('2026-01-01', 1), ('2026-01-01', 2);
ALTER TABLE days ON CLUSTER main REPLACE PARTITION '2026-01-01' FROM staged;

-- history
CREATE TABLE db.orders ON CLUSTER main (seller UInt64, state String) ENGINE = ReplicatedMergeTree('/t/{shard}/{table}', '{replica}') ORDER BY seller;
CREATE TABLE db.orders_all ON CLUSTER main AS db.orders ENGINE = Distributed(main, db, orders, cityHash64(seller));
CREATE TABLE db.latest ON CLUSTER main (key String, n UInt64) ENGINE = ReplicatedReplacingMergeTree('/t/{shard}/{table}', '{replica}') ORDER BY key;
-- file
INSERT INTO FUNCTION cluster(main, db.latest) SETTINGS parallel_distributed_insert_select = 2 SELECT toString(seller), count() FROM cluster(main, db.orders) GROUP BY seller;
INSERT INTO FUNCTION cluster(main, db.latest) SETTINGS parallel_distributed_insert_select = 2 SELECT state, count() FROM cluster(main, db.orders) GROUP BY state; -- want warning "its own piece of a group"

-- history
CREATE TABLE rules ON CLUSTER main (id String, state String) ENGINE = ReplicatedReplacingMergeTree('/t/{shard}/rules', '{replica}') ORDER BY id;
CREATE TABLE rules_all ON CLUSTER main AS rules ENGINE = Distributed(main, currentDatabase(), rules, cityHash64(id));
CREATE TABLE hits ON CLUSTER main (id String) ENGINE = ReplicatedMergeTree('/t/{shard}/hits', '{replica}') ORDER BY id;
CREATE TABLE hits_all ON CLUSTER main AS hits ENGINE = Distributed(main, currentDatabase(), hits, cityHash64(id));
-- file
INSERT INTO rules VALUES ('R10', 'off'); -- want warning "never merge with those that"
-- file
INSERT INTO rules SELECT toString(number), 'on' FROM numbers(9); -- want warning "insert them into"
-- file
INSERT INTO rules_all VALUES ('R10', 'off');
INSERT INTO hits VALUES ('R10');

-- history
CREATE TABLE games ON CLUSTER main (game UInt64, player UInt64) ENGINE = ReplicatedMergeTree('/t/{shard}/games', '{replica}') ORDER BY game;
CREATE TABLE games_all ON CLUSTER main AS games ENGINE = Distributed(main, currentDatabase(), games, game);
CREATE TABLE players ON CLUSTER main (player UInt64, n UInt64) ENGINE = ReplicatedReplacingMergeTree('/t/{shard}/players', '{replica}') ORDER BY player;
CREATE TABLE players_all ON CLUSTER main AS players ENGINE = Distributed(main, currentDatabase(), players, player);
-- file
INSERT INTO players_all SETTINGS parallel_distributed_insert_select = 2 SELECT player, count() AS n FROM games_all GROUP BY player; -- want warning "its own piece of a group"
-- file
INSERT INTO FUNCTION cluster(main, currentDatabase(), players) SETTINGS parallel_distributed_insert_select = 2 SELECT player, count() AS n FROM cluster(main, currentDatabase(), games) GROUP BY player; -- want warning "its own piece of a group"
-- file
INSERT INTO players_all SETTINGS parallel_distributed_insert_select = 2 SELECT player, 1 AS n FROM games_all; -- want warning "next versions go to another"
-- file
INSERT INTO players_all SETTINGS parallel_distributed_insert_select = 2 SELECT game AS player, 1 AS n FROM games_all;
-- file
INSERT INTO players_all SETTINGS parallel_distributed_insert_select = 0 SELECT player, count() AS n FROM games_all GROUP BY player;

-- history
CREATE TABLE e ON CLUSTER main (p String, u UInt32) ENGINE = ReplicatedMergeTree ORDER BY p;
CREATE TABLE e_all ON CLUSTER main AS e ENGINE = Distributed(main, currentDatabase(), e, rand());
CREATE TABLE s ON CLUSTER main (p String, users UInt64) ENGINE = ReplicatedSummingMergeTree ORDER BY p;
CREATE TABLE s_all ON CLUSTER main AS s ENGINE = Distributed(main, currentDatabase(), s, rand());
-- file
INSERT INTO s_all SELECT p, uniqExact(u) AS users FROM e_all GROUP BY p; -- want warning "its uniqExact.. works within each"
INSERT INTO s_all SETTINGS parallel_distributed_insert_select = 2 SELECT p, max(u) AS users FROM e_all GROUP BY p; -- want warning "cannot make the whole of its max"
INSERT INTO s_all SELECT p, count() AS users FROM e_all GROUP BY p;

-- history
CREATE TABLE r ON CLUSTER main (id UInt64, ver UInt32) ENGINE = ReplicatedReplacingMergeTree(ver) ORDER BY id;
CREATE TABLE r_any ON CLUSTER main AS r ENGINE = Distributed(main, currentDatabase(), r, rand());
CREATE TABLE r_all ON CLUSTER main AS r ENGINE = Distributed(main, currentDatabase(), r, id);
-- file
INSERT INTO r_any VALUES (1, 2); -- want warning "never replace each other"
INSERT INTO r_all VALUES (1, 2);
